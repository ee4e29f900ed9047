"""What would get a throw round its planet, where its laps fail."""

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

# Flight times are tried from the first of these to the second, in circular orbits for each lap and beside.
_QUICKEST, _SLOWEST, _EXTRA = 0.4, 2, 0.8
_TRIES = 60
_TENTH = 0.1  # Seconds. Times are offered in tenths, which can be typed.
_NEIGHBORS = np.arange(-5, 6) / 10  # Seconds. The times that work may be few, and lie round the best.
_DEEP = 0.7  # Of the launch's height over the center. A flight that dives deeper needs no sweep.
_STARTS, _FIRST_STARTS = 72, 12  # Start Frames that are tried, and of those the first batch.
_RETIMED = 2  # Of them, so many are tried with other flight times too.
_DIGITS = 2  # Heights that agree so far are as good, and the nearer frame wins.
_ROUGH_STEPS, _ALOFT = 64, slice(2, -2)  # Of a rough path, and the knots that must be above the ground.
_MOST_RANGES = 3  # In one message.


def why_no_lap(leg: Leg[Throw], solver: FlightSolver) -> Work[Cause]:
    """Another time if one works, and else another start. Whatever is offered has been flown."""
    view, planet = solver.view, gravity_of(Legs([leg]), solver.view).planet(0).name
    longest = 0.0
    if not (buried := bool(_is_under(leg.location[None], np.array([leg.time]), planet, view)[0])):
        runs, longest = yield from _flight_times(leg, solver)
        if runs:
            return _wrong_time(leg, planet, runs, view.clock)
    starts = _other_starts(leg, planet, view)
    for some in starts[:_FIRST_STARTS], starts[_FIRST_STARTS:]:
        if len(works := np.flatnonzero((yield from _get_round(Legs(some), solver)))):
            return causes.LapHigherLater(
                value=_frame(some[works[0]], view.clock), planet=planet, buried=buried
            )
    if leg.time + longest > view.clock.end:
        return causes.LapOutlastsScene(planet, math.ceil(view.clock.frame(leg.time + longest)))
    for start in starts[:_RETIMED]:
        if runs := (yield from _flight_times(start, solver))[0]:
            then = _wrong_time(start, planet, runs, view.clock)
            return causes.LapRetimedLater(
                value=_frame(start, view.clock), planet=planet, buried=buried, then=then
            )
    return causes.LapTooLow(planet, buried)


def _frame(leg: Leg[Throw], clock: Clock) -> int:
    return round(clock.frame(leg.time))


def _is_under(points: Array, times: Array, planet: str, view: View) -> Array:
    """Whether a planet's surface is over some points."""
    up = normalize(points - view.planet_center(planet).at(times))
    masks = view.world.masks([CollisionFilter(meets=view.shapes.core(planet), scenery=False)])
    return (
        view.world.ray_cast(points, points + up * FAR, times, masks.take(np.zeros(len(times), int))).collider
        >= 0
    )


