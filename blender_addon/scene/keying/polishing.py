"""Adds an object's polish to its overlays."""

import math

import numpy as np

from ...motion.core.time_map import TimeMap
from ...motion.numeric.spline import interpolate
from ...motion.numeric.vectors import Array
from ...motion.tolerances import SPECK
from ..animation.keys import CONSTANT
from ..animation.polish import Polish, combined, merged_frames, sample_frames
from .overlay import Overlay


def add_polish(overlay: Overlay, polish: Polish, clock: TimeMap, mode: str = "") -> Overlay:
    """Returns an overlay with its offsets added. `mode` is the rotation mode that it is keyed in."""
    path = overlay.path
    if not (polish.offsets and polish.runs(path) and polish.fits(path, mode)):
        return overlay._replace(polish=polish)
    rows = overlay.baked_rows
    baked = overlay.frames[rows]
    frames = _frames(baked, polish, path, clock)
    if overlay.interpolation == CONSTANT:
        values = overlay.values[rows][baked.searchsorted(frames, "right") - 1]
    else:
        values = interpolate(frames, baked, overlay.values[rows])
    end = math.inf if path == "scale" else clock.to_key_time(baked[-1])
    offsets = polish.played(path, values.shape[1], clock.to_key_time(frames), end)
    if path == "scale":  # What has vanished stays so.
        offsets[np.abs(values).max(axis=1) <= 2 * SPECK] = 0
    moved = combined(path, values, offsets)
    lift = moved[0] - values[0]
    return overlay._replace(
        frames=np.append(overlay.frames[: rows.start], frames),
        values=np.concatenate([overlay.values[: rows.start], moved]),
        polish=polish,
        end=float(end) if frames[-1] > baked[-1] and path != "scale" else None,
        lift=lift if lift.any() else None,
    )


def _frames(baked: Array, polish: Polish, path: str, clock: TimeMap) -> Array:
    """Returns the baked frames, and those that are needed to follow the offsets."""
    keyed = clock.from_key_time(sample_frames(*polish.runs(path)))
    resumes = clock.from_key_time(polish.ends.get(path, math.inf))
    keyed = keyed[(keyed > baked[0]) & ((keyed < baked[-1]) | (keyed >= resumes))]
    frames = merged_frames(baked, keyed)
    return merged_frames(frames, np.arange(math.ceil(frames[0]), math.ceil(frames[-1]) + 1.0))
