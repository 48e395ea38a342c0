"""A SentencePiece `.model` of type BPE: a protocol buffer with pieces, their scores and settings.

SentencePiece says *piece* for what is a token everywhere else in this package.
"""

from collections import Counter
from dataclasses import replace
from enum import IntEnum
from functools import cache
from typing import Any

import numpy as np

from minigpt_input.bpe.characters import Characters
from minigpt_input.bpe.vocabulary import Vocabulary
from minigpt_input.bpe.word_cuts import with_word_cut
from minigpt_input.errors import FormatError, InputError, needs_extra
from minigpt_input.formats.character_tokens import tokens_of
from minigpt_input.formats.parsing import brief
from minigpt_input.formats.space_marker import MARKER
from minigpt_input.text.rules import (
    AddedToken,
    CollapseSpaces,
    Normalizer,
    Prepend,
    Replace,
    SplitRules,
)

MEASURING = (
    "The commands stats, compare, ngram, check and bench read it as it is, through its own "
    "library; in Python, their functions take that library's object"
)
OTHER_MODELS = f"only BPE is supported. {MEASURING}"


class PieceType(IntEnum):
    NORMAL = 1
    UNKNOWN = 2
    CONTROL = 3
    USER_DEFINED = 4
    UNUSED = 5
    BYTE = 6


_MODEL_TYPES = {1: "Unigram", 2: "BPE", 3: "word", 4: "character"}
_ROLES = {"bos_token": "bos_piece", "eos_token": "eos_piece", "pad_token": "pad_piece"}
# The fields of sentencepiece_model.proto that we read: the number, type and default of each.
_MESSAGES: dict[str, dict[str, tuple[int, str, str | None]]] = {
    "Piece": {"piece": (1, "bytes", None), "score": (2, "float", None), "type": (3, "int32", "1")},
    "TrainerSpec": {
        "model_type": (3, "int32", "1"),
        "treat_whitespace_as_suffix": (24, "bool", "false"),
        "byte_fallback": (35, "bool", "false"),
        "unk_surface": (44, "bytes", r" \342\201\207 "),
        "bos_piece": (46, "bytes", "<s>"),
        "eos_piece": (47, "bytes", "</s>"),
        "pad_piece": (48, "bytes", "<pad>"),
    },
    "NormalizerSpec": {
        "name": (1, "bytes", None),
        "precompiled_charsmap": (2, "bytes", None),
        "add_dummy_prefix": (3, "bool", "true"),
        "remove_extra_whitespaces": (4, "bool", "true"),
        "escape_whitespaces": (5, "bool", "true"),
    },
    "Model": {
        "pieces": (1, "Piece", None),
        "trainer_spec": (2, "TrainerSpec", None),
        "normalizer_spec": (3, "NormalizerSpec", None),
        "denormalizer_spec": (5, "NormalizerSpec", None),
    },
}


def is_sentencepiece(data: bytes) -> bool:
    r"""Whether a file starts with a piece, and then its score or type, whose tags no text holds.

    >>> is_sentencepiece(b"\n\x0e\n\x05<unk>\x15"), is_sentencepiece(b"\n\n\nIQ== 0\nIg== 1\n")
    (True, False)
    """
    if len(data) < 4 or data[0:3:2] != b"\n\n":
        return False
    return data[4 + data[3] :][:1] in (b"\x15", b"\x18")


def read_sentencepiece(data: bytes, file_name: str, name: str) -> Vocabulary:
    with needs_extra("sentencepiece"):
        from google.protobuf.message import DecodeError
    try:
        return with_word_cut(_vocabulary_of(_model_class().FromString(data), name))
    except DecodeError, UnicodeDecodeError:
        problem = "this SentencePiece model is damaged or cut short; fetch it again"
        raise FormatError(f"{file_name}: {problem}") from None
    except InputError as error:
        raise FormatError(f"{file_name}: ", *error.args) from None


def without_prefix(vocabulary: Vocabulary) -> Vocabulary:
    """A model's vocabulary as it is where its configuration says `add_prefix_space: false`."""
    assert vocabulary.characters
    rules = vocabulary.rules
    normalizers = tuple(each for each in rules.normalizers if not isinstance(each, Prepend))
    return replace(
        vocabulary,
        rules=replace(rules, normalizers=normalizers),
        characters=replace(vocabulary.characters, strips="nothing"),
    )


@cache
def _model_class() -> Any:
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    file = descriptor_pb2.FileDescriptorProto(name="model.proto")
    for message_name, fields in _MESSAGES.items():
        message = file.message_type.add(name=message_name)
        for field_name, (number, kind, default) in fields.items():
            is_message = kind in _MESSAGES
            message.field.add(
                name=field_name,
                number=number,
                label="LABEL_REPEATED" if field_name == "pieces" else "LABEL_OPTIONAL",
                type="TYPE_MESSAGE" if is_message else f"TYPE_{kind.upper()}",
                type_name=f".{kind}" if is_message else None,
                default_value=default,
            )
    pool = descriptor_pool.DescriptorPool()  # our own, so that it clashes with no other library's
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Model"))


