"""Carries what the user did to their keys in a bake's curve over to the curve that those were cut from.

A cut frees every handle, so the handles in a bake's curve count only where the user has dragged them.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...motion.numeric.vectors import Array
from . import keys

_SAME = 1e-6  # Fields of a key that differ by less have only been through 32 bits.
_DRAG = 1e-3  # A handle that moves less against its key has only gone along with it.
_HANDLES = "handle_left", "handle_right"
_SHAPE = [name for name in keys.FIELDS if name.startswith("handle")]


@dataclass
class KeyChanges:
    removed: list[float] = field(default_factory=list)
    """By their frames."""
    changed: list[tuple[Any, Any]] = field(default_factory=list)
    """Each as it was in the bake, and as it is."""
    inserted: list[tuple[Any, list[str]]] = field(default_factory=list)
    """Each with the fields that the user chose. Blender fits the others to its true neighbors."""

    def __bool__(self) -> bool:
        return bool(self.removed or self.changed or self.inserted)

    def apply(self, curve: Any) -> None:
        before = _by_frame(keys.read(curve))
        moved = [_changed(before.pop(_frame(old)), old, new) for old, new in self.changed]
        _write(curve, [*(key for frame, key in before.items() if frame not in self.removed), *moved])
        for key, chosen in self.inserted:
            curve.keyframe_points.insert(*key["co"].tolist())
            points = keys.read(curve)
            for name in chosen:
                points[name][keys.within(points, (_frame(key), _frame(key)))] = key[name]
            keys.write(curve, points)


def paste(curve: Any, some: Array, base: Array = keys.NO_KEYS) -> None:
    """Does to a curve what made `some` keys out of `base`. They take the place of any on their frames."""
    before, after = _by_frame(base), _by_frame(some)
    kept = (key for key in keys.read(curve) if _frame(key) in after or _frame(key) not in before)
    _write(
        curve, [*kept, *(key for at, key in after.items() if at not in before or _is_new(key, before[at]))]
    )


def insert(curve: Any, some: Array) -> None:
    """Adds keys as if they had been keyed here. One that is as Blender made it fits its neighbors."""
    is_plain = (some["interpolation"] == keys.BEZIER) & (some["handle_left_type"] == keys.AUTO_CLAMPED)
    fields = (["co", "type"] if each else keys.FIELDS for each in is_plain)
    KeyChanges(inserted=list(zip(some, fields, strict=True))).apply(curve)


def _is_new(key: Any, old: Any) -> bool:
    is_automatic = key["handle_left_type"] not in {keys.FREE, keys.ALIGNED}
    return any(_differs(key[n], old[n]) for n in keys.FIELDS if not (is_automatic and n in _HANDLES))


def compare(written: Array, live: Array, theirs: Array) -> KeyChanges:
    """`written` are the user's keys as a bake had them. `theirs` marks the user's among the `live` ones."""
    base, frames = _by_frame(written), live["co"][:, 0].tolist()
    gone = [frame for frame in base if frame not in frames]
    new = [row for row, frame in enumerate(frames) if theirs[row] and frame not in base]
    was = {row: frame for row, frame in enumerate(frames) if frame in base}
    if len(gone) == len(new) and (live["handle_left_type"][new] == keys.FREE).all():  # Moved in time.
        was, gone, new = was | dict(zip(new, gone, strict=True)), [], []
    changes = KeyChanges(gone, [], [(live[row], _chosen(live, row)) for row in new])
    for row, frame in was.items():
        key, old = live[row].copy(), base[frame]
        for name, neighbor in zip(_HANDLES, (row - 1, row + 1), strict=True):
            if neighbor in new:  # Blender has shortened it to make room.
                key[name] = old[name]
        if any(_differs(key[name], old[name]) for name in keys.FIELDS):
            changes.changed.append((old, key))
    return changes


def _chosen(live: Array, row: int) -> list[str]:
    """The fields of a new key that did not come from its neighbors in the bake."""
    key, neighbors = live[row], live[max(row - 1, 0) : row + 2]
    reaches = [key[name][0] - key["co"][0] for name in _HANDLES]
    thirds = (neighbors["co"][[0, -1], 0] - key["co"][0]) / 3
    # Between free handles, Blender aligns those that it would have left automatic.
    is_fitted = key["handle_left_type"] == keys.ALIGNED and np.allclose(reaches, thirds, atol=_DRAG)
    inherits = len(live) > 1 and key["interpolation"] == live[abs(row - 1)]["interpolation"]
    left_out = [*(_SHAPE if is_fitted else ()), *(["interpolation"] if inherits else ())]
    return [name for name in keys.FIELDS if name not in left_out]


def _changed(key: Any, old: Any, new: Any) -> Any:
    """One of the user's keys, with the changes that made `new` out of `old`."""
    reaches = [key[name] - key["co"] for name in _HANDLES]
    for row, name in enumerate(_HANDLES):
        before, after = old[name] - old["co"], new[name] - new["co"]
        if _differs(new[name], old[name]) and not np.allclose(after, before, atol=_DRAG):
            # The cut may have shortened it, and it grows back by as much.
            reaches[row] = after * (reaches[row][0] / before[0] if before[0] else 1)
            key["handle_left_type"] = key["handle_right_type"] = keys.FREE
    for name in keys.FIELDS:
        if _differs(new[name], old[name]):
            key[name] = new[name]
    key["handle_left"], key["handle_right"] = key["co"] + np.array(reaches)
    return key


def _write(curve: Any, some: Iterable[Any]) -> None:
    merged = _by_frame(some)
    keys.write(curve, np.array([merged[frame] for frame in sorted(merged)], keys.NO_KEYS.dtype))


def _frame(key: Any) -> float:
    return float(key["co"][0])


def _by_frame(some: Iterable[Any]) -> dict[float, Any]:
    return {_frame(key): key for key in some}


def _differs(a: Any, b: Any) -> bool:
    return not np.allclose(a, b, _SAME, _SAME)
