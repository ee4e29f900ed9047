"""Turns what settings point at into names and numbers, and refuses what makes no sense."""

import re
import zlib
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, cast

import bpy
import numpy as np

from ..motion.acting.gait import ClipRole
from ..motion.causes import Setting
from ..motion.core.planets import GravityShape, Planet
from ..motion.core.time_map import Clock
from ..motion.errors import PlaybakeError
from ..motion.flight.salvo import Salvo, shot_name
from ..motion.limits import check_limit
from ..motion.node import Bone, Posable
from ..motion.numeric.quaternions import AXES
from ..motion.numeric.spline import Spline, thirds
from ..scene.acting.repertoire import Cycle, Occasion, Repertoire
from ..scene.animation import channels
from ..scene.read.cycles import Choice, CycleReader, rig_of
from ..scene.read.sampling import Sampler
from ..scene.records import is_generated, plain, record
from ..scene.survey.index import SceneIndex
from .shared import PLANET_GRAVITY, SharedSettings

_LONGEST_NAME = 40  # Bytes. Blender cuts names at 63, and a shot's number and parts follow.
_DIGITS = 64  # More than a name has room for, so that numbers padded to so many sort by value.
_POINTERS = {"EMPTY", "CURVE"}

Loader = Callable[[bpy.types.Object, SharedSettings], Salvo]


def natural(name: str) -> tuple[str, str]:
    """A key to sort names by, with which 2 comes before 10."""
    return re.sub(r"[0-9]+", lambda number: number[0].zfill(_DIGITS), name.casefold()), name


def shortened(name: str) -> str:
    """A name that leaves room for more after it."""
    if len(name.encode()) <= _LONGEST_NAME:
        return name
    suffix = f" {zlib.crc32(name.encode()):08x}"
    return name.encode()[: _LONGEST_NAME - len(suffix)].decode(errors="ignore") + suffix


def _shot_stem(name: str) -> str:
    """A beginning for the names of an object's shots that none of the user's objects has."""
    name = shortened(name)
    taken = [obj.name for obj in bpy.data.objects if obj.name.startswith(name) and not is_generated(obj)]
    stem = f"{name} Shot "
    while any(each.startswith(stem) and each[len(stem) :].isdigit() for each in taken):
        stem += "+"
    return stem


def _some(names: Iterable[str], collection: bpy.types.Collection, label: str) -> tuple[str, ...]:
    if not (found := tuple(sorted(names, key=natural))):
        raise PlaybakeError(
            f"has nothing in its {label}, {collection.name}: put something in it, or clear {label}"
        )
    return found


def _planet(obj: bpy.types.Object) -> Planet:
    """It may have no settings of its own yet."""
    if not (settings := cast(SharedSettings | None, record(obj))):
        return Planet(obj.name_full, PLANET_GRAVITY, GravityShape.CENTER)
    return Planet(obj.name_full, plain(settings.gravity), GravityShape[settings.gravity_shape])


