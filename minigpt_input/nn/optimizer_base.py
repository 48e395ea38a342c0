"""What every optimiser shares: stepping through blocks of rows, and keeping its state."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

import numpy as np

from minigpt_input.checks import as_array, check_integer, check_number
from minigpt_input.errors import InputError
from minigpt_input.files import StrPath
from minigpt_input.nn.arrays import Floats, row_blocks
from minigpt_input.nn.sparse import Gradient, RowSparse
from minigpt_input.nn.weight_files import Settings, WeightFile, open_weights, save_weights


class Optimizer(ABC):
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
                self._step_all(name, as_array(gradient))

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

    @abstractmethod
    def _update(self, name: str, gradient: Floats, weight: Floats, *state: Floats) -> None:
        """Change a block of `weight` and of each array of `state`, in place."""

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
