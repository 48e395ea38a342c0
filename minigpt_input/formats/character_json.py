"""The parts of a tokenizer.json that differ for BPE over characters, as in Llama 2 and Gemma."""

from dataclasses import replace
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from minigpt_input.bpe.characters import BYTE_NAMES, Characters
from minigpt_input.bpe.conversion import merges_of
from minigpt_input.bpe.tied_ranks import tie_problem
from minigpt_input.bpe.vocabulary import Vocabulary
from minigpt_input.bpe.word_cuts import with_word_cut, without_word_cut
from minigpt_input.errors import InputError
from minigpt_input.formats.added_token_entries import (
    added_token_entry,
    read_added_tokens,
    token_text,
)
from minigpt_input.formats.character_decoders import read_strips, write_decoder
from minigpt_input.formats.character_tokens import entries_of, tokens_of
from minigpt_input.formats.merge_lists import (
    Merges,
    entries_by_id,
    merged_ids,
    read_ids,
    read_merges,
)
from minigpt_input.formats.normalizers import read_normalizers, write_normalizers
from minigpt_input.formats.parsing import Node, brief
from minigpt_input.formats.pre_tokenizers import read_steps, read_text, write_steps
from minigpt_input.formats.space_marker import marked, marker_of, unmarked
from minigpt_input.formats.user_defined import isolating_steps, isolation_problem
from minigpt_input.text.rules import AddedToken, SplitRules


def is_over_characters(root: Node) -> bool:
    """Hugging Face merges characters, unless a ByteLevel step has made each byte one."""

    def holds_byte_level(stage: Node) -> bool:
        if not isinstance(stage.value, dict):
            return False
        children = stage["pretokenizers"]
        return stage["type"].value == "ByteLevel" or any(map(holds_byte_level, children))

    return not holds_byte_level(root["pre_tokenizer"].shallow())


def read_over_characters(root: Node, own: Node) -> Vocabulary:
    """All but the name, the training record and what is carried. `own` is `model.minigpt`."""
    model = root["model"]
    ids, listed = read_ids(model["vocab"]), model["merges"]
    merges = read_merges(listed.expect(list), ids, lambda index, why: listed[index].error(why))
    rules, marker = _read_rules(root, own, ids)
    has_fallback = model["byte_fallback"].expect(bool, False)
    byte_entries = {name: ids[name] for name in BYTE_NAMES if has_fallback and name in ids}
    unknown_id = None if byte_entries else ids.get(model["unk_token"].expect(str, ""))

    entries = entries_by_id(ids)
    is_merged = merged_ids(merges, len(entries))
    for token_id in (*byte_entries.values(), unknown_id):
        if token_id is not None and is_merged[token_id]:
            raise listed.error(f"a merge of {brief(entries[token_id])} is not supported")
    for token_id in byte_entries.values():
        entries[token_id] = ""
    for token in rules.added_tokens:  # an entry is ordinary too if merging can start or end there
        if token.id < len(entries) and not is_merged[token.id] and len(token.text) > 1:
            entries[token.id] = ""
    try:
        tokens, byte_ids, never_matching = tokens_of(entries, marker, byte_entries)
    except InputError as error:
        raise model["vocab"].error(*error.args) from None
    merges = merges[~np.isin(merges, [token_id for token_id, _ in never_matching]).any(axis=1)]

    decodes_to = {node["id"].token_id(): read_text(node["text"]) for node in own["decodes_to"]}
    characters = Characters(
        byte_ids,
        unknown_id,
        fuse_unknown=unknown_id is not None and model["fuse_unk"].expect(bool, False),
        marker=marker,
        strips=read_strips(root["decoder"], marker),
        decodes_to=tuple((decodes_to | dict(never_matching)).items()),
    )
    whole_pieces = model["ignore_merges"].expect(bool, False) and not own["user_defined"].value
    ranks = _read_ranks(own, tokens, merges)
    by_list = merges if ranks is None else None
    return with_word_cut(
        Vocabulary(tokens, by_list, rules, whole_pieces, characters=characters, ranks=ranks)
    )


