"""Turns objects' settings into actors, and refuses those that make no sense."""

import re
import zlib
from dataclasses import replace
from functools import cache
from typing import Any

import bpy
import numpy as np

from ..motion.core.actor import Actor, Role
from ..motion.core.clock import Clock
from ..motion.core.hierarchy import bone_node
from ..motion.errors import PlaybakeError
from ..motion.numeric.quaternions import AXES
from ..motion.numeric.spline import Spline, thirds
from ..scene.animation import channels
from ..scene.read.index import SceneIndex
from ..scene.read.sampling import Sampler
from ..scene.read.walk_cycle import Cycle
from ..scene.records import is_generated, record
from . import BEHAVIORS
from .props import plain

_LONGEST_NAME = 40  # Bytes. Blender cuts names at 63, and a shot's number and parts follow.


def _pull(shared: Any) -> float:
    """The strength of an object's planet, which may have no settings of its own yet."""
    settings = record(shared.planet)
    return plain(settings.gravity if settings else shared.bl_rna.properties["gravity"].default)


class ActorBuilder:
    def __init__(self, index: SceneIndex, clock: Clock, sampler: Sampler) -> None:
        self.index, self.clock, self._sampler = index, clock, sampler
        self.cycles: dict[str, Cycle] = {}
        self._members = cache(index.members)

    def actor(self, name: str) -> Actor[Any]:
        shared = self.index.settings[name]
        try:
            if shared.frame_start > self.clock.last:
                raise PlaybakeError(
                    f"starts on frame {shared.frame_start}, after the scene's end on frame "
                    f"{self.clock.last}: lower its Start Frame, or lengthen the scene"
                )
            return self._actor(
                name, shared, shared.kind, self._target(shared) if shared.group().aims() else ""
            )
        except PlaybakeError as error:
            raise PlaybakeError(f"{name} {error}") from None

    def _actor(self, name: str, shared: Any, kind: str, target: str) -> Actor[Any]:
        behavior = BEHAVIORS[kind]
        planet = self.name(shared.planet, "Planet", shared) if behavior.falls else ""
        if planet and planet in self.index.hierarchy.descendants(name):
            raise PlaybakeError(
                f"has its own child {planet} as its Planet: choose another, or clear that parent"
            )
        return Actor(
            name,
            behavior.law,
            getattr(shared, behavior.attribute).freeze(shared, self),
            start=shared.frame_start / self.clock.fps,
            hides=shared.hide_before_start,
            nose=AXES[shared.forward_axis],
            top=AXES[shared.up_axis],
            target=target,
            planet=planet,
            pull=_pull(shared) if planet else 0.0,
            shape=shared.collision_shape,
            radius=plain(shared.radius),
            ignore=self._members(shared.ignore),
            inherit=plain(shared.inherit_velocity),
            seed=shared.seed,
            damage=plain(shared.damage),
        )

    def _target(self, shared: Any) -> str:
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

    def name(self, obj: bpy.types.Object | None, label: str, shared: Any) -> str:
        """The name of an object that a setting points at."""
        if obj is None:
            return ""
        if obj == shared.id_data:
            raise PlaybakeError(f"has itself as its {label}: choose another object")
        if obj.name_full not in self.index.in_scene:
            where = "the next bake replaces" if is_generated(obj) else "is not in this scene"
            raise PlaybakeError(f"has the {label} {obj.name}, which {where}: choose another, or clear it")
        return obj.name_full

    def units(self, collection: bpy.types.Collection | None, shared: Any) -> tuple[str, ...]:
        """A collection's objects, less those that are part of another, in name order: 2 comes before 10."""
        hierarchy = self.index.hierarchy
        names = {obj.name_full for obj in collection.all_objects} if collection else set()
        names = (names & self.index.in_scene) - hierarchy.all_parts(
            (shared.id_data.name_full, *self.index.ammo)
        )
        names = names.difference(*(hierarchy.parts(name) - {name} for name in names))
        return tuple(
            sorted(
                names, key=lambda name: (re.sub(r"[0-9]+", lambda n: n[0].zfill(64), name.casefold()), name)
            )
        )

    def input(self, shared: Any, path: str) -> Spline:
        """A keyable setting over time."""
        obj, path = shared.id_data, f"playbake.{path}"
        if not self.index.original(obj).animates(path):
            return Spline.still(np.array(channels.get(obj, path), float).reshape(()))
        frames = np.arange(shared.frame_start, self.clock.last + 2, dtype=float)
        (values,) = self._sampler.values([(obj.name_full, path, thirds(frames))])
        return Spline.cubic(frames / self.clock.fps, values[:, 0])

    def is_ammo(self, shared: Any) -> bool:
        return shared.id_data.name_full in self.index.ammo

    def ammo(self, obj: Any, shared: Any) -> Actor[Any] | None:
        """The actor that a turret's shots are copies of."""
        if obj is None:
            return None
        if obj.name_full in self.index.hierarchy.lineage(shared.id_data.name_full):
            raise PlaybakeError("has itself or its parent as its Ammo: choose another object")
        kind = obj.playbake.kind
        if kind != "NONE" and BEHAVIORS[kind].law.role is not Role.FLIES:
            raise PlaybakeError(
                f"has the Ammo {obj.name}, which is a {BEHAVIORS[kind].label}: make it a Missile or Throw"
            )
        actor = self._actor(obj.name_full, obj.playbake, "MISSILE" if kind == "NONE" else kind, "")
        settings = replace(actor.settings, guidance="PURSUIT") if kind == "NONE" else actor.settings
        return replace(actor, settings=settings, ignore=actor.ignore | self._members(shared.ignore))

    def shot_name(self, name: str) -> str:
        """A beginning for the names of a turret's shots that none of the user's objects has."""
        if len(name.encode()) > _LONGEST_NAME:
            beginning = name.encode()[: _LONGEST_NAME - 9].decode(errors="ignore")
            name = f"{beginning} {zlib.crc32(name.encode()):08x}"
        taken = [obj.name for obj in bpy.data.objects if obj.name.startswith(name) and not is_generated(obj)]
        stem = f"{name} Shot "
        while any(each.startswith(stem) and each[len(stem) :].isdigit() for each in taken):
            stem += "+"
        return stem

    def cycle(self, shared: Any, action: bpy.types.Action, stride: float) -> None:
        name = shared.id_data.name_full
        self.cycles[name] = Cycle.of(self.index, name, action, stride)
