import shutil
import threading

import pytest

from minigpt_input import WordTokenizer
from minigpt_input.explainer.playground import Playground
from tests.explainer.samples import awkward_tokenizer, small_tokenizer


@pytest.fixture(scope="module")
def playground():
    strict_words = WordTokenizer.train("low lower", special_tokens=[])
    with Playground([small_tokenizer(), awkward_tokenizer(), strict_words]) as server:
        thread = threading.Thread(target=server.serve_forever, args=[0.02])
        thread.start()
        yield server
        server.shutdown()
        thread.join()


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium")
    with playwright.sync_playwright() as driver:
        chromium = driver.chromium.launch(executable_path=path)
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    """A tab. The test fails if its console shows an error or it asks for anything from outside."""
    tab = browser.new_page()
    problems = []
    tab.on("pageerror", lambda error: problems.append(str(error)))
    tab.on("console", lambda line: line.type in ("error", "warning") and problems.append(line.text))
    local = ("file:", "data:", "http://127.0.0.1:")
    tab.on("request", lambda sent: sent.url.startswith(local) or problems.append(sent.url))
    yield tab
    assert tab.evaluate("window.broken") is None
    tab.close()
    assert problems == []
