"""Dubins paths of an arc, a straight line and an arc, in the plane."""

import math
from itertools import product

_ROUNDING = 1e-4  # Radians. An arc that is this near to a whole turn is none.

Arc = tuple[float, float]
"""A curvature, which is positive to the left, and a length."""


def shortest(ahead: float, left: float, turn: float, radius: float) -> list[Arc]:
    """Returns the shortest such path to a place that is `ahead` and to the `left`, and a heading there."""
    paths = []
    for first, last in product((1, -1), repeat=2):
        # The line between the two circles' centers is the straight part, plus an offset square to that.
        x = ahead - last * radius * math.sin(turn)
        y = left + last * radius * math.cos(turn) - first * radius
        offset = (last - first) * radius
        if (squared := x * x + y * y - offset * offset) >= 0:
            heading = math.atan2(y, x) - math.atan2(offset, math.sqrt(squared))
            before, after = (radius * _wrapped(angle) for angle in (first * heading, last * (turn - heading)))
            paths.append([(first / radius, before), (0.0, math.sqrt(squared)), (last / radius, after)])
    return min(paths, key=length)


def length(path: list[Arc]) -> float:
    return sum(distance for _, distance in path)


def _wrapped(angle: float) -> float:
    return max((angle + _ROUNDING) % math.tau - _ROUNDING, 0)
