import numpy as np
import pytest

from minigpt_input import nn
from minigpt_input.errors import FormatError, InputError

SHAPE = (300, 200)  # more than one block


def gradients(count, sparse=True):
    generator = np.random.default_rng(0)
    for _ in range(count):
        rows = generator.choice(SHAPE[0], 200, replace=False)
        # Some values are as small as epsilon, so that its place in the formula shows.
        values = generator.standard_normal((200, SHAPE[1])) * np.logspace(-9, 0, SHAPE[1])
        gradient = nn.RowSparse(rows, values, SHAPE[0])
        yield gradient if sparse else np.asarray(gradient)


def table():
    return np.random.default_rng(1).standard_normal(SHAPE)


@pytest.mark.parametrize("sparse", [True, False])
@pytest.mark.parametrize(
    ("ours", "theirs", "options"),
    [
        (nn.SGD, "SGD", {}),
        (nn.SGD, "SGD", {"momentum": 0.9, "weight_decay": 0.1}),
        (nn.AdaGrad, "Adagrad", {}),
        (nn.AdamW, "AdamW", {}),
        (nn.AdamW, "AdamW", {"betas": (0.8, 0.9), "weight_decay": 0.3}),
        (nn.LazyAdam, "SparseAdam", {}),
    ],
)
def test_steps_match_torch(ours, theirs, options, sparse):
    torch = pytest.importorskip("torch")
    weight, tensor = table(), torch.tensor(table(), requires_grad=True)
    optimizer = ours({"w": weight}, 0.1, **options)
    reference = getattr(torch.optim, theirs)([tensor], 0.1, **options)
    for step, gradient in enumerate(gradients(5, sparse)):
        optimizer.learning_rate = reference.param_groups[0]["lr"] = 0.1 / (step + 1)
        tensor.grad = torch.tensor(np.asarray(gradient))
        if theirs == "SparseAdam":  # a dense gradient touches every row
            rows = torch.tensor(gradient.rows) if sparse else torch.arange(SHAPE[0])
            tensor.grad = torch.sparse_coo_tensor(
                rows[None], tensor.grad[rows], SHAPE, check_invariants=True
            )
        optimizer.step({"w": gradient})
        reference.step()
        np.testing.assert_allclose(weight, tensor.detach().numpy(), rtol=0, atol=1e-12)


def test_lazy_adam_leaves_other_rows_alone():
    weight = table()
    optimizer = nn.LazyAdam({"w": weight})
    for gradient in gradients(3):
        before = weight.copy()
        optimizer.step({"w": gradient})
        assert set(np.flatnonzero((weight != before).any(axis=1))) == set(gradient.rows)


def test_no_decay_spares_the_named_parameters():
    weights = {"w": np.ones(1), "b": np.ones(1)}
    optimizer = nn.AdamW(weights, 0.1, weight_decay=0.5, no_decay=["b"])
    optimizer.step({"w": np.zeros(1), "b": np.zeros(1)})
    assert (weights["w"][0], weights["b"][0]) == (0.95, 1)


@pytest.mark.parametrize(("bad", "message"), [("x", "no parameter"), ("b", "has shape")])
def test_a_bad_gradient_changes_nothing(bad, message):
    weights = {"a": np.ones(2), "b": np.ones(3)}
    with pytest.raises(InputError, match=message):
        nn.SGD(weights).step({"a": np.ones(2), bad: np.ones(2)})
    assert weights["a"].tolist() == [1, 1]


def test_a_saved_optimizer_goes_on_as_the_original(tmp_path):
    *early, last = gradients(3)
    original = nn.AdamW({"w": table()}, 0.3)
    for gradient in early:
        original.step({"w": gradient})
    original.save(tmp_path / "state")
    loaded = nn.AdamW({"w": original.parameters["w"].copy()})
    loaded.load(tmp_path / "state")
    original.step({"w": last})
    loaded.step({"w": last})
    np.testing.assert_array_equal(loaded.parameters["w"], original.parameters["w"])


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (nn.LazyAdam({"w": np.ones(2)}), "AdamW, not LazyAdam"),
        (nn.AdamW({"v": np.ones(2)}), "other parameters"),
        (nn.AdamW({"w": np.ones(3)}), r"shape \(2,\)"),
    ],
)
def test_state_that_does_not_fit_is_refused(tmp_path, other, message):
    nn.AdamW({"w": np.ones(2)}, 0.5).save(tmp_path / "state")
    with pytest.raises(FormatError, match=message):
        other.load(tmp_path / "state")
    assert other.learning_rate == 1e-3


def test_a_grown_table_trains_as_if_it_had_always_been_large():
    small, large = nn.Embedding(table()), np.concatenate([table(), np.zeros((2, SHAPE[1]))])
    grown, reference = nn.LazyAdam({"w": small.weight}), nn.LazyAdam({"w": large})
    first, second = gradients(2)
    grown.step({"w": first})
    reference.step({"w": nn.RowSparse(first.rows, first.values, 302)})
    small.grow(302)
    grown.grow({"w": small.weight})
    large[300:] = small.weight[300:]
    for optimizer in (grown, reference):
        optimizer.step({"w": nn.RowSparse(np.arange(102, 302), second.values, 302)})
    np.testing.assert_array_equal(small.weight, large)


@pytest.mark.parametrize("max_norm", [1.0, 1e6])
def test_clipping_matches_torch(max_norm):
    torch = pytest.importorskip("torch")
    ours = {"sparse": next(gradients(1)), "dense": table()}
    tensors = [torch.zeros(SHAPE, dtype=torch.float64) for _ in ours]
    for tensor, gradient in zip(tensors, ours.values(), strict=True):
        tensor.grad = torch.tensor(np.asarray(gradient))
    expected = torch.nn.utils.clip_grad_norm_(tensors, max_norm).item()
    assert nn.clip_gradients(ours, max_norm) == pytest.approx(expected)
    for tensor, gradient in zip(tensors, ours.values(), strict=True):
        np.testing.assert_allclose(gradient, tensor.grad.numpy())


@pytest.mark.parametrize("kinds", ["ss", "sd", "ds", "dd"])
def test_accumulation_takes_any_mix_and_changes_no_input(kinds):
    dense = list(gradients(2, sparse=False))
    parts = [g if k == "s" else np.asarray(g) for g, k in zip(gradients(2), kinds, strict=True)]
    total = {}
    for part in parts:
        nn.accumulate(total, {"w": part}, 0.5)
    np.testing.assert_allclose(total["w"], (dense[0] + dense[1]) / 2)
    assert isinstance(total["w"], nn.RowSparse) == (kinds == "ss")
    np.testing.assert_array_equal([np.asarray(part) for part in parts], dense)


def test_the_schedule_rises_and_then_follows_torchs_cosine():
    torch = pytest.importorskip("torch")
    rates = [nn.warmup_cosine(step, 14, 2.0, warmup_steps=4, floor=0.2) for step in range(16)]
    assert rates[:4] + rates[14:] == [0.5, 1.0, 1.5, 2.0, 0.2, 0.2]
    optimizer = torch.optim.SGD([torch.zeros(1)], 2.0)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 10, 0.2)
    for rate in rates[4:14]:
        assert rate == pytest.approx(schedule.get_last_lr()[0])
        optimizer.step()
        schedule.step()
