import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from minigpt_input.arrays import pair_table
from minigpt_input.arrays.pair_table import NO_VALUE, PairTable

numbers = st.integers(0, 5) | st.sampled_from([1 << 22, NO_VALUE - 1]) | st.integers(0, 1 << 22)


def columns(pairs):
    return np.array([*pairs], np.int32).reshape(-1, 2).T


@given(
    st.dictionaries(st.tuples(numbers, numbers), numbers),
    st.lists(st.tuples(numbers | st.just(-1), numbers | st.just(-1))),
)
def test_values_equal_those_of_a_dict(known, asked):
    table = PairTable(*columns(known), np.array([*known.values()], np.int32))
    asked += known
    assert table.get(*columns(asked)).tolist() == [known.get(pair, NO_VALUE) for pair in asked]


@pytest.mark.parametrize("side", [30, 172, 256, 488])
@pytest.mark.parametrize("slots_per_pair", [pair_table._SLOTS_PER_PAIR, 0.4])
def test_every_pair_of_a_range_fits_even_if_the_first_table_is_too_small(
    side, slots_per_pair, monkeypatch
):
    """Such regular keys are the hard case for hashing by multiplication."""
    monkeypatch.setattr(pair_table, "_SLOTS_PER_PAIR", slots_per_pair)
    values = np.arange(side**2)
    left, right = np.divmod(values, side)
    table = PairTable(left, right, values)
    assert np.array_equal(table.get(left, right), values)
    assert (table.get(left + side, right) == NO_VALUE).all()


def test_repeated_pairs_are_refused():
    with pytest.raises(ValueError, match="must all differ"):
        PairTable(*columns([(1, 2)] * 3), np.arange(3))
