"""Small records that are quick to define.

A frozen dataclass compiles six methods of its own whenever it is imported. For the score of records
that every tokenizer needs, that is a good share of a short program's time. These share them.
"""

from dataclasses import FrozenInstanceError


class Value:
    """Makes a `@dataclass(eq=False, repr=False)` behave like a frozen one.

    >>> from dataclasses import dataclass
    >>> @dataclass(eq=False, repr=False)
    ... class Point(Value):
    ...     x: int
    >>> {Point(1), Point(1)}
    {Point(x=1)}
    """

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash((type(self), *vars(self).values()))

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in vars(self).items())
        return f"{type(self).__name__}({fields})"

    def __setattr__(self, name: str, value: object) -> None:
        if name in vars(self):
            raise FrozenInstanceError(f"cannot assign to field {name!r}")
        vars(self)[name] = value
