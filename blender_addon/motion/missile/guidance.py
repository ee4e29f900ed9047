"""The guidance laws, stepped for many missiles at once, in ticks that do not depend on the frame rate.

- `timed` is zero-effort-miss guidance with a gain of 2: the constant acceleration that arrives on time.
- `pursuit` keeps its speed. It is pure pursuit without foresight. With foresight it is lead pursuit of the
  predicted intercept point, and turns at least as hard as proportional navigation toward that point would.
- `following` tracks a given path with a critically damped PD controller.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from ..flight.leg import Leg, Legs
from ..numeric.quaternions import damp_fraction
from ..numeric.vectors import Array, clamp_length, dot, length, normalize, perpendicular, smoothstep
from ..tolerances import INSTANT, NEAR_ENOUGH, TINY
from ..work import Work
from .settings import Missile

TICK = 1 / 60
LONG_TICK = 1 / 30
"""Seconds. Longer ticks are enough for a missile that sees ahead, since it corrects its own errors."""
CRAWL = 1e-4
"""The least speed of a pursuit whose speed changes. With none, it would lose its heading."""
_TIMED_TICK = 1 / 120  # A timed flight corrects hardest at its end, which needs short steps.
_VELOCITY_SPAN = 1e-3  # Seconds over which a target's velocity is measured.
_SURVEY = np.linspace(0, 1, 25) ** 2  # Fractions of the time left at which an intercept is looked for.
_SURVEY_EVERY = 1.0  # Seconds. In between, the time of the intercept is only refined.
_MOST_SHIFT = 0.25  # Seconds that an intercept may move in a tick. Newton's method overshoots in sharp turns.
_CLOSING = 20  # A missile that gains on its target by less than its speed over this is not closing in.
_ROOM = 0.25  # The fraction of its turning radius that a missile leaves to spare after passing its target.
_REJOIN_RATE = 4.0  # Radians per second: the natural frequency at which a missile returns to its course.
_GAIN = 3.0  # The navigation constant. 2 would fly an arc through the intercept. More straightens out sooner.

_Steer: TypeAlias = Callable[[int, Array, Array], tuple[Array, Array, Array]]
"""Takes a tick, positions and velocities. Returns the moves, the new velocities, and who goes on steering."""


class Knots(NamedTuple):
    """Positions and velocities (B, N, 3), `step` seconds apart."""

    step: Array
    positions: Array
    velocities: Array

    @property
    def seconds(self) -> Array:
        """The time of each knot since the first."""
        return self.step[:, None] * np.arange(self.positions.shape[1])

    def padded(self, before: int, after: int) -> "Knots":
        """Returns these knots with more at either end, over which the missiles coast."""
        count = self.positions.shape[1]
        knot = np.arange(-before, count + after)
        nearest = np.clip(knot, 0, count - 1)
        velocities = self.velocities[:, nearest]
        beyond = self.step[:, None] * (knot - nearest)
        return Knots(self.step, self.positions[:, nearest] + velocities * beyond[..., None], velocities)

    @classmethod
    def merge(cls, parts: Sequence[tuple[Array, "Knots"]]) -> "Knots":
        """Joins batches into one. Each comes with the rows that it fills."""
        if len(parts) == 1:
            return parts[0][1]
        order = np.concatenate([rows for rows, _ in parts]).argsort()
        count = max(knots.positions.shape[1] for _, knots in parts)
        padded = (knots.padded(0, count - knots.positions.shape[1]) for _, knots in parts)
        return cls(*(np.concatenate(field)[order] for field in zip(*padded, strict=True)))


class _Foresight:
    """Predicts where missiles' aim points will be, as far as each can see."""

    def __init__(self, legs: Legs[Missile]) -> None:
        self._goals = legs.goals()
        self._rows = np.arange(len(legs))
        self._offset = np.asfortranarray(legs.aim)
        self.seconds = legs.setting(lambda missile: missile.foresight)
        self._per_second = np.where(self.seconds > 0, 1 / _VELOCITY_SPAN, 0)[:, None]
        self.target_ends = legs.target_lifespans[1]

    def __call__(self, now: Array, then: Array) -> tuple[Array, Array]:
        """Returns the position and velocity at `then` (..., B), extrapolated linearly past the foresight."""
        seen = np.minimum(then, now + self.seconds)
        times = np.array([seen, seen - _VELOCITY_SPAN])
        points = self._goals.at(np.broadcast_to(self._rows, times.shape).ravel(), times.ravel())
        position, earlier = np.asfortranarray(points).reshape(*times.shape, 3)
        velocity = (position - earlier) * self._per_second
        return position + velocity * (then - seen)[..., None] + self._offset, velocity


