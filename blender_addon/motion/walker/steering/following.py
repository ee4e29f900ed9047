"""Walkers that keep their place behind or beside a leader, along the track that the leader leaves."""

from typing import NamedTuple

import numpy as np

from ...causes.mover import FallsBehind
from ...core.view import View
from ...numeric.spline import interpolate
from ...numeric.vectors import Array, cross, dot, length, normalize, reject
from ...tolerances import TINY
from ..controller.ground import Ground
from ..controller.stance import Stance
from ..controller.stateful import Stateful
from ..route.itinerary import Itinerary
from ..route.way import Way
from ..settings import TICK
from .guide import Heading

_LOOK = 1.5  # How far ahead on its lane a follower steers, in the look-aheads that it has on a path.
_CRUMB = 0.02  # The least move of a leader, in the same unit, that adds a point to a lane.
_RUN_OUT = 1e3  # The length of the straight ends with which a lane goes on either way.
_LOST = 6  # In the same unit, the distance by which a follower may lag before it gets a warning.
_SPARE = 1.1  # The Speed to suggest, by that of the follower's place.


class _Lane(NamedTuple):
    """The leader's track, moved aside by as much as a follower is."""

    points: Array
    marks: Array
    """How far the leader had come at each point."""
    leader: Array
    heading: Array
    behind: float
    aside: float
    reached: float
    """The mark that the follower has come to."""

    def at(self, *marks: float) -> Array:
        """Returns points of the lane, which goes straight on beyond the leader."""
        points = np.vstack([self.points, self.points[-1] + self.heading * _RUN_OUT])
        return interpolate(np.array(marks), np.append(self.marks, self.marks[-1] + _RUN_OUT), points)

    @property
    def place(self) -> float:
        return float(self.marks[-1] - self.behind)


class Following(Stateful):
    STATE = "_lanes", "_fastest", "_lag"

    def __init__(self, view: View, ground: Ground, itinerary: Itinerary, look_ahead: Array) -> None:
        self._view = view
        self._ground = ground
        self._itinerary = itinerary
        self._look = _LOOK * look_ahead
        self._lanes: dict[int, _Lane] = {}
        self._fastest = np.zeros(len(look_ahead))
        """The greatest speed of each follower's place."""
        self._lag = np.zeros(len(look_ahead))
        """How far each follower is behind its place."""

    def _rows(self, begun: Array) -> list[int]:
        return np.flatnonzero(self._itinerary.keeps_place & begun & (self._itinerary.current >= 0)).tolist()

    def lay(self, stance: Stance, begun: Array) -> None:
        """Adds each leader's latest move to the lanes, and makes each follower's place its goal."""
        itinerary = self._itinerary
        goals = itinerary.goals
        leaders = itinerary.locate(stance)
        for row in self._rows(begun):
            lane = self._lanes.get(row) or self._first_lane(row, stance, leaders[row])
            if self._ground.carrier(stance.floor[row]):
                lane = self._carried(lane, stance.floor[row], stance.time[row])
            (was,) = lane.at(lane.place)
            self._lanes[row] = lane = self._extended(lane, leaders[row], stance.up[row], self._look[row])
            (place,) = lane.at(lane.place)
            goals.own_points[row] = place - stance.up[row] * dot(place - stance.feet[row], stance.up[row])
            goals.own_slips[row] = reject(place - was, stance.up[row])
            self._fastest[row] = max(self._fastest[row], length(goals.own_slips[row]) / TICK)

    def _first_lane(self, row: int, stance: Stance, leader: Array) -> _Lane:
        itinerary = self._itinerary
        up = stance.up[row]
        offset = reject(leader - stance.feet[row], up)
        if (peer := itinerary.goals.peers[itinerary.current[row]]) >= 0:
            heading = normalize(reject(stance.ahead[peer], up))
        else:
            path = itinerary.visit(row).path
            moves = reject(path.at(path.times[path.times > stance.time[row]]) - leader, up)
            moves = moves[length(moves) > _CRUMB * self._look[row]]
            heading = normalize(moves[0] if len(moves) else offset, stance.ahead[row])
        behind, aside = float(offset @ heading), float(-offset @ cross(heading, up))
        beside = leader + cross(heading, up) * aside
        points = np.array([beside - heading * _RUN_OUT, beside])
        return _Lane(points, np.array([-_RUN_OUT, 0]), leader, heading, behind, aside, -behind)

    def _carried(self, lane: _Lane, floor: int, time: float) -> _Lane:
        """Returns a lane as a floor that moves has carried it in the last tick."""
        points = np.vstack([lane.points, lane.leader, lane.leader + lane.heading])
        times = np.full(len(points), time)
        points = self._ground.carried(np.full(len(points), floor), points, times - TICK, times)
        return lane._replace(points=points[:-2], leader=points[-2], heading=points[-1] - points[-2])

    def _extended(self, lane: _Lane, leader: Array, up: Array, look: float) -> _Lane:
        move = reject(leader - lane.leader, up)
        if (stride := float(length(move))) < _CRUMB * look:
            return lane
        # A lane to one side turns no faster than it can without folding back on itself.
        heading = normalize(reject(lane.heading, up) * abs(lane.aside) + move, lane.heading)
        kept = max(int(lane.marks.searchsorted(lane.reached)) - 1, 0)
        points = np.vstack([lane.points[kept:], leader + cross(heading, up) * lane.aside])
        marks = np.append(lane.marks[kept:], lane.marks[-1] + stride)
        return lane._replace(points=points, marks=marks, leader=leader, heading=heading)

    def steer(self, stance: Stance, heading: Heading, begun: Array) -> Heading:
        """Returns the headings, with each follower's along its lane."""
        aim, left, on_path = heading.aim.copy(), heading.left.copy(), heading.on_path.copy()
        start, end = heading.way.start.copy(), heading.way.end.copy()
        for row in self._rows(begun):
            lane = self._lanes[row]
            look = self._look[row]
            feet, up = stance.feet[row], stance.up[row]
            here, onward = reject(lane.at(lane.reached, lane.reached + look) - feet, up)
            chord = onward - here
            gained = -(here @ chord) / max(chord @ chord, TINY) * look
            self._lanes[row] = lane = lane._replace(
                reached=lane.reached + float(np.clip(gained, 0, 2 * look))
            )
            nearest, ahead, place = reject(lane.at(lane.reached, lane.reached + look, lane.place) - feet, up)
            lag = lane.place - lane.reached
            self._lag[row] = lag = max(lag, float(length(place - nearest))) if lag > 0 else lag
            aim[row] = ahead
            left[row] = max(lag + length(self._itinerary.goals.own_slips[row]), 0)
            on_path[row] = True
            start[row], end[row] = feet + nearest, feet + ahead
        return heading._replace(aim=aim, left=left, on_path=on_path, way=Way(start, end, heading.way[2]))

    def conclude(self) -> None:
        itinerary = self._itinerary
        for row in np.flatnonzero(itinerary.keeps_place & (self._lag > _LOST * self._look)).tolist():
            if self._fastest[row] * _SPARE > itinerary.walkers[row].speed:
                speed = self._view.round_up(self._fastest[row] * _SPARE)
                itinerary.outcomes[row].warn(FallsBehind(speed, itinerary.visit(row).target.name))
