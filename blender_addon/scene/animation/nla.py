"""Finds and adds a bake's NLA strips, which lie among the user's."""

import math
import re
from collections.abc import Callable, Collection, Iterator
from enum import Enum
from typing import Any

import bpy
import numpy as np

from ...motion.numeric.vectors import Array
from ..records import is_generated, record
from ..transaction import Transaction
from . import curves, keys, ledger
from .actions import Clip, animation_data, clip_of, frame_range, play, switch
from .channels import IN_DATA, IN_SHAPE_KEYS


class Layer(Enum):
    """The kinds of strip that a bake adds, from the bottom up. Each value is the strip's name."""

    POSE = "Playbake Pose"
    CLIP = "Playbake Clip"
    CYCLE = "Playbake Cycle"
    ACTING = "Playbake Acting"
    BAKE = "Playbake"


_ORDER = list(Layer)
_STRIP_SETTINGS = (
    *("blend_type", "extrapolation", "use_auto_blend", "blend_in", "blend_out", "mute", "use_reverse"),
    *(
        "use_sync_length",
        "influence",
        "use_animated_influence",
        "use_animated_time",
        "use_animated_time_cyclic",
    ),
)


def strips(data: Any) -> Iterator[tuple[Any, Any]]:
    """Yields (track, strip) for each NLA strip of animation data, including those inside meta strips."""
    for track in data.nla_tracks if data else ():
        pending = list(track.strips)
        while pending:
            strip = pending.pop()
            pending += strip.strips
            yield track, strip


def track_of(data: Any, clip: Clip) -> Any:
    """Returns the NLA track that plays a clip, or `None`."""
    return next((track for track, strip in strips(data) if clip_of(strip) == clip), None)


def players(data: Any) -> list[Any]:
    """Returns all that can play an action in animation data: the data itself, then its NLA strips."""
    return [data, *(strip for _, strip in strips(data))] if data else []


def played_clips(data: Any) -> Iterator[Clip]:
    """Yields the active clip of animation data, then the clips of its NLA strips."""
    return filter(None, map(clip_of, players(data)))


def curve_paths(clip: Clip) -> set[str]:
    return {curve.data_path for curve in clip.curves}


def animated_paths(data: Any, paths_of: Callable[[Clip], set[str]] = curve_paths) -> set[str]:
    """Returns the data paths that are keyed in the active action or in any strip."""
    return set().union(*map(paths_of, played_clips(data)))


def layer_of(strip: Any) -> Layer | None:
    """Returns the kind of a strip that a bake added, or `None` for one of the user's.

    A strip cannot hold a record. One that plays a user's action has a Generated key on its own curve.
    """
    if ledger.text(strip.action):
        return Layer.BAKE
    if marked := {curve.data_path for curve in strip.fcurves if _is_marked(curve)}:
        if "strip_time" not in marked:
            return Layer.CLIP
        return Layer.ACTING if (entry := record(strip.action)) and entry.written else Layer.CYCLE
    return Layer.POSE if is_generated(strip.action) else None


def _is_marked(curve: Any) -> bool:
    return any(key.type == "GENERATED" for key in curve.keyframe_points)


def is_added(strip: Any) -> bool:
    """Returns whether a bake added a strip."""
    return layer_of(strip) is not None


def key_strip(strip: Any, name: str, frames: Array, values: Array) -> None:
    """Animates a strip's "time" or "influence"."""
    setattr(strip, f"use_animated_{name}", True)
    curve = strip.fcurves.find("strip_time" if name == "time" else name)
    curve.keyframe_points.clear()
    if not strip.id_data.override_library:
        keys.fill([curve], frames, values[:, None], keys.LINEAR)
        return
    # On a library override, Blender ignores keys that are set all at once.
    curve.keyframe_points.add(len(frames))
    for key, frame, value in zip(curve.keyframe_points, frames.tolist(), values.tolist(), strict=True):
        key.co, key.interpolation, key.type = (frame, value), "LINEAR", "GENERATED"
    curve.update()


def mark_as_clip(strip: Any) -> None:
    """Marks a strip as a bake's `Layer.CLIP`, with a key that changes nothing."""
    key_strip(strip, "influence", np.array([strip.frame_start]), np.ones(1))


def blends(data: Any) -> bool:
    """Returns whether the active action mixes with the NLA beneath it."""
    return data.action_influence < 1 or data.action_blend_type != "REPLACE"


def wants_strip(obj: bpy.types.Object, active: Clip | None) -> bool:
    """Returns whether baked keys belong in the NLA. A rig's active action is a clip that users switch."""
    return active.poses_bones if active else obj.type == "ARMATURE"


def is_layer(data: Any, active: Clip) -> bool:
    """Returns whether an active action only adjusts the NLA: it blends, or poses under half the bones."""
    beneath = [clip_of(strip) for track, strip in strips(data) if is_added(strip) or not track.mute]
    return blends(data) or (active not in beneath and any(map(active.is_part_of, filter(None, beneath))))


