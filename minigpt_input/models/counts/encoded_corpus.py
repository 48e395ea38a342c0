"""A whole corpus as one array of IDs, which is what a model that counts takes."""

from typing import NamedTuple

import numpy as np

from minigpt_input.arrays.ragged import Array
from minigpt_input.corpus import Texts, open_texts
from minigpt_input.data.special_spellings import SpecialSpellings
from minigpt_input.progress import progress_bar
from minigpt_input.tokenizers.base import Tokenizer
from minigpt_input.tokenizers.counting import TOKEN_TASK_BYTES


class EncodedCorpus(NamedTuple):
    ids: Array  # with end-of-text between documents, if the tokenizer has that token
    text_tokens: int  # without those
    bytes: int  # of the text behind them


def encode_corpus(
    texts: Texts, spellings: SpecialSpellings, progress: bool | None = None
) -> EncodedCorpus:
    """The text is read a task at a time, and only the IDs are kept, in the smallest type."""
    documents, tokenizer = open_texts(texts), spellings.tokenizer
    separator = _end_of_text(tokenizer)
    encoded: list[Array] = []
    text_tokens = byte_count = spelled = 0
    after_document = False
    with progress_bar("Encoding", documents.size, "B", progress) as advance:
        for task in documents.tasks(TOKEN_TASK_BYTES, tokenizer.chunk_cut):
            if batch := task.texts():
                if not encoded:
                    spellings.check(batch)
                rows = spellings.encode(batch)
                # A function's n_vocab grows with the IDs that it gives, so it is read each time.
                ids = rows.values.astype(np.min_scalar_type(tokenizer.n_vocab - 1))
                text_tokens += len(ids)
                if separator is not None:
                    document_starts = rows.offsets[:-1] if after_document else rows.offsets[1:-1]
                    ids = np.insert(ids, document_starts, separator)
                encoded.append(ids)
                byte_count += sum(len(text.encode(errors="surrogatepass")) for text in batch)
                spelled += spellings.count(batch)
            after_document = bool(encoded) and task.ends_document
            advance(task.size)
    spellings.note(spelled)
    return EncodedCorpus(np.concatenate([np.empty(0, np.uint8), *encoded]), text_tokens, byte_count)


def _end_of_text(tokenizer: Tokenizer) -> int | None:
    try:
        return tokenizer.eot_token
    except KeyError:
        return None
