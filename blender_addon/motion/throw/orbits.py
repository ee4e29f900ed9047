"""Launches round one center, solved in the orbit's plane by the shooting method with Newton's method."""

from functools import partial
from typing import NamedTuple

import numpy as np

from ..core.gravity import Gravity
from ..flight.ballistics import fall
from ..numeric.vectors import Array, angle, argmin_by, dot, expand, length, normalize, perpendicular, reject
from ..tolerances import BLINK, TINY

# First guesses of a launch round a planet: outward and onward, in orbit speeds.
_GUESSES = (0.0, 1.0), (0.6, 0.6), (-0.25, 1.15), (1.2, 0.15), (0.3, 1.3)
_CURVED = 1.5  # Radians round a planet, past which a flat first guess is not enough.
_IN_LINE = 1e-3  # A target this near to the launch's vertical gives no direction, so the nose does.
_SWING = 0.05  # A hand that is slower than this is at rest.
_BEHIND = -0.1  # The cosine between a swing and a target's direction, below which the target is behind.
_ROUNDS = 14
_TRUST = 0.5  # The longest Newton step, in the speed plus an orbit's. A longer one may leap to another lap.
_NUDGE = 1e-5  # The change of speed for the Jacobian's finite differences.
_ARRIVED = 1e-5  # How near to its goal a flight has to come, as a fraction of the radius.
_STEPS = 16  # RK4 steps for each two radians of a flight.
_MOST_STEPS = 200  # The most steps that strong drag can ask for.


class Launches(NamedTuple):
    """Throws, each from its `origin` at its `time`."""

    origin: Array
    time: Array
    nose: Array
    drag: Array
    laps: Array
    gravity: Gravity
    swing: Array
    """The velocity of the hand that lets each go."""

    def take(self, rows: Array) -> "Launches":
        origin, time, nose, drag, laps = (column[rows] for column in self[:5])
        return Launches(origin, time, nose, drag, laps, self.gravity.take(rows), self.swing[rows])

    def fall(self, velocity: Array, step: Array, steps: int) -> tuple[Array, Array]:
        """Returns positions and velocities in the true field."""

        def pull(points: Array, seconds: Array) -> Array:
            return self.gravity.pulls(points, self.time + seconds)

        return fall(self.origin, velocity, pull, self.drag, step, steps)


def round_planet(launches: Launches, goal: Array, seconds: Array) -> tuple[Array, Array]:
    """Returns the velocities that arrive after `seconds`, and how near each comes to the center, or NaN.

    Each is solved on the unwrapped angle, from several first guesses.
    """
    _, time, nose, drag, laps, gravity, _ = launches
    before = gravity.centers(time)
    after = gravity.centers(time + seconds)
    here = launches.origin - before
    there = goal - after
    out = normalize(here, perpendicular(nose))
    aside = reject(there, out)
    # A lap follows the hand's motion over the planet, even if the target is just behind.
    swing = reject(launches.swing - (gravity.centers(time + BLINK) - before) / BLINK, out)
    swings = (laps != 0) & (length(swing) > _SWING)
    ahead = normalize(reject(np.where(swings[:, None], swing, nose), out), perpendicular(out))
    onward = np.where((length(aside) < _IN_LINE)[:, None], ahead, normalize(aside))
    sign = np.where(swings & (dot(onward, ahead) < _BEHIND), -1, 1) * np.where(laps < 0, -1, 1)
    laps = np.abs(laps)
    onward *= sign[:, None]
    sweep = angle(here, there) * sign + 2 * np.pi * laps

    radius = length(here)
    strength = gravity.strength(time)
    climb = (length(there) - radius) / seconds + np.where(sweep < 1, strength * seconds / 2, 0)
    flat = np.column_stack([climb, radius * sweep / seconds])
    curved = np.array(_GUESSES) * np.sqrt(strength * radius)[:, None, None]
    guesses = np.concatenate([flat[:, None], curved], axis=1)
    # A short throw is nearly flat, and only laps need every guess.
    row, guess = expand(np.select([laps > 0, sweep > _CURVED], [guesses.shape[1], 2], 1))
    problem = (column[row] for column in (radius, length(there), sweep, strength, drag, seconds))
    speeds, lowest = _shoot(guesses[row, guess], *problem)
    best = argmin_by(row, -np.nan_to_num(lowest, nan=-1.0).round(3))
    velocity = out * speeds[best, :1] + onward * speeds[best, 1:] + (after - before) / seconds[:, None]
    return velocity, lowest[best]


def _inward(pulls: Array, points: Array, _seconds: Array) -> Array:
    return points * (pulls / (np.abs(points) + TINY))


def _shoot(
    speeds: Array, radius: Array, far: Array, sweep: Array, strength: Array, drag: Array, seconds: Array
) -> tuple[Array, Array]:
    """Returns outward and onward speeds that end at radius `far` after `sweep`, and the least radius or NaN.

    The plane's points are complex numbers, which takes a third of the time of pairs.
    """
    lowest = np.full(len(speeds), np.nan)
    rows = np.arange(len(speeds))
    for_drag = np.ceil(np.minimum(2 * drag * seconds, _MOST_STEPS))
    steps = np.maximum(_STEPS * np.ceil(1 + sweep / 2), for_drag).astype(int)
    for _ in range(_ROUNDS):
        row = rows.repeat(3)
        positions, _ = fall(
            radius[row, None] + 0j,
            (speeds[rows] @ [[1], [1j]] + np.array([0, 1, 1j]) * _NUDGE).reshape(-1, 1),
            partial(_inward, -strength[row, None]),
            np.minimum(drag, 2 * steps / seconds)[row],
            (seconds / steps)[row],
            steps[rows].max(),
        )
        points = positions[..., 0]
        radii = np.abs(points)
        angles = np.zeros(points.shape)
        angles[:, 1:] = np.angle(points[:, 1:] * points[:, :-1].conj()).cumsum(axis=1)
        last = np.arange(len(row)), steps[row]
        ends = np.column_stack([radii[last] - far[row], (angles[last] - sweep[row]) * far[row]])
        ends = ends.reshape(-1, 3, 2)
        solved = length(ends[:, 0]) < _ARRIVED * (1 + far[rows])
        flown = np.arange(radii.shape[1]) <= steps[rows, None]
        lowest[rows[solved]] = np.where(flown, radii[::3], np.inf).min(axis=1)[solved]
        # The Jacobian is [[a, b], [c, d]], and Cramer's rule gives the step.
        a, c = (ends[:, 1] - ends[:, 0]).T / _NUDGE
        b, d = (ends[:, 2] - ends[:, 0]).T / _NUDGE
        x, y = ends[:, 0].T
        change = np.column_stack([b * y - d * x, c * x - a * y]) / (a * d - b * c + TINY)[:, None]
        most = _TRUST * (length(speeds[rows]) + np.sqrt(strength * radius)[rows])
        speeds[rows] += change * np.where(solved, 0, np.minimum(1, most / (length(change) + TINY)))[:, None]
        if not len(rows := rows[~solved]):
            break
    return speeds, lowest
