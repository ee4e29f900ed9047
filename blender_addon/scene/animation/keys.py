"""Reads and writes an F-curve's keys as one array, and cuts such arrays without changing their shape."""

from typing import Any

import numpy as np

from ...motion.numeric.fitting import Bezier
from ...motion.numeric.vectors import Array
from ...motion.tolerances import KEY_GAP

# Blender's numbers for interpolations, then handle types, then key types.
CONSTANT, LINEAR, BEZIER = range(3)

FREE = 0
AUTO = 1
ALIGNED = 3
AUTO_CLAMPED = 4

KEYFRAME = 0
BREAKDOWN = 2
GENERATED = 5

_NO_LENGTH = 1e-9  # Frames. A handle this short has no slope.
_BISECTIONS = 50  # About one for each bit of a double's mantissa.

# Enums are bytes, as in Blender: any other type is copied ten times slower.
# Ledgers hold keys in this layout, so it is part of the file format.
_KEY_FIELDS = [
    *((name, "<f4", 2) for name in ("co", "handle_left", "handle_right")),
    *((name, "u1") for name in ("handle_left_type", "handle_right_type", "interpolation", "easing", "type")),
    *((name, "<f4") for name in ("back", "amplitude", "period")),
]
_KEY = np.dtype(
    [*_KEY_FIELDS, *((f"select_{name}", "?") for name in ("control_point", "left_handle", "right_handle"))]
)
FIELDS = [str(field[0]) for field in _KEY_FIELDS]
"""The names of a key's fields, except its selection flags."""
POINTS = "co", "handle_left", "handle_right"
NO_KEYS = np.zeros(0, _KEY)


def read(curve: Any) -> Array:
    keys = np.zeros(len(curve.keyframe_points), _KEY)
    for name in _KEY.names or ():
        values = np.ascontiguousarray(keys[name])
        curve.keyframe_points.foreach_get(name, values.ravel())
        keys[name] = values
    return keys


def put(curve: Any, keys: Array) -> None:
    """Sets a curve's keys, in place if their number is unchanged, since Blender's editors point at them."""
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
    """Writes each column of `values` to a curve as Generated keys, more quickly than `write`.

    Each curve must be empty, or already have the same number of Generated keys.
    """
    count = len(frames)
    points = np.empty((len(curves), 2 * count), np.float32)
    points[:, ::2] = frames
    points[:, 1::2] = values.T
    empty = not curves[0].keyframe_points
    for index, curve in enumerate(curves):
        keys = curve.keyframe_points
        if empty:
            keys.add(count)
            keys.foreach_set("interpolation", bytes([interpolation]) * count)
            keys.foreach_set("type", bytes([GENERATED]) * count)
        keys.foreach_set("co", points[index])
        curve.update()


def fill_curved(curves: list[Any], bezier: Bezier) -> None:
    """Does as `fill` for Bézier keys. A curve that is not empty must have the same corners too."""
    count = len(bezier.frames)
    points = np.empty((2, count, 3, len(curves)), np.float32, order="F")
    points[0] = control_frames(bezier.frames).T[..., None]
    points[1, :, 0], points[1, :, 1], points[1, :, 2] = bezier[1:4]
    rows = iter(points.T.reshape(-1, 2 * count))
    empty = not curves[0].keyframe_points
    for curve in curves:
        keys = curve.keyframe_points
        if empty:
            kinds = np.where(bezier.is_corner, FREE, ALIGNED).astype(np.uint8)
            keys.add(count)
            keys.foreach_set("interpolation", bytes([BEZIER]) * count)
            keys.foreach_set("type", bytes([GENERATED]) * count)
            keys.foreach_set("handle_left_type", kinds)
            keys.foreach_set("handle_right_type", kinds)
        for name in POINTS:
            keys.foreach_set(name, next(rows))


def control_frames(frames: Array) -> Array:
    """Returns the frames of keys, of their left handles and of their right ones, as three rows."""
    # The two outer handles shape nothing, and only have to be long enough to grab.
    reaches = np.ones(len(frames) + 1)
    reaches[1:-1] = (frames[1:] - frames[:-1]) / 3
    return np.array([frames, frames - reaches[:-1], frames + reaches[1:]])


def curved(bezier: Bezier, column: int) -> Array:
    """Returns one channel of some Bézier keys, as keys of the type Generated."""
    keys = generated(bezier.frames, bezier.values[:, column], BEZIER)
    _, keys["handle_left"][:, 0], keys["handle_right"][:, 0] = control_frames(bezier.frames)
    keys["handle_left"][:, 1] = bezier.left[:, column]
    keys["handle_right"][:, 1] = bezier.right[:, column]
    keys["handle_left_type"] = keys["handle_right_type"] = np.where(bezier.is_corner, FREE, ALIGNED)
    return keys


def joined(before: Array, after: Array) -> Array:
    """Returns two runs of keys that share a frame. The shared key goes on as the first of `after` does."""
    keys = np.concatenate([before, after[1:]])
    seam = keys[len(before) - 1]
    seam["interpolation"] = after["interpolation"][0]
    if seam["interpolation"] == BEZIER:
        seam["handle_left_type"] = seam["handle_right_type"] = FREE
        seam["handle_right"] = seam["co"] + (after["handle_right"][0] - after["co"][0])
    return keys


