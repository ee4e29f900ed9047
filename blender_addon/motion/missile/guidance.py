"""Where missiles steer: the guidance laws, stepped for many at once on a clock of their own."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..flight.leg import Legs
from ..numeric.quaternions import damp_fraction
from ..numeric.vectors import Array, clamp_length, dot, length, normalize, perpendicular
from ..tolerances import INSTANT, NEAR_ENOUGH, TINY
from ..work import Work
from .settings import Missile

TICK = 1 / 60
LONG_TICK = 1 / 30
"""Enough for a missile that sees ahead, since it corrects its own errors."""
_TIMED_TICK = 1 / 120  # A timed flight corrects hardest at its end, which needs short steps.
_GLANCE = 1e-3  # Seconds over which a target's velocity is taken.
_SURVEY = np.linspace(0, 1, 25) ** 2  # Fractions of the time left at which a meeting is looked for.
_SURVEY_EVERY = 1.0  # Seconds. In between, the meeting is only kept up to date.
_MOST_SHIFT = 0.25  # Seconds by which a meeting moves in a tick. Newton's method overshoots in a sharp turn.
_GAINING = 20  # A missile that gains on its target by less than its speed over this is not closing in.
_ROOM = 0.25  # Of its turning circle: what a missile that has passed its target leaves to spare.
_REJOINING = 4.0  # The rate at which a missile that its limit has forced off its course returns to that.
_GAIN = 3.0  # 2 would fly an arc through the meeting point. More straightens out before it.


class Knots(NamedTuple):
    """Positions and velocities (B, N, 3), `step` apart."""

    step: Array
    positions: Array
    velocities: Array

    @property
    def seconds(self) -> Array:
        """From the first knot to each."""
        return self.step[:, None] * np.arange(self.positions.shape[1])

    def padded(self, before: int, after: int) -> "Knots":
        """With more knots at either end, over which each coasts."""
        count = self.positions.shape[1]
        knot = np.arange(-before, count + after)
        held = np.clip(knot, 0, count - 1)
        velocities, beyond = self.velocities[:, held], self.step[:, None] * (knot - held)
        return Knots(self.step, self.positions[:, held] + velocities * beyond[..., None], velocities)

    @classmethod
    def merge(cls, parts: Sequence[tuple[Array, "Knots"]]) -> "Knots":
        """Of those that each part gives for its rows."""
        if len(parts) == 1:
            return parts[0][1]
        order = np.concatenate([rows for rows, _ in parts]).argsort()
        count = max(knots.positions.shape[1] for _, knots in parts)
        every = (knots.padded(0, count - knots.positions.shape[1]) for _, knots in parts)
        return cls(*(np.concatenate(field)[order] for field in zip(*every, strict=True)))


def steady_acceleration(gap: Array, velocity: Array, seconds: Array) -> Array:
    """The one constant acceleration that closes `gap` in exactly `seconds`."""
    seconds = seconds[:, None]
    return 2 * (gap - velocity * seconds) / seconds**2


class Foresight:
    """Where missiles believe that their aim points will be."""

    def __init__(self, legs: Legs[Missile]) -> None:
        self._goals, self._rows = legs.goals(), np.arange(len(legs))
        self._offset = np.asfortranarray(legs.aim)
        self.seconds = legs.setting(lambda missile: missile.foresight)
        self.gone = legs.target_lifespans[1]

    def __call__(self, now: Array, then: Array) -> tuple[Array, Array]:
        """Position and velocity at `then` (..., B). Past what it sees, each expects more of the same."""
        seen = np.minimum(then, now + self.seconds)
        times = np.array([seen, seen - _GLANCE])
        points = self._goals.at(np.broadcast_to(self._rows, times.shape).ravel(), times.ravel())
        position, earlier = np.asfortranarray(points).reshape(*times.shape, 3)
        velocity = (position - earlier) * ((self.seconds > 0) / _GLANCE)[:, None]
        return position + velocity * (then - seen)[..., None] + self._offset, velocity


def needed(legs: Legs[Missile]) -> Array:
    """The steady acceleration that each timed missile needs, if it sees its whole flight."""
    return length(_steady(legs, Foresight(legs)))


def _steady(legs: Legs[Missile], foresight: Foresight) -> Array:
    arrival = legs.arrival
    gap = foresight(arrival, arrival)[0] - legs.location
    return steady_acceleration(gap, legs.velocity, arrival - legs.time)


def _accelerated(legs: Legs[Missile], acceleration: Array, step: Array, steps: int) -> Knots:
    """What steering comes to for missiles that see their whole flight and can fly it. Then they coast."""
    seconds = (step[:, None] * np.arange(steps + 1))[..., None]
    burn = np.minimum(seconds, (legs.arrival - legs.time)[:, None, None])
    velocity, gain = legs.velocity[:, None], acceleration[:, None] * burn
    return Knots(
        step, legs.location[:, None] + velocity * seconds + gain * (seconds - burn / 2), velocity + gain
    )


def step_counts(legs: Legs[Missile]) -> Array:
    """Into how many steps each timed flight is cut, unless one is exact."""
    return np.maximum(np.ceil((legs.arrival - legs.time) / _TIMED_TICK - INSTANT), 1)


def timed(legs: Legs[Missile], limits: Array, steps: Array, seconds: float) -> Work[Knots]:
    """Each flight is cut into its `steps`, and knots are made for at least `seconds`."""
    start, arrival, foresight = legs.time, legs.arrival, Foresight(legs)
    dt = (arrival - start) / steps
    if (foresight.seconds >= arrival - start).all() and (
        length(steady := _steady(legs, foresight)) <= limits
    ).all():
        return _accelerated(legs, steady, dt, int(max(steps.max(), np.ceil(seconds / dt.min()))))
    # Without foresight it aims at the present, which over a step is the middle of the step.
    lead = dt / 2 * (foresight.seconds == 0)

    def steer(tick: int, position: Array, velocity: Array) -> tuple[Array, Array, Array]:
        now = start + np.minimum(tick, steps - 1) * dt
        goal, _ = foresight(now + lead, arrival)
        change = (
            clamp_length(steady_acceleration(goal - position, velocity, arrival - now), limits) * dt[:, None]
        )
        going = (tick + 1 < steps) & ((now < foresight.gone) | (foresight.seconds >= arrival - now))
        return (velocity + change / 2) * dt[:, None], velocity + change, going

    return (yield from _integrate(legs, dt, steer, seconds, np.ones(len(legs), bool)))


def following(legs: Legs[Missile], wanted: Knots) -> Work[Knots]:
    """As near to some paths as each missile's limit lets it stay."""
    limits, dt = legs.setting(lambda missile: missile.max_acceleration), wanted.step[:, None]
    accelerations, steps = np.diff(wanted.velocities, axis=1) / dt[..., None], step_counts(legs)

    def steer(tick: int, position: Array, velocity: Array) -> tuple[Array, Array, Array]:
        off, slip = wanted.positions[:, tick] - position, wanted.velocities[:, tick] - velocity
        change = (
            clamp_length(accelerations[:, tick] + _REJOINING * (_REJOINING * off + 2 * slip), limits) * dt
        )
        return (velocity + change / 2) * dt, velocity + change, tick + 1 < steps

    return _integrate(legs, wanted.step, steer, 0.0, np.ones(len(legs), bool))


