"""Encoding with BPE-dropout: the usual stages, except that equal pieces may get different IDs."""

from collections.abc import Iterable
from numbers import Real

import numpy as np

from minigpt_input.arrays.ragged import Ragged, either
from minigpt_input.bpe.encode.dropout import Dropout
from minigpt_input.bpe.encode.encoder import EncodedBlock, resolve_boundaries
from minigpt_input.bpe.encode.merge_one import merge_piece, merge_tokens
from minigpt_input.bpe.encode.piece_cache import BOUNDARY_ID
from minigpt_input.bpe.encode.side_by_side import merge_pieces
from minigpt_input.bpe.vocabulary import Vocabulary
from minigpt_input.checks import check_integer, check_texts
from minigpt_input.errors import InputError, Option, WrongTypeError
from minigpt_input.lazy import once_for_each
from minigpt_input.text.added_tokens import TokenPolicy
from minigpt_input.text.blocks import Block, split_into_blocks
from minigpt_input.text.byte_spelling import piece_bytes
from minigpt_input.text.unicode import BOUNDARY
from minigpt_input.tokenizers.routes import Routes

_SHORT_TEXT = 2500  # characters; up to here, a plain loop is done before arrays are set up
_MOST_KNOWN = 1 << 16  # pieces; then they are forgotten, which bounds the memory
_LONGEST_KNOWN = 10  # characters; a longer piece seldom comes again, and mostly loses a merge


def encode_with_dropout(
    routes: Routes, text: str, policy: TokenPolicy, probability: float, seed: int | None
) -> list[int]:
    """See `BPETokenizer.encode_with_dropout`."""
    return encode_batch_with_dropout(routes, [text], policy, probability, seed)[0]


def encode_batch_with_dropout(
    routes: Routes, texts: Iterable[str], policy: TokenPolicy, probability: float, seed: int | None
) -> list[list[int]]:
    """See `BPETokenizer.encode_batch_with_dropout`."""
    seed = None if seed is None else check_integer("seed", seed, 0)
    dropout = Dropout(_check_probability(probability), seed)
    texts = list(check_texts(texts))
    if not probability:  # only then is a piece that is a token taken whole, as in `tokenizers`
        return routes.to_lists(texts, policy)
    if sum(map(len, texts)) <= _SHORT_TEXT:
        return [_encode_short(routes, text, policy, dropout) for text in texts]
    rows: list[list[int]] = [[]]  # the last is the document that has not ended yet
    for block in split_into_blocks(texts, routes.pretokenizer, policy):
        encoded = _encode_block(block, routes.vocabulary, dropout)
        bounds = np.concatenate([[0], encoded.document_ends, [len(encoded.ids)]])
        going_on, *starting = Ragged(encoded.ids, bounds).tolist()
        rows[-1] += going_on
        rows += starting
    return rows[:-1]


def _encode_short(routes: Routes, text: str, policy: TokenPolicy, dropout: Dropout) -> list[int]:
    """At the usual probabilities most pieces lose no merge, and what they give is remembered."""
    vocabulary, ids = routes.vocabulary, []
    known = _known_pieces(vocabulary)
    for piece in routes.pretokenizer.split(text, policy):
        if not isinstance(piece, str):
            ids.append(piece.id)
            continue
        if len(piece) <= _LONGEST_KNOWN:
            merges, usual_ids = known.get(piece) or _learn(piece, vocabulary)
            if dropout.spares(merges):
                ids += usual_ids
                continue
        ids += merge_piece(piece_bytes(piece), vocabulary, dropout)
    return ids


@once_for_each
def _known_pieces(vocabulary: Vocabulary) -> dict[str, tuple[int, list[int]]]:
    return {}


def _learn(piece: str, vocabulary: Vocabulary) -> tuple[int, list[int]]:
    """How many merges the piece goes through if none is dropped, and its IDs then."""
    first_tokens = vocabulary.first_tokens(piece_bytes(piece))
    tokens = merge_tokens(first_tokens.copy(), vocabulary.quick_priority)
    result = len(first_tokens) - len(tokens), vocabulary.ids_of(tokens)
    if len(known := _known_pieces(vocabulary)) >= _MOST_KNOWN:
        known.clear()
    known[piece] = result
    return result


def _encode_block(block: Block, vocabulary: Vocabulary, dropout: Dropout) -> EncodedBlock:
    pieces = Ragged(block.data[: block.offsets[-1]], block.offsets)
    ids = either(
        pieces,
        block.data.take(block.offsets[:-1]) == BOUNDARY,
        lambda boundaries: Ragged(
            np.full(len(boundaries), BOUNDARY_ID, np.int32), boundaries.offsets
        ),
        lambda others: merge_pieces(others, vocabulary, dropout=dropout),
    )
    return resolve_boundaries(ids.values, block.boundaries)


def _check_probability(value: object) -> float:
    error: type[InputError] = WrongTypeError
    if isinstance(value, Real) and not isinstance(value, bool):
        if 0 <= float(value) <= 1:
            return float(value)
        error = InputError
    raise error(Option("probability"), f" must be a number from 0 to 1, not {value!r}")
