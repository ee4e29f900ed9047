"""The height of each cell, for movers that follow the ground, by a flood fill from where one starts."""

from dataclasses import dataclass

import numpy as np

from ..collision.world import CollisionFilter, World
from ..numeric.vectors import UP, Array
from .moves import DIRECTIONS, Cell

_OFF_SEAMS = np.array([3e-4, 2e-4, 0])  # Keeps rays off the edges between faces.
_SLACK = 1e-3  # A step that is higher than Step Height by less than this is only rounding.
_DETOUR = 24  # Stairs to a cell are looked for within this many steps more than twice its distance.


@dataclass(eq=False)
class Levels:
    world: World
    meets: CollisionFilter
    floor: Array
    """The point of ground under the cell `home`."""
    home: Cell
    size: float
    center: float
    """The height of a mover's center above the ground."""
    step_height: float
    time: float

    def __post_init__(self) -> None:
        self._masks = self.world.masks([self.meets])
        self._heights = {self.home: 0.0}
        self._frontier = [self.home]
        self._rings = 0

    def at(self, cells: Array) -> Array:
        """Returns each cell's height above the home cell, or NaN for one that no steps lead to."""
        wanted = [(x, y) for x, y in cells.reshape(-1, 2).tolist()]
        most_rings = 2 * max(abs(x - self.home[0]) + abs(y - self.home[1]) for x, y in wanted) + _DETOUR
        known = self._heights
        while self._frontier and self._rings < most_rings and not all(cell in known for cell in wanted):
            self._spread()
        return np.reshape([known.get(cell, np.nan) for cell in wanted], cells.shape[:-1])

    def _spread(self) -> None:
        """Finds the next ring of cells. A wall that moves or vanishes does not count, since it may open."""
        world = self.world
        known = self._heights
        steps = [
            (x, y, known[x, y], x + dx, y + dy)
            for x, y in self._frontier
            for dx, dy in DIRECTIONS
            if (x + dx, y + dy) not in known
        ]
        self._frontier = []
        self._rings += 1
        table = np.reshape(steps, (-1, 5))
        times = np.full(len(table), self.time)
        masks = self._masks.take(np.zeros(len(table), int))
        corner = self.floor - np.append(self.home, 0) * self.size + _OFF_SEAMS
        starts = corner + table[:, :3] * (self.size, self.size, 1)
        ends = corner + table.take([3, 4, 2], axis=1) * (self.size, self.size, 1)
        reach = self.step_height + _SLACK
        rises = reach * (1 - 2 * world.ray_cast(ends + UP * reach, ends - UP * reach, times, masks).fraction)
        over = UP * (self.center + np.clip(rises, 0, None))[:, None]
        wall = world.ray_cast(starts + over, ends + over, times, masks).collider
        is_free = np.isfinite(rises) & ((wall < 0) | world.moves[wall] | np.isfinite(world.until[wall]))
        for (_, _, height, x, y), rise in zip(table[is_free].tolist(), rises[is_free].tolist(), strict=True):
            cell = round(x), round(y)
            if cell not in known:
                known[cell] = height + rise
                self._frontier.append(cell)
