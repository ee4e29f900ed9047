"""Riding along with a surface or a bone."""

from dataclasses import dataclass

import numpy as np

from ..collision.contacts import Contacts
from ..collision.mesh import Mesh
from ..collision.triangles import face_normals
from ..collision.world import World
from ..numeric.quaternions import basis, from_matrix, multiply
from ..numeric.vectors import IDENTITY, Array, affine, compose, cross, inverse, length, transform_point
from ..tolerances import INSTANT, TINY
from .clock import Clock
from .output import LOCATION, ROTATION, Output
from .poses import Poses

_STILL = 1e-9  # A hold that shifts by less in a frame is only rounding.


@dataclass(frozen=True, eq=False)
class Attachment:
    """A hold on a node from `time` on, or on one triangle of a deforming mesh that `matrix` puts in it."""

    time: float
    node: str
    point: Array
    mesh: Mesh | None = None
    triangle: int = 0
    matrix: Array | None = None

    def ride(self, output: Output, poses: Poses, clock: Clock) -> Output:
        """An output that ends where the hold begins, carried on for as long as that moves."""
        if not (self.mesh or poses.motion(self.node).moves):
            return output
        landed = clock.frame(self.time)
        frames = np.arange(np.floor(landed) + 1, clock.last + 1)
        holds = self._holds(np.append(self.time, frames / clock.fps), poses)
        shifts = compose(holds[1:], inverse(holds[0]))
        moving = np.abs(np.diff(shifts, axis=0, prepend=IDENTITY[None])).max(axis=(1, 2), initial=0) > _STILL
        if not moving.any():
            return output
        kept, count = np.flatnonzero(output.frames <= landed), np.flatnonzero(moving)[-1] + 1
        rows = np.append(kept, np.full(count, kept[-1]))
        values = {path: each[rows] for path, each in output.values.items()}
        values[LOCATION][-count:] = transform_point(shifts[:count], values[LOCATION][kept[-1]])
        values[ROTATION][-count:] = multiply(from_matrix(shifts[:count]), values[ROTATION][kept[-1]])
        return Output(np.append(output.frames[kept], frames[:count]), values)

    def _holds(self, times: Array, poses: Poses) -> Array:
        matrices = poses.motion(self.node).at(times)
        if self.mesh is None or self.matrix is None:
            return matrices
        local = self.mesh.corners(np.full(len(times), self.triangle), times)
        corners = transform_point(compose(matrices, self.matrix)[:, None], local)
        point = np.einsum("k,pki->pi", _barycentric(corners[:1], self.point)[0], corners)
        return affine(basis(corners[:, 1] - corners[:, 0], face_normals(corners)), point)


def _barycentric(corners: Array, points: Array) -> Array:
    """The weights of three corners that make up a point of each triangle."""
    arms = corners - points[..., None, :]
    areas = length(cross(np.roll(arms, 1, axis=1), np.roll(arms, 2, axis=1))) + TINY
    return areas / areas.sum(axis=1, keepdims=True)


def surface_velocities(world: World, contacts: Contacts) -> Array:
    """How fast the touched points move."""
    collider, triangle, time = contacts.collider, contacts.triangle, contacts.time
    now = world.corners(collider, triangle, time)
    moved = world.corners(collider, triangle, time + INSTANT) - now
    return np.einsum("pk,pki->pi", _barycentric(now, contacts.point), moved) / INSTANT
