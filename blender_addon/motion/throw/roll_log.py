"""Where rolling balls have been and what they have touched, and the keys and events that this makes."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..causes.mover import Squeezed
from ..collision.balls import PLANES
from ..collision.contacts import Contacts
from ..core.events import EventKind, SimEvent
from ..core.view import View
from ..flight.keys import Keys
from ..flight.leg import Leg, Legs
from ..flight.recorder import FlightRecorder
from ..numeric.quaternions import from_rotation_vector, multiply, rotate
from ..numeric.tables import take
from ..numeric.vectors import Array, groups, length
from ..tolerances import KEY_GAP, TINY
from ..work import Work
from .ball import Impacts
from .settings import Throw

_PAUSE = 0.25  # Seconds. A ball that rolls on again sooner has only turned back.
_WIDEST_TURN = 2.0  # The most radians between two keys.
_MOST_PARTS = 8  # The most keys that one frame gets for the sake of that limit.


class Steps(NamedTuple):
    """Where a ball is at the end of each step, and how it came there."""

    row: Array
    time: Array
    center: Array
    rotation: Array
    turn: Array
    acceleration: Array
    is_impact: Array
    stays: Array


class _Touch(NamedTuple):
    row: int
    contact: Contacts
    is_hard: bool
    rebounds: bool


class RollLog:
    def __init__(self, legs: Legs[Throw], view: View) -> None:
        self._legs = legs
        self._view = view
        self._clock = view.clock
        self._steps: list[Steps] = []
        self._touches: list[_Touch] = []
        self._squeezes: dict[int, Squeezed] = {}
        self._last = np.full((len(legs), PLANES), -1)

    def add(self, steps: Steps, contacts: Contacts, met: Impacts, is_squeezed: Array) -> None:
        """`contacts` has a row for each cell of `met`. A soft touch is kept only if its collider is new."""
        self._steps.append(steps)
        colliders = contacts.collider.reshape(met.is_hard.shape)
        is_other = (colliders >= 0) & (colliders[..., None] != self._last[steps.row, None]).all(axis=2)
        self._last[steps.row] = colliders
        for pick, plane in np.argwhere(met.is_hard | is_other).tolist():
            contact = contacts.take(np.array([pick * PLANES + plane]))
            touch = _Touch(steps.row[pick], contact, met.is_hard[pick, plane], met.rebounds[pick, plane])
            self._touches.append(touch)
        for pick in np.flatnonzero(is_squeezed).tolist():
            by = self._view.whole(self._view.world.name(colliders[pick, 0]))
            frame = round(self._clock.frame(steps.time[pick]))
            self._squeezes.setdefault(steps.row[pick], Squeezed(by, frame))

    def hand_in(self, recorder: FlightRecorder[Throw]) -> Work[None]:
        self._report(recorder)
        steps = Steps(*map(np.concatenate, zip(*self._steps, strict=True)))
        for row, picks in groups(steps.row):
            leg = self._legs[row]
            history = take(steps, picks)
            recorder.add_keys(leg, *self._keys(leg, history))
            recorder.outcome(leg).events += self._rests(leg, history)
            yield None

    def _report(self, recorder: FlightRecorder[Throw]) -> None:
        """A ball hits the first thing that it stays on, and also its target if it rolls into that later."""
        for row, contact, is_hard, rebounds in self._touches:
            leg = self._legs[row]
            score = recorder.score(leg)
            is_target = bool(leg.target and self._view.world.name(contact.collider[0]) in leg.target.parts)
            is_hit = (is_target and not score.touched) if score.has_hit else not rebounds
            if is_hit:
                recorder.contact(leg, contact, EventKind.HIT, is_target)
            elif is_hard:
                recorder.contact(leg, contact, EventKind.BOUNCE if rebounds else EventKind.LAND, is_target)
        for row, cause in self._squeezes.items():
            recorder.outcome(self._legs[row]).warn(cause)

    def _keys(self, leg: Leg[Throw], steps: Steps) -> Keys:
        """Returns keys on each frame, at each impact, and between frames if the ball spins fast."""
        moments = self._clock.frames(steps.time)
        spans = np.maximum(np.diff(steps.time, prepend=leg.time), TINY)
        turn = (length(steps.turn) / spans * self._clock.frame_length(steps.time)).max()
        parts = int(np.clip(math.ceil(turn / _WIDEST_TURN), 1, _MOST_PARTS))
        frames = np.arange(math.floor(moments[0] * parts) + 1, math.ceil(moments[-1]) * parts + 1) / parts
        impacts = moments[1:][steps.is_impact[1:]]
        frames = np.union1d(frames, impacts[impacts > moments[0] + KEY_GAP])
        step = np.clip(moments.searchsorted(frames), 0, len(moments) - 1)
        early = np.clip(steps.time[step] - self._clock.time(frames), 0, spans[step])[:, None]
        span = spans[step, None]
        left = early / span
        centers = steps.center[step] + (steps.center[np.maximum(step - 1, 0)] - steps.center[step]) * left
        centers -= np.where(steps.stays[step, None], 0, steps.acceleration[step] * early * (span - early) / 2)
        rotations = multiply(from_rotation_vector(steps.turn[step] * -left), steps.rotation[step])
        return frames, centers - rotate(rotations, leg.body.middle), rotations

    def _rests(self, leg: Leg[Throw], steps: Steps) -> Iterator[SimEvent]:
        edges = np.flatnonzero(np.diff(steps.stays, prepend=False, append=False)).reshape(-1, 2) - 1
        for first, last in edges.tolist():
            if last == len(steps.time) - 1 or steps.time[last] - steps.time[first] > _PAUSE:
                yield SimEvent(EventKind.REST, steps.time[first], leg.actor.name, None, steps.center[first])
