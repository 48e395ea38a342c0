import json
import math
import tracemalloc
from pathlib import Path

import pytest

from minigpt_input import BPETokenizer, NGramModel, WordTokenizer
from minigpt_input.cli import main
from minigpt_input.models.counts import encoded_corpus


@pytest.fixture
def ngram(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    BPETokenizer.train(["x"], vocab_size=257).save("bytes.json")
    (tmp_path / "train.txt").write_text("abab<|endoftext|>abc")
    (tmp_path / "test.txt").write_text("abé", encoding="utf-8")
    (tmp_path / "long.txt").write_text("one two " * 50)
    (tmp_path / "empty.txt").write_text("")

    def run(line, status=0):
        tokenizer = [] if " -t " in line else ["-t", "bytes.json"]
        assert main(["ngram", *tokenizer, *line.split()]) == status
        captured = capsys.readouterr()
        return captured.err if status else captured.out

    return run


def test_a_score_worked_out_by_hand(ngram):
    line = "train.txt --test test.txt --order 2 --smoothing add_k --k 2 --top 1 --json"
    result = json.loads(ngram(line))
    spread = 2 * 257
    chances = [5 / (8 + spread), 5 / (3 + spread), 2 / (3 + spread), 1 / 257]
    assert result == {
        "train_tokens": 8,
        "test_tokens": 4,
        "loss": pytest.approx(-math.log(math.prod(chances)) / 4),
        "perplexity": pytest.approx(math.prod(chances) ** (-1 / 4)),
        "bits_per_byte": pytest.approx(-math.log2(math.prod(chances)) / 4),
        "top": [{"tokens": ["a", "b"], "count": 3}],
    }


def test_a_saved_model_scores_as_the_counted_one_did(ngram):
    counted = ngram("train.txt --test test.txt --order 2 --smoothing add_k -o m.safetensors -n 5")
    assert ngram("test.txt --model m.safetensors -n 5") == counted
    assert "its own order" in ngram("test.txt --model m.safetensors --order 2", 1)
    BPETokenizer.train("abab", 258).save("other.json")
    assert "another tokenizer" in ngram("test.txt --model m.safetensors -t other.json", 1)


def test_a_plain_function_scores_as_our_tokenizer_with_the_same_ids(ngram):
    Path("plain.py").write_text("def encode(text):\n    return list(text.encode())\n")
    Path("high.txt").write_text("one é", encoding="utf-8")  # with IDs that training never saw
    result = json.loads(ngram("long.txt --test high.txt -t plain.py:encode --top 1 --json"))
    model = NGramModel(0xC3 + 1).fit(list(b"one two " * 50))
    assert result["bits_per_byte"] == model.bits_per_byte(list("one é".encode()), 6)
    assert "give --test" in ngram("long.txt -t plain.py:encode")


def test_the_last_tokens_are_held_out(ngram):
    WordTokenizer.train("one two", special_tokens=[]).save("words.json")
    result = json.loads(ngram("long.txt -t words.json --validation 0.205 --json"))
    assert (result["train_tokens"], result["test_tokens"]) == (80, 20)
    assert result["loss"] == NGramModel(2).fit([0, 1] * 40).loss([0, 1] * 10)


def test_a_sample_continues_the_prompt_and_repeats(ngram):
    line = "long.txt --order 4 --max-new-tokens 9 --prompt two --top 2"
    assert ngram(line).endswith("\ntwo one two \n")
    assert ngram(line) == ngram(line)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("empty.txt", "no text"),
        ("train.txt --test empty.txt", "no tokens to score"),
        ("train.txt --test missing.txt", "missing.txt"),
        ("train.txt --k 2", "--smoothing add_k"),
        ("train.txt --prompt a", "--max-new-tokens"),
        ("train.txt --validation 1", "between 0 and 1"),
        ("train.txt --order 0", "order must be"),
        ("train.txt --top -1", "--top must be"),
    ],
)
def test_bad_input_is_named(line, message, ngram):
    assert message in ngram(line, status=1)


def test_a_k_that_would_give_nan_is_refused(ngram):
    assert "k must be" in ngram("long.txt --smoothing add_k --k 1e308", status=1)


@pytest.mark.parametrize("task_bytes", [7, 1500, 1 << 20])
def test_documents_are_joined_alike_at_any_task_size(ngram, monkeypatch, task_bytes):
    monkeypatch.setattr(encoded_corpus, "TOKEN_TASK_BYTES", task_bytes)
    text = "<|endoftext|>".join("aé b " * n + "c" for n in (900, 0, 1, 700, 30, 2))
    Path("many.txt").write_text(text, encoding="utf-8")
    ids = BPETokenizer.train("", 257).encode(text, allowed_special="all")
    held = len(ids) // 10
    model, test = NGramModel(257).fit(ids[:-held]), ids[-held:]
    result = json.loads(ngram("empty.txt many.txt empty.txt --json"))
    assert (result["train_tokens"], result["loss"]) == (len(ids) - held, model.loss(test))
    assert result["bits_per_byte"] == model.bits_per_byte(test, held - test.count(256))


def test_chat_records_must_say_what_their_markers_are(ngram):
    BPETokenizer.train("", 257, special_tokens=["<s>"]).save("chat.json")
    Path("chat.jsonl").write_text('{"text": "<s>a"}\n' * 10)
    assert "--special token" in ngram("chat.jsonl -t chat.json", status=1)
    for special, tokens in (("token", 18), ("text", 36)):
        result = json.loads(ngram(f"chat.jsonl -t chat.json --special {special} --json"))
        assert result["train_tokens"] == tokens


def test_memory_follows_the_ids_and_not_the_text(ngram, monkeypatch):
    monkeypatch.setattr(encoded_corpus, "TOKEN_TASK_BYTES", 1 << 16)
    monkeypatch.setattr("minigpt_input.models.ngram_counts.BLOCK_SIZE", 1 << 14)
    text = "the quick brown fox jumps over a lazy dog. " * 50_000
    Path("large.txt").write_text(text)
    tokenizer = BPETokenizer.train("", 257)
    tokenizer.encode(text[:100_000])  # builds its tables
    monkeypatch.setattr("minigpt_input.cli.scored_text.load_any_tokenizer", lambda name: tokenizer)
    tracemalloc.start()
    try:
        ngram("large.txt")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 20 * len(text)  # here every byte is a token
