"""The normalizer of a tokenizer.json, to our normalizers and back."""

from collections.abc import Iterable
from typing import Any, get_args

from minigpt_input.errors import FormatError
from minigpt_input.formats.dialects import to_oniguruma
from minigpt_input.formats.parsing import Node, brief
from minigpt_input.formats.pre_tokenizers import as_stage, components, read_pattern, read_text
from minigpt_input.text.normalizing import normalize
from minigpt_input.text.pattern.parser import parse
from minigpt_input.text.pattern.tree import can_be_empty
from minigpt_input.text.rules import (
    CollapseSpaces,
    FormName,
    Lowercase,
    Normalizer,
    Prepend,
    Replace,
    ReplaceMatches,
    SplitRules,
    Strip,
    UnicodeForm,
)

_TYPES = (*get_args(FormName), "Lowercase", "Prepend", "Replace", "Strip")
# Hugging Face has no normalizer for this, but can do the same with a regular expression.
_COLLAPSE_SPACES = {
    "type": "Replace",
    "pattern": {"Regex": r"(?<![ ▁])[ ▁]+\z|\A +|(?<= ) +"},
    "content": "",
}


def read_normalizers(normalizer: Node) -> tuple[Normalizer, ...]:
    return tuple(map(_read_one, components(normalizer, "normalizers", _TYPES)))


def _read_one(node: Node) -> Normalizer:
    match node["type"].value:
        case "Lowercase":
            return Lowercase()
        case "Prepend":
            return Prepend(read_text(node["prepend"]))
        case "Strip":
            return Strip(node["strip_left"].expect(bool), node["strip_right"].expect(bool))
        case "Replace" if node.value == _COLLAPSE_SPACES:
            return CollapseSpaces()
        case "Replace":
            return _read_replace(node["pattern"], read_text(node["content"]))
        case form:
            return UnicodeForm(form)


def _read_replace(node: Node, new: str) -> Normalizer:
    if can_be_empty(parse(pattern := read_pattern(node))):  # Hugging Face then garbles the text
        raise node.error("a Replace that can match no text is not supported; use Prepend or +")
    if node["String"].value is None:
        return ReplaceMatches(pattern, new)
    return Replace(node["String"].value, new)


def refuse_vanishing_tokens(rules: SplitRules, file_name: str) -> None:
    """Hugging Face finds an empty token everywhere, and so cuts all text into single characters."""
    for token in rules.added_tokens:
        if token.normalized and not token.verbatim and not normalize(token.text, rules.normalizers):
            raise FormatError(
                f"{file_name}: the normalizer leaves nothing of the added token "
                f'{brief(token.text)}; set its "normalized" to false, or remove it'
            )


def write_normalizers(normalizers: Iterable[Normalizer]) -> dict[str, Any] | None:
    return as_stage([*map(_entry, normalizers)], "normalizers")


def _entry(normalizer: Normalizer) -> dict[str, Any]:
    match normalizer:
        case UnicodeForm(name):
            return {"type": name}
        case Lowercase():
            return {"type": "Lowercase"}
        case Prepend(prefix):
            return {"type": "Prepend", "prepend": prefix}
        case Strip(left, right):
            return {"type": "Strip", "strip_left": left, "strip_right": right}
        case CollapseSpaces():
            return _COLLAPSE_SPACES
        case Replace(old, new):
            return {"type": "Replace", "pattern": {"String": old}, "content": new}
        case ReplaceMatches(pattern, new):
            return {"type": "Replace", "pattern": {"Regex": to_oniguruma(pattern)}, "content": new}
