"""Hugging Face's tokenizer.json, which is our own format too.

Hugging Face accepts unknown keys only inside `model`, so our own data is in `model.minigpt`.
"""

import warnings
from typing import Any, get_args
from zlib import crc32

import numpy as np

from minigpt_input.bpe.conversion import merges_of
from minigpt_input.bpe.vocabulary import StopReason, TieBreak, TrainingRecord, Vocabulary
from minigpt_input.errors import InputError, MiniGPTWarning
from minigpt_input.formats.added_token_entries import (
    read_added_token,
    read_added_tokens,
    shared_id_problem,
    write_added_tokens,
)
from minigpt_input.formats.merge_lists import (
    Merges,
    read_ids,
    read_merges,
    read_tokens,
    spell_bpe,
    with_added,
)
from minigpt_input.formats.model_config import ModelConfig
from minigpt_input.formats.normalizers import read_normalizers, write_normalizers
from minigpt_input.formats.parsing import Node, brief
from minigpt_input.formats.pre_tokenizers import (
    byte_level,
    components,
    read_steps,
    write_steps,
)
from minigpt_input.text.rules import SplitRules

FORMAT_VERSION = 1
# The type of a model that Hugging Face would encode differently. It refuses such a file.
OWN_MODEL_TYPE = "MiniGPTBPE"

_STAGES = ("truncation", "padding", "normalizer", "pre_tokenizer", "post_processor", "decoder")
_POST_PROCESSORS = ("ByteLevel", "TemplateProcessing", "RobertaProcessing", "BertProcessing")
_DECODER = byte_level(add_prefix_space=True, use_regex=True)  # a decoder ignores both settings
_UNSUPPORTED = ("dropout", "byte_fallback", "continuing_subword_prefix", "end_of_word_suffix")


def own_data(root: Node) -> Node:
    """`model.minigpt`, which is empty in a file that another tool wrote."""
    own = root["model"]["minigpt"]
    if own.value is None:
        return Node({}, own.file, own.path)
    if (version := own["version"].expect(int)) > FORMAT_VERSION:
        raise own["version"].error(
            f"the file has format version {version}, and this release reads up to "
            f"{FORMAT_VERSION}; upgrade minigpt_input"
        )
    return own


def read_document(root: Node, default_name: str) -> Vocabulary:
    model, own = root["model"], own_data(root)
    _refuse_unsupported(root)
    steps, normalizers = (
        read_steps(root["pre_tokenizer"], own["patterns"]),
        read_normalizers(root["normalizer"]),
    )
    carried = _read_carried(root)
    whole_pieces = model["ignore_merges"].expect(bool, False)

    ids = read_ids(model["vocab"])
    listed = model["merges"]
    merges = read_merges(listed.expect(list), ids, lambda index, why: listed[index].error(why))
    added = read_added_tokens(root["added_tokens"], ids)
    tokens = read_tokens(model["vocab"], merges, added, whole_pieces)
    if problem := shared_id_problem(added, tokens):
        if not own.value:
            raise root["added_tokens"].error(problem)
        # Token files and models may depend on a tokenizer that we saved, so it always opens.
        warnings.warn(MiniGPTWarning(f"{root.file.name}: {problem}"), stacklevel=2)
    texts = {token.text for token in added}
    for node in own["unlisted_tokens"]:
        token = read_added_token(node, node["id"].token_id())
        if token.text in texts:
            raise node.error(f"{brief(token.text)} is listed twice")
        texts.add(token.text)
        added.insert(node["position"].token_id(), token)

    # The list was recovered from ranks. If somebody has edited it since, the list is the truth.
    by_rank = own["ranks_checksum"].expect(int, -1) == _checksum(tokens, merges)
    return Vocabulary(
        tokens,
        None if by_rank else merges,
        SplitRules(steps, tuple(added), normalizers),
        whole_pieces,
        own["name"].expect(str, default_name),
        _read_training(own["training"]),
        carried,
    )


def _refuse_unsupported(root: Node) -> None:
    model = root["model"]
    if model["type"].value is not None and model["type"].value != OWN_MODEL_TYPE:
        model["type"].one_of(["BPE"])
    elif model["merges"].value is None:  # old files have no type
        raise model.error("it has no merges, like WordPiece or Unigram; only BPE is supported")
    for key in sorted(root.value.keys() - {"version", "added_tokens", "model", *_STAGES}):
        raise root[key].error("no such part of a tokenizer.json is supported")
    for key in _UNSUPPORTED:
        if model[key].value:
            raise model[key].error("this setting is not supported")


