"""What nanoGPT and llm.c need beside the tokens. Both take them for GPT-2's unless told."""

import hashlib
import pickle
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from minigpt_input.data.binary_files import UINT16_IDS
from minigpt_input.data.end_of_text import token_bytes
from minigpt_input.data.shards import dtype_for
from minigpt_input.data.token_files import TokenFiles
from minigpt_input.errors import InputError, Option

NANOGPT_META = "meta.pkl"
_GPT2_IDS = 50257
_GPT2_TOKENS_SHA256 = "f1886d2469ad3bdf45ae8a54ef3a3f53504718399efd227445cf7e12abef625b"
_LLMC_BATCH_TOKENS = 4 * 1024  # by default

Need = tuple[str | Option, ...]  # the arguments of a warning


class ExportedVocabulary:
    """What is known of the vocabulary behind the splits of some tokens."""

    def __init__(self, splits: list[TokenFiles]) -> None:
        self._tokens = splits[0]
        self.size = max(map(_vocabulary_size, splits))
        self.dtype = dtype_for(self.size)

    @cached_property
    def tokens(self) -> list[bytes | None] | None:
        """Each ID's token, if the tokenizer is at hand. The IDs can be exported without it."""
        try:
            tokenizer = self._tokens.tokenizer
        except InputError, OSError:
            return None
        if tokenizer is None:
            return None
        return [token_bytes(tokenizer, token_id) for token_id in range(self.size)]

    @cached_property
    def is_gpt2(self) -> bool | None:
        """Whether every ID stands for GPT-2's token. None if only a tokenizer could tell."""
        if self._tokens.n_vocab is None:
            return None if self.size <= _GPT2_IDS else False
        if self.size != _GPT2_IDS:
            return False
        if self.tokens is None:
            return None
        return hashlib.sha256(repr(self.tokens).encode()).hexdigest() == _GPT2_TOKENS_SHA256


def _vocabulary_size(tokens: TokenFiles) -> int:
    """The tokenizer's, or failing that the least that holds every ID."""
    if not len(tokens):
        raise InputError(f"{tokens.path}: has a split with no tokens; there is nothing to train on")
    if tokens.n_vocab is not None:
        return tokens.n_vocab
    lowest, highest = tokens.id_range()
    if lowest < 0 or highest >= 1 << 32:
        raise InputError(f"{tokens.path}: values from {lowest:,} to {highest:,} are not token IDs")
    return highest + 1


def nanogpt_meta(vocabulary: ExportedVocabulary) -> bytes:
    """nanoGPT's train.py sizes its table by this file, and its sample.py turns IDs into text."""
    meta: dict[str, object] = {"vocab_size": vocabulary.size}
    if vocabulary.tokens is not None:
        texts = [(token or b"").decode(errors="replace") for token in vocabulary.tokens]
        meta["itos"] = dict(enumerate(texts))
        meta["stoi"] = {text: index for index, text in enumerate(texts) if "\ufffd" not in text}
    return pickle.dumps(meta, protocol=4)


def nanogpt_needs(vocabulary: ExportedVocabulary, counts: dict[Path, int]) -> Iterator[Need]:
    yield from _common_needs("nanoGPT", vocabulary, counts)
    if vocabulary.is_gpt2 is False:
        yield (
            f"the vocabulary is not GPT-2's, so keep {NANOGPT_META} beside train.bin and train "
            "with init_from='scratch'. nanoGPT's sample.py goes by single characters then; for "
            "exact prompts and output, give it your tokenizer's encode and decode",
        )


def llmc_needs(vocabulary: ExportedVocabulary, counts: dict[Path, int]) -> Iterator[Need]:
    yield from _common_needs("llm.c", vocabulary, counts)
    if vocabulary.size > UINT16_IDS:
        yield ("the IDs are uint32, which llm.c's train_llama3.py reads and its GPT-2 does not",)
    if vocabulary.is_gpt2 is False:
        yield (
            "the vocabulary is not GPT-2's, so llm.c needs a new model with a vocab_size of at "
            f"least {vocabulary.size:,}, and your tokenizer to read what it writes",
        )
    smallest = min(counts, key=counts.__getitem__)
    if counts[smallest] <= _LLMC_BATCH_TOKENS:
        yield (
            f"{smallest.name} has {counts[smallest]:,} tokens, and llm.c needs more in each file "
            f"than batch size x sequence length x processes ({_LLMC_BATCH_TOKENS:,} by default); "
            "lower those, or export larger files",
        )


def _common_needs(
    program: str, vocabulary: ExportedVocabulary, counts: dict[Path, int]
) -> Iterator[Need]:
    if not any(path.name.startswith("val") for path in counts):
        yield (
            f"{program} also needs val.bin, and these tokens have no validation split; prepare "
            "them with a validation share, or add that file",
        )
    if vocabulary.is_gpt2 is None:
        yield (
            f"{program} will take these IDs for GPT-2's; if they are not, export them with ",
            Option("tokenizer"),
        )
