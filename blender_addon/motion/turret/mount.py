"""A turret's mechanism: where its muzzle and parts are, for any yaw and pitch."""

from typing import TYPE_CHECKING

import numpy as np

from ..core.actor import Actor
from ..core.hierarchy import space_node
from ..core.state import SimState
from ..core.track import Track
from ..numeric.quaternions import basis, from_matrix
from ..numeric.vectors import ZERO, Array, affine, bounds, inverse, transform_point, transform_vector

if TYPE_CHECKING:
    from .law import Turret


def swivel(yaw: Array, pitch: Array) -> Array:
    """Rotation matrices in a turret's frame, whose axes are right, ahead and up."""
    cy, sy, cp, sp = np.cos(yaw), np.sin(yaw), np.cos(pitch), np.sin(pitch)
    rows = [[cy, -sy * cp, sy * sp], [sy, cy * cp, -cy * sp], [np.zeros_like(sp), sp, cp]]
    return np.moveaxis(np.array(rows), (0, 1), (-2, -1))


def bearings(directions: Array) -> tuple[Array, Array]:
    """The yaw and pitch of directions in a turret's frame."""
    right, ahead, up = np.moveaxis(directions, -1, 0)
    return np.arctan2(-right, ahead), np.arctan2(up, np.hypot(right, ahead))


def into(frames: Array, vectors: Array) -> Array:
    return np.einsum("...ji,...j->...i", frames[..., :3], vectors)


class Mount:
    def __init__(self, actor: "Actor[Turret]", arena: SimState) -> None:
        self._actor, self._poses, self._fps = actor, arena.poses, arena.clock.fps
        turret, start = actor.settings, np.array([actor.start])
        own = arena.poses.carried(actor.name, start)[0]
        self._local = inverse(arena.poses.at(space_node(actor.name), start)[0])[:, :3] @ own[:, :3]
        frame = self.frames(start)[0]
        gun = turret.barrel or actor.name
        matrix = arena.poses.at(gun, start)[0]
        self._gun = frame[:, :3].T @ matrix[:, :3]
        self.pivot = into(frame, matrix[:, 3] - own[:, 3]) if turret.barrel else ZERO
        self._pitches = bool(turret.barrel)
        if turret.muzzle:
            self._muzzle = into(frame, arena.poses.at(turret.muzzle, start)[0, :, 3] - own[:, 3])
            above = arena.hierarchy.lineage(turret.muzzle)
            self._pitches &= gun in above or actor.name not in above
        else:
            points = into(
                frame,
                transform_point(matrix, arena.shapes.points(gun, arena.hierarchy.parts(gun), actor.start))
                - own[:, 3],
            )
            front = points[:, 1].max()
            self._muzzle = bounds(points[points[:, 1] >= front - 0.02 * np.ptp(points[:, 1])])[0]
            self._muzzle[1] = front

    def _linear(self, times: Array) -> Array:
        """It rides its parent, but its own rotation stays as it was at the start."""
        return self._poses.at(space_node(self._actor.name), times)[..., :3] @ self._local

    def frames(self, times: Array) -> Array:
        """The turret's frame at rest, without scale."""
        linear = self._linear(times)
        axes = basis(transform_vector(linear, self._actor.nose), transform_vector(linear, self._actor.top))
        return affine(axes, self._poses.carried(self._actor.name, times)[..., 3])

    def muzzles(self, frames: Array, yaw: Array, pitch: Array) -> Array:
        level = np.zeros_like(yaw)
        arm = transform_vector(swivel(yaw, pitch if self._pitches else level), self._muzzle - self.pivot)
        return transform_point(frames, transform_vector(swivel(yaw, level), self.pivot) + arm)

    def tracks(self, key_frames: Array, yaw: Array, pitch: Array) -> dict[str, Track]:
        times = key_frames / self._fps
        frames, level = self.frames(times), swivel(yaw, np.zeros_like(yaw))
        axes = frames[..., :3]
        base = from_matrix(axes @ level @ axes.swapaxes(1, 2) @ self._linear(times))
        tracks = {self._actor.name: Track(key_frames, frames[..., 3], base, turns_only=True)}
        if barrel := self._actor.settings.barrel:
            rotations = from_matrix(axes @ swivel(yaw, pitch) @ self._gun)
            tracks[barrel] = Track(
                key_frames,
                transform_point(frames, transform_vector(level, self.pivot)),
                rotations,
                turns_only=True,
            )
        return tracks
