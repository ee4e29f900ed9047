"""Firing a turret's shots, and laying its gun for those that are thrown."""

from dataclasses import replace
from random import Random
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..core.actor import Actor, Spawn
from ..core.gravity import Gravity
from ..core.state import SimState, Target
from ..core.track import Event
from ..numeric.quaternions import basis, sample_cone
from ..numeric.spline import Splines
from ..numeric.vectors import Array, affine, angle, length, normalize, transform_vector
from ..throw.ballistics import Aim
from ..throw.law import Throw, longest
from ..tolerances import BLINK, INSTANT
from .mount import Mount, bearings, into, swivel
from .sight import AUTO, FORCE, Stretch

if TYPE_CHECKING:
    from .law import Turret

ON_AIM = np.radians(0.5)
"""A thrown shot leaves on the exact solution, so the barrel has to be this near to it."""
_RETRY = 5  # Ticks between thrown shots that are tried after one would miss.
_TABLE = np.arange(51) / 10  # Solutions are tabled at these seconds, one such block at a time.


class _Round(NamedTuple):
    """What firing at some time would be. There is no shot without ammo."""

    time: float
    muzzle: Array
    aim: Array
    shot: Actor[Any] | None


class Gunner:
    def __init__(self, actor: "Actor[Turret]", mount: Mount, arena: SimState) -> None:
        self._actor, self._mount, self._arena = actor, mount, arena
        self._ammo = ammo = actor.settings.ammo
        self._tables: dict[tuple[Target, int], Array] = {}
        self.lobs = bool(ammo and isinstance(ammo.settings, Throw))
        if ammo:
            linear = arena.poses.at(ammo.name, np.array([actor.start]))[0, :, :3]
            self._model = basis(linear @ ammo.nose, linear @ ammo.top).T @ linear

    def _aim(self, target: Target, origins: Array, times: Array) -> Aim:
        assert self._ammo
        none, drag = np.zeros(len(times), int), np.full(len(times), self._ammo.settings.drag)
        gravity, nothing = Gravity([self._ammo], self._arena).take(none), np.zeros_like(origins)
        return Aim(origins, times, nothing, drag, none, gravity, Splines([target.path]), none, nothing)

    def _table(self, target: Target, block: int) -> Array:
        """Rows of a time, the velocity in the turret's frame, the flight's seconds, and the speed lacking."""
        assert self._ammo
        # On a planet each solution takes a search, so the table is coarser.
        times = self._actor.start + block * _TABLE[-1] + _TABLE[:: 5 if self._ammo.planet else 1]
        frames, throw = self._mount.frames(times), self._ammo.settings
        speeds, high = np.full(len(times), throw.speed), np.full(len(times), throw.use_high_arc)
        velocity = into(frames, target.path.at(times) - frames[..., 3])
        for _ in range(3):  # The muzzle moves with the solution.
            aim = self._aim(target, self._mount.muzzles(frames, *bearings(velocity)), times)
            seconds, needs = aim.by_speed(speeds, high, longest(aim, speeds))
            velocity = into(frames, aim.by_time(seconds, exactly=False)[0])
        return np.column_stack([times, velocity, seconds, np.nan_to_num(needs)])

    def solutions(self, target: Target, times: Array) -> tuple[Array, Array, Array]:
        """Directions in the turret's frame, flight times, and the speed needed where it has too little."""
        blocks = np.unique(((times - self._actor.start) // _TABLE[-1]).astype(int)).tolist()
        for block in blocks:
            if (target, block) not in self._tables:
                self._tables[target, block] = self._table(target, block)
        table = np.concatenate([self._tables[target, block] for block in blocks])
        rows = np.column_stack([np.interp(times, table[:, 0], values) for values in table.T[1:]])
        return rows[:, :3], rows[:, 3], np.where(rows[:, 4] > 0, table[:, 5].max(), 0)

    def fire(self, stretch: Stretch, target: Target | None, times: Array, ready: Array, stops: float) -> None:
        """Adds the shots that fall between the first and last of `times`, and not after it `stops`."""
        turret, name = self._actor.settings, self._actor.name
        if not turret.fire_rate or len(times) < 2:
            return
        triggers = np.rint(turret.trigger.at(times))
        allowed = np.flatnonzero(((triggers == FORCE) | ((triggers == AUTO) & ready[: len(times)]))[:-1])
        loaded, number = stretch.before.loaded, stretch.before.spawn

        def load(time: float) -> _Round:
            yaw, pitch = (np.interp([time], times, angles) for angles in stretch.angles.T[:2])
            return self._load(number + 1, target, time, yaw, pitch)

        while len(allowed := allowed[times[allowed + 1] > loaded + INSTANT]):
            chances = np.maximum(times[allowed], loaded)
            if not len(chances := chances[chances <= stops]):
                break
            if target and self.lobs and triggers[allowed[0]] == AUTO:
                rounds = {chance: load(chance) for chance in chances[::_RETRY].tolist()}
                shot, why = self._first_to_hit(target, [each.shot for each in rounds.values() if each.shot])
                if not shot:
                    stretch.held = why or stretch.held
                    break
                time, muzzle, aim, _ = rounds[shot.start]
            else:
                time, muzzle, aim, shot = load(chances[0])
            stretch.shots += [self._scattered(shot)] if shot else []
            frame, other = self._arena.clock.frame(time), shot.name if shot else None
            stretch.events.append(Event("FIRE", frame, name, other, muzzle, toward=muzzle + aim))
            loaded, number = time + 1 / turret.fire_rate, number + 1
        stretch.after = replace(stretch.after, loaded=loaded, spawn=number)

    def _load(self, number: int, target: Target | None, time: float, yaw: Array, pitch: Array) -> _Round:
        actor, (before, frame) = self._actor, self._mount.frames(np.array([time - BLINK, time]))
        muzzle, axes = self._mount.muzzles(frame[None], yaw, pitch)[0], frame[:, :3] @ swivel(yaw, pitch)[0]
        if not (ammo := self._ammo):
            return _Round(time, muzzle, axes[:, 1], None)
        drift = (frame - before)[:, 3] / BLINK
        velocity = axes[:, 1] * (ammo.settings.speed if self.lobs else 1)
        shot = replace(
            ammo,
            name=f"{actor.settings.shot_name}{number:03}",
            start=time,
            hides=True,
            target=target.node if target else "",
            seed=hash((actor.seed, ammo.seed, number)),
            spawn=Spawn(actor.name, ammo.name, affine(axes @ self._model, muzzle), drift, velocity),
        )
        return _Round(time, muzzle, axes[:, 1], shot)

    def _first_to_hit(self, target: Target, shots: list[Actor[Any]]) -> tuple[Actor[Any] | None, str]:
        """The first of some thrown shots that, put exactly on its solution, hits; or why none does."""
        spawn = [shot.spawn for shot in shots if shot.spawn]
        times = np.array([shot.start for shot in shots])
        aim = self._aim(target, np.array([each.matrix[:, 3] for each in spawn]), times)
        velocities, _ = aim.by_time(self.solutions(target, times)[1])
        exact = [
            _sent(shot, velocity)
            for shot, each, velocity in zip(shots, spawn, velocities, strict=True)
            if angle(velocity, each.velocity) <= 2 * ON_AIM
            and abs(length(velocity) / length(each.velocity) - 1) < 0.01
        ]
        why = ""
        for some in filter(None, (exact[:1], exact[1:])):
            for outcome in some[0].law.run(some, self._arena):
                if outcome.events[0].kind != "MISS" and outcome.events[0].other == target.name:
                    return outcome.actor, ""
                why = outcome.events[-1].reason or "a shot would bounce on the way"
        return None, why

    def _scattered(self, shot: Actor[Any]) -> Actor[Any]:
        assert shot.spawn
        if not self._actor.settings.spread:
            return shot
        direction = sample_cone(
            normalize(shot.spawn.velocity), self._actor.settings.spread, Random(shot.seed)
        )
        return _sent(shot, direction * length(shot.spawn.velocity))


def _sent(shot: Actor[Any], velocity: Array) -> Actor[Any]:
    """The same shot, turned to leave at another velocity."""
    assert shot.spawn
    matrix = shot.spawn.matrix
    top = transform_vector(matrix, shot.top)
    linear = basis(velocity, top) @ basis(shot.spawn.velocity, top).T @ matrix[:, :3]
    return replace(shot, spawn=replace(shot.spawn, matrix=affine(linear, matrix[:, 3]), velocity=velocity))
