"""The laws by which missiles steer, stepped for many at once on a clock of their own."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from .launch import Launch, column, goals, setting
from .orient import closing
from .tolerances import INSTANT, NEAR_ENOUGH, TINY
from .vectors import Array, across, dot, length, limited, sideways, unit

TICK = 1 / 60
LONG_TICK = 1 / 30
"""Enough for a missile that sees ahead, since it corrects its own errors."""
_GLANCE = 1e-3  # Seconds over which a target's velocity is taken.
_SURVEY = np.linspace(0, 1, 25) ** 2  # Shares of the time left at which a meeting is looked for.
_SURVEY_EVERY = 1.0  # Seconds.
_GAIN = 3.0  # 2 would fly an arc through the meeting point. More straightens out before it.


class Knots(NamedTuple):
    """Positions and velocities (B, N, 3), `step` apart."""

    step: Array
    positions: Array
    velocities: Array


def steady_acceleration(gap: Array, velocity: Array, seconds: Array) -> Array:
    """The one constant acceleration that closes `gap` in exactly `seconds`."""
    seconds = seconds[:, None]
    return 2 * (gap - velocity * seconds) / seconds**2


class Foresight:
    """Where missiles believe that their aim points will be."""

    def __init__(self, legs: Sequence[Launch]) -> None:
        self._goals = goals(legs)
        self._offset = column(legs, "aim") + setting(legs, "aim_offset")
        self.seconds = setting(legs, "foresight")
        self.gone = np.array([leg.target.until if leg.target else -np.inf for leg in legs])

    def __call__(self, rows: Array, now: Array, then: Array) -> tuple[Array, Array]:
        """Position and velocity at `then`. Past what it can see, a missile expects more of the same."""
        sight = self.seconds[rows]
        seen = np.minimum(then, now + sight)
        position = self._goals.at(rows, seen)
        velocity = (position - self._goals.at(rows, seen - _GLANCE)) * ((sight > 0) / _GLANCE)[:, None]
        return position + velocity * (then - seen)[:, None] + self._offset.take(rows, 0), velocity


def needed(legs: Sequence[Launch]) -> Array:
    """The steady acceleration that each timed missile needs, if it sees its whole flight."""
    start, arrival = column(legs, "time"), column(legs, "arrival")
    gap = Foresight(legs)(np.arange(len(legs)), arrival, arrival)[0] - column(legs, "location")
    return length(steady_acceleration(gap, column(legs, "velocity"), arrival - start))


def timed(legs: Sequence[Launch], limits: Array, steps: Array, seconds: float) -> Knots:
    """Each flight is cut into its `steps`, and knots are made for at least `seconds`."""
    start, arrival, foresight = column(legs, "time"), column(legs, "arrival"), Foresight(legs)
    step = (arrival - start) / steps

    def steer(tick: int, rows: Array, position: Array, velocity: Array) -> tuple[Array, Array, Array]:
        dt = step[rows]
        now = start[rows] + tick * dt
        # Without foresight it aims at the present, which over a step is the middle of the step.
        goal, _ = foresight(rows, now + dt / 2 * (foresight.seconds[rows] == 0), arrival[rows])
        acceleration = limited(
            steady_acceleration(goal - position, velocity, arrival[rows] - now), limits[rows]
        )
        change = acceleration * dt[:, None]
        going = (tick + 1 < steps[rows]) & (
            (now < foresight.gone[rows]) | (foresight.seconds[rows] >= arrival[rows] - now)
        )
        return (velocity + change / 2) * dt[:, None], velocity + change, going

    return _integrate(legs, step, steer, seconds)


def pursuit(legs: Sequence[Launch], limits: Array, until: Array, dt: float, seconds: float) -> Knots:
    """Missiles steer until their `until`, and knots are made for at least `seconds`."""
    start, foresight = column(legs, "time"), Foresight(legs)
    speeds = np.maximum(length(column(legs, "velocity")), TINY)
    share, sharpest = closing(setting(legs, "homing"), dt), limits / speeds
    lifetimes, meeting = column(legs, "until"), start.copy()

    def steer(tick: int, rows: Array, position: Array, velocity: Array) -> tuple[Array, Array, Array]:
        now, speed, sees = start[rows] + tick * dt, speeds[rows], foresight.seconds[rows] > 0
        if tick % round(_SURVEY_EVERY / dt) == 0:
            meeting[rows] = _earliest_meeting(foresight, rows, position, speed, now, lifetimes[rows])
        goal, drift = foresight(rows, now + dt / 2 * ~sees, np.maximum(meeting[rows], now + dt / 2 * ~sees))
        # One step of Newton's method keeps the meeting up to date between surveys.
        gap = goal - position
        distance = length(gap)
        gaining = speed - dot(drift, gap) / np.maximum(distance, TINY)
        shift = (distance - speed * (meeting[rows] - now)) / np.maximum(gaining, speed / 20)
        shift = np.where(gaining > speed / 20, np.clip(shift, -0.25, 0.25), 0)
        meeting[rows] = np.clip(meeting[rows] + shift, now, np.maximum(lifetimes[rows], now))
        gap += drift * shift[:, None] - velocity * (dt / 2 * ~sees)[:, None]

        heading = velocity / speed[:, None]
        ahead, aside = dot(gap, heading), across(gap, heading)
        off = length(aside)
        turn = np.arctan2(off, ahead) * share[rows]
        turn = np.where(sees, _tightened(turn, ahead, off, speed * dt, sharpest[rows] * dt), turn)
        side = unit(aside, sideways(heading)) if (off <= TINY).any() else aside / off[:, None]
        cosine, sine = np.cos(turn)[:, None], np.sin(turn)[:, None]
        along = np.sinc(turn / np.pi)[:, None]
        move = (heading * along + side * (along * sine / (1 + cosine))) * (speed * dt)[:, None]
        there = sees & (ahead > 0) & (ahead <= speed * dt) & (off < NEAR_ENOUGH / 2)
        going = ~there & (now + dt < np.minimum(until, foresight.gone)[rows])
        return move, (heading * cosine + side * sine) * speed[:, None], going

    return _integrate(legs, np.full(len(legs), dt), steer, seconds, foresight.gone > start)


def _tightened(turn: Array, ahead: Array, off: Array, stride: Array, sharpest: Array) -> Array:
    """The turn in one tick that reaches a point `ahead` and `off` to the side, within the limit."""
    squared = np.maximum(ahead * ahead + off * off, TINY)
    bearing = np.where(ahead > 0, off, np.sqrt(squared))
    turn = np.maximum(turn, np.minimum(_GAIN * stride * bearing / squared, 2 * np.arctan2(off, ahead)))
    # No turn reaches a point inside the turning circle. It flies on until there is room to come round.
    radius = stride / np.maximum(sharpest, TINY)
    room = np.hypot(ahead, off - radius) - radius
    inside = room < np.where(ahead < 0, 0.25 * np.minimum(off, radius), -NEAR_ENOUGH / 2)
    return np.where(inside & (ahead < off), 0, np.minimum(turn, sharpest))


def _earliest_meeting(
    foresight: Foresight, rows: Array, position: Array, speed: Array, now: Array, last: Array
) -> Array:
    """The first time at which a straight flight could be where the target is, or else comes nearest."""
    waits = np.maximum(last - now, INSTANT)[:, None] * _SURVEY
    count = len(_SURVEY)
    goal, _ = foresight(rows.repeat(count), now.repeat(count), (now[:, None] + waits).ravel())
    short = length(goal.reshape(-1, count, 3) - position[:, None]) - speed[:, None] * waits
    each, reached = np.arange(len(rows)), (short <= 0).any(axis=1)
    after = np.where(reached, (short <= 0).argmax(axis=1), short.argmin(axis=1))
    before = np.maximum(after - reached, 0)
    share = np.clip(short[each, before] / np.maximum(short[each, before] - short[each, after], TINY), 0, 1)
    return now + waits[each, before] + (waits[each, after] - waits[each, before]) * share


Steer = Callable[[int, Array, Array, Array], tuple[Array, Array, Array]]


def _integrate(
    legs: Sequence[Launch], step: Array, steer: Steer, seconds: float, steers: Array | None = None
) -> Knots:
    """`steer` gives the move, the new velocity, and who steers on. The others coast."""
    positions, velocities = [column(legs, "location")], [column(legs, "velocity")]
    rows = np.arange(len(legs)) if steers is None else np.flatnonzero(steers)
    while len(rows) or len(positions) < max(seconds / step.min() + 1, 2):
        position, velocity = positions[-1], velocities[-1].copy()
        move = velocity * step[:, None]
        if len(rows):
            move[rows], velocity[rows], going = steer(
                len(positions) - 1, rows, position[rows], velocity[rows]
            )
            rows = rows[going]
        positions.append(position + move)
        velocities.append(velocity)
    return Knots(step, np.stack(positions, axis=1), np.stack(velocities, axis=1))