def add_strip(
    obj: bpy.types.Object, name: str, clip: Clip, start: float, transaction: Transaction, above: Any = None
) -> Any:
    """Adds a strip that holds its ends, on a new track `above` another or else on top, and returns it."""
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
    """Makes a strip play a range of its action's frames, from the frame `start` on."""
    strip.action_frame_start, strip.action_frame_end = frames
    strip.action_frame_start = frames[0]  # The old end may have clamped it the first time.
    strip.frame_start_ui = start


def add_layer(
    obj: bpy.types.Object,
    layer: Layer,
    clip: Clip,
    start: float,
    transaction: Transaction,
    label: str = "",
    beneath: Collection[str] = (),
) -> Any:
    """Adds and returns a bake's strip. It takes the place of the last bake's, and any name the user chose.

    It goes beneath the tracks that `beneath` names, which add to it.
    """
    added = [(track, strip, kind) for track, strip in strips(obj.animation_data) if (kind := layer_of(strip))]
    below = [track for track, _, kind in added if _ORDER.index(kind) <= _ORDER.index(layer)]
    above = below[-1] if below else added[0][0] if added else None
    if layer is Layer.BAKE and all(kind is not layer for *_, kind in added):
        above = None  # The user's layers may lie over the cycles, and must not hold the object itself.
    if beneath and (layer is Layer.BAKE or not added):
        above = _track_beneath(obj.animation_data, beneath, transaction)
    name = f"{layer.value} {label}".strip()
    new_strip = add_strip(obj, name, clip, start, transaction, above)
    # The last bake's strips are muted by now, and stay until this bake has succeeded.
    alike = [(track, strip) for track, strip, kind in added if kind is layer]
    replaced = [(track, strip) for track, strip in alike if track.mute or strip.mute]
    position = len(alike) - len(replaced)  # This bake has already added this many of the kind.
    if position < len(replaced):
        new_track = next(track for track, strip in strips(obj.animation_data) if strip == new_strip)
        for new, old in zip((new_track, new_strip), replaced[position], strict=True):
            is_renamed = not re.fullmatch(
                rf"{layer.value}( Cue \d+)?( (Idle|Run|Jump|Mark|Hit|Death))?(\.\d+)?", old.name
            )
            transaction.on_success(setattr, new, "name", old.name if is_renamed else name)
    return new_strip


def _track_beneath(data: Any, names: Collection[str], transaction: Transaction) -> Any:
    """Returns a track that lies just beneath all the named ones."""
    tracks = list(data.nla_tracks)
    if lowest := next(row for row, track in enumerate(tracks) if track.name in names):
        return tracks[lowest - 1]
    # No script can add a track at the bottom, so a copy of the bottom one takes over from it.
    old = tracks[0]
    copy = data.nla_tracks.new(prev=old)
    transaction.on_failure(data.nla_tracks.remove, copy)
    for strip in old.strips:
        _copy_strip(strip, copy)
    copy.lock = old.lock
    transaction.set(old, "mute", True)
    transaction.on_success(data.nla_tracks.remove, old)
    name = old.name
    transaction.set(old, "name", f"~{name}")  # From now on, it is the copy that the name stands for.
    copy.name = name
    for new, original in zip(copy.strips, old.strips, strict=True):
        transaction.on_success(setattr, new, "name", original.name)
    return old


def _copy_strip(strip: Any, track: Any) -> None:
    last = track.strips[-1].frame_end if track.strips else strip.frame_start
    copy = track.strips.new(strip.name, math.ceil(max(last, strip.frame_start)), strip.action)
    play(copy, clip_of(strip))
    copy.scale = strip.scale
    copy.repeat = strip.repeat
    fit(copy, (strip.action_frame_start, strip.action_frame_end), strip.frame_start)
    for name in _STRIP_SETTINGS:
        setattr(copy, name, getattr(strip, name))
    for curve in strip.fcurves:
        if twin := copy.fcurves.find(curve.data_path):
            curves.copy_keys(curve, twin)
    curves.copy_modifiers(strip, copy)


def push_down(
    obj: bpy.types.Object,
    active: Clip,
    frames: tuple[float, float],
    transaction: Transaction,
    beneath: Collection[str] = (),
) -> None:
    """Moves the active clip, which would mask a bake's strips, to a strip that plays it over `frames`."""
    first = min(frame_range(active)[0], frames[0])
    strip = add_layer(obj, Layer.CLIP, active, first, transaction, beneath=beneath)
    mark_as_clip(strip)
    strip.action_frame_start = first
    strip.action_frame_end = frames[1]
    switch(obj, None, transaction)


def data_curves(data: Any, paths: Collection[str]) -> Iterator[tuple[str, Any]]:
    """Yields the curves of an object's data and shape keys that play any of some paths from the object."""
    wanted = [path for path in paths if path.startswith(IN_DATA)]
    blocks = {IN_DATA: data, IN_SHAPE_KEYS: getattr(data, "shape_keys", None)}
    for prefix, block in blocks.items() if wanted else ():
        for clip in played_clips(block.animation_data) if block else ():
            yield from ((prefix + c.data_path, c) for c in clip.curves if prefix + c.data_path in wanted)
