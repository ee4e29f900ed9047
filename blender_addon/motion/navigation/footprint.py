"""Where a vehicle fits: its rounded box against the walls and brinks that a `Cylinder` finds under it."""

import math
from functools import cache
from typing import NamedTuple

from mathutils import Vector

from .charts import Cell, cross
from .ground_map import GroundMap

_GRID = 0.5  # Radii between two places that are surveyed. The nearest one answers for a point.
_ALONG = 1.4  # The most radii between two probes along the vehicle's middle.
_GATE = 1.8  # Radii from one side of a passage at which its other side is looked for.
_CENTERINGS = 3  # Rounds of alternating projection, which find the nearest points of the two sides.
_OVERHANG = 0.15  # Radii by which a body may stick out over a brink. Its wheels are within that.
AMPLE = 0.35
"""Radii to spare that are as good as any more."""


class Vehicle(NamedTuple):
    """Lengths ahead are from the axle that does not steer, since that moves along its own heading."""

    turn_radius: float
    origin: float
    back: float
    front: float
    half_width: float
    rounding: float
    stopping: float
    """The distance in which it brakes from its Speed."""


class Pose(NamedTuple):
    """The middle of the axle, on the ground, and the level direction of the nose."""

    point: Vector
    ahead: Vector


class _Survey(NamedTuple):
    point: Vector
    normal: Vector
    contacts: list[tuple[Vector, Vector]]
    """The nearest point of each wall or brink, and the direction away from it."""


