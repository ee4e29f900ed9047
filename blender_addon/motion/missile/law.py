"""How missiles fly: each is steered, given its style, bent round obstacles, and swept."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ..causes import TooLittleRoom
from ..core.actor import Actor, Law, Outcome, Round
from ..core.clock import Clock
from ..core.view import View
from ..flight.leg import TRAITS, Leg, Legs, launch
from ..flight.paths import Paths
from ..flight.recorder import FlightRecorder
from ..flight.solver import FlightSolver
from ..numeric.vectors import Array, groups
from ..work import Work
from . import guidance, style
from .avoidance import bend, keep_clear
from .review import Review
from .settings import Missile

_WEAVE_RESERVE = 0.4  # The fraction of its limit that a pursuing missile leaves for its weave.
_UNLIMITED = 1e9  # The limit of a missile that has none. An infinite one would make NaN of its headroom.
_STILL = 1e-9  # A launch that what it inherits cancels to less than this speed goes along its nose.


def run(actors: Sequence[Actor[Missile]], view: View, _round: Round) -> Work[list[Outcome]]:
    yield from view.load()
    legs = launch(actors, view)
    yield None
    for leg in legs:
        leg.velocity, leg.aim = _launch_velocity(leg), leg.actor.settings.aim_offset
    solver, planner = FlightSolver(view), partial(plan, clock=view.clock)
    recorder = FlightRecorder(legs, solver)
    legs, cramped = yield from keep_clear(legs, planner, partial(_knots, clock=view.clock), solver)
    for leg, room in cramped:
        recorder.outcome(leg).warn(TooLittleRoom(room))
    flights = yield from solver.fly_on_time(legs, planner)
    yield from recorder.enter(flights, bouncing=np.zeros(len(legs), bool))
    review = Review(recorder, view)
    yield from review.check_schedule(flights)
    return recorder.close(review.explain)


LAW = Law(TRAITS, run)


def _launch_velocity(leg: Leg[Missile]) -> Array:
    missile = leg.actor.settings
    if missile.timed:
        return leg.velocity + leg.nose * missile.launch_speed
    heading = leg.velocity + leg.nose * missile.speed  # What it inherits can only tilt its heading.
    size = np.linalg.norm(heading)
    return (heading / size if size > _STILL else leg.nose) * missile.speed


def plan(legs: Legs[Missile], clock: Clock) -> Work[Paths]:
    parts, steady = [], _steady(legs)
    # Those that are alike in these ways can be stepped together without waste.
    plain, sees = legs.setting(lambda missile: (missile.plain, missile.foresight > 0)).T
    for _, rows in groups(np.packbits([steady, np.isnan(legs.arrival), plain, sees], axis=0)[0]):
        some = legs.take(rows)
        knots = bend(some, (yield from _knots(some, clock, steady[rows[0]])))
        yield None
        noses, first = style.noses(some, knots), (some.nose, some.rotation)
        parts.append((rows, Paths.through(some.time, knots.step, knots[1:], noses, first)))
    return Paths.merge(parts)


def _steady(legs: Legs[Missile]) -> Array:
    """Which timed missiles see their whole flight and can fly it, so that one step is exact."""
    steady = legs.setting(lambda missile: missile.foresight) >= legs.arrival - legs.time
    steady &= legs.setting(lambda missile: missile.plain)
    if some := legs.take(rows := np.flatnonzero(steady)):
        steady[rows] = guidance.needed(some) <= some.setting(lambda missile: missile.max_acceleration)
    return steady


def _knots(legs: Legs[Missile], clock: Clock, steady: bool = False) -> Work[guidance.Knots]:
    """The steered and weaving paths of missiles that are alike."""
    limits, until = legs.setting(lambda missile: missile.max_acceleration), np.minimum(legs.until, clock.end)
    seconds = 0.0 if legs[0].actor.settings.plain else float((until - legs.time).max())
    if np.isnan(legs[0].arrival):
        sees, weaves = legs.setting(lambda missile: (missile.foresight > 0, missile.weave > 0)).T
        tick = guidance.LONG_TICK if sees[0] and not seconds else guidance.TICK
        knots = yield from guidance.pursuit(
            legs, limits * (1 - _WEAVE_RESERVE * weaves), until, tick, seconds
        )
        knots, _, alone = style.weave(legs, knots, np.where(sees, limits, _UNLIMITED))
        _note_cuts(legs, alone / _WEAVE_RESERVE)
        return knots
    knots = yield from guidance.timed(
        legs, limits, np.ones(len(legs)) if steady else guidance.step_counts(legs), seconds
    )
    if not seconds:
        return knots
    # Half of what is spare is left for going round obstacles.
    kept = np.minimum(guidance.needed(legs), limits) / 2
    avoids = legs.setting(lambda missile: missile.clearance > 0)
    knots, both, _ = style.weave(legs, knots, np.where(avoids, limits / 2 + kept, limits))
    _note_cuts(legs, np.where(avoids & (both > 0), 2 * (both - kept), both))
    return knots


def _note_cuts(legs: Legs[Missile], needs: Array) -> None:
    for leg, need in zip(legs, needs.tolist(), strict=True):
        leg.sway_needs = need
