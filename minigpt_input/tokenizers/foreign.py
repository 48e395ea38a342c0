"""Somebody else's tokenizer behind our interface, so that it can be measured like ours.

This class takes a function, or any object with `encode`. `libraries.py` holds the subclasses that
know the well-known libraries, and `adopting.py` chooses among them.
"""

import inspect
from annotationlib import Format
from collections.abc import Callable, Mapping, Sized
from contextlib import suppress
from functools import cached_property
from numbers import Integral
from typing import Any

from minigpt_input.checks import check_id, check_ids, check_text
from minigpt_input.errors import InputError, SpecialTokenError, UnknownTokenError
from minigpt_input.files import StrPath
from minigpt_input.text.added_tokens import Specials
from minigpt_input.text.rules import END_OF_TEXT
from minigpt_input.tokenizers.base import NO_SPECIALS, Ids, Tokenizer

ID_LIMIT = 1 << 32  # IDs are held as uint32


def parameters_of(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    """Annotations are not evaluated: they may name what only a type checker imports."""
    return inspect.signature(function, annotation_format=Format.STRING).parameters


def accepted(function: Callable[..., Any], **options: Any) -> dict[str, Any]:
    """Those of `options` that `function` has a parameter for.

    >>> accepted(lambda text, bos: [], bos=False, eos=False)
    {'bos': False}
    """
    with suppress(TypeError, ValueError):  # native code may show no signature
        parameters = parameters_of(function)
        return {name: value for name, value in options.items() if name in parameters}
    return {}


def ids_in(result: Any) -> list[int]:
    """The IDs in what an encoder returned: a list, bytes, an array, a tensor or an `Encoding`."""
    result = result["input_ids"] if isinstance(result, Mapping) else getattr(result, "ids", result)
    ids: list[int] = check_ids(list(result) if isinstance(result, bytes) else result).tolist()
    return ids


class ForeignTokenizer(Tokenizer):
    """No start or end token is added, so that counts are those of the text alone.

    >>> tokenizer = ForeignTokenizer(str.encode, "bytes")
    >>> tokenizer.encode("hi"), tokenizer.declared_n_vocab, tokenizer.n_vocab
    ([104, 105], None, 106)
    """

    library = "your code"

    def __init__(self, original: Any, name: str) -> None:
        self.original, self.name = original, name
        self._highest_id = 0

    # What differs between libraries. Results and exceptions are the original's own.

    def encode_as_given(self, text: str) -> Any:
        """With the original's own settings, and its own way with special tokens."""
        return self._encode(text, **self._plain_options)

    def encode_as_text(self, text: str) -> Any:
        """With special tokens' spellings as ordinary text, if the original can be told so."""
        return getattr(self.original, "encode_ordinary", self.encode_as_given)(text)

    def encode_as_tokens(self, text: str) -> Any:
        """With each special token's spelling as that token, if the original can be told so."""
        allowed = accepted(self._encode, allowed_special="all")
        return self._encode(text, **self._plain_options, **allowed)

    def decode_as_given(self, ids: list[int]) -> Any:
        return self.original.decode(ids)

    def spelling(self, token_id: int) -> str | bytes:
        """One token as the original writes it, perhaps with a marker such as ▁ or ##."""
        own = getattr(self.original, "decode_single_token_bytes", None)
        token: str | bytes = own(token_id) if own else self.decode_as_given([token_id])
        return token

    @cached_property
    def declared_n_vocab(self) -> int | None:
        """One more than the highest ID, if the original tells."""
        sizes = []
        for name in ("n_vocab", "vocab_size", "get_vocab_size", "n_words", "vocab"):
            value = getattr(self.original, name, None)
            value = value() if callable(value) else value
            if isinstance(value, Integral):
                sizes.append(int(value))
            elif isinstance(value, Sized) and len(value) and not sizes:
                sizes.append(_highest_id_in(value) + 1)
        # Many classes leave their special tokens out of the size.
        return max(sizes[0], max(self.special_ids.values(), default=0) + 1) if sizes else None

    @cached_property
    def special_ids(self) -> dict[str, int]:
        """The ID of each special token, by its text."""
        for name in ("special_tokens", "_special_tokens", "special_tokens_set"):
            tokens = getattr(self.original, name, None)
            if isinstance(tokens, Mapping) and all(
                isinstance(i, Integral) for i in tokens.values()
            ):
                return {text: int(i) for text, i in tokens.items() if isinstance(text, str)}
            if isinstance(tokens, list | tuple | set | frozenset):
                rows = {t: ids_in(self.encode_as_tokens(t)) for t in tokens if isinstance(t, str)}
                return {text: ids[0] for text, ids in rows.items() if len(ids) == 1}
        return {}

    @property
    def end_of_text(self) -> str:
        """The spelling of the token that ends a document."""
        return END_OF_TEXT

    @property
    def loses_text(self) -> bool:
        """Whether it says that it normalises text or has an unknown token in place of some."""
        return False

    @cached_property
    def _encode(self) -> Callable[..., Any]:
        return getattr(self.original, "encode", self.original)  # type: ignore[no-any-return]

    @cached_property
    def _plain_options(self) -> dict[str, Any]:
        if self._encode is self.original:  # a function is called just as its author would call it
            return {}
        return accepted(self._encode, add_special_tokens=False, bos=False, eos=False)

    # Our interface

    @property
    def can_decode(self) -> bool:
        return callable(getattr(self.original, "decode", None))

    @property
    def n_vocab(self) -> int:
        """The declared size, or more if a higher ID has been seen. So read it after encoding."""
        return max(self.declared_n_vocab or 0, self._highest_id + 1)

    @property
    def eot_token(self) -> int:
        if self.end_of_text not in self.special_ids:
            raise UnknownTokenError(f"{self.name!r} has no end-of-text token")
        return self.special_ids[self.end_of_text]

    @property
    def special_tokens_set(self) -> set[str]:
        return set(self.special_ids)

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
        """Either all special tokens are allowed or none is. `num_threads` has no effect."""
        check_text(text)
        if allowed_special and allowed_special != "all":
            raise InputError(f"{self.name} can allow all of its special tokens or none, not some")
        if not allowed_special and disallowed_special:
            refused = self.special_ids if disallowed_special == "all" else disallowed_special
            if spelled := next((special for special in refused if special in text), None):
                raise SpecialTokenError(
                    f'the text spells the special token {spelled!r}; pass allowed_special="all" '
                    "to encode it as that token, or disallowed_special=() to encode it as text"
                )
        encode = self.encode_as_tokens if allowed_special else self.encode_as_text
        ids: list[int] = self._call("encode", lambda: ids_in(encode(text)))
        self._highest_id = max(self._highest_id, int(check_ids(ids, ID_LIMIT).max(initial=0)))
        return self._frame(bos, eos).around(ids)

    def decode(
        self, tokens: Ids, errors: str = "replace", *, skip_special_tokens: bool = False
    ) -> str:
        """`errors` has no effect: the original decides."""
        skipped = set(self.special_ids.values()) if skip_special_tokens else ()
        ids = [token_id for token_id in check_ids(tokens).tolist() if token_id not in skipped]
        return self._call_decoder(lambda: self.decode_as_given(ids)).decode(errors="replace")

    def decode_single_token_bytes(self, token: int) -> bytes:
        return self._call_decoder(lambda: self.spelling(check_id(token)))

    def safe_cut(self, text: str, start: int) -> None:
        """None is known, so each document is encoded whole."""

    def save(self, path: StrPath) -> None:
        raise InputError(f"{self.name} is not one of our tokenizers; save it with {self.library}")

    def _hash_of_content(self) -> str:
        raise InputError(f"{self.name} has no fingerprint; this needs one from load_tokenizer")

    def _call_decoder(self, decode: Callable[[], str | bytes]) -> bytes:
        if not self.can_decode:
            raise InputError(f"{self.name} cannot decode; give an object with encode and decode")
        text = self._call("decode", decode)
        return text if isinstance(text, bytes) else check_text(text).encode(errors="replace")

    def _call(self, verb: str, function: Callable[[], Any]) -> Any:
        try:
            return function()
        except Exception as error:
            reason = f"{type(error).__name__}: {error}"
            raise InputError(f"{self.name} failed to {verb}: {reason:.300}") from error


def _highest_id_in(vocabulary: Any) -> int:
    """Of a list of tokens, or of a mapping from IDs to tokens or the other way round.

    >>> _highest_id_in(["a", "b"]), _highest_id_in({7: b"a"}), _highest_id_in({"a": 9})
    (1, 7, 9)
    """
    if not isinstance(vocabulary, Mapping):
        return len(vocabulary) - 1
    entries = [*vocabulary.keys(), *vocabulary.values()]
    return max((int(one) for one in entries if isinstance(one, Integral)), default=len(vocabulary))
