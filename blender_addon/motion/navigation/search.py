"""A* over a ground map, which can go on toward another end with all that it has found."""

import heapq
from collections.abc import Container, Iterable, Iterator
from itertools import count

from mathutils import Vector

from .ground_map import GroundMap, Spot

_Entry = tuple[float, int, float, Spot, Spot | None]
"""The estimate, a number that breaks ties, the cost so far, a spot, and that which it is come to from."""


class Search:
    """A walk between two spots is tried only once it is the best way to the second, since few ever are."""

    def __init__(self, ground: GroundMap, seeds: Iterable[tuple[float, Spot]]) -> None:
        self._ground, self._numbers = ground, count()
        self._frontier: list[_Entry] = [(cost, next(self._numbers), cost, spot, None) for cost, spot in seeds]
        self._toward: Vector | None = None
        self.reached: dict[Spot, tuple[Spot | None, list[Spot]]] = {}
        """Each with the spot before it, and what is passed between them."""

    @property
    def is_spent(self) -> bool:
        return not self._frontier

    def spread(self, toward: Vector | None) -> Iterator[Spot]:
        """Each new spot as it is reached, by the shortest way."""

        def estimate(cost: float, spot: Spot) -> float:
            return cost + (spot.point - toward).length if toward else cost

        reached, ground = self.reached, self._ground
        if toward is not self._toward:
            waiting = (each for each in self._frontier if each[3] not in reached)
            self._toward, self._frontier = toward, [(estimate(*each[2:4]), *each[1:]) for each in waiting]
            heapq.heapify(self._frontier)
        while self._frontier:
            _, _, cost, spot, before = heapq.heappop(self._frontier)
            if spot in reached or (passed := ground.link(before, spot) if before else []) is None:
                continue
            reached[spot] = before, passed
            for other in ground.neighbors(spot):
                if other not in reached:
                    further = cost + (other.point - spot.point).length * (spot.toll + other.toll) / 2
                    heapq.heappush(
                        self._frontier, (estimate(further, other), next(self._numbers), further, other, spot)
                    )
            yield spot

    def find(self, toward: Vector, ends: Container[Spot], most: int) -> Spot | None:
        """The first of some `ends` among at `most` so many more spots."""
        return next(
            (spot for _, spot in zip(range(most), self.spread(toward), strict=False) if spot in ends), None
        )

    def back_from(self, spot: Spot | None) -> list[Spot]:
        """The way to its seed."""
        way: list[Spot] = []
        while spot:
            before, passed = self.reached[spot]
            way += spot, *reversed(passed)
            spot = before
        return way
