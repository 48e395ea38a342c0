"""What the end of a text could become when more text follows."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import accumulate

from minigpt_input.bpe.encode.merge_one import merge_piece
from minigpt_input.bpe.vocabulary import Vocabulary
from minigpt_input.text.normalizing import WHITESPACE
from minigpt_input.text.rules import Continued


def completions(
    tail: bytes,
    vocabulary: Vocabulary,
    sorted_tokens: list[bytes],
    encode: Callable[[str], list[int]],
) -> list[list[int]]:
    """Each row of IDs that a text starting with `tail` may start with, as tiktoken finds them."""

    def starting_with(prefix: bytes) -> Iterator[bytes]:
        for index in range(bisect_left(sorted_tokens, prefix), len(sorted_tokens)):
            if not sorted_tokens[index].startswith(prefix):
                break
            yield sorted_tokens[index]

    def covering_tail(ids: list[int]) -> tuple[int, ...]:
        ends = list(accumulate(len(vocabulary.tokens[token_id]) for token_id in ids))
        return tuple(ids[: bisect_left(ends, len(tail)) + 1])

    found: set[tuple[int, ...]] = {(vocabulary.token_ids[token],) for token in starting_with(tail)}
    longest = max(map(len, sorted_tokens))
    for cut in range(max(1, len(tail) - longest), len(tail)):  # a token may start within the tail
        for token in starting_with(tail[cut:]):
            longer = tail[:cut] + token
            try:
                found.add(covering_tail(encode(Continued(longer.decode()))))  # with no new prefix
            except UnicodeDecodeError:
                found.add(covering_tail(merge_piece(longer, vocabulary)))

    # The last whitespace character goes to the next piece, if anything solid follows.
    with suppress(UnicodeDecodeError):
        text = tail.decode()
        if len(text) > 1 and text[-1] in WHITESPACE:
            head, last = text[:-1].encode(), text[-1].encode()
            found.add((*merge_piece(head, vocabulary), *merge_piece(last, vocabulary)))
    return [list(ids) for ids in sorted(found)]
