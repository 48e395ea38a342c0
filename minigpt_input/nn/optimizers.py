"""Optimisers that follow torch's step for step, for dense and row-sparse gradients."""

import math
from collections.abc import Collection, Mapping

import numpy as np

from minigpt_input.checks import check_number
from minigpt_input.errors import InputError
from minigpt_input.nn.arrays import Floats
from minigpt_input.nn.optimizer_base import Optimizer


class SGD(Optimizer):
    """`torch.optim.SGD`. Momentum and weight decay move every row; without them it is lazy.

    >>> from minigpt_input.nn import RowSparse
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


class _Adam(Optimizer):
    """Adam's running averages of the gradient and of its square. A subclass steps along them."""

    def __init__(
        self,
        parameters: Mapping[str, Floats],
        learning_rate: float = 1e-3,
        *,
        betas: tuple[float, float] = (0.9, 0.999),
        epsilon: float = 1e-8,
    ) -> None:
        if np.shape(betas) != (2,):
            raise InputError(f"betas must be two numbers, such as (0.9, 0.999), not {betas!r}")
        self.betas = check_number("betas[0]", betas[0], 1), check_number("betas[1]", betas[1], 1)
        self.epsilon = check_number("epsilon", epsilon)
        super().__init__(parameters, learning_rate, ("mean", "mean_square"))

    def _average(self, gradient: Floats, mean: Floats, mean_square: Floats) -> None:
        beta1, beta2 = self.betas
        mean *= beta1
        mean += (1 - beta1) * gradient
        mean_square *= beta2
        mean_square += (1 - beta2) * gradient * gradient

    def _biases(self, name: str) -> tuple[float, float]:
        """The averages start from zero, so the mean and the root are too small by these factors."""
        (beta1, beta2), steps = self.betas, self.steps[name]
        return 1 - beta1**steps, math.sqrt(1 - beta2**steps)


class LazyAdam(_Adam):
    """`torch.optim.SparseAdam`: Adam that leaves untouched rows, and their moments, alone."""

    def _update(self, name: str, gradient: Floats, weight: Floats, *state: Floats) -> None:
        mean, mean_square = state
        self._average(gradient, mean, mean_square)
        mean_bias, root_bias = self._biases(name)
        rate = self.learning_rate * root_bias / mean_bias
        _descend(weight, mean, np.sqrt(mean_square), self.epsilon, rate)


class AdamW(_Adam):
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
        mean, mean_square = state
        self._average(gradient, mean, mean_square)
        mean_bias, root_bias = self._biases(name)
        rate = self.learning_rate * root_bias / mean_bias
        # torch's AdamW adds epsilon to the corrected root, which is epsilon * root_bias before.
        _descend(weight, mean, np.sqrt(mean_square), self.epsilon * root_bias, rate)


def _descend(weight: Floats, direction: Floats, root: Floats, epsilon: float, rate: float) -> None:
    """weight -= rate * direction / (root + epsilon), using up `root` as scratch space."""
    root += epsilon
    np.divide(direction, root, out=root)
    root *= rate
    weight -= root
