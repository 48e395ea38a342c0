"""train, encode, decode, count and demo, and what all commands share."""

import json
import os
import pty
import subprocess
import sys
import tracemalloc
from pydoc_data.topics import topics

import pytest

from minigpt_input import BPETokenizer, WordTokenizer, load_tokenizer
from minigpt_input.cli import COMMANDS, main
from tests.support import run_command

TEXT = "\n".join(topics.values())[:60_000] + "naïve 😀\r\nend\r"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "text.txt").write_bytes(TEXT.encode())
    BPETokenizer.train(TEXT, 500).save("t.json")
    return tmp_path


def fails(*words, **options):
    result = run_command(*words, **options)
    assert (result.returncode, result.stdout) == (1, b"")
    return result.stderr.decode()


def test_train_equals_the_function(folder):
    options = ["--pattern", "cl100k", "--tie-break", "first_seen", "--max-token-length", 4]
    result = run_command("train", "--vocab-size", 400, "--json", *options, stdin=TEXT.encode())
    expected = BPETokenizer.train(
        TEXT, 400, pattern="cl100k", tie_break="first_seen", max_token_length=4
    )
    assert json.loads(result.stdout)["merges"] == 143
    assert load_tokenizer("tokenizer.json").fingerprint == expected.fingerprint


def test_train_goes_on_from_a_base_and_says_why_it_stopped():
    words = ["--base", "t.json", "--special-token", "<pad>", "-o", "more.json"]
    result = run_command("train", "--vocab-size", 600, *words, stdin=b"zq zq zq")
    assert b"503 of 600 tokens: no pair is left" in result.stderr
    assert load_tokenizer("more.json").encode(" zq<pad>", allowed_special="all") == [501, 502]


def test_nothing_is_overwritten_by_accident(folder):
    (folder / "tokenizer.json").write_text("precious")
    assert "exists" in fails("train", "text.txt", "--vocab-size", 300)
    assert "needs the name" in fails("train", "text.txt", "--vocab-size", 300, "-o", "")
    assert "convert" in fails("train", "text.txt", "--vocab-size", 300, "-o", "x.tiktoken")
    assert "Not a directory" in fails("train", "text.txt", "--vocab-size", 300, "-o", "t.json/x")
    assert "is an input" in fails("train", "text.txt", "--vocab-size", 300, "-o", "./text.txt")
    assert "is an input" in fails("encode", "-t", "t.json", "text.txt", "-o", "text.txt")
    assert "not a token ID" in fails("decode", "-t", "t.json", "text.txt", "-o", "tokenizer.json")
    assert (folder / "tokenizer.json").read_text() == "precious"
    assert (folder / "text.txt").read_bytes() == TEXT.encode()


@pytest.mark.parametrize("style", [[], ["--json"]])
def test_encode_and_decode_keep_every_byte(folder, style):
    text = TEXT * 20  # more than one chunk
    (folder / "bom.TXT").write_bytes(text.encode("utf-8-sig"))
    printed = run_command("encode", "-t", "t.json", "bom.TXT", *style).stdout
    ids = json.loads(printed) if style else [int(word) for word in printed.split(b" ")]
    assert ids == load_tokenizer("t.json").encode(text)
    assert run_command("decode", "-t", "t.json", stdin=printed).stdout == text.encode()


def test_short_forms(folder):
    (folder / "empty").touch()
    assert run_command("encode", "-t", "t.json", "--text", "\1\2").stdout == b"1 2\n"
    assert (
        run_command("encode", "-t", "t.json", "--json", "empty", "-", stdin=b"\1").stdout
        == b"[]\n[1]\n"
    )
    assert (
        run_command("decode", "-t", "t.json", "--ids", "72,", "105", "--json").stdout == b'"Hi"\n'
    )


def test_special_text_needs_a_choice():
    words = ["encode", "-t", "t.json", "--text", "some words, and then the <|endoftext|>"]
    assert "--special token" in (message := fails(*words))
    assert "allowed_special" not in message
    assert run_command(*words, "--special", "token").stdout.endswith(b" 499\n")
    assert b"499" not in run_command(*words, "--special", "text").stdout


@pytest.mark.parametrize(
    "command", [["encode", "-t", "t.json"], ["count", "-t", "t.json"], ["demo"]]
)
def test_other_bytes_name_the_file_the_offset_and_the_option(folder, command):
    (folder / "latin.txt").write_bytes("the café is open. ".encode("latin-1") * 200)
    message = fails(*command, "latin.txt")
    assert all(part in message for part in ("latin.txt", " 7", "--encoding"))


@pytest.mark.parametrize(
    ("ids", "message"),
    [
        (b"1 2\n3 -4", ":2: '-4'"),
        (b"1.5", "'1.5'"),
        (b"9" * 30, "not a token ID"),
        (b"500", "ID 500"),
    ],
)
def test_bad_ids(ids, message):
    assert message in fails("decode", "-t", "t.json", stdin=ids)


