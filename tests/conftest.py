import inspect
import os
import re

import pytest
from hypothesis import HealthCheck, settings

from benchmarks import gensim_peer
from benchmarks.corpora import share_vocabularies
from tests.support import published_tokenizer, shared_path

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile(
    "long", settings.get_profile("quick"), max_examples=5000, derandomize=False
)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))

share_vocabularies()

# A time-out of over 24 days overflows in the hub client's HTTP library, so no download would start.
if timeout := os.environ.get("HF_HUB_ETAG_TIMEOUT"):
    os.environ["HF_HUB_ETAG_TIMEOUT"] = str(min(int(timeout), 24 * 60 * 60))


@pytest.fixture
def gpt2():
    return published_tokenizer("gpt2")


@pytest.fixture
def verdict():
    return shared_path("the-verdict.txt").read_text(encoding="utf-8")


@pytest.fixture(scope="session")
def gensim():
    if not gensim_peer.PYTHON.exists():
        pytest.skip(gensim_peer.MISSING)
    return gensim_peer


def pytest_addoption(parser):
    parser.addoption(
        "--without",
        action="append",
        default=[],
        metavar="PACKAGE",
        help="deselect the tests that import this package",
    )


def _asks_for_absent_package(source, config):
    asked = re.findall(r'(?:importorskip\("|^\s*import |^\s*from )(\w+)', source, re.M)
    return not set(asked).isdisjoint(config.getoption("without"))


def pytest_ignore_collect(collection_path, config):
    if config.getoption("without") and collection_path.suffix == ".py":
        unindented = re.findall(r"^\S.*", collection_path.read_text("utf-8"), re.M)
        return _asks_for_absent_package("\n".join(unindented), config) or None
    return None


def _source_with_helpers(test):
    """The test's source, and that of the functions in its file that it names."""
    source, module = inspect.getsource(test), inspect.getmodule(test)
    named = (vars(module).get(name) for name in set(re.findall(r"\w+", source)))
    functions = [inspect.unwrap(value) for value in named if callable(value)]
    helpers = [f for f in functions if inspect.isfunction(f) and inspect.getmodule(f) is module]
    return "\n".join([source, *map(inspect.getsource, helpers)])


def pytest_collection_modifyitems(config, items):
    if config.getoption("without"):
        deselected = {
            item
            for item in items
            if isinstance(item, pytest.Function)
            and _asks_for_absent_package(_source_with_helpers(item.function), config)
        }
        config.hook.pytest_deselected(items=list(deselected))
        items[:] = [item for item in items if item not in deselected]


def pytest_sessionfinish(session):
    """With FORBID_SKIPS set, a run fails if anything skipped for a reason other than no GPU."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("FORBID_SKIPS") and reporter:
        skipped = reporter.stats.get("skipped", [])
        if any("needs a GPU" not in str(report.longrepr) for report in skipped):
            reporter.write_line("\nFORBID_SKIPS is set, and tests were skipped", red=True)
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
