"""How a turret turns, with a target and without."""

import math
from itertools import accumulate
from typing import TYPE_CHECKING

import numpy as np

from ..core.clock import Clock
from ..core.state import Target
from ..numeric.quaternions import damp_fraction
from ..numeric.vectors import Array, angle, transform_vector
from .firing import ON_AIM, Gunner
from .mount import Mount, bearings, into, swivel
from .sight import STRETCH, TICK, State

if TYPE_CHECKING:
    from .law import Turret


class Aiming:
    def __init__(self, turret: "Turret", mount: Mount, gunner: Gunner, clock: Clock) -> None:
        self._turret, self._mount, self._gunner, self._clock = turret, mount, gunner, clock
        self._pitches = bool(turret.barrel) or gunner.lobs

    def lay(self, frames: Array, points: Array) -> tuple[Array, Array]:
        """The yaw, within one turn up from its least, and the pitch that point the gun at some points."""
        offsets = into(frames, points - frames[..., 3])
        yaw, _ = bearings(offsets)
        pivots = transform_vector(swivel(yaw, np.zeros_like(yaw)), self._mount.pivot)
        flat = np.hypot(offsets[..., 0], offsets[..., 1]) - self._mount.pivot[1]
        return self._wound(yaw), np.arctan2(offsets[..., 2] - pivots[..., 2], np.maximum(flat, 0))

    def _wound(self, yaw: Array) -> Array:
        middle = (self._turret.yaw_min + self._turret.yaw_max) / 2
        return (yaw - middle + math.pi) % math.tau - math.pi + middle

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
        return np.array(
            list(accumulate(halfway, lambda now, goal: now + (goal - now) * fraction, initial=start))
        )

    def follow(self, state: State, target: Target, times: Array, frames: Array) -> tuple[Array, Array, str]:
        """The angles while it keeps its target, at which ticks it is fit to fire, and if at none, why."""
        turret = self._turret
        yaw, pitch = self.lay(frames, target.path.at(times))
        within = self._within(yaw, pitch, state.angles[2])
        view = (
            self._ease(state.angles[2], within[0]),
            self._ease(state.angles[3], pitch if self._gunner.lobs else within[1]),
        )
        if not self._gunner.lobs:
            return np.column_stack([*view, *view]), np.ones(len(times), bool), ""
        # The future is known, so the gun moves with the solution, and only its error has to be closed.
        directions, _, needs = self._gunner.solutions(target, times)
        yaw, pitch = bearings(directions)
        wanted = np.column_stack(self._within(self._wound(yaw), pitch, state.angles[0]))
        laid = (
            wanted
            + (state.angles[:2] - wanted[0])
            * (1 - damp_fraction(turret.aim_rate, TICK)) ** np.arange(len(times))[:, None]
        )
        laid = (
            np.column_stack(self._within(laid[:, 0], laid[:, 1], state.angles[0]))
            if turret.aim_rate
            else laid * 0 + state.angles[:2]
        )
        ready = (needs == 0) & (angle(swivel(*laid.T)[..., 1], directions) <= ON_AIM)
        why = "its gun cannot get onto the arc; widen its limits, raise Aim Rate, or use the other arc"
        if needs.all():
            speed = self._clock.at_least(needs.max(), "m/s")
            why = f"{target.name} is out of reach; its ammo needs a Speed of {speed}"
        return np.column_stack([laid, *view]), ready, why

    def idle(self, state: State) -> tuple[Array, Array]:
        """The angles with nothing in sight, and which way it scans at each."""
        turret, ticks = self._turret, np.arange(STRETCH + 1)
        angles, sweeps = np.tile(state.angles, (len(ticks), 1)), np.full(len(ticks), state.sweep)
        if turret.idle != "HOLD":
            rest = self._within(np.zeros(len(ticks)), np.zeros(len(ticks)), state.angles[0])
            angles = np.column_stack(
                [self._ease(now, home) for now, home in zip(state.angles, rest * 2, strict=True)]
            )
        if turret.idle == "SCAN":
            yaw, way = state.angles[0], state.sweep
            for tick in ticks:
                if not turret.turns_freely:
                    way = -1.0 if yaw >= turret.yaw_max else 1.0 if yaw <= turret.yaw_min else way
                angles[tick, ::2], sweeps[tick] = yaw, way
                step = turret.scan_rate * TICK
                if not turret.turns_freely:
                    step = min(step, turret.yaw_max - yaw if way > 0 else yaw - turret.yaw_min)
                yaw += way * step
        return angles, sweeps
