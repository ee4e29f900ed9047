"""How missiles fly: each drops, is steered, given its style, bent round obstacles, and swept."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ..causes.missile import TooLittleRoom
from ..core.actor import Actor, Outcome, Round
from ..core.time_map import Clock
from ..core.view import View
from ..flight.leg import Leg, Legs, flight_law, launch
from ..flight.paths import Paths, peak_acceleration
from ..flight.recorder import FlightRecorder
from ..flight.solver import Flights, FlightSolver
from ..numeric.vectors import Array
from ..work import Work
from . import courses, guidance, ignition, routes, style, weaving
from .avoidance import keep_clear
from .detours import bend
from .review import Review, explain
from .settings import Missile, WeaveShape

_WEAVE_RESERVE = 0.4  # The fraction of its limit that a pursuing missile leaves for its weave.
_UNLIMITED = 1e9  # The limit of a missile that has none. An infinite one would make NaN of its headroom.
_STILL = 1e-9  # A launch that what it inherits cancels to less than this speed goes along its nose.


def run(actors: Sequence[Actor[Missile]], view: View, _round: Round) -> Work[list[Outcome]]:
    yield from view.load()
    legs, solver = launch(actors, view), FlightSolver(view)
    recorder = FlightRecorder(legs, solver)
    review = Review(recorder, view)
    yield None
    if legs := (yield from ignition.drop(legs, solver, recorder)):
        flights = yield from _fly(legs, solver, recorder, review)
        yield from recorder.enter(flights)
        yield from review.check_schedule(flights)
    outcomes, lights = recorder.close(explain), {leg.actor: leg.time for leg in legs}
    for actor, outcome in zip(actors, outcomes, strict=True):
        if actor.settings.ignition:
            ignition.add_thrust(outcome, lights.get(actor, np.inf), view.clock)
    return outcomes


LAW = flight_law(run, has_motor=True)


def _fly(
    legs: Legs[Missile], solver: FlightSolver, recorder: FlightRecorder[Missile], review: Review
) -> Work[Flights[Missile]]:
    """A course is flown as if there were no limit, and again within that if it turns out too sharp."""
    clock = solver.view.clock
    for leg in legs:
        leg.velocity = _launch_velocity(leg)
    yield from routes.lay(legs, solver.view)
    planner = partial(plan, clock=clock)
    legs, cramped = yield from keep_clear(legs, planner, partial(_knots, clock=clock), solver)
    for leg, room in cramped:
        recorder.outcome(leg).warn(TooLittleRoom(room))
    flights = yield from solver.fly_on_time(legs, planner)
    if len(rows := review.too_sharp(flights.legs)):
        legs = Legs(replace(leg, is_strained=True) for leg in flights.legs.take(rows))
        flights.put(rows, (yield from solver.fly(legs, (yield from planner(legs)))))
    return flights


def _launch_velocity(leg: Leg[Missile]) -> Array:
    missile = leg.actor.settings
    if missile.timed:
        return leg.velocity + leg.nose * missile.launch_speed
    heading = leg.velocity + leg.nose * missile.speed  # What it inherits can only tilt its heading.
    size = np.linalg.norm(heading)
    return (heading / size if size > _STILL else leg.nose) * missile.speed


def plan(legs: Legs[Missile], clock: Clock) -> Work[Paths]:
    parts, steady = [], _steady(legs)
    for rows in _alike(legs, steady):
        some = legs.take(rows)
        knots = yield from _steered(some, clock, steady[rows[0]])
        knots = bend(some, [leg.detour for leg in some], knots)
        if some[0].is_strained:
            knots = yield from guidance.following(some, knots)
        yield None
        noses, first = style.noses(some, knots), (some.nose, some.rotation)
        paths = Paths.through(some.time, knots.step, knots[1:], noses, first)
        parts.append((rows, replace(paths, roll=style.rolls(some))))
    return Paths.merge(parts)


def _alike(legs: Legs[Missile], steady: Array) -> list[Array]:
    """The rows of those that can be stepped together without waste."""
    kinds: dict[Hashable, list[int]] = defaultdict(list)
    for row, (leg, is_steady) in enumerate(zip(legs, steady.tolist(), strict=True)):
        missile, course = (
            leg.actor.settings,
            leg.course and (len(leg.course.times), *leg.course.gates.items()),
        )
        spirals = missile.weave_shape is WeaveShape.SPIRAL
        kinds[is_steady, leg.is_timed, missile.plain, missile.foresight > 0, spirals, course].append(row)
    return [np.array(rows) for rows in kinds.values()]


def _steady(legs: Legs[Missile]) -> Array:
    """Which timed missiles see their whole flight and can fly it, so that one step is exact."""
    steady = legs.setting(lambda missile: missile.foresight) >= legs.arrival - legs.time
    steady &= legs.each(lambda leg: leg.actor.settings.plain and not leg.course)
    if some := legs.take(rows := np.flatnonzero(steady)):
        steady[rows] = guidance.needed(some) <= some.setting(lambda missile: missile.max_acceleration)
    return steady


def _knots(legs: Legs[Missile], clock: Clock) -> Work[guidance.Knots]:
    """The steered and weaving paths of any timed missiles."""
    parts = []
    for rows in _alike(legs, np.zeros(len(legs), bool)):
        parts.append((rows, (yield from _steered(legs.take(rows), clock))))
    return guidance.Knots.merge(parts)


def _steered(legs: Legs[Missile], clock: Clock, steady: bool = False) -> Work[guidance.Knots]:
    """The same for missiles that are alike, of any guidance."""
    limits, until = legs.setting(lambda missile: missile.max_acceleration), np.minimum(legs.until, clock.end)
    is_plain = legs[0].actor.settings.plain and not legs[0].is_strained
    seconds = 0.0 if is_plain else float((until - legs.time).max())
    if not legs[0].is_timed:
        sees, weaves = legs.setting(lambda missile: (missile.foresight > 0, missile.weave > 0)).T
        tick = guidance.LONG_TICK if sees[0] and not seconds else guidance.TICK
        knots = yield from guidance.pursuit(
            legs, limits * (1 - _WEAVE_RESERVE * weaves), until, tick, seconds
        )
        knots, _, alone = weaving.weave(legs, knots, np.where(sees, limits, _UNLIMITED))
        _note_cuts(legs, alone / _WEAVE_RESERVE)
        return knots
    if legs[0].course:
        knots = courses.knots(legs, seconds)
    else:
        steps = np.ones(len(legs)) if steady else guidance.step_counts(legs)
        knots = yield from guidance.timed(legs, limits, steps, seconds)
    if not seconds:
        return knots
    # Half of what is spare is left for going round obstacles.
    needed = peak_acceleration(knots.velocities, knots.step) if legs[0].course else guidance.needed(legs)
    kept, avoids = np.minimum(needed, limits) / 2, legs.setting(lambda missile: missile.clearance > 0)
    knots, both, _ = weaving.weave(legs, knots, np.where(avoids, limits / 2 + kept, limits))
    _note_cuts(legs, np.where(avoids & (both > 0), 2 * (both - kept), both))
    return knots


def _note_cuts(legs: Legs[Missile], needs: Array) -> None:
    for leg, need in zip(legs, needs.tolist(), strict=True):
        leg.sway_needs = need
