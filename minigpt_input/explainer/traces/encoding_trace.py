"""The trace of an encoding: text, pieces, bytes, each merge, IDs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from minigpt_input.bpe.textbook import MergeStep, Word, encode_piece, merge_steps, single_bytes
from minigpt_input.bpe.vocabulary import Vocabulary
from minigpt_input.checks import check_text
from minigpt_input.errors import InputError
from minigpt_input.explainer.traces.lineage import TokenNode, lineage
from minigpt_input.explainer.traces.trace import Trace
from minigpt_input.text.added_tokens import Specials
from minigpt_input.text.rules import AddedToken
from minigpt_input.tokenizers.base import NO_SPECIALS, Tokenizer, check_is_tokenizer
from minigpt_input.tokenizers.bpe import BPETokenizer
from minigpt_input.tokenizers.words import WordTokenizer

MAX_CHARACTERS = 20_000
# A piece of n bytes takes up to n steps, and each step lists up to n tokens.
MAX_SQUARED_BYTES = 1024**2

# How a piece became IDs: by merges, as a whole token that merges do not reach, as an added
# (special) token, or as an entry of a word tokenizer.
Route = Literal["merges", "whole", "added", "word"]


@dataclass(frozen=True)
class PieceTrace:
    piece: bytes
    route: Route
    steps: tuple[MergeStep, ...]
    tokens: Word
    ids: tuple[int, ...]

    @property
    def states(self) -> list[Word]:
        """The tokens before any merge, and after each."""
        first = single_bytes(self.piece) if self.route in ("merges", "whole") else self.tokens
        return [first, *(step.after for step in self.steps)]

    @property
    def nodes(self) -> list[TokenNode]:
        return lineage(enumerate(self.states))


@dataclass(frozen=True, repr=False)
class EncodingTrace(Trace):
    """How `text` became `ids`."""

    tokenizer: str
    text: str
    pieces: tuple[PieceTrace, ...]
    ids: list[int]


def explain(
    tokenizer: Tokenizer,
    text: str,
    *,
    allowed_special: Specials = NO_SPECIALS,
    disallowed_special: Specials = "all",
) -> EncodingTrace:
    """Trace `tokenizer.encode(text)`, which takes the same options.

    >>> tokenizer = BPETokenizer.train("low lower slow", vocab_size=300)
    >>> [step.after for step in explain(tokenizer, "lowest").pieces[0].steps]
    [(b'lo', b'w', b'e', b's', b't'), (b'low', b'e', b's', b't')]
    """
    check_is_tokenizer(tokenizer, BPETokenizer, WordTokenizer)
    if len(check_text(text)) > MAX_CHARACTERS:
        raise InputError(
            f"the text is too long to explain: the limit is {MAX_CHARACTERS:,} characters; "
            "explain a part of it"
        )
    specials = {"allowed_special": allowed_special, "disallowed_special": disallowed_special}
    if isinstance(tokenizer, BPETokenizer):
        pieces = trace_pieces(tokenizer.pieces(text, **specials), tokenizer.vocabulary)
    else:
        assert isinstance(tokenizer, WordTokenizer)
        found = tokenizer.pieces(text, **specials)
        word_ids = tokenizer.encode_to_numpy(
            text, allowed_special=allowed_special, disallowed_special=disallowed_special
        )
        words = zip(found, word_ids.tolist(), strict=True)
        pieces = tuple(trace_word(tokenizer, word, token_id) for word, token_id in words)
    ids = [token_id for piece in pieces for token_id in piece.ids]
    return EncodingTrace(tokenizer.name, text, pieces, ids)


def trace_pieces(
    pieces: Sequence[bytes | AddedToken], vocabulary: Vocabulary
) -> tuple[PieceTrace, ...]:
    lengths = [len(piece) for piece in pieces if isinstance(piece, bytes)]
    if sum(length**2 for length in lengths) > MAX_SQUARED_BYTES:
        raise InputError(
            f"the pieces are too long to explain: the longest has {max(lengths):,} bytes, and "
            f"their squared lengths may add up to {MAX_SQUARED_BYTES:,}; use a shorter text"
        )
    traces = {piece: _trace_piece(piece, vocabulary) for piece in dict.fromkeys(pieces)}
    return tuple(traces[piece] for piece in pieces)


def _trace_piece(piece: bytes | AddedToken, vocabulary: Vocabulary) -> PieceTrace:
    if isinstance(piece, AddedToken):
        token = piece.text.encode()
        return PieceTrace(token, "added", (), (token,), (piece.id,))
    ids = tuple(encode_piece(piece, vocabulary))
    tokens = tuple(vocabulary.tokens[token_id] for token_id in ids)
    # The merges are shown even where the whole-piece rule skips them: they say why it is a token.
    steps = tuple(merge_steps(piece, vocabulary.priority))
    merged = steps[-1].after if steps else single_bytes(piece)
    return PieceTrace(piece, "merges" if merged == tokens else "whole", steps, tokens, ids)


def trace_word(tokenizer: Tokenizer, word: bytes | AddedToken, token_id: int) -> PieceTrace:
    token = tokenizer.decode_single_token_bytes(token_id)
    if isinstance(word, AddedToken):
        return PieceTrace(token, "added", (), (token,), (token_id,))
    return PieceTrace(word, "word", (), (token,), (token_id,))
