"""Diffs the user's keys in a bake's curve, and patches the source curve that they were cut from.

A cut makes every handle Free, so a handle in a bake's curve counts only if the user has dragged it.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...motion.numeric.vectors import Array
from . import keys

_SAME = 1e-6  # A smaller difference in a key's field is only 32-bit rounding.
_DRAG = 1e-3  # Frames or units. A handle that moves less relative to its key was not dragged.
_HANDLES = "handle_left", "handle_right"
_HANDLE_FIELDS = [name for name in keys.FIELDS if name.startswith("handle")]


@dataclass
class KeyChanges:
    """A patch to a curve's keys."""

    removed: list[float] = field(default_factory=list)
    """The frames of the deleted keys."""
    changed: list[tuple[Any, Any]] = field(default_factory=list)
    """Each changed key as the bake wrote it, and as it is."""
    inserted: list[tuple[Any, list[str]]] = field(default_factory=list)
    """Each new key, with the fields that the user chose. Blender fits the rest to its neighbors."""

    def __bool__(self) -> bool:
        return bool(self.removed or self.changed or self.inserted)

    def apply(self, curve: Any) -> None:
        before = _by_frame(keys.read(curve))
        moved = [_patched(before.pop(_frame(old)), old, new) for old, new in self.changed]
        _write(curve, [*(key for frame, key in before.items() if frame not in self.removed), *moved])
        for key, chosen in self.inserted:
            curve.keyframe_points.insert(*key["co"].tolist())
            points = keys.read(curve)
            for name in chosen:
                points[name][keys.within(points, (_frame(key), _frame(key)))] = key[name]
            keys.write(curve, points)


def paste(curve: Any, new_keys: Array, base: Array = keys.NO_KEYS) -> None:
    """Applies the difference from `base` to `new_keys` to a curve. They replace any keys on their frames."""
    before = _by_frame(base)
    after = _by_frame(new_keys)
    kept = (key for key in keys.read(curve) if _frame(key) in after or _frame(key) not in before)
    edited = (key for frame, key in after.items() if frame not in before or _is_edited(key, before[frame]))
    _write(curve, [*kept, *edited])


def insert(curve: Any, new_keys: Array) -> None:
    """Adds keys as if the user had keyed them on this curve. Default keys are fitted to their neighbors."""
    is_plain = (new_keys["interpolation"] == keys.BEZIER) & (
        new_keys["handle_left_type"] == keys.AUTO_CLAMPED
    )
    fields = (["co", "type"] if plain else keys.FIELDS for plain in is_plain)
    KeyChanges(inserted=list(zip(new_keys, fields, strict=True))).apply(curve)


def _is_edited(key: Any, old: Any) -> bool:
    """Returns whether a key was edited. Automatic handles do not count, since they follow other keys."""
    is_automatic = key["handle_left_type"] not in {keys.FREE, keys.ALIGNED}
    return any(_differs(key[n], old[n]) for n in keys.FIELDS if not (is_automatic and n in _HANDLES))


def compare(written: Array, live: Array, is_users: Array) -> KeyChanges:
    """Returns the changes from the `written` keys to the `live` ones, among which `is_users` is a mask."""
    base = _by_frame(written)
    frames = live["co"][:, 0].tolist()
    gone = [frame for frame in base if frame not in frames]
    new = [row for row, frame in enumerate(frames) if is_users[row] and frame not in base]
    old_frames = {row: frame for row, frame in enumerate(frames) if frame in base}
    if len(gone) == len(new) and (live["handle_left_type"][new] == keys.FREE).all():
        old_frames |= dict(zip(new, gone, strict=True))  # No key was replaced, only moved in time.
        gone = []
        new = []
    changes = KeyChanges(gone, [], [(live[row], _chosen_fields(live, row)) for row in new])
    for row, frame in old_frames.items():
        key = live[row].copy()
        old = base[frame]
        for name, neighbor in zip(_HANDLES, (row - 1, row + 1), strict=True):
            if neighbor in new:  # Blender shortened this handle to make room for the new key.
                key[name] = old[name]
        if any(_differs(key[name], old[name]) for name in keys.FIELDS):
            changes.changed.append((old, key))
    return changes


def _chosen_fields(live: Array, row: int) -> list[str]:
    """Returns the fields of a new key that did not come from its neighbors in the bake."""
    key = live[row]
    neighbors = live[max(row - 1, 0) : row + 2]
    offsets = [key[name][0] - key["co"][0] for name in _HANDLES]
    thirds = (neighbors["co"][[0, -1], 0] - key["co"][0]) / 3
    # Between free handles, Blender aligns those that it would have left automatic.
    is_fitted = key["handle_left_type"] == keys.ALIGNED and np.allclose(offsets, thirds, atol=_DRAG)
    inherits = len(live) > 1 and key["interpolation"] == live[abs(row - 1)]["interpolation"]
    left_out = [*(_HANDLE_FIELDS if is_fitted else ()), *(["interpolation"] if inherits else ())]
    return [name for name in keys.FIELDS if name not in left_out]


def _patched(key: Any, old: Any, new: Any) -> Any:
    """Returns a key of the source, with the changes that made `new` out of `old` in the bake."""
    offsets = [key[name] - key["co"] for name in _HANDLES]
    for row, name in enumerate(_HANDLES):
        before = old[name] - old["co"]
        after = new[name] - new["co"]
        if _differs(new[name], old[name]) and not np.allclose(after, before, atol=_DRAG):
            # The cut may have shortened the handle, so it is scaled back by the same ratio.
            offsets[row] = after * (offsets[row][0] / before[0] if before[0] else 1)
            key["handle_left_type"] = key["handle_right_type"] = keys.FREE
    for name in keys.FIELDS:
        if _differs(new[name], old[name]):
            key[name] = new[name]
    key["handle_left"], key["handle_right"] = key["co"] + np.array(offsets)
    return key


def _write(curve: Any, points: Iterable[Any]) -> None:
    """Writes keys in order of frame. Where two share a frame, the later in the list wins."""
    merged = _by_frame(points)
    keys.write(curve, np.array([merged[frame] for frame in sorted(merged)], keys.NO_KEYS.dtype))


def _frame(key: Any) -> float:
    return float(key["co"][0])


def _by_frame(points: Iterable[Any]) -> dict[float, Any]:
    return {_frame(key): key for key in points}


def _differs(a: Any, b: Any) -> bool:
    return not np.allclose(a, b, _SAME, _SAME)
