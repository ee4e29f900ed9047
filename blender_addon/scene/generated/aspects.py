"""An object as a set of aspects, which can be compared and copied one by one.

An aspect is what a user would call one thing: a setting, a modifier, a material slot, a bone or a driver.
Its key is its data path. A bake merges a model's aspects into its shots in three ways, as version control
does: what the model has changed since the last bake is copied, unless the user has changed it on the shot.
"""

import math
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from typing import Any

import bpy

from ...motion.digests import repr_digest
from ..animation import curves, ledger, nla
from ..animation.actions import clip_of, play
from ..animation.channels import TRANSFORMS
from ..links import parenting
from ..structs import Namer, Property, contents, copy_settings, custom_properties, plain, properties, setting

Aspects = dict[str, int]
"""A digest for each aspect that is not as Blender's default."""

PINS = *TRANSFORMS, "hide_render", "hide_viewport", "constraints"
"""How the paths begin whose animation would move or hide a shot, against its flight."""

_ANIMATED = 1  # The digest of a setting whose value depends on the playhead.
_STACKS = "modifiers", "constraints"
_NOT_SETTINGS = re.compile(
    r"active_|matrix_|parent|use_parent|use_mesh_mirror|dimensions|animation_|motion_path|selection_sets"
    r"|material_slots|modifiers|constraints|particle_systems|vertex_groups|pose$|playbake|hide_render"
)


@cache
def _settings() -> list[Property]:
    return [each for each in properties(bpy.types.Object) if not _NOT_SETTINGS.match(each.identifier)]


def describe(obj: Any, name_of: Namer, pins: tuple[str, ...] = ()) -> Aspects:
    """Whatever sets or animates a path that begins with one of the `pins` is left out."""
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
        found["parent"] = [name_of(obj.parent), *(plain(each, name_of) for each in parenting(obj).values())]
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
    stacks = {stack: getattr(obj, stack) for stack in _STACKS}
    stacks["pose.bones"] = obj.pose.bones if obj.pose else ()
    for stack, members in stacks.items():
        yield from ((f'{stack}["{bpy.utils.escape_identifier(each.name)}"]', each) for each in members)


def _animation(obj: Any, name_of: Namer, pins: tuple[str, ...]) -> dict[str, object]:
    """Drivers, NLA tracks and a rig's active clip. Other keys are merged by the `Splicer`."""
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
    """The user's NLA tracks that play actions."""

    def counts(strip: Any) -> bool:
        return bool((clip := clip_of(strip)) and not nla.is_added(strip) and not clip.animates(*pins))

    tracks = obj.animation_data.nla_tracks if obj.animation_data else ()
    return [track for track in tracks if track.strips and all(map(counts, track.strips))]


def without(aspects: Aspects, *beginnings: str) -> Aspects:
    return {path: each for path, each in aspects.items() if not path.startswith(beginnings)}


def changed(before: Aspects, after: Aspects) -> set[str]:
    return {path for path in before.keys() | after.keys() if before.get(path) != after.get(path)}


def transfer(
    paths: set[str], source: Any, target: Any, heirs: Mapping[Any, Any], pins: tuple[str, ...] = ()
) -> None:
    """Gives an object some aspects of another. It points at the `heirs` of what that points at."""
    members = dict(_members(source))
    # The data brings the slots and the bones. A stack may allow one of a kind, so it is emptied, then filled,
    # and then sorted.
    for path in sorted(paths, key=lambda path: (path != "data", path in _STACKS, path in members, path)):
        if path in _STACKS:
            _reorder(getattr(target, path), getattr(source, path).keys())
        elif path.startswith(_STACKS):
            _transfer_member(path, members.get(path), target, heirs)
        elif path.startswith("pose.bones"):
            if (bone := members.get(path)) and target.pose and bone.name in target.pose.bones:
                _transfer_bone(bone, target.pose.bones[bone.name], heirs)
        elif path == "nla_tracks":
            _transfer_tracks(source, target, pins)
        else:
            _TRANSFERS.get(re.split(r"\W", path)[0], _transfer_setting)(path, source, target, heirs)


def _transfer_setting(path: str, source: Any, target: Any, heirs: Mapping[Any, Any]) -> None:
    copy_settings(source, target, heirs, only=path)


