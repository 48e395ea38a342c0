"""The tokens that no text is ever encoded with. There are three causes:

- Other merges always take its bytes first.
- UTF-8 never holds its bytes, as with 0xC0, 0xC1 and 0xF5 to 0xFF.
- The rules for splitting always cut through it, as single digits do through `2024`.
"""

import codecs
import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import product

import numpy as np

from minigpt_input.arrays.ragged import Indices, Mask
from minigpt_input.bpe.encode.merge_one import merge_piece
from minigpt_input.errors import InputError
from minigpt_input.text.rules import Split
from minigpt_input.tokenizers.bpe import BPETokenizer

# What may stand beside a token: nothing, or one character of each kind that patterns tell apart.
_NEIGHBOURS = ("", "a", "A", "0", "!", " ", "\n", "'", "中")
_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))  # each holds six bits of a code point
_CODE_POINTS = range(0x110000)
_MOST_COMPLETIONS = 2048  # characters that are looked at, for a token that holds only some of one


def ordinary_ids(tokenizer: BPETokenizer) -> Mask:
    """By ID: whether it is a token, and no added one."""
    vocabulary = tokenizer.vocabulary
    ordinary = np.zeros(vocabulary.size, np.bool_)
    ordinary[vocabulary.token_bytes.lengths.nonzero()[0]] = True
    if vocabulary.characters:
        ordinary[list(vocabulary.characters.byte_ids)] = True
    ordinary[[added.id for added in vocabulary.rules.added_tokens]] = False
    return ordinary


def unreachable_ids(tokenizer: BPETokenizer) -> Indices:
    """The ordinary tokens that no text gives.

    >>> unreachable_ids(BPETokenizer.train("", 257)).tolist()
    [192, 193, 245, 246, 247, 248, 249, 250, 251, 252, 253, 254, 255]
    """
    tokens, in_doubt = tokenizer.vocabulary.tokens, ordinary_ids(tokenizer)
    # Nearly every token turns up when its own text is encoded, which is quick for all at once.
    for before in ("", "\n"):  # a line end keeps a prefix space away from the token
        doubted = [tokens[token_id] for token_id in in_doubt.nonzero()[0].tolist()]
        texts = [before + token.decode(errors="ignore") for token in doubted]
        with suppress(InputError):  # some vocabularies and patterns refuse some text
            in_doubt[tokenizer.encode_ragged(texts, disallowed_special=()).values] = False
    contexts = _contexts(tokenizer)
    ids = [i for i in in_doubt.nonzero()[0].tolist() if not _can_occur(i, tokenizer, contexts)]
    return np.array(ids, np.intp)


def _contexts(tokenizer: BPETokenizer) -> list[tuple[str, str]]:
    """Text to put before and after a token. A pattern may wait for a character of its own."""
    steps = tokenizer.vocabulary.rules.steps
    own = sorted({one for step in steps if isinstance(step, Split) for one in step.pattern})
    return [*product(_NEIGHBOURS, _NEIGHBOURS), *product(own, [""]), *product([""], own)]


def _can_occur(token_id: int, tokenizer: BPETokenizer, contexts: list[tuple[str, str]]) -> bool:
    vocabulary = tokenizer.vocabulary
    if not (token := vocabulary.tokens[token_id]):  # <0x41>, where A is a token of its own
        return False
    if vocabulary.characters and token_id in vocabulary.characters.byte_ids:
        holders = _characters_ending(token) or _characters_starting(token)
        return any(character.encode() not in vocabulary.token_ids for character in holders)
    is_merged = False
    with suppress(InputError):  # the vocabulary lacks one of its bytes
        is_merged = merge_piece(token, vocabulary) == [token_id]
    if not (is_merged or vocabulary.whole_pieces):
        return False
    for text, (before, after) in product(_completions(token), contexts):
        with suppress(InputError):
            for piece in tokenizer.pieces(before + text + after, disallowed_special=()):
                if isinstance(piece, bytes) and (token in piece if is_merged else token == piece):
                    return True
    return False


def _completions(token: bytes) -> Iterator[str]:
    r"""Texts that hold `token`, with a character of each kind where it holds only some of one.

    >>> list(_completions(b"a\xc3")), list(_completions(b"\xff"))
    (['aÀ', 'a×', 'aß'], [])
    """
    rest = token.lstrip(_CONTINUATION_BYTES)
    try:
        middle, decoded = codecs.utf_8_decode(rest, "strict", False)
    except UnicodeDecodeError:
        return
    head, tail = token[: len(token) - len(rest)], rest[decoded:]
    firsts = _one_of_each_kind(_characters_ending(head)) if head else [""]
    lasts = _one_of_each_kind(_characters_starting(tail)) if tail else [""]
    yield from (first + middle + last for first, last in product(firsts, lasts))


@cache
def _one_of_each_kind(characters: str) -> list[str]:
    return sorted({unicodedata.category(one): one for one in reversed(characters)}.values())


@cache
def _characters_ending(head: bytes) -> str:
    """Some of the characters whose last bytes, after their first one, are `head`."""
    low_bits = sum(byte % 64 * 64**place for place, byte in enumerate(reversed(head)))
    characters = _characters(_CODE_POINTS[low_bits :: 64 ** len(head)][:_MOST_COMPLETIONS])
    return "".join(one for one in characters if one.encode()[1:].endswith(head))


@cache
def _characters_starting(tail: bytes) -> str:
    """Some of the characters whose first bytes are `tail`. UTF-8 sorts as code points do."""
    first = bisect_left(
        _CODE_POINTS, tail, key=lambda code: chr(code).encode(errors="surrogatepass")
    )
    characters = _characters(_CODE_POINTS[first : first + _MOST_COMPLETIONS])
    return "".join(one for one in characters if one.encode().startswith(tail))


def _characters(code_points: Iterable[int]) -> str:
    """Without surrogates, which UTF-8 cannot hold."""
    return "".join(map(chr, code_points)).encode(errors="ignore").decode()
