"""A vocabulary from plain Python objects: each ID's bytes, and the merges in order."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from minigpt_input.bpe.vocabulary import Vocabulary, vocabulary_from_ranks
from minigpt_input.errors import InputError, Option, WrongTypeError
from minigpt_input.formats.parsing import brief


def vocabulary_from_merges(
    vocab: Mapping[int, bytes], merges: Iterable[tuple[bytes, bytes]], pattern: str
) -> Vocabulary:
    """A pair that is listed twice keeps its first place, since that is where it merges."""
    ids = _ids_of_tokens(vocab)
    rows = dict.fromkeys(_merge_in_ids(merge, index, ids) for index, merge in enumerate(merges))
    listed = np.array(list(rows), np.int32).reshape(-1, 3)
    by_rank = vocabulary_from_ranks("bpe", pattern, ids, {})
    return replace(by_rank, merges=listed, whole_pieces=False)


def _ids_of_tokens(vocab: Mapping[int, bytes]) -> dict[bytes, int]:
    expected = ' must be a dict from each ID to its bytes, such as {97: b"a"}'
    if not isinstance(vocab, Mapping) or not vocab:
        raise WrongTypeError(Option("vocab"), f"{expected}, not {brief(vocab)}")
    ids: dict[bytes, int] = {}
    for token_id, token in vocab.items():
        if not isinstance(token, bytes):
            raise WrongTypeError(Option("vocab"), f"{expected}, not {brief({token_id: token})}")
        if not token:
            raise InputError(Option("vocab"), f" gives ID {token_id} no bytes; remove it")
        if ids.setdefault(token, token_id) != token_id:
            raise InputError(
                Option("vocab"),
                f" gives {brief(token)} both ID {ids[token]} and ID {token_id}; remove one",
            )
    return ids


def _merge_in_ids(merge: object, index: int, ids: dict[bytes, int]) -> tuple[int, int, int]:
    match merge:
        case (bytes() as left, bytes() as right):
            try:
                return ids[left], ids[right], ids[left + right]
            except KeyError as error:
                raise InputError(
                    f"merge {index}, {brief(merge)}, needs the token {brief(error.args[0])}; "
                    "add it to ",
                    Option("vocab"),
                ) from None
    raise WrongTypeError(f'merge {index} must be a pair such as (b"t", b"h"), not {brief(merge)}')
