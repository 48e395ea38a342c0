import json
import tracemalloc
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import regex

import minigpt_input as mi
from minigpt_input.errors import InputError
from minigpt_input.text import blocks
from minigpt_input.text.patterns import PATTERNS
from minigpt_input.text.pretokenizer import training_rules
from minigpt_input.tokenizers import counting
from minigpt_input.tokenizers.counting import FileCount, count_corpus, count_file_tokens

EOT = "<|endoftext|>"
DOCUMENTS = [" ".join(f"w{n * m % 97}é's\n\n" for n in range(m * 99)) for m in range(1, 9)]


@pytest.fixture(autouse=True)
def small_tasks(monkeypatch):
    monkeypatch.setattr(counting, "PIECE_TASK_BYTES", 1000)
    monkeypatch.setattr(counting, "TOKEN_TASK_BYTES", 3000)


@pytest.mark.parametrize("pattern", ["gpt2", r"\w+\s+|\W|\w"])
@pytest.mark.parametrize("options", [{}, {"workers": 2}, {"executor": ThreadPoolExecutor(3)}])
def test_every_kind_of_input_gives_the_regexs_counts_in_order(pattern, options, tmp_path):
    expression = PATTERNS.get(pattern, pattern)
    expected = Counter(piece for text in DOCUMENTS for piece in regex.findall(expression, text))
    (tmp_path / "a.txt").write_bytes(EOT.join(DOCUMENTS).encode())
    for texts in (DOCUMENTS, iter(DOCUMENTS), EOT.join(DOCUMENTS), mi.Corpus(tmp_path), tmp_path):
        counted = count_corpus(texts, training_rules(pattern, [EOT]), **options)
        pieces = map(bytes.decode, counted.pieces.tobytes())
        assert list(zip(pieces, counted.counts, strict=True)) == list(expected.items())


def test_no_documents_and_wrong_ones():
    rules = training_rules("gpt2", [])
    assert len(count_corpus([], rules).pieces) == 0
    for texts in (iter([b"bytes"]), ["text", 5], None):
        with pytest.raises(InputError, match="must be strings"):
            count_corpus(texts, rules)


def test_tokens_are_counted_by_file(tmp_path):
    tokenizer = mi.BPETokenizer.train(DOCUMENTS, 270)
    files = {"a.txt": ["a b"], "b.txt": [], "c.jsonl": [EOT, ""], "d.txt": DOCUMENTS}
    expected = []
    for name, texts in files.items():
        lines = "\n".join(json.dumps({"text": text}) for text in texts)
        (tmp_path / name).write_bytes((lines if "jsonl" in name else EOT.join(texts)).encode())
        tokens = sum(len(tokenizer.encode_ordinary(text)) for text in texts)
        expected.append(FileCount(str(tmp_path / name), len(texts), sum(map(len, texts)), tokens))
    corpus = mi.Corpus([tmp_path, tmp_path / "a.txt"])
    assert count_file_tokens(corpus, tokenizer, workers=2) == [*expected, expected[0]]


@pytest.mark.parametrize("pattern", ["gpt2", r"\w+\s+|\W|\w"])
def test_weights_follow_their_texts_across_blocks_and_tasks(pattern, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_SIZE", 100)
    weights = {"": 4, f"a b{EOT}b": 10**12, "never": 0, EOT: 2, "b": 5}
    weights |= {text: weight for weight, text in enumerate(DOCUMENTS, 1)}
    expected = Counter()
    for text, weight in weights.items():
        for stretch in text.split(EOT):
            for piece in regex.findall(PATTERNS.get(pattern, pattern), stretch):
                expected[piece.encode()] += weight
    counted = count_corpus(weights, training_rules(pattern, [EOT]))
    assert dict(zip(counted.pieces.tobytes(), counted.counts, strict=True)) == +expected


def test_allowed_special_tokens_count_once(tmp_path):
    tokenizer = mi.BPETokenizer.train("", 257, special_tokens=["<s>"])
    (tmp_path / "a.txt").write_text("<s>a")
    counts = [
        count_file_tokens(mi.Corpus(tmp_path), tokenizer, allowed_special=allowed)[0].tokens
        for allowed in ((), "all")
    ]
    assert counts == [4, 2]


def test_one_long_line_takes_under_15_bytes_for_each_further_byte(tmp_path):
    letters = np.random.default_rng(0).choice(np.frombuffer(b"ACGT", np.uint8), 2_400_000).tobytes()
    tokenizer = mi.BPETokenizer.train(letters[:20_000].decode(), 300)
    peaks = []
    for size in (1_200_000, 2_400_000):
        (tmp_path / "dna.txt").write_bytes(letters[:size])
        tracemalloc.start()
        try:
            [counted] = count_file_tokens(mi.Corpus(tmp_path), tokenizer, workers=1)
            peaks.append(tracemalloc.get_traced_memory()[1])
        finally:
            tracemalloc.stop()
        assert counted.characters == size
    assert peaks[1] - peaks[0] < 15 * 1_200_000
