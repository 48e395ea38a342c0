"""A model that is no Transformer gets the same loop, checkpoints, evaluation and sampler."""

import inspect

import numpy as np
import pytest

from minigpt_input import DataLoader, InputEmbedding, MiniGPT, nn
from minigpt_input.errors import FormatError, InputError
from minigpt_input.models.language_model import LanguageModel


class Bigram(LanguageModel):
    """Each token's vector is the logits of the next."""

    def __init__(self):
        self.embedding, self.weights, self.origin = InputEmbedding(5, 5, 4, "none"), {}, "seed 0"

    def __call__(self, ids):
        return self.embedding(ids)

    def loss_and_gradients(self, ids, targets, *, dropout_seed=None):
        loss, d_logits = nn.cross_entropy(self(ids), targets)
        return loss, self.embedding.backward(ids, d_logits)

    def reader(self):
        return lambda unread: self(unread[-1:])[0]

    def architecture(self):
        return {}


def loader():
    return DataLoader(np.arange(41) % 5, 4, batch_size=2)


def test_it_learns_resumes_and_samples(tmp_path):
    def interrupt(history):
        raise KeyboardInterrupt

    options = {"learning_rate": 0.3, "accumulation": 2, "report_every": 7}
    expected = Bigram().fit(loader(), 30, **options)
    with pytest.raises(KeyboardInterrupt):
        Bigram().fit(loader(), 30, checkpoint=tmp_path, on_report=interrupt, **options)
    model = Bigram()
    assert model.fit(loader(), 30, checkpoint=tmp_path, **options) == expected
    assert model.evaluate(loader()) < 0.1
    assert model.generate([3], 4, temperature=0) == [4, 0, 1, 2]
    with pytest.raises(FormatError, match="cannot resume"):
        MiniGPT(5, 5, 4, n_heads=1, positions="none").fit(loader(), 30, checkpoint=tmp_path)


def test_a_stop_token_is_an_id_not_its_text():
    with pytest.raises(InputError, match="stop_token"):
        Bigram().generate([3], 4, stop_token="<|endoftext|>")


@pytest.mark.parametrize("name", ["__call__", "backward", "loss_and_gradients", "fit", "generate"])
def test_help_shows_every_keyword(name):
    parameters = inspect.signature(getattr(MiniGPT, name)).parameters.values()
    assert all(each.kind is not each.VAR_KEYWORD for each in parameters)
