"""The normalizer and the pre-tokenizer of a tokenizer.json, to split rules and back."""

from collections.abc import Iterator, Sequence
from typing import Any

from minigpt_input.errors import InputError
from minigpt_input.formats.dialects import from_oniguruma, literal_pattern, to_oniguruma
from minigpt_input.formats.parsing import Node
from minigpt_input.text.patterns import PATTERNS, check_pattern
from minigpt_input.text.rules import Digits, PrefixSpace, Split, Step

GPT2_SPLIT = Split(PATTERNS["gpt2"])


def components(node: Node, list_key: str, supported: Sequence[str]) -> Iterator[Node]:
    """The entries of a stage in order, with every Sequence opened. Other types are refused."""
    if node.shallow().value is None:
        return
    if node["type"].one_of([*supported, "Sequence"]) == "Sequence":
        for child in node[list_key]:
            yield from components(child, list_key, supported)
    else:
        yield node


def read_nfc(normalizer: Node) -> bool:
    return any(list(components(normalizer, "normalizers", ["NFC"])))


def read_steps(pre_tokenizer: Node, originals: Node) -> tuple[Step, ...]:
    """`originals` lists the patterns that we translated when we wrote the file."""
    entries = list(components(pre_tokenizer, "pretokenizers", ["ByteLevel", "Split", "Digits"]))
    byte_levels = [entry for entry in entries if entry["type"].value == "ByteLevel"]
    if not byte_levels:
        raise pre_tokenizer.error("it has no ByteLevel step; only byte-level BPE is supported")
    if byte_levels[0] is not entries[-1]:
        raise entries[-1].error(f"{entries[-1]['type'].value} after ByteLevel is not supported")
    steps: list[Step] = [
        _read_split(entry, originals)
        if entry["type"].value == "Split"
        else Digits(entry["individual_digits"].expect(bool))
        for entry in entries[:-1]
    ]
    if entries[-1]["add_prefix_space"].expect(bool):
        steps.append(PrefixSpace())
    if entries[-1]["use_regex"].expect(bool, True):
        steps.append(GPT2_SPLIT)
    return tuple(steps)


def _read_split(node: Node, originals: Node) -> Split:
    keep_gaps = node["behavior"].one_of(["Isolated", "Removed"]) == "Isolated"
    # Inverted, "Removed" removes the text between the matches, as tiktoken does.
    if not keep_gaps and not node["invert"].expect(bool, False):
        raise node["behavior"].error("Removed without invert drops text, and is not supported")
    if (text := node["pattern"]["String"]).value is not None:
        return Split(literal_pattern(text.expect(str)), keep_gaps)
    pattern = node["pattern"]["Regex"]
    written = pattern.expect(str)
    for original in originals:
        if keep_gaps and original["written"].value == written:
            return Split(original["pattern"].expect(str), original["keep_gaps"].expect(bool))
    try:
        return _checked(Split(from_oniguruma(written), keep_gaps))
    except InputError as error:
        raise pattern.error(str(error)) from None


def _checked(split: Split) -> Split:
    """Unless it keeps gaps, a pattern that prefers an empty match splits unlike Hugging Face."""
    if not split.keep_gaps:
        check_pattern(split.pattern)
    return split


def write_steps(steps: Sequence[Step]) -> tuple[dict[str, Any], list[dict[str, Any]], list[str]]:
    """The pre-tokenizer, the originals of its patterns, and why any has no translation."""
    earlier = list(steps)
    use_regex = earlier[-1:] == [GPT2_SPLIT]
    earlier = earlier[: len(earlier) - use_regex]
    add_prefix_space = earlier[-1:] == [PrefixSpace()]
    earlier = earlier[: len(earlier) - add_prefix_space]

    entries, originals, obstacles = [], [], []
    for step in earlier:
        if isinstance(step, PrefixSpace):
            raise InputError("in a tokenizer.json, only GPT-2's pattern can follow a prefix space")
        if isinstance(step, Digits):
            entries.append({"type": "Digits", "individual_digits": step.individual})
            continue
        try:
            written = to_oniguruma(_checked(step).pattern)
        except InputError as error:
            written = step.pattern
            obstacles.append(str(error))
        entries.append(split_component(written, "Isolated"))
        originals.append({"written": written, "pattern": step.pattern, "keep_gaps": step.keep_gaps})
    last = byte_level(add_prefix_space=add_prefix_space, use_regex=use_regex)
    whole = {"type": "Sequence", "pretokenizers": [*entries, last]} if entries else last
    return whole, originals, obstacles


def split_component(pattern: str, behavior: str) -> dict[str, Any]:
    return {"type": "Split", "pattern": {"Regex": pattern}, "behavior": behavior, "invert": False}


def byte_level(*, add_prefix_space: bool, use_regex: bool) -> dict[str, Any]:
    return {
        "type": "ByteLevel",
        "add_prefix_space": add_prefix_space,
        "trim_offsets": True,
        "use_regex": use_regex,
    }
