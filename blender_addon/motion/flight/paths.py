"""The paths of many flights as cubic Hermite splines, with each body turned by parallel transport."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..numeric.quaternions import from_rotation_vector, multiply, rotation_between
from ..numeric.vectors import Array, length

_REST = 1e-7  # A speed added along each body's first nose, so that a body at rest keeps that nose.
_PER_FLIGHT = "start", "step", "last", "offset", "spin", "roll", "peak", "steers", "own_noses"


@dataclass(frozen=True, eq=False)
class Paths:
    """Flight `i` has knots `step[i]` apart from `start[i]`, numbered 0 to `last[i]`, and then coasts.

    Its knots begin at `offset[i]` in the arrays of all knots. Between them it follows a cubic, so one
    step holds a whole flight of steady acceleration.
    """

    start: Array
    step: Array
    last: Array
    offset: Array
    spin: Array
    """The angular velocity in the world's axes."""
    roll: Array
    """A further angular velocity, in the body's own axes."""
    peak: Array
    """The greatest acceleration."""
    steers: Array
    """Whether the nose changes from knot to knot."""
    own_noses: Array
    """The axis of the `twists`, in the body's own space."""
    positions: Array
    velocities: Array
    noses: Array
    attitudes: Array
    twists: Array
    """A further angle by which the body is rolled on each knot."""

    @classmethod
    def through(
        cls,
        start: Array,
        step: Array,
        knots: tuple[Array, Array],
        noses: Array,
        first: tuple[Array, Array],
        spin: Array | None = None,
    ) -> "Paths":
        """Takes positions, velocities and noses (B, N, 3), and each body's `first` nose and rotation."""
        positions, velocities = knots
        count, knot_count, _ = positions.shape
        noses = noses + _REST * first[0][:, None]
        return cls(
            start,
            step,
            np.full(count, knot_count - 1),
            np.arange(count) * knot_count,
            np.zeros((count, 3)) if spin is None else spin,
            np.zeros((count, 3)),
            peak_acceleration(velocities, step),
            (noses != noses[:, :1]).any(axis=(1, 2)),
            np.zeros((count, 3)),
            positions.reshape(-1, 3),
            velocities.reshape(-1, 3),
            noses.reshape(-1, 3),
            parallel_transport(*first, noses).reshape(-1, 4),
            np.zeros(count * knot_count),
        )

    @classmethod
    def merge(cls, parts: Sequence[tuple[Array, "Paths"]]) -> "Paths":
        """Joins paths that are each given with their rows. A later part overrules an earlier one."""
        rows = np.concatenate([rows for rows, _ in parts])
        latest = len(rows) - 1 - np.unique(rows[::-1], return_index=True)[1]
        firsts = np.cumsum([0, *(len(paths.positions) for _, paths in parts[:-1])])
        shifted = [replace(p, offset=p.offset + n) for (_, p), n in zip(parts, firsts, strict=True)]
        fields = zip(*(vars(paths).values() for paths in shifted), strict=True)
        return cls(*map(np.concatenate, fields)).take(latest)

    def take(self, rows: Array) -> "Paths":
        return replace(self, **{name: getattr(self, name)[rows] for name in _PER_FLIGHT})

    def _locate(self, rows: Array, times: Array) -> tuple[Array, Array, Array, Array]:
        """Returns the knot before each time, the fraction of its step, the step, and the time coasted."""
        step = self.step[rows]
        last = self.last[rows]
        steps = np.maximum(times - self.start[rows], 0) / step
        knot = np.minimum(steps.astype(int), last - 1)
        fraction = np.minimum(steps - knot, 1)
        coasting = np.maximum(steps - last, 0) * step
        return knot + self.offset[rows], fraction[:, None], step[:, None], coasting[:, None]

    def locations(self, rows: Array, times: Array) -> Array:
        knot, u, step, coasting = self._locate(rows, times)
        location, chord = _ends(self.positions, knot)
        now, then = _ends(self.velocities, knot)
        bulge = u * (1 - u) * step
        chord -= location  # Working in place saves a third of the time on a salvo's keys.
        location += np.multiply(chord, u * u * (3 - 2 * u), out=chord)
        location += np.multiply(now, bulge * (1 - u), out=now)
        location += np.multiply(then, coasting - bulge * u, out=then)
        return location

    def velocities_at(self, rows: Array, times: Array) -> Array:
        knot, u, step, _ = self._locate(rows, times)
        here, there = _ends(self.positions, knot)
        now, then = _ends(self.velocities, knot)
        mean = (there - here) / step
        return mean * (6 * u * (1 - u)) + now * ((1 - u) * (1 - 3 * u)) + then * (u * (3 * u - 2))

    def rotations(self, rows: Array, times: Array) -> Array:
        if not self.steers.any():
            rotation = self.attitudes.take(self.offset[rows], axis=0)
        else:
            knot, u, _, _ = self._locate(rows, times)
            nose, next_nose = _ends(self.noses, knot)
            rotation = self.attitudes.take(knot, axis=0)
            if not np.array_equal(nose, next_nose):
                rotation = multiply(rotation_between(nose, nose + (next_nose - nose) * u), rotation)
        if self.own_noses.any():
            knot, u, _, _ = self._locate(rows, times)
            twist, next_twist = _ends(self.twists[:, None], knot)
            rotation = multiply(
                rotation, from_rotation_vector(self.own_noses[rows] * (twist + (next_twist - twist) * u))
            )
        if self.spin.any():
            rotation = multiply(self._turn(self.spin, rows, times), rotation)
        if self.roll.any():
            rotation = multiply(rotation, self._turn(self.roll, rows, times))
        return rotation

    def _turn(self, rates: Array, rows: Array, times: Array) -> Array:
        return from_rotation_vector(rates[rows] * (times - self.start[rows])[:, None])

    def top_speeds(self, rows: Array, since: Array, until: Array) -> Array:
        """Returns a bound on the mean speed from the middle of a span to either end."""
        return length(self.velocities_at(rows, (since + until) / 2)) + self.peak[rows] * (until - since) / 3

    def margins(self, rows: Array, times: Array) -> Array | float:
        return 0.0


def _ends(values: Array, knot: Array) -> tuple[Array, Array]:
    return values.take(knot, axis=0), values.take(knot + 1, axis=0)


def peak_acceleration(velocities: Array, step: Array) -> Array:
    """Takes velocities (B, N, 3) that are `step` seconds apart."""
    return length(np.diff(velocities, axis=1)).max(axis=1) / step


def parallel_transport(nose: Array, rotation: Array, noses: Array) -> Array:
    """Parallel transport: returns the rotations of bodies that take the least turn from nose to nose."""
    turns = rotation_between(np.concatenate([nose[:, None], noses[:, :-1]], axis=1), noses)
    turns[:, 0] = multiply(turns[:, 0], rotation)
    return _accumulate(turns)


def _accumulate(turns: Array) -> Array:
    """Returns the running products along axis 1, by a parallel prefix scan."""
    if turns.shape[1] > 1:
        turns[:, 1::2] = _accumulate(multiply(turns[:, 1::2], turns[:, :-1:2]))
        turns[:, 2::2] = multiply(turns[:, 2::2], turns[:, 1:-1:2])
    return turns
