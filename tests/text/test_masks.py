"""The mask rules against the automaton."""

from itertools import product

import numpy as np
import pytest

from minigpt_input.text import unicode
from minigpt_input.text.array_steps import PieceArrays
from minigpt_input.text.automaton.compiled import automaton_for
from minigpt_input.text.masks import MASK_RULES, gpt2_starts


@pytest.mark.parametrize("pattern", MASK_RULES, ids=range(len(MASK_RULES)))
@pytest.mark.parametrize("alphabet", ["sl' \n1!", "rve' A", "é½€😀 'a\t"])
def test_every_short_text(pattern, alphabet, monkeypatch):
    monkeypatch.setattr(unicode, "_FEW_BEYOND_ASCII", 1)
    texts = ["".join(each) for length in (0, 1, 5) for each in product(alphabet, repeat=length)]
    for ordered in (texts, texts[::-1]):
        data = PieceArrays.from_texts(ordered).through_padding
        expected = automaton_for(pattern).find(data).starts
        assert np.array_equal(MASK_RULES[pattern](data).nonzero()[0], expected)


@pytest.mark.parametrize(
    "text", ["wide whitespace, such as \xa0\xa0here, is rare in English", "中文"]
)
def test_other_text_is_left_to_the_automaton(text):
    assert gpt2_starts(PieceArrays.from_texts([text]).through_padding) is None
