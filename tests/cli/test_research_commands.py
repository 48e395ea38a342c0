"""The commands of docs/research.md."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

import minigpt_input as mi
from minigpt_input.cli import main
from minigpt_input.errors import DownloadError
from minigpt_input.formats.hub import model_file
from minigpt_input.measure import sweep
from tests.support import ROOT, shared_path


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copy(shared_path("the-verdict.txt"), tmp_path)

    def run(line, status=0):
        assert main(shlex.split(line)) == status
        captured = capsys.readouterr()
        return captured.err if status else captured.out

    return run


def needs_the_hub(*files):
    try:
        for repository, name in files:
            model_file(repository, name)
    except DownloadError as error:
        pytest.skip(f"needs the hub: {error}")


def shown_on_the_page(start):
    """The command of the page's console block that starts so, and the output below it."""
    page = (ROOT / "docs" / "research.md").read_text("utf-8")
    return re.search(rf"^\$ minigpt-input ({start}.*?)\n(.*?)```", page, re.M | re.S).groups()


def test_t5_bert_and_gpt2_stand_in_one_table(run, gpt2, verdict):
    tokenizers = pytest.importorskip("tokenizers")
    names = ["google-t5/t5-small", "google-bert/bert-base-uncased"]
    needs_the_hub(*((name, "tokenizer.json") for name in names))
    command, table = shown_on_the_page("stats the-verdict.txt")
    assert run(command) == table
    peers = [tokenizers.Tokenizer.from_file(str(model_file(n, "tokenizer.json"))) for n in names]
    expected = [len(peer.encode(verdict, add_special_tokens=False)) for peer in peers]
    assert [record["tokens"] for record in json.loads(run(f"{command} --json"))] == [
        5145,
        *expected,
    ]
    assert "left out" in run(f"compare gpt2 {names[0]} the-verdict.txt")


def test_distilgpt2s_famous_tokens_are_found(run):
    needs_the_hub(("distilbert/distilgpt2", "model.safetensors"))
    command, _ = shown_on_the_page("undertrained")
    found = {token["token"] for token in json.loads(run(f"{command} --json"))["tokens"]}
    assert {"␣RandomRedditor", "␣TheNitrome"} <= found


def test_sweep_prints_and_plots_what_the_function_gives(run, verdict):
    line = (
        "sweep the-verdict.txt --vocab-size 300 400 --pattern gpt2 --pattern '\\S+|\\s+' --order 2"
    )
    records = json.loads(run(f"{line} -o plot.png --json"))
    points = sweep(verdict, [300, 400], patterns=["gpt2", r"\S+|\s+"], order=2)
    assert [record["bits_per_byte"] for record in records] == [p.bits_per_byte for p in points]
    assert Path("plot.png").read_bytes().startswith(b"\x89PNG")
    assert run(line).count("lowest") == 1
    assert "--vocab-size must be" in run("sweep the-verdict.txt --vocab-size 9", 1)
    assert "must end in" in run("sweep missing.txt -o plot.gif", 1)


def test_stats_of_parallel_files(run):
    mi.BPETokenizer.train("", 257).save("bytes.json")
    Path("a.txt").write_text("ab")
    Path("b.txt").write_text("é中a", encoding="utf-8")
    (record,) = json.loads(run("stats a.txt b.txt -t bytes.json --parallel --json"))
    files = [(file["file"], file["cost"], file["cut_share"]) for file in record["files"]]
    assert (files, record["gini"]) == ([("a.txt", 1, 0), ("b.txt", 3, 2 / 3)], 0.25)
    assert "cost" not in run("stats a.txt b.txt -t bytes.json --per-file")
    assert "--parallel compares" in run("stats a.txt -t bytes.json --parallel", 1)


def test_a_run_of_our_own_leaves_the_bytes_that_it_hardly_saw_untrained(run, verdict):
    small = "--vocab-size 257 --dim 16 --heads 1 --layers 1 --context-size 16 --steps 150"
    run(f"fit the-verdict.txt -o run {small} --learning-rate 0.01")
    found = json.loads(run("undertrained run --top 10 --json"))["tokens"]
    assert len(found) == 10
    assert all(verdict.encode().count(token["id"]) < 5 for token in found)
    assert "holds no tokenizer" in run("undertrained run/model.safetensors", 1)
