"""The table and the page of `python -m benchmarks.tokenizers`."""

from pydoc_data.topics import topics
from xml.etree import ElementTree

import pytest

from benchmarks.tokenizer_cases import Race
from benchmarks.tokenizer_report import END, START, ScalingRow, race_row, write_page
from benchmarks.tokenizers import PAGE, main
from minigpt_input.measure.bench.harness import DIFFERENT, Outcome
from tests.support import shared_path

OURS = Outcome("minigpt_input", [1.0, 1.0, 2.0], peak_bytes=100_000_000)


def row_for(*peers, of_memory=False):
    names = [peer.side for peer in peers]
    return race_row(Race("Work", None, [names], of_memory), names, [OURS, *peers])


def test_a_row_compares_with_the_quickest_peer():
    slow, quick = Outcome("slow", [9.0] * 3), Outcome("quick", [3.0] * 3)
    row = row_for(slow, quick, Outcome("slowest", problem="stopped after 13.5 s"))
    assert row.cells()[1:6] == ["quick", "1,000 ms", "3,000 ms", "3.00x", "1.50 to 3.00"]


@pytest.mark.parametrize(("seconds", "ratio"), [(5.0, "5.00x"), (1.0, "1.00x"), (0.5, "**0.50x**")])
def test_losses_are_bold(seconds, ratio):
    assert row_for(Outcome("peer", [seconds] * 3)).cells()[4] == ratio


@pytest.mark.parametrize("problem", [DIFFERENT, "failed: no module"])
def test_no_ratio_if_a_peer_differs_or_fails(problem):
    row = row_for(Outcome("slow", [9.0] * 3), Outcome("other", problem=problem))
    assert row.cells()[3:5] == [problem, "no figure"]


def test_a_memory_row_compares_peaks():
    assert row_for(Outcome("peer", [9.0], peak_bytes=50_000_000), of_memory=True).ratio == 0.5


def test_writing_replaces_only_what_is_between_the_markers(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(f"before\n{START}\nstale\n{END}\nafter\n")
    rows = [row_for(Outcome("peer", [0.5] * 3)), ScalingRow("Ten", OURS, Outcome("", [20.0]))]
    write_page(page, rows, 3)
    text, picture = page.read_text(), (tmp_path / "page.svg").read_bytes()
    assert text.startswith(f"before\n{START}") and text.endswith(f"{END}\nafter\n")
    assert "stale" not in text and "| **0.50x** |" in text
    assert "| 20.0x |" in text
    assert ElementTree.fromstring(picture).tag.endswith("svg")
    write_page(page, rows, 3)
    assert (page.read_text(), (tmp_path / "page.svg").read_bytes()) == (text, picture)


def test_the_real_page_has_its_markers():
    text = PAGE.read_text(encoding="utf-8")
    assert text.index(START) < text.index(END)


def test_chosen_rows_run_on_a_given_file(tmp_path, capsys):
    shared_path("tiktoken-cache")
    (tmp_path / "mine.txt").write_text(topics["types"], encoding="utf-8")
    main([str(tmp_path / "mine.txt"), "--rows", "token, gpt2|decode command", "--repeats", "1"])
    lines = capsys.readouterr().out.splitlines()
    assert lines[2].startswith("| Start to first token, gpt2 | tiktoken |")
    assert lines[4].startswith("| Scaling of the decode command, from 1 MB of mine.txt |")
    assert "no figure" not in lines[2]


def test_part_of_the_table_cannot_replace_the_page(capsys):
    with pytest.raises(SystemExit):
        main(["--write", "--rows", "cold"])
    assert "takes no FILE or --rows" in capsys.readouterr().err