def test_words_in_place_of_a_file():
    assert "--text" in fails("encode", "-t", "t.json", "Hello world")
    assert "--ids" in fails("decode", "-t", "t.json", "72", "105")


def test_count():
    report = json.loads(run_command("count", "-t", "t.json", "text.txt", "--json").stdout)
    tokens = len(load_tokenizer("t.json").encode(TEXT))
    assert (report["tokens"], report["characters"]) == (tokens, len(TEXT))
    table = run_command("count", "-t", "t.json", "text.txt", "-", stdin=b"\1").stdout.decode()
    assert table.splitlines()[-1].split()[::3] == ["total", f"{tokens + 1:,}"]


@pytest.mark.parametrize("pipe", [[], ["/dev/stdin"]])
def test_count_has_a_row_for_each_tokenizer_even_from_a_pipe(pipe):
    WordTokenizer.train(TEXT).save("w.json")
    words = ["count", "-t", "t.json", "-t", "w.json", *pipe]
    expected = [[name, len(load_tokenizer(name).encode(TEXT))] for name in ("t.json", "w.json")]
    reports = json.loads(run_command(*words, "--json", stdin=TEXT.encode()).stdout)
    assert [[report["tokenizer"], report["tokens"]] for report in reports] == expected
    assert [reports[1]["files"][0]["name"]] == (pipe or ["-"])
    rows = run_command(*words, stdin=TEXT.encode()).stdout.decode().splitlines()[1:]
    assert [row.split()[::4] for row in rows] == [[name, f"{n:,}"] for name, n in expected]


@pytest.mark.parametrize("words", [False, True])
def test_decode_is_the_same_wherever_its_input_is_cut(folder, capsysbinary, words):
    text = 'é "a", b -- 😀!\n\\'
    tokenizer = WordTokenizer.train(text) if words else load_tokenizer("t.json")
    tokenizer.save("each.json")
    ids = tokenizer.encode(text) + ([] if words else tokenizer.encode("😀")[:2])
    for index, token_id in enumerate(ids):
        (folder / f"{index}.ids").write_text(str(token_id))
    files = [f"{index}.ids" for index in range(len(ids))]
    assert main(["decode", "-t", "each.json", "--json", *files]) == 0
    assert json.loads(capsysbinary.readouterr().out) == tokenizer.decode(ids)


@pytest.mark.parametrize("words", [False, True])
def test_decode_to_json_takes_no_more_memory_for_more_input(folder, words):
    if words:
        WordTokenizer.train(TEXT).save("t.json")
    (folder / "ids").write_text("100 101 102 " * 10_000)
    peaks = []
    for copies in (1, 5, 20):
        tracemalloc.start()
        assert main(["decode", "-t", "t.json", "--json", "-o", "out", *["ids"] * copies]) == 0
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.3 * peaks[1]


def test_count_takes_special_tokens_as_prepare_does():
    words = ["count", "-t", "t.json", "--separator", "", "--special", "token", "--json"]
    assert json.loads(run_command(*words, stdin=b"\1<|endoftext|>").stdout)["tokens"] == 2


def test_a_closed_pipe_is_quiet(folder):
    (folder / "long.txt").write_text(TEXT * 30)
    command = [sys.executable, "-m", "minigpt_input", "encode", "-t", "t.json", "long.txt"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.read(10)
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def on_a_terminal(*words):
    reader, terminal = pty.openpty()
    command = [sys.executable, "-m", "minigpt_input", *words]
    environment = os.environ | {"TQDM_NCOLS": "80", "TQDM_NROWS": "24"}
    subprocess.run(command, stdout=terminal, stderr=terminal, env=environment, check=True)
    shown = os.read(reader, 1 << 16)
    os.close(reader), os.close(terminal)
    return shown


def test_a_terminal_gets_no_control_codes_and_sees_progress():
    assert on_a_terminal("decode", "-t", "t.json", "--ids", "27", "99") == b"\\x1bc\r\n"
    assert b"Merging" in on_a_terminal("train", "text.txt", "--vocab-size", "300")


def test_demo():
    report = json.loads(run_command("demo", "--json", "--steps", 60).stdout)
    assert report["embedding_shape"] == [8, 32, 64]
    assert max(report["gradient_errors"].values()) < 1e-6
    assert report["last_loss"] < report["first_loss"] - 0.3
    assert b"6. Train a small GPT" in run_command("demo", "text.txt", "--steps", 2).stdout
    assert "longer text" in fails("demo", "-", stdin=b"hi")


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert f"  minigpt-input {command}" in capsys.readouterr().out


def test_bad_usage_exits_with_2():
    assert run_command("train").returncode == run_command("nonsense").returncode == 2


def test_importing_loads_no_optional_package():
    script = (
        "import sys, minigpt_input as mi, minigpt_input.tiktoken;"
        "[getattr(mi, name) for name in mi.__all__]; print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    optional = "torch huggingface_hub dask pyarrow matplotlib hypothesis tiktoken tokenizers gensim"
    assert set(loaded.decode().split()).isdisjoint(optional.split())
