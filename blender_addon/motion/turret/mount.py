"""A turret's mechanism: where its muzzle and parts are, for any yaw and pitch."""

import math
from typing import NamedTuple

import numpy as np

from ..core.actor import Actor
from ..core.output import LOCATION, ROTATION, Output
from ..core.view import View
from ..node import ParentSpace, Posable
from ..numeric.quaternions import REVERSE, basis, from_matrix, multiply
from ..numeric.spline import Spline, thirds
from ..numeric.vectors import (
    Array,
    affine,
    bounds,
    determinant,
    inverse,
    length,
    transform_point,
    transform_vector,
)
from ..tolerances import BLINK, TINY
from .bore import Bore, mounting
from .recoil import kicks
from .settings import Turret

_EVEN, _FLAT = 1.001, 1e-3  # Ratios of a parent's scales: what is only rounding, and what leaves no shape.
_LOOSE = 1e-4  # A part that moves less in its turret only shows the rounding of 32 bits.


def swivel(yaw: Array, pitch: Array) -> Array:
    """Rotation matrices in a turret's frame, whose axes are right, ahead and up."""
    cy, sy, cp, sp = np.cos(yaw), np.sin(yaw), np.cos(pitch), np.sin(pitch)
    entries = cy, -sy * cp, sy * sp, sy, cy * cp, -cy * sp, 0 * sp, sp, cp
    return np.array(entries).reshape(9, -1).T.reshape(*sp.shape, 3, 3)


def bearings(directions: Array) -> tuple[Array, Array]:
    """The yaw and pitch of directions in a turret's frame."""
    right, ahead, up = (directions[..., axis] for axis in range(3))
    return np.arctan2(-right, ahead), np.arctan2(up, np.hypot(right, ahead))


def pointing(frames: Array, yaw: Array, pitch: Array) -> Array:
    """The rotation matrices of a gun in the world."""
    turned = frames[..., :3] @ swivel(yaw, pitch)
    return basis(turned[..., 1], turned[..., 2])


def _past(bearing: Array, distance: Array, aside: float) -> tuple[Array, Array]:
    """The angle at which a line that runs `aside` of a pivot meets a point, and how far along it that is."""
    along = np.sqrt(np.maximum(distance**2 - aside**2, 0))
    return bearing - np.arctan2(aside, along), along


def _unit_volume(axes: Array) -> Array:
    """Some matrices without any even scale or mirroring."""
    volume = determinant(axes)[:, None, None]
    return axes * np.where(volume < 0, (-1, 1, 1), 1) / np.cbrt(np.maximum(np.abs(volume), TINY))


class _Arm(NamedTuple):
    """Where a muzzle is from the gun's pivot, and whether it tilts with the gun."""

    places: Spline
    pitches: bool


