"""The parts of a tokenizer.json that are particular to BPE over bytes, as in GPT-2."""

import warnings
from typing import Any
from zlib import crc32

import numpy as np

from minigpt_input.bpe.conversion import merges_of
from minigpt_input.bpe.vocabulary import Vocabulary
from minigpt_input.errors import InputError, MiniGPTWarning
from minigpt_input.formats.added_token_entries import (
    read_added_tokens,
    read_entries,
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
from minigpt_input.formats.normalizers import read_normalizers, write_normalizers
from minigpt_input.formats.parsing import Node, brief
from minigpt_input.formats.pre_tokenizers import (
    byte_level,
    components,
    read_steps,
    write_steps,
)
from minigpt_input.text.rules import SplitRules

_DECODER = byte_level(add_prefix_space=True, use_regex=True)  # a decoder ignores both settings


def read_over_bytes(root: Node, own: Node) -> Vocabulary:
    """All but the name, the training record and what is carried. `own` is `model.minigpt`."""
    model = root["model"]
    if model["byte_fallback"].value:
        raise model["byte_fallback"].error("this setting is not supported with a ByteLevel step")
    steps = read_steps(root["pre_tokenizer"], own["patterns"])
    normalizers = read_normalizers(root["normalizer"])
    list(components(root["decoder"], "decoders", ["ByteLevel"]))  # any other is refused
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
    texts, unlisted = {token.text for token in added}, own["unlisted_tokens"]
    unlisted_ids = [node["id"].token_id() for node in unlisted]
    for node, token in zip(unlisted, read_entries(unlisted, unlisted_ids), strict=True):
        if token.text in texts:
            raise node.error(f"{brief(token.text)} is listed twice")
        texts.add(token.text)
        added.insert(node["position"].token_id(), token)

    # The list was recovered from ranks. If somebody has edited it since, the list is the truth.
    stored = own["ranks_checksum"]
    by_rank = stored.value is not None and stored.expect(int) == _checksum(tokens, merges)
    rules = SplitRules(steps, tuple(added), normalizers)
    return Vocabulary(tokens, None if by_rank else merges, rules, whole_pieces)


def _checksum(tokens: list[bytes], merges: Merges) -> int:
    return crc32(merges.astype("<i4").tobytes(), crc32(b" ".join(filter(None, tokens))))


def write_over_bytes(
    vocabulary: Vocabulary,
) -> tuple[list[dict[str, Any]], dict[str, Any], dict[str, Any], dict[str, Any]]:
    """The added tokens, the model, our own data and the stages."""
    try:
        merges, bad_merges = merges_of(vocabulary), []
    except InputError:
        merges, bad_merges = np.empty((0, 3), np.int32), ["a token holds a byte that has no rank"]
    ids, lines = spell_bpe(vocabulary.tokens, merges)
    pre_tokenizer, patterns, bad_patterns = write_steps(vocabulary.rules.steps)
    listed, unlisted, bad_tokens = write_added_tokens(vocabulary, ids, merges)
    own: dict[str, Any] = {
        "not_for_hugging_face": bad_merges + bad_patterns + bad_tokens,
        "patterns": patterns,
        "unlisted_tokens": unlisted,
    }
    if vocabulary.merges is None:
        own["ranks_checksum"] = _checksum(vocabulary.tokens, merges)
    # Every release of Hugging Face reads "a b", but takes "#version b" for a comment.
    as_pairs = "\n#version" in "\n".join(["", *lines])
    model = {
        "byte_fallback": False,
        "ignore_merges": vocabulary.whole_pieces,
        # Without their entries here, Hugging Face would renumber added tokens across a gap.
        "vocab": with_added(ids, {entry["content"]: entry["id"] for entry in listed}),
        "merges": [line.split(" ") for line in lines] if as_pairs else lines,
    }
    normalizer = write_normalizers(vocabulary.rules.normalizers)
    stages = {"normalizer": normalizer, "pre_tokenizer": pre_tokenizer, "decoder": _DECODER}
    return listed, model, own, stages
