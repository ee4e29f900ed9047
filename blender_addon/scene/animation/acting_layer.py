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
from .actions import Channel, Clip, clip_of, frame_range, new_clip

_POLISH = "Acting Polish"
_NO_KEYS = np.zeros((0, 2), "<f4")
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


def _originals(clip: Clip) -> tuple[dict[Channel, Array], set[Channel]]:
    """Returns the written keys of each curve that the user has edited, and the deleted channels.

    Blender renames a bone's curves along with it, so an untouched curve is known by its keys.
    """
    action: Any = clip.action
    record = {
        (path, index): written.unpack(text, 2) for path, index, text in json.loads(action.playbake.written)
    }
    now = clip.by_channel()
    left = {channel: points for channel, points in record.items() if channel not in now}
    edited = {}
    for channel, curve in now.items():
        found = np.empty(2 * len(curve.keyframe_points), "<f4")
        curve.keyframe_points.foreach_get("co", found)
        kind = channel[0].rpartition(".")[2], channel[1]
        renamed = [
            old for old in left if channel not in record and (old[0].rpartition(".")[2], old[1]) == kind
        ]
        points = left.pop(renamed[0]) if renamed else record.get(channel, _NO_KEYS)
        if curve.modifiers or found.tobytes() != points.tobytes():
            edited[channel] = points
    return edited, set(left)


def keep_edits(obj: bpy.types.Object, track: Any, clip: Clip, transaction: Transaction) -> None:
    """Puts the user's changes to a layer's keys on a strip of their own, which adds to any later bake."""
    edited, _ = _originals(clip)
    paths = {path for (path, index) in edited if not keys.is_muted(clip.curves.find(path, index=index))}
    posing = sorted(path for path in paths if path.rpartition(".")[2].startswith((*channels.POSE, "scale")))
    if not posing:
        return
    first, last = frame_range(clip)
    frames = np.arange(math.floor(first), math.ceil(last) + 1.0)
    polish = new_clip(f"{obj.name} {_POLISH}", transaction)
    for path in posing:
        new = curves.sampled(clip, path, frames)
        old = new.copy()
        for index, default in enumerate(channels.default(path)):
            if (points := edited.get((path, index))) is not None:
                old[:, index] = np.interp(frames, *points.T) if len(points) else default
        if path.endswith("rotation_quaternion"):
            change = multiply(normalize(old) * REVERSE, normalize(new))
        else:
            change = new if path.endswith("scale") else new - old
        for index, rows in enumerate(needed_rows(frames, change, _TOLERANCE / 10).T):
            points = keys.generated(frames[rows], change[rows, index], keys.LINEAR)
            points["type"] = keys.KEYFRAME
            keys.write(polish.curves.new(path, index=index), points)
    nla.add_strip(obj, _POLISH, polish, frames[0], transaction, track).blend_type = "COMBINE"


def inherit(old: Any, new: Any) -> None:
    """Gives a new strip the last bake's influence, and mutes what the user has muted or deleted there."""
    before, after = clip_of(old), clip_of(new)
    assert before and after
    silenced = _originals(before)[1] | {
        each for each, curve in before.by_channel().items() if keys.is_muted(curve)
    }
    for channel, curve in after.by_channel().items() if silenced else ():
        curve.mute = channel in silenced
    curve = old.fcurves.find("influence") if old.use_animated_influence else None
    if curve and not (
        curve.keyframe_points and all(key.type == "GENERATED" for key in curve.keyframe_points)
    ):
        new.use_animated_influence = True
        new.influence = old.influence
        curves.copy_keys(curve, new.fcurves.find("influence"))
