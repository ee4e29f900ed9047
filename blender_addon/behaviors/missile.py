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
from ..scene.read.loops import loop_of
from ..scene.records import NO_KIND, plain
from . import flights, marks, props, rows
from .base import Behavior, Group, Launcher, SalvoUses
from .props import plain_vector
from .references import References
from .rows import AIM, COLLISION, HEALTH, MAIN, PATH, START, WEAVE, Rows
from .shared import SharedSettings

_PACES = {
    Guidance.PURSUIT: ("missile.speed", "missile.homing"),
    Guidance.CRUISE: ("missile.route", "missile.speed"),
    Guidance.FOLLOW: ("missile.follow_time", "missile.aim_offset"),
}


class MissileSettings(Group):
    guidance: props.choice(
        "Guidance",
        "How it steers",
        {
            Guidance.TIMED: "Hit at a chosen time, at whatever speed that takes",
            Guidance.PURSUIT: "Chase at a constant speed",
            Guidance.CRUISE: "Fly a route at a constant speed, and hit nothing",
            Guidance.FOLLOW: "Fly where the target was a moment before, as a wingman or a chaser does",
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
    speed: props.speed("Speed", "Speed of the pursuit or the cruise", 20, keyable=True)
    follow_time: props.seconds("Follow Time", "Time by which it is behind its target", 1, 5)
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
    bank: props.fraction("Bank", "How far it leans into its turns. At 1 they are coordinated", 0)
    cycle: props.pointer(
        "Cycle", "Action that its rig or shape keys loop, such as a wingbeat", bpy.types.Action
    )
    aim_offset: flights.aim_offset()
    on_hit: flights.on_hit(OnHit.VANISH)

    def rows(self, shared: SharedSettings) -> Rows:
        ending = ["missile.aim_offset", "missile.on_hit", "missile.lifetime"]
        return {
            MAIN: [*(rows.target(shared) if self.aims() else ()), *self._pace(has_hit_frame=True)],
            PATH: [*self._path()],
            WEAVE: [*self._style(), *([] if shared.number else ["missile.cycle"])],
            AIM: ["missile.on_hit"] if self._is_aircraft() else ending,
            START: [*self._launch(), "inherit_velocity"],
            COLLISION: [*rows.body(shared)],
            HEALTH: ["damage"],
        }

    def ammo_rows(self, shared: SharedSettings) -> Rows:
        return {MAIN: [*self._pace(has_hit_frame=False)]}

    def _is_timed(self) -> bool:
        return Guidance[self.guidance] is Guidance.TIMED

    def _is_aircraft(self) -> bool:
        return Guidance[self.guidance].is_aircraft

    def aims(self) -> bool:
        return Guidance[self.guidance] is not Guidance.CRUISE

    def aim(self) -> None:
        if not self.aims():
            self.guidance = Guidance.FOLLOW.name

    def activity(self) -> str:
        return self.guidance.title() if self._is_aircraft() else ""

    def _pace(self, has_hit_frame: bool) -> Iterator[str]:
        if not self._is_timed():
            yield from _PACES[Guidance[self.guidance]]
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
            "missile.clearance": self._is_timed() or self._is_aircraft(),
            "missile.max_acceleration": self._is_timed() or self._is_aircraft() or self.foresight,
            "missile.foresight": not (self.marks() or self._is_aircraft()),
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
        if self.weave or self.cycle or (self.marks() and self.route_radius):
            yield "seed"
        yield from ("missile.bank", "missile.roll_rate")
        yield from ["missile.spring"] if self._is_aircraft() else ["missile.facing", "missile.spring"]
        if self.spring:
            yield "missile.spring_damping"

    def salvo_uses(self, shared: SharedSettings) -> SalvoUses:
        return SalvoUses(
            True,
            self.aims() and bool(shared.target or shared.has_targets()),
            self._is_timed() and bool(self.hit_frame),
        )

    def loop(self) -> bpy.types.Action | None:
        return self.cycle

    def takes_marks(self) -> bool:
        return self._is_timed() or not self.aims()

    def marks(self) -> bpy.types.Collection | None:
        return self.route if self.takes_marks() else None

    def launch_settings(self, shared: SharedSettings) -> tuple[str, ...]:
        return "launch_speed", "ignition", "eject_velocity"

    def launcher(self) -> Launcher | None:
        if Guidance[self.guidance] is Guidance.FOLLOW:
            return None
        return Launcher(Setting.LAUNCH_SPEED if self._is_timed() else Setting.SPEED, along_nose=True)

    def freeze(self, shared: SharedSettings, references: References) -> Missile:
        hit_frame = self.hit_frame if self._is_timed() and not references.is_ammo(shared) else 0
        hit_time = flights.hit_time(hit_frame, shared, references.clock)
        # Ammo with no behavior of its own pursues.
        guidance = Guidance.PURSUIT if shared.kind == NO_KIND else Guidance[self.guidance]
        if guidance.is_aircraft and references.is_ammo(shared):
            raise PlaybakeError("is an aircraft, and so hits nothing: set its Guidance to Timed or Pursuit")
        loop_of(references.index, shared.id_data.name_full)  # This refuses a Cycle that does not fit.
        speeds, speed = references.speeds(shared, self)
        return Missile(
            flight_time=plain(self.flight_time),
            hit_time=hit_time,
            lifetime=plain(self.lifetime),
            on_hit=OnHit[self.on_hit],
            guidance=guidance,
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
            route=self._route(hit_frame, shared, references)
            if self.takes_marks() and guidance is not Guidance.PURSUIT
            else (),
            bank=plain(self.bank),
            follow_time=plain(self.follow_time),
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
        if self._is_aircraft():
            span = marks.Span(clock.frame(starts), clock.frame(lights), np.inf)
            return marks.route(self.route, span, shared, references)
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
