"""The paths of many flights, and how each body is turned along its own."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..numeric.quaternions import from_rotation_vector, multiply, rotation_between
from ..numeric.vectors import Array, length

_REST = 1e-7  # A speed along its first nose that every body is given, so that one at rest keeps that nose.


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
    roll: Array
    """The same in the body's own axes."""
    peak: Array
    """Its greatest acceleration."""
    positions: Array
    velocities: Array
    noses: Array
    attitudes: Array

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
        """From positions, velocities and noses (B, N, 3), and each body's `first` nose and rotation."""
        positions, velocities = knots
        count, each, _ = positions.shape
        noses = noses + _REST * first[0][:, None]
        return cls(
            start,
            step,
            np.full(count, each - 1),
            np.arange(count) * each,
            np.zeros((count, 3)) if spin is None else spin,
            np.zeros((count, 3)),
            peak_acceleration(velocities, step),
            positions.reshape(-1, 3),
            velocities.reshape(-1, 3),
            noses.reshape(-1, 3),
            carried_along(*first, noses).reshape(-1, 4),
        )

    @classmethod
    def merge(cls, parts: Sequence[tuple[Array, "Paths"]]) -> "Paths":
        """Paths that each part gives for its rows. A later part overrules an earlier one."""
        rows, every = np.concatenate([rows for rows, _ in parts]), [paths for _, paths in parts]
        latest = len(rows) - 1 - np.unique(rows[::-1], return_index=True)[1]
        firsts = np.cumsum([0, *(len(paths.positions) for paths in every[:-1])])
        shifted = [replace(paths, offset=paths.offset + n) for paths, n in zip(every, firsts, strict=True)]
        fields = zip(*(vars(paths).values() for paths in shifted), strict=True)
        return cls(*map(np.concatenate, fields)).take(latest)

    def take(self, rows: Array) -> "Paths":
        per_flight = self.start, self.step, self.last, self.offset, self.spin, self.roll, self.peak
        start, step, last, offset, spin, roll, peak = (field[rows] for field in per_flight)
        return replace(
            self, start=start, step=step, last=last, offset=offset, spin=spin, roll=roll, peak=peak
        )

    def _locate(self, rows: Array, times: Array) -> tuple[Array, Array, Array, Array]:
        """The knot before each time, the fraction of the step gone, the step, and the time coasted."""
        step, last = self.step[rows], self.last[rows]
        steps = np.maximum(times - self.start[rows], 0) / step
        knot = np.minimum(steps.astype(int), last - 1)
        fraction = np.minimum(steps - knot, 1)
        coasting = np.maximum(steps - last, 0) * step
        return knot + self.offset[rows], fraction[:, None], step[:, None], coasting[:, None]

    def locations(self, rows: Array, times: Array) -> Array:
        knot, u, step, coasting = self._locate(rows, times)
        here, there = self.positions.take(knot, axis=0), self.positions.take(knot + 1, axis=0)
        now, then = self.velocities.take(knot, axis=0), self.velocities.take(knot + 1, axis=0)
        bulge = u * (1 - u) * step
        return (
            here
            + (there - here) * (u * u * (3 - 2 * u))
            + now * (bulge * (1 - u))
            + then * (coasting - bulge * u)
        )

    def velocities_at(self, rows: Array, times: Array) -> Array:
        knot, u, step, _ = self._locate(rows, times)
        mean = (self.positions.take(knot + 1, axis=0) - self.positions.take(knot, axis=0)) / step
        now, then = self.velocities.take(knot, axis=0), self.velocities.take(knot + 1, axis=0)
        return mean * (6 * u * (1 - u)) + now * ((1 - u) * (1 - 3 * u)) + then * (u * (3 * u - 2))

    def rotations(self, rows: Array, times: Array) -> Array:
        knot, u, _, _ = self._locate(rows, times)
        nose, following = self.noses.take(knot, axis=0), self.noses.take(knot + 1, axis=0)
        rotation = self.attitudes.take(knot, axis=0)
        if not np.array_equal(nose, following):
            rotation = multiply(rotation_between(nose, nose + (following - nose) * u), rotation)
        if self.spin.any():
            rotation = multiply(
                from_rotation_vector(self.spin[rows] * (times - self.start[rows])[:, None]), rotation
            )
        if self.roll.any():
            rotation = multiply(
                rotation, from_rotation_vector(self.roll[rows] * (times - self.start[rows])[:, None])
            )
        return rotation

    def top_speeds(self, rows: Array, since: Array, until: Array) -> Array:
        """A bound on the mean speed from the middle of a span to either end."""
        return length(self.velocities_at(rows, (since + until) / 2)) + self.peak[rows] * (until - since) / 3

    def margins(self, rows: Array, times: Array) -> Array | float:
        return 0.0


def peak_acceleration(velocities: Array, step: Array) -> Array:
    """Of flights whose velocities (B, N, 3) are `step` apart."""
    return length(np.diff(velocities, axis=1)).max(axis=1) / step


def carried_along(nose: Array, rotation: Array, noses: Array) -> Array:
    """The rotations of bodies that turn the shortest way from nose to nose, and so roll the least."""
    turns = rotation_between(np.concatenate([nose[:, None], noses[:, :-1]], axis=1), noses)
    turns[:, 0] = multiply(turns[:, 0], rotation)
    return _accumulate(turns)


def _accumulate(turns: Array) -> Array:
    """Running products along axis 1, by pairs and then pairs of pairs."""
    if turns.shape[1] > 1:
        turns[:, 1::2] = _accumulate(multiply(turns[:, 1::2], turns[:, :-1:2]))
        turns[:, 2::2] = multiply(turns[:, 2::2], turns[:, 1:-1:2])
    return turns
