"""The launch velocities that reach a target: after a time, at a speed, or over an apex.

A time gives the velocity directly. The time for a speed or an apex is a root, which is found by regula falsi
with the Illinois rule, and polished by the secant method in an irregular field.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..flight.ballistics import fall_factors, fall_uniform
from ..numeric.spline import Splines
from ..numeric.vectors import ZERO, Array, dot, length, normalize
from ..tolerances import TINY
from ..work import Work
from .orbits import Launches, round_planet
from .shooting import best_of, flown, refine

_LONGEST = 120.0  # Seconds. No longer flight time is searched.
_LEAST_PULL = 1e-3  # Keeps the range of that search finite without gravity.
_LEAST_TIME = 0.1  # Seconds that keep the range open when the target is at the launch.
_DURATIONS = np.geomspace(1e-3, 1, 40)  # The fractions of the range at which the speed is tried.
_ALONG = np.linspace(0, 1, 200)  # The fractions of a flight at which its top is sought, if gravity changes.
_ZOOM = np.linspace(0, 1, 11)  # The fractions of a bracket that are tried in search of the slowest throw.
_FALSE_POSITIONS = 7  # The most rounds of regula falsi.
_ERROR = 1e-6  # The relative error of a speed or an apex at which those rounds stop.
_UNREACHABLE = 1e9  # The speed of a throw that was not found.
_ALIKE = 0.9  # The cosine between the pulls at a throw's two ends, above which its field is nearly uniform.
_LENGTHENINGS = 16  # How often a flight time may grow by half, to bracket an apex.
_SECANT_STEPS = 5
_SECANT_ERROR = 2e-3  # The relative error at which the secant method stops.
_WIDEST = 0.3  # The longest secant step, as a fraction of the flight time.


@dataclass(frozen=True, eq=False)
class Aim:
    """Launches that each aim at row `goal` of `goals`, plus an `offset`."""

    launches: Launches
    goals: Splines
    goal: Array
    offset: Array

    def take(self, rows: Array) -> "Aim":
        return Aim(self.launches.take(rows), self.goals, self.goal[rows], self.offset[rows])

    def _goals(self, seconds: Array) -> Array:
        return self.goals.at(self.goal, self.launches.time + seconds) + self.offset

    def _in_uniform_field(self, goal: Array, pull: Array, seconds: Array) -> Array:
        first, second = fall_factors(self.launches.drag, seconds)
        return (goal - self.launches.origin - pull * second[:, None]) / first[:, None]

    def roughly(self, seconds: Array) -> tuple[Array, Array]:
        """Returns the velocities that arrive after `seconds`, and how near each comes to its planet's center.

        That distance is NaN where no velocity was found. A field is taken as uniform, or as pulling toward a
        center that moves steadily.
        """
        origin, time, _, drag, laps, gravity, _ = self.launches
        goal = self._goals(seconds)
        pull = gravity.uniform.at(time)
        is_central = gravity.planetary
        if gravity.is_irregular.any():
            first = gravity.pulls(origin, time)
            last = gravity.pulls(goal, time + seconds)
            pull = (2 * first + last) / 3
            is_round = dot(first, gravity.centers(time) - origin) > 0
            is_round &= gravity.at(goal, time + seconds).home == gravity.home
            is_uniform = gravity.by_surface & (dot(normalize(first), normalize(last)) > _ALIKE) & (laps == 0)
            is_central = is_central & is_round & ~is_uniform
        velocity = self._in_uniform_field(goal, pull, seconds)
        if gravity.uniform.varies:
            fallen = fall_uniform(0 * goal, 0 * goal, gravity.uniform, time, drag, seconds[:, None])[0][:, 0]
            exact = self._in_uniform_field(goal - fallen, ZERO, seconds)
            velocity = np.where(gravity.planetary[:, None], velocity, exact)
        lowest = np.full(len(seconds), np.inf)
        if len(rows := np.flatnonzero(is_central)):
            velocity[rows], lowest[rows] = round_planet(self.launches.take(rows), goal[rows], seconds[rows])
        return velocity, lowest

    def by_time(self, seconds: Array) -> Work[Array]:
        """Returns the velocities that arrive after `seconds` in the true field."""
        launches = self.launches
        gravity = launches.gravity
        velocity, lowest = self.roughly(seconds)
        goal = self._goals(seconds)
        is_vague = gravity.is_irregular & (launches.laps == 0)
        if len(rows := np.flatnonzero(gravity.planetary & (lowest > 0) & ~is_vague)):
            velocity[rows] = yield from refine(launches.take(rows), velocity[rows], goal[rows], seconds[rows])
        if len(rows := np.flatnonzero(is_vague)):
            lobbed = self._in_uniform_field(goal, gravity.pulls(launches.origin, launches.time), seconds)
            guesses = np.stack([velocity, lobbed], axis=1)[rows]
            velocity[rows] = yield from best_of(launches.take(rows), guesses, goal[rows], seconds[rows])
        return velocity

    def tuned(self, seconds: Array, wanted: Array, measure: Callable[[Array, Array], Array]) -> Work[Array]:
        """Returns the velocities at which `measure(velocity, seconds)` is as wanted, given rough times."""
        velocity = yield from self.by_time(seconds)
        rows = np.flatnonzero(self.launches.gravity.is_irregular)
        if not len(rows):
            return velocity
        seconds = seconds.copy()
        excess = measure(velocity, seconds) - wanted
        step = seconds * _SECANT_ERROR * _SECANT_STEPS
        for _ in range(_SECANT_STEPS):
            if not len(rows := rows[np.abs(excess[rows]) > _SECANT_ERROR * wanted[rows]]):
                break
            tried_seconds = seconds + step
            tried = velocity.copy()
            tried[rows] = yield from self.take(rows).by_time(tried_seconds[rows])
            tried_excess = measure(tried, tried_seconds) - wanted
            slope = (tried_excess - excess) / step
            better = rows[np.abs(tried_excess[rows]) < np.abs(excess[rows])]
            seconds[better] = tried_seconds[better]
            excess[better] = tried_excess[better]
            velocity[better] = tried[better]
            step[rows] = np.clip(-excess / (slope + TINY), -_WIDEST * seconds, _WIDEST * seconds)[rows] + TINY
        return velocity

    def _apexes(self, velocity: Array, seconds: Array, hit: Array) -> Array:
        """Returns how far flights rise above their higher ends. `hit` is the height at contact, or NaN."""
        origin, time, _, drag, _, gravity, _ = self.launches
        if gravity.planetary.any():
            knots = flown(self.launches, velocity, seconds)
            steps = (length(knots - knots[:, -1:]) > 0).sum(axis=1).clip(1)
            fractions = np.minimum(np.arange(knots.shape[1]) / steps[:, None], 1)
            times = time[:, None] + seconds[:, None] * fractions
        elif gravity.uniform.varies:
            knots, _ = fall_uniform(origin, velocity, gravity.uniform, time, drag, seconds[:, None] * _ALONG)
            times = time[:, None].repeat(len(_ALONG), axis=1)  # Up is as it was at the launch.
        else:
            pull = np.maximum(gravity.strength(time), TINY)
            climb = np.maximum(dot(velocity, gravity.ups(origin, time)), 0) / pull
            times = np.minimum(np.log1p(climb * (drag + TINY)) / (drag + TINY), seconds)[:, None]
            knots, _ = fall_uniform(origin, velocity, gravity.uniform, time, drag, times)
        at_knots = gravity.take(np.arange(len(time)).repeat(times.shape[1]))
        top = at_knots.heights(knots.reshape(-1, 3), times.ravel()).reshape(times.shape).max(axis=1)
        end = np.where(np.isnan(hit), gravity.heights(self._goals(seconds), time + seconds), hit)
        return top - np.maximum(gravity.heights(origin, time), end)

    def by_apex(self, apex: Array, hit: Array) -> Work[Array]:
        """Returns the velocities whose arcs rise by `apex` above their higher ends."""

        def excess(seconds: Array) -> Array:
            """Compares square roots of heights, which are nearly linear in the time."""
            return np.sqrt(self._apexes(self.roughly(seconds)[0], seconds, hit).clip(0)) - np.sqrt(apex)

        high = 2 * np.sqrt(2 * apex / self.launches.gravity.strength(self.launches.time))
        low = high * _DURATIONS[0]
        at_low = -np.sqrt(apex)
        for _ in range(_LENGTHENINGS):
            yield None
            at_high = excess(high)
            is_short = (at_high < 0) & (high < _LONGEST)
            if not is_short.any():
                break
            low = np.where(is_short, high, low)
            at_low = np.where(is_short, at_high, at_low)
            high = np.where(is_short, high * 1.5, high)
        rounds = 2 * _FALSE_POSITIONS  # The excess is flat while the arc only climbs, which slows the search.
        seconds = _regula_falsi(excess, [(low, at_low), (high, at_high)], _ERROR * np.sqrt(apex), rounds)
        return (yield from self.tuned(seconds, apex, partial(self._apexes, hit=hit)))

    def _longest(self, speed: Array) -> Array:
        """Returns a time in which even a slow throw, or one straight up, has come to its target."""
        origin, time, _, drag, _, gravity, _ = self.launches
        distance = length(self.goals.at(self.goal, time) - origin)
        pull = np.maximum(gravity.strength(time), _LEAST_PULL)
        seconds = 3 * speed / pull + 3 * np.sqrt(distance / pull) + distance * drag / pull
        return np.minimum(seconds, _LONGEST) + _LEAST_TIME

    def by_speed(self, speed: Array, high: Array) -> tuple[Array, Array]:
        """Returns the flight times at `speed`, and the least speed that would reach where that falls short.

        A throw that falls short gets the time of that slowest one. Elsewhere the least speed is NaN.
        """
        every = np.arange(len(speed))
        tries = len(_DURATIONS)
        seconds = self._longest(speed)[:, None] * _DURATIONS
        excess = self.take(every.repeat(tries))._speeds(seconds) - speed[:, None]
        # The slowest throw may be in reach where no try is, so it joins the tries.
        dip = np.clip(excess.argmin(axis=1), 1, tries - 2)
        if len(short := np.flatnonzero((excess > 0).all(axis=1))):
            around = (seconds[short, dip[short] + side] for side in (-1, 1))
            seconds[short, dip[short]], least_speed = self.take(short)._slowest(*around)
            excess[short, dip[short]] = least_speed - speed[short]

        # The low arc is where the tries come into reach, and the high arc where they leave it again.
        reaches = excess <= 0
        first = reaches.argmax(axis=1)
        beyond = ~reaches & (np.arange(tries) > first[:, None])
        after = np.maximum(np.where(high & beyond.any(axis=1), beyond.argmax(axis=1), first), 1)
        ends = [(seconds[every, end], excess[every, end]) for end in (after - 1, after)]
        root = _regula_falsi(lambda times: self._speeds(times) - speed, ends, _ERROR * speed)
        able = reaches.any(axis=1)
        return np.where(able, root, seconds[every, dip]), np.where(able, np.nan, excess[every, dip] + speed)

    def _slowest(self, low: Array, high: Array) -> tuple[Array, Array]:
        """Returns the time and speed of the slowest throws between two flight times, by a grid search."""
        every = np.arange(len(low))
        repeated = self.take(every.repeat(len(_ZOOM)))
        for _ in range(3):
            seconds = low[:, None] + (high - low)[:, None] * _ZOOM
            speeds = repeated._speeds(seconds)
            best = speeds.argmin(axis=1)
            low = seconds[every, np.maximum(best - 1, 0)]
            high = seconds[every, np.minimum(best + 1, len(_ZOOM) - 1)]
        return seconds[every, best], speeds[every, best]

    def _speeds(self, seconds: Array) -> Array:
        velocity, lowest = self.roughly(seconds.ravel())
        return np.where(np.isnan(lowest), _UNREACHABLE, length(velocity)).reshape(seconds.shape)


def _regula_falsi(
    f: Callable[[Array], Array], ends: list[tuple[Array, Array]], error: Array, rounds: int = _FALSE_POSITIONS
) -> Array:
    """Returns roots of `f` between two `ends`, each given with its value, using the Illinois rule."""
    (a, f_a), (b, f_b) = ends
    for _ in range(rounds):
        if (np.abs(f_b) < error).all():
            break
        guess = b - (b - a) * np.clip(f_b / np.where(f_b == f_a, np.inf, f_b - f_a), 0, 1)
        value = f(guess)
        crossed = (value < 0) != (f_b < 0)
        a = np.where(crossed, b, a)
        f_a = np.where(crossed, f_b, f_a / 2)
        b = guess
        f_b = value
    return b
