"""docs/book.ipynb is made from docs/book.md. After an edit: python -m tests.test_book"""

import re
import shutil

import pytest

from tests.support import ROOT, published_tokenizer, shared_path

nbformat = pytest.importorskip("nbformat")

PAGE, NOTEBOOK = ROOT / "docs" / "book.md", ROOT / "docs" / "book.ipynb"
PROSE_CODE_OUTPUT = r"(.+?)(?:```python\n(.*?)\n```\s+```output\n(.*?)```\n|\Z)"
KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


def notebook_of_the_page():
    cells = []
    for prose, code, output in re.findall(PROSE_CODE_OUTPUT, PAGE.read_text("utf-8"), re.S):
        cells.append(nbformat.v4.new_markdown_cell(prose.strip()))
        if code:
            printed = nbformat.v4.new_output("stream", name="stdout", text=output)
            cells.append(nbformat.v4.new_code_cell(code, outputs=[printed]))
    for index, cell in enumerate(cells):
        cell.id = f"cell-{index}"  # random by default
    return nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": KERNEL})


def printed_by(notebook):
    code_cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    return ["".join(output.text for output in cell.outputs) for cell in code_cells]


def test_the_notebook_equals_the_page():
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    assert notebook == notebook_of_the_page(), __doc__
    assert len(printed_by(notebook)) == PAGE.read_text("utf-8").count("```python")


def test_the_notebook_prints_what_the_page_says_without_torch_or_tiktoken(tmp_path):
    nbclient = pytest.importorskip("nbclient")
    published_tokenizer("gpt2")
    shutil.copy(shared_path("the-verdict.txt"), tmp_path)
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    expected = printed_by(notebook)
    forbid = "import sys; sys.modules.update(torch=None, tiktoken=None)"
    notebook.cells.insert(0, nbformat.v4.new_code_cell(forbid))
    nbclient.execute(notebook, cwd=tmp_path)
    assert printed_by(notebook)[1:] == expected


if __name__ == "__main__":
    nbformat.write(notebook_of_the_page(), NOTEBOOK)