def _read_carried(root: Node) -> dict[str, Any]:
    """Parts that change no ID as long as Hugging Face is asked to add no special tokens."""
    for part in components(root["post_processor"], "processors", _POST_PROCESSORS):
        if part["type"].value == "TemplateProcessing":
            texts = [piece for piece in part["single"] if piece["Sequence"].value is not None]
            if len(texts) != 1:
                raise part["single"].error("a template must hold the text exactly once")
    list(components(root["decoder"], "decoders", ["ByteLevel"]))
    carried = {
        "post_processor": root["post_processor"].value,
        "unk_token": root["model"]["unk_token"].expect(str, ""),
        "fuse_unk": root["model"]["fuse_unk"].expect(bool, False),
        "config": _read_settings(own_data(root)["config"]),
    }
    return {key: value for key, value in carried.items() if value}


def _read_settings(node: Node) -> dict[str, Any]:
    return {} if node.value is None else ModelConfig(node.shallow()).settings()


def _read_training(node: Node) -> TrainingRecord | None:
    if node.value is None:
        return None
    counts = node["merge_counts"].expect(list)
    if not set(map(type, counts)) <= {int}:
        raise node["merge_counts"].error("expected only integers")
    return TrainingRecord(
        vocab_size=node["vocab_size"].expect(int),
        min_frequency=node["min_frequency"].expect(int),
        max_token_length=node["max_token_length"].expect(int, 0) or None,
        tie_break=node["tie_break"].one_of(get_args(TieBreak)),
        stop_reason=node["stop_reason"].one_of(get_args(StopReason)),
        merge_counts=tuple(counts),
    )


def _checksum(tokens: list[bytes], merges: Merges) -> int:
    return crc32(merges.astype("<i4").tobytes(), crc32(b" ".join(filter(None, tokens))))


def write_document(vocabulary: Vocabulary) -> dict[str, Any]:
    """The content of a tokenizer.json from which `read_document` gives `vocabulary` back."""
    try:
        merges, bad_merges = merges_of(vocabulary), []
    except InputError:
        merges, bad_merges = np.empty((0, 3), np.int32), ["a token holds a byte that has no rank"]
    ids, lines = spell_bpe(vocabulary.tokens, merges)
    pre_tokenizer, patterns, bad_patterns = write_steps(vocabulary.rules.steps)
    listed, unlisted, bad_tokens = write_added_tokens(vocabulary, ids, merges)
    obstacles = bad_merges + bad_patterns + bad_tokens
    own: dict[str, Any] = {
        "name": vocabulary.name,
        "not_for_hugging_face": obstacles,
        "patterns": patterns,
        "config": vocabulary.carried.get("config"),
        "unlisted_tokens": unlisted,
        "training": vocabulary.training and vars(vocabulary.training),
    }
    own = {"version": FORMAT_VERSION} | {key: value for key, value in own.items() if value}
    if vocabulary.merges is None:
        own["ranks_checksum"] = _checksum(vocabulary.tokens, merges)
    # Every release of Hugging Face reads "a b", but takes "#version b" for a comment.
    as_pairs = "\n#version" in "\n".join(["", *lines])
    model = {
        "type": OWN_MODEL_TYPE if obstacles else "BPE",
        "dropout": None,
        "unk_token": vocabulary.carried.get("unk_token"),
        "continuing_subword_prefix": None,
        "end_of_word_suffix": None,
        "fuse_unk": vocabulary.carried.get("fuse_unk", False),
        "byte_fallback": False,
        "ignore_merges": vocabulary.whole_pieces,
        # Without their entries here, Hugging Face would renumber added tokens across a gap.
        "vocab": with_added(ids, {entry["content"]: entry["id"] for entry in listed}),
        "merges": [line.split(" ") for line in lines] if as_pairs else lines,
        "minigpt": own,
    }
    return document_of(
        listed,
        model,
        normalizer=write_normalizers(vocabulary.rules.normalizers),
        pre_tokenizer=pre_tokenizer,
        post_processor=vocabulary.carried.get("post_processor"),
        decoder=_DECODER,
    )


def document_of(
    added_tokens: list[dict[str, Any]], model: dict[str, Any], **stages: object
) -> dict[str, Any]:
    """A whole tokenizer.json. The stages that are not given are null."""
    every_stage = dict.fromkeys(_STAGES) | stages
    return {"version": "1.0", "added_tokens": added_tokens, **every_stage, "model": model}
