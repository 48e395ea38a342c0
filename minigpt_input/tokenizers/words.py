"""The word-level tokenizer of Raschka's "Build a Large Language Model (From Scratch)"."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import repeat
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from minigpt_input.arrays.ragged import Ragged
from minigpt_input.checks import check_integer
from minigpt_input.errors import InputError, UnknownTokenError
from minigpt_input.files import StrPath, write_atomically
from minigpt_input.formats.parsing import brief, json_bytes
from minigpt_input.formats.word_lists import MARK_PATTERN, MARKS, WordList, write_word_list
from minigpt_input.formats.writing import file_in
from minigpt_input.text.added_tokens import Specials
from minigpt_input.text.pretokenizer import Pretokenizer, training_rules
from minigpt_input.text.rules import END_OF_TEXT, AddedToken, SplitRules
from minigpt_input.tokenizers.base import NO_SPECIALS, Ids, Tokenizer, as_id_array
from minigpt_input.tokenizers.fingerprints import word_list_fingerprint

UNKNOWN = "<|unk|>"

_CHUNK_SIZE = 1 << 16  # characters split at a time, so that a long text's words are never all held
_SEPARATOR = re.compile(rf"({MARK_PATTERN}|\s)")
_SPACE_BEFORE_MARK = re.compile(r""" (?=[,.:;?!"()'])""")


def split_words(text: str, keep_whitespace: bool = False) -> list[str]:
    """Split at whitespace, and around `--` and each of `, . : ; ? _ ! " ( ) '`.

    >>> split_words("Is this-- a test?")
    ['Is', 'this', '--', 'a', 'test', '?']
    >>> split_words("Hi,  you", keep_whitespace=True)
    ['Hi', ',', ' ', ' ', 'you']
    """
    if keep_whitespace:
        return list(filter(None, _SEPARATOR.split(text)))
    for mark in MARKS:  # several times quicker than the pattern
        text = text.replace(mark, f" {mark} ")
    return text.split()


class _WordSplitter(Pretokenizer):
    """Special tokens are found as for BPE, and a text may be cut before any whitespace."""

    def __init__(self, special_tokens: Iterable[AddedToken], keep_whitespace: bool) -> None:
        super().__init__(SplitRules((), tuple(special_tokens)))
        self.keep_whitespace = keep_whitespace
        self.can_cut, self.cuts = True, np.zeros((256, 256), np.bool_)
        self.cuts[:, list(b"\t\n\v\f\r ")] = True

    def runs(
        self, text: str, allowed: Specials, disallowed: Specials
    ) -> Iterator[list[str] | AddedToken]:
        """Special tokens, and the words between them in lists of a bounded size."""
        for part in self.split(text, self.policy(allowed, disallowed)):
            if isinstance(part, AddedToken):
                yield part
            else:
                for chunk in self.chunks(part, _CHUNK_SIZE):
                    yield split_words(chunk, self.keep_whitespace)


class WordTokenizer(Tokenizer):
    """One ID for each word and mark of the training text, in sorted order, then special tokens.

    >>> words = WordTokenizer.train("the cat saw the dog.")
    >>> words.tokens
    ('.', 'cat', 'dog', 'saw', 'the', '<|endoftext|>', '<|unk|>')
    >>> words.decode(words.encode("the bird saw the cat."))
    'the <|unk|> saw the cat.'
    """

    name = "words"

    def __init__(self, words: WordList) -> None:
        self.word_list = words
        self.tokens = words.tokens  # by ID
        self.token_ids = {token: token_id for token_id, token in enumerate(words.tokens)}
        role_ids = {role: self.token_ids[token] for role, token in words.roles.items()}
        self.unk_id, self.pad_id = role_ids.get("unk_token"), role_ids.get("pad_token")
        self.bos_id, self.eos_id = role_ids.get("bos_token"), role_ids.get("eos_token")
        self._word_ids = dict(self.token_ids)  # ordinary text never gets a special token's ID
        special = [AddedToken(text, self._word_ids.pop(text)) for text in words.special_tokens]
        self._splitter = _WordSplitter(special, words.keep_whitespace)

    @classmethod
    def train(
        cls,
        texts: str | Iterable[str],
        *,
        special_tokens: Sequence[str] = (END_OF_TEXT, UNKNOWN),
        keep_whitespace: bool = False,
        vocab_size: int | None = None,
        min_frequency: int = 1,
        unk_token: str | None = None,
        bos_token: str | None = None,
        eos_token: str | None = None,
        pad_token: str | None = None,
    ) -> Self:
        """Collect the words of one text or of any documents, which are streamed.

        keep_whitespace: each whitespace character is a token too, so that decoding is exact.
        vocab_size, min_frequency: keep only the commonest words. The size counts special tokens.
        unk_token: stands for any unknown word; by default `<|unk|>`, if that is a special token.
        bos_token, eos_token, pad_token: like `unk_token`, added to the special tokens if need be.
        """
        special = [token.text for token in training_rules("gpt2", special_tokens).added_tokens]
        if unk_token is None and UNKNOWN in special:
            unk_token = UNKNOWN
        given = {
            "unk_token": unk_token, "bos_token": bos_token,
            "eos_token": eos_token, "pad_token": pad_token,
        }  # fmt: skip
        roles = {role: token for role, token in given.items() if token is not None}
        added = training_rules("gpt2", [*special, *roles.values()]).added_tokens
        special = [token.text for token in added]
        check_integer("min_frequency", min_frequency, 1)
        if vocab_size is not None:
            check_integer("vocab_size", vocab_size, len(special) + 1)

        counts = _count_words(texts, _WordSplitter(added, keep_whitespace))
        words = sorted(word for word, count in counts.items() if count >= min_frequency)
        if vocab_size is not None:  # among equally common words, those that sort first stay
            commonest = sorted(words, key=counts.__getitem__, reverse=True)
            words = sorted(commonest[: vocab_size - len(special)])
        if not words:
            raise InputError(f"the text has no word that occurs at least {min_frequency} time(s)")
        return cls(WordList((*words, *special), tuple(special), roles, bool(keep_whitespace)))

    @property
    def n_vocab(self) -> int:
        return len(self.tokens)

    @property
    def special_tokens_set(self) -> set[str]:
        return set(self.word_list.special_tokens)

    @property
    def eot_token(self) -> int:
        """The ID of `<|endoftext|>`, or else of the EOS token."""
        if END_OF_TEXT in self.word_list.special_tokens:
            return self.token_ids[END_OF_TEXT]
        if self.eos_id is None:
            raise UnknownTokenError(f"the vocabulary has neither {END_OF_TEXT} nor an eos_token")
        return self.eos_id

    @cached_property
    def fingerprint(self) -> str:
        return word_list_fingerprint(self.word_list)

    def encode(
        self,
        text: str,
        *,
        allowed_special: Specials = NO_SPECIALS,
        disallowed_special: Specials = "all",
        bos: bool = False,
        eos: bool = False,
    ) -> list[int]:
        """The IDs of the words, after the BOS token and before the EOS token if asked."""
        ids, last = self._frame(bos, eos)
        for run in self._splitter.runs(text, allowed_special, disallowed_special):
            ids += [run.id] if isinstance(run, AddedToken) else self._look_up(run)
        ids += last
        return ids

    def pieces(
        self,
        text: str,
        *,
        allowed_special: Specials = NO_SPECIALS,
        disallowed_special: Specials = "all",
    ) -> list[bytes | AddedToken]:
        """For each ID that `encode` gives, its word in UTF-8 or its special token."""
        pieces: list[bytes | AddedToken] = []
        for run in self._splitter.runs(text, allowed_special, disallowed_special):
            pieces += [run] if isinstance(run, AddedToken) else map(str.encode, run)
        return pieces

    def _look_up(self, words: list[str]) -> list[int]:
        if self.unk_id is not None:
            return list(map(self._word_ids.get, words, repeat(self.unk_id)))
        try:
            return list(map(self._word_ids.__getitem__, words))
        except KeyError as error:
            raise UnknownTokenError(
                f"the word {brief(error.args[0])} is not in the vocabulary; to encode unknown "
                f"words, train with {UNKNOWN} among the special tokens"
            ) from None

    def _frame(self, bos: bool, eos: bool) -> tuple[list[int], list[int]]:
        """The IDs that go before a text's own, and those that go after."""

        def marker(name: str, token_id: int | None) -> list[int]:
            if token_id is None:
                raise InputError(f"{name}=True needs a tokenizer trained with {name}_token=")
            return [token_id]

        first = marker("bos", self.bos_id) if bos else []
        return first, marker("eos", self.eos_id) if eos else []

    def encode_ragged(self, texts: Iterable[str], **options: Any) -> Ragged:
        """Through this, every method for batches and arrays takes `bos` and `eos` too."""
        return Ragged.from_lists([self.encode(text, **options) for text in texts], np.uint32)

    def encode_padded(
        self, texts: Iterable[str], *, pad_id: int | None = None, **options: Any
    ) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """As for any tokenizer, but PAD is the default padding, and a cut row keeps BOS and EOS."""
        first, last = self._frame(options.get("bos", False), options.get("eos", False))
        if first and last and options.get("max_length") is not None:
            check_integer("max_length, which counts BOS and EOS,", options["max_length"], 2)
        pad_id = self.pad_id if pad_id is None else pad_id
        ids, mask = super().encode_padded(texts, pad_id=pad_id, **options)
        # Where truncation took a marker, it replaces the word that is now at that end.
        for marker, step in ((first, 1), (last, -1)):
            if marker and len(ids):
                ids[:, ::step][np.arange(len(ids)), mask[:, ::step].argmax(axis=1)] = marker
        return ids, mask

    def encode_stream(self, chunks: Iterable[str], **options: Any) -> Iterator[NDArray[np.uint32]]:
        """As for any tokenizer. `bos` and `eos` frame the whole stream, not each chunk."""
        first, last = self._frame(options.pop("bos", False), options.pop("eos", False))
        if first:
            yield np.array(first, np.uint32)
        yield from super().encode_stream(chunks, **options)
        if last:
            yield np.array(last, np.uint32)

    def safe_cut(self, text: str, start: int) -> int | None:
        return self._splitter.safe_cut(text, start)

    def decode(self, tokens: Ids, errors: str = "replace") -> str:
        """With whitespace dropped, words get a space between them, and marks cling to the left."""
        ids = as_id_array(tokens)
        if (unknown := ids[(ids < 0) | (ids >= self.n_vocab)]).size:
            raise UnknownTokenError(
                f"the ID {unknown[0]} is not in the vocabulary, which ends at {self.n_vocab - 1}"
            )
        words = map(self.tokens.__getitem__, ids.tolist())
        if self.word_list.keep_whitespace:
            return "".join(words)
        return _SPACE_BEFORE_MARK.sub("", " ".join(words))

    def decode_single_token_bytes(self, token: int) -> bytes:
        return self.decode([token]).encode()

    def save(self, path: StrPath) -> None:
        """Write a tokenizer.json, which Hugging Face's library loads too."""
        content = json_bytes(write_word_list(self.word_list))
        write_atomically(file_in(path, "tokenizer.json"), content)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.word_list,)

    def __repr__(self) -> str:
        return f"<WordTokenizer of {self.n_vocab:,} tokens>"


def _count_words(texts: str | Iterable[str], splitter: _WordSplitter) -> Counter[str]:
    counts: Counter[str] = Counter()
    for text in [texts] if isinstance(texts, str) else texts:
        for run in splitter.runs(text, "all", ()):
            if not isinstance(run, AddedToken):
                counts.update(run)
    return counts
