"""The mutation suite: each fault is put into a right tokenizer, and the defaults must find it."""

import functools
import json
import re
import unicodedata
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import regex

from minigpt_input.testing import TokenizerCheckError, check_tokenizer
from minigpt_input.text.pattern.parser import parse
from minigpt_input.text.patterns import GPT2_ORIGINAL
from tests.support import shared_path

tiktoken = pytest.importorskip("tiktoken")

END = "<|endoftext|>"
UNASSIGNED = parse(r"\p{Cn}")  # as of Unicode 16, whatever this Python knows


@functools.cache
def peer():
    shared_path("tiktoken-cache")
    return tiktoken.get_encoding("gpt2")


def encode(text):
    return peer().encode_ordinary(text)


def decode(ids):
    return peer().decode(ids)


def each_of(stretches, encode=encode):
    return [token_id for stretch in stretches for token_id in encode(stretch)]


def cut_every(size, values):
    return [values[start : start + size] for start in range(0, len(values), size)]


def changed(change):
    """The right encoder, with other ranks or another pattern."""

    @functools.cache
    def encoding():
        ranks, pattern = change(dict(peer()._mergeable_ranks), GPT2_ORIGINAL)
        return tiktoken.Encoding("x", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})

    return lambda text: encoding().encode_ordinary(text)


def by_pieces(merge):
    """The right split, and `merge` for the bytes of each piece."""

    def encode_by_pieces(text):
        # Letters that are newer than Unicode 16 are a fault of their own.
        if UNASSIGNED.holds(np.array([*map(ord, set(text))], int)).any():
            return encode(text)
        return each_of(regex.findall(GPT2_ORIGINAL, text), lambda piece: merge(piece.encode()))

    return encode_by_pieces


def merged(piece):
    return peer()._encode_single_piece(piece)


def cached_by(key):
    known = {}
    return by_pieces(lambda piece: known.setdefault(key(piece), merged(piece)))


def longest_match(piece):
    ranks, ids = peer()._mergeable_ranks, []
    while piece:
        size = next(size for size in range(min(len(piece), 128), 0, -1) if piece[:size] in ranks)
        ids.append(ranks[piece[:size]])
        piece = piece[size:]
    return ids


def recursive(piece, depth=0):
    return merged(piece) if depth >= len(piece) else recursive(piece, depth + 1)


def no_angle_bars(text):
    if "<|" in text:
        raise ValueError("special token")
    return encode(text)


def without(token):
    return changed(lambda ranks, pattern: ({t: r for t, r in ranks.items() if t != token}, pattern))


def with_pattern(old, new):
    return changed(lambda ranks, pattern: (ranks, pattern.replace(old, new)))


