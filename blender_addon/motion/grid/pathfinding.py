"""Shortest paths on the board, as a flow field: a breadth-first search from the goal, walked downhill."""

from collections import deque
from collections.abc import Hashable
from typing import NamedTuple

from .board import Blockers, Board, Lattice, tile_of
from .moves import DIRECTIONS, Cell, neighbor

MOST_CELLS = 30_000
"""A search gives up after this many cells, or it would never end on an endless plane."""
_HEAD_START = 1000  # Cells after which a second search starts from the mover. Most searches end sooner.


class PathQuery(NamedTuple):
    """Asks for paths to a `goal` that avoid the `taken` cells, and go only through `breakable` parts."""

    lattice: Lattice
    goal: Cell
    taken: frozenset[Cell] = frozenset()
    breakable: frozenset[str] = frozenset()


class _DistanceField:
    """A breadth-first search that grows on demand. It counts steps from its origin, or `backward` to it."""

    def __init__(self, board: Board, query: PathQuery, origin: Cell, backward: bool) -> None:
        self._board = board
        self._query = query
        self._backward = backward
        self.steps = {origin: 0}
        self.frontier = deque([origin])
        self._tiles: dict[Cell, Blockers] = {}
        self._version: Hashable = None

    def is_current(self, time: float) -> bool:
        """Whether all the tiles that the search has read are as they were."""
        lattice = self._query.lattice
        checked = self._version
        self._version = self._board.version(lattice, None, time)
        return checked == self._version or all(
            self._board.blockers(lattice, tile, time) is read for tile, read in self._tiles.items()
        )

    def is_free(self, cell: Cell, direction: Cell, time: float) -> bool:
        tile = tile_of(cell)
        if (blockers := self._tiles.get(tile)) is None:
            blockers = self._tiles[tile] = self._board.blockers(self._query.lattice, tile, time)
        blocker = blockers.get((cell, direction))
        if blocker is None:
            return True
        if blocker.part is None:  # The goal needs no ground, since the mover stops beside it.
            return neighbor(cell, direction) == self._query.goal
        return blocker.part in self._query.breakable

    def grow(self, time: float) -> bool:
        """Expands one more cell, and returns whether there was one."""
        steps = self.steps
        if not self.frontier or len(steps) >= MOST_CELLS:
            return False
        _, goal, taken, _ = self._query
        backward = self._backward
        x, y = cell = self.frontier.popleft()
        for dx, dy in DIRECTIONS:
            other = x + dx, y + dy
            if other in steps or (other in taken and other != goal):
                continue
            if self.is_free(other, (-dx, -dy), time) if backward else self.is_free(cell, (dx, dy), time):
                steps[other] = steps[cell] + 1
                self.frontier.append(other)
        return True


class Pathfinder:
    """All movers with one goal share one search."""

    def __init__(self) -> None:
        self.board = Board()
        self._fields: dict[PathQuery, _DistanceField] = {}
        self._first_steps: dict[tuple[PathQuery, Cell, Hashable], list[Cell]] = {}

    def first_steps(self, query: PathQuery, start: Cell, time: float) -> list[Cell]:
        """Returns the directions in which the shortest paths begin."""
        if query.taken:
            # Taken cells are mostly a queue behind the mover. Only nearer ones need a search of their own.
            free = PathQuery(query.lattice, query.goal, frozenset(), query.breakable)
            directions = self.first_steps(free, start, time)
            if not directions:
                return directions
            steps = self._field_to(free, start, time).steps
            if not any(steps.get(cell, MOST_CELLS) < steps[start] for cell in query.taken):
                return directions
        key = query, start, self.board.version(query.lattice, None, time)
        if key not in self._first_steps:
            field = self._field_to(query, start, time)
            nearer = field.steps.get(start, 0) - 1
            downhill = (step for step in DIRECTIONS if field.steps.get(neighbor(start, step)) == nearer)
            self._first_steps[key] = [step for step in downhill if field.is_free(start, step, time)]
        return self._first_steps[key]

    def _field_to(self, query: PathQuery, start: Cell, time: float) -> _DistanceField:
        """Returns the search from the goal, grown until it reaches `start` or cannot."""
        field = self._fields.get(query)
        if not (field and field.is_current(time)):
            field = self._fields[query] = _DistanceField(self.board, query, query.goal, backward=True)
        # A second search, from the mover, ends the first early if it is the mover that is shut in.
        forward = _DistanceField(self.board, query, start, backward=False)
        head_start = len(field.steps) + _HEAD_START
        while start not in field.steps and field.grow(time):
            is_in_doubt = len(field.steps) > head_start and query.goal not in forward.steps
            if is_in_doubt and not forward.grow(time) and not forward.frontier:
                break
        return field
