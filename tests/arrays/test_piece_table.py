import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from minigpt_input.arrays import piece_table
from minigpt_input.arrays.key_table import KeyTable, first_occurrences
from minigpt_input.arrays.piece_table import PieceTable, padded
from minigpt_input.arrays.ragged import Ragged

# Alike up to a length at which the kind of key changes, and then apart by as little as a NUL.
pieces = st.builds(
    lambda length, tail: b"a" * length + tail,
    st.sampled_from([1, 6, 7, 8, 15, 16, 30, 31, 32, 70]),
    st.lists(st.sampled_from(b"\0ab\xf4"), max_size=3).map(bytes),
)


def arguments(batch):
    rows = Ragged.from_bytes(batch)
    return padded(rows.values), rows.offsets[:-1], rows.lengths


@pytest.mark.parametrize("all_collide", [False, True])
@given(batches=st.lists(st.lists(pieces, max_size=30), max_size=4), asked=st.lists(pieces))
def test_numbers_equal_those_of_a_dict(all_collide, batches, asked):
    with pytest.MonkeyPatch.context() as patch:
        if all_collide:
            patch.setattr(piece_table, "_HASH_FACTORS", np.zeros(4, np.uint64))
        table, expected = PieceTable(), {}
        for batch in batches:
            numbers, new = table.add(*arguments(batch))
            assert [batch[place] for place in new] == [
                piece for piece in dict.fromkeys(batch) if piece not in expected
            ]
            assert numbers.tolist() == [expected.setdefault(p, len(expected) + 1) for p in batch]
        assert table.find(*arguments(asked)).tolist() == [expected.get(p, 0) for p in asked]


def test_many_keys_through_growth_and_overflow():
    random = np.random.default_rng(0)
    keys = random.permutation(np.unique(np.append(random.integers(1, 2**63, 60_000), 0)))
    keys = keys.astype(np.uint64)
    table = KeyTable()
    for part in np.array_split(keys[:50_000], 40):
        table.add(part)
    assert table.overflow
    assert table.find(keys).tolist() == [*range(1, 50_001)] + [0] * (len(keys) - 50_000)


def test_first_occurrences():
    random = np.random.default_rng(1)
    keys = random.choice(random.integers(0, 2**63, 3000), 5000).astype(np.uint64)
    first = {}
    expected = [first.setdefault(key, index) for index, key in enumerate(keys.tolist())]
    assert first_occurrences(keys).tolist() == expected
