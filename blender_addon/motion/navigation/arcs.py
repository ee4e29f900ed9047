"""Curves that a vehicle drives, as steps that are each tested for room: arcs, pursuit and Dubins paths."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from mathutils import Vector

from ..work import Work
from . import dubins
from .charts import cross
from .footprint import Footprint, Pose

PURSUIT = 1.5
"""The longest look-ahead, in turn radii. A further goal is steered for as if this near."""
_WIDER = 1.05  # The planned turn radius over the tightest, which leaves some steering to correct with.
_MARGIN = 0.07  # Radii that a drive keeps to spare.
_NOISE = _MARGIN / 20  # Radii by which two measures of the same clearance can differ.
_STEP = 0.6  # The most radii between two poses that are tested.
_BACKS = 3  # Turn radii from which a goal is reversed to in one curve.
_SWEEPS = 2.5, 1.0  # The radii that a bend is smoothed with, if it has room, in turn radii.
_DETOUR = 1.02  # How much longer smoothing may make a stretch.
_SHORTEST = 6  # Steps. A shorter stretch is not smoothed.


class Step(NamedTuple):
    """A pose, the room that it has to spare, and the gear that leads to it: 1, or -1 for reverse."""

    pose: Pose
    spare: float
    gear: int


class Arcs:
    def __init__(self, footprint: Footprint) -> None:
        self._footprint = footprint
        self._radius = footprint.size.radius
        self.turn_radius = max(_WIDER * footprint.vehicle.turn_radius, self._radius)
        self.step = min(_STEP * self._radius, self.turn_radius / 5)
        self.steps_tested = 0

    def arc(self, last: Step, gear: int, curvature: float, distance: float) -> Iterator[Step]:
        """Yields the steps along an arc for as long as they fit.

        A vehicle that starts inside the margin may move as long as its clearance does not shrink.
        """
        footprint = self._footprint
        steps = math.ceil(distance / self.step)
        for _ in range(steps):
            self.steps_tested += 1
            pose, spare = footprint.placed(footprint.after_arc(last.pose, curvature, gear * distance / steps))
            if spare < min(_MARGIN * self._radius, last.spare - _NOISE * self._radius) or spare == -math.inf:
                return
            last = Step(pose, spare, gear)
            yield last

    def run_out(self, step: Step) -> float:
        """Returns how far the vehicle could roll straight on from a step, or infinity if it could stop."""
        stopping = self._footprint.vehicle.stopping
        steps = list(self.arc(step, step.gear or 1, 0, stopping))
        return math.inf if len(steps) == math.ceil(stopping / self.step) else length([step, *steps])

    def pursuit(self, last: Step, gear: int, goal: Vector) -> Iterator[Step]:
        """Yields the steps of pure pursuit, by which the vehicle's origin comes to a goal."""
        footprint = self._footprint
        origin = footprint.vehicle.origin
        radius = self.turn_radius
        for _ in range(math.ceil((2 * (goal - last.pose.point).length + math.tau * radius) / self.step)):
            point, ahead = last.pose
            offset = goal - point
            x = offset.dot(cross(footprint.chart.up(point), ahead))
            y = offset.dot(ahead)
            distance = math.hypot(x, y)
            # The origin and the goal are equally far from the center of this circle.
            curvature = 2 * x / ((distance**2 - origin**2) or 1)
            is_too_tight = abs(curvature) * footprint.vehicle.turn_radius > 1
            if is_too_tight or (gear < 0 and (y > origin or distance > _BACKS * radius)):
                return
            if gear > 0 and y < min(origin, 0):
                curvature = math.copysign(1 / radius, x)
            elif gear > 0 and distance > PURSUIT * radius:
                curvature = max(min(2 * x / (distance * PURSUIT * radius), 1 / radius), -1 / radius)
            gap = math.hypot(x, y - origin) / math.hypot(1, curvature * origin)
            if not (step := next(self.arc(last, gear, curvature, min(gap, self.step)), None)):
                return
            yield (last := step)
            if gap <= self.step:
                return

    def dubins(self, start: Step, end: Pose, radius: float, longest: float) -> list[Step]:
        """Returns the steps of the Dubins path to a pose, or none if that is too long or does not fit."""
        point, ahead = start.pose
        up = self._footprint.chart.up(point)
        left = cross(up, ahead)
        offset = end.point - point
        turn = math.atan2(end.ahead.dot(left), end.ahead.dot(ahead))
        arcs = dubins.shortest(offset.dot(ahead), offset.dot(left), turn, radius)
        steps = [start]
        for curvature, distance in arcs if dubins.length(arcs) <= longest else ():
            arc = list(self.arc(steps[-1], 1, curvature, distance))
            if len(arc) < math.ceil(distance / self.step):
                return []
            steps += arc
        # On a planet, or where one floor is over another, a path in the plane ends elsewhere.
        miss = steps[-1].pose.point - end.point
        above = miss.dot(up)
        is_there = (miss - up * above).length < self.step / 20 and abs(above) < self._footprint.size.tall
        return steps[1:] if is_there else []

    def smoothed(self, steps: list[Step]) -> Work[list[Step]]:
        """Returns a forward run with the longest stretches that fit replaced by Dubins paths."""
        smooth = steps[:1]
        first = 0
        while first < len(steps) - 1:
            span = len(steps) - 1 - first
            shortcut = None
            while span >= _SHORTEST and not (shortcut := self._shortcut(steps[first : first + span + 1])):
                span = span * 3 // 4
                yield None
            span = span if shortcut else min(_SHORTEST // 2, len(steps) - 1 - first)
            smooth += shortcut or steps[first + 1 : first + span + 1]
            first += span
        return smooth

    def _shortcut(self, steps: list[Step]) -> list[Step] | None:
        """Returns the steps of a Dubins path between the ends of a stretch, if it is no more cramped."""
        least = min(step.spare for step in steps) - _NOISE * self._radius
        for sweep in _SWEEPS:
            path = self.dubins(steps[0], steps[-1].pose, sweep * self.turn_radius, _DETOUR * length(steps))
            if path and min(step.spare for step in path) >= least:
                return [*path[:-1], steps[-1]]
        return None


def length(steps: list[Step]) -> float:
    return sum((after.pose.point - before.pose.point).length for before, after in pairwise(steps))
