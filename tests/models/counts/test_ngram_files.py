from pathlib import Path

import numpy as np
import pytest

import minigpt_input as mi
from minigpt_input.errors import FormatError, InputError
from minigpt_input.models.counts.ngrams import SMOOTHINGS
from minigpt_input.nn.weight_files import save_weights

IDS = np.random.default_rng(0).integers(0, 9, 400)
SETTINGS = {"vocab_size": 12, "order": 3, "smoothing": "kneser_ney", "k": 1.0}


@pytest.mark.parametrize("order", [1, 2, 5])
@pytest.mark.parametrize("smoothing", SMOOTHINGS)
def test_a_loaded_model_gives_the_same_bits(smoothing, order, tmp_path):
    model = mi.NGramModel(12, order, smoothing=smoothing, k=0.25).fit(IDS.astype(np.uint16))
    model.save(tmp_path / "model.safetensors")
    loaded = mi.NGramModel.load(tmp_path / "model.safetensors")
    text = [*IDS[:50], 11, 3, 3, 10]
    assert loaded.probabilities(text).tolist() == model.probabilities(text).tolist()
    assert loaded.sample(20) == model.sample(20)


def test_a_file_of_format_version_1_opens():
    model = mi.NGramModel.load(Path(__file__).with_name("ngram_version_1.safetensors"))
    # It counted 0 1 0 1 0 2, and adds 1 to each count.
    assert model.distribution([0]) == pytest.approx([1 / 6, 3 / 6, 2 / 6])
    assert (model.order, model.counts[1, 0], model.counts.first_ids.tolist()) == (2, 2, [0, 1])


def test_another_tokenizer_is_refused_even_after_saving_again(tmp_path):
    own, other = (mi.BPETokenizer.train(text, 258) for text in ("abab", "cdcd"))
    mi.NGramModel(258).fit(IDS).save(path := tmp_path / "model.safetensors", tokenizer=own)
    mi.NGramModel.load(path, tokenizer=own).save(path)
    with pytest.raises(FormatError, match="another tokenizer"):
        mi.NGramModel.load(path, tokenizer=other)


@pytest.mark.parametrize("name", ["first_ids", "keys.1", "keys.3", "counts.1", "counts.2"])
@pytest.mark.parametrize(
    "damage", [lambda a: a[:-1], lambda a: a + 1000, lambda a: -a, np.float32, lambda a: a[None]]
)
def test_damaged_counts_are_refused(name, damage, tmp_path):
    arrays = mi.NGramModel(12).fit(IDS).counts.arrays()
    arrays[name] = damage(arrays[name])
    save_weights(path := tmp_path / "bad.safetensors", arrays, {"ngram": SETTINGS})
    with pytest.raises(FormatError, match=r"bad\.safetensors"):
        mi.NGramModel.load(path)


def test_other_files_are_neither_read_nor_replaced(tmp_path):
    mi.InputEmbedding(4, 2, 2).save(path := tmp_path / "embedding.safetensors")
    with pytest.raises(FormatError, match="holds no ngram"):
        mi.NGramModel.load(path)
    with pytest.raises(InputError, match="would lose it"):
        mi.NGramModel(12).fit(IDS).save(path)
    save_weights(later := tmp_path / "later.safetensors", {}, {"ngram": SETTINGS, "version": 99})
    with pytest.raises(FormatError, match="upgrade"):
        mi.NGramModel.load(later)
