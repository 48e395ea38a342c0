"""The fixed-window network, the RNN, the LSTM and the GRU, and what the encoder-decoder shares."""

import json
from pathlib import Path

import numpy as np
import pytest

from minigpt_input import DataLoader, MiniGPT
from minigpt_input.errors import FormatError, InputError
from minigpt_input.models.model_kinds import load_model
from minigpt_input.models.recurrent.encoder_decoder import EncoderDecoder
from minigpt_input.models.recurrent.fixed_window import FixedWindowModel
from minigpt_input.models.recurrent.recurrent_model import RecurrentModel

CELLS = ["rnn", "lstm", "gru"]
LANGUAGE_MODELS = ["mlp", *CELLS]
ALL = [*LANGUAGE_MODELS, "attention", "fixed"]
FROZEN = Path(__file__).parent / "version_1"


def small_model(kind, **options):
    options = {"hidden_size": 4} | options
    if kind == "mlp":
        return FixedWindowModel(7, 3, 5, window=3, n_layers=2, **options)
    if kind in CELLS:
        return RecurrentModel(7, 3, 5, cell=kind, n_layers=2, **options)
    return EncoderDecoder(7, 3, 5, context=kind, **options)


def batch_for(kind):
    if kind in LANGUAGE_MODELS:
        return [[1, 2, 1, 6, 0], [3, 3, 4, 5, 2]], [[2, 1, 6, 0, 4], [3, -100, 5, 2, -100]]
    return [[1, 2, 1, 7], [3, 7, 9, 9]], [[2, 7, -100], [3, 5, 7]]  # 7 is EOS, and 9 padding


def with_random_biases(model):
    generator = np.random.default_rng(0)
    for weight in model.parameters().values():
        weight += generator.normal(0, 0.3, weight.shape)
    return model


@pytest.mark.parametrize("kind", ALL)
def test_gradients_match_finite_differences(kind):
    model = with_random_biases(small_model(kind, dtype=float, dropout=0.2))

    def loss_and_gradients():
        return model.loss_and_gradients(*batch_for(kind), dropout_seed=1)

    _, gradients = loss_and_gradients()
    assert gradients.keys() == model.parameters().keys()
    generator = np.random.default_rng(0)
    for name, weight in model.parameters().items():
        for direction in generator.normal(0, 1e-6, (3, *weight.shape)):
            weight += direction
            above = loss_and_gradients()[0]
            weight -= 2 * direction
            below = loss_and_gradients()[0]
            weight += direction
            expected = np.vdot(np.asarray(gradients[name]), direction)
            assert (above - below) / 2 == pytest.approx(expected, rel=1e-6, abs=1e-14), name


@pytest.mark.parametrize("cell", CELLS)
def test_outputs_and_gradients_equal_torchs(cell):
    pytest.importorskip("torch")
    from benchmarks.torch_recurrent import TorchRecurrent, in_torch_layout

    model, (x, y) = with_random_biases(small_model(cell, dtype=float)), batch_for(cell)
    reference = TorchRecurrent(model)
    np.testing.assert_allclose(model(x), reference(x).detach(), rtol=0, atol=1e-12)
    reference.loss(x, y).backward()
    gradients = in_torch_layout(model.loss_and_gradients(x, y)[1])
    for name, weight in reference.named_parameters():
        np.testing.assert_allclose(gradients[name], weight.grad, rtol=0, atol=1e-12, err_msg=name)


@pytest.mark.parametrize("kind", ALL)
def test_float32_stays_float32(kind):
    _, gradients = small_model(kind).loss_and_gradients(*batch_for(kind))
    assert {gradient.dtype.name for gradient in gradients.values()} == {"float32"}


@pytest.mark.parametrize("kind", LANGUAGE_MODELS)
def test_the_carried_state_equals_reading_everything_again(kind):
    model = with_random_biases(small_model(kind, dtype=float))
    ids, read = np.random.default_rng(0).integers(7, size=20).tolist(), model.reader()
    logits = [read(ids[:12]), *(read([token]) for token in ids[12:])]  # the context is 5
    np.testing.assert_allclose(logits, model(ids)[11:], atol=1e-12)


