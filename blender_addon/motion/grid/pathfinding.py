"""The shortest ways across the board, by breadth-first search."""

from collections import deque
from collections.abc import Hashable
from typing import NamedTuple

from .board import Board, Lattice, Obstacles, tile_of
from .moves import WAYS, Cell, neighbor

MOST_CELLS = 30_000
"""A search gives up after so many, or it would never end on an endless plane."""
_HEAD_START = 1000  # Cells. Most searches end sooner, and need no second one from the other side.


class Query(NamedTuple):
    """Ways to a `goal` that avoid the `taken` cells, and break only the `weak` parts."""

    lattice: Lattice
    goal: Cell
    taken: frozenset[Cell]
    weak: frozenset[str]


class _Flood:
    """A search that goes only as far as it is asked to. It counts steps from its origin, or back to it."""

    def __init__(self, board: Board, query: Query, origin: Cell, backward: bool) -> None:
        self._board, self._query, self._backward = board, query, backward
        self.steps, self.frontier = {origin: 0}, deque([origin])
        self._tiles: dict[Cell, Obstacles] = {}
        self._version: Hashable = None

    def is_current(self, time: float) -> bool:
        """Whether all the tiles that it has looked at are as they were."""
        board, lattice = self._board, self._query.lattice
        checked, self._version = self._version, board.version(lattice, None, time)
        return checked == self._version or all(
            board.obstacles(lattice, tile, time) is was for tile, was in self._tiles.items()
        )

    def has_before(self, cells: frozenset[Cell], reached: Cell) -> bool:
        """Whether any of some cells is nearer to its origin than one that it has reached."""
        return any(self.steps.get(cell, MOST_CELLS) < self.steps[reached] for cell in cells)

    def is_free(self, cell: Cell, way: Cell, time: float) -> bool:
        if (obstacles := self._tiles.get(tile := tile_of(cell))) is None:
            obstacles = self._tiles[tile] = self._board.obstacles(self._query.lattice, tile, time)
        if (found := obstacles.get((cell, way))) is None:
            return True
        return (
            neighbor(cell, way) == self._query.goal if found.part is None else found.part in self._query.weak
        )

    def grow(self, time: float) -> bool:
        """Takes in the neighbors of one more cell, and says whether there was one."""
        steps, (_, goal, taken, _) = self.steps, self._query
        if not self.frontier or len(steps) >= MOST_CELLS:
            return False
        x, y = cell = self.frontier.popleft()
        for dx, dy in WAYS:
            if (other := (x + dx, y + dy)) in steps or (other in taken and other != goal):
                continue
            if (
                self.is_free(other, (-dx, -dy), time)
                if self._backward
                else self.is_free(cell, (dx, dy), time)
            ):
                steps[other] = steps[cell] + 1
                self.frontier.append(other)
        return True


class Pathfinder:
    """All who make for one goal share one search, which spreads from there."""

    def __init__(self) -> None:
        self.board = Board()
        self._floods: dict[Query, _Flood] = {}
        self._ways: dict[tuple[Query, Cell, Hashable], list[Cell]] = {}

    def ways(self, query: Query, start: Cell, time: float) -> list[Cell]:
        """The first steps of all the shortest ways."""
        if query.taken:
            ways = self.ways(free := Query(query.lattice, query.goal, frozenset(), query.weak), start, time)
            # Most that are taken queue behind it, and those need no search of their own.
            if not (ways and self._flood_to(free, start, time).has_before(query.taken, start)):
                return ways
        if (key := (query, start, self.board.version(query.lattice, None, time))) not in self._ways:
            flood = self._flood_to(query, start, time)
            nearer = flood.steps.get(start, 0) - 1
            downhill = (way for way in WAYS if flood.steps.get(neighbor(start, way)) == nearer)
            self._ways[key] = [way for way in downhill if flood.is_free(start, way, time)]
        return list(self._ways[key])

    def _flood_to(self, query: Query, start: Cell, time: float) -> _Flood:
        """The search from the goal, grown until it reaches `start` or cannot."""
        flood = self._floods.get(query)
        if not (flood and flood.is_current(time)):
            flood = self._floods[query] = _Flood(self.board, query, query.goal, backward=True)
        # A search from the mover's side too ends the matter early when it is the one that is shut in.
        own = _Flood(self.board, query, start, backward=False)
        head_start = len(flood.steps) + _HEAD_START
        while start not in flood.steps and flood.grow(time):
            if (
                len(flood.steps) > head_start
                and query.goal not in own.steps
                and not own.grow(time)
                and not own.frontier
            ):
                break
        return flood