def aim_points(legs: Legs[Missile]) -> Array:
    """Returns where each timed missile's origin is to be on arrival."""
    return legs.goals().at(np.arange(len(legs)), legs.arrival) + legs.aim


def _closing_acceleration(gap: Array, velocity: Array, seconds: Array) -> Array:
    """Returns the constant acceleration that closes `gap` in exactly `seconds`."""
    seconds = seconds[:, None]
    return 2 * (gap - velocity * seconds) / seconds**2


def steady_acceleration(legs: Legs[Missile]) -> Array:
    """Returns the constant acceleration that each timed missile needs, if it sees its whole flight."""
    return _closing_acceleration(aim_points(legs) - legs.location, legs.velocity, legs.arrival - legs.time)


def _accelerated(legs: Legs[Missile], acceleration: Array, step: Array, steps: int) -> Knots:
    """Returns the knots of a constant acceleration until the arrival, and of coasting after it."""
    seconds = (step[:, None] * np.arange(steps + 1))[..., None]
    burn = np.minimum(seconds, (legs.arrival - legs.time)[:, None, None])
    velocity = legs.velocity[:, None]
    gain = acceleration[:, None] * burn
    positions = legs.location[:, None] + velocity * seconds + gain * (seconds - burn / 2)
    return Knots(step, positions, velocity + gain)


def step_counts(legs: Legs[Missile]) -> Array:
    """Returns the number of steps for each timed flight that has no closed form."""
    return np.maximum(np.ceil((legs.arrival - legs.time) / _TIMED_TICK - INSTANT), 1)


def timed(legs: Legs[Missile], limits: Array, steps: Array, seconds: float) -> Work[Knots]:
    """Steers each missile to arrive on time, in its number of `steps`. The knots cover at least `seconds`."""
    start = legs.time
    arrival = legs.arrival
    dt = (arrival - start) / steps
    if (legs.setting(lambda missile: missile.foresight) >= arrival - start).all():
        steady = steady_acceleration(legs)
        if (length(steady) <= limits).all():
            return _accelerated(legs, steady, dt, int(max(steps.max(), np.ceil(seconds / dt.min()))))
    foresight = _Foresight(legs)
    lead = np.where(foresight.seconds == 0, dt / 2, 0)  # The present, over a step, is the step's middle.

    def steer(tick: int, position: Array, velocity: Array) -> tuple[Array, Array, Array]:
        now = start + np.minimum(tick, steps - 1) * dt
        goal, _ = foresight(now + lead, arrival)
        wanted = _closing_acceleration(goal - position, velocity, arrival - now)
        change = clamp_length(wanted, limits) * dt[:, None]
        has_goal = (now < foresight.target_ends) | (foresight.seconds >= arrival - now)
        return (velocity + change / 2) * dt[:, None], velocity + change, (tick + 1 < steps) & has_goal

    return (yield from _integrate(legs, dt, steer, seconds, np.ones(len(legs), bool)))


