"""Notebooks in a real JupyterLab, on the loopback address and with folders of its own."""

import json
import os
import secrets
import subprocess
import sys
import time

import pytest

from minigpt_input.explainer import explain, explain_token, explain_training, explain_vectors
from tests.explainer.browsing import texts
from tests.explainer.samples import CORPUS, small_tokenizer
from tests.support import ROOT

pytest.importorskip("jupyterlab")
nbformat = pytest.importorskip("nbformat")

PRICES = "Tickets are $5-$10"
NO_NEWS = {"fetchNews": "false", "checkForUpdates": False}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """The server's folder, and the address of a notebook in it with {} for its name."""
    folder, token = tmp_path_factory.mktemp("lab"), secrets.token_hex()
    settings = folder / "config/lab/user-settings/@jupyterlab/apputils-extension"
    settings.mkdir(parents=True)
    (settings / "notification.jupyterlab-settings").write_text(json.dumps(NO_NEWS))
    environment = os.environ | {
        **{
            f"JUPYTER_{name.upper()}_DIR": str(folder / name)
            for name in ("config", "data", "runtime")
        },
        "IPYTHONDIR": str(folder / "ipython"),
        "JUPYTER_TOKEN": token,
        "PYTHONPATH": str(ROOT),
    }
    options = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--port=0",
        "--log-level=ERROR",
        "--LabApp.extension_manager=readonly",  # the default asks PyPI what there is
    ]
    command = [sys.executable, "-m", "jupyterlab", *options]
    with subprocess.Popen(command, cwd=folder, env=environment) as server:
        try:
            # The server writes its address, and then this page, once it listens.
            while not any(folder.glob("runtime/jpserver-*-open.html")):
                assert server.poll() is None
                time.sleep(0.1)
            port = json.loads(next(folder.glob("runtime/jpserver-*.json")).read_text())["port"]
            yield folder, f"http://127.0.0.1:{port}/doc/tree/{{}}?reset&token={token}"
        finally:
            server.terminate()


def open_notebook(tab, lab, name, cells):
    folder, address = lab
    kernel = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(
        nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}), folder / name
    )
    tab.set_viewport_size({"width": 1000, "height": 3000})  # cells out of sight are not drawn
    tab.goto(address.format(name))


def test_somebody_elses_notebook_shows_correct_lists(tab, lab):
    tokenizer = small_tokenizer()
    traces = [
        explain(tokenizer, f"the lowest {PRICES} 猫"),
        explain_token(tokenizer, " lower"),
        explain_training(CORPUS, 260),
        explain_vectors(tokenizer, PRICES),
    ]
    outputs = [
        nbformat.v4.new_output(
            "display_data", {"text/html": trace._repr_html_(), "text/plain": "?"}
        )
        for trace in traces
    ]
    open_notebook(tab, lab, "saved.ipynb", [nbformat.v4.new_code_cell(outputs=outputs)])
    shown = tab.locator(".jp-OutputArea-output")
    shown.last.get_by_text("become vectors").wait_for()
    assert [text.strip() for text in shown.all_inner_texts()] == [*map(str, traces)]
    assert shown.locator("input, button").count() == 0


def test_cells_in_a_fresh_kernel(tab, lab):
    sources = {
        "start": f"""import minigpt_input as mi
from minigpt_input.measure import compare, plot_compression, token_statistics
text = {CORPUS!r}
tokenizer, other = mi.BPETokenizer.train(text, 262), mi.BPETokenizer.train(text, 260)
tokenizer.name = {PRICES!r}
mi.explain(tokenizer, {PRICES!r})""",
        "vectors": f"mi.explainer.explain_vectors(tokenizer, {PRICES!r})",
        "plot": "plot_compression([tokenizer], text)",
        "tokenizer": "tokenizer",
        "all statistics": "token_statistics([tokenizer, other], text)",
        "one's statistics": "token_statistics([tokenizer, other], text)[0]",
        "comparison": "compare(tokenizer, other)",
        # Once this is typeset, MathJax has had its chance with all the others.
        "mathematics": "from IPython.display import HTML\nHTML('$x$')",
    }
    open_notebook(tab, lab, "fresh.ipynb", [*map(nbformat.v4.new_code_cell, sources.values())])
    tab.locator('.jp-Notebook-ExecutionIndicator[data-status="idle"]').wait_for()
    tab.get_by_role("menuitem", name="Run", exact=True).click()
    tab.locator('.lm-Menu [data-command="runmenu:run-all"]').click()
    cells = {name: tab.locator(".jp-OutputArea").nth(place) for place, name in enumerate(sources)}
    errors = tab.locator('[data-mime-type="application/vnd.jupyter.stderr"]')
    cells["mathematics"].locator("mjx-container").or_(errors).first.wait_for()
    assert errors.all_text_contents() == []

    assert tab.locator("mjx-container").count() == 1
    assert texts(cells["start"], ".text") == ["Tickets␣are␣$5-$10"]
    cells["start"].locator(".stepper").press("ArrowRight")
    assert [slider.input_value() for slider in tab.locator(".bpe").get_by_role("slider").all()] == [
        "1",
        "2",
    ]
    assert cells["plot"].locator("img").count() == 1
    for name in ("tokenizer", "all statistics", "one's statistics", "comparison"):
        assert "$5-$10" in cells[name].locator("table").first.text_content()
