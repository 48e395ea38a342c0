import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from minigpt_input import InputEmbedding
from minigpt_input.errors import InputError
from minigpt_input.nn import Embedding, TorchGenerator

torch = pytest.importorskip("torch")


def assert_close(ours, theirs):
    np.testing.assert_allclose(ours, theirs.detach().numpy(), rtol=1e-5, atol=2e-6)


@given(st.integers(0, 2**64 - 1), st.lists(st.integers(0, 50), min_size=1, max_size=8))
def test_successive_draws_of_any_size_equal_torchs(seed, sizes):
    generator = TorchGenerator(seed)
    torch.manual_seed(seed)
    for size in sizes:
        assert_close(generator.standard_normal((size,)), torch.randn(size))


@pytest.mark.parametrize(("vocab_size", "dim"), [(2, 3), (6, 3), (5003, 37)])
def test_an_input_embedding_is_two_torch_layers(vocab_size, dim):
    ours = InputEmbedding(vocab_size, dim, 4, padding_idx=1, seed=TorchGenerator(123))
    torch.manual_seed(123)
    assert_close(ours.token.weight, torch.nn.Embedding(vocab_size, dim, padding_idx=1).weight)
    assert_close(ours.position.weight, torch.nn.Embedding(4, dim).weight)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_standard_deviation_is_that_of_torchs_normal(dtype):
    table = Embedding.random(9, 5, seed=TorchGenerator(7), std=0.02, dtype=dtype)
    torch.manual_seed(7)
    assert_close(table.weight, torch.empty(9, 5).normal_(std=0.02))
    assert table.weight.dtype == dtype


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.float16, torch.bfloat16])
def test_a_torch_weight_is_copied_and_torch_ids_work(dtype):
    layer, ids = torch.nn.Embedding(6, 3, dtype=dtype), torch.tensor([[2, 3, 2]])
    table = Embedding(layer.weight)
    assert_close(table(ids), layer(ids).double())
    assert_close(np.asarray(table.backward(ids, layer(ids)))[2], 2 * layer.weight[2].double())
    table.weight[:] = 0
    assert layer.weight.any()


@pytest.mark.parametrize(
    ("mistake", "remedy"),
    [
        (lambda: Embedding(6, 3), r"write Embedding.random\(6, 3, seed=0\)"),
        (lambda: Embedding(num_embeddings=6, embedding_dim=3), "write Embedding.random"),
        (lambda: InputEmbedding(6, output_dim=3, context_size=4), "pass dim"),
        (lambda: Embedding((6, 3)), "write Embedding.random"),
        (lambda: Embedding(torch.nn.Embedding(6, 3)), r"the layer's \.weight"),
        (lambda: Embedding([[1, 2]]), r"pass np.asarray\(table, np.float32\)"),
        (lambda: Embedding([[1.0], [1.0, 2.0]]), "equally long"),
        (lambda: Embedding.random(6, 3, seed=torch.manual_seed(5)), r"nn.TorchGenerator\(5\)"),
        (lambda: Embedding.random(6, 3, seed=0, dtype=torch.float32), "NumPy's float32"),
        (lambda: Embedding.random(6, 3, seed=0, std=-1), "std must be"),
        (lambda: Embedding.random(6, 3, seed=0)("tea"), "encode first"),
    ],
)
def test_a_literal_translation_says_what_to_write(mistake, remedy):
    with pytest.raises(InputError, match=remedy):
        mistake()
