"""A turret's mechanism: where its muzzle and parts are, for any yaw and pitch."""

import math

import numpy as np

from ..core.actor import Actor
from ..core.hierarchy import space_node
from ..core.output import ROTATION, Output
from ..core.view import View
from ..numeric.quaternions import basis, from_matrix
from ..numeric.vectors import ZERO, Array, affine, bounds, inverse, transform_point, transform_vector
from .settings import Turret

_FRONT = 0.02  # The fraction of a barrel's length, from its tip, whose middle is the muzzle.


def swivel(yaw: Array, pitch: Array) -> Array:
    """Rotation matrices in a turret's frame, whose axes are right, ahead and up."""
    cy, sy, cp, sp = np.cos(yaw), np.sin(yaw), np.cos(pitch), np.sin(pitch)
    entries = cy, -sy * cp, sy * sp, sy, cy * cp, -cy * sp, 0 * sp, sp, cp
    return np.array(entries).reshape(9, -1).T.reshape(*sp.shape, 3, 3)


def bearings(directions: Array) -> tuple[Array, Array]:
    """The yaw and pitch of directions in a turret's frame."""
    right, ahead, up = (directions[..., axis] for axis in range(3))
    return np.arctan2(-right, ahead), np.arctan2(up, np.hypot(right, ahead))


def into(frames: Array, vectors: Array) -> Array:
    x, y, z = (frames[..., row, :3] * vectors[..., row, None] for row in range(3))
    return x + y + z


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
        self._local = inverse(view.poses.at(space_node(actor.name), start)[0])[:, :3] @ own[:, :3]
        self._still: Array | None = None
        frame = self.frames(start)[0]
        if view.poses.is_still(actor.name) and view.poses.is_still(space_node(actor.name)):
            self._still = frame[None]
        gun = turret.barrel or actor.name
        matrix = view.poses.at(gun, start)[0]
        self._gun = frame[:, :3].T @ matrix[:, :3]
        self._pivot = into(frame, matrix[:, 3] - own[:, 3]) if turret.barrel else ZERO
        self._pitches = bool(turret.barrel)
        if turret.muzzle:
            self._muzzle = into(frame, view.poses.at(turret.muzzle, start)[0, :, 3] - own[:, 3])
            above = view.hierarchy.lineage(turret.muzzle)
            self._pitches &= gun in above or actor.name not in above
        else:
            points = view.shapes.points(gun, view.hierarchy.parts(gun), actor.start)
            self._muzzle = _tip(into(frame, transform_point(matrix, points) - own[:, 3]))

    def _linear(self, times: Array) -> Array:
        """It rides its parent, but its own rotation stays as it was at the start."""
        return self._poses.at(space_node(self._actor.name), times)[..., :3] @ self._local

    def frames(self, times: Array) -> Array:
        """The turret's frame at rest, without scale."""
        if self._still is not None:
            return self._still.repeat(len(times), axis=0)
        linear = self._linear(times)
        axes = basis(transform_vector(linear, self._actor.nose), transform_vector(linear, self._actor.top))
        return affine(axes, self._poses.carried(self._actor.name, times)[..., 3])

    def muzzles(self, frames: Array, yaw: Array, pitch: Array) -> Array:
        level = np.zeros_like(yaw)
        arm = transform_vector(swivel(yaw, pitch if self._pitches else level), self._muzzle - self._pivot)
        return transform_point(frames, transform_vector(swivel(yaw, level), self._pivot) + arm)

    def lay(self, frames: Array, points: Array) -> tuple[Array, Array]:
        """The yaw and pitch that point the gun at some points."""
        offsets = into(frames, points - frames[..., 3])
        yaw, _ = bearings(offsets)
        flat = np.hypot(offsets[..., 0], offsets[..., 1]) - self._pivot[1]
        return self.wound(yaw), np.arctan2(offsets[..., 2] - self._pivot[2], np.maximum(flat, 0))

    def wound(self, yaw: Array) -> Array:
        """The same directions, within half a turn of the middle of its limits."""
        middle = (self._actor.settings.yaw_min + self._actor.settings.yaw_max) / 2
        return (yaw - middle + math.pi) % math.tau - math.pi + middle

    def outputs(self, key_frames: Array, yaw: Array, pitch: Array) -> dict[str, Output]:
        times = key_frames / self._fps
        axes, level = self.frames(times)[..., :3], swivel(yaw, np.zeros_like(yaw))
        turned = {self._actor.name: axes @ level @ axes.swapaxes(1, 2) @ self._linear(times)}
        if barrel := self._actor.settings.barrel:
            turned[barrel] = axes @ swivel(yaw, pitch) @ self._gun
        return {node: Output(key_frames, {ROTATION: from_matrix(each)}) for node, each in turned.items()}
