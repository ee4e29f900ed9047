"""A lazy navigation graph: where a body of some size can stand, and between which spots it can walk.

No answer depends on what was asked before it, so one map serves any number of simulations.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import NamedTuple

from mathutils import Vector

from .charts import Cell, Chart, cross
from .cylinder import ROOMY, Cylinder, Size, Spot
from .scenery import Scenery

_FINE = 0.5  # Radii between two samples where a walk is tight.
_FINEST = 0.05  # Radii between two samples that are more than a step apart, at which a walk is given up.
_SHIFT = 0.6  # The part of the spacing by which a spot may be off its cell's middle.
_SWERVE = 0.7  # Radii by which a walk between two neighbors may be off the straight line.
_DOGLEGS = 0.3, -0.3, 0.6, -0.6, 0.9, -0.9  # Radii from a link's middle to the spots tried beside it.
_TOLL = 0.25  # The extra cost of walking beside a wall or a drop, so that a path keeps off them if it can.
_TIE = 1e-7  # Tolls differ by steps of this, so that one path is the shortest whoever searches first.
_WIDEST_CHORD = 0.7  # The cosine of the widest angle round a planet that one shortcut spans.
_OPPOSITE = -0.9  # The cosine from which two brinks are the two sides of a gap.
_BLOCK = 3  # The side, in cells, of a block. On open ground one spot stands for all of a block's cells.
_SIDES = {-3: [-2], 0: [-1, 0, 1], 3: [2]}
_BORDERS = {(x, y): [*product(_SIDES[x], _SIDES[y])] for x, y in product(_SIDES, repeat=2) if x or y}
"""For the middle of each block round a block, the cells of that which touch it."""


@dataclass(eq=False, slots=True)
class _Floor:
    """Ground on a cell's plumb line. It is tested for a spot only when a search comes near to its height."""

    height: float
    point: Vector
    normal: Vector
    is_tested: bool = False
    spot: Spot | None = None


class _Block(NamedTuple):
    """Open ground, and the heights from which its spot is on the same floor."""

    spot: Spot
    lowest: float
    highest: float


