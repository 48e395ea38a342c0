"""A tensor from a user's model gives what an array of the same values gives."""

import numpy as np
import pytest

import minigpt_input as mi
from minigpt_input import nn
from minigpt_input.measure import plot_positions, under_trained_tokens
from minigpt_input.models.ngram_counts import ngrams
from minigpt_input.models.vectors.word_vectors import WordVectors

torch = pytest.importorskip("torch")
from tests.torch_backend.devices import devices  # noqa: E402

BYTES = mi.BPETokenizer.train("", 257)
EMBEDDING = mi.InputEmbedding(257, 4, 257)
WORDS = [f"word{row}" for row in range(257)]

USES_OF_IDS = {
    "decode": BYTES.decode,
    "decode a list of 0-D tensors": lambda ids: BYTES.decode(list(ids)),
    "decode_batch": lambda ids: BYTES.decode_batch(ids.reshape(2, -1)),
    "decode_stream": lambda ids: "".join(BYTES.decode_stream(ids)),
    "loader": lambda ids: list(mi.DataLoader(ids, 2, batch_size=1, shuffle=False)),
    "embedding": EMBEDDING,
    "position IDs": lambda ids: EMBEDDING(ids, position_ids=ids),
    "ngrams": lambda ids: ngrams(ids, 2),
}


def after_a_step(gradient):
    parameters = {"weight": np.ones(gradient.shape, np.float32)}
    nn.SGD(parameters, 0.5).step({"weight": gradient})
    return parameters


USES_OF_A_TABLE = {
    "table": lambda table: nn.Embedding(table).weight,
    "upstream": lambda table: np.asarray(EMBEDDING.token.backward(np.arange(257), table)),
    "logits": lambda table: nn.cross_entropy(table, [1] * 257),
    "gradient": after_a_step,
    "word vectors": lambda table: WordVectors(WORDS, table).nearest(table[7]),
    "token vectors": lambda table: WordVectors.from_table(table, BYTES).vectors,
    "under-trained tokens": lambda table: under_trained_tokens(BYTES, table),
}


@devices
@pytest.mark.parametrize("use", USES_OF_IDS.values(), ids=USES_OF_IDS)
def test_ids(device, use):
    ids = np.array(BYTES.encode("naïve"))
    np.testing.assert_equal(use(torch.tensor(ids, device=device)), use(ids))


@devices
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("use", USES_OF_A_TABLE.values(), ids=USES_OF_A_TABLE)
def test_a_parameter(device, dtype, use):
    # Eighths are exact in bfloat16.
    table = np.random.default_rng(0).integers(1, 99, (257, 4)).astype(np.float32) / 8
    parameter = torch.nn.Parameter(torch.tensor(table, dtype=dtype, device=device))
    np.testing.assert_equal(use(parameter), use(table))


@devices
def test_a_plot_of_a_parameter(device):
    pytest.importorskip("matplotlib")
    figure = plot_positions(torch.nn.Parameter(torch.eye(3, device=device)))
    np.testing.assert_array_equal(figure.axes[0].images[0].get_array(), np.eye(3))
