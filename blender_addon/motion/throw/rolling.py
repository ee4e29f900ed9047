"""How a thrown ball goes on from its first contact: it bounces, rolls, falls and comes to rest.

Each step lets a ball go where its forces take it, which is a little into its ground. Depenetration then
pushes it out, and it loses the velocity that led in. On a plane that is exact, and over a crest the ball
takes off when it should.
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
from .ball import STEP, BallMotion, BallProperties, FreeStep, are_new, collide, free_step, impacts
from .roll_log import RollLog, Steps
from .settings import Throw

_SINK = 0.02  # Radii: the most that gravity presses a ball into its ground in one step.
_SKIN = 0.002  # Radii: how far a ball goes into anything else before its step is cut short.
_LAID = 0.1  # Seconds. A ball that touches down this soon after its launch was set rolling, spin and all.
_SQUEEZED = 0.25  # Radii. A ball gives way no further than this, since each step would be shorter.


class _Balls(NamedTuple):
    time: Array
    center: Array
    rotation: Array
    floor: Array
    """The collider that supports each ball most, or -1."""
    facet: Array
    is_squeezed: Array
    ball: BallProperties
    motion: BallMotion


class Roller:
    """Steps balls together, each at its own time. Their `legs` begin at their first contacts."""

    def __init__(self, legs: Legs[Throw], log: RollLog, view: View) -> None:
        self._world = view.world
        self._end = view.clock.end
        self._legs = legs
        self._gravity = Gravity([leg.actor for leg in legs], view)
        self._log = log
        self._neighborhood = Neighborhood(self._world, self._world.masks([leg.meets for leg in legs]))
        self._was_still = np.zeros(len(legs), bool)

        material = legs.setting(lambda t: (t.rolling_resistance, t.drag, t.restitution, t.friction))
        ball = BallProperties(legs.gather(lambda leg: leg.body.radius), *material.T)
        arm = rotate(legs.rotation, legs.gather(lambda leg: leg.body.middle))
        zeros = np.zeros_like(arm)
        planes = np.zeros((len(legs), PLANES, 3))
        bounces = legs.setting(lambda throw: throw.bounces)
        velocity = legs.velocity + cross(legs.spin, arm)
        motion = BallMotion(velocity, legs.spin, planes, zeros, zeros, bounces, zeros)
        none = np.full(len(legs), -1)
        center = legs.location + arm
        self._balls = _Balls(legs.time, center, legs.rotation, none, none, none > 0, ball, motion)

    def roll(self) -> Work[None]:
        rows = np.arange(len(self._legs))
        self._touch_down(rows)
        while len(rows := rows[self._balls.time[rows] < self._end - INSTANT]):
            rows = rows[~self._falls_asleep(rows, self._step(rows))]
            yield None

    def _touch_down(self, rows: Array) -> None:
        """Makes the first contacts, in a step of no time. It looks as far as a sweep may stop short."""
        was = self._balls
        zeros = np.zeros_like(was.center)
        pull = self._gravity.pulls(was.center, was.time)
        step = FreeStep(0 * was.time, pull, zeros, was.motion.velocity, zeros, zeros)
        nearby = self._survey(rows, was, step)
        # Starting a little outside lets a ball that is half sunk in a face come out on its own side.
        out = _SINK * was.ball.radius
        corners = self._corners(nearby, was.time, was.center + self._legs.outside * out[:, None])
        touched = touches(nearby.body, corners, was.ball.radius + out + 2 * SAG)
        touched = touched._replace(push=clamp_length(touched.push, (length(touched.push) - 2 * SAG).clip(0)))
        is_laid = was.time - self._legs.gather(lambda leg: leg.actor.start) < _LAID
        self._resolve(rows, was, step, nearby, touched, np.where(is_laid, np.inf, 0))

    def _step(self, rows: Array) -> Array:
        """Moves balls on by one step, or up to an impact. Returns which have not moved on their ground."""
        was = take_or_all(self._balls, rows)
        radius = was.ball.radius
        step = self._free_step(rows, was)
        nearby = self._survey(rows, was, step)
        body = nearby.body
        before = self._corners(nearby, was.time, was.center)
        after = self._corners(nearby, was.time + step.seconds, was.center + step.move)
        touched = touches(body, after, radius)

        # A ball that ends deep in something, or may have passed through it, is swept and stops there.
        skin = length(step.press) * step.seconds**2 + np.where(was.is_squeezed, _SQUEEZED, _SKIN) * radius
        needs_sweep = length(touched.push) > skin
        needs_sweep[body[length(after - before).max(axis=1) > radius[body] / 2]] = True
        if len(pairs := np.flatnonzero(needs_sweep[body])):
            free = free_fraction(body[pairs], before[pairs], after[pairs], radius, skin)
            if len(cut := np.flatnonzero(free < 1)):
                step = step._replace(seconds=step.seconds * free)
                pairs = np.flatnonzero(free[body] < 1)
                after = self._corners(take(nearby, pairs), was.time + step.seconds, was.center + step.move)
                again = touches(cut.searchsorted(body[pairs]), after, radius[cut])
                put(touched, cut, again._replace(pair=np.append(pairs, -1)[again.pair]))
        return self._resolve(rows, was, step, nearby, touched, dot(step.pull, touched.push))

    def _free_step(self, rows: Array, was: _Balls) -> FreeStep:
        pull = self._gravity.take(rows).pulls(was.center + was.motion.velocity * STEP / 2, was.time)
        seconds = np.minimum(np.sqrt(2 * _SINK * was.ball.radius / (length(pull) + TINY)), STEP)
        seconds = np.minimum(seconds, self._end - was.time)
        ground = np.zeros_like(pull)
        if len(riders := np.flatnonzero((was.floor >= 0) & self._world.moves[was.floor])):
            point = was.center - was.motion.normal * was.ball.radius[:, None]
            under = Contacts(was.time, was.floor, was.facet, point, was.motion.normal).take(riders)
            ground[riders] = surface_velocities(self._world, under, seconds[riders])
        return free_step(was.motion, was.ball, pull, ground, seconds)

    def _survey(self, rows: Array, was: _Balls, step: FreeStep) -> Nearby:
        """Returns the triangles near a step. An object that a touch destroys is there for that touch."""
        half = step.move / 2
        until = was.time + step.seconds
        reach = was.ball.radius * (1 + 4 * _SINK) + length(half) + 2 * SAG
        return self._neighborhood.near(
            rows, was.center + half, reach, step.velocity, was.time, until, was.time
        )

    def _corners(self, nearby: Nearby, times: Array, centers: Array) -> Array:
        """Returns the corners of nearby triangles, relative to the centers of their balls."""
        corners = nearby.corners - centers.take(nearby.body, 0)[:, None]
        if len(pairs := np.flatnonzero(self._world.moves[nearby.collider])):
            body = nearby.body[pairs]
            moved = self._world.corners(nearby.collider[pairs], nearby.triangle[pairs], times[body])
            corners[pairs] = moved - centers[body, None]
        return corners

    def _contacts(
        self, was: _Balls, step: FreeStep, nearby: Nearby, touched: Touches
    ) -> tuple[Contacts, Array]:
        """Returns a contact for each plane of each ball, and that plane's velocity.

        The velocity of a new plane is taken as it is met, and that of any other over the whole step.
        """
        collider = np.append(nearby.collider, -1)[touched.pair.ravel()]
        triangle = np.append(nearby.triangle, -1)[touched.pair.ravel()]
        center = was.center + step.move + touched.push
        point = center[:, None] - touched.normal * was.ball.radius[:, None, None]
        time = (was.time + step.seconds).repeat(PLANES)
        contacts = Contacts(time, collider, triangle, point.reshape(-1, 3), touched.normal.reshape(-1, 3))
        surfaces = np.zeros((len(collider), 3))
        if len(moving := np.flatnonzero((collider >= 0) & self._world.moves[collider])):
            seconds = np.where(are_new(was.motion, touched.normal), INSTANT, -step.seconds[:, None])
            surfaces[moving] = surface_velocities(self._world, contacts.take(moving), seconds.ravel()[moving])
        return contacts, surfaces.reshape(touched.normal.shape)

    def _resolve(
        self, rows: Array, was: _Balls, step: FreeStep, nearby: Nearby, touched: Touches, work: Array
    ) -> Array:
        """Ends a step with its contacts, and logs it. Returns which balls have not moved on their ground."""
        ball = was.ball
        contacts, surfaces = self._contacts(was, step, nearby, touched)
        met = impacts(was.motion, ball, step, touched.normal, surfaces)
        motion = collide(was.motion, ball, step, met, work)

        time = was.time + step.seconds
        center = was.center + step.move + touched.push
        carried = was.center + step.ground * step.seconds[:, None]
        stays = was.motion.is_still & motion.is_still & (length(center - carried) < _SINK * ball.radius)
        center = np.where((stays & (carried == was.center).all(axis=1))[:, None], carried, center)
        rolled = ball.rolling_spin(normalize(was.motion.normal + motion.normal), center - carried)
        rolled[stays] = 0
        turn = np.where(was.motion.is_supported[:, None], rolled, was.motion.spin * step.seconds[:, None])
        rotation = multiply(from_rotation_vector(turn), was.rotation)

        under = contacts.take(np.arange(len(rows)) * PLANES + met.support.argmax(axis=1))
        floor = np.where(motion.is_supported, under.collider, -1)
        is_squeezed = touched.depth > _SQUEEZED * ball.radius
        now = _Balls(time, center, rotation, floor, under.triangle, is_squeezed, ball, motion)
        self._balls = merged(self._balls, rows, now)
        steps = Steps(rows, time, center, rotation, turn, step.acceleration, met.is_hard.max(axis=1), stays)
        self._log.add(steps, contacts, met, is_squeezed)
        return stays

    def _falls_asleep(self, rows: Array, stays: Array) -> Array:
        """Returns which balls have just come to rest where no collider, nor gravity, will ever change."""
        world = self._world
        stays = stays & (self._balls.time[rows] > self._gravity.uniform.times.max(initial=-np.inf) + STEP)
        sleeps = stays & ~self._was_still[rows]
        self._was_still[rows] = stays
        if len(picks := np.flatnonzero(sleeps)):
            still = take(self._balls, rows[picks])
            reach = still.ball.radius[:, None] * (1 + _SINK)
            until = np.full(len(picks), self._end)
            masks = self._neighborhood.masks.take(rows[picks])
            box = still.center - reach, still.center + reach
            body, near = world.candidates(*box, still.time, until, masks)
            comes_or_goes = (world.since[near] > still.time[body]) | (world.until[near] < self._end)
            sleeps[picks[body[world.moves[near] | comes_or_goes]]] = False
        return sleeps
