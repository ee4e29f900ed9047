"""Falling under gravity and drag, and the launches that reach a given place."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..core.gravity import Gravity
from ..numeric.spline import Splines
from ..numeric.vectors import Array, angle, argmin_by, dot, length, normalize, perpendicular, reject
from ..tolerances import TINY

TICK = 1 / 40
"""Seconds. A fourth-order step this long keeps an orbit to well within a millimeter."""
_DRAG_STEP = 0.25  # Of the time in which drag stops a body: the longest step that is still exact enough.
_SLIGHT = 1e-4  # Drag times time, below which the closed form cancels and its series takes over.

_LONGEST = 120.0  # Seconds. No throw that is aimed by speed takes longer.
_LEAST_PULL, _LEAST_TIME = 1e-3, 0.1  # They keep that search's range finite and open with no gravity or gap.
_DURATIONS = np.geomspace(1e-3, 1, 40)  # Fractions of that range at which the speed is tried.
_ZOOM = np.linspace(0, 1, 11)  # The same, as the search closes in on the slowest throw, three times over.
_FALSE_POSITIONS, _SPEED_ERROR = 7, 1e-6  # At most so many rounds bring the speed within this fraction.
_UNREACHABLE = 1e9  # The speed of a throw that was not found.

# First guesses of a launch round a planet: outward and onward, in orbit speeds.
_GUESSES = (0.0, 1.0), (0.6, 0.6), (-0.25, 1.15), (1.2, 0.15), (0.3, 1.3)
_CURVED = 1.5  # Radians round a planet, past which a flat first guess is not enough.
_IN_LINE = 1e-3  # A target this near to the launch's vertical gives no direction, so the nose does.
_SHOTS, _REFINEMENTS = 14, 8  # Rounds of Newton's method: in the orbit's plane, and then on the true flight.
_TRUST = 0.5  # Of its speed plus an orbit's. A longer step of that method may leap to another lap.
_NUDGE, _TRUE_NUDGE = 1e-5, 1e-4  # The changes of speed by which each takes its slopes.
_ARRIVED = 1e-5  # How near each has to come: as a fraction of the radius, and as a length.
_SLOPELESS = 1e-5  # Of the steepest slope.
_STEPS, _MOST_STEPS = 16, 200  # Of a flight in the plane: for each two radians, and for the sake of drag.


def drift(drag: Array, seconds: Array) -> tuple[Array, Array]:
    """In even gravity, a body moves by `velocity * first + gravity * second`."""
    x = drag * seconds
    slight, safe = x < _SLIGHT, np.maximum(x, _SLIGHT)
    first = np.where(slight, 1 - x / 2 + x * x / 6, -np.expm1(-safe) / safe)
    return seconds * first, seconds**2 * np.where(slight, 0.5 - x / 6, (1 - first) / safe)


def fall_evenly(
    position: Array, velocity: Array, gravity: Array, drag: Array, seconds: Array
) -> tuple[Array, Array]:
    """Positions and velocities (B, N, 3) at `seconds` (B, N) after the launch."""
    first, second = (factor[..., None] for factor in drift(drag[:, None], seconds))
    position, velocity = position[:, None], velocity[:, None]
    velocities = velocity + (gravity - velocity * drag[:, None, None]) * first
    return position + velocity * first + gravity * second, velocities


def fall(
    position: Array,
    velocity: Array,
    pull: Callable[[Array, Array], Array],
    drag: Array,
    step: Array,
    steps: int,
) -> tuple[Array, Array]:
    """The same in any field, `pull(positions, seconds)`, by Runge and Kutta's fourth-order method."""
    positions, velocities = [position], [velocity]
    dt, drag = step[:, None], drag[:, None]
    for tick in range(steps):
        a1 = pull(position, step * tick) - drag * velocity
        v2 = velocity + a1 * dt / 2
        a2 = pull(position + velocity * dt / 2, step * (tick + 0.5)) - drag * v2
        v3 = velocity + a2 * dt / 2
        a3 = pull(position + v2 * dt / 2, step * (tick + 0.5)) - drag * v3
        v4 = velocity + a3 * dt
        a4 = pull(position + v3 * dt, step * (tick + 1)) - drag * v4
        positions.append(position := position + (velocity + 2 * (v2 + v3) + v4) * dt / 6)
        velocities.append(velocity := velocity + (a1 + 2 * (a2 + a3) + a4) * dt / 6)
    return np.stack(positions, axis=1), np.stack(velocities, axis=1)


def orbit(strength: float, radius: float) -> tuple[float, float]:
    """The speed and period of a circle round a planet."""
    speed = float(np.sqrt(strength * radius))
    return speed, 2 * np.pi * radius / speed if speed else np.inf


