"""Encoding with BPE-dropout: the usual stages, but with no cache, as equal pieces now differ."""

from numbers import Real

import numpy as np

from minigpt_input.arrays.ragged import Array, Ragged, either
from minigpt_input.bpe.encode.dropout import Dropout
from minigpt_input.bpe.encode.encoder import resolve_boundaries
from minigpt_input.bpe.encode.merge_one import merge_piece
from minigpt_input.bpe.encode.piece_cache import BOUNDARY_ID
from minigpt_input.bpe.encode.side_by_side import merge_pieces
from minigpt_input.bpe.vocabulary import Vocabulary
from minigpt_input.checks import check_integer, check_text
from minigpt_input.errors import InputError, Option, WrongTypeError
from minigpt_input.text.added_tokens import TokenPolicy
from minigpt_input.text.blocks import Block, split_into_blocks
from minigpt_input.text.unicode import BOUNDARY
from minigpt_input.tokenizers.routes import Routes

SHORT_TEXT = 600  # characters; up to here, a plain loop is done before arrays are set up


def encode_with_dropout(
    routes: Routes, text: str, policy: TokenPolicy, probability: float, seed: int | None
) -> list[int]:
    """See `BPETokenizer.encode_with_dropout`."""
    seed = None if seed is None else check_integer("seed", seed, 0)
    dropout = Dropout(_check_probability(probability), seed)
    if not probability:  # only then is a piece that is a token taken whole, as in `tokenizers`
        return routes.to_list(text, policy)
    vocabulary, ids = routes.vocabulary, []
    if len(check_text(text)) <= SHORT_TEXT:
        for piece in routes.pretokenizer.pieces(text, policy):
            is_text = isinstance(piece, bytes)
            ids += merge_piece(piece, vocabulary, dropout=dropout) if is_text else [piece.id]
    else:
        for block in split_into_blocks([text], routes.pretokenizer, policy):
            ids += _encode_block(block, vocabulary, dropout).tolist()
    return ids


def _encode_block(block: Block, vocabulary: Vocabulary, dropout: Dropout) -> Array:
    pieces = Ragged(block.data[: block.offsets[-1]], block.offsets)
    ids = either(
        pieces,
        block.data.take(block.offsets[:-1]) == BOUNDARY,
        lambda boundaries: Ragged(
            np.full(len(boundaries), BOUNDARY_ID, np.int32), boundaries.offsets
        ),
        lambda others: merge_pieces(others, vocabulary, dropout=dropout),
    )
    return resolve_boundaries(ids.values, block.boundaries).ids


def _check_probability(value: object) -> float:
    error: type[InputError] = WrongTypeError
    if isinstance(value, Real) and not isinstance(value, bool):
        if 0 <= float(value) <= 1:
            return float(value)
        error = InputError
    raise error(Option("probability"), f" must be a number from 0 to 1, not {value!r}")
