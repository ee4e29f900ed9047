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


class RollLog:
    def __init__(self, legs: Legs[Throw], recorder: FlightRecorder[Throw], view: View) -> None:
        self._legs = legs
        self._recorder = recorder
        self._view = view
        self._clock = view.clock
        self._steps: list[Steps] = []
        self._was_squeezed = np.zeros(len(legs), bool)
        self._last = np.full((len(legs), PLANES), -1)

    def add(self, steps: Steps, contacts: Contacts, met: Impacts, is_squeezed: Array) -> None:
        """`contacts` has a row for each cell of `met`. A soft touch counts only if its collider is new."""
        world = self._view.world
        self._steps.append(steps)
        colliders = contacts.collider.reshape(met.is_hard.shape)
        is_other = (colliders >= 0) & (colliders[..., None] != self._last[steps.row, None]).all(axis=2)
        self._last[steps.row] = colliders
        for cell in np.flatnonzero(met.is_hard | is_other).tolist():
            leg = self._legs[steps.row[cell // PLANES]]
            score = self._recorder.score(leg)
            on_target = leg.aims_at(world.name(contacts.collider[cell]))
            rebounds = met.rebounds.flat[cell]
            # A ball hits the first thing that it stays on, and also its target if it rolls into that later.
            is_hit = (on_target and not score.touched) if score.has_hit else not rebounds
            if is_hit or met.is_hard.flat[cell]:
                kind = EventKind.HIT if is_hit else EventKind.BOUNCE if rebounds else EventKind.LAND
                self._recorder.contact(leg, contacts, cell, kind, on_target)
        for pick in np.flatnonzero(is_squeezed & ~self._was_squeezed[steps.row]).tolist():
            self._was_squeezed[steps.row[pick]] = True
            by = self._view.whole(world.name(colliders[pick, 0]))
            cause = Squeezed(by, round(self._clock.frame(steps.time[pick])))
            self._recorder.outcome(self._legs[steps.row[pick]]).warn(cause)

    def close(self) -> Work[None]:
        """Gives the recorder each ball's keys and rests."""
        steps = Steps(*map(np.concatenate, zip(*self._steps, strict=True)))
        for row, picks in groups(steps.row):
            leg = self._legs[row]
            history = take(steps, picks)
            self._recorder.add_keys(leg, *self._keys(leg, history))
            self._recorder.outcome(leg).events += self._rests(leg, history)
            yield None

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
