"""Saving and restoring all that the parts of a walk carry from one tick to the next."""

from collections.abc import Iterator
from typing import Any, ClassVar, TypeAlias

import numpy as np

SavedState: TypeAlias = dict[str, Any]

UNCHANGED = 1e-9
"""A length or an angle that changes by less than this in a tick changes only by rounding."""


class Stateful:
    """A part that lists, in `STATE`, each attribute that a tick can change.

    An attribute can be another `Stateful`, an array, a table of arrays, or a list, set or dict of values that
    never change. A dotted name reaches into an object that the part changes.
    """

    STATE: ClassVar[tuple[str, ...]]

    def save(self) -> SavedState:
        return {path: _copy(getattr(owner, name)) for path, owner, name in self._slots()}

    def restore(self, saved: SavedState) -> None:
        for path, owner, name in self._slots():
            setattr(owner, name, _copy(saved[path]))

    def matches(self, saved: SavedState) -> bool:
        """Returns whether nothing has changed since a save, beyond rounding."""
        return all(_is_same(getattr(owner, name), saved[path]) for path, owner, name in self._slots())

    def _slots(self, prefix: str = "") -> Iterator[tuple[str, object, str]]:
        """Yields a unique path for each saved attribute, with its owner and its name."""
        for path in self.STATE:
            holder, _, name = path.rpartition(".")
            owner = getattr(self, holder) if holder else self
            value = getattr(owner, name)
            if isinstance(value, Stateful):
                yield from value._slots(f"{prefix}{path}.")
            else:
                yield prefix + path, owner, name


def _copy(value: Any) -> Any:
    if isinstance(value, tuple):
        return type(value)(*map(_copy, value))
    return value.copy() if isinstance(value, np.ndarray | list | set | dict) else value


def _is_same(first: Any, second: Any) -> bool:
    if isinstance(first, tuple):
        return all(map(_is_same, first, second))
    if isinstance(first, np.ndarray):
        return first.shape == second.shape and np.allclose(first, second, 0, UNCHANGED, equal_nan=True)
    if isinstance(first, dict):
        return first.keys() == second.keys() and all(first[key] is second[key] for key in first)
    return bool(first == second)
