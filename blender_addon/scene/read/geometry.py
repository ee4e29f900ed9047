"""Reads evaluated surfaces, and makes one mesh of all that are alike."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cache, lru_cache
from typing import Any

import bmesh
import numpy as np

from ...motion.collision.mesh import Collider, Mesh
from ...motion.node import Instance, Node
from ...motion.numeric.spline import Spline
from ...motion.numeric.vectors import IDENTITY, Array, compose, inverse
from ...motion.work import Work
from ..survey.dependencies import is_instancer
from ..survey.visibility import left_out

_NOISE = 4e-6  # Of a value's size: what a few products in 32 bits can make of nothing.
_FLAT = 1e-9  # The thickness that is taken for points in a plane.
_CREASE = 1e-3  # Radians. Faces of a hull that meet at less are one face.
_STRETCHED_KEPT = 64  # Meshes with a scale applied. Each holds a tree.


@dataclass(frozen=True, eq=False)
class Piece:
    """A mesh's arrays at one moment."""

    vertices: Array
    triangles: Array
    faces: int
    """A hash of its faces, which stays as it deforms."""


Pieces = dict[Hashable, tuple[Piece, Array]]
"""An object's pieces by a name that lasts over time, each with its matrix in the object's space."""


class Detail(Enum):
    WHOLE = auto()
    OUTLINE = auto()


Extent = Detail | int
"""How much is read of a surface that changes. A number is the one frame on which it is needed."""


@dataclass(slots=True)
class Shape:
    """An object's surfaces, and the nodes that move those of its instances that move."""

    colliders: list[Collider] = field(default_factory=list)
    nodes: dict[Node, Spline] = field(default_factory=dict)
    extent: Extent = Detail.WHOLE
    skin: tuple[Hashable, list[Collider]] = field(default_factory=lambda: ((), []))
    """Its colliders as they are cut up among some turned bones, after what stands for those."""


def matrix(value: Any) -> Array:
    return np.array((value[0][:], value[1][:], value[2][:]))


def array_of(items: Any, name: str, kind: type, width: int) -> Array:
    values: Array = np.empty(len(items) * width, kind)
    items.foreach_get(name, values)
    return values.reshape(-1, width)


