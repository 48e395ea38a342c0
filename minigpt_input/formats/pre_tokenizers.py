"""The pre-tokenizer of a tokenizer.json, to split steps and back."""

from collections.abc import Iterator, Sequence
from typing import Any, get_args

from minigpt_input.errors import InputError
from minigpt_input.formats.dialects import from_oniguruma, literal_pattern, to_oniguruma
from minigpt_input.formats.parsing import Node
from minigpt_input.text.match_places import leaves_no_gaps
from minigpt_input.text.patterns import PATTERNS, check_pattern
from minigpt_input.text.rules import (
    Behavior,
    CuttingStep,
    Delimiter,
    Digits,
    OnBytes,
    PrefixSpace,
    Punctuation,
    Replace,
    Split,
    Step,
)
from minigpt_input.text.unicode import well_formed

_CUTTING_TYPES = ("Split", "Digits", "Punctuation")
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


def read_text(node: Node) -> str:
    """A string that is put into texts, or looked for in them."""
    if well_formed(text := node.expect(str)) != text:
        raise node.error("it holds a lone surrogate")
    return text


def read_pattern(node: Node) -> str:
    """A `String` or a `Regex`, as a regular expression in tiktoken's dialect."""
    if node["String"].value is not None:
        return literal_pattern(read_text(node["String"]))
    written = node["Regex"].expect(str)
    try:
        return from_oniguruma(written)
    except InputError as error:
        raise node["Regex"].error(str(error)) from None


def read_steps(pre_tokenizer: Node, originals: Node, over_bytes: bool = True) -> tuple[Step, ...]:
    """`originals` lists the patterns that we translated when we wrote the file.

    A model over bytes has exactly one ByteLevel step, and a model over characters has none.
    """
    steps: list[Step] = []
    sees_bytes = False
    supported = ["ByteLevel"] * over_bytes + ["Metaspace", *_CUTTING_TYPES]
    for entry in components(pre_tokenizer, "pretokenizers", supported):
        kind = entry["type"].value
        if kind in _CUTTING_TYPES:
            step = _read_cutting_step(entry, originals)
            steps.append(OnBytes(step) if sees_bytes else step)
        elif sees_bytes:
            raise entry.error(f"{kind} after ByteLevel is not supported")
        elif kind == "Metaspace":
            steps += _read_metaspace(entry, is_first=not steps)
        else:
            sees_bytes = True
            if entry["add_prefix_space"].expect(bool):
                steps.append(PrefixSpace())
            if entry["use_regex"].expect(bool, True):
                steps.append(GPT2_SPLIT)
    if over_bytes and not sees_bytes:
        raise pre_tokenizer.error("it has no ByteLevel step, which a model over bytes needs")
    return tuple(steps)


def _read_cutting_step(node: Node, originals: Node) -> CuttingStep:
    if node["type"].value == "Digits":
        return Digits(node["individual_digits"].expect(bool))
    if node["type"].value == "Punctuation" and node["behavior"].value is None:
        return Punctuation()
    behavior = node["behavior"].one_of(get_args(Behavior))
    if node["type"].value == "Punctuation":
        return Punctuation(behavior)

    invert = node["invert"].expect(bool, False)
    for original in originals:
        if original["written"].value == node["pattern"]["Regex"].value:
            pattern = original["pattern"].expect(str)
            if behavior == "Isolated":
                return Split(pattern, original["keep_gaps"].expect(bool))
            break
    else:
        pattern = read_pattern(node["pattern"])
    if behavior == "Isolated":
        return Split(pattern, keep_gaps=True)
    if behavior == "Removed" and invert and leaves_no_gaps(pattern):
        return Split(pattern)  # nothing is ever removed; this is how tiktoken's are converted
    return Delimiter(pattern, behavior, invert)


def _read_metaspace(node: Node, is_first: bool) -> Iterator[Step]:
    if len(replacement := read_text(node["replacement"])) != 1:
        raise node["replacement"].error("expected one character")
    scheme = node["prepend_scheme"]
    prepend = "always" if scheme.value is None else scheme.one_of(["always", "first", "never"])
    if not node["add_prefix_space"].expect(bool, True):  # how older files say "never"
        prepend = "never"
    if prepend == "first" and not is_first:
        raise scheme.error("'first' is supported only where Metaspace is the first step")
    yield Replace(" ", replacement)
    if prepend != "never":
        yield PrefixSpace(replacement, first_only=prepend == "first")
    if node["split"].expect(bool, True):
        yield _cut_before(replacement)


