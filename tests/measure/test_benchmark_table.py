"""The table and the page of `python -m benchmarks.tokenizers`."""

from pydoc_data.topics import topics
from xml.etree import ElementTree

import pytest

from benchmarks.tokenizer_cases import Cases, Race, Target
from benchmarks.tokenizer_report import END, START, ScalingRow, race_row, write_page
from benchmarks.tokenizers import PAGE, main
from minigpt_input.measure.bench.harness import DIFFERENT, Outcome
from tests.support import shared_path

OURS = Outcome("minigpt_input", [1.0, 1.0, 2.0], peak_bytes=100_000_000)


def row_for(*peers, must=2, aim=4, of_memory=False):
    target = Target([peer.side for peer in peers], must, aim)
    return race_row(Race("Work", None, [target], of_memory), target, [OURS, *peers])


def test_a_row_compares_with_the_quickest_peer():
    slow, quick = Outcome("slow", [9.0] * 3), Outcome("quick", [3.0] * 3)
    row = row_for(slow, quick, Outcome("slowest", problem="stopped after 13.5 s"))
    assert row.cells()[1:6] == ["quick", "1,000 ms", "3,000 ms", "3.00x", "1.50 to 3.00"]


@pytest.mark.parametrize(
    ("seconds", "must", "result"),
    [
        (5.0, 2, "meets Aim"),
        (2.0, 2, "meets Must"),
        (1.5, 2, "**misses Must**"),
        (0.5, 2, "**behind**, **misses Must**"),
        (0.7, 0.6, "**behind**, meets Must"),
    ],
)
def test_losses_and_misses_are_marked(seconds, must, result):
    assert row_for(Outcome("peer", [seconds] * 3), must=must).result == result


@pytest.mark.parametrize("problem", [DIFFERENT, "failed: no module"])
def test_no_ratio_if_a_peer_differs_or_fails(problem):
    row = row_for(Outcome("slow", [9.0] * 3), Outcome("other", problem=problem))
    assert (row.ratio, row.missed, row.theirs) == (None, True, problem)


def test_a_memory_row_compares_peaks():
    assert row_for(Outcome("peer", [9.0], peak_bytes=50_000_000), of_memory=True).ratio == 0.5


def test_writing_replaces_only_what_is_between_the_markers(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(f"before\n{START}\nstale\n{END}\nafter\n")
    rows = [row_for(Outcome("peer", [0.5] * 3)), ScalingRow("Ten", OURS, Outcome("", [20.0]))]
    write_page(page, rows, 3)
    text, picture = page.read_text(), (tmp_path / "page.svg").read_bytes()
    assert text.startswith(f"before\n{START}") and text.endswith(f"{END}\nafter\n")
    assert "stale" not in text and "| 0.50x |" in text
    assert "| 20.0x | at most 13x | **misses Must** |" in text
    assert ElementTree.fromstring(picture).tag.endswith("svg")
    write_page(page, rows, 3)
    assert (page.read_text(), (tmp_path / "page.svg").read_bytes()) == (text, picture)


def test_the_real_page_has_its_markers():
    text = PAGE.read_text(encoding="utf-8")
    assert text.index(START) < text.index(END)


def test_targets_follow_the_kind_of_text(tmp_path):
    cases = {case.name: case for case in Cases({"news": "plain", "manual": "中文"}, tmp_path)}
    assert cases["Encode news, gpt2, cold"].targets[0].must == 7
    assert cases["Encode manual, gpt2, cold"].targets[0].must == 2.5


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
