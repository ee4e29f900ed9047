"""How a body stands at one place: what bears its foot, how much room it has, and how near a brink is.

These are the controller's rules, for an upright cylinder that holds still. The foot rests on the highest
tread under any part of it, spans a gap that is narrower than itself, and needs headroom from there. A brink
is a rim beyond which the foot would find nothing within a step.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import NamedTuple

from mathutils import Matrix, Vector

from ..tolerances import FAR
from .charts import Cell, Chart, cross
from .polygons import Point, clipped, nearest_on_polygon, nearest_on_segment, within_circle
from .scenery import Scenery

ROOMY = 1.6
"""Radii within which obstacles and brinks are looked for."""
BRINK_MARGIN = 0.7
"""Radii that a body keeps between its middle and a brink, where the ground is wide enough for that."""
GAP_INSET = 0.12
"""Radii from the ends of a rim within which its gap is not probed, since other ground may adjoin those."""
GAP_PROBES = [*zip((0.02, 0.06, 0.11, 0.18, 0.28, 0.42, 0.6, 0.8, 1.0, 1.25, 1.5, 1.8), cycle((0.1, -0.1)))]
"""Where ground is looked for, in radii beyond a rim and along it. They zigzag, so as not to follow a seam."""
_SLACK = 0.01  # A tolerance, in radii, above the error of 32-bit floats.
_UPRIGHT = 0.05  # A face whose normal has a smaller vertical part is a wall or a riser, and no bank.
_LOWEST_CEILING = 0.7  # The part of the body's height from which ground is looked for at most.
_SHIFTS = 3  # The most moves in which a spot is given room.
_SPARE = 1.15  # Radii of room that those moves aim for.
_FACING = -0.5  # The cosine of the angle from which two obstacles are on opposite sides.
_Z = Vector((0, 0, 1))


class Size(NamedTuple):
    radius: float
    foot: float
    """The radius that spans a gap. For a thin body it is less than `radius`, or its map would be too fine."""
    tall: float
    step: float
    grade: float
    """The tangent of the steepest slope that the body climbs."""


Contact = tuple[float, Vector]
"""The level distance to something, and the direction away from it."""


@dataclass(eq=False, slots=True)
class Spot:
    """A place to stand. Its distances are level, and go up to `ROOMY` radii."""

    point: Vector
    up: Vector
    normal: Vector
    room: float
    """The distance to the nearest obstacle."""
    ledge: float
    """The distance to the nearest brink."""
    has_step: bool = False
    """Whether there is a step up within that range."""
    lift: float = 0.0
    """How far above the point the foot rests on a tread."""
    headroom: float = math.inf
    """How far the body could rise, if that is less than a step."""
    walls: Sequence[Contact] = ()
    brinks: Sequence[Contact] = ()
    cell: Cell = ()
    toll: float = 1.0
    links: "list[tuple[Spot, float]] | None" = None
    """The neighbors in the lattice, and the cost of walking to each."""


class _Outline(NamedTuple):
    """A feature as seen from a spot. `normal` is that of a steep triangle, and `None` for a rim."""

    corners: list[Point]
    normal: Vector | None


class Cylinder:
    def __init__(self, scenery: Scenery, size: Size, chart: Chart) -> None:
        self.size = size
        self.slack = _SLACK * size.radius
        self.knee = size.step + self.slack
        self.roomy = ROOMY * size.radius
        self.margin = BRINK_MARGIN * size.radius
        self._scenery = scenery
        self._chart = chart
        self._highest = max(_LOWEST_CEILING * size.tall, self.knee)
        self.waist = min(max(size.tall / 2, 2 * self.knee), size.tall)
        """A height at which whatever stands upright is a wall, and no step."""
        self._middle = size.tall / 2
        self._range = max(
            math.hypot(self.roomy, size.tall / 2), math.hypot(size.radius, size.tall / 2 + size.step)
        )
        """The radius of a ball, at the height `_middle`, that holds all that can matter to the body."""

    def ground(self, point: Vector, above: float, below: float = FAR) -> tuple[Vector, Vector] | None:
        """Returns the first ground from `above` a point to `below` it, and its normal."""
        up = self._chart.up(point)
        found, normal, _, _ = self._scenery.flat.ray_cast(point + up * above, -up, above + below)
        return None if found is None else (found, normal)

    def stand(self, point: Vector, within: float, below: float = 0) -> Spot | None:
        """Returns the spot within some height of a point, or further `below`, however little room it has."""
        ground = self.ground(point, min(within, self._highest), max(within, below))
        up = self._chart.up(point)
        drop = (point - ground[0]).dot(up) if ground else math.inf
        if drop > self.knee and (height := self._over_gap(point, up, self.knee - drop)) is not None:
            return self.at(point + up * height, up)
        return ground and self.at(*ground)

    def is_open(self, point: Vector, reach: float, rise: float) -> bool:
        """Returns whether no feature is within `reach` of a body, on ground that may `rise` that far."""
        center = point + self._chart.up(point) * self._middle
        radius = math.hypot(reach, self._middle + self.size.step + rise)
        return self._scenery.features.find_nearest(center, radius)[0] is None

    def is_at_open_wall(self, point: Vector) -> bool:
        """Returns whether a wall leaves no room at a point, though there is plenty before that wall."""
        features = self._scenery.features
        up = self._chart.up(point)
        center = point + up * self.waist
        wall = features.find_nearest(center, self.size.radius)[0]
        if wall is None or abs((center - wall).dot(up)) > self.slack:
            return False
        before = wall + (center - wall).normalized() * (self._range + self.slack)
        return features.find_nearest(before, self._range)[0] is None

    def at(self, point: Vector, normal: Vector) -> Spot:
        """Returns the spot at a point of the ground."""
        up = self._chart.up(point)
        roomy = self.roomy
        spot = Spot(point, up, normal, roomy, roomy)
        if near := self._features_near(point + up * self._middle, up):
            self._fit(spot, near)
        size = self.size
        knee = point + up * (spot.lift + self.knee)
        _, ceiling, _, distance = self._scenery.flat.ray_cast(knee, up, size.tall + size.radius * size.grade)
        if ceiling:  # A sloping one is lowest over the edge of the head.
            dip = size.radius * cross(ceiling, up).length / (abs(ceiling.dot(up)) or 1)
            self._limit_headroom(spot, self.knee + distance - dip - size.tall)
        if spot.headroom < -self.slack / 2:
            spot.room = 0
            spot.walls = ()
        return spot

    def _limit_headroom(self, spot: Spot, headroom: float) -> None:
        if headroom < self.size.step:
            spot.headroom = min(spot.headroom, headroom)

    def _features_near(self, center: Vector, up: Vector) -> dict[int, Vector | None]:
        """Returns the features round the body's middle by index, with their normals. A rim has none."""
        near: dict[int, Vector | None] = {}
        for point, normal, index, _ in self._scenery.features.find_nearest_range(center, self._range):
            corners, owner = self._scenery.feature(index)
            # Rims and walls lie in plumb planes, by which most are soon known to be too far.
            across = cross(corners[1] - corners[0], up).normalized() if owner < 0 else normal
            if abs(across.dot(center - point)) < self.roomy or abs(across.dot(up)) > _UPRIGHT:
                near[index] = None if owner < 0 else normal
        return near

    def _outlines(self, space: Matrix, near: Mapping[int, Vector | None]) -> list[_Outline]:
        feature = self._scenery.feature
        return [
            _Outline([(space @ corner)[:] for corner in feature(index).corners], normal)  # type: ignore[misc]
            for index, normal in near.items()
        ]

    def _fit(self, spot: Spot, near: Mapping[int, Vector | None]) -> None:
        """Sets the lift and the distances of a spot that has features near it."""
        up = spot.up
        turn = up.rotation_difference(_Z).to_matrix()
        space = turn.to_4x4() @ Matrix.Translation((-spot.point)[:])
        outlines = self._outlines(space, near)
        x, y, z = (turn @ spot.normal)[:]
        slope = (-x / z, -y / z) if z else (0.0, 0.0)
        rims = [corners for corners, normal in outlines if normal is None]
        treads = self._meet_rims(spot, turn, slope, rims)
        walls = []
        for height, distance, x, y in sorted(treads):
            if height <= spot.lift + self.knee:
                spot.lift = height
            else:
                walls.append((distance, x, y))
        if spot.lift:  # The head is now higher than the first search reached.
            higher = self._features_near(spot.point + up * (self._middle + spot.lift), up)
            outlines += self._outlines(space, {index: higher[index] for index in higher.keys() - near.keys()})

        head = spot.lift + self.size.tall - self.slack / 2
        for outline in outlines:
            if not (part := self._above_knee(outline, spot, slope)):
                continue
            if below := clipped(part, 0, 0, -1, -head):
                walls.append(nearest_on_polygon(below))
            elif (lowest := min(z for _, _, z in part)) < head + self.size.step:
                over = clipped(part, 0, 0, -1, -head - self.size.step)
                if nearest_on_polygon(over)[0] < self.size.radius:
                    self._limit_headroom(spot, lowest - head)
        spot.walls = [
            (gap, Vector((-x, -y, 0)).normalized() @ turn) for gap, x, y in walls if gap < self.roomy
        ]
        spot.room = min([spot.room, *map(_distance, spot.walls)])

    def _meet_rims(
        self, spot: Spot, turn: Matrix, slope: tuple[float, float], rims: Iterable[list[Point]]
    ) -> list[tuple[float, float, float, float]]:
        """Notes a spot's brinks, and returns the height, distance, x and y of each rim that its foot is over.

        Uphill, what lies along the sloping ground counts from that, and anything else from the feet.
        """
        radius = self.size.radius
        a, b = slope
        treads = []
        brinks = []
        for first, second in rims:
            x, y, z = nearest_on_segment(first, second)
            distance = math.hypot(x, y)
            if distance >= self.roomy:
                continue
            ends = within_circle(first, second, radius) if distance < radius else [(x, y, z)]
            height = max(z - max(a * x + b * y, 0) for x, y, z in ends)
            if height > self.slack and max(z - a * x - b * y for x, y, z in (first, second)) > self.knee:
                # The body had to step up where its foot first touched, which is further down the slope.
                back = max(radius - distance, 0) * max(a * x + b * y, 0) / max(distance, self.slack)
                height = max(z for _, _, z in ends) + back
            if self.slack < height < self.size.tall - self.slack:
                spot.has_step = spot.has_step or height <= 2 * self.knee
                if distance < radius:
                    treads.append((height, distance, x, y))
            if abs(z - a * x - b * y) <= self.knee:
                rim = spot.point + Vector((x, y, z)) @ turn
                start, end = (spot.point + Vector(corner) @ turn for corner in (first, second))
                if self._is_brink(rim, start, end, spot.up, max(a * x + b * y - z, 0)):
                    out = cross(end - start, spot.up).normalized()
                    away = Vector((-x, -y, 0)).normalized() @ turn if distance > self.slack else -out
                    brinks.append((distance, away))
                    spot.ledge = min(spot.ledge, distance)
        spot.brinks = brinks
        return treads

    def _above_knee(self, outline: _Outline, spot: Spot, slope: tuple[float, float]) -> Sequence[Point]:
        """Returns the part of a feature that is too high to step on. A bank is that from its foot."""

        def above(height: float) -> Sequence[Point]:
            return clipped(clipped(corners, 0, 0, 1, height), -slope[0], -slope[1], 1, height)

        corners, normal = outline
        part = above(spot.lift + self.knee)
        is_bank = part and normal is not None and abs(normal.dot(spot.up)) > _UPRIGHT
        return above(spot.lift + self.slack) if is_bank else part

    def _is_brink(self, point: Vector, start: Vector, end: Vector, up: Vector, buried: float) -> bool:
        """Returns whether a rim is a brink at one of its points, which is `buried` so deep in the ground."""
        radius = self.size.foot
        along = (end - start).normalized() * radius
        out = cross(along, up).normalized() * radius
        point = point + along * (
            max(GAP_INSET - (point - start).length / radius, 0)
            - max(GAP_INSET - (point - end).length / radius, 0)
        )
        return not any(
            self.ground(point + out * gap + along * aside, self.knee + buried, self.knee)
            for gap, aside in GAP_PROBES
        )

    def _over_gap(self, point: Vector, up: Vector, least: float) -> float | None:
        """Returns the height of the rims of a gap that the foot spans at a point, if that is over `least`."""
        radius = self.size.foot
        heights = []
        for nearest, _, index, _ in self._scenery.features.find_nearest_range(point, radius + self.knee):
            corners, owner = self._scenery.feature(index)
            height = (nearest - point).dot(up)
            if owner < 0 and max(least, -self.knee) < height <= self.knee:
                out = cross(corners[1] - corners[0], up).normalized()
                offset = point + up * height - nearest
                if (
                    offset.length < radius
                    and offset.dot(out) > -self.slack
                    and not self._is_brink(nearest, corners[0], corners[1], up, 0)
                ):
                    heights.append(height)
        return max(heights, default=None)

    def shifted(self, spot: Spot, most: float, along: Vector | None = None) -> Spot | None:
        """Returns a spot with room, at `most` some distance from another, and only across any `along`.

        It keeps clear of brinks too if it can. In a doorway or on a plank it ends up in the middle.
        """
        first = spot.point
        best = spot if spot.room >= self.size.radius else None
        for _ in range(_SHIFTS):
            distance, away = self._shift(spot)
            if distance < self.slack / 2:
                break
            across = away - along * away.dot(along) if along else away
            move = across * (distance / max(across.length_squared, 0.1))
            point = spot.point + move
            moved = (point - first).length <= most and self.stand(
                point, self.knee + move.length * self.size.grade
            )
            if not moved:
                break
            spot = moved
            if spot.room >= self.size.radius:
                best = spot
        return best

    def _shift(self, spot: Spot) -> Contact:
        """Returns how far a spot should move, and in which direction. Room comes before a brink's margin."""
        radius = self.size.radius
        if spot.room < radius and spot.walls:
            distance, away = min(spot.walls, key=_distance)
            wanted = min(_SPARE * radius - distance, (_opposite(spot.walls, away) - distance) / 2)
            evenly = (_opposite(spot.brinks, away) - self.margin + radius - distance) / 2
            return min(wanted, max(evenly, radius + self.slack - distance)), away
        if spot.room >= radius and spot.ledge < self.margin:
            distance, away = min(spot.brinks, key=_distance)
            wanted = min(_SPARE * self.margin - distance, (_opposite(spot.brinks, away) - distance) / 2)
            return min(wanted, _opposite(spot.walls, away) - radius - self.slack), away
        return 0, spot.up


def _distance(contact: Contact) -> float:
    return contact[0]


def _opposite(contacts: Iterable[Contact], away: Vector) -> float:
    """Returns the distance to the nearest contact that a move in the direction `away` goes toward."""
    return min((distance for distance, other in contacts if other.dot(away) < _FACING), default=math.inf)
