"""Why a throw is off schedule, or misses."""

from dataclasses import replace

import numpy as np

from ..causes import Cause
from ..causes import throw as causes
from ..causes.flight import Scattered
from ..core.actor import Outcome
from ..core.gravity import Gravity
from ..core.notes import Handover
from ..core.view import View
from ..flight.ballistics import TICK
from ..flight.leg import Leg, Legs
from ..flight.misses import Score
from ..flight.recorder import FlightRecorder
from ..flight.solver import Flights, FlightSolver
from ..numeric.vectors import dot
from ..work import Work
from .laps import why_no_lap
from .launching import aim_by_apex, fly_tumbling
from .settings import Launch, Throw

_OTHER_HEIGHTS = np.geomspace(1 / 40, 10, 32)  # The apexes that are tried, as multiples of the throw's own.
_SPARSER = 5  # Among irregular planets each apex takes a search, so only every fifth is tried.
_OVERHEAD = -0.5  # The cosine with up, below which a face is a ceiling.


def check(flights: Flights[Throw], recorder: FlightRecorder[Throw], solver: FlightSolver) -> Work[None]:
    """Warns about throws that are early, fail to get round their planet, or are stopped short of an apex."""
    found: dict[str, Cause | None] = {}  # A search is long, and one answer does for a salvo.
    clock = solver.view.clock
    for row, leg in enumerate(flights.legs):
        actor = leg.actor
        throw = actor.settings
        hit = flights.on_target[row]
        if hit and leg.is_early(flights.contacts.time[row], clock):
            frame = round(clock.frame(flights.contacts.time[row]), 1)
            recorder.outcome(leg).warn(causes.TouchesEarly(throw.hit_time is not None, frame))
        if hit or actor.is_scattered:
            continue
        if actor.model not in found:
            if throw.laps and leg.is_timed and any(planet.pull for planet in actor.planets):
                found[actor.model] = yield from why_no_lap(leg, solver)
            elif throw.launch is Launch.APEX and not throw.aim_offset.any():
                found[actor.model] = yield from _why_no_lob(flights, row, solver)
        if cause := found.get(actor.model):
            recorder.score(leg).cause = cause
            if not (isinstance(cause, causes.ApexFails) and throw.bounces):  # A bounce may yet hit.
                recorder.outcome(leg).warn(cause)


def _why_no_lob(flights: Flights[Throw], row: int, solver: FlightSolver) -> Work[Cause | None]:
    """Tries other heights, and offers the nearest that works."""
    leg = flights.legs[row]
    view = solver.view
    contacts = flights.contacts
    if contacts.collider[row] < 0:
        return None
    apex = leg.actor.settings.apex
    obstacle = view.whole(view.world.name(contacts.collider[row]))
    gravity = Gravity([leg.actor], view)
    others = _OTHER_HEIGHTS[:: _SPARSER if gravity.is_irregular[0] else 1]
    apexes = np.unique([view.round_up(height) for height in apex * others])
    tries = Legs(replace(leg) for _ in apexes)
    yield from aim_by_apex(tries, apexes, solver)
    works = apexes[(yield from fly_tumbling(tries, solver)).on_target]
    up = gravity.ups(contacts.point[[row]], contacts.time[[row]])[0]
    is_ceiling = bool(dot(contacts.normal[row], up) < _OVERHEAD)
    if not len(works):
        return causes.NoApexClears(obstacle, is_ceiling)
    value = float(works[np.abs(np.log(works / apex)).argmin()])
    return causes.ApexBlocked(value=value, obstacle=obstacle, is_ceiling=is_ceiling)


def explain(leg: Leg[Throw], score: Score, outcome: Outcome, view: View) -> Cause:
    """Returns why a throw has missed."""
    obstacle = score.obstacle
    miss = score.miss
    assert miss
    throw = leg.actor.settings
    if not throw.launch.is_aimed:
        return causes.NotAimed()
    if leg.actor.is_scattered and leg.actor.spawn:
        return Scattered()
    if leg.actor.is_fired:
        return causes.ShotAstray(obstacle)
    by_frame = throw.hit_time is not None
    is_planet = obstacle in leg.actor.planet_names()
    if obstacle and Handover in outcome.notes and miss.gap < leg.body.reach:
        return causes.NeighborFirst(obstacle)
    if obstacle and throw.timed:
        return causes.TimedArcBlocked(by_frame, obstacle, is_planet)
    if obstacle and throw.launch is Launch.APEX:
        return causes.NoApexClears(obstacle, is_ceiling=False)
    if obstacle:
        return causes.ArcBlocked(obstacle, is_planet)
    if miss.time >= leg.until - TICK:
        return causes.ThrowExpires()
    return causes.NoArcInTime(by_frame) if throw.timed else causes.NoArc()
