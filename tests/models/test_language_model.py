"""A model that is no Transformer gets the same loop, checkpoints, evaluation and sampler."""

import inspect
from itertools import islice

import numpy as np
import pytest

from minigpt_input import BPETokenizer, DataLoader, InputEmbedding, MiniGPT, nn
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


def test_bits_per_byte_count_the_text_behind_the_targets():
    tokenizer = BPETokenizer.train("héé héé", 259, special_tokens=["<|endoftext|>"])
    targets = [*tokenizer.encode("héé!"), tokenizer.eot_token]  # six bytes
    assert len(targets) < 7
    batch = [[0] * (len(targets) + 1)], [[*targets, -100]]
    model = MiniGPT(tokenizer.n_vocab, 8, 8, n_layers=1)
    history = model.fit([batch], 2, validation=iter([batch]), tokenizer=tokenizer)
    loss = model.evaluate(iter([batch]), tokenizer)
    assert loss.bits_per_byte == pytest.approx(loss * len(targets) / np.log(2) / 6)
    assert history.bits_per_byte == {2: loss.bits_per_byte}
    assert model.evaluate([batch]) == loss
    with pytest.raises(InputError, match="another tokenizer"):
        model.evaluate([batch], tokenizer.truncated(258))


def masked_batches(seed=0):
    generator = np.random.default_rng(seed)
    while True:
        x = generator.integers(5, size=(2, 4))
        yield x, np.where(generator.random(x.shape) < 0.5, -100, (x + 1) % 5)


def test_any_batches_resume_if_they_are_the_same(tmp_path):
    options = {"checkpoint": tmp_path, "report_every": 4, "warmup_steps": 0}
    expected = Bigram().fit(masked_batches(), 9, warmup_steps=0)
    with pytest.raises(InputError, match="ran out after 6"):
        Bigram().fit(islice(masked_batches(), 6), 9, **options)
    for other in (masked_batches(seed=1), loader()):
        with pytest.raises(FormatError, match="cannot resume"):
            Bigram().fit(other, 9, **options)
    assert Bigram().fit(masked_batches(), 9, **options) == expected


def test_accumulation_weighs_batches_by_their_counted_targets():
    batches = list(islice(masked_batches(), 3))
    whole = tuple(map(np.concatenate, zip(*batches, strict=True)))
    expected = Bigram().fit([whole], 4, learning_rate=0.1).losses
    losses = Bigram().fit(batches, 4, learning_rate=0.1, accumulation=3).losses
    assert losses == pytest.approx(expected, rel=1e-5)


def test_torch_batches_train_as_ours_do():
    torch = pytest.importorskip("torch")
    x, y = map(torch.tensor, next(masked_batches()))
    theirs = torch.utils.data.DataLoader(torch.utils.data.TensorDataset(x, y), batch_size=2)
    assert Bigram().fit(theirs, 3) == Bigram().fit([(x.tolist(), y.tolist())], 3)
