"""How missiles fly: each drops, is steered, given its style, bent round obstacles, and swept."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ..causes.cue import Signal
from ..causes.missile import TooLittleRoom
from ..core.actor import Actor, Outcome, Round
from ..core.view import View
from ..flight.leg import Leg, Legs, flight_law, launch
from ..flight.paths import Paths, peak_acceleration
from ..flight.recorder import FlightRecorder
from ..flight.solver import Flights, FlightSolver
from ..numeric.vectors import Array, length
from ..work import Work
from . import aircraft, banking, courses, cruising, formation, guidance, ignition, routes, style, weaving
from .aircraft import Cruises
from .avoidance import keep_clear
from .detours import bend
from .review import check_schedule, explain, too_sharp
from .settings import Missile, WeaveShape

_WEAVE_RESERVE = 0.4  # The fraction of its limit that a pursuing missile leaves for its weave.
_UNLIMITED = 1e9  # The limit of a missile that has none. An infinite one would make NaN of its headroom.
_STILL = 1e-9  # If the inherited velocity cancels the launch to less than this speed, the nose decides.


def run(actors: Sequence[Actor[Missile]], view: View, _round: Round) -> Work[list[Outcome]]:
    yield from view.load()
    legs = launch(actors, view)
    aircraft.release_targets(legs)
    solver = FlightSolver(view)
    recorder = FlightRecorder(legs, solver)
    yield None
    legs = yield from ignition.drop(legs, solver, recorder)
    if legs:
        for leg in legs:
            leg.velocity = _launch_velocity(leg)
        yield from routes.lay(legs, view)
        cruises = yield from aircraft.lay(legs, view)
        flights = yield from _fly(legs, cruises, solver, recorder)
        yield from recorder.record_legs(flights)
        aircraft.review(flights, cruises, recorder, view)
        yield from check_schedule(flights, recorder, view)
    outcomes = recorder.close(explain)
    lights = {leg.actor: leg.time for leg in legs}
    for actor, outcome in zip(actors, outcomes, strict=True):
        if actor.settings.ignition:
            ignition.add_thrust(outcome, lights.get(actor, np.inf), view.clock)
    return outcomes


LAW = flight_law(run, has_motor=True, signals=frozenset([Signal.HIT]))


def _fly(
    legs: Legs[Missile], cruises: Cruises, solver: FlightSolver, recorder: FlightRecorder[Missile]
) -> Work[Flights[Missile]]:
    """Flies each course as if it had no limit, and again within the limit if it turns out too sharp."""
    view = solver.view
    plan = partial(_plan, cruises=cruises, view=view)
    legs, cramped = yield from keep_clear(legs, plan, partial(_knots, cruises=cruises, view=view), solver)
    for leg, room in cramped:
        recorder.outcome(leg).warn(TooLittleRoom(room))
    flights = yield from solver.fly_on_time(legs, plan)
    if len(rows := too_sharp(flights.legs, recorder, view)):
        legs = Legs(replace(leg, is_strained=True) for leg in flights.legs.take(rows))
        flights.put(rows, (yield from solver.fly(legs, (yield from plan(legs)))))
    return flights


def _launch_velocity(leg: Leg[Missile]) -> Array:
    missile = leg.actor.settings
    if missile.timed:
        return leg.velocity + leg.nose * missile.launch_speed
    if leg.actor.state:  # After a cue it keeps its velocity, and eases into its Speed.
        return leg.velocity + leg.nose * (0 if length(leg.velocity) > _STILL else guidance.CRAWL)
    speed = missile.speed_at(leg.time)
    heading = leg.velocity + leg.nose * speed  # The inherited velocity only tilts the heading.
    size = np.linalg.norm(heading)
    return (heading / size if size > _STILL else leg.nose) * (
        max(speed, guidance.CRAWL) if missile.throttle else speed
    )


def _plan(legs: Legs[Missile], cruises: Cruises, view: View) -> Work[Paths]:
    parts = []
    steady = _is_steady(legs)
    for rows in _batches(legs, steady):
        batch = legs.take(rows)
        knots = yield from _steered(batch, cruises, view, steady[rows[0]])
        knots = bend(batch, [leg.detour for leg in batch], knots)
        if batch[0].is_strained:
            knots = yield from guidance.following(batch, knots)
        yield None
        noses = style.noses(batch, knots)
        paths = Paths.through(batch.time, knots.step, knots[1:], noses, (batch.nose, batch.rotation))
        if any(leg.actor.settings.twists for leg in batch):
            paths = banking.banked(paths, batch, knots, view)
        parts.append((rows, replace(paths, roll=style.rolls(batch))))
    return Paths.merge(parts)


def _batches(legs: Legs[Missile], steady: Array) -> list[Array]:
    """Groups the rows of legs that can be stepped together without waste."""
    kinds: dict[Hashable, list[int]] = defaultdict(list)
    for row, (leg, is_steady) in enumerate(zip(legs, steady.tolist(), strict=True)):
        missile = leg.actor.settings
        course = leg.course and (len(leg.course.times), *leg.course.gates.items())
        spirals = missile.weave_shape is WeaveShape.SPIRAL
        steering = is_steady, leg.is_timed, missile.foresight > 0, guidance.changes_speed(leg)
        kinds[steering, missile.guidance, missile.plain, spirals, course].append(row)
    return [np.array(rows) for rows in kinds.values()]


def _is_steady(legs: Legs[Missile]) -> Array:
    """Returns which timed missiles see their whole flight and can fly it, so that one step is exact."""
    steady = legs.setting(lambda missile: missile.foresight) >= legs.arrival - legs.time
    steady &= legs.gather(lambda leg: leg.actor.settings.plain and not leg.course)
    rows = np.flatnonzero(steady)
    if seeing := legs.take(rows):
        limits = seeing.setting(lambda missile: missile.max_acceleration)
        steady[rows] = length(guidance.steady_acceleration(seeing)) <= limits
    return steady


def _knots(legs: Legs[Missile], cruises: Cruises, view: View) -> Work[guidance.Knots]:
    """Returns the steered and weaving paths of timed missiles, without their detours."""
    parts = []
    for rows in _batches(legs, np.zeros(len(legs), bool)):
        parts.append((rows, (yield from _steered(legs.take(rows), cruises, view))))
    return guidance.Knots.merge(parts)


def _steered(legs: Legs[Missile], cruises: Cruises, view: View, steady: bool = False) -> Work[guidance.Knots]:
    """Returns the steered and weaving paths of one batch, and notes what a weave that is cut down needs."""
    limits = legs.setting(lambda missile: missile.max_acceleration)
    until = np.minimum(legs.until, view.clock.end)
    is_plain = legs[0].actor.settings.plain and not (legs[0].is_strained or guidance.changes_speed(legs[0]))
    seconds = 0.0 if is_plain else float((until - legs.time).max())
    if not legs[0].is_timed:
        sees, weaves = legs.setting(lambda missile: (missile.foresight > 0, missile.weave > 0)).T
        tick = guidance.LONG_TICK if sees[0] and not seconds else guidance.TICK
        steering = np.where(weaves, limits * (1 - _WEAVE_RESERVE), limits)
        knots = yield from guidance.pursuit(legs, steering, until, tick, seconds)
        knots, _, weave_peak = weaving.weave(legs, knots, np.where(sees, limits, _UNLIMITED))
        needs = weave_peak / _WEAVE_RESERVE
    elif legs[0].actor.settings.guidance.is_aircraft:
        knots = cruising.knots(legs, cruises) if legs[0].course else formation.knots(legs, view)
        knots, needs = _weave_timed(legs, knots, limits)
    else:
        if legs[0].course:
            knots = courses.knots(legs, seconds)
        else:
            steps = np.ones(len(legs)) if steady else guidance.step_counts(legs)
            knots = yield from guidance.timed(legs, limits, steps, seconds)
        if not seconds:
            return knots
        knots, needs = _weave_timed(legs, knots, limits)
    for leg, need in zip(legs, needs.tolist(), strict=True):
        leg.weave_needs = need
    return knots


def _weave_timed(legs: Legs[Missile], knots: guidance.Knots, limits: Array) -> tuple[guidance.Knots, Array]:
    """Adds weaves that leave half of the spare acceleration for detours. Returns the limits they need too."""
    if legs[0].course or not legs[0].target:
        needed = peak_acceleration(knots.velocities, knots.step)
    else:
        needed = length(guidance.steady_acceleration(legs))
    half_needed = np.minimum(needed, limits) / 2
    avoids = legs.setting(lambda missile: missile.clearance > 0)
    knots, peak, _ = weaving.weave(legs, knots, np.where(avoids, limits / 2 + half_needed, limits))
    return knots, np.where(avoids & (peak > 0), 2 * (peak - half_needed), peak)
