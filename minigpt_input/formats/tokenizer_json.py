"""Hugging Face's tokenizer.json, which is our own format too.

Hugging Face accepts unknown keys only inside `model`, so our own data is in `model.minigpt`.
"""

from dataclasses import replace
from typing import Any, get_args

from minigpt_input.bpe.vocabulary import StopReason, TieBreak, TrainingRecord, Vocabulary
from minigpt_input.formats.byte_json import read_over_bytes, write_over_bytes
from minigpt_input.formats.character_json import (
    is_over_characters,
    read_over_characters,
    write_over_characters,
)
from minigpt_input.formats.model_config import ModelConfig
from minigpt_input.formats.parsing import Node, brief
from minigpt_input.formats.pre_tokenizers import (
    components,
)
from minigpt_input.formats.sentencepiece_model import MEASURING, OTHER_MODELS

FORMAT_VERSION = 1
# The type of a model that Hugging Face would encode differently. It refuses such a file.
OWN_MODEL_TYPE = "MiniGPTBPE"

_STAGES = ("truncation", "padding", "normalizer", "pre_tokenizer", "post_processor", "decoder")
_POST_PROCESSORS = ("ByteLevel", "TemplateProcessing", "RobertaProcessing", "BertProcessing")
_UNSUPPORTED = ("dropout", "continuing_subword_prefix", "end_of_word_suffix")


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
    own = own_data(root)
    _refuse_unsupported(root)
    read = read_over_characters if is_over_characters(root) else read_over_bytes
    return replace(
        read(root, own),
        name=own["name"].expect(str, default_name),
        training=_read_training(own["training"]),
        carried=_read_carried(root),
    )


def _refuse_unsupported(root: Node) -> None:
    if (layout := root["version"].value) not in (None, "1.0"):
        raise root["version"].error(
            f"only version '1.0' is supported, not {brief(layout)}. tokenizers 1.0 rewrites a file "
            f"when it saves it, so load the model's original tokenizer.json. {MEASURING}"
        )
    model = root["model"]
    if (kind := model["type"].expect(str, "BPE")) not in ("BPE", OWN_MODEL_TYPE):
        raise model["type"].error(f"it is a {brief(kind)} model; {OTHER_MODELS}")
    if model["type"].value is None and model["merges"].value is None:  # old files have no type
        raise model.error(f"it has no merges, like WordPiece or Unigram; {OTHER_MODELS}")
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


def write_document(vocabulary: Vocabulary) -> dict[str, Any]:
    """The content of a tokenizer.json from which `read_document` gives `vocabulary` back."""
    write = write_over_characters if vocabulary.characters else write_over_bytes
    added_tokens, model, own, stages = write(vocabulary)
    own = {
        "version": FORMAT_VERSION,
        "name": vocabulary.name,
        **own,
        "config": vocabulary.carried.get("config"),
        "training": vocabulary.training and vars(vocabulary.training),
    }
    settings = {
        "type": OWN_MODEL_TYPE if own["not_for_hugging_face"] else "BPE",
        "dropout": None,
        "unk_token": vocabulary.carried.get("unk_token"),
        "continuing_subword_prefix": None,
        "end_of_word_suffix": None,
        "fuse_unk": vocabulary.carried.get("fuse_unk", False),
    }
    own = {key: value for key, value in own.items() if value or value == 0}  # a checksum may be 0
    post_processor = vocabulary.carried.get("post_processor")
    return document_of(
        added_tokens, {**settings, **model, "minigpt": own}, post_processor=post_processor, **stages
    )


def document_of(
    added_tokens: list[dict[str, Any]], model: dict[str, Any], **stages: object
) -> dict[str, Any]:
    """A whole tokenizer.json. The stages that are not given are null."""
    every_stage = dict.fromkeys(_STAGES) | stages
    return {"version": "1.0", "added_tokens": added_tokens, **every_stage, "model": model}
