"""Riding along with a surface or a bone."""

from dataclasses import dataclass, replace

import numpy as np

from ..collision.contacts import Contacts
from ..collision.gjk import face_normals
from ..collision.mesh import Mesh
from ..collision.world import World
from ..numeric.quaternions import basis, from_matrix, multiply
from ..numeric.vectors import IDENTITY, Array, affine, compose, cross, inverse, length, transform_point
from ..tolerances import INSTANT, TINY
from .clock import Clock
from .poses import Poses
from .track import Track


@dataclass(frozen=True, eq=False)
class Attachment:
    """A hold on a node from `time` on, or on one triangle of a deforming mesh that `matrix` puts in it."""

    time: float
    node: str
    point: Array
    mesh: Mesh | None = None
    triangle: int = 0
    matrix: Array | None = None

    def ride(self, track: Track, poses: Poses, clock: Clock) -> Track:
        """`track`, which ends where the grip begins, carried on for as long as that moves."""
        if not (self.mesh or poses.motion(self.node).moves):
            return track
        landed = clock.frame(self.time)
        kept = track.key_frames <= landed
        frames = np.arange(np.floor(landed) + 1, clock.last + 1)
        location, rotation = track.key_locations[kept][-1], track.key_rotations[kept][-1]
        holds = self._holds(np.append(self.time, frames / clock.fps), poses)
        shifts = compose(holds[1:], inverse(holds[0]))
        moving = np.abs(np.diff(shifts, axis=0, prepend=IDENTITY[None])).max(axis=(1, 2), initial=0) > 1e-9
        if not moving.any():
            return track
        count = np.flatnonzero(moving)[-1] + 1
        return replace(
            track,
            key_frames=np.append(track.key_frames[kept], frames[:count]),
            key_locations=np.vstack([track.key_locations[kept], transform_point(shifts[:count], location)]),
            key_rotations=np.vstack(
                [track.key_rotations[kept], multiply(from_matrix(shifts[:count]), rotation)]
            ),
        )

    def _holds(self, times: Array, poses: Poses) -> Array:
        matrices = poses.motion(self.node).at(times)
        if self.mesh is None or self.matrix is None:
            return matrices
        local = self.mesh.corners(np.full(len(times), self.triangle), times)
        corners = transform_point(compose(matrices, self.matrix)[:, None], local)
        point = np.einsum("k,pki->pi", weights(corners[:1], self.point)[0], corners)
        return affine(basis(corners[:, 1] - corners[:, 0], face_normals(corners)), point)


def weights(corners: Array, points: Array) -> Array:
    """The shares of three corners that make up a point of each triangle."""
    arms = corners - points[..., None, :]
    areas = length(cross(np.roll(arms, 1, axis=1), np.roll(arms, 2, axis=1))) + TINY
    return areas / areas.sum(axis=1, keepdims=True)


def surface_velocities(world: World, contacts: Contacts, rows: Array) -> Array:
    """How fast the touched points move."""
    collider, triangle, time = contacts.collider[rows], contacts.triangle[rows], contacts.time[rows]
    now = world.corners(collider, triangle, time)
    moved = world.corners(collider, triangle, time + INSTANT) - now
    return np.einsum("pk,pki->pi", weights(now, contacts.point[rows]), moved) / INSTANT
