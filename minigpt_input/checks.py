"""One check each for the arguments that many functions take."""

import math
from numbers import Integral, Real

from minigpt_input.errors import InputError, Option


def check_integer(name: str, value: object, minimum: int, maximum: int | None = None) -> int:
    """Return `value` as an int, or raise an error that names the argument and its range."""
    if isinstance(value, Integral) and not isinstance(value, bool):
        number = int(value)
        if minimum <= number and (maximum is None or number <= maximum):
            return number
    allowed = f"of at least {minimum:,}" if maximum is None else f"from {minimum:,} to {maximum:,}"
    raise InputError(Option(name), f" must be an integer {allowed}, not {value!r}")


def check_number(name: str, value: object, below: float = math.inf) -> float:
    """`value` as a float with 0 <= value < below."""
    if isinstance(value, Real) and 0 <= float(value) < below:
        return float(value)
    limit = "finite" if below == math.inf else f"below {below}"
    raise InputError(
        Option(name), f" must be a number that is at least 0 and {limit}, not {value!r}"
    )
