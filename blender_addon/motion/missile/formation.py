"""Following: an aircraft flies where its leader was, and joins that place along a quintic."""

import numpy as np

from ..core.view import View
from ..flight.leg import Legs
from ..numeric.spline import Spline, Splines
from ..numeric.vectors import Array, dot, length, normalize
from ..tolerances import TINY
from .guidance import LONG_TICK, Knots
from .settings import Missile

_QUICKEST = 1.0  # The fewest seconds in which an aircraft joins.
_EFFORT = 0.25  # The fraction of its Max Acceleration with which it joins.
_PEAKS = 5.8, 3.9  # The peak acceleration of a join of one second, for each unit of distance and of speed.
# A join from ahead lasts this many times the leader's time to there, or it would reverse.
_DROPPING_BACK = 2.5
_MOVING = 1e-3  # The speed below which a leader is taken to stand.


def knots(legs: Legs[Missile], view: View) -> Knots:
    count = int((legs.arrival - legs.time).max() / LONG_TICK) + 3
    seconds = np.arange(count) * LONG_TICK
    places = _places(legs, seconds, view)
    velocities = np.gradient(places, LONG_TICK, axis=1)
    speeds = length(velocities[:, 0])
    # One that takes over from its own motion keeps that. Any other sets off as fast as its leader.
    is_under_way = legs.gather(lambda leg: bool(leg.actor.state or leg.actor.settings.ignition))
    launch = np.where(
        is_under_way[:, None], legs.velocity, normalize(legs.velocity, legs.nose) * speeds[:, None]
    )
    gap = legs.location - places[:, 0]
    slip = launch - velocities[:, 0]

    effort = np.maximum(legs.setting(lambda missile: missile.max_acceleration) * _EFFORT, TINY)
    lead = dot(gap, velocities[:, 0]) / np.maximum(speeds, _MOVING) ** 2
    needs = (
        np.sqrt(_PEAKS[0] * length(gap) / effort),
        _PEAKS[1] * length(slip) / effort,
        lead * _DROPPING_BACK,
    )
    lasts = np.max(needs, axis=0).clip(_QUICKEST)[:, None]
    done = np.minimum(seconds[: int(lasts.max().clip(max=seconds[-1]) / LONG_TICK) + 1] / lasts, 1)
    left = 1 - done
    # The quintic Hermite terms of the first place and the first velocity, and their slopes.
    terms = left**3 * (1 + 3 * done + 6 * done**2), left**3 * done * (1 + 3 * done) * lasts
    slopes = -30 * (left * done) ** 2 / lasts, left**2 * (1 + 2 * done - 15 * done**2)
    for values, (of_gap, of_slip) in (places, terms), (velocities, slopes):
        values[:, : done.shape[1]] += of_gap[..., None] * gap[:, None] + of_slip[..., None] * slip[:, None]
    return Knots(np.full(len(legs), LONG_TICK), places, velocities)


def _places(legs: Legs[Missile], seconds: Array, view: View) -> Array:
    """Returns where each aircraft belongs, at some seconds since its launch.

    Before its leader has set off and after that is gone, the leader's path is taken to go straight on.
    """
    leaders = [view.target(leg.actor.target, on_surface=False) for leg in legs]
    motions = [view.poses.motion(leader.node) for leader in leaders]
    offsets = legs.setting(lambda missile: missile.aim_offset)
    table = Splines(list(map(_carrying, motions, offsets)))
    rows = np.arange(len(legs))
    times = (legs.time - legs.setting(lambda missile: missile.follow_time))[:, None] + seconds
    since = np.minimum([_sets_off(motion) for motion in motions], legs.time)
    until = np.array([min(leader.until, view.death(leader.name), view.clock.end) for leader in leaders])
    until = np.maximum(until, since + LONG_TICK)
    ends = np.array([since, since + LONG_TICK, until - LONG_TICK, until])
    first, second, last_but_one, last = table.at(np.tile(rows, 4), ends.ravel()).reshape(4, -1, 3)
    within = times.clip(since[:, None], until[:, None])
    beyond = ((times - within) / LONG_TICK)[..., None]
    places = table.at(rows.repeat(len(seconds)), within.ravel()).reshape(*times.shape, 3)
    return places + beyond * np.where(beyond < 0, (second - first)[:, None], (last - last_but_one)[:, None])


def _carrying(motion: Spline, offset: Array) -> Spline:
    """Returns the path of a point at an offset along a node's axes, whatever its scale."""
    scale = length(motion.pieces[0, 0, :, :3].T)
    return motion.following(offset / np.maximum(scale, TINY))


def _sets_off(motion: Spline) -> float:
    """Returns the time at which a node first moves, of those that were read."""
    moves = length(motion.pieces[:, 1:, :, 3]).sum(axis=1) > _MOVING * motion.spans
    return float(motion.times[moves.argmax()])
