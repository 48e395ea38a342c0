"""The BPE tokenizer that users hold: how one is made and stored. `coding` has what it does."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

from minigpt_input.bpe.characters import Alphabet
from minigpt_input.bpe.vocabulary import TieBreak, Vocabulary, vocabulary_from_ranks
from minigpt_input.errors import Option, VocabularySizeError
from minigpt_input.files import StrPath
from minigpt_input.text.patterns import resolve_pattern
from minigpt_input.tokenizers.base import check_is_tokenizer
from minigpt_input.tokenizers.coding import BPECoding
from minigpt_input.tokenizers.fingerprints import vocabulary_fingerprint

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from minigpt_input.corpus import Texts


class BPETokenizer(BPECoding):
    """Made by `train`, by `load_tokenizer`, or from ranks like tiktoken's `Encoding`.

    >>> tokenizer = BPETokenizer.train("low lower lowest", vocab_size=260)
    >>> tokenizer.merges
    [(b'l', b'o'), (b'lo', b'w'), (b' ', b'low')]
    >>> tokenizer.encode("slow low")
    [115, 257, 258]
    """

    # What the source gave before its tokenizer_config.json added tokens, if it added any.
    unconfigured: Vocabulary | None = None

    def __init__(
        self,
        name: str,
        *,
        pat_str: str,
        mergeable_ranks: Mapping[bytes, int],
        special_tokens: Mapping[str, int],
        explicit_n_vocab: int | None = None,
    ) -> None:
        pattern = resolve_pattern(pat_str)
        self._set_up(vocabulary_from_ranks(name, pattern, mergeable_ranks, special_tokens))
        given = len(mergeable_ranks) + len(special_tokens)
        if explicit_n_vocab and not explicit_n_vocab == given == self.n_vocab:
            raise VocabularySizeError(
                Option("explicit_n_vocab"),
                f" is {explicit_n_vocab:,}, but there are {given:,} tokens and the highest ID is "
                f"{self.max_token_value:,}; correct it or leave it out",
            )

    @classmethod
    def from_vocabulary(cls, vocabulary: Vocabulary) -> Self:
        """A tokenizer from plain data, as the file readers and the trainer give it."""
        tokenizer = cls.__new__(cls)
        tokenizer._set_up(vocabulary)
        return tokenizer

    @classmethod
    def from_merges(
        cls,
        vocab: Mapping[int, bytes],
        merges: Iterable[tuple[bytes, bytes]],
        special_tokens: Sequence[str] | None = None,
        pattern: str = "gpt2",
    ) -> Self:
        """From each ID's bytes and the merges in order, as Stanford's CS336 gives a tokenizer.

        The order of the merges decides, whatever the IDs are. A special token that `vocab` lacks
        gets the next free ID.

        >>> tiny = BPETokenizer.from_merges({0: b"ab", 1: b"a", 2: b"b"}, [(b"a", b"b")], ["<s>"])
        >>> tiny.encode("aba<s>", allowed_special="all")
        [0, 1, 3]
        """
        from minigpt_input.formats.given_merges import vocabulary_from_merges

        plain = cls.from_vocabulary(vocabulary_from_merges(vocab, merges, resolve_pattern(pattern)))
        return plain.with_special_tokens(special_tokens) if special_tokens else plain

    def with_special_tokens(
        self,
        special_tokens: Sequence[str] | Mapping[str, int] = (),
        *,
        bos_token: str | None = None,
        eos_token: str | None = None,
        pad_token: str | None = None,
    ) -> Self:
        """A new tokenizer that has these special tokens too. Every ID that exists stays.

        New tokens follow the highest ID, unless a mapping gives their IDs. `bos_token`,
        `eos_token` and `pad_token` are added if need be, and take those roles.

        >>> chat = BPETokenizer.train("low lower", 258).with_special_tokens(pad_token="<pad>")
        >>> chat.eos_id, chat.pad_id
        (257, 258)
        """
        from minigpt_input.formats.extending import with_special_tokens

        given = {"bos_token": bos_token, "eos_token": eos_token, "pad_token": pad_token}
        roles = {role: text for role, text in given.items() if text is not None}
        vocabulary = with_special_tokens(self._named_vocabulary(), special_tokens, roles)
        return self.from_vocabulary(vocabulary)

    @classmethod
    def train(
        cls,
        texts: "Texts | Mapping[str, int]",
        vocab_size: int,
        *,
        alphabet: Alphabet | None = None,
        min_frequency: int = 2,
        pattern: str | None = None,
        special_tokens: Sequence[str] | None = None,
        tie_break: TieBreak = "smallest_ids",
        max_token_length: int | None = None,
        base: "BPETokenizer | None" = None,
        workers: int | None = None,
        executor: "Executor | None" = None,
        progress: bool | None = None,
    ) -> Self:
        """Learn merges from one text, any documents, `Path`s or a `Corpus`, which are streamed.

        A mapping, such as a Counter, gives each text with the number of times it occurs.

        Byte b has ID b, merges follow, and special tokens come last; `vocab_size` counts all
        three. If no pair occurs `min_frequency` times, training stops early with a warning.

        alphabet: merging starts from "bytes" (the default), or "characters" with byte fallback.
        pattern: "gpt2" (the default), "cl100k", "o200k" or a regular expression.
        special_tokens: by default `<|endoftext|>`. No merge holds or crosses one.
        tie_break: "smallest_ids", "huggingface", "first_seen" or "largest_bytes".
        max_token_length: in bytes, inclusive.
        base: a tokenizer to go on from. Its IDs, special tokens and by default pattern stay.
        workers, executor: where to count pieces. By default, on all cores once that gains.
        progress: whether to show a bar. By default, on a terminal.
        """
        # Imported here, so that programs which only encode start faster.
        from minigpt_input.tokenizers.training import train_vocabulary

        if base is not None:
            check_is_tokenizer(base, BPETokenizer)
        vocabulary = train_vocabulary(
            texts,
            vocab_size,
            alphabet=alphabet,
            min_frequency=min_frequency,
            pattern=pattern,
            special_tokens=special_tokens,
            tie_break=tie_break,
            max_token_length=max_token_length,
            base=base.vocabulary if base else None,
            workers=workers,
            executor=executor,
            progress=progress,
        )
        return cls.from_vocabulary(vocabulary)

    def truncated(self, vocab_size: int) -> Self:
        """A tokenizer without the last merges, as if training had stopped at `vocab_size`.

        Ordinary tokens keep their IDs. Special tokens that came after them move down.
        """
        from minigpt_input.tokenizers.training import truncate_vocabulary

        return self.from_vocabulary(truncate_vocabulary(self._named_vocabulary(), vocab_size))

    def save(self, path: StrPath, format: str | None = None) -> None:
        """Write a tokenizer.json, or export as "tiktoken" or "gpt2" (vocab.json and merges.txt).

        A folder also gets the tokenizer_config.json that transformers needs.
        """
        from minigpt_input.formats.writing import write_vocabulary

        write_vocabulary(self._named_vocabulary(), path, format)

    def has_fingerprint(self, fingerprint: str) -> bool:
        """IDs that were stored without the configuration's tokens mean the same with them."""
        return fingerprint == self.fingerprint or (
            self.unconfigured is not None
            and fingerprint == vocabulary_fingerprint(self.unconfigured)
        )

    def _named_vocabulary(self) -> Vocabulary:
        """The vocabulary under our `name`, which the user may have changed."""
        is_same = self.name == self.vocabulary.name
        return self.vocabulary if is_same else replace(self.vocabulary, name=str(self.name))

    def __reduce__(self) -> tuple[Any, ...]:
        # Caches stay behind. A new name, or a subclass's attributes, go along.
        own = {key: value for key, value in vars(self).items() if not key.startswith("_")}
        own.pop("merges", None)
        return type(self).from_vocabulary, (self.vocabulary,), own