def pursuit(legs: Legs[Missile], limits: Array, until: Array, dt: float, seconds: float) -> Work[Knots]:
    """Missiles steer until their `until`, and knots are made for at least `seconds`."""
    start, foresight = legs.time, Foresight(legs)
    speed = np.maximum(length(legs.velocity), TINY)
    fraction, stride, sharpest = (
        damp_fraction(legs.setting(lambda missile: missile.homing), dt),
        speed * dt,
        limits / speed * dt,
    )
    last, until, meeting = legs.until, np.minimum(until, foresight.gone), start.copy()
    sees = foresight.seconds > 0
    lead = dt / 2 * ~sees

    def steer(tick: int, position: Array, velocity: Array) -> tuple[Array, Array, Array]:
        now = start + tick * dt
        if tick % round(_SURVEY_EVERY / dt) == 0:
            meeting[:] = _earliest_meeting(foresight, position, speed, now, last)
        goal, drift = foresight(now + lead, np.maximum(meeting, now + lead))
        # One step of Newton's method keeps the meeting up to date between surveys.
        gap = goal - position
        distance = length(gap)
        gaining = speed - dot(drift, gap) / np.maximum(distance, TINY)
        shift = (distance - speed * (meeting - now)) / np.maximum(gaining, speed / _GAINING)
        shift = np.minimum(np.maximum(shift, -_MOST_SHIFT), _MOST_SHIFT) * (gaining > speed / _GAINING)
        meeting[:] = np.maximum(np.minimum(meeting + shift, last), now)
        gap += drift * shift[:, None] - velocity * lead[:, None]

        heading = velocity / speed[:, None]
        ahead = dot(gap, heading)
        off = length(aside := gap - heading * ahead[:, None])
        bearing = np.arctan2(off, ahead)
        turn = np.where(sees, _tightened(bearing, fraction, ahead, off, stride, sharpest), bearing * fraction)
        side = normalize(aside, perpendicular(heading)) if off.min() <= TINY else aside / off[:, None]
        cosine, sine = np.cos(turn), np.sin(turn)
        along = stride * (sine + TINY) / (turn + TINY)
        move = heading * along[:, None] + side * (along * sine / (1 + cosine))[:, None]
        there = sees & (ahead > 0) & (ahead <= stride) & (off < NEAR_ENOUGH / 2)
        return move, velocity * cosine[:, None] + side * (sine * speed)[:, None], ~there & (now + dt < until)

    return _integrate(legs, np.full(len(legs), dt), steer, seconds, foresight.gone > start)


