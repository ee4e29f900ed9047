"""Finds the objects that have offsets, and the parts of their polish that no longer fit."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ...motion.causes import Cause, Notice
from ...motion.causes.polish import LockedVictim, PolishInOtherMode, PolishOutside, PolishUnused
from ...motion.core.actor import AnyActor
from ...motion.core.output import LOCATION, ROTATION, Output
from ...motion.finishing.result import SimResult
from ...motion.node import Posable, bone_of, object_of
from ...motion.tolerances import SPECK
from ...motion.work import Work
from ..animation import channels, nla
from ..animation.original import OriginalAnimation
from ..animation.polish import Polish
from ..records import is_generated
from ..survey.index import SceneIndex
from .reader import Reader

_DELTAS = "delta_location", "delta_rotation"


def has_offsets(animation: OriginalAnimation, bone: str | None = None) -> bool:
    """Returns whether polish, a layer or the delta transform takes an object or a bone off its baked pose."""
    posed = channels.bone_path(bone, "location"), channels.bone_path(bone, "rotation_")
    if any(path.startswith(posed) for path in (*animation.polish.paths, *animation.layered_paths)):
        return True
    obj = animation.obj
    if is_generated(obj):  # A shot is keyed as if it had no delta transform.
        deltas = *obj.delta_location, *obj.delta_rotation_euler, *obj.delta_rotation_quaternion[1:]
        return any(deltas) or any(clip.animates(*_DELTAS) for clip in nla.played_clips(obj.animation_data))
    return not bone and animation.animates(*_DELTAS)


def edited_shots(
    index: SceneIndex, actors: Iterable[AnyActor], reader: Reader
) -> Work[dict[tuple[str, int], OriginalAnimation]]:
    """Returns the shots of earlier bakes that have polish or offsets, by their owner and number."""
    found = {}
    for owner in (actor.name for actor in actors if actor.projectiles):
        for number, obj in index.shots.get(owner, {}).items():
            if obj.name_full not in reader.plain_shots:
                animation = index.shot(obj)
                if animation.polish or has_offsets(animation):
                    found[owner, number] = animation
                else:
                    reader.plain_shots.add(obj.name_full)
                yield None
    return found


def review(index: SceneIndex, result: SimResult, shots: dict[str, OriginalAnimation]) -> None:
    """Moves the lifespans that polish has moved, and warns of polish that is not played.

    `shots` are the edited ones, by their names in the result.
    """
    outputs: dict[str, dict[Posable, Output]] = defaultdict(dict)
    for node, output in result.outputs.items():
        outputs[object_of(node)][node] = output
    names = index.objects.keys() & {*outputs, *result.lifespans, *result.outcomes}
    animations = {name: index.original(index.objects[name]) for name in sorted(names - index.frozen)}
    owners = {object_of(node): each.actor.owner for each in result.outcomes.values() for node in each.outputs}
    for name, animation in (animations | shots).items():
        if not (polish := animation.polish):
            continue
        result.polish.setdefault(owners.get(name) or index.hierarchy.root(name), []).append(
            animation.obj.name
        )
        if name in result.lifespans and any(polish.lifespan_shift):
            appears, vanishes = result.lifespans[name]
            early, late = map(result.clock.from_key_time, polish.lifespan_shift)
            vanishes += late
            result.lifespans[name] = min(appears + early, vanishes), vanishes
        result.warn(
            *(Notice(name, cause) for cause in _misfits(polish, animation.obj, outputs[name], result))
        )
    result.warn(*_locked_victims(index, result))


def _misfits(polish: Polish, obj: Any, outputs: dict[Posable, Output], result: SimResult) -> Iterator[Cause]:
    keyed: dict[str, Output] = {}
    modes: dict[str, str] = {}
    for node, output in outputs.items():
        bone = bone_of(node)
        mode = modes[channels.bone_path(bone, "rotation_")] = (
            obj.pose.bones[bone] if bone else obj
        ).rotation_mode
        names = {LOCATION: "location", ROTATION: channels.rotation_path(mode)}
        keyed |= {channels.bone_path(bone, names.get(path, path)): output for path in output.values}
    outside: list[PolishOutside] = []
    for path in sorted(polish.paths - {"scale"}):
        mode = next((mode for prefix, mode in modes.items() if path.startswith(prefix)), "")
        if mode and not (path in keyed and polish.fits(path, mode)):
            yield PolishInOtherMode(polish.modes.get(path) or channels.usual_mode(path), mode)
        elif path not in keyed:
            yield PolishUnused(path)
        else:
            outside += _outside(polish, path, keyed[path], result)
    for edge in sorted({cause.edge for cause in outside}):
        alike = [cause for cause in outside if cause.edge == edge]
        yield PolishOutside(min(cause.since for cause in alike), max(cause.until for cause in alike), edge)


def _outside(polish: Polish, path: str, output: Output, result: SimResult) -> Iterator[PolishOutside]:
    clock = result.clock
    start, end = clock.to_key_time(output.frames[[0, -1]]).tolist()
    # A body that appears already turned has its first rotation key a frame early.
    for edge, since, until in (start, -math.inf, start - 1), (end, end, polish.ends.get(path, math.inf)):
        if span := polish.changes_within(path, since, until):
            yield PolishOutside(*(round(clock.from_key_time(frame), 1) for frame in (*span, edge)))


def _locked_victims(index: SceneIndex, result: SimResult) -> Iterator[Notice]:
    for name in sorted(index.frozen & result.lifespans.keys()):
        frame = result.lifespans[name][1]
        (scale,) = index.original(index.objects[name]).values("scale", np.array([frame + 1]))
        if np.abs(scale).max() > 2 * SPECK:
            yield Notice(name, LockedVictim(round(frame, 1)))
