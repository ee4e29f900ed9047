"""The missile's properties and panel rows."""

from collections.abc import Iterator

import bpy
import numpy as np

from ..motion.causes import Setting
from ..motion.errors import PlaybakeError
from ..motion.flight.course import Mark
from ..motion.flight.settings import OnHit
from ..motion.missile.law import LAW
from ..motion.missile.settings import Guidance, Missile, MissileFacing, WeaveShape
from ..motion.numeric.spline import Spline
from ..scene.records import NO_KIND, plain
from . import flights, marks, props, rows
from .base import Behavior, Group, Launcher, SalvoUses
from .props import plain_vector
from .references import References
from .rows import AIM, COLLISION, HEALTH, MAIN, PATH, START, WEAVE, Rows
from .shared import SharedSettings


class MissileSettings(Group):
    guidance: props.choice(
        "Guidance",
        "How it steers",
        {
            Guidance.TIMED: "Hit at a chosen time, at whatever speed that takes",
            Guidance.PURSUIT: "Chase at a constant speed",
        },
        Guidance.TIMED,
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
    route: props.pointer(
        "Route", "Marks that it passes and curves that it follows, in name order", bpy.types.Collection
    )
    route_radius: props.distance("Route Radius", "How far beside the marks each shot may pass", 0, 10)
    ignition: props.seconds("Ignition", "Time for which it drops before its motor lights", 0, 2)
    eject_velocity: props.vector(
        "Eject Velocity",
        "Velocity with which it is dropped, along its right, nose and top",
        (0, 0, 0),
        subtype="VELOCITY",
    )
    speed: props.speed("Speed", "Speed of the pursuit", 20, keyable=True)
    homing: props.number("Homing", "Rate at which it turns toward the target", 1, 20)
    lifetime: props.seconds(
        "Lifetime", "Time after which it vanishes. A timed flight is never cut short", 5, 60, min=0.01
    )
    facing: props.choice(
        "Facing",
        "Where its nose points",
        {
            MissileFacing.VELOCITY: "The way it is going",
            MissileFacing.TARGET: "At the target, until it has passed it",
        },
        MissileFacing.VELOCITY,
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
    weave: props.distance("Weave", "Size of a sway that fades out at launch, marks and arrival", 0, 10)
    weave_shape: props.choice(
        "Shape",
        "How it weaves",
        {
            WeaveShape.SWAY: "From side to side, irregularly",
            WeaveShape.SPIRAL: "In a corkscrew round its path",
        },
        WeaveShape.SWAY,
    )
    weave_frequency: props.number(
        "Frequency", "Sways or turns each second, or 0 for a number that the seed chooses", 0, 3, max=10
    )
    roll_rate: props.angle("Roll Rate", "Angle that it rolls about its nose each second", 0, -10800, 10800)
    aim_offset: flights.aim_offset()
    on_hit: flights.on_hit(OnHit.VANISH)

    def rows(self, shared: SharedSettings) -> Rows:
        return {
            MAIN: [*rows.target(shared), *self._pace(has_hit_frame=True)],
            PATH: [*self._path()],
            WEAVE: [*self._style()],
            AIM: ["missile.aim_offset", "missile.on_hit", "missile.lifetime"],
            START: [*self._launch(), "inherit_velocity"],
            COLLISION: [*rows.body(shared)],
            HEALTH: ["damage"],
        }

    def ammo_rows(self, shared: SharedSettings) -> Rows:
        return {MAIN: [*self._pace(has_hit_frame=False)]}

    def _is_timed(self) -> bool:
        return Guidance[self.guidance] is Guidance.TIMED

    def _pace(self, has_hit_frame: bool) -> Iterator[str]:
        if not self._is_timed():
            yield from ("missile.speed", "missile.homing")
            return
        if has_hit_frame:
            yield "missile.hit_frame"
        if not (has_hit_frame and self.hit_frame):
            yield "missile.flight_time"

    def _path(self) -> Iterator[str]:
        shown = {
            "missile.guidance": True,
            "missile.route": self._is_timed(),
            "missile.route_radius": self.marks(),
            "missile.clearance": self._is_timed(),
            "missile.max_acceleration": self._is_timed() or self.foresight,
            "missile.foresight": not self.marks(),
        }
        return (path for path, applies in shown.items() if applies)

    def _launch(self) -> Iterator[str]:
        if self._is_timed():
            yield "missile.launch_speed"
        yield "missile.ignition"
        if self.ignition:
            yield "missile.eject_velocity"

    def _style(self) -> Iterator[str]:
        yield "missile.weave"
        if self.weave:
            yield from ("missile.weave_shape", "missile.weave_frequency")
        if self.weave or (self.marks() and self.route_radius):
            yield "seed"
        yield from ("missile.roll_rate", "missile.facing", "missile.spring")
        if self.spring:
            yield "missile.spring_damping"

    def salvo_uses(self, shared: SharedSettings) -> SalvoUses:
        return SalvoUses(
            True, bool(shared.target or shared.has_targets()), self._is_timed() and bool(self.hit_frame)
        )

    def takes_marks(self) -> bool:
        return self._is_timed()

    def marks(self) -> bpy.types.Collection | None:
        return self.route if self.takes_marks() else None

    def launch_settings(self, shared: SharedSettings) -> tuple[str, ...]:
        return "launch_speed", "ignition", "eject_velocity"

    def launcher(self) -> Launcher:
        return Launcher(Setting.LAUNCH_SPEED if self._is_timed() else Setting.SPEED, along_nose=True)

    def freeze(self, shared: SharedSettings, references: References) -> Missile:
        hit_frame = self.hit_frame if self._is_timed() and not references.is_ammo(shared) else 0
        hit_time = flights.hit_time(hit_frame, shared, references.clock)
        is_timed = self._is_timed() and shared.kind != NO_KIND  # Ammo with no behavior of its own pursues.
        speeds, speed = references.speeds(shared, self)
        return Missile(
            flight_time=plain(self.flight_time),
            hit_time=hit_time,
            lifetime=plain(self.lifetime),
            on_hit=OnHit[self.on_hit],
            guidance=Guidance.TIMED if is_timed else Guidance.PURSUIT,
            foresight=plain(self.foresight),
            max_acceleration=plain(self.max_acceleration),
            launch_speed=plain(self.launch_speed),
            clearance=plain(self.clearance),
            speed=speed,
            throttle=Spline(speeds.times, speeds.pieces / (speed or 1)) if speeds.moves else None,
            homing=plain(self.homing),
            facing=MissileFacing[self.facing],
            spring=plain(self.spring),
            spring_damping=plain(self.spring_damping),
            weave=plain(self.weave),
            weave_shape=WeaveShape[self.weave_shape],
            weave_frequency=plain(self.weave_frequency),
            roll_rate=plain(self.roll_rate),
            route=self._route(hit_frame, shared, references) if is_timed else (),
            route_radius=plain(self.route_radius),
            ignition=plain(self.ignition),
            eject_velocity=plain_vector(self.eject_velocity),
            planned_start=flights.start(shared, references.clock),
            aim_offset=plain_vector(self.aim_offset),
        )

    def _route(self, hit_frame: int, shared: SharedSettings, references: References) -> tuple[Mark, ...]:
        clock = references.clock
        starts = flights.start(shared, clock)
        lights = starts + plain(self.ignition)
        hits = clock.time(hit_frame) if hit_frame else starts + plain(self.flight_time)
        own = marks.Span(*map(clock.frame, (starts, lights, hits)))
        if own.lights >= own.hits:
            raise PlaybakeError(
                f"would light on frame {own.lights:g}, and is to hit on frame {own.hits:g}: "
                "lower Ignition, or allow more time"
            )
        first, last = map(plain, shared.route_frames) if any(shared.route_frames) else (own.starts, own.hits)
        if self.route and first >= last:
            raise PlaybakeError("has Route Frames that are out of order: swap them, or set both to 0")
        lit = np.interp(lights, [starts, hits], clock.time(np.array([first, last])))
        span = marks.Span(first, clock.frame(float(lit)), last)
        return marks.route(self.route, span, shared, references)


BEHAVIOR = Behavior(
    "MISSILE",
    1,
    "Missile",
    "Home in on a target, and hit it on a chosen frame",
    "CON_TRACKTO",
    MissileSettings,
    LAW,
    stands=False,
)
