"""An F-curve's keys as one array, and the cutting of such arrays."""

from typing import Any

import numpy as np

from ...motion.numeric.vectors import Array
from ...motion.tolerances import KEY_GAP

CONSTANT, LINEAR, BEZIER = range(3)
FREE, ALIGNED, AUTO_CLAMPED = 0, 3, 4
KEYFRAME, GENERATED = 0, 5
_NO_LENGTH = 1e-9  # Frames. A handle this short has no slope.
_BISECTIONS = 50  # One for each bit of a double.

# Enums as bytes, which is how Blender stores them: any other type is copied ten times slower.
# Ledgers hold keys in this layout, so it is part of the file format.
_MEANING = [
    *((name, "<f4", 2) for name in ("co", "handle_left", "handle_right")),
    *((name, "u1") for name in ("handle_left_type", "handle_right_type", "interpolation", "easing", "type")),
    *((name, "<f4") for name in ("back", "amplitude", "period")),
]
_KEY = np.dtype(
    [*_MEANING, *((f"select_{name}", "?") for name in ("control_point", "left_handle", "right_handle"))]
)
FIELDS = [str(field[0]) for field in _MEANING]
"""All of a key but whether it is selected."""
NO_KEYS = np.zeros(0, _KEY)


def read(curve: Any) -> Array:
    keys = np.zeros(len(curve.keyframe_points), _KEY)
    for name in _KEY.names or ():
        values = np.ascontiguousarray(keys[name])
        curve.keyframe_points.foreach_get(name, values.ravel())
        keys[name] = values
    return keys


def put(curve: Any, keys: Array) -> None:
    """Blender's editors point at keys, so these stay where they are in memory if their number does."""
    points = curve.keyframe_points
    if len(points) != len(keys):
        points.clear()
        points.add(len(keys))
    for name in _KEY.names or ():
        points.foreach_set(name, np.ascontiguousarray(keys[name]).ravel())


def write(curve: Any, keys: Array) -> None:
    """Puts keys on a curve, and has Blender work out their automatic handles."""
    put(curve, keys)
    curve.update()


def fill(curves: list[Any], frames: Array, values: Array, interpolation: int) -> None:
    """Writes generated keys to a curve for each column of `values`. The quick form of `write`.

    Each curve is empty, or has as many such keys already.
    """
    count = len(frames)
    points = np.empty((len(curves), 2 * count), np.float32)
    points[:, ::2], points[:, 1::2] = frames, values.T
    empty = not curves[0].keyframe_points
    for index, curve in enumerate(curves):
        keys = curve.keyframe_points
        if empty:
            keys.add(count)
            keys.foreach_set("interpolation", bytes([interpolation]) * count)
            keys.foreach_set("type", bytes([GENERATED]) * count)
        keys.foreach_set("co", points[index])
        curve.update()


def generated(frames: Any, values: Any, interpolation: int) -> Array:
    keys = np.zeros(len(frames), _KEY)
    keys["co"] = keys["handle_left"] = keys["handle_right"] = np.column_stack([frames, values])
    keys["handle_left_type"] = keys["handle_right_type"] = AUTO_CLAMPED
    keys["interpolation"], keys["type"] = interpolation, GENERATED
    return keys


def pack(keys: Array) -> str:
    return keys.tobytes().hex()


def unpack(text: str) -> Array:
    return np.frombuffer(bytearray.fromhex(text), _KEY)


def within(keys: Array, window: tuple[float, float]) -> Array:
    """Which keys are in a window, or on its edges."""
    frames = keys["co"][:, 0]
    return (frames > window[0] - KEY_GAP) & (frames < window[1] + KEY_GAP)


def is_muted(curve: Any) -> bool:
    return bool(curve.mute or (curve.group and curve.group.mute))


def can_cut(curve: Any, window: tuple[float, float]) -> bool:
    """Whether `cut` keeps a curve's shape: it has nothing but keys, and no easing preset is cut through."""
    if is_muted(curve) or curve.modifiers or curve.extrapolation != "CONSTANT" or not curve.keyframe_points:
        return False
    keys = read(curve)
    frames = keys["co"][:, 0]
    return not any(
        ((frames[:-1] < edge) & (edge < frames[1:]) & (keys["interpolation"][:-1] > BEZIER)).any()
        for edge in window
    )


def cut(keys: Array, window: tuple[float, float], interpolation: int) -> Array:
    """The keys within a window, with one at each finite edge, playing as the whole curve did there."""
    keys = keys.copy()
    # Automatic handles would follow their new neighbors.
    keys["handle_left_type"] = keys["handle_right_type"] = FREE
    for edge in filter(np.isfinite, window):
        keys = _split(keys, edge)
    keys = keys[within(keys, window)]
    if np.isfinite(window[1]):
        keys["interpolation"][-1] = interpolation
    return keys


def _split(keys: Array, frame: float) -> Array:
    frames = keys["co"][:, 0]
    if (np.abs(frames - frame) < KEY_GAP).any():
        return keys
    after = int(np.searchsorted(frames, frame))
    if after in {0, len(keys)}:
        if after:
            keys["interpolation"][-1] = CONSTANT
        return np.insert(keys, after, generated([frame], [keys["co"][max(after - 1, 0), 1]], CONSTANT))
    left, right = keys[after - 1], keys[after]
    start, end = left["co"].astype(float), right["co"].astype(float)
    value = (
        start[1] if left["interpolation"] == CONSTANT else np.interp(frame, *np.column_stack([start, end]))
    )
    key = generated([frame], [value], left["interpolation"])
    if left["interpolation"] == BEZIER:
        _subdivide(left, key[0], right)
    return np.insert(keys, after, key)


def _subdivide(left: Any, key: Any, right: Any) -> None:
    """Puts a key on the Bézier curve between two others, and sets their handles to keep its shape."""
    start, end = left["co"].astype(float), right["co"].astype(float)
    # Blender shortens a handle that reaches past the next key.
    out, back = (
        handle * min(1, (end[0] - start[0]) / max(abs(handle[0]), _NO_LENGTH))
        for handle in (left["handle_right"] - start, right["handle_left"] - end)
    )
    controls, low, high = np.array([start, start + out, end + back, end]), 0.0, 1.0
    for _ in range(_BISECTIONS):  # De Casteljau's construction, at the parameter that bisection finds.
        fraction = (low + high) / 2
        outer = controls[:-1] + np.diff(controls, axis=0) * fraction
        inner = outer[:-1] + np.diff(outer, axis=0) * fraction
        point = inner[0] + (inner[1] - inner[0]) * fraction
        low, high = (fraction, high) if point[0] < key["co"][0] else (low, fraction)
    left["handle_right"], right["handle_left"] = outer[0], outer[2]
    key["co"][1], key["handle_left"], key["handle_right"] = point[1], inner[0], inner[1]
    key["handle_left_type"] = key["handle_right_type"] = FREE
