"""How walkers keep out of each other's personal space: they steer aside early, queue, and at last push."""

from collections.abc import Sequence

import numpy as np

from ...collision.broad_phase import AabbTree
from ...core.actor import Actor
from ...core.view import View
from ...numeric.quaternions import damp_fraction
from ...numeric.vectors import Array, cross, dot, expand, length, normalize, reject
from ...tolerances import TINY
from ..controller.stance import Stance
from ..settings import TICK, Walker

_MOST, _RENEWAL = 9, 4  # Neighbors that each heeds, and ticks for which it keeps them.
_SIGHT, _HORIZON = 6.0, 2.0  # Spaces and seconds within which it sees others coming.
_BERTH = 1.35  # Spaces by which it would like to pass.
_BIAS = 0.2  # Spaces to its left that it sees each, so that two who meet head on go the same way round.
_URGE, _EASE = 1.3, 5.0  # How hard it steers aside, in paces, and the rate at which it comes to that.
_HEADWAY = 0.4  # Seconds in which it closes up to the one before it.
_SHUFFLE = 0.35  # Of its pace, at which it presses on behind one bound elsewhere, so no ring locks.
_TOUCH = 1.06  # Spaces.
_PACKED = 0.62  # The radius of a gathering, in spaces, over the root of its number.
_FAN = 3.0  # Spaces from a gathering, within which no one queues.
_PATIENCE = 2.5  # Seconds for which it edges round a gathering, for a place nearer the middle.
_PASSES, _ROOTED = 6, 0.02  # Of pushing apart, and how readily one that stands is pushed.