def _transfer_custom(path: str, source: Any, target: Any, heirs: Mapping[Any, Any]) -> None:
    name = bpy.utils.unescape_identifier(path[2:-2])
    if name not in source:
        target.pop(name, None)
    else:
        value = source[name]
        target[name] = heirs.get(value, value) if isinstance(value, bpy.types.ID) else value


def _transfer_parent(_: str, source: Any, target: Any, heirs: Mapping[Any, Any]) -> None:
    target.parent = heirs.get(source.parent, source.parent)
    for name, value in parenting(source).items() if source.parent else ():
        setattr(target, name, value)


def _transfer_slot(path: str, source: Any, target: Any, _: Mapping[Any, Any]) -> None:
    number = int(path.removeprefix("material_slots[")[:-1])
    if number < min(len(source.material_slots), len(target.material_slots)):
        theirs, slot = source.material_slots[number], target.material_slots[number]
        slot.link = theirs.link
        if slot.link == "OBJECT":
            slot.material = theirs.material


def _transfer_driver(path: str, source: Any, target: Any, heirs: Mapping[Any, Any]) -> None:
    drivers = target.animation_data_create().drivers
    for curve in [curve for curve in drivers if _driver_key(curve) == path]:
        drivers.remove(curve)
    for curve in source.animation_data.drivers if source.animation_data else ():
        if _driver_key(curve) == path:
            copy_settings(curve.driver, drivers.from_existing(src_driver=curve).driver, heirs)


def _transfer_action(_: str, source: Any, target: Any, __: Mapping[Any, Any]) -> None:
    if not ledger.text((data := target.animation_data_create()).action):
        play(data, clip_of(source.animation_data))


_TRANSFERS: dict[str, Callable[[str, Any, Any, Mapping[Any, Any]], None]] = {
    "": _transfer_custom,
    "parent": _transfer_parent,
    "material_slots": _transfer_slot,
    "drivers": _transfer_driver,
    "action": _transfer_action,
}


def _transfer_member(path: str, member: Any, target: Any, heirs: Mapping[Any, Any]) -> None:
    """A modifier or a constraint, or with `None` its absence."""
    stack = getattr(target, path.partition("[")[0])
    own = dict(_members(target)).get(path)
    if own and not (member and member.type == own.type):
        own = stack.remove(own)
    if isinstance(member, bpy.types.Constraint):
        if own:
            stack.remove(own)
        own = stack.copy(member)
    elif member and not own:
        own = stack.new(member.name, member.type)
    if own:
        copy_settings(member, own, heirs)
    if own and own.type == "PARTICLE_SYSTEM":
        copy_settings(member.particle_system, own.particle_system, heirs)
    elif own and own.type == "HOOK":
        own.vertex_indices_set(member.vertex_indices[:])


def _transfer_bone(bone: Any, own: Any, heirs: Mapping[Any, Any]) -> None:
    for constraint in list(own.constraints):
        own.constraints.remove(constraint)
    for constraint in bone.constraints:
        own.constraints.copy(constraint)
    copy_settings(bone, own, heirs)


def _reorder(stack: Any, order: list[str]) -> None:
    """Members that the order does not name keep their places."""
    places = [place for place, name in enumerate(stack.keys()) if name in order]
    for place, name in zip(places, (name for name in order if name in stack), strict=True):
        with suppress(RuntimeError):  # Some modifiers have to come first.
            stack.move(stack.find(name), place)


def _transfer_tracks(source: Any, target: Any, pins: tuple[str, ...]) -> None:
    tracks = target.animation_data_create().nla_tracks
    for track in _tracks(target, ()):
        tracks.remove(track)
    for track in _tracks(source, pins):
        own = tracks.new()
        for strip in track.strips:
            # A new strip starts on a whole frame, which must be past the last one's end.
            copy = own.strips.new(strip.name, math.ceil(strip.frame_start), strip.action)
            play(copy, clip_of(strip))
            for _ in range(2):  # A strip's ends limit each other.
                copy_settings(strip, copy, {})
            for curve in (curve for curve in strip.fcurves if copy.fcurves.find(curve.data_path)):
                curves.copy_keys(curve, copy.fcurves.find(curve.data_path))
        own.name, own.mute = track.name, track.mute
