"""The launches that reach a target: after a time, at a speed, or over an apex."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..flight.ballistics import drift, fall_evenly, pulled
from ..numeric.spline import Splines
from ..numeric.vectors import ZERO, Array, dot, length, normalize
from ..tolerances import TINY
from ..work import Work
from .orbits import Launches, round_planet
from .shooting import best_of, flown, refine

_LONGEST = 120.0  # Seconds. No throw whose time has to be found takes longer.
_LEAST_PULL, _LEAST_TIME = 1e-3, 0.1  # They keep that search's range finite and open with no gravity or gap.
_DURATIONS = np.geomspace(1e-3, 1, 40)  # Fractions of that range at which the speed is tried.
_ALONG = np.linspace(0, 1, 200)  # Fractions of a flight at which its top is sought, where gravity changes.
_ZOOM = np.linspace(0, 1, 11)  # The same, as the search closes in on the slowest throw, three times over.
_FALSE_POSITIONS, _ERROR = 7, 1e-6  # At most so many rounds bring a speed or an apex within this fraction.
_UNREACHABLE = 1e9  # The speed of a throw that was not found.
_ALIKE = 0.9  # The cosine between the pulls at a throw's two ends, above which its field is nearly even.
_LENGTHENINGS = 16  # Of the time of a level throw, by half each, to find one that is too high.
_TUNINGS, _TUNED, _WIDEST = 5, 2e-3, 0.3  # Secant steps in an irregular field, their goal and their longest.


@dataclass(frozen=True, eq=False)
class Aim:
    """Some launches, each to row `goal` of `goals`, plus its `offset`."""

    launches: Launches
    goals: Splines
    goal: Array
    offset: Array

    def take(self, rows: Array) -> "Aim":
        return replace(
            self, launches=self.launches.take(rows), goal=self.goal[rows], offset=self.offset[rows]
        )

    def _goals(self, seconds: Array) -> Array:
        return self.goals.at(self.goal, self.launches.time + seconds) + self.offset

    def _evenly(self, goal: Array, pull: Array, seconds: Array) -> Array:
        first, second = drift(self.launches.drag, seconds)
        return (goal - self.launches.origin - pull * second[:, None]) / first[:, None]

    def roughly(self, seconds: Array) -> tuple[Array, Array]:
        """The velocities that arrive after `seconds`, and how near each comes to its planet's center.

        That is NaN where none was found. A field is taken as even, or toward a center that moves steadily.
        """
        (origin, time, _, drag, laps, gravity, _), goal = self.launches, self._goals(seconds)
        pull, curves = gravity.even.at(time), gravity.planetary
        if gravity.is_irregular.any():
            first, last = gravity.pulls(origin, time), gravity.pulls(goal, time + seconds)
            is_round = dot(first, gravity.centers(time) - origin) > 0
            is_round &= gravity.at(goal, time + seconds).home == gravity.home
            is_even = gravity.by_surface & (dot(normalize(first), normalize(last)) > _ALIKE) & (laps == 0)
            pull, curves = (2 * first + last) / 3, curves & is_round & ~is_even
        velocity, lowest = self._evenly(goal, pull, seconds), np.full(len(seconds), np.inf)
        if gravity.even.varies:
            way = pulled(gravity.even, time, drag, seconds[:, None])[0][:, 0]
            velocity = np.where(gravity.planetary[:, None], velocity, self._evenly(goal - way, ZERO, seconds))
        if len(rows := np.flatnonzero(curves)):
            velocity[rows], lowest[rows] = round_planet(self.launches.take(rows), goal[rows], seconds[rows])
        return velocity, lowest

    def by_time(self, seconds: Array) -> Work[Array]:
        """The same velocities, in the true field."""
        (velocity, lowest), goal, gravity = self.roughly(seconds), self._goals(seconds), self.launches.gravity
        is_vague = gravity.is_irregular & (self.launches.laps == 0)
        if len(rows := np.flatnonzero(gravity.planetary & (lowest > 0) & ~is_vague)):
            velocity[rows] = yield from refine(
                self.launches.take(rows), velocity[rows], goal[rows], seconds[rows]
            )
        if len(rows := np.flatnonzero(is_vague)):
            lobbed = self._evenly(goal, gravity.pulls(self.launches.origin, self.launches.time), seconds)
            guesses = np.stack([velocity, lobbed], axis=1)[rows]
            velocity[rows] = yield from best_of(self.launches.take(rows), guesses, goal[rows], seconds[rows])
        return velocity

    def tuned(self, seconds: Array, wanted: Array, measure: Callable[[Array, Array], Array]) -> Work[Array]:
        """The velocities for times that were found roughly, at which a `measure` of both is as `wanted`."""
        velocity = yield from self.by_time(seconds)
        rows = np.flatnonzero(self.launches.gravity.is_irregular)
        seconds, excess, step = seconds.copy(), np.zeros(len(seconds)), seconds * _TUNED * _TUNINGS
        excess[rows] = (measure(velocity, seconds) - wanted)[rows] if len(rows) else 0
        for _ in range(_TUNINGS):
            if not len(rows := rows[np.abs(excess[rows]) > _TUNED * wanted[rows]]):
                break
            then = seconds + step
            tried = velocity.copy()
            tried[rows] = yield from self.take(rows).by_time(then[rows])
            now = measure(tried, then) - wanted
            slope = (now - excess) / step
            better = rows[np.abs(now[rows]) < np.abs(excess[rows])]
            seconds[better], excess[better], velocity[better] = then[better], now[better], tried[better]
            step[rows] = np.clip(-excess / (slope + TINY), -_WIDEST * seconds, _WIDEST * seconds)[rows] + TINY
        return velocity

    def apexes(self, velocity: Array, seconds: Array, hit: Array) -> Array:
        """How far some flights rise above their higher ends. `hit` is the last height, or NaN."""
        origin, time, _, drag, _, gravity, _ = self.launches
        if gravity.planetary.any():
            knots = flown(self.launches, velocity, seconds)
            steps = (length(knots - knots[:, -1:]) > 0).sum(axis=1).clip(1)
            times = time[:, None] + seconds[:, None] * np.minimum(
                np.arange(knots.shape[1]) / steps[:, None], 1
            )
        elif gravity.even.varies:
            knots, _ = fall_evenly(origin, velocity, gravity.even, time, drag, seconds[:, None] * _ALONG)
            times = time[:, None].repeat(len(_ALONG), axis=1)  # Up is as it was at the launch.
        else:
            pull = np.maximum(gravity.strength(time), TINY)
            climb = np.maximum(dot(velocity, gravity.ups(origin, time)), 0) / pull
            times = np.minimum(np.log1p(climb * (drag + TINY)) / (drag + TINY), seconds)[:, None]
            knots, _ = fall_evenly(origin, velocity, gravity.even, time, drag, times)
        many = gravity.take(np.arange(len(time)).repeat(times.shape[1]))
        top = many.heights(knots.reshape(-1, 3), times.ravel()).reshape(times.shape).max(axis=1)
        end = np.where(np.isnan(hit), gravity.heights(self._goals(seconds), time + seconds), hit)
        return top - np.maximum(gravity.heights(origin, time), end)

    def by_apex(self, apex: Array, hit: Array) -> Work[Array]:
        """The velocities whose arcs have some `apexes`."""

        def excess(seconds: Array) -> Array:
            """Roots, since a time goes by the root of its height."""
            return np.sqrt(self.apexes(self.roughly(seconds)[0], seconds, hit).clip(0)) - np.sqrt(apex)

        up = 2 * np.sqrt(2 * apex / self.launches.gravity.strength(self.launches.time))
        low, under = up * _DURATIONS[0], -np.sqrt(apex)
        for _ in range(_LENGTHENINGS):
            yield None
            if not (short := ((over := excess(up)) < 0) & (up < _LONGEST)).any():
                break
            low, under, up = np.where(short, up, low), np.where(short, over, under), up * (1 + short / 2)
        # It is flat for as long as the arc only climbs, which slows the search.
        up = _false_position(excess, (low, under), (up, over), _ERROR * np.sqrt(apex), 2 * _FALSE_POSITIONS)
        return (yield from self.tuned(up, apex, partial(self.apexes, hit=hit)))

    def _longest(self, speed: Array) -> Array:
        """A time in which even a slow throw, or one straight up, has come to its target."""
        origin, time, _, drag, _, gravity, _ = self.launches
        distance = length(self.goals.at(self.goal, time) - origin)
        pull = np.maximum(gravity.strength(time), _LEAST_PULL)
        seconds = 3 * speed / pull + 3 * np.sqrt(distance / pull) + distance * drag / pull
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
        ends = ((seconds[each, end], excess[each, end]) for end in (after - 1, after))
        up = _false_position(
            lambda times: self._speeds(times) - speed,
            next(ends),
            next(ends),
            _ERROR * speed,
            _FALSE_POSITIONS,
        )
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
        velocity, lowest = self.roughly(seconds)
        return np.where(np.isnan(lowest), _UNREACHABLE, length(velocity))


def _false_position(
    excess: Callable[[Array], Array],
    first: tuple[Array, Array],
    last: tuple[Array, Array],
    error: Array,
    rounds: int,
) -> Array:
    """Roots between two points that are given with their values, with the Illinois halving."""
    (low, under), (up, over) = first, last
    for _ in range(rounds):
        if (np.abs(over) < error).all():
            break
        guess = up - (up - low) * np.clip(over / np.where(over == under, np.inf, over - under), 0, 1)
        crossed = ((value := excess(guess)) < 0) != (over < 0)
        low, under = np.where(crossed, up, low), np.where(crossed, over, under / 2)
        up, over = guess, value
    return up
