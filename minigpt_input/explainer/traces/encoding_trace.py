"""The trace of an encoding: text, pieces, bytes, each merge, IDs."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Literal

from minigpt_input.bpe.characters import Alphabet
from minigpt_input.bpe.encode.merge_one import ids_of_piece
from minigpt_input.bpe.textbook import MergeStep, Word, encode_piece, merge_steps
from minigpt_input.bpe.vocabulary import Vocabulary
from minigpt_input.checks import check_text
from minigpt_input.display import visible
from minigpt_input.errors import InputError
from minigpt_input.explainer.traces.lineage import TokenNode, lineage
from minigpt_input.explainer.traces.trace import Trace
from minigpt_input.text.added_tokens import Specials
from minigpt_input.text.rules import AddedToken
from minigpt_input.tokenizers.base import NO_SPECIALS, Tokenizer, check_is_tokenizer
from minigpt_input.tokenizers.bpe import BPETokenizer
from minigpt_input.tokenizers.words import WordTokenizer

MAX_CHARACTERS = 20_000
# Each step lists all the tokens of its piece, so a long piece costs the square of its length.
MAX_LISTED_TOKENS = 2048**2

# How a piece became IDs: by merges, as a whole token that merges do not reach, by merges that
# left a character with no token, as an added (special) token, or as an entry of a word tokenizer.
Route = Literal["merges", "whole", "unknown", "added", "word"]


@dataclass(frozen=True)
class PieceTrace:
    piece: bytes
    route: Route
    first_tokens: Word  # what merging starts from
    steps: tuple[MergeStep, ...]
    tokens: Word
    ids: tuple[int, ...]
    alphabet: Alphabet | None = None  # what the first tokens are, if the piece is merged at all

    @property
    def states(self) -> list[Word]:
        """The tokens before any merge, and after each."""
        return [self.first_tokens, *(step.after for step in self.steps)]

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
    starts: list[int]  # where each piece starts in `text`, which a normalizer may have changed

    @property
    def typed_pieces(self) -> list[str]:
        """`text` as it was typed, cut where each piece starts."""
        cuts = [0, *self.starts[1:], len(self.text)]
        return [self.text[start:end] for start, end in pairwise(cuts)]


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
    encoded, offsets = tokenizer.encode_with_offsets(text, **specials)
    if isinstance(tokenizer, BPETokenizer):
        pieces = trace_pieces(tokenizer.pieces(text, **specials), tokenizer)
    else:
        assert isinstance(tokenizer, WordTokenizer)
        words = zip(tokenizer.pieces(text, **specials), encoded, strict=True)
        pieces = tuple(trace_word(tokenizer, word, token_id) for word, token_id in words)
    ids = [token_id for piece in pieces for token_id in piece.ids]
    *first_tokens, _ = accumulate((len(piece.ids) for piece in pieces), initial=0)
    return EncodingTrace(tokenizer.name, text, pieces, ids, offsets[first_tokens, 0].tolist())


def trace_pieces(
    pieces: Sequence[bytes | AddedToken], tokenizer: BPETokenizer
) -> tuple[PieceTrace, ...]:
    distinct = dict.fromkeys(pieces)
    ordinary = [piece for piece in distinct if isinstance(piece, bytes)]
    if sum(_listed_tokens(piece, tokenizer.vocabulary) for piece in ordinary) > MAX_LISTED_TOKENS:
        longest = max(ordinary, key=len)
        start = visible(longest.decode(errors="ignore")[:12])
        raise InputError(
            f"the text has too many steps to explain: its longest unbroken piece, which begins "
            f"{start}, has {len(longest):,} bytes; explain only the start of the text"
        )
    traces = {piece: _trace_piece(piece, tokenizer) for piece in distinct}
    return tuple(traces[piece] for piece in pieces)


def _listed_tokens(piece: bytes, vocabulary: Vocabulary) -> int:
    """The fast encoder tells how many steps there will be, before any is recorded."""
    length = len(vocabulary.first_tokens(piece))
    return length * (length - len(ids_of_piece(piece, vocabulary)))


def _trace_piece(piece: bytes | AddedToken, tokenizer: BPETokenizer) -> PieceTrace:
    if isinstance(piece, AddedToken):
        token = piece.text.encode()
        return PieceTrace(token, "added", (token,), (), (token,), (piece.id,))
    vocabulary = tokenizer.vocabulary
    ids = tuple(encode_piece(piece, vocabulary))
    tokens = tuple(map(tokenizer.decode_single_token_bytes, ids))
    # The merges are shown even where the whole-piece rule skips them: they say why it is a token.
    first_tokens = tuple(vocabulary.first_tokens(piece))
    steps = tuple(merge_steps(first_tokens, vocabulary.priority))
    route: Route = "merges"
    if tokens != (steps[-1].after if steps else first_tokens):
        route = "whole" if tokens == (piece,) else "unknown"
    alphabet: Alphabet = "characters" if vocabulary.characters else "bytes"
    return PieceTrace(piece, route, first_tokens, steps, tokens, ids, alphabet)


def trace_word(tokenizer: Tokenizer, word: bytes | AddedToken, token_id: int) -> PieceTrace:
    token = tokenizer.decode_single_token_bytes(token_id)
    if isinstance(word, AddedToken):
        return PieceTrace(token, "added", (token,), (), (token,), (token_id,))
    return PieceTrace(word, "word", (token,), (), (token,), (token_id,))