def _cut_before(replacement: str) -> Delimiter:
    return Delimiter(literal_pattern(replacement), "MergedWithNext")


def write_steps(
    steps: Sequence[Step], over_bytes: bool = True
) -> tuple[dict[str, Any] | None, list[dict[str, Any]], list[str]]:
    """The pre-tokenizer, the originals of its patterns, and why any has no translation."""
    on_text = [step for step in steps if not isinstance(step, OnBytes)]
    on_bytes = [step.step for step in steps if isinstance(step, OnBytes)]
    writer = _StepWriter()
    if over_bytes:
        use_regex = on_text[-1:] == [GPT2_SPLIT]
        on_text = on_text[: len(on_text) - use_regex]
        add_prefix_space = on_text[-1:] == [PrefixSpace()]
        writer.write(on_text[: len(on_text) - add_prefix_space])
        writer.entries.append(byte_level(add_prefix_space=add_prefix_space, use_regex=use_regex))
        writer.write(on_bytes)
    else:
        writer.write(on_text)
    return as_stage(writer.entries, "pretokenizers"), writer.originals, writer.obstacles


def as_stage(entries: list[dict[str, Any]], list_key: str) -> dict[str, Any] | None:
    """The reverse of `components`."""
    if len(entries) > 1:
        return {"type": "Sequence", list_key: entries}
    return entries[0] if entries else None


class _StepWriter:
    def __init__(self) -> None:
        self.entries: list[dict[str, Any]] = []
        self.originals: list[dict[str, Any]] = []
        self.obstacles: list[str] = []

    def write(self, steps: Sequence[Step]) -> None:
        for step in steps:
            # One Metaspace holds up to three of our steps: a replacement, a prefix and a cut.
            last = self.entries[-1] if self.entries else {}
            mark = last["replacement"] if last.get("split") is False else None
            if isinstance(step, PrefixSpace) and step.mark == mark:
                last["prepend_scheme"] = "first" if step.first_only else "always"
            elif mark and step == _cut_before(mark):
                last["split"] = True
            else:
                self.entries.append(self._entry(step))

    def _entry(self, step: Step) -> dict[str, Any]:
        match step:
            case Split():
                return split_component(self._translated(step), "Isolated")
            case Delimiter(pattern, behavior, invert):
                written = self._translated(Split(pattern, keep_gaps=True))
                return split_component(written, behavior) | {"invert": invert}
            case Digits(individual):
                return {"type": "Digits", "individual_digits": individual}
            case Punctuation(behavior):
                return {"type": "Punctuation", "behavior": behavior}
            case Replace(" ", mark) if len(mark) == 1:
                settings = {"replacement": mark, "prepend_scheme": "never", "split": False}
                return {"type": "Metaspace", **settings}
            case PrefixSpace():
                raise InputError(
                    "in a tokenizer.json, only GPT-2's pattern can follow a prefix space"
                )
        raise InputError(f"a tokenizer.json cannot hold the step {step}")

    def _translated(self, split: Split) -> str:
        try:
            if not split.keep_gaps:  # if it prefers an empty match, it splits unlike Hugging Face
                check_pattern(split.pattern)
            written = to_oniguruma(split.pattern)
        except InputError as error:
            written = split.pattern
            self.obstacles.append(str(error))
        self.originals.append(
            {"written": written, "pattern": split.pattern, "keep_gaps": split.keep_gaps}
        )
        return written


def split_component(pattern: str, behavior: str) -> dict[str, Any]:
    return {"type": "Split", "pattern": {"Regex": pattern}, "behavior": behavior, "invert": False}


def byte_level(*, add_prefix_space: bool, use_regex: bool) -> dict[str, Any]:
    return {
        "type": "ByteLevel",
        "add_prefix_space": add_prefix_space,
        "trim_offsets": True,
        "use_regex": use_regex,
    }
