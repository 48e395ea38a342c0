"""Files have split rules that turn spaces into `▁`. Ours do the reverse.

Either way the two become one symbol, so the IDs are the same. But our way, a token is the text that
it stands for, and a word's first symbol takes one byte and not three.
"""

from dataclasses import replace

from minigpt_input.errors import InputError
from minigpt_input.formats.dialects import literal_pattern
from minigpt_input.text.rules import (
    Delimiter,
    Digits,
    Normalizer,
    PrefixSpace,
    Prepend,
    Punctuation,
    Replace,
    Split,
    SplitRules,
    Step,
)

MARKER = "▁"
_SPACE = literal_pattern(" ")


def marker_of(rules: SplitRules) -> str:
    """The character that a file's rules put in place of spaces, or "" if they keep them."""
    for rule in (*rules.normalizers, *rules.steps):
        match rule:
            case Replace(" ", marker) if len(marker) == 1 and marker != " ":
                return marker
    return ""


def unmarked(rules: SplitRules, marker: str) -> SplitRules:
    """Our form of a file's rules.

    >>> unmarked(SplitRules((), (), (Prepend("▁"), Replace(" ", "▁"))), "▁").normalizers
    (Prepend(prefix=' '), Replace(old='▁', new=' '))
    """
    normalizers = _swapped_at(rules.normalizers, Replace(" ", marker), marker)
    is_marked = normalizers != rules.normalizers
    for token in rules.added_tokens:
        if is_marked and token.normalized and (token.lstrip or token.rstrip):
            raise InputError(f"{token.text!r} is normalized and strips spaces, which are gone then")
    steps: list[Step] = []
    for step in rules.steps:
        if step == Replace(" ", marker):
            is_marked = True
            if Replace(marker, " ") not in normalizers:
                steps.append(Replace(marker, " "))
        elif not is_marked:
            steps.append(step)
        elif _finds_only_spaces(step):
            pass  # none is left, so it cuts nothing; Gemma has such a step
        elif (respelled := _respelled(step, marker, " ")) is not None:
            steps.append(respelled)
        else:
            raise InputError(f"once spaces are {marker}, a Split is supported only at {marker}")
    return replace(rules, normalizers=normalizers, steps=tuple(steps))


def marked(rules: SplitRules, marker: str) -> SplitRules:
    """A file's form of our rules, from which `unmarked` gives them back."""
    if not marker:
        return rules
    is_marked = Replace(marker, " ") in rules.normalizers
    steps: list[Step] = []
    for step in rules.steps:
        # In a file, a prefix belongs to the step that marks spaces.
        if isinstance(step, PrefixSpace) and is_marked and Replace(" ", marker) not in steps:
            steps.append(Replace(" ", marker))
        if step == Replace(marker, " "):
            is_marked = True
            steps.append(Replace(" ", marker))
        elif (respelled := _respelled(step, " ", marker) if is_marked else step) is not None:
            steps.append(respelled)
        else:  # this step has to see spaces, so they are marked only after the last
            rules = replacing_early(rules)
            return replace(rules, steps=(*rules.steps, Replace(" ", marker)))
    normalizers = _swapped_at(rules.normalizers, Replace(marker, " "), marker)
    return replace(rules, normalizers=normalizers, steps=tuple(steps))


def replacing_early(rules: SplitRules) -> SplitRules:
    """Our rules in the form in which a file can hold any pattern after them.

    A normalizer replaces the marker. A prefix space follows a step that replaces nothing, since the
    two are written as one Metaspace.
    """
    normalizers = rules.normalizers
    steps: list[Step] = []
    for step in rules.steps:
        if isinstance(step, PrefixSpace):
            steps += [Replace(" ", step.mark), step]
        elif not isinstance(step, Replace):
            steps.append(step)
        elif step.old != " ":
            normalizers += (step,)
    return replace(rules, normalizers=normalizers, steps=tuple(steps))


def _finds_only_spaces(step: Step) -> bool:
    is_inverted = isinstance(step, Delimiter) and step.invert
    return isinstance(step, Split | Delimiter) and step.pattern == _SPACE and not is_inverted


def _respelled(step: Step, old: str, new: str) -> Step | None:
    """The step that does the same where `new` stands in place of `old`, if we know one."""
    match step:
        case Digits() | Punctuation():
            return step
        case PrefixSpace(mark) if mark == old:
            return replace(step, mark=new)
        case Split(pattern) | Delimiter(pattern) if pattern == literal_pattern(old):
            return replace(step, pattern=literal_pattern(new))
    return None


def _swapped_at(
    normalizers: tuple[Normalizer, ...], replacing: Replace, marker: str
) -> tuple[Normalizer, ...]:
    """With `replacing` reversed, and the prefixes beside it spelled to match."""
    if replacing not in normalizers:
        return normalizers
    place = normalizers.index(replacing)
    swap = str.maketrans(" " + marker, marker + " ")
    swapped = [*normalizers[:place], Replace(replacing.new, replacing.old)]
    if place and isinstance(before := normalizers[place - 1], Prepend):
        swapped[place - 1] = Prepend(before.prefix.replace(replacing.new, replacing.old))
    for later in normalizers[place + 1 :]:
        if not isinstance(later, Prepend):
            raise InputError(f"only Prepend is supported after spaces have become {marker}")
        swapped.append(Prepend(later.prefix.translate(swap)))
    return tuple(swapped)
