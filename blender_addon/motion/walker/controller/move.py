"""One move of walkers' solids: slide along walls, step up, give way if squeezed, and settle on the ground."""

from typing import NamedTuple

import numpy as np

from ...numeric.tables import put, take
from ...numeric.vectors import UP, Array, clamp_length, length
from .cast import Cast
from .footing import Footing, has_tread, settle
from .slide import DesiredMove, Slide, follow_ground, slide
from .solid import Solids
from .surroundings import Surroundings

# A body that has no room tries these scales of itself in turn, so as to stay on its side of what squeezes it.
_SQUEEZES = 0.75, 0.5, 0.25, 0.1, 0.02
_FINE = 1 / 8  # A move no longer than this part of a walker's step or radius meets one thing at a time.


class Move(NamedTuple):
    slide: Slide
    footing: Footing
    near_obstacle: Array
    squeezer: Array
    """The collider that leaves the walker too little room, or -1."""


def advance(around: Surroundings, desired: DesiredMove) -> Move:
    """Returns as much of each desired move as the surroundings allow. Most walkers only follow the ground."""
    count = len(around)
    end, on_ground, slope = follow_ground(around, desired, desired.move[:, :2])
    slope = np.where(on_ground[:, None], slope, desired.slope)
    around = around.without_seams(end, slope).without_buried(end, slope)

    slid = Slide.unhindered(end, desired.turn)
    squeezer = np.full(count, -1)
    near_obstacle = np.zeros(count, bool)
    near = around.overlapping(np.zeros((count, 3)), end, around.is_obstacle)
    near_obstacle[around.triangles.walker[near]] = True
    if len(rows := np.flatnonzero(near_obstacle)):
        hindered, squeezer[rows] = _slide_or_give_way(around.take(rows), take(desired, rows))
        put(slid, rows, hindered)
    move = Move(slid, settle(around, desired, slid), near_obstacle, squeezer)

    stopped = desired.grounded & (slid.wall.collider >= 0)
    if stopped.any():
        is_low = slid.wall.tops[:, 0] <= _highest_step(around.solids, desired)
        is_low |= has_tread(around, slid.wall.point, slid.wall.normal)
        if len(rows := np.flatnonzero(stopped & is_low)):
            _step_up(around.take(rows), take(desired, rows), move, rows)
    shortest = _FINE * np.maximum(around.solids.step, around.solids.radius)
    slid.needs_substep[:] &= length(desired.move) > shortest
    return move


def _slide_or_give_way(around: Surroundings, desired: DesiredMove) -> tuple[Slide, Array]:
    """Returns each walker's slide, and what squeezes it.

    A walker makes its whole move if it has room, or else the move without the turn, or else none of its own.
    """
    count = len(around)
    cast = around.cast_through_span(np.zeros((count, 3)))
    desired = desired._replace(move=desired.move + cast.depenetration(count))
    slid = slide(around, cast, desired, np.ones(count, bool))
    if slid.found.all():
        return slid, np.full(count, -1)

    straight = desired._replace(turn=np.zeros(count))
    _retry(around, cast, straight, slid, ~slid.found & (desired.turn != 0))
    # A walker that cannot fall is wedged between steep faces, and stands on those.
    wedged = ~(slid.found | slid.needs_substep | desired.grounded) & (desired.move[:, 2] < 0)
    _retry(around, cast, straight._replace(move=desired.move * (1 - UP)), slid, wedged)
    slid.lifted[wedged] = True
    passive = straight._replace(move=np.zeros((count, 3)))
    slid.stalled[~slid.found] = True
    _retry(around, cast, passive, slid, ~slid.found)
    squeezer = np.where(slid.found, -1, slid.wall.collider)
    for scale in _SQUEEZES:
        if not slid.found.all():
            cast.shrink(scale)
            _retry(around, cast, passive, slid, ~slid.found)
    slid.move[~slid.found] = 0
    slid.turn[~slid.found] = 0
    return slid, squeezer


def _retry(around: Surroundings, cast: Cast, desired: DesiredMove, slid: Slide, who: Array) -> None:
    """Tries another move for the walkers in the mask `who`. The slide keeps the wall of the first try."""
    if who.any():
        again = slide(around, cast, desired, who)
        rows = np.flatnonzero(who & again.found)
        slid.move[rows] = again.move[rows]
        slid.turn[rows] = again.turn[rows]
        slid.lifted[rows] = again.lifted[rows]
        slid.found[rows] = True


def _step_up(around: Surroundings, desired: DesiredMove, move: Move, rows: Array) -> None:
    """Changes the given rows of a move, where a walker gets further by rising first and coming down after."""
    slid = take(move.slide, rows)
    rise = _step_heights(around, desired, slid)
    rise[_without_headroom(around, rise)] = 0
    rises = rise > 0
    if not rises.any():
        return
    higher = slide(around, around.cast_through_span(UP * rise[:, None]), desired, rises, rise)
    gain = length((desired.move - slid.move)[:, :2]) - length((desired.move - higher.move)[:, :2])
    rises = rises & higher.found & ((gain > around.solids.slack * _FINE) | (higher.wall.collider < 0))
    if not rises.any():
        return
    footing = settle(around, desired, higher, stepping=True)
    # A walker that is stopped again on a higher level may be on stairs with treads shorter than its stride.
    is_higher = footing.support.height > slid.move[:, 2] + _FINE * around.solids.step
    higher.needs_substep[:] = (higher.wall.collider >= 0) & is_higher
    climbs = np.flatnonzero(rises & (footing.support.collider >= 0))
    put(move, rows[climbs], take(Move(higher, footing, rises, np.full(len(rows), -1)), climbs))


def _highest_step(solids: Solids, desired: DesiredMove) -> Array:
    """Returns the height that each walker can step up to. Uphill, it counts from where the move would end."""
    return solids.step + solids.slack + np.maximum(desired.move[:, 2], 0)


def _step_heights(around: Surroundings, desired: DesiredMove, slid: Slide) -> Array:
    """Returns the height of what stopped each walker, or of what its foot finds just past that, or 0."""
    solids = around.solids
    lowest = slid.wall.tops[:, 0]
    highest = _highest_step(solids, desired)
    heights = np.where(lowest <= highest, lowest, -np.inf)
    low = slid.move + clamp_length((desired.move - slid.move) * (1 - UP), solids.radius)
    high = low + UP * highest[:, None]
    if len(pairs := around.overlapping(low, high, around.is_obstacle)):
        cast = around.cast_at_instant(pairs, high, slid.turn)
        cast.can_meet &= cast.starts_apart
        hits = cast.sweep(low, slid.turn)
        reached = hits.point[:, 2] <= high[hits.walker, 2]
        np.maximum.at(heights, hits.walker[reached], hits.point[reached, 2])
    return np.maximum(heights + solids.slack, 0)


def _without_headroom(around: Surroundings, rise: Array) -> Array:
    """Returns the rows of the walkers that have no room to rise."""
    start = np.zeros((len(around), 3))
    end = UP * rise[:, None]
    rises = rise[around.triangles.walker]
    tops = around.triangles.before[..., 2].max(axis=1)
    pairs = around.overlapping(start, end, around.is_obstacle & (rises > 0) & (tops > rises))
    if not len(pairs):
        return pairs
    yaw = np.zeros(len(around))
    return around.cast_at_instant(pairs, start, yaw, at_end=False).sweep(end, yaw).walker
