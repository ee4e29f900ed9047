"""Characters, animals and vehicles."""

import math
from collections.abc import Iterator

import bpy
import numpy as np

from ..behaviors.clips import NAMES, STRIDES
from ..behaviors.settings import ObjectSettings
from ..motion.acting.gait import ClipRole
from ..motion.errors import PlaybakeError
from ..motion.numeric.quaternions import AXES
from ..motion.numeric.vectors import cross
from ..scene.read.cycles import Choice, CycleReader
from ..scene.rigs import stride
from . import clips, noses, wheels
from .bodies import body_of
from .model import Model
from .preset import Preset

_EASE = 0.5  # Seconds in which a creature comes up to speed. A vehicle takes three times as long.
_STAIR = 0.22  # Meters: the highest step of an ordinary stair.
_TRAVEL = 0.035  # Of a vehicle's length: 14 cm for a car.
_LEAN = math.radians(4)  # That of a family car.


def _seeker(model: Model, shared: ObjectSettings) -> tuple[float, float, float]:
    """Has it find its way to a target. Returns its width, length and height."""
    nose = AXES[shared.forward_axis]
    wide, long, tall = map(model.extent, (cross(nose, model.up), nose, model.up))
    shared.assign(control="TARGET", use_pathfinding=True, step_height=tall / 6, jump_height=tall / 2)
    shared.assign(reach=max(long / 2, tall / 4), smoothing=0.15, use_solid=True)
    return wide, long, tall


def _walk(model: Model, shared: ObjectSettings, otherwise: float) -> Iterator[str]:
    """Gives it its clips, and the speed of its own walk if that can be measured."""
    found, speed = clips.find(model), otherwise
    actions = {role: clip.action for role, clip in found.items()}
    for role, clip in found.items():
        shared.assign(**{NAMES[role]: clip.action})
        yield f"{role.name.lower()} {clips.label(clip)}"
    if ClipRole.WALK not in found:
        yield "no walk among its clips" if found else "no clips"
    name, axes = model.obj.name_full, np.array([AXES[shared.forward_axis], model.up])
    for role in (role for role in STRIDES if role in actions):
        try:
            cycle = CycleReader(model.index).read(name, Choice(actions, 1), axes)
            far = stride.measure(model.index, name, cycle, role, axes)
            yield f"{role.name.lower()} stride {model.said(far)}"
        except PlaybakeError:
            far = otherwise * (1 + (role is ClipRole.RUN))
            yield f"{role.name.lower()} stride not found"
        else:
            if role is ClipRole.WALK or ClipRole.WALK not in actions:
                speed = far / model.index.frame_rate.duration(cycle.gait.lengths[role])
        shared.assign(**{STRIDES[role]: far})
    shared.assign(speed=speed, ease_time=_EASE, use_foot_planting=True)


def _climb_stairs(model: Model, shared: ObjectSettings, tall: float) -> None:
    """A dog or a child climbs ordinary stairs, though those are high beside it."""
    shared.assign(step_height=max(tall / 6, min(tall / 3, _STAIR / model.meters)))


def _character(model: Model, shared: ObjectSettings) -> Iterator[str]:
    _, _, tall = _seeker(model, shared)
    shared.assign(turn_rate=math.radians(270), personal_space=tall / 3, reach=tall / 4, tilt=0, turn_radius=0)
    _climb_stairs(model, shared, tall)
    yield f"{model.said(tall)} tall"
    yield from _walk(model, shared, 0.8 * tall)


def _animal(model: Model, shared: ObjectSettings) -> Iterator[str]:
    wide, long, tall = _seeker(model, shared)
    _climb_stairs(model, shared, tall)
    shared.assign(turn_rate=math.radians(100), personal_space=max(wide, long / 2), tilt=1, turn_radius=0)
    yield f"{model.said(long)} long"
    yield from _walk(model, shared, long)


def _vehicle(model: Model, shared: ObjectSettings) -> Iterator[str]:
    _, long, _ = _seeker(model, shared)
    speed, radius = 2.5 * long, 1.3 * long
    shared.assign(
        speed=speed,
        ease_time=3 * _EASE,
        turn_radius=radius,
        turn_rate=1.2 * speed / radius,
        tilt=1,
        suspension=_TRAVEL * long,
        lean=_LEAN,
    )
    yield f"{model.said(long)} long"
    found = [wheel for wheel in wheels.find(model) if not wheel.is_spare]
    if (count := wheels.count_hubs(found)) < 2:
        yield "no wheels that are objects or bones of their own"
        return
    shared.assign(step_height=max(wheel.radius for wheel in found))
    shared.assign(wheel_bones=", ".join(wheel.bone for wheel in found if wheel.bone))
    if objects := [*(wheel.obj for wheel in found if wheel.obj), *wheels.on_hubs(model, found)]:
        collection = shared.group().wheels or bpy.data.collections.new(f"{model.obj.name} Wheels")  # type: ignore[attr-defined]
        for obj in (obj for obj in objects if obj not in collection.all_objects.values()):
            collection.objects.link(obj)
        shared.assign(wheels=collection)
    yield f"{count} wheels"


CHARACTER = Preset(
    5,
    "WALKER",
    "Finds its way to a target, and plays its own clips",
    "ARMATURE_DATA",
    _character,
    noses.of_character,
)
ANIMAL = Preset(
    6, "WALKER", "The same on four legs, leaning with the ground", "MONKEY", _animal, noses.of_animal
)
VEHICLE = Preset(
    7,
    "WALKER",
    "Drives to a target, on wheels that roll and steer",
    "AUTO",
    _vehicle,
    noses.of_vehicle,
    whole=body_of,
)
