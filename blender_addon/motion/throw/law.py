"""Throws: bodies under gravity, aimed or not, that may bounce."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..collision.gjk import face_normals
from ..collision.world import CollisionFilter
from ..core.actor import Actor, Law, Outcome, Role
from ..core.attachment import surface_velocities
from ..core.gravity import Gravity
from ..core.state import SimState
from ..flight.leg import GRACE, FlightSettings, Leg, goals, launches, pick, setting
from ..flight.paths import Paths
from ..flight.recorder import FlightRecorder, Miss
from ..flight.solver import ON_TIME, Flights, FlightSolver
from ..numeric.vectors import (
    ZERO,
    Array,
    column,
    cross,
    dot,
    groups,
    length,
    normalize,
    perpendicular,
    reject,
)
from ..tolerances import SAG
from . import ballistics
from .ballistics import Aim

PHYSICS_STEP = 0.02
"""Seconds for which a force acts: a game engine's usual fixed step."""
LONGEST_AIM = 120.0
"""Seconds. No throw that is aimed by speed takes longer."""


@dataclass(frozen=True, eq=False)
class Throw(FlightSettings):
    launch: str
    velocity: Array
    force: Array
    mass: float
    laps: int
    speed: float
    use_high_arc: bool
    drag: float
    spin: Array
    bounces: int
    restitution: float
    friction: float

    @property
    def timed(self) -> bool:
        return self.launch == "TIME"


def _orbit(strength: float, radius: float) -> tuple[float, float]:
    """The speed and period of a circle round a planet."""
    speed = float(np.sqrt(strength * radius))
    return speed, 2 * np.pi * radius / speed if speed else np.inf


def run(actors: Sequence[Actor[Throw]], arena: SimState) -> list[Outcome]:
    legs = launches(actors, arena)
    solver, planner = FlightSolver(arena), partial(plan, arena=arena)
    recorder = FlightRecorder(legs, solver)
    remedies = _set_off(legs, arena, recorder)
    flights = solver.fly_on_time(legs, planner)
    remedies |= _review_timed(flights, solver, recorder)
    bounces = setting(legs, "bounces")
    while True:
        bouncing = (flights.contacts.collider >= 0) & (bounces > 0)
        recorder.enter(flights, bouncing)
        if not bouncing.any():
            return recorder.close(
                lambda leg, miss, obstacle: _explain(leg, miss, obstacle, remedies.get(leg.actor, ""))
            )
        rebounds, bounces = _rebound(flights, np.flatnonzero(bouncing), solver), bounces[bouncing] - 1
        flights = solver.fly(rebounds, planner(rebounds))


LAW = Law(Role.FLIES, run)


def _aim(legs: Sequence[Leg], arena: SimState) -> Aim:
    laps = setting(legs, "laps") * np.isfinite(column(legs, "arrival"))
    origin, time, nose, offset = (column(legs, name) for name in ("location", "time", "nose", "aim"))
    gravity = Gravity(column(legs, "actor").tolist(), arena)
    return Aim(
        origin, time, nose, setting(legs, "drag"), laps, gravity, goals(legs), np.arange(len(legs)), offset
    )


def _set_off(legs: Sequence[Leg], arena: SimState, recorder: FlightRecorder) -> dict[Actor[Throw], str]:
    """Gives each leg its velocity, unless it is timed. Returns what those that fall short would need."""
    aimed = []
    for leg in legs:
        actor, throw = leg.actor, leg.actor.settings
        leg.spin = throw.spin
        if throw.laps and actor.planet and np.isfinite(leg.arrival):  # It starts beside its target.
            leg.armed = leg.arrival - (leg.arrival - leg.time) / (throw.laps + 2)
        if actor.spawn:
            leg.velocity = actor.spawn.velocity
        elif throw.launch == "VELOCITY":
            leg.velocity = leg.velocity + throw.velocity
        elif throw.launch == "FORCE":
            leg.velocity = leg.velocity + throw.force * PHYSICS_STEP / throw.mass
        elif throw.launch == "ORBIT":
            centers = arena.target(actor.planet, arena.unturned, collider=False).path.at(
                leg.time + np.array([0, 1e-4])
            )
            up = normalize(leg.location - centers[0], perpendicular(leg.nose))
            speed, period = _orbit(actor.pull, float(length(leg.location - centers[0])))
            recorder.tell(leg, f"Orbits at {arena.clock.about(speed, 'm/s')}, once in {period:.2f} s")
            leg.velocity = (
                normalize(reject(leg.nose, up), perpendicular(up)) * speed + (centers[1] - centers[0]) / 1e-4
            )
        elif throw.launch == "SPEED" and leg.target:
            aimed.append(leg)
        elif throw.launch == "SPEED":
            leg.velocity = leg.velocity + leg.nose * throw.speed
    if not aimed:
        return {}
    aim, speeds, remedies = _aim(aimed, arena), setting(aimed, "speed"), {}
    seconds, needs = aim.by_speed(speeds, setting(aimed, "use_high_arc"), longest(aim, speeds))
    for leg, velocity, need in zip(aimed, aim.by_time(seconds)[0], needs, strict=True):
        leg.velocity = velocity
        if not np.isnan(need):
            leg.velocity = normalize(velocity) * leg.actor.settings.speed
            remedies[leg.actor] = (
                f"it is out of reach, and needs {arena.clock.at_least(need, 'm/s')}; raise Speed"
            )
            recorder.warn(leg, f"falls short of its target: {remedies[leg.actor]}", "speed")
    return remedies


