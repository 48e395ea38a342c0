import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import numpy as np
import pytest

from minigpt_input import DataLoader, MiniGPT
from minigpt_input.errors import FormatError, InputError
from minigpt_input.nn.hyperparameters import Hyperparameters

TOKENS = np.random.default_rng(0).integers(10, size=97)  # 24 windows of 4


def small_model(**options):
    return MiniGPT(10, 16, 4, **{"n_layers": 1, "n_heads": 2} | options)


def loader_of(tokens=TOKENS, batch_size=4, **options):
    return DataLoader(tokens, 4, batch_size=batch_size, **options)


def assert_same_weights(model, other, atol=0):
    for name, weight in model.parameters().items():
        np.testing.assert_allclose(weight, other[name], rtol=0, atol=atol, err_msg=name)


@pytest.mark.parametrize("positions", ["learned", "sinusoidal", "rope", "alibi"])
def test_it_learns_what_only_attention_can_tell(positions):
    # What follows a 0 depends on the token before it.
    model, tokens = (
        MiniGPT(10, 64, 4, n_layers=1, positions=positions),
        np.tile([1, 0, 2, 0, 3, 0], 50),
    )
    loader = loader_of(tokens, 8, stride=1)
    history = model.fit(loader, 150, validation=loader_of(tokens), learning_rate=2e-3)
    assert history.losses[0] == pytest.approx(np.log(10), abs=0.3)
    assert history.validation[150] < 0.2
    assert model.generate([1, 0], 8, temperature=0) == [2, 0, 3, 0, 1, 0, 2, 0]


def test_training_matches_torch_step_for_step():
    pytest.importorskip("torch")
    from benchmarks.torch_gpt import TorchGPT

    model, options = small_model(dtype=float), {"learning_rate": 0.02, "max_norm": 0.5}
    reference = TorchGPT(model)
    expected = list(reference.train(loader_of(), Hyperparameters(**options), 20))
    assert model.fit(loader_of(), 20, **options).losses == pytest.approx(expected, rel=1e-9)
    assert_same_weights(model, {k: v.detach() for k, v in reference.weights.items()}, 1e-8)


def test_accumulation_equals_one_larger_batch():
    whole, parts = small_model(dtype=float), small_model(dtype=float)
    expected = whole.fit(loader_of(batch_size=24), 4)
    uneven = loader_of(batch_size=10, drop_last=False)
    assert parts.fit(uneven, 4, accumulation=3).losses == pytest.approx(expected.losses)
    assert_same_weights(parts, whole.parameters(), 1e-9)


@pytest.mark.parametrize("stop", [3, 6, 9])  # an epoch has 6 batches
def test_a_resumed_run_equals_an_unbroken_one(tmp_path, stop):
    def fit(**options):
        model, validation = small_model(dropout=0.2), loader_of(batch_size=5)
        return model, model.fit(loader_of(), 14, validation=validation, report_every=3, **options)

    def interrupt(history):
        if len(history.losses) == stop:
            raise KeyboardInterrupt

    unbroken, expected = fit()
    with pytest.raises(KeyboardInterrupt):
        fit(checkpoint=tmp_path, on_report=interrupt)
    reports = []
    resumed, history = fit(checkpoint=tmp_path, on_report=lambda h: reports.append(len(h.losses)))
    assert reports == [*range(stop + 3, 14, 3), 14]
    assert history == expected
    for model in (resumed, MiniGPT.from_pretrained(tmp_path), fit(checkpoint=tmp_path)[0]):
        assert_same_weights(model, unbroken.parameters())


def test_runs_from_two_models_of_one_seed_are_told_apart(tmp_path):
    for steps in (1, 2):
        small_model().fit(loader_of(), steps, checkpoint=tmp_path / f"start{steps}")

    def tune(start, steps):
        model = MiniGPT.from_pretrained(tmp_path / start)
        return model.fit(loader_of(), steps, checkpoint=tmp_path / "tuned").losses

    first = tune("start1", 3)
    with pytest.raises(FormatError, match="its origin is MiniGPT"):
        tune("start2", 4)
    assert tune("tuned", 4)[:3] == tune("start1", 5)[:3] == first


def test_validation_must_be_batches():
    with pytest.raises(InputError, match=r"expected \(x, y\) batches"):
        small_model().fit(loader_of(), 1, validation=TOKENS)


