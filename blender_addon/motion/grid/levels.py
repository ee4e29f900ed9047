"""The height of each cell, for movers that follow the ground. It is found outward from where one starts."""

import numpy as np

from ..collision.world import CollisionFilter, World
from ..numeric.vectors import UP, Array
from .moves import WAYS, Cell

_OFF_SEAMS = np.array([3e-4, 2e-4, 0])
_SLACK = 1e-3
_DETOUR = 24  # Steps more than twice the straight way, within which the stairs to a cell are looked for.


class Levels:
    """`floor` is the ground under the cell `home`, and `center` how far above the ground a mover's is."""

    def __init__(
        self,
        world: World,
        meets: CollisionFilter,
        floor: Array,
        home: Cell,
        size: float,
        center: float,
        step: float,
        time: float,
    ) -> None:
        self._world, self._masks, self._time = world, world.masks([meets]), time
        self._corner, self._home = floor - np.append(home, 0) * size, home
        self._size, self._center, self.step = size, center, step
        self._heights, self._ring, self._rings = {home: 0.0}, [home], 0

    def at(self, cells: Array) -> Array:
        """Over that of its home, or NaN for a cell that it cannot step to."""
        wanted = [(x, y) for x, y in cells.reshape(-1, 2).tolist()]
        far = max(abs(x - self._home[0]) + abs(y - self._home[1]) for x, y in wanted)
        while (
            self._ring
            and self._rings < 2 * far + _DETOUR
            and not all(each in self._heights for each in wanted)
        ):
            self._spread()
        return np.reshape([self._heights.get(cell, np.nan) for cell in wanted], cells.shape[:-1])

    def _spread(self) -> None:
        """What moves or goes is no wall to this, since the way may open."""
        world, known = self._world, self._heights
        steps = [
            (x, y, known[x, y], x + dx, y + dy)
            for x, y in self._ring
            for dx, dy in WAYS
            if (x + dx, y + dy) not in known
        ]
        table, self._ring, self._rings = np.reshape(steps, (-1, 5)), [], self._rings + 1
        times, masks = np.full(len(table), self._time), self._masks.take(np.zeros(len(table), int))
        starts, ends = (
            self._corner + _OFF_SEAMS + table.take(columns, axis=1) * (self._size, self._size, 1)
            for columns in ([0, 1, 2], [3, 4, 2])
        )
        reach = self.step + _SLACK
        rises = reach * (1 - 2 * world.ray_cast(ends + UP * reach, ends - UP * reach, times, masks).fraction)
        over = UP * (self._center + np.clip(rises, 0, None))[:, None]
        wall = world.ray_cast(starts + over, ends + over, times, masks).collider
        is_free = (wall < 0) | world.moves[wall] | np.isfinite(world.until[wall])
        for (_, _, height, x, y), rise in zip(table[is_free].tolist(), rises[is_free].tolist(), strict=True):
            if np.isfinite(rise) and (cell := (round(x), round(y))) not in known:
                known[cell] = height + rise
                self._ring.append(cell)
