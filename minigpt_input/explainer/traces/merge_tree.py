"""The merges that build one token."""

from contextlib import suppress
from dataclasses import dataclass

from minigpt_input.checks import check_integer
from minigpt_input.display import from_visible, visible
from minigpt_input.errors import InputError
from minigpt_input.explainer.traces.encoding_trace import (
    PieceTrace,
    trace_pieces,
    trace_word,
)
from minigpt_input.explainer.traces.lineage import TokenNode
from minigpt_input.explainer.traces.trace import Trace
from minigpt_input.tokenizers.base import Tokenizer, check_is_tokenizer
from minigpt_input.tokenizers.bpe import BPETokenizer
from minigpt_input.tokenizers.words import WordTokenizer


@dataclass(frozen=True, repr=False)
class MergeTree(Trace):
    """What merging a token's bytes gives: one tree, or several if no merge makes the token."""

    tokenizer: str
    id: int
    piece: PieceTrace  # the token's bytes, encoded as one piece
    nodes: list[TokenNode]
    node_ids: list[int | None]  # None for a byte that the vocabulary lacks


def explain_token(tokenizer: Tokenizer, token: int | str | bytes) -> MergeTree:
    """The merge tree of a token, given by its ID, its text, its bytes or its spelling in a view.

    >>> print(explain_token(BPETokenizer.train("low lower slow", vocab_size=300), "low"))
    Token 257 of bpe
    low  ID 257, rank 1
    ├─ lo  ID 256, rank 0
    │  ├─ l  ID 108
    │  └─ o  ID 111
    └─ w  ID 119
    The token low is built from 3 bytes by 2 merges.
    """
    check_is_tokenizer(tokenizer, BPETokenizer, WordTokenizer)
    if isinstance(token, str | bytes):
        token_id = _id_of(tokenizer, token)
    else:
        token_id = check_integer("a token's ID", token, 0, tokenizer.n_vocab - 1)
    data = tokenizer.decode_single_token_bytes(token_id)

    if isinstance(tokenizer, BPETokenizer):
        vocabulary = tokenizer.vocabulary
        added = (added for added in vocabulary.rules.added_tokens if added.id == token_id)
        (piece,) = trace_pieces([next(added, data)], tokenizer)
        ids = dict(zip(piece.tokens, piece.ids, strict=True)) | vocabulary.token_ids
    else:
        piece, ids = trace_word(tokenizer, data, token_id), {}
    nodes = piece.nodes
    node_ids = [token_id if node.token == data else ids.get(node.token) for node in nodes]
    return MergeTree(tokenizer.name, token_id, piece, nodes, node_ids)


def _id_of(tokenizer: Tokenizer, token: str | bytes) -> int:
    for reading in _readings(token):
        with suppress(KeyError, UnicodeError):
            if isinstance(tokenizer, WordTokenizer):
                return tokenizer.token_ids[reading.decode()]
            assert isinstance(tokenizer, BPETokenizer)
            return tokenizer.encode_single_token(reading)
    raise InputError(
        f"{visible(token[:80]) or 'the empty text'} is not one token of "
        f"{visible(tokenizer.name)}; explain it as a text to see its tokens"
    )


def _readings(token: str | bytes) -> list[bytes]:
    """The token as it stands, as our views spell it, and as SentencePiece's files spell it."""
    literal = token if isinstance(token, bytes) else token.encode(errors="surrogatepass")
    spelled = from_visible(token) if isinstance(token, str) else None
    return [literal, spelled or literal, literal.replace("▁".encode(), b" ")]
