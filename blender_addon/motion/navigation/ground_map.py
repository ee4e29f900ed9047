"""A lazy navigation graph: where a body of some size can stand, and between which spots it can walk."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from mathutils import Vector

from ..tolerances import FAR
from .charts import Cell
from .scenery import Scenery

SPACING = 1.6
"""Radii between two spots. Two neighbors that both have this much room have no obstacle between them."""
_SHIFTS = 1.15, 1.05, 1.01  # Radii of room that a spot is pushed out to in turn, so that it finds a doorway.
_FINE = 0.5  # Radii between two samples where a walk is tight.
_CRACK = 1.3  # Radii of missing ground that a foot spans.
_RIM = 0.7  # Radii to either side of a shortcut at which there must be ground.
_TOLL = 0.25  # The extra cost of walking beside a wall or a drop, so that a path keeps off them if it can.
_TIE = 1e-7  # Tolls differ by steps of this, so that one path is the shortest whoever searches first.
_SLACK = 0.01  # Radii that are too few to matter, and more than 32 bits blur.
_WIDEST_CHORD = 0.7  # The cosine of the widest angle round a planet that one shortcut spans.


class Size(NamedTuple):
    radius: float
    tall: float
    step: float
    grade: float
    """The tangent of the steepest slope that the body climbs."""


@dataclass(eq=False, slots=True)
class Spot:
    """A place to stand. `room` is how far the nearest obstacle is, up to a little over the radius."""

    point: Vector
    up: Vector
    normal: Vector
    room: float
    cell: Cell = ()
    toll: float = 1.0
    neighbors: "list[Spot] | None" = None


@dataclass(eq=False, slots=True)
class _Floor:
    """Ground on a cell's plumb line. It is tested for a spot only when a search comes near to its height."""

    height: float
    point: Vector
    normal: Vector
    is_tested: bool = False
    spot: Spot | None = None


