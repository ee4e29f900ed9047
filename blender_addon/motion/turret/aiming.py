"""How a turret turns, with a target and without."""

import math
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from ..causes import Cause
from ..causes.turret import AmmoTooSlow
from ..core.view import Target, View
from ..numeric.quaternions import damp_fraction
from ..numeric.vectors import Array, angle, length
from ..tolerances import TINY
from .mount import Mount, bearings, swivel
from .settings import Idle, Turret
from .solving import ON_AIM, FiringSolver
from .ticks import BATCH_TICKS, TICK, TurretState

_ROUGHLY = math.radians(
    3
)  # A slow gun with no firing solution holds its fire until it is this near to its aim.


class AimPlan(NamedTuple):
    """How a turret turns over a batch, if nothing changes. Each array has a row for each tick."""

    angles: Array
    scan_signs: Array
    ready: Array
    """Whether the gun is aimed well enough to fire."""
    why_held: Cause | None = None
    rates: Array | None = None
    """How fast the gun yaws and pitches, if its turning is limited."""


@dataclass
class Aiming:
    turret: Turret
    mount: Mount
    solver: FiringSolver | None
    view: View

    def track(self, state: TurretState, target: Target, times: Array, spaces: Array, slack: float) -> AimPlan:
        """Turns the cone toward the target, and the gun toward the firing solution, or else with the cone.

        `slack` is the angle beyond the usual by which the gun may be off its solution as it fires.
        """
        _, _, cone_yaw, cone_pitch = state.angles
        yaw, pitch = self.mount.angles_to(spaces, target.path.at(times))
        yaw, gun_pitch = self._clamped(yaw, pitch, cone_yaw)
        cone = self._eased(cone_yaw, yaw), self._eased(cone_pitch, pitch if self.solver else gun_pitch)
        scan_signs = np.full(len(times), state.scan_sign)
        if not self.solver and self._is_limited:
            wanted = np.column_stack([yaw, gun_pitch])
            gun, rates = self._driven(state, wanted)
            return AimPlan(np.tile(gun, 2), scan_signs, length(gun - wanted) < _ROUGHLY, rates=rates)
        if not self.solver:
            return AimPlan(np.column_stack([*cone, *cone]), scan_signs, np.ones(len(times), bool))
        directions, needs = self.solver.solutions(target, times)
        gun, solved_rates = self._follow_solution(state, directions)
        ready = (needs == 0) & (angle(swivel(*gun.T)[..., 1], directions) <= ON_AIM + slack)
        why = self.solver.off_aim
        if needs.all():
            why = AmmoTooSlow(self.view.round_up(needs.max()), target.name)
        return AimPlan(np.column_stack([gun, *cone]), scan_signs, ready, why, solved_rates)

    def idle(self, state: TurretState) -> AimPlan:
        """Holds, returns or scans, with no target in sight."""
        count = BATCH_TICKS + 1
        angles = np.tile(state.angles, (count, 1))
        wanted = angles[:, :2].copy()
        if self.turret.turn_acceleration:  # It holds where it can come to a stop.
            wanted += np.multiply(state.rates, np.abs(state.rates)) / (2 * self.turret.turn_acceleration)
        scan_signs = np.full(count, state.scan_sign)
        if self.turret.idle is not Idle.HOLD:
            yaw, pitch = np.outer(self.mount.home, np.ones(count))
            rest = self._clamped(yaw, pitch, state.angles[0])
            angles = np.column_stack(list(map(self._eased, state.angles, rest * 2)))
            wanted = np.column_stack(rest)
        if self.turret.idle is Idle.SCAN:
            yaws, scan_signs = self._scan(state.angles[0], state.scan_sign, count)
            angles[:, ::2] = wanted[:, :1] = yaws[:, None]
        if self._is_limited:
            gun, rates = self._driven(state, wanted)
            return AimPlan(np.tile(gun, 2), scan_signs, np.zeros(count, bool), rates=rates)
        return AimPlan(angles, scan_signs, np.zeros(count, bool))

    def _clamped(self, yaw: Array, pitch: Array, start_yaw: float) -> tuple[Array, Array]:
        """Returns the nearest angles within the limits. A free yaw is unwrapped from `start_yaw`."""
        turret = self.turret
        if turret.turns_freely:
            yaw = np.unwrap(np.append(start_yaw, yaw))[1:]
        else:
            yaw = np.clip(yaw, turret.yaw_min, turret.yaw_max)
        if turret.barrel or self.solver:
            return yaw, np.clip(pitch, turret.pitch_min, turret.pitch_max)
        return yaw, np.zeros_like(pitch)

    def _eased(self, start: float, wanted: Array) -> Array:
        """Returns an angle for each tick that approaches the `wanted` ones exponentially, at the Aim Rate."""
        fraction = float(damp_fraction(self.turret.aim_rate, TICK))
        halfway = ((wanted[1:] + wanted[:-1]) / 2).tolist()
        eased = accumulate(halfway, lambda now, goal: now + (goal - now) * fraction, initial=start)
        return np.array(list(eased))

    @property
    def _is_limited(self) -> bool:
        return bool(self.turret.max_turn_rate or self.turret.turn_acceleration)

    def _driven(self, state: TurretState, wanted: Array) -> tuple[Array, Array]:
        """Returns the gun's angles and rates as it follows the `wanted` angles within its limits."""
        turret = self.turret
        axes = [
            _servo(start, rate, goals, turret)
            for start, rate, goals in zip(state.angles[:2], state.rates, wanted.T.tolist(), strict=True)
        ]
        (yaw, pitch), rates = np.array(axes).transpose(2, 0, 1)
        return np.column_stack(self._clamped(yaw, pitch, state.angles[0])), rates.T

    def _follow_solution(self, state: TurretState, directions: Array) -> tuple[Array, Array | None]:
        """Returns gun angles that move with the solution, which is known ahead, while their error decays."""
        start = state.angles[:2]
        if not self.turret.aim_rate:
            return np.tile(start, (len(directions), 1)), None
        yaw, pitch = bearings(directions)
        wanted = np.column_stack(self._clamped(self.mount.wrapped(yaw), pitch, start[0]))
        if self._is_limited:
            return self._driven(state, wanted)
        left = (1 - damp_fraction(self.turret.aim_rate, TICK)) ** np.arange(len(directions))[:, None]
        yaw, pitch = (wanted + (start - wanted[0]) * left).T
        return np.column_stack(self._clamped(yaw, pitch, start[0])), None

    def _scan(self, yaw: float, sign: float, count: int) -> Array:
        """Returns two rows: the yaw on each tick, and the sign of its rate."""
        turret = self.turret
        ticks = []
        for _ in range(count):
            step = turret.scan_rate * TICK
            if not turret.turns_freely:
                sign = -1.0 if yaw >= turret.yaw_max else 1.0 if yaw <= turret.yaw_min else sign
                step = min(step, turret.yaw_max - yaw if sign > 0 else yaw - turret.yaw_min)
            ticks.append((yaw, sign))
            yaw += sign * step
        return np.array(ticks).T


def _servo(now: float, rate: float, goals: list[float], turret: Turret) -> list[tuple[float, float]]:
    """Returns an angle and its rate on each tick, by a square-root controller.

    Far from its goal the gun turns as fast as it can still brake from, and near it closes in at its Aim Rate.
    """
    gain = min(turret.aim_rate, 1 / TICK)
    fastest = turret.max_turn_rate or math.inf
    braking = turret.turn_acceleration or math.inf
    ticks = [(now, rate)]
    for goal, next_goal in pairwise(goals):
        error = abs(goal - now)
        closing = gain * error
        # Half of the acceleration is set aside for a goal that moves, or the gun would overshoot that.
        spare = braking / 2 if abs(next_goal - goal) > TINY else braking
        if closing * gain > spare:
            closing = math.sqrt(2 * spare * error - (spare / gain) ** 2)
        wanted = math.copysign(closing, goal - now) + ((next_goal - goal) / TICK if gain else 0)
        wanted = min(max(wanted, -fastest), fastest)
        rate = min(max(wanted, rate - braking * TICK), rate + braking * TICK)
        now += rate * TICK
        ticks.append((now, rate))
    return ticks
