"""Reads evaluated surfaces into arrays, and makes one `Mesh` of all that are alike."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

from ...motion.collision.mesh import Collider, Mesh
from ...motion.node import Instance, Node
from ...motion.numeric.spline import Spline
from ...motion.numeric.vectors import IDENTITY, Array, compose, inverse
from ...motion.work import Work
from ..survey.dependencies import is_instancer
from ..survey.visibility import left_out

_NOISE = 4e-6  # The rounding error of a few products in 32 bits, as a fraction of the value.
_STRETCHED_KEPT = 64  # The most meshes that are kept with an uneven scale applied. Each holds a tree.


@dataclass(frozen=True, eq=False)
class Piece:
    """A mesh's arrays at one moment."""

    vertices: Array
    triangles: Array
    faces: int
    """A hash of the faces, which stays the same as the mesh deforms."""


Pieces = dict[Hashable, tuple[Piece, Array]]
"""An object's pieces by a key that lasts over time, each with its matrix in the object's space."""


class Detail(Enum):
    WHOLE = auto()
    OUTLINE = auto()


Extent = Detail | int
"""How much of a changing surface is read. A number is the only frame on which the surface is needed."""


@dataclass(slots=True)
class Shape:
    """An object's colliders, and the motions of any of its instances that move."""

    colliders: list[Collider] = field(default_factory=list)
    nodes: dict[Node, Spline] = field(default_factory=dict)
    extent: Extent = Detail.WHOLE
    skin: tuple[Hashable, list[Collider]] = field(default_factory=lambda: ((), []))
    """The vertex groups' turned bones, and the colliders as `skins.split` has cut them up among those."""


def matrix(value: Any) -> Array:
    """Returns a `mathutils` matrix as an affine array (3, 4)."""
    return np.array((value[0][:], value[1][:], value[2][:]))


def array_of(items: Any, name: str, kind: type, width: int) -> Array:
    values: Array = np.empty(len(items) * width, kind)
    items.foreach_get(name, values)
    return values.reshape(-1, width)


def _positions(data: Any) -> Any:
    return data.attributes["position"].data


def _zero_non_finite(vertices: Array) -> None:
    vertices[~np.isfinite(vertices)] = 0


class Deformation:
    """Samples of a mesh that keeps its faces, at the thirds of some `times`.

    Only vertices are read, straight into the array that becomes their spline.
    """

    def __init__(self, first: Piece, times: Array) -> None:
        self.first = first
        self.keeps_faces = True
        """Whether every sample has had as many vertices as the first. If not, the faces have changed."""
        self._times = times
        self._pieces = np.tile(first.vertices, (len(times), 4, 1, 1))

    def put(self, number: int, data: Any) -> None:
        self.keeps_faces &= len(data.vertices) == len(self.first.vertices)
        if self.keeps_faces:
            _positions(data).foreach_get("vector", self._pieces[divmod(number, 3)].ravel())

    def mesh(self) -> Mesh | None:
        """Returns the mesh over time, or `None` if it does not deform. This uses up the samples."""
        _zero_non_finite(self._pieces)
        if not _varies(self._pieces.reshape(-1, *self.first.vertices.shape)):
            return None
        return Mesh(Spline.cubic_in_place(self._times, self._pieces), self.first.triangles)


