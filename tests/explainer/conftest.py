import shutil
import threading
from contextlib import contextmanager

import pytest

from minigpt_input import WordTokenizer
from minigpt_input.explainer.playground import Playground
from tests.explainer.browsing import LAPTOP
from tests.explainer.samples import awkward_tokenizer, small_tokenizer
from tests.support import published_tokenizer

NO_BACKGROUND_NETWORKING = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
PATIENCE = 120_000  # milliseconds. Tests wait for states, never for a time, so this costs nothing.


@contextmanager
def serving(tokenizers):
    with Playground(tokenizers) as server:
        thread = threading.Thread(target=server.serve_forever, args=[0.02])
        thread.start()
        yield server
        server.shutdown()
        thread.join()


@pytest.fixture(scope="module")
def playground():
    strict_words = WordTokenizer.train("low lower", special_tokens=[])
    with serving([small_tokenizer(), awkward_tokenizer(), strict_words]) as server:
        yield server


@pytest.fixture(scope="module")
def gpt2_playground():
    with serving([published_tokenizer("gpt2"), small_tokenizer()]) as server:
        yield server


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium")
    with playwright.sync_playwright() as driver:
        chromium = driver.chromium.launch(executable_path=path, args=NO_BACKGROUND_NETWORKING)
        yield chromium
        chromium.close()


@pytest.fixture
def tab(browser):
    with browser.new_context(viewport=LAPTOP) as context:
        context.set_default_timeout(PATIENCE)
        yield context.new_page()


@pytest.fixture
def page(tab):
    """A tab. The test fails if its console shows an error or it asks for anything from outside."""
    problems = []
    tab.on("pageerror", lambda error: problems.append(str(error)))
    tab.on("console", lambda line: line.type in ("error", "warning") and problems.append(line.text))
    local = ("file:", "data:", "http://127.0.0.1:")
    tab.on("request", lambda sent: sent.url.startswith(local) or problems.append(sent.url))
    yield tab
    assert tab.evaluate("window.broken") is None
    assert problems == []


@pytest.fixture
def open_trace(page, tmp_path):
    def open_file(trace):
        trace.save_html(tmp_path / "steps.html")
        page.goto((tmp_path / "steps.html").as_uri())

    return open_file
