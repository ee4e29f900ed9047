"""Splits an object into "aspects", which can be compared and copied one by one.

An aspect is the unit of a diff: one setting, modifier, constraint, material slot, bone or driver, under its
data path. A bake updates shots by a three-way merge of aspects, as version control merges lines: an aspect
that has changed on the model since the last bake is copied, unless the user has changed it on the shot.
"""

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from typing import Any

import bpy

from ...motion.digests import repr_digest
from .. import structs
from ..animation import curves, ledger, nla
from ..animation.actions import clip_of, play
from ..animation.channels import TRANSFORMS
from ..links import parenting
from ..structs import Namer, Property, contents, copy_settings, custom_properties, plain, properties, setting

Aspects = dict[str, int]
"""The digest of each aspect that differs from Blender's default, by data path. Files store these."""

PINS = *TRANSFORMS, "hide_render", "hide_viewport", "constraints"
"""The prefixes of the paths that would pin a shot in place or hide it, if its model's values were copied."""

_ANIMATED = 1  # The digest of a setting whose value depends on the playhead.
_STACKS = "modifiers", "constraints"
_NOT_SETTINGS = re.compile(
    r"active_|matrix_|parent|use_parent|use_mesh_mirror|dimensions|animation_|motion_path|selection_sets"
    r"|material_slots|modifiers|constraints|particle_systems|vertex_groups|pose$|playbake|hide_render"
)


@cache
def _settings() -> list[Property]:
    return [prop for prop in properties(bpy.types.Object) if not _NOT_SETTINGS.match(prop.identifier)]


def describe(obj: Any, name_of: Namer, pins: tuple[str, ...] = ()) -> Aspects:
    """Returns an object's aspects, except those that set or animate a path with a prefix in `pins`."""
    animated = _animated(obj)
    found: dict[str, object] = {}
    for prop in _settings():
        path = prop.identifier
        value = setting(obj, prop)
        if path in animated:
            found[path] = _ANIMATED
        elif prop.is_nested:
            found[path] = value and contents(value, name_of, animated, path)
        elif (value := plain(value, name_of)) != prop.default:
            found[path] = [value]
    for path, value in custom_properties(obj).items():
        found[path] = _ANIMATED if path in animated else [plain(value, name_of)]
    for path, struct in _members(obj):
        found[path] = [type(struct).__name__, *contents(struct, name_of, animated, path)]
        if system := getattr(struct, "particle_system", None):  # A bake gives each shot settings of its own.
            found[path] = [found[path], system.seed, system.child_seed]
    for stack in _STACKS:
        found[stack] = getattr(obj, stack).keys()
    for number, slot in enumerate(obj.material_slots):
        if slot.link == "OBJECT":
            found[f"material_slots[{number}]"] = [plain(slot.material, name_of)]
    if obj.parent:
        found["parent"] = [name_of(obj.parent), *(plain(value, name_of) for value in parenting(obj).values())]
    found |= _animation(obj, name_of, pins)
    return {
        path: value if isinstance(value, int) else repr_digest(value)
        for path, value in found.items()
        if value and not path.startswith(pins)
    }


def _animated(obj: Any) -> set[str]:
    if not (data := obj.animation_data):
        return set()
    return nla.animated_paths(data) | {curve.data_path for curve in data.drivers}


def _members(obj: Any) -> Iterator[tuple[str, Any]]:
    """Yields each modifier, constraint and pose bone, after its data path."""
    stacks = {stack: getattr(obj, stack) for stack in _STACKS}
    stacks["pose.bones"] = obj.pose.bones if obj.pose else ()
    for stack, members in stacks.items():
        for member in members:
            yield f'{stack}["{bpy.utils.escape_identifier(member.name)}"]', member


def _animation(obj: Any, name_of: Namer, pins: tuple[str, ...]) -> dict[str, object]:
    """Returns the aspects for drivers, NLA tracks and a rig's active clip. `Splicer` merges other keys."""
    if not (data := obj.animation_data):
        return {}
    found: dict[str, object] = {
        _driver_key(curve): [curves.digest(curve), *contents(curve.driver, name_of)]
        for curve in data.drivers
        if not curve.data_path.startswith(pins)
    }
    found["nla_tracks"] = [contents(track, name_of) for track in _tracks(obj, pins)]
    if (clip := clip_of(data)) and clip.poses_bones and not ledger.text(clip.action):
        found["action"] = [name_of(clip.action), clip.slot]
    return found


def _driver_key(curve: Any) -> str:
    return f"drivers {curve.data_path} {curve.array_index}"


def _tracks(obj: Any, pins: tuple[str, ...]) -> list[Any]:
    """Returns the user's NLA tracks that play only actions, none of which animates the `pins`."""

    def is_copied(strip: Any) -> bool:
        clip = clip_of(strip)
        return bool(clip and not nla.is_added(strip) and not clip.animates(*pins))

    tracks = obj.animation_data.nla_tracks if obj.animation_data else ()
    return [track for track in tracks if track.strips and all(map(is_copied, track.strips))]


def without(aspects: Aspects, *prefixes: str) -> Aspects:
    return {path: digest for path, digest in aspects.items() if not path.startswith(prefixes)}


def changed(before: Aspects, after: Aspects) -> set[str]:
    """Returns the paths of the aspects that were added, removed or changed."""
    return {path for path in before.keys() | after.keys() if before.get(path) != after.get(path)}


