"""torch's devices: choosing one, copying from it, and saying plainly when it fails."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from minigpt_input.errors import InputError, Option
from minigpt_input.nn.arrays import Floats


def find_device(name: str | torch.device) -> torch.device:
    """The device of that name, once it has computed something. It is never another device."""
    try:
        device = torch.device(name)
    except RuntimeError as error:
        raise InputError(f"{name!r} is not a device; try cpu, cuda or cuda:1") from error
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise InputError(
            f"cannot use {device}: torch {torch.__version__} sees {torch.cuda.device_count()} CUDA "
            "devices; install a CUDA build of torch on a machine with a GPU, or choose cpu"
        )
    try:
        torch.ones(1, device=device)  # counting devices does not start the driver; this does
    except Exception as error:  # the type depends on the build of torch and on the driver
        raise InputError(
            f"cannot use {device}: it does not start ({_reason(error)}); check that its memory is "
            f"free and that its driver suits torch {torch.__version__}, or pass ",
            Option("device", "cpu"),
        ) from error
    return device


@contextmanager
def device_errors(device: torch.device) -> Iterator[None]:
    """Name the remedy when torch runs out of memory, or the device fails, within the block."""
    try:
        yield
    except RuntimeError as error:  # of its failures, only CUDA's lack of memory has its own type
        reason = _reason(error)
        remedy = "use smaller sizes" if "memory" in reason else "check its driver"
        raise InputError(
            f"torch failed on {device} ({reason}); {remedy}, or choose another ", Option("device")
        ) from error


def to_numpy(tensor: torch.Tensor) -> Floats:
    """The values of a tensor on any device, in at least float32."""
    return tensor.to(torch.promote_types(tensor.dtype, torch.float32)).numpy(force=True)


def _reason(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__
