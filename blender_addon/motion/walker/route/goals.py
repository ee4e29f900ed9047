"""Where each walker's goal is on a tick. That may move, be on another walker, or lie round a planet."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...causes.mover import OtherPlanet
from ...core.actor import Outcome
from ...core.gravity import Gravity
from ...core.view import View
from ...numeric.spline import Spline, Splines
from ...numeric.tables import take
from ...numeric.vectors import ZERO, Array, angle, dot, inverse, length, normalize, reject, transform_point
from ...tolerances import FAR
from ..controller.ground import Ground
from ..controller.stance import Stance
from ..controller.stateful import Stateful
from ..controller.upright import offsets_over_surface
from ..settings import TICK, Control
from .roster import Roster
from .table import VisitTable
from .visits import Visit


class Goal(NamedTuple):
    """Where each walker is bound on this tick."""

    visit: Array
    """An index in the table's visits, or -1."""
    point: Array
    offset: Array
    """The level vector from the walker to the point."""
    distance: Array
    is_present: Array
    slip: Array
    """How far the goal has moved over the walker's ground in the last tick."""
    receding: Array
    """The part of the slip that was away from the walker."""


class Goals(Stateful):
    """In each method, `visit` has the index of the visit that each walker is bound for, or -1."""

    STATE = "_last_feet", "own_points", "own_slips"

    def __init__(
        self,
        table: VisitTable,
        roster: Roster,
        view: View,
        gravity: Gravity,
        ground: Ground,
        outcomes: Sequence[Outcome],
    ) -> None:
        self._table = table
        self._view = view
        self._gravity = gravity
        self._ground = ground
        self._outcomes = outcomes
        walkers = [phase.settings for phase in roster.phases]
        self._below = np.array([walker.reach + walker.speed * TICK for walker in walkers])
        """The level distance within which each walker is straight below a goal."""
        self._find_peers(roster)
        visits = table.visits
        self._moves = np.array([*(visit.path.moves for visit in visits), False])
        self._meetings = [*map(self._meeting, table.owners, visits)]
        self._paths = Splines([*(visit.path for visit in visits), *self._meetings, Spline.still(ZERO)])
        self._are_still = not (self._moves.any() or self._peer_rows)
        self._has_planets = gravity.planetary.any()
        self._has_own = any(walker.control in {Control.FLEE, Control.FOLLOW} for walker in walkers)

        self._last_feet = np.full((len(walkers), 3), np.nan)
        """Where each walker was on the last tick."""
        self.own_points = np.full((len(walkers), 3), np.nan)
        """Where each walker that flees or follows is bound. It is NaN for the others."""
        self.own_slips = np.zeros((len(walkers), 3))

    def _find_peers(self, roster: Roster) -> None:
        """Finds the goals that are on walkers of this batch. Those are read live, and not from a path."""
        visits = self._table.visits
        rows = defaultdict(list)
        for row, actor in enumerate(roster.phases):
            rows[actor.name].append(row)
        self._peer_rows = {}
        """For each such visit, the rows of the walker that its goal is on."""
        self._peer_offsets = np.zeros((len(visits) + 1, 3))
        for index, (visit, owner) in enumerate(zip(visits, self._table.owners, strict=True)):
            root = self._view.hierarchy.root(visit.target.name)
            if visit.target.node and root != roster.decks[owner] and (found := rows.get(root)):
                peer = roster.phases[found[0]]
                (point,) = visit.path.at(np.array([peer.start]))
                self._peer_offsets[index] = point - peer.start_pose(self._view)[0][:, 3]
                self._peer_rows[index] = found
                if not peer.cue and peer.stop == np.inf:  # It follows no other law, before or after.
                    visits[index] = visit._replace(path=Spline.still(point))
        self.peers = np.full(len(visits) + 1, -1)
        """For each visit, the row of the walker that its goal is on at present, or -1."""
        self.call_roll(roster.standing_by(0))

    def call_roll(self, is_present: Array) -> None:
        for index, rows in self._peer_rows.items():
            self.peers[index] = next(filter(is_present.__getitem__, rows), -1)

    def _meeting(self, row: int, visit: Visit) -> Spline:
        """Returns the spot of ground that a mark is over on its frame. A train or a ship may carry that."""
        if not visit.path.moves or np.isnan(visit.stop.time):
            return visit.path
        rows = np.array([row])
        due = np.array([visit.stop.time])
        point = visit.path.at(due)
        up = self._gravity.take(rows).at(point, due).ups(point, due)
        waist = self._ground.solids.middle[rows, 2]
        (floor,) = self._ground.probe_foot(rows, point, up, waist, np.array([FAR]), due)[0].collider
        if carrier := self._ground.carrier(floor):
            return carrier.following(transform_point(inverse(carrier.at(due)), point)[0])
        return Spline.still(point[0])

    def note_feet(self, stance: Stance) -> None:
        """Keeps where the walkers are, so that the next tick knows how goals on them have moved."""
        if self._peer_rows:
            self._last_feet = stance.feet.copy()

    def hand_over(self, old: int, new: int) -> None:
        self._last_feet[new] = self._last_feet[old]

    def watched(self, visit: int) -> list[Spline]:
        return [self._table.visits[visit].path, self._meetings[visit]] if visit >= 0 else []

    def motions(self) -> list[Spline]:
        """Returns the paths and the facings of all goals."""
        visits = self._table.visits
        faced = [visit.target.node for visit in visits if visit.stop.use_facing]
        return [*(visit.path for visit in visits), *self._meetings, *map(self._view.poses.motion, faced)]

    def curve_motions(self) -> list[Spline]:
        return [self._view.poses.motion(visit.target.node) for visit in self._table.visits if visit.along]

    def at(self, stance: Stance, visit: Array, is_first_lap: Array) -> Goal:
        feet = stance.feet
        point, slip = self.locate(stance, visit, is_first_lap)
        if self._has_own:
            is_own = ~np.isnan(self.own_points[:, 0])
            point[is_own] = self.own_points[is_own]
            slip[is_own] = self.own_slips[is_own]
        offset = reject(point - feet, stance.up)
        is_present = self._table.is_present(visit, stance.time)
        goal = Goal(visit, point, offset, length(offset), is_present, slip, np.zeros(len(visit)))
        if self._has_planets:
            centers = self._gravity.centers(stance.time)
            arcs = angle(feet - centers, point - centers) * length(feet - centers)
            np.copyto(goal.distance, arcs, where=self._gravity.planetary)
            if len(rows := np.flatnonzero(self._gravity.is_irregular & is_present)):
                self._correct_on_planets(rows, stance, goal)
        if slip.any():
            goal.receding[:] = np.maximum(dot(slip, normalize(offset)), 0)
        return goal

    def is_awaited(self, visit: Array, times: Array, is_first_lap: Array) -> Array:
        """Returns the walkers that are bound for a mark that moves, and whose frame is yet to come."""
        return self._moves[visit] & (self._table.due[visit] > times) & is_first_lap

    def locate(self, stance: Stance, visit: Array, is_first_lap: Array) -> tuple[Array, Array]:
        """Returns the point and the slip of each walker's visit."""
        now = stance.time
        if self._are_still:
            return self._paths.at(visit, now), np.zeros(stance.feet.shape)
        moves = self._moves[visit]
        splines = np.where(self.is_awaited(visit, now, is_first_lap), visit + len(self._meetings), visit)
        point = self._paths.at(splines, now)
        rows = np.flatnonzero(self.peers[visit] >= 0)
        peers = self.peers[visit[rows]]
        if len(rows):
            point[rows] = stance.feet[peers] + self._peer_offsets[visit[rows]]
            moves[rows] = ~np.isnan(self._last_feet[peers, 0])
        slips = moves & (stance.is_standing | stance.floats)
        if not slips.any():
            return point, np.zeros(point.shape)
        was = self._paths.at(splines, now - TICK)
        was[rows] = np.nan_to_num(self._last_feet[peers]) + self._peer_offsets[visit[rows]]
        was = self._ground.carried(stance.floor, was, now - TICK, now)
        return point, np.where(slips[:, None], reject(point - was, stance.up), 0)

    def _correct_on_planets(self, rows: Array, stance: Stance, goal: Goal) -> None:
        """Corrects the goals of walkers that are on planets of any shape, or among several."""
        gravity = self._gravity.take(rows)
        point = goal.point[rows]
        there = gravity.at(point, stance.time[rows])
        for picks, offset in offsets_over_surface(gravity, take(stance, rows), point, self._view.shapes):
            goal.offset[rows[picks]] = offset
            goal.distance[rows[picks]] = length(offset)
        for pick in np.flatnonzero(there.home != gravity.home).tolist():
            row = int(rows[pick])
            is_below = goal.distance[row] < self._below[row]
            if is_below and not self._table.jumps[goal.visit[row]]:
                goal.is_present[row] = False
                if stance.floor[row] >= 0:
                    mark = self._table.visits[int(goal.visit[row])].target.name
                    self._outcomes[row].warn(OtherPlanet(mark, there.planet(pick).name))
            goal.distance[row] += length(point[pick] - stance.feet[row])
