"""Everything between raw text and a GPT's first layer, in pure NumPy."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.3.0"

if TYPE_CHECKING:
    from minigpt_input import bpe as bpe
    from minigpt_input import corpus as corpus
    from minigpt_input import data as data
    from minigpt_input import errors as errors
    from minigpt_input import explainer as explainer
    from minigpt_input import measure as measure
    from minigpt_input import models as models
    from minigpt_input import nn as nn
    from minigpt_input import testing as testing
    from minigpt_input import tiktoken as tiktoken
    from minigpt_input import tokenizers as tokenizers
    from minigpt_input import torch_backend as torch_backend
    from minigpt_input.corpus import Corpus as Corpus
    from minigpt_input.data import DataLoader as DataLoader
    from minigpt_input.data import open_tokens as open_tokens
    from minigpt_input.data import prepare as prepare
    from minigpt_input.errors import MiniGPTError as MiniGPTError
    from minigpt_input.explainer import explain as explain
    from minigpt_input.models.counts.hidden_markov import HiddenMarkovModel as HiddenMarkovModel
    from minigpt_input.models.counts.ngrams import NGramModel as NGramModel
    from minigpt_input.models.counts.tagger import Tagger as Tagger
    from minigpt_input.models.gpt import MiniGPT as MiniGPT
    from minigpt_input.models.model_kinds import load_model as load_model
    from minigpt_input.models.recurrent.encoder_decoder import EncoderDecoder as EncoderDecoder
    from minigpt_input.models.recurrent.fixed_window import FixedWindowModel as FixedWindowModel
    from minigpt_input.models.recurrent.recurrent_model import RecurrentModel as RecurrentModel
    from minigpt_input.models.vectors.glove import GloVe as GloVe
    from minigpt_input.models.vectors.word2vec import Word2Vec as Word2Vec
    from minigpt_input.models.vectors.word_vectors import WordVectors as WordVectors
    from minigpt_input.nn import InputEmbedding as InputEmbedding
    from minigpt_input.tokenizers.adopting import as_tokenizer as as_tokenizer
    from minigpt_input.tokenizers.bpe import BPETokenizer as BPETokenizer
    from minigpt_input.tokenizers.loading import load_tokenizer as load_tokenizer
    from minigpt_input.tokenizers.words import WordTokenizer as WordTokenizer

# Names load on first use, so a program that only encodes does not wait for the models.
_MODULES = {
    "BPETokenizer": "tokenizers.bpe",
    "Corpus": "corpus",
    "DataLoader": "data",
    "EncoderDecoder": "models.recurrent.encoder_decoder",
    "FixedWindowModel": "models.recurrent.fixed_window",
    "GloVe": "models.vectors.glove",
    "HiddenMarkovModel": "models.counts.hidden_markov",
    "InputEmbedding": "nn",
    "MiniGPT": "models.gpt",
    "MiniGPTError": "errors",
    "NGramModel": "models.counts.ngrams",
    "RecurrentModel": "models.recurrent.recurrent_model",
    "Tagger": "models.counts.tagger",
    "Word2Vec": "models.vectors.word2vec",
    "WordTokenizer": "tokenizers.words",
    "WordVectors": "models.vectors.word_vectors",
    "as_tokenizer": "tokenizers.adopting",
    "explain": "explainer",
    "load_model": "models.model_kinds",
    "load_tokenizer": "tokenizers.loading",
    "open_tokens": "data",
    "prepare": "data",
}
__all__ = list(_MODULES)

# `mi.nn` works without an import of its own. Those in the second list need an extra, so they are
# not listed by `dir`: tools that look at every attribute would fail where it is missing.
_SUBPACKAGES = [
    "bpe",
    "corpus",
    "data",
    "errors",
    "explainer",
    "measure",
    "models",
    "nn",
    "tiktoken",
    "tokenizers",
]
_OPTIONAL_SUBPACKAGES = ["testing", "torch_backend"]


def __getattr__(name: str) -> object:
    if name in _SUBPACKAGES + _OPTIONAL_SUBPACKAGES:
        return import_module(f"{__name__}.{name}")
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, *_SUBPACKAGES, "__version__"]
