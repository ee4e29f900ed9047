"""The searches on one ground map. All who make for one place share one search, which starts there."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count, islice, pairwise
from typing import NamedTuple

import numpy as np
from mathutils import Vector

from ..numeric.vectors import Array, transform_point
from ..tolerances import FAR, TINY
from ..work import Work
from .cylinder import Spot
from .ground_map import GroundMap
from .search import Search
from .shaping import Shaper

MOST_SPOTS = 60_000
"""A search gives up after this many spots, or it would flood a whole landscape."""
_SLICE = 200  # Spots between two pauses.
_HEAD_START = 16  # Slices before a second search begins from the other side. Most searches end sooner.
# The search for the nearest place to a shut-in goal ends after this many spots that bring it no nearer.
_PATIENCE_BESIDE = 600
_PATIENCE_FAR_OFF = 6000
_NEARER = 1.2  # Cells by which a spot must be nearer to be worth a longer walk.
_LAST_STEPS = 24  # The most steps of a quarter radius from the nearest spot on toward a shut-in goal.
_WIDEST_GOAL = 30  # The most cells round a goal in which a search is seeded.


class Destination(NamedTuple):
    """A point within the objects `parts`, which extend by `reach` round it. Parts go by a feature's owner."""

    point: tuple[float, ...]
    parts: frozenset[int]
    reach: float


class Snag(NamedTuple):
    """A circle on the ground that a body has failed to get through, so that no path crosses it again."""

    center: tuple[float, ...]
    radius: float

    def transformed(self, matrix: Array) -> "Snag":
        return Snag(tuple(transform_point(matrix, np.array(self.center)).tolist()), self.radius)


class _GoalSearch(NamedTuple):
    end: Spot | None
    """The ground under the goal."""
    seeds: set[Spot]
    """The spots from which the goal is in sight."""
    search: Search


