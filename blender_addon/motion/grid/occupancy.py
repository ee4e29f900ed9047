"""Which grid movers hold which cells. Their cells may differ in size, and need not line up."""

import math
from collections import defaultdict
from itertools import product

from ..tolerances import INSTANT
from .mover import Hold, Mover
from .moves import Cell

_OVERLAP = 0.495  # Of two cells' sizes together. Neighbors are half that apart, give or take rounding.


class Occupancy:
    """A spatial hash of holds, each in every bucket that it bars a cell in. `bucket` is the largest cell."""

    def __init__(self, bucket: float) -> None:
        self._bucket = bucket
        self._holds: dict[tuple[int, ...], list[Hold]] = defaultdict(list)

    def _barred(self, coordinate: float) -> range:
        middle = coordinate / self._bucket
        return range(math.floor(middle - 2 * _OVERLAP), math.floor(middle + 2 * _OVERLAP) + 1)

    def claim(self, mover: Mover, cell: Cell) -> None:
        mover.hold = Hold(mover, mover.point(cell))
        for bucket in product(*map(self._barred, mover.hold.point[:2])):
            self._holds[bucket].append(mover.hold)

    def holder(self, mover: Mover, cell: Cell, time: float) -> Mover | None:
        """Another mover that holds a cell or is entering it. One that is found matters until then."""
        x, y, z = mover.point(cell)
        holds = self._holds[math.floor(x / self._bucket), math.floor(y / self._bucket)]
        holds[:] = [hold for hold in holds if hold.until > time + INSTANT and time <= hold.mover.gone]
        for hold in holds:
            near = _OVERLAP * (mover.grid.cell_size + hold.mover.grid.cell_size)
            apart = max(abs(hold.point[0] - x), abs(hold.point[1] - y), abs(hold.point[2] - z) / 2)
            if hold.mover is not mover and apart < near:
                hold.mover.matters_until = max(hold.mover.matters_until, time)
                return hold.mover
        return None
