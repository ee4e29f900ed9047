"""Where every node is at any time, once actors follow their laws' outputs."""

from collections.abc import Collection, Iterable, Mapping
from copy import copy
from typing import Any

import numpy as np

from ..node import Node, ParentSpace, Posable, object_of
from ..numeric.quaternions import REVERSE, local_turns, multiply, to_matrix
from ..numeric.spline import Spline, thirds
from ..numeric.vectors import IDENTITY, Array, compose, inverse, transform_point
from ..tolerances import BLINK
from .hierarchy import Hierarchy
from .output import LOCATION, ROTATION, Output
from .time_map import Clock

_SEAM_GAP = 2.4e-5  # Frames. Seams that are closer than this differ only by rounding.


class Poses:
    """World matrices over time. `rest` is the user's animation alone. Children go along with parents."""

    def __init__(self, rest: Mapping[Node, Spline], hierarchy: Hierarchy, clock: Clock) -> None:
        self._rest = rest
        self._hierarchy = hierarchy
        self._clock = clock
        self.outputs: dict[Node, Output] = {}
        self._played: dict[Node, Spline] = {}
        """The motions of followers, as Blender has played them."""
        self.actual: dict[Node, Spline] = {}
        """The motions of the nodes whose keys will not play just as their outputs say, as with polish."""
        self._motions: dict[Node, Spline] = {}

    def follow(self, outputs: Mapping[Posable, Output]) -> None:
        self.outputs.update(outputs.items())
        self.actual = {node: motion for node, motion in self.actual.items() if node not in outputs}
        self.forget(outputs)

    def release(self, nodes: Collection[Posable]) -> None:
        """Gives nodes back to the user's animation."""
        for node in nodes:
            self.outputs.pop(node, None)
            self.actual.pop(node, None)
        self.forget(nodes)

    def correct(self, motions: Mapping[Posable, Spline]) -> None:
        """Has nodes that follow outputs take the motions that their keys will really give them."""
        self.actual.update(motions.items())
        self.forget(motions)

    def as_planned(self, nodes: Collection[Posable] = ()) -> "Poses":
        """Returns a copy, in which the given nodes follow their outputs with no offsets."""
        other = copy(self)
        other.actual = {node: motion for node, motion in self.actual.items() if node not in nodes}
        other.forget(nodes)
        return other

    def unposed(self, nodes: Collection[Posable], held: Mapping[str, Array]) -> "Poses":
        """Returns a copy in which some nodes have no outputs, and some objects stand still."""
        other = copy(self)
        other.outputs, other.actual = dict(self.outputs), dict(self.actual)
        other._played = dict(self._played)
        other.release(nodes)
        for name, matrix in held.items():
            other.play({name: Spline.still(matrix), ParentSpace(name): Spline.still(IDENTITY)})
        return other

    def play(self, motions: Mapping[Node, Spline]) -> None:
        self._played.update(motions)
        self.forget(motions)

    def forget(self, nodes: Iterable[Node]) -> None:
        moved = self._hierarchy.all_descendants(map(object_of, nodes))
        self._motions = {node: kept for node, kept in self._motions.items() if object_of(node) not in moved}

    def rest(self, node: Node) -> Spline:
        return self._rest[node]

    def anchor(self, node: Node) -> Node | None:
        """Returns the nearest node above another that has left its rest motion."""
        for above in self._hierarchy.chain(node):
            if above != node and (above in self.outputs or above in self._played):
                return above
            if self._played and ParentSpace(above) in self._played:
                return ParentSpace(above)
        return None

    def carried(self, node: Node, times: Array) -> Array:
        """Returns a node's matrices, leaving out any output of its own."""
        if node in self._played:
            return self._played[node].at(times)
        rest = self._rest[node].at(times)
        anchor = self.anchor(node)
        if anchor is None:
            return rest
        return compose(self.at(anchor, times), compose(inverse(self._rest[anchor].at(times)), rest))

    def at(self, node: Node, times: Array) -> Array:
        if node in self.actual:
            return self.actual[node].at(times)
        matrices = self.carried(node, times)
        if output := self.outputs.get(node):
            start = self._clock.time(output.frames[:1])
            after = times > start
            frames = self._clock.frames(times[after])
            if output.axes is None:
                scale = to_matrix(output.values[ROTATION][0]).T @ self.carried(node, start)[0, :, :3]
                matrices[after, :, :3] = to_matrix(output.at(ROTATION, frames)) @ scale
            else:
                moments = np.append(start, times[after])
                matrices[after, :, :3] = self._sheared(node, output, output.axes, moments)
            if LOCATION in output.values:
                matrices[after, :, 3] = output.at(LOCATION, frames)
        return matrices

    def _sheared(self, node: Any, output: Output, axes: Array, times: Array) -> Array:
        """Plays an output as Blender does under a parent of uneven scale. The first time is its start."""
        parents = self.at(ParentSpace(node), times)
        rotations = output.at(ROTATION, self._clock.frames(times))
        local = compose(inverse(parents[0]), self.carried(node, times[:1])[0])[:, :3]
        turns = local_turns(multiply(rotations, rotations[0] * REVERSE), parents, axes)
        return (parents[..., :3] @ turns @ local)[1:]

    def locations(self, node: Node, output: Output) -> Array:
        """Returns where a node is on each key of an output, even one that only turns it."""
        if LOCATION in output.values:
            return output.values[LOCATION]
        return self.carried(node, self._clock.time(output.frames))[..., 3]

    def is_still(self, node: Node) -> bool:
        """Returns whether nothing moves a node, unless an output of its own does."""
        return not (self._rest[node].moves or node in self._played) and self.anchor(node) is None

    def before(self, node: Node, time: float) -> tuple[Array, Array]:
        """Returns a node's matrix, leaving out its own output, and the velocity with which it came there."""
        if self.is_still(node):
            return self._rest[node].pieces[0, 0], np.zeros(3)
        earlier, early, now = self.carried(node, time - BLINK * np.array([2, 1, 0]))
        return now, (early - earlier)[:, 3] / BLINK

    def velocities(self, node: Node, times: Array, points: Array) -> Array:
        """Returns the velocities that the given points would have if they were fixed to a node."""
        earlier, early, now = (self.at(node, times - BLINK * back) for back in (2, 1, 0))
        return transform_point(early - earlier, transform_point(inverse(now), points)) / BLINK

    def rigid(self, node: Node, holder: Node) -> bool:
        """Returns whether a node is known to keep its place in the space of `holder`."""
        if node == holder:
            return True
        between = self._hierarchy.chain(node)
        between = between[: between.index(holder)] if holder in between else between
        still = not (self._rest[node].moves or self._rest[holder].moves)
        return still and self.outputs.keys().isdisjoint(between) and self._played.keys().isdisjoint(between)

    def motion(self, node: Node) -> Spline:
        """Returns the matrices that `at` gives, as a spline that is quick to evaluate."""
        if node in self.actual:
            return self.actual[node]
        if node not in self.outputs and node in self._played:
            return self._played[node]
        if node not in self.outputs and self.anchor(node) is None:
            return self._rest[node]
        if node not in self._motions:
            self._motions[node] = self._fit(node)
        return self._motions[node]

    def _fit(self, node: Node) -> Spline:
        chain = self._hierarchy.chain(node)
        driven = [above for above in chain if above in self.outputs]
        if driven and driven[0] != node and self.rigid(node, driven[0]):
            offset = compose(inverse(self._rest[driven[0]].pieces[0, 0]), self._rest[node].pieces[0, 0])
            return self.motion(driven[0]).carrying(offset)
        seams = [self._clock.time(self.outputs[above].frames) for above in driven]
        seams += [self._rest[above].times for above in (node, *driven) if self._rest[above].moves]
        seams += [self.actual[above].times for above in driven if above in self.actual]
        played = (*chain, *map(ParentSpace, chain))
        seams += [self._played[above].times for above in played if above in self._played]
        times = np.unique(np.concatenate(seams))
        times = times[np.diff(self._clock.frames(times), prepend=-np.inf) > _SEAM_GAP]
        return Spline.cubic(times, self.at(node, thirds(times)))
