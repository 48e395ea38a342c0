"""The `vectors` and `query` commands."""

import json
import os

import numpy as np
import pytest

from minigpt_input import BPETokenizer, GloVe, MiniGPT, Word2Vec, WordVectors
from minigpt_input.cli import main
from tests.models.vectors.topics import topic_sentences
from tests.support import run_command

SENTENCES = topic_sentences(60)


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    lines = (json.dumps({"text": "\n".join(words).upper()}) for words in SENTENCES)
    (tmp_path / "corpus.jsonl").write_text("\n".join(lines))
    (tmp_path / "v.txt").write_text("man 1 0 0\nwoman 1 1 0\nking 1 0 1\nqueen 1 1 1\n\x1b 0 1 0\n")

    def run(line, status=0):
        assert main(line.split()) == status
        captured = capsys.readouterr()
        return captured.err if status else captured.out

    return run


@pytest.mark.parametrize(
    ("options", "model"),
    [
        ("--negative 2 --seed 3", Word2Vec(dim=4, negative=2, seed=3)),
        ("--method cbow --sample 0 --window 2", Word2Vec(dim=4, mode="cbow", sample=0, window=2)),
        ("--method glove --max-count 3 --epochs 2", GloVe(dim=4, max_count=3, epochs=2)),
    ],
)
def test_the_command_trains_what_the_library_does(options, model, command):
    report = json.loads(
        command(f"vectors corpus.jsonl --lowercase --dim 4 {options} -o o.BIN --json")
    )
    expected, written = model.fit(SENTENCES), WordVectors.load("o.BIN", format="binary")
    assert written.words == expected.words
    assert np.array_equal(written.vectors, expected.vectors)
    assert report["losses"] == model.losses


def test_two_processes_write_the_same_file(tmp_path):
    text = " ".join(word for words in SENTENCES for word in words).encode()
    for name in "12":
        environment = os.environ | {"PYTHONHASHSEED": name, "OMP_NUM_THREADS": name}
        result = run_command("vectors", "-o", tmp_path / name, stdin=text, env=environment)
        assert b"32 words, 100 dimensions" in result.stdout
    assert (tmp_path / "1").read_bytes() == (tmp_path / "2").read_bytes()


def test_training_on_tokens(command):
    BPETokenizer.train(["x"], vocab_size=257).save("bytes.json")
    command("vectors corpus.jsonl -t bytes.json --dim 4 -o o.txt")
    assert sorted(WordVectors.load("o.txt")) == [*"01234567ABCD", "\\n"]


def test_questions(command):
    assert command("query similarity v.txt man woman") == "0.707\n"
    answer = json.loads(command("query analogy v.txt man king woman --top 1 --json"))
    assert [entry["word"] for entry in answer] == ["queen"]
    table = command("query similar v.txt king woman --minus man")
    assert table.split()[::2] == ["word", "queen", "\\x1b"]


def test_evaluate_and_convert(command, tmp_path):
    (tmp_path / "pairs").write_text("man woman 2\nman queen 1\nking queen 3\nup down 4\n")
    (tmp_path / "analogies").write_text(": royal\nman king woman queen\n: other\na b c d\n")
    command("query convert v.txt -o v.bin")
    line = "query evaluate v.bin --input-format binary --pairs pairs --analogies analogies"
    scores = json.loads(command(f"{line} --json"))
    assert scores["pairs"]["spearman"] == pytest.approx(1)
    assert scores["analogies"]["accuracy"] == 1
    assert command(line).split()[-8:] == ["royal", "1.000", "1", "0", "other", "-", "0", "1"]


def test_plot(command, tmp_path):
    pytest.importorskip("matplotlib")
    command("query plot v.txt man woman king -o words.png")
    assert (tmp_path / "words.png").read_bytes().startswith(b"\x89PNG")


def test_a_models_token_table(command):
    model = MiniGPT(257, dim=8, context_size=4, n_layers=1, n_heads=1)
    model.save("run/model.safetensors")
    BPETokenizer.train(["x"], vocab_size=257).save("run/tokenizer.json")
    a, b = model.embedding.token.weight[[ord("a"), ord("b")]]
    expected = a @ b / np.linalg.norm(a) / np.linalg.norm(b)
    for source in ("run", "run/model.safetensors", "run/model.safetensors -t run/tokenizer.json"):
        answer = json.loads(command(f"query similarity {source} a b --json"))
        assert answer["similarity"] == pytest.approx(expected, abs=1e-6)
    for line in (
        "query convert run -o run/model.safetensors",
        "query convert run/model.safetensors -o run/tokenizer.json",
        "vectors corpus.jsonl -t run -o run/tokenizer.json",
    ):
        assert "would be lost" in command(line, status=1)
    for _ in range(2):
        command("query convert run -o run/vectors.txt")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("vectors corpus.jsonl -o corpus.jsonl", "is an input too"),
        ("vectors corpus.jsonl -o . --min-frequency 999", "is a folder"),  # before training
        ("vectors corpus.jsonl -o -", "standard output"),
        ("vectors corpus.jsonl -o o.gz", "uncompressed"),
        ("vectors corpus.jsonl -o o --method glove --negative 3", "--negative is no option of"),
        ("vectors corpus.jsonl -o o --method glove --max-count 0", "--max-count must be above 0"),
        (
            "vectors corpus.jsonl -o o --special token",
            "--special has a meaning only with --tokenizer",
        ),
        ("query evaluate corpus.jsonl --pairs absent.tsv", "absent.tsv: No such file"),
        ("vectors corpus.jsonl -o o --min-frequency 999", "lower --min-frequency"),
        ("query similar v.txt kings", "closest spellings: 'king'"),
        ("query similar absent.txt king", "absent.txt: No such file"),
        ("query similar corpus.jsonl king", "corpus.jsonl: line 1"),
        ("query evaluate v.txt", "--pairs or --analogies"),
        ("query plot v.txt man king -o words.txt", ".png"),
        ("query convert v.txt --limit 1 -o v.txt", "is an input too"),
    ],
)
def test_bad_input_is_named(line, message, command):
    assert message in command(line, status=1)


@pytest.mark.parametrize("options", ["", "-t bytes.json"])
def test_a_lone_surrogate_in_a_record_is_trained_and_written(options, command, tmp_path):
    BPETokenizer.train(["x"], vocab_size=257).save("bytes.json")
    (tmp_path / "cut.jsonl").write_text('{"text": "a \\ud83d b \\udc00"}\n' * 5)
    command(f"vectors cut.jsonl --dim 2 --epochs 1 {options} -o o.txt")
    assert WordVectors.load("o.txt").words[0] == ("␣" if options else "\ufffd")
