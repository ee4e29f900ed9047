"""How a thrown ball goes on from its first contact: it bounces, rolls, falls and comes to rest.

Each step lets it go where its forces take it, which is a little into its ground. It is then pushed out, and
loses the velocity that led in. On a plane that is exact, and over a crest it takes off when it should.
"""

from typing import NamedTuple

import numpy as np

from ..collision.balls import PLANES, Touches, free_fraction, touches
from ..collision.contacts import Contacts
from ..collision.neighborhood import Nearby, Neighborhood
from ..core.attachment import surface_velocities
from ..core.gravity import Gravity
from ..core.view import View
from ..flight.leg import Legs
from ..numeric.quaternions import from_rotation_vector, multiply, rotate
from ..numeric.tables import merged, put, take, take_or_all
from ..numeric.vectors import Array, clamp_length, cross, dot, length, normalize
from ..tolerances import INSTANT, SAG, TINY
from ..work import Work
from .ball import STEP, Kind, Motion, Wish, are_new, collide, impacts, wished
from .roll_log import RollLog, Steps
from .settings import Throw

_SINK = 0.02  # Of its radius: the most that gravity presses it in within one step.
_SKIN = 0.002  # Of its radius: how far it goes into anything else before its step is cut short.
_LAID = 0.1  # Seconds. One that touches down so soon after its launch was set rolling, spin and all.
_SQUEEZED = 0.25  # Of its radius. It gives way no further after that, since each step would be shorter.


class _Balls(NamedTuple):
    time: Array
    center: Array
    rotation: Array
    floor: Array
    """The collider that bears it most, or -1."""
    facet: Array
    is_squeezed: Array
    kind: Kind
    motion: Motion


