"""The one door for other people's tokenizers: objects, functions, and the names of either.

`load_any_tokenizer` may run the code that its argument names. It is for what a user has just
typed. A name that was read from a file goes to `load_tokenizer`, which runs none.
"""

import importlib
import importlib.machinery
import importlib.util
import inspect
import os
import re
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any

from minigpt_input.errors import FormatError, InputError, WrongTypeError, needs_extra
from minigpt_input.files import note_input
from minigpt_input.formats.hub import find_model_file
from minigpt_input.tokenizers.base import Tokenizer
from minigpt_input.tokenizers.foreign import ForeignTokenizer, parameters_of
from minigpt_input.tokenizers.libraries import (
    CompiledHuggingFaceTokenizer,
    HuggingFaceTokenizer,
    SentencePieceTokenizer,
    TransformersTokenizer,
)
from minigpt_input.tokenizers.loading import load_tokenizer

_BY_LIBRARY = {
    kind.library: kind
    for kind in (TransformersTokenizer, HuggingFaceTokenizer, SentencePieceTokenizer)
}
_NAME_IN_CODE = re.compile(r"(?P<place>.+\.py|\w[\w.]*(?=:))(:(?P<name>\w[\w.]*))?", re.IGNORECASE)


def as_tokenizer(value: Any, name: str | None = None) -> Tokenizer:
    """Ours as it is, and anybody else's as a `ForeignTokenizer`.

    That is an object of tiktoken, tokenizers, transformers or sentencepiece, any object with
    `encode`, or a function from a text to IDs.

    >>> as_tokenizer(lambda text: [len(word) for word in text.split()]).encode("to bed")
    [2, 3]
    """
    if isinstance(value, Tokenizer):
        return value
    packages = [base.__module__.partition(".")[0] for base in type(value).__mro__]
    kind = next((_BY_LIBRARY[one] for one in packages if one in _BY_LIBRARY), ForeignTokenizer)
    if kind is HuggingFaceTokenizer and hasattr(value, "compile"):
        value = value.compile()  # from 1.0 on, its `Tokenizer` only describes one
    if kind is HuggingFaceTokenizer and type(value).__name__ == "CompiledTokenizer":
        kind = CompiledHuggingFaceTokenizer
    is_tokenizer = callable(getattr(value, "encode", value))
    if not is_tokenizer or isinstance(value, str | type):
        raise WrongTypeError(
            f"{value!r:.60} is not a tokenizer; pass one from load_tokenizer, an object with an "
            "encode method, or a function from a text to IDs"
        )
    names = (getattr(value, key, None) for key in ("name", "name_or_path", "__name__"))
    own_name = next((one for one in names if one and isinstance(one, str)), type(value).__name__)
    return kind(value, name or own_name)


def names_code(source: str) -> bool:
    """Whether `source` is `module:name`, `file.py:name` or `file.py`.

    >>> [names_code(source) for source in ("a/mine.py:tok", "a.b:tok", "gpt2", "C:/t.json")]
    [True, True, False, False]
    """
    match = _NAME_IN_CODE.fullmatch(source)
    return bool(match and not (match["name"] and os.path.exists(source)))


def load_any_tokenizer(source: str) -> Tokenizer:
    """Like `load_tokenizer`, and also a name in Python code or a model that only its library reads.

    Those are Unigram and WordPiece models, such as T5's and BERT's, and whatever else we refuse.
    """
    if names_code(source):
        return as_tokenizer(import_named(source, _makes_a_tokenizer), source)
    try:
        return load_tokenizer(source)
    except FormatError as refusal:
        return as_tokenizer(_load_with_its_library(source, refusal), source)


def _load_with_its_library(source: str, refusal: FormatError) -> Any:
    path = Path(source) if os.path.isfile(source) else find_model_file(source, "tokenizer.json")
    # Mistral's files have names such as tokenizer.model.v1.
    if path is None or not re.search(r"\.json$|\.model\b", path.name, re.IGNORECASE):
        raise refusal
    load: Callable[[str], Any]
    try:
        with needs_extra("bench"):
            if path.suffix.lower() == ".json":
                load = importlib.import_module("tokenizers").Tokenizer.from_file
            else:
                load = importlib.import_module("sentencepiece").SentencePieceProcessor
    except ImportError as missing:
        raise FormatError(*refusal.args, f". Its own library may read it, but {missing}") from None
    try:
        return load(str(path))
    except Exception:  # the file is damaged, and our message says where
        raise refusal from None


def import_named(source: str, is_factory: Callable[[Any], bool] = lambda _: False) -> Any:
    """What `module:name` or `file.py:name` names; for a bare `file.py`, the module."""
    if (match := _NAME_IN_CODE.fullmatch(source)) is None:
        raise InputError(f"{source} names no Python code; write file.py:name or module:name")
    place, name = match["place"], match["name"]
    module = _running(place, lambda: _import(place))
    try:
        value = attrgetter(name)(module) if name else module
    except AttributeError:
        public = ", ".join(key for key in vars(module) if not key.startswith("_"))
        raise InputError(f"{place} has no {name!r}; it has: {public:.200}") from None
    return _running(f"{source}()", value) if is_factory(value) else value


def _running(what: str, function: Callable[[], Any]) -> Any:
    try:
        with redirect_stdout(sys.stderr):  # what their code prints must not end up in our JSON
            return function()
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot load {what}: {type(error).__name__}: {error}") from error


def _import(place: str) -> ModuleType:
    is_file = place.lower().endswith(".py")
    path = Path(place).resolve()
    # As when Python runs a script, its neighbours can be imported.
    if (folder := str(path.parent if is_file else Path.cwd())) not in sys.path:
        sys.path.append(folder)
    if not is_file:
        return importlib.import_module(place)
    note_input(path)
    known = sys.modules.get(path.stem)
    if known and getattr(known, "__file__", None) == str(path):
        return known
    # A file called tokenizers.py or token.py must not take the place of a library.
    own = None if known or "." in path.stem else importlib.util.find_spec(path.stem)
    name = path.stem if own and own.origin == str(path) else f"_{path.stem}_{abs(hash(path))}"
    loader = importlib.machinery.SourceFileLoader(name, str(path))
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    try:
        loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module


def _makes_a_tokenizer(value: Any) -> bool:
    """A class, or a function that needs no argument, and so takes no text."""
    if not inspect.isfunction(value):
        return inspect.isclass(value)
    parameters = parameters_of(value).values()
    return all(parameter.default is not parameter.empty for parameter in parameters)
