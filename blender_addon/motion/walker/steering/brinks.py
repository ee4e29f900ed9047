"""Keeps walkers that are off their ways from going over edges that those ways do not cross.

A brink is an edge of the ground with a drop beyond it. It holds a walker as a wall would, except where the
walker's own way leads over it.
"""

from typing import NamedTuple

import numpy as np

from ...collision.triangles import face_normals
from ...navigation.cylinder import BRINK_MARGIN, GAP_INSET, GAP_PROBES
from ...numeric.tables import take
from ...numeric.vectors import (
    SQUARE,
    Array,
    argmin_by,
    cross,
    dot,
    length,
    normalize,
    reject,
    transform_vector,
)
from ...tolerances import INSTANT, TINY
from ..controller.ground import Ground
from ..controller.stance import Stance
from ..controller.stateful import Stateful
from ..route.way import Way

_ON_WAY = 0.15  # Radii within which a walker is on its way, and is left to follow that.
_LOOK = 2.5  # Radii within which brinks are looked for.
_LOOK_TICKS = 6  # Ticks of walking that are added to that, so that with no brink the next look can wait.
_WHEELS = 0.8 * SQUARE  # Where a vehicle's are in its footprint.
_WHEEL_MARGIN = 0.1  # Radii that a wheel keeps from a brink.
_SAME_EDGE = 4  # A way crosses a walker's brink if it does so within this many times as far as it is off.
_UNEVEN = 0.15  # The gradient by which an edge may rise or fall on the way to that crossing.
_RETURNING = 1.0  # Seconds for which a walker makes back for its way after a brink has held it.
_EDGING = 0.2  # The part of its step by which a walker that is too near a brink edges away from it.
_PASSES = 3  # The most brinks that a step is put back from. In a corner it takes two.
_MIX = np.sqrt([2, 3, 5, 7, 11])  # Unrelated weights, for a hash.


class _Edges(NamedTuple):
    """Edges of the ground, each with its nearest point to a foot, and the level direction off the ground."""

    foot: Array
    point: Array
    offset: Array
    """The level vector from the foot to that point."""
    probed: Array
    """The point beyond which ground is looked for."""
    outward: Array
    is_end: Array
    """Whether the nearest point is at one of the edge's ends."""
    is_level: Array
    """Whether that point is within a step of the ground under the foot."""