class RouteMap:
    def __init__(self, ground: GroundMap, snags: Sequence[Snag]) -> None:
        self.ground = ground
        self.link = self._link if snags else ground.link
        self.shaper = Shaper(ground, self._sight if snags else ground.sight)
        self._snags = [(Vector(center), radius) for center, radius in snags]
        self._searches: dict[Destination, _GoalSearch] = {}
        self._enclosures: list[Mapping[Spot, object]] = []
        """The spots of each search that has run out. No path from a goal among them can leave them."""

    def find(self, feet: Vector, there: Vector, goal: Destination) -> Work[tuple[list[Spot], bool]]:
        """Returns a taut path, which is empty with no ground to start on, and whether it is complete."""
        size = self.ground.size
        start = self.stand(feet)
        if goal not in self._searches:
            self._searches[goal] = self._begin_search(there, goal)
        end, seeds, search = self._searches[goal]
        if start and end and self.has_shortcut(start, end):
            return [start, end], True
        entry, passed = self.entry(start) if start else (None, [])
        if not (start and entry):
            return [], False
        enclosed = next((spots for spots in self._enclosures if seeds and seeds <= spots.keys()), None)
        if enclosed is None or entry in enclosed:
            yield from self._search_to(entry, there, seeds, search)
            if search.is_exhausted and search.reached and enclosed is None:
                enclosed = search.reached
                self._enclosures.append(enclosed)
        if end and entry in search.reached:
            spots = [start, *passed, *search.back_from(entry)]
            if end.room >= size.radius and (last := self.link(spots[-1], end)) is not None:
                return self.shaper.taut([*spots, *last, end]), True
            return [*self.shaper.taut(spots), end], True
        nearest = yield from self._nearest(entry, there, enclosed or ())
        return self.shaper.taut([start, *passed, *nearest, *self._approach(nearest[-1], there)]), False

    def stand(self, feet: Vector) -> Spot | None:
        """Returns how a body stands whose feet are about on the ground."""
        size = self.ground.size
        return self.ground.body.stand(
            feet, self.ground.body.knee, 2 * size.step + size.radius * max(size.grade, 1)
        )

    def entry(self, start: Spot) -> tuple[Spot | None, list[Spot]]:
        """Returns the nearest spot of the lattice that a start leads to, and the spots on the way."""
        for spot in self._near(start.point, 0):
            if (passed := self.link(start, spot)) is not None:
                return spot, passed
        return None, []

    def _link(self, first: Spot, second: Spot) -> list[Spot] | None:
        passed = self.ground.link(first, second)
        return None if passed is None or self._is_snagged([first, *passed, second]) else passed

    def _sight(self, first: Spot, second: Spot) -> list[Spot] | None:
        return None if self._is_snagged([first, second]) else self.ground.sight(first, second)

    def _is_snagged(self, spots: list[Spot]) -> bool:
        for first, second in pairwise(spots):
            for center, radius in self._snags:
                gap = second.point - first.point
                share = (center - first.point).dot(gap) / (gap.length_squared + TINY)
                offset = first.point.lerp(second.point, min(share, 1)) - center
                above = offset.dot(first.up)
                is_inside = (offset - first.up * above).length < radius and abs(
                    above
                ) < self.ground.size.tall / 2
                if is_inside and share > 0:  # A body that starts in a snag may leave it.
                    return True
        return False

    def has_shortcut(self, start: Spot, end: Spot) -> bool:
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
        size = ground.size
        end = ground.body.stand(there, ground.body.knee, FAR) or ground.body.stand(there, size.tall)
        if not end:
            return _GoalSearch(None, set(), Search(ground, self.link, []))
        near = self._near(end.point, goal.reach + size.radius)
        seeds = [spot for spot in near if self._is_open(spot, end, goal)]
        costs = [((spot.point - end.point).length * 1.01, spot) for spot in seeds]
        return _GoalSearch(end, set(seeds), Search(ground, self.link, costs))

    def _is_open(self, spot: Spot, end: Spot, goal: Destination) -> bool:
        """Returns whether nothing but the goal itself is between a spot and the goal."""
        scenery = self.ground.scenery
        if goal.reach:
            gap = end.point - spot.point
            hit = scenery.features.ray_cast(
                spot.point + spot.up * (1.1 * self.ground.size.step), gap, gap.length
            )[2]
            return hit is None or scenery.feature(hit).owner in goal.parts
        return self.link(spot, end) is not None

    def _search_to(self, entry: Spot, there: Vector, seeds: set[Spot], search: Search) -> Work[None]:
        """Goes on with a goal's search until it reaches `entry`, or cannot.

        A second search, from the entry, ends the matter early when it is the walker that is shut in.
        """
        backward = Search(self.ground, self.link, [(0.0, entry)])
        is_connected = False
        for slices in count(1):
            if entry in search.reached or search.is_exhausted or len(search.reached) >= MOST_SPOTS:
                return
            search.find(entry.point, [entry], _SLICE)
            if slices > _HEAD_START and not slices % 4 and not is_connected:
                is_connected = bool(backward.find(there, seeds, _SLICE))
                if backward.is_exhausted and not is_connected:
                    return
            yield None

    def _nearest(self, entry: Spot, there: Vector, enclosed: Iterable[Spot]) -> Work[list[Spot]]:
        """Returns the path to as near a goal as can be walked. The spots `enclosed` are shut in with that."""
        spacing = self.ground.chart.spacing
        beside = max(((spot.point - there).length for spot in enclosed), default=0) + 4 * spacing
        search = Search(self.ground, self.link, [(0.0, entry)])
        best = entry
        least = np.inf
        found_at = 0
        for number, spot in enumerate(islice(search.spread(there), MOST_SPOTS)):
            distance = (spot.point - there).length
            if distance < least - spacing * _NEARER:
                best = spot
                least = distance
                found_at = number
            if number - found_at > (_PATIENCE_FAR_OFF if least > beside else _PATIENCE_BESIDE):
                break
            if not number % _SLICE:
                yield None
        return search.back_from(best)[::-1]

    def _approach(self, last: Spot, there: Vector) -> Iterator[Spot]:
        """Yields the spots straight on toward a goal, up to whatever is in the way."""
        body = self.ground.body
        stride = body.size.radius / 4
        for _ in range(_LAST_STEPS):
            onward = there - last.point
            onward -= last.up * onward.dot(last.up)
            spot = onward.length > stride and body.stand(last.point + onward.normalized() * stride, body.knee)
            if not (spot and spot.room >= body.size.radius + stride and spot.ledge >= body.margin + stride):
                return
            if not self.shaper.sees(last, spot):
                return
            yield (last := spot)
