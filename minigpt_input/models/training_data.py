"""What a language model trains on: a tokenizer, training tokens and held-out tokens."""

import warnings
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from numpy.typing import DTypeLike

from minigpt_input.arrays.ragged import Array
from minigpt_input.checks import check_integer, check_number
from minigpt_input.corpus import Documents, Texts, open_texts
from minigpt_input.data import DataLoader, Tokens, hold_out_tail, open_tokens, token_splits
from minigpt_input.data.manifest import JOURNAL, MANIFEST, TOKENIZER
from minigpt_input.data.special_spellings import FIRST_DOCUMENTS, SpecialSpellings
from minigpt_input.errors import InputError, Option, StoppedEarlyWarning
from minigpt_input.files import StrPath
from minigpt_input.models.token_ids import joined_ids, tokens_by_id
from minigpt_input.tokenizers.base import Tokenizer
from minigpt_input.tokenizers.bpe import BPETokenizer

VOCAB_SIZE = 1024  # of a new tokenizer
VALIDATION_SHARE = 0.1
VALIDATION_TOKENS = 1 << 17  # at most, since all are scored at every report


class TrainingData(NamedTuple):
    tokenizer: Tokenizer
    train: Tokens
    held_out: Array | None  # None if no validation is wanted

    def validation_loader(self, context_size: int, batch_size: int) -> DataLoader | None:
        """The held-out tokens in order, in shorter windows if they do not fill one."""
        if self.held_out is None:
            return None
        if len(self.held_out) < 2:
            raise InputError(
                "too little is held out to validate on; use more text or ", Option("validation", 0)
            )
        context_size = min(context_size, len(self.held_out) - 1)
        return DataLoader(
            self.held_out, context_size, batch_size=batch_size, shuffle=False, drop_last=False
        )


def data_from_texts(
    texts: Texts,
    tokenizer: Tokenizer | None = None,
    *,
    vocab_size: int = VOCAB_SIZE,
    special: str | None = None,
    validation: float = VALIDATION_SHARE,
    validation_tokens: int = VALIDATION_TOKENS,
) -> TrainingData:
    """Encode documents in memory, with a new tokenizer of `vocab_size` unless one is given.

    >>> data = data_from_texts("abcdefghij", vocab_size=257, validation=0.2)
    >>> data.tokenizer.decode(data.train[:]), data.tokenizer.decode(data.held_out)
    ('abcdefgh', 'ij')
    """
    _check_validation(validation, validation_tokens)
    unread = iter(open_texts(texts))
    documents = list(islice(unread, FIRST_DOCUMENTS))
    if tokenizer is not None:
        SpecialSpellings(tokenizer, special).check(documents)  # before a long read
    documents += unread
    if not any(documents):
        raise InputError("there is no text to train on")
    if tokenizer is None:
        # A short text gives fewer tokens, and the model is then that much smaller.
        with warnings.catch_warnings(action="ignore", category=StoppedEarlyWarning):
            tokenizer = BPETokenizer.train(Documents(documents), vocab_size)
    ids = joined_ids(documents, tokenizer, special)
    return _split(tokenizer, Tokens.from_ids(ids), validation, validation_tokens)


def data_from_tokens(
    path: StrPath,
    tokenizer: Tokenizer | None = None,
    *,
    dtype: DTypeLike | None = None,
    validation: float = VALIDATION_SHARE,
    validation_tokens: int = VALIDATION_TOKENS,
) -> TrainingData:
    """Open token files, which stay on disk. Their "val" split is held out, or else their tail."""
    _check_validation(validation, validation_tokens)
    tokens = open_tokens(path, tokenizer, dtype=dtype)
    if (tokenizer := tokens.tokenizer) is None:
        raise InputError(f"{path} does not say which tokenizer made it; give ", Option("tokenizer"))
    if validation and "val" in token_splits(path):
        held_out = open_tokens(path, tokenizer, split="val", dtype=dtype)
        return TrainingData(tokenizer, tokens, held_out[:validation_tokens])
    return _split(tokenizer, tokens, validation, validation_tokens)


def made_with_same_vocabulary(
    path: StrPath, tokenizer: Tokenizer, dtype: DTypeLike | None = None
) -> bool:
    """Whether each ID means the same to `tokenizer` as to the one stored with the tokens.

    Their fingerprints may still differ, as those of "gpt2" and of a GPT-2's tokenizer.json do.
    """
    stored = open_tokens(path, dtype=dtype).tokenizer
    return stored is not None and tokens_by_id(stored) == tokens_by_id(tokenizer)


def holds_tokens(path: StrPath) -> bool:
    """Whether `path` is for `data_from_tokens`, going by the names of its files."""
    path = Path(path)
    if not path.is_dir():
        return path.suffix.lower() in (".bin", ".npy")

    def has(*patterns: str) -> bool:
        return any(any(path.glob(pattern)) for pattern in patterns)

    # Folders of source code have files called manifest.json too.
    return has(JOURNAL, "*train*.[bB][iI][nN]") or (has(MANIFEST) and has(TOKENIZER, "*.npy"))


def _check_validation(share: float, at_most: int) -> None:
    check_number("validation", share, below=1)
    check_integer("validation_tokens", at_most, 1)


def _split(tokenizer: Tokenizer, tokens: Tokens, share: float, at_most: int) -> TrainingData:
    if not share:
        return TrainingData(tokenizer, tokens, None)
    return TrainingData(tokenizer, *hold_out_tail(tokens, share, at_most=at_most))