class MeshCache:
    """Every distinct mesh that has been read, so that all the objects that use one share its trees."""

    def __init__(self) -> None:
        self._triangles: dict[int, Array] = {}
        self._pieces: dict[tuple[int, int], Piece] = {}
        self._meshes: dict[Piece, Mesh] = {}
        self.stretched = lru_cache(_STRETCHED_KEPT)(_stretched)

    def keep(self, meshes: set[Mesh]) -> None:
        """Forgets all but the given meshes."""
        self._meshes = {piece: mesh for piece, mesh in self._meshes.items() if mesh in meshes}
        self._pieces = {key: piece for key, piece in self._pieces.items() if piece in self._meshes}
        self._triangles.clear()

    def _piece(self, data: Any, is_later: bool) -> Piece | None:
        if not (data and data.polygons):
            return None
        vertices = array_of(_positions(data), "vector", np.float32, 3)
        _zero_non_finite(vertices)
        corners = array_of(data.attributes[".corner_vert"].data, "value", np.int32, 1)[:, 0]
        faces = hash((corners.tobytes(), len(data.polygons), len(vertices)))
        key = hash(vertices.tobytes()), faces
        if key not in self._pieces:
            # A deforming mesh keeps its first triangles, where Blender might turn a quad's diagonal.
            if not (is_later and faces in self._triangles):
                self._triangles[faces] = corners[array_of(data.loop_triangles, "loops", np.int32, 3)]
            self._pieces[key] = Piece(vertices, self._triangles[faces], faces)
        return self._pieces[key]

    def pieces(self, depsgraph: Any, objects: Mapping[Any, str], is_later: bool = False) -> dict[str, Pieces]:
        """Returns the surfaces of objects, by the names given. `is_later` says that they were read before."""
        found: dict[str, Pieces] = {name: {} for name in objects.values()}
        by_pointer: dict[int, Piece | None] = {}

        def piece_of(evaluated: Any) -> Piece | None:
            data = evaluated.data
            pointer = data.as_pointer()
            if pointer not in by_pointer:
                # In Edit Mode the evaluated mesh may be only a wrapper, with no arrays or with old ones.
                if evaluated.original.mode == "EDIT" or not data.polygons:
                    by_pointer[pointer] = self._piece(evaluated.to_mesh(), is_later)
                    evaluated.to_mesh_clear()
                else:
                    by_pointer[pointer] = self._piece(data, is_later)
            return by_pointer[pointer]

        instancers = {}
        for obj, name in objects.items():
            evaluated = obj.evaluated_get(depsgraph)
            shown = obj.show_instancer_for_render or not (obj.particle_systems or obj.instance_type != "NONE")
            if obj.type == "MESH" and shown and (piece := piece_of(evaluated)):
                found[name][None] = piece, IDENTITY
            if is_instancer(obj):
                instancers[name] = evaluated
        for name, instances in _instances(depsgraph, instancers, piece_of) if instancers else ():
            found[name].update(instances)
        return found

    def _mesh(self, piece: Piece) -> Mesh:
        if piece not in self._meshes:
            self._meshes[piece] = Mesh(Spline(np.zeros(1), piece.vertices[None, None]), piece.triangles)
        return self._meshes[piece]

    def colliders(
        self, name: str, members: Iterable[tuple[Piece, Array]], since: float = -np.inf, until: float = np.inf
    ) -> list[Collider]:
        """Returns a collider for each distinct piece, with all the matrices at which that piece stands."""
        placed = defaultdict(list)
        for piece, placement in members:
            placed[piece].append(placement)
        return [Collider(name, self._mesh(piece), np.array(placed[piece]), since, until) for piece in placed]

    def deformed(self, name: str, deformation: Deformation) -> Shape:
        return Shape([Collider(name, deformation.mesh() or self._mesh(deformation.first), IDENTITY[None])])

    def animated(self, name: str, times: Array, samples: Sequence[Pieces], worlds: Array) -> Work[Shape]:
        """Returns an object's shape from samples at `times`, or at their thirds, and its matrices then."""
        is_linear = len(samples) == len(times)
        fit = Spline.linear if is_linear else Spline.cubic
        shape = Shape()
        still = []
        meshes: dict[tuple[Piece, ...], Mesh] = {}
        lasting = set()
        for number, (key, (first, _)) in enumerate(samples[0].items()):
            yield None
            pieces, placed = zip(*(sample.get(key, (None, None)) for sample in samples), strict=True)
            if any(not piece or piece.faces != first.faces for piece in set(pieces)):
                continue
            lasting.add(key)
            if pieces not in meshes:
                vertices = np.array([piece.vertices for piece in pieces])
                deforms = _varies(vertices)
                meshes[pieces] = Mesh(fit(times, vertices), first.triangles) if deforms else self._mesh(first)
            mesh = meshes[pieces]
            matrices = np.array(placed)
            if _varies(matrices, np.abs(worlds).max()):
                node = Instance(name, number)
                shape.nodes[node] = fit(times, compose(worlds, matrices))
                shape.colliders.append(Collider(name, mesh, IDENTITY[None], node=node))
            elif mesh.deforms:
                shape.colliders.append(Collider(name, mesh, matrices[0][None]))
            else:
                still.append((first, matrices[0]))
        shape.colliders += self.colliders(name, still)
        # A piece that comes and goes, or changes its faces, holds each frame until halfway to the next.
        edges = [-np.inf, *(times[1:] + times[:-1]) / 2, np.inf]
        for sample, (since, until) in zip(
            samples if is_linear else samples[::3], pairwise(edges), strict=True
        ):
            passing = (member for key, member in sample.items() if key not in lasting)
            shape.colliders += self.colliders(name, passing, since, until)
            yield None
        return shape


def _instances(
    depsgraph: Any, instancers: Mapping[str, Any], piece_of: Callable[[Any], Piece | None]
) -> Iterator[tuple[str, Pieces]]:
    """Yields the rendered instances of evaluated objects. Blender lists those of the whole scene together."""
    by_pointer: dict[int, tuple[Any, list[Any], list[Any]]] = {
        instancer.as_pointer(): (instancer, [], []) for instancer in instancers.values()
    }
    hidden_in = cache(left_out)
    for instance in depsgraph.object_instances:
        if not (instance.is_instance and (entry := by_pointer.get(instance.parent.as_pointer()))):
            continue
        instancer, members, rows = entry
        source = instance.object
        # Nodes instance a hidden object all the same, and a collection does not.
        collection = instancer.instance_type == "COLLECTION" and instancer.instance_collection
        hidden = collection and source.original in hidden_in(collection.original)
        if not hidden and source.type == "MESH" and (piece := piece_of(source)):
            members.append((instance.persistent_id[:], piece))
            first, second, third, _ = instance.matrix_world
            rows += first[:], second[:], third[:]
    for name, instancer in instancers.items():
        _, members, rows = by_pointer[instancer.as_pointer()]
        if members:
            local = compose(inverse(matrix(instancer.matrix_world)), np.reshape(rows, (-1, 3, 4)))
            yield name, {key: (piece, placed) for (key, piece), placed in zip(members, local, strict=True)}


def _varies(values: Array, size: float = 0.0) -> bool:
    """Returns whether samples differ by more than 32-bit rounding does in numbers of their `size`."""
    noise = _NOISE * (1 + size + np.abs(values[0]).max())
    # Two samples are nearly always enough to show that something does vary.
    return any(np.ptp(chosen, axis=0).max() > noise for chosen in (values[:: len(values) // 2 + 1], values))


def _stretched(mesh: Mesh, scale: tuple[float, ...]) -> Mesh:
    return Mesh(Spline(mesh.shape.times, mesh.shape.pieces * np.array(scale)), mesh.triangles)
