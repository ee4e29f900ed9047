"""What would get a throw round its planet, where its laps fail."""

import math
from dataclasses import replace

import numpy as np

from .. import causes
from ..causes import Cause
from ..collision.world import CollisionFilter
from ..core.clock import Clock
from ..core.view import View
from ..flight.leg import Leg, Legs
from ..flight.settings import GRACE
from ..flight.solver import FlightSolver
from ..numeric.vectors import Array, length, normalize
from ..tolerances import FAR
from ..work import Work
from .arcs import aim_of, plan
from .ballistics import orbit
from .settings import Throw

# Flight times are tried from the first of these to the second, in circular orbits for each lap and beside.
_QUICKEST, _SLOWEST, _EXTRA = 0.4, 2, 0.8
_TRIES = 60
_TENTH = 0.1  # Seconds. Times are offered in tenths, which can be typed.
_NEIGHBORS = np.arange(-5, 6) / 10  # Seconds. The times that work may be few, and lie round the best.
_DEEP = 0.7  # Of the launch's height over the center. A flight that dives deeper needs no sweep.
_WHOLE = 0.9  # Of its time. A hit that comes sooner has not made all its laps.
_HIGHER = 0.1  # Another Start Frame is worth naming if it gains this much height.
_MOST_RANGES = 3  # In one message.


def why_no_lap(leg: Leg[Throw], solver: FlightSolver) -> Work[Cause]:
    view, planet = solver.view, leg.actor.planet
    if not (buried := _is_buried(leg, view)):
        runs, longest = yield from _flight_times(leg, solver)
        if runs:
            return _wrong_time(leg, runs, view.clock)
        if leg.time + longest > view.clock.end:
            return causes.LapOutlastsScene(planet, math.ceil((leg.time + longest) * view.clock.fps))
    # Under a Hit Frame, another start would shorten the flight.
    if leg.actor.settings.hit_time is not None or (frame := _higher_start(leg, view)) is None:
        return causes.LapTooLow(planet, buried)
    return causes.LapHigherLater(value=frame, planet=planet, buried=buried)


def _is_buried(leg: Leg[Throw], view: View) -> bool:
    planet, time = leg.actor.planet, np.array([leg.time])
    up = normalize(leg.location - view.planet_center(planet).at(time))
    masks = view.world.masks([CollisionFilter(meets=view.hierarchy.parts(planet), scenery=False)])
    return bool(
        view.world.ray_cast(leg.location[None], leg.location + up * FAR, time, masks).collider[0] >= 0
    )


def _higher_start(leg: Leg[Throw], view: View) -> int | None:
    """Whatever carries it may hold it higher at another time that leaves room for as long a flight."""
    clock = view.clock
    frames = clock.whole_frames(clock.begin, clock.end - (leg.arrival - leg.time))[1:]
    times = np.append(leg.time, frames / clock.fps)
    held = view.poses.carried(leg.actor.name, times)[..., 3]
    heights = length(held - view.planet_center(leg.actor.planet).at(times))
    return int(frames[heights.argmax() - 1]) if heights.max() > heights[0] + _HIGHER else None


def _flight_times(leg: Leg[Throw], solver: FlightSolver) -> Work[tuple[list[Array], float]]:
    """Runs of flight times at which a throw gets round its planet to its target.

    Only those within the scene can be tried, so this also gives the longest that seems worth a try.
    """
    view, laps = solver.view, leg.actor.settings.laps
    aim = aim_of(Legs([leg]), view)
    radius = float(length(leg.location - aim.gravity.centers(aim.time)[0]))

    def lowest(seconds: Array) -> Array:
        return aim.take(np.zeros(len(seconds), int)).by_time(seconds, exactly=False)[1]

    orbits = np.linspace(_QUICKEST * laps, _SLOWEST * laps + _EXTRA, _TRIES)
    seconds = np.unique(np.round(orbit(leg.actor.pull, radius)[1] * orbits, 1).clip(_TENTH))
    best = seconds[np.nan_to_num(lowest(seconds)).argmax()]
    seconds = np.union1d(seconds, np.round(best + _NEIGHBORS, 1).clip(_TENTH))
    hopeful = seconds[lowest(seconds) > _DEEP * radius]
    works = hopeful[leg.time + hopeful <= view.clock.end]
    if tries := Legs(
        replace(leg, arrival=leg.time + each, until=leg.time + each + GRACE, armed=leg.time + each / 2)
        for each in works
    ):
        flown = yield from solver.fly(tries, (yield from plan(tries, view)))
        works = works[flown.on_target & (flown.contacts.time > leg.time + _WHOLE * works)]
    runs = np.split(works, np.flatnonzero(np.diff(np.searchsorted(seconds, works)) > 1) + 1)
    return [run for run in runs if len(run)], hopeful.max(initial=0)


def _wrong_time(leg: Leg[Throw], runs: list[Array], clock: Clock) -> Cause:
    """Offers the middle of the longest run, in whichever setting decides the throw's time."""
    runs, planet = runs[:_MOST_RANGES], leg.actor.planet
    if leg.actor.settings.hit_time is not None:
        frames = [np.rint((leg.time + run) * clock.fps).astype(int) for run in runs]
        return causes.WrongLapFrame(_middle(frames), planet, _ranges(frames))
    return causes.WrongLapTime(_middle(runs), planet, _ranges(runs))


def _middle(runs: list[Array]) -> float:
    longest = max(runs, key=len)
    return longest[len(longest) // 2].item()


def _ranges(runs: list[Array]) -> tuple[tuple[float, float], ...]:
    return tuple((run[0].item(), run[-1].item()) for run in runs)