@pytest.mark.parametrize("kind", LANGUAGE_MODELS)
def test_it_learns_what_depends_on_two_tokens(kind):
    model = small_model(kind, hidden_size=16)
    loader = DataLoader(np.tile([1, 0, 2, 0, 3, 0], 9), 5, batch_size=6, stride=1)
    model.fit(loader, 100, learning_rate=0.03)
    assert model.generate([1, 0], 3, temperature=0) == [2, 0, 3]


def fit(model, kind, steps, **options):
    x, y = map(np.array, batch_for(kind))
    return model.fit([(x, y), (x[:1], y[:1]), (x[1:], y[1:])], steps, report_every=2, **options)


def interrupt(history):
    raise KeyboardInterrupt


@pytest.mark.parametrize("kind", ALL)
def test_a_resumed_run_equals_an_unbroken_one(kind, tmp_path):
    unbroken, resumed = small_model(kind, dropout=0.2), small_model(kind, dropout=0.2)
    with pytest.raises(KeyboardInterrupt):
        fit(small_model(kind, dropout=0.2), kind, 7, checkpoint=tmp_path, on_report=interrupt)
    assert fit(resumed, kind, 7, checkpoint=tmp_path) == fit(unbroken, kind, 7)
    for model in (resumed, type(resumed).from_pretrained(tmp_path)):
        np.testing.assert_equal(model.parameters(), unbroken.parameters())


@pytest.mark.parametrize("kind", ALL)
def test_checkpoints_of_version_1_load_and_resume(kind, tmp_path):
    """Each was stopped after 2 of 4 steps. losses.json has those of the unbroken run."""
    expected = json.loads((FROZEN / "losses.json").read_text())[kind]
    (path := tmp_path / "copy").write_bytes((FROZEN / f"{kind}.safetensors").read_bytes())
    model = type(small_model(kind)).from_pretrained(path)
    x, y = batch_for(kind)
    assert model.loss(x[1:], y[1:]) == pytest.approx(expected[2], rel=1e-5)
    assert fit(model, kind, 4, checkpoint=path).losses == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("kind", ALL)
def test_divergence_keeps_the_last_checkpoint(kind, tmp_path):
    model, saved = small_model(kind), []

    def wreck(history):
        saved.append((tmp_path / "model.safetensors").read_bytes())
        model.weights["head.bias"][0] = np.nan

    with pytest.raises(InputError, match="diverged at step 3"):
        fit(model, kind, 5, checkpoint=tmp_path, on_report=wreck)
    assert [(tmp_path / "model.safetensors").read_bytes()] == saved


def test_a_file_of_another_kind_is_named(tmp_path):
    fit(small_model("gru"), "gru", 1, checkpoint=tmp_path)
    assert load_model(tmp_path).kind == "gru"
    with pytest.raises(FormatError, match="its model is gru, not lstm"):
        fit(small_model("lstm"), "lstm", 2, checkpoint=tmp_path)
    for family in (MiniGPT, FixedWindowModel, EncoderDecoder):
        with pytest.raises(FormatError, match="of the kind 'gru'"):
            family.from_pretrained(tmp_path)
    small_model("fixed").save(tmp_path / "pairs.safetensors")
    with pytest.raises(FormatError, match="'encoder-decoder'"):
        load_model(tmp_path / "pairs.safetensors")


@pytest.mark.parametrize("kind", ["mlp", "lstm"])
def test_new_tokens_score_the_mean_and_leave_the_others_alone(kind):
    model = with_random_biases(small_model(kind, dtype=float))
    before = model([1, 2])
    model.grow(9)
    np.testing.assert_allclose(model([1, 2])[:, :7], before)
    np.testing.assert_allclose(model([1, 2])[:, 8], before.mean(axis=1))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: RecurrentModel(7, 3, 5, cell="LSTM"), "cell must be one of"),
        (lambda: RecurrentModel(7, 3, 5, hidden_size=0), "hidden_size"),
        (lambda: RecurrentModel(7, 3, 5, hidden_size=10**20), "too large"),
        (lambda: RecurrentModel(7, 3, 5, n_layers=10**9), "n_layers"),
        (lambda: FixedWindowModel(7, 3, 5, window=0), "window"),
        (lambda: small_model("rnn")([]), "needs a sequence"),
        (lambda: small_model("mlp")(3), "needs a sequence"),
        (lambda: small_model("gru")([[1, 7]]), r"token ID 7 at index \(0, 1\)"),
        (lambda: small_model("gru").loss_and_gradients([[1, 2]], [1, 2]), "one target for each"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()
