"""Keeping a search within its time, however slow the tokenizer and however busy the machine."""

import time

WAITING_WEIGHT = 0.1  # a second on the wall clock, against a second of computing
MEASURABLE = 0.01  # seconds; a shorter time foretells nothing


def effort() -> float:
    """A clock of mostly processor time, so that other programs do not cut a search short."""
    return time.process_time() + WAITING_WEIGHT * time.monotonic()


def foreseen(history: list[tuple[int, float]], length: int) -> float:
    """Seconds for a text, from the lengths and times of shorter ones like it.

    A plain merge loop takes time as the square of a piece's length, and that soon is hours.

    >>> foreseen([(10, 1.0), (20, 2.0)], 80), foreseen([(10, 1.0), (20, 4.0)], 80)
    (8.0, 64.0)
    """
    if len(history) < 2 or history[-1][1] < MEASURABLE:
        return 0.0
    (length_before, time_before), (last_length, last_time) = history[-2:]
    growth, last_growth = length / last_length, last_length / length_before
    # Halfway between in proportion and as the square.
    is_linear = last_time <= time_before * last_growth**1.5
    return last_time * (growth if is_linear else growth**2)
