"""Finds ways for bodies of one size. All who make for one place share one search, from there."""

from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import NamedTuple

import numpy as np
from mathutils import Vector

from ..numeric.vectors import Array, inverse, length, transform_point
from ..work import Work
from .ground_map import SPACING, GroundMap, Size, Spot
from .scenery import Scenery
from .search import Search
from .shaping import Shaper

MOST_SPOTS = 60_000
"""A search gives up after so many, or it would flood a whole landscape."""
_SLICE = 400  # Spots between two pauses.
_HEAD_START = 8  # Slices. Most searches end sooner, and need no second one from the other side.
_PATIENCE = 600, 6000  # Spots that bring it no nearer to a goal that is shut in: beside that, and far off.
_ACROSS, _COARSER = 150, 4  # A way of more spots than the first is tried on a map coarser by the second.
_DIRECT = 1.1  # A coarse way that is within this of a straight line needs no finer one.
_WIDEST_GOAL = 30  # Spots.


class Destination(NamedTuple):
    """A point, within the objects `parts` that reach so far round it."""

    point: tuple[float, ...]
    parts: frozenset[str]
    reach: float


class GroundPath(NamedTuple):
    points: Array
    is_complete: bool
    """If not, it ends as near to its goal as it can."""

    @property
    def length(self) -> float:
        return float(length(np.diff(self.points, axis=0)).sum())


class Finder:
    """It takes and gives points in the world. `wide` is how far it would swing out for a corner."""

    def __init__(self, scenery: Scenery, size: Size, wide: float) -> None:
        self._scenery, self._size, self._wide = scenery, size, wide
        self._maps = cache(lambda coarseness: _Maps(GroundMap(scenery, size, coarseness)))

    def _local(self, point: Array) -> Vector:
        return Vector(transform_point(self._scenery.into, point).tolist())

    def path(self, start: Array, goal: Destination) -> Work[GroundPath | None]:
        """`None` unless the start is on the ground."""
        feet, there, best = self._local(start), self._local(np.array(goal.point)), None
        straight, coarseness = (there - feet).length, 1
        while straight > _ACROSS * SPACING * self._size.radius * coarseness:
            coarseness *= _COARSER
        while coarseness and not (best and best.is_complete and best.length <= _DIRECT * straight):
            maps = self._maps(coarseness)
            if found := (yield from maps.find(feet, there, goal)):
                way = GroundPath(maps.shaper.rounded(found[0], self._wide), found[1])
                best = way if way.is_complete or not (best and best.is_complete) else best
            coarseness //= _COARSER
        return best and best._replace(points=transform_point(inverse(self._scenery.into), best.points))

    def places(self, start: Array, radius: float) -> Array:
        """Spots within some distance of a start, that it can walk to without going far outside that."""
        maps, feet = self._maps(1), self._local(start)
        search = Search(
            maps.ground, [(0.0, spot) for spot in maps.entries(maps.ground.stand(feet, self._size.tall))]
        )
        found = []
        for spot in islice(search.spread(None), MOST_SPOTS):
            if (distance := (spot.point - feet).length) > 1.5 * radius + 2 * maps.ground.chart.spacing:
                break
            found += [spot.point[:]] if distance <= radius else []
        return transform_point(inverse(self._scenery.into), np.reshape(found, (-1, 3)))


