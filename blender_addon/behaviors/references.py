"""Turns what settings point at into names and numbers, and refuses what makes no sense."""

import re
import zlib
from collections.abc import Callable

import bpy
import numpy as np

from ..motion.causes import Setting
from ..motion.core.actor import Actor
from ..motion.core.clock import Clock
from ..motion.core.hierarchy import bone_node
from ..motion.errors import PlaybakeError
from ..motion.flight.settings import FlightSettings
from ..motion.numeric.spline import Spline, thirds
from ..scene.animation import channels
from ..scene.read.index import SceneIndex
from ..scene.read.sampling import Sampler
from ..scene.read.walk_cycle import Cycle
from ..scene.records import is_generated
from .shared import SharedSettings

_LONGEST_NAME = 40  # Bytes. Blender cuts names at 63, and a shot's number and parts follow.
_DIGITS = 64  # More than a name has room for, so that numbers padded to so many sort by value.

Loader = Callable[[bpy.types.Object, SharedSettings], Actor[FlightSettings]]


def _natural(name: str) -> tuple[str, str]:
    return re.sub(r"[0-9]+", lambda number: number[0].zfill(_DIGITS), name.casefold()), name


class References:
    """`ammo` makes the actor that a turret's shots are copies of. Errors read on from the object's name."""

    def __init__(self, index: SceneIndex, clock: Clock, sampler: Sampler, ammo: Loader) -> None:
        self.index, self.clock, self._sampler, self.ammo = index, clock, sampler, ammo
        self.cycles: dict[str, Cycle] = {}

    def target(self, shared: SharedSettings) -> str:
        name, bone = self.name(shared.target, "Target", shared), shared.subtarget
        if name and name in self.index.hierarchy.parts(shared.id_data.name_full):
            raise PlaybakeError(
                f"has its own child {name} as its Target: choose another, or clear that parent"
            )
        if not (name and shared.target.type == "ARMATURE"):
            return name
        if bone and bone not in shared.target.data.bones:
            raise PlaybakeError(
                f"aims at the Bone {bone!r}, which {name} does not have: choose another, or clear it"
            )
        return bone_node(name, bone)

    def name(self, obj: bpy.types.Object | None, label: str, shared: SharedSettings) -> str:
        """The name of an object that a setting points at."""
        if obj is None:
            return ""
        if obj == shared.id_data:
            raise PlaybakeError(f"has itself as its {label}: choose another object")
        if obj.name_full not in self.index.in_scene:
            where = "the next bake replaces" if is_generated(obj) else "is not in this scene"
            raise PlaybakeError(f"has the {label} {obj.name}, which {where}: choose another, or clear it")
        return obj.name_full

    def units(self, collection: bpy.types.Collection | None, shared: SharedSettings) -> tuple[str, ...]:
        """A collection's objects, less those that are part of another, in name order: 2 comes before 10."""
        hierarchy = self.index.hierarchy
        names = {obj.name_full for obj in collection.all_objects} if collection else set()
        names = (names & self.index.in_scene) - hierarchy.all_parts(
            (shared.id_data.name_full, *self.index.ammo)
        )
        names = names.difference(*(hierarchy.parts(name) - {name} for name in names))
        return tuple(sorted(names, key=_natural))

    def input(self, shared: SharedSettings, group: bpy.types.PropertyGroup, setting: Setting) -> Spline:
        """A keyable setting over time."""
        obj, path = shared.id_data, group.path_from_id(setting)
        if not self.index.original(obj).animates(path):
            return Spline.still(np.array(channels.get(obj, path), float).reshape(()))
        frames = np.arange(shared.frame_start, self.clock.last + 2, dtype=float)
        (values,) = self._sampler.values([(obj.name_full, path, thirds(frames))])
        return Spline.cubic(frames / self.clock.fps, values[:, 0])

    def is_ammo(self, shared: SharedSettings) -> bool:
        return shared.id_data.name_full in self.index.ammo

    def shot_name(self, name: str) -> str:
        """A beginning for the names of a turret's shots that none of the user's objects has."""
        if len(name.encode()) > _LONGEST_NAME:
            suffix = f" {zlib.crc32(name.encode()):08x}"
            name = name.encode()[: _LONGEST_NAME - len(suffix)].decode(errors="ignore") + suffix
        taken = [obj.name for obj in bpy.data.objects if obj.name.startswith(name) and not is_generated(obj)]
        stem = f"{name} Shot "
        while any(each.startswith(stem) and each[len(stem) :].isdigit() for each in taken):
            stem += "+"
        return stem

    def cycle(self, shared: SharedSettings, action: bpy.types.Action, stride: float) -> None:
        name = shared.id_data.name_full
        self.cycles[name] = Cycle.of(self.index, name, action, stride)