def longest(aim: Aim, speeds: Array) -> Array:
    """A time in which even a slow throw, or one straight up, has come to its target."""
    distance = length(aim.goals.at(aim.goal, aim.time) - aim.origin)
    strength = np.maximum(aim.gravity.strength, 1e-3)
    return (
        np.minimum(
            3 * speeds / strength + 3 * np.sqrt(distance / strength) + distance * aim.drag / strength,
            LONGEST_AIM,
        )
        + 0.1
    )


def plan(legs: Sequence[Leg], arena: SimState) -> Paths:
    start, velocity, drag = column(legs, "time"), column(legs, "velocity"), setting(legs, "drag")
    flight = column(legs, "arrival") - start
    timed = np.flatnonzero(np.isfinite(flight))
    if len(timed):
        velocity[timed], _ = _aim(pick(legs, timed), arena).by_time(flight[timed])
    gravity, location = Gravity(column(legs, "actor").tolist(), arena), column(legs, "location")
    seconds = (
        np.maximum(np.minimum(column(legs, "until"), arena.clock.end) - start, ballistics.TICK) + ON_TIME
    )
    step = ballistics.ticks(drag)
    step[timed] = flight[timed] / np.ceil(flight[timed] / step[timed])
    parabola = ~gravity.planetary & (drag == 0)
    step[parabola] = seconds[parabola]

    parts = []
    for _, rows in groups(gravity.planetary + 2 * parabola):
        steps, field = int(np.ceil((seconds / step)[rows].max())), gravity.take(rows)
        if field.planetary[0]:
            pull = partial(_pull, field, start[rows])
            knots = ballistics.fall(location[rows], velocity[rows], pull, drag[rows], step[rows], steps)
        else:
            times = step[rows, None] * np.arange(steps + 1)
            knots = ballistics.fall_evenly(location[rows], velocity[rows], field.even, drag[rows], times)
        some = pick(legs, rows)
        nose, arrow = column(some, "nose"), setting(some, "facing") == "VELOCITY"
        noses = np.where(arrow[:, None, None], knots[1], nose[:, None])
        spin = column(some, "spin") * ~arrow[:, None]
        parts.append(
            (
                rows,
                Paths.through(start[rows], step[rows], knots, noses, (nose, column(some, "rotation")), spin),
            )
        )
    return Paths.merge(parts)


def _pull(gravity: Gravity, start: Array, points: Array, seconds: Array) -> Array:
    return gravity.pulls(points, start + seconds)


def _rebound(flights: Flights, rows: Array, solver: FlightSolver) -> list[Leg]:
    legs, paths = pick(flights.legs, rows), flights.paths
    time, normal = flights.contacts.time[rows], flights.contacts.normal[rows]
    collider = surface_velocities(solver.world, flights.contacts, rows)
    relative = paths.rates(rows, time) - collider
    away = np.abs(dot(relative, normal)) * np.where(
        dot(relative, normal) < 0, setting(legs, "restitution"), 1
    )
    velocity = (
        collider
        + reject(relative, normal) * (1 - setting(legs, "friction"))[:, None]
        + normal * away[:, None]
    )
    location, rotation, spin = paths.locations(rows, time), paths.rotations(rows, time), paths.spin[rows]
    # A sweep excuses a body that starts a hair inside a face, but not inside an edge, so it starts clear.
    corners = solver.world.corners(flights.contacts.collider[rows], flights.contacts.triangle[rows], time)
    location += normal * (2 * SAG * (np.abs(dot(face_normals(corners), normal)) < 1 - 1e-9))[:, None]
    # A spin that would drive the touching corner back in stops.
    digs = dot(cross(spin, flights.contacts.point[rows] - location), normal) < -away / 2
    nose = np.where(
        (setting(legs, "facing") == "VELOCITY")[:, None],
        normalize(paths.rates(rows, time)),
        column(legs, "nose"),
    )
    return [
        replace(
            leg,
            time=time[i],
            arrival=np.nan,
            location=location[i],
            rotation=rotation[i],
            nose=nose[i],
            velocity=velocity[i],
            spin=ZERO if digs[i] else spin[i],
            outside=normal[i],
        )
        for i, leg in enumerate(legs)
    ]


