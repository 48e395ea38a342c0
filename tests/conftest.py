import os

import pytest
from hypothesis import HealthCheck, settings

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


@pytest.fixture
def gpt2():
    return published_tokenizer("gpt2")


@pytest.fixture
def verdict():
    return shared_path("the-verdict.txt").read_text(encoding="utf-8")


def pytest_sessionfinish(session):
    """With FORBID_SKIPS set, a run fails if anything skipped for a reason other than no GPU."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("FORBID_SKIPS") and reporter:
        skipped = reporter.stats.get("skipped", [])
        if any("needs a GPU" not in str(report.longrepr) for report in skipped):
            reporter.write_line("\nFORBID_SKIPS is set, and tests were skipped", red=True)
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
