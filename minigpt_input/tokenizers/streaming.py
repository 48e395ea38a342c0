"""Text that arrives cut anywhere, to chunks that can be encoded one by one."""

from collections.abc import Callable, Collection, Iterable, Iterator

from minigpt_input.text.rules import Continued

_FIRST_LOOK_BACK = 32  # characters; in most text, the last few words hold a safe cut


def recut(
    stream: Iterable[str], safe_cut: Callable[[str, int], int | None], refused: Collection[str]
) -> Iterator[str]:
    """The same text, cut only at safe cuts.

    A chunk ends anywhere else only if it holds one of the `refused` strings. None of those is ever
    cut in two, so that the encoder sees it and raises its error.

    >>> def before_a_space(text, start):
    ...     return max(text.rfind(" "), 0)
    >>> list(recut(["a t", "op s", "ecret b"], before_a_space, refused=[]))
    ['a', ' top', ' secret', ' b']
    >>> list(recut(["a t", "op s", "ecret b"], before_a_space, refused=["top secret"]))
    ['a top secret b']
    """
    # The end of the text that has arrived may be the start of a refused string.
    undecided = max(map(len, refused), default=0)
    held: list[str] = []
    size = next_search = 0
    kind = str  # of the next chunk
    for arrived in stream:
        held.append(arrived)
        size += len(arrived)
        if size < next_search:
            continue
        text = "".join(held)
        if any(string in text for string in refused):
            cut = size
        else:
            cut = _late_cut(text[: max(size - undecided, 0)], safe_cut)
        held, size = [text[cut:]], size - cut
        next_search = 2 * size  # text with no cut in it is not searched over and over
        if cut:
            yield kind(text[:cut])
            kind = Continued
    if size:
        yield kind("".join(held))


def _late_cut(text: str, safe_cut: Callable[[str, int], int | None]) -> int:
    """A safe cut near the end of `text`, or 0 if there is none."""
    look_back = _FIRST_LOOK_BACK
    while look_back < len(text):
        if cut := safe_cut(text, len(text) - look_back):
            return cut
        look_back *= 2
    return safe_cut(text, 0) or 0