# These lose or change text, which a round trip shows.
LOSSY = {
    "truncates at 512 tokens": lambda text: encode(text)[:512],
    "truncates at 131,072 characters": lambda text: encode(text[:131_072]),
    "keeps only the last 2,048 tokens": lambda text: encode(text)[-2048:],
    "loses the end of a full buffer": lambda text: encode(
        text[: -1 if len(text) == 4096 else None]
    ),
    "cuts characters at 64 KB": lambda text: each_of(
        data.decode(errors="ignore") for data in cut_every(65_536, text.encode())
    ),
    "stops at NUL": lambda text: encode(text.partition("\0")[0]),
    "drops a BOM": lambda text: encode(text.removeprefix("\ufeff")),
    "turns CRLF into LF": lambda text: encode(text.replace("\r\n", "\n")),
    "composes accents": lambda text: encode(unicodedata.normalize("NFC", text)),
    "takes ▁ for a space": lambda text: encode(text.replace("▁", " ")),
    "takes Ġ for a space": lambda text: encode(text.replace("Ġ", " ")),
    "joins at ##": lambda text: encode(text.replace(" ##", "")),
    "drops </w>": lambda text: encode(text.replace("</w>", "")),
    "drops end-of-text": lambda text: encode(text.replace(END, "")),
    "drops one rare character": lambda text: encode(text.replace("\u2e3b", "")),
    "confuses one token": lambda text: [i - (i == 43453) for i in encode(text)],
    "wraps IDs in int16": lambda text: np.array(encode(text), np.int64).astype(np.int16),
    "refuses what is no special token": no_angle_bars,
    "keys its cache by 8 bytes": cached_by(lambda piece: piece[:8]),
    "keys its cache by 16 bytes and a length": cached_by(lambda piece: (piece[:16], len(piece))),
    "keys its cache without trailing NULs": cached_by(lambda piece: piece.rstrip(b"\0")),
    "recurses once for each byte": by_pieces(recursive),
}
# These keep the text, so only a reference shows them.
MISCUT = {
    "encodes 512 characters at a time": lambda text: each_of(cut_every(512, text)),
    "encodes 200,000 characters at a time": lambda text: each_of(cut_every(200_000, text)),
    "encodes line by line": lambda text: each_of(re.split(r"(?<=\n)", text)),
    "cuts long texts after a newline": lambda text: each_of(
        re.findall(r"(?s).{1,30000}(?:.*?\n|.*)", text)
    ),
    "cuts pieces at 100 bytes": by_pieces(lambda piece: each_of(cut_every(100, piece), merged)),
    "takes the longest match": by_pieces(longest_match),
    "lacks one rare token": without(b" RandomRedditor"),
    "lacks the merges of #": without(b"####"),
    "ignores the case of contractions": with_pattern("'s|", "(?i:'s)|"),
    "groups digits in threes": with_pattern(r"?\p{N}+", r"?\p{N}{1,3}"),
    "has no look-ahead for spaces": with_pattern(r"\s+(?!\S)|", ""),
    "takes marks for letters": with_pattern(r"?\p{L}+", r"?[\p{L}\p{M}]+"),
    "takes U+088F for a letter": with_pattern(r"?\p{L}+", r"?[\p{L}\x{88f}]+"),
    "drops lone surrogates": lambda text: encode(text.encode(errors="ignore").decode()),
    "makes a token of end-of-text": lambda text: peer().encode(text, allowed_special="all"),
}


def failures_of(*arguments, **options):
    peer()
    with pytest.raises(TokenizerCheckError) as caught:
        check_tokenizer(*arguments, **options)
    return {failure.check: failure for failure in caught.value.failures}


@pytest.mark.parametrize("name", LOSSY)
def test_a_round_trip_finds(name):
    failure = failures_of(LOSSY[name], decode)["round trip"]
    assert len(failure.test) < 400


@pytest.mark.parametrize("name", MISCUT)
def test_a_reference_finds(name):
    failure = failures_of(MISCUT[name], decode, encode)["reference"]
    names = {"encode": MISCUT[name], "reference": encode}
    exec(failure.test, names)
    with pytest.raises(AssertionError):
        names["test_reference"]()
    assert len(failure.test) < 400


@pytest.mark.parametrize(
    ("faulty", "check"),
    [
        (lambda text: [0], "not constant"),
        (lambda text: [], "not constant"),
        (lambda text: [0] * len(text), "not constant"),
        (lambda text: encode(text.lower())[:512], "whole text"),
        (lambda text: encode(text.lower()[-5000:]), "whole text"),
        (lambda text: [-1 if i > 50_000 else i for i in encode(text + " gazed")], "IDs in range"),
    ],
)
def test_with_neither_decode_nor_reference(faulty, check):
    assert check in failures_of(faulty, None)


@pytest.mark.parametrize(
    "faulty",
    [
        lambda ids: "".join(decode([token_id]) for token_id in ids),
        lambda ids: decode(ids).replace(" .", "."),
        lambda ids: "".join(map(decode, cut_every(1024, ids))),
    ],
    ids=["token by token", "cleans up spaces", "1,024 IDs at a time"],
)
def test_a_faulty_decoder_is_found(faulty):
    assert "round trip" in failures_of(encode, faulty)


