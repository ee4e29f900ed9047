"""Laying a turret's gun for ammo that falls."""

import numpy as np

from ..causes import Cause
from ..causes.turret import GunOffArc, ShotWouldBounce
from ..core.actor import AnyActor, Round
from ..core.events import EventKind
from ..core.gravity import Gravity
from ..core.view import Target, View
from ..flight.settings import Arc
from ..numeric.spline import Splines
from ..numeric.vectors import Array, angle, length
from ..throw.aiming import Aim
from ..throw.orbits import Launches
from ..tolerances import TINY
from ..work import Work
from .mount import Mount, bearings
from .solving import ON_AIM, Solver, redirected

_ON_SPEED = 0.01  # And the solution's speed within this fraction of the ammo's.
_TABLE = np.arange(51) / 10  # Solutions are tabled at these seconds, one such block at a time.
_COARSE = 5  # On a planet each solution takes a search, so only one in so many is.
_ROUGH = 0.15  # How much further off a shot may be among irregular planets, which the table only guesses at.
_MUZZLE_ROUNDS = 3  # The muzzle moves with the solution, and each round gains two digits or more.


class LobSolver(Solver):
    may_refuse, off_aim = True, GunOffArc()

    def __init__(self, ammo: AnyActor, arc: Arc, start: float, mount: Mount, view: View) -> None:
        self._ammo, self.arc, self._start, self._mount, self._view = ammo, arc, start, mount, view
        self.speed, self._gravity = arc.speed, Gravity([ammo], view)
        self._tables: dict[tuple[Target, int], Array] = {}

    def _aim(self, target: Target, origins: Array, times: Array) -> Aim:
        none, drag = np.zeros(len(times), int), np.full(len(times), self.arc.drag)
        gravity, nothing = self._gravity.take(none).at(origins, times), np.zeros_like(origins)
        return Aim(
            Launches(origins, times, nothing, drag, none, gravity, nothing),
            Splines([target.path]),
            none,
            nothing,
        )

    def _table(self, target: Target, block: int) -> Array:
        """Rows of a time, the velocity in the turret's frame, the flight's seconds, and the speed lacking."""
        times = self._start + block * _TABLE[-1] + _TABLE[:: _COARSE if self._ammo.planets else 1]
        frames = self._mount.frames(times)
        speeds, high = np.full(len(times), self.arc.speed), np.full(len(times), self.arc.high)
        velocity = self._mount.into(frames, target.path.at(times) - frames[..., 3])
        for _ in range(_MUZZLE_ROUNDS):
            aim = self._aim(target, self._mount.muzzles(times, frames, *bearings(velocity)), times)
            seconds, needs = aim.by_speed(speeds, high)
            velocity = self._mount.into(frames, aim.roughly(seconds)[0])
        return np.column_stack([times, velocity, seconds, np.nan_to_num(needs)])

    def solutions(self, target: Target, times: Array) -> tuple[Array, Array]:
        return self._solve(target, times)[::2]

    def _solve(self, target: Target, times: Array) -> tuple[Array, Array, Array]:
        """The same, with the flight times between."""
        blocks = np.unique(((times - self._start) // _TABLE[-1]).astype(int)).tolist()
        for block in blocks:
            if (target, block) not in self._tables:
                self._tables[target, block] = self._table(target, block)
        tabled, *columns = np.concatenate([self._tables[target, block] for block in blocks]).T
        *direction, seconds, needs = (np.interp(times, tabled, values) for values in columns)
        return np.column_stack(direction), seconds, np.where(needs > 0, columns[-1].max(), 0)

    def first_to_hit(self, target: Target, shots: list[AnyActor]) -> Work[AnyActor | Cause | None]:
        spawns = [shot.spawn for shot in shots if shot.spawn]
        times = np.array([shot.start for shot in shots])
        aim = self._aim(target, np.array([spawn.matrix[:, 3] for spawn in spawns]), times)
        velocities = yield from aim.by_time(seconds := self._solve(target, times)[1])
        converging = self._mount.muzzle_spread / (self.speed * seconds + TINY)  # As twin barrels must.
        converging += _ROUGH * self._gravity.is_irregular
        exact = [
            redirected(shot, velocity)
            for shot, spawn, velocity, more in zip(shots, spawns, velocities, converging, strict=True)
            if spawn.velocity is not None
            and angle(velocity, spawn.velocity) <= 2 * ON_AIM + more
            and abs(length(velocity) / length(spawn.velocity) - 1) < _ON_SPEED + more
        ]
        why = None
        for some in filter(None, (exact[:1], exact[1:])):  # The first mostly hits, and saves the rest.
            for outcome in (yield from self._ammo.law.run(some, self._view, Round())):
                if outcome.events[0].kind is not EventKind.MISS and outcome.events[0].other == target.name:
                    return outcome.actor
                why = outcome.events[-1].cause or ShotWouldBounce()
        return why
