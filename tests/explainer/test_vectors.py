import json

import numpy as np
import pytest

import minigpt_input as mi
from minigpt_input.errors import InputError
from minigpt_input.explainer import explain_vectors
from minigpt_input.nn.positions import POSITION_SCHEMES
from tests.explainer.samples import small_tokenizer

TEXT = "newest low lower low low"


@pytest.mark.parametrize("positions", POSITION_SCHEMES)
def test_the_numbers_are_those_of_plain_loops(positions):
    tokenizer = small_tokenizer()
    ids = tokenizer.encode(TEXT)
    embedding = mi.InputEmbedding(300, 6, 20, positions, dropout=0.5, padding_idx=ids[0])
    upstream = np.random.default_rng(0).normal(size=(len(ids), 6))
    trace = explain_vectors(tokenizer, TEXT, embedding, upstream=upstream)

    gradient = np.zeros((300, 6))
    for place, token_id in enumerate(ids):
        added = embedding.position.weight[place] if embedding.position else 0
        assert trace.inputs[place] == pytest.approx(embedding.token.weight[token_id] + added)
        gradient[token_id] += upstream[place]
    gradient[ids[0]] = 0  # the padding row
    assert trace.rows == sorted(set(ids))
    assert trace.token_gradient == pytest.approx(gradient[trace.rows], abs=1e-6)
    if positions == "learned":
        assert trace.position_gradient == pytest.approx(upstream, abs=1e-6)
    else:
        assert trace.position_gradient is None
    assert json.loads(json.dumps(trace.to_dict()))["ids"] == ids


def test_in_the_terminal():
    words = mi.WordTokenizer.train("a b", special_tokens=[])
    tables = {
        "token.weight": np.array([[1.0], [2.0]]),
        "position.weight": np.array([[0.1], [0.2], [0.3]]),
    }
    lines = str(
        explain_vectors(words, "b a b", mi.InputEmbedding.from_tables(tables, 3))
    ).splitlines()
    start = lines.index(
        "The sum is the model's input. b now has another vector at each of its positions."
    )
    assert lines[start + 2 : start + 5] == [
        "       0   2.1000  b  ID 1",
        "       1   1.2000  a  ID 0",
        "       2   2.3000  b  ID 1",
    ]
    assert lines[-3:-1] == ["       0   1.0000  a  from 1", "       1   2.0000  b  from 0 + 2"]


def test_weights_that_diverged_are_still_shown():
    embedding = mi.InputEmbedding(300, 2, 20)
    embedding.token.weight[:] = np.nan, np.inf
    trace = explain_vectors(small_tokenizer(), "low", embedding)
    assert "nan     inf" in str(trace)
    assert '["nan","inf"]' in trace.to_html()


def test_what_is_refused():
    tokenizer, embedding = small_tokenizer(), mi.InputEmbedding(300, 4, 3)
    with pytest.raises(InputError, match="limit is 256 tokens"):
        explain_vectors(tokenizer, "low " * 300)
    with pytest.raises(InputError, match="context of 3"):
        explain_vectors(tokenizer, TEXT, embedding)
    with pytest.raises(InputError, match="dim is for random weights"):
        explain_vectors(tokenizer, "low", embedding, dim=4)
    with pytest.raises(InputError, match="must be an InputEmbedding"):
        explain_vectors(tokenizer, "low", np.zeros((300, 4)))
    embedding.record_tokenizer(mi.BPETokenizer.train("other", 257))
    with pytest.raises(InputError, match="another tokenizer"):
        explain_vectors(tokenizer, "low", embedding)
