"""Ballistic firing solutions for ammo that falls: interpolated from a table, and proven by a trial shot."""

from itertools import compress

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
from .solving import ON_AIM, FiringSolver, redirected

_ON_SPEED = 0.01  # The exact solution's speed must be within this fraction of the ammo's.
_TABLE = np.arange(51) / 10  # The seconds at which solutions are tabled, within one block of the table.
_COARSE = 5  # On a planet each solution takes a search, so only one in this many is tabled.
_ROUGH = 0.15  # More tolerance of angle and speed among irregular planets, which the table only guesses at.
_MUZZLE_ROUNDS = 3  # The muzzle moves with the solution, and each round gains two digits or more.


class LobSolver(FiringSolver):
    may_refuse = True
    off_aim = GunOffArc()

    def __init__(self, ammo: AnyActor, arc: Arc, start: float, mount: Mount, view: View) -> None:
        self.speed = arc.speed
        self._ammo = ammo
        self._arc = arc
        self._start = start
        self._mount = mount
        self._view = view
        self._gravity = Gravity([ammo], view)
        self._tables: dict[tuple[Target, int], Array] = {}

    def _aim(self, target: Target, origins: Array, times: Array) -> Aim:
        rows = np.zeros(len(times), int)
        zeros = np.zeros_like(origins)
        drag = np.full(len(times), self._arc.drag)
        gravity = self._gravity.take(rows).at(origins, times)
        launches = Launches(origins, times, zeros, drag, rows, gravity, zeros)
        return Aim(launches, Splines([target.path]), rows, zeros)

    def _table(self, target: Target, block: int) -> Array:
        """Returns rows of a time, a velocity in the turret's space, a flight time, and any speed needed."""
        times = self._start + block * _TABLE[-1] + _TABLE[:: _COARSE if self._ammo.planets else 1]
        spaces = self._mount.spaces(times)
        velocity = self._mount.to_local(spaces, target.path.at(times) - spaces[..., 3])
        speeds = np.full(len(times), self.speed)
        for _ in range(_MUZZLE_ROUNDS):
            aim = self._aim(target, self._mount.muzzles(times, spaces, *bearings(velocity)), times)
            seconds, needs = aim.by_speed(speeds, np.full(len(times), self._arc.high))
            velocity = self._mount.to_local(spaces, aim.roughly(seconds)[0])
        return np.column_stack([times, velocity, seconds, np.nan_to_num(needs)])

    def solutions(self, target: Target, times: Array) -> tuple[Array, Array]:
        return self._look_up(target, times)[::2]

    def _look_up(self, target: Target, times: Array) -> tuple[Array, Array, Array]:
        """Returns directions, flight times, and the speed needed where the ammo is too slow."""
        blocks = np.unique(((times - self._start) // _TABLE[-1]).astype(int)).tolist()
        for block in blocks:
            if (target, block) not in self._tables:
                self._tables[target, block] = self._table(target, block)
        tabled, *columns = np.concatenate([self._tables[target, block] for block in blocks]).T
        *direction, seconds, needs = (np.interp(times, tabled, values) for values in columns)
        return np.column_stack(direction), seconds, np.where(needs > 0, columns[-1].max(), 0)

    def flight_times(self, target: Target, times: Array) -> Array:
        return self._look_up(target, times)[1]

    def on_solution(self, target: Target, shots: list[AnyActor]) -> Work[list[AnyActor]]:
        times = np.array([shot.start for shot in shots])
        aim = self._aim(target, np.array([shot.spawn.matrix[:, 3] for shot in shots if shot.spawn]), times)
        return list(map(redirected, shots, (yield from aim.by_time(self.flight_times(target, times)))))

    def first_to_hit(self, target: Target, shots: list[AnyActor]) -> Work[AnyActor | Cause | None]:
        solved = yield from self.on_solution(target, shots)
        given, needed = (
            np.array([shot.spawn.velocity for shot in each if shot.spawn]) for each in (shots, solved)
        )
        seconds = self.flight_times(target, np.array([shot.start for shot in shots]))
        slacks = self._mount.muzzle_spread / (self.speed * seconds + TINY)  # Twin barrels have to converge.
        slacks += np.where(self._gravity.is_irregular, _ROUGH, 0)
        is_near = angle(needed, given) <= 2 * ON_AIM + slacks
        exact = list(
            compress(solved, is_near & (np.abs(length(needed) / length(given) - 1) < _ON_SPEED + slacks))
        )
        why = None
        for trials in filter(None, (exact[:1], exact[1:])):  # The first mostly hits, which spares the rest.
            for outcome in (yield from self._ammo.law.run(trials, self._view, Round())):
                if outcome.events[0].kind is not EventKind.MISS and outcome.events[0].other == target.name:
                    return outcome.actor
                why = outcome.events[-1].cause or ShotWouldBounce()
        return why
