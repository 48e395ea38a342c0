"""The tokenizer under test, with what can be learned about it: its tokens and its refusals."""

import inspect
import re
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from typing import Any

from minigpt_input.errors import UnknownTokenError
from minigpt_input.testing.findings import brief
from minigpt_input.tokenizers.adopting import as_tokenizer
from minigpt_input.tokenizers.base import Tokenizer
from minigpt_input.tokenizers.bpe import BPETokenizer
from minigpt_input.tokenizers.foreign import ForeignTokenizer, ids_in
from minigpt_input.tokenizers.words import WordTokenizer

MOST_TOKENS = 1 << 19  # that are read from a vocabulary
_LOOKS_SPECIAL = re.compile(r"<[^<>\s]{1,60}>|\[/?\w{2,30}\]")
_SURROGATE = re.compile("[\ud800-\udfff]")


class CrashError(Exception):
    """A function under test raised an exception, which counts as a failure."""


class RefusalError(Exception):
    """The tokenizer declined a text, as it may. The text is skipped."""


def guarded(what: str, function: Callable[..., Any], *arguments: Any) -> Any:
    """The function's result. Whatever it raises becomes a CrashError."""
    try:
        return function(*arguments)
    except KeyboardInterrupt, CrashError, RefusalError:
        raise
    except BaseException as error:  # a panic in Rust is no Exception
        raise CrashError(f"{what} raised {brief(error)}") from error


def any_of(strings: Iterable[str]) -> re.Pattern[str]:
    """Matches the longest that fits. Our tokenizers' own search is under test, so it is not used.

    >>> any_of(["<a>", "<a>b"]).split("x<a>b"), any_of([]).search("x")
    (['x', '<a>b', ''], None)
    """
    alternatives = "|".join(map(re.escape, sorted(strings, key=len, reverse=True)))
    return re.compile(f"({alternatives})" if alternatives else r"\A(?!)")


def has_surrogates(text: str) -> bool:
    return _SURROGATE.search(text) is not None


def adapter_for(value: Any) -> ForeignTokenizer:
    """Ours is wrapped too, so that every tokenizer is asked in the same way."""
    adopted = as_tokenizer(value)
    return adopted if isinstance(adopted, ForeignTokenizer) else ForeignTokenizer(value, "ours")


