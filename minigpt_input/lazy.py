"""Values that are worked out on first use, without a lock."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Generic, TypeVar
from weakref import WeakKeyDictionary

Owner = TypeVar("Owner")
Value = TypeVar("Value")


class lazy_property(Generic[Value]):
    """Like the standard library's cached property, as it is from Python 3.12 on.

    In 3.11 that holds one lock for all instances of a class. Unrelated tokenizers would wait for
    each other, and a process that forks meanwhile would inherit the lock held for ever. Here two
    threads may both do the work, and both get the result that was stored first.

    >>> class Story:
    ...     @lazy_property
    ...     def words(self):
    ...         return ["once"]
    >>> story = Story()
    >>> story.words is story.words
    True
    """

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self.compute = compute
        self.__doc__ = compute.__doc__

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, instance: object, owner: type | None = None) -> Value:
        if instance is None:  # asked of the class, as `help` does
            return self  # type: ignore[return-value]
        # Python looks in the instance's dict first, so this is not called again.
        value: Value = vars(instance).setdefault(self.name, self.compute(instance))
        return value


def once_for_each(compute: Callable[[Owner], Value]) -> Callable[[Owner], Value]:
    """`compute`, with each result kept as long as its argument lives. It must not refer to that."""
    results: WeakKeyDictionary[Owner, Value] = WeakKeyDictionary()

    @wraps(compute, updated=())
    def look_up(owner: Owner) -> Value:
        try:
            return results[owner]
        except KeyError:
            return results.setdefault(owner, compute(owner))

    return look_up
