"""How a turret turns, with a target and without."""

from itertools import accumulate
from typing import NamedTuple

import numpy as np

from ..causes import Cause
from ..causes.turret import AmmoTooSlow
from ..core.view import Target, View
from ..numeric.quaternions import damp_fraction
from ..numeric.vectors import Array, angle
from .mount import Mount, bearings, swivel
from .settings import Idle, Turret
from .solving import ON_AIM, Solver
from .stretch import STRETCH, TICK, State


class Turn(NamedTuple):
    """For each tick of a stretch: its angles, which way it scans, and whether it is fit to fire."""

    angles: Array
    sweeps: Array
    ready: Array
    held: Cause | None = None
    """Why not, wherever it is not."""


class Aiming:
    def __init__(self, turret: Turret, mount: Mount, solver: Solver | None, view: View) -> None:
        self._turret, self._mount, self._solver, self._view = turret, mount, solver, view
        self._pitches = bool(turret.barrel or solver)

    def _within(self, yaw: Array, pitch: Array, now: float) -> tuple[Array, Array]:
        """The nearest that it can get to some angles, from the yaw it has `now`."""
        turret = self._turret
        if turret.turns_freely:
            yaw = np.unwrap(np.append(now, yaw))[1:]
        else:
            yaw = np.clip(yaw, turret.yaw_min, turret.yaw_max)
        return yaw, np.clip(pitch, turret.pitch_min, turret.pitch_max) * self._pitches

    def _ease(self, start: float, wanted: Array) -> Array:
        """An angle that closes on the `wanted` ones at the turret's rate."""
        fraction = float(damp_fraction(self._turret.aim_rate, TICK))
        halfway = ((wanted[1:] + wanted[:-1]) / 2).tolist()
        eased = accumulate(halfway, lambda now, goal: now + (goal - now) * fraction, initial=start)
        return np.array(list(eased))

    def follow(self, state: State, target: Target, times: Array, frames: Array) -> Turn:
        """While it keeps its target. The cone stays on that, and so does a gun with no `Solver`."""
        yaw, pitch = self._mount.lay(frames, target.path.at(times))
        yaw, tilt = self._within(yaw, pitch, state.angles[2])
        cone = self._ease(state.angles[2], yaw), self._ease(state.angles[3], pitch if self._solver else tilt)
        sweeps = np.full(len(times), state.sweep)
        if not self._solver:
            return Turn(np.column_stack([*cone, *cone]), sweeps, np.ones(len(times), bool))
        directions, needs = self._solver.solutions(target, times)
        gun = self._lay(state, directions)
        ready = (needs == 0) & (angle(swivel(*gun.T)[..., 1], directions) <= ON_AIM)
        held = (
            AmmoTooSlow(self._view.round_up(needs.max()), target.name)
            if needs.all()
            else self._solver.off_aim
        )
        return Turn(np.column_stack([gun, *cone]), sweeps, ready, held)

    def _lay(self, state: State, directions: Array) -> Array:
        """The future is known, so the gun moves with the solution, and only its error has to be closed."""
        now, rate = state.angles[:2], self._turret.aim_rate
        if not rate:
            return np.tile(now, (len(directions), 1))
        yaw, pitch = bearings(directions)
        wanted = np.column_stack(self._within(self._mount.wound(yaw), pitch, now[0]))
        left = (1 - damp_fraction(rate, TICK)) ** np.arange(len(directions))[:, None]
        yaw, pitch = (wanted + (now - wanted[0]) * left).T
        return np.column_stack(self._within(yaw, pitch, now[0]))

    def idle(self, state: State) -> Turn:
        """With nothing in sight."""
        count = STRETCH + 1
        angles, sweeps = np.tile(state.angles, (count, 1)), np.full(count, state.sweep)
        if self._turret.idle is not Idle.HOLD:
            yaw, pitch = np.outer(self._mount.home, np.ones(count))
            rest = self._within(yaw, pitch, state.angles[0])
            eased = [self._ease(now, home) for now, home in zip(state.angles, rest * 2, strict=True)]
            angles = np.column_stack(eased)
        if self._turret.idle is Idle.SCAN:
            yaws, sweeps = self._scan(state.angles[0], state.sweep, count)
            angles[:, ::2] = yaws[:, None]
        return Turn(angles, sweeps, np.zeros(count, bool))

    def _scan(self, yaw: float, way: float, count: int) -> Array:
        """Two rows: the yaw on each tick, and which way it is going."""
        turret, ticks = self._turret, []
        for _ in range(count):
            step = turret.scan_rate * TICK
            if not turret.turns_freely:
                way = -1.0 if yaw >= turret.yaw_max else 1.0 if yaw <= turret.yaw_min else way
                step = min(step, turret.yaw_max - yaw if way > 0 else yaw - turret.yaw_min)
            ticks.append((yaw, way))
            yaw += way * step
        return np.array(ticks).T
