"""Every Python block, doctest and `minigpt-input` line of the docs runs, page by page."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from benchmarks.corpora import PUBLIC_FILES, VOCABULARIES
from tests.support import ROOT, published_tokenizer, shared_path

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)

PREAMBLE = """
import doctest as _doctests, subprocess as _subprocess, sys as _sys

def _doctest(source, names):
    test = _doctests.DocTestParser().get_doctest(source, names, "the page", None, 0)
    if _doctests.DocTestRunner().run(test, out=_sys.stderr.write, clear_globs=False).failed:
        _sys.exit(1)
    names.update(test.globs)
"""


def script_of(page):
    """One Python program that runs the page's examples in order."""
    lines = [PREAMBLE]
    for language, code in re.findall(
        r"^```(\w*)\n(.*?)^```$", page.read_text("utf-8"), re.M | re.S
    ):
        if language == "python":
            lines.append(code)
        elif language == "pycon":
            lines.append(f"_doctest({code!r}, globals())")
        elif language == "sh":
            for command in re.findall(r"^.*\bminigpt-input .*$", code.replace("\\\n", ""), re.M):
                shell = ["bash", "-o", "pipefail", "-c", command]
                lines.append(f"_subprocess.run({shell!r}, check=True)")
    return "\n".join(lines) if len(lines) > 1 else None


def files_named_in(text):
    return [name for name in PUBLIC_FILES if name in text]


@pytest.mark.parametrize("page", [page for page in PAGES if script_of(page)], ids=lambda p: p.name)
def test_examples_run(page, tmp_path):
    script = script_of(page)
    for name in files_named_in(script):
        shutil.copy(shared_path(name), tmp_path)
    published_tokenizer("gpt2")  # the default of most commands
    if re.search(r"\d+k_(base|edit|harmony)|tiktoken", script):
        shared_path(VOCABULARIES)
    if "torch" in script or "crosscheck" in script:
        pytest.importorskip("torch")
    launcher = tmp_path / "bin" / "minigpt-input"
    launcher.parent.mkdir()
    launcher.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m minigpt_input "$@"\n')
    launcher.chmod(0o755)
    (tmp_path / "page.py").write_text(script, "utf-8")
    result = subprocess.run(
        [sys.executable, "page.py"],
        cwd=tmp_path,
        env=os.environ | {"PATH": f"{launcher.parent}{os.pathsep}{os.environ['PATH']}"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    assert result.returncode == 0, result.stderr.decode()


@pytest.mark.parametrize(("printed", "status"), [("3", 0), ("4", 1)])
def test_a_doctest_sees_earlier_blocks_and_its_output_is_compared(printed, status, tmp_path):
    blocks = ["python\none = 1", "pycon\n>>> two = 2", f"pycon\n>>> one + two\n{printed}"]
    (page := tmp_path / "page.md").write_text("".join(f"```{block}\n```\n" for block in blocks))
    assert subprocess.run([sys.executable, "-c", script_of(page)]).returncode == status


@every_page
def test_a_page_says_where_to_get_the_data_that_it_reads(page):
    text = page.read_text("utf-8")
    assert [name for name in files_named_in(text) if PUBLIC_FILES[name].url not in text] == []


@every_page
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text("utf-8"), flags=re.S)
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", prose):
        assert (page.parent / target).exists(), target


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_architecture_page_matches_the_tree():
    page = (ROOT / "docs" / "architecture.md").read_text("utf-8").partition("## Rules")[0]
    named = set(re.findall(r"^\| `([\w/.]+)` \|", page, re.M))
    package = ROOT / "minigpt_input"
    assert sorted(name for name in named if not (package / name).exists()) == []
    layers = {path.relative_to(package).parts[0] for path in package.rglob("[!_]*.py")}
    assert layers - {name.partition("/")[0] for name in named} == set()