def ticks(drag: Array) -> Array:
    """A step that is short beside the time in which drag stops a body."""
    return np.minimum(TICK, _DRAG_STEP / np.maximum(drag, TINY))


@dataclass(frozen=True, eq=False)
class Aim:
    """Some throws, each from its `origin` at its `time` to row `goal` of `goals`, plus its `offset`."""

    origin: Array
    time: Array
    nose: Array
    drag: Array
    laps: Array
    gravity: Gravity
    goals: Splines
    goal: Array
    offset: Array

    def take(self, rows: Array) -> "Aim":
        origin, time, nose, drag, laps = (
            f[rows] for f in (self.origin, self.time, self.nose, self.drag, self.laps)
        )
        gravity = self.gravity.take(rows)
        return Aim(origin, time, nose, drag, laps, gravity, self.goals, self.goal[rows], self.offset[rows])

    def by_time(self, seconds: Array, exactly: bool = True) -> tuple[Array, Array]:
        """The velocities that arrive after `seconds`, and how near each comes to its planet's center.

        That is NaN where none was found. `exactly` also allows for a planet that accelerates.
        """
        goal = self.goals.at(self.goal, self.time + seconds) + self.offset
        first, second = drift(self.drag, seconds)
        velocity = (goal - self.origin - self.gravity.even * second[:, None]) / first[:, None]
        lowest = np.full(len(seconds), np.inf)
        rows = np.flatnonzero(self.gravity.planetary)
        if len(rows):
            some = self.take(rows)
            velocity[rows], lowest[rows] = some._round_planet(goal[rows], seconds[rows])
        if exactly and len(rows := rows[lowest[rows] > 0]):
            velocity[rows] = self.take(rows)._refine(velocity[rows], goal[rows], seconds[rows])
        return velocity, lowest

    def _round_planet(self, goal: Array, seconds: Array) -> tuple[Array, Array]:
        """Solved in the plane of the orbit, on the unwrapped angle, from several first guesses."""
        before, after = self.gravity.centers(self.time), self.gravity.centers(self.time + seconds)
        here, there = self.origin - before, goal - after
        out = normalize(here, perpendicular(self.nose))
        aside = reject(there, out)
        coincide = length(aside) < _IN_LINE
        onward = np.where(
            coincide[:, None], normalize(reject(self.nose, out), perpendicular(out)), normalize(aside)
        )
        sweep = angle(here, there) + 2 * np.pi * self.laps

        count, starts = len(seconds), len(_GUESSES) + 1
        radius, strength = length(here), self.gravity.strength
        guesses = np.array(_GUESSES) * np.sqrt(strength * radius)[:, None, None]
        flat = np.column_stack(
            [
                (length(there) - radius) / seconds + strength * seconds / 2 * (sweep < 1),
                radius * sweep / seconds,
            ]
        )
        guesses = np.concatenate([flat[:, None], guesses], axis=1).reshape(-1, 2)
        # A short throw is nearly flat, and only laps need every guess.
        tried = (np.arange(starts) < np.where(self.laps > 0, starts, 1 + (sweep > _CURVED))[:, None]).ravel()
        row, guesses = np.arange(count).repeat(starts)[tried], guesses[tried]
        problem = (array[row] for array in (radius, length(there), sweep, strength, self.drag, seconds))
        speeds, lowest = _shoot(guesses, *problem)
        best = argmin_by(row, -np.nan_to_num(lowest, nan=-1.0).round(3))
        velocity = out * speeds[best, :1] + onward * speeds[best, 1:] + (after - before) / seconds[:, None]
        return velocity, lowest[best]

    def _refine(self, velocity: Array, goal: Array, seconds: Array) -> Array:
        """Newton's method on the very flight that will be flown."""
        row = np.arange(len(seconds)).repeat(4)
        gravity, nudges = self.gravity.take(row), np.tile(np.eye(4, 3, -1) * _TRUE_NUDGE, (len(seconds), 1))
        steps = np.ceil(seconds / ticks(self.drag)).astype(int)
        best, error = velocity, np.full(len(seconds), np.inf)
        for _ in range(_REFINEMENTS):
            positions, _ = fall(
                self.origin[row],
                velocity[row] + nudges,
                lambda points, since: gravity.pulls(points, self.time[row] + since),
                self.drag[row],
                (seconds / steps)[row],
                steps.max(),
            )
            ends = positions[np.arange(len(row)), steps[row]].reshape(-1, 4, 3)
            miss = goal - ends[:, 0]
            better = (length(miss) < error) & (error > _ARRIVED)
            best, error = np.where(better[:, None], velocity, best), np.where(better, length(miss), error)
            if not (better & (error > _ARRIVED)).any():
                break
            slopes = (ends[:, 1:] - ends[:, :1]).swapaxes(1, 2) / _TRUE_NUDGE
            # After a half or whole turn, all planes lead to the same place, so one direction has no slope.
            velocity = best + np.einsum("bij,bj->bi", np.linalg.pinv(slopes, _SLOPELESS), miss)
        return best

    def _longest(self, speed: Array) -> Array:
        """A time in which even a slow throw, or one straight up, has come to its target."""
        distance = length(self.goals.at(self.goal, self.time) - self.origin)
        pull = np.maximum(self.gravity.strength, _LEAST_PULL)
        seconds = 3 * speed / pull + 3 * np.sqrt(distance / pull) + distance * self.drag / pull
        return np.minimum(seconds, _LONGEST) + _LEAST_TIME

    def by_speed(self, speed: Array, high: Array) -> tuple[Array, Array]:
        """How long the throws at `speed` take, and the least speed that reaches, where they fall short.

        A throw that falls short gets the time of that slowest one. Elsewhere the least speed is NaN.
        """
        count, tries = len(speed), len(_DURATIONS)
        each, many = np.arange(count), self.take(np.arange(count).repeat(tries))
        seconds = self._longest(speed)[:, None] * _DURATIONS
        excess = many._speeds(seconds.ravel()).reshape(count, tries) - speed[:, None]
        # The slowest throw may be in reach where no try is, so it joins the tries.
        dip = np.clip(excess.argmin(axis=1), 1, tries - 2)
        if len(short := np.flatnonzero((excess > 0).all(axis=1))):
            around = (seconds[short, dip[short] + side] for side in (-1, 1))
            seconds[short, dip[short]], least_speed = self.take(short)._slowest(*around)
            excess[short, dip[short]] = least_speed - speed[short]

        reaches = excess <= 0
        first = reaches.argmax(axis=1)
        beyond = ~reaches & (np.arange(tries) > first[:, None])
        lobs = high & beyond.any(axis=1)
        after = np.maximum(np.where(lobs, beyond.argmax(axis=1), first), 1)
        low, up = seconds[each, after - 1], seconds[each, after]
        under, over = excess[each, after - 1], excess[each, after]
        for _ in range(_FALSE_POSITIONS):  # False position, with the Illinois halving.
            if (np.abs(over) < _SPEED_ERROR * speed).all():
                break
            guess = up - (up - low) * np.clip(over / np.where(over == under, np.inf, over - under), 0, 1)
            value = self._speeds(guess) - speed
            crossed = (value < 0) != (over < 0)
            low, under = np.where(crossed, up, low), np.where(crossed, over, under / 2)
            up, over = guess, value
        able = reaches.any(axis=1)
        return np.where(able, up, seconds[each, dip]), np.where(able, np.nan, excess[each, dip] + speed)

    def _slowest(self, low: Array, high: Array) -> tuple[Array, Array]:
        each, fractions = np.arange(len(low)), _ZOOM
        many = self.take(each.repeat(len(fractions)))
        for _ in range(3):
            seconds = low[:, None] + (high - low)[:, None] * fractions
            speeds = many._speeds(seconds.ravel()).reshape(seconds.shape)
            best = speeds.argmin(axis=1)
            low = seconds[each, np.maximum(best - 1, 0)]
            high = seconds[each, np.minimum(best + 1, len(fractions) - 1)]
        return seconds[each, best], speeds[each, best]

    def _speeds(self, seconds: Array) -> Array:
        velocity, lowest = self.by_time(seconds, exactly=False)
        return np.where(np.isnan(lowest), _UNREACHABLE, length(velocity))


