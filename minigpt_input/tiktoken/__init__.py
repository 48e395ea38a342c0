"""tiktoken's names over our tokenizer: `from minigpt_input import tiktoken`."""

from minigpt_input.tiktoken import core, load, model, registry
from minigpt_input.tiktoken.core import Encoding
from minigpt_input.tiktoken.installing import install
from minigpt_input.tiktoken.model import encoding_for_model, encoding_name_for_model
from minigpt_input.tiktoken.registry import get_encoding, list_encoding_names

__version__ = "0.14.0"  # the release of tiktoken whose interface this is
__all__ = [
    "Encoding",
    "core",
    "encoding_for_model",
    "encoding_name_for_model",
    "get_encoding",
    "install",
    "list_encoding_names",
    "load",
    "model",
    "registry",
]
