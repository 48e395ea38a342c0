"""What every neural language model offers, given a forward and a backward pass of its own."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from minigpt_input.data import DataLoader, TokenFiles, Tokens
from minigpt_input.errors import InputError, Option
from minigpt_input.files import StrPath, file_in
from minigpt_input.models.sampling import Reader, sample
from minigpt_input.nn import InputEmbedding
from minigpt_input.nn.arrays import Floats
from minigpt_input.nn.hyperparameters import Hyperparameters
from minigpt_input.nn.sparse import Gradients
from minigpt_input.nn.trainable import Batch, mean_loss
from minigpt_input.nn.training_loop import REPORT_EVERY, check_loader, train
from minigpt_input.nn.training_run import History
from minigpt_input.nn.weight_files import MODEL_FILE, Settings, save_weights

if TYPE_CHECKING:
    from minigpt_input.tokenizers.base import Tokenizer


class LanguageModel(ABC):
    """With three attributes and four methods of its own, a subclass fits, samples and saves."""

    embedding: InputEmbedding
    weights: dict[str, Floats]  # every array that learns, but for the embedding's tables
    origin: str  # where the first weights came from, which tells two runs apart

    @abstractmethod
    def __call__(self, ids: ArrayLike) -> Floats:
        """IDs (..., time) -> logits (..., time, vocab) for the token after each."""

    @abstractmethod
    def loss_and_gradients(
        self, ids: ArrayLike, targets: ArrayLike, *, dropout_seed: int | None = None
    ) -> tuple[float, Gradients]:
        """The cross-entropy and its gradients, in one pass. Targets of -100 are skipped."""

    @abstractmethod
    def reader(self) -> Reader:
        """A function that takes the next IDs of one new text, and remembers the earlier ones."""

    @abstractmethod
    def architecture(self) -> Settings:
        """The sizes and choices that a file must hold, beside those of the embedding."""

    @property
    def vocab_size(self) -> int:
        return self.embedding.vocab_size

    @property
    def context_size(self) -> int:
        return self.embedding.context_size

    def parameters(self) -> dict[str, Floats]:
        """Every array that learns, under the names that gradients use. They are not copies."""
        return {**self.embedding.parameters(), **self.weights}

    def evaluate(self, batches: Iterable[Batch]) -> float:
        """The mean loss in nats per token over `(x, y)` batches, such as a DataLoader's."""
        return mean_loss(self, batches)

    def fit(
        self,
        loader: DataLoader,
        steps: int,
        *,
        validation: DataLoader | None = None,
        report_every: int = REPORT_EVERY,
        checkpoint: StrPath | None = None,
        on_report: Callable[[History], None] | None = None,
        progress: bool | None = None,
        tokenizer: Tokenizer | None = None,
        learning_rate: float = Hyperparameters.learning_rate,
        warmup_steps: int | None = Hyperparameters.warmup_steps,
        betas: tuple[float, float] = Hyperparameters.betas,
        weight_decay: float = Hyperparameters.weight_decay,
        max_norm: float = Hyperparameters.max_norm,
        accumulation: int = Hyperparameters.accumulation,
        seed: int = Hyperparameters.seed,
    ) -> History:
        """Train with AdamW for as many epochs as `steps` take.

        Every `report_every` steps, and at the end, it evaluates on `validation`, writes
        `checkpoint` and calls `on_report`. If `checkpoint` exists, the run goes on from there.
        Files record the `tokenizer` that made the IDs; tokens from `prepare` name it themselves.
        """
        hyperparameters = Hyperparameters(
            learning_rate, warmup_steps, betas, weight_decay, max_norm, accumulation, seed
        )
        check_loader("fit", loader)
        self._record_tokenizer(loader.windows.tokens, tokenizer)
        return train(
            self,
            loader,
            steps,
            hyperparameters,
            validation=validation,
            report_every=report_every,
            checkpoint=checkpoint,
            on_report=on_report,
            progress=progress,
        )

    def _record_tokenizer(self, tokens: Tokens, tokenizer: Tokenizer | None) -> None:
        if isinstance(tokens, TokenFiles) and tokens.manifest:
            maker = tokens.manifest.tokenizer_fingerprint
            if tokenizer is not None:
                tokens.check_tokenizer(tokenizer)
            elif self.embedding.tokenizer_fingerprint not in (None, maker):
                raise InputError(
                    f"{tokens.path} was made by another tokenizer than the model's; to train the "
                    "model on that one, pass it as ",
                    Option("tokenizer"),
                )
            self.embedding.tokenizer_fingerprint = maker
        elif tokenizer is not None:
            self.embedding.record_tokenizer(tokenizer)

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

    def settings(self) -> Settings:
        """What a file needs beside the arrays."""
        return self.embedding.sections() | {"model": self.architecture() | {"origin": self.origin}}

    def save(self, path: StrPath) -> None:
        """Write the model as one safetensors file, for `from_pretrained`."""
        save_weights(file_in(path, MODEL_FILE), self.parameters(), self.settings())
