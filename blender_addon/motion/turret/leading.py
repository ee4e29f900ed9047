"""Leading a target: the firing solution at which a straight shot intercepts the target's known path."""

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
from .solving import FiringSolver, redirected

_SURVEY = np.linspace(0, 1, 17) ** 2  # Fractions of a shot's lifetime, among which an intercept is bracketed.
_REFINEMENTS = 4  # Steps of false position. Each gains two digits or more.
_MUZZLE_ROUNDS = 2  # The muzzle moves with the solution, so that is solved again from the new muzzle.


class LeadSolver(FiringSolver):
    """A timed missile meets its target when it is due, and any other as soon as its speed allows."""

    off_aim = GunOffLead()

    def __init__(self, ammo: Shot, mount: Mount) -> None:
        self._ammo = ammo
        self._mount = mount
        self._speed = ammo.settings.steady_speed()

    def _intercept(self, target: Target, origins: Array, times: Array) -> tuple[Array, Array]:
        """Returns the vector to each intercept, and the speed that it needs if the ammo is too slow, or 0."""
        flight = self._ammo.settings
        speed = self._speed

        def gaps(waits: Array) -> Array:
            points = target.path.at((times + waits).ravel()).reshape(*waits.shape, 3)
            return points + flight.aim_offset - origins

        if speed is None:
            return gaps(np.full(len(times), flight.flight_time)), np.zeros(len(times))
        waits = np.outer(_SURVEY * flight.lifetime, np.ones(len(times)))
        distances = length(gaps(waits))
        shortfalls = distances - speed * waits
        after = np.maximum((shortfalls <= 0).argmax(axis=0), 1)
        bracket = [after - 1, after], np.arange(len(times))
        early, late = waits[bracket]
        lacks, spare = shortfalls[bracket]
        for _ in range(_REFINEMENTS):
            wait = early + (late - early) * np.clip(lacks / np.maximum(lacks - spare, TINY), 0, 1)
            shortfall = length(gaps(wait)) - speed * wait
            early, lacks = np.where(shortfall > 0, (wait, shortfall), (early, lacks))
            late, spare = np.where(shortfall > 0, (late, spare), (wait, shortfall))
        least_speed = (distances[1:] / waits[1:]).min(axis=0)
        is_reached = least_speed <= speed + INSTANT
        return gaps(np.where(is_reached, wait, 0)), np.where(is_reached, 0, least_speed)

    def _noses(self, gaps: Array, drifts: Array) -> Array:
        """Returns the directions to fire in, which lean against the velocity that a shot inherits."""
        headings = normalize(gaps)
        if not self._speed:
            return headings
        drifts = drifts * self._ammo.inherit
        along = dot(headings, drifts)
        size = along + np.sqrt(np.maximum(self._speed**2 - dot(drifts, drifts) + along**2, 0))
        return normalize(headings * size[:, None] - drifts, headings)

    def solutions(self, target: Target, times: Array) -> tuple[Array, Array]:
        mount = self._mount
        spaces = mount.spaces(times)
        drifts = mount.velocities(times)
        directions = mount.to_local(spaces, target.path.at(times) - spaces[..., 3])
        for _ in range(_MUZZLE_ROUNDS):
            gaps, needs = self._intercept(target, mount.muzzles(times, spaces, *bearings(directions)), times)
            directions = mount.to_local(spaces, self._noses(gaps, drifts))
        return directions, needs

    def flight_times(self, target: Target, times: Array) -> Array:
        flight = self._ammo.settings
        if not self._speed:
            return np.full(len(times), flight.flight_time)
        gaps, _ = self._intercept(target, self._mount.spaces(times)[..., 3], times)
        return length(gaps) / self._speed + flight.drop_time()

    def on_solution(self, target: Target, shots: list[AnyActor]) -> Work[list[AnyActor]]:
        spawns = [shot.spawn for shot in shots if shot.spawn]
        origins = np.array([spawn.matrix[:, 3] for spawn in spawns])
        gaps, _ = self._intercept(target, origins, np.array([shot.start for shot in shots]))
        yield None
        return list(map(redirected, shots, self._noses(gaps, np.array([spawn.drift for spawn in spawns]))))

    def first_to_hit(self, target: Target, shots: list[AnyActor]) -> Work[AnyActor | Cause | None]:
        return (yield from self.on_solution(target, shots[:1]))[0]
