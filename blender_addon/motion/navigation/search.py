"""Lazy A* over a ground map. A search can go on toward another end, and keeps all that it has found."""

import heapq
from collections.abc import Container, Iterable, Iterator
from itertools import count, islice

from mathutils import Vector

from .ground_map import GroundMap, Spot

_Entry = tuple[float, int, float, Spot, Spot | None]
"""The estimate, a number that breaks ties, the cost so far, a spot, and the spot before it."""


class Search:
    """A link between two spots is tested only once it is the best path to the second, since few ever are."""

    def __init__(self, ground: GroundMap, seeds: Iterable[tuple[float, Spot]]) -> None:
        self._ground = ground
        self._numbers = count()
        self._frontier: list[_Entry] = [(cost, next(self._numbers), cost, spot, None) for cost, spot in seeds]
        self._toward: Vector | None = None
        self.reached: dict[Spot, tuple[Spot | None, list[Spot]]] = {}
        """Each spot that is reached, with the spot before it and those passed between the two."""

    @property
    def is_exhausted(self) -> bool:
        return not self._frontier

    def spread(self, toward: Vector | None) -> Iterator[Spot]:
        """Yields each new spot as it is reached by its shortest path. With no `toward` this is Dijkstra's."""

        def estimate(cost: float, spot: Spot) -> float:
            return cost + (spot.point - toward).length if toward else cost

        reached = self.reached
        if toward is not self._toward:
            self._toward = toward
            self._frontier = [
                (estimate(cost, spot), number, cost, spot, before)
                for _, number, cost, spot, before in self._frontier
                if spot not in reached
            ]
            heapq.heapify(self._frontier)
        while self._frontier:
            _, _, cost, spot, before = heapq.heappop(self._frontier)
            if spot in reached:
                continue
            passed = self._ground.link(before, spot) if before else []
            if passed is None:
                continue
            reached[spot] = before, passed
            for other in self._ground.neighbors(spot):
                if other not in reached:
                    further = cost + (other.point - spot.point).length * (spot.toll + other.toll) / 2
                    entry = estimate(further, other), next(self._numbers), further, other, spot
                    heapq.heappush(self._frontier, entry)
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