def _other_starts(leg: Leg[Throw], planet: str, view: View) -> Legs[Throw]:
    """From each of some spans of frames, the start on which it is held highest. The highest come first."""
    actor, clock = leg.actor, view.clock
    latest = (
        clock.end - (leg.arrival - leg.time)
        if actor.settings.hit_time is None
        else min(leg.arrival, clock.end) - TICK
    )
    frames = clock.whole_frames(clock.begin, latest)[1:-1]
    times = clock.time(frames[frames != clock.frame(leg.time)])
    if (
        actor.spawn
        or not len(times)
        or (view.poses.is_still(actor.name) and not (leg.target and leg.target.path.moves))
    ):
        return Legs()
    held = view.poses.carried(actor.name, times)[..., 3]
    heights = length(held - view.planet_center(planet).at(times)).round(_DIGITS)
    picks = argmin_by(np.arange(len(times)) * _STARTS // len(times), -heights)
    picks = picks[np.lexsort((np.abs(times[picks] - leg.time), -heights[picks]))]
    starts = launch([replace(actor, start=time) for time in times[picks].tolist()], view)
    for start in starts:
        start.body, start.spin = leg.body, leg.spin
    return starts.take(np.flatnonzero(~_is_under(starts.location, starts.time, planet, view)))


def _get_round(legs: Legs[Throw], solver: FlightSolver) -> Work[Array]:
    """Which of some legs make their laps, and hit on time. Most fail, and a rough path shows that cheaply."""
    works, view = np.zeros(len(legs), bool), solver.view
    if not legs:
        return works
    aim, seconds = aim_of(legs, view), legs.arrival - legs.time
    velocity, lowest = aim.roughly(seconds)
    yield None
    if len(rows := np.flatnonzero(lowest > 0)):
        step = seconds[rows] / _ROUGH_STEPS
        knots, _ = aim.launches.take(rows).fall(velocity[rows], step, _ROUGH_STEPS)
        times = (legs.time[rows, None] + step[:, None] * np.arange(_ROUGH_STEPS + 1))[:, _ALOFT]
        planet = aim.launches.gravity.planet(0).name
        sunk = _is_under(knots[:, _ALOFT].reshape(-1, 3), times.ravel(), planet, view)
        rows = rows[~sunk.reshape(times.shape).any(axis=1)]
    if tries := Legs(arm(replace(leg)) for leg in legs.take(rows)):
        flown = yield from solver.fly_on_time(tries, partial(plan, view=view))
        works[rows] = flown.on_target & (
            flown.contacts.time > tries.arrival - view.clock.frame_length(tries.arrival) / 2
        )
    return works


def _flight_times(leg: Leg[Throw], solver: FlightSolver) -> Work[tuple[list[Array], float]]:
    """Runs of flight times at which a throw gets round its planet to its target.

    Only those within the scene can be tried, so this also gives the longest that seems worth a try.
    """
    view, laps = solver.view, leg.actor.settings.laps
    aim = aim_of(Legs([leg]), view)
    gravity = aim.launches.gravity
    radius = float(length(leg.location - gravity.centers(aim.launches.time)[0]))

    def lowest(seconds: Array) -> Array:
        return aim.take(np.zeros(len(seconds), int)).roughly(seconds)[1]

    orbits = np.linspace(_QUICKEST * laps, _SLOWEST * laps + _EXTRA, _TRIES)
    seconds = np.unique(np.round(orbit(gravity.planet(0).pull, radius)[1] * orbits, 1).clip(_TENTH))
    depths = np.nan_to_num(lowest(seconds))
    yield None
    more = np.setdiff1d(np.round(seconds[depths.argmax()] + _NEIGHBORS, 1).clip(_TENTH), seconds)
    hopeful = np.union1d(
        seconds[depths > _DEEP * radius], more[lowest(more) > _DEEP * radius] if len(more) else []
    )
    seconds = np.union1d(seconds, more)
    yield None
    works = hopeful[leg.time + hopeful <= view.clock.end]
    tries = Legs(replace(leg, arrival=leg.time + each, until=leg.time + each + GRACE) for each in works)
    works = works[(yield from _get_round(tries, solver))]
    runs = np.split(works, np.flatnonzero(np.diff(np.searchsorted(seconds, works)) > 1) + 1)
    return [run for run in runs if len(run)], hopeful.max(initial=0)


def _wrong_time(leg: Leg[Throw], planet: str, runs: list[Array], clock: Clock) -> causes.WrongLapTime:
    """Offers the middle of the longest run, in whichever setting decides the throw's time."""
    runs = runs[:_MOST_RANGES]
    if leg.actor.settings.hit_time is not None:
        frames = [np.rint(clock.frames(leg.time + run)).astype(int) for run in runs]
        return causes.WrongLapFrame(_middle(frames), planet, _ranges(frames))
    return causes.WrongLapTime(_middle(runs), planet, _ranges(runs))


def _middle(runs: list[Array]) -> float:
    longest = max(runs, key=len)
    return longest[len(longest) // 2].item()


def _ranges(runs: list[Array]) -> tuple[tuple[float, float], ...]:
    return tuple((run[0].item(), run[-1].item()) for run in runs)
