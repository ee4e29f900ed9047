"""The cells that grid movers see: which steps are free, and the shortest ways."""

from collections import deque
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import numpy as np

from ..collision.world import CollisionFilter, World
from ..numeric.vectors import UP, Array
from .moves import Cell

WAYS: tuple[Cell, ...] = (1, 0), (-1, 0), (0, 1), (0, -1)
NO_GROUND = "\0"
MOST_CELLS = 30_000
"""A search gives up after so many, or it would never end on an endless plane."""
_TILE = 8  # Cells are looked at in squares of this side, since rays are cheap only in bulk.
_SQUARE = np.indices((_TILE, _TILE)).reshape(2, -1).T


class Lattice(NamedTuple):
    """The middle of cell (i, j) is `corner + size * (i, j, 0)`."""

    corner: tuple[float, float, float]
    size: float
    depth: float
    """How far below that there must be ground, or 0 if there need be none."""
    meets: CollisionFilter

    def points(self, cells: Array) -> Array:
        return np.insert(cells * self.size, 2, 0, axis=-1) + self.corner

    def cell(self, x: float, y: float) -> Cell:
        return round((x - self.corner[0]) / self.size), round((y - self.corner[1]) / self.size)


Steps = dict[tuple[Cell, Cell], tuple[str, Array]]


@dataclass
class _Flood:
    """A breadth-first search that goes only as far as it is asked to."""

    steps: dict[Cell, int]
    frontier: deque[Cell]
    seen: dict[Cell, Hashable] = field(default_factory=dict)
    """The tiles that it has looked at, and what they were like."""


class Board:
    """Remembers what it has found for as long as the surfaces near there stay as they were."""

    def __init__(self) -> None:
        self._tiles: dict[Hashable, Steps] = {}
        self._floods: dict[Hashable, _Flood] = {}
        self._ways: dict[Hashable, list[Cell]] = {}

    def use(self, world: World) -> None:
        self._world, self._restless = world, cache(self._find_restless)

    def _find_restless(
        self, lattice: Lattice, tile: Cell | None
    ) -> tuple[bool, list[tuple[int, float, float]]]:
        """Whether anything near a tile, or anywhere, moves; and what comes or goes there, and when."""
        world, always = self._world, np.array([np.inf])
        low, high = np.full((1, 3), -np.inf), np.full((1, 3), np.inf)
        if tile:
            low, high = lattice.points((np.array([tile]) * _TILE) + np.array([-1, _TILE])[:, None, None])
        low, high = low - (0, 0, lattice.depth + 0.1), high + UP * 0.1
        _, near = world.candidates(low, high, -always, always, world.masks([lattice.meets]))
        fleeting = np.sort(near[np.isfinite(world.since[near]) | np.isfinite(world.until[near])])
        spells = zip(
            fleeting.tolist(), world.since[fleeting].tolist(), world.until[fleeting].tolist(), strict=True
        )
        return bool(world.moves[near].any()), list(spells)

    def _look(self, lattice: Lattice, tile: Cell | None, time: float) -> Hashable:
        """A value that is equal at any two times at which a tile, or the whole board, is the same."""
        moves, spells = self._restless(lattice, tile)
        return moves and (time,), *(number for number, since, until in spells if not since <= time <= until)

    def obstacle(self, lattice: Lattice, cell: Cell, way: Cell, time: float) -> tuple[str, Array] | None:
        """What stops a step, and where."""
        tile = cell[0] // _TILE, cell[1] // _TILE
        if (key := (lattice, tile, self._look(lattice, tile, time))) not in self._tiles:
            self._tiles[key] = self._survey(lattice, tile, time)
        return self._tiles[key].get((cell, way))

    def _survey(self, lattice: Lattice, tile: Cell, time: float) -> Steps:
        cells = (_SQUARE + np.array(tile) * _TILE).repeat(len(WAYS), axis=0)
        ways = np.tile(WAYS, (len(_SQUARE), 1))
        starts, ends, times = lattice.points(cells), lattice.points(cells + ways), np.full(len(cells), time)
        masks = self._world.masks([lattice.meets]).take(np.zeros(len(cells), int))
        # A little past the middle, to catch a thin wall that stands right on it.
        hits = self._world.obstruction(starts, ends + (ends - starts) * 3e-3 / lattice.size, UP, times, masks)
        holes = np.zeros(len(cells), bool)
        if lattice.depth:
            above = ends + np.array([3e-4, 2e-4, 0.01])
            holes = (
                self._world.ray_cast(above, above - UP * (lattice.depth + 0.01), times, masks).collider < 0
            )
        points = starts + (ends - starts) * np.minimum(hits.fraction, 1)[:, None]
        return {
            (tuple(cells[row].tolist()), tuple(ways[row].tolist())): (
                self._world.name(hits.collider[row]) if hits.collider[row] >= 0 else NO_GROUND,
                points[row],
            )
            for row in np.flatnonzero((hits.collider >= 0) | holes)
        }

    def ways(
        self,
        lattice: Lattice,
        start: Cell,
        goal: Cell,
        time: float,
        taken: frozenset[Cell],
        weak: frozenset[str],
    ) -> list[Cell]:
        """The first steps of the shortest ways that avoid `taken` cells and break only `weak` things."""
        if (key := (lattice, start, goal, taken, weak, self._look(lattice, None, time))) not in self._ways:
            self._ways[key] = self._search(lattice, start, goal, time, taken, weak)
        return list(self._ways[key])

    def _search(
        self,
        lattice: Lattice,
        start: Cell,
        goal: Cell,
        time: float,
        taken: frozenset[Cell],
        weak: frozenset[str],
    ) -> list[Cell]:
        def free(cell: Cell, way: Cell) -> bool:
            after = cell[0] + way[0], cell[1] + way[1]
            found = self.obstacle(lattice, cell, way, time)
            return found is None or found[0] in weak or (after == goal and found[0] == NO_GROUND)

        def spread(flood: _Flood, outward: bool) -> Iterator[None]:
            while flood.frontier and len(flood.steps) < MOST_CELLS:
                cell = flood.frontier.popleft()
                for way in WAYS:
                    other = cell[0] + way[0], cell[1] + way[1]
                    if other in flood.steps or (other in taken and other != goal):
                        continue
                    if (tile := (other[0] // _TILE, other[1] // _TILE)) not in flood.seen:
                        flood.seen[tile] = self._look(lattice, tile, time)
                    if free(cell, way) if outward else free(other, (-way[0], -way[1])):
                        flood.steps[other] = flood.steps[cell] + 1
                        flood.frontier.append(other)
                yield

        key = lattice, goal, taken, weak
        flood = self._floods.get(key)
        if flood is None or any(self._look(lattice, tile, time) != look for tile, look in flood.seen.items()):
            flood = self._floods[key] = _Flood({goal: 0}, deque([goal]))
        # A search from the mover's side too ends the matter early when it is the one that is shut in.
        own = _Flood({start: 0}, deque([start]))
        inward, outward = spread(flood, outward=False), spread(own, outward=True)
        while start not in flood.steps and next(inward, False) is None:
            if goal not in own.steps and next(outward, False) is not None and not own.frontier:
                break
        nearer = flood.steps.get(start, 0) - 1
        return [
            way
            for way in WAYS
            if flood.steps.get((start[0] + way[0], start[1] + way[1])) == nearer and free(start, way)
        ]
