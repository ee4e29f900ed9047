"""The throw's properties and panel rows."""

from collections.abc import Iterator
from typing import cast

from ..motion.causes import Setting
from ..motion.errors import PlaybakeError
from ..motion.flight.settings import OnHit
from ..motion.numeric.vectors import ZERO
from ..motion.throw.law import LAW
from ..motion.throw.settings import PHYSICS_STEP, Facing, Launch, Throw
from ..scene.records import plain
from . import flights, props, rows
from .base import Behavior, Group, Launcher, SalvoUses
from .props import plain_vector
from .references import References
from .rows import AIM, BOUNCE, COLLISION, HEALTH, MAIN, PLANETS, SPIN, START, Rows
from .shared import SharedSettings


class ThrowSettings(Group):
    launch: props.choice(
        "Launch",
        "How its first velocity is chosen",
        {
            Launch.VELOCITY: "By a world vector",
            Launch.FORCE: "By a force that acts for one physics step of 0.02 s, as in a game engine",
            Launch.TIME: "Aimed to reach the target at a chosen time",
            Launch.SPEED: "Aimed to reach the target at a chosen speed, or along its nose without one",
            Launch.ORBIT: "Level along its nose, at the speed that circles the planet",
            Launch.APEX: "Aimed to reach the target by an arc of a chosen height",
            Launch.AUTO: "By Apex once it has a target, and by Velocity until then",
        },
        Launch.VELOCITY,
    )
    velocity: props.vector("Velocity", "World velocity at the start", (0, 5, 5), subtype="VELOCITY")
    force: props.vector("Force", "World force that acts for 0.02 s", (0, 250, 250), subtype="XYZ")
    mass: props.number(
        "Mass", "Mass that the force acts on, and that a new rigid body gets", 1, 100, min=0.001, unit="MASS"
    )
    flight_time: flights.flight_time()
    hit_frame: flights.hit_frame()
    apex: props.distance(
        "Apex", "Height of the arc's top above the higher of the launch and the hit", 2, 20, min=0.001
    )
    laps: props.whole(
        "Laps",
        "Whole turns round the planet before it reaches the target. Negative is the other way round",
        0,
        min=-50,
        soft_min=-5,
        soft_max=5,
        max=50,
    )
    speed: props.speed("Speed", "Speed at the start", 20)
    use_high_arc: props.switch("High Arc", "Take the higher of the two arcs that reach the target")
    aim_offset: flights.aim_offset()
    drag: props.number("Drag", "Rate at which the air slows it", 0, 5, max=100, precision=3)
    spin: props.vector("Spin", "Turn each second about the world's axes", (0, 0, 0), subtype="EULER")
    turns: props.number(
        "Turns",
        "Times that it goes end over end between the launch and its first contact, in place of Spin",
        0,
        10,
        min=-1000,
        soft_min=-10,
        max=1000,
        step=100,
    )
    facing: props.choice(
        "Facing",
        "How it is turned",
        {
            Facing.FREE: "Keep its rotation, and any spin",
            Facing.VELOCITY: "Point its nose the way it goes, like an arrow",
        },
        Facing.FREE,
    )
    bounces: props.whole("Bounces", "Rebounds before the final hit", 0, min=0, soft_max=20, max=1000)
    restitution: props.fraction("Bounciness", "Fraction of the speed into a surface that a bounce keeps", 0.5)
    friction: props.fraction("Friction", "Fraction of the speed along a surface that a bounce loses", 0.2)
    lifetime: props.seconds(
        "Lifetime",
        "Time after which it vanishes if it has hit nothing. A timed throw is never cut short",
        10,
        60,
        min=0.01,
    )
    on_hit: flights.on_hit(
        OnHit.STICK,
        {
            OnHit.ROLL: "Roll on as a ball, and come to rest",
            OnHit.RIGID_BODY: "Go on in Blender's rigid body solver, and knock things over",
        },
    )
    stick_depth: props.distance("Stick Depth", "How far it sinks into what it sticks in", 0, 1)
    rolling_resistance: props.number(
        "Resistance", "Fraction of its weight that slows it as it rolls", 0.05, 1, max=10, precision=3
    )

    def _way(self) -> Launch:
        if (launch := Launch[self.launch]) is not Launch.AUTO:
            return launch
        owner = self.path_from_id().rpartition(".")[0]  # The object's settings, or a cue's.
        shared = cast(SharedSettings, self.id_data.path_resolve(owner))  # type: ignore[union-attr]
        return Launch.APEX if shared.target or shared.has_targets() else Launch.VELOCITY

    def rows(self, shared: SharedSettings) -> Rows:
        is_orbit = self._way() is Launch.ORBIT
        return {
            MAIN: [*self._launch(shared), "throw.on_hit"],
            START: ["inherit_velocity"] * (not (self._is_aimed(shared) or is_orbit)),
            AIM: [*self._aim(shared)],
            BOUNCE: [*self._contact(shared)],
            SPIN: [*self._flight()],
            PLANETS: [*rows.planets(shared)][is_orbit:],
            COLLISION: [*rows.body(shared)],
            HEALTH: ["damage"],
        }

    def ammo_rows(self, shared: SharedSettings) -> Rows:
        return {
            MAIN: ["throw.speed", "throw.use_high_arc", "throw.on_hit"],
            AIM: [],
            START: [],
            PLANETS: [*rows.planets(shared)],
        }

    def _launch(self, shared: SharedSettings) -> Iterator[str]:
        """Each launch leads with what it needs."""
        yield "throw.launch"
        if self._shows_target():
            yield from rows.target(shared)
        match self._way():
            case Launch.VELOCITY:
                yield "throw.velocity"
            case Launch.FORCE:
                yield from ("throw.force", "throw.mass")
            case Launch.TIME:
                yield from ["throw.hit_frame"] if self.hit_frame else ["throw.hit_frame", "throw.flight_time"]
                yield from ["throw.laps"] if shared.has_planet() else ()
            case Launch.SPEED:
                yield from (
                    ["throw.speed", "throw.use_high_arc"] if self._is_aimed(shared) else ["throw.speed"]
                )
            case Launch.APEX:
                yield "throw.apex"
            case Launch.ORBIT:
                yield "planet"

    def _shows_target(self) -> bool:
        return self._way().is_aimed or Launch[self.launch] is Launch.AUTO

    def _aim(self, shared: SharedSettings) -> Iterator[str]:
        """One that is not aimed may still be told whether it hits a target."""
        if not self._shows_target():
            yield from rows.target(shared)
        if self._is_aimed(shared):
            yield "throw.aim_offset"

    def _is_aimed(self, shared: SharedSettings) -> bool:
        return self._way().is_aimed and bool(shared.target or shared.has_targets())

    def salvo_uses(self, shared: SharedSettings) -> SalvoUses:
        is_aimed = self._is_aimed(shared)
        return SalvoUses(not is_aimed, is_aimed, self._way() is Launch.TIME and bool(self.hit_frame))

    def _flight(self) -> Iterator[str]:
        yield from ("throw.drag", "throw.facing")
        if Facing[self.facing] is Facing.FREE:
            yield from ["throw.turns"] if self.turns else ["throw.turns", "throw.spin"]
        yield "throw.lifetime"

    def _contact(self, shared: SharedSettings) -> Iterator[str]:
        on_hit = OnHit[self.on_hit]
        if on_hit is OnHit.ROLL:
            yield "throw.rolling_resistance"
        elif on_hit is OnHit.STICK:
            yield "throw.stick_depth"
        elif (
            on_hit is OnHit.RIGID_BODY and not self._has_own_body(shared) and self._way() is not Launch.FORCE
        ):
            yield "throw.mass"
        yield "throw.bounces"
        if self.bounces or on_hit is OnHit.ROLL:
            yield from ("throw.restitution", "throw.friction")

    def _has_own_body(self, shared: SharedSettings) -> bool:
        return bool(shared.id_data.rigid_body) and not shared.given_mass

    def launch_settings(self, shared: SharedSettings) -> tuple[str, ...]:
        is_pushed = self._way() is Launch.SPEED and not self._is_aimed(shared)
        return "velocity", "force", *(["speed"] if is_pushed else ())

    def launcher(self) -> Launcher | None:
        return {
            Launch.VELOCITY: Launcher(Setting.VELOCITY),
            Launch.FORCE: Launcher(Setting.FORCE, PHYSICS_STEP / self.mass),
            Launch.SPEED: Launcher(Setting.SPEED),
            Launch.APEX: Launcher(Setting.APEX),
        }.get(self._way())

    def freeze(self, shared: SharedSettings, references: References) -> Throw:
        launch = Launch.SPEED if references.is_ammo(shared) else self._way()
        if launch is Launch.ORBIT and not shared.has_planet():
            raise PlaybakeError("is to orbit, but has no planet: choose a Planet, or another Launch")
        if launch in {Launch.TIME, Launch.APEX} and not self._is_aimed(shared):
            raise PlaybakeError(
                f"is aimed by {launch.name.lower()}, but has no target: choose a Target, or another Launch"
            )
        if OnHit[self.on_hit] is OnHit.RIGID_BODY:
            _check_can_be_rigid(shared)
        hit_frame = self.hit_frame if launch is Launch.TIME else 0
        is_aimed = self._is_aimed(shared) and not references.is_ammo(shared)
        return Throw(
            flight_time=plain(self.flight_time),
            hit_time=flights.hit_time(hit_frame, shared, references.clock),
            lifetime=plain(self.lifetime),
            on_hit=OnHit[self.on_hit],
            aim_offset=plain_vector(self.aim_offset) if is_aimed else ZERO,
            launch=launch,
            velocity=plain_vector(self.velocity),
            force=plain_vector(self.force),
            mass=plain(self.mass),
            apex=plain(self.apex),
            laps=self.laps,
            speed=plain(self.speed),
            use_high_arc=self.use_high_arc,
            drag=plain(self.drag),
            spin=plain_vector(self.spin),
            turns=plain(self.turns) if Facing[self.facing] is Facing.FREE else 0.0,
            facing=Facing[self.facing],
            bounces=self.bounces,
            restitution=plain(self.restitution),
            friction=plain(self.friction),
            rolling_resistance=plain(self.rolling_resistance),
            stick_depth=plain(self.stick_depth),
        )


def _check_can_be_rigid(shared: SharedSettings) -> None:
    if shared.id_data.type != "MESH":
        raise PlaybakeError(
            "is no mesh, and only a mesh can be a rigid body: give the Throw to its mesh, or change On Hit"
        )
    if shared.is_instanced():
        raise PlaybakeError(
            "has instances, which cannot be rigid bodies: set Output to Objects, or change On Hit"
        )


BEHAVIOR = Behavior(
    "THROW",
    2,
    "Throw",
    "Fly under gravity, aimed or not, and then stick, bounce, roll or knock things over",
    "SPHERECURVE",
    ThrowSettings,
    LAW,
    stands=False,
    falls=True,
)