class Brinks(Stateful):
    """A walker has one foot, under its origin, and a vehicle four. `strides` are the longest in a tick."""

    STATE = "is_held", "_safe", "_returns_until"

    def __init__(self, ground: Ground, strides: Array, is_vehicle: Array) -> None:
        solids = ground.solids
        self._ground = ground
        self._is_vehicle = is_vehicle
        self._radius = solids.half_width
        self._owner = owner = np.arange(len(strides)).repeat(np.where(is_vehicle, len(_WHEELS), 1))
        wheels = np.flatnonzero(is_vehicle[owner])
        self._places = np.zeros((len(owner), 3))
        corners = np.tile(_WHEELS, (len(wheels) // len(_WHEELS), 1))
        half_size = solids.footprint[owner[wheels]]
        self._places[wheels, :2] = solids.middle[owner[wheels], :2] + corners * half_size
        self._margin = (np.where(is_vehicle, _WHEEL_MARGIN, BRINK_MARGIN) * self._radius)[owner]
        self._look = (_LOOK * self._radius + _LOOK_TICKS * strides)[owner]
        self._safe = np.zeros(len(owner))
        """How far each foot can go before it might meet a brink."""
        self.is_held = np.zeros(len(strides), bool)
        """Whether a brink has changed each walker's last step."""
        self._returns_until = np.full(len(strides), -np.inf)

    def alarms(self) -> list[Array]:
        return [self._returns_until]

    def turned_back(self, stance: Stance, way: Way, aim: Array) -> Array:
        """Returns the aims, with those of walkers that a brink has lately held turned toward their ways."""
        if not (returns := (stance.time < self._returns_until - INSTANT) & ~way.is_planned).any():
            return aim
        back = normalize(way.nearest(stance.feet, stance.up) + normalize(aim) * self._radius[:, None])
        return np.where(returns[:, None], back * length(aim)[:, None], aim)

    def hold(self, stance: Stance, steps: Array, turn: Array, way: Way, is_pushed: Array) -> Array:
        """Returns the steps, put back from any brinks."""
        owner = self._owner
        self.is_held = np.zeros(len(steps), bool)
        feet = stance.feet.take(owner, 0)
        moves = steps.take(owner, 0)
        if self._is_vehicle.any():
            levers = transform_vector(stance.axes[owner], self._places)
            feet = feet + levers
            moves = moves + cross(stance.up[owner], levers) * turn[owner, None]
        distances = length(moves)
        self._safe = np.maximum(self._safe - distances, 0)
        if not (is_due := (self._safe == 0) & (distances > 0)).any():
            return steps
        is_off = is_pushed | way.is_beyond(stance.feet, stance.up, _ON_WAY * self._radius)
        is_off = (is_off & stance.is_standing)[owner]
        if not (is_due & is_off).any():
            return steps
        # Feet that will soon be due come along, so that a crowd looks on few ticks.
        looks = np.flatnonzero(is_off & (distances > 0) & (self._safe < self._look / 3))
        edges = self._brinks(stance, feet, looks)
        self._safe[looks] = self._look[looks]
        np.minimum.at(self._safe, edges.foot, length(edges.offset))
        self._safe[looks] = np.maximum(self._safe - self._margin - distances, 0)[looks]

        holding, normals, room = self._barriers(stance, edges, way, distances)
        if not len(holding):
            return steps
        kept = self._put_back(steps, moves[holding], owner[holding], normals, room)
        self.is_held = (kept != steps).any(axis=1)
        self._returns_until[self.is_held] = stance.time[self.is_held] + _RETURNING
        return kept

    def _barriers(
        self, stance: Stance, edges: _Edges, way: Way, distances: Array
    ) -> tuple[Array, Array, Array]:
        """Returns each foot that a brink may hold on this tick, the direction to that, and the room left."""
        rows = self._owner[edges.foot]
        way = take(way, rows)
        gaps = length(edges.offset)
        overhangs = (dot(edges.offset, edges.outward) < 0) & ~edges.is_end
        is_near = edges.is_level & (~overhangs | (gaps < self._radius[rows]))
        normals = np.where(overhangs[:, None], edges.outward, normalize(edges.offset, edges.outward))
        margins = np.minimum(self._margin[edges.foot], length(way.nearest(edges.point, stance.up[rows])))
        room = np.maximum(np.where(overhangs, -gaps, gaps) - margins, -_EDGING * distances[edges.foot])
        picks = np.flatnonzero(is_near & (room < distances[edges.foot]))
        picks = picks[~self._is_crossed(stance, take(edges, picks), take(way, picks))]
        return edges.foot[picks], normals[picks], room[picks]

    def _put_back(self, steps: Array, moves: Array, rows: Array, normals: Array, room: Array) -> Array:
        """Returns steps that go no further along some normals than there is room. A vehicle cannot slide."""
        steps = steps.copy()
        most = np.maximum(room, 0) + self._ground.solids.slack[rows] / 100
        steps[rows[self._is_vehicle[rows] & (dot(moves, normals) > most)]] = 0
        slides = ~self._is_vehicle[rows]
        for limit in (
            *[room] * _PASSES,
            np.maximum(room, 0),
        ):  # On a plank it cannot edge away from both sides.
            excess = np.where(slides, np.maximum(dot(steps[rows], normals) - limit, 0), 0)
            worst = argmin_by(rows, -excess)
            steps[rows[worst]] -= normals[worst] * excess[worst, None]
        steps[rows[slides & (dot(steps[rows], normals) > most)]] = 0
        return steps

    def _brinks(self, stance: Stance, feet: Array, looks: Array) -> _Edges:
        """Returns the brinks within sight of some feet."""
        edges = self._rims(stance, feet, looks)
        rows = self._owner[edges.foot]
        return take(edges, np.flatnonzero(self._drops(stance, rows, edges.probed, edges.outward, 0)))

    def _rims(self, stance: Stance, feet: Array, looks: Array) -> _Edges:
        """Returns the edges, round some feet, at which a surface that is flat enough to walk on ends."""
        world = self._ground.world
        rows = self._owner[looks]
        solids = take(self._ground.solids, rows)
        times = stance.time[rows]
        rise = solids.step + solids.slack + length(self._places[looks]) * solids.grade / 2
        reach = np.hypot(self._look[looks], rise)
        masks = self._ground.masks.take(rows)
        ball, collider, triangle = world.overlap_spheres(feet[looks], reach, times, times, masks)
        corners = world.corners(collider, triangle, times[ball])
        upness = dot(face_normals(corners), stance.up[rows[ball]])
        flat = np.flatnonzero(np.abs(upness) >= solids.steepest[ball])
        corners = np.where(upness[flat, None, None] < 0, corners[flat, ::-1], corners[flat])
        ball = ball[flat].repeat(3)
        start = corners.reshape(-1, 3)
        end = corners[:, [1, 2, 0]].reshape(-1, 3)

        # An edge that two triangles run along in opposite directions is within a surface.
        direction = dot(end - start, _MIX[:3])
        hashes = dot(start + end, _MIX[:3]) + np.abs(direction) * _MIX[3] + ball * _MIX[4]
        _, same = np.unique(hashes, return_inverse=True)
        rims = np.flatnonzero(np.bincount(same, np.sign(direction))[same])
        ball = ball[rims]
        up = stance.up[rows[ball]]
        offset = start[rims] - feet[looks[ball]]
        along = (end - start)[rims]
        level = reject(along, up)
        share = -dot(offset, level) / np.maximum(dot(level, level), TINY)
        offset += along * share.clip(0, 1)[:, None]
        inset = np.minimum(GAP_INSET * self._radius[rows[ball]] / np.maximum(length(along), TINY), 0.5)
        edges = _Edges(
            foot=looks[ball],
            point=feet[looks[ball]] + offset,
            offset=reject(offset, up),
            probed=start[rims] + along * share.clip(inset, 1 - inset)[:, None],
            outward=normalize(cross(level, up)),
            is_end=np.abs(share - 0.5) > 0.5,
            is_level=np.abs(dot(offset, stance.normal[rows[ball]])) <= rise[ball],
        )
        return take(edges, np.flatnonzero(length(offset) < reach[ball]))

    def _drops(
        self, stance: Stance, rows: Array, points: Array, outward: Array, uneven: Array | float
    ) -> Array:
        """Returns whether the ground beyond points drops by over a step, for more than a foot spans."""
        solids = self._ground.solids
        within = (solids.step + solids.slack)[rows] + uneven
        drops = np.ones(len(rows), bool)
        for probes in GAP_PROBES[:1], GAP_PROBES[1:]:  # At most rims the first probe finds ground.
            if not len(picks := np.flatnonzero(drops).repeat(len(probes))):
                break
            whose = rows[picks]
            up = stance.up[whose]
            gap, aside = np.resize(probes, (len(picks), 2)).T
            offsets = outward[picks] * gap[:, None] + cross(up, outward[picks]) * aside[:, None]
            places = points[picks] + offsets * self._radius[whose, None]
            hits, _ = self._ground.probe(whose, places, up, within[picks], within[picks], stance.time[whose])
            # A patch that is too steep is no drop if it is over within a step.
            bears = (dot(hits.normal, up) >= solids.steepest[whose]) | (gap == GAP_PROBES[-1][0])
            drops[picks[bears & (hits.collider >= 0)]] = False
        return drops

    def _is_crossed(self, stance: Stance, edges: _Edges, way: Way) -> Array:
        """Returns whether each walker's way goes over the line of a brink nearby, and drops there too."""
        rows = self._owner[edges.foot]
        up = stance.up[rows]
        along = reject(way.end - way.start, up)
        before = reject(edges.point - way.start, up)
        toward = dot(along, edges.outward)
        share = dot(before, edges.outward) / np.maximum(toward, TINY)
        offsets = along * share[:, None] - before
        reach = _SAME_EDGE * (length(way.nearest(edges.point, up)) + self._radius[rows])
        crosses = ~way.is_planned & (toward > TINY) & (share <= 1) & (length(offsets) < reach)
        picks = np.flatnonzero(crosses)
        points = (edges.point + offsets)[picks]
        crosses[picks] = self._drops(
            stance, rows[picks], points, edges.outward[picks], length(offsets[picks]) * _UNEVEN
        )
        return crosses
