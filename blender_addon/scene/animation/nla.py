"""A rig's NLA, where a bake's strips lie among the user's."""

from collections.abc import Iterator
from typing import Any

import bpy

from ..transaction import Transaction
from . import ledger
from .actions import Clip, animation_data, clip_of, frame_range, play, switch

POSE_STRIP, CLIP_STRIP, CYCLE_STRIP = "Playbake Pose", "Playbake Clip", "Playbake Cycle"
BAKE_STRIP = "Playbake"
_ORDER = POSE_STRIP, CLIP_STRIP, CYCLE_STRIP, BAKE_STRIP  # From the bottom. Files store these names.


def strips(data: Any) -> Iterator[tuple[Any, Any]]:
    """Each NLA strip of some animation data, after its track. Meta strips are opened."""
    for track in data.nla_tracks if data else ():
        pending = list(track.strips)
        while pending:
            strip = pending.pop()
            pending += strip.strips
            yield track, strip


def is_added(strip: Any) -> bool:
    """Whether a bake added a strip."""
    return strip.name.startswith(_ORDER[:-1]) or ledger.text(strip.action) != ""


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


def add_strip(obj: bpy.types.Object, name: str, clip: Clip, start: float, transaction: Transaction) -> Any:
    """A strip on a new NLA track, which holds its ends."""
    data = animation_data(obj, transaction)
    track = data.nla_tracks.new(prev=_beneath(data, name))
    transaction.on_failure(data.nla_tracks.remove, track)
    track.name = name
    strip = track.strips.new(name, int(start), clip.action)
    strip.name = name  # Blender 4.3 names it after the action, whatever it is told.
    play(strip, clip)
    strip.action_frame_start, strip.action_frame_end = frame_range(clip)
    strip.frame_start_ui, strip.extrapolation = start, "HOLD"
    return strip


def _beneath(data: Any, name: str) -> Any:
    """A new track goes where an earlier bake had its like, so that the user's tracks keep their places."""
    ours = [(track, _level(strip.name)) for track, strip in strips(data) if is_added(strip)]
    if name not in _ORDER or not ours:
        return data.nla_tracks[-1] if data.nla_tracks else None
    return [ours[0][0], *(track for track, level in ours if level <= _level(name))][-1]


def _level(name: str) -> int:
    return next((level for level, each in enumerate(_ORDER) if name.startswith(each)), len(_ORDER) - 1)


def push_down(
    obj: bpy.types.Object, active: Clip, frames: tuple[float, float], transaction: Transaction
) -> None:
    """Moves an active clip, which would mask a bake's strips, to one that plays it between some frames."""
    first = min(frame_range(active)[0], frames[0])
    strip = add_strip(obj, CLIP_STRIP, active, first, transaction)
    strip.action_frame_start, strip.action_frame_end = first, frames[1]
    switch(obj, None, transaction)
