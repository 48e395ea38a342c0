"""Weights and optimiser state in safetensors files: ours, and GPT-2's."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from minigpt_input.arrays.ragged import Array
from minigpt_input.errors import FormatError, InputError
from minigpt_input.files import StrPath, note_input, write_atomically
from minigpt_input.formats.hub import is_hub_id, model_file
from minigpt_input.nn.arrays import Floats

if TYPE_CHECKING:
    from minigpt_input.tokenizers.base import Tokenizer

VERSION = 1
METADATA_KEY = "minigpt"
MODEL_FILE = "model.safetensors"
# What a file is, by the first of these sections that it has.
_KINDS = {
    "model": "a model",
    "embedding": "an embedding",
    "optimizer": "an optimiser's state",
    "ngram": "an n-gram model",
    "hmm": "a hidden Markov model",
    "tagger": "a tagger",
}

Settings = dict[str, Any]


def save_weights(path: StrPath, arrays: Mapping[str, Array], settings: Settings) -> None:
    """Write named arrays, and `settings` as JSON in the file's metadata."""
    _check_same_kind(path, settings)
    text = json.dumps({"version": VERSION, **settings}, default=np.generic.item)
    # safetensors copies an array's memory as it lies, whatever its strides.
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    write_atomically(path, save(contiguous, {METADATA_KEY: text}))


def _check_same_kind(path: StrPath, settings: Settings) -> None:
    """An embedding saved into a run's folder, say, would replace the whole model."""
    old_kind = new_kind = _kind(settings)
    if os.path.isfile(path):
        with suppress(FormatError, OSError), open_weights(path) as file:
            old_kind = _kind(file.settings)
    if old_kind != new_kind:
        raise InputError(
            f"{path} holds {old_kind}, and saving {new_kind} there would lose it; choose another "
            "path, or delete the file first"
        )


def _kind(settings: Settings) -> str:
    kinds = (kind for section, kind in _KINDS.items() if section in settings)
    return next(kinds, "another program's data")


def model_path(source: StrPath) -> Path:
    """The weights of a model that is given as a file, a folder or a hub id."""
    if _holds_files(source):
        return model_file(source, MODEL_FILE)
    note_input(source)
    return Path(source)


def config_path(source: StrPath) -> Path:
    """The config.json that describes the weights of a Hugging Face model."""
    return model_file(source if _holds_files(source) else Path(source).parent, "config.json")


def _holds_files(source: StrPath) -> bool:
    return os.path.isdir(source) or is_hub_id(source)


class WeightFile:
    """An open safetensors file. An array is read only when it is asked for."""

    def __init__(self, tensors: Any) -> None:
        self._tensors = tensors
        # Hugging Face saves GPT-2 with or without this prefix.
        self.names = {name.removeprefix("transformer."): name for name in tensors.keys()}  # noqa: SIM118
        self.settings: Settings = {}  # empty if another program wrote the file
        if text := (tensors.metadata() or {}).get(METADATA_KEY):
            self.settings = json.loads(text)
            if self.settings["version"] > VERSION:
                raise InputError(
                    f"its format is version {self.settings['version']}, and this release reads "
                    f"up to {VERSION}; upgrade minigpt_input"
                )
        # Of the tokenizer whose IDs the model reads. A file need not record one.
        self.fingerprint: str | None = self.settings.get("tokenizer_fingerprint")
        if not isinstance(self.fingerprint, str | None):
            raise InputError("its tokenizer's fingerprint is damaged")

    def section(self, name: str) -> Settings:
        """The settings of one thing that we saved: an embedding, a model, an optimizer."""
        if name not in self.settings:
            raise InputError(f"it holds no {name} saved by minigpt_input")
        return dict(self.settings[name])

    def read(self, name: str, shape: tuple[int, ...] | None = None) -> Floats:
        """One array, in at least float32."""
        array = self._read(name, shape, ("F16", "F32", "F64"), "float32")
        return array.astype(np.result_type(array, np.float32), copy=False)

    def read_integers(self, name: str, shape: tuple[int, ...] | None = None) -> Array:
        """One array of counts or indices."""
        return self._read(name, shape, ("I32", "I64"), "int64")

    def _read(
        self, name: str, shape: tuple[int, ...] | None, stored_types: tuple[str, ...], advised: str
    ) -> Array:
        if name not in self.names:
            raise InputError(f"it holds no array named {name!r}")
        stored_type = self._tensors.get_slice(self.names[name]).get_dtype()
        if stored_type not in stored_types:
            raise InputError(f"{name!r} is stored as {stored_type}; save it as {advised}")
        array: Array = self._tensors.get_tensor(self.names[name])
        if shape is not None and array.shape != shape:
            raise InputError(f"{name!r} has shape {array.shape}, where {shape} is needed")
        return array


def gpt2_token_table(file: WeightFile) -> str:
    """Its name. The head is the same array, and some programs keep only that name of the two."""
    if "wte.weight" in file.names:
        return "wte.weight"
    if {"lm_head.weight", "wpe.weight"} <= file.names.keys():
        return "lm_head.weight"
    raise InputError("it holds neither GPT-2's weights nor ones saved by minigpt_input")


def fingerprint_of(tokenizer: "Tokenizer") -> str:
    # Import here, so that programs which use only the layers start faster.
    from minigpt_input.tokenizers.base import check_is_tokenizer

    check_is_tokenizer(tokenizer)
    return tokenizer.fingerprint


def is_another(tokenizer: "Tokenizer", recorded: str | None) -> bool:
    """Whether a fingerprint is recorded, and is not this tokenizer's."""
    own = fingerprint_of(tokenizer)
    return not tokenizer.has_fingerprint(recorded or own)


@contextmanager
def open_weights(path: StrPath, tokenizer: "Tokenizer | None" = None) -> Iterator[WeightFile]:
    """Open a file. Whatever the block finds wrong with it becomes an error that names it.

    A `tokenizer` other than the one that the file records is an error.
    """
    with open(path, "rb"):  # for Python's error if it is missing, which safetensors' is not
        pass
    try:
        with safe_open(path, "numpy") as tensors:
            file = WeightFile(tensors)
            if tokenizer is not None and is_another(tokenizer, file.fingerprint):
                raise InputError(
                    f"it was trained with another tokenizer (fingerprint {file.fingerprint:.12}, "
                    f"not {tokenizer.fingerprint:.12}); use the one that was saved with it"
                )
            yield file
    except FormatError:
        raise
    except InputError as error:
        raise FormatError(f"{path}: {error}") from error
    except SafetensorError as error:
        raise FormatError(f"{path}: it is cut short, or not safetensors ({error})") from error
    except (KeyError, TypeError, ValueError, RecursionError) as error:
        raise FormatError(f"{path}: its settings are damaged ({error!r})") from error