class GroundMap:
    """Finds spots and links when asked. `coarseness` is how many times further apart than usual spots are."""

    def __init__(self, scenery: Scenery, size: Size, coarseness: int, has_blocks: bool) -> None:
        self.scenery = scenery
        self.size = size
        self.chart = scenery.chart(ROOMY * size.radius * coarseness)
        self.body = Cylinder(scenery, size, self.chart)
        self._lattice_link = cache(self._link)
        self._is_fine = coarseness == 1
        self._has_blocks = has_blocks and self._is_fine and type(self.chart) is Chart
        self._block_reach = self.chart.spacing * _BLOCK / math.sqrt(2)
        self._climb = size.step + 1.5 * self.chart.spacing * size.grade
        self._floors_on = cache(lambda cell: [*self._plumb(cell)])
        self._blocks_at = cache(lambda middle: [*self._open_blocks(middle)])
        self._column = cache(self._cell_column)
        self._beside = cache(self._spot_beside)
        self._block_spots: set[Spot] = set()

    def spots(
        self, cells: Iterable[Cell], height: float, within: float, is_broken: bool = True
    ) -> list[Spot]:
        """Returns the spots that stand for some cells near a height.

        A plumb line can miss a plank, so where it finds nothing, ground beside it counts. Where the ground
        `is_broken`, that holds too if it finds only a lower floor.
        """
        found: dict[Spot | None, None] = {}
        for cell in cells:
            for block, lowest, highest in self._column(cell):
                if lowest < height < highest:
                    found[block] = None
                    break
            else:
                is_missed = True
                for floor in self._floors_on(cell):
                    if -within <= floor.height - height <= within:
                        found[floor.spot if floor.is_tested else self._spot(cell, floor)] = None
                        is_missed = is_missed and is_broken and height - floor.height > self.body.knee
                if is_missed:
                    found[self._beside(cell, round(height / self.size.radius))] = None
        found.pop(None, None)
        return list(found)  # type: ignore[arg-type]

    def _cell_column(self, cell: Cell) -> list[_Block]:
        """Returns the blocks that a cell is in, one over another."""
        if not self._has_blocks:
            return []
        x, y = cell
        return self._blocks_at(((x + _BLOCK // 2) // _BLOCK * _BLOCK, (y + _BLOCK // 2) // _BLOCK * _BLOCK))

    def _open_blocks(self, middle: Cell) -> Iterator[_Block]:
        for floor in self._floors_on(middle):
            rise = self._block_reach * floor.normal.xy.length / (abs(floor.normal.z) or 1)
            is_open = self.body.is_open(floor.point, self._block_reach + self.size.radius, rise)
            if is_open and (spot := self._spot(middle, floor)):
                self._block_spots.add(spot)
                within = self.size.tall / 2 + 3 * rise
                yield _Block(spot, floor.height - within, floor.height + within)

    def _plumb(self, cell: Cell) -> Iterator[_Floor]:
        """Yields each floor with headroom, from the top down."""
        start = self.chart.at(self.chart.middle(cell), self.scenery.top)
        above = math.inf
        down = -self.chart.up(start)
        while True:
            point, normal, _, _ = self.scenery.flat.ray_cast(start, down)
            if point is None or self.chart.up(point).dot(down) >= 0:
                return
            height = self.chart.height(point)
            if above - height >= self.size.tall:
                yield _Floor(height, point, normal)
            start = point + down * (self.body.slack + 1e-5 * abs(height))
            above = height

    def _spot(self, cell: Cell, floor: _Floor) -> Spot | None:
        if not self.body.is_at_open_wall(floor.point):  # The next cell has a spot that does as well.
            floor.spot = self._lattice_spot(cell, self.body.at(floor.point, floor.normal))
        floor.is_tested = True
        return floor.spot

    def _spot_beside(self, cell: Cell, level: int) -> Spot | None:
        """Returns a spot on the nearest ground within a cell, at about `level` radii of height."""
        middle = self.chart.at(self.chart.middle(cell), level * self.size.radius)
        nearest = self.scenery.flat.find_nearest(middle, _SHIFT * self.chart.spacing + self.size.radius)[0]
        if nearest is None or self.chart.cell(nearest) != cell:
            return None
        spot = self.body.stand(nearest + (nearest - middle).normalized() * self.body.slack, self.body.knee)
        return spot and self._lattice_spot(cell, spot)

    def _lattice_spot(self, cell: Cell, first: Spot) -> Spot | None:
        body = self.body
        if spot := body.shifted(first, _SHIFT * body.roomy):
            spot.cell = cell
            spot.toll = 1 + _TOLL * (1 - min(spot.room, spot.ledge) / body.roomy) + hash(cell) % 1009 * _TIE
        return spot

    def links(self, spot: Spot) -> list[tuple[Spot, float]]:
        """Returns a spot's neighbors, each with the cost of walking there if `link` finds that possible."""
        if spot.links is None:
            height = self.chart.height(spot.point)
            if spot in self._block_spots:
                others = self._around_block(spot.cell, height)
            else:
                others = self.spots(self.chart.around(spot.cell), height, self._climb, bool(spot.brinks))
            spot.links = [
                (other, (other.point - spot.point).length * (spot.toll + other.toll) / 2) for other in others
            ]
        return spot.links

    def _around_block(self, middle: Cell, height: float) -> list[Spot]:
        x, y = middle
        found = []
        cells = []
        for (dx, dy), border in _BORDERS.items():
            for block, lowest, highest in self._blocks_at((x + dx, y + dy)):
                if lowest < height < highest:
                    found.append(block)
                    break
            else:
                cells += [(x + i, y + j) for i, j in border]
        return found + self.spots(cells, height, self._climb + self._block_reach * self.size.grade, False)

    def link(self, first: Spot, second: Spot) -> list[Spot] | None:
        """Returns the spots to pass on a walk between two neighbors, or `None` if there is no such walk."""
        return self._lattice_link(first, second) if first.cell and second.cell else self._link(first, second)

    def _link(self, first: Spot, second: Spot) -> list[Spot] | None:
        body = self.body
        gap = second.point - first.point
        waist = first.point + first.up * (first.lift + body.waist)
        if self._is_fine and self.scenery.features.ray_cast(waist, gap, gap.length)[0] is not None:
            return None
        if self._is_fine and self._is_plain(first) and self._is_plain(second):
            knee = first.point + first.up * body.knee
            if self._joins(first, second) and self.scenery.flat.ray_cast(knee, gap, gap.length)[0] is None:
                return []
        passed = self._walk(first, second, may_shift=True)
        if passed is None and min(first.headroom, second.headroom) < math.inf:
            return self._dogleg(first, second)
        return passed

    def _is_plain(self, spot: Spot) -> bool:
        """Returns whether a spot is one of the lattice's, and has nothing near it."""
        return bool(spot.cell) and not spot.has_step and min(spot.room, spot.ledge) >= self.body.roomy

    def _dogleg(self, first: Spot, second: Spot) -> list[Spot] | None:
        """Returns a walk by way of a spot to one side. Only part of a low step may have headroom."""
        middle = first.point.lerp(second.point, 0.5)
        side = cross(second.point - first.point, first.up).normalized() * self.size.radius
        for aside in _DOGLEGS:
            via = self._next(first, middle + side * aside)
            if (
                via
                and via.room >= self.size.radius
                and None not in (self.sight(first, via), self.sight(via, second))
            ):
                return [via]
        return None

    def sight(self, first: Spot, second: Spot) -> list[Spot] | None:
        """Returns where a straight walk of any length enters narrow places, or `None` if it is blocked."""
        return self._walk(first, second, may_shift=False) if first.up.dot(second.up) > _WIDEST_CHORD else None

    def _joins(self, first: Spot, second: Spot) -> bool:
        """Returns whether two spots close together are within a step, and the head has room for that."""
        gap = second.point - first.point + first.up * (second.lift - first.lift)
        knee = self.body.knee
        rise = gap.dot(first.up)
        if rise > first.headroom or -rise > second.headroom:
            return False
        return any(
            abs(gap.dot(spot.normal)) <= knee * abs(spot.normal.dot(spot.up)) for spot in (first, second)
        )

    def _walk(self, first: Spot, second: Spot, may_shift: bool) -> list[Spot] | None:
        """Marches along a line in strides that each spot's room allows, as in sphere tracing.

        Returns `None` if the walk is blocked. Else it returns the spots that were shifted off the line, or
        where none may be, those at which it gets narrow.
        """
        body = self.body
        radius = self.size.radius
        gap = second.point - first.point
        whole = gap.length
        along = (gap - first.up * gap.dot(first.up)).normalized()
        room = min(radius, first.room, second.room) - body.slack
        ledge = min(body.margin, first.ledge, second.ledge) - body.slack
        last = first
        passed: list[Spot] = []
        done = 0.0
        stride = self._stride(last)
        while stride > _FINEST * radius:
            is_end = done + stride >= whole
            here = (
                second
                if is_end
                else self._next(last, first.point.lerp(second.point, (done + stride) / whole))
            )
            is_off = here is not None and (here.room < room or here.ledge < ledge)
            if here and is_off:
                here = body.shifted(here, _SWERVE * radius, along) if may_shift else None
                if here is None:
                    return None
            if here and here.has_step and min(stride, whole - done) > _FINE * radius:
                stride = _FINE * radius
                continue
            if here is None or not self._joins(last, here):
                stride = min(stride, whole - done) / 3
                continue
            if _is_gap_between(last, here) or (room < radius / 2 and self._is_walled_off(last, here)):
                return None
            if is_end:
                return passed
            if is_off or (
                not may_shift and min(here.room, here.ledge) < body.roomy <= min(last.room, last.ledge)
            ):
                passed.append(here)
            last = here
            done += stride
            stride = self._stride(last)
        return None

    def _stride(self, spot: Spot) -> float:
        radius = self.size.radius
        clear = 0 if spot.has_step else min(spot.room, spot.ledge)
        return min(max(2 * math.sqrt(max(clear**2 - radius**2, 0)), _FINE * radius), self.body.roomy)

    def _next(self, last: Spot, toward: Vector) -> Spot | None:
        """Returns the spot plumb with a point, on the floor of the `last` spot."""
        point = self.chart.at(toward, self.chart.height(last.point))
        return self.body.stand(point, self.body.knee + (point - last.point).length * self.size.grade)

    def _is_walled_off(self, first: Spot, second: Spot) -> bool:
        """Returns whether a wall is between two spots. Only those with little room can have one."""
        gap = second.point - first.point
        knee = first.point + first.up * (max(first.lift, second.lift) + self.body.knee)
        return self.scenery.features.ray_cast(knee, gap, gap.length)[0] is not None


def _is_gap_between(first: Spot, second: Spot) -> bool:
    """Returns whether two spots are beyond brinks of each other's that face each other."""
    gap = second.point - first.point
    return any(
        distance + away.dot(gap) < 0 and further - other.dot(gap) < 0 and away.dot(other) < _OPPOSITE
        for (distance, away), (further, other) in product(first.brinks, second.brinks)
    )
