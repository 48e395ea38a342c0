"""Layouts of tokenizer.json with all kinds of normalizers and steps, and texts that try them."""

from hypothesis import strategies as st

from minigpt_input.testing import tricky_text
from tests.formats.samples import BYTE_LEVEL, MERGES, added, document, split, vocab_of

BEHAVIORS = ["Isolated", "Contiguous", "MergedWithPrevious", "MergedWithNext", "Removed"]
# Merges across the places where steps cut, so that a missing cut changes the IDs.
CROSSING_MERGES = [*MERGES, "a -", "- a", "- -", "b Ġ", "Ġ -", "Ã ¼", "12 3", "3 4", "â ĸ", "âĸ ģ"]
FRAGMENTS = [
    *["a", "b", "ab", "-", "--", " ", "  ", "▁", "1234", "ü", "½", "<a>", "<L>", "<r>", "\n", "$"],
    *["Ab", "AB", "İ", "ΑΣ", "ﬁ", "Ｗ", "¨", "e\u0301", "\u0323", "ệ", "\u0344", "\u0f73", "㍿"],
    *["한", "\u1112\u1161", "\u11ab", "\u09c7\u09be", "ｶﾞ", "\u212b", "\u1df9", "\xa0"],
]
texts = tricky_text(max_size=30, extra=FRAGMENTS) | st.lists(st.sampled_from(FRAGMENTS)).map(
    "".join
)


def byte_level(prefix=False, regex=True):
    return {**BYTE_LEVEL, "add_prefix_space": prefix, "use_regex": regex}


def digits(individual):
    return {"type": "Digits", "individual_digits": individual}


def punctuation(behavior):
    return {"type": "Punctuation", "behavior": behavior}


def metaspace(scheme, cuts):
    return {"type": "Metaspace", "replacement": "▁", "prepend_scheme": scheme, "split": cuts}


def replace(old, new, kind="String"):
    return {"type": "Replace", "pattern": {kind: old}, "content": new}


def strip(left, right):
    return {"type": "Strip", "strip_left": left, "strip_right": right}


def layout(normalizers=(), steps=None, tokens=()):
    """`tokens` are pairs of a text and its flags."""
    size = len(vocab_of(CROSSING_MERGES))
    return document(
        CROSSING_MERGES,
        normalizer={"type": "Sequence", "normalizers": list(normalizers)},
        pre_tokenizer={"type": "Sequence", "pretokenizers": steps or [byte_level()]},
        added_tokens=[
            added(text, size + index, **flags) for index, (text, flags) in enumerate(tokens)
        ],
    )


FORMS = [{"type": name} for name in ("NFC", "NFD", "NFKC", "NFKD", "Lowercase")]
PREPEND = {"type": "Prepend", "prepend": "▁"}
NORMALIZERS = [
    *FORMS,
    PREPEND,
    replace(" ", "▁"),
    replace("--", "—"),
    replace("-", ""),
    replace("a", "aab"),
    replace(" {2,}", " ", "Regex"),
    strip(True, False),
    strip(False, True),
]
TOKENS = [
    ("<a>", {}),
    ("<L>", {"lstrip": True, "normalized": True}),
    ("<r>", {"rstrip": True}),
    ("Ａb", {"special": False, "normalized": True}),
]
FALCON = [punctuation("Contiguous"), byte_level(), digits(False), split("[0-9][0-9][0-9]")]
LAYOUTS = {
    "plain": layout(tokens=TOKENS),
    "prefix space": layout(steps=[digits(True), byte_level(prefix=True)], tokens=TOKENS),
    "Falcon": layout(steps=FALCON, tokens=TOKENS),
    "NFKC and lower case": layout([FORMS[2], FORMS[4]], tokens=TOKENS),
    "NFD": layout([FORMS[1]]),
    "Llama 2": layout([PREPEND, replace(" ", "▁")], [byte_level(regex=False)], TOKENS),
    "Metaspace": layout([strip(True, True)], [metaspace("first", True), byte_level()], TOKENS),
    "removed": layout(steps=[split(r"\s+", "Removed"), byte_level(), punctuation("Removed")]),
}

_behaviors = st.sampled_from(BEHAVIORS)
_patterns = st.sampled_from(["-", r"\s", r"\p{L}+", "a*", "(?=b)", r"\S+|\s", "Ġ|¼", r"\d{1,3}"])
_cutting_steps = st.lists(
    st.builds(split, _patterns, _behaviors, st.booleans())
    | st.builds(
        split, st.sampled_from([" ", "--", "$"]), _behaviors, st.booleans(), st.just("String")
    )
    | st.builds(punctuation, _behaviors)
    | st.builds(digits, st.booleans()),
    max_size=2,
)
_metaspaces = st.builds(metaspace, st.sampled_from(["always", "first", "never"]), st.booleans())
_steps = st.builds(
    lambda first, before, middle, after: [*first, *before, middle, *after],
    st.lists(_metaspaces, max_size=1),
    _cutting_steps,
    st.builds(byte_level, st.booleans(), st.booleans()),
    _cutting_steps,
)
layouts = st.builds(
    layout,
    st.lists(st.sampled_from(NORMALIZERS), max_size=3),
    _steps,
    st.sampled_from([(), TOKENS]),
)
