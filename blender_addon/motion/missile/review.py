"""Why a missile is off schedule, or misses."""

import numpy as np

from ..causes import Cause
from ..causes import missile as causes
from ..causes.flight import AimedAside, Scattered
from ..core.actor import Outcome
from ..core.notes import Waypoints
from ..core.view import View
from ..flight.leg import Leg, Legs
from ..flight.misses import Score
from ..flight.paths import peak_acceleration
from ..flight.recorder import FlightRecorder
from ..flight.solver import ON_TIME, Flights
from ..numeric.vectors import Array
from ..work import Work
from . import courses, guidance
from .settings import Missile

_PUNCTUAL = 4 * ON_TIME  # Seconds. The aim may stop a little short of its goal, and nobody can see that.
_MARGIN = 1.01  # On what a course needs, since a higher limit may widen its weave and so move its aim.
_OVER = 1 + 1e-6  # Of the limit. A need that is less is only rounding.


class Review:
    """Warns about flights as they are flown, and notes the causes of the misses that it can foresee."""

    def __init__(self, recorder: FlightRecorder[Missile], view: View) -> None:
        self._recorder, self._view = recorder, view

    def too_sharp(self, legs: Legs[Missile]) -> Array:
        """The rows of those whose courses need more than their limits."""
        rows = np.flatnonzero(legs.each(lambda leg: leg.course is not None))
        some = legs.take(rows)
        needs, marks = courses.needs(some)
        sharp = np.flatnonzero(needs > some.setting(lambda missile: missile.max_acceleration) * _OVER)
        for row in sharp.tolist():
            leg, need = some[row], self._view.round_up(needs[row] * _MARGIN)
            self._recorder.score(leg).cause = cause = causes.TurnTooSharp(need, marks[row])
            self._recorder.outcome(leg).warn(cause)
        return rows[sharp]

    def check_schedule(self, flights: Flights[Missile]) -> Work[None]:
        for leg in flights.legs:
            if not leg.target:
                self._warn(leg, causes.FliesStraight())
        arrival, time = flights.legs.arrival, flights.contacts.time
        punctual = flights.on_target & (np.abs(time - arrival) <= _PUNCTUAL)
        if len(rows := np.flatnonzero(np.isfinite(arrival) & ~punctual)):
            legs, hits = flights.legs.take(rows), np.where(flights.on_target, time, np.inf)[rows]
            for leg, hit, need in zip(legs, hits, (yield from _demands(legs)), strict=True):
                if leg.course:
                    self._off_course(leg, hit)
                elif leg.actor.settings.foresight:
                    self._off_schedule(leg, hit, need)
        for leg in flights.legs:
            if leg.sway_needs and not self._recorder.score(leg).cause:
                self._recorder.outcome(leg).warn(causes.WeaveCut(self._view.round_up(leg.sway_needs)))

    def _warn(self, leg: Leg[Missile], cause: Cause) -> None:
        if not leg.actor.is_fired:  # A turret sums up the misses of its shots.
            self._recorder.outcome(leg).warn(cause)

    def _off_course(self, leg: Leg[Missile], hit: float) -> None:
        assert leg.course
        if leg.is_early(hit, self._view.clock) and not leg.is_strained:
            mark = leg.course.names[leg.course.times.searchsorted(hit)]
            self._warn(leg, causes.RouteIntoTarget(round(self._view.clock.frame(hit), 1), mark))

    def _off_schedule(self, leg: Leg[Missile], hit: float, need: float) -> None:
        clock = self._view.clock
        if hit >= leg.arrival and need > leg.actor.settings.max_acceleration * _OVER:
            self._recorder.score(leg).cause = cause = causes.TooLittleAcceleration(self._view.round_up(need))
            self._warn(leg, cause)
        elif leg.is_early(hit, clock):
            self._warn(leg, causes.LaunchedIntoTarget(round(clock.frame(hit), 1)))


def explain(leg: Leg[Missile], score: Score, outcome: Outcome, view: View) -> Cause:
    """Returns why a missile has missed."""
    obstacle = score.obstacle
    miss = score.miss
    assert miss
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
    if missile.aim_offset.any():
        return AimedAside(obstacle)
    if obstacle and not missile.timed:
        return causes.PursuitBlocked(obstacle)
    if obstacle:
        return causes.NoWayRound(obstacle) if missile.clearance else causes.NeedsClearance(obstacle)
    if not missile.foresight:
        return causes.NoForesight(missile.timed)
    if missile.timed:
        return causes.ShortForesight()
    return causes.PursuitExpires() if miss.time >= leg.until - guidance.TICK else causes.Outrun()


def _demands(legs: Legs[Missile]) -> Work[Array]:
    """The greatest acceleration that each timed missile would use if it had no limit."""
    demands, sight = guidance.needed(legs), legs.setting(lambda missile: missile.foresight)
    if len(rows := np.flatnonzero((sight > 0) & (sight < legs.arrival - legs.time))):
        some = legs.take(rows)
        free = yield from guidance.timed(some, np.full(len(rows), np.inf), guidance.step_counts(some), 0.0)
        demands[rows] = peak_acceleration(free.velocities, free.step)
    return demands
