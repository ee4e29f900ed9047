"""The missile's settings."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ..motion.missile import law as missile
from . import flights, props
from .base import (
    COLLISION,
    CONSEQUENCES,
    MAIN,
    MOTION,
    STYLE,
    Behavior,
    Group,
    Launcher,
    Rows,
    aiming,
    body,
    marks,
    own,
)

if TYPE_CHECKING:
    from .builder import ActorBuilder


class MissileSettings(Group):
    guidance: props.choice(
        "Guidance",
        "How it steers",
        [
            ("TIMED", "Timed", "Hit at a chosen time, at whatever speed that takes", 0),
            ("PURSUIT", "Pursuit", "Chase at a constant speed", 1),
        ],
        "TIMED",
    )
    foresight: props.seconds(
        "Foresight",
        "How far ahead it sees the target's animation. At 0 it sees only the present, as in a game",
        10,
        20,
    )
    max_acceleration: props.number(
        "Max Acceleration", "Limit of its steering", 100, 1000, unit="ACCELERATION"
    )
    launch_speed: props.speed("Launch Speed", "Speed at which it leaves along its nose", 10)
    flight_time: flights.flight_time()
    hit_frame: flights.hit_frame()
    clearance: props.distance("Clearance", "Distance to keep from obstacles, or 0 not to avoid them", 0, 10)
    speed: props.speed("Speed", "Constant speed of the pursuit", 20)
    homing: props.number("Homing", "Rate at which it turns toward the target", 1, 20)
    lifetime: props.seconds(
        "Lifetime", "Time after which it vanishes. A timed flight is never cut short", 5, 60, min=0.01
    )
    facing: props.choice(
        "Facing",
        "Where its nose points",
        [
            ("VELOCITY", "Velocity", "The way it is going", 0),
            ("TARGET", "Target", "At the target, until it has passed it", 1),
        ],
        "VELOCITY",
    )
    spring: props.number(
        "Spring",
        "Frequency in Hz of a spring that makes the nose lag and overshoot, or 0 for none",
        0,
        10,
        max=1000,
    )
    spring_damping: props.number(
        "Damping", "Damping ratio of the spring. At 1 it no longer overshoots", 0.5, 2, max=100
    )
    weave: props.distance("Weave", "Size of a sway that fades out at launch and arrival", 0, 10)
    aim_offset: props.vector(
        "Aim Offset",
        "World offset from the target, for a planned near miss",
        (0, 0, 0),
        subtype="TRANSLATION",
    )
    on_hit: flights.on_hit("VANISH")

    def rows(self, shared: Any) -> Rows:
        timed = self.guidance == "TIMED"
        pace = ("hit_frame", not self.hit_frame and "flight_time") if timed else ("speed", "homing")
        limit = (timed or self.foresight > 0) and "max_acceleration"
        return {
            MAIN: aiming(shared) + own("missile", "guidance", *pace),
            MOTION: [
                *own(
                    "missile",
                    timed and "launch_speed",
                    limit,
                    "foresight",
                    timed and "clearance",
                    "lifetime",
                    "aim_offset",
                ),
                "inherit_velocity",
            ],
            STYLE: own("missile", "facing", "spring", self.spring > 0 and "spring_damping", "weave")
            + ["seed"] * (self.weave > 0),
            COLLISION: ["missile.on_hit", *body(shared)],
            CONSEQUENCES: ["damage", *marks(shared)],
        }

    def ammo_rows(self, shared: Any) -> Rows:
        pace = ["flight_time"] if self.guidance == "TIMED" else ["speed", "homing"]
        return {MAIN: own("missile", "guidance", *pace)}

    def launcher(self) -> Launcher:
        return Launcher("launch_speed" if self.guidance == "TIMED" else "speed", along_nose=True)

    def freeze(self, shared: Any, builder: "ActorBuilder") -> missile.Missile:
        counts = self.guidance == "TIMED" and not builder.is_ammo(shared)
        return props.freeze(
            missile.Missile, self, hit_time=flights.hit_time(self.hit_frame * counts, shared, builder.clock)
        )


def _longest_side(size: Any) -> str:
    return "Y" if size[1] >= max(size) * 0.999 else "XYZ"[int(np.argmax(size))]


BEHAVIOR = Behavior(
    "MISSILE",
    1,
    "Missile",
    "Home in on a target, and hit it on a chosen frame",
    "CON_TRACKTO",
    MissileSettings,
    missile.LAW,
    nose=_longest_side,
)
