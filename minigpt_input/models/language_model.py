"""A neural model that predicts the next token, and so can write text."""

from abc import abstractmethod
from collections.abc import Iterator

from numpy.typing import ArrayLike

from minigpt_input.models.neural_model import NeuralModel
from minigpt_input.models.sampling import Reader, sample
from minigpt_input.nn import cross_entropy
from minigpt_input.nn.arrays import Floats


class LanguageModel(NeuralModel):
    """With three attributes and four methods of its own, a subclass fits, samples and saves."""

    @abstractmethod
    def __call__(self, ids: ArrayLike) -> Floats:
        """IDs (..., time) -> logits (..., time, vocab) for the token after each."""

    @abstractmethod
    def reader(self) -> Reader:
        """A function that takes the next IDs of one new text, and remembers the earlier ones."""

    def loss(self, ids: ArrayLike, targets: ArrayLike) -> float:
        return cross_entropy(self(ids), targets)[0]

    def grow(self, vocab_size: int) -> None:
        """Make room for the new tokens of a larger tokenizer."""
        self.embedding.grow(vocab_size)

    def stream(
        self,
        prompt: ArrayLike,
        max_new_tokens: int,
        *,
        temperature: float = 1.0,
        top_k: int | None = None,
        stop_token: int | None = None,
        banned_tokens: ArrayLike = (),
        seed: int = 0,
    ) -> Iterator[int]:
        """Draw one ID after another, up to but without `stop_token`. Temperature 0 is greedy.

        `banned_tokens` are never drawn.
        """
        return sample(
            self.reader(),
            self.vocab_size,
            prompt,
            max_new_tokens,
            temperature=temperature,
            top_k=top_k,
            stop_token=stop_token,
            banned_tokens=banned_tokens,
            seed=seed,
        )

    def generate(
        self,
        prompt: ArrayLike,
        max_new_tokens: int,
        *,
        temperature: float = 1.0,
        top_k: int | None = None,
        stop_token: int | None = None,
        banned_tokens: ArrayLike = (),
        seed: int = 0,
    ) -> list[int]:
        """The IDs that `stream` yields, all at once."""
        new_ids = self.stream(
            prompt,
            max_new_tokens,
            temperature=temperature,
            top_k=top_k,
            stop_token=stop_token,
            banned_tokens=banned_tokens,
            seed=seed,
        )
        return list(new_ids)