def transfer(
    paths: set[str], source: Any, target: Any, copies: Mapping[Any, Any], pins: tuple[str, ...] = ()
) -> None:
    """Copies the aspects at `paths` to `target`. Pointers to the keys of `copies` are remapped."""
    members = dict(_members(source))
    # The data goes first, since it brings the slots and bones. A stack may allow only one member of a type,
    # so removals come before additions. Sorting a stack comes last.
    for path in sorted(paths, key=lambda path: (path != "data", path in _STACKS, path in members, path)):
        if path in _STACKS:
            _reorder(getattr(target, path), getattr(source, path).keys())
        elif path.startswith(_STACKS):
            _transfer_member(path, members.get(path), target, copies)
        elif path.startswith("pose.bones"):
            if (bone := members.get(path)) and target.pose and bone.name in target.pose.bones:
                _transfer_bone(bone, target.pose.bones[bone.name], copies)
        elif path == "nla_tracks":
            _transfer_tracks(source, target, pins)
        elif path == "parent":
            _transfer_parent(source, target, copies)
        elif path == "action":
            _transfer_action(source, target)
        elif path.startswith("material_slots["):
            _transfer_slot(path, source, target)
        elif path.startswith("drivers "):
            _transfer_driver(path, source, target, copies)
        elif path.startswith("["):
            _transfer_custom(path, source, target, copies)
        else:
            copy_settings(source, target, copies, only=path)


def _transfer_custom(path: str, source: Any, target: Any, copies: Mapping[Any, Any]) -> None:
    name = bpy.utils.unescape_identifier(path[2:-2])
    if name not in source:
        target.pop(name, None)
    else:
        target[name] = structs.remapped(source[name], copies)


def _transfer_parent(source: Any, target: Any, copies: Mapping[Any, Any]) -> None:
    target.parent = copies.get(source.parent, source.parent)
    for name, value in parenting(source).items() if source.parent else ():
        setattr(target, name, value)


def _transfer_slot(path: str, source: Any, target: Any) -> None:
    number = int(path.removeprefix("material_slots[")[:-1])
    if number < min(len(source.material_slots), len(target.material_slots)):
        original = source.material_slots[number]
        slot = target.material_slots[number]
        slot.link = original.link
        if slot.link == "OBJECT":
            slot.material = original.material


def _transfer_driver(path: str, source: Any, target: Any, copies: Mapping[Any, Any]) -> None:
    drivers = target.animation_data_create().drivers
    for curve in [curve for curve in drivers if _driver_key(curve) == path]:
        drivers.remove(curve)
    for curve in source.animation_data.drivers if source.animation_data else ():
        if _driver_key(curve) == path:
            copy_settings(curve.driver, drivers.from_existing(src_driver=curve).driver, copies)


def _transfer_action(source: Any, target: Any) -> None:
    data = target.animation_data_create()
    if not ledger.text(data.action):
        play(data, clip_of(source.animation_data))


def _transfer_member(path: str, member: Any, target: Any, copies: Mapping[Any, Any]) -> None:
    """Copies a modifier or a constraint, or removes the target's if `member` is `None`."""
    stack = getattr(target, path.partition("[")[0])
    copy = dict(_members(target)).get(path)
    if copy and not (member and member.type == copy.type):
        copy = stack.remove(copy)
    if isinstance(member, bpy.types.Constraint):
        if copy:
            stack.remove(copy)
        copy = stack.copy(member)
    elif member and not copy:
        copy = stack.new(member.name, member.type)
    if copy:
        copy_settings(member, copy, copies)
    if copy and copy.type == "PARTICLE_SYSTEM":
        copy_settings(member.particle_system, copy.particle_system, copies)
    elif copy and copy.type == "HOOK":
        copy.vertex_indices_set(member.vertex_indices[:])


def _transfer_bone(bone: Any, copy: Any, copies: Mapping[Any, Any]) -> None:
    for constraint in list(copy.constraints):
        copy.constraints.remove(constraint)
    for constraint in bone.constraints:
        copy.constraints.copy(constraint)
    copy_settings(bone, copy, copies)


def _reorder(stack: Any, order: list[str]) -> None:
    """Sorts a stack of modifiers or constraints. Members that `order` does not name keep their places."""
    places = [place for place, name in enumerate(stack.keys()) if name in order]
    for place, name in zip(places, (name for name in order if name in stack), strict=True):
        with suppress(RuntimeError):  # Some modifiers have to come first.
            stack.move(stack.find(name), place)


def _transfer_tracks(source: Any, target: Any, pins: tuple[str, ...]) -> None:
    tracks = target.animation_data_create().nla_tracks
    for track in _tracks(target, ()):
        tracks.remove(track)
    for track in _tracks(source, pins):
        new_track = tracks.new()
        for strip in track.strips:
            # A new strip starts on a whole frame, which must be past the last one's end.
            copy = new_track.strips.new(strip.name, math.ceil(strip.frame_start), strip.action)
            play(copy, clip_of(strip))
            for _ in range(2):  # A strip's ends clamp each other, so one pass may not do.
                copy_settings(strip, copy, {})
            for curve in (curve for curve in strip.fcurves if copy.fcurves.find(curve.data_path)):
                curves.copy_keys(curve, copy.fcurves.find(curve.data_path))
        new_track.name = track.name
        new_track.mute = track.mute