class Roller:
    """Balls stepped together, each on its own clock. Their `legs` begin at their first contacts."""

    def __init__(self, legs: Legs[Throw], view: View) -> None:
        self._world, self._end, self._legs, count = view.world, view.clock.end, legs, len(legs)
        self._gravity, self._log = Gravity([leg.actor for leg in legs], view), RollLog(legs, view)
        self._neighborhood = Neighborhood(self._world, self._world.masks([leg.meets for leg in legs]))
        numbers = legs.setting(lambda t: (t.rolling_resistance, t.drag, t.restitution, t.friction))
        kind, spin = Kind(legs.each(lambda leg: leg.body.radius), *numbers.T), legs.each(lambda leg: leg.spin)
        arm, zeros, none = (
            rotate(legs.rotation, legs.each(lambda leg: leg.body.middle)),
            0 * spin,
            np.full(count, -1),
        )
        planes, bounces = np.zeros((count, PLANES, 3)), legs.setting(lambda throw: throw.bounces)
        motion = Motion(legs.velocity + cross(spin, arm), spin, planes, zeros, zeros, bounces, zeros)
        self._balls = _Balls(
            legs.time, legs.location + arm, legs.rotation, none, none, none > 0, kind, motion
        )
        self._is_watchful = np.zeros(count, bool)

    def roll(self) -> Work[RollLog]:
        self._touch_down(rows := np.arange(len(self._legs)))
        while len(rows := rows[self._balls.time[rows] < self._end - INSTANT]):
            rows = rows[~self._is_done(rows, self._step(rows))]
            yield None
        return self._log

    def _touch_down(self, rows: Array) -> None:
        """A step that takes no time. A sweep may stop short by its sag, so this looks further."""
        was, zeros = self._balls, 0 * self._balls.center
        wish = Wish(
            0 * was.time, self._gravity.pulls(was.center, was.time), zeros, was.motion.velocity, zeros, zeros
        )
        nearby = self._survey(rows, was, wish)
        # From a little way out, so that one which is half sunk in a face comes out on its own side.
        out = _SINK * was.kind.radius
        corners = self._corners(
            nearby, was.time, was.center + self._legs.each(lambda leg: leg.outside) * out[:, None]
        )
        touched = touches(nearby.body, corners, was.kind.radius + out + 2 * SAG)
        touched = touched._replace(push=clamp_length(touched.push, (length(touched.push) - 2 * SAG).clip(0)))
        is_laid = was.time - self._legs.each(lambda leg: leg.actor.start) < _LAID
        self._arrive(rows, was, wish, nearby, touched, np.where(is_laid, np.inf, 0))

    def _step(self, rows: Array) -> Array:
        """Moves some balls on by a tick, or up to an impact. Returns who has not moved on its ground."""
        was = take_or_all(self._balls, rows)
        wish, radius = self._wish(rows, was), was.kind.radius
        ball = (nearby := self._survey(rows, was, wish)).body
        before = self._corners(nearby, was.time, was.center)
        after = self._corners(nearby, was.time + wish.seconds, was.center + wish.move)
        touched = touches(ball, after, radius)

        skin = length(wish.press) * wish.seconds**2 + np.where(was.is_squeezed, _SQUEEZED, _SKIN) * radius
        is_hasty = length(touched.push) > skin
        is_hasty[ball[length(after - before).max(axis=1) > radius[ball] / 2]] = True
        if len(pairs := np.flatnonzero(is_hasty[ball])):
            free = free_fraction(ball[pairs], before[pairs], after[pairs], radius, skin)
            if len(cut := np.flatnonzero(free < 1)):
                wish, pairs = wish._replace(seconds=wish.seconds * free), np.flatnonzero(free[ball] < 1)
                after = self._corners(take(nearby, pairs), was.time + wish.seconds, was.center + wish.move)
                again = touches(cut.searchsorted(ball[pairs]), after, radius[cut])
                put(touched, cut, again._replace(pair=np.append(pairs, -1)[again.pair]))
        return self._arrive(rows, was, wish, nearby, touched, dot(wish.pull, touched.push))

    def _wish(self, rows: Array, was: _Balls) -> Wish:
        pull = self._gravity.take(rows).pulls(was.center + was.motion.velocity * STEP / 2, was.time)
        seconds = np.minimum(np.sqrt(2 * _SINK * was.kind.radius / (length(pull) + TINY)), STEP)
        seconds, ground = np.minimum(seconds, self._end - was.time), np.zeros_like(pull)
        if len(riders := np.flatnonzero((was.floor >= 0) & self._world.moves[was.floor])):
            point = was.center - was.motion.normal * was.kind.radius[:, None]
            under = Contacts(was.time, was.floor, was.facet, point, was.motion.normal).take(riders)
            ground[riders] = surface_velocities(self._world, under, seconds[riders])
        return wished(was.motion, was.kind, pull, ground, seconds)

    def _survey(self, rows: Array, was: _Balls, wish: Wish) -> Nearby:
        """What is destroyed by a touch is still there for that touch."""
        half, until = wish.move / 2, was.time + wish.seconds
        reach = was.kind.radius * (1 + 4 * _SINK) + length(half) + 2 * SAG
        return self._neighborhood.near(
            rows, was.center + half, reach, wish.velocity, was.time, until, was.time
        )

    def _corners(self, nearby: Nearby, times: Array, centers: Array) -> Array:
        """From the centers of their balls."""
        corners = nearby.corners - centers.take(nearby.body, 0)[:, None]
        if len(pairs := np.flatnonzero(self._world.moves[nearby.collider])):
            ball, collider, triangle = nearby.body[pairs], nearby.collider[pairs], nearby.triangle[pairs]
            corners[pairs] = self._world.corners(collider, triangle, times[ball]) - centers[ball, None]
        return corners

    def _contacts(self, was: _Balls, wish: Wish, nearby: Nearby, touched: Touches) -> tuple[Contacts, Array]:
        """One for each plane of each ball, and their velocities: as they are met, or through the step."""
        collider, triangle = (
            np.append(each, -1)[touched.pair.ravel()] for each in (nearby.collider, nearby.triangle)
        )
        point = (was.center + wish.move + touched.push)[:, None] - touched.normal * was.kind.radius[
            :, None, None
        ]
        time, surfaces = (was.time + wish.seconds).repeat(PLANES), np.zeros((len(collider), 3))
        contacts = Contacts(time, collider, triangle, point.reshape(-1, 3), touched.normal.reshape(-1, 3))
        if len(moving := np.flatnonzero((collider >= 0) & self._world.moves[collider])):
            seconds = np.where(are_new(was.motion, touched.normal), INSTANT, -wish.seconds[:, None])
            surfaces[moving] = surface_velocities(self._world, contacts.take(moving), seconds.ravel()[moving])
        return contacts, surfaces.reshape(touched.normal.shape)

    def _arrive(
        self, rows: Array, was: _Balls, wish: Wish, nearby: Nearby, touched: Touches, work: Array
    ) -> Array:
        (contacts, surfaces), kind, seconds = (
            self._contacts(was, wish, nearby, touched),
            was.kind,
            wish.seconds[:, None],
        )
        met = impacts(was.motion, kind, wish, touched.normal, surfaces)
        motion = collide(was.motion, kind, wish, met, work)

        center, carried = was.center + wish.move + touched.push, was.center + wish.ground * seconds
        stays = _is_still(was.motion) & _is_still(motion) & (length(center - carried) < _SINK * kind.radius)
        center = np.where(
            stays[:, None] & (carried == was.center).all(axis=1, keepdims=True), carried, center
        )
        rolled = (
            kind.rolling(normalize(was.motion.normal + motion.normal), center - carried) * ~stays[:, None]
        )
        turn = np.where(was.motion.is_borne[:, None], rolled, was.motion.spin * seconds)
        time, rotation = was.time + wish.seconds, multiply(from_rotation_vector(turn), was.rotation)

        under = contacts.take(np.arange(len(rows)) * PLANES + met.bearing.argmax(axis=1))
        floor, is_squeezed = (
            np.where(motion.is_borne, under.collider, -1),
            touched.depth > _SQUEEZED * kind.radius,
        )
        now = _Balls(time, center, rotation, floor, under.triangle, is_squeezed, kind, motion)
        self._balls = merged(self._balls, rows, now)
        steps = Steps(rows, time, center, rotation, turn, wish.acceleration, met.is_hard.max(axis=1), stays)
        self._log.add(steps, contacts, met, is_squeezed)
        return stays

    def _is_done(self, rows: Array, stays: Array) -> Array:
        """Who rests where nothing will ever move, appear or go, and gravity no longer changes."""
        stays = stays & (self._balls.time[rows] > self._gravity.even.times.max(initial=-np.inf) + STEP)
        is_done, world = stays & ~self._is_watchful[rows], self._world
        self._is_watchful[rows] = stays
        if len(picks := np.flatnonzero(is_done)):
            some = take(self._balls, rows[picks])
            reach = some.kind.radius[:, None] * (1 + _SINK)
            until, masks = np.full(len(picks), self._end), self._neighborhood.masks.take(rows[picks])
            ball, near = world.candidates(some.center - reach, some.center + reach, some.time, until, masks)
            changes = (
                world.moves[near] | (world.since[near] > some.time[ball]) | (world.until[near] < self._end)
            )
            is_done[picks[ball[changes]]] = False
        return is_done


def _is_still(motion: Motion) -> Array:
    return motion.is_borne & (length(motion.velocity - motion.ground) == 0)