class Mount:
    """Its `base` yaws and its `gun` pitches. Each is an object or a bone, and they may be the same."""

    def __init__(self, actor: Actor[Turret], view: View) -> None:
        self._actor, self._poses, self._clock = actor, view.poses, view.clock
        turret, poses, start = actor.settings, view.poses, np.array([actor.start])
        self.base = base = turret.base or actor.name
        self.gun = gun = turret.barrel or base
        self._local = mounting(actor, base, view)
        most, _, least = np.linalg.svd(poses.rest(ParentSpace(base)).pieces[:, 0, :, :3])[1].T
        self._is_stretched = bool((most > least * _EVEN).any() and (least > most * _FLAT).all())
        self._still: Array | None = None
        frames = self.frames(start)
        if poses.is_still(base) and poses.is_still(ParentSpace(base)):
            self._still = frames

        bore, into = Bore(actor, base, gun, view), self.into(frames[0], np.eye(3)).T
        yaw, pitch = np.zeros((2, 1))
        if turret.rig:
            yaw, pitch = bearings(bore.direction[None] @ into.T)
            yaw, pitch = self.wound(yaw), pitch * bool(turret.barrel)
        self.home = float(yaw[0]), float(pitch[0])
        """Its angles at the start."""
        matrices = np.array([poses.at(node, start)[0] for node in (base, gun)])
        pointed = np.concatenate([pointing(frames, yaw, each) for each in (0 * pitch, pitch)])
        self._rests = multiply(from_matrix(pointed) * REVERSE, from_matrix(matrices))
        level, tilted = (swivel(yaw, each)[0].T @ into for each in (0 * pitch, pitch))
        self._pivot = self._fitting(gun, base, level)
        self._arms = []
        for muzzle in turret.muzzles:
            above = view.hierarchy.chain(muzzle)
            pitches = bool(turret.barrel) and (gun in above or base not in above)
            holder = next((node for node in (gun, base) if node in above), muzzle)
            places = self._fitting(muzzle, holder, tilted if pitches else level, matrices[1, :, 3])
            self._arms.append(_Arm(places, pitches))
        self._arms = self._arms or [_Arm(Spline.still(bore.tip(tilted)), bool(turret.barrel))]

        # A muzzle that is keyed from barrel to barrel does not wag the gun.
        self._hinge = self._pivot.at(start)[0]
        tips = np.concatenate([arm.places.pieces[:, 0] * (1, 1, arm.pitches) for arm in self._arms])
        self._bore, half_size = bounds(tips)
        self.muzzle_spread = float(length(half_size)) * (len(self._arms) > 1)
        """How far from their middle its muzzles are."""
        own = view.shapes.points(base, view.hierarchy.parts(base), actor.start)
        self.reach = float(max(length(transform_vector(matrices[0], own)).max(), length(tips).max()))

    def is_reusable(self, view: View) -> bool:
        """In a later round on the same view, if nothing carries it whose fate could have changed."""
        return self._still is not None and self._poses is view.poses

    def _fitting(self, part: Posable, holder: Posable, axes: Array, origin: Array | None = None) -> Spline:
        """Where a part is over time, turned by some `axes` (3, 3), if its `holder` stays as it starts.

        It is measured from `origin`, or else from the holder.
        """
        poses, start = self._poses, np.array([self._actor.start])
        held = poses.at(holder, start)[0]
        times = start if poses.rigid(part, holder) else np.union1d(start, poses.rest(part).times)
        moments = thirds(times)
        local = transform_point(inverse(poses.rest(holder).at(moments)), poses.rest(part).at(moments)[..., 3])
        places = (transform_point(held, local) - (held[:, 3] if origin is None else origin)) @ axes.T
        return (
            Spline.cubic(times, places) if np.ptp(places, axis=0).max() > _LOOSE else Spline.still(places[0])
        )

    def frames(self, times: Array) -> Array:
        """The turret's frame at rest. It rides its parent, but its own rotation stays as it was at the start.

        It has no scale, unless the parent's is uneven. Then it is stretched as Blender stretches the turret.
        """
        if self._still is not None:
            return self._still.repeat(len(times), axis=0)
        axes = self._poses.at(ParentSpace(self.base), times)[..., :3] @ self._local
        axes = _unit_volume(axes) if self._is_stretched else basis(axes[..., 1], axes[..., 2])
        return affine(axes, self._poses.carried(self.base, times)[..., 3])

    def drifts(self, times: Array) -> Array:
        """The velocities with which its base comes to where it is."""
        return (self.frames(times) - self.frames(times - BLINK))[..., 3] / BLINK

    def into(self, frames: Array, vectors: Array) -> Array:
        """Vectors of the world, in some of its frames."""
        if self._is_stretched:
            return transform_vector(inverse(frames), vectors)
        x, y, z = (frames[..., row, :3] * vectors[..., row, None] for row in range(3))
        return x + y + z

    def muzzles(
        self, times: Array, frames: Array, yaw: Array, pitch: Array, turn: int | None = None
    ) -> Array:
        """The one whose `turn` it is, or else the middle of them all."""
        arms = self._arms if turn is None else [self._arms[turn % len(self._arms)]]
        reached = sum(
            transform_vector(swivel(yaw, pitch * arm.pitches), arm.places.at(times)) for arm in arms
        )
        return transform_point(frames, self._pivots(times, yaw) + reached / len(arms))

    def _pivots(self, times: Array, yaw: Array) -> Array:
        return transform_vector(swivel(yaw, np.zeros_like(yaw)), self._pivot.at(times))

    def lay(self, frames: Array, points: Array) -> tuple[Array, Array]:
        """The yaw and pitch that point the gun's bore at some points, though it is beside the pivot."""
        offsets, (right, ahead, up) = self.into(frames, points - frames[..., 3]), self._hinge
        yaw, flat = _past(
            bearings(offsets)[0], np.hypot(offsets[..., 0], offsets[..., 1]), -right - self._bore[0]
        )
        flat, rise = np.maximum(flat - ahead, 0), offsets[..., 2] - up
        return self.wound(yaw), _past(np.arctan2(rise, flat), np.hypot(flat, rise), self._bore[2])[0]

    def wound(self, yaw: Array) -> Array:
        """The same directions, within half a turn of the middle of its limits."""
        middle = (self._actor.settings.yaw_min + self._actor.settings.yaw_max) / 2
        return (yaw - middle + math.pi) % math.tau - math.pi + middle

    def outputs(self, key_frames: Array, yaw: Array, pitch: Array, shots: Array) -> dict[Posable, Output]:
        """`shots` are the times at which the turret fires."""
        turret, frames = self._actor.settings, self.frames(self._clock.time(key_frames))
        axes = pointing(frames, yaw, np.zeros_like(yaw))
        rotations = multiply(from_matrix(axes), self._rests[0])
        first = axes[0].T[1:] if self._is_stretched else None
        outputs = {self.base: Output(key_frames, {ROTATION: rotations}, first)}
        if not turret.barrel:
            return outputs
        values = {}
        if turret.recoil and not (turret.bones and turret.bones.is_pinned):
            more, back = kicks(key_frames, shots, turret.recoil_time, self._clock)
            yaw, pitch = (np.interp(more, key_frames, each) for each in (yaw, pitch))
            key_frames, frames = more, self.frames(times := self._clock.time(more))
            kicked = pointing(frames, yaw, pitch)[..., 1] * (turret.recoil * back)[:, None]
            values[LOCATION] = transform_point(frames, self._pivots(times, yaw)) - kicked
        values[ROTATION] = multiply(from_matrix(pointing(frames, yaw, pitch)), self._rests[1])
        return outputs | {self.gun: Output(key_frames, values)}
