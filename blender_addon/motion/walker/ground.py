"""The ray that a walker stands on."""

from collections.abc import Sequence

import numpy as np

from ..collision.world import Masks, RayHits, World
from ..numeric.vectors import ASKEW, Array, dot, reject
from ..tolerances import FAR

_OFF_CENTER = 3e-5 * ASKEW  # A ray aimed exactly at a vertex, as at a pole, can slip through.


class Ground:
    def __init__(self, world: World, masks: Masks) -> None:
        self._world, self._masks = world, masks

    def probe(
        self, rows: Array, feet: Array, up: Array, above: Array, below: Array, times: Array
    ) -> tuple[RayHits, Array]:
        """The ground between two heights over some feet, and its height. Its normal faces `up`."""
        feet = feet + reject(_OFF_CENTER, up)
        ray = feet + up * above[:, None], feet - up * below[:, None]
        hits = self._world.ray_cast(*ray, times, self._masks.take(rows))
        found, sides = hits.collider >= 0, np.where(dot(hits.normal, up) < 0, -1, 1)
        hits.normal[:] = np.where(found[:, None], hits.normal * sides[:, None], up)
        return hits, np.where(found, above - np.minimum(hits.fraction, 1) * (above + below), -np.inf)

    def first(
        self,
        feet: Array,
        up: Array,
        above: Array,
        below: Array,
        times: Array,
        planets: Sequence[frozenset[str]],
    ) -> tuple[RayHits, Array]:
        """The same for all at their start, where one may be buried in the parts of its planet."""
        hits, height = self.probe(np.arange(len(feet)), feet, up, above, below, times)
        for row in np.flatnonzero(hits.collider < 0).tolist():
            if planets[row]:
                one = np.array([row])
                outer, rise = self.probe(one, feet[one], -up[one], -above[one], np.array([FAR]), times[one])
                if outer.collider[0] >= 0 and self._world.name(outer.collider[0]) in planets[row]:
                    hits.collider[row], height[row] = outer.collider[0], -rise[0]
        return hits, height
