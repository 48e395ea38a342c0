import json

import pytest

from minigpt_input import BPETokenizer, load_tokenizer
from minigpt_input.errors import FormatError, MiniGPTWarning
from minigpt_input.text.steps import splitter_for

TEXT = "a-b. e\u0301\U00011de0x\n"


def stored_with(pattern, path):
    """A file of version 1, in which every stretch of TEXT is a token."""
    tokens = {TEXT[start:end].encode() for end in range(len(TEXT) + 1) for start in range(end)}
    tokens = sorted(tokens | {bytes([byte]) for byte in range(256)}, key=lambda t: (len(t), t))
    ranks = {token: rank for rank, token in enumerate(tokens)}
    BPETokenizer("x", pat_str=".|\n", mergeable_ranks=ranks, special_tokens={}).save(path)
    document = json.loads(path.read_text("utf-8"))
    document["model"]["minigpt"]["patterns"][0]["pattern"] = pattern
    path.write_text(json.dumps(document))
    splitter_for.cache_clear()
    return path


def pieces(tokenizer):
    return [tokenizer.decode([token]) for token in tokenizer.encode(TEXT)]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        (r"\X", [*"a-b. ", "e\u0301", *"\U00011de0x\n"]),
        (r"[\w-.]+|\W+", ["a-b.", " ", "e\u0301", "\U00011de0", "x", "\n"]),
        (r"(?|.+$|.)|\s", list(TEXT)),
    ],
)
def test_a_stored_pattern_that_the_parser_refuses_splits_as_before(pattern, expected, tmp_path):
    with pytest.warns(MiniGPTWarning, match="as when it was saved"):
        tokenizer = load_tokenizer(stored_with(pattern, tmp_path / "old.json"))
        assert pieces(tokenizer) == expected
    tokenizer.save(tmp_path / "new.json")
    assert load_tokenizer(tmp_path / "new.json").fingerprint == tokenizer.fingerprint


def test_a_stored_pattern_that_prefers_no_text_splits_as_before(tmp_path):
    tokenizer = load_tokenizer(stored_with(r"\s*|\S+", tmp_path / "old.json"))
    assert pieces(tokenizer) == ["a-b.", " ", "e\u0301\U00011de0x", "\n"]


def test_a_damaged_pattern_is_refused_with_its_file(tmp_path):
    with pytest.raises(FormatError, match=r"old\.json.*no closing"):
        load_tokenizer(stored_with("(a", tmp_path / "old.json"))
