"""One move of some walkers' solids: slide along walls, step up, give way if squeezed, and settle."""

from typing import NamedTuple

import numpy as np

from ...numeric.tables import put, take
from ...numeric.vectors import UP, Array, clamp_length, length
from .cast import Cast
from .footing import Footing, has_tread, settle
from .slide import Slide, Wish, follow_ground, slide
from .solid import Solids
from .surroundings import Surroundings

# The sizes in which a body that has no room tries to stay on its side.
_SQUEEZES = 0.75, 0.5, 0.25, 0.1, 0.02
_FINE = 1 / 8  # Of its step or its radius. A move that is so short meets only one thing at a time.


class Move(NamedTuple):
    slide: Slide
    footing: Footing
    tight: Array
    """Whether any obstacle is near its way."""
    squeezer: Array
    """A collider that leaves it too little room, or -1."""


def advance(around: Surroundings, wish: Wish) -> Move:
    """Most walkers have nothing in their way, and only follow the ground."""
    count, solids = len(around), around.solids
    end, on_ground, slope = follow_ground(around, wish, wish.move[:, :2])
    slope = np.where(on_ground[:, None], slope, wish.slope)
    around = around.without_seams(end, slope).without_buried(end, slope)
    slid, tight, squeezer = Slide.unhindered(end, wish.turn), np.zeros(count, bool), np.full(count, -1)
    tight[around.triangles.walker[around.in_way(np.zeros((count, 3)), end, around.is_obstacle)]] = True
    if len(rows := np.flatnonzero(tight)):
        hindered, squeezer[rows] = _among_obstacles(around.take(rows), take(wish, rows))
        put(slid, rows, hindered)
    move = Move(slid, settle(around, wish, slid), tight, squeezer)
    if (stopped := wish.grounded & (slid.wall.collider >= 0)).any():
        stopped &= (slid.wall.tops[:, 0] <= _highest_step(solids, wish)) | has_tread(
            around, slid.wall.point, slid.wall.normal
        )
        if len(rows := np.flatnonzero(stopped)):
            _step_up(around.take(rows), take(wish, rows), move, rows)
    slid.hasty[:] &= length(wish.move) > _FINE * np.maximum(solids.step, solids.radius)
    return move


def _among_obstacles(around: Surroundings, wish: Wish) -> tuple[Slide, Array]:
    """Each does as much as it has room for: all of its wish, that without turning, or nothing of its own."""
    cast = around.obstacles(np.zeros((len(around), 3)))
    wish = wish._replace(move=wish.move + cast.ways_out(len(around)))
    slid = slide(around, cast, wish, np.ones(len(around), bool))
    straight = wish._replace(turn=np.zeros(len(around)))
    _retry(around, cast, straight, slid, ~slid.found & (wish.turn != 0))
    # One that cannot fall is wedged between steep faces, and stands on those.
    wedged = ~(slid.found | slid.hasty | wish.grounded) & (wish.move[:, 2] < 0)
    _retry(around, cast, straight._replace(move=wish.move * (1 - UP)), slid, wedged)
    slid.lifted[wedged] = True
    passive = straight._replace(move=np.zeros_like(wish.move))
    slid.stalled[~slid.found] = True
    _retry(around, cast, passive, slid, ~slid.found)
    squeezer = np.where(slid.found, -1, slid.wall.collider)
    for size in _SQUEEZES:
        if not slid.found.all():
            cast.shrink(size)
            _retry(around, cast, passive, slid, ~slid.found)
    slid.move[~slid.found], slid.turn[~slid.found] = 0, 0
    return slid, squeezer


def _retry(around: Surroundings, cast: Cast, wish: Wish, slid: Slide, who: Array) -> None:
    """What stopped the first try is still what stops the walker."""
    if who.any():
        again = slide(around, cast, wish, who)
        rows = np.flatnonzero(who & again.found)
        slid.move[rows], slid.turn[rows], slid.found[rows] = again.move[rows], again.turn[rows], True
        slid.lifted[rows] = again.lifted[rows]


def _step_up(around: Surroundings, wish: Wish, move: Move, rows: Array) -> None:
    """Changes some `rows` of a move, for those that get further by rising first and coming down after."""
    slid, slack = take(move.slide, rows), around.solids.slack
    rise = _step_heights(around, wish, slid)
    rise[_heads_hit(around, rise)] = 0
    if not (rises := rise > 0).any():
        return
    higher = slide(around, around.obstacles(UP * rise[:, None]), wish, rises, rise)
    gain = length((wish.move - slid.move)[:, :2]) - length((wish.move - higher.move)[:, :2])
    if not (rises := rises & higher.found & ((gain > slack * _FINE) | (higher.wall.collider < 0))).any():
        return
    footing = settle(around, wish, higher, stepping=True)
    # Stopped again on a higher level, it may be on stairs whose treads are shorter than its stride.
    higher.hasty[:] = (higher.wall.collider >= 0) & (
        footing.support.height > slid.move[:, 2] + _FINE * around.solids.step
    )
    climbs = np.flatnonzero(rises & (footing.support.collider >= 0))
    put(move, rows[climbs], take(Move(higher, footing, rises, np.full(len(rows), -1)), climbs))


def _highest_step(solids: Solids, wish: Wish) -> Array:
    """Uphill, a step counts from where the move would have come to."""
    return solids.step + solids.slack + np.maximum(wish.move[:, 2], 0)


def _step_heights(around: Surroundings, wish: Wish, slid: Slide) -> Array:
    """The top of what has stopped each, or what its foot would find just past that. 0 is no step."""
    solids, lowest = around.solids, slid.wall.tops[:, 0]
    highest = _highest_step(solids, wish)
    heights = np.where(lowest <= highest, lowest, -np.inf)
    low = slid.move + clamp_length((wish.move - slid.move) * (1 - UP), solids.radius)
    high = low + UP * highest[:, None]
    if len(pairs := around.in_way(low, high, around.is_obstacle)):
        cast = around.frozen(pairs, high, slid.turn)
        cast.active &= cast.free
        hits = cast.impacts(low, slid.turn)
        reached = hits.point[:, 2] <= high[hits.walker, 2]
        np.maximum.at(heights, hits.walker[reached], hits.point[reached, 2])
    return np.maximum(heights + solids.slack, 0)


def _heads_hit(around: Surroundings, rise: Array) -> Array:
    """Those that have no room to rise."""
    start, end, yaw = np.zeros((len(around), 3)), UP * rise[:, None], np.zeros(len(around))
    rises, tops = rise[around.triangles.walker], around.triangles.before[..., 2].max(axis=1)
    pairs = around.in_way(start, end, around.is_obstacle & (rises > 0) & (tops > rises))
    return around.frozen(pairs, start, yaw, at_end=False).impacts(end, yaw).walker
