"""Launches round one center, solved in the plane of the orbit."""

from functools import partial
from typing import NamedTuple

import numpy as np

from ..core.gravity import Gravity
from ..flight.ballistics import fall
from ..numeric.vectors import Array, angle, argmin_by, dot, length, normalize, perpendicular, reject
from ..tolerances import BLINK, TINY

# First guesses of a launch round a planet: outward and onward, in orbit speeds.
_GUESSES = (0.0, 1.0), (0.6, 0.6), (-0.25, 1.15), (1.2, 0.15), (0.3, 1.3)
_CURVED = 1.5  # Radians round a planet, past which a flat first guess is not enough.
_IN_LINE = 1e-3  # A target this near to the launch's vertical gives no direction, so the nose does.
_SWING = 0.05  # A hand that is slower than this is at rest.
_BEHIND = -0.1  # The cosine between a swing and the way to a target that is behind it, and not just aside.
_SHOTS = 14  # Rounds of Newton's method.
_TRUST = 0.5  # Of its speed plus an orbit's. A longer step of that method may leap to another lap.
_NUDGE = 1e-5  # The change of speed by which it takes its slopes.
_ARRIVED = 1e-5  # How near it has to come, as a fraction of the radius.
_STEPS, _MOST_STEPS = 16, 200  # Of a flight in the plane: for each two radians, and for the sake of drag.


class Launches(NamedTuple):
    """Some throws, each from its `origin` at its `time`."""

    origin: Array
    time: Array
    nose: Array
    drag: Array
    laps: Array
    gravity: Gravity
    swing: Array
    """The velocity of the hand that lets each go."""

    def take(self, rows: Array) -> "Launches":
        origin, time, nose, drag, laps = (each[rows] for each in self[:5])
        return Launches(origin, time, nose, drag, laps, self.gravity.take(rows), self.swing[rows])

    def fall(self, velocity: Array, step: Array, steps: int) -> tuple[Array, Array]:
        """In the true field."""

        def pull(points: Array, seconds: Array) -> Array:
            return self.gravity.pulls(points, self.time + seconds)

        return fall(self.origin, velocity, pull, self.drag, step, steps)


def round_planet(aim: Launches, goal: Array, seconds: Array) -> tuple[Array, Array]:
    """The velocities that arrive after `seconds`, and how near each comes to the center, or NaN.

    It is solved on the unwrapped angle, from several first guesses.
    """
    before, after = aim.gravity.centers(aim.time), aim.gravity.centers(aim.time + seconds)
    here, there = aim.origin - before, goal - after
    out = normalize(here, perpendicular(aim.nose))
    aside = reject(there, out)
    coincide = length(aside) < _IN_LINE
    # A lap goes the way that the hand is moving over the planet, even if its target is just behind.
    swing = reject(aim.swing - (aim.gravity.centers(aim.time + BLINK) - before) / BLINK, out)
    swings = (aim.laps > 0) & (length(swing) > _SWING)
    ahead = normalize(reject(np.where(swings[:, None], swing, aim.nose), out), perpendicular(out))
    onward = np.where(coincide[:, None], ahead, normalize(aside))
    way = np.where(swings & (dot(onward, ahead) < _BEHIND), -1, 1)
    onward, sweep = onward * way[:, None], angle(here, there) * way + 2 * np.pi * aim.laps

    count, starts = len(seconds), len(_GUESSES) + 1
    radius, strength = length(here), aim.gravity.strength(aim.time)
    guesses = np.array(_GUESSES) * np.sqrt(strength * radius)[:, None, None]
    flat = np.column_stack(
        [
            (length(there) - radius) / seconds + strength * seconds / 2 * (sweep < 1),
            radius * sweep / seconds,
        ]
    )
    guesses = np.concatenate([flat[:, None], guesses], axis=1).reshape(-1, 2)
    # A short throw is nearly flat, and only laps need every guess.
    tried = (np.arange(starts) < np.where(aim.laps > 0, starts, 1 + (sweep > _CURVED))[:, None]).ravel()
    row, guesses = np.arange(count).repeat(starts)[tried], guesses[tried]
    problem = (array[row] for array in (radius, length(there), sweep, strength, aim.drag, seconds))
    speeds, lowest = _shoot(guesses, *problem)
    best = argmin_by(row, -np.nan_to_num(lowest, nan=-1.0).round(3))
    velocity = out * speeds[best, :1] + onward * speeds[best, 1:] + (after - before) / seconds[:, None]
    return velocity, lowest[best]


def _inward(pulls: Array, points: Array, _seconds: Array) -> Array:
    return points * (pulls / (np.abs(points) + TINY))


def _shoot(
    speeds: Array, radius: Array, far: Array, sweep: Array, strength: Array, drag: Array, seconds: Array
) -> tuple[Array, Array]:
    """Outward and onward speeds that end at radius `far` after `sweep`, and their least radius or NaN.

    The plane's points are complex numbers, which takes a third of the time of pairs.
    """
    lowest, rows = np.full(len(speeds), np.nan), np.arange(len(speeds))
    for_drag = np.ceil(np.minimum(2 * drag * seconds, _MOST_STEPS))
    steps = np.maximum(_STEPS * np.ceil(1 + sweep / 2), for_drag).astype(int)
    for _ in range(_SHOTS):
        row = rows.repeat(3)
        positions, _ = fall(
            radius[row, None] + 0j,
            (speeds[rows] @ [[1], [1j]] + np.array([0, 1, 1j]) * _NUDGE).reshape(-1, 1),
            partial(_inward, -strength[row, None]),
            np.minimum(drag, 2 * steps / seconds)[row],
            (seconds / steps)[row],
            steps[rows].max(),
        )
        radii, angles = np.abs(points := positions[..., 0]), np.zeros(positions.shape[:2])
        angles[:, 1:] = np.angle(points[:, 1:] * points[:, :-1].conj()).cumsum(axis=1)
        last = np.arange(len(row)), steps[row]
        ends = np.column_stack([radii[last] - far[row], (angles[last] - sweep[row]) * far[row]])
        ends = ends.reshape(-1, 3, 2)
        solved = length(ends[:, 0]) < _ARRIVED * (1 + far[rows])
        flown = np.arange(radii.shape[1]) <= steps[rows, None]
        lowest[rows[solved]] = np.where(flown, radii[::3], np.inf).min(axis=1)[solved]
        a, c = (ends[:, 1] - ends[:, 0]).T / _NUDGE
        b, d = (ends[:, 2] - ends[:, 0]).T / _NUDGE
        x, y = ends[:, 0].T
        change = np.column_stack([b * y - d * x, c * x - a * y]) / (a * d - b * c + TINY)[:, None]
        most = _TRUST * (length(speeds[rows]) + np.sqrt(strength * radius)[rows])
        speeds[rows] += change * (np.minimum(1, most / (length(change) + TINY)) * ~solved)[:, None]
        if not len(rows := rows[~solved]):
            break
    return speeds, lowest
