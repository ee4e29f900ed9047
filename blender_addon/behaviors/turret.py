"""The turret's properties and panel rows."""

from collections.abc import Iterator

import bpy

from ..motion.causes import Setting
from ..motion.errors import PlaybakeError
from ..motion.turret.law import LAW
from ..motion.turret.settings import Idle, Trigger, Turret
from . import props, rows
from .base import Behavior, Group
from .props import plain
from .references import References
from .rows import COLLISION, LIMITS, MAIN, MOTION, SHOTS, Rows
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
    barrel: props.other_object("Barrel", "Child that pitches up and down")
    muzzle: props.other_object(
        "Muzzle", "Object that marks the fire point, in place of the front end of the barrel or turret"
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
        main, motion = [*rows.target(shared)], [*self._motion()]
        if self.target_collection or not shared.target:
            main.append("turret.target_collection")
        else:
            motion.insert(0, "turret.target_collection")
        return {
            MAIN: [*main, "turret.ammo", "turret.range", "turret.fov"],
            MOTION: motion,
            LIMITS: [*self._limits()],
            SHOTS: [*self._shots()],
            COLLISION: ["ignore"],
        }

    def _motion(self) -> Iterator[str]:
        yield from ("turret.barrel", "turret.aim_rate", "turret.use_fixed_view", "turret.idle")
        if Idle[self.idle] is Idle.SCAN:
            yield "turret.scan_rate"

    def _limits(self) -> Iterator[str]:
        yield from ("turret.yaw_min", "turret.yaw_max")
        if self.barrel or (self.ammo and self.ammo.playbake.falls()):
            yield from ("turret.pitch_min", "turret.pitch_max")

    def _shots(self) -> Iterator[str]:
        yield from ("turret.fire_rate", "turret.trigger", "turret.muzzle")
        if self.ammo:
            yield from ("turret.spread", "seed")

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
        barrel = references.name(self.barrel, "Barrel", shared)
        if barrel and barrel not in references.index.hierarchy.parts(name):
            raise PlaybakeError(
                f"has the Barrel {barrel}, which is not a part of it: "
                f"parent it to {name}, with no behavior of its own"
            )
        return Turret(
            targets=references.target_shots(shared)
            + references.shots_of(references.units(self.target_collection, shared)),
            range=plain(self.range),
            fov=plain(self.fov),
            use_fixed_view=self.use_fixed_view,
            aim_rate=plain(self.aim_rate),
            barrel=barrel,
            muzzle=references.name(self.muzzle, "Muzzle", shared),
            yaw_min=plain(self.yaw_min),
            yaw_max=plain(self.yaw_max),
            pitch_min=plain(self.pitch_min),
            pitch_max=plain(self.pitch_max),
            idle=Idle[self.idle],
            scan_rate=plain(self.scan_rate),
            fire_rate=plain(self.fire_rate),
            spread=plain(self.spread),
            trigger=references.input(shared, self, Setting.TRIGGER),
            salvo=references.ammo(self.ammo, shared) if self.ammo else None,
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
