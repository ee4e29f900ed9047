"""Where every node is at any time, once some objects follow their laws' outputs."""

from collections.abc import Iterable, Mapping

import numpy as np

from ..numeric.quaternions import REVERSE, local_turns, multiply, to_matrix
from ..numeric.spline import Spline, thirds
from ..numeric.vectors import Array, compose, inverse, transform_point
from ..tolerances import BLINK, INSTANT
from .clock import Clock
from .hierarchy import Hierarchy, space_node, split_node
from .output import LOCATION, ROTATION, Output


class Poses:
    """`rest` is how nodes move by the user's animation alone. Children go along with their parents."""

    def __init__(self, rest: Mapping[str, Spline], hierarchy: Hierarchy, clock: Clock) -> None:
        self._rest, self._hierarchy, self._clock = rest, hierarchy, clock
        self.outputs: dict[str, Output] = {}
        self._played: dict[str, Spline] = {}
        """The motions of nodes that follow actors by constraints and drivers, as Blender has played them."""
        self._motions: dict[str, Spline] = {}

    def follow(self, outputs: Mapping[str, Output]) -> None:
        self.outputs.update(outputs)
        self._forget(outputs)

    def play(self, motions: Mapping[str, Spline]) -> None:
        self._played.update(motions)
        self._forget(motions)

    def _forget(self, nodes: Iterable[str]) -> None:
        moved = self._hierarchy.all_descendants(split_node(node)[0] for node in nodes)
        self._motions = {n: motion for n, motion in self._motions.items() if split_node(n)[0] not in moved}

    def rest(self, node: str) -> Spline:
        return self._rest[node]

    def anchor(self, node: str) -> str | None:
        """The nearest object or bone above a node that has an output, or the nearest node that is played."""
        for name in self._hierarchy.chain(node):
            if name != node and (name in self.outputs or name in self._played):
                return name
            if self._played and space_node(name) in self._played:
                return space_node(name)
        return None

    def carried(self, node: str, times: Array) -> Array:
        """The matrices of a node, leaving out any output of its own."""
        if node in self._played:
            return self._played[node].at(times)
        rest, anchor = self._rest[node].at(times), self.anchor(node)
        if anchor is None:
            return rest
        return compose(self.at(anchor, times), compose(inverse(self._rest[anchor].at(times)), rest))

    def at(self, node: str, times: Array) -> Array:
        matrices = self.carried(node, times)
        if output := self.outputs.get(node):
            start = output.frames[:1] / self._clock.fps
            after = times > start
            frames = times[after] * self._clock.fps
            scale = to_matrix(output.values[ROTATION][0]).T @ self.carried(node, start)[0, :, :3]
            matrices[after, :, :3] = to_matrix(output.at(ROTATION, frames)) @ scale
            if output.axes is not None:
                matrices[after, :, :3] = self._stretched(
                    node, output, output.axes, np.append(start, times[after])
                )
            if LOCATION in output.values:
                matrices[after, :, 3] = output.at(LOCATION, frames)
        return matrices

    def _stretched(self, node: str, output: Output, axes: Array, times: Array) -> Array:
        """As Blender plays an output under a parent of uneven scale, at all but the first of some times."""
        parents, rotations = self.at(space_node(node), times), output.at(ROTATION, times * self._clock.fps)
        local = compose(inverse(parents[0]), self.carried(node, times[:1])[0])[:, :3]
        turns = local_turns(multiply(rotations, rotations[0] * REVERSE), parents, axes)
        return (parents[..., :3] @ turns @ local)[1:]

    def locations(self, node: str, output: Output) -> Array:
        """Where a node is on each key of an output, even one that only turns it."""
        if LOCATION in output.values:
            return output.values[LOCATION]
        return self.carried(node, output.frames / self._clock.fps)[..., 3]

    def is_still(self, node: str) -> bool:
        """Whether nothing moves a node, unless an output of its own does."""
        return not (self._rest[node].moves or node in self._played) and self.anchor(node) is None

    def before(self, node: str, time: float) -> tuple[Array, Array]:
        """A node's matrix, leaving out its own output, and the velocity with which it came there."""
        if self.is_still(node):
            return self._rest[node].pieces[0, 0], np.zeros(3)
        earlier, early, now = self.carried(node, time - BLINK * np.array([2, 1, 0]))
        return now, (early - earlier)[:, 3] / BLINK

    def velocities(self, node: str, times: Array, points: Array) -> Array:
        """Those with which some points came to where they are, had they been fixed to a node."""
        earlier, early, now = (self.at(node, times - BLINK * back) for back in (2, 1, 0))
        return transform_point(early - earlier, transform_point(inverse(now), points)) / BLINK

    def rigid(self, node: str, name: str) -> bool:
        """Whether a node is known to keep its place in an object."""
        if node == name:
            return True
        between = self._hierarchy.chain(node)
        between = between[: between.index(name)] if name in between else between
        still = not (self._rest[node].moves or self._rest[name].moves)
        return still and self.outputs.keys().isdisjoint(between) and self._played.keys().isdisjoint(between)

    def motion(self, node: str) -> Spline:
        """The same as `at`, in a form that is quick to evaluate."""
        if node not in self.outputs and node in self._played:
            return self._played[node]
        if node not in self.outputs and self.anchor(node) is None:
            return self._rest[node]
        if node not in self._motions:
            self._motions[node] = self._fit(node)
        return self._motions[node]

    def _fit(self, node: str) -> Spline:
        followed = [name for name in self._hierarchy.chain(node) if name in self.outputs]
        if followed and followed[0] != node and self.rigid(node, followed[0]):
            own, anchor = self._rest[node].pieces[0, 0], self._rest[followed[0]].pieces[0, 0]
            return self.motion(followed[0]).carrying(compose(inverse(anchor), own))
        seams = [self.outputs[name].frames / self._clock.fps for name in followed]
        seams += [self._rest[name].times for name in (node, *followed) if self._rest[name].moves]
        above = (each for name in self._hierarchy.chain(node) for each in (name, space_node(name)))
        seams += [self._played[name].times for name in above if name in self._played]
        times = np.unique(np.concatenate(seams))
        times = times[np.diff(times, prepend=-np.inf) > INSTANT]
        return Spline.cubic(times, self.at(node, thirds(times)))
