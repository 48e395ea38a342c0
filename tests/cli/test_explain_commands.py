"""The commands explain, playground, stats, compare and plot."""

import json
import os
import re
import signal
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest

import minigpt_input as mi
from minigpt_input.cli import main
from tests.explainer.samples import AWKWARD, CORPUS, awkward_tokenizer, small_tokenizer
from tests.support import ROOT, run_command


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    small_tokenizer().save("small.json")
    Path("corpus.txt").write_text(CORPUS)


@pytest.fixture
def output_of(capsys):
    def run(*words):
        assert main(words) == 0
        return capsys.readouterr().out

    return run


def test_explain_reads_an_argument_a_file_or_standard_input(output_of):
    expected = f"{mi.explain(mi.load_tokenizer('small.json'), CORPUS)}\n"
    Path("marked.txt").write_text(CORPUS, encoding="utf-8-sig")
    assert output_of("explain", "-t", "small.json", CORPUS) == expected
    assert output_of("explain", "-t", "small.json", "--text", CORPUS) == expected
    assert output_of("explain", "-t", "small.json", "-f", "marked.txt") == expected
    piped = run_command("explain", "-t", "small.json", stdin=CORPUS.encode())
    assert piped.stdout.decode() == expected
    assert "\x1b" not in expected


@pytest.mark.parametrize("no_color", ["", "1"])
def test_explain_colours_a_terminal_unless_told_not_to(no_color, monkeypatch, output_of):
    monkeypatch.setenv("NO_COLOR", no_color)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert ("\x1b[" in output_of("explain", "-t", "small.json", "low")) == (not no_color)


def test_explain_says_when_its_text_is_the_name_of_a_file(capsys):
    for text, is_noted in (("corpus.txt", True), ("lowest", False)):
        assert main(["explain", "-t", "small.json", text]) == 0
        assert ("use -f" in capsys.readouterr().err) == is_noted


def test_plot_says_when_training_made_no_merges(capsys):
    mi.BPETokenizer.train(CORPUS, 257).save("bytes.json")
    assert main(["plot", "merges", "-t", "bytes.json", "-o", "a.png"]) == 1
    assert "learned no merges" in capsys.readouterr().err


def test_explain_takes_a_token_as_it_spells_it(output_of):
    command = "explain", "-t", "small.json", "--token"
    assert output_of(*command, "␣low") == output_of(*command, " low")
    assert output_of(*command, r"\n").startswith("Token 10 ")


def test_explain_vectors_with_random_weights_or_a_model(output_of):
    command = "explain", "-t", "small.json", "--vectors", "low low low", "--json"
    random = json.loads(output_of(*command, "--dim", "3", "--positions", "rope"))
    assert (len(random["inputs"][0]), random["position_vectors"]) == (3, None)
    embedding = mi.InputEmbedding(300, dim=4, context_size=6, seed=5)
    embedding.save("weights.safetensors")
    trace = json.loads(output_of(*command, "--model", "weights.safetensors"))
    assert trace["inputs"] == embedding(trace["ids"]).tolist()


