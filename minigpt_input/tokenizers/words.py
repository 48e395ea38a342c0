"""The word-level tokenizer of Raschka's "Build a Large Language Model (From Scratch)"."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import repeat
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from minigpt_input.checks import check_id, check_ids, check_integer
from minigpt_input.corpus import Texts
from minigpt_input.errors import InputError, Option, UnknownTokenError
from minigpt_input.files import StrPath
from minigpt_input.formats.parsing import brief
from minigpt_input.formats.word_lists import ROLES, UNKNOWN, WordList, word_list_from_ids
from minigpt_input.formats.writing import write_words
from minigpt_input.text.added_tokens import Specials
from minigpt_input.text.pretokenizer import training_rules
from minigpt_input.text.rules import END_OF_TEXT, AddedToken
from minigpt_input.tokenizers.base import NO_SPECIALS, Ids, Tokenizer
from minigpt_input.tokenizers.fingerprints import word_list_fingerprint
from minigpt_input.tokenizers.word_splitting import WordSplitter
from minigpt_input.tokenizers.word_splitting import split_words as split_words

_SPACE_BEFORE_MARK = re.compile(r""" (?=[,.:;?!"()'])""")


class WordTokenizer(Tokenizer):
    """One ID for each word and mark of the training text, in sorted order, then special tokens.

    >>> words = WordTokenizer.train("the cat saw the dog.")
    >>> words.tokens
    ('.', 'cat', 'dog', 'saw', 'the', '<|endoftext|>', '<|unk|>')
    >>> words.decode(words.encode("the bird saw the cat."))
    'the <|unk|> saw the cat.'
    """

    def __init__(self, words: WordList | Mapping[str, int]) -> None:
        """`words` may be the book's vocabulary: a dict from each word to its ID."""
        if not isinstance(words, WordList):
            words = word_list_from_ids(words)
        self.word_list = words
        self.name = words.name
        self.tokens = words.tokens  # by ID
        self.token_ids = {token: token_id for token_id, token in enumerate(words.tokens)}
        role_ids = {role: self.token_ids[token] for role, token in words.roles.items()}
        self.unk_id, self.pad_id = role_ids.get("unk_token"), role_ids.get("pad_token")
        self.bos_id, self.eos_id = role_ids.get("bos_token"), role_ids.get("eos_token")
        self._word_ids = dict(self.token_ids)  # ordinary text never gets a special token's ID
        special = [AddedToken(text, self._word_ids.pop(text)) for text in words.special_tokens]
        self._splitter = WordSplitter(special, words.keep_whitespace)
        boundaries = (self.bos_id, self.eos_id, self.pad_id, self.token_ids.get(END_OF_TEXT))
        is_harmless = self.unk_id is not None and self.unk_id not in boundaries
        self._harmless = frozenset([words.roles["unk_token"]] if is_harmless else [])

    @classmethod
    def train(
        cls,
        texts: Texts | Mapping[str, int],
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
        """Collect the words of one text, any documents, `Path`s or a `Corpus`, which are streamed.

        A mapping, such as a Counter, gives each text with the number of times it occurs.

        keep_whitespace: each whitespace character is a token too, so that decoding is exact.
        vocab_size, min_frequency: keep only the commonest words. The size counts special tokens.
        unk_token: stands for any unknown word; by default `<|unk|>`, if that is a special token.
        bos_token, eos_token, pad_token: like `unk_token`, added to the special tokens if need be.
        """
        special = [token.text for token in training_rules("gpt2", special_tokens).added_tokens]
        if unk_token is None and UNKNOWN in special:
            unk_token = UNKNOWN
        given = zip(ROLES, (unk_token, bos_token, eos_token, pad_token), strict=True)
        roles = {role: token for role, token in given if token is not None}
        added = training_rules("gpt2", [*special, *roles.values()]).added_tokens
        special = [token.text for token in added]
        check_integer("min_frequency", min_frequency, 1)
        if vocab_size is not None:
            check_integer("vocab_size", vocab_size, len(special) + 1)

        counts = WordSplitter(added, keep_whitespace).count(texts)
        words = sorted(word for word, count in counts.items() if count >= min_frequency)
        if vocab_size is not None:  # among equally common words, those that sort first stay
            commonest = sorted(words, key=counts.__getitem__, reverse=True)
            words = sorted(commonest[: vocab_size - len(special)])
        if not words:
            advice = (", or lower ", Option("min_frequency")) if min_frequency > 1 else ()
            raise InputError(
                f"no word occurs at least {min_frequency} time(s); give more text",
                *advice,
            )
        return cls(WordList((*words, *special), tuple(special), roles, bool(keep_whitespace)))

    @property
    def n_vocab(self) -> int:
        return len(self.tokens)

    @property
    def special_tokens_set(self) -> set[str]:
        return set(self.word_list.special_tokens)

    @property
    def eot_token(self) -> int:
        return self._end_of_text_id(self._special_tokens.get(END_OF_TEXT))

    def _special_token_ids(self) -> dict[str, int]:
        return {text: self.token_ids[text] for text in self.word_list.special_tokens}

    def _hash_of_content(self) -> str:
        return word_list_fingerprint(self.word_list)

    def encode(
        self,
        text: str,
        *,
        allowed_special: Specials = NO_SPECIALS,
        disallowed_special: Specials = "all",
        bos: bool = False,
        eos: bool = False,
        num_threads: int | None = None,
    ) -> list[int]:
        """The IDs of the words, after the BOS token and before the EOS token if asked."""
        frame = self._frame(bos, eos)
        ids: list[int] = []
        for run in self._runs(text, allowed_special, disallowed_special):
            ids += [run.id] if isinstance(run, AddedToken) else self._look_up(run)
        return frame.around(ids)

    def pieces(
        self,
        text: str,
        *,
        allowed_special: Specials = NO_SPECIALS,
        disallowed_special: Specials = "all",
    ) -> list[bytes | AddedToken]:
        """For each ID that `encode` gives, its word in UTF-8 or its special token."""
        pieces: list[bytes | AddedToken] = []
        for run in self._runs(text, allowed_special, disallowed_special):
            pieces += [run] if isinstance(run, AddedToken) else map(str.encode, run)
        return pieces

    def encode_with_offsets(
        self,
        text: str,
        *,
        allowed_special: Specials = NO_SPECIALS,
        disallowed_special: Specials = "all",
    ) -> tuple[list[int], NDArray[np.intp]]:
        ids = self._encoder(allowed_special, disallowed_special)(text)
        allowed = self._allowed(allowed_special, disallowed_special)
        return ids, self._splitter.offsets(text, allowed, disallowed_special)

    def _runs(
        self, text: str, allowed: Specials, disallowed: Specials
    ) -> Iterable[list[str] | AddedToken]:
        return self._splitter.runs(text, self._allowed(allowed, disallowed), disallowed)

    def _allowed(self, allowed: Specials, disallowed: Specials) -> Specials:
        """`decode` writes the unknown token, and it marks no boundary, so it is not refused."""
        is_refused = disallowed == "all" and not isinstance(allowed, str)
        return self._harmless.union(allowed) if is_refused else allowed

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

    def safe_cut(self, text: str, start: int) -> int | None:
        return self._splitter.cutter.safe_cut(text, start)

    def decode(
        self, tokens: Ids, errors: str = "replace", *, skip_special_tokens: bool = False
    ) -> str:
        """With whitespace dropped, words get a space between them, and marks cling to the left."""
        if skip_special_tokens:
            tokens = self._without_special(tokens)
        words = map(self.tokens.__getitem__, check_ids(tokens, self.n_vocab).tolist())
        if self.word_list.keep_whitespace:
            return "".join(words)
        return _SPACE_BEFORE_MARK.sub("", " ".join(words))

    def decode_single_token_bytes(self, token: int) -> bytes:
        return self.decode([check_id(token)]).encode()

    def save(self, path: StrPath) -> None:
        """Write a tokenizer.json, which Hugging Face's library loads too."""
        write_words(replace(self.word_list, name=str(self.name)), path)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.word_list,), {"name": self.name}
