"""From files to documents, whole or in portions that workers can share."""

from minigpt_input.corpus.corpus import Corpus
from minigpt_input.corpus.decoding import DEFAULT_ENCODING, text_chunks

__all__ = ["DEFAULT_ENCODING", "Corpus", "text_chunks"]
