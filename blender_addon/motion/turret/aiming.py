"""How a turret turns, with a target and without."""

from dataclasses import dataclass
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
from .solving import ON_AIM, FiringSolver
from .ticks import BATCH_TICKS, TICK, TurretState


class AimPlan(NamedTuple):
    """How a turret turns over a batch, if nothing changes. Each array has a row for each tick."""

    angles: Array
    scan_signs: Array
    ready: Array
    """Whether the gun is aimed well enough to fire."""
    why_held: Cause | None = None


@dataclass
class Aiming:
    turret: Turret
    mount: Mount
    solver: FiringSolver | None
    view: View

    def track(self, state: TurretState, target: Target, times: Array, spaces: Array) -> AimPlan:
        """Turns the cone toward the target, and the gun toward the firing solution, or else with the cone."""
        _, _, cone_yaw, cone_pitch = state.angles
        yaw, pitch = self.mount.angles_to(spaces, target.path.at(times))
        yaw, gun_pitch = self._clamped(yaw, pitch, cone_yaw)
        cone = self._eased(cone_yaw, yaw), self._eased(cone_pitch, pitch if self.solver else gun_pitch)
        scan_signs = np.full(len(times), state.scan_sign)
        if not self.solver:
            return AimPlan(np.column_stack([*cone, *cone]), scan_signs, np.ones(len(times), bool))
        directions, needs = self.solver.solutions(target, times)
        gun = self._follow_solution(state, directions)
        ready = (needs == 0) & (angle(swivel(*gun.T)[..., 1], directions) <= ON_AIM)
        why = self.solver.off_aim
        if needs.all():
            why = AmmoTooSlow(self.view.round_up(needs.max()), target.name)
        return AimPlan(np.column_stack([gun, *cone]), scan_signs, ready, why)

    def idle(self, state: TurretState) -> AimPlan:
        """Holds, returns or scans, with no target in sight."""
        count = BATCH_TICKS + 1
        angles = np.tile(state.angles, (count, 1))
        scan_signs = np.full(count, state.scan_sign)
        if self.turret.idle is not Idle.HOLD:
            yaw, pitch = np.outer(self.mount.home, np.ones(count))
            rest = self._clamped(yaw, pitch, state.angles[0])
            angles = np.column_stack(list(map(self._eased, state.angles, rest * 2)))
        if self.turret.idle is Idle.SCAN:
            yaws, scan_signs = self._scan(state.angles[0], state.scan_sign, count)
            angles[:, ::2] = yaws[:, None]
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

    def _follow_solution(self, state: TurretState, directions: Array) -> Array:
        """Returns gun angles that move with the solution, which is known ahead, while their error decays."""
        start = state.angles[:2]
        if not self.turret.aim_rate:
            return np.tile(start, (len(directions), 1))
        yaw, pitch = bearings(directions)
        wanted = np.column_stack(self._clamped(self.mount.wrapped(yaw), pitch, start[0]))
        left = (1 - damp_fraction(self.turret.aim_rate, TICK)) ** np.arange(len(directions))[:, None]
        yaw, pitch = (wanted + (start - wanted[0]) * left).T
        return np.column_stack(self._clamped(yaw, pitch, start[0]))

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
