"""Why a missile is off schedule, or misses."""

import numpy as np

from ..causes import Cause
from ..causes import missile as causes
from ..causes.flight import Scattered
from ..core.actor import Outcome
from ..core.notes import Waypoints
from ..core.view import View
from ..flight.leg import Leg, Legs
from ..flight.misses import Score
from ..flight.paths import peak_acceleration
from ..flight.recorder import FlightRecorder
from ..flight.solver import ON_TIME, Flights
from ..numeric.vectors import Array, length
from ..work import Work
from . import courses, guidance
from .settings import Missile

_PUNCTUAL = 4 * ON_TIME  # Seconds. The aim may stop a little short of its goal, and nobody can see that.
_MARGIN = 1.01  # A factor on a course's need, since a higher limit may widen the weave and so move the aim.
_OVER = 1 + 1e-6  # A need that exceeds the limit by a smaller factor is only rounding.


def too_sharp(legs: Legs[Missile], recorder: FlightRecorder[Missile], view: View) -> Array:
    """Warns about the courses that need more acceleration than their limits, and returns their rows."""
    rows = np.flatnonzero(legs.gather(lambda leg: bool(leg.course and leg.target)))
    routed = legs.take(rows)
    peaks, marks = courses.peaks(routed)
    sharp = np.flatnonzero(peaks > routed.setting(lambda missile: missile.max_acceleration) * _OVER)
    for row in sharp.tolist():
        cause = causes.TurnTooSharp(view.round_up(peaks[row] * _MARGIN), marks[row])
        recorder.score(routed[row]).cause = cause
        recorder.outcome(routed[row]).warn(cause)
    return rows[sharp]


def check_schedule(flights: Flights[Missile], recorder: FlightRecorder[Missile], view: View) -> Work[None]:
    """Warns about flights that have no target, are early or late, or weave less than they should."""

    def warn(leg: Leg[Missile], cause: Cause) -> None:
        if not leg.actor.is_fired:  # A turret sums up the misses of its shots.
            recorder.outcome(leg).warn(cause)

    for leg in flights.legs:
        if not (leg.target or leg.actor.settings.guidance.is_aircraft):
            warn(leg, causes.FliesStraight())
    arrival = np.where(flights.legs.has_target, flights.legs.arrival, np.nan)
    hits = np.where(flights.on_target, flights.contacts.time, np.inf)
    if len(rows := np.flatnonzero(np.abs(hits - arrival) > _PUNCTUAL)):  # Only a timed leg has an arrival.
        legs = flights.legs.take(rows)
        for leg, hit, need in zip(legs, hits[rows], (yield from _demands(legs)), strict=True):
            missile = leg.actor.settings
            is_early = leg.is_early(hit, view.clock)
            if leg.course:
                if is_early and not leg.is_strained:
                    mark = leg.course.names[leg.course.times.searchsorted(hit)]
                    warn(leg, causes.RouteIntoTarget(round(view.clock.frame(hit), 1), mark))
            elif missile.foresight and is_early:
                warn(leg, causes.LaunchedIntoTarget(round(view.clock.frame(hit), 1)))
            elif missile.foresight and hit >= leg.arrival and need > missile.max_acceleration * _OVER:
                recorder.score(leg).cause = cause = causes.TooLittleAcceleration(view.round_up(need))
                warn(leg, cause)
    for leg in flights.legs:
        if leg.weave_needs and not recorder.score(leg).cause:
            recorder.outcome(leg).warn(causes.WeaveCut(view.round_up(leg.weave_needs)))


def explain(leg: Leg[Missile], score: Score, outcome: Outcome, view: View) -> Cause:
    """Returns why a missile has missed."""
    assert score.miss
    obstacle = score.obstacle
    missile = leg.actor.settings
    if obstacle and outcome.ends < leg.time + missile.ignition:
        return causes.DropsOnto(obstacle)
    if obstacle in view.hierarchy.lineage(leg.actor.launcher or leg.actor.name):
        return causes.IntoLauncher(obstacle)
    if obstacle and missile.clearance and (waypoints := outcome.get(Waypoints)):
        nearest = min(waypoints, key=lambda waypoint: abs(waypoint.time - outcome.ends))
        return causes.RouteBlocked(obstacle, nearest.mark)
    if leg.actor.is_scattered and leg.actor.spawn:
        return Scattered()
    if obstacle and not missile.timed:
        return causes.PursuitBlocked(obstacle)
    if obstacle:
        return causes.NoWayRound(obstacle) if missile.clearance else causes.NeedsClearance(obstacle)
    if not missile.foresight:
        return causes.NoForesight(missile.timed)
    if missile.timed:
        return causes.ShortForesight()
    return causes.PursuitExpires() if score.miss.time >= leg.until - guidance.TICK else causes.Outrun()


def _demands(legs: Legs[Missile]) -> Work[Array]:
    """Returns the greatest acceleration that each timed missile would use if it had no limit."""
    demands = length(guidance.steady_acceleration(legs))
    foresight = legs.setting(lambda missile: missile.foresight)
    if len(rows := np.flatnonzero((foresight > 0) & (foresight < legs.arrival - legs.time))):
        nearsighted = legs.take(rows)
        steps = guidance.step_counts(nearsighted)
        unlimited = yield from guidance.timed(nearsighted, np.full(len(rows), np.inf), steps, 0.0)
        demands[rows] = peak_acceleration(unlimited.velocities, unlimited.step)
    return demands
