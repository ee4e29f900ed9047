"""Hybrid A* (Dolgov, Thrun, Montemerlo and Diebel, 2008): a drive of arcs, forward and in reverse.

The search tries short arcs from each pose, and keeps one pose for each cell of place and heading. A path that
was found for the vehicle's width alone is its guide. It also tries long curves to gates and to the goal.
"""

import heapq
import math
from collections.abc import Iterator
from functools import cache
from itertools import count, groupby
from typing import NamedTuple

import numpy as np
from mathutils import Vector

from ..numeric.spline import interpolate
from ..numeric.vectors import Array, length
from ..work import Work
from . import arcs
from .arcs import Arcs, Step
from .charts import cross
from .footprint import AMPLE, Footprint, Pose

_ARC = 0.3  # The length of an arc in turn radii, which is also the angle that the tightest turns by.
_ARCS = (1, 0), (1, 0.5), (1, -0.5), (1, 1), (1, -1), (-1, 0), (-1, 1), (-1, -1)  # A gear and a steering.
_CELL = 0.4  # The side of a cell, in arcs.
# These are costs, as multiples of a distance driven forward in the open.
_REVERSING = 2.0
_CRAMPED = 0.5  # More, with no room to spare.
_CUSP = 0.6  # Turn radii for each change of gear.
_STEERING = 0.15  # Arcs for each change of the steering from straight to full.
_ASKEW = 0.7  # Turn radii that are expected for each radian by which the nose is off the guide.
_GREED = 1.4  # The weight of what is expected. More than 1 gives up the very best drive for a quick search.
_PATIENCE = 2500  # The search ends after this many poses that bring it no nearer.
_SLICE = 50  # Poses between two pauses.
_TRY_STEPS = 8  # The search skips long curves at one pose for each so many steps that those last took.
_GATE_SIGHT = 3  # Turn radii ahead within which a narrow place is made for.


class Drive(NamedTuple):
    steps: list[Step]
    arrives: bool
    furthest: Vector
    """The point of the guide that the vehicle's nose got to."""
    run_out: float


class _Node(NamedTuple):
    steps: list[Step]
    """The steps from the node `before`."""
    before: "_Node | None"
    steering: float
    cost: float
    braking: float
    """How much further the vehicle needs to brake before it can change gear."""
    progress: int
    """The nearest point of the guide."""
    arrives: bool = False


