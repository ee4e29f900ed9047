"""Which grid movers hold which cells, in a spatial hash. Cells may differ in size, and need not line up."""

import math
from collections import defaultdict
from itertools import product

from ..tolerances import INSTANT
from .mover import CellClaim, Mover
from .moves import Cell

_OVERLAP = 0.495  # Cells overlap within this fraction of their summed sizes: a half, less rounding.


class Occupancy:
    """A claim is filed in every bucket in which it could bar a cell. A bucket is as large as any cell."""

    def __init__(self, bucket_size: float) -> None:
        self._size = bucket_size
        self._claims: dict[tuple[int, ...], list[CellClaim]] = defaultdict(list)

    def _buckets(self, coordinate: float) -> range:
        middle = coordinate / self._size
        return range(math.floor(middle - 2 * _OVERLAP), math.floor(middle + 2 * _OVERLAP) + 1)

    def claim(self, mover: Mover, cell: Cell) -> None:
        mover.claim = CellClaim(mover, mover.point(cell))
        for bucket in product(*map(self._buckets, mover.claim.point[:2])):
            self._claims[bucket].append(mover.claim)

    def holder(self, mover: Mover, cell: Cell, time: float) -> Mover | None:
        """Returns another mover that holds a cell or is entering it, and notes that it matters until then."""
        x, y, z = mover.point(cell)
        claims = self._claims[math.floor(x / self._size), math.floor(y / self._size)]
        claims[:] = [held for held in claims if held.until > time + INSTANT and time <= held.mover.dies_at]
        for claim in claims:
            other = claim.mover
            apart = max(abs(claim.point[0] - x), abs(claim.point[1] - y), abs(claim.point[2] - z) / 2)
            if other is not mover and apart < _OVERLAP * (mover.grid.cell_size + other.grid.cell_size):
                other.matters_until = max(other.matters_until, time)
                return other
        return None
