"""Reads a scene into a `SceneSnapshot`, and remembers what has not changed since."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ...motion.collision.mesh import Collider
from ...motion.core.clock import Clock
from ...motion.core.hierarchy import is_instance_node, space_node, split_node
from ...motion.core.output import Output
from ...motion.core.snapshot import SceneSnapshot
from ...motion.numeric.quaternions import multiply, to_matrix
from ...motion.numeric.rotation_modes import to_quaternions
from ...motion.numeric.spline import Spline
from ...motion.numeric.vectors import IDENTITY, Array, affine
from ...motion.work import Work
from ..animation.actions import clip_of
from ..animation.channels import delta_path, rotation_path
from ..animation.original import OriginalAnimation, stretch
from .geometry import MeshCache, Shape, hull, matrix
from .index import SceneIndex
from .sampling import Sampler
from .walk_cycle import Cycle

_WORLD = Spline.still(IDENTITY)
_UNEVEN = 1.5  # A tree is searched with balls, which a scale more uneven than this would blow up.
_LARGE = 500  # Triangles. A smaller mesh is quick to search anyway.
_SCALE_DIGITS = 3  # Objects whose proportions agree so far share an evened mesh.
_GRAVITY_DIGITS = 6  # Blender's 32-bit 9.81 is the 9.81 that was typed.


_Reading = tuple[dict[str, Spline], dict[str, list[Collider]]]
"""Motions by node, and colliders by object."""


def _basis(own: OriginalAnimation) -> Array:
    """The matrix of an object's own unanimated location, rotation and scale."""
    obj = own.obj
    if not own.bake:
        return matrix(obj.matrix_basis)
    rotation = to_quaternions(np.array(own.rest(rotation_path(obj.rotation_mode))), obj.rotation_mode)
    if (path := delta_path(obj.rotation_mode)) and any(delta := own.rest(path) or ()):
        rotation = multiply(to_quaternions(np.array(delta), obj.rotation_mode), rotation)
    scale = np.multiply(own.rest("scale") or 1, obj.delta_scale[:])
    location = np.add(own.rest("location") or 0, obj.delta_location[:])
    return affine(to_matrix(rotation) * scale, location)


def _gravity(scene: Any, frame: float) -> Array:
    keyed = clip.by_channel() if (clip := clip_of(scene.animation_data)) else {}
    pull = [
        c.evaluate(frame * stretch(scene)) if (c := keyed.get(("gravity", i))) else scene.gravity[i]
        for i in range(3)
    ]
    return np.round(pull, _GRAVITY_DIGITS) * scene.use_gravity


