"""The throw's settings."""

from typing import TYPE_CHECKING, Any

from ..motion.errors import PlaybakeError
from ..motion.throw import law as throw
from . import flights, props
from .base import (
    COLLISION,
    CONSEQUENCES,
    MAIN,
    MOTION,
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


def _planet(shared: Any) -> list[str]:
    return ["planet", *["planet.playbake.gravity"] * bool(shared.planet)]


class ThrowSettings(Group):
    launch: props.choice(
        "Launch",
        "How its first velocity is chosen",
        [
            ("VELOCITY", "Velocity", "By a world vector", 0),
            ("FORCE", "Force", "By a force that acts for one physics step of 0.02 s, as in a game engine", 1),
            ("TIME", "Time", "Aimed to reach the target at a chosen time", 2),
            (
                "SPEED",
                "Speed",
                "Aimed to reach the target at a chosen speed, or along its nose without one",
                3,
            ),
            ("ORBIT", "Orbit", "Level along its nose, at the speed that circles the planet", 4),
        ],
        "VELOCITY",
    )
    velocity: props.vector("Velocity", "World velocity at the start", (0, 5, 5), subtype="VELOCITY")
    force: props.vector("Force", "World force that acts for 0.02 s", (0, 250, 250), subtype="XYZ")
    mass: props.number("Mass", "Mass that the force acts on", 1, 100, min=0.001, unit="MASS")
    flight_time: flights.flight_time()
    hit_frame: flights.hit_frame()
    laps: props.whole(
        "Laps", "Whole turns round the planet before it reaches the target", 0, min=0, soft_max=5, max=50
    )
    speed: props.speed("Speed", "Speed at the start", 20)
    use_high_arc: props.switch("High Arc", "Take the higher of the two arcs that reach the target")
    drag: props.number("Drag", "Rate at which the air slows it", 0, 5, max=100, precision=3)
    spin: props.vector("Spin", "Turn each second about the world's axes", (0, 0, 0), subtype="EULER")
    facing: props.choice(
        "Facing",
        "How it is turned",
        [
            ("FREE", "Free", "Keep its rotation, and any spin", 0),
            ("VELOCITY", "Velocity", "Point its nose the way it goes, like an arrow", 1),
        ],
        "FREE",
    )
    bounces: props.whole("Bounces", "Rebounds before the final hit", 0, min=0, soft_max=20, max=1000)
    restitution: props.fraction("Bounciness", "Share of the speed into a surface that a bounce keeps", 0.5)
    friction: props.fraction("Friction", "Share of the speed along a surface that a bounce loses", 0.2)
    lifetime: props.seconds(
        "Lifetime",
        "Time after which it vanishes if it has hit nothing. A timed throw is never cut short",
        10,
        60,
        min=0.01,
    )
    on_hit: flights.on_hit("STICK")

    def rows(self, shared: Any) -> Rows:
        launches: dict[str, list[str | bool]] = {
            "VELOCITY": ["velocity"],
            "FORCE": ["force", "mass"],
            "TIME": ["hit_frame", not self.hit_frame and "flight_time", bool(shared.planet) and "laps"],
            "SPEED": ["speed", bool(shared.target) and "use_high_arc"],
            "ORBIT": [],
        }
        aimed, orbits = self.launch in {"TIME", "SPEED"}, self.launch == "ORBIT"
        inherits = not (orbits or (aimed and shared.target))
        planet, flight = _planet(shared), self._flight()
        return {
            MAIN: [
                "throw.launch",
                *aiming(shared) * aimed,
                *own("throw", *launches[self.launch]),
                *planet * orbits,
            ],
            MOTION: planet * (not orbits)
            + aiming(shared) * (not aimed)
            + flight
            + ["inherit_velocity"] * inherits,
            COLLISION: own("throw", "on_hit", "bounces", *("restitution", "friction") * (self.bounces > 0))
            + body(shared),
            CONSEQUENCES: ["damage", *marks(shared)],
        }

    def ammo_rows(self, shared: Any) -> Rows:
        return {MAIN: own("throw", "speed", "use_high_arc"), MOTION: _planet(shared) + self._flight()}

    def _flight(self) -> list[str]:
        return own("throw", "drag", "facing", self.facing == "FREE" and "spin", "lifetime")

    def launcher(self) -> Launcher | None:
        return {
            "VELOCITY": Launcher("velocity"),
            "FORCE": Launcher("force", throw.PHYSICS_STEP / self.mass),
            "SPEED": Launcher("speed"),
        }.get(self.launch)

    def freeze(self, shared: Any, builder: "ActorBuilder") -> throw.Throw:
        launch = "SPEED" if builder.is_ammo(shared) else self.launch
        if launch == "ORBIT" and not shared.planet:
            raise PlaybakeError("is to orbit, but has no planet: choose a Planet, or another Launch")
        if launch == "TIME" and not shared.target:
            raise PlaybakeError("is aimed by time, but has no target: choose a Target, or another Launch")
        hit_time = flights.hit_time(self.hit_frame * (launch == "TIME"), shared, builder.clock)
        return props.freeze(throw.Throw, self, launch=launch, hit_time=hit_time)


BEHAVIOR = Behavior(
    "THROW",
    2,
    "Throw",
    "Fly under gravity, aimed or not, up to the first contact",
    "SPHERECURVE",
    ThrowSettings,
    throw.LAW,
    falls=True,
)
