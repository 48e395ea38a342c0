import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from minigpt_input import InputEmbedding, nn
from minigpt_input.errors import InputError
from minigpt_input.nn import Embedding, RowSparse, sum_by_row
from minigpt_input.nn.positions import POSITION_SCHEMES
from minigpt_input.testing import check_gradients, id_batches

VOCAB, DIM, CONTEXT = 11, 6, 10
seeds = st.integers(0, 2**32)


def embedding_of(positions="learned", **options):
    return InputEmbedding(VOCAB, DIM, CONTEXT, positions, dtype=np.float64, **options)


def normal(seed, *shape):
    return np.random.default_rng(seed).standard_normal(shape)


@given(id_batches(VOCAB), seeds)
def test_lookup_is_a_one_hot_product(ids, seed):
    weight = normal(seed, VOCAB, DIM)
    np.testing.assert_array_equal(Embedding(weight)(ids), np.eye(VOCAB)[ids] @ weight)


@given(id_batches(VOCAB), seeds)
def test_gradients_are_the_transposed_one_hot_product(ids, seed):
    upstream = normal(seed, *ids.shape, DIM)
    gradients = embedding_of().backward(ids, upstream)
    places = np.broadcast_to(np.arange(ids.shape[1]), ids.shape)
    for name, size, used in (("token.weight", VOCAB, ids), ("position.weight", CONTEXT, places)):
        expected = np.eye(size)[used.ravel()].T @ upstream.reshape(-1, DIM)
        np.testing.assert_allclose(gradients[name], expected, atol=1e-12)
        assert sorted(gradients[name].rows) == sorted(set(used.ravel()))


@given(id_batches(VOCAB), st.sampled_from(POSITION_SCHEMES), st.integers(0, 2), seeds)
def test_gradients_match_finite_differences(ids, positions, placing, seed):
    embedding = embedding_of(positions, dropout=0.3)
    explicit = np.random.default_rng(seed).integers(CONTEXT, size=ids.shape)
    keywords = [{"offset": 2}, {"position_ids": explicit}, {"position_ids": explicit[0]}][placing]
    errors = check_gradients(
        lambda: embedding(ids, dropout_seed=seed, **keywords),
        lambda upstream: embedding.backward(ids, upstream, dropout_seed=seed, **keywords),
        embedding.parameters(),
        samples=8,
    )
    assert max(errors.values()) < 1e-5


@pytest.mark.parametrize("n_rows", [1, 256, 257, 65_536, 65_537, 200_000])
def test_sum_by_row_equals_add_at(n_rows):
    rows = n_rows - 1 - (np.random.default_rng(0).zipf(1.3, 3000) - 1) % n_rows
    values, expected = normal(1, 3000, 2), np.zeros((n_rows, 2))
    np.add.at(expected, rows, values)
    np.testing.assert_allclose(sum_by_row(rows, values, n_rows), expected, atol=1e-9)


def test_repeated_ids_add_up():
    gradient = embedding_of().backward([2, 2, 2], np.ones((3, DIM)))["token.weight"]
    assert gradient.rows.tolist() == [2]
    assert gradient.values.tolist() == [[3] * DIM]


@pytest.mark.parametrize("shape", [(1, 5000), (5000, 1)])
def test_float16_gradients_are_summed_in_float32(shape):
    embedding = InputEmbedding(3, 2, shape[1])
    gradients = embedding.backward(np.ones(shape, int), np.ones((*shape, 2), np.float16))
    assert gradients["token.weight"].dtype == np.float32
    assert gradients["token.weight"].values.tolist() == [[5000, 5000]]
    assert np.all(gradients["position.weight"].values == shape[0])


@pytest.mark.parametrize(
    ("ids", "keywords", "message"),
    [
        ([[1, -1]], {}, r"token ID -1 at index \(0, 1\)"),
        ([[VOCAB]], {}, "token ID 11 .* 0 to 10"),
        (np.array([2**63], np.uint64), {}, "9223372036854775808"),
        ([[1.0]], {}, "must be integers, not float64"),
        ([[True]], {}, "must be integers, not bool"),
        ([[0] * 11], {}, "11 tokens .* context of 10"),
        ([[0] * 3], {"offset": 8}, "offset 8"),
        ([[0]], {"offset": -1}, "offset"),
        ([[0]], {"position_ids": [10]}, "position ID 10"),
        ([[0]], {"position_ids": [1, 2]}, "position_ids must have shape"),
        ([[0]], {"position_ids": [1], "offset": 1}, "not both"),
        (3, {}, "time axis"),
    ],
)
def test_bad_ids_are_refused_in_both_directions(ids, keywords, message):
    with pytest.raises(InputError, match=message):
        embedding_of()(ids, **keywords)
    with pytest.raises(InputError, match=message):
        embedding_of().backward(ids, np.ones((*np.shape(ids), DIM)), **keywords)


def test_ragged_ids_and_misshapen_upstream_are_refused():
    with pytest.raises(InputError, match="pad the short ones"):
        embedding_of()([[1, 2], [3]])
    with pytest.raises(InputError, match=r"shape \(1, 2, 6\)"):
        embedding_of().backward([[1, 2]], np.ones((2, 1, DIM)))