class Reader:
    """A fresh one is always right. One that is kept must be told what has changed."""

    def __init__(self, mesh_cache: MeshCache | None = None) -> None:
        self._mesh_cache = mesh_cache or MeshCache()
        self._replayed: tuple[Reader, Mapping[str, Output]] | None = None
        self._motions: dict[str, Spline] = {}
        self._shapes: dict[str, Shape] = {}
        self._clock: Clock | None = None

    def forget(self, moved: Collection[str] | None = None, reshaped: Collection[str] = ()) -> None:
        """Drops what was read of some objects, or of all. Trees stay for meshes that turn out the same."""
        self._mesh_cache.keep(
            {collider.mesh for shape in self._shapes.values() for collider in shape.colliders}
        )
        if moved is None:
            self._motions, self._shapes, self._replayed = {}, {}, None
            return
        for reader in self, *(self._replayed or ())[:1]:
            reader._motions = {n: m for n, m in reader._motions.items() if split_node(n)[0] not in moved}
            reader._shapes = {
                n: s for n, s in reader._shapes.items() if n not in reshaped and not (s.nodes and n in moved)
            }

    def sampler(self, index: SceneIndex, clock: Clock) -> Sampler:
        if clock != self._clock:
            self._clock = clock
            self.forget()
        return Sampler(index, clock, self._mesh_cache, {})

    def read(
        self,
        index: SceneIndex,
        clock: Clock,
        nodes: Iterable[str],
        solids: Collection[str],
        blockers: frozenset[str],
        cycles: Mapping[str, Cycle],
    ) -> Work[SceneSnapshot]:
        """Reads the poses of `nodes`, and the surfaces of `solids` and `blockers`."""
        sampler = self.sampler(index, clock)
        names = sorted(blockers.union(filter(index.may_have_surface, solids)))
        rest, colliders = yield from self._read(index, clock, sampler, nodes, names)

        def replay(outputs: Mapping[str, Output]) -> Work[None]:
            if walks := {name: (cycles[name], outputs[name]) for name in outputs.keys() & cycles.keys()}:
                motions, shapes = yield from self._replay(index, clock, walks, rest, names)
                rest.update(motions)
                colliders.update(shapes)

        objects = index.objects
        return SceneSnapshot(
            clock=clock,
            gravity=_gravity(index.scene, clock.first),
            hierarchy=index.hierarchy,
            rest=rest,
            colliders=colliders,
            blockers=blockers,
            rigs=frozenset(name for name in rest if name in objects and objects[name].type == "ARMATURE"),
            health=index.health,
            hull=lambda points: hull(points)[0],
            replay=replay,
        )

    def _replay(
        self,
        index: SceneIndex,
        clock: Clock,
        walks: Mapping[str, tuple[Cycle, Output]],
        nodes: Iterable[str],
        names: list[str],
    ) -> Work[_Reading]:
        """Reads again what hangs from some rigs, as they play their cycles along their walkers' paths."""
        outputs = {name: output for name, (_, output) in walks.items()}
        reader, before = self._replayed or (None, {})
        if not (
            reader and before.keys() == outputs.keys() and all(before[n].same_as(outputs[n]) for n in outputs)
        ):
            self._replayed = (reader := Reader(self._mesh_cache)), outputs
        animators = {cycle.rig: partial(cycle.play, output) for cycle, output in walks.values()}
        below = index.hierarchy.all_descendants(animators)
        again = [node for node in nodes if split_node(node)[0] in below and not is_instance_node(node)]
        sampler = Sampler(index, clock, self._mesh_cache, animators)
        solids = [name for name in names if name in below]
        motions, shapes = yield from reader._read(index, clock, sampler, again, solids)
        return {n: m for n, m in motions.items() if split_node(n)[0] in below and n not in walks}, shapes

    def _read(
        self, index: SceneIndex, clock: Clock, sampler: Sampler, nodes: Iterable[str], names: list[str]
    ) -> Work[_Reading]:
        self._shapes |= yield from sampler.shapes(name for name in names if name not in self._shapes)
        shapes = {name: self._shapes[name] for name in names if self._shapes[name].colliders}
        wanted = dict.fromkeys([*nodes, *shapes])
        wanted |= dict.fromkeys(name for node in wanted for name in index.hierarchy.lineage(node))
        yield from self._read_motions(index, sampler, wanted)
        rest = {node: self._motions[node] for node in wanted}
        frames = np.arange(clock.first, clock.last + 1, dtype=float)
        blinking = [
            n
            for n in shapes
            if index.original(index.objects[n]).animates("hide_render") and not index.counts_when_hidden(n)
        ]
        hidden = dict(
            zip(blinking, sampler.values([(name, "hide_render", frames) for name in blinking]), strict=True)
        )
        colliders = {}
        for name, shape in shapes.items():
            rest |= shape.nodes
            colliders[name] = [self._evened(collider, rest[name]) for collider in shape.colliders]
            if name in hidden:
                colliders[name] = _while_shown(colliders[name], frames / clock.fps, hidden[name][:, 0] >= 0.5)
        return rest, colliders

    def _read_motions(self, index: SceneIndex, sampler: Sampler, nodes: Iterable[str]) -> Work[None]:
        """Most objects just sit in their parent's space. Only the others need the timeline walked."""
        dependencies, motions = sampler.dependencies, self._motions
        sampled: list[str] = []
        derived: list[str] = []
        for node in nodes:
            if node not in motions:
                name, bone = split_node(node)
                obj = index.objects[name]
                plain = (
                    not bone
                    and dependencies.has_plain_parent(obj)
                    and (bone == "" or dependencies.is_fixed(obj))
                )
                (derived if plain else sampled).append(node)
        motions |= yield from sampler.motions(sampled)
        for node in sorted(
            derived, key=lambda node: len(list(index.hierarchy.ancestors(split_node(node)[0])))
        ):
            name, bone = split_node(node)
            obj, parent = index.objects[name], index.hierarchy.parents.get(name)
            space = motions[parent].carrying(matrix(obj.matrix_parent_inverse)) if parent else _WORLD
            if node == space_node(name):
                motions[node] = space
            else:
                own = _basis(index.original(obj))
                motions[node] = space.carrying(own) if parent else Spline.still(own)

    def _evened(self, collider: Collider, motion: Spline) -> Collider:
        """A large, unevenly scaled mesh gets a tree of its own, with the scale applied."""
        if len(collider.mesh.triangles) < _LARGE or len(collider.matrices) > 1 or collider.node:
            return collider
        scale = np.linalg.norm(motion.pieces[0, 0, :, :3] @ collider.matrices[0, :, :3], axis=0)
        if scale.max() <= _UNEVEN * scale.min():
            return collider
        scale = np.maximum(scale / scale.max(), 10.0**-_SCALE_DIGITS).round(_SCALE_DIGITS)
        mesh = self._mesh_cache.stretched(collider.mesh, tuple(scale.tolist()))
        return replace(collider, mesh=mesh, matrices=collider.matrices / np.append(scale, 1))


def _while_shown(colliders: list[Collider], times: Array, hidden: Array) -> list[Collider]:
    edges = np.concatenate([[-np.inf], times[1:], [np.inf]])
    changes = edges[np.flatnonzero(np.diff(hidden, prepend=True, append=True))].reshape(-1, 2)
    spells = (
        replace(s, since=max(s.since, since), until=min(s.until, until))
        for since, until in changes
        for s in colliders
    )
    return [collider for collider in spells if collider.since < collider.until]