class Crowding:
    """For walkers that all have a space, and are on one clock. Its arrays have a row for each pair."""

    def __init__(self, actors: Sequence[Actor[Walker]], view: View, tall: Array) -> None:
        self._space, self._tall = np.array([actor.settings.personal_space for actor in actors]), tall
        self._speed = np.array([actor.settings.speed for actor in actors])
        self._spans = np.array([(a.start if a.hides else -np.inf, view.death(a.name)) for a in actors])
        self._swerve, self._velocity, self._ticks = *np.zeros((2, len(actors), 3)), 0
        self._edged, self._spare, self._stood = np.zeros((3, len(actors)))
        """How long each has touched the gathering at its goal, and its distance to that and to the goal."""

    def look(self, stance: Stance, now: float) -> None:
        if not self._ticks % _RENEWAL:
            self._pairs = self._nearest(stance.feet)
        self._ticks += 1
        is_there = (self._spans[:, 0] <= now + TICK) & (now <= self._spans[:, 1])
        own, other = self._pairs
        offsets = stance.feet[other] - stance.feet[own]
        rise = dot(offsets, stance.up[own])
        rows = np.flatnonzero(is_there[own] & is_there[other] & (np.abs(rise) < self._tall[own]))
        self._own, self._other = own[rows], other[rows]
        self._offsets = offsets[rows] - stance.up[self._own] * rise[rows, None]
        self._gaps, self._stance = (self._space[self._own] + self._space[self._other]) / 2, stance

    def _nearest(self, feet: Array) -> tuple[Array, Array]:
        reach = np.column_stack(
            [self._space * _SIGHT / 2 + self._speed * _RENEWAL * TICK] * 3 + [0 * self._space]
        )
        middles = np.insert(feet, 3, 0, axis=1)
        tree = AabbTree(middles - reach, middles + reach, np.arange(len(feet)))
        own, other = tree.overlapping(middles - reach, middles + reach)
        distances = length(feet[other] - feet[own])
        order = np.argsort(own + distances / (distances.max() + 1) - (own == other) * 1e-9)
        ranks = expand(np.bincount(own))[1]
        kept = order[(ranks > 0) & (ranks <= _MOST)]
        return own[kept], other[kept]

    def _total(self, rows: Array, vectors: Array) -> Array:
        return np.stack([np.bincount(rows, axis, len(self._space)) for axis in vectors.T], 1, dtype=float)

    def beside(self, bound_for: Array, at: Array, distances: Array) -> Array:
        """Who has come as near to its goal as those allow who are `at` the place that it is bound for."""
        own, other = (each[length(self._offsets) < _TOUCH * self._gaps] for each in (self._own, self._other))
        touches, vies = np.zeros((2, len(at)), bool)
        touches[own[(at[other] == bound_for[own]) & (at[other] >= 0)]] = True
        vies[own[bound_for[other] == bound_for[own]]] = True
        gathered, nearest = np.zeros((2, max(bound_for.max(), at.max()) + 2))
        rows, nearest[:] = np.flatnonzero(at >= 0), np.inf
        self._stood = np.where(at < 0, distances, self._stood)
        np.add.at(gathered, at[rows], 1)
        np.minimum.at(nearest, at[rows], self._stood[rows])
        packed = _PACKED * self._space * np.sqrt(gathered[bound_for] + 1)
        radii = np.hypot(nearest[bound_for], packed) + self._space / 2
        self._spare = np.where(gathered[bound_for] > 0, distances - radii, np.inf)
        self._edged = (self._edged + TICK * touches) * (at < 0)
        touches &= (self._spare < 0) | (self._edged > _PATIENCE) | (at == bound_for)
        return touches | (vies & (distances < _TOUCH * self._space))  # Or each would keep the other off it.

    def steer(self, wanted: Array, bound_for: Array, at: Array) -> Array:
        """The velocities that keep clear, from those that are `wanted`."""
        own, other, offsets, gaps = self._own, self._other, self._offsets, self._gaps
        pace, way = length(wanted), normalize(wanted)
        closing = wanted[own] - self._velocity[other]
        soon = np.clip(dot(offsets, closing) / np.maximum(dot(closing, closing), TINY), 0, _HORIZON)
        miss = offsets - closing * soon[:, None]
        gathers = (at[other] >= 0) & (at[other] == bound_for[own])
        joins = gathers & (self._spare[own] < 0)
        urge = np.maximum(1 - length(miss) / (_BERTH * gaps), 0) * (1 - soon / _HORIZON) * (soon > 0) * ~joins
        rows = np.flatnonzero(urge)
        left = cross(self._stance.up[own[rows]], way[own[rows]])
        sides = np.sign(dot(miss[rows], left) + _BIAS * gaps[rows])
        sides = np.where(gathers[rows], own[rows] % 2 * 2 - 1, sides) * (1 + gathers[rows])  # They fan out.
        swerve = self._total(own[rows], left * -(sides * urge[rows])[:, None])
        swerve *= (_URGE * pace / np.maximum(length(swerve), 1))[:, None]
        self._swerve += (swerve - self._swerve) * damp_fraction(_EASE, TICK)

        # Of two that go much the same way, the one behind keeps its distance.
        ahead, mine, theirs = dot(offsets, way[own]), way[own], way[other]
        aside = dot(offsets, offsets) - ahead**2
        queues = (ahead > 0) & (aside < gaps**2) & (dot(offsets, mine + theirs) > 0) & (dot(mine, theirs) > 0)
        rows = np.flatnonzero(queues & (self._spare[other] > _FAN * gaps))
        room = ahead[rows] - _TOUCH * np.sqrt(gaps[rows] ** 2 - aside[rows])
        allowed = np.maximum(dot(self._velocity[other[rows]], mine[rows]), 0) + room / _HEADWAY
        least = _SHUFFLE * pace[own[rows]] * (bound_for[own] != bound_for[other])[rows]
        np.minimum.at(pace, own[rows], np.maximum(allowed, least))
        return normalize(wanted + reject(self._swerve, self._stance.up)) * pace[:, None]

    def part(self, steps: Array, may_move: Array) -> Array:
        """Some level moves for this tick, changed so that no two end up too near."""
        weights = np.where(steps.any(axis=1), 1, _ROOTED) * may_move
        reach = self._gaps + 2 * TICK * (self._speed[self._own] + self._speed[self._other])
        rows = np.flatnonzero(length(self._offsets) < reach)
        own, other, offsets, gaps = (
            each[rows] for each in (self._own, self._other, self._offsets, self._gaps)
        )
        shares = weights[own] / np.maximum(weights[own] + weights[other], TINY)
        moved = steps.copy()
        for _ in range(_PASSES):
            apart = offsets + moved[other] - moved[own]
            if not len(close := np.flatnonzero((depth := gaps - length(apart)) > 1e-4 * gaps)):
                break
            # This parts two that are on one spot.
            askew = self._stance.axes[own[close], :, 0] * np.sign(other - own)[close, None]
            moved -= self._total(own[close], normalize(apart[close], askew) * (depth * shares)[close, None])
        most = np.maximum(self._speed * TICK, length(steps))
        moved *= np.minimum(most / np.maximum(length(moved), TINY), 1)[:, None]
        self._velocity = moved / TICK
        return moved
