"""One foot through a walk: locked to its footholds while it is down, and carried clear between them.

All is in the body's frame, whose X is right, Y ahead and Z the top, in the world's units.
"""

import math
from typing import NamedTuple

import numpy as np

from ..numeric.filters import runs, upper_hull
from ..numeric.quaternions import (
    AXES,
    NO_TURN,
    REVERSE,
    basis,
    from_matrix,
    from_rotation_vector,
    multiply,
    rotate,
    yaw_matrices,
)
from ..numeric.vectors import (
    UP,
    ZERO,
    Array,
    affine,
    compose,
    cross,
    determinant,
    dot,
    inverse,
    length,
    normalize,
    reject,
    smoothstep,
    transform_point,
    transform_vector,
)
from ..tolerances import TINY
from .contacts import DOWN, Travel
from .footholds import Footholds, Terrain
from .legs import Leg
from .skeleton import Pose

_MOST_TWIST = math.radians(55)  # A foot that the body turns further from than this lifts or pivots.
_MOST_TIPPING = math.radians(40)  # The most that a heel is lifted beyond its clip, for the leg to reach.
_STEEPEST_TOE = math.radians(65)
_BRIEF = 0.5  # Seconds. A standing walker's contact that is shorter than this is a step on the spot.
_SHRUNKEN = 0.01  # A rig that is smaller than this fraction of its usual size has none.
_EASE = 0.15  # Seconds in which a foot that lifts or lands gives up its standstill.
_ROOM = 0.2  # The room that a swinging foot keeps beyond its ends, as a fraction of its length.
_BRISK = 0.6  # Below 1, this power makes a foot lift before it gets under way.
_LIFT = 0.3  # The least lift of a short step, as a fraction of its length.
_OUTLINE = np.array([(-0.15, -0.5, 0), (0.15, -0.5, 0), (0.2, 0.5, 0), (-0.2, 0.5, 0)])  # In its lengths.
# The rest are fractions of the leg's length.
_SLACK = 0.05  # The hips drop by this much for a foot before its heel lifts.
_CLEARANCE = 0.06  # The least lift of a full step.
_HURDLE = 0.5  # The highest thing that a swinging foot is lifted over.
_STRAIGHTEST = 0.98  # A knee moves ever faster as a leg straightens, so no leg is stretched beyond this.


