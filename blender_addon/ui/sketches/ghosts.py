"""Each body's shape and its poses over time, from which it is drawn at the playhead before any bake."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...motion.collision.mesh import Mesh
from ...motion.core.actor import Outcome
from ...motion.core.notes import Coverage
from ...motion.finishing.result import SimResult
from ...motion.numeric.quaternions import basis, continuous, to_matrix
from ...motion.numeric.spline import Spline, Splines
from ...motion.numeric.vectors import Array, affine, bounds, length, normalize, transform_point

_MOST_TRIANGLES = 2000  # Of one mesh. A finer one is coarsened, so that a crowd plays in real time.
_CELLS = 16  # Across a mesh that is coarsened.
_MOST_PIECES = 200  # Of one body. Any other instances are left out.
_SWELL = 1.02  # A ghost that lies where its object does would flicker against it.
_DIGITS = 5  # Bodies whose pieces are placed alike to so many decimals share a model.
_ALWAYS = -np.inf, np.inf
_TIP, _FINS = (0, 0.4, 0), [(-0.2, -0.4, 0), (0, -0.4, 0.2), (0.2, -0.4, 0), (0, -0.4, -0.2)]
_DART = np.array([(_TIP, _FINS[index - 1], fin) for index, fin in enumerate(_FINS)])
_RIM = [(-0.03, -0.02, -0.08), (0.03, -0.02, -0.08), (0.03, 0.02, -0.08), (-0.03, 0.02, -0.08)]
_HOOD = np.array([((0, 0, 0), _RIM[index - 1], corner) for index, corner in enumerate(_RIM)])
"""A camera, in distances to its subjects."""


@dataclass(frozen=True, eq=False)
class GhostMesh:
    triangles: Array
    """(N, 3, 3), in the body's axes but the world's scale."""


class Ghost(NamedTuple):
    """It shows after the frame `since`, up to `until`."""

    model: GhostMesh
    poses: Spline
    """A location and a quaternion, by frame."""
    since: float
    until: float


class Caster:
    """Makes the ghosts of one result. Bodies that look alike share a model."""

    def __init__(self, result: SimResult) -> None:
        self._result, self._view = result, result.state.view
        self._models: dict[Hashable, GhostMesh] = {}
        self._meshes: dict[tuple[Mesh, float], Array] = {}

    def ghosts(self, outcome: Outcome) -> Iterator[Ghost]:
        """One for an actor, and one for each of its parts that turns."""
        actor, view = outcome.actor, self._view
        tracks = {node: track for node in outcome.outputs if (track := self._result.tracks.get(node))}
        for node, track in tracks.items():
            since, until = self._result.lifespans.get(
                actor.wreck if node == actor.wreck else actor.name, _ALWAYS
            )
            values = np.column_stack([track.key_locations, continuous(track.key_rotations)])
            if not (poses := Spline.linear(track.key_frames, values)).moves:
                continue
            start = (
                max(actor.start, self._result.clock.time(track.key_frames[0])) if actor.cues else actor.start
            )
            name = actor.model if node == actor.name else node
            inner = view.hierarchy.descendants(name).intersection(tracks) - {name}
            matrix = actor.spawn.matrix if actor.spawn else view.poses.before(node, start)[0]
            scale = to_matrix(track.key_rotations[0]).T @ matrix[:, :3]
            parts = view.hierarchy.parts(name) - view.hierarchy.all_parts(inner)
            if pieces := view.shapes.pieces(name, parts, actor.start)[:_MOST_PIECES]:
                model = self._model([(mesh, scale @ placed) for mesh, placed in pieces], actor.start)
            elif coverage := outcome.get(Coverage):
                model = GhostMesh(_HOOD * float(np.median(coverage.depths)))
            elif inner:
                continue
            else:
                own = matrix[:, :3] @ np.column_stack([actor.nose, actor.top])
                axes = basis(*(to_matrix(track.key_rotations[0]).T @ own).T)
                model = self._models.setdefault(axes.round(_DIGITS).tobytes(), GhostMesh(_DART @ axes.T))
            yield Ghost(model, poses, max(since, track.key_frames[0]), until)

    def _model(self, pieces: list[tuple[Mesh, Array]], time: float) -> GhostMesh:
        key = tuple((mesh, (matrix.round(_DIGITS) + 0.0).tobytes()) for mesh, matrix in pieces)
        if key not in self._models:
            triangles = np.concatenate(
                [transform_point(matrix, self._coarse(m, time)) for m, matrix in pieces]
            )
            middle, _ = bounds(triangles.reshape(-1, 3))
            self._models[key] = GhostMesh(middle + (triangles - middle) * _SWELL)
        return self._models[key]

    def _coarse(self, mesh: Mesh, time: float) -> Array:
        if (key := (mesh, time * mesh.deforms)) not in self._meshes:
            self._meshes[key] = coarsened(mesh.vertices(time), mesh.triangles)
        return self._meshes[key]


def coarsened(vertices: Array, triangles: Array) -> Array:
    """The corners of a mesh's triangles. In a fine mesh, the vertices in each cell of a grid become one."""
    if len(triangles) <= _MOST_TRIANGLES:
        return vertices[triangles]
    middle, half_size = bounds(vertices)
    cell = np.maximum(half_size, length(half_size) / _CELLS) * 2 / _CELLS
    codes = np.rint((vertices - middle) / cell + _CELLS).astype(int) @ (2 * _CELLS + 1) ** np.arange(3)
    _, merged, counts = np.unique(codes, return_inverse=True, return_counts=True)
    centers = np.column_stack([np.bincount(merged, axis) / counts for axis in vertices.T])
    corners = np.sort(merged[triangles], axis=1)
    return centers[np.unique(corners[np.diff(corners).all(axis=1)], axis=0)]


class Troupe:
    """Many ghosts, which are all posed at once."""

    def __init__(self, ghosts: Sequence[Ghost]) -> None:
        self._ghosts, self._poses = ghosts, Splines([ghost.poses for ghost in ghosts]) if ghosts else None
        self._since, self._until = np.reshape([(ghost.since, ghost.until) for ghost in ghosts], (-1, 2)).T

    def at(self, frame: float) -> list[tuple[GhostMesh, Array]]:
        """Those that show on a frame, each with its matrix."""
        if not self._poses:
            return []
        rows = np.flatnonzero((self._since < frame) & (frame <= self._until))
        poses = self._poses.at(rows, np.full(len(rows), frame))
        matrices = affine(to_matrix(normalize(poses[:, 3:])), poses[:, :3])
        return [
            (self._ghosts[row].model, matrix) for row, matrix in zip(rows.tolist(), matrices, strict=True)
        ]
