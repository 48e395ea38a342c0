"""Each layer against finite differences, and against torch's own function and its autograd."""

from functools import partial

import numpy as np
import pytest

from minigpt_input import nn
from minigpt_input.errors import InputError
from minigpt_input.nn.attention import QUERY_GROUP
from minigpt_input.testing import check_gradients

HEADS = 3
LONG = 2 * QUERY_GROUP + 3


def normal(*shapes):
    generator = np.random.default_rng(0)
    return [generator.standard_normal(shape) for shape in shapes]


def torch_attention(torch, packed, positions, position_ids):
    time = packed.shape[1]
    q, k, v = packed.unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
    places = torch.tensor(np.arange(time)[None] if position_ids is None else position_ids).double()
    bias = torch.full((time, time), -torch.inf).triu(1).double()
    if positions == "alibi":
        slopes = torch.tensor([2**-4, 2**-8, 2**-2])[:, None, None]
        bias = bias - slopes * (places[:, None, :, None] - places[:, None, None, :]).abs()
    if positions == "rope":
        speeds = 10000 ** -(torch.arange(0, q.shape[-1], 2).double() / q.shape[-1])
        cos, sin = (wave(places[:, None, :, None] * speeds) for wave in (torch.cos, torch.sin))
        pairs = ((x[..., 0::2], x[..., 1::2]) for x in (q, k))
        q, k = (
            torch.stack([a * cos - b * sin, a * sin + b * cos], -1).flatten(-2) for a, b in pairs
        )
    heads = torch.nn.functional.scaled_dot_product_attention(q, k, v, bias)
    return heads.transpose(1, 2).flatten(2)


# name: (our layer, the shapes of its arguments, the same in torch)
LAYERS = {
    "linear": (nn.linear, [(2, 3, 4), (4, 5), (5,)], lambda torch, x, w, b: x @ w + b),
    "tied_head": (nn.tied_head, [(2, 3, 4), (7, 4)], lambda torch, x, table: x @ table.T),
    "layer_norm": (
        nn.layer_norm,
        [(2, 3, 5), (5,), (5,)],
        lambda torch, x, w, b: torch.nn.functional.layer_norm(x, (5,), w, b),
    ),
    "gelu": (
        nn.gelu,
        [(3, 20_000)],
        lambda torch, x: torch.nn.functional.gelu(x, approximate="tanh"),
    ),
}
for scheme in ("none", "rope", "alibi"):
    for label, length, ids in (
        ("short", 5, None),
        ("long", LONG, None),
        ("placed", 3, [[4, 6, 9], [2, 0, 1]]),
    ):
        options = {"positions": scheme, "position_ids": ids}
        LAYERS[f"attention-{scheme}-{label}"] = (
            partial(nn.causal_attention, n_heads=HEADS, **options),
            [(2, length, 3 * HEADS * 4)],
            partial(torch_attention, **options),
        )


@pytest.mark.parametrize("name", LAYERS)
def test_backward_matches_finite_differences(name):
    layer, shapes, _ = LAYERS[name]
    arrays = normal(*shapes)
    errors = check_gradients(
        lambda: layer(*arrays)[0],
        lambda upstream: dict(enumerate(layer(*arrays)[1](upstream))),
        dict(enumerate(arrays)),
        samples=12,
    )
    assert max(errors.values()) < 1e-5


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-11), (np.float32, 1e-4)])
@pytest.mark.parametrize("name", LAYERS)
def test_forward_and_backward_match_torch(name, dtype, tolerance):
    torch = pytest.importorskip("torch")
    layer, shapes, reference = LAYERS[name]
    tensors = [torch.tensor(array, requires_grad=True) for array in normal(*shapes)]
    expected = reference(torch, *tensors)
    (upstream,) = normal(expected.shape)
    expected.backward(torch.tensor(upstream))

    output, backward = layer(*(array.astype(dtype) for array in normal(*shapes)))
    ours = [output, *backward(upstream.astype(dtype))]
    for array, tensor in zip(ours, [expected.detach(), *(t.grad for t in tensors)], strict=True):
        assert array.dtype == dtype
        np.testing.assert_allclose(array, tensor.numpy(), rtol=0, atol=tolerance)