class References:
    """`ammo` makes what a turret releases as it fires. Errors read on from the object's name."""

    def __init__(self, index: SceneIndex, clock: Clock, sampler: Sampler, ammo: Loader) -> None:
        self.index, self.clock, self._sampler, self.ammo = index, clock, sampler, ammo
        self.cycles: dict[str, Repertoire] = {}
        self._cycle_reader = CycleReader(index)
        self._morphed: dict[object, str] = {}
        """The actor that plays the shape keys of each mesh."""
        self.watched: dict[str, str] = {}
        """The shots that something aims at, each with its salvo's model."""
        self.shot_stem = cache(_shot_stem)

    def target(self, shared: SharedSettings) -> Posable:
        name, bone = self.name(shared.target, "Target", shared), shared.subtarget
        if name and name in self.index.hierarchy.parts(shared.id_data.name_full):
            raise PlaybakeError(
                f"has its own child {name} as its Target: choose another, or clear that parent"
            )
        if shots := self.target_shots(shared):
            return shots[0]
        if not (name and shared.target.type == "ARMATURE"):
            return name
        if bone and bone not in shared.target.data.bones:
            raise PlaybakeError(
                f"aims at the Bone {bone!r}, which {name} does not have: choose another, or clear it"
            )
        return Bone(name, bone) if bone else name

    def target_shots(self, shared: SharedSettings) -> tuple[str, ...]:
        """The shots that a target stands for, if it is a salvo's model."""
        name = self.name(shared.target, "Target", shared)
        return self.shots_of([name]) if self._shot_count(name) > 1 else ()

    def shots_of(self, names: Iterable[str]) -> tuple[str, ...]:
        """Some objects to aim at, with its shots in place of each model."""
        found = []
        for name in names:
            if (count := self._shot_count(name)) == 1:
                found.append(name)
                continue
            check_limit("targets", count, "", f"lower the Count of {name}")
            shots = [shot_name(self.shot_stem(name), number + 1) for number in range(count)]
            self.watched |= dict.fromkeys(shots, name)
            found += shots
        return tuple(found)

    def is_model(self, obj: bpy.types.Object) -> bool:
        """Whether an object only stands for shots: as a salvo's model, or as ammo."""
        return obj.name_full in self.index.ammo or self._shot_count(obj.name_full) > 1

    def _shot_count(self, name: str) -> int:
        return settings.shot_count() if (settings := self.index.settings.get(name)) else 1

    def name(self, obj: bpy.types.Object | None, label: str, shared: SharedSettings) -> str:
        """The name of an object that a setting points at."""
        if obj is None:
            return ""
        if obj == shared.id_data:
            raise PlaybakeError(f"has itself as its {label}: choose another object")
        if obj.name_full not in self.index.in_scene:
            where = "a bake has made" if is_generated(obj) else "is not in this scene"
            raise PlaybakeError(f"has the {label} {obj.name}, which {where}: choose another, or clear it")
        return obj.name_full

    def planets(self, shared: SharedSettings) -> tuple[str, ...]:
        """Lights, cameras and empties that are kept among the Planets are none."""
        own, hierarchy, collection = shared.id_data.name_full, self.index.hierarchy, shared.planet_collection
        planet = self.name(shared.planet, "Planet", shared)
        if planet in hierarchy.descendants(own):
            raise PlaybakeError(
                f"has its own child {planet} as its Planet: choose another, or clear that parent"
            )
        names = [
            name
            for name in self.members(collection, "Planets", shared)
            if any(map(self.index.may_have_surface, hierarchy.parts(name)))
        ]
        if bare := next((name for name in names if self.index.is_bare(name)), ""):
            raise PlaybakeError(
                f"has {bare} in its Planets, but {bare} has no faces: give it some, or take it out"
            )
        if collection and not names:
            raise PlaybakeError(
                f"has nothing with faces in its Planets, {collection.name}: add a mesh, or clear Planets"
            )
        return tuple(dict.fromkeys(filter(None, (planet, *names))))

    def pulls(self, shared: SharedSettings) -> tuple[Planet, ...]:
        return tuple(_planet(self.index.objects[name]) for name in self.planets(shared))

    def units(self, collection: bpy.types.Collection | None, shared: SharedSettings) -> tuple[str, ...]:
        """A collection's objects, less those that are part of another, in name order."""
        hierarchy = self.index.hierarchy
        names = {obj.name_full for obj in collection.all_objects} if collection else set()
        names = (names & self.index.in_scene) - hierarchy.all_parts(
            (shared.id_data.name_full, *self.index.ammo)
        )
        names = names.difference(*(hierarchy.parts(name) - {name} for name in names))
        return tuple(sorted(names, key=natural))

    def listed(
        self, collection: bpy.types.Collection | None, label: str, shared: SharedSettings
    ) -> tuple[str, ...]:
        """All the objects of a collection that must hold some, in name order."""
        if not collection:
            return ()
        objects, where = (
            [o for o in collection.all_objects if not is_generated(o)],
            f"its {label}, {collection.name}",
        )
        if shared.id_data in objects:
            raise PlaybakeError(f"is itself in {where}: move it to another collection")
        if gone := [obj.name for obj in objects if obj.name_full not in self.index.in_scene]:
            raise PlaybakeError(
                f"has {gone[0]} in {where}, but that is deleted or not in this scene: "
                "take it out, or put it back"
            )
        return _some((obj.name_full for obj in objects), collection, label)

    def members(
        self,
        collection: bpy.types.Collection | None,
        label: str,
        shared: SharedSettings,
        nested: bool = False,
    ) -> tuple[str, ...]:
        """Its `units`, which must be some. With `nested`, its curves and empties all count."""
        if not collection:
            return ()
        every = self.listed(collection, label, shared)
        if own := self.index.hierarchy.parts(shared.id_data.name_full).intersection(every):
            raise PlaybakeError(
                f"has its own child {min(own)} in its {label}, {collection.name}: "
                "take it out, or clear its parent"
            )
        names = set(self.units(collection, shared))
        if nested:
            inner = self.index.hierarchy.all_parts(names)
            names.update(
                name for name in inner.intersection(every) if self.index.objects[name].type in _POINTERS
            )
        return _some(names, collection, label)

    def input(self, shared: SharedSettings, group: bpy.types.PropertyGroup, setting: Setting) -> Spline:
        """A keyable setting over time."""
        obj, path = shared.id_data, group.path_from_id(setting)
        if not self.index.original(obj).animates(path):
            return Spline.still(np.array(channels.get(obj, path), float).reshape(()))
        is_actor = obj.name_full in self.index.settings  # Ammo leaves whenever it is fired.
        first = self.index.start_frame(obj.name_full) if is_actor else self.clock.first
        frames = np.arange(first, self.clock.last + 2, dtype=float)
        (values,) = self._sampler.values([(obj.name_full, path, self.clock.thirds(frames))])
        return Spline.cubic(self.clock.time(frames), values[:, 0])

    def speeds(self, shared: SharedSettings, group: Any) -> tuple[Spline, float]:
        """A keyable Speed over time, and the most that it ever is."""
        speeds = self.input(shared, group, Setting.SPEED)
        top = plain(float(speeds.at(thirds(speeds.times)).max()))
        return speeds if speeds.moves else Spline.still(np.array(top)), top

    def is_ammo(self, shared: SharedSettings) -> bool:
        """Whether a turret launches this phase. What a shot does after a cue is up to its own settings."""
        return shared.id_data.name_full in self.index.ammo and not shared.number

    def play(self, shared: SharedSettings, choice: Choice) -> None:
        """Has an actor play some clips by its motion, if there are any."""
        if choice.actions:
            cycle = self._read(shared, choice)
            self.cycles[shared.id_data.name_full].gaits[shared.number] = cycle

    def gesture(
        self,
        shared: SharedSettings,
        role: ClipRole,
        action: bpy.types.Action | None,
        blend: float,
        mark: str = "",
    ) -> float:
        """Has an actor play any action once on some occasion. Returns the seconds that it lasts."""
        if not action:
            return 0.0
        cycle = self._read(shared, Choice({role: action}, 1.0, blend_time=blend))
        self.cycles[shared.id_data.name_full].gestures[Occasion(role, shared.number, mark)] = cycle
        return self.clock.duration(cycle.gait.lengths[role])

    def pose(self, shared: SharedSettings) -> None:
        """Has any rig of an actor's take part, though it may have no clips."""
        name = shared.id_data.name_full
        if rig := rig_of(self.index, name):
            self.cycles.setdefault(name, Repertoire(rig.name_full))

    def _read(self, shared: SharedSettings, choice: Choice) -> Cycle:
        name = shared.id_data.name_full
        earlier = self.cycles[name] if name in self.cycles else Repertoire(name)
        beneath = next(reversed((earlier.gaits or earlier.gestures).values()), None)
        axes = np.array([AXES[shared.forward_axis], AXES[shared.up_axis]])
        cycle = self._cycle_reader.read(name, choice, axes, beneath)
        for part in (self.index.objects[morph.part] for morphs in cycle.morphs.values() for morph in morphs):
            if self._morphed.setdefault(part.data, name) != name:
                raise PlaybakeError(
                    f"plays the shape keys of a mesh that {self._morphed[part.data]} plays too: "
                    "give each its own by Object > Relations > Make Single User > Object & Data"
                )
        self.cycles.setdefault(name, Repertoire(cycle.rig))
        return cycle
