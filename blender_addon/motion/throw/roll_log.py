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
from ..flight.leg import Leg, Legs
from ..flight.recorder import FlightRecorder
from ..numeric.quaternions import from_rotation_vector, multiply, rotate
from ..numeric.tables import take
from ..numeric.vectors import Array, groups, length
from ..tolerances import KEY_GAP, TINY
from ..work import Work
from .ball import Impacts
from .settings import Throw

_PAUSE = 0.25  # Seconds. One that rolls on again sooner has only turned back.
_WIDEST_TURN, _MOST_PARTS = (
    2.0,
    8,
)  # Radians between two keys, and the most keys a frame for the sake of that.


class Steps(NamedTuple):
    """Where a ball is at the end of each, and how it came there."""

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
        self._legs, self._view, self._clock = legs, view, view.clock
        self._steps: list[Steps] = []
        self._touches: list[_Touch] = []
        self._squeezes: dict[int, Squeezed] = {}
        self._last = np.full((len(legs), PLANES), -1)

    def add(self, steps: Steps, contacts: Contacts, met: Impacts, is_squeezed: Array) -> None:
        """`contacts` has one for each column of `met`. A soft touch matters only on something new."""
        self._steps.append(steps)
        colliders = contacts.collider.reshape(met.is_hard.shape)
        is_other = (colliders >= 0) & (colliders[..., None] != self._last[steps.row, None]).all(axis=2)
        self._last[steps.row] = colliders
        for pick, plane in np.argwhere(met.is_hard | is_other).tolist():
            contact = contacts.take(np.array([pick * PLANES + plane]))
            self._touches.append(
                _Touch(steps.row[pick], contact, met.is_hard[pick, plane], met.rebounds[pick, plane])
            )
        for pick in np.flatnonzero(is_squeezed).tolist():
            by = self._view.whole(self._view.world.name(colliders[pick, 0]))
            self._squeezes.setdefault(
                steps.row[pick], Squeezed(by, round(self._clock.frame(steps.time[pick])))
            )

    def hand_in(self, recorder: FlightRecorder[Throw]) -> Work[None]:
        self._report(recorder)
        steps = Steps(*map(np.concatenate, zip(*self._steps, strict=True)))
        for row, picks in groups(steps.row):
            leg, own = self._legs[row], take(steps, picks)
            recorder.go_on(leg, *self._keys(leg, own))
            recorder.outcome(leg).events += self._rests(leg, own)
            yield None

    def _report(self, recorder: FlightRecorder[Throw]) -> None:
        """It hits what it first stays on, and its target if it rolls into that later."""
        for row, contact, is_hard, rebounds in self._touches:
            leg, part = self._legs[row], self._view.world.name(contact.collider[0])
            has_hit, is_target = recorder.score(leg).has_hit, bool(leg.target and part in leg.target.parts)
            if (is_target and has_hit and not recorder.score(leg).touched) or not (has_hit or rebounds):
                recorder.contact(leg, contact, EventKind.HIT, is_target)
            elif is_hard:
                recorder.contact(leg, contact, EventKind.BOUNCE if rebounds else EventKind.LAND, is_target)
        for row, cause in self._squeezes.items():
            recorder.outcome(self._legs[row]).warn(cause)

    def _keys(self, leg: Leg[Throw], steps: Steps) -> tuple[Array, Array, Array]:
        """On each frame, at each impact, and between frames where it spins too fast for one key a frame."""
        moments, spans = (
            self._clock.frames(steps.time),
            np.maximum(np.diff(steps.time, prepend=leg.time), TINY),
        )
        turn = (length(steps.turn) / spans * self._clock.frame_length(steps.time)).max()
        parts = int(np.clip(math.ceil(turn / _WIDEST_TURN), 1, _MOST_PARTS))
        frames = np.arange(math.floor(moments[0] * parts) + 1, math.ceil(moments[-1]) * parts + 1) / parts
        impacts = moments[1:][steps.is_impact[1:]]
        frames = np.union1d(frames, impacts[impacts > moments[0] + KEY_GAP])
        step = np.clip(moments.searchsorted(frames), 0, len(moments) - 1)
        early = np.clip(steps.time[step] - self._clock.time(frames), 0, spans[step])[:, None]
        left, span = early / spans[step, None], spans[step, None]
        centers = steps.center[step] + (steps.center[np.maximum(step - 1, 0)] - steps.center[step]) * left
        centers -= steps.acceleration[step] * early * (span - early) / 2 * ~steps.stays[step, None]
        rotations = multiply(from_rotation_vector(steps.turn[step] * -left), steps.rotation[step])
        return frames, centers - rotate(rotations, leg.body.middle), rotations

    def _rests(self, leg: Leg[Throw], steps: Steps) -> Iterator[SimEvent]:
        edges = np.flatnonzero(np.diff(steps.stays, prepend=False, append=False)).reshape(-1, 2) - 1
        for first, last in edges.tolist():
            if last == len(steps.time) - 1 or steps.time[last] - steps.time[first] > _PAUSE:
                yield SimEvent(EventKind.REST, steps.time[first], leg.actor.name, None, steps.center[first])
