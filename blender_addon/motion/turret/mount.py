"""A turret's mechanism: where its muzzle and parts are, for any yaw and pitch."""

import math

import numpy as np

from ..core.actor import Actor
from ..core.hierarchy import space_node
from ..core.output import ROTATION, Output
from ..core.view import View
from ..numeric.quaternions import REVERSE, basis, from_matrix, multiply
from ..numeric.spline import Spline, thirds
from ..numeric.vectors import (
    Array,
    affine,
    bounds,
    compose,
    determinant,
    inverse,
    transform_point,
    transform_vector,
)
from ..tolerances import TINY
from .settings import Turret

_FRONT = 0.02  # The fraction of a barrel's length, from its tip, whose middle is the muzzle.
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


def _tip(points: Array) -> Array:
    """The middle of the front end of some points in a turret's frame."""
    ahead = points[:, 1]
    tip = bounds(points[ahead >= ahead.max() - _FRONT * np.ptp(ahead)])[0]
    tip[1] = ahead.max()
    return tip


class Mount:
    def __init__(self, actor: Actor[Turret], view: View) -> None:
        self._actor, self._poses, self._fps = actor, view.poses, view.clock.fps
        turret, start = actor.settings, np.array([actor.start])
        own = view.poses.carried(actor.name, start)[0]
        space = view.poses.at(space_node(actor.name), start)[0]
        local = compose(inverse(space), own)
        self._local = basis(transform_vector(local, actor.nose), transform_vector(local, actor.top))
        most, _, least = np.linalg.svd(view.poses.rest(space_node(actor.name)).pieces[:, 0, :, :3])[1].T
        self._is_stretched = bool((most > least * _EVEN).any() and (least > most * _FLAT).all())
        self._still: Array | None = None
        frame = self.frames(start)[0]
        if view.poses.is_still(actor.name) and view.poses.is_still(space_node(actor.name)):
            self._still = frame[None]
        gun = turret.barrel or actor.name
        matrix = view.poses.at(gun, start)[0]
        level = from_matrix(basis(frame[:, 1], frame[:, 2]))
        self._rests = multiply(level * REVERSE, from_matrix(np.array([own, matrix])))
        self._pivot = self._fitting(turret.barrel or actor.name, actor.name, frame)
        self._pitches = bool(turret.barrel)
        if turret.muzzle:
            above = view.hierarchy.lineage(turret.muzzle)
            self._pitches &= gun in above or actor.name not in above
            holder = next((name for name in (gun, actor.name) if name in above), turret.muzzle)
            self._arm = self._fitting(turret.muzzle, holder, frame, matrix[:, 3])
        else:
            points = view.shapes.points(gun, view.hierarchy.parts(gun), actor.start)
            self._arm = Spline.still(_tip(self.into(frame, transform_vector(matrix, points))))
        # A muzzle that is keyed from barrel to barrel does not wag the gun.
        self._hinge = self._pivot.at(start)[0]
        self._bore = bounds(self._arm.pieces[:, 0])[0] * (1, 0, self._pitches)

    def _fitting(self, part: str, holder: str, frame: Array, origin: Array | None = None) -> Spline:
        """Where a part is over time, in the turret's frame at rest, if its `holder` stays as it starts.

        It is measured from `origin`, or else from the holder.
        """
        poses, start = self._poses, np.array([self._actor.start])
        held = poses.at(holder, start)[0]
        times = start if poses.rigid(part, holder) else np.union1d(start, poses.rest(part).times)
        moments = thirds(times)
        local = transform_point(inverse(poses.rest(holder).at(moments)), poses.rest(part).at(moments)[..., 3])
        places = self.into(frame, transform_point(held, local) - (held[:, 3] if origin is None else origin))
        return (
            Spline.cubic(times, places) if np.ptp(places, axis=0).max() > _LOOSE else Spline.still(places[0])
        )

    def frames(self, times: Array) -> Array:
        """The turret's frame at rest. It rides its parent, but its own rotation stays as it was at the start.

        It has no scale, unless the parent's is uneven. Then it is stretched as Blender stretches the turret.
        """
        if self._still is not None:
            return self._still.repeat(len(times), axis=0)
        axes = self._poses.at(space_node(self._actor.name), times)[..., :3] @ self._local
        axes = _unit_volume(axes) if self._is_stretched else basis(axes[..., 1], axes[..., 2])
        return affine(axes, self._poses.carried(self._actor.name, times)[..., 3])

    def into(self, frames: Array, vectors: Array) -> Array:
        """Vectors of the world, in some of its frames."""
        if self._is_stretched:
            return transform_vector(inverse(frames), vectors)
        x, y, z = (frames[..., row, :3] * vectors[..., row, None] for row in range(3))
        return x + y + z

    def muzzles(self, times: Array, frames: Array, yaw: Array, pitch: Array) -> Array:
        level = np.zeros_like(yaw)
        arm = transform_vector(swivel(yaw, pitch if self._pitches else level), self._arm.at(times))
        return transform_point(frames, transform_vector(swivel(yaw, level), self._pivot.at(times)) + arm)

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

    def outputs(self, key_frames: Array, yaw: Array, pitch: Array) -> dict[str, Output]:
        frames = self.frames(key_frames / self._fps)
        axes = pointing(frames, yaw, np.zeros_like(yaw))
        rotations = multiply(from_matrix(axes), self._rests[0])
        first = axes[0].T[1:] if self._is_stretched else None
        outputs = {self._actor.name: Output(key_frames, {ROTATION: rotations}, first)}
        if barrel := self._actor.settings.barrel:
            rotations = multiply(from_matrix(pointing(frames, yaw, pitch)), self._rests[1])
            outputs[barrel] = Output(key_frames, {ROTATION: rotations})
        return outputs
