import operator
import random
import unicodedata

import numpy as np
import pytest

from minigpt_input.text.pattern.character_sets import character_classes, one_of
from minigpt_input.text.pattern.parser import parse
from minigpt_input.text.pattern.properties import TABLE_PATH, unicode_property
from minigpt_input.text.pattern.tree import sets_of
from minigpt_input.text.patterns import PATTERNS

EVERY_CODE_POINT = np.arange(0x110000)


@pytest.mark.parametrize("combine", [operator.and_, operator.or_, operator.sub, operator.xor])
def test_sets_combine_as_pythons_do(combine):
    rng = random.Random(0)
    for _ in range(200):
        left, right = (set(rng.choices("\0\1abcdef\U0010ffff", k=rng.randrange(9))) for _ in "lr")
        assert combine(one_of(left), one_of(right)) == one_of(combine(left, right))


def test_a_class_is_whole_in_each_set_and_no_two_are_alike():
    sets = list(set(sets_of(parse(PATTERNS["o200k"]))))
    class_of, firsts = character_classes(sets)
    for members in sets:
        assert np.array_equal(members.holds(firsts)[class_of], members.holds(EVERY_CODE_POINT))
    assert len({tuple(first in members for members in sets) for first in firsts}) == len(firsts)


def test_general_categories_are_those_of_unicode_16():
    # Python 3.14 has Unicode 16. Unicode 17 added characters, and moved U+0295 from Ll to Lo.
    categories = np.array([unicodedata.category(chr(code)) for code in range(0x20000)])
    if unicodedata.unidata_version != "16.0.0":
        categories[unicode_property("gc=cn").holds(EVERY_CODE_POINT[:0x20000])] = "Cn"
        categories[0x0295] = "Ll"
    for category in set(categories) - {"Cs"}:
        held = unicode_property(f"gc={category.lower()}").holds(EVERY_CODE_POINT[:0x20000])
        assert np.array_equal(held, categories == category), category


def test_the_shipped_table_is_what_the_script_writes():
    pytest.importorskip("tiktoken")
    from tests.text.pattern.make_property_table import cases_line, property_line

    with open(TABLE_PATH, encoding="utf-8") as file:
        *properties, cases = file
    assert cases == cases_line()
    for line in properties[::20]:
        assert line == property_line(line.partition(":")[0].split())
