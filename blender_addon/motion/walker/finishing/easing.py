"""Smooths how a finished walk turns round edges and between planets, with no lag."""

import numpy as np

from ...numeric.quaternions import basis, from_matrix, from_rotation_vector, rotate, rotation_between
from ...numeric.spline import smoothed
from ...numeric.vectors import Array, angle, length, normalize, smoothstep
from ..controller.upright import WIDEST_TURN

_EASE = 0.35  # Seconds to either side of an edge. At any speed, a right angle takes under 11° in 1/24 s.


def ease(times: Array, feet: Array, directions: Array, is_aloft: Array, waist: float) -> None:
    """Changes `feet` and `directions` in place. The directions are ahead, up and the top, for each time."""
    flips = np.flatnonzero(angle(directions[:-1, 1], directions[1:, 1]) > WIDEST_TURN) + 1
    for rows in np.split(np.arange(len(times)), flips):
        up = directions[rows, 1]
        correction = rotation_between(up, smoothed(times[rows], up, _EASE))
        directions[rows] = rotate(correction[:, None], directions[rows])
    grounded = np.union1d(np.flatnonzero(~is_aloft), [0, len(times) - 1])
    for flip in flips.tolist():
        # The somersault is spread over the whole leap, so that the walker lands on its feet.
        leaves, lands = grounded[grounded.searchsorted(flip) + np.array([-1, 0])]
        rows = np.arange(leaves, lands + 1)
        before, after = basis(*directions[flip - 1 : flip + 1, :2].swapaxes(0, 1))
        turn = from_matrix(after @ before.T)
        turn = normalize(turn[1:]) * 2 * np.arctan2(length(turn[1:]), abs(turn[0])) * np.copysign(1, turn[0])
        parts = smoothstep((times[rows] - times[leaves]) / (times[lands] - times[leaves]))
        parts[rows >= flip] -= 1  # These samples have made the whole turn already.
        feet[rows] += directions[rows, 1] * waist
        directions[rows] = rotate(from_rotation_vector(turn * parts[:, None])[:, None], directions[rows])
        feet[rows] -= directions[rows, 1] * waist