def test_explain_a_token_and_training(output_of):
    by_text = output_of("explain", "-t", "small.json", "--token", "low")
    token_id = small_tokenizer().encode_single_token("low")
    assert by_text == output_of("explain", "-t", "small.json", "--id", str(token_id))
    options = "--min-frequency", "1", "--tie-break", "first_seen", "--vocab-size", "258", "--json"
    (merge,) = json.loads(output_of("explain", "--train", "mn ab", *options))["merges"]
    assert merge["winner"] == ["m", "n"]
    assert output_of("explain", "--train", "-f", "corpus.txt", "-o", "steps.HTML") == ""
    assert "How BPE learns" in Path("steps.HTML").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("explain -t small.json -f huge.txt", "too long to explain"),
        ("explain --train -f huge.txt", "too long to explain"),
        ("explain -t small.json -f missing.txt", "missing.txt"),
        ("explain -t small.json --token lowlow", "not one token"),
        ("explain -t small.json --token=", "the empty text is not one token"),
        ("explain low --min-frequency 3", "add --train"),
        ("explain low --dim 3", "add --vectors"),
        ("explain --vectors --id 3", "does not go with"),
        ("explain --train --id 3", "does not go with"),
        ("explain -t small.json low -o corpus.txt", ".html"),
        ("playground -t small.json --port 70000", "port must be"),
        ("stats -t small.json missing.txt", "missing.txt"),
        ("plot positions -o corpus.txt", ".png"),
        ("plot positions --context-size 99999 -o a.png", "4,096"),
    ],
)
def test_refusals(words, message, capsys):
    Path("huge.txt").write_text("word " * 500_000)
    assert main(words.split()) == 1
    assert message in capsys.readouterr().err
    assert Path("corpus.txt").read_text() == CORPUS


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
def test_playground_serves_until_interrupted():
    command = [sys.executable, "-m", "minigpt_input", "playground", "-t", "small.json"]
    with subprocess.Popen(
        [*command, "--no-browser"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a runner may ignore it
    ) as process:
        try:
            (url,) = re.findall(r"http://127\.0\.0\.1:\d+/", process.stdout.readline().decode())
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as response:
                assert b"BPE playground" in response.read()
        finally:
            process.send_signal(signal.SIGINT)
        assert (process.wait(), process.stderr.read()) == (130, b"")


def test_stats(output_of):
    awkward_tokenizer().save("awkward.json")
    words = "stats", "corpus.txt", "-t", "small.json", "-t", "awkward.json", "--list", "unused"
    first, _ = json.loads(output_of(*words, "--json"))
    ids = small_tokenizer().encode(CORPUS)
    assert (first["tokens"], first["words"]) == (len(ids), 9)
    assert first["unused_ids"] == sorted(set(range(first["n_vocab"] - 1)) - set(ids))
    table = output_of(*words)
    row = ["small.json", str(first["n_vocab"]), str(len(ids)), f"{len(CORPUS) / len(ids):.2f}"]
    assert table.splitlines()[2].split()[:4] == row
    assert "\x1b" not in table
    assert "\u202e" not in table


def test_compare_finds_a_tie(output_of):
    for rule in ("smallest_ids", "first_seen"):
        mi.BPETokenizer.train("mn ab", 258, min_frequency=1, tie_break=rule).save(f"{rule}.json")
    names = "smallest_ids.json", "first_seen.json"
    assert output_of("compare", *names).splitlines()[-4:] == [
        "They first differ at merge 1:",
        "  smallest_ids.json  ␣ + a  (count 1, not a merge of the other)",
        "  first_seen.json    m + n  (count 1, not a merge of the other)",
        "The two counts are equal: if both learned from one corpus, this was a tie.",
    ]
    data = json.loads(output_of("compare", *names, "corpus.txt", "--json"))
    assert (data["first_difference"], data["statistics"][1]["words"]) == (0, 9)
    assert "merges are the same" in output_of("compare", "small.json", "small.json")


def test_compare_spells_out_control_codes(output_of):
    mi.BPETokenizer.train(["\x1b\x1b", AWKWARD[:1]] * 2, 258).save("codes.json")
    assert r"\x1b + \x1b" in output_of("compare", "codes.json", "small.json")


@pytest.mark.parametrize(
    ("words", "start"),
    [
        ("compression corpus.txt -t small.json -o plot.PNG", b"\x89PNG"),
        ("merges -t small.json -o plot.svg", b"<?xml"),
        ("positions weights.safetensors --dim 3 -o plot.pdf", b"%PDF"),
    ],
)
def test_plot(words, start, output_of):
    mi.InputEmbedding(10, dim=4, context_size=6).save("weights.safetensors")
    output_of("plot", *words.split())
    assert Path(words.split()[-1]).read_bytes().startswith(start)


@pytest.mark.parametrize(
    "command",
    [
        "explain -t small.json -f page.html -o page.html",
        "explain --train -f page.html -o ./page.html",
        "explain -t link.html low -o link.html",
        "plot compression drawing.svg -t small.json -o drawing.svg",
        "plot compression . -t small.json -o drawing.svg",
    ],
)
def test_an_output_never_replaces_an_input(command, capsys):
    Path("page.html").write_text(CORPUS)
    Path("drawing.svg").write_text(CORPUS)
    os.link("small.json", "link.html")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert main(command.split()) == 1
    assert "input" in capsys.readouterr().err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(
    "command", ["explain low -t a -t b", "bench -t a -t b", "plot merges -t a -o a.png -o b.png"]
)
def test_an_option_that_takes_one_value_is_not_taken_twice(command):
    with pytest.raises(SystemExit) as ending:
        main(command.split())
    assert ending.value.code == 2


@pytest.mark.parametrize(
    ("command", "flag"),
    [
        ("explain --train low --vocab-size 3", "--vocab-size must"),
        ("explain --train low --min-frequency 0", "--min-frequency must"),
        ("explain low --tie-break first_seen", "--tie-break is a setting"),
        ("plot positions --context-size 0 -o a.png", "--context-size must"),
        ("playground -t small.json --port 70000", "--port must"),
        ("bench --repeats 0", "--repeats must"),
    ],
)
def test_errors_name_the_flag(command, flag, capsys):
    assert main(command.split()) == 1
    assert flag in capsys.readouterr().err


def test_training_is_explained_on_typed_text_even_if_a_file_has_that_name(output_of):
    trace = json.loads(output_of("explain", "--train", "corpus.txt", "--json"))
    assert trace["pieces"] == ["corpus", ".", "txt"]


def test_stats_counts_special_tokens_as_it_is_told(output_of):
    Path("chat.jsonl").write_text(json.dumps({"text": "<|endoftext|>"}))
    command = "stats", "chat.jsonl", "-t", "small.json", "--json", "--special"
    assert json.loads(output_of(*command, "token"))[0]["tokens"] == 1
    assert json.loads(output_of(*command, "text"))[0]["tokens"] > 1
