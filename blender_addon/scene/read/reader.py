"""Reads a scene into a `SceneSnapshot`, and remembers what has not changed since."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ...motion.collision.mesh import Collider
from ...motion.core.output import Output
from ...motion.core.snapshot import SceneSnapshot
from ...motion.core.time_map import Clock
from ...motion.node import Instance, Node, ParentSpace, object_of
from ...motion.numeric.spline import Spline
from ...motion.numeric.vectors import IDENTITY, Array
from ...motion.work import Work, paced, portion
from ..animation.cycle import Cycle
from ..survey.index import SceneIndex
from . import gravity, placement, route_curves, skins
from .geometry import Detail, Extent, MeshCache, Shape, hull, matrix
from .sampling import Sampler
from .surfaces import Surfaces

_WORLD = Spline.still(IDENTITY)
_UNEVEN = 1.5  # A tree is searched with balls, which a scale more uneven than this would blow up.
_LARGE = 500  # Triangles. A smaller mesh is quick to search anyway.
_SCALE_DIGITS = 3  # Objects whose proportions agree so far share an evened mesh.


_Reading = tuple[dict[Node, Spline], dict[Any, list[Collider]]]
"""Motions by node, and colliders by object."""


@dataclass(frozen=True)
class Wanted:
    """What a simulation needs of a scene."""

    nodes: Sequence[Node]
    """Whose poses."""
    surfaces: dict[str, Extent]
    blockers: frozenset[str]
    cycles: dict[str, Cycle]
    """By walker, those whose poses something can meet."""
    starts: dict[str, int]
    """The parts of those walkers, each with the frame on which it is measured before the cycle plays."""
    curves: set[str]
    """Those that routes follow."""


class Reader:
    """A fresh one is always right. One that `is_kept` must be told what has changed."""

    def __init__(self, mesh_cache: MeshCache | None = None, is_kept: bool = False) -> None:
        self._mesh_cache, self._is_kept = mesh_cache or MeshCache(), is_kept
        self._replayed: tuple[Reader, Mapping[str, Output]] | None = None
        self._motions: dict[Node, Spline] = {}
        self._shapes: dict[str, Shape] = {}
        self._curves: dict[str, Spline] = {}
        self._clock: Clock | None = None
        self.needed: set[str] = set()
        """The objects whose outlines have proved too little."""
        self.users: dict[int, set[str]] = defaultdict(set)
        """By `session_uid`, the objects that have been read and that a data-block has a part in."""

    def forget(self, moved: Collection[str] | None = None, reshaped: Collection[str] = ()) -> None:
        """Drops what was read of some objects, or of all. Trees stay for meshes that turn out the same."""
        if moved is None or reshaped:
            self._mesh_cache.keep({each.mesh for shape in self._shapes.values() for each in shape.colliders})
        if moved is None:
            self._motions, self._shapes, self._curves, self._replayed = {}, {}, {}, None
            self.users.clear()
            return
        self._curves = {name: line for name, line in self._curves.items() if name not in moved}
        for reader in self, *(self._replayed or ())[:1]:
            reader._motions = {n: m for n, m in reader._motions.items() if object_of(n) not in moved}
            reader._shapes = {
                n: s for n, s in reader._shapes.items() if n not in reshaped and not (s.nodes and n in moved)
            }

    def read(self, index: SceneIndex, clock: Clock, wanted: Wanted) -> Work[SceneSnapshot]:
        if clock != self._clock:
            self._clock = clock
            self.forget()
        for cycle in wanted.cycles.values():
            for fitting in cycle.fittings.values():
                self.users[fitting.clip.action.session_uid] |= index.hierarchy.descendants(cycle.rig)
        surfaces = wanted.surfaces | dict.fromkeys(self.needed & wanted.surfaces.keys(), Detail.WHOLE)
        before = surfaces | {name: frame for name, frame in wanted.starts.items() if name in surfaces}
        rest, colliders = yield from self._read(Sampler(index, clock, {}), wanted.nodes, before)
        self._curves |= yield from route_curves.read(index, clock, wanted.curves - self._curves.keys())

        def replay(outputs: Mapping[str, Output], deaths: Mapping[str, float]) -> Work[None]:
            cycles = wanted.cycles
            if walks := {name: (cycles[name], outputs[name]) for name in outputs.keys() & cycles.keys()}:
                motions, shapes = yield from self._replay(index, clock, walks, deaths, rest, surfaces)
                rest.update(motions)
                colliders.update(shapes)

        return SceneSnapshot(
            clock=clock,
            meters=meters(index.scene),
            gravity=gravity.read(index, clock),
            hierarchy=index.hierarchy,
            rest=rest,
            colliders=colliders,
            curves=dict(self._curves),
            blockers=wanted.blockers,
            rigs=frozenset(index.rigs & rest.keys()),
            health=index.health,
            hull=lambda points: hull(points)[0],
            replay=replay,
        )

    def _replay(
        self,
        index: SceneIndex,
        clock: Clock,
        walks: Mapping[str, tuple[Cycle, Output]],
        deaths: Mapping[str, float],
        nodes: Iterable[Node],
        surfaces: Mapping[str, Extent],
    ) -> Work[_Reading]:
        """Reads again what hangs from some rigs, as they play their cycles along their walkers' paths."""
        outputs = {name: output for name, (_, output) in walks.items()}
        reader, before = self._replayed or (None, {})
        if deaths:  # The walks that are kept are those of the living.
            reader = Reader(self._mesh_cache)
        elif not (
            reader and before.keys() == outputs.keys() and all(before[n].same_as(outputs[n]) for n in outputs)
        ):
            self._replayed = (reader := Reader(self._mesh_cache)), outputs
        animators = {
            cycle.rig: partial(cycle.play, output, deaths.get(name, np.inf), clock)
            for name, (cycle, output) in walks.items()
        }
        sampler = Sampler(index, clock, animators)
        below = sampler.animated
        again = [node for node in nodes if object_of(node) in below and not isinstance(node, Instance)]
        solids = {n: e if isinstance(e, int) else Detail.WHOLE for n, e in surfaces.items() if n in below}
        motions, shapes = yield from reader._read(sampler, again, solids)
        return {n: m for n, m in motions.items() if object_of(n) in below and n not in walks}, shapes

    def read_afresh(
        self, sampler: Sampler, nodes: Iterable[Node], surfaces: Mapping[str, Extent]
    ) -> Work[_Reading]:
        """With a sampler that adds animation. Nothing of it is kept."""
        return (yield from Reader(self._mesh_cache)._read(sampler, nodes, surfaces))

    def _watch(self, sampler: Sampler, name: str) -> None:
        for block in sampler.dependencies.inputs(sampler.index.objects[name]) if self._is_kept else ():
            self.users[block.session_uid].add(name)

    def _read(
        self, sampler: Sampler, nodes: Iterable[Node], surfaces: Mapping[str, Extent]
    ) -> Work[_Reading]:
        index, shapes = sampler.index, self._shapes
        unread = {
            n: e for n, e in surfaces.items() if n not in shapes or shapes[n].extent not in (Detail.WHOLE, e)
        }
        yield from paced(partial(self._watch, sampler), unread)
        yield from portion(Surfaces(sampler, self._mesh_cache, shapes).read(unread), 0, 0.5)
        solids = [name for name in surfaces if shapes[name].colliders]
        skinned = {
            name: each
            for name in (solids if index.rig_actors else ())
            if (each := skins.groups_of(index, name))
        }
        wanted = dict.fromkeys(
            [*nodes, *solids, *(node for each in skinned.values() for node in each if node)]
        )
        for node in list(wanted):
            wanted |= dict.fromkeys(index.hierarchy.lineage(node))
            yield None
        yield from portion(self._read_motions(sampler, wanted), 0.5, 1)
        rest = {node: self._motions[node] for node in wanted}
        colliders: dict[Any, list[Collider]] = {}
        blinking = []
        uncut = {name: groups for name, groups in skinned.items() if shapes[name].skin[0] != groups}
        for name, groups in uncut.items():
            shape, binding = shapes[name], (yield from skins.binding(sampler, name, groups))
            frame = shape.extent if isinstance(shape.extent, int) else sampler.clock.first
            shape.skin = (
                groups,
                [*skins.split(shape.colliders, binding, rest, sampler.clock.time(frame))],
            )
            yield None
        for name in solids:
            rest |= shapes[name].nodes
            pieces = shapes[name].skin[1] if name in skinned else shapes[name].colliders
            colliders[name] = [self._evened(collider, rest[name]) for collider in pieces]
            blinking += [name] * index.blinks(name)
            yield None
        frames = np.arange(sampler.clock.first, sampler.clock.last + 1, dtype=float)
        hidden = sampler.values([(name, "hide_render", frames) for name in blinking])
        for name, values in zip(blinking, hidden, strict=True):
            colliders[name] = _while_shown(colliders[name], sampler.clock.time(frames), values[:, 0] >= 0.5)
        for collider in (each for name in skinned for each in colliders[name] if each.is_skin):
            colliders.setdefault(collider.node, []).append(collider)
        return rest, colliders

    def _read_motions(self, sampler: Sampler, nodes: Iterable[Node]) -> Work[None]:
        """Most objects sit in their parent's space, or have plain keys there. The others need a stage."""
        index, dependencies, motions = sampler.index, sampler.dependencies, self._motions
        sampled: list[Node] = []
        by_depth: dict[int, list[Node]] = defaultdict(list)
        for node in [node for node in nodes if node not in motions]:
            name = object_of(node)
            is_space = node == ParentSpace(name)
            self._watch(sampler, name)
            obj = index.objects[name]
            is_plain = (
                is_space or dependencies.is_fixed(obj) or placement.is_plainly_keyed(index.original(obj))
            )
            is_plain &= not sampler.is_played(node)
            if is_plain and (is_space or node == name) and dependencies.has_plain_parent(obj):
                by_depth[len(index.hierarchy.lineage(name))].append(node)
            else:
                sampled.append(node)
            yield None
        motions |= yield from sampler.motions(sampled)
        for node in (node for depth in sorted(by_depth) for node in by_depth[depth]):
            name = object_of(node)
            obj, parent = index.objects[name], index.hierarchy.parents.get(name)
            space = motions[parent].carrying(matrix(obj.matrix_parent_inverse)) if parent else _WORLD
            if node == ParentSpace(name):
                motions[node] = space
            elif dependencies.is_fixed(obj):
                own = placement.at_rest(obj, index)
                motions[node] = space.carrying(own) if parent else Spline.still(own)
            else:
                motions[node] = yield from sampler.keyed(index.original(obj), space)
            yield None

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


def meters(scene: Any) -> float:
    """Returns the scene's unit scale, as it was typed."""
    units = scene.unit_settings
    return 1.0 if units.system == "NONE" else float(f"{units.scale_length:.7g}")


def _while_shown(colliders: list[Collider], times: Array, hidden: Array) -> list[Collider]:
    edges = np.concatenate([[-np.inf], times[1:], [np.inf]])
    changes = edges[np.flatnonzero(np.diff(hidden, prepend=True, append=True))].reshape(-1, 2)
    spells = (
        replace(s, since=max(s.since, since), until=min(s.until, until))
        for since, until in changes
        for s in colliders
    )
    return [collider for collider in spells if collider.since < collider.until]
