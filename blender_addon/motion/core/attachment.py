"""Riding along with a surface or a bone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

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

_STILL = 1e-9  # A hold that shifts by less in a frame is only rounding.
_UNSEEN = 6e-4  # A surface may pass a point by so much, which is within the promised millimeter.
_HALVINGS = 5  # Of the time between two keys. After more of a frame, Blender would merge the keys.


@dataclass(frozen=True, eq=False)
class Attachment:
    """A hold on a node from `time` on, or on one triangle of a deforming mesh that `matrix` puts in it."""

    time: float
    node: Node
    point: Array
    normal: Array
    """Of the surface there, or zero without one."""
    mesh: Mesh | None = None
    triangle: int = 0
    matrix: Array | None = None

    def renewed(self, colliders: Mapping[Any, Sequence[Collider]]) -> "Attachment":
        """The same hold on a deforming mesh that has been read again, as that of a body which falls is."""
        meshes = [each.mesh for each in colliders.get(self.node, ())]
        if self.mesh is None or self.mesh in meshes:
            return self
        alike = (mesh for mesh in meshes if np.array_equal(mesh.triangles, self.mesh.triangles))
        return replace(self, mesh=next(alike, self.mesh))

    def ride(self, output: Output, poses: Poses, clock: Clock) -> Output:
        """An output that ends where the hold begins, carried on for as long as that moves."""
        if not (self.mesh or poses.motion(self.node).moves):
            return output
        landed = clock.frame(self.time)
        frames = np.append(landed, np.arange(np.floor(landed) + 1, clock.last + 1))
        holds = self._holds(clock.time(frames), poses)
        moving = np.abs(np.diff(holds, axis=0)).max(axis=(1, 2), initial=0) > _STILL
        if not moving.any():  # The output may have ridden an earlier course of the node.
            return output.cut(landed) if output.frames[-1] > np.ceil(landed) else output
        return self._carry(output, frames[: np.flatnonzero(moving)[-1] + 2], poses, clock)

    def give_way(self, output: Output, poses: Poses, clock: Clock) -> Output:
        """The output of a body that vanishes on contact, pushed on for as long as it shows."""
        landed = clock.frame(self.time)
        carried = self._carry(output, np.array([landed, last_shown(landed)]), poses, clock)
        later = np.flatnonzero(output.frames > carried.frames[-1])
        values = {
            path: np.vstack([each, output.values[path][later]]) for path, each in carried.values.items()
        }
        return Output(np.append(carried.frames, output.frames[later]), values)

    def _carry(self, output: Output, frames: Array, poses: Poses, clock: Clock) -> Output:
        """From the first of some frames on. More are added where straight ways between them cut the surface.

        The body keeps its size, so it turns about the point that holds it, however the surface grows.
        """
        kept = np.flatnonzero(output.frames <= frames[0])
        origin = output.values[LOCATION][kept[-1]]
        start = inverse(self._holds(np.array([self.time]), poses)[0])

        def shifted(frames: Array) -> tuple[Array, Array]:
            shifts = compose(self._holds(clock.time(frames), poses), start)
            turns = from_matrix(shifts)
            return transform_point(shifts, self.point) + rotate(turns, origin - self.point), turns

        locations, turns = shifted(frames)
        for _ in range(_HALVINGS if self.normal.any() else 0):
            middles = (frames[1:] + frames[:-1]) / 2
            places, between = shifted(middles)
            depth = dot(places - (locations[1:] + locations[:-1]) / 2, rotate(between, self.normal))
            if not len(cuts := np.flatnonzero(depth > _room(origin, self.point, self.normal) / 2)):
                break
            frames, locations, turns = (
                np.insert(each, cuts + 1, more[cuts], axis=0)
                for each, more in ((frames, middles), (locations, places), (turns, between))
            )
        values = {
            path: each[np.append(kept, np.full(len(frames) - 1, kept[-1]))]
            for path, each in output.values.items()
        }
        values[LOCATION][len(kept) :] = locations[1:]
        values[ROTATION][len(kept) :] = multiply(turns[1:], values[ROTATION][kept[-1]])
        return Output(np.append(output.frames[kept], frames[1:]), values)

    def _holds(self, times: Array, poses: Poses) -> Array:
        matrices = poses.motion(self.node).at(times)
        if self.mesh is None or self.matrix is None:
            return matrices
        local = self.mesh.corners(np.full(len(times), self.triangle), times)
        corners = transform_point(compose(matrices, self.matrix)[:, None], local)
        point = np.einsum("k,pki->pi", _barycentric(corners[:1], self.point)[0], corners)
        return affine(basis(corners[:, 1] - corners[:, 0], face_normals(corners)), point)


def _room(origins: Array, points: Array, normals: Array) -> Array:
    """How far surfaces can come toward the origins of bodies that touch them, and not be seen to pass."""
    return np.abs(dot(origins - points, normals)) + _UNSEEN


def overtaken(world: World, contacts: Contacts, origins: Array, clock: Clock) -> Array:
    """Which of some bodies that vanish on contact would have the surface pass over them while they show."""
    until = clock.time(np.array([last_shown(clock.frame(time)) for time in contacts.time.tolist()]))
    moved = _travel(world, contacts, until)
    return dot(moved, contacts.normal) > _room(origins, contacts.point, contacts.normal)


def _travel(world: World, contacts: Contacts, until: Array) -> Array:
    """How far the touched points move up to some times."""
    now, then = (world.corners(contacts.collider, contacts.triangle, time) for time in (contacts.time, until))
    return np.einsum("pk,pki->pi", _barycentric(now, contacts.point), then - now)


def _barycentric(corners: Array, points: Array) -> Array:
    """The weights of three corners that make up a point of each triangle."""
    arms = corners - points[..., None, :]
    areas = length(cross(np.roll(arms, 1, axis=1), np.roll(arms, 2, axis=1))) + TINY
    return areas / areas.sum(axis=1, keepdims=True)


def surface_velocities(world: World, contacts: Contacts, seconds: Array | float = INSTANT) -> Array:
    """How fast the touched points move, over some time."""
    return _travel(world, contacts, contacts.time + seconds) / np.reshape(seconds, (-1, 1))
