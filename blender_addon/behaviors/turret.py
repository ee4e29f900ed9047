"""The turret's properties and panel rows."""

from collections.abc import Iterator
from typing import Any, cast

import bpy
import numpy as np

from ..motion.causes import Setting
from ..motion.errors import PlaybakeError
from ..motion.node import Bone, object_of
from ..motion.turret.law import LAW
from ..motion.turret.settings import Bones, Idle, Trigger, Turret
from ..scene.records import NO_KIND, Posing, plain, record
from ..scene.survey.index import SceneIndex
from . import flights, gun_bones, props, rows
from .base import Behavior, Group
from .references import References
from .rows import AIM, COLLISION, FIRING, GUN, MAIN, WATCH, Rows
from .shared import SharedSettings


class TurretSettings(Group):
    target_collection: props.pointer(
        "More Targets", "Objects among which it takes the nearest that it can see", bpy.types.Collection
    )
    range: props.distance("Range", "How far it sees from its origin", 15, 200)
    fov: props.angle("Field of View", "Full angle of the cone in which it sees", 60, 0, 360)
    use_fixed_view: props.switch(
        "Fixed View", "Keep the cone on the rest direction instead of turning it with the aim"
    )
    aim_rate: props.number("Aim Rate", "Rate at which it turns toward the target", 5, 50)
    max_turn_rate: props.angle(
        "Max Turn Rate", "The most that its gun turns each second, or 0 for no limit", 0, 0, 3600
    )
    turn_acceleration: props.angle(
        "Turn Acceleration", "The most that its turn rate changes each second, or 0 for no limit", 0, 0, 36000
    )
    hit_frame: props.whole(
        "Hit Frame", "Frame on which one of its shots is to hit the target, or 0 for none", 0
    )
    miss_distance: props.distance(
        "Miss Distance",
        "How far its shots pass the target, but for that of the Hit Frame, or 0 to aim at it",
        0,
        10,
    )
    use_lead: props.switch(
        "Lead", "Aim where a straight shot will meet the target, and hold fire until the gun is on that"
    )
    rig: props.pointer(
        "Rig",
        "Armature whose bones it turns, if that is not the turret itself",
        bpy.types.Object,
        poll=lambda _, obj: obj.type == "ARMATURE",
    )
    yaw_bone: props.text("Yaw Bone", "Bone that swivels, in place of the object")
    pitch_bone: props.text("Pitch Bone", "Bone that pitches up and down, in place of a barrel")
    barrel: props.other_object("Barrel", "Child that pitches up and down")
    muzzle: props.other_object(
        "Muzzle", "Object that marks the fire point, in place of the front end of the barrel or turret"
    )
    muzzles: props.pointer(
        "Muzzles",
        "Objects that mark fire points, used in turn by name, in place of one",
        bpy.types.Collection,
    )
    yaw_min: props.angle("Yaw Min", "How far it turns from rest. Negative is right", -180, -180, 180)
    yaw_max: props.angle("Yaw Max", "How far it turns from rest. Positive is left", 180, -180, 180)
    pitch_min: props.angle("Pitch Min", "How far it tilts from rest. Negative is down", -90, -90, 90)
    pitch_max: props.angle("Pitch Max", "How far it tilts from rest. Positive is up", 90, -90, 90)
    idle: props.choice(
        "Idle",
        "What it does with nothing in sight",
        {
            Idle.HOLD: "Stay as it is",
            Idle.RETURN: "Turn back to rest",
            Idle.SCAN: "Sweep round, or from limit to limit",
        },
        Idle.HOLD,
    )
    scan_rate: props.angle("Scan Rate", "Angle that it scans each second", 45, 0, 3600)
    fire_rate: props.number("Fire Rate", "Shots each second", 2, 30)
    burst: props.whole("Burst", "Shots after which it pauses, or 0 to fire evenly", 0, min=0, soft_max=20)
    burst_pause: props.seconds("Burst Pause", "Time from the last shot of a burst to the next shot", 1, 10)
    recoil: props.distance("Recoil", "How far the barrel kicks back at each shot", 0, 2)
    recoil_time: props.seconds("Recoil Time", "Time from a shot until the barrel is home", 0.2, 2, min=0.02)
    spread: props.angle("Spread", "Full angle of the cone in which shots scatter", 0, 0, 180)
    trigger: props.choice(
        "Trigger",
        "When it fires",
        {
            Trigger.AUTO: "While it sees a target",
            Trigger.HOLD: "Never",
            Trigger.FORCE: "Always",
        },
        Trigger.AUTO,
        keyable=True,
    )
    ammo: props.other_object(
        "Ammo", "Object that each shot is a copy of. It flies by its own Missile or Throw settings"
    )

    def rows(self, shared: SharedSettings) -> Rows:
        collection = ["turret.target_collection"]
        main = collection if self.target_collection or not shared.target else []
        return {
            MAIN: [*rows.target(shared), *main, "turret.ammo", "turret.range", "turret.fov"],
            GUN: [*self._gun()],
            AIM: ["turret.hit_frame", "turret.miss_distance"] if self.ammo else [],
            FIRING: [*self._shots()],
            WATCH: [*([] if main else collection), *self._turning()],
            COLLISION: ["ignore"],
        }

    def _gun(self) -> Iterator[str]:
        if not self.pitch_bone:
            yield "turret.barrel"
        yield "turret.rig"
        if self.rig or self.armature() or self.yaw_bone or self.pitch_bone:
            yield from ("turret.yaw_bone", "turret.pitch_bone")
        yield from ["turret.muzzles"] if self.muzzles else ["turret.muzzle", "turret.muzzles"]

    def _turning(self) -> Iterator[str]:
        yield from ("turret.aim_rate", "turret.max_turn_rate", "turret.turn_acceleration")
        yield from ("turret.use_fixed_view", "turret.idle")
        if Idle[self.idle] is Idle.SCAN:
            yield "turret.scan_rate"
        yield from ("turret.yaw_min", "turret.yaw_max")
        if (
            self.barrel
            or self.pitch_bone
            or self._lobs()
            or (self.ammo and (self.use_lead or self._is_directed()))
        ):
            yield from ("turret.pitch_min", "turret.pitch_max")

    def _shots(self) -> Iterator[str]:
        has_barrel = self.barrel or self.pitch_bone
        shown = {
            "turret.fire_rate": True,
            "turret.burst": True,
            "turret.burst_pause": self.burst,
            "turret.trigger": True,
            "turret.recoil": has_barrel,
            "turret.recoil_time": has_barrel and self.recoil,
            "turret.use_lead": self.ammo and not (self._lobs() or self._is_directed()),
            "turret.spread": self.ammo,
            "seed": self.ammo,
        }
        return (path for path, applies in shown.items() if applies)

    def _is_directed(self) -> bool:
        return bool(self.hit_frame or self.miss_distance)

    def _lobs(self) -> bool:
        return bool((settings := record(self.ammo)) and settings.kind != NO_KIND and settings.falls())

    def armature(self) -> bpy.types.Object | None:
        obj: Any = self.rig or self.id_data
        return obj if obj.type == "ARMATURE" else None

    def posing(self) -> Posing | None:
        bones = tuple(filter(None, (self.yaw_bone, self.pitch_bone)))
        return Posing(rig, bones, bool(self.yaw_bone)) if bones and (rig := self.armature()) else None

    def _rig(self, shared: SharedSettings, references: References) -> str:
        """Checks the turret's bones, and returns the name of their armature, or "" if it turns none."""
        bones = {
            label: name
            for label, name in (("Yaw Bone", self.yaw_bone), ("Pitch Bone", self.pitch_bone))
            if name
        }
        if not (bones or self.rig):
            return ""
        if not (rig := self.armature()):
            raise PlaybakeError(
                f"has bones to turn, but {(self.rig or shared.id_data).name} is no armature: choose a Rig"
            )
        if not bones:
            raise PlaybakeError(f"has the Rig {rig.name}, but no bone of it to turn: choose a Yaw Bone")
        if rig != self.id_data:
            references.name(rig, "Rig", shared)
        if any(
            Bone(rig.name_full, bone) not in references.index.turned_bones
            for bone in bones.values()
            if bone in cast(Any, rig.data).bones
        ):
            raise PlaybakeError(f"has the Rig {rig.name}, but an earlier phase has another: choose the same")
        gun_bones.check(shared.id_data.name_full, rig, bones, references.index)
        return rig.name_full

    def turned_parts(self) -> list[bpy.types.Object]:
        return [self.barrel] if self.barrel else []

    def fired(self) -> bpy.types.Object | None:
        return self.ammo

    def retarget(self, shots: bpy.types.Collection) -> None:
        if not self.target_collection:
            self.target_collection = shots
        elif shots not in self.target_collection.children_recursive:
            self.target_collection.children.link(shots)

    def freeze(self, shared: SharedSettings, references: References) -> Turret:
        name = shared.id_data.name_full
        for axis, low, high in ("Yaw", self.yaw_min, self.yaw_max), ("Pitch", self.pitch_min, self.pitch_max):
            if low > high:
                raise PlaybakeError(f"has a {axis} Min above its {axis} Max: swap them")
        rig = self._rig(shared, references)
        base = Bone(rig, self.yaw_bone) if self.yaw_bone else ""
        bone = self.pitch_bone
        barrel = Bone(rig, bone) if bone else references.name(self.barrel, "Barrel", shared)
        part = rig if bone and not base else barrel
        if part and part not in references.index.hierarchy.parts(base or name):
            raise PlaybakeError(
                f"has the {'Rig' if bone else 'Barrel'} {object_of(part)}, which is not a part of it: "
                f"parent it to {self.yaw_bone or name}, with no behavior of its own"
            )
        muzzle = references.name(None if self.muzzles else self.muzzle, "Muzzle", shared)
        return Turret(
            targets=references.target_shots(shared)
            + references.shots_of(references.units(self.target_collection, shared)),
            range=plain(self.range),
            fov=plain(self.fov),
            use_fixed_view=self.use_fixed_view,
            aim_rate=plain(self.aim_rate),
            base=base,
            barrel=barrel,
            bones=_bones(shared.id_data, self, rig, references.index) if rig else None,
            muzzles=(muzzle,) if muzzle else references.listed(self.muzzles, "Muzzles", shared),
            yaw_min=plain(self.yaw_min),
            yaw_max=plain(self.yaw_max),
            pitch_min=plain(self.pitch_min),
            pitch_max=plain(self.pitch_max),
            idle=Idle[self.idle],
            scan_rate=plain(self.scan_rate),
            fire_rate=plain(self.fire_rate),
            burst=self.burst,
            burst_pause=plain(self.burst_pause),
            recoil=plain(self.recoil),
            recoil_time=plain(self.recoil_time),
            use_lead=self.use_lead,
            spread=plain(self.spread),
            trigger=references.input(shared, self, Setting.TRIGGER),
            salvo=references.ammo(self.ammo, shared) if self.ammo else None,
            hit_time=flights.hit_time(self.hit_frame if self.ammo else 0, shared, references.clock),
            miss_distance=plain(self.miss_distance) if self.ammo else 0.0,
            max_turn_rate=plain(self.max_turn_rate),
            turn_acceleration=plain(self.turn_acceleration),
        )


