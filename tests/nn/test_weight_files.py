import json

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from minigpt_input import InputEmbedding, nn
from minigpt_input.errors import FormatError
from minigpt_input.nn.positions import POSITION_SCHEMES

VERSION_1 = {
    "version": 1,
    "embedding": {"context_size": 2, "positions": "learned", "padding_idx": 0, "dropout": 0.5},
    "optimizer": {"kind": "SGD", "learning_rate": 0.5, "steps": {"w": 3}},
}


def write_version_1(path, **changes):
    arrays = {
        "token.weight": np.array([[0.0], [1.0]]),
        "position.weight": np.array([[10.0], [20.0]]),
        "optimizer.w.velocity": np.array([4.0]),
    }
    save_file(arrays, path, {"minigpt": json.dumps(VERSION_1 | changes)})
    return path


def test_version_1_still_opens(tmp_path):
    path = write_version_1(tmp_path / "old")
    embedding = InputEmbedding.from_pretrained(path)
    assert embedding([1, 0]).tolist() == [[11], [20]]
    assert (embedding.token.padding_idx, embedding.dropout) == (0, 0.5)
    optimizer = nn.SGD({"w": np.zeros(1)}, momentum=0.5)
    optimizer.load(path)
    optimizer.step({"w": np.ones(1)})
    assert optimizer.parameters["w"].tolist() == [-1.5]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("positions", POSITION_SCHEMES)
def test_an_embedding_loads_as_it_was_saved(tmp_path, positions, dtype):
    original = InputEmbedding(9, 4, 5, positions, padding_idx=1, dropout=0.2, dtype=dtype, seed=3)
    original.save(tmp_path / "model.safetensors")
    loaded = InputEmbedding.from_pretrained(tmp_path)
    ids = [1, 8, 3]
    np.testing.assert_array_equal(
        loaded(ids, dropout_seed=1), original(ids, dropout_seed=1), strict=True
    )
    assert loaded.settings() == original.settings()
    assert loaded.token.weight.flags.writeable


def test_a_transposed_table_is_saved_by_its_values(tmp_path):
    table = np.arange(6.0).reshape(2, 3).T
    InputEmbedding.from_tables({"token.weight": table}, 2, "none").save(tmp_path / "file")
    assert load_file(tmp_path / "file")["token.weight"].tolist() == table.tolist()


@pytest.mark.parametrize("prefix", ["", "transformer."])
def test_only_the_tables_of_a_gpt2_are_read(tmp_path, prefix):
    tables = {"wte.weight": np.float16([[1], [2]]), "wpe.weight": np.float16([[30]])}
    arrays = tables | {"h.0.ln_1.weight": np.int8([1])}  # reading this one would be an error
    save_file({prefix + name: array for name, array in arrays.items()}, tmp_path / "file")
    output = InputEmbedding.from_pretrained(tmp_path / "file")([1])
    np.testing.assert_array_equal(output, np.float32([[32]]), strict=True)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"version": 2}, "version 2.*upgrade"),
        ({"version": None}, "damaged"),
        ({"embedding": {}}, "damaged"),
        ({"embedding": VERSION_1["embedding"] | {"context_size": 3}}, "position table"),
    ],
)
def test_bad_settings_are_refused(tmp_path, changes, message):
    with pytest.raises(FormatError, match=f"bad: .*{message}"):
        InputEmbedding.from_pretrained(write_version_1(tmp_path / "bad", **changes))


def test_other_files_are_refused(tmp_path):
    path = tmp_path / "file"
    with pytest.raises(FileNotFoundError):
        InputEmbedding.from_pretrained(path)
    for data in (b"", b"PK\x03\x04 a torch pickle", write_version_1(path).read_bytes()[:-1]):
        path.write_bytes(data)
        with pytest.raises(FormatError, match="cut short, or not safetensors"):
            InputEmbedding.from_pretrained(path)
    for name, message in (("other", "neither GPT-2's"), ("wte.weight", "stored as I8")):
        save_file({name: np.int8([[1]])}, path)
        with pytest.raises(FormatError, match=message):
            InputEmbedding.from_pretrained(path)
