"""Reads a scene into a `Layout`, and remembers what has not changed since."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..motion.clock import Clock
from ..motion.family import is_instance_node, space_node, split_node
from ..motion.layout import Layout
from ..motion.mesh import Surface
from ..motion.orient import multiply, to_matrix
from ..motion.rotation_modes import to_quaternions
from ..motion.spline import Spline
from ..motion.track import Track
from ..motion.vectors import IDENTITY, Array, affine
from .actions import clip_of
from .channels import delta_path, rotation_path
from .cycle import Cycle
from .geometry import Library, Shape, hull, matrix
from .sampling import Sampler
from .survey import Survey
from .underneath import Underneath

_WORLD = Spline.still(IDENTITY)
_UNEVEN = 1.5  # A tree is searched with balls, which a scale more uneven than this would blow up.


def _basis(own: Underneath) -> Array:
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
    pull = [c.evaluate(frame) if (c := keyed.get(("gravity", i))) else scene.gravity[i] for i in range(3)]
    return np.round(pull, 6) * scene.use_gravity


class Reader:
    """A fresh one is always right. One that is kept must be told what has changed."""

    def __init__(self, library: Library | None = None) -> None:
        self._library = library or Library()
        self._replayed: tuple[Reader, Mapping[str, Track]] | None = None
        self._motions: dict[str, Spline] = {}
        self._shapes: dict[str, Shape] = {}
        self._clock: Clock | None = None

    def forget(self, moved: Collection[str] | None = None, reshaped: Collection[str] = ()) -> None:
        """Drops what was read of some objects, or of all. Trees stay for meshes that turn out the same."""
        self._library.keep({surface.mesh for shape in self._shapes.values() for surface in shape.surfaces})
        if moved is None:
            self._motions, self._shapes, self._replayed = {}, {}, None
            return
        for reader in self, *(self._replayed or ())[:1]:
            reader._motions = {n: m for n, m in reader._motions.items() if split_node(n)[0] not in moved}
            reader._shapes = {
                n: s for n, s in reader._shapes.items() if n not in reshaped and not (s.nodes and n in moved)
            }

    def sampler(self, survey: Survey, clock: Clock) -> Sampler:
        if clock != self._clock:
            self._clock = clock
            self.forget()
        return Sampler(survey, clock, self._library, {})

    def read(
        self,
        survey: Survey,
        clock: Clock,
        nodes: Iterable[str],
        solids: Collection[str],
        blockers: frozenset[str],
        cycles: Mapping[str, Cycle],
    ) -> Layout:
        """Reads the poses of `nodes`, and the surfaces of `solids` and `blockers`."""
        sampler = self.sampler(survey, clock)
        names = sorted(blockers.union(filter(survey.may_have_surface, solids)))
        rest, surfaces = self._read(survey, clock, sampler, nodes, names)

        def replay(tracks: Mapping[str, Track]) -> None:
            if walks := {name: (cycles[name], tracks[name]) for name in tracks.keys() & cycles.keys()}:
                motions, shapes = self._replay(survey, clock, walks, rest, names)
                rest.update(motions)
                surfaces.update(shapes)

        objects = survey.objects
        return Layout(
            clock=clock,
            gravity=_gravity(survey.scene, clock.first),
            family=survey.family,
            rest=rest,
            surfaces=surfaces,
            blockers=blockers,
            rigs=frozenset(name for name in rest if name in objects and objects[name].type == "ARMATURE"),
            health=survey.health,
            hull=lambda points: hull(points)[0],
            replay=replay,
        )

    def _replay(
        self,
        survey: Survey,
        clock: Clock,
        walks: Mapping[str, tuple[Cycle, Track]],
        nodes: Iterable[str],
        names: list[str],
    ) -> tuple[dict[str, Spline], dict[str, list[Surface]]]:
        """Reads again what hangs from some rigs, as they play their cycles along their walkers' tracks."""
        tracks = {name: track for name, (_, track) in walks.items()}
        reader, before = self._replayed or (None, {})
        if not (
            reader and before.keys() == tracks.keys() and all(before[n].same_as(tracks[n]) for n in tracks)
        ):
            self._replayed = (reader := Reader(self._library)), tracks
        dressers = {cycle.rig: partial(cycle.play, track) for cycle, track in walks.values()}
        below = survey.family.all_descendants(dressers)
        again = [node for node in nodes if split_node(node)[0] in below and not is_instance_node(node)]
        sampler = Sampler(survey, clock, self._library, dressers)
        motions, shapes = reader._read(
            survey, clock, sampler, again, [name for name in names if name in below]
        )
        return {
            n: each for n, each in motions.items() if split_node(n)[0] in below and n not in walks
        }, shapes

    def _read(
        self, survey: Survey, clock: Clock, sampler: Sampler, nodes: Iterable[str], names: list[str]
    ) -> tuple[dict[str, Spline], dict[str, list[Surface]]]:
        self._shapes |= sampler.shapes(name for name in names if name not in self._shapes)
        shapes = {name: self._shapes[name] for name in names if self._shapes[name].surfaces}
        wanted = dict.fromkeys([*nodes, *shapes])
        wanted |= dict.fromkeys(name for node in wanted for name in survey.family.lineage(node))
        self._read_motions(survey, sampler, wanted)
        rest = {node: self._motions[node] for node in wanted}
        frames = np.arange(clock.first, clock.last + 1, dtype=float)
        blinking = [
            n
            for n in shapes
            if survey.underneath(survey.objects[n]).animates("hide_render")
            and not survey.counts_when_hidden(n)
        ]
        hidden = dict(
            zip(blinking, sampler.values([(name, "hide_render", frames) for name in blinking]), strict=True)
        )
        surfaces = {}
        for name, shape in shapes.items():
            rest |= shape.nodes
            surfaces[name] = [self._evened(surface, rest[name]) for surface in shape.surfaces]
            if name in hidden:
                surfaces[name] = _while_shown(surfaces[name], frames / clock.fps, hidden[name][:, 0] >= 0.5)
        return rest, surfaces

    def _read_motions(self, survey: Survey, sampler: Sampler, nodes: Iterable[str]) -> None:
        """Most objects just sit in their parent's space. Only the others need the timeline walked."""
        influences, motions = sampler.influences, self._motions
        sampled: list[str] = []
        derived: list[str] = []
        for node in nodes:
            if node not in motions:
                name, bone = split_node(node)
                obj = survey.objects[name]
                plain = (
                    not bone and influences.has_plain_parent(obj) and (bone == "" or influences.is_fixed(obj))
                )
                (derived if plain else sampled).append(node)
        motions |= sampler.motions(sampled)
        for node in sorted(derived, key=lambda node: len(list(survey.family.ancestors(split_node(node)[0])))):
            name, bone = split_node(node)
            obj, parent = survey.objects[name], survey.family.parents.get(name)
            space = motions[parent].carrying(matrix(obj.matrix_parent_inverse)) if parent else _WORLD
            if node == space_node(name):
                motions[node] = space
            else:
                own = _basis(survey.underneath(obj))
                motions[node] = space.carrying(own) if parent else Spline.still(own)

    def _evened(self, surface: Surface, motion: Spline) -> Surface:
        """A large, unevenly scaled mesh gets a tree of its own, with the scale applied."""
        if len(surface.mesh.triangles) < 500 or len(surface.matrices) > 1 or surface.node:
            return surface
        scale = np.linalg.norm(motion.pieces[0, 0, :, :3] @ surface.matrices[0, :, :3], axis=0)
        if scale.max() <= _UNEVEN * scale.min():
            return surface
        scale = np.maximum(scale / scale.max(), 1e-3).round(3)
        mesh = self._library.stretched(surface.mesh, tuple(scale.tolist()))
        return replace(surface, mesh=mesh, matrices=surface.matrices / np.append(scale, 1))


def _while_shown(surfaces: list[Surface], times: Array, hidden: Array) -> list[Surface]:
    edges = np.concatenate([[-np.inf], times[1:], [np.inf]])
    changes = edges[np.flatnonzero(np.diff(hidden, prepend=True, append=True))].reshape(-1, 2)
    spells = (
        replace(s, since=max(s.since, since), until=min(s.until, until))
        for since, until in changes
        for s in surfaces
    )
    return [surface for surface in spells if surface.since < surface.until]