def shifted(keys: Array, frames: float = 0.0, value: float = 0.0) -> Array:
    """Returns keys that are moved in time and in value, with their handles."""
    keys = keys.copy()
    for name in POINTS:
        keys[name] += (frames, value)
    return keys


def generated(frames: Any, values: Any, interpolation: int) -> Array:
    """Returns keys of the type Generated, which tells a bake's keys from the user's."""
    keys = np.zeros(len(frames), _KEY)
    keys["co"] = keys["handle_left"] = keys["handle_right"] = np.column_stack([frames, values])
    keys["handle_left_type"] = keys["handle_right_type"] = AUTO_CLAMPED
    keys["interpolation"] = interpolation
    keys["type"] = GENERATED
    return keys


def pack(keys: Array) -> str:
    """Returns keys as text, for a ledger."""
    return keys.tobytes().hex()


def unpack(text: str) -> Array:
    return np.frombuffer(bytearray.fromhex(text), _KEY)


def within(keys: Array, window: tuple[float, float]) -> Array:
    """Returns a mask of the keys that are in a window of frames, or on its edges."""
    frames = keys["co"][:, 0]
    return (frames > window[0] - KEY_GAP) & (frames < window[1] + KEY_GAP)


def gaps(frames: Array, others: Array) -> Array:
    """Returns how far each frame is from the nearest of the sorted `others`."""
    padded = np.concatenate([[-np.inf], others, [np.inf]])
    after = padded.searchsorted(frames)
    return np.minimum(padded[after] - frames, frames - padded[after - 1])


def is_muted(curve: Any) -> bool:
    return bool(curve.mute or (curve.group and curve.group.mute))


def can_cut(curve: Any, window: tuple[float, float]) -> bool:
    """Returns whether `cut` keeps a curve's shape: only keys shape it, and no easing preset spans an edge."""
    if is_muted(curve) or curve.modifiers or curve.extrapolation != "CONSTANT" or not curve.keyframe_points:
        return False
    keys = read(curve)
    frames = keys["co"][:, 0]
    return not any(
        ((frames[:-1] < edge) & (edge < frames[1:]) & (keys["interpolation"][:-1] > BEZIER)).any()
        for edge in window
    )


def cut(keys: Array, window: tuple[float, float], interpolation: int) -> Array:
    """Returns the keys within a window, plus one on each finite edge, shaped as the whole curve is there."""
    keys = keys.copy()
    # Automatic handles would follow their new neighbors.
    keys["handle_left_type"] = keys["handle_right_type"] = FREE
    for edge in filter(np.isfinite, window):
        keys = split(keys, edge)
    keys = keys[within(keys, window)]
    if np.isfinite(window[1]):
        keys["interpolation"][-1] = interpolation
    return keys


def split(keys: Array, frame: float) -> Array:
    """Returns the keys with one on `frame`, which leaves the curve's shape as it is."""
    frames = keys["co"][:, 0]
    if (np.abs(frames - frame) < KEY_GAP).any():
        return keys
    after = int(np.searchsorted(frames, frame))
    if after in {0, len(keys)}:
        if after:
            keys["interpolation"][-1] = CONSTANT
        return np.insert(keys, after, generated([frame], [keys["co"][max(after - 1, 0), 1]], CONSTANT))
    left = keys[after - 1]
    right = keys[after]
    start = left["co"].astype(float)
    end = right["co"].astype(float)
    is_held = left["interpolation"] == CONSTANT
    value = start[1] if is_held else np.interp(frame, *np.column_stack([start, end]))
    key = generated([frame], [value], left["interpolation"])
    if left["interpolation"] == BEZIER:
        _subdivide(left, key[0], right)
    return np.insert(keys, after, key)


def _subdivide(left: Any, key: Any, right: Any) -> None:
    """Puts a key on the Bézier segment between two others, by De Casteljau's algorithm. Edits all three."""
    start = left["co"].astype(float)
    end = right["co"].astype(float)
    # Blender shortens a handle that reaches past the next key.
    out, back = (
        handle * min(1, (end[0] - start[0]) / max(abs(handle[0]), _NO_LENGTH))
        for handle in (left["handle_right"] - start, right["handle_left"] - end)
    )
    controls = np.array([start, start + out, end + back, end])
    low = 0.0
    high = 1.0
    for _ in range(_BISECTIONS):  # Bisection finds the parameter at which the curve is on the key's frame.
        fraction = (low + high) / 2
        outer = controls[:-1] + np.diff(controls, axis=0) * fraction
        inner = outer[:-1] + np.diff(outer, axis=0) * fraction
        point = inner[0] + (inner[1] - inner[0]) * fraction
        if point[0] < key["co"][0]:
            low = fraction
        else:
            high = fraction
    left["handle_right"] = outer[0]
    right["handle_left"] = outer[2]
    key["co"][1] = point[1]
    key["handle_left"] = inner[0]
    key["handle_right"] = inner[1]
    key["handle_left_type"] = key["handle_right_type"] = FREE