def _read_rules(root: Node, own: Node, ids: dict[str, int]) -> tuple[SplitRules, str]:
    """Our form of the rules, and the marker."""
    added = read_added_tokens(root["added_tokens"], ids)
    steps = read_steps(root["pre_tokenizer"], own["patterns"], over_bytes=False)
    if own["user_defined"].value:
        for node in own["user_defined"]:
            text = token_text(node, node["text"].expect(str))
            token = AddedToken(text, node["id"].token_id(), special=False)
            added.append(replace(token, normalized=True, verbatim=True))
        added.sort(key=lambda token: token.id)
        steps = steps[
            len(isolating_steps(added, "", root["model"]["byte_fallback"].expect(bool))) :
        ]
    rules = SplitRules(steps, tuple(added), read_normalizers(root["normalizer"]))
    marker = marker_of(rules)
    try:
        return unmarked(rules, marker) if marker else rules, marker
    except InputError as error:
        raise root["pre_tokenizer" if steps else "normalizer"].error(*error.args) from None


def _read_ranks(own: Node, tokens: list[bytes], merges: Merges) -> NDArray[np.int32] | None:
    """The ranks that the list was recovered from. If somebody has edited it, it is the truth."""
    ranks = own["ranks"].expect(list, [])
    is_usable = len(ranks) == len(tokens) and {*map(type, ranks)} == {int}
    if is_usable and own["ranks_checksum"].value == _checksum(ranks, merges):
        return np.array(ranks, np.int32)
    return None


def _checksum(ranks: list[int], merges: Merges) -> int:
    return crc32(merges.astype("<i4").tobytes(), crc32(str(ranks).encode()))


class CharacterParts(NamedTuple):
    added_tokens: list[dict[str, Any]]
    model: dict[str, Any]  # the keys that differ from a model over bytes
    own: dict[str, Any]  # for `model.minigpt`, with the reasons under "not_for_hugging_face"
    stages: dict[str, Any]


def write_over_characters(vocabulary: Vocabulary) -> CharacterParts:
    """The parts from which `read_over_characters` gives the vocabulary back."""
    characters, merges = vocabulary.characters, merges_of(vocabulary)
    assert characters
    own_rules = without_word_cut(vocabulary).rules
    rules = marked(own_rules, characters.marker)
    user_defined = [token for token in rules.added_tokens if token.verbatim]
    early_marker = "" if rules.normalizers == own_rules.normalizers else characters.marker
    steps = isolating_steps(user_defined, early_marker, bool(characters.byte_ids)) + rules.steps
    pre_tokenizer, patterns, obstacles = write_steps(steps, over_bytes=False)
    obstacles += filter(None, [tie_problem(vocabulary), isolation_problem(vocabulary)])

    entries = _with_added_entries(entries_of(vocabulary), vocabulary)
    model = {
        "byte_fallback": bool(characters.byte_ids),
        "ignore_merges": vocabulary.whole_pieces or bool(user_defined),
        "vocab": {entry: token_id for token_id, entry in enumerate(entries) if entry},
        "merges": np.array(entries, object)[
            merges[:, :2]
        ].tolist(),  # pairs, for tokens hold spaces
    }
    if characters.unknown_id is not None:
        model |= {"unk_token": entries[characters.unknown_id], "fuse_unk": characters.fuse_unknown}
    own = {
        "not_for_hugging_face": obstacles,
        "patterns": patterns,
        "user_defined": [{"id": token.id, "text": token.text} for token in user_defined],
        "decodes_to": [{"id": token_id, "text": text} for token_id, text in characters.decodes_to],
    }
    if vocabulary.ranks is not None:
        ranks = vocabulary.ranks.tolist()
        own |= {"ranks": ranks, "ranks_checksum": _checksum(ranks, merges)}
    stages = {
        "normalizer": write_normalizers(rules.normalizers),
        "pre_tokenizer": pre_tokenizer,
        "decoder": write_decoder(characters),
    }
    listed = [added_token_entry(token) for token in rules.added_tokens if not token.verbatim]
    return CharacterParts(listed, model, own, stages)


def _with_added_entries(entries: list[str], vocabulary: Vocabulary) -> list[str]:
    """Hugging Face looks up an added token's ID among the entries, so each needs its own."""
    assert vocabulary.characters
    marker = vocabulary.characters.marker or " "
    ids = {entry: token_id for token_id, entry in enumerate(entries)}
    for token in vocabulary.rules.added_tokens:
        entry = token.text.replace(" ", marker) if token.verbatim else token.text
        if ids.setdefault(entry, token.id) != token.id or entries[token.id] not in ("", entry):
            raise InputError(
                f"a tokenizer.json cannot hold the added token {brief(token.text)} with ID "
                f"{token.id}, since another token has that spelling or that ID; rename it"
            )
        entries[token.id] = entry
    return entries