class GroundMap:
    """Finds spots and links when asked. `coarseness` is how many times further apart than usual spots are."""

    def __init__(self, scenery: Scenery, size: Size, coarseness: int) -> None:
        self.scenery = scenery
        self.size = size
        self._is_fine = coarseness == 1
        self._roomy = SPACING * size.radius
        self._slack = _SLACK * size.radius
        self.chart = scenery.chart(self._roomy * coarseness)
        self._knee = size.step + self._slack
        self._climb = size.step + 1.5 * self.chart.spacing * size.grade
        # Above its knee, the body is covered by a stack of balls at these levels.
        slabs = max(math.ceil((size.tall - size.step) / (3 * size.radius)), 1)
        half = max(size.tall - size.step, self._slack) / slabs / 2
        self._levels = [self._knee + half * (2 * slab + 1) for slab in range(slabs)]
        self._range = math.hypot(self._roomy, half)
        self._floors: dict[Cell, list[_Floor]] = {}
        self._risers: dict[int, float] = {}
        """The height of each steep triangle's top if there is ground on both sides of that, else infinity."""

    def spots(self, cells: Iterable[Cell], height: float, within: float) -> list[Spot]:
        """Returns the spots of some cells that are near a height."""
        found = []
        for cell in cells:
            floors = self._floors.get(cell)
            if floors is None:
                floors = self._floors[cell] = [*self._plumb(cell)]
            for floor in floors:
                if -within <= floor.height - height <= within:
                    if not floor.is_tested:
                        floor.spot = self._lattice_spot(cell, floor.point, floor.normal)
                        floor.is_tested = True
                    if floor.spot:
                        found.append(floor.spot)
        return found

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
            start = point + down * (self._slack + 1e-5 * abs(height))
            above = height

    def _lattice_spot(self, cell: Cell, point: Vector, normal: Vector) -> Spot | None:
        if spot := self._shifted(point, normal, 0.6 * self._roomy):
            spot.cell = cell
            spot.toll = 1 + _TOLL * (1 - spot.room / self._roomy) + hash(cell) % 1009 * _TIE
        return spot

    def neighbors(self, spot: Spot) -> list[Spot]:
        if spot.neighbors is None:
            spot.neighbors = self.spots(
                self.chart.around(spot.cell), self.chart.height(spot.point), self._climb
            )
        return spot.neighbors

    def ground(self, point: Vector, above: float, below: float = FAR) -> tuple[Vector, Vector] | None:
        """Returns the first ground from `above` a point to `below` it, and its normal."""
        up = self.chart.up(point)
        found, normal, _, _ = self.scenery.flat.ray_cast(point + up * above, -up, above + below)
        return (found, normal) if found else None

    def stand(self, point: Vector, within: float) -> Spot | None:
        """Returns the spot on the ground within some height of a point, however little room it has."""
        if not (ground := self.ground(point, min(within, self.size.tall), within)):
            return None
        up = self.chart.up(point)
        return Spot(ground[0], up, ground[1], self._room(ground[0], up)[0])

    def _room(self, point: Vector, up: Vector) -> tuple[float, Vector | None]:
        """Returns the level distance to the nearest obstacle, and the direction away from that."""
        steep = self.scenery.steep
        room = self._roomy
        out = None
        for level in self._levels:
            center = point + up * level
            nearest = steep.find_nearest(center, self._range)
            if nearest[0] is None:
                continue
            hides = not self._blocks(nearest, point, up)  # A harmless triangle may hide one that blocks.
            for hit in steep.find_nearest_range(center, self._range) if hides else [nearest]:
                away = point - hit[0]
                away -= up * away.dot(up)
                if away.length < room and (not hides or self._blocks(hit, point, up)):
                    room = away.length
                    out = away.normalized()
        return room, out

    def _blocks(self, hit: Any, feet: Vector, up: Vector) -> bool:
        """Returns whether a steep triangle is at the body's height, and is no riser of stairs."""
        point, normal, index, _ = hit
        if not self._knee < (point - feet).dot(up) < self.size.tall:
            return False
        if index not in self._risers:
            corners = [Vector(corner) for corner in self.scenery.steep_corners[index].tolist()]
            top = self.chart.at(
                (corners[0] + corners[1] + corners[2]) / 3, max(map(self.chart.height, corners))
            )
            sides = (top + normal * (side * self.size.radius / 5) for side in (-1, 1))
            is_riser = all(self.ground(side, self._knee / 2, self._knee) for side in sides)
            self._risers[index] = self.chart.height(top) if is_riser else math.inf
        # A wall under the next story has ground over it too.
        return self._risers[index] - self.chart.height(feet) > self._knee + self._roomy * self.size.grade

    def _shifted(
        self, point: Vector, normal: Vector, most: float, along: Vector | None = None
    ) -> Spot | None:
        """Returns a spot with room, at `most` some distance from a point, and only across any `along`."""
        up = self.chart.up(point)
        radius = self.size.radius
        first = point
        room, out = self._room(point, up)
        for wanted in _SHIFTS:
            if room >= radius or not out:
                break
            across = out - along * out.dot(along) if along else out
            point = point + across * ((wanted * radius - room) / max(across.length_squared, 0.1))
            ground = (point - first).length <= most and self.ground(point, self._knee, self._knee)
            if not ground:
                return None
            point, normal = ground
            room, out = self._room(point, up)
        return Spot(point, up, normal, room) if room >= radius else None

    def joins(self, first: Spot, second: Spot) -> bool:
        """Returns whether two spots close together are within a step of each other, with nothing between."""
        gap = second.point - first.point
        if self._is_off_plane(first, gap) and self._is_off_plane(second, gap):
            return False
        return self.scenery.steep.ray_cast(first.point + first.up * self._knee, gap, gap.length)[0] is None

    def _is_off_plane(self, spot: Spot, gap: Vector) -> bool:
        return abs(gap.dot(spot.normal)) > self._knee * abs(spot.normal.dot(spot.up))

    def link(self, first: Spot, second: Spot) -> list[Spot] | None:
        """Returns the spots to pass on a walk between two neighbors, or `None` if there is no such walk."""
        is_open = self._is_fine and min(first.room, second.room) >= self._roomy and first.cell and second.cell
        if (
            is_open
            and len(self.neighbors(first)) == len(self.neighbors(second)) == 8
            and self.joins(first, second)
        ):
            return []
        return self._walk(first, second, may_shift=True)

    def sees(self, first: Spot, second: Spot) -> bool:
        """Returns whether the body can walk straight from one spot to another, however far."""
        return (
            first.up.dot(second.up) > _WIDEST_CHORD and self._walk(first, second, may_shift=False) is not None
        )

    def _walk(self, first: Spot, second: Spot, may_shift: bool) -> list[Spot] | None:
        """Marches along a line in strides that each spot's room allows, as in sphere tracing.

        Returns the spots that had to be shifted off the line, or `None` if the walk is blocked.
        """
        radius = self.size.radius
        gap = second.point - first.point
        along = (gap - first.up * gap.dot(first.up)).normalized()
        least = min(radius, first.room, second.room)
        last = first
        passed: list[Spot] = []
        done = stood = 0.0  # The distances to the last sample, and to the last one with ground.
        is_tight = False
        while True:
            stride = min(2 * math.sqrt(max(last.room**2 - radius**2, 0)), self._roomy)
            stride = _FINE * radius if is_tight or done > stood else max(stride, _FINE * radius)
            is_end = done + stride >= gap.length
            here = (
                second
                if is_end
                else self._next(last, first.point.lerp(second.point, (done + stride) / gap.length))
            )
            if here is None and done + stride - stood <= _CRACK * radius:
                done += stride
                continue
            if here and may_shift and here.room < least - self._slack:
                if here := self._shifted(here.point, here.normal, _RIM * radius, along):
                    passed.append(here)
            elif here and not (may_shift or is_end or self._is_borne(here, along, least)):
                return None
            if here and self.joins(last, here):
                if is_end:
                    return passed
                last = here
                is_tight = False
                done = stood = done + stride
            elif is_tight or stride <= _FINE * radius:
                return None
            else:
                is_tight = True

    def _next(self, last: Spot, toward: Vector) -> Spot | None:
        """Returns the spot plumb with a point, on the floor of the `last` spot, if it has headroom."""
        point = self.chart.at(toward, self.chart.height(last.point))
        spot = self.stand(point, self._knee + (point - last.point).length * self.size.grade)
        if not spot:
            return None
        knee = spot.point + spot.up * self._knee
        return None if self.scenery.flat.ray_cast(knee, spot.up, self.size.tall - self._knee)[0] else spot

    def _is_borne(self, spot: Spot, along: Vector, least: float) -> bool:
        """Returns whether a spot on a shortcut has room, and is not on the brink of a drop."""
        side = along.cross(spot.up) * (_RIM * self.size.radius)
        within = self._knee + self.size.radius * self.size.grade
        rims = spot.point + side, spot.point - side  # type: ignore[operator]
        return spot.room >= least - self._slack and all(self.ground(rim, within, within) for rim in rims)
