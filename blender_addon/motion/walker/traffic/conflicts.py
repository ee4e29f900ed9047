"""Where, along its lane, each walker would meet another's body or the lane that the other claims."""

from typing import NamedTuple

import numpy as np

from ...numeric.tables import take
from ...numeric.vectors import Array, argmin_by, dot
from .bodies import Bodies
from .footprints import sweep
from .lanes import Lanes

ALIKE = 0.8
"""The cosine within which two go the same way, or opposite ways."""


class Overlap(NamedTuple):
    """For each pair, the first leg of the other's claim that the walker's lane enters."""

    distance: Array
    """How far the walker has to go to enter it, or infinity."""
    along: Array
    """The cosine between the two ways there."""
    leg: Array


class Conflicts:
    """Has a row for each pair of walkers whose lanes come near, both ways round."""

    def __init__(self, bodies: Bodies, lanes: Lanes) -> None:
        self._bodies = bodies
        self.lanes = lanes
        count = len(bodies.berth)
        margins = (3 * bodies.berth + bodies.half_size[:, 0] / 2 + bodies.stride)[lanes.owner]
        swept = lanes.footprint.stretched(lanes.length)
        mine, theirs = bodies.near(lanes.owner, swept, margins, bodies.is_minded[lanes.owner])
        keys, pair = np.unique(lanes.owner[mine] * count + lanes.owner[theirs], return_inverse=True)
        self.walker, self.other = np.divmod(keys, count)
        self.reverse = keys.searchsorted(self.other * count + self.walker)
        """The row of each pair the other way round."""
        self.gaps = bodies.gaps(self.walker, self.other)
        self.is_apart = ~bodies.are_inside(
            self.walker, self.other, np.minimum(self.gaps, self.gaps[self.reverse])
        )
        kept = self.is_apart[pair]
        self._mine, self._theirs, self._pair = mine[kept], theirs[kept], pair[kept]

    def any(self, pairs: Array) -> Array:
        """Returns the walkers that have any of the pairs in a mask."""
        return np.bincount(self.walker[pairs], minlength=len(self._bodies.gap)) > 0

    def with_bodies(self) -> Overlap:
        """Returns where each walker would run into the other as that stands. One alongside is no matter."""
        lanes = self.lanes
        picks = np.flatnonzero(lanes.start[self._theirs] == 0)
        mine = self._mine[picks]
        owner = lanes.owner[mine]
        berth = self._bodies.berth[owner]
        is_beside = self.gaps[self._pair[picks]] < 2 * berth  # It is too late to keep a berth from that.
        mover = take(lanes.footprint, mine).widened(np.where(is_beside, 0, berth))
        body = take(self._bodies.footprints, lanes.owner[self._theirs[picks]])
        enters, leaves = sweep(mover, body)
        meets = (enters < leaves) & (leaves > 0) & (enters <= lanes.length[mine])
        meets &= (lanes.start[mine] > 0) | (enters > -berth)
        return self._first(picks, meets, enters, dot(mover.ahead, body.ahead))

    def with_claims(self, claimed: Array, margins: Array) -> Overlap:
        """Takes, for each pair, how much of its lane the other claims and how much wider that is."""
        lanes = self.lanes
        picks = np.flatnonzero(lanes.start[self._theirs] < claimed[self._pair])
        mine, theirs, pair = self._mine[picks], self._theirs[picks], self._pair[picks]
        claim = take(lanes.footprint, theirs).widened(margins[pair])
        claim = claim.stretched(np.minimum(lanes.length[theirs], claimed[pair] - lanes.start[theirs]))
        mover = take(lanes.footprint, mine)
        enters, leaves = sweep(mover, claim)
        meets = (enters < leaves) & (leaves > 0) & (enters <= lanes.length[mine])
        return self._first(picks, meets, enters, dot(mover.ahead, claim.ahead))

    def _first(self, picks: Array, meets: Array, enters: Array, along: Array) -> Overlap:
        picks = picks[meets]
        distances = self.lanes.start[self._mine[picks]] + np.maximum(enters[meets], 0)
        first = argmin_by(self._pair[picks], distances)
        count = len(self.walker)
        found = Overlap(np.full(count, np.inf), np.zeros(count), np.zeros(count, int))
        for column, values in zip(found, (distances, along[meets], self._theirs[picks]), strict=True):
            column[self._pair[picks[first]]] = values[first]
        return found
