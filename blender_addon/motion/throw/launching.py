"""How throws are set off: their velocities, unless a time decides those, and their spins."""

from dataclasses import replace
from functools import partial

import numpy as np

from ..causes.throw import Orbit, TooSlow
from ..core.actor import Outcome
from ..core.notes import Apex
from ..core.view import View
from ..errors import PlaybakeError
from ..flight.ballistics import TICK, orbit
from ..flight.carriers import Scope
from ..flight.leg import Leg, Legs
from ..flight.recorder import FlightRecorder
from ..flight.solver import ON_TIME, Flights, FlightSolver
from ..numeric.vectors import Array, cross, length, normalize, perpendicular, reject
from ..tolerances import TINY
from ..work import Work
from .arcs import aim_of, arm, gravity_of, plan
from .settings import PHYSICS_STEP, Launch, Throw

_GLANCE = 1e-4  # Seconds over which a planet's velocity is taken.
_ROUNDS = 9  # The most flights that are flown until the height or the time of a hit settles.
_SLOPES = -3, 0.75  # The trusted range of how much a hit's height changes with the height assumed for it.
_LEVEL = 1e-3  # Heights of a hit that are this near are the same.
_SAMPLES = 1000  # The points of a flight among which its top is sought.
_ON_SPEED = 0.01  # The fraction by which a throw in an irregular field may exceed its Speed.


def set_off(leg: Leg[Throw], view: View, outcome: Outcome) -> None:
    """Gives a leg its spin, and its velocity unless that has to be aimed."""
    throw = leg.actor.settings
    spawn = leg.actor.spawn
    arm(leg)
    if not throw.turns:
        leg.spin = throw.spin
    if spawn and spawn.velocity is not None:
        leg.velocity = spawn.velocity
    elif throw.launch is Launch.VELOCITY:
        leg.velocity = leg.velocity + throw.velocity
    elif throw.launch is Launch.FORCE:
        leg.velocity = leg.velocity + throw.force * PHYSICS_STEP / throw.mass
    elif throw.launch is Launch.SPEED and not leg.target:
        leg.velocity = leg.velocity + leg.nose * throw.speed
    elif throw.launch is Launch.ORBIT:
        gravity = gravity_of(Legs([leg]), view)
        center, later = gravity.take(np.zeros(2, int)).centers(leg.time + np.array([0, _GLANCE]))
        up = normalize(leg.location - center, perpendicular(leg.nose))
        speed, period = orbit(gravity.planet(0).pull, float(length(leg.location - center)))
        outcome.facts.append(Orbit(speed, period))
        leg.velocity = normalize(reject(leg.nose, up), perpendicular(up)) * speed + (later - center) / _GLANCE


def aimed_by(launch: Launch, legs: Legs[Throw]) -> Legs[Throw]:
    """Returns the legs that a kind of launch has to aim. A turret has aimed its shots already."""
    aimed = [leg for leg in legs if leg.target and leg.actor.settings.launch is launch]
    return Legs(leg for leg in aimed if not (leg.actor.spawn and leg.actor.spawn.velocity is not None))


def aim_by_speed(legs: Legs[Throw], recorder: FlightRecorder[Throw], view: View) -> Work[None]:
    """A leg that falls short is warned about, and aims as the slowest throw that reaches would."""
    aim = aim_of(legs, view)
    speeds = legs.setting(lambda throw: throw.speed)
    seconds, needs = aim.by_speed(speeds, legs.setting(lambda throw: throw.use_high_arc))
    velocities = yield from aim.tuned(seconds, speeds, lambda velocity, _: length(velocity))
    irregular = aim.launches.gravity.is_irregular
    found = length(velocities)
    needs[irregular] = np.where(found > speeds * (1 + _ON_SPEED), found, np.nan)[irregular]
    for leg, velocity, speed, need in zip(legs, velocities, speeds, needs, strict=True):
        leg.velocity = velocity if np.isnan(need) else normalize(velocity) * speed
        if not np.isnan(need):
            recorder.score(leg).cause = cause = TooSlow(view.round_up(need))
            recorder.outcome(leg).warn(cause)