class Footprint:
    def __init__(self, ground: GroundMap, vehicle: Vehicle) -> None:
        self.size = size = ground.size
        # A thinner vehicle than the map's cylinder could pass through a wall between two poses.
        more = max(size.radius - vehicle.half_width, 0)
        self.vehicle = vehicle = vehicle._replace(
            back=vehicle.back - more,
            front=vehicle.front + more,
            half_width=vehicle.half_width + more,
            rounding=vehicle.rounding + more,
        )
        self._climb = size.step + size.radius * size.grade
        self.chart = ground.scenery.chart(_GRID * size.radius)
        self._body = ground.body
        self._survey = cache(self._survey_cell)
        length = vehicle.front - vehicle.back
        count = math.ceil(length / (_ALONG * size.radius))
        self._probes = [vehicle.back + length * (number + 0.5) / count for number in range(count)]
        self._middle = vehicle.back + length / 2
        self._core = vehicle.half_width - vehicle.rounding, length / 2 - vehicle.rounding

    def after_arc(self, pose: Pose, curvature: float, distance: float) -> Pose:
        """Returns the pose after an arc, at the same height. A negative distance is in reverse."""
        left = cross(self.chart.up(pose.point), pose.ahead)
        turn = curvature * distance
        chord = 2 * math.sin(turn / 2) / curvature if turn else distance
        point = pose.point + (pose.ahead * math.cos(turn / 2) + left * math.sin(turn / 2)) * chord
        ahead = pose.ahead * math.cos(turn) + left * math.sin(turn)
        up = self.chart.up(point)
        return Pose(point, (ahead - up * ahead.dot(up)).normalized())

    def placed(self, pose: Pose) -> tuple[Pose, float]:
        """Returns a pose on the ground, and its room to spare, which is negative if it does not fit."""
        point, ahead = pose
        if not (under := self._under(point, None)):
            return pose, -math.inf
        up = self.chart.up(point)
        point = self._onto(point, under)
        surveys = []
        for along in self._probes:
            if not (under := self._under(point + ahead * along, under)):
                return pose, -math.inf
            surveys.append(under)
        spare = AMPLE * self.size.radius
        if any(survey.contacts for survey in surveys):
            middle = point + ahead * self._middle
            left = cross(up, ahead)
            spare = min(spare, self._to_sides(middle, ahead, left, surveys))
            spare = min(spare, self._to_corners(middle, ahead, left, surveys))
        return Pose(point, ahead), spare

    def _to_sides(self, middle: Vector, ahead: Vector, left: Vector, surveys: list[_Survey]) -> float:
        """Returns the distance from the box to the nearest point of contact, such as the end of a wall."""
        wide, long = self._core
        least = math.inf
        for survey in surveys:
            for point, _ in survey.contacts:
                offset = point - middle
                aside = max(abs(offset.dot(left)) - wide, 0)
                least = min(least, math.hypot(aside, max(abs(offset.dot(ahead)) - long, 0)))
        return least - self.vehicle.rounding

    def _to_corners(self, middle: Vector, ahead: Vector, left: Vector, surveys: list[_Survey]) -> float:
        """Returns the distance from the box's corners to the nearest face, such as the side of a wall."""
        wide, long = self._core
        least = math.inf
        for along, near in (-long, surveys[0]), (long, surveys[-1]):
            for aside in (-wide, wide) if near.contacts else ():
                corner = middle + ahead * along + left * aside
                if not (survey := self._under(corner, near)):
                    return -math.inf
                least = min([least, *((corner - point).dot(away) for point, away in survey.contacts)])
        return least - self.vehicle.rounding

    def gate(self, point: Vector, onward: Vector) -> Pose | None:
        """Returns the middle of any narrow place near a point, and the heading that is square to that."""
        size = self.size
        for _ in range(_CENTERINGS):
            spot = self._body.stand(point, self._climb)
            if not (spot and (contacts := [*spot.walls, *spot.brinks])):
                return None
            distance, away = min(contacts, key=lambda contact: contact[0])
            side = spot.point - away * distance
            facing = self._body.stand(side + away * (_GATE * size.radius), self._climb)
            contacts = [*facing.walls, *facing.brinks] if facing else []
            others = [facing.point - other * gap for gap, other in contacts if facing and other.dot(away) < 0]
            if not others:
                return None
            other = min(others, key=lambda place: (place - side).length)
            point = (side + other) / 2
            heading = cross(other - side, spot.up).normalized()
        return Pose(point, heading if heading.dot(onward) > 0 else -heading)

    def draped(self, points: list[Vector]) -> list[Vector]:
        """Returns the points of a path, each put on the floor that the one before it is on."""
        draped = points[:1]
        for point in points[1:]:
            level = self.chart.at(point, self.chart.height(draped[-1]))
            climb = self.size.step + (level - draped[-1]).length * self.size.grade
            ground = self._body.ground(level, min(climb, self.size.tall), climb)
            draped.append(ground[0] if ground else level)
        return draped

    def shares_floor(self, point: Vector, other: Vector) -> bool:
        """Returns whether two points of the ground are on one floor, which may slope."""
        if abs(self.chart.height(other) - self.chart.height(point)) < self.size.tall:
            return True
        under = self._under(point, None)
        return bool(under and (self._onto(other, under) - other).length < self.size.tall)

    def _under(self, point: Vector, beside: _Survey | None) -> _Survey | None:
        """Returns the survey nearest to a point, on the floor of any survey `beside` it."""
        height = self.chart.height(self._onto(point, beside) if beside else point)
        return self._survey(self.chart.cell(point), round(2 * height / self.chart.spacing))

    def _onto(self, point: Vector, survey: _Survey) -> Vector:
        """Returns the point that is plumb with a point, in the plane of a survey's ground."""
        up = self.chart.up(point)
        return point - up * ((point - survey.point).dot(survey.normal) / (up.dot(survey.normal) or 1))

    def _survey_cell(self, cell: Cell, level: int) -> _Survey | None:
        size = self.size
        point = self.chart.at(self.chart.middle(cell), level * self.chart.spacing / 2)
        spot = self._body.stand(point, self._climb)
        if not (spot and spot.room):
            return None
        brinks = [(distance + _OVERHANG * size.radius, away) for distance, away in spot.brinks]
        contacts = [(spot.point - away * distance, away) for distance, away in (*spot.walls, *brinks)]
        return _Survey(spot.point, spot.normal, contacts)
