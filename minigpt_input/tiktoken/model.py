"""Encodings by the name of a model. Programs may add to the two tables."""

from minigpt_input.errors import UnknownTokenError
from minigpt_input.formats.model_names import MODEL_PREFIX_TO_ENCODING as MODEL_PREFIX_TO_ENCODING
from minigpt_input.formats.model_names import MODEL_TO_ENCODING as MODEL_TO_ENCODING
from minigpt_input.formats.model_names import encoding_of_model
from minigpt_input.tiktoken.core import Encoding
from minigpt_input.tiktoken.registry import get_encoding


def encoding_name_for_model(model_name: str) -> str:
    """The name of a model's encoding. An unknown model is a KeyError.

    >>> encoding_name_for_model("gpt-4o-2024-08-06")
    'o200k_base'
    """
    if name := encoding_of_model(model_name):
        return name
    raise UnknownTokenError(
        f"no encoding is known for the model {model_name!r}; choose one with get_encoding"
    )


def encoding_for_model(model_name: str) -> Encoding:
    """The shared tokenizer of a model. An unknown model is a KeyError."""
    return get_encoding(encoding_name_for_model(model_name))
