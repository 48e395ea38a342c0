"""Optimisers that follow torch's step for step, for dense and row-sparse gradients."""

import math
from collections.abc import Collection, Mapping

import numpy as np

from minigpt_input.checks import check_integer, check_number
from minigpt_input.errors import InputError
from minigpt_input.files import StrPath
from minigpt_input.nn.arrays import Floats, row_blocks
from minigpt_input.nn.sparse import Gradient, RowSparse
from minigpt_input.nn.weight_files import Settings, WeightFile, open_weights, save_weights


class Optimizer:
    """Updates named arrays in place. `learning_rate` may be changed between steps.

    A subclass gives the rule, `_update`, for a block of rows. If it is `lazy`, the rows that a
    sparse gradient leaves out are not read or written, so a step costs what the batch touched.
    """

    lazy = True

    def __init__(
        self, parameters: Mapping[str, Floats], learning_rate: float, slots: tuple[str, ...] = ()
    ) -> None:
        self.parameters = dict(parameters)
        self.learning_rate = check_number("learning_rate", learning_rate)
        self.steps = dict.fromkeys(parameters, 0)
        # What the rule remembers about each value, as state[parameter][slot].
        self.state = {
            name: {slot: np.zeros(weight.shape, weight.dtype) for slot in slots}
            for name, weight in parameters.items()
        }

    def step(self, gradients: Mapping[str, Gradient]) -> None:
        """Move each parameter that has a gradient. The gradients are left as they are."""
        for name, gradient in gradients.items():
            self._check(name, gradient)
        for name, gradient in gradients.items():
            self.steps[name] += 1
            if isinstance(gradient, RowSparse) and self.lazy:
                self._step_rows(name, gradient)
            else:
                self._step_all(name, np.asarray(gradient))

    def _check(self, name: str, gradient: Gradient) -> None:
        if name not in self.parameters:
            raise InputError(f"no parameter is named {name!r}; there are {list(self.parameters)}")
        if gradient.shape != self.parameters[name].shape:
            raise InputError(
                f"the gradient of {name!r} has shape {gradient.shape}, and the parameter "
                f"{self.parameters[name].shape}; if a table grew, call optimizer.grow(parameters)"
            )

    def _step_all(self, name: str, gradient: Floats) -> None:
        arrays = np.atleast_1d(gradient, self.parameters[name], *self.state[name].values())
        for block in row_blocks(arrays[0]):
            self._update(name, *(array[block] for array in arrays))

    def _step_rows(self, name: str, gradient: RowSparse) -> None:
        arrays = self.parameters[name], *self.state[name].values()
        for block in row_blocks(gradient.values):
            rows = gradient.rows[block]
            copies = [array.take(rows, axis=0) for array in arrays]
            self._update(name, gradient.values[block], *copies)
            for array, copy in zip(arrays, copies, strict=True):
                array[rows] = copy

    def _update(self, name: str, gradient: Floats, weight: Floats, *state: Floats) -> None:
        raise NotImplementedError

    def grow(self, parameters: Mapping[str, Floats]) -> None:
        """Follow tables that have grown. Old rows keep their state, and new rows start afresh."""
        for name, weight in parameters.items():
            for slot, old in self.state[name].items():
                if old.shape != weight.shape:
                    self.state[name][slot] = np.zeros_like(weight)
                    self.state[name][slot][: len(old)] = old
            self.parameters[name] = weight

    def save(self, path: StrPath) -> None:
        """Write the state, without the parameters, as safetensors."""
        save_weights(path, *self.contents())

    def load(self, path: StrPath) -> None:
        """Take over the state and the learning rate that the same kind of optimiser saved."""
        with open_weights(path) as file:
            self.restore(file)

    def contents(self) -> tuple[dict[str, Floats], Settings]:
        """What `save` writes, for a file that holds more."""
        arrays = {
            f"optimizer.{name}.{slot}": array
            for name, slots in self.state.items()
            for slot, array in slots.items()
        }
        kind = type(self).__name__
        settings = {"kind": kind, "learning_rate": float(self.learning_rate), "steps": self.steps}
        return arrays, {"optimizer": settings}

    def restore(self, file: WeightFile) -> None:
        """Read `contents` back. If the file does not fit, nothing changes."""
        saved = file.section("optimizer")
        if saved["kind"] != type(self).__name__:
            raise InputError(f"it holds the state of {saved['kind']}, not {type(self).__name__}")
        if different := sorted(set(saved["steps"]) ^ set(self.steps)):
            raise InputError(f"it is the state of other parameters; only one side has {different}")
        steps = {name: check_integer("steps", saved["steps"][name], 0) for name in self.steps}
        learning_rate = check_number("learning_rate", saved["learning_rate"])
        self.state = {
            name: {
                slot: file.read(f"optimizer.{name}.{slot}", old.shape).astype(old.dtype, copy=False)
                for slot, old in slots.items()
            }
            for name, slots in self.state.items()
        }
        self.steps, self.learning_rate = steps, learning_rate


