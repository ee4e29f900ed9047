"""Fits a disc to a cloud of points, such as those of a wheel."""

import math
from typing import NamedTuple

import numpy as np

from .vectors import Array, cross, length, normalize, reject

_ROUND = 1.15  # How far a disc's radii may differ. A box's corner is 1.41.
_BESIDE = 0.7  # Radii.
_DISTINCT = 0.05  # The part by which the spread along an axis of symmetry differs from that across it.
_ALIGNED = math.cos(math.radians(0.3))  # An axle that is off by less has only a valve or rounding to blame.


class Disc(NamedTuple):
    center: Array
    axle: Array
    radius: float
    half_width: float
    is_round: bool

    @property
    def is_pair(self) -> bool:
        """Whether it is as wide as two wheels on one axle, or a roller."""
        return self.half_width > self.radius

    def holds(self, points: Array) -> bool:
        """Returns whether all points are within the rim, and in the disc or just beside it, as a brake is."""
        offsets = points - self.center
        is_within = length(reject(offsets, self.axle)) <= self.radius
        return bool(
            (is_within & (np.abs(offsets @ self.axle) <= self.half_width + _BESIDE * self.radius)).all()
        )


def fit(points: Array, side: Array, up: Array, weights: Array | None = None) -> Disc:
    """Returns the disc whose axle is the points' axis of symmetry nearest to `side`, or else `side`."""
    center = np.average(points, axis=0, weights=weights)
    offsets = points - center
    spreads, axes = np.linalg.eigh(np.cov(offsets.T, aweights=weights, bias=True))
    nearest = int(np.abs(side @ axes).argmax())
    axle = axes[:, nearest] * np.sign(side @ axes[:, nearest])
    across = np.delete(spreads, nearest)
    differs = np.abs(across - spreads[nearest]).min()
    if differs <= max(_DISTINCT * across.max(), 2 * np.ptp(across)) or axle @ side > _ALIGNED:
        axle = side
    top = normalize(reject(up, axle))
    local = offsets @ np.array([axle, top, cross(axle, top)]).T
    half_width, high, long = (np.ptp(local, axis=0) / 2).tolist()
    middle = (local.min(axis=0) + local.max(axis=0)) / 2
    is_round = bool(length((local - middle)[:, 1:]).max() < _ROUND * min(high, long))
    radius = float(length(local[:, 1:]).max()) if is_round else high
    return Disc(center + axle * middle[0], axle, radius, half_width, is_round)
