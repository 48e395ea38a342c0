"""The byte-level BPE tokenizer: making one, and storing it."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from minigpt_input.bpe.vocabulary import TieBreak, Vocabulary, vocabulary_from_ranks
from minigpt_input.errors import InputError, VocabularySizeError
from minigpt_input.files import StrPath
from minigpt_input.tokenizers.encoding import Encoding
from minigpt_input.tokenizers.fingerprints import vocabulary_fingerprint

if TYPE_CHECKING:
    from concurrent.futures import Executor


class BPETokenizer(Encoding):
    """Made by `train`, by `load_tokenizer`, or from ranks like tiktoken's `Encoding`.

    >>> tokenizer = BPETokenizer.train("low lower lowest", vocab_size=260)
    >>> tokenizer.merges
    [(b'l', b'o'), (b'lo', b'w'), (b' ', b'low')]
    >>> tokenizer.encode("slow low")
    [115, 257, 258]
    """

    def __init__(
        self,
        name: str,
        *,
        pat_str: str,
        mergeable_ranks: Mapping[bytes, int],
        special_tokens: Mapping[str, int],
        explicit_n_vocab: int | None = None,
    ) -> None:
        super().__init__(vocabulary_from_ranks(name, pat_str, mergeable_ranks, special_tokens))
        given = len(mergeable_ranks) + len(special_tokens)
        if explicit_n_vocab and not explicit_n_vocab == given == self.n_vocab:
            raise VocabularySizeError(
                f"explicit_n_vocab is {explicit_n_vocab:,}, but there are {given:,} tokens and "
                f"the highest ID is {self.max_token_value:,}; correct it or leave it out"
            )
        self.build_tables()

    @classmethod
    def from_vocabulary(cls, vocabulary: Vocabulary) -> Self:
        tokenizer = cls.__new__(cls)
        Encoding.__init__(tokenizer, vocabulary)
        return tokenizer

    @classmethod
    def train(
        cls,
        texts: str | Iterable[str],
        vocab_size: int,
        *,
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
        """Learn merges from one text, any documents or a `Corpus`, which are streamed.

        Byte b has ID b, merges follow, and special tokens come last; `vocab_size` counts all
        three. If no pair occurs `min_frequency` times, training stops early with a warning.

        pattern: "gpt2" (the default), "cl100k", "o200k" or a regular expression.
        special_tokens: by default `<|endoftext|>`. No merge holds or crosses one.
        tie_break: "smallest_ids", "huggingface", "first_seen" or "largest_bytes".
        max_token_length: in bytes, inclusive.
        base: a tokenizer to go on from. Its IDs, pattern and special tokens stay.
        workers, executor: where to count pieces. By default, on all cores once that gains.
        progress: whether to show a bar. By default, on a terminal.
        """
        from minigpt_input.tokenizers.training import train_vocabulary  # encoding does without

        if not isinstance(base, BPETokenizer | None):
            raise InputError(f"base must be a BPETokenizer, as load_tokenizer gives, not {base!r}")
        vocabulary = train_vocabulary(
            texts, vocab_size, min_frequency, pattern, special_tokens, tie_break, max_token_length,
            base.vocabulary if base else None, workers, executor, progress,
        )  # fmt: skip
        return cls.from_vocabulary(vocabulary)

    def truncated(self, vocab_size: int) -> Self:
        """A tokenizer without the last merges, as if training had stopped at `vocab_size`.

        Ordinary tokens keep their IDs. Special tokens that came after them move down.
        """
        from minigpt_input.tokenizers.training import truncate_vocabulary

        return self.from_vocabulary(truncate_vocabulary(self.vocabulary, vocab_size))

    @cached_property
    def merges(self) -> list[tuple[bytes, bytes]]:
        """The pairs that merge, in order. For a vocabulary of ranks, they are worked out."""
        from minigpt_input.bpe.conversion import merges_of

        tokens = self.vocabulary.tokens
        return [
            (tokens[left], tokens[right]) for left, right, _ in merges_of(self.vocabulary).tolist()
        ]

    def save(self, path: StrPath, format: str | None = None) -> None:
        """Write a tokenizer.json, or export as "tiktoken" or "gpt2" (vocab.json and merges.txt)."""
        from minigpt_input.formats.writing import write_vocabulary

        write_vocabulary(self.vocabulary, path, format)

    @cached_property
    def fingerprint(self) -> str:
        return vocabulary_fingerprint(self.vocabulary)

    def __reduce__(self) -> tuple[Any, ...]:
        # Caches stay behind. A new name, or a subclass's attributes, go along.
        own = {key: value for key, value in vars(self).items() if not key.startswith("_")}
        own.pop("merges", None)
        return type(self).from_vocabulary, (self.vocabulary,), own

    def __repr__(self) -> str:
        return f"<Encoding {self.name!r}>"
