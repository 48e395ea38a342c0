import json
from pydoc_data.topics import topics

import pytest

from minigpt_input import BPETokenizer
from minigpt_input.cli import bench, main
from tests.support import run_command

TEXT = topics["types"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "text.txt").write_bytes(TEXT.encode("utf-8-sig"))
    (tmp_path / "empty.txt").touch()
    BPETokenizer.train(TEXT, 500).save("mine.json")


def test_json_gives_figures_for_every_task_and_peer():
    words = "bench text.txt -t mine.json --vocab-size 400 --repeats 1 --json"
    result = run_command(*words.split())
    assert result.returncode == 0
    report = json.loads(result.stdout)
    assert report["bytes"] == len(TEXT.encode())
    assert {one["task"]: [side["side"] for side in one["sides"]] for one in report["results"]} == {
        "encode": ["minigpt_input", "tiktoken", "gigatoken", "tokenizers"],
        "decode": ["minigpt_input", "tiktoken"],
        "train": ["minigpt_input", "rustbpe", "tokenizers", "gigatoken"],
    }
    ours, peer = report["results"][0]["sides"][:2]
    assert peer["our_speed_over_theirs"] == peer["seconds"] / ours["seconds"]
    assert peer["megabytes_per_second"] == pytest.approx(report["bytes"] / 1e6 / peer["seconds"])


def test_other_ids_give_no_ratio_and_a_failure(monkeypatch, capsys):
    export = bench.export_for_peers

    def with_another_pattern(source, folder):
        return export(source, folder).settings | {"pattern": r"[\s\S]"}, ["tiktoken"]

    monkeypatch.setattr(bench, "export_for_peers", with_another_pattern)
    assert main(["bench", "text.txt", "-t", "mine.json", "--only", "encode", "--repeats", "1"]) == 1
    printed = capsys.readouterr()
    assert printed.out.endswith("\ntiktoken: different output\n")
    assert "tiktoken (encode) differs" in printed.err


def test_only_the_start_of_a_long_text_is_used(tmp_path, capsys):
    (tmp_path / "long.txt").write_bytes("中".encode() * 900_000)
    words = "bench long.txt -t mine.json --only decode --repeats 1 --megabytes 1"
    assert main(words.split()) == 0
    assert capsys.readouterr().out.startswith("999,999 bytes")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("empty.txt", "no text"),
        ("missing.txt", "missing.txt"),
        ("text.txt --repeats 0", "--repeats"),
        ("text.txt --vocab-size 10", "--vocab-size"),
        ("text.txt --megabytes 0", "--megabytes"),
    ],
)
def test_bad_input_is_named(words, message, capsys):
    assert main(["bench", *words.split()]) == 1
    assert message in capsys.readouterr().err
