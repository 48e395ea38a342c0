"""Values that are worked out once for each object, on first use and without a lock."""

from collections.abc import Callable
from functools import wraps
from weakref import WeakKeyDictionary


def once_for_each[Owner, Value](compute: Callable[[Owner], Value]) -> Callable[[Owner], Value]:
    """`compute`, with each result kept as long as its argument lives. It must not refer to that."""
    results: WeakKeyDictionary[Owner, Value] = WeakKeyDictionary()

    @wraps(compute, updated=())
    def look_up(owner: Owner) -> Value:
        try:
            return results[owner]
        except KeyError:
            return results.setdefault(owner, compute(owner))

    return look_up