def aim_by_apex(legs: Legs[Throw], apexes: Array, solver: FlightSolver) -> Work[None]:
    """Aims legs at their targets' centers. An apex counts from the hit, whose height is found by flying."""
    aim = aim_of(legs, solver.view)
    gravity = aim.launches.gravity
    rows = np.arange(len(legs))
    strength = gravity.strength(legs.time)
    if not strength.all():
        raise PlaybakeError(
            f"{legs[strength.argmin()].actor.model} is aimed by apex, but nothing pulls it down: "
            "turn on gravity, or choose another Launch"
        )
    abroad = gravity.at(aim.goals.at(rows, legs.time), legs.time).home != gravity.home
    if abroad.any():
        raise PlaybakeError(
            f"{legs[abroad.argmax()].actor.model} is aimed by apex at a target on another planet, "
            "where no way is up: set Launch to Time"
        )
    assumed, last_assumed, last_found = np.full((3, len(legs)), np.nan)  # Heights of the hits.
    for _ in range(2 if gravity.is_irregular.any() else _ROUNDS):  # An irregular field makes rounds slow.
        velocities = yield from aim.take(rows).by_apex(apexes[rows], assumed[rows])
        for leg, velocity in zip(legs.take(rows), velocities, strict=True):
            leg.velocity = velocity
        if not len(rows := rows[legs.has_solid_target[rows]]):
            return
        paths = yield from plan(legs.take(rows), solver.view)
        flights = yield from solver.fly(legs.take(rows), paths, [Scope.TARGET] * len(rows))
        picks = np.flatnonzero(flights.on_target)
        rows = rows[picks]
        times = flights.contacts.time[picks]
        found = gravity.take(rows).heights(paths.locations(picks, times), times)
        # A higher top makes a higher hit, so a secant step goes on to where the two would agree.
        slope = (found - last_found[rows]) / (assumed - last_assumed + TINY)[rows]
        slope = np.nan_to_num(slope).clip(*_SLOPES)
        error = found - assumed[rows]
        last_assumed[rows] = assumed[rows]
        last_found[rows] = found
        assumed[rows] = found + np.nan_to_num(error) * slope / (1 - slope)
        if not len(rows := rows[~(np.abs(error) < _LEVEL)]):
            return


def fly_tumbling(legs: Legs[Throw], solver: FlightSolver) -> Work[Flights[Throw]]:
    """Flies legs on time. One with Turns is flown again until its spin fits the time that it takes."""
    planner = partial(plan, view=solver.view)
    flights = yield from solver.fly_on_time(legs, planner)
    turns = legs.setting(lambda throw: throw.turns)
    rows = np.flatnonzero(turns)
    seconds = np.zeros(len(legs))
    for _ in range(_ROUNDS):
        taken = (np.fmin(np.minimum(flights.contacts.time, legs.until), legs.arrival) - legs.time).clip(TICK)
        if not len(rows := rows[np.abs(taken - seconds)[rows] > ON_TIME]):
            break
        seconds = taken
        tumbling = flights.legs.take(rows)
        ups = gravity_of(tumbling, solver.view).ups(tumbling.location, tumbling.time)
        ahead = normalize(reject(flights.paths.velocities_at(rows, tumbling.time), ups), tumbling.nose)
        axes = normalize(cross(ups, ahead), perpendicular(ups))
        spins = axes * (2 * np.pi * turns / seconds)[rows, None]
        spun = Legs(replace(leg, spin=spin) for leg, spin in zip(tumbling, spins, strict=True))
        flights.put(rows, (yield from solver.fly_on_time(spun, planner)))
    return flights


def apex_handle(flights: Flights[Throw], row: int, view: View) -> Apex:
    """Returns the point below one flight's top from which its Apex is measured."""
    leg = flights.legs[row]
    times = np.linspace(leg.time, min(leg.until, view.clock.end), _SAMPLES)
    points = flights.paths.locations(np.full(_SAMPLES, row), times)
    gravity = gravity_of(Legs([leg]), view)
    falls = np.diff(gravity.take(np.zeros(_SAMPLES, int)).heights(points, times), append=-np.inf) < 0
    top = [int(falls.argmax())]
    (up,) = gravity.ups(points[top], times[top])
    return Apex(points[top][0] - up * leg.actor.settings.apex, up)
