"""What a worker does for `prepare`: encode one task, and give a receipt for what it read."""

import hashlib
from dataclasses import dataclass

import numpy as np

from minigpt_input.arrays.ragged import Ragged
from minigpt_input.corpus import Task
from minigpt_input.data.shards import dtype_for
from minigpt_input.data.special_spellings import SpecialSpellings


@dataclass(frozen=True)
class Receipt:
    """What a task read. The recipe of its digest is part of the stored format."""

    size: int
    digest: bytes

    def chained_to(self, earlier: str) -> str:
        """The digest of all input so far, given that of the tasks before this one."""
        return hashlib.sha256(earlier.encode() + self.digest).hexdigest()


def receipt_for(task: Task) -> Receipt:
    digest = hashlib.sha256()
    for chunk in task.chunks:
        content = chunk.content()
        digest.update(f"{chunk.format} {len(content)} {chunk.ends_document} ".encode())
        digest.update(content)
    return Receipt(task.size, digest.digest())


@dataclass(frozen=True)
class EncodedTask:
    rows: Ragged  # one for each document, with its end-of-text
    finished: int  # rows that end their document: all of them, or all but the last
    special_spellings: int
    receipt: Receipt


def encode_task(spellings: SpecialSpellings, end_of_text: int | None, task: Task) -> EncodedTask:
    texts = task.texts()
    rows = spellings.encode(texts, num_threads=1)  # the workers share out the cores
    finished = len(rows) - (not task.ends_document)
    ids = rows.values.astype(dtype_for(spellings.tokenizer.n_vocab), copy=False)
    lengths = rows.lengths
    if end_of_text is not None and finished:
        ids = np.insert(ids, rows.offsets[1 : finished + 1], end_of_text)
        lengths[:finished] += 1
    rows = Ragged.from_lengths(ids, lengths)
    return EncodedTask(rows, finished, spellings.count(texts), receipt_for(task))
