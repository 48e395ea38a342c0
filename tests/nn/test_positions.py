import numpy as np
import pytest

from minigpt_input import MiniGPT, nn
from minigpt_input.errors import InputError

POSITIONS = np.array([[0, 1, 2], [9, 4, 7]])


def values(*shape):
    return np.random.default_rng(0).standard_normal(shape)


def rotated_by_matrices(vector, position, base):
    pairs = []
    for index, pair in enumerate(vector.reshape(-1, 2)):
        angle = position / base ** (2 * index / len(vector))
        pairs.append([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]] @ pair)
    return np.concatenate(pairs)


@pytest.mark.parametrize("middle", [(), (1,), (2,), (5,), (2, 2)])  # 2 heads: as many as sequences
@pytest.mark.parametrize("base", [10_000, 500_000.0])
def test_rope_gives_each_sequence_its_own_positions(middle, base):
    x = values(2, *middle, 3, 6)
    rotated = nn.rope(x, POSITIONS, base=base)
    for index in np.ndindex(x.shape[:-1]):
        expected = rotated_by_matrices(x[index], POSITIONS[index[0], index[-1]], base)
        np.testing.assert_allclose(rotated[index], expected)


@pytest.mark.parametrize("shape", [(), (1,), (4,), (2, 1), (4, 3), (3, 2), (2, 1, 1, 3)])
def test_positions_that_only_happen_to_broadcast_are_refused(shape):
    with pytest.raises(InputError, match="one for each time step"):
        nn.rope(values(2, 4, 3, 6), np.zeros(shape, int))
    with pytest.raises(InputError, match="one for each time step"):
        nn.causal_attention(values(2, 3, 24), 4, "alibi", position_ids=np.zeros(shape, int))


@pytest.mark.parametrize("base", [0, -1, np.inf, "10000"])
def test_a_base_must_be_positive(base):
    with pytest.raises(InputError, match="base must be"):
        nn.rope(values(3, 2), [0, 1, 2], base=base)


def test_attention_passes_the_base_on():
    packed = values(2, 3, 12)
    queries, keys, rest = np.split(packed, 3, axis=-1)
    rotated = [nn.rope(each, POSITIONS, base=7) for each in (queries, keys)]
    expected, _ = nn.causal_attention(np.concatenate([*rotated, rest], axis=-1), 1)
    output, _ = nn.causal_attention(packed, 1, "rope", position_ids=POSITIONS, base=7)
    np.testing.assert_allclose(output, expected)


def test_a_misspelled_scheme_is_not_taken_for_none():
    with pytest.raises(InputError, match="positions must be one of"):
        nn.causal_attention(values(3, 6), 1, "RoPE")


@pytest.mark.parametrize("positions", ["rope", "alibi"])
def test_unsigned_positions_do_not_wrap(positions):
    model = MiniGPT(5, 8, 10, n_layers=1, n_heads=2, positions=positions)
    ids = [[1, 2, 3], [4, 0, 2]]
    expected = model.loss_and_gradients(ids, ids, position_ids=POSITIONS)
    found = model.loss_and_gradients(ids, ids, position_ids=POSITIONS.astype(np.uint32))
    np.testing.assert_equal(found, expected)
    unsigned = np.arange(3, dtype=np.uint8)
    np.testing.assert_array_equal(
        nn.alibi_bias(2, unsigned, unsigned), nn.alibi_bias(2, [0, 1, 2], [0, 1, 2])
    )
