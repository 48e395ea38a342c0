from functools import partial

import numpy as np
import pytest

from minigpt_input import InputEmbedding, nn
from minigpt_input.errors import InputError
from minigpt_input.nn.positions import POSITION_SCHEMES

torch = pytest.importorskip("torch")
from minigpt_input.torch_backend import cross_check, from_torch, to_torch  # noqa: E402
from tests.torch_backend.devices import devices, needs_gpu  # noqa: E402


def failed_stages(result):
    return [each.stage for each in result.comparisons if not each.passed]


@devices
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("positions", POSITION_SCHEMES)
@pytest.mark.parametrize("options", [{}, {"padding_idx": 3, "dropout": 0.2}])
def test_torch_agrees(device, dtype, positions, options):
    embedding = InputEmbedding(50, 16, 32, positions, dtype=dtype, **options)
    before = embedding.token.weight.copy()
    result = cross_check(embedding, device=device)
    assert result.device.startswith(device)
    assert len(result.comparisons) == 5
    assert failed_stages(result) == []
    assert result
    np.testing.assert_array_equal(embedding.token.weight, before)


@needs_gpu
def test_cuda_agrees_at_the_size_of_gpt2():
    assert failed_stages(cross_check(InputEmbedding(50257, 768, 1024), device="cuda")) == []


def last_write_wins(self, ids, upstream):
    rows, places = np.unique(ids, return_index=True)
    return nn.RowSparse(rows, upstream.reshape(ids.size, -1)[places], len(self.weight))


RIGHT = nn.Embedding.backward


@devices
@pytest.mark.parametrize(
    "wrong",
    [
        last_write_wins,
        lambda self, ids, upstream: RIGHT(self, ids, upstream) * 1.001,
        lambda self, ids, upstream: RIGHT(self, ids, upstream[::-1]),
        lambda self, ids, upstream: RIGHT(self, ids, upstream) * np.nan,
    ],
)
def test_a_wrong_gradient_fails(monkeypatch, device, wrong):
    monkeypatch.setattr(nn.Embedding, "backward", wrong)
    result = cross_check(InputEmbedding(50, 16, 32, "none"), device=device)
    assert not result
    assert failed_stages(result)[0] == "gradients"


def test_a_wrong_optimizer_fails(monkeypatch):
    monkeypatch.setattr(nn.AdamW, "_update", nn.LazyAdam._update)  # forgets the weight decay
    assert failed_stages(cross_check(InputEmbedding(50, 16, 32))) == ["AdamW step"]


@devices
@pytest.mark.parametrize("positions", POSITION_SCHEMES)
def test_a_module_trained_in_torch_comes_back(device, positions):
    original = InputEmbedding(9, 4, 6, positions, padding_idx=0, dropout=0.1, sinusoid_scale=0.5)
    module = to_torch(original, device).eval()
    ids = torch.tensor([[0, 8, 8]], device=device)
    module(ids).sum().backward()
    torch.optim.SGD(module.parameters(), 1.0).step()
    assert module.token.weight.device.type == device

    returned = from_torch(module)
    assert returned.settings() == original.settings()
    np.testing.assert_allclose(returned.token.weight[8], original.token.weight[8] - 2)
    expected = returned([[0, 8, 8]], offset=2)
    for keywords in ({"offset": 2}, {"position_ids": torch.arange(2, 5, device=device)}):
        np.testing.assert_array_equal(module(ids, **keywords).numpy(force=True), expected)
    with pytest.raises(InputError, match="offset"):
        module(ids, offset=4)


def test_a_missing_device_is_an_error(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    for use in (to_torch, cross_check):
        with pytest.raises(InputError, match="sees 0 CUDA devices"):
            use(InputEmbedding(2, 2, 2), device="cuda")
        with pytest.raises(InputError, match="not a device"):
            use(InputEmbedding(2, 2, 2), device="gpu")


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_the_check_works_where_gradients_are_off(mode):
    with mode():
        assert cross_check(InputEmbedding(50, 16, 32))
        assert not torch.is_grad_enabled()


@devices
@pytest.mark.parametrize("dtype", ["uint8", "uint16", "uint32", "uint64", "int16", "int32"])
def test_the_module_takes_every_integer_type_from_anywhere(device, dtype):
    embedding = InputEmbedding(9, 4, 6)
    ids, position_ids = np.array([0, 8, 8], dtype), np.array([[5, 0, 1]], dtype)
    module, expected = to_torch(embedding, device), embedding(ids, position_ids=position_ids)
    for convert in (partial(torch.tensor, device=device), torch.tensor, np.copy, np.ndarray.tolist):
        vectors = module(convert(ids), position_ids=convert(position_ids))
        np.testing.assert_array_equal(vectors.numpy(force=True), expected, strict=True)


@devices
@pytest.mark.parametrize("positions", ["learned", "rope"])
@pytest.mark.parametrize(
    ("ids", "position_ids", "message"),
    [
        ([[1, 2], [3, 4]], [[0], [1]], "must have shape"),
        ([[1, 2], [3, 4]], [0], "must have shape"),
        ([1, 2], [[0, 1], [0, 1]], "must have shape"),
        ([1, 2], [0, 6], "position ID 6"),
        ([1, -1], None, "token ID -1"),
        ([9], None, "token ID 9"),
        ([1.0], None, "must be integers"),
        ([True], None, "must be integers"),
        (1, None, "time axis"),
        ([0] * 7, None, "do not fit"),
    ],
)
def test_the_module_refuses_what_the_numpy_layer_does(
    device, positions, ids, position_ids, message
):
    embedding = InputEmbedding(9, 4, 6, positions)
    module, to_tensor = to_torch(embedding, device), partial(torch.tensor, device=device)
    for layer, convert in ((embedding, np.array), (module, to_tensor)):
        with pytest.raises(InputError, match=message):
            layer(convert(ids), position_ids=position_ids and convert(position_ids))
    # A bad ID that had reached a GPU would make every later call fail.
    np.testing.assert_array_equal(module([8]).numpy(force=True), embedding([8]))


@devices
def test_sparse_gradients_equal_ours(device):
    embedding, ids = InputEmbedding(9, 4, 6, padding_idx=0), [[0, 8, 8], [3, 8, 0]]
    module = to_torch(embedding, device, sparse=True)
    module(ids).sum().backward()
    for name, gradient in embedding.backward(ids, np.ones((2, 3, 4))).items():
        theirs = module.get_parameter(name).grad
        assert theirs.is_sparse
        np.testing.assert_array_equal(theirs.to_dense().numpy(force=True), np.asarray(gradient))


@devices
def test_the_checks_leave_the_module_in_one_graph(device):
    module = to_torch(InputEmbedding(9, 4, 6), device)
    ids = torch.tensor([[0, 8, 8]], device=device)
    assert torch.equal(torch.compile(module, fullgraph=True, backend="eager")(ids), module(ids))
