"""Finds keys for a curve that is known only by its values, by adaptive subdivision."""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...motion.numeric.vectors import Array
from ...motion.tolerances import KEY_GAP
from ..animation import keys

Curve = Callable[[Array], Array]
"""Returns a value for each frame. At a jump it has the later value."""

JUMP = 1.1 * KEY_GAP
"""The frames between the two keys of a jump."""
_PROBES = 5  # For each frame of a segment.
_SHORT = 0.25  # Frames. A segment this short that no cubic fits has a corner.
_ABRUPT = 4  # A curve jumps if it changes this many times as much as it did just before.
_HANDLES = np.array([[-5, 18, -9, 2], [2, -9, 18, -5]]) / 6  # From a cubic's ends and thirds to its handles.


class _Segment(NamedTuple):
    since: float
    interpolation: int
    handles: tuple[float, float] = 0.0, 0.0


def probes(since: float, until: float) -> Array:
    """Returns the frames on which a segment is compared with a curve, from its start to its end.

    They are Chebyshev's points, which crowd toward the ends, so that a corner cannot hide there.
    """
    turns = np.linspace(0, np.pi, _PROBES * max(math.ceil(until - since), 4))
    return since + (until - since) * (1 - np.cos(turns)) / 2


def traced(curve: Curve, knots: Array, tolerance: float) -> Array:
    """Returns keys that follow a curve from the first knot to the last, with one on each knot."""
    segments = [each for span in pairwise(knots.tolist()) for each in _segments(curve, *span, tolerance)]
    frames = np.array([*(segment.since for segment in segments), knots[-1]])
    points = keys.generated(frames, curve(frames), keys.LINEAR)
    points["interpolation"][:-1] = [segment.interpolation for segment in segments]
    rows = np.flatnonzero(points["interpolation"] == keys.BEZIER)
    _, before, after = keys.control_frames(frames)
    leaving, arriving = np.array([segment.handles for segment in segments])[rows].T
    points["handle_right"][rows] = np.column_stack([after[rows], leaving])
    points["handle_left"][rows + 1] = np.column_stack([before[rows + 1], arriving])
    points["handle_right_type"][rows] = points["handle_left_type"][rows + 1] = keys.FREE
    return points


def _segments(curve: Curve, since: float, until: float, tolerance: float) -> Iterator[_Segment]:
    """Yields the simplest segment that fits, or else those of both halves."""
    frames = probes(since, until)
    values = curve(frames)
    earlier, early, late = curve(np.maximum(until - JUMP * np.array([2, 1, 0.5]), since))
    jumps = abs(values[-1] - late) > _ABRUPT * (abs(early - earlier) + abs(late - early) + tolerance)
    done = (frames - since) / (until - since)
    left = 1 - done
    if np.abs(left * values[0] + done * values[-1] - values).max() <= tolerance:
        yield _Segment(since, keys.LINEAR)
    elif jumps and np.ptp([*values[frames < until - JUMP], values[0], early]) <= tolerance:
        yield _Segment(since, keys.CONSTANT)
    elif until - since < 2 * JUMP:
        yield _Segment(since, keys.LINEAR)
    elif jumps:
        yield from _segments(curve, since, until - JUMP, tolerance)
        yield _Segment(until - JUMP, keys.CONSTANT)
    else:
        first, second = _HANDLES @ curve(np.linspace(since, until, 4))
        cubic = left**3 * values[0] + 3 * left * done * (left * first + done * second) + done**3 * values[-1]
        if np.abs(cubic - values).max() <= tolerance:
            yield _Segment(since, keys.BEZIER, (first, second))
            return
        middle = _middle(curve, since, until)
        yield from _segments(curve, since, middle, tolerance)
        yield from _segments(curve, middle, until, tolerance)


def _middle(curve: Curve, since: float, until: float) -> float:
    """Returns where to cut a segment: on a whole frame if it can, and at its corner if it is short."""
    middle = (since + until) / 2
    if since + JUMP < round(middle) < until - JUMP:
        return round(middle)
    if until - since > _SHORT:
        return middle
    frames = np.linspace(since, until, round(_SHORT / JUMP * 20))
    values = curve(frames)
    corner = frames[np.abs(values - np.linspace(values[0], values[-1], len(values))).argmax()]
    return float(np.clip(corner, since + JUMP, until - JUMP))