@pytest.mark.parametrize("positions", ["none", "rope", "alibi"])
def test_a_cache_gives_the_outputs_of_one_pass(positions):
    (packed,) = normal((2, LONG, 3 * HEADS * 4))
    attend = partial(nn.causal_attention, n_heads=HEADS, positions=positions)
    cache = nn.KeyValueCache(LONG)
    parts = [attend(part, cache=cache) for part in np.split(packed, [3, 4, LONG - 1], axis=1)]
    joined = np.concatenate([output for output, _ in parts], axis=1)
    np.testing.assert_allclose(joined, attend(packed)[0], atol=1e-12)
    with pytest.raises(InputError, match="do not fit"):
        attend(packed[:, :1], cache=cache)
    with pytest.raises(InputError, match="no backward pass"):
        parts[0][1](parts[0][0])


def test_huge_scores_do_not_overflow():
    (packed,) = normal((4, 6))
    assert np.isfinite(nn.causal_attention(packed.astype(np.float32) * 1e4, 1)[0]).all()


def test_rope_depends_on_distance_alone():
    query, key = normal((1, 8), (1, 8))
    scores = [
        (nn.rope(query, [a]) * nn.rope(key, [b])).sum() for a, b in ((5, 2), (93, 90), (5, 3))
    ]
    assert scores[0] == pytest.approx(scores[1])
    assert scores[0] != pytest.approx(scores[2])


@pytest.mark.parametrize("n_heads", [1, 6, 8, 12, 20])
def test_alibi_slopes_are_those_of_bloom(n_heads):
    torch = pytest.importorskip("torch")
    bloom = pytest.importorskip("transformers.models.bloom.modeling_bloom")
    expected = bloom.build_alibi_tensor(torch.ones(1, 2), n_heads, torch.float32)[:, 0, 1]
    np.testing.assert_allclose(nn.alibi_slopes(n_heads), expected.numpy(), rtol=1e-5)


TARGETS = np.array([[4, -100, 0], [1, 1, -100]])


def test_cross_entropy_matches_finite_differences():
    (logits,) = normal((2, 3, 5))
    errors = check_gradients(
        lambda: nn.cross_entropy(logits, TARGETS)[0],
        lambda upstream: {"logits": upstream * nn.cross_entropy(logits, TARGETS)[1]},
        {"logits": logits},
    )
    assert errors["logits"] < 1e-5


@pytest.mark.parametrize(("vocab", "scale"), [(5, 1), (5, 1e4), (20_000, 3)])
@pytest.mark.parametrize("ignore_index", [-100, 1])
def test_cross_entropy_matches_torch(vocab, scale, ignore_index):
    torch = pytest.importorskip("torch")
    logits = normal((6, vocab))[0] * scale
    logits[:, 2] = -np.inf  # a token that is ruled out
    targets = np.where(TARGETS < 0, ignore_index, TARGETS).ravel()
    tensor = torch.tensor(logits, requires_grad=True)
    expected = torch.nn.CrossEntropyLoss(ignore_index=ignore_index)(tensor, torch.tensor(targets))
    expected.backward()
    loss, gradient = nn.cross_entropy(logits, targets, ignore_index)
    assert loss == pytest.approx(expected.item(), rel=1e-12)
    np.testing.assert_allclose(gradient, tensor.grad.numpy(), atol=1e-12)


def test_cross_entropy_of_nothing_is_zero():
    loss, gradient = nn.cross_entropy(np.ones((2, 3)), [-100, -100])
    assert loss == 0
    assert not gradient.any()


@pytest.mark.parametrize(
    ("targets", "message"),
    [([0, 3], "target 3"), ([0, -1], "target -1"), ([0.0, 1.0], "integers"), ([0], "one target")],
)
def test_bad_targets_are_refused(targets, message):
    with pytest.raises(InputError, match=message):
        nn.cross_entropy(np.ones((2, 3)), targets)
