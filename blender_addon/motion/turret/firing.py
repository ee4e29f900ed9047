"""When a turret fires, and how its shots leave."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random
from typing import NamedTuple, cast

import numpy as np

from ..causes import Cause
from ..core.actor import Actor, AnyActor, Spawn
from ..core.attachment import Attachment
from ..core.events import EventKind, SimEvent
from ..core.view import Target, View
from ..flight.salvo import Shot, release, shot_name
from ..numeric.quaternions import sample_cone, upright
from ..numeric.vectors import ZERO, Array, affine, compose, inverse, length, normalize
from ..tolerances import INSTANT
from ..work import Work
from .mount import Mount, pointing
from .settings import Trigger, Turret
from .solving import Solver, redirected
from .stretch import TICK, Stretch

_RETRY = 5  # Ticks between thrown shots that are tried after one would miss.


class _Discharge(NamedTuple):
    """What firing at some time would be. There is no shot without ammo."""

    time: float
    muzzle: Array
    aim: Array
    shot: AnyActor | None


class Firing:
    def __init__(self, actor: Actor[Turret], mount: Mount, solver: Solver | None, view: View) -> None:
        self._actor, self._mount, self._solver, self._view = actor, mount, solver, view
        self.recall([], -np.inf)
        if ammo := actor.settings.ammo:
            self._model = upright(view.poses.at(ammo.name, np.array([actor.start]))[0], ammo.nose, ammo.top)

    def recall(self, stretches: Sequence[Stretch], settled: float) -> None:
        """What was fired before a time stays fired, whatever is known now of its target's end."""
        self._settled = settled
        self._proven = {
            shot.start: shot for each in stretches for shot in each.proven if shot.start <= settled
        }

    def fire(
        self, stretch: Stretch, target: Target | None, times: Array, ready: Array, stops: float
    ) -> Work[None]:
        """Adds the shots that fall between the first and last of `times`, and not after it `stops`."""
        turret = self._actor.settings
        if not turret.fire_rate or len(times) < 2:
            return
        moments = self._moments(times)
        triggers = np.rint(turret.trigger.at(moments + INSTANT))
        forced, automatic = triggers == Trigger.FORCE, triggers == Trigger.AUTO
        is_ready = ready[times.searchsorted(moments, "right") - 1]
        allowed = np.flatnonzero((forced | (automatic & is_ready))[:-1])
        while len(allowed := allowed[moments[allowed + 1] > stretch.after.loaded + INSTANT]):
            chances = np.maximum(moments[allowed], stretch.after.loaded)
            if not len(chances := chances[chances <= stops]):
                return
            if not (target and self._solver and automatic[allowed[0]]):
                self._discharge(stretch, self._load(stretch, target, times, chances[0]))
                continue
            tried = chances[::_RETRY] if self._solver.may_refuse else chances[:1]
            tries = {time: self._load(stretch, target, times, time) for time in tried.tolist()}
            shots = [each.shot for time, each in tries.items() if each.shot and time > self._settled]
            found: AnyActor | Cause | None = next(filter(None, map(self._proven.get, tries)), None)
            if shots and not found:
                found = yield from self._solver.first_to_hit(target, shots)
            if not isinstance(found, Actor):
                stretch.held = found or stretch.held
                return
            stretch.proven.append(found)
            self._discharge(stretch, tries[found.start]._replace(shot=found))

    def _moments(self, ticks: Array) -> Array:
        """Some ticks, and the frames between them on which a keyed Trigger changes."""
        trigger, clock = self._actor.settings.trigger, self._view.clock
        if not trigger.moves:
            return ticks
        frames = clock.time(clock.whole_frames(ticks[0], ticks[-1]))
        before, after = (np.rint(trigger.at(frames + shift)) for shift in (-TICK / 2, INSTANT))
        is_between = np.abs(frames[:, None] - ticks).min(axis=1) > INSTANT
        return np.union1d(ticks, frames[(before != after) & is_between & (frames < ticks[-1])])

    def _load(self, stretch: Stretch, target: Target | None, times: Array, time: float) -> _Discharge:
        actor, (frame,) = self._actor, self._mount.frames(np.array([time]))
        yaw, pitch = (np.interp([time], times, angles) for angles in stretch.angles.T[:2])
        muzzle, axes = (
            self._mount.muzzles(np.array([time]), frame[None], yaw, pitch, stretch.after.fired)[0],
            pointing(frame, yaw, pitch)[0],
        )
        if not (salvo := actor.settings.salvo):
            return _Discharge(time, muzzle, axes[:, 1], None)
        ammo = salvo.shot
        number, drift = stretch.after.fired + 1, self._mount.drifts(np.array([time]))[0]
        velocity = axes[:, 1] * (self._solver.speed if self._solver else 1)
        shot = replace(
            ammo,
            name=shot_name(salvo.stem, (number - 1) * salvo.count + 1),
            start=time,
            hides=True,
            launcher=actor.settings.rig,
            target=target.node if target else "",
            seed=hash((actor.seed, ammo.seed, number)),
            spawn=Spawn(actor.name, ammo.name, affine(axes @ self._model, muzzle), drift, velocity),
        )
        return _Discharge(time, muzzle, axes[:, 1], shot)

    def _discharge(self, stretch: Stretch, discharge: _Discharge) -> None:
        time, muzzle, aim, shot = discharge
        if shot:
            stretch.shots.append(self._scattered(shot))
        other = shot.name if shot else None
        hold = Attachment(time, self._mount.gun, muzzle, ZERO)
        stretch.events.append(
            SimEvent(EventKind.FIRE, time, self._actor.name, other, muzzle, toward=muzzle + aim, hold=hold)
        )
        turret, state = self._actor.settings, stretch.after
        # After as long a break as that between bursts, a new one begins.
        in_burst = 1 + state.in_burst * bool(
            time - state.loaded < turret.rest_time - 1 / turret.fire_rate + TICK
        )
        is_last = in_burst == turret.burst
        loaded = time + (turret.rest_time if is_last else 1 / turret.fire_rate)
        stretch.after = replace(
            state, loaded=loaded, fired=state.fired + 1, in_burst=in_burst * (not is_last)
        )

    def _scattered(self, shot: AnyActor) -> AnyActor:
        assert shot.spawn and shot.spawn.velocity is not None
        if not (spread := self._actor.settings.spread):
            return shot
        direction = sample_cone(normalize(shot.spawn.velocity), spread, Random(shot.seed))
        return redirected(shot, direction * length(shot.spawn.velocity))

    def released(
        self, fired: list[AnyActor], ticks: Array, angles: Array, stops: float
    ) -> Work[list[AnyActor]]:
        """The whole salvo of each shot that was `fired`. The later ones leave as the gun points by then."""
        if not (salvo := self._actor.settings.salvo) or salvo.count == 1:
            return fired

        def drift(times: Array, _points: Array) -> Array:
            return self._mount.drifts(times)

        shots: list[AnyActor] = []
        for number, lead in enumerate(fired):
            frames = self._mount.frames(times := salvo.starts(lead.start))
            yaw, pitch = (np.interp(times, ticks, each) for each in angles.T[:2])
            guns = affine(
                pointing(frames, yaw, pitch), self._mount.muzzles(times, frames, yaw, pitch, number)
            )
            matrices = compose(guns, compose(inverse(guns[0]), lead.start_pose(self._view)[0]))
            shots += yield from release(
                salvo, cast(Shot, lead), matrices, drift, self._view, number * salvo.count, (lead.launcher,)
            )
        return [shot for shot in shots if shot.start <= stops]
