"""Searches for a flight time or a start that gets a throw round its planet, where its laps fail."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from ..causes import Cause
from ..causes import throw as causes
from ..collision.world import CollisionFilter
from ..core.time_map import Clock
from ..core.view import View
from ..flight.ballistics import TICK, orbit
from ..flight.leg import Leg, Legs, launch
from ..flight.settings import GRACE
from ..flight.solver import FlightSolver
from ..numeric.vectors import Array, argmin_by, length, normalize
from ..tolerances import FAR
from ..work import Work
from .arcs import aim_of, arm, gravity_of, plan
from .settings import Throw

_QUICKEST = 0.4  # The shortest flight time that is tried, in periods of a circular orbit for each lap.
_SLOWEST = 2  # The longest, in the same unit.
_EXTRA = 0.8  # Periods added to the longest, for the rest of the distance to the target.
_TRIES = 60
_TENTH = 0.1  # Seconds. Times are offered in tenths, which can be typed.
_NEIGHBORS = np.arange(-5, 6) / 10  # Seconds. The times that work may be few, and lie round the best.
_DEEP = 0.7  # A flight that dives below this fraction of its launch radius fails without a sweep.
_STARTS = 72  # How many Start Frames are tried.
_FIRST_STARTS = 12  # How many of those are in the first batch.
_RETIMED = 2  # How many of them are tried with other flight times too.
_DIGITS = 2  # Heights that agree to this many decimals are equally good, and the nearer frame wins.
_ROUGH_STEPS = 64
_ALOFT = slice(2, -2)  # The knots of a rough path that must be above the ground.
_MOST_RANGES = 3  # The most ranges of times in one message.


def why_no_lap(leg: Leg[Throw], solver: FlightSolver) -> Work[Cause]:
    """Returns a cause that offers another flight time, or else another start. Each offer has been flown."""
    view = solver.view
    planet = gravity_of(Legs([leg]), view).planet(0).name
    buried = bool(_is_underground(leg.location[None], np.array([leg.time]), planet, view)[0])
    longest = 0.0
    if not buried:
        runs, longest = yield from _flight_times(leg, solver)
        if runs:
            return _wrong_time(leg, planet, runs, view.clock)
    starts = _other_starts(leg, planet, view)
    for batch in starts[:_FIRST_STARTS], starts[_FIRST_STARTS:]:
        works = yield from _get_round(Legs(batch), solver)
        if works.any():
            frame = round(view.clock.frame(batch[works.argmax()].time))
            return causes.LapHigherLater(value=frame, planet=planet, buried=buried)
    if leg.time + longest > view.clock.end:
        return causes.LapOutlastsScene(planet, math.ceil(view.clock.frame(leg.time + longest)))
    for start in starts[:_RETIMED]:
        runs, _ = yield from _flight_times(start, solver)
        if runs:
            then = _wrong_time(start, planet, runs, view.clock)
            frame = round(view.clock.frame(start.time))
            return causes.LapRetimedLater(value=frame, planet=planet, buried=buried, then=then)
    return causes.LapTooLow(planet, buried)


def _is_underground(points: Array, times: Array, planet: str, view: View) -> Array:
    up = normalize(points - view.planet_center(planet).at(times))
    masks = view.world.masks([CollisionFilter(meets=view.shapes.core(planet), scenery=False)])
    hits = view.world.ray_cast(points, points + up * FAR, times, masks.take(np.zeros(len(times), int)))
    return hits.collider >= 0


def _other_starts(leg: Leg[Throw], planet: str, view: View) -> Legs[Throw]:
    """Returns a leg for each span of frames, from where the body is held highest. The highest come first."""
    actor = leg.actor
    clock = view.clock
    if actor.settings.hit_time is None:
        latest = clock.end - (leg.arrival - leg.time)
    else:
        latest = min(leg.arrival, clock.end) - TICK
    frames = clock.whole_frames(clock.begin, latest)[1:-1]
    times = clock.time(frames[frames != clock.frame(leg.time)])
    target_moves = leg.target and leg.target.path.moves
    if actor.spawn or actor.state or not len(times) or (view.poses.is_still(actor.name) and not target_moves):
        return Legs()
    held = view.poses.carried(actor.name, times)[..., 3]
    heights = length(held - view.planet_center(planet).at(times)).round(_DIGITS)
    picks = argmin_by(np.arange(len(times)) * _STARTS // len(times), -heights)
    picks = picks[np.lexsort((np.abs(times[picks] - leg.time), -heights[picks]))]
    starts = launch([replace(actor, start=time) for time in times[picks].tolist()], view)
    for start in starts:
        start.body = leg.body
        start.spin = leg.spin
    return starts.take(np.flatnonzero(~_is_underground(starts.location, starts.time, planet, view)))


def _get_round(legs: Legs[Throw], solver: FlightSolver) -> Work[Array]:
    """Returns which legs make their laps and hit on time. Most fail, which a rough path shows cheaply."""
    view = solver.view
    works = np.zeros(len(legs), bool)
    if not legs:
        return works
    aim = aim_of(legs, view)
    seconds = legs.arrival - legs.time
    velocity, lowest = aim.roughly(seconds)
    yield None
    if len(rows := np.flatnonzero(lowest > 0)):
        step = seconds[rows] / _ROUGH_STEPS
        knots, _ = aim.launches.take(rows).fall(velocity[rows], step, _ROUGH_STEPS)
        times = (legs.time[rows, None] + step[:, None] * np.arange(_ROUGH_STEPS + 1))[:, _ALOFT]
        planet = aim.launches.gravity.planet(0).name
        sunk = _is_underground(knots[:, _ALOFT].reshape(-1, 3), times.ravel(), planet, view)
        rows = rows[~sunk.reshape(times.shape).any(axis=1)]
    if tries := Legs(arm(replace(leg)) for leg in legs.take(rows)):
        flown = yield from solver.fly_on_time(tries, partial(plan, view=view))
        earliest = tries.arrival - view.clock.frame_length(tries.arrival) / 2
        works[rows] = flown.on_target & (flown.contacts.time > earliest)
    return works


def _flight_times(leg: Leg[Throw], solver: FlightSolver) -> Work[tuple[list[Array], float]]:
    """Returns the runs of flight times at which a throw gets round its planet to its target.

    Only times within the scene can be tried, so this also returns the longest that seems worth a try.
    """
    view = solver.view
    laps = abs(leg.actor.settings.laps)
    aim = aim_of(Legs([leg]), view)
    gravity = aim.launches.gravity
    radius = float(length(leg.location - gravity.centers(aim.launches.time)[0]))

    def lowest(seconds: Array) -> Array:
        return aim.take(np.zeros(len(seconds), int)).roughly(seconds)[1]

    orbits = np.linspace(_QUICKEST * laps, _SLOWEST * laps + _EXTRA, _TRIES)
    seconds = np.unique(np.round(orbit(gravity.planet(0).pull, radius)[1] * orbits, 1).clip(_TENTH))
    depths = np.nan_to_num(lowest(seconds))
    yield None
    promising = seconds[depths > _DEEP * radius]
    neighbors = np.setdiff1d(np.round(seconds[depths.argmax()] + _NEIGHBORS, 1).clip(_TENTH), seconds)
    if len(neighbors):
        promising = np.union1d(promising, neighbors[lowest(neighbors) > _DEEP * radius])
    seconds = np.union1d(seconds, neighbors)
    yield None
    works = promising[leg.time + promising <= view.clock.end]
    tries = Legs(replace(leg, arrival=arrival, until=arrival + GRACE) for arrival in leg.time + works)
    works = works[(yield from _get_round(tries, solver))]
    runs = np.split(works, np.flatnonzero(np.diff(np.searchsorted(seconds, works)) > 1) + 1)
    return [run for run in runs if len(run)], promising.max(initial=0)


def _wrong_time(leg: Leg[Throw], planet: str, runs: list[Array], clock: Clock) -> causes.WrongLapTime:
    """Offers the middle of the longest run, in whichever setting decides the throw's time."""
    by_frame = leg.actor.settings.hit_time is not None
    runs = [np.rint(clock.frames(leg.time + r)).astype(int) if by_frame else r for r in runs[:_MOST_RANGES]]
    longest = max(runs, key=len)
    ranges = tuple((run[0].item(), run[-1].item()) for run in runs)
    cause = causes.WrongLapFrame if by_frame else causes.WrongLapTime
    return cause(longest[len(longest) // 2].item(), planet, ranges)
