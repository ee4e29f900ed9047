"""Riding along with a surface or a bone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..collision.contacts import Contacts
from ..collision.mesh import Collider, Mesh
from ..collision.triangles import face_normals
from ..collision.world import World
from ..node import Node
from ..numeric.quaternions import basis, from_matrix, multiply, rotate
from ..numeric.vectors import Array, affine, compose, cross, dot, inverse, length, transform_point
from ..tolerances import INSTANT, TINY
from .output import LOCATION, ROTATION, Output, last_shown
from .poses import Poses
from .time_map import Clock

_STILL = 1e-9  # A hold that shifts by less than this in a frame shows only rounding.
_UNSEEN = 6e-4  # The distance by which a surface may pass a point, within the promised millimeter.
_HALVINGS = 5  # How often the time between two keys is halved. After more, Blender would merge the keys.


@dataclass(frozen=True, eq=False)
class Attachment:
    """A hold on a node from `time` on, or on one triangle of a deforming mesh that `matrix` puts in it."""

    time: float
    node: Node
    point: Array
    normal: Array
    """The normal of the surface at the point, or zero without a surface."""
    mesh: Mesh | None = None
    triangle: int = 0
    matrix: Array | None = None

    def renewed(self, colliders: Sequence[Collider]) -> "Attachment":
        """Returns the hold on its node's present colliders. A skin is read again when its walker falls."""
        meshes = [collider.mesh for collider in colliders]
        if self.mesh is None or self.mesh in meshes:
            return self
        alike = (mesh for mesh in meshes if np.array_equal(mesh.triangles, self.mesh.triangles))
        return replace(self, mesh=next(alike, self.mesh))

    def ride(self, location: Array, rotation: Array, poses: Poses, clock: Clock) -> Output | None:
        """Returns the keys of a body that is held in a pose, for as long as the hold moves, if it does."""
        if not (self.mesh or poses.motion(self.node).moves):
            return None
        landed = clock.frame(self.time)
        frames = np.append(landed, np.arange(np.floor(landed) + 1, clock.last + 1))
        holds = self._holds(clock.time(frames), poses)
        moving = np.flatnonzero(np.abs(np.diff(holds, axis=0)).max(axis=(1, 2), initial=0) > _STILL)
        if not len(moving):
            return None
        return self._carry(location, rotation, frames[: moving[-1] + 2], poses, clock)

    def give_way(self, output: Output, poses: Poses, clock: Clock) -> Output:
        """Returns the output of a body that vanishes on contact, pushed along for as long as it shows."""
        landed = clock.frame(self.time)
        frames = np.array([landed, last_shown(landed)])
        pose = output.values[LOCATION][-1], output.values[ROTATION][-1]
        pushed = output.then(self._carry(*pose, frames, poses, clock))
        return pushed.then(output.after(frames[1])) if output.frames[-1] > frames[1] else pushed

    def _carry(self, location: Array, rotation: Array, frames: Array, poses: Poses, clock: Clock) -> Output:
        """Keys a held body on the given frames, and on more where the line between two would cut the surface.

        The body keeps its size, so it turns about the point that holds it, however the surface grows.
        """
        start = inverse(self._holds(np.array([self.time]), poses)[0])

        def shifted(frames: Array) -> tuple[Array, Array]:
            shifts = compose(self._holds(clock.time(frames), poses), start)
            turns = from_matrix(shifts)
            return transform_point(shifts, self.point) + rotate(turns, location - self.point), turns

        locations, turns = shifted(frames)
        for _ in range(_HALVINGS if self.normal.any() else 0):
            middles = (frames[1:] + frames[:-1]) / 2
            middle_locations, middle_turns = shifted(middles)
            sag = middle_locations - (locations[1:] + locations[:-1]) / 2
            depth = dot(sag, rotate(middle_turns, self.normal))
            cuts = np.flatnonzero(depth > _room(location, self.point, self.normal) / 2)
            if not len(cuts):
                break
            frames = np.insert(frames, cuts + 1, middles[cuts])
            locations = np.insert(locations, cuts + 1, middle_locations[cuts], axis=0)
            turns = np.insert(turns, cuts + 1, middle_turns[cuts], axis=0)
        rotations = multiply(turns, rotation)
        locations[0] = location
        rotations[0] = rotation
        return Output.pose(frames, locations, rotations)

    def _holds(self, times: Array, poses: Poses) -> Array:
        matrices = poses.motion(self.node).at(times)
        if self.mesh is None or self.matrix is None:
            return matrices
        local = self.mesh.corners(np.full(len(times), self.triangle), times)
        corners = transform_point(compose(matrices, self.matrix)[:, None], local)
        point = np.einsum("k,pki->pi", _barycentric(corners[:1], self.point)[0], corners)
        return affine(basis(corners[:, 1] - corners[:, 0], face_normals(corners)), point)


def _room(origins: Array, points: Array, normals: Array) -> Array:
    """Returns how far surfaces can come toward the origins of touching bodies, and not be seen to pass."""
    return np.abs(dot(origins - points, normals)) + _UNSEEN


def overtaken(world: World, contacts: Contacts, origins: Array, clock: Clock) -> Array:
    """Returns which bodies, that vanish on contact, the surface would pass over while they still show."""
    until = clock.time(np.array([last_shown(clock.frame(time)) for time in contacts.time.tolist()]))
    moved = _travel(world, contacts, until)
    return dot(moved, contacts.normal) > _room(origins, contacts.point, contacts.normal)


def _travel(world: World, contacts: Contacts, until: Array) -> Array:
    """Returns how far the touched points move from the contacts to the given times."""
    now, then = (world.corners(contacts.collider, contacts.triangle, time) for time in (contacts.time, until))
    return np.einsum("pk,pki->pi", _barycentric(now, contacts.point), then - now)


def _barycentric(corners: Array, points: Array) -> Array:
    """Returns the barycentric coordinates of a point in each triangle."""
    arms = corners - points[..., None, :]
    areas = length(cross(np.roll(arms, 1, axis=1), np.roll(arms, 2, axis=1))) + TINY
    return areas / areas.sum(axis=1, keepdims=True)


def surface_velocities(world: World, contacts: Contacts, seconds: Array | float = INSTANT) -> Array:
    """Returns the mean velocities of the touched points, over the given seconds after the contacts."""
    return _travel(world, contacts, contacts.time + seconds) / np.reshape(seconds, (-1, 1))
