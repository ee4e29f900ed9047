"""Things in the file that would prevent or spoil a bake."""

import math
import os
from collections.abc import Iterator
from typing import Any

import bpy

from ...motion.core.actor import Actor, Role
from ...motion.core.hierarchy import split_node
from ...motion.errors import Notice, PlaybakeError
from ...motion.run.result import Result
from ..animation.actions import clip_of, wants_strip
from ..records import record
from .dependencies import links
from .index import SceneIndex

_HARMLESS = {"LIMIT_SCALE", "COPY_SCALE", "MAINTAIN_VOLUME"}


def check_editable(obj: Any) -> None:
    if obj.library or (obj.override_library and obj.override_library.is_system_override):
        raise PlaybakeError(
            f"{obj.name} is linked from another file and cannot be keyed: make an editable library override"
        )
    if obj.animation_data and obj.animation_data.use_tweak_mode:
        raise PlaybakeError(f"{obj.name} has an NLA strip in tweak mode: leave that first")


def hazards(index: SceneIndex, result: Result) -> Iterator[Notice]:
    for name in sorted(result.tracks.keys() & index.objects.keys()):
        paths = ("rotation_",) if result.tracks[name].turns_only else ("location", "rotation_")
        for text in _rivals(index, index.objects[name], paths):
            yield Notice(f"{name} has {text}", name)
    misled: dict[str, str] = {}
    for outcome in result.outcomes.values():
        actor = outcome.actor
        yield from _taken_along(actor, index, result)
        for goal in (split_node(node)[0] for node in actor.goals()):
            if leader := misled[goal] if goal in misled else misled.setdefault(goal, _leader(index, goal)):
                yield actor.notice(
                    f"aims at {goal}, which follows {leader} by a constraint or driver, "
                    "and so as if that were not baked: parent it instead",
                    "target",
                )
        sound = record(index.objects[actor.model]).sound
        if sound and not (
            sound.packed_file or os.path.isfile(bpy.path.abspath(sound.filepath, library=sound.library))
        ):
            yield actor.notice(f"has the Sound {sound.name}, whose file {sound.filepath} is missing", "sound")
    if (clip := clip_of(index.scene.animation_data)) and any(
        path == "gravity" for path, _ in clip.by_channel()
    ):
        yield Notice(
            "The scene's gravity is animated, and only its value before the first start counts",
            index.scene.name,
        )


def _taken_along(actor: Actor[Any], index: SceneIndex, result: Result) -> Iterator[Notice]:
    if actor.law.role is Role.FLIES and result.arena:
        for parent in index.hierarchy.ancestors(actor.name):
            theirs, its = (result.lifespans.get(name, (0, math.inf))[1] for name in (parent, actor.name))
            if theirs < its:
                yield actor.notice(
                    f"vanishes along with its parent {parent}: clear that parent to let it fly on"
                )


def _leader(index: SceneIndex, name: str) -> str:
    """An object with a behavior that moves another other than as its parent."""
    own = index.hierarchy.lineage(name)
    for each in own:
        for _, role, block in links(index.objects[each]):
            leaders = set(index.hierarchy.lineage(block.name_full)) & index.settings.keys() - set(own)
            if role != "parent" and leaders:
                return min(leaders)
    return ""


def _rivals(index: SceneIndex, obj: Any, paths: tuple[str, ...]) -> Iterator[str]:
    overrides, own = "which overrides the baked keys: remove or disable it", index.original(obj)
    for constraint in obj.constraints:
        if own.animates(constraint.path_from_id()):
            yield f"the animated constraint {constraint.name}, which its start pose leaves out: use a parent"
        elif constraint.enabled and constraint.influence > 0 and constraint.type not in _HARMLESS:
            yield f"the constraint {constraint.name}, {overrides}"
    if obj.rigid_body and obj.rigid_body.type == "ACTIVE" and not obj.rigid_body.kinematic:
        yield f"a rigid body, {overrides}"
    if not (data := obj.animation_data):
        return
    if any(curve.data_path.startswith(paths) and not curve.mute for curve in data.drivers):
        yield f"a driver on its transform, {overrides}"
    if data.action_influence < 1 or data.action_blend_type != "REPLACE":
        yield "an Action Blending or Influence that mixes with the baked keys: reset it in the NLA editor"
    if any(track.is_solo for track in data.nla_tracks):
        yield f"a solo NLA track, {overrides}"
    if obj.type == "ARMATURE" and wants_strip(obj, own.active):
        if not data.use_nla:
            yield "its NLA turned off, and that is where a rig's bake plays: turn it on in the NLA editor"
        if any(path.startswith(paths) for path in own.curves):
            yield "keys on its location or rotation in its active clip, which override the bake: delete them"