class SGD(Optimizer):
    """`torch.optim.SGD`. Momentum and weight decay move every row; without them it is lazy.

    >>> weight = np.ones((3, 1))
    >>> gradient = RowSparse(rows=np.array([2]), values=np.array([[4.0]]), n_rows=3)
    >>> SGD({"table": weight}, learning_rate=0.1).step({"table": gradient})
    >>> weight.ravel()
    array([1. , 1. , 0.6])
    """

    def __init__(
        self,
        parameters: Mapping[str, Floats],
        learning_rate: float = 1e-3,
        *,
        momentum: float = 0.0,
        weight_decay: float = 0.0,
    ) -> None:
        self.momentum = check_number("momentum", momentum, below=1)
        self.weight_decay = check_number("weight_decay", weight_decay)
        self.lazy = not (momentum or weight_decay)
        super().__init__(parameters, learning_rate, ("velocity",) if momentum else ())

    def _update(self, name: str, gradient: Floats, weight: Floats, *state: Floats) -> None:
        if self.weight_decay:
            gradient = gradient + self.weight_decay * weight
        if self.momentum:
            (velocity,) = state
            velocity *= self.momentum
            velocity += gradient
            gradient = velocity
        weight -= self.learning_rate * gradient


class AdaGrad(Optimizer):
    """`torch.optim.Adagrad`, row by row: a value's steps shrink as its gradients add up."""

    def __init__(
        self,
        parameters: Mapping[str, Floats],
        learning_rate: float = 1e-2,
        *,
        initial_accumulator: float = 0.0,
        epsilon: float = 1e-10,
    ) -> None:
        self.initial_accumulator = check_number("initial_accumulator", initial_accumulator)
        self.epsilon = check_number("epsilon", epsilon)
        super().__init__(parameters, learning_rate, ("sum_of_squares",))

    def _update(self, name: str, gradient: Floats, weight: Floats, *state: Floats) -> None:
        (sum_of_squares,) = state
        sum_of_squares += gradient * gradient
        root = np.sqrt(sum_of_squares + self.initial_accumulator)
        _descend(weight, gradient, root, self.epsilon, self.learning_rate)


class LazyAdam(Optimizer):
    """`torch.optim.SparseAdam`: Adam that leaves untouched rows, and their moments, alone."""

    def __init__(
        self,
        parameters: Mapping[str, Floats],
        learning_rate: float = 1e-3,
        *,
        betas: tuple[float, float] = (0.9, 0.999),
        epsilon: float = 1e-8,
    ) -> None:
        self.betas = check_number("betas[0]", betas[0], 1), check_number("betas[1]", betas[1], 1)
        self.epsilon = check_number("epsilon", epsilon)
        super().__init__(parameters, learning_rate, ("mean", "mean_square"))

    def _update(self, name: str, gradient: Floats, weight: Floats, *state: Floats) -> None:
        (mean, mean_square), (beta1, beta2) = state, self.betas
        mean *= beta1
        mean += (1 - beta1) * gradient
        mean_square *= beta2
        mean_square += (1 - beta2) * gradient * gradient
        # Both averages start from zero, so the early ones are too small by these factors.
        mean_bias = 1 - beta1 ** self.steps[name]
        root_bias = math.sqrt(1 - beta2 ** self.steps[name])
        # SparseAdam adds epsilon before it corrects the root, and AdamW after.
        epsilon = self.epsilon if self.lazy else self.epsilon * root_bias
        rate = self.learning_rate * root_bias / mean_bias
        _descend(weight, mean, np.sqrt(mean_square), epsilon, rate)


class AdamW(LazyAdam):
    """`torch.optim.AdamW`. Every row moves at every step, even if its gradient is zero.

    The parameters named in `no_decay`, usually biases and norms, get no weight decay.
    """

    lazy = False

    def __init__(
        self,
        parameters: Mapping[str, Floats],
        learning_rate: float = 1e-3,
        *,
        betas: tuple[float, float] = (0.9, 0.999),
        epsilon: float = 1e-8,
        weight_decay: float = 0.01,
        no_decay: Collection[str] = (),
    ) -> None:
        self.weight_decay = check_number("weight_decay", weight_decay)
        self.no_decay = frozenset(no_decay)
        if unknown := sorted(self.no_decay - parameters.keys()):
            raise InputError(f"no_decay names {unknown}, which are not among the parameters")
        super().__init__(parameters, learning_rate, betas=betas, epsilon=epsilon)

    def _update(self, name: str, gradient: Floats, weight: Floats, *state: Floats) -> None:
        if name not in self.no_decay:
            weight *= 1 - self.learning_rate * self.weight_decay
        super()._update(name, gradient, weight, *state)


def _descend(weight: Floats, direction: Floats, root: Floats, epsilon: float, rate: float) -> None:
    """weight -= rate * direction / (root + epsilon), using up `root` as scratch space."""
    root += epsilon
    np.divide(direction, root, out=root)
    root *= rate
    weight -= root
