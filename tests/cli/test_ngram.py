import json
import math

import pytest

from minigpt_input import BPETokenizer, NGramModel, WordTokenizer
from minigpt_input.cli import main


@pytest.fixture
def ngram(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    BPETokenizer.train(["x"], vocab_size=257).save("bytes.json")
    (tmp_path / "train.txt").write_text("abab<|endoftext|>abc")
    (tmp_path / "test.txt").write_text("abé", encoding="utf-8")
    (tmp_path / "long.txt").write_text("one two " * 50)
    (tmp_path / "empty.txt").write_text("")

    def run(line, status=0):
        assert main(["ngram", "-t", "bytes.json", *line.split()]) == status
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


def test_the_end_is_held_out_between_two_words(ngram):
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
