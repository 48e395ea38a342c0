"""Weights and optimiser state in safetensors files: ours, and GPT-2's."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from minigpt_input.errors import FormatError, InputError
from minigpt_input.files import StrPath, write_atomically
from minigpt_input.formats.hub import is_hub_id, model_file
from minigpt_input.nn.arrays import Floats

VERSION = 1
METADATA_KEY = "minigpt"
MODEL_FILE = "model.safetensors"

Settings = dict[str, Any]


def save_weights(path: StrPath, arrays: Mapping[str, Floats], settings: Settings) -> None:
    """Write named arrays, and `settings` as JSON in the file's metadata."""
    text = json.dumps({"version": VERSION, **settings}, default=np.generic.item)
    # safetensors copies an array's memory as it lies, whatever its strides.
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    write_atomically(path, save(contiguous, {METADATA_KEY: text}))


def model_path(source: StrPath) -> Path:
    """The weights of a model that is given as a file, a folder or a hub id."""
    return model_file(source, MODEL_FILE) if _holds_files(source) else Path(source)


def model_target(path: StrPath) -> Path:
    """Where a model is written: at `path`, or in it if it is a folder or ends like one."""
    is_folder = os.path.isdir(path) or os.fspath(path).endswith(("/", os.sep))
    return Path(path, MODEL_FILE) if is_folder else Path(path)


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

    def section(self, name: str) -> Settings:
        """The settings of one thing that we saved: an embedding, a model, an optimizer."""
        if name not in self.settings:
            raise InputError(f"it holds no {name} saved by minigpt_input")
        return dict(self.settings[name])

    def read(self, name: str, shape: tuple[int, ...] | None = None) -> Floats:
        """One array, in at least float32."""
        if name not in self.names:
            raise InputError(f"it holds no array named {name!r}")
        stored_type = self._tensors.get_slice(self.names[name]).get_dtype()
        if stored_type not in ("F16", "F32", "F64"):
            raise InputError(f"{name!r} is stored as {stored_type}; save it as float32")
        array: Floats = self._tensors.get_tensor(self.names[name])
        if shape is not None and array.shape != shape:
            raise InputError(f"{name!r} has shape {array.shape}, where {shape} is needed")
        return array.astype(np.result_type(array, np.float32), copy=False)


@contextmanager
def open_weights(path: StrPath) -> Iterator[WeightFile]:
    """Open a file. Whatever the block finds wrong with it becomes an error that names it."""
    with open(path, "rb"):  # for Python's error if it is missing, which safetensors' is not
        pass
    try:
        with safe_open(path, "numpy") as tensors:
            yield WeightFile(tensors)
    except FormatError:
        raise
    except InputError as error:
        raise FormatError(f"{path}: {error}") from error
    except SafetensorError as error:
        raise FormatError(f"{path}: it is cut short, or not safetensors ({error})") from error
    except (KeyError, TypeError, ValueError, RecursionError) as error:
        raise FormatError(f"{path}: its settings are damaged ({error!r})") from error