def test_more_steps_extend_a_finished_run(tmp_path):
    first = small_model().fit(loader_of(), 3, checkpoint=tmp_path)
    longer = MiniGPT.from_pretrained(tmp_path).fit(loader_of(), 5, checkpoint=tmp_path)
    assert (len(longer.losses), longer.losses[:3]) == (5, first.losses)


@pytest.mark.parametrize(
    ("model", "loader", "options", "message"),
    [
        ({"n_heads": 4}, {}, {}, "n_heads is 2, not 4"),
        ({"seed": 1}, {}, {}, "origin is seed 0, not seed 1"),
        ({}, {"tokens": TOKENS[::-1]}, {}, "checksum of the tokens"),
        ({}, {"batch_size": 2}, {}, "batch_size"),
        ({}, {}, {"learning_rate": 0.5}, "learning_rate"),
        ({}, {}, {"steps": 1}, "at step 2"),
    ],
)
def test_another_run_neither_resumes_nor_overwrites(tmp_path, model, loader, options, message):
    path = tmp_path / "checkpoint"
    small_model().fit(loader_of(), 2, checkpoint=path)
    saved, other = path.read_bytes(), small_model(**model)
    with pytest.raises(FormatError, match=f"{message}.*another path"):
        other.fit(loader_of(**loader), **{"steps": 4} | options, checkpoint=path)
    assert path.read_bytes() == saved
    assert_same_weights(other, small_model(**model).parameters())


def test_a_plain_model_file_is_not_overwritten(tmp_path):
    small_model().save(tmp_path / "model.safetensors")
    with pytest.raises(FormatError, match="holds no training"):
        small_model().fit(loader_of(), 1, checkpoint=tmp_path)


def test_divergence_stops_the_run_with_the_remedy():
    with pytest.raises(InputError, match=r"diverged at step .* lower learning_rate"):
        small_model().fit(loader_of(), 9, learning_rate=1e30)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"steps": 0}, "steps"),
        ({"warmup_steps": 9}, "warmup_steps"),
        ({"accumulation": 0}, "accumulation"),
        ({"accumulation": 10**9}, "accumulation"),
        ({"betas": (0.9, 0.9, 0.9)}, "betas"),
        ({"tokenizer": "gpt2"}, "not a tokenizer"),
        ({"max_norm": 0}, "max_norm"),
        ({"validation": loader_of(TOKENS + 9)}, "token ID"),
        ({"loader": loader_of(TOKENS + 9)}, "token ID"),
        ({"loader": islice(loader_of(), 1)}, "ran out after 1"),
        ({"loader": []}, "ran out after 0"),
        ({"loader": TOKENS}, "DataLoader"),
        ({"loader": None}, "DataLoader"),
        ({"validation": []}, "no targets"),
    ],
)
def test_mistakes_fail_before_anything_is_written(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        small_model().fit(**{"loader": loader_of(), "steps": 2} | options, checkpoint=tmp_path)
    assert not list(tmp_path.iterdir())


def test_divergence_keeps_the_last_checkpoint(tmp_path):
    model, saved = small_model(), []

    def wreck(history):
        saved.append((tmp_path / "model.safetensors").read_bytes())
        model.weights["final.norm.weight"] *= 1e6

    with pytest.raises(InputError, match="diverged at step 2"):
        model.fit(loader_of(), 5, report_every=1, checkpoint=tmp_path, on_report=wreck)
    assert [(tmp_path / "model.safetensors").read_bytes()] == saved


def test_accumulation_holds_one_batch_at_a_time(monkeypatch):
    monkeypatch.setattr(MiniGPT, "loss_and_gradients", lambda *arguments, **keywords: (1.0, {}))
    model, loader = MiniGPT(10, 4, 64, n_layers=1), DataLoader(np.ones(9999, int), 64, batch_size=8)
    tracemalloc.start()
    try:
        model.fit(loader, 1, accumulation=4000)  # 33 MB of batches
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()


def test_one_checkpoint_takes_one_run_at_a_time(tmp_path):
    def fit(name, **options):
        return small_model().fit(loader_of(), 1, checkpoint=tmp_path / name, **options)

    def meanwhile(history):
        with ThreadPoolExecutor(1) as thread:
            assert thread.submit(fit, "other").result() == history
            with pytest.raises(InputError, match="another run is writing"):
                thread.submit(fit, "first").result()

    fit("first", on_report=meanwhile)
    assert {path.name for path in tmp_path.iterdir()} == {"first", "other"}
