"""Finds paths for bodies of one size. All that make for one place share one search, which starts there."""

from collections.abc import Iterable, Mapping
from functools import cache
from itertools import count, islice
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
"""A search gives up after this many spots, or it would flood a whole landscape."""
_SLICE = 400  # Spots between two pauses.
_HEAD_START = 8  # Slices before a second search begins from the other side. Most searches end sooner.
# The search for the nearest place to a shut-in goal ends after this many spots that bring it no nearer.
_PATIENCE_BESIDE = 600
_PATIENCE_FAR_OFF = 6000
_ACROSS = 150  # A path of more spots than this is first tried on a coarser map.
_COARSER = 4  # The ratio of the spacings of two maps.
_DIRECT = 1.1  # A coarse path that is within this ratio of a straight line needs no finer one.
_WIDEST_GOAL = 30  # The most cells round a goal in which a search is seeded.


class Destination(NamedTuple):
    """A point within the objects `parts`, which extend by `reach` round it."""

    point: tuple[float, ...]
    parts: frozenset[str]
    reach: float


class GroundPath(NamedTuple):
    points: Array
    is_complete: bool
    """Whether the path gets to its destination. A partial one ends as near as it can."""

    @property
    def length(self) -> float:
        return float(length(np.diff(self.points, axis=0)).sum())


class Finder:
    """Takes and gives points in the world. `swing` is how far a body would swing out for a corner."""

    def __init__(self, scenery: Scenery, size: Size, swing: float) -> None:
        self._scenery = scenery
        self._size = size
        self._swing = swing
        self._map = cache(lambda coarseness: _SearchedMap(GroundMap(scenery, size, coarseness)))

    def _local(self, point: Array) -> Vector:
        return Vector(transform_point(self._scenery.into, point).tolist())

    def path(self, start: Array, goal: Destination) -> Work[GroundPath | None]:
        """Returns a path, from coarse maps to fine ones, or `None` if the start is not on the ground."""
        feet = self._local(start)
        there = self._local(np.array(goal.point))
        straight = (there - feet).length
        coarseness = 1
        while straight > _ACROSS * SPACING * self._size.radius * coarseness:
            coarseness *= _COARSER
        best = None
        while coarseness and not (best and best.is_complete and best.length <= _DIRECT * straight):
            searched = self._map(coarseness)
            spots, is_complete = yield from searched.find(feet, there, goal)
            if spots and (is_complete or not (best and best.is_complete)):
                best = GroundPath(searched.shaper.rounded(spots, self._swing), is_complete)
            coarseness //= _COARSER
        return best and best._replace(points=transform_point(inverse(self._scenery.into), best.points))

    def places(self, start: Array, radius: float) -> Array:
        """Returns the spots within a radius that can be walked to without going far outside it."""
        searched = self._map(1)
        ground = searched.ground
        feet = self._local(start)
        entry = searched.entry(ground.stand(feet, self._size.tall))
        found = []
        for spot in islice(Search(ground, [(0.0, entry)] if entry else []).spread(None), MOST_SPOTS):
            distance = (spot.point - feet).length
            if distance > 1.5 * radius + 2 * ground.chart.spacing:
                break
            if distance <= radius:
                found.append(spot.point[:])
        return transform_point(inverse(self._scenery.into), np.reshape(found, (-1, 3)))


class _GoalSearch(NamedTuple):
    end: Spot | None
    """The ground under the goal."""
    seeds: set[Spot]
    """The spots from which the goal is in sight."""
    search: Search


