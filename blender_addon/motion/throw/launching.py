"""How throws are set off: their velocities, unless a time decides those, and their spins."""

from dataclasses import replace
from functools import partial

import numpy as np

from ..causes.throw import Orbit
from ..core.actor import Outcome
from ..core.notes import Apex
from ..core.view import View
from ..errors import PlaybakeError
from ..flight.ballistics import TICK, orbit
from ..flight.carriers import Scope
from ..flight.leg import Leg, Legs
from ..flight.solver import ON_TIME, Flights, FlightSolver
from ..numeric.vectors import Array, cross, length, normalize, perpendicular, reject
from ..tolerances import TINY
from ..work import Work
from .arcs import aim_of, arm, gravity_of, plan
from .settings import PHYSICS_STEP, Launch, Throw

_GLANCE = 1e-4  # Seconds over which a planet's velocity is taken.
_ROUNDS = 9  # In which the height or the time of a hit settles, as each flight finds another.
_SLOPES = -3, 0.75  # Of the height of a hit by that of the top, as far as they are trusted.
_LEVEL = 1e-3  # Heights of a hit that are so near are the same.
_SAMPLES = 1000  # Of a flight, to find its top.
_ON_SPEED = 0.01  # Of its speed.


def set_off(leg: Leg[Throw], view: View, outcome: Outcome) -> None:
    """Gives a leg its spin, and its velocity unless that has to be aimed."""
    actor, throw = arm(leg).actor, leg.actor.settings
    leg.spin = throw.spin * (not throw.turns)
    if actor.spawn and actor.spawn.velocity is not None:
        leg.velocity = actor.spawn.velocity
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
    """A turret's shots are not among them, since it has sent them."""
    own = (leg for leg in legs if not (leg.actor.spawn and leg.actor.spawn.velocity is not None))
    return Legs(leg for leg in own if leg.actor.settings.launch is launch and leg.target)


def aim_by_speed(legs: Legs[Throw], view: View) -> Work[dict[Leg[Throw], float]]:
    """Returns the speeds that some lack. Those leave as the slowest throw that reaches would."""
    if not legs:
        return {}
    aim, speeds = aim_of(legs, view), legs.setting(lambda throw: throw.speed)
    seconds, needs = aim.by_speed(speeds, legs.setting(lambda throw: throw.use_high_arc))
    velocities = yield from aim.tuned(seconds, speeds, lambda velocity, _: length(velocity))
    irregular, found = aim.launches.gravity.is_irregular, length(velocities)
    needs[irregular] = np.where(found > speeds * (1 + _ON_SPEED), found, np.nan)[irregular]
    for leg, velocity, speed, need in zip(legs, velocities, speeds, needs, strict=True):
        leg.velocity = velocity if np.isnan(need) else normalize(velocity) * speed
    return {leg: need for leg, need in zip(legs, needs, strict=True) if not np.isnan(need)}


def aim_by_apex(legs: Legs[Throw], apexes: Array, solver: FlightSolver) -> Work[None]:
    """Each heads for its target's center. Where it touches that is found by flying, and sets the top anew."""
    aim, rows, hits = aim_of(legs, solver.view), np.arange(len(legs)), np.full(len(legs), np.nan)
    tried, found = hits.copy(), hits.copy()
    gravity = aim.launches.gravity
    if not (strength := gravity.strength(legs.time)).all():
        raise PlaybakeError(
            f"{legs[strength.argmin()].actor.model} is aimed by apex, but nothing pulls it down: "
            "turn on gravity, or choose another Launch"
        )
    if (abroad := gravity.at(aim.goals.at(rows, legs.time), legs.time).home != gravity.home).any():
        raise PlaybakeError(
            f"{legs[abroad.argmax()].actor.model} is aimed by apex at a target on another planet, "
            "where no way is up: set Launch to Time"
        )
    for _ in range(2 if gravity.is_irregular.any() else _ROUNDS):  # There, each takes a search.
        velocities = yield from aim.take(rows).by_apex(apexes[rows], hits[rows])
        for leg, velocity in zip(legs.take(rows), velocities, strict=True):
            leg.velocity = velocity
        if not len(rows := rows[legs.take(rows).each(lambda leg: leg.target and leg.target.solid)]):
            return
        some = legs.take(rows)
        flights = yield from solver.fly(
            some, (yield from plan(some, solver.view)), [Scope.TARGET] * len(rows)
        )
        picks = np.flatnonzero(flights.on_target)
        rows, times = rows[picks], flights.contacts.time[picks]
        heights = gravity.take(rows).heights(flights.paths.locations(picks, times), times)
        # A higher top makes a higher hit, so this goes on to where the two would agree.
        slope = np.nan_to_num((heights - found[rows]) / (hits - tried + TINY)[rows]).clip(*_SLOPES)
        error, tried[rows], found[rows] = heights - hits[rows], hits[rows], heights
        hits[rows] = heights + np.nan_to_num(error) * slope / (1 - slope)
        if not len(rows := rows[~(np.abs(error) < _LEVEL)]):
            return


def fly_tumbling(legs: Legs[Throw], solver: FlightSolver) -> Work[Flights[Throw]]:
    """Flies some legs on time. One with Turns is flown again until its spin fits the time that it takes."""
    planner = partial(plan, view=solver.view)
    flights = yield from solver.fly_on_time(legs, planner)
    rows, seconds = np.flatnonzero(legs.setting(lambda throw: throw.turns)), np.zeros(len(legs))
    for _ in range(_ROUNDS):
        taken = (np.fmin(np.minimum(flights.contacts.time, legs.until), legs.arrival) - legs.time).clip(TICK)
        if not len(rows := rows[np.abs(taken - seconds)[rows] > ON_TIME]):
            break
        seconds, some = taken, flights.legs.take(rows)
        ups = gravity_of(some, solver.view).ups(some.location, some.time)
        ahead = normalize(reject(flights.paths.velocities_at(rows, some.time), ups), some.nose)
        axes = normalize(cross(ups, ahead), perpendicular(ups))
        spins = axes * (2 * np.pi * some.setting(lambda throw: throw.turns) / seconds[rows])[:, None]
        spun = Legs(replace(leg, spin=spin) for leg, spin in zip(some, spins, strict=True))
        flights.put(rows, (yield from solver.fly_on_time(spun, planner)))
    return flights


def apex_handle(flights: Flights[Throw], row: int, view: View) -> Apex:
    """For one flight, the point that is its Apex below its top, and the way up there."""
    leg, rows = flights.legs[row], np.full(_SAMPLES, row)
    times = np.linspace(leg.time, min(leg.until, view.clock.end), _SAMPLES)
    points, gravity = flights.paths.locations(rows, times), gravity_of(Legs([leg]), view)
    falls = np.diff(gravity.take(0 * rows).heights(points, times), append=-np.inf) < 0
    top = [int(falls.argmax())]
    (up,) = gravity.ups(points[top], times[top])
    return Apex(points[top][0] - up * leg.actor.settings.apex, up)
