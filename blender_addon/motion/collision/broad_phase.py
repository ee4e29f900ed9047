"""The broad phase: an AABB tree over boxes in space and time, which many queries descend at once.

The boxes are sorted along a Morton curve, and each run of eight becomes a node of the next level up.
"""

import numpy as np

from ..numeric.vectors import Array

_FAN = 8  # Children of a node. A wide tree takes few passes of NumPy.
_BOUNDS = 8  # The numbers in a box: the low and the high of x, y, z and time.
_ALL_EIGHT = np.uint64(0x0101010101010101)  # Eight true comparisons, read as one number.
_MORTON_BITS = 10  # Bits of a Morton code for each axis.
_MORTON_CELLS = 1 << _MORTON_BITS
_INTERLEAVED = sum(((np.arange(_MORTON_CELLS) >> bit) & 1) << (3 * bit) for bit in range(_MORTON_BITS))


class AabbTree:
    """A tree of labeled boxes, given by their low and high corners (N, 4): x, y, z and time."""

    def __init__(self, low: Array, high: Array, labels: Array) -> None:
        order = _morton_order(low[:, :3] + high[:, :3])
        self._labels = labels[order]
        self._levels: list[Array] = []
        # With the high corner negated, overlap is eight comparisons that all go the same way.
        nodes = np.hstack([low, -high])[order]
        while len(nodes) > 1:
            filler = np.full((-len(nodes) % _FAN, _BOUNDS), np.nan)
            self._levels.insert(0, np.vstack([nodes, filler]).reshape(-1, _FAN, _BOUNDS))
            nodes = np.fmin.reduce(self._levels[0], axis=1)
        self._root = nodes

    def overlapping(self, low: Array, high: Array) -> tuple[Array, Array]:
        """Returns the index of each given box beside the label of each box of the tree that it overlaps."""
        asked = np.concatenate([high, -low], axis=1)
        query, node = _meeting(self._root, asked)
        for level in self._levels:
            row, child = _meeting(level.take(node, axis=0), asked.take(query, axis=0))
            query = query[row]
            node = node[row] * _FAN + child
        return query, self._labels[node]


def meet(boxes: Array, others: Array) -> Array:
    """Returns which boxes overlap. `boxes` are (low, -high), and `others` are (high, -low)."""
    return (boxes <= others).view(np.uint64)[..., 0] == _ALL_EIGHT


def _meeting(children: Array, asked: Array) -> tuple[Array, ...]:
    return np.nonzero(meet(children, asked[:, None]))


def _morton_order(points: Array) -> Array:
    """Returns an order in which neighbors in the list are mostly neighbors in space."""
    if len(points) <= _FAN:
        return np.arange(len(points))
    points = points - points.min(axis=0)
    codes = np.take(_INTERLEAVED, (points * ((_MORTON_CELLS - 1) / max(points.max(), 1))).astype(int))
    return np.argsort(codes @ np.array([1, 2, 4]), kind="stable")
