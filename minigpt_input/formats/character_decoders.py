"""The decoder of a tokenizer.json over characters. All that differs is what they strip in front."""

from typing import Any

from minigpt_input.bpe.characters import Characters, Strips
from minigpt_input.formats.parsing import Node
from minigpt_input.formats.pre_tokenizers import components

_TYPES = ("Replace", "ByteFallback", "Fuse", "Strip", "Metaspace")
_STRIP = {"type": "Strip", "content": " ", "start": 1, "stop": 0}


def read_strips(decoder: Node, marker: str) -> Strips:
    strips: Strips = "nothing"
    is_fused = False
    for entry in components(decoder, "decoders", _TYPES):
        match entry["type"].value:
            case "Fuse":
                is_fused = True
            case "Replace" if entry.value != _replace(marker):
                raise entry.error("a decoder may only put back the spaces that encoding replaced")
            case "Strip" if entry.value == _STRIP and is_fused and strips == "nothing":
                strips = "one_space"
            case "Strip" if (entry["start"].value, entry["stop"].value) != (0, 0):
                raise entry.error("Strip is supported only after Fuse, for one space in front")
            case "Metaspace" if is_fused or entry["replacement"].value != marker:
                raise entry.error("it must come before Fuse, with the replacement of the encoder")
            case "Metaspace" if entry["prepend_scheme"].value != "never":
                if entry["add_prefix_space"].expect(bool, True):
                    strips = "spaces_of_first_token"
    return strips


def write_decoder(characters: Characters) -> dict[str, Any]:
    entries: list[dict[str, Any]] = []
    if characters.strips == "spaces_of_first_token":
        settings = {"replacement": characters.marker, "prepend_scheme": "always", "split": False}
        entries.append({"type": "Metaspace", **settings})
    elif characters.marker:
        entries.append(_replace(characters.marker))
    if characters.byte_ids:
        entries.append({"type": "ByteFallback"})
    entries.append({"type": "Fuse"})
    if characters.strips == "one_space":
        entries.append(_STRIP)
    return {"type": "Sequence", "decoders": entries}


def _replace(marker: str) -> dict[str, Any]:
    return {"type": "Replace", "pattern": {"String": marker}, "content": " "}
