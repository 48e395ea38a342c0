"""What tokenizer.json shares with vocab.json and merges.txt: spelled tokens and their merges."""

from collections.abc import Callable, Collection, Sequence
from operator import itemgetter
from typing import Any
from unicodedata import is_normalized

import numpy as np
from numpy.typing import NDArray

from minigpt_input.bpe.vocabulary import MAX_VOCABULARY_SIZE
from minigpt_input.errors import FormatError
from minigpt_input.formats.merge_lookup import look_up_merges
from minigpt_input.formats.parsing import Node, brief
from minigpt_input.formats.spelling import spell, unspell
from minigpt_input.text.rules import AddedToken

Merges = NDArray[np.int32]  # (merges, 3): left, right and joined ID


def read_ids(vocab: Node) -> dict[str, int]:
    """A JSON object that gives each entry an ID of its own."""
    ids: dict[str, int] = vocab.expect(dict)
    if not ids:
        raise vocab.error("the vocabulary is empty")
    if not _are_distinct_ids(ids.values()):  # only then is it worth finding the place
        entry_with: dict[int, str] = {}
        for entry in ids:
            if (other := entry_with.setdefault(vocab[entry].token_id(), entry)) != entry:
                raise vocab[entry].error(f"ID {ids[entry]} is also that of {brief(other)}")
    return ids


def _are_distinct_ids(values: Collection[Any]) -> bool:
    if set(map(type, values)) != {int}:
        return False
    ordered = np.sort(list(values))
    return bool(ordered[0] >= 0 and ordered[-1] < MAX_VOCABULARY_SIZE and np.diff(ordered).all())


def read_merges(
    merges: list[Any], ids: dict[str, int], error_at: Callable[[int, str], FormatError]
) -> Merges:
    """Merges written as "a b" or as ["a", "b"], in IDs. `error_at` places the nth merge."""
    if (found := look_up_merges(merges, ids)) is not None:
        return _without_repeats(found)
    flat: list[int] = []
    for index, merge in enumerate(merges):
        pair = merge.split(" ") if type(merge) is str else merge
        try:
            left, right = pair
            if type(pair) is not list or not (left and right):
                raise ValueError
            flat += ids[left], ids[right], ids[left + right]
        except TypeError, ValueError:
            raise error_at(index, f"a merge is two tokens, not {brief(merge)}") from None
        except KeyError as error:
            raise error_at(index, _lacks(str(error.args[0]), f"{left} {right}")) from None
    return _without_repeats(np.array(flat, np.int32).reshape(-1, 3))


def _lacks(token: str, merge: str) -> str:
    problem = f"the merge {brief(merge)} needs the token {brief(token)}, which the vocabulary lacks"
    return problem + (
        "" if is_normalized("NFC", token) else "; an editor has decomposed its accents"
    )


def _without_repeats(merges: Merges) -> Merges:
    """A pair that is listed twice takes its later place, as it does in Hugging Face."""
    pairs = merges[:, 0].astype(np.int64) * MAX_VOCABULARY_SIZE + merges[:, 1]
    if np.diff(np.sort(pairs)).all():  # the usual case, and ten times quicker to see
        return merges
    _, places_from_end = np.unique(pairs[::-1], return_index=True)
    return merges[np.sort(len(merges) - 1 - places_from_end)]


def is_also_ordinary(entry: str, is_merged: bool, whole_pieces: bool) -> bool:
    """Whether Hugging Face can give ordinary text the ID of an added token's vocabulary entry.

    It keeps both kinds in one table, where "Ġx" is an added token's text and the bytes " x" too.

    >>> [is_also_ordinary(entry, False, True) for entry in ("<s>", "!", "Ġx")]
    [False, True, True]
    """
    if is_merged:
        return True
    if entry.isascii() and len(entry) > 1:  # the usual case: it spells only itself
        return False
    (token,) = unspell([entry])
    is_text = token.decode(errors="replace").encode() == token
    return len(token) == 1 or (whole_pieces and bool(token) and is_text)


def merged_ids(merges: Merges, size: int) -> NDArray[np.bool_]:
    """By ID, whether a merge makes the token or uses it."""
    is_merged = np.zeros(size, np.bool_)
    is_merged[merges] = True
    return is_merged


def entries_by_id(ids: dict[str, int]) -> list[str]:
    """
    >>> entries_by_id({"b": 2, "a": 0})
    ['a', '', 'b']
    """
    places = np.fromiter(ids.values(), np.intp, len(ids))
    if np.array_equal(places, np.arange(len(ids))):
        return list(ids)
    entries = np.full(places.max() + 1, "", object)
    entries[places] = np.array(list(ids), object)
    return list(entries.tolist())


def read_tokens(
    vocab: Node, merges: Merges, added_tokens: Sequence[AddedToken], whole_pieces: bool
) -> list[bytes]:
    """The ordinary tokens by ID, from a vocabulary that `read_ids` has checked."""
    ids: dict[str, int] = vocab.value
    entries = entries_by_id(ids)
    is_merged = merged_ids(merges, len(entries))
    for text in {added.text for added in added_tokens} & ids.keys():
        if not is_also_ordinary(text, is_merged[ids[text]], whole_pieces):
            entries[ids[text]] = ""
    tokens = unspell(entries)
    if tokens.count(b"") > entries.count(""):
        stranger = next(e for e, token in zip(entries, tokens, strict=True) if e and not token)
        raise vocab[stranger].error(
            "neither an added token nor bytes in GPT-2's spelling; only byte-level BPE is supported"
        )
    while tokens and not tokens[-1]:
        tokens.pop()
    return tokens


def spell_bpe(tokens: list[bytes], merges: Merges) -> tuple[dict[str, int], list[str]]:
    """The vocabulary and the merges, as files spell them.

    >>> spell_bpe([b" ", b"a", b"", b" a"], np.array([[0, 1, 3]]))
    ({'Ġ': 0, 'a': 1, 'Ġa': 3}, ['Ġ a'])
    """
    entries = spell(tokens)
    ids = dict(zip(entries, range(len(entries)), strict=True))
    ids.pop("", None)
    lefts, rights = np.array(entries, object)[merges[:, :2].T].tolist()
    return ids, list(map(" ".join, zip(lefts, rights, strict=True)))


def with_added(ids: dict[str, int], added: dict[str, int]) -> dict[str, int]:
    """Both tables as one, in the order of the IDs."""
    entries = ids | added
    values = list(entries.values())
    return entries if values == sorted(values) else dict(sorted(entries.items(), key=itemgetter(1)))
