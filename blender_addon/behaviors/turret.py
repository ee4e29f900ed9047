"""The turret's settings."""

from typing import TYPE_CHECKING, Any

import bpy

from ..motion.errors import PlaybakeError
from ..motion.turret import law as turret
from ..motion.turret import sight
from . import props
from .base import (
    COLLISION,
    CONSEQUENCES,
    LIMITS,
    MAIN,
    MOTION,
    SHOTS,
    Behavior,
    Group,
    Rows,
    aiming,
    marks,
    own,
)

if TYPE_CHECKING:
    from .builder import ActorBuilder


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
        [
            ("HOLD", "Hold", "Stay as it is", 0),
            ("RETURN", "Return", "Turn back to rest", 1),
            ("SCAN", "Scan", "Sweep round, or from limit to limit", 2),
        ],
        "HOLD",
    )
    scan_rate: props.angle("Scan Rate", "Angle that it scans each second", 45, 0, 3600)
    fire_rate: props.number("Fire Rate", "Shots each second", 2, 30)
    spread: props.angle("Spread", "Full angle of the cone in which shots scatter", 0, 0, 180)
    trigger: props.choice(
        "Trigger",
        "When it fires",
        [
            ("AUTO", "Auto", "While it sees a target", sight.AUTO),
            ("HOLD", "Hold", "Never", sight.HOLD),
            ("FORCE", "Force", "Always", sight.FORCE),
        ],
        "AUTO",
        keyable=True,
    )
    ammo: props.other_object(
        "Ammo", "Object that each shot is a copy of. It flies by its own Missile or Throw settings"
    )

    def rows(self, shared: Any) -> Rows:
        many = bool(self.target_collection) or not shared.target
        pitches = bool(self.barrel or (self.ammo and self.ammo.playbake.kind == "THROW"))
        return {
            MAIN: aiming(shared) + own("turret", many and "target_collection", "ammo", "range", "fov"),
            MOTION: own(
                "turret",
                not many and "target_collection",
                "barrel",
                "aim_rate",
                "use_fixed_view",
                "idle",
                self.idle == "SCAN" and "scan_rate",
            ),
            LIMITS: own("turret", "yaw_min", "yaw_max", *("pitch_min", "pitch_max") * pitches),
            SHOTS: own("turret", "fire_rate", "trigger", "muzzle", bool(self.ammo) and "spread")
            + ["seed"] * bool(self.ammo),
            COLLISION: ["ignore"],
            CONSEQUENCES: marks(shared),
        }

    def freeze(self, shared: Any, builder: "ActorBuilder") -> turret.Turret:
        name = shared.id_data.name_full
        for axis in "yaw", "pitch":
            if getattr(self, f"{axis}_min") > getattr(self, f"{axis}_max"):
                raise PlaybakeError(f"has a {axis.title()} Min above its {axis.title()} Max: swap them")
        barrel = builder.name(self.barrel, "Barrel", shared)
        if barrel and barrel not in builder.index.hierarchy.parts(name):
            raise PlaybakeError(
                f"has the Barrel {barrel}, which is not a part of it: "
                f"parent it to {name}, with no behavior of its own"
            )
        return props.freeze(
            turret.Turret,
            self,
            targets=builder.units(self.target_collection, shared),
            barrel=barrel,
            muzzle=builder.name(self.muzzle, "Muzzle", shared),
            trigger=builder.input(shared, "turret.trigger"),
            ammo=builder.ammo(self.ammo, shared),
            shot_name=builder.shot_name(name),
        )


BEHAVIOR = Behavior(
    "TURRET",
    3,
    "Turret",
    "Watch for targets, turn toward them and fire",
    "LIGHT_SPOT",
    TurretSettings,
    turret.LAW,
    ammo=lambda shared: shared.turret.ammo,
)
