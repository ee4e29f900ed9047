"""A cheap test of whether a change to an obstacle's motion can reach a flight, by bounding boxes."""

from collections.abc import Iterable

import numpy as np

from ..core.actor import AnyActor, Outcome
from ..core.output import ROTATION
from ..core.view import View
from ..node import Posable
from ..numeric.vectors import Array, length, transform_vector
from ..tolerances import TOUCH

_LOOSE = 2  # Times its reach at the start: how far a body with limbs or moving parts is taken to extend.


def moves_alike(old: Outcome, new: Outcome) -> bool:
    """Returns whether two outcomes of one actor are the same to all that could meet it."""
    if (old.shows, old.vanishes) != (new.shows, new.vanishes):
        return False
    return old is new or all(keys.same_as(old.outputs[node]) for node, keys in new.outputs.items())


class Reaches:
    """Makes boxes (2, 3), each a low and a high corner, that actors stay inside."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._sizes: dict[tuple[AnyActor, Posable], float] = {}

    def bounds(self, outcomes: Iterable[Outcome], since: float) -> list[Array]:
        """Returns a box for each node that the given outcomes pose, from a time on."""
        every = (self._boxes(outcome, node, since) for outcome in outcomes for node in _posed(outcome))
        return [np.array([boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)]) for boxes in every]

    def meets(self, flight: Outcome, since: float, regions: list[Array]) -> bool:
        """Returns whether a flight comes near any of the given boxes, from a time on."""
        if not (regions and flight.outputs):
            return False
        boxes = self._boxes(flight, flight.actor.name, since)[:, None]
        lows, highs = np.swapaxes(regions, 0, 1)
        return bool(((lows <= boxes[:, :, 1]) & (highs >= boxes[:, :, 0])).all(axis=2).any())

    def _boxes(self, outcome: Outcome, node: Posable, since: float) -> Array:
        """Returns a box for each span between two of a node's keys."""
        output = outcome.outputs[node]
        first = max(output.frames.searchsorted(self._view.clock.frame(since)) - 1, 0)
        points = self._view.poses.locations(node, output)[first:]
        following = np.append(points[1:], points[-1:], axis=0)
        if (outcome.actor, node) not in self._sizes:
            self._sizes[outcome.actor, node] = self._size(outcome, node)
        size = self._sizes[outcome.actor, node]
        return np.stack([np.minimum(points, following) - size, np.maximum(points, following) + size], axis=1)

    def _size(self, outcome: Outcome, node: Posable) -> float:
        """Returns how far from a node's origin its geometry can touch or deflect anything."""
        actor = outcome.actor
        view = self._view
        if not actor.law.is_obstacle:
            return _LOOSE * actor.body(view).reach + actor.radius + actor.needs.margin
        parts = view.hierarchy.parts(node)
        (matrix,) = view.poses.at(node, np.array([actor.start]))
        reach = float(length(transform_vector(matrix, view.shapes.points(node, parts, actor.start))).max())
        own = parts - view.hierarchy.all_parts(parts.intersection(outcome.outputs) - {node})
        is_rigid = not view.poses.rest(node).moves and view.shapes.rigid(node, own)
        return reach + TOUCH if is_rigid else _LOOSE * reach


def _posed(outcome: Outcome) -> list[Posable]:
    return [node for node, output in outcome.outputs.items() if ROTATION in output.values]
