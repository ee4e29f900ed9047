"""The cells that grid movers see, and which steps between them are free."""

from collections.abc import Callable, Hashable
from functools import cache
from typing import NamedTuple

import numpy as np

from ..collision.world import CollisionFilter, World
from ..numeric.vectors import UP, Array
from .levels import Levels
from .moves import WAYS, Cell

ABOVE = np.array([3e-4, 2e-4, 0.01])
"""From a cell's middle to where a ray for its ground starts: off any seam, and over a floor at that level."""
_TILE = 8  # Cells are looked at in squares of this side, since rays are cheap only in bulk.
_SQUARE = np.indices((_TILE, _TILE)).reshape(2, -1).T
_OVERSHOOT = 3e-3  # A step's ray ends this far past the middle, to catch a thin wall that stands on it.
_HEADROOM = 0.1  # Over and under a tile's rays, within which a moving surface counts as near.


class Lattice(NamedTuple):
    """The middle of cell (i, j) is `corner + size * (i, j, 0)`."""

    corner: tuple[float, float, float]
    size: float
    depth: float
    """How far below that there must be ground, or 0 if there need be none."""
    meets: CollisionFilter
    levels: Levels | None = None
    """How far above that each cell is, where it follows the ground."""

    def points(self, cells: Array) -> Array:
        """At the level of its corner."""
        return np.insert(cells * self.size, 2, 0, axis=-1) + self.corner

    def cell(self, x: float, y: float) -> Cell:
        return round((x - self.corner[0]) / self.size), round((y - self.corner[1]) / self.size)


class Obstacle(NamedTuple):
    """What stops a step, and where. `part` is `None` for a hole in the ground."""

    part: str | None
    point: Array


Obstacles = dict[tuple[Cell, Cell], Obstacle]
"""By the cell that a step is from, and its way."""


class _Activity(NamedTuple):
    """What changes in some region: whether anything moves, and each collider that comes or goes."""

    moves: bool
    spells: list[tuple[str, float, float]]


def tile_of(cell: Cell) -> Cell:
    return cell[0] // _TILE, cell[1] // _TILE


class Board:
    """Remembers what it has found for as long as the surfaces near there stay as they were."""

    def __init__(self) -> None:
        self._tiles: dict[Hashable, Obstacles] = {}
        self.stepped: list[Lattice] = []
        """Those with levels, which any mover that starts on them shares."""
        self.shared: Callable[[Lattice], Lattice] = cache(lambda lattice: lattice)

    def use(self, world: World) -> None:
        """Must be told of the world before each game."""
        self._world, self._activity = world, cache(self._find_activity)

    def obstacle(self, lattice: Lattice, cell: Cell, way: Cell, time: float) -> Obstacle | None:
        return self.obstacles(lattice, tile_of(cell), time).get((cell, way))

    def obstacles(self, lattice: Lattice, tile: Cell, time: float) -> Obstacles:
        """The same dictionary for as long as the tile stays as it is."""
        if (found := self._tiles.get(key := (lattice, tile, self.version(lattice, tile, time)))) is None:
            found = self._tiles[key] = self._scan(lattice, tile, time)
        return found

    def version(self, lattice: Lattice, tile: Cell | None, time: float) -> Hashable:
        """A value that is equal at any two times at which a tile, or the whole board, is the same."""
        moves, spells = self._activity(lattice, tile)
        absent = (
            [(name, since) for name, since, until in spells if not since <= time <= until] if spells else ()
        )
        return time if moves else None, *absent

    def _find_activity(self, lattice: Lattice, tile: Cell | None) -> _Activity:
        world, always = self._world, np.array([np.inf])
        low, high = np.full((1, 3), -np.inf), np.full((1, 3), np.inf)
        if tile and not lattice.levels:
            first = np.array([tile]) * _TILE
            low = lattice.points(first - 1) - UP * (lattice.depth + _HEADROOM)
            high = lattice.points(first + _TILE) + UP * _HEADROOM
        _, near = world.candidates(low, high, -always, always, world.masks([lattice.meets]))
        fleeting = np.sort(near[np.isfinite(world.since[near]) | np.isfinite(world.until[near])])
        spells = zip(
            map(world.name, fleeting.tolist()),
            world.since[fleeting].tolist(),
            world.until[fleeting].tolist(),
            strict=True,
        )
        return _Activity(bool(world.moves[near].any()), list(spells))

    def _scan(self, lattice: Lattice, tile: Cell, time: float) -> Obstacles:
        """What stops each step from each cell of a tile."""
        world, cells = self._world, (_SQUARE + np.array(tile) * _TILE).repeat(len(WAYS), axis=0)
        ways = np.tile(WAYS, (len(_SQUARE), 1))
        starts, ends, times = lattice.points(cells), lattice.points(cells + ways), np.full(len(cells), time)
        masks, is_sheer = world.masks([lattice.meets]).take(np.zeros(len(cells), int)), False
        if levels := lattice.levels:  # A step is made at the higher of its two levels.
            here, there = levels.at(np.array([cells, cells + ways]))
            is_sheer = ~(np.abs(there - here) <= levels.step + ABOVE[0])
            lift = UP * np.nan_to_num(np.where(is_sheer, here, np.maximum(here, there)))[:, None]
            starts, ends = starts + lift, ends + lift
        walls = world.obstruction(
            starts, ends + (ends - starts) * _OVERSHOOT / lattice.size, UP, times, masks
        )
        stopped = (walls.collider >= 0) | is_sheer
        if lattice.depth and not levels:
            above = ends + ABOVE
            stopped |= (
                world.ray_cast(above, above - UP * (lattice.depth + ABOVE[2]), times, masks).collider < 0
            )
        points = starts + (ends - starts) * np.minimum(walls.fraction, 1)[:, None]
        obstacles = {}
        for row in np.flatnonzero(stopped):
            part = world.name(walls.collider[row]) if walls.collider[row] >= 0 else None
            obstacles[tuple(cells[row].tolist()), tuple(ways[row].tolist())] = Obstacle(part, points[row])
        return obstacles
