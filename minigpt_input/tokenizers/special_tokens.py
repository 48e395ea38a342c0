"""What a tokenizer knows of its special tokens, and how it shows itself."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import cached_property
from itertools import filterfalse

from minigpt_input.arrays.ragged import Array
from minigpt_input.checks import check_id, check_ids
from minigpt_input.errors import InputError, Option, UnknownTokenError
from minigpt_input.text.rules import END_OF_TEXT
from minigpt_input.tokenizers.framing import NO_FRAME, Frame

Ids = Iterable[int] | Array  # a list, an array or a torch tensor on any device


class WithSpecialTokens(ABC):
    """The half of `Tokenizer` that needs no encoding."""

    name: str
    bos_id: int | None = None
    eos_id: int | None = None
    pad_id: int | None = None

    @property
    @abstractmethod
    def n_vocab(self) -> int:
        """One more than the highest ID."""

    @property
    @abstractmethod
    def eot_token(self) -> int:
        """The ID of `<|endoftext|>`, or else of EOS. A KeyError if there is neither."""

    @property
    @abstractmethod
    def special_tokens_set(self) -> set[str]:
        """The text of each special token."""

    @abstractmethod
    def _special_token_ids(self) -> dict[str, int]: ...

    @cached_property
    def _special_tokens(self) -> dict[str, int]:
        return self._special_token_ids()

    def _frame(self, bos: bool, eos: bool) -> Frame:
        def marker(role: str, token_id: int | None) -> tuple[int]:
            if token_id is None:
                raise InputError(
                    Option(role, True),
                    f" needs the {role.upper()} token, and {self.name!r} has none; name one with "
                    f"{role}_token= in BPETokenizer.with_special_tokens or WordTokenizer.train",
                )
            return (token_id,)

        if not (bos or eos):
            return NO_FRAME
        first = marker("bos", self.bos_id) if bos else ()
        return Frame(first, marker("eos", self.eos_id) if eos else ())

    def _padding_id(self, pad_id: int | None) -> int:
        if pad_id is not None:
            return check_id(pad_id)
        try:
            return self.eot_token if self.pad_id is None else self.pad_id
        except KeyError:
            raise InputError(
                f"{self.name!r} has no end-of-text token to pad with; pass ", Option("pad_id")
            ) from None

    def _end_of_text_id(self, own_id: int | None) -> int:
        """`eot_token`, given the ID of `<|endoftext|>` if there is one."""
        if (token_id := self.eos_id if own_id is None else own_id) is None:
            raise UnknownTokenError(f"{self.name!r} has neither {END_OF_TEXT} nor an EOS token")
        return token_id

    @cached_property
    def _special_ids(self) -> set[int]:
        return set(self._special_tokens.values())

    def _without_special(self, tokens: Ids) -> list[int]:
        return [*filterfalse(self._special_ids.__contains__, check_ids(tokens).tolist())]

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r} of {self.n_vocab:,} tokens>"

    def _repr_html_(self) -> str:
        """The table that a notebook shows."""
        from minigpt_input.tokenizers.summary_table import summary_table

        rows = {"name": [str(self.name)], "tokens": [f"{self.n_vocab:,}"]}
        rows["special tokens"] = list(self._special_tokens)
        text_of = {token_id: text for text, token_id in self._special_tokens.items()}
        for role, token_id in {"BOS": self.bos_id, "EOS": self.eos_id, "PAD": self.pad_id}.items():
            rows[role] = [] if token_id is None else [text_of.get(token_id, ""), str(token_id)]
        return summary_table(type(self).__name__, rows)
