import json
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from minigpt_input import (
    BPETokenizer,
    DataLoader,
    InputEmbedding,
    MiniGPT,
    load_tokenizer,
    nn,
    prepare,
)
from minigpt_input.errors import DownloadError, FormatError, InputError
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


def test_a_save_does_not_replace_another_kind_of_file(tmp_path):
    model, path = MiniGPT(5, 8, 4), tmp_path / "model.safetensors"
    model.save(tmp_path)
    model.save(tmp_path)
    saved = path.read_bytes()
    for other in (model.embedding, nn.SGD(model.parameters())):
        with pytest.raises(InputError, match="holds a model"):
            other.save(path)
    assert path.read_bytes() == saved
    save_file({"theirs": np.ones(3)}, path)
    with pytest.raises(InputError, match="another program's"):
        model.save(tmp_path)


def test_files_know_the_tokenizer_that_the_model_was_trained_with(tmp_path):
    right, wrong = BPETokenizer.train("abab", 258), BPETokenizer.train("cdcd", 258)

    def fit(**options):
        loader = DataLoader(np.arange(20), 4, batch_size=2)
        MiniGPT(258, 8, 4, n_layers=1).fit(loader, checkpoint=tmp_path, **options)

    fit(steps=1, tokenizer=right)
    fit(steps=2)  # resuming keeps the record
    with pytest.raises(FormatError, match="another tokenizer"):
        fit(steps=3, tokenizer=wrong)
    MiniGPT.from_pretrained(tmp_path, right).embedding.save(tmp_path / "tables")
    for kind, source in ((MiniGPT, tmp_path), (InputEmbedding, tmp_path / "tables")):
        with pytest.raises(FormatError, match="another tokenizer"):
            kind.from_pretrained(source, wrong)
    assert MiniGPT.from_pretrained(VERSION_1, wrong).embedding.tokenizer_fingerprint is None


def test_prepared_tokens_name_their_tokenizer_to_the_model(tmp_path):
    (tmp_path / "text.txt").write_text("abcd" * 9)
    first, second = BPETokenizer.train("abab", 258), BPETokenizer.train("cdcd", 259)
    loaders = [
        DataLoader(prepare([tmp_path / "text.txt"], each, tmp_path / name), 4, batch_size=2)
        for name, each in (("first", first), ("second", second))
    ]
    model = MiniGPT(258, 8, 4, n_layers=1)
    model.fit(loaders[0], 1)
    assert model.embedding.tokenizer_fingerprint == first.fingerprint
    with pytest.raises(InputError, match="another tokenizer than the model's"):
        model.fit(loaders[1], 1)
    model.embedding.grow(260)
    model.fit(loaders[1], 1)
    assert model.embedding.tokenizer_fingerprint == second.fingerprint


def save_tiny_gpt2(folder, torch, transformers):
    """Write a GPT-2 as transformers does, and return it with its logits for IDS."""
    torch.manual_seed(0)
    config = transformers.GPT2Config(vocab_size=5, n_positions=4, n_embd=12, n_layer=2, n_head=3)
    reference = transformers.GPT2LMHeadModel(config).eval().requires_grad_(False)
    for weight in reference.parameters():
        weight.normal_(0, 0.5)
    reference.save_pretrained(folder)
    return reference, reference(torch.tensor(IDS)).logits.numpy()


def test_a_folder_saved_by_transformers_loads(tmp_path):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    _, logits = save_tiny_gpt2(tmp_path, torch, transformers)
    config = tmp_path / "config.json"
    config.write_bytes(config.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    for source in (tmp_path, tmp_path / "model.safetensors"):
        np.testing.assert_allclose(MiniGPT.from_pretrained(source)(IDS), logits, atol=1e-5)


def test_a_gpt2_that_keeps_its_table_under_the_heads_name_loads(tmp_path):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    from safetensors.torch import save_model

    reference, logits = save_tiny_gpt2(tmp_path, torch, transformers)
    save_model(reference, tmp_path / "model.safetensors")
    assert "transformer.wte.weight" not in load_file(tmp_path / "model.safetensors")
    np.testing.assert_allclose(MiniGPT.from_pretrained(tmp_path)(IDS), logits, atol=1e-5)


def test_a_gpt2_with_arrays_that_would_be_ignored_is_refused(tmp_path):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    _, logits = save_tiny_gpt2(tmp_path, torch, transformers)
    arrays = load_file(path := tmp_path / "model.safetensors")
    table = arrays["transformer.wte.weight"]
    save_file(arrays | {"lm_head.weight": table.copy(), "h.0.attn.bias": np.ones(1)}, path)
    np.testing.assert_allclose(MiniGPT.from_pretrained(tmp_path)(IDS), logits, atol=1e-5)
    for name in ("lm_head.weight", "lm_head.bias", "h.0.attn.c_attn.lora_A", "h.2.ln_1.weight"):
        save_file(arrays | {name: table + 1}, path)
        with pytest.raises(FormatError, match=name):
            MiniGPT.from_pretrained(tmp_path)
        np.testing.assert_array_equal(InputEmbedding.from_pretrained(tmp_path).token.weight, table)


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
def test_a_gpt2_that_computes_something_else_is_refused(tmp_path, change, message):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    save_tiny_gpt2(tmp_path, torch, transformers)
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
