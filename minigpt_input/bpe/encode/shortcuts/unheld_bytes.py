"""Shortcut: over characters, cut wherever no token holds the two bytes that meet.

Without a split pattern, a piece is all that stands between two spaces. In code and in Chinese that
is long and seldom comes twice. But SentencePiece's tokens do not mix letters with punctuation or
digits, so it falls into fragments that repeat all the time:

    self.items[key]\\n    ->    self | . | items | [ | key | ] | \\n

Why it is exact: as in `inner_cuts`, a merge across such a place would make a token that holds both
bytes. No cut falls within a character, and none is made where a piece counts as a whole.

Gain: with Mistral, code encodes 1.8 times as fast, and prose and Chinese 1.4 times.
"""

import numpy as np

from minigpt_input.arrays.ragged import Mask
from minigpt_input.bpe.vocabulary import Vocabulary
from minigpt_input.lazy import once_for_each
from minigpt_input.text.blocks import Block
from minigpt_input.text.unicode import BOUNDARY, byte_pairs, continues_character


def cut_at_unheld_bytes(block: Block, vocabulary: Vocabulary) -> Block:
    """The block with fragments in place of its pieces."""
    if not vocabulary.characters or vocabulary.whole_pieces:
        return block
    end = block.offsets[-1]
    starts_fragment = np.empty(end + 1, np.bool_)
    pairs = byte_pairs(block.data[: end + 1])
    cut_table(vocabulary).take(pairs, out=starts_fragment[1:], mode="wrap")  # the quickest mode
    starts_fragment[block.offsets] = True
    return block._replace(offsets=starts_fragment.nonzero()[0])


@once_for_each
def cut_table(vocabulary: Vocabulary) -> Mask:
    """By `byte_pairs`: whether to cut between the two."""
    tokens = vocabulary.token_bytes
    second_bytes = np.arange(256, dtype=np.uint8).repeat(256)
    is_cut = ~continues_character(second_bytes)
    # With a boundary after each token, no pair reaches from one token into the next.
    is_cut[byte_pairs(np.insert(tokens.values, tokens.offsets[1:], BOUNDARY))] = False
    return is_cut
