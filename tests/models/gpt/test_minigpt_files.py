import json
from pathlib import Path

import numpy as np
import pytest

from minigpt_input import DataLoader, InputEmbedding, MiniGPT, load_tokenizer
from minigpt_input.errors import DownloadError, FormatError
from minigpt_input.nn.positions import POSITION_SCHEMES

IDS = [[1, 4, 4, 0]]
# Written by the first release, after 2 of 4 steps on the data of the test below. Never replace it.
VERSION_1 = Path(__file__).with_name("checkpoint_version_1.safetensors")


@pytest.mark.parametrize("positions", POSITION_SCHEMES)
def test_a_model_loads_as_it_was_saved(tmp_path, positions):
    model = MiniGPT(5, 8, 4, n_layers=2, n_heads=2, positions=positions, seed=7)
    model.save(tmp_path / "file")
    np.testing.assert_array_equal(MiniGPT.from_pretrained(tmp_path / "file")(IDS), model(IDS))
    embedding = InputEmbedding.from_pretrained(tmp_path / "file")
    np.testing.assert_array_equal(embedding(IDS), model.embedding(IDS))


def test_a_version_1_checkpoint_still_loads_and_resumes(tmp_path):
    def fit(model, **options):
        loader = DataLoader(np.arange(20) % 3, 2, batch_size=2)
        return model.fit(loader, 4, learning_rate=0.1, **options).losses

    (tmp_path / "copy").write_bytes(VERSION_1.read_bytes())
    resumed = fit(MiniGPT.from_pretrained(VERSION_1), checkpoint=tmp_path / "copy")
    assert resumed == pytest.approx(fit(MiniGPT(3, 4, 2, n_layers=1, n_heads=1)), rel=1e-3)


def test_a_path_that_ends_like_a_folder_becomes_one(tmp_path):
    MiniGPT(5, 8, 4).save(f"{tmp_path}/new/")
    assert (tmp_path / "new" / "model.safetensors").is_file()


def test_an_embedding_is_not_a_model(tmp_path):
    InputEmbedding(2, 2, 2).save(tmp_path / "file")
    with pytest.raises(FormatError, match="file: it holds no model"):
        MiniGPT.from_pretrained(tmp_path / "file")


@pytest.fixture
def tiny_gpt2(tmp_path):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    torch.manual_seed(0)
    config = transformers.GPT2Config(vocab_size=5, n_positions=4, n_embd=12, n_layer=2, n_head=3)
    reference = transformers.GPT2LMHeadModel(config).eval().requires_grad_(False)
    for weight in reference.parameters():
        weight.normal_(0, 0.5)
    reference.save_pretrained(tmp_path)
    return reference(torch.tensor(IDS)).logits.numpy()


def test_a_folder_saved_by_transformers_loads(tmp_path, tiny_gpt2):
    config = tmp_path / "config.json"
    config.write_bytes(config.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    for source in (tmp_path, tmp_path / "model.safetensors"):
        np.testing.assert_allclose(MiniGPT.from_pretrained(source)(IDS), tiny_gpt2, atol=1e-5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"activation_function": "relu"}, r"config.json, line 1: activation_function: 'relu'"),
        ({"tie_word_embeddings": False}, "tie_word_embeddings"),
        ({"layer_norm_epsilon": 1e-3}, "layer_norm_epsilon"),
        ({"n_layer": 3}, "no array named 'h.2.ln_1.weight'"),
        ({"n_head": 5}, "multiple of the 5 heads"),
    ],
)
def test_a_gpt2_that_computes_something_else_is_refused(tmp_path, tiny_gpt2, change, message):
    config = tmp_path / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    with pytest.raises(FormatError, match=message):
        MiniGPT.from_pretrained(tmp_path)


@pytest.mark.parametrize("name", ["distilbert/distilgpt2", "openai-community/gpt2"])
def test_published_models_give_the_logits_and_the_text_of_transformers(name):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    try:
        model, tokenizer = MiniGPT.from_pretrained(name), load_tokenizer(name)
    except DownloadError as error:
        pytest.skip(f"needs the hub: {error}")
    reference = transformers.GPT2LMHeadModel.from_pretrained(name).requires_grad_(False)
    text = 'In 1908 the café\'s owner wrote:\n\n  "Every effort moves you", and then she'
    inputs = transformers.AutoTokenizer.from_pretrained(name)(text, return_tensors="pt")
    ids = tokenizer.encode(text)
    assert [ids] == inputs["input_ids"].tolist()

    with torch.no_grad():
        expected = reference(**inputs, output_hidden_states=True)
    np.testing.assert_array_equal(
        InputEmbedding.from_pretrained(name)([ids]), expected.hidden_states[0]
    )
    np.testing.assert_allclose(model([ids]), expected.logits.numpy(), rtol=0, atol=1e-3)
    continued = reference.generate(**inputs, max_new_tokens=20, do_sample=False)
    assert ids + model.generate(ids, 20, temperature=0) == continued[0].tolist()
