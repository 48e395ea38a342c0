"""Former names, for files that have not moved to `tasks` yet."""

from minigpt_input.corpus.tasks import Chunk, MemoryChunk, Task

Documents = MemoryChunk
Portion = list[Chunk]


def texts_of(portion: Portion) -> list[str]:
    return Task(portion).texts()


def size_of(portion: Portion) -> int:
    return Task(portion).size
