"""A rig's NLA, where a bake's strips lie among the user's."""

import re
from collections.abc import Callable, Iterator
from enum import Enum
from typing import Any

import bpy
import numpy as np

from ...motion.numeric.vectors import Array
from ..records import is_generated
from ..transaction import Transaction
from . import keys, ledger
from .actions import Clip, animation_data, clip_of, frame_range, play, switch


class Layer(Enum):
    """The strips that a bake adds, from the bottom up, each with the name that it gets."""

    POSE = "Playbake Pose"
    CLIP = "Playbake Clip"
    CYCLE = "Playbake Cycle"
    BAKE = "Playbake"


_ORDER = list(Layer)


def strips(data: Any) -> Iterator[tuple[Any, Any]]:
    """Each NLA strip of some animation data, after its track. Meta strips are opened."""
    for track in data.nla_tracks if data else ():
        pending = list(track.strips)
        while pending:
            strip = pending.pop()
            pending += strip.strips
            yield track, strip


def players(data: Any) -> list[Any]:
    """Returns all that can play an action in animation data: the data itself, then its NLA strips."""
    return [data, *(strip for _, strip in strips(data))] if data else []


def played_clips(data: Any) -> Iterator[Clip]:
    """Yields the active clip of animation data, then the clips of its NLA strips."""
    return filter(None, map(clip_of, players(data)))


def curve_paths(clip: Clip) -> set[str]:
    return {curve.data_path for curve in clip.curves}


def animated_paths(data: Any, paths_of: Callable[[Clip], set[str]] = curve_paths) -> set[str]:
    """The data paths that are keyed in the active action and the strips of some animation data."""
    return set().union(*map(paths_of, played_clips(data)))


def layer_of(strip: Any) -> Layer | None:
    """Which of a bake's strips it is, if any.

    A strip can hold no record. Those that play the user's actions are known by a Generated key on a curve.
    """
    if ledger.text(strip.action):
        return Layer.BAKE
    marked = {curve.data_path for curve in strip.fcurves if _is_marked(curve)}
    if marked:
        return Layer.CYCLE if "strip_time" in marked else Layer.CLIP
    return Layer.POSE if is_generated(strip.action) else None


def _is_marked(curve: Any) -> bool:
    return any(key.type == "GENERATED" for key in curve.keyframe_points)


def is_added(strip: Any) -> bool:
    """Whether a bake added a strip."""
    return layer_of(strip) is not None


def key_strip(strip: Any, name: str, frames: Array, values: Array) -> None:
    """Animates a strip's "time" or "influence"."""
    setattr(strip, f"use_animated_{name}", True)
    curve = strip.fcurves.find("strip_time" if name == "time" else name)
    curve.keyframe_points.clear()
    keys.fill([curve], frames, values[:, None], keys.LINEAR)


def mark_as_clip(strip: Any) -> None:
    key_strip(strip, "influence", np.array([strip.frame_start]), np.ones(1))


def blends(data: Any) -> bool:
    """Whether the active action mixes with what is beneath it."""
    return data.action_influence < 1 or data.action_blend_type != "REPLACE"


def wants_strip(obj: bpy.types.Object, active: Clip | None) -> bool:
    """Whether new keys belong in the NLA. A rig's active action is a clip that the user will switch."""
    return active.poses_bones if active else obj.type == "ARMATURE"


def is_layer(data: Any, active: Clip) -> bool:
    """Whether an active action adjusts the clips beneath: it blends, or poses under half their bones."""
    beneath = [clip_of(strip) for track, strip in strips(data) if is_added(strip) or not track.mute]
    bones = active.bones
    return blends(data) or (
        active not in beneath
        and any(2 * len(bones & clip.bones) < len(clip.bones) for clip in beneath if clip)
    )


def add_strip(
    obj: bpy.types.Object, name: str, clip: Clip, start: float, transaction: Transaction, above: Any = None
) -> Any:
    """A strip that holds its ends, on a new NLA track `above` another or else on top."""
    data = animation_data(obj, transaction)
    track = data.nla_tracks.new(prev=above or (data.nla_tracks[-1] if data.nla_tracks else None))
    transaction.on_failure(data.nla_tracks.remove, track)
    track.name = name
    strip = track.strips.new(name, int(start), clip.action)
    strip.name = name  # Blender 4.3 names it after the action, whatever it is told.
    play(strip, clip)
    fit(strip, frame_range(clip), start)
    strip.extrapolation = "HOLD"
    return strip


def fit(strip: Any, frames: tuple[float, float], start: float) -> None:
    """Has a strip play some frames of its action from `start` on."""
    strip.action_frame_start, strip.action_frame_end = frames
    strip.action_frame_start, strip.frame_start_ui = frames[0], start  # The old end may have held it back.


def add_layer(
    obj: bpy.types.Object, layer: Layer, clip: Clip, start: float, transaction: Transaction, label: str = ""
) -> Any:
    """A bake's strip. It goes where the last bake had its like, and takes any name that the user chose."""
    ours = [(track, strip, own) for track, strip in strips(obj.animation_data) if (own := layer_of(strip))]
    below = [track for track, _, own in ours if _ORDER.index(own) <= _ORDER.index(layer)]
    above = below[-1] if below else ours[0][0] if ours else None
    name = f"{layer.value} {label}".strip()
    strip = add_strip(obj, name, clip, start, transaction, above)
    # The last bake's strips are muted by now, and stay until this one has succeeded.
    alike = [(track, each, track.mute or each.mute) for track, each, own in ours if own is layer]
    old = [(track, each) for track, each, is_muted in alike if is_muted]
    if (row := len(alike) - len(old)) < len(old):
        track = next(track for track, each in strips(obj.animation_data) if each == strip)
        for new, was in zip((track, strip), old[row], strict=True):
            is_renamed = not re.fullmatch(rf"{layer.value}( (Idle|Run|Jump|Death))?(\.\d+)?", was.name)
            transaction.on_success(setattr, new, "name", was.name if is_renamed else name)
    return strip


def push_down(
    obj: bpy.types.Object, active: Clip, frames: tuple[float, float], transaction: Transaction
) -> None:
    """Moves an active clip, which would mask a bake's strips, to one that plays it between some frames."""
    first = min(frame_range(active)[0], frames[0])
    strip = add_layer(obj, Layer.CLIP, active, first, transaction)
    mark_as_clip(strip)
    strip.action_frame_start, strip.action_frame_end = first, frames[1]
    switch(obj, None, transaction)
