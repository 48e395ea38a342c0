import json
import time
from pydoc_data.topics import topics

import pytest

from minigpt_input import BPETokenizer
from minigpt_input.cli import main
from minigpt_input.measure.bench import benchmark, timings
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
    export = timings.export_for_peers

    def with_another_pattern(source, folder):
        return export(source, folder).settings | {"pattern": r"[\s\S]"}, ["tiktoken"]

    monkeypatch.setattr(timings, "export_for_peers", with_another_pattern)
    assert main(["bench", "text.txt", "-t", "mine.json", "--only", "encode", "--repeats", "1"]) == 1
    printed = capsys.readouterr()
    assert printed.out.endswith("\ntiktoken: different output\n")
    assert "tiktoken (encode) differs" in printed.err


def test_your_own_code_is_timed_beside_us_and_must_agree_only_with_a_reference(tmp_path, capsys):
    (tmp_path / "bytewise.py").write_text("def encode(text): return list(text.encode())")
    words = "bench text.txt -t bytewise.py:encode --repeats 1 --reference mine.json"
    assert main(words.split()) == 1
    assert "yours (encode) differs" in capsys.readouterr().err


def test_a_slow_object_gets_a_figure_on_less_text(gpt2):
    class Slow:
        def encode(self, text):
            time.sleep(600 * (len(text) > 10_000))
            return text.encode()

        def decode(self, ids):
            return bytes(ids).decode()

    encoding, decoding = benchmark(Slow(), TEXT, repeats=1)
    ours, tiktoken, yours = encoding.sides[:3]
    assert (tiktoken.side, yours.side, yours.problem) == ("tiktoken", "yours", None)
    assert ours.output_size == len(gpt2.encode(TEXT))
    assert yours.output_size == yours.bytes <= 10_000
    assert (yours.agrees, decoding.sides[2].agrees) == (False, True)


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
