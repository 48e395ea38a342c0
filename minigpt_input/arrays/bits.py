"""Masks packed 64 characters to a word, so that `&`, `|` and `~` do 64 at a stroke."""

from collections.abc import Callable

import numpy as np

from minigpt_input.arrays.ragged import Array, Indices, Mask

Bits = Array  # of uint64: character i is bit i % 64 of word i // 64


def pack(mask: Mask) -> Bits:
    packed = np.packbits(mask, bitorder="little")
    packed.resize(len(packed) + -len(packed) % 8, refcheck=False)
    return packed.view("<u8")


def unpack(bits: Bits, size: int) -> Mask:
    return np.unpackbits(bits.view(np.uint8), count=size, bitorder="little").view(np.bool_)


def is_set(bits: Bits, positions: Indices) -> Mask:
    found: Mask = bits.view(np.uint8).take(positions >> 3) >> (positions & 7) & 1 == 1
    return found


def follows(bits: Bits, distance: int = 1) -> Bits:
    """Set where the character `distance` before is set.

    >>> unpack(follows(pack(np.array([1, 0, 1, 0], bool))), 4) * 1
    array([0, 1, 0, 1])
    """
    if distance >= 64:
        bits = np.concatenate([np.zeros(distance // 64, np.uint64), bits])[: len(bits)]
    moved: Bits = bits << distance % 64
    moved[1:] |= bits[:-1] >> 64 - distance % 64  # what crosses from one word into the next
    return moved


def precedes(bits: Bits, distance: int = 1) -> Bits:
    """Set where the character `distance` after is set."""
    if distance >= 64:
        bits = np.concatenate([bits, np.zeros(distance // 64, np.uint64)])[-len(bits) :]
    moved: Bits = bits >> distance % 64
    moved[:-1] |= bits[1:] << 64 - distance % 64
    return moved


def first_of_run(bits: Bits) -> Bits:
    return bits & ~follows(bits)


def spread(
    seeds: Bits, through: Bits, move: Callable[[Bits, int], Bits] = follows, step: int = 1
) -> Bits:
    """The seeds, and all that they reach by steps that land in `through`.

    The step doubles each time, so a run of n characters takes log n passes.

    >>> seeds, through = pack(np.array([0, 1, 0, 0, 0, 0])), pack(np.array([1, 0, 1, 1, 0, 1]))
    >>> unpack(spread(seeds, through), 6) * 1
    array([0, 1, 1, 1, 0, 0])
    """
    while np.count_nonzero(gained := move(seeds, step) & through & ~seeds):
        seeds = seeds | gained
        through = through & move(through, step)
        step *= 2
    return seeds