class DriveSearch:
    """One search along a `guide`, which succeeds when the vehicle's origin is `within` reach of its end."""

    def __init__(self, footprint: Footprint, guide: Array, within: float) -> None:
        self._footprint = footprint
        self._within = within
        radius = footprint.size.radius
        self._arcs = Arcs(footprint)
        self._turn_radius = self._arcs.turn_radius
        self._arc = min(max(_ARC * self._turn_radius, radius), 3 * radius)
        distances = np.append(0, np.cumsum(length(np.diff(guide, axis=0))))
        samples = np.linspace(0, distances[-1], math.ceil(distances[-1] / radius) + 1)
        self._guide = footprint.draped([*map(Vector, interpolate(samples, distances, guide).tolist())])
        self._left = (distances[-1] - samples).tolist()
        self._lead = math.ceil(self._turn_radius / radius)
        self._nose = math.ceil(footprint.vehicle.front / radius)
        """The points of the guide from the axle to the nose."""
        self._gate = cache(self._find_gate)
        self._in_sight = distances[-1] - distances[-2] + 2 * self._turn_radius
        """The distance left along the guide from which the goal may be in sight."""

    def search(self, start: Pose, braking: float) -> Work[Drive]:
        """Returns a drive to the goal, or as near as any gets. `braking` is the signed braking distance."""
        first = Step(*self._footprint.placed(start), int(np.sign(braking)))
        best = _Node([first], None, 0.0, 0.0, abs(braking), 0)
        least = math.inf
        numbers = count()
        # An entry's arc is tested only when its turn comes. One with none is a whole node already.
        frontier: list[tuple[float, int, _Node, tuple[int, float] | None]] = [(0, next(numbers), best, None)]
        closed: set[tuple[int, ...]] = set()
        found_at = next_try = 0
        while frontier and len(closed) - found_at < _PATIENCE:
            _, _, before, arc = heapq.heappop(frontier)
            node = self._extended(before, *arc) if arc else before
            if node and node.arrives:
                return (yield from self._drive(node))
            if not node or (cell := (*self._cell(node.steps[-1]), not arc)) in closed:
                continue
            closed.add(cell)
            if (left := self._to_go(node.steps[-1].pose, node.progress)[0]) < least - self._arcs.step / 2:
                best, least, found_at = node, left, len(closed)
            for gear, steering in _ARCS:
                if self._may_shift(node, gear):
                    estimate = self._estimate(node, gear, steering)
                    heapq.heappush(frontier, (estimate, next(numbers), node, (gear, steering)))
            if len(closed) >= next_try or not arc:
                tested = self._arcs.steps_tested
                for leap in *self._endings(node), *self._through_gate(node):
                    left = 0 if leap.arrives else self._expected(leap.steps[-1].pose, leap.progress)
                    heapq.heappush(frontier, (leap.cost + left, next(numbers), leap, None))
                next_try = len(closed) + (self._arcs.steps_tested - tested) // _TRY_STEPS
            if not len(closed) % _SLICE:
                yield None
        return (yield from self._drive(best))

    def _cell(self, step: Step) -> tuple[int, ...]:
        point = step.pose.point / (_CELL * self._arc)
        ahead = step.pose.ahead * (2 * self._turn_radius / self._arc)
        return (*map(round, point[:]), *map(round, ahead[:]), step.gear)

    def _may_shift(self, node: _Node, gear: int) -> bool:
        return node.braking <= 0 or gear == node.steps[-1].gear

    def _progress(self, point: Vector, before: int) -> int:
        """Returns the nearest point of the guide. To drive under a ramp is no progress along that."""
        guide = self._guide
        index = before
        for step in 1, -1:
            while (
                0 <= index + step < len(guide)
                and (guide[index + step] - point).length < (guide[index] - point).length
            ):
                index += step
        return index if self._footprint.shares_floor(point, guide[index]) else before

    def _to_go(self, pose: Pose, progress: int) -> tuple[float, float]:
        """Returns the distance that is left by way of the guide, and the angle from the nose to that."""
        aim = min(progress + self._lead, len(self._guide) - 1)
        offset = self._guide[aim] - pose.point
        return offset.length + self._left[aim], offset.angle(pose.ahead, 0)

    def _cost(self, node: _Node, gear: int, steering: float, distance: float) -> float:
        """Returns the cost after driving on from a node, in the open."""
        shifts = _CUSP * self._turn_radius if gear != (node.steps[-1].gear or gear) else 0
        steers = _STEERING * self._arc * abs(steering - node.steering)
        return node.cost + distance * (1 if gear > 0 else _REVERSING) + shifts + steers

    def _expected(self, pose: Pose, progress: int) -> float:
        left, angle = self._to_go(pose, progress)
        return _GREED * (left + _ASKEW * self._turn_radius * angle)

    def _estimate(self, node: _Node, gear: int, steering: float) -> float:
        pose = self._footprint.after_arc(node.steps[-1].pose, steering / self._turn_radius, gear * self._arc)
        progress = self._progress(pose.point, node.progress)
        return self._cost(node, gear, steering, self._arc) + self._expected(pose, progress)

    def _node(self, before: _Node, steps: list[Step], steering: float) -> _Node:
        roomy = AMPLE * self._footprint.size.radius
        distance = arcs.length([before.steps[-1], *steps])
        cramped = sum(min(1 - step.spare / roomy, 1) for step in steps) / len(steps)
        cost = self._cost(before, steps[0].gear, steering, distance) + _CRAMPED * cramped * distance
        progress = self._progress(steps[-1].pose.point, before.progress)
        return _Node(steps, before, steering, cost, before.braking - distance, progress)

    def _extended(self, node: _Node, gear: int, steering: float) -> _Node | None:
        """Returns the node at the end of an arc, or of as much of it as fits."""
        steps = list(self._arcs.arc(node.steps[-1], gear, steering / self._turn_radius, self._arc))
        return self._node(node, steps, steering) if steps else None

    def _endings(self, node: _Node) -> Iterator[_Node]:
        """Yields the node at the end of each curve to the goal, forward and in reverse."""
        last = node.steps[-1]
        for gear in (-1, 1) if self._left[node.progress] <= self._in_sight else ():
            if self._may_shift(node, gear):
                steps = list(self._arcs.pursuit(last, gear, self._guide[-1])) or [
                    last._replace(gear=last.gear or gear)
                ]
                if self._is_there(steps[-1].pose):
                    yield self._node(node, steps, node.steering)._replace(arrives=True)

    def _through_gate(self, node: _Node) -> Iterator[_Node]:
        """Yields a node in the next narrow place, if a Dubins path lines the vehicle up with that.

        Short arcs would seldom end squarely enough in front of it.
        """
        vehicle = self._footprint.vehicle
        first = node.progress + self._nose
        gates = map(self._gate, range(first, min(first + _GATE_SIGHT * self._lead, len(self._guide) - 1)))
        if not (self._may_shift(node, 1) and (gate := next(filter(None, gates), None))):
            return
        for run_up in vehicle.front, vehicle.front / 2:
            entry = Pose(gate.point - gate.ahead * run_up, gate.ahead)
            longest = (entry.point - node.steps[-1].pose.point).length + math.pi * self._turn_radius / 2
            if steps := self._arcs.dubins(node.steps[-1], entry, self._turn_radius, longest):
                yield self._node(node, [*steps, *self._arcs.arc(steps[-1], 1, 0, run_up)], 0)
                return

    def _find_gate(self, index: int) -> Pose | None:
        return self._footprint.gate(self._guide[index], self._guide[index + 1] - self._guide[index - 1])

    def _is_there(self, pose: Pose) -> bool:
        footprint = self._footprint
        offset = self._guide[-1] - pose.point - pose.ahead * footprint.vehicle.origin
        level = cross(offset, footprint.chart.up(pose.point)).length
        return level <= self._within and footprint.shares_floor(pose.point, self._guide[-1])

    def _drive(self, node: _Node) -> Work[Drive]:
        furthest = self._guide[min(node.progress + self._nose, len(self._guide) - 1)]
        nodes = [node]
        while before := nodes[-1].before:
            nodes.append(before)
        first, *rest = (step for each in reversed(nodes) for step in each.steps)
        steps = [first]
        for gear, group in groupby(rest, key=lambda step: step.gear):
            run = [steps.pop(), *group]
            steps += (yield from self._arcs.smoothed(run)) if gear > 0 else run
        return Drive(steps, node.arrives, furthest, self._arcs.run_out(steps[-1]))
