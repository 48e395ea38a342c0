"""From files and strings to documents, whole or in tasks that workers can share."""

from minigpt_input.corpus.corpus import Corpus
from minigpt_input.corpus.decoding import DEFAULT_ENCODING, text_chunks
from minigpt_input.corpus.tasks import MemoryChunk, Task
from minigpt_input.corpus.texts import Documents, Texts, open_texts

__all__ = [
    "DEFAULT_ENCODING",
    "Corpus",
    "Documents",
    "MemoryChunk",
    "Task",
    "Texts",
    "open_texts",
    "text_chunks",
]