class _SearchedMap:
    """One ground map, and the searches on it."""

    def __init__(self, ground: GroundMap) -> None:
        self.ground = ground
        self.shaper = Shaper(ground)
        self._searches: dict[Destination, _GoalSearch] = {}
        self._enclosures: list[Mapping[Spot, object]] = []
        """The spots of each search that has run out. No path from a goal among them can leave them."""

    def find(self, feet: Vector, there: Vector, goal: Destination) -> Work[tuple[list[Spot], bool]]:
        """Returns a taut path, which is empty with no ground to start on, and whether it is complete."""
        size = self.ground.size
        start = self.ground.stand(feet, size.step + size.radius)
        if goal not in self._searches:
            self._searches[goal] = self._begin_search(there, goal)
        end, seeds, search = self._searches[goal]
        if start and end and self._has_shortcut(start, end):
            return [start, end], True
        entry = self.entry(start)
        if not (start and entry):
            return [], False
        enclosed = next((spots for spots in self._enclosures if seeds and seeds <= spots.keys()), None)
        if enclosed is None or entry in enclosed:
            yield from self._search_to(entry, there, seeds, search)
            if search.is_exhausted and search.reached and enclosed is None:
                enclosed = search.reached
                self._enclosures.append(enclosed)
        if end and entry in search.reached:
            path = self.shaper.taut([start, *search.back_from(entry)])
            if len(path) > 2 and self._has_shortcut(path[-2], end):
                path.pop()
            return [*path, end], True
        nearest = yield from self._nearest(entry, there, enclosed or ())
        return self.shaper.taut([start, *nearest]), False

    def entry(self, start: Spot | None) -> Spot | None:
        """Returns the nearest spot of the lattice that can be walked to from a start."""
        if not start:
            return None
        return next(
            (spot for spot in self._near(start.point, 0) if self.ground.link(start, spot) is not None), None
        )

    def _has_shortcut(self, start: Spot, end: Spot) -> bool:
        return end.room >= self.ground.size.radius and self.shaper.sees(start, end)

    def _near(self, point: Vector, reach: float) -> list[Spot]:
        """Returns the spots of the lattice within about `reach` of a point, nearest first."""
        ground = self.ground
        chart = ground.chart
        cells = ring = {chart.cell(point)}
        for _ in range(min(round(reach / chart.spacing), _WIDEST_GOAL) + 2):
            ring = {other for cell in ring for other in chart.around(cell)} - cells
            cells = cells | ring
        within = min(ground.size.step + (reach + 2 * chart.spacing) * ground.size.grade, ground.size.tall)
        spots = ground.spots(sorted(cells), chart.height(point), within)
        return sorted(spots, key=lambda spot: (spot.point - point).length)

    def _begin_search(self, there: Vector, goal: Destination) -> _GoalSearch:
        ground = self.ground
        under = ground.ground(there, ground.size.step) or ground.ground(there, ground.size.tall)
        end = under and ground.stand(under[0], ground.size.radius)
        if not end:
            return _GoalSearch(None, set(), Search(ground, []))
        near = self._near(end.point, goal.reach + ground.size.radius)
        seeds = [spot for spot in near if self._is_open(spot, end, goal)]
        costs = [((spot.point - end.point).length * 1.01, spot) for spot in seeds]
        return _GoalSearch(end, set(seeds), Search(ground, costs))

    def _is_open(self, spot: Spot, end: Spot, goal: Destination) -> bool:
        """Returns whether nothing but the goal itself is between a spot and the goal."""
        scenery = self.ground.scenery
        gap = end.point - spot.point
        hit = scenery.steep.ray_cast(spot.point + spot.up * (1.1 * self.ground.size.step), gap, gap.length)[2]
        if hit is not None:
            return scenery.owner(hit) in goal.parts
        return bool(goal.reach) or self.ground.link(spot, end) is not None

    def _search_to(self, entry: Spot, there: Vector, seeds: set[Spot], search: Search) -> Work[None]:
        """Goes on with a goal's search until it reaches `entry`, or cannot.

        A second search, from the entry, ends the matter early when it is the walker that is shut in.
        """
        backward = Search(self.ground, [(0.0, entry)])
        is_connected = False
        for slices in count(1):
            if entry in search.reached or search.is_exhausted or len(search.reached) >= MOST_SPOTS:
                return
            search.find(entry.point, [entry], _SLICE)
            if slices > _HEAD_START and slices % 2 and not is_connected:
                is_connected = bool(backward.find(there, seeds, _SLICE))
                if backward.is_exhausted and not is_connected:
                    return
            yield None

    def _nearest(self, entry: Spot, there: Vector, enclosed: Iterable[Spot]) -> Work[list[Spot]]:
        """Returns the path to as near a goal as can be walked. The spots `enclosed` are shut in with that."""
        spacing = self.ground.chart.spacing
        beside = max(((spot.point - there).length for spot in enclosed), default=0) + 4 * spacing
        search = Search(self.ground, [(0.0, entry)])
        best = entry
        least = np.inf
        found_at = 0
        for number, spot in enumerate(islice(search.spread(there), MOST_SPOTS)):
            distance = (spot.point - there).length
            if distance < least - spacing * 0.6:
                best = spot
                least = distance
                found_at = number
            if number - found_at > (_PATIENCE_FAR_OFF if least > beside else _PATIENCE_BESIDE):
                break
            if not number % _SLICE:
                yield None
        return search.back_from(best)[::-1]
