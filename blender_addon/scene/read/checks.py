"""Finds the things in a file that would prevent or spoil a bake."""

import os
from collections.abc import Iterator
from typing import Any

import bpy

from ...motion.causes import Cause, Notice
from ...motion.causes import file as causes
from ...motion.causes.file import Contested, Rival
from ...motion.core.actor import AnyActor
from ...motion.core.output import ANIMATED, LOCATION
from ...motion.errors import PlaybakeError
from ...motion.finishing.result import SimResult
from ...motion.node import object_of
from ...motion.run.schedule import waits_for
from ..animation import nla
from ..animation.channels import POSE
from ..animation.original import OriginalAnimation
from ..records import record
from ..survey.index import SceneIndex
from . import handovers

_HARMLESS = {"LIMIT_SCALE", "COPY_SCALE", "MAINTAIN_VOLUME"}  # These constraints change only the scale.


def is_editable(obj: Any) -> bool:
    return not (obj.library or (obj.override_library and obj.override_library.is_system_override))


def check_editable(obj: Any) -> None:
    """Raises an error if a bake could not key an object."""
    if not is_editable(obj):
        raise PlaybakeError(
            f"{obj.name} is linked from another file and cannot be keyed: make an editable library override"
        )
    linked = obj.override_library and obj.override_library.reference
    if linked and any(nla.is_added(strip) for _, strip in nla.strips(linked.animation_data)):
        raise PlaybakeError(
            f"{obj.name} is baked in its library, in tracks that would come back: clear it there"
        )
    if obj.animation_data and obj.animation_data.use_tweak_mode:
        raise PlaybakeError(f"{obj.name} has an NLA strip in tweak mode: leave that first")


def hazards(index: SceneIndex, result: SimResult) -> Iterator[Notice]:
    """Yields warnings about whatever would keep a result's bake from playing as it was simulated."""
    for name in sorted(filter(result.tracks.__contains__, index.objects)):
        paths = POSE if LOCATION in result.outputs[name].values else ("rotation_",)
        obj = index.objects[name]
        yield from (Notice(name, cause) for cause in (*_rivals(index, obj), *_rival_keys(index, obj, paths)))
        if ANIMATED not in result.outputs[name].values and _is_free_body(index, obj):
            yield Notice(name, Contested(Rival.RIGID_BODY))
    yield from handovers.problems(index, result)
    for name, bone in sorted(filter(result.tracks.__contains__, index.turned_bones)):
        rig: Any = index.objects[name]
        for constraint in rig.pose.bones[bone].constraints:
            if constraint.type == "LIMIT_ROTATION" and is_active(constraint, index.original(rig)):
                yield Notice(name, Contested(Rival.BONE_LIMIT, bone))
        yield from (Notice(name, cause) for cause in _rival_keys(index, rig, ()))
    alike = {
        (outcome.actor.model, outcome.actor.target): outcome.actor for outcome in result.outcomes.values()
    }
    for actor in alike.values():
        yield from (Notice(actor.model, cause) for cause in _pitfalls(actor, index, result))
    if bpy.app.autoexec_fail and bpy.app.autoexec_fail_message.startswith("Driver"):
        yield Notice("", causes.BlockedDrivers())


def _is_free_body(index: SceneIndex, obj: Any) -> bool:
    """Returns whether the user has left an object to the rigid body solver."""
    settings = record(obj)
    is_theirs = obj.rigid_body and not (settings and settings.given_mass)
    return bool(
        is_theirs and obj.rigid_body.type == "ACTIVE" and index.original(obj).rest(ANIMATED) == [False]
    )


def _pitfalls(actor: AnyActor, index: SceneIndex, result: SimResult) -> Iterator[Cause]:
    """Yields warnings for a target that follows its own pursuer, and for a missing sound."""
    state = result.state
    for goal in actor.goals() if state.hierarchy.followers else ():
        for leader in sorted(state.hierarchy.followed(goal) & state.actors.keys()):
            # A mark that only watches the flight, as a camera does, stays where it is.
            is_watching = leader == actor.model and goal != actor.target and actor.law.outlives_parent
            if not is_watching and waits_for(leader, actor.owner, state.actors, state.graph):
                yield causes.TargetFollowsBack(object_of(goal), leader)
    settings = record(index.objects[actor.model])
    if settings and (sound := settings.sound):
        file = bpy.path.abspath(sound.filepath, library=sound.library)
        if not (sound.packed_file or os.path.isfile(file)):
            yield causes.MissingSound(sound.name, sound.filepath)


def is_active(constraint: Any, original: OriginalAnimation) -> bool:
    """Returns whether a constraint ever has an effect."""
    rest = original.rest(constraint.path_from_id("influence"))  # A bake may have keyed the live value.
    return constraint.enabled and (any(rest or ()) or original.animates(constraint.path_from_id()))


def _rivals(index: SceneIndex, obj: Any) -> Iterator[Contested]:
    """Yields the constraints that would override an object's baked keys."""
    original = index.original(obj)
    is_released = obj.name_full in index.settings and obj.name_full not in index.keyed
    for constraint in () if is_released else obj.constraints:
        if constraint in index.holders.get(obj.name_full, ()):
            continue
        if original.animates(constraint.path_from_id()):
            yield Contested(Rival.ANIMATED_CONSTRAINT, constraint.name)
        elif constraint.enabled and constraint.influence > 0 and constraint.type not in _HARMLESS:
            yield Contested(Rival.CONSTRAINT, constraint.name)


def _rival_keys(index: SceneIndex, obj: Any, paths: tuple[str, ...]) -> Iterator[Contested]:
    """Yields the drivers and NLA settings that would override baked keys on the given paths."""
    if not (data := obj.animation_data):
        return
    original = index.original(obj)
    if any(curve.data_path.startswith(paths) and not curve.mute for curve in data.drivers):
        yield Contested(Rival.DRIVER)
    in_strip = nla.wants_strip(obj, original.active) or bool(original.layered_paths)
    is_keyed = any(path.startswith(paths) for path in original.curves)
    if nla.blends(data) and (is_keyed or not in_strip):
        yield Contested(Rival.BLENDING)
    if any(track.is_solo for track in data.nla_tracks):
        yield Contested(Rival.SOLO_TRACK)
    if in_strip and not data.use_nla:
        yield Contested(Rival.NLA_OFF)
    if (
        in_strip
        and is_keyed
        and original.active
        and not nla.blends(data)
        and nla.is_layer(data, original.active)
    ):
        yield Contested(Rival.ACTIVE_CLIP)
    yield from (
        Contested(Rival.TRACK, track.name)
        for track in original.tracks_above
        if track not in original.additive_tracks
    )
