"""Reads a scene into a `SceneSnapshot`, and remembers what has not changed since."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ...motion.collision.mesh import Collider
from ...motion.core.performance import Performance
from ...motion.core.snapshot import SceneSnapshot
from ...motion.core.time_map import Clock
from ...motion.node import Instance, Node, ParentSpace, object_of
from ...motion.numeric.spline import Spline
from ...motion.numeric.vectors import IDENTITY, Array
from ...motion.work import Work, paced, portion
from ..acting import strips
from ..acting.repertoire import Repertoire
from ..animation import nla
from ..records import plain
from ..survey.blockers import find_blinking
from ..survey.index import SceneIndex
from . import placement, route_curves, scene_values, skins, vanishing
from .geometry import Detail, Extent, MeshCache, Shape, matrix
from .hulls import hull_corners
from .sampling import Sampler
from .surfaces import Surfaces

_WORLD = Spline.still(IDENTITY)
_UNEVEN = 1.5  # A ratio of scales. Past this, the balls that search a tree would grow too large.
_LARGE = 500  # Triangles. A smaller mesh is quick to search anyway.
_SCALE_DIGITS = 3  # Objects whose proportions agree to this many decimals share an evened mesh.


_Reading = tuple[dict[Node, Spline], dict[Any, list[Collider]]]
"""Motions by node, and colliders by object."""


@dataclass(frozen=True)
class Wanted:
    """The parts of a scene that a simulation needs."""

    nodes: Sequence[Node]
    """The nodes whose poses are needed."""
    surfaces: dict[str, Extent]
    blockers: frozenset[str]
    cycles: dict[str, Repertoire]
    """The cycles of the walkers whose poses something can meet."""
    starts: dict[str, int]
    """The parts of those walkers, each with the frame on which it is measured before the cycle plays."""
    curves: set[str]
    """The curve objects that routes follow."""


class Reader:
    """Reads scenes. A reader that `is_kept` from one simulation to the next must be told what has changed."""

    def __init__(self, mesh_cache: MeshCache | None = None, is_kept: bool = False) -> None:
        self._mesh_cache = mesh_cache or MeshCache()
        self._is_kept = is_kept
        self._replayed: tuple[Reader, Mapping[str, Performance]] | None = None
        """The reader that holds what `_replay` last read of the living, and the walks that they took."""
        self._motions: dict[Node, Spline] = {}
        self._shapes: dict[str, Shape] = {}
        self._curves: dict[str, Spline] = {}
        self._clock: Clock | None = None
        self.needed: set[str] = set()
        """The objects that must be read whole, since a query has entered their outlines."""
        self.plain_shots: set[str] = set()
        """The shots' objects that are known to have no polish or offsets."""
        self.users: dict[int, set[str]] = defaultdict(set)
        """For each data-block's `session_uid`, the objects that were read and that it moves or shapes."""

    def forget(self, moved: Collection[str] | None = None, reshaped: Collection[str] = ()) -> None:
        """Drops what was read of the given objects, or of all. A mesh that is read again keeps its trees."""
        if moved is None or reshaped:
            self._mesh_cache.keep(
                {collider.mesh for shape in self._shapes.values() for collider in shape.colliders}
            )
        if moved is None:
            self._motions = {}
            self._shapes = {}
            self._curves = {}
            self._replayed = None
            self.plain_shots.clear()
            self.users.clear()
            return
        self.plain_shots.difference_update(moved)
        self._curves = {name: line for name, line in self._curves.items() if name not in moved}
        for reader in [self, self._replayed[0]] if self._replayed else [self]:
            reader._motions = {
                node: kept for node, kept in reader._motions.items() if object_of(node) not in moved
            }
            # The motions of an object's instances are in the world, so they change when it moves.
            reader._shapes = {
                name: shape
                for name, shape in reader._shapes.items()
                if name not in reshaped and not (shape.nodes and name in moved)
            }

    def read(self, index: SceneIndex, clock: Clock, wanted: Wanted) -> Work[SceneSnapshot]:
        if clock != self._clock:
            self._clock = clock
            self.forget()
        surfaces = wanted.surfaces | dict.fromkeys(self.needed & wanted.surfaces.keys(), Detail.WHOLE)
        before = surfaces | {name: frame for name, frame in wanted.starts.items() if name in surfaces}
        rest, colliders = yield from self._read(Sampler(index, clock, {}), wanted.nodes, before)
        self._curves |= yield from route_curves.read(index, clock, wanted.curves - self._curves.keys())

        def replay(performances: Mapping[str, Performance]) -> Work[None]:
            walks = {name: performances[name] for name in performances.keys() & wanted.cycles.keys()}
            if not walks:
                return
            animators = {
                wanted.cycles[name].rig: partial(strips.play, wanted.cycles[name], walk, clock)
                for name, walk in walks.items()
            }
            # Only the walks of the living are kept.
            has_dead = any(walk.death < np.inf for walk in walks.values())
            reader = Reader(self._mesh_cache) if has_dead else self._reader_of(walks)
            motions, shapes = yield from reader._replay(Sampler(index, clock, animators), rest, surfaces)
            rest.update((node, motion) for node, motion in motions.items() if node not in walks)
            colliders.update(shapes)

        return SceneSnapshot(
            clock=clock,
            meters=meters(index.scene),
            gravity=scene_values.gravity(index, clock),
            hierarchy=index.hierarchy,
            rest=rest,
            colliders=colliders,
            curves=dict(self._curves),
            blockers=wanted.blockers,
            rigs=frozenset(index.rigs & rest.keys()),
            health=index.health,
            hull=hull_corners,
            replay=replay,
            vanishings=vanishing.take_out(index, wanted.nodes, rest),
        )

    def _reader_of(self, walks: Mapping[str, Performance]) -> "Reader":
        """Returns the reader that last replayed exactly these walks, or else a new one."""
        if self._replayed:
            reader, before = self._replayed
            if before.keys() == walks.keys() and all(before[name].same_as(walks[name]) for name in walks):
                return reader
        self._replayed = Reader(self._mesh_cache), walks
        return self._replayed[0]

    def _replay(
        self, sampler: Sampler, nodes: Iterable[Node], surfaces: Mapping[str, Extent]
    ) -> Work[_Reading]:
        """Reads the nodes and surfaces that hang from the rigs that a sampler animates."""
        below = sampler.animated
        nodes = [node for node in nodes if object_of(node) in below and not isinstance(node, Instance)]
        extents = {
            name: extent if isinstance(extent, int) else Detail.WHOLE
            for name, extent in surfaces.items()
            if name in below
        }
        motions, shapes = yield from self._read(sampler, nodes, extents)
        return {node: motion for node, motion in motions.items() if object_of(node) in below}, shapes

    def read_afresh(
        self, sampler: Sampler, nodes: Iterable[Node], surfaces: Mapping[str, Extent]
    ) -> Work[_Reading]:
        """Reads with a sampler that adds animation, and keeps nothing of what it reads."""
        return (yield from Reader(self._mesh_cache)._read(sampler, nodes, surfaces))

    def watch_clips(self, index: SceneIndex, repertoires: Iterable[Repertoire]) -> None:
        """Notes in `users` that an edit to a clip bears on all that it moves."""
        for cycle in (cycle for each in repertoires for cycle in each.cycles) if self._is_kept else ():
            morphs = (morph for morphs in cycle.morphs.values() for morph in morphs)
            for clip in (*(each.clip for each in cycle.fittings.values()), *(each.clip for each in morphs)):
                self.users[clip.action.session_uid] |= index.hierarchy.descendants(cycle.rig)

    def watch_shots(self, index: SceneIndex, owners: Iterable[str]) -> None:
        """Notes in `users` that an edit to a shot's object or to its actions bears on its owner."""
        for owner in owners if self._is_kept else ():
            for obj in index.shots.get(owner, {}).values():
                actions = (player.action for player in nla.players(obj.animation_data))
                for block in filter(None, (obj, obj.playbake.polish, *actions)):
                    self.users[block.session_uid] |= {owner, obj.name_full}

    def _watch(self, sampler: Sampler, name: str) -> None:
        """Notes in `users` every data-block that moves or shapes an object."""
        for block in sampler.dependencies.inputs(sampler.index.objects[name]) if self._is_kept else ():
            self.users[block.session_uid].add(name)

    def _read(
        self, sampler: Sampler, nodes: Iterable[Node], surfaces: Mapping[str, Extent]
    ) -> Work[_Reading]:
        index = sampler.index
        shapes = self._shapes
        unread = {
            name: extent
            for name, extent in surfaces.items()
            if name not in shapes or shapes[name].extent not in (Detail.WHOLE, extent)
        }
        yield from paced(partial(self._watch, sampler), unread)
        yield from portion(Surfaces(sampler, self._mesh_cache, shapes).read(unread), 0, 0.5)
        solids = [name for name in surfaces if shapes[name].colliders]
        groups = {name: skins.groups_of(index, name) for name in solids} if index.rig_actors else {}
        skinned = {name: bones for name, bones in groups.items() if bones}

        wanted = dict.fromkeys(
            [*nodes, *solids, *(bone for bones in skinned.values() for bone in bones if bone)]
        )
        for node in list(wanted):
            wanted |= dict.fromkeys(index.hierarchy.lineage(node))
            yield None
        yield from portion(self._read_motions(sampler, wanted), 0.5, 1)
        rest = {node: self._motions[node] for node in wanted}

        colliders: dict[Any, list[Collider]] = {}
        for name in solids:
            pieces = shapes[name].colliders
            if name in skinned:
                pieces = yield from self._split_skin(sampler, name, skinned[name], rest)
            rest |= shapes[name].nodes
            colliders[name] = [self._evened(collider, rest[name]) for collider in pieces]
            yield None
        blinking = yield from find_blinking(index, solids)
        frames = np.arange(sampler.clock.first, sampler.clock.last + 1, dtype=float)
        hidden = sampler.values([(name, "hide_render", frames) for name in blinking])
        for name, values in zip(blinking, hidden, strict=True):
            colliders[name] = _while_shown(colliders[name], sampler.clock.time(frames), values[:, 0] >= 0.5)
        for name in skinned:
            for collider in colliders[name]:
                if collider.is_skin:
                    colliders.setdefault(collider.node, []).append(collider)
        return rest, colliders

    def _split_skin(
        self, sampler: Sampler, name: str, groups: skins.Groups, rest: Mapping[Node, Spline]
    ) -> Work[list[Collider]]:
        """Returns an object's colliders, cut up among the turned bones of its vertex groups."""
        shape = self._shapes[name]
        if shape.skin[0] != groups:
            binding = yield from skins.binding(sampler, name, groups)
            frame = shape.extent if isinstance(shape.extent, int) else sampler.clock.first
            shape.skin = groups, list(skins.split(shape.colliders, binding, rest, sampler.clock.time(frame)))
        return shape.skin[1]

    def _read_motions(self, sampler: Sampler, nodes: Iterable[Node]) -> Work[None]:
        """Reads nodes' motions. Most objects are still or plainly keyed, and only the others need a stage."""
        index = sampler.index
        dependencies = sampler.dependencies
        motions = self._motions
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
        # Parents come first, since their children's spaces are made from their motions.
        for node in (node for depth in sorted(by_depth) for node in by_depth[depth]):
            name = object_of(node)
            obj = index.objects[name]
            parent = index.hierarchy.parents.get(name)
            space = motions[parent].carrying(matrix(obj.matrix_parent_inverse)) if parent else _WORLD
            if node == ParentSpace(name):
                motions[node] = space
            elif dependencies.is_fixed(obj):
                local = placement.at_rest(obj, index)
                motions[node] = space.carrying(local) if parent else Spline.still(local)
            else:
                motions[node] = yield from sampler.keyed(index.original(obj), space)
            yield None

    def _evened(self, collider: Collider, motion: Spline) -> Collider:
        """Returns the collider, with a mesh that has the scale applied if it is large and unevenly scaled."""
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
    return 1.0 if units.system == "NONE" else plain(units.scale_length)


def _while_shown(colliders: list[Collider], times: Array, hidden: Array) -> list[Collider]:
    """Returns the colliders once for each period in which their object is not hidden."""
    edges = np.concatenate([[-np.inf], times[1:], [np.inf]])
    changes = edges[np.flatnonzero(np.diff(hidden, prepend=True, append=True))].reshape(-1, 2)
    periods = (
        replace(collider, since=max(collider.since, since), until=min(collider.until, until))
        for since, until in changes
        for collider in colliders
    )
    return [collider for collider in periods if collider.since < collider.until]
