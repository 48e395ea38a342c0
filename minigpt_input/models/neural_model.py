"""What every neural model offers, given a forward and a backward pass of its own."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from hashlib import sha256
from typing import TYPE_CHECKING, Self, overload

from numpy.typing import ArrayLike

from minigpt_input.data import DataLoader, TokenFiles, Tokens
from minigpt_input.errors import InputError, Option
from minigpt_input.files import StrPath, file_in
from minigpt_input.models.token_ids import decoded_size
from minigpt_input.nn import InputEmbedding
from minigpt_input.nn.arrays import Floats
from minigpt_input.nn.batch_streams import Batch, FixedBatches
from minigpt_input.nn.hyperparameters import Hyperparameters
from minigpt_input.nn.losses import IGNORE_INDEX, bits_per_byte
from minigpt_input.nn.sparse import Gradients
from minigpt_input.nn.trainable import kind_of, mean_loss
from minigpt_input.nn.training_loop import REPORT_EVERY, train
from minigpt_input.nn.training_run import History
from minigpt_input.nn.weight_files import (
    MODEL_FILE,
    Settings,
    WeightFile,
    is_another,
    model_path,
    open_weights,
    save_weights,
)

if TYPE_CHECKING:
    from minigpt_input.tokenizers.base import Tokenizer

MAX_LAYERS = 1024
# A tied head or weight decay changes every row at every step, so a few rows tell two models apart.
_ORIGIN_ROWS = 256

MakeWeight = Callable[[str, tuple[int, ...]], Floats]  # an array, from its name and its shape


class MeanLoss(float):
    """A loss in nats per token, with its `bits_per_byte` unless the targets stand for no text."""

    bits_per_byte: float | None = None


class NeuralModel(ABC):
    """With three attributes and three methods of its own, a subclass fits, evaluates and saves."""

    embedding: InputEmbedding
    weights: dict[str, Floats]  # every array that learns, but for the embedding's tables
    origin: str  # where the first weights came from, which tells two runs apart
    usual_learning_rate = Hyperparameters.learning_rate

    # For `from_pretrained`: what files call the models of this class, and a method that builds one
    # from an embedding, a MakeWeight, and the `origin` and `architecture()` as keywords.
    kinds: tuple[str, ...] = ()
    _assemble: Callable[..., None]

    @abstractmethod
    def loss(self, ids: ArrayLike, targets: ArrayLike) -> float:
        """The mean cross-entropy in nats. Targets of -100 are skipped."""

    @abstractmethod
    def loss_and_gradients(
        self, ids: ArrayLike, targets: ArrayLike, *, dropout_seed: int | None = None
    ) -> tuple[float, Gradients]:
        """The loss and its gradients, in one pass."""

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

    @overload
    def evaluate(self, batches: Iterable[Batch], tokenizer: None = None) -> float: ...
    @overload
    def evaluate(self, batches: Iterable[Batch], tokenizer: Tokenizer) -> MeanLoss: ...
    def evaluate(self, batches: Iterable[Batch], tokenizer: Tokenizer | None = None) -> float:
        """The mean loss in nats per token over `(x, y)` batches, such as a DataLoader's.

        Given the `tokenizer` that made the IDs, the result has `.bits_per_byte` too.
        """
        if tokenizer is None:
            return mean_loss(self, batches)
        if is_another(tokenizer, self.embedding.tokenizer_fingerprint):
            raise InputError("the model was trained with another tokenizer; pass that one")
        batches = FixedBatches(batches)
        loss = MeanLoss(mean_loss(self, batches))
        if size := self._bytes_per_token(batches, tokenizer):
            loss.bits_per_byte = bits_per_byte(loss, size)
        return loss

    def _bytes_per_token(self, batches: FixedBatches, tokenizer: Tokenizer) -> float:
        """How much text the mean target stands for. A model's own IDs, such as EOS, are no text."""
        n_bytes = n_targets = 0
        for _, y in batches:
            targets = y[y != IGNORE_INDEX]
            n_bytes += decoded_size(targets[targets < tokenizer.n_vocab], tokenizer)
            n_targets += len(targets)
        return n_bytes / max(1, n_targets)

    def fit(
        self,
        loader: Iterable[Batch],
        steps: int,
        *,
        validation: Iterable[Batch] | None = None,
        report_every: int = REPORT_EVERY,
        checkpoint: StrPath | None = None,
        on_report: Callable[[History], None] | None = None,
        progress: bool | None = None,
        tokenizer: Tokenizer | None = None,
        learning_rate: float | None = None,
        warmup_steps: int | None = Hyperparameters.warmup_steps,
        betas: tuple[float, float] = Hyperparameters.betas,
        weight_decay: float = Hyperparameters.weight_decay,
        max_norm: float = Hyperparameters.max_norm,
        accumulation: int = Hyperparameters.accumulation,
        seed: int = Hyperparameters.seed,
    ) -> History:
        """Train with AdamW on any `(x, y)` batches, for as many epochs as `steps` take.

        Every `report_every` steps, and at the end, it evaluates on `validation`, writes
        `checkpoint` and calls `on_report`. If `checkpoint` exists, the run goes on from there.
        Files record the `tokenizer` that made the IDs; tokens from `prepare` name it themselves.
        """
        if learning_rate is None:
            learning_rate = self.usual_learning_rate
        hyperparameters = Hyperparameters(
            learning_rate, warmup_steps, betas, weight_decay, max_norm, accumulation, seed
        )
        tokens = loader.windows.tokens if isinstance(loader, DataLoader) else None
        self._record_tokenizer(tokens, tokenizer)
        held_out = None if validation is None else FixedBatches(validation)
        size = None
        if held_out is not None and tokenizer is not None:
            size = self._bytes_per_token(held_out, tokenizer)
        return train(
            self,
            loader,
            steps,
            hyperparameters,
            validation=held_out,
            bytes_per_token=size,
            tokenizer=tokenizer,
            report_every=report_every,
            checkpoint=checkpoint,
            on_report=on_report,
            progress=progress,
        )

    def _record_tokenizer(self, tokens: Tokens | None, tokenizer: Tokenizer | None) -> None:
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

    def settings(self) -> Settings:
        """What a file needs beside the arrays."""
        return self.embedding.sections() | {"model": self.architecture() | {"origin": self.origin}}

    def save(self, path: StrPath) -> None:
        """Write the model as one safetensors file, for `from_pretrained`."""
        save_weights(file_in(path, MODEL_FILE), self.parameters(), self.settings())

    @classmethod
    def from_pretrained(cls, source: StrPath, tokenizer: Tokenizer | None = None) -> Self:
        """A saved model or a checkpoint, from a file, a folder or a hub id.

        A `tokenizer` other than the one that the file records is an error.
        """
        with open_weights(model_path(source), tokenizer) as file:
            if (kind := kind_of(file.settings)) not in cls.kinds:
                raise InputError(
                    f"it holds a model of the kind {kind!r}, which is no {cls.__name__}; "
                    "load_model reads a language model of any kind"
                )
            return cls._from_file(file, source)

    @classmethod
    def _from_file(cls, file: WeightFile, source: StrPath) -> Self:
        embedding = InputEmbedding.from_file(file)
        return cls._from_arrays(embedding, file.read, file.section("model"), cls.__name__)

    @classmethod
    def _from_arrays(
        cls, embedding: InputEmbedding, read: MakeWeight, architecture: Settings, family: str
    ) -> Self:
        table = embedding.token.weight
        origin = f"{family} {sha256(table[:_ORIGIN_ROWS].tobytes()).hexdigest()[:8]}"
        model = cls.__new__(cls)
        model._assemble(
            embedding,
            lambda name, shape: read(name, shape).astype(table.dtype, copy=False),
            **architecture | {"origin": origin},
        )
        return model
