"""The action that plants a rig's feet and turns its head, and what becomes of the user's edits to it."""

import json
import math
from typing import Any

import bpy
import numpy as np

from ...motion.core.output import Output
from ...motion.core.time_map import Clock
from ...motion.numeric.filters import needed_rows
from ...motion.numeric.quaternions import REVERSE, multiply
from ...motion.numeric.vectors import Array, normalize
from ..transaction import Transaction
from . import channels, curves, keys, nla, written
from .actions import Clip, frame_range, new_clip

_TOLERANCE = 4e-4  # In radians, or in the size of a bone. Keys that matter less are left out.


def write(rig: Any, name: str, layer: Output, clock: Clock, transaction: Transaction) -> Clip:
    """Returns a new clip with the keys of a layer, whose paths are each a bone's name and a property."""
    clip = new_clip(f"{name} {nla.Layer.ACTING.value}", transaction)
    action: Any = clip.action
    times = clock.to_key_time(layer.frames)
    columns: list[tuple[str, int, Array, float]] = []
    for key, values in layer.values.items():
        bone, _, prop = key.rpartition(".")
        unit = rig.data.bones[bone].length if prop == "location" else 1.0
        columns += [
            (channels.bone_path(bone, prop), index, each, unit) for index, each in enumerate(values.T)
        ]
    needed = needed_rows(times, np.array([each / unit for *_, each, unit in columns]).T, _TOLERANCE)
    record = []
    for (path, index, values, _), rows in zip(columns, needed.T, strict=True):
        keys.fill([clip.curves.new(path, index=index)], times[rows], values[rows, None], keys.LINEAR)
        record.append((path, index, written.pack(times[rows], values[rows, None])))
    action.playbake.is_generated = True
    action.playbake.written = json.dumps(record)
    return clip


def keep_edits(obj: bpy.types.Object, track: Any, clip: Clip, transaction: Transaction) -> None:
    """Puts what the user has changed in a layer's keys on a strip of their own, which adds to any later bake."""
    action: Any = clip.action
    before = {
        (path, index): written.unpack(text, 2) for path, index, text in json.loads(action.playbake.written)
    }
    now = {channel: curve for channel, curve in clip.by_channel().items() if not keys.is_muted(curve)}
    edited = {
        channel[0]
        for channel in before.keys() | now.keys()
        if not (channel in before and channel in now and _is_intact(now[channel], before[channel]))
    }
    posing = [
        path for path in sorted(edited) if path.rpartition(".")[2].startswith((*channels.POSE, "scale"))
    ]
    if not posing:
        return
    first, last = frame_range(clip)
    frames = np.arange(math.floor(first), math.ceil(last) + 1.0)
    polish = new_clip(f"{action.name.replace(nla.Layer.ACTING.value, 'Acting')} Polish", transaction)
    for path in posing:
        new = curves.sampled(clip, path, frames)
        old = np.tile(channels.default(path), (len(frames), 1))
        for index in (index for index in range(old.shape[1]) if (path, index) in before):
            old[:, index] = np.interp(frames, *before[path, index].T)
        if path.endswith("rotation_quaternion"):
            change = multiply(normalize(old) * REVERSE, normalize(new))
        else:
            change = new if path.endswith("scale") else new - old
        for index, rows in enumerate(needed_rows(frames, change, _TOLERANCE / 10).T):
            points = keys.generated(frames[rows], change[rows, index], keys.LINEAR)
            points["type"] = keys.KEYFRAME
            keys.write(polish.curves.new(path, index=index), points)
    nla.add_strip(obj, "Acting Polish", polish, frames[0], transaction, track).blend_type = "COMBINE"


def _is_intact(curve: Any, points: Array) -> bool:
    found = np.empty(2 * len(curve.keyframe_points), "<f4")
    curve.keyframe_points.foreach_get("co", found)
    return found.tobytes() == points.tobytes() and not curve.modifiers
