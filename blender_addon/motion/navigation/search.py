"""Lazy A* over a ground map. A search can go on toward another end, and keeps all that it has found."""

import heapq
from collections.abc import Callable, Container, Iterable, Iterator
from itertools import count, islice

from mathutils import Vector

from .cylinder import Spot
from .ground_map import GroundMap

Passage = Callable[[Spot, Spot], list[Spot] | None]
"""Gives the spots to pass between two neighbors, or `None` if the body cannot walk from one to the other."""

_Entry = tuple[float, int, float, Spot, Spot | None]
"""The estimate, a number that breaks ties, the cost so far, a spot, and the spot before it."""


class Search:
    """A link between two spots is tested only once it is the best path to the second, since few ever are."""

    def __init__(self, ground: GroundMap, link: Passage, seeds: Iterable[tuple[float, Spot]]) -> None:
        self._links = ground.links
        self._link = link
        self._numbers = count()
        self._frontier: list[_Entry] = [(cost, next(self._numbers), cost, spot, None) for cost, spot in seeds]
        heapq.heapify(self._frontier)
        self._toward: Vector | None = None
        self.reached: dict[Spot, tuple[Spot | None, list[Spot]]] = {}
        """Each spot that is reached, with the spot before it and those passed between the two."""

    @property
    def is_exhausted(self) -> bool:
        return not self._frontier

    def spread(self, toward: Vector | None) -> Iterator[Spot]:
        """Yields each new spot as it is reached by its shortest path. With no `toward` this is Dijkstra's."""
        reached = self.reached
        if toward is not self._toward:
            self._toward = toward
            self._frontier = [
                (cost + (spot.point - toward).length if toward else cost, number, cost, spot, before)
                for _, number, cost, spot, before in self._frontier
                if spot not in reached
            ]
            heapq.heapify(self._frontier)
        frontier = self._frontier
        while frontier:
            _, _, cost, spot, before = heapq.heappop(frontier)
            if spot in reached:
                continue
            passed = self._link(before, spot) if before else []
            if passed is None:
                continue
            reached[spot] = before, passed
            for other, step in self._links(spot):
                if other not in reached:
                    further = cost + step
                    estimate = further + (other.point - toward).length if toward else further
                    heapq.heappush(frontier, (estimate, next(self._numbers), further, other, spot))
            yield spot

    def find(self, toward: Vector, ends: Container[Spot], most: int) -> Spot | None:
        """Reaches at `most` a given number of new spots, and returns the first that is one of the `ends`."""
        return next((spot for spot in islice(self.spread(toward), most) if spot in ends), None)

    def back_from(self, spot: Spot | None) -> list[Spot]:
        """Returns the path from a spot back to its seed."""
        path: list[Spot] = []
        while spot:
            before, passed = self.reached[spot]
            path += spot, *reversed(passed)
            spot = before
        return path
