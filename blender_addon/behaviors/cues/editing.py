"""Adds, moves and removes an object's cues, and sets up the common ones."""

import math
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import bpy
import numpy as np

from ...motion.causes.cue import Signal
from ...motion.core.cues import When
from ...motion.errors import PlaybakeError
from ...motion.limits import check_limit
from ...scene.animation import nla
from ...scene.animation.actions import clip_of, play
from ...scene.structs import copy_settings
from .. import BEHAVIORS, walker
from ..settings import ObjectSettings
from ..shared import PhaseSettings, stamp
from .settings import FALL, KEEP, RIDE, CueSettings

_KEYED = re.compile(r"playbake\.cues\[(\d+)\]")
_BLAST = 10.0  # The distance within which a blast sends walkers running.
_STARTLED = 0.3  # Seconds that a person takes to react.


def check_room(shared: ObjectSettings) -> None:
    check_limit("cues", len(shared.cues) + 1, shared.id_data.name, "remove some")


def place_for(shared: ObjectSettings, frame: int) -> int:
    """Returns the index for a new cue: the last, or before the first cue that is on a later frame."""
    later = (
        index for index, cue in enumerate(shared.cues) if When[cue.when] is When.FRAME and cue.frame > frame
    )
    return next(later, len(shared.cues))


def add(shared: ObjectSettings, frame: int, index: int) -> CueSettings:
    """Adds a cue on a frame, with a copy of the settings in force before it, but for any push."""
    shared.cues.add()
    last = len(shared.cues) - 1
    if index != last:
        move(shared, last, index)
    cue = shared.cues[index]
    above: list[Any] = [shared, *shared.cues[:index]]
    source = next(each for each in reversed(above) if each.kind != KEEP)
    for name in PhaseSettings.__annotations__:
        if name != "inherit_velocity":
            setattr(cue, name, getattr(above[-1] if name.startswith("trail_") else source, name))
    cue.kind, cue.frame = source.kind, frame
    for name in (behavior.attribute for behavior in BEHAVIORS.values()):
        group = getattr(cue, name)
        if source.is_property_set(name):
            copy_settings(getattr(source, name), group, {})
        for setting in group.launch_settings(shared.in_cue(index + 1).as_shared):
            setattr(group, setting, np.multiply(getattr(group, setting), 0).tolist())
        if getattr(group, "hit_frame", math.inf) <= frame:
            group.hit_frame = 0
    shared.active_cue = index + 1
    stamp(shared, None)
    return cue


def _check_own(shared: ObjectSettings, indices: Sequence[int]) -> None:
    """Blender cannot take a cue from a library's list, or put any before one."""
    linked: Any = shared.id_data.override_library and shared.id_data.override_library.reference
    if linked and min(indices) < len(linked.playbake.cues):
        raise PlaybakeError(f"{shared.id_data.name} has that cue from its library: change the list there")


def move(shared: ObjectSettings, index: int, to: int) -> None:
    _check_own(shared, [index, to])
    order = list(range(len(shared.cues)))
    order.insert(to, order.pop(index))
    shared.cues.move(index, to)
    _renumber_keys(shared.id_data, order)
    shared.active_cue = to + 1
    stamp(shared, None)


def remove(shared: ObjectSettings, index: int) -> None:
    _check_own(shared, [index])
    order = [each for each in range(len(shared.cues)) if each != index]
    shared.cues.remove(index)
    _renumber_keys(shared.id_data, order)
    shared.active_cue = min(index + 1, len(shared.cues))
    stamp(shared, None)


def _players(obj: bpy.types.Object) -> list[Any]:
    players = nla.players(obj.animation_data)
    return [each for each in players if (clip := clip_of(each)) and clip.animates("playbake.cues[")]


def has_keyed_cues(obj: bpy.types.Object) -> bool:
    return bool(_players(obj))


def _renumber_keys(obj: bpy.types.Object, order: list[int]) -> None:
    """Has curves follow their cues, which a data path knows only by index. `order` has the old indices."""
    owners: list[Any] = [obj.animation_data.drivers] if obj.animation_data else []
    for player in _players(obj):
        clip = clip_of(player)
        assert clip
        if not clip.is_editable or clip.action.users > 1 + clip.action.use_fake_user:
            play(player, clip := clip._replace(action=player.action.copy()))
        owners.append(clip.curves)
    for curves in owners:
        for curve in list(curves):
            if not (found := _KEYED.match(curve.data_path)):
                continue
            if (old := int(found[1])) in order:
                curve.data_path = f"playbake.cues[{order.index(old)}]{curve.data_path[found.end() :]}"
            else:
                curves.remove(curve)


class ReadyCue(NamedTuple):
    label: str
    description: str
    icon: str
    number: int
    set_up: Callable[[Any, bpy.types.Object | None], None]
    """Takes a new cue, and the other object that it is to be about, if one is known."""
    is_timed: bool = True


def _change_target(cue: Any, other: bpy.types.Object | None) -> None:
    cue.target, cue.subtarget = other, ""
    if group := cue.group():
        group.aim()


def _flee(cue: Any, other: bpy.types.Object | None) -> None:
    cue.when, cue.event, cue.source, cue.distance = When.EVENT.name, Signal.HIT.name, other, _BLAST
    cue.reaction_time, cue.reaction_variation = _STARTLED, 0.6
    cue.kind, cue.target, cue.subtarget = walker.BEHAVIOR.kind, None, ""
    cue.walker.panic()


def _fall(cue: Any, _other: bpy.types.Object | None) -> None:
    cue.when, cue.event, cue.kind = When.EVENT.name, Signal.STRUCK.name, FALL


def _pick_up(cue: Any, other: bpy.types.Object | None) -> None:
    cue.kind, cue.target, cue.subtarget, cue.trail_time = RIDE, other, "", 0


def _effect(cue: Any, _other: bpy.types.Object | None) -> None:
    cue.kind = KEEP


READY = {
    "TARGET": ReadyCue(
        "Change Target", "From this frame on, aim at or go to another object", "TRACKER", 1, _change_target
    ),
    "FLEE": ReadyCue(
        "Flee from a Blast", "Run from where a shot hits near it", "FORCE_FORCE", 2, _flee, False
    ),
    "FALL": ReadyCue(
        "Fall When Hit", "Fall and tumble once something hits it", "RIGID_BODY", 3, _fall, False
    ),
    "PICK_UP": ReadyCue(
        "Get Picked Up", "From this frame on, be carried by another object", "CON_CHILDOF", 4, _pick_up
    ),
    "EFFECT": ReadyCue(
        "Effect on This Frame", "Show an effect on this frame, and carry on", "SHADERFX", 5, _effect
    ),
}
