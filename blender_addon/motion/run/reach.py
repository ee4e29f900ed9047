"""A cheap test of whether a change to an obstacle's motion can reach a flight, by bounding boxes."""

from collections.abc import Iterable

import numpy as np

from ..core.actor import AnyActor, Outcome
from ..core.notes import Reach
from ..core.view import View
from ..numeric.vectors import Array


class Reaches:
    """Makes boxes (N, 2, 3), each a low and a high corner, that an actor stays well inside."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._sizes: dict[AnyActor, float] = {}

    def boxes(self, outcome: Outcome, since: float) -> Array:
        """Returns a box for each span between two keys, from a time on. A salvo's model has none."""
        if not outcome.outputs:
            return np.zeros((0, 2, 3))
        node, output = next(iter(outcome.outputs.items()))
        first = max(output.frames.searchsorted(self._view.clock.frame(since)) - 1, 0)
        points = self._view.poses.locations(node, output)[first:]
        following = np.append(points[1:], points[-1:], axis=0)
        size = self._size(outcome)
        return np.stack([np.minimum(points, following) - size, np.maximum(points, following) + size], axis=1)

    def bounds(self, outcomes: Iterable[Outcome], since: float) -> list[Array]:
        """Returns one box round all the boxes of each outcome."""
        every = (self.boxes(outcome, since) for outcome in outcomes)
        return [np.array([boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)]) for boxes in every if len(boxes)]

    def meets(self, outcome: Outcome, since: float, regions: list[Array]) -> bool:
        """Returns whether an actor comes near any of the given boxes, from a time on."""
        if not regions:
            return False
        boxes = self.boxes(outcome, since)[:, None]
        lows, highs = np.swapaxes(regions, 0, 1)
        return bool(((lows <= boxes[:, :, 1]) & (highs >= boxes[:, :, 0])).all(axis=2).any())

    def _size(self, outcome: Outcome) -> float:
        actor = outcome.actor
        if actor not in self._sizes:
            gun = outcome.get(Reach)
            reach = gun.distance if gun and gun.distance else actor.body(self._view).reach
            self._sizes[actor] = 2 * reach + actor.radius + actor.needs.margin
        return self._sizes[actor]
