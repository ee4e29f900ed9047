"""Writes retimed keys so that their shape lasts, however often Blender works out their handles again."""

from typing import Any

import numpy as np

from ...motion.numeric.vectors import Array
from ...motion.tolerances import KEY_GAP
from ..animation import keys

_ROUNDING = 2e-6  # The relative change to a handle that is only Blender's rounding.
_IN_LINE = 1e-4  # Handles whose slopes differ by less than this share are aligned.


def write_pinned(curve: Any, points: Array, span: Array) -> None:
    """Writes keys, and makes each handle Aligned or Free that Blender would otherwise change.

    Those in and beside the `span` are pinned first, since that mostly leaves the automatic ones beyond alone.
    """
    frames = points["co"][:, 0]
    if (np.diff(frames) < KEY_GAP).any():  # Working out the handles would also merge these keys.
        keys.put(curve, points)
        return
    first, last = frames.searchsorted([span[0] - KEY_GAP, span[-1] + KEY_GAP])
    rows = np.arange(len(points))
    keys_away = np.maximum(first - rows, rows - last + 1)
    pinned = np.where(_is_smooth(points), keys.ALIGNED, keys.FREE)
    _pin(points, (points["type"] == keys.BREAKDOWN) & (keys_away <= 0) & (pinned == keys.ALIGNED), pinned)
    for reach in 0, 1, len(points):
        _pin(points, _drifting(curve, points) & (keys_away <= reach), pinned)
    while (is_drifting := _drifting(curve, points)).any():
        _pin(points, is_drifting, np.full(len(points), keys.FREE))
    # Handles that shape nothing are left to Blender.
    settled = keys.read(curve)
    for name, matters in _shaping(curve, points).items():
        points[name][~matters] = settled[name][~matters]
    keys.put(curve, points)


def _pin(points: Array, mask: Array, kinds: Array) -> None:
    points["handle_left_type"][mask] = points["handle_right_type"][mask] = kinds[mask]


def _shaping(curve: Any, points: Array) -> dict[str, Array]:
    """Returns for each side a mask of the keys whose handle there shapes the curve."""
    is_curved = points["interpolation"][:-1] == keys.BEZIER
    first, last = (points["interpolation"][[0, -1]] >= keys.BEZIER) & (curve.extrapolation != "CONSTANT")
    return {"handle_left": np.append(first, is_curved), "handle_right": np.append(is_curved, last)}


def _drifting(curve: Any, points: Array) -> Array:
    """Writes keys, and returns a mask of those with a handle that matters and that Blender has moved."""
    keys.write(curve, points)
    settled = keys.read(curve)
    is_moved = np.zeros(len(points), bool)
    for name, matters in _shaping(curve, points).items():
        is_off = np.abs(settled[name] - points[name]) > _ROUNDING * (1 + np.abs(points[name]))
        is_moved |= matters & is_off.any(axis=1)
    return is_moved & ((points["handle_left_type"] != keys.FREE) | (points["handle_right_type"] != keys.FREE))


def _is_smooth(points: Array) -> Array:
    left = points["co"].astype(float) - points["handle_left"]
    right = points["handle_right"] - points["co"].astype(float)
    arriving = left[:, 1] * right[:, 0]
    leaving = right[:, 1] * left[:, 0]
    return (left[:, 0] > 0) & (right[:, 0] > 0) & (np.abs(arriving - leaving) <= _IN_LINE * np.abs(arriving))
