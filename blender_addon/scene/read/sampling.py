"""Steps through the timeline, and fits splines to the matrices that it finds."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import lru_cache, partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ...motion.core.time_map import Clock
from ...motion.node import Bone, Node, ParentSpace, object_of
from ...motion.numeric.spline import HOLDS, Spline
from ...motion.numeric.vectors import Array, compose, inverse
from ...motion.work import Work, is_pause_due, paced
from ..animation import channels
from ..animation.original import OriginalAnimation
from ..survey.dependencies import Dependencies
from ..survey.index import SceneIndex
from . import placement
from .geometry import matrix
from .stage import Animator, Stage, stage

T = TypeVar("T")
N = TypeVar("N", bound=Node)

_ROUGH = 3e-3  # A third difference above this means that a frame holds more than one cubic can follow.
_NOISE = 2e-6  # The third difference that 32-bit rounding alone can make, as a fraction of the value.
_REFINEMENTS = 2  # How many times a rough piece may be cut in three.
_FRAME_DIGITS = 9  # Moments that agree to this many decimals are sampled once.
_BLOCK = 1000  # Moments for which an object's curves are evaluated between two pauses.


class Batch(NamedTuple):
    """The traits that objects must share to be sampled on one stage."""

    varies: bool
    needs_scene: bool
    simulated: bool


class Sampler:
    """Samples objects over time. `animators` add animation to the objects that they name.

    An animator only poses bones, unless the sampler `plays`: then it may also move the object itself.
    """

    def __init__(
        self, index: SceneIndex, clock: Clock, animators: Mapping[str, Animator], plays: bool = False
    ) -> None:
        self.index = index
        self.clock = clock
        self._animators = animators
        self.dependencies = Dependencies(index, animators.keys() if plays else ())
        self.animated = index.hierarchy.all_descendants(animators)

    def is_played(self, node: Node) -> bool:
        """Returns whether an animator may move a node, whatever the node's own keys say."""
        return node in self.dependencies.played

    def deforms(self, obj: Any) -> bool:
        is_posed = obj.name_full in self.animated and obj.find_armature() is not None
        return is_posed or self.dependencies.deforms(obj)

    def batches(self, nodes: Iterable[N], varies: Callable[[Any], bool]) -> Work[dict[Batch, list[N]]]:
        """Returns the nodes in batches. `varies` tells whether an object needs more than one frame."""
        batches: dict[Batch, list[N]] = {}
        for node in nodes:
            name = object_of(node)
            obj = self.index.objects[name]
            changes = name in self.animated or varies(obj)
            batch = Batch(changes, self.dependencies.needs_scene(obj), self.dependencies.is_simulated(obj))
            batches.setdefault(batch, []).append(node)
            yield None
        return batches

    def frames(self, batch: Batch, last: int) -> Array:
        """Returns the whole frames on which a batch is sampled. Physics has to run from its own start."""
        first = self.clock.first
        if batch.simulated:
            first = min(first, self.index.scene.frame_start)
            if world := self.index.scene.rigidbody_world:
                first = min(first, world.point_cache.frame_start)
        return np.arange(first, (last if batch.varies else first) + 1, dtype=float)

    def _stage(self, nodes: Iterable[Node]) -> AbstractContextManager[Stage]:
        objects = dict.fromkeys(self.index.objects[object_of(node)] for node in nodes)
        return stage(self.index, self.dependencies, objects, self._animators)

    def walk(
        self, nodes: Sequence[Node], frames: Sequence[float], look: Callable[[Stage, float], T]
    ) -> Work[list[T]]:
        """Returns what `look` sees on each frame, on a stage that has the given nodes."""
        return walk(partial(self._stage, nodes), frames, look)

    def motions(self, nodes: Iterable[Node]) -> Work[dict[Node, Spline]]:
        """Returns the nodes' matrices over time, as Blender evaluates them."""
        found: dict[Node, Spline] = {}
        for batch, members in (yield from self.batches(nodes, self.dependencies.changes)).items():
            frames = self.frames(batch, self.clock.beyond)
            smooth = batch.varies and not batch.simulated
            take = partial(self.walk, members, look=self._matrices(members))
            if smooth:
                frames, samples = yield from _refined(take, frames, self.clock)
            else:
                samples = np.array((yield from take(frames.tolist())))
            fit = partial(Spline.cubic if smooth else Spline.linear, self.clock.time(frames))
            found.update(zip(members, (yield from paced(fit, samples.swapaxes(0, 1))), strict=True))
        return found

    def keyed(self, original: OriginalAnimation, space: Spline) -> Work[Spline]:
        """Returns the motion of a plainly keyed object within its parent's `space`. This needs no stage."""
        clock = self.clock

        def place(frames: Array) -> Array:
            return compose(space.at(clock.time(frames)), placement.on_frames(original, frames))[:, None]

        def take(moments: list[float]) -> Work[Iterable[Array]]:
            blocks = np.array_split(np.array(moments), len(moments) // _BLOCK + 1)
            return np.concatenate((yield from paced(place, blocks)))

        seams = clock.frames(space.times).round(_FRAME_DIGITS) if space.moves else ()
        frames, samples = yield from _refined(
            take, np.union1d(np.arange(clock.first, clock.beyond + 1.0), seams), clock
        )
        return Spline.cubic(clock.time(frames), samples[:, 0])

    def _matrices(self, nodes: list[Node]) -> Callable[[Stage, float], Array]:
        """Returns a function that takes the nodes' matrices from a stage on a frame."""
        readers_on = lru_cache(1)(lambda staged: [self._reader(staged, node) for node in nodes])

        def look(staged: Stage, frame: float) -> Array:
            readers = readers_on(staged)  # This may add empties to the stage, so it comes first.
            graph = staged.show(frame)
            return np.array([read(graph) for read in readers])

        return look

    def _reader(self, staged: Stage, node: Node) -> Callable[[Any], Array]:
        """Returns a function that takes a node's matrix from a depsgraph."""
        original = self.index.objects[object_of(node)]
        space = staged.space_of(original) if node == ParentSpace(original.name_full) else None
        obj: Any = space or staged.stand_in(original)

        def read(graph: Any) -> Array:
            evaluated = obj.evaluated_get(graph)
            world = evaluated.matrix_world
            match node:
                case Bone(_, name):
                    return matrix(world @ evaluated.pose.bones[name].matrix)
                case ParentSpace(Bone(_, name)):
                    bone = evaluated.pose.bones[name]
                    return matrix(world @ bone.matrix @ bone.matrix_basis.inverted_safe())
                case ParentSpace() if not space:
                    return compose(matrix(world), inverse(matrix(evaluated.matrix_basis)))
            return matrix(world)

        return read

    def values(self, wanted: Sequence[tuple[str, str, Array]]) -> list[Array]:
        """Returns properties by the user's animation alone, asked for by object, data path and frames."""
        originals = [self.index.original(self.index.objects[name]) for name, _, _ in wanted]
        found: list[Any] = [
            None if path in original.mixed else original.values(path, frames)
            for original, (_, path, frames) in zip(originals, wanted, strict=True)
        ]
        # Only Blender can tell the value of a property that drivers or NLA strips have a part in.
        mixed = [row for row, values in enumerate(found) if values is None]
        if mixed:
            frames = np.unique(np.concatenate([wanted[row][2] for row in mixed]))
            with self._stage(wanted[row][0] for row in mixed) as staged:
                asked = [(staged.stand_in(originals[row].obj), wanted[row][1]) for row in mixed]
                samples = [
                    [channels.get(obj.evaluated_get(graph), path) or [0.0] for obj, path in asked]
                    for graph in map(staged.show, frames)
                ]
            for row, values in zip(mixed, zip(*samples, strict=True), strict=True):
                found[row] = np.array(values, float)[np.searchsorted(frames, wanted[row][2])]
        return found


def walk(
    set_up: Callable[[], AbstractContextManager[Stage]],
    frames: Sequence[float],
    look: Callable[[Stage, float], T],
) -> Work[list[T]]:
    """Returns what `look` sees on each frame, on the stage that `set_up` gives.

    The stage is removed before every pause, or an undo step or a saved file would hold it. Physics
    cannot pause, since it must run in one go.
    """
    seen: list[T] = []
    while len(seen) < len(frames):
        began = time.perf_counter()
        with set_up() as staged:
            seen.append(look(staged, frames[len(seen)]))
            # A stage is used for at least as long as it took to build.
            worthwhile = 2 * time.perf_counter() - began
            for frame in frames[len(seen) :]:
                if staged.is_temporary and is_pause_due() and time.perf_counter() > worthwhile:
                    break
                seen.append(look(staged, frame))
        yield len(seen) / len(frames)
    return seen


def _refined(
    take: Callable[[list[float]], Work[Iterable[Array]]], frames: Array, clock: Clock
) -> Work[tuple[Array, Array]]:
    """Returns a spline's knots and the samples at their thirds, by adaptive subdivision.

    A piece is cut in three where one cubic cannot follow it, as in a fast spin or at a key between frames.
    """
    taken: dict[float, Array] = {}
    for depth in range(_REFINEMENTS + 1):
        moments = clock.thirds(frames).round(_FRAME_DIGITS)
        new = [moment for moment in moments.tolist() if moment not in taken]
        taken.update(zip(new, (yield from take(new)), strict=True))
        samples = np.array([taken[moment] for moment in moments.tolist()])
        a = samples[:-1:3]
        b = samples[1::3]
        c = samples[2::3]
        d = samples[3::3]
        rough = np.abs(d - 3 * c + 3 * b - a) > _ROUGH + _NOISE * np.abs(a)
        rough = rough.any(axis=(2, 3))
        if depth > 0:  # A piece that still holds and then jumps has a constant key at its end.
            rough &= np.abs(c - a).max(axis=(2, 3)) >= HOLDS * np.abs(d - a).max(axis=(2, 3))
        rough = rough.any(axis=1)
        if depth == _REFINEMENTS or not rough.any():
            break
        frames = np.union1d(frames, moments[:-1].reshape(-1, 3)[rough, 1:])
    return frames, samples