def _inward(pulls: Array, points: Array, _seconds: Array) -> Array:
    return points * (pulls / np.sqrt(dot(points, points) + TINY)[:, None])


def _shoot(
    speeds: Array, radius: Array, far: Array, sweep: Array, strength: Array, drag: Array, seconds: Array
) -> tuple[Array, Array]:
    """Outward and onward speeds that end at radius `far` after `sweep`, and their least radius or NaN."""
    lowest, rows = np.full(len(speeds), np.nan), np.arange(len(speeds))
    for_drag = np.ceil(np.minimum(2 * drag * seconds, _MOST_STEPS))
    steps = np.maximum(_STEPS * np.ceil(1 + sweep / 2), for_drag).astype(int)
    for _ in range(_SHOTS):
        row = rows.repeat(3)
        positions, _ = fall(
            np.column_stack([radius[row], np.zeros(len(row))]),
            speeds[row] + np.tile(np.eye(3, 2, -1) * _NUDGE, (len(rows), 1)),
            partial(_inward, -strength[row, None]),
            np.minimum(drag, 2 * steps / seconds)[row],
            (seconds / steps)[row],
            steps[rows].max(),
        )
        radii, angles = length(positions), np.unwrap(np.arctan2(positions[..., 1], positions[..., 0]))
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
