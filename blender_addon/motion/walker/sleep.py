"""Sleeping: a crowd in which a tick changes nothing skips ahead to the first thing that could wake it."""

from enum import Enum, auto
from functools import cache

import numpy as np

from ..core.view import View
from ..numeric.spline import Spline
from ..numeric.vectors import Array, length
from ..tolerances import INSTANT
from .controller.stance import Stance
from .controller.stateful import UNCHANGED, SavedState
from .crowd import Crowd
from .settings import TICK

_DROWSY_AFTER = 6  # Still ticks before a try at sleeping. By then a crowd has renewed its neighbors.
_MARGIN = 2 * TICK  # A tick looks this far back and ahead at most, at its goals and its keyed inputs.
_NAPS = 0.25 * 2.0 ** np.arange(12)  # The lengths of sleep, in seconds, that obstacles are looked for over.


class _Alertness(Enum):
    AWAKE = auto()
    DROWSY = auto()
    """No walker has moved for some ticks. If the next tick changes no timer either, the crowd sleeps."""


class Sleep:
    def __init__(self, crowd: Crowd, view: View) -> None:
        self._crowd = crowd
        self._view = view.unturned
        self._alertness = _Alertness.AWAKE
        self._stance: Stance | None = None
        self._still_ticks = 0
        self._saved: tuple[SavedState, ...] = ()
        self._changes = cache(_changes)

    def ticks_to_skip(self) -> int:
        """Returns how many ticks from now are sure to change nothing. It must be asked before each tick."""
        crowd = self._crowd
        parts = crowd.steering, crowd.reports
        is_still = self._stance is not None and _is_still(self._stance, crowd.stance)
        self._stance = crowd.stance
        self._still_ticks = self._still_ticks + 1 if is_still else 0
        if self._alertness is _Alertness.DROWSY:
            self._alertness = _Alertness.AWAKE
            self._still_ticks = 0
            if is_still and all(part.matches(saved) for part, saved in zip(parts, self._saved, strict=True)):
                return self._quiet_ticks()
        elif self._still_ticks >= _DROWSY_AFTER:
            self._alertness = _Alertness.DROWSY
            self._saved = tuple(part.save() for part in parts)
        return 0

    def _quiet_ticks(self) -> int:
        """Returns the ticks until the scene's end, or until just before anything can wake a walker."""
        crowd = self._crowd
        roster = crowd.roster
        now = crowd.now
        since = now - TICK - _MARGIN
        pulls = np.append(self._view.gravity.times, np.inf)
        alarms = np.array(
            [roster.starts, roster.stops, pulls[pulls.searchsorted(since)], *crowd.steering.alarms()]
        )
        wakes = np.where(alarms >= since, alarms, np.inf).min(axis=0)
        for row in np.flatnonzero(roster.standing_by(crowd.ticks)).tolist():
            actor = crowd.actors[row]
            planets = actor.planet_names()
            centers = map(self._view.planet_center, planets)
            for motion in (*crowd.steering.watched(row), *centers, *map(self._view.poses.motion, planets)):
                if motion.moves:
                    begins, ends = self._changes(motion)
                    wakes[row] = min(wakes[row], begins[ends.searchsorted(since[row])])
        seconds = min((wakes - now).min(), self._view.clock.end - now.min() + 2 * _MARGIN)
        if seconds > _MARGIN + TICK:
            seconds = self._undisturbed(since, now, seconds)
        to_end = np.ceil((self._view.clock.end - INSTANT - now.min()) / TICK)
        return int(np.clip((seconds - _MARGIN) / TICK, 0, to_end))

    def _undisturbed(self, since: Array, now: Array, most: float) -> float:
        """Returns seconds, up to `most`, in which no collider near any walker moves, appears or goes."""
        crowd = self._crowd
        world = crowd.ground.world
        solids = crowd.ground.solids
        wide, tall = solids.reach.T
        center = crowd.stance.feet + crowd.stance.up * tall[:, None] / 2
        radius = np.hypot(wide, tall / 2 + solids.step) + solids.radius
        box = center - radius[:, None], center + radius[:, None]
        rows, colliders = world.candidates(*box, since, now + most, crowd.ground.masks)
        events = np.array([world.since[colliders], world.until[colliders]])
        most = np.where(events >= since[rows], events - now[rows], np.inf).min(initial=most)
        if not world.moves[colliders].any():
            return most
        quiet = 0.0
        for nap in (*_NAPS[most > _NAPS], most):
            rows, colliders = world.candidates(*box, since, now + nap, crowd.ground.masks)
            if (world.travel(colliders, since[rows], now[rows], now[rows] + nap) > UNCHANGED).any():
                break
            quiet = nap
        return quiet


def _is_still(was: Stance, now: Stance) -> bool:
    return bool(
        np.abs(now.feet - was.feet).max() < UNCHANGED
        and np.abs(now.axes - was.axes).max() < UNCHANGED
        and length(now.top - was.top).max() < UNCHANGED
        and (now.floor == was.floor).all()
        and (now.floats | now.is_standing | (now.rise == was.rise)).all()
    )


def _changes(spline: Spline) -> tuple[Array, Array]:
    """Returns when each span of time in which a spline changes begins and ends. The last is at infinity."""
    pieces = spline.pieces.reshape(*spline.pieces.shape[:2], -1)
    glides = np.abs(pieces[:-1, 1:]).max(axis=(1, 2)) > UNCHANGED
    jumps = np.abs(np.diff(pieces[:, 0], axis=0)).max(axis=1) > UNCHANGED
    begins = np.where(glides, spline.times[:-1], spline.times[1:])
    return np.append(begins[glides | jumps], np.inf), np.append(spline.times[1:][glides | jumps], np.inf)
