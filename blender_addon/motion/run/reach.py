"""A cheap test of whether a change to an obstacle's motion can reach a flight, by bounding boxes."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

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
    if old.outputs.keys() != new.outputs.keys():
        return False
    return old is new or all(keys.same_as(old.outputs[node]) for node, keys in new.outputs.items())


class Region(NamedTuple):
    """All points within `radius` of some boxes. `lows` and `highs` (N, 3) are their corners."""

    lows: Array
    highs: Array
    radius: float


class Reaches:
    """Finds the regions that actors stay inside."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._size = cache(self._measure)

    def bounds(self, outcomes: Iterable[Outcome], since: float) -> list[Region]:
        """Returns a region of one box for each node that the given outcomes pose, from a time on."""
        paths = (self._path(outcome, node, since) for outcome in outcomes for node in _posed(outcome))
        return [Region(path.lows.min(axis=0), path.highs.max(axis=0), path.radius) for path in paths]

    def meets(self, flight: Outcome, since: float, regions: list[Region]) -> bool:
        """Returns whether a flight comes into any of the given regions, from a time on."""
        if not (regions and flight.actor.name in flight.outputs):
            return False
        path = self._path(flight, flight.actor.name, since)
        lows, highs, radii = map(np.array, zip(*regions, strict=True))
        gaps = np.maximum(lows - path.highs[:, None], path.lows[:, None] - highs).clip(0)
        return bool((length(gaps) <= radii + path.radius).any())

    def _path(self, outcome: Outcome, node: Posable, since: float) -> Region:
        """Returns a region with a box for each span between two of a node's keys."""
        output = outcome.outputs[node]
        if node in self._view.poses.actual:  # Offsets may take it anywhere.
            return Region(np.zeros((1, 3)), np.zeros((1, 3)), np.inf)
        first = max(output.frames.searchsorted(self._view.clock.frame(since)) - 1, 0)
        points = self._view.poses.locations(node, output)[first:]
        following = np.append(points[1:], points[-1:], axis=0)
        radius = self._size(outcome.actor, node, frozenset(outcome.outputs))
        return Region(np.minimum(points, following), np.maximum(points, following), radius)

    def _measure(self, actor: AnyActor, node: Posable, posed: frozenset[Posable]) -> float:
        """Returns how far from a node's origin its geometry can touch or deflect anything."""
        view = self._view
        if not actor.is_obstacle:
            return _LOOSE * actor.body(view).reach + actor.radius + actor.needs.margin
        parts = view.hierarchy.parts(node)
        (matrix,) = view.poses.at(node, np.array([actor.start]))
        reach = float(length(transform_vector(matrix, view.shapes.points(node, parts, actor.start))).max())
        own = parts - view.hierarchy.all_parts((parts & posed) - {node})
        is_rigid = not view.poses.rest(node).moves and view.shapes.rigid(node, own)
        return reach + TOUCH if is_rigid else _LOOSE * reach


def _posed(outcome: Outcome) -> list[Posable]:
    return [node for node, output in outcome.outputs.items() if ROTATION in output.values]