def _vocabulary_of(model: Any, name: str) -> Vocabulary:
    _refuse_unsupported(model)
    texts = [piece.piece.decode() for piece in model.pieces]
    by_type: dict[int, dict[str, int]] = {kind: {} for kind in PieceType}  # each text's ID
    for token_id, piece in enumerate(model.pieces):
        by_type.get(piece.type, by_type[PieceType.UNUSED])[texts[token_id]] = token_id
    _check_pieces(texts, by_type)

    # A single character is an ordinary token too, whatever its type, as it is in a tokenizer.json.
    entries = [
        text if text in by_type[PieceType.NORMAL] or len(text) == 1 else "" for text in texts
    ]
    byte_entries = by_type[PieceType.BYTE] if model.trainer_spec.byte_fallback else {}
    tokens, byte_ids, never_matching = tokens_of(entries, MARKER, byte_entries)
    # The highest score merges first, so it gets the lowest rank. Equal scores get equal ranks.
    scores = np.array([piece.score for piece in model.pieces[: len(tokens)]])
    ranks = np.unique(-scores, return_inverse=True)[1].astype(np.int32)

    normalizers = _normalizers(model.normalizer_spec)
    changes_the_start = len(normalizers) > 1
    special = by_type[PieceType.UNKNOWN] | by_type[PieceType.CONTROL]
    added = [AddedToken(text, token_id) for text, token_id in special.items()]
    for text, token_id in by_type[PieceType.USER_DEFINED].items():
        token = AddedToken(text.replace(MARKER, " "), token_id, special=False, normalized=True)
        added.append(
            replace(token, verbatim=True) if changes_the_start else replace(token, text=text)
        )
    added.sort(key=lambda token: token.id)

    ((unknown, unknown_id),) = by_type[PieceType.UNKNOWN].items()
    characters = Characters(
        byte_ids,
        unknown_id=None if byte_ids else unknown_id,
        fuse_unknown=not byte_ids,
        marker=MARKER,
        strips="one_space" if changes_the_start else "nothing",
        decodes_to=((unknown_id, model.trainer_spec.unk_surface.decode()), *never_matching),
    )
    roles = {role: getattr(model.trainer_spec, field).decode() for role, field in _ROLES.items()}
    config = {role: text for role, text in roles.items() if text in special}
    return Vocabulary(
        tokens,
        None,
        SplitRules((), tuple(added), normalizers),
        name=name,
        carried={"unk_token": unknown, "fuse_unk": True, "config": config | {"unk_token": unknown}},
        characters=characters,
        ranks=ranks,
    )


def _refuse_unsupported(model: Any) -> None:
    if not (model.HasField("trainer_spec") and model.HasField("normalizer_spec")):
        raise InputError(
            "this SentencePiece model is cut short before its settings; fetch it again"
        )
    if (kind := _MODEL_TYPES.get(model.trainer_spec.model_type, "unknown")) != "BPE":
        raise InputError(f"it is a SentencePiece {kind} model; {OTHER_MODELS}")
    if model.normalizer_spec.precompiled_charsmap:
        raise InputError(
            f"its normalizer {brief(model.normalizer_spec.name.decode())} is not supported. "
            'Train it again in sentencepiece with normalization_rule_name="identity" in place of '
            f"the default, nmt_nfkc; the IDs will differ. {MEASURING}"
        )
    if model.denormalizer_spec.precompiled_charsmap:
        raise InputError(
            "its denormalizer is not supported; train it again without denormalization_rule_tsv"
        )
    if model.trainer_spec.treat_whitespace_as_suffix:
        raise InputError("treat_whitespace_as_suffix is not supported")
    if not model.normalizer_spec.escape_whitespaces:
        raise InputError("escape_whitespaces=false is not supported")


def _check_pieces(texts: list[str], by_type: dict[int, dict[str, int]]) -> None:
    if "" in texts or len(by_type[PieceType.UNKNOWN]) != 1:
        raise InputError("no piece may be empty, and exactly one must be the unknown piece")
    if len(set(texts)) < len(texts):
        raise InputError(f"the piece {brief(Counter(texts).most_common(1)[0][0])} is listed twice")
    for text in by_type[PieceType.UNUSED]:
        raise InputError(f"the piece {brief(text)} is marked as unused, which is not supported")
    normal = by_type[PieceType.NORMAL]
    for character in sorted({*"".join(normal)} - {" ", *normal, *by_type[PieceType.USER_DEFINED]}):
        holder = next(text for text in normal if character in text)
        raise InputError(
            f"the piece {brief(holder)} holds {brief(character)}, which is no piece itself; add it"
        )


def _normalizers(spec: Any) -> tuple[Normalizer, ...]:
    collapse = [CollapseSpaces()] if spec.remove_extra_whitespaces else []
    prefix = [Prepend(" ")] if spec.add_dummy_prefix else []
    return (*collapse, *prefix, Replace(MARKER, " "))
