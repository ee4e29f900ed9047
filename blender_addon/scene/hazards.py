"""Warnings about things in the file that would spoil a bake."""

import os
from collections.abc import Iterator
from typing import Any

import bpy

from ..motion.actor import Role
from ..motion.errors import Notice
from ..motion.result import Result
from .records import record
from .survey import Survey

_HARMLESS = {"LIMIT_SCALE", "COPY_SCALE", "MAINTAIN_VOLUME"}


def hazards(survey: Survey, result: Result) -> Iterator[Notice]:
    for name, track in result.tracks.items():
        if name in survey.objects:
            paths = ("rotation_",) if track.turns_only else ("location", "rotation_")
            for rival in _rivals(survey, survey.objects[name], paths):
                yield Notice(
                    f"{name} has {rival}, which overrides the baked keys: remove or disable it", name
                )
    for name, outcome in result.outcomes.items():
        actor = outcome.actor
        if not actor.fired and actor.law.role is Role.FLIES:
            for parent in survey.family.ancestors(name):
                if (
                    actor.start * survey.scene.render.fps / survey.scene.render.fps_base
                    <= result.lifespans.get(parent, (0, float("inf")))[1]
                    < result.lifespans.get(name, (0, float("inf")))[1]
                ):
                    yield Notice(
                        f"{name} vanishes along with its parent {parent}: clear that parent to let it fly on",
                        name,
                    )
        source = actor.fired.ammo if actor.fired else name
        if (sound := record(survey.objects[source]).sound) and is_missing(sound):
            yield Notice(
                f"{source} has the Sound {sound.name}, whose file {sound.filepath} is missing",
                source,
                "sound",
            )


def is_missing(sound: Any) -> bool:
    return not (sound.packed_file or os.path.isfile(bpy.path.abspath(sound.filepath, library=sound.library)))


def _rivals(survey: Survey, obj: Any, paths: tuple[str, ...]) -> Iterator[str]:
    for constraint in obj.constraints:
        if constraint.enabled and constraint.influence > 0 and constraint.type not in _HARMLESS:
            yield f"the constraint {constraint.name}"
    if obj.rigid_body and obj.rigid_body.type == "ACTIVE" and not obj.rigid_body.kinematic:
        yield "a rigid body"
    if data := obj.animation_data:
        if any(curve.data_path.startswith(paths) and not curve.mute for curve in data.drivers):
            yield "a driver on its transform"
        if data.action_influence < 1 or data.action_blend_type != "REPLACE":
            yield "an Action Blending or Influence in the NLA editor"
        if any(track.is_solo for track in data.nla_tracks):
            yield "a solo NLA track"
        active = survey.underneath(obj).active
        if (
            obj.type == "ARMATURE"
            and active
            and active.poses_bones
            and any(c.data_path.startswith(paths) for c in active.curves)
        ):
            yield f"object transform keys in its clip {active.action.name}"
