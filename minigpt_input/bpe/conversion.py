"""Moving between the two merge rules: tiktoken's ranks and Hugging Face's list of merges.

The bytes of a token are merged in the same order wherever that token forms, so it always forms
from the same two tokens: those that encoding its own bytes joins last. These effective merges,
in their order, are all that decides the IDs, apart from the whole-piece rule.
"""

import numpy as np
from numpy.typing import NDArray

from minigpt_input.bpe.merge_heap import merge_tokens
from minigpt_input.bpe.vocabulary import Vocabulary
from minigpt_input.errors import InputError
from minigpt_input.ragged import Mask
from minigpt_input.text.visible import visible

Pair = tuple[bytes, bytes]


def effective_merges(vocabulary: Vocabulary) -> list[Pair]:
    """The merges that some text makes happen, by priority."""
    priority = vocabulary.priority
    found = []

    def all_but_the_last(left: bytes, right: bytes) -> int | None:
        return priority(left, right) if len(left) + len(right) < len(token) else None

    for token in vocabulary.tokens:
        parts = merge_tokens(token, all_but_the_last)
        if len(parts) == 2 and (rank := priority(*parts)) is not None:
            found.append((rank, (parts[0], parts[1])))
    return [pair for _, pair in sorted(found)]


def merges_of(vocabulary: Vocabulary) -> NDArray[np.int32]:
    """(merges, 3) left, right and joined IDs: the vocabulary's own, or recovered from ranks."""
    if vocabulary.merges is not None:
        return vocabulary.merges
    ids = vocabulary.token_ids
    merges = [
        [ids[part] if part in ids else vocabulary.byte_id(part[0]) for part in (*pair, joined)]
        for pair in effective_merges(vocabulary)
        for joined in [b"".join(pair)]
    ]
    return np.array(merges, np.int32).reshape(-1, 3)


def reachable(vocabulary: Vocabulary) -> Mask:
    """By ID: whether merging or the whole-piece rule can give the token, or it is an added one."""
    lengths = np.zeros(vocabulary.size, np.intp)
    lengths[: len(vocabulary.tokens)] = vocabulary.token_bytes.lengths
    mask: Mask = lengths > 0 if vocabulary.whole_pieces else lengths == 1
    if not vocabulary.whole_pieces:
        mask[[vocabulary.token_ids[b"".join(pair)] for pair in effective_merges(vocabulary)]] = True
    mask[[added.id for added in vocabulary.rules.added_tokens]] = True
    return mask


def check_same_ids(original: Vocabulary, exported: Vocabulary) -> None:
    """Raise an error if the same tokens under another merge rule could give other IDs."""
    before, after = effective_merges(original), effective_merges(exported)
    changed = [b"".join(pair) for pair in set(before).symmetric_difference(after)]
    changed = changed or [
        b"".join(old) for old, new in zip(before, after, strict=True) if old != new
    ]
    if original.whole_pieces != exported.whole_pieces:
        merged = {b"".join(pair) for pair in before}
        merged.update(added.text.encode() for added in original.rules.added_tokens)
        changed += [token for token in original.tokens if len(token) > 1 and token not in merged]
    if changed:
        token = min(changed, key=original.token_ids.__getitem__)
        raise InputError(
            f"this export would change IDs, since the other format's merge rule treats the token "
            f"{visible(token)} (ID {original.token_ids[token]}) differently; save as "
            "tokenizer.json, which loses nothing"
        )