class MeshCache:
    """Every distinct mesh that has been read. Its tree is built once, however many use it."""

    def __init__(self) -> None:
        self._triangles: dict[int, Array] = {}
        self._pieces: dict[tuple[int, int], Piece] = {}
        self._meshes: dict[Piece, Mesh] = {}
        self.stretched = lru_cache(_STRETCHED_KEPT)(_stretched)

    def keep(self, meshes: set[Mesh]) -> None:
        """Forgets all but some meshes."""
        self._meshes = {piece: mesh for piece, mesh in self._meshes.items() if mesh in meshes}
        self._pieces = {key: piece for key, piece in self._pieces.items() if piece in self._meshes}
        self._triangles.clear()

    def _piece(self, data: Any, again: bool) -> Piece | None:
        if not (data and data.polygons):
            return None
        vertices = array_of(data.attributes["position"].data, "vector", np.float32, 3)
        vertices[~np.isfinite(vertices)] = 0
        corners = array_of(data.attributes[".corner_vert"].data, "value", np.int32, 1)[:, 0]
        faces = hash((corners.tobytes(), len(data.polygons), len(vertices)))
        if (key := (hash(vertices.tobytes()), faces)) not in self._pieces:
            # A deforming mesh keeps its first triangles, where Blender might turn a quad's diagonal.
            if not (again and faces in self._triangles):
                self._triangles[faces] = corners[array_of(data.loop_triangles, "loops", np.int32, 3)]
            self._pieces[key] = Piece(vertices, self._triangles[faces], faces)
        return self._pieces[key]

    def pieces(self, depsgraph: Any, objects: Mapping[Any, str], again: bool = False) -> dict[str, Pieces]:
        """The surfaces of some objects, by the names given. `again` follows an earlier moment."""
        found: dict[str, Pieces] = {name: {} for name in objects.values()}
        pieces: dict[int, Piece | None] = {}
        hidden_in = cache(left_out)

        def piece(evaluated: Any) -> Piece | None:
            if (key := evaluated.data.as_pointer()) not in pieces:
                # In Edit Mode the evaluated mesh may be only a wrapper, with no arrays or with old ones.
                is_edited = evaluated.original.mode == "EDIT" or not evaluated.data.polygons
                pieces[key] = self._piece(evaluated.to_mesh() if is_edited else evaluated.data, again)
                evaluated.to_mesh_clear()
            return pieces[key]

        instancers: dict[int, tuple[str, Any, list[Any], list[Any]]] = {}
        for obj, name in objects.items():
            evaluated = obj.evaluated_get(depsgraph)
            shown = obj.show_instancer_for_render or not (obj.particle_systems or obj.instance_type != "NONE")
            if obj.type == "MESH" and shown and (own := piece(evaluated)):
                found[name][None] = own, IDENTITY
            if is_instancer(obj):
                instancers[evaluated.as_pointer()] = name, evaluated, [], []
        for instance in depsgraph.object_instances if instancers else ():
            if not (instance.is_instance and (entry := instancers.get(instance.parent.as_pointer()))):
                continue
            source, (_, instancer, members, matrices) = instance.object, entry
            # Nodes instance a hidden object all the same, and a collection does not.
            collection = instancer.instance_type == "COLLECTION" and instancer.instance_collection
            hidden = collection and source.original in hidden_in(collection.original)
            if not hidden and source.type == "MESH" and (each := piece(source)):
                members.append((instance.persistent_id[:], each))
                first, second, third, _ = instance.matrix_world
                matrices += first[:], second[:], third[:]
        for name, evaluated, members, matrices in instancers.values():
            if members:
                local = compose(inverse(matrix(evaluated.matrix_world)), np.reshape(matrices, (-1, 3, 4)))
                found[name].update(
                    (key, (each, placed)) for (key, each), placed in zip(members, local, strict=True)
                )
        return found

    def _mesh(self, piece: Piece) -> Mesh:
        if piece not in self._meshes:
            self._meshes[piece] = Mesh(Spline(np.zeros(1), piece.vertices[None, None]), piece.triangles)
        return self._meshes[piece]

    def colliders(
        self, name: str, members: Iterable[tuple[Piece, Array]], since: float = -np.inf, until: float = np.inf
    ) -> list[Collider]:
        placed = defaultdict(list)
        for piece, each in members:
            placed[piece].append(each)
        return [
            Collider(name, self._mesh(piece), np.array(each), since, until) for piece, each in placed.items()
        ]

    def animated(self, name: str, times: Array, samples: Sequence[Pieces], worlds: Array) -> Work[Shape]:
        """An object's shape from samples at `times` or at their thirds, and its matrices then."""
        fit = Spline.linear if len(samples) == len(times) else Spline.cubic
        shape, still = Shape(), []
        meshes: dict[tuple[Piece, ...], Mesh] = {}
        lasting = set()
        for number, (key, (first, _)) in enumerate(samples[0].items()):
            yield None
            pieces, placed = zip(*(sample.get(key, (None, None)) for sample in samples), strict=True)
            if any(not piece or piece.faces != first.faces for piece in set(pieces)):
                continue
            lasting.add(key)
            matrices = np.array(placed)
            if pieces not in meshes:
                vertices = np.array([piece.vertices for piece in pieces])
                meshes[pieces] = (
                    Mesh(fit(times, vertices), pieces[0].triangles)
                    if _varies(vertices)
                    else self._mesh(pieces[0])
                )
            if _varies(matrices, np.abs(worlds).max()):
                shape.nodes[node := Instance(name, number)] = fit(times, compose(worlds, matrices))
                shape.colliders.append(Collider(name, meshes[pieces], IDENTITY[None], node=node))
            elif meshes[pieces].deforms:
                shape.colliders.append(Collider(name, meshes[pieces], matrices[0][None]))
            else:
                still.append((pieces[0], matrices[0]))
        shape.colliders += self.colliders(name, still)
        # What comes and goes, or changes its faces, stands as on each frame until halfway to the next.
        edges = [-np.inf, *(times[1:] + times[:-1]) / 2, np.inf]
        for index, sample in enumerate(samples[:: 1 if len(samples) == len(times) else 3]):
            shape.colliders += self.colliders(
                name, (each for key, each in sample.items() if key not in lasting), *edges[index : index + 2]
            )
            yield None
        return shape


def _varies(values: Array, size: float = 0.0) -> bool:
    """Whether samples differ by more than 32-bit rounding."""
    return bool(np.ptp(values, axis=0).max() > _NOISE * (1 + size + np.abs(values[0]).max()))


def _stretched(mesh: Mesh, scale: tuple[float, ...]) -> Mesh:
    return Mesh(Spline(mesh.shape.times, mesh.shape.pieces * np.array(scale)), mesh.triangles)


def hull(points: Array) -> tuple[Array, Array]:
    """The corners of the convex hull of some points, and its edges as pairs of points."""
    points = np.unique(points, axis=0)
    shell: Any = bmesh.new()
    try:
        middle, size = points.mean(axis=0), np.maximum(np.ptp(points, axis=0), _FLAT)
        for index, point in enumerate(((points - middle) / size).tolist()):
            shell.verts.new(point).index = index
        bmesh.ops.convex_hull(shell, input=shell.verts[:])
        edges = [[v.index for v in e.verts] for e in shell.edges if len(e.link_faces) != 2 or _is_crease(e)]
        corners = [vertex.index for vertex in shell.verts if vertex.link_edges]
    finally:
        shell.free()
    return points[corners] if len(corners) > 3 else points, points[np.array(edges, int).reshape(-1, 2)]


def _is_crease(edge: Any) -> bool:
    for face in edge.link_faces:
        face.normal_update()
    return edge.calc_face_angle(0.0) > _CREASE