class Right:
    """A tokenizer over bytes, with one merge and two special tokens, that offers everything."""

    n_vocab = 259

    def __init__(self):
        self.special_tokens = {"<a>": 257, "<a>b": 258}

    def tokens(self):
        return {b"  ": 256} | {text.encode(): i for text, i in self.special_tokens.items()}

    def encode(self, text):
        tokens = self.tokens()
        found = re.findall(b"|".join([*self.order(tokens), b"."]), text.encode(), re.DOTALL)
        return [tokens.get(token, token[0]) for token in found]

    def order(self, tokens):
        return sorted(tokens, reverse=True)

    def bytes_of(self, ids):
        tokens = {i: token for token, i in self.tokens().items()}
        return [tokens.get(i) or bytes([i]) for i in ids]

    def decode(self, ids):
        return b"".join(self.bytes_of(ids)).decode(errors="replace")

    def count_tokens(self, text):
        return len(self.encode(text))

    def encode_batch(self, texts):
        return [*map(self.encode, texts)]

    def encode_iterable(self, chunks):
        yield from self.encode("".join(chunks))

    def decode_stream(self, ids):
        yield self.decode(list(ids))

    def encode_with_offsets(self, text):
        ids = self.encode(text)
        owners = [place for place, character in enumerate(text) for _ in character.encode()]
        ends = np.cumsum([0, *map(len, self.bytes_of(ids))]).tolist()
        return ids, [(owners[a], owners[b - 1] + 1) for a, b in pairwise(ends)]

    def save(self, path):
        Path(path).write_text(json.dumps(self.special_tokens))

    @classmethod
    def load(cls, path):
        tokenizer = cls()
        tokenizer.special_tokens = json.loads(Path(path).read_text())
        return tokenizer


def byte_offsets(self, text):
    ends = np.cumsum([0, *map(len, self.bytes_of(ids := self.encode(text)))])
    return ids, np.stack([ends[:-1], ends[1:]], 1)


def shared_scratch(self, text):
    self.text = text
    Right.encode(self, "some other work")
    return Right.encode(self, self.text)


def reused_list(self, text):
    ids = vars(self).setdefault("ids", [])
    ids[:] = Right.encode(self, text)
    return ids


OBJECTS = {
    "leaves special tokens out of its size": ("IDs in range", "n_vocab", 200),
    "matches the shorter special token": ("special tokens", "order", lambda _, all: sorted(all)),
    "counts bytes": ("other methods", "count_tokens", lambda _, text: len(text.encode())),
    "drops empty texts from a batch": (
        "batch",
        "encode_batch",
        lambda self, texts: [self.encode(text) for text in texts if text],
    ),
    "sorts a batch by length": (
        "batch",
        "encode_batch",
        lambda self, texts: sorted(map(self.encode, texts), key=len),
    ),
    "cuts a batch at 1,000 texts": (
        "batch",
        "encode_batch",
        lambda self, texts: [*map(self.encode, texts[:1000])],
    ),
    "streams each chunk by itself": (
        "stream",
        "encode_iterable",
        lambda self, chunks: each_of(chunks, self.encode),
    ),
    "streams half characters": (
        "stream",
        "decode_stream",
        lambda self, ids: (self.decode([i]) for i in ids),
    ),
    "gives offsets in bytes": ("offsets", "encode_with_offsets", byte_offsets),
    "saves no special tokens": ("saving", "save", lambda _, path: Path(path).write_text("{}")),
    "shares its scratch between threads": ("threads", "encode", shared_scratch),
    "reuses the list that it returned": ("determinism", "encode", reused_list),
}


@pytest.mark.parametrize("name", OBJECTS)
def test_a_fault_in_what_an_object_offers_is_found(name):
    check, attribute, faulty = OBJECTS[name]
    tokenizer = type("Faulty", (Right,), {attribute: faulty})()
    if check == "IDs in range":
        tokenizer.special_tokens = {}
    # Only this one is found after the whole search, which need not be long for it.
    options = {"max_length": 200, "max_seconds": 2} if check == "threads" else {}
    assert check in failures_of(tokenizer, **options)


def test_the_right_ones_pass():
    assert check_tokenizer(encode, decode, peer()).longest == 300_000
    assert check_tokenizer(by_pieces(merged), decode, encode, max_length=2000, max_seconds=3)
    covered = check_tokenizer(Right(), max_length=2000, max_seconds=3).checks
    assert {check for check, _, _ in OBJECTS.values()} <= set(covered)
