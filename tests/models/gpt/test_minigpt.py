import numpy as np
import pytest

from minigpt_input import MiniGPT
from minigpt_input.errors import InputError
from minigpt_input.models.sampling import choose_token
from minigpt_input.nn.positions import POSITION_SCHEMES
from minigpt_input.testing import check_gradients

IDS = np.array([[1, 4, 4, 0, 9], [4, 2, 7, 7, 3]])
TARGETS = np.array([[4, 4, 0, 9, 2], [2, 7, 7, 3, 3]])
schemes = pytest.mark.parametrize("positions", POSITION_SCHEMES)


def lively_model(positions="learned", **options):
    """Fresh weights are so small that attention is nearly even, which would hide mistakes."""
    model = MiniGPT(10, 8, 8, n_layers=2, n_heads=2, positions=positions, dtype=float, **options)
    generator = np.random.default_rng(0)
    for weight in model.parameters().values():
        weight += generator.normal(0, 0.4, weight.shape)
    return model


@schemes
@pytest.mark.parametrize("keywords", [{"offset": 2}, {"position_ids": IDS % 8, "dropout_seed": 1}])
def test_backward_matches_finite_differences(positions, keywords):
    model = lively_model(positions, dropout=0.2)
    errors = check_gradients(
        lambda: model(IDS, **keywords),
        lambda upstream: model.backward(IDS, upstream, **keywords),
        model.parameters(),
        samples=3,
    )
    assert max(errors.values()) < 1e-5


def test_the_loss_and_its_gradients_match_autograd():
    pytest.importorskip("torch")
    from benchmarks.torch_gpt import TorchGPT

    model = lively_model()
    reference, targets = TorchGPT(model), np.where(TARGETS == 7, -100, TARGETS)
    expected = reference.loss(IDS, targets)
    expected.backward()
    loss, gradients = model.loss_and_gradients(IDS, targets)
    assert loss == pytest.approx(expected.item(), rel=1e-12)
    for name, tensor in reference.weights.items():
        np.testing.assert_allclose(gradients[name], tensor.grad.numpy(), atol=1e-12, err_msg=name)


@schemes
def test_float32_stays_float32(positions):
    model = MiniGPT(10, 8, 8, n_heads=2, positions=positions)
    gradients = model.backward(IDS, np.ones((2, 5, 10)))
    assert {array.dtype.name for array in [model(IDS), *gradients.values()]} == {"float32"}


@schemes
def test_a_token_sees_neither_the_future_nor_other_sequences(positions):
    model = lively_model(positions)
    np.testing.assert_allclose(model(IDS)[1, :3], model(IDS[1, :3]), atol=1e-12)


@schemes
def test_only_relative_schemes_ignore_a_shift(positions):
    model = lively_model(positions)
    shifted, spread = model(IDS, offset=3), model(IDS, position_ids=[0, 2, 4, 6, 7])
    assert np.allclose(shifted, model(IDS)) == (positions in ("rope", "alibi", "none"))
    assert np.allclose(spread, model(IDS)) == (positions == "none")


@schemes
def test_cached_generation_equals_reading_everything_again(positions):
    model, tokens, generator = lively_model(positions), [3, 1], np.random.default_rng(5)
    for _ in range(20):  # well past the context
        tokens.append(choose_token(model(tokens[-8:])[-1], 1.5, 6, generator))
    assert model.generate([3, 1], 20, temperature=1.5, top_k=6, seed=5) == tokens[2:]
    assert len(set(tokens[2:])) > 2


def test_generation_follows_the_seed_and_stops_at_the_stop_token():
    model = lively_model()
    tokens = model.generate([1], 20, temperature=3)
    assert tokens != model.generate([1], 20, temperature=3, seed=1)
    stopped = model.generate([1], 20, temperature=3, stop_token=tokens[5])
    assert stopped == tokens[: tokens.index(tokens[5])]


@pytest.mark.parametrize(
    ("temperature", "top_k", "weights"),
    [
        (1, None, [1, 4, 2, 3]),
        (0.5, 99, [1, 16, 4, 9]),
        (1, 2, [0, 4, 0, 3]),
        (0, None, [0, 1, 0, 0]),
        (1e-320, None, [0, 1, 0, 0]),
    ],
)
def test_tokens_are_drawn_with_the_right_odds(temperature, top_k, weights):
    generator, logits = np.random.default_rng(0), np.log([1, 4, 2, 3]) + 1000
    draws = [choose_token(logits, temperature, top_k, generator) for _ in range(3000)]
    shares = np.bincount(draws, minlength=4) / 3000
    np.testing.assert_allclose(shares, np.divide(weights, sum(weights)), atol=0.03)


def test_evaluate_weighs_batches_by_their_targets():
    model, targets = lively_model(), np.where(TARGETS == 7, -100, TARGETS)
    whole, _ = model.loss_and_gradients(IDS, targets)
    assert model.evaluate(zip(IDS, targets, strict=True)) == pytest.approx(whole)


def test_a_grown_vocabulary_keeps_the_old_logits():
    model = lively_model()
    before = model(IDS)
    model.embedding.grow(12)
    np.testing.assert_allclose(model(IDS)[..., :10], before)
    np.testing.assert_allclose(model(IDS)[..., 11], before.mean(axis=-1))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda model: MiniGPT(5, 10, 4, n_heads=4), "multiple of the 4 heads"),
        (lambda model: MiniGPT(5, 12, 4, positions="rope"), "even head size"),
        (lambda model: MiniGPT(5, 8, 4, n_layers=0), "n_layers"),
        (lambda model: model([]), "at least one token"),
        (lambda model: model([0] * 9), "context of 8"),
        (lambda model: model.evaluate([]), "no targets"),
        (lambda model: model.generate([], 1), "at least one ID"),
        (lambda model: model.generate(IDS, 1), "one flat"),
        (lambda model: model.generate("text", 1), "integers"),
        (lambda model: model.generate([1], -1), "max_new_tokens"),
        (lambda model: model.generate([1], 1, top_k=0), "top_k"),
        (lambda model: model.generate([1], 1, temperature=-1), "temperature"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake(lively_model())