class _Maps:
    """One ground map, and the searches on it."""

    def __init__(self, ground: GroundMap) -> None:
        self.ground, self.shaper = ground, Shaper(ground)
        self._searches: dict[Destination, tuple[Spot | None, set[Spot], Search]] = {}

    def _near(self, point: Vector, reach: float) -> Iterator[Spot]:
        ground, chart = self.ground, self.ground.chart
        cells = ring = {chart.cell(point)}
        for _ in range(min(round(reach / chart.spacing), _WIDEST_GOAL) + 2):
            cells = cells | (ring := {other for cell in ring for other in chart.around(cell)} - cells)
        within = min(ground.size.step + (reach + 2 * chart.spacing) * ground.size.grade, ground.size.tall)
        spots = (spot for cell in sorted(cells) for spot in ground.spots(cell, chart.height(point), within))
        return iter(sorted(spots, key=lambda spot: (spot.point - point).length))

    def entries(self, start: Spot | None) -> list[Spot]:
        """The nearest spot of the lattice that it can get to from another, if there is one."""
        near = self._near(start.point, 0) if start else ()
        return [*islice((spot for spot in near if start and self.ground.link(start, spot) is not None), 1)]

    def _search(self, there: Vector, goal: Destination) -> tuple[Spot | None, set[Spot], Search]:
        """The ground under a goal, the spots that it is in sight from, and the search from those."""
        if goal not in self._searches:
            ground, size = self.ground, self.ground.size
            under = ground.ground(there, size.step) or ground.ground(there, size.tall)
            end = under and ground.stand(under[0], size.radius)
            seeds = (
                [s for s in self._near(end.point, goal.reach + size.radius) if self._is_open(s, end, goal)]
                if end
                else []
            )
            costs = [((spot.point - end.point).length * 1.01, spot) for spot in seeds] if end else []
            self._searches[goal] = end, set(seeds), Search(ground, costs)
        return self._searches[goal]

    def _is_open(self, spot: Spot, end: Spot, goal: Destination) -> bool:
        """Whether nothing but the goal itself is between a spot and that."""
        scenery, gap = self.ground.scenery, end.point - spot.point
        hit = scenery.steep.ray_cast(spot.point + spot.up * (1.1 * self.ground.size.step), gap, gap.length)[2]
        return (
            self.ground.link(spot, end) is not None
            if hit is None and not goal.reach
            else hit is None or scenery.owner(hit) in goal.parts
        )

    def find(self, feet: Vector, there: Vector, goal: Destination) -> Work[tuple[list[Spot], bool] | None]:
        """A taut way, and whether it gets there."""
        size = self.ground.size
        start = self.ground.stand(feet, size.step + size.radius)
        end, seeds, search = self._search(there, goal)
        if start and end and end.room >= size.radius and self.shaper.sees(start, end):
            return [start, end], True
        if not (start and (entries := self.entries(start))):
            return None
        entry, own = entries[0], Search(self.ground, [(0.0, entries[0])])
        slices, is_sure = 0, False
        while entry not in search.reached and not search.is_spent and len(search.reached) < MOST_SPOTS:
            search.find(entry.point, entries, _SLICE)
            # A search from its own side too ends the matter early when it is the one that is shut in.
            if (slices := slices + 1) > _HEAD_START and not is_sure and slices % 2:
                is_sure = bool(own.find(there, seeds, _SLICE))
                if own.is_spent and not is_sure:
                    break
            yield None
        if end and entry in search.reached:
            way = self.shaper.taut([start, *search.back_from(entry)])
            is_needless = len(way) > 2 and end.room >= size.radius and self.shaper.sees(way[-2], end)
            return [*way[: len(way) - is_needless], end], True
        pen = (
            max(((spot.point - there).length for spot in search.reached), default=0) if search.is_spent else 0
        )
        nearest = yield from self._nearest(entry, there, pen)
        return self.shaper.taut([start, *nearest]), False

    def _nearest(self, entry: Spot, there: Vector, pen: float) -> Work[list[Spot]]:
        """The way to as near a point as it can get. `pen` is how far what shuts that in extends."""
        search, best, least, idle = Search(self.ground, [(0.0, entry)]), entry, np.inf, 0
        beside = pen + 4 * self.ground.chart.spacing
        for number, spot in enumerate(islice(search.spread(there), MOST_SPOTS)):
            idle += 1
            if (distance := (spot.point - there).length) < least - self.ground.chart.spacing * 0.6:
                best, least, idle = spot, distance, 0
            if idle > _PATIENCE[least > beside]:
                break
            if not number % _SLICE:
                yield None
        return search.back_from(best)[::-1]
