"""Laying a turret's gun where a straight shot meets the target's true future."""

import numpy as np

from ..causes import Cause
from ..causes.turret import GunOffLead
from ..core.actor import AnyActor
from ..core.view import Target
from ..flight.salvo import Shot
from ..numeric.vectors import Array, dot, length, normalize
from ..tolerances import INSTANT, TINY
from ..work import Work
from .mount import Mount, bearings
from .solving import Solver, redirected

_SURVEY = np.linspace(0, 1, 17) ** 2  # Fractions of a shot's life, among which its meeting is first sought.
_REFINEMENTS = 3  # Each gains two digits or more.
_MUZZLE_ROUNDS = 2  # The muzzle moves with the solution.


class LeadSolver(Solver):
    """A timed missile meets its target when it is due, and any other as soon as its speed allows."""

    off_aim = GunOffLead()

    def __init__(self, ammo: Shot, mount: Mount) -> None:
        self._ammo, self._mount, self._speed = ammo, mount, ammo.settings.steady_speed()

    def _meet(self, target: Target, origins: Array, times: Array) -> tuple[Array, Array]:
        """The way to each meeting, and the speed needed where it has too little."""
        flight, speed, rows = self._ammo.settings, self._speed, np.arange(len(times))

        def gaps(waits: Array) -> Array:
            points = target.path.at((times + waits).ravel()).reshape(*waits.shape, 3)
            return points + flight.aim_offset - origins

        if speed is None:
            return gaps(np.full(len(times), flight.flight_time)), np.zeros(len(times))
        waits = np.outer(_SURVEY * flight.lifetime, np.ones(len(times)))
        short = length(gaps(waits)) - speed * waits
        least = ((short + speed * waits)[1:] / waits[1:]).min(axis=0)
        after = np.maximum((short <= 0).argmax(axis=0), 1)
        (early, late), (lacks, spare) = (each[[after - 1, after], rows] for each in (waits, short))
        for _ in range(_REFINEMENTS + 1):  # False position.
            wait = early + (late - early) * np.clip(lacks / np.maximum(lacks - spare, TINY), 0, 1)
            is_short = (left := length(gaps(wait)) - speed * wait) > 0
            early, lacks = np.where(is_short, (wait, left), (early, lacks))
            late, spare = np.where(is_short, (late, spare), (wait, left))
        is_reached = least <= speed + INSTANT
        return gaps(wait * is_reached), np.where(is_reached, 0, least)

    def _noses(self, ways: Array, drifts: Array) -> Array:
        """What a shot inherits from the gun tilts its heading, so the gun has to point against that."""
        if not self._speed:
            return normalize(ways)
        ways, drifts = normalize(ways), drifts * self._ammo.inherit
        along = dot(ways, drifts)
        size = along + np.sqrt(np.maximum(self._speed**2 - dot(drifts, drifts) + along**2, 0))
        return normalize(ways * size[:, None] - drifts, ways)

    def solutions(self, target: Target, times: Array) -> tuple[Array, Array]:
        mount, frames = self._mount, self._mount.frames(times)
        directions, drifts = mount.into(frames, target.path.at(times) - frames[..., 3]), mount.drifts(times)
        for _ in range(_MUZZLE_ROUNDS):
            ways, needs = self._meet(target, mount.muzzles(times, frames, *bearings(directions)), times)
            directions = mount.into(frames, self._noses(ways, drifts))
        return directions, needs

    def first_to_hit(self, target: Target, shots: list[AnyActor]) -> Work[AnyActor | Cause | None]:
        shot = shots[0]
        assert shot.spawn
        ways, _ = self._meet(target, shot.spawn.matrix[None, :, 3], np.array([shot.start]))
        yield None
        return redirected(shot, self._noses(ways, shot.spawn.drift[None])[0])
