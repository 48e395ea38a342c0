"""Safe cuts, and blocks of any size, under any rules: the plain splitter is the reference."""

import random
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.split_patterns import DEEPSEEK, ONE_STEP
from minigpt_input.testing import tricky_text
from minigpt_input.text.array_steps import BOUNDARY_PIECE
from minigpt_input.text.blocks import END_OF_DOCUMENT, blocks_of, group_texts
from minigpt_input.text.cuts import Cutter
from minigpt_input.text.pretokenizer import Pretokenizer, training_rules
from minigpt_input.text.rules import (
    NFC,
    AddedToken,
    CollapseSpaces,
    Continued,
    Delimiter,
    Digits,
    Lowercase,
    OnBytes,
    PrefixSpace,
    Prepend,
    Punctuation,
    Replace,
    Split,
    SplitRules,
    Strip,
    UnicodeForm,
)
from minigpt_input.text.steps import JOINED_NEIGHBOURS

ADDED = (
    AddedToken("<a 1>", 1),
    AddedToken("<a 1>b c", 2),
    AddedToken("<l>", 3, lstrip=True),
    AddedToken("<r", 4, rstrip=True),
    AddedToken("é x", 5, special=False, normalized=True),
)
FRAGMENTS = [*(token.text for token in ADDED), "e\u0301 x", "É X", "b c"]
NORMALIZERS = [
    NFC,
    UnicodeForm("NFKD"),
    Lowercase(),
    Prepend(" "),
    Replace(" ", "▁"),
    Replace("▁", " "),
    Strip(True, True),
    CollapseSpaces(),
]
STEPS = [
    *map(Split, [*ONE_STEP.values(), " *[^ ]+| +", "▁*[^▁]+|▁+", r"[\s\S]", r"(?s).{1,3}"]),
    *(Split(pattern, keep_gaps=True) for pattern in (*DEEPSEEK, "a*", r"\b\w")),
    *(
        Delimiter(pattern, behavior, invert)
        for pattern in (" ", r"\w+", "[a1]{1,2}", r"\w+|\W", "1*")
        for behavior in JOINED_NEIGHBOURS
        for invert in (False, True)
    ),
    *[PrefixSpace(), PrefixSpace("▁"), Replace(" ", "▁"), Replace("1", "")] * 3,
    *[Digits(True), Digits(False), Punctuation(), Punctuation("MergedWithNext")] * 3,
]
LAST_STEPS = [(), (), (OnBytes(Digits(False)), OnBytes(Split("[0-9]{3}|(?<=Ã).", True)))]
LAST_STEPS += [(OnBytes(Delimiter("[Ġ¼]", "MergedWithNext")), OnBytes(Digits(True)))]


def plain_items(splitter, texts):
    items = [item for text in texts for item in [*splitter.pieces(text), END_OF_DOCUMENT]]
    return [item.id if isinstance(item, AddedToken) else item for item in items]


def block_items(splitter, texts, size):
    """Pieces as bytes, and for added tokens and the ends of documents their IDs."""
    items, policy = [], splitter.policy("all")
    for group in group_texts(texts, splitter, policy, size):
        for block in blocks_of(group, splitter, policy):
            data, meanings = block.data.tobytes(), iter(block.boundaries.tolist())
            pieces = [data[start:end] for start, end in pairwise(block.offsets.tolist())]
            items += [next(meanings) if piece == BOUNDARY_PIECE else piece for piece in pieces]
            if group.goes_on:
                items.pop()
    return items


def safe_cuts(cutter, text):
    cut = 0
    while cut := cutter.safe_cut(text, cut + 1):
        yield cut


def check_rules(rules, texts, size):
    splitter = Pretokenizer(rules)
    assert block_items(splitter, texts, size) == plain_items(splitter, texts), (rules, texts)
    for text in texts:
        whole = splitter.pieces(text)
        for cut in safe_cuts(splitter.cutter, text):
            halves = splitter.pieces(text[:cut]) + splitter.pieces(Continued(text[cut:]))
            assert halves == whole, (rules, text, cut)


@given(
    st.builds(
        SplitRules,
        steps=st.lists(st.sampled_from(STEPS), max_size=3).map(tuple),
        added_tokens=st.sampled_from([(), ADDED]),
        normalizers=st.sampled_from([(), (NFC,)]),
    ),
    st.lists(tricky_text(max_size=80, surrogates=True, extra=FRAGMENTS), max_size=3),
    st.integers(1, 200),
)
def test_tricky_text_keeps_its_pieces(rules, texts, size):
    check_rules(rules, texts, size)


@pytest.mark.parametrize("seed", range(4))
def test_any_steps_and_normalizers_keep_the_pieces(seed):
    generator = random.Random(seed)
    alphabet = [*"aaab  \n11'A.,▁éü中\u0301\u0338", *FRAGMENTS]
    for _ in range(60):
        rules = SplitRules(
            (*generator.sample(STEPS, generator.randint(1, 3)), *generator.choice(LAST_STEPS)),
            generator.choice([(), ADDED[:2], ADDED[-1:], ADDED]),
            tuple(generator.sample(NORMALIZERS, generator.choice([0, 0, 1, 2]))),
        )
        texts = ["".join(generator.choices(alphabet, k=length)) for length in (70, 0, 5)]
        check_rules(rules, texts, generator.randint(1, 100))


def marked(rules, text):
    cuts = [0, *safe_cuts(Cutter(rules), text), None]
    return "|".join(text[start:end] for start, end in pairwise(cuts))


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        (training_rules("cl100k", ["<a 1>"]), "one|'s|\n\ntwo|,|12|x| <a 1>| 中文|。end| more"),
        (training_rules(ONE_STEP["nanochat"], []), "one|'s|\n\n|two|,|1234|x|.\n|y"),
        (training_rules("o200k", []), "one's| Two|Three| 1234|x"),
        (training_rules(r"\S+|\s+", []), "one| \n|two"),
        (training_rules(r"(?s).{1,4}", []), "each piece depends on all before it"),
        (training_rules(r"\b\w+|\W", []), "the tables know no look-behind"),
        (SplitRules(tuple(Split(each, True) for each in DEEPSEEK)), "one| two|1234|中文|,x| y"),
        (SplitRules((Digits(True), Split(ONE_STEP["gpt2"]))), "one| two| |1|2|x"),
        (SplitRules((PrefixSpace(), Split(ONE_STEP["gpt2"]))), "one,two| three"),
        (SplitRules((Split(" *[^ ]+| +"),), (), (Prepend(" "),)), "one|  two| three and so"),
    ],
)
def test_where_cuts_fall(rules, expected):
    assert marked(rules, expected.replace("|", "")) == expected