def _review_timed(
    flights: Flights, solver: FlightSolver, recorder: FlightRecorder
) -> dict[Actor[Throw], str]:
    """Warns of timed throws that are early or fail to get round, and returns the remedies for the latter."""
    clock, remedies = solver.arena.clock, {}
    for leg, hit, time in zip(flights.legs, flights.on_target, flights.contacts.time, strict=True):
        actor = leg.actor
        if hit and time < leg.arrival - 0.5 / clock.fps:
            early = f"touches its target early, on frame {clock.frame(time):.1f}"
            recorder.warn(leg, f"{early}: try another Flight Time", "flight_time")
        elif not hit and actor.settings.laps and actor.pull and np.isfinite(leg.arrival):
            remedies[actor] = _lap_remedy(leg, solver)
            recorder.warn(leg, f"does not get round {actor.planet}: {remedies[actor]}", "flight_time")
    return remedies


def _lap_remedy(leg: Leg, solver: FlightSolver) -> str:
    arena, planet = solver.arena, leg.actor.planet
    center = arena.target(planet, arena.unturned, collider=False).path
    up = normalize(leg.location - center.at(np.array([leg.time])))
    masks = solver.world.masks([CollisionFilter(meets=arena.hierarchy.parts(planet), scenery=False)])
    overhead = solver.world.ray_cast(leg.location[None], leg.location + up * 1e5, np.array([leg.time]), masks)
    if overhead.collider[0] >= 0:
        cause = f"it starts under the surface of {planet}"
    else:
        runs, seconds = _lap_times(leg, solver)
        if spans := [f"{run[0]:g}" + f" to {run[-1]:g}" * (len(run) > 1) for run in runs]:
            return f"its laps do not fit that time; a Flight Time of {' or '.join(spans[:3])} s works"
        if leg.time + seconds > arena.clock.end:
            frame = np.ceil((leg.time + seconds) * arena.clock.fps)
            return f"its laps do not fit before the scene ends; lengthen that to frame {frame:.0f}"
        cause = "no Flight Time keeps its laps clear of the ground"
    # Whatever carries it may hold it higher at another time that leaves room for as long a flight.
    frames = arena.clock.whole_frames(arena.clock.begin, arena.clock.end - (leg.arrival - leg.time))[1:]
    times = np.append(leg.time, frames / arena.clock.fps)
    heights = length(arena.poses.carried(leg.actor.name, times)[..., 3] - center.at(times))
    higher = (
        f", as on Start Frame {frames[heights.argmax() - 1]:.0f}" if heights.max() > heights[0] + 0.1 else ""
    )
    return f"{cause}; launch it from higher up{higher}"


def _lap_times(leg: Leg, solver: FlightSolver) -> tuple[list[Array], float]:
    """Runs of flight times, to a tenth of a second, at which a throw gets round its planet to its target.

    Only those within the scene can be tried, so this also gives the longest that seems worth a try.
    """
    arena, laps = solver.arena, leg.actor.settings.laps
    aim = _aim([leg], arena)
    radius = float(length(leg.location - aim.gravity.centers(aim.time)[0]))

    def lowest(seconds: Array) -> Array:
        return aim.take(np.zeros(len(seconds), int)).by_time(seconds, exactly=False)[1]

    period = _orbit(leg.actor.pull, radius)[1]
    seconds = np.unique(np.round(period * np.linspace(0.4 * laps, 2 * laps + 0.8, 60), 1).clip(0.1))
    # The times that work may be few, and lie round the one that stays highest.
    best = seconds[np.nan_to_num(lowest(seconds)).argmax()]
    seconds = np.union1d(seconds, np.round(best + np.arange(-5, 6) / 10, 1).clip(0.1))
    hopeful = seconds[lowest(seconds) > 0.7 * radius]  # Others dive deep, and need no sweep.
    works = hopeful[leg.time + hopeful <= arena.clock.end]
    if tries := [
        replace(leg, arrival=leg.time + each, until=leg.time + each + GRACE, armed=leg.time + each / 2)
        for each in works
    ]:
        flown = solver.fly(tries, plan(tries, arena))
        works = works[flown.on_target & (flown.contacts.time > leg.time + 0.9 * works)]
    runs = np.split(works, np.flatnonzero(np.diff(np.searchsorted(seconds, works)) > 1) + 1)
    return [run for run in runs if len(run)], hopeful.max(initial=0)


def _explain(leg: Leg, miss: Miss, obstacle: str, remedy: str) -> str:
    throw = leg.actor.settings
    if remedy:
        return remedy
    if leg.actor.spawn:
        return f"{obstacle} is in the way" if obstacle else "it is not on course; lower the turret's Spread"
    if throw.launch not in {"TIME", "SPEED"}:
        return "it is not aimed; set Launch to Time or Speed"
    if obstacle:
        other = "another Flight Time" if throw.launch == "TIME" else "the other arc"
        last = "launch it from higher up" if obstacle == leg.actor.planet else "put it in Ignore"
        return f"{obstacle} is in the way; try {other}, or {last}"
    if miss.time >= leg.until - ballistics.TICK:
        return "it is still on its way when its time is up; raise Lifetime"
    return "no throw gets there in that time; try another Flight Time"