def _turret(obj: Any) -> TurretSettings:
    return getattr(obj.playbake, BEHAVIOR.attribute)


def _bones(turret: Any, settings: TurretSettings, name: str, index: SceneIndex) -> Bones:
    """Returns what the law needs of the rig of that `name`. The turret's bones must have been checked."""
    rig: Any = index.objects[name]
    yaw, pitch = (rig.pose.bones.get(bone) for bone in (settings.yaw_bone, settings.pitch_bone))
    guns = [_turret(index.objects[gun]) for gun in index.rig_actors[name]]
    barrels = (Bone(name, g.pitch_bone) if g.pitch_bone else g.barrel and g.barrel.name_full for g in guns)
    above = (index.objects[parent] for parent in index.hierarchy.lineage(turret.name_full))
    return Bones(
        name,
        yaw and np.array(yaw.bone.matrix_local.to_3x3()),
        pitch and np.array(pitch.bone.matrix_local.to_3x3()),
        pitch.bone.length if pitch else 0.0,
        any(obj.parent == rig and obj.parent_type == "BONE" for obj in above),
        bool(pitch) and gun_bones.is_pinned(rig, pitch, index),
        frozenset(filter(None, barrels)),
    )


BEHAVIOR = Behavior(
    "TURRET",
    3,
    "Turret",
    "Watch for targets, turn toward them and fire",
    "LIGHT_SPOT",
    TurretSettings,
    LAW,
)