@pytest.mark.parametrize(
    "option",
    [{"dim": 0}, {"positions": "x"}, {"dropout": 1}, {"dtype": np.float16}, {"padding_idx": 3}],
)
def test_bad_settings_are_named(option):
    with pytest.raises(InputError, match=next(iter(option))):
        InputEmbedding(**{"vocab_size": 3, "dim": 2, "context_size": 2} | option)


def test_an_empty_batch_has_a_zero_gradient():
    ids = np.empty((0, 4), int)
    gradients = embedding_of().backward(ids, embedding_of()(ids))
    assert not any(np.asarray(gradient).any() for gradient in gradients.values())


def test_backward_keeps_no_state():
    embedding, upstream = embedding_of(dropout=0.5), normal(0, 2, DIM)
    expected = embedding.backward([1, 2], upstream, offset=1, dropout_seed=1)
    embedding([1, 2], offset=1, dropout_seed=1)
    embedding([7, 8, 9], dropout_seed=2)
    for name, gradient in embedding.backward([1, 2], upstream, offset=1, dropout_seed=1).items():
        np.testing.assert_array_equal(gradient, expected[name])


def test_positions_follow_the_offset_or_the_ids():
    embedding = embedding_of()
    expected = embedding.token.weight[[4, 5]] + embedding.position.weight[[3, 4]]
    np.testing.assert_array_equal(embedding([4, 5], offset=3), expected)
    np.testing.assert_array_equal(embedding([5, 4], position_ids=[4, 3]), expected[::-1])


@pytest.mark.parametrize("dim", [6, 7])
def test_sinusoids_follow_the_paper(dim):
    embedding = InputEmbedding(1, dim, 50, "sinusoidal", padding_idx=0, dtype=np.float64)
    for (position, column), value in np.ndenumerate(embedding([0] * 50)):
        wave = math.cos if column % 2 else math.sin
        expected = wave(position / 10000 ** (2 * (column // 2) / dim))
        assert value == pytest.approx(expected / math.sqrt(dim))
    assert list(embedding.parameters()) == ["token.weight"]


def test_only_new_embeddings_scale_their_sinusoids(tmp_path):
    full_size = InputEmbedding(5, 16, 4, "sinusoidal", sinusoid_scale=1.0)
    full_size.save(tmp_path)
    wrapped = InputEmbedding.from_tables(full_size.parameters(), 4, "sinusoidal")
    for embedding in (InputEmbedding.from_pretrained(tmp_path), wrapped):
        np.testing.assert_array_equal(embedding.position.weight, nn.sinusoidal_table(4, 16))


def test_the_padding_row_is_zero_and_gets_no_gradient():
    embedding = embedding_of(padding_idx=2)
    assert not embedding.token.weight[2].any()
    assert embedding.backward([2, 3], np.ones((2, DIM)))["token.weight"].rows.tolist() == [3]


def test_dropout_needs_a_seed_and_keeps_the_mean():
    embedding, ids = InputEmbedding(5, 100, 100, dropout=0.25), np.ones(100, int)
    factors = embedding(ids, dropout_seed=0) / embedding(ids)
    assert np.mean(factors == 0) == pytest.approx(0.25, abs=0.02)
    np.testing.assert_allclose(factors[factors != 0], 4 / 3, rtol=1e-6)
    assert not np.array_equal(embedding(ids, dropout_seed=0), embedding(ids, dropout_seed=1))


def test_growing_keeps_old_rows_and_starts_new_ones_at_the_mean():
    embedding = embedding_of()
    old = embedding.token.weight.copy()
    embedding.grow(VOCAB + 2)
    np.testing.assert_allclose(embedding.token.weight, [*old, old.mean(0), old.mean(0)])
    with pytest.raises(InputError, match="at least 13"):
        embedding.grow(VOCAB)


def test_sparse_arithmetic_equals_dense():
    a = RowSparse(np.array([3, 0]), normal(0, 2, 2), 5)
    b = RowSparse(np.array([4, 3]), normal(1, 2, 2), 5)
    expected = np.asarray(a) * 2 + np.asarray(b)
    assert isinstance(2 * a + b, RowSparse)
    np.testing.assert_allclose(2 * a + b, expected)
    np.testing.assert_allclose(a * 2 + np.asarray(b), expected)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, np.int8])
def test_sum_by_row_of_rare_and_common_rows_in_several_blocks(dtype):
    generator = np.random.default_rng(0)
    rows = generator.permutation(np.repeat(np.arange(133), [300, 32, 31] + [3] * 90 + [1] * 40))
    values = generator.integers(-9, 9, (2, 500, len(rows))).astype(dtype).T  # not contiguous
    expected = np.zeros((133, 500, 2))
    np.add.at(expected, rows, values.astype(np.float64))
    np.testing.assert_array_equal(sum_by_row(rows, values, 133), expected)


def test_a_gradient_outlives_its_upstream_array():
    upstream = np.ones((3, DIM))
    gradient = Embedding(normal(0, VOCAB, DIM)).backward([1, 2, 3], upstream)
    upstream[:] = 0
    assert gradient.values.all()


@pytest.mark.parametrize(("std", "expected"), [(None, 0.02), (0.5, 0.5)])
def test_the_standard_deviation_of_both_tables(std, expected):
    for table in InputEmbedding(200, 50, 200, std=std).parameters().values():
        assert table.std() == pytest.approx(expected, rel=0.05)