def following(legs: Legs[Missile], path: Knots) -> Work[Knots]:
    """Steers each missile as near to its path as its limit of acceleration allows."""
    limits = legs.setting(lambda missile: missile.max_acceleration)
    dt = path.step[:, None]
    accelerations = np.diff(path.velocities, axis=1) / dt[..., None]
    steps = step_counts(legs)

    def steer(tick: int, position: Array, velocity: Array) -> tuple[Array, Array, Array]:
        error = path.positions[:, tick] - position
        error_rate = path.velocities[:, tick] - velocity
        correction = _REJOIN_RATE * (_REJOIN_RATE * error + 2 * error_rate)
        change = clamp_length(accelerations[:, tick] + correction, limits) * dt
        return (velocity + change / 2) * dt, velocity + change, tick + 1 < steps

    return _integrate(legs, path.step, steer, 0.0, np.ones(len(legs), bool))


def pursuit(legs: Legs[Missile], limits: Array, until: Array, dt: float, seconds: float) -> Work[Knots]:
    """Steers each missile after its target until its time `until`. The knots cover at least `seconds`."""
    start = legs.time
    expiry = legs.until
    foresight = _Foresight(legs)
    speed = np.maximum(length(legs.velocity), TINY)
    by_tick = speeds(legs, dt, int(seconds / dt) + 2) if changes_speed(legs[0]) else None
    homing = damp_fraction(legs.setting(lambda missile: missile.homing), dt)
    stride = speed * dt
    sharpest = limits / speed * dt
    until = np.minimum(until, foresight.target_ends)
    intercept = start.copy()
    sees = foresight.seconds > 0
    lead = np.where(sees, 0, dt / 2)

    def gap_to_intercept(tick: int, now: Array, position: Array) -> Array:
        if tick % round(_SURVEY_EVERY / dt) == 0:
            intercept[:] = _earliest_intercept(foresight, position, speed, now, expiry)
        goal, drift = foresight(now + lead, np.maximum(intercept, now + lead))
        # One step of Newton's method keeps the time of the intercept up to date between surveys.
        gap = goal - position
        distance = length(gap)
        closing = speed - dot(drift, gap) / np.maximum(distance, TINY)
        shift = (distance - speed * (intercept - now)) / np.maximum(closing, speed / _CLOSING)
        shift = np.minimum(np.maximum(shift, -_MOST_SHIFT), _MOST_SHIFT)
        shift = np.where(closing > speed / _CLOSING, shift, 0)
        intercept[:] = np.maximum(np.minimum(intercept + shift, expiry), now)
        return gap + drift * shift[:, None]

    def steer(tick: int, position: Array, velocity: Array) -> tuple[Array, Array, Array]:
        now = start + tick * dt
        if by_tick is not None:
            speed[:] = by_tick[min(tick, len(by_tick) - 1)]
            stride[:] = speed * dt
            sharpest[:] = limits / speed * dt
        gap = gap_to_intercept(tick, now, position) - velocity * lead[:, None]
        heading = velocity / speed[:, None]
        ahead = dot(gap, heading)
        aside = gap - heading * ahead[:, None]
        off = length(aside)
        bearing = np.arctan2(off, ahead)
        turn = np.where(sees, _tightened(bearing, homing, ahead, off, stride, sharpest), bearing * homing)
        # The missile flies an arc of that angle.
        side = normalize(aside, perpendicular(heading)) if off.min() <= TINY else aside / off[:, None]
        cosine = np.cos(turn)
        sine = np.sin(turn)
        along = stride * (sine + TINY) / (turn + TINY)
        move = heading * along[:, None] + side * (along * sine / (1 + cosine))[:, None]
        there = sees & (ahead > 0) & (ahead <= stride) & (off < NEAR_ENOUGH / 2)
        return move, velocity * cosine[:, None] + side * (sine * speed)[:, None], ~there & (now + dt < until)

    return _integrate(legs, np.full(len(legs), dt), steer, seconds, foresight.target_ends > start, by_tick)


def changes_speed(leg: Leg[Missile]) -> bool:
    """Returns whether a missile pursues at a keyed Speed, or has taken over at another one."""
    return not leg.actor.settings.timed and bool(leg.actor.settings.throttle or leg.actor.state)