def _tightened(
    bearing: Array, fraction: Array, ahead: Array, off: Array, stride: Array, sharpest: Array
) -> Array:
    """The turn in one tick that reaches a point `ahead` and `off` to the side, within the limit."""
    squared = np.maximum(ahead * ahead + off * off, TINY)
    astray = np.where(ahead > 0, off, np.sqrt(squared))
    turn = np.maximum(bearing * fraction, np.minimum(_GAIN * stride * astray / squared, 2 * bearing))
    # No turn reaches a point inside the turning circle. It flies on until there is room to come round.
    radius = stride / np.maximum(sharpest, TINY)
    room = np.sqrt(ahead**2 + (off - radius) ** 2) - radius
    inside = room < np.where(ahead < 0, _ROOM * np.minimum(off, radius), -NEAR_ENOUGH / 2)
    return np.where(inside & (ahead < off), 0, np.minimum(turn, sharpest))


def _earliest_meeting(foresight: Foresight, position: Array, speed: Array, now: Array, last: Array) -> Array:
    """The first time at which a straight flight could be where the target is, or else comes nearest."""
    waits = _SURVEY[:, None] * np.maximum(last - now, INSTANT)
    short = length(foresight(now, now + waits)[0] - position) - speed * waits
    each, reached = np.arange(len(now)), (short <= 0).any(axis=0)
    after = np.where(reached, (short <= 0).argmax(axis=0), short.argmin(axis=0))
    before = np.maximum(after - reached, 0)
    fraction = np.clip(short[before, each] / np.maximum(short[before, each] - short[after, each], TINY), 0, 1)
    return now + waits[before, each] + (waits[after, each] - waits[before, each]) * fraction


Steer = Callable[[int, Array, Array], tuple[Array, Array, Array]]


def _integrate(legs: Legs[Missile], step: Array, steer: Steer, seconds: float, steers: Array) -> Work[Knots]:
    """`steer` gives the move, the new velocity, and who steers on. The others coast.

    Vectors are stored axis by axis, since NumPy scales those several times faster.
    """
    positions, velocities = [np.asfortranarray(legs.location)], [np.asfortranarray(legs.velocity)]
    fewest = max(seconds / step.min() + 1, 2)
    while steers.any() or len(positions) < fewest:
        position, velocity = positions[-1], velocities[-1]
        move = velocity * step[:, None]
        if steers.any():
            steered, turned, going = steer(len(positions) - 1, position, velocity)
            move = np.where(steers[:, None], steered, move)
            velocity = np.where(steers[:, None], turned, velocity)
            steers = steers & going
        positions.append(position + move)
        velocities.append(velocity)
        yield None
    return Knots(
        step, *(np.ascontiguousarray(np.array(each).swapaxes(0, 1)) for each in (positions, velocities))
    )
