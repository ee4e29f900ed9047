"""The cells that grid movers see, and which steps between them are free."""

from collections.abc import Callable, Hashable
from functools import cache
from typing import NamedTuple

import numpy as np

from ..collision.world import CollisionFilter, World
from ..numeric.vectors import UP, Array
from .levels import Levels
from .moves import DIRECTIONS, Cell

ABOVE = np.array([3e-4, 2e-4, 0.01])
"""From a cell's middle to where a ray for its ground starts: off any seam, and over a floor at that level."""
_TILE = 8  # Cells are scanned in square tiles of this side, since rays are cheap only in bulk.
_SQUARE = np.indices((_TILE, _TILE)).reshape(2, -1).T
_OVERSHOOT = 3e-3  # A step's ray ends this far past the middle, to catch a thin wall that stands on it.
_HEADROOM = 0.1  # A moving surface counts as near within this distance over and under a tile's rays.


class Lattice(NamedTuple):
    """A mover's cells. The middle of cell (i, j) is `corner + size * (i, j, 0)`."""

    corner: tuple[float, float, float]
    size: float
    depth: float
    """How far below a cell's middle there must be ground, or 0 if there need be none."""
    meets: CollisionFilter
    levels: Levels | None = None
    """The height of each cell above the corner, for a mover that follows the ground."""

    def points(self, cells: Array) -> Array:
        """Returns the middles of the cells, at the height of the corner."""
        return np.insert(cells * self.size, 2, 0, axis=-1) + self.corner

    def cell(self, x: float, y: float) -> Cell:
        return round((x - self.corner[0]) / self.size), round((y - self.corner[1]) / self.size)


class Blocker(NamedTuple):
    """What stops a step, and where. `part` is `None` for a hole in the ground."""

    part: str | None
    point: Array


Blockers = dict[tuple[Cell, Cell], Blocker]
"""The blocked steps of a tile, by their first cell and their direction."""


class _Activity(NamedTuple):
    """What changes in a region: whether anything moves, and the lifespans of colliders that come or go."""

    moves: bool
    lifespans: list[tuple[str, float, float]]


def tile_of(cell: Cell) -> Cell:
    return cell[0] // _TILE, cell[1] // _TILE


class Board:
    """A cache of the blocked steps in each tile, good for as long as the surfaces near it stay the same."""

    def __init__(self) -> None:
        self._tiles: dict[Hashable, Blockers] = {}
        self.stepped: list[Lattice] = []
        """The lattices that have levels. A mover that starts on one shares it."""
        self.shared: Callable[[Lattice], Lattice] = cache(lambda lattice: lattice)
        """Interns a lattice, so that equal ones compare quickly."""

    def use(self, world: World) -> None:
        """Sets the world. This must be called before each game."""
        self._world = world
        self._activity = cache(self._find_activity)

    def blocker(self, lattice: Lattice, cell: Cell, direction: Cell, time: float) -> Blocker | None:
        return self.blockers(lattice, tile_of(cell), time).get((cell, direction))

    def blockers(self, lattice: Lattice, tile: Cell, time: float) -> Blockers:
        """Returns a tile's blocked steps, as the same dictionary for as long as the tile does not change."""
        key = lattice, tile, self.version(lattice, tile, time)
        if (found := self._tiles.get(key)) is None:
            found = self._tiles[key] = self._scan(lattice, tile, time)
        return found

    def version(self, lattice: Lattice, tile: Cell | None, time: float) -> Hashable:
        """Returns a value that is equal at two times if a tile, or the whole board, is the same at both."""
        moves, lifespans = self._activity(lattice, tile)
        if not lifespans:
            return (time if moves else None,)
        absent = [(name, since) for name, since, until in lifespans if not since <= time <= until]
        return time if moves else None, *absent

    def _find_activity(self, lattice: Lattice, tile: Cell | None) -> _Activity:
        world = self._world
        if tile and not lattice.levels:
            first = np.array([tile]) * _TILE
            low = lattice.points(first - 1) - UP * (lattice.depth + _HEADROOM)
            high = lattice.points(first + _TILE) + UP * _HEADROOM
        else:
            high = np.full((1, 3), np.inf)
            low = -high
        forever = np.array([np.inf])
        _, near = world.candidates(low, high, -forever, forever, world.masks([lattice.meets]))
        fleeting = np.sort(near[np.isfinite(world.since[near]) | np.isfinite(world.until[near])]).tolist()
        lifespans = [(world.name(i), float(world.since[i]), float(world.until[i])) for i in fleeting]
        return _Activity(bool(world.moves[near].any()), lifespans)

    def _scan(self, lattice: Lattice, tile: Cell, time: float) -> Blockers:
        """Casts a ray along each step from each cell of a tile, and one down for the ground at its end."""
        world = self._world
        cells = (_SQUARE + np.array(tile) * _TILE).repeat(len(DIRECTIONS), axis=0)
        directions = np.tile(DIRECTIONS, (len(_SQUARE), 1))
        starts = lattice.points(cells)
        ends = lattice.points(cells + directions)
        times = np.full(len(cells), time)
        masks = world.masks([lattice.meets]).take(np.zeros(len(cells), int))
        blocked = np.zeros(len(cells), bool)
        if levels := lattice.levels:  # A step is made at the higher of its two levels.
            here, there = levels.at(np.array([cells, cells + directions]))
            blocked = ~(np.abs(there - here) <= levels.step_height + ABOVE[0])
            lift = UP * np.nan_to_num(np.where(blocked, here, np.maximum(here, there)))[:, None]
            starts = starts + lift
            ends = ends + lift
        elif lattice.depth:
            above = ends + ABOVE
            below = above - UP * (lattice.depth + ABOVE[2])
            blocked = world.ray_cast(above, below, times, masks).collider < 0
        beyond = ends + (ends - starts) * _OVERSHOOT / lattice.size
        walls = world.obstruction(starts, beyond, UP, times, masks)
        points = starts + (ends - starts) * np.minimum(walls.fraction, 1)[:, None]
        blockers = {}
        for row in np.flatnonzero(blocked | (walls.collider >= 0)):
            part = world.name(walls.collider[row]) if walls.collider[row] >= 0 else None
            blockers[tuple(cells[row].tolist()), tuple(directions[row].tolist())] = Blocker(part, points[row])
        return blockers
