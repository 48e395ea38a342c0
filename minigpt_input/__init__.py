"""Everything between raw text and a GPT's first layer, in pure NumPy."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from minigpt_input.corpus import Corpus as Corpus
    from minigpt_input.data import DataLoader as DataLoader
    from minigpt_input.data import open_tokens as open_tokens
    from minigpt_input.data import prepare as prepare
    from minigpt_input.errors import MiniGPTError as MiniGPTError
    from minigpt_input.explainer import explain as explain
    from minigpt_input.models.counts.ngrams import NGramModel as NGramModel
    from minigpt_input.models.gpt.model import MiniGPT as MiniGPT
    from minigpt_input.models.vectors.glove import GloVe as GloVe
    from minigpt_input.models.vectors.word2vec import Word2Vec as Word2Vec
    from minigpt_input.models.vectors.word_vectors import WordVectors as WordVectors
    from minigpt_input.nn import InputEmbedding as InputEmbedding
    from minigpt_input.tokenizers.bpe import BPETokenizer as BPETokenizer
    from minigpt_input.tokenizers.loading import load_tokenizer as load_tokenizer
    from minigpt_input.tokenizers.words import WordTokenizer as WordTokenizer

# Names load on first use, so a program that only encodes does not wait for the models.
_MODULES = {
    "BPETokenizer": "tokenizers.bpe",
    "Corpus": "corpus",
    "DataLoader": "data",
    "GloVe": "models.vectors.glove",
    "InputEmbedding": "nn",
    "MiniGPT": "models.gpt.model",
    "MiniGPTError": "errors",
    "NGramModel": "models.counts.ngrams",
    "Word2Vec": "models.vectors.word2vec",
    "WordTokenizer": "tokenizers.words",
    "WordVectors": "models.vectors.word_vectors",
    "explain": "explainer",
    "load_tokenizer": "tokenizers.loading",
    "open_tokens": "data",
    "prepare": "data",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