def speeds(legs: Legs[Missile], dt: float, count: int) -> Array:
    """Returns each missile's speed on each tick (count, B). One that has taken over eases into its Speed."""
    seconds = np.arange(count) * dt
    columns = []
    for leg in legs:
        missile = leg.actor.settings
        wanted = missile.speed * (
            missile.throttle.at(leg.time + seconds) if missile.throttle else np.ones(count)
        )
        surplus = length(leg.velocity) - wanted[0]
        columns.append(wanted + surplus * (1 - speed_change(missile, seconds, float(surplus), dt)))
    return np.maximum(np.transpose(columns), CRAWL)


def speed_change(missile: Missile, seconds: Array, change: float, soonest: float) -> Array:
    """Returns the share of a change of speed that a missile has made after some seconds."""
    rate = missile.max_acceleration / 2 or np.inf  # The other half of its limit is left for steering.
    return smoothstep(seconds / max(abs(change) / rate * 1.5, soonest))


def _tightened(
    bearing: Array, homing: Array, ahead: Array, off: Array, stride: Array, sharpest: Array
) -> Array:
    """Returns one tick's turn toward a point `ahead` and `off` to the side: at most the `sharpest`."""
    squared = np.maximum(ahead * ahead + off * off, TINY)
    astray = np.where(ahead > 0, off, np.sqrt(squared))
    turn = np.maximum(bearing * homing, np.minimum(_GAIN * stride * astray / squared, 2 * bearing))
    # No turn reaches a point inside the turning circle, so the missile flies on until it can come round.
    radius = stride / np.maximum(sharpest, TINY)
    room = np.sqrt(ahead**2 + (off - radius) ** 2) - radius
    inside = room < np.where(ahead < 0, _ROOM * np.minimum(off, radius), -NEAR_ENOUGH / 2)
    return np.where(inside & (ahead < off), 0, np.minimum(turn, sharpest))


def _earliest_intercept(
    foresight: _Foresight, position: Array, speed: Array, now: Array, expiry: Array
) -> Array:
    """Returns the first time at which a straight flight could meet the target, or else comes nearest."""
    waits = _SURVEY[:, None] * np.maximum(expiry - now, INSTANT)
    short = length(foresight(now, now + waits)[0] - position) - speed * waits
    rows = np.arange(len(now))
    reached = (short <= 0).any(axis=0)
    after = np.where(reached, (short <= 0).argmax(axis=0), short.argmin(axis=0))
    before = np.where(reached, np.maximum(after - 1, 0), after)
    fraction = np.clip(short[before, rows] / np.maximum(short[before, rows] - short[after, rows], TINY), 0, 1)
    return now + waits[before, rows] + (waits[after, rows] - waits[before, rows]) * fraction


def _integrate(
    legs: Legs[Missile],
    step: Array,
    steer: _Steer,
    seconds: float,
    steers: Array,
    speeds: Array | None = None,
) -> Work[Knots]:
    """Steps missiles until none steers and `seconds` are covered. Others coast, at any `speeds`."""
    # Vectors are stored axis by axis, since NumPy scales those several times faster.
    positions = [np.asfortranarray(legs.location)]
    velocities = [np.asfortranarray(legs.velocity)]
    fewest = max(seconds / step.min() + 1, 2)
    while steers.any() or len(positions) < fewest:
        velocity = velocities[-1]
        move = velocity * step[:, None]
        if steers.any():
            steered, turned, going = steer(len(positions) - 1, positions[-1], velocity)
            move = np.where(steers[:, None], steered, move)
            velocity = np.where(steers[:, None], turned, velocity)
            steers = steers & going
        if speeds is not None:
            was, now = (speeds[min(len(positions) + shift, len(speeds) - 1), :, None] for shift in (-1, 0))
            move = move * (was + now) / (2 * was)
            velocity = normalize(velocity) * now
        positions.append(positions[-1] + move)
        velocities.append(velocity)
        yield None
    by_missile = (np.array(by_tick).swapaxes(0, 1) for by_tick in (positions, velocities))
    return Knots(step, *map(np.ascontiguousarray, by_missile))