class BodySpace(NamedTuple):
    """The body's frame. It is stretched in the world as the rig is, so that bones are rigid in it."""

    matrices: Array
    """From the body's frame to the world, on each frame."""
    inverses: Array
    space: Array
    """From the rig's space to the body's frame: a turn, and the rig's usual scale."""
    world_ups: Array
    ups: Array
    """The direction against gravity."""
    units: Array
    """The length in the body's frame of one unit of the world's height."""

    @classmethod
    def of(cls, rig: Array, axes: Array, world_ups: Array) -> "BodySpace":
        """Takes the rig's matrices. Where it has no size, as in a pop-in, it keeps its usual one."""
        sizes = np.cbrt(np.abs(determinant(rig)))
        usual = sizes.argsort()[len(sizes) // 2] if np.median(sizes) > TINY else sizes.argmax()
        size = max(sizes[usual], TINY)
        linear = np.where((sizes > _SHRUNKEN * size)[:, None, None], rig[..., :3], rig[usual, :, :3])
        matrices = affine(linear @ axes / size, rig[..., 3])
        inverses = inverse(matrices)
        ups = transform_vector(inverses, world_ups)
        return cls(
            matrices, inverses, affine(axes.T * size, ZERO), world_ups, normalize(ups, UP), length(ups)
        )


class Plan(NamedTuple):
    """Where a foot is to be on each frame: the shift of its ankle from the clip's, and its turn."""

    shifts: Array
    turns: Array


class Lock(NamedTuple):
    """A foot's contacts. The first three have a row for each frame, and the last two for each contact."""

    plan: Plan
    colliders: Array
    is_twisted: Array
    anchors: Array
    footholds: Array


class Foot:
    """A foot as the clips pose it."""

    def __init__(self, leg: Leg, pose: Pose, body: BodySpace) -> None:
        self.leg = leg
        self._body = body
        flat = compose(body.space, leg.flat)
        heel, tip = transform_point(body.space, leg.sole)
        self.floor = float(heel[2])
        self.sole = float(length(tip - heel))
        self.hips = pose[leg.upper[0]][..., 3]
        self.shin_ends = transform_point(pose[leg.last], leg.ankle)
        self.knees = pose[leg.lower[0]][..., 3] if leg.lower else self.shin_ends
        if leg.foot is None or leg.toe is None:
            self.ankles = self.shin_ends
            self.soles = self.ankles[:, None] + (np.array([heel, tip]) - flat[:, 3])
            self._turns = np.tile(NO_TURN, (len(self.ankles), 1))
        else:
            self.ankles = pose[leg.foot][..., 3]
            heels = transform_point(pose[leg.foot], transform_point(inverse(flat), heel))
            self.soles = np.stack([heels, transform_point(pose[leg.toe], leg.tip)], axis=1)
            self._turns = multiply(from_matrix(pose[leg.foot]), from_matrix(flat) * REVERSE)
        # A foot's own right stays level however far it tips, as its direction ahead does not.
        rights = rotate(self._turns, AXES["X"])
        self.yaws = np.unwrap(np.arctan2(rights[:, 1], rights[:, 0]))
        self._flat_ankle = flat[:, 3] - (heel + tip) / 2
        self.lifts = self.soles[..., 2].min(axis=1) - self.floor
        straight = length(self.knees - self.hips) + length(self.shin_ends - self.knees)
        self.size = float(straight[0])
        self.reach = np.maximum(
            straight * (_STRAIGHTEST if leg.lower else 1), length(self.ankles - self.hips)
        )

        # The footprint is under whichever end of the sole bears the weight.
        axes = yaw_matrices(self.yaws)
        rolls = (self.soles[:, 0, 2] - self.soles[:, 1, 2]) / (_CLEARANCE * self.size)
        ends = self.soles + axes[:, None, :, 1] * np.array([[self.sole / 2], [-self.sole / 2]])
        middles = ends[:, 0] + (ends[:, 1] - ends[:, 0]) * smoothstep(0.5 + rolls)[:, None]
        middles[:, 2] = self.floor
        self.prints = affine(axes, middles)
        self.world_prints = compose(body.matrices, self.prints)

    def wandering(self, terrain: Terrain, times: Array) -> tuple[Array, Array]:
        """Returns the place and the yaw that the clips give the footprint, over ground that may move."""
        ups = self._body.world_ups
        now = self.world_prints
        before = now[:-1]
        if terrain.world.moves[terrain.masks.table[0][terrain.world.owner]].any():
            floors = terrain.sound(
                before[:, None, :, 3], ups[:-1], times[:-1], _HURDLE * self.size
            ).colliders[:, 0]
            before = terrain.carry(floors, times[:-1], times[1:], before)
        steps = reject(now[1:, :, 3] - before[..., 3], ups[1:])
        turns = np.arctan2(-dot(now[1:, :, 1], before[..., 0]), dot(now[1:, :, 1], before[..., 1]))
        return np.cumsum(np.vstack([np.zeros(3), steps]), axis=0), np.cumsum(np.append(0, turns))

    def wanted(self, anchors: Array, glide: Array) -> Array:
        """Returns the footprints on some frames as level matrices in the world, raised by a `glide`."""
        prints = self.world_prints[anchors]
        ups = self._body.world_ups[anchors]
        return affine(
            basis(reject(prints[..., 1], ups), ups),
            prints[..., 3] + ups * (glide / self._body.units)[anchors, None],
        )

    def locked(
        self, is_down: Array, anchors: Array, holds: Footholds, glide: Array, travel: Travel, terrain: Terrain
    ) -> Lock:
        """Returns the foot locked on some frames to its footholds, which are as on the frames `anchors`."""
        body = self._body
        times = travel.times
        contacts = runs(is_down)
        plan = Plan(np.zeros(self.ankles.shape), np.tile(NO_TURN, (len(times), 1)))
        colliders = np.full(len(times), -1)
        is_twisted = np.zeros(len(times), bool)
        if not contacts:
            return Lock(plan, colliders, is_twisted, anchors, holds.matrices)
        rows = np.flatnonzero(is_down)
        which = np.repeat(np.arange(len(contacts)), [stop - first for first, stop in contacts])
        held = terrain.carry(
            holds.colliders[which], times[anchors][which], times[rows], holds.matrices[which]
        )
        held = compose(body.inverses[rows], held)
        normals = cross(held[..., 0], held[..., 1])
        axes = basis(held[..., 1], normals * np.sign(dot(normals, held[..., 2]))[:, None])
        twists = np.arctan2(-axes[:, 0, 1], axes[:, 1, 1]) - self.yaws[rows]
        twists = (twists + math.pi) % math.tau - math.pi
        is_twisted[rows] = np.abs(twists) > _MOST_TWIST
        axes = axes @ yaw_matrices(twists.clip(-_MOST_TWIST, _MOST_TWIST) - twists)
        turns = from_matrix(axes @ self.prints[rows, :, :3].swapaxes(1, 2))

        # The lowest moment of a contact is on the ground, and what is nearly as low is pressed down to it.
        lifts = self.lifts[rows]
        lifts = lifts - np.minimum.reduceat(lifts, np.flatnonzero(np.diff(which, prepend=-1)))[which]
        pressed = self.lifts[rows] - lifts * smoothstep(lifts / (DOWN * self.size)) ** 2
        ankles = held[..., 3] + rotate(
            turns, self.ankles[rows] - self.prints[rows, :, 3] - UP * pressed[:, None]
        )
        # A foot that takes a step on the spot bears all the weight, so it lies flat as the walk fades out.
        is_brief = np.array([times[stop - 1] - times[first] < _BRIEF for first, stop in contacts])
        flat = np.flatnonzero((is_brief & (travel.gears[anchors] == 0))[which])
        turns[flat] = multiply(from_matrix(axes[flat]), self._turns[rows[flat]] * REVERSE)
        ankles[flat] = held[flat, :, 3] + transform_vector(axes[flat], self._flat_ankle)
        plan.shifts[rows] = ankles - self.ankles[rows]
        if self.leg.foot is not None:
            plan.turns[rows] = turns * np.copysign(1, turns[:, :1])
        colliders[rows] = holds.colliders[which]
        plan = self._on_tiptoe(plan, np.where(is_down, glide - self.ceiling(plan) - _SLACK * self.size, 0))
        return Lock(plan, colliders, is_twisted, anchors, holds.matrices)

    def outlines(self, footholds: Array) -> Array:
        """Returns the corners (N, 4, 3) of the foot's prints."""
        return transform_point(footholds[:, None], _OUTLINE * max(self.sole, _CLEARANCE * self.size))

    def ceiling(self, plan: Plan) -> Array:
        """Returns how far the hip may rise on each frame, for the leg to reach a planned foot."""
        legs = self.ankles + plan.shifts - self.hips
        spread = self.reach**2 - length(reject(legs, self._body.ups)) ** 2
        return dot(legs, self._body.ups) + np.sqrt(np.maximum(spread, 0))

    def _on_tiptoe(self, plan: Plan, rises: Array) -> Plan:
        """Returns a plan in which the foot tips over its toe, to raise the ankle by up to some heights."""
        if self.leg.foot is None or rises.max() <= 0:
            return plan
        ups = self._body.ups
        arms = rotate(plan.turns, self.ankles - self.soles[:, 1])
        spans = np.maximum(length(arms), TINY)
        now, wanted = (np.arcsin(((dot(arms, ups) + each) / spans).clip(-1, 1)) for each in (0, rises))
        angles = (np.minimum(wanted, _STEEPEST_TOE) - now).clip(0, _MOST_TIPPING)
        tipping = from_rotation_vector(normalize(cross(arms, ups)) * angles[:, None])
        return Plan(plan.shifts + rotate(tipping, arms) - arms, multiply(tipping, plan.turns))

    def clearing(
        self, plan: Plan, is_down: Array, colliders: Array, travel: Travel, terrain: Terrain
    ) -> Array:
        """Returns how far a planned foot must rise on each frame, to clear a step or ride a swell."""
        body = self._body
        times = travel.times
        swings = [
            (max(first - 1, 0), min(stop, len(times) - 1)) for first, stop in runs(~is_down & ~travel.is_free)
        ]
        soles = (self.ankles + plan.shifts)[:, None] + rotate(
            plan.turns[:, None], self.soles - self.ankles[:, None]
        )
        soles = transform_point(body.matrices[:, None], soles)
        arcs, lifts = np.zeros((2, len(times)))
        for first, last in swings:
            span = slice(first, last + 1)
            # A swing that ends in no contact is taken to be half over.
            seconds = max(times[last] - times[first], TINY) * (1 if is_down[last] else 2)
            arcs[span] = np.sin(math.pi * (times[span] - times[first]) / seconds)
            far = length(soles[last] - soles[first]).max() if is_down[first] else 0
            lifts[span] = min(_CLEARANCE * self.size, _LIFT * far)

        heaves = (colliders >= 0) & np.append(terrain.world.deforms, False)[colliders]
        rows = np.flatnonzero((~is_down & ~travel.is_free) | heaves)
        heels, tips = soles[rows].swapaxes(0, 1)
        ups = body.world_ups[rows]
        room = reject(tips - heels, ups) * (_ROOM * arcs[rows, None])
        points = np.stack([heels - room, (heels + tips) / 2, tips + room], axis=1)
        sunk = terrain.sound(points, ups, times[rows], _HURDLE * self.size).heights.max(axis=1)
        rises = np.zeros(len(times))
        rises[rows] = np.where(
            np.isfinite(sunk), sunk * body.units[rows] + (lifts * np.abs(arcs) ** _BRISK)[rows], 0
        )
        rises[~heaves] = np.maximum(rises[~heaves], 0)
        for first, last in swings:
            span = slice(first, last + 1)
            if rises[span].any():
                rises[span] = upper_hull(times[span], rises[span])
        return rises


def swung(values: Array, is_down: Array, times: Array) -> Array:
    """Returns offsets that lead smoothly from each contact's last to the next one's first.

    Each swing sets out and ends at the rate that the contact has, so the foot neither jerks nor stops dead.
    """
    if not is_down.any():
        return values
    rows = np.arange(len(times))
    down = np.flatnonzero(is_down)
    before = down[np.maximum(down.searchsorted(rows, "right") - 1, 0)]
    after = down[np.minimum(down.searchsorted(rows), len(down) - 1)]
    seconds = np.maximum(times[after] - times[before], TINY)
    made = (
        values[before]
        + (values[after] - values[before]) * smoothstep((times - times[before]) / seconds)[:, None]
    )
    ease = np.minimum(seconds, _EASE)
    for edge, inward in (before, -1), (after, 1):
        inner = np.clip(edge + inward, 0, len(times) - 1)
        inner = np.where(is_down[inner], inner, edge)
        rates = (values[edge] - values[inner]) / np.maximum(np.abs(times[edge] - times[inner]), TINY)[:, None]
        rates[:, 2] = 0  # The clip's own lift gives a swing its height.
        since = np.abs(times - times[edge])
        made += rates * (since * np.maximum(1 - since / ease, 0) ** 2)[:, None]
    return made