class Subject:
    """An object or a function that encodes, and perhaps a function that decodes.

    `decode` is `...` for the object's own, if that is meant to give the text back.
    """

    def __init__(self, value: Any, decode: Any = None, special_tokens: Iterable[str] = ()) -> None:
        self.adapter = adapter_for(value)
        self.original = self.adapter.original
        self.is_object = hasattr(self.original, "encode")
        # A method tells of its object's vocabulary, though only the method is under test.
        owners = [getattr(one, "__self__", None) for one in (self.original, decode)]
        owners = [one for one in owners if hasattr(one, "encode") and not inspect.isclass(one)]
        self.owner = adapter_for(owners[0]) if owners and not self.is_object else self.adapter

        self.is_lossy = decode is ... and self._is_meant_to_lose_text()
        own_decode = self.adapter.decode_as_given if self.adapter.can_decode else None
        self.raw_decode: Any = own_decode if decode is ... else decode
        self.round_trips = self.raw_decode is not None and not self.is_lossy
        self.specials = list(dict.fromkeys([*special_tokens, *self._declared_specials()]))
        self.special_pattern = any_of(self.specials)

    def encode(self, text: str) -> list[int]:
        return self.ids_from("encode", self.adapter.encode_as_given, text)

    def encode_specials(self, text: str) -> list[int]:
        return self.ids_from("allowing special tokens", self.adapter.encode_as_tokens, text)

    def decode(self, ids: list[int]) -> Any:
        return guarded(f"decoding {brief(ids)}", self.raw_decode, list(ids))

    def ids_from(self, what: str, encode: Callable[[str], Any], text: str) -> list[int]:
        try:
            ids: list[int] = guarded(what, lambda: ids_in(encode(text)))
        except CrashError as crash:
            if self._is_refusal(crash.__cause__, encode, text):
                raise RefusalError from crash
            raise
        return ids

    def _is_refusal(self, error: object, encode: Callable[[str], Any], text: str) -> bool:
        # Surrogates are not Unicode text, and our own say which word or byte they lack.
        is_lacking = isinstance(error, UnknownTokenError) and isinstance(self.original, Tokenizer)
        if has_surrogates(text) or is_lacking:
            return True
        # minbpe refuses with an assert.
        if not isinstance(error, ValueError | AssertionError) or isinstance(error, UnicodeError):
            return False
        # The error is the spelling's only if that is refused by itself too.
        spelled = [special for special in self.specials if special in text]
        spelled += dict.fromkeys(_LOOKS_SPECIAL.findall(text))
        return any(attempt(encode, spelling) is None for spelling in spelled)

    def _declared_specials(self) -> list[str]:
        listed = getattr(self.owner.original, "special_tokens", None)
        listed = listed if isinstance(listed, list | tuple) else ()
        known = attempt(lambda: self.owner.special_ids) or {}
        return [one for one in (*sorted(known, key=known.__getitem__), *listed) if _is_text(one)]

    def _is_meant_to_lose_text(self) -> bool:
        if type(self.original) is BPETokenizer:  # its file may ask for NFC, a prefix or the ▁
            probe = "e\u0301 ▁"
            ids = attempt(self.original.encode, probe)
            return ids is not None and self.original.decode(ids) != probe
        return isinstance(self.original, WordTokenizer) or self.adapter.loses_text

    @cached_property
    def space_swallowers(self) -> re.Pattern[str]:
        """Added tokens that are set to take the spaces beside them, such as RoBERTa's <mask>."""
        original, added = self.original, []
        if isinstance(original, BPETokenizer):
            added = [(one.text, one) for one in original.vocabulary.rules.added_tokens]
        elif self.adapter.library in ("tokenizers", "transformers"):
            by_id = getattr(original, "added_tokens_decoder", None)
            by_id = original.get_added_tokens_decoder() if by_id is None else by_id
            added = [(one.content, one) for one in by_id.values()]
        return any_of(text for text, token in added if token.lstrip or token.rstrip)

    @cached_property
    def tokens(self) -> list[str]:
        """The text of each token that is whole characters, found by decoding it."""
        own_decode = self.owner.decode_as_given if self.owner.can_decode else None
        if (decode := self.raw_decode or own_decode) is None:
            return []
        text_of = partial(_text_of_token, decode)
        size = attempt(lambda: self.owner.declared_n_vocab) or _probed_size(text_of)
        texts = dict.fromkeys(map(text_of, range(min(size, MOST_TOKENS))))
        return [text for text in texts if text and "\ufffd" not in text]

    @property
    def tokens_that_look_special(self) -> list[str]:
        return list(filter(_LOOKS_SPECIAL.fullmatch, self.tokens))


def attempt(function: Callable[..., Any], *arguments: Any) -> Any:
    """The function's result, or None if it raises. For learning about a tokenizer, not judging."""
    try:
        return guarded("", function, *arguments)
    except CrashError, RefusalError:
        return None


def _is_text(value: object) -> bool:
    return isinstance(value, str) and value != "" and not has_surrogates(value)


def _text_of_token(decode: Callable[[list[int]], Any], token_id: int) -> str:
    text = attempt(decode, [token_id])
    return text if _is_text(text) else ""


def _probed_size(text_of: Callable[[int], str]) -> int:
    """Step through the IDs until a whole step of them means nothing."""
    size, step = 0, 512  # wider than the bytes that decode to no character by themselves
    while size < MOST_TOKENS and any(map(text_of, range(size, size + step))):
        size += step
    return size
