"""Encodings by name: the seven, and those of plugins in the package `tiktoken_ext`."""

import os
import threading
from collections.abc import Callable
from importlib import import_module
from typing import Any

from minigpt_input.errors import InputError
from minigpt_input.formats import encodings
from minigpt_input.tiktoken.core import Encoding

ENCODINGS: dict[str, Encoding] = {}  # those that get_encoding has made

# Threads that want the same encoding make it once. Other names do not wait for that, and neither
# does a forked child, which has another process ID.
_locks: dict[tuple[int, str], threading.RLock] = {}


def get_encoding(encoding_name: str) -> Encoding:
    """The encoding of this name. Unlike `load_tokenizer`, it gives the same object each time."""
    if not isinstance(encoding_name, str):
        raise InputError(f"an encoding's name is a string, not {encoding_name!r}")
    if encoding_name not in ENCODINGS:
        with _locks.setdefault((os.getpid(), encoding_name), threading.RLock()):
            if encoding_name not in ENCODINGS:  # another thread may have made it meanwhile
                ENCODINGS[encoding_name] = _make(encoding_name)
    return ENCODINGS[encoding_name]


def list_encoding_names() -> list[str]:
    return [*encodings.PUBLISHED_ENCODINGS, *_plugin_constructors()]


def _make(name: str) -> Encoding:
    if name in encodings.PUBLISHED_ENCODINGS:
        return Encoding.from_vocabulary(encodings.load_encoding(name))
    if constructor := _plugin_constructors().get(name):
        return Encoding(**constructor())
    # Programs look for these first two words.
    raise InputError(f"Unknown encoding {name}; choose from {', '.join(list_encoding_names())}")


def _plugin_constructors() -> dict[str, Callable[[], dict[str, Any]]]:
    """For each encoding of a plugin, the function that returns the arguments of `Encoding`."""
    from importlib.util import find_spec
    from pkgutil import iter_modules

    constructors: dict[str, Callable[[], dict[str, Any]]] = {}
    package = find_spec("tiktoken_ext")
    for module in iter_modules((package and package.submodule_search_locations) or []):
        if module.name == "openai_public":  # tiktoken's own copy of the seven
            continue
        plugin = import_module(f"tiktoken_ext.{module.name}")
        if not hasattr(plugin, "ENCODING_CONSTRUCTORS"):
            raise InputError(f"the plugin {plugin.__name__} lacks ENCODING_CONSTRUCTORS")
        for name, constructor in plugin.ENCODING_CONSTRUCTORS.items():
            if name in constructors or name in encodings.PUBLISHED_ENCODINGS:
                raise InputError(f"the plugin {plugin.__name__} defines {name} a second time")
            constructors[name] = constructor
    return constructors
