"""Which grid movers hold which cells. Their cells may differ in size, and need not line up."""

import math
from collections import defaultdict
from functools import cache
from itertools import product

from ..tolerances import INSTANT
from .mover import Hold, Mover
from .moves import Cell

_OVERLAP = 0.495  # Of two cells' sizes together. Neighbors are half that apart, give or take rounding.


class Occupancy:
    """A spatial hash of holds. `bucket` is the size of the largest cell."""

    def __init__(self, bucket: float) -> None:
        self._bucket = bucket
        self._buckets = cache(self._find_buckets)
        self._holds: dict[Cell, list[Hold]] = defaultdict(list)

    def _find_buckets(self, point: tuple[float, ...]) -> list[Cell]:
        x, y = point[0] / self._bucket, point[1] / self._bucket
        columns, rows = ({math.floor(each - 0.5), math.floor(each + 0.5)} for each in (x, y))
        return list(product(columns, rows))

    def claim(self, mover: Mover, cell: Cell) -> None:
        mover.hold = Hold(mover, mover.point(cell))
        for bucket in self._buckets(mover.hold.point):
            self._holds[bucket].append(mover.hold)

    def holder(self, mover: Mover, cell: Cell, time: float) -> Mover | None:
        """Another mover that holds a cell or is entering it. One that is found matters until then."""
        x, y, z = point = mover.point(cell)
        for bucket in self._buckets(point):
            if holds := self._holds.get(bucket):
                holds[:] = [hold for hold in holds if hold.until > time + INSTANT and time <= hold.mover.gone]
                for hold in holds:
                    near = _OVERLAP * (mover.grid.cell_size + hold.mover.grid.cell_size)
                    apart = max(abs(hold.point[0] - x), abs(hold.point[1] - y), abs(hold.point[2] - z) / 2)
                    if hold.mover is not mover and apart < near:
                        hold.mover.outcome.matters_until = max(hold.mover.outcome.matters_until, time)
                        return hold.mover
        return None
