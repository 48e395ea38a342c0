"""Shortcut: a short text goes without arrays.

Setting up the arrays takes as long as plain Python needs for a few thousand characters.
So a short text is split by a regular expression, its pieces are looked up in a dict, and the new
ones are merged one by one. Those are the encoder's own steps, so the IDs are the same.

Gain: a line of English takes about 5 microseconds in place of 160.
"""

from minigpt_input.bpe.encode.merge_one import ids_of_piece
from minigpt_input.bpe.vocabulary import Vocabulary
from minigpt_input.text.added_tokens import TokenPolicy
from minigpt_input.text.byte_spelling import piece_bytes
from minigpt_input.text.pretokenizer import Pretokenizer
from minigpt_input.text.rules import AddedToken

SHORT_TEXT = 5000  # characters; from here on the arrays are quicker
# Where a script has no spaces nearly every piece is new, and then they are quicker from here on.
SHORT_UNSPACED_TEXT = 1000
_UNSPACED = range(0x0E00, 0xA000)  # code points: Thai comes first, and Chinese last
_SAMPLE_STEP = 50  # characters
_BYTES_WORTH_TABLES = 1 << 17  # merging these takes about as long as making the arrays' tables

# A dict that has taken in more than this starts afresh, which bounds its memory.
MAX_PIECES = 1 << 17
MAX_BYTES = 1 << 21


class ShortTextEncoder:
    """Threads may share one: at worst, two of them merge the same new piece."""

    def __init__(self, vocabulary: Vocabulary, pretokenizer: Pretokenizer) -> None:
        self.vocabulary = vocabulary
        self.pretokenizer = pretokenizer
        self.known: dict[str | AddedToken, tuple[int, ...]] = {}
        self.bytes_taken = 0

    def encode(self, text: str, policy: TokenPolicy) -> list[int]:
        ids: list[int] = []
        known = self.known
        for piece in self.pretokenizer.split(text, policy):
            try:
                ids += known[piece]
            except KeyError:
                ids += (piece.id,) if isinstance(piece, AddedToken) else self._learn(piece)
        return ids

    def is_slow_on(self, text: str) -> bool:
        """Whether a quarter of the text is unspaced, in a program that has encoded much already."""
        if self.bytes_taken < _BYTES_WORTH_TABLES or text.isascii():
            return False
        sample = text[::_SAMPLE_STEP]
        return 4 * sum(ord(character) in _UNSPACED for character in sample) >= len(sample)

    def _learn(self, piece: str) -> tuple[int, ...]:
        if len(self.known) > MAX_PIECES or self.bytes_taken > MAX_BYTES:
            self.known.clear()
            self.bytes_taken = 0
        data = piece_bytes(piece)
        self.bytes_taken += len(data)
        ids = self.known[piece] = tuple(ids_of_piece(data, self.vocabulary))
        return ids
