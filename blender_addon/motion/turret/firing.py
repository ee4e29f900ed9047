"""When a turret fires, and how its shots leave."""

from dataclasses import dataclass, replace
from random import Random
from typing import NamedTuple, cast

import numpy as np

from ..causes import Cause
from ..core.actor import Actor, AnyActor, Spawn
from ..core.attachment import Attachment
from ..core.events import EventKind, SimEvent
from ..core.view import Target, View
from ..flight.salvo import Shot, as_slid, release, shot_name, shot_number
from ..numeric.quaternions import sample_cone, upright
from ..numeric.vectors import ZERO, Array, affine, compose, inverse, length, normalize
from ..tolerances import INSTANT
from ..work import Work
from .mount import Mount, pointing
from .settings import Trigger, Turret
from .solving import FiringSolver, redirected
from .ticks import TICK, TickBatch

_RETRY = 5  # Ticks between the thrown shots that are tried after one would miss.


class Discharge(NamedTuple):
    """A firing that may or may not take place."""

    time: float
    muzzle: Array
    aim: Array
    shot: AnyActor | None
    """`None` if the turret has no ammo."""


@dataclass
class Firing:
    actor: Actor[Turret]
    mount: Mount
    solver: FiringSolver | None
    view: View
    stops: float
    """The time after which the turret fires no more."""
    settled: float
    """Shots that were fired up to this time stay fired, whatever has become known of their target's end."""
    proven: dict[float, AnyActor]
    """The settled shots of earlier rounds, by their start."""

    def __post_init__(self) -> None:
        if ammo := self.actor.settings.ammo:
            matrix = self.view.poses.at(ammo.name, np.array([self.actor.start]))[0]
            self._model = upright(matrix, ammo.nose, ammo.top)

    def fire(self, batch: TickBatch, target: Target | None, ticks: Array, ready: Array) -> Work[None]:
        """Adds the shots that fall between the first and the last of a batch's `ticks`."""
        windows = self._windows(ticks, ready)
        while True:
            chances, is_automatic = self._chances(windows, batch.after.loaded_at)
            if not len(chances):
                return
            if not (target and self.solver and is_automatic):
                self.commit(batch, self.prepare(batch, target, ticks, chances[0]))
                continue
            times = chances[::_RETRY] if self.solver.may_refuse else chances[:1]
            tries = {time: self.prepare(batch, target, ticks, time) for time in times.tolist()}
            shots = [tried.shot for tried in tries.values() if tried.shot and tried.time > self.settled]
            found: AnyActor | Cause | None = next(filter(None, map(self.proven.get, tries)), None)
            if shots and not found:
                found = yield from self.solver.first_to_hit(target, shots)
            if not isinstance(found, Actor):
                batch.why_held = found or batch.why_held
                return
            batch.proven.append(found)
            self.commit(batch, tries[found.start]._replace(shot=found))

    def first_chance(self, batch: TickBatch, ticks: Array, ready: Array) -> float | None:
        chances, _ = self._chances(self._windows(ticks, ready), batch.after.loaded_at)
        return float(chances[0]) if len(chances) else None

    def _windows(self, ticks: Array, ready: Array) -> Array:
        """Returns a row for each span in which the turret may fire: its ends, and whether it is Auto."""
        turret = self.actor.settings
        if not turret.fire_rate or len(ticks) < 2:
            return np.zeros((0, 3))
        moments = self._with_trigger_changes(ticks)
        triggers = np.rint(turret.trigger.at(moments + INSTANT))
        automatic = triggers == Trigger.AUTO
        is_ready = ready[ticks.searchsorted(moments, "right") - 1]
        allowed = ((triggers == Trigger.FORCE) | (automatic & is_ready))[:-1]
        return np.column_stack([moments[:-1], moments[1:], automatic[:-1]])[allowed]

    def _chances(self, windows: Array, loaded_at: float) -> tuple[Array, bool]:
        """Returns the times at which the next shot could leave, and whether the first is on Auto."""
        windows = windows[windows[:, 1] > loaded_at + INSTANT]
        chances = np.maximum(windows[:, 0], loaded_at)
        return chances[chances <= self.stops], bool(windows[:1, 2].any())

    def _with_trigger_changes(self, ticks: Array) -> Array:
        """Returns the ticks, and the times of the frames between them on which a keyed Trigger changes."""
        trigger = self.actor.settings.trigger
        if not trigger.moves:
            return ticks
        times = self.view.clock.time(self.view.clock.whole_frames(ticks[0], ticks[-1]))
        changes = np.rint(trigger.at(times - TICK / 2)) != np.rint(trigger.at(times + INSTANT))
        is_between = np.abs(times[:, None] - ticks).min(axis=1) > INSTANT
        return np.union1d(ticks, times[changes & is_between & (times < ticks[-1])])

    def prepare(self, batch: TickBatch, target: Target | None, ticks: Array, time: float) -> Discharge:
        actor = self.actor
        when = np.array([time])
        spaces = self.mount.spaces(when)
        yaw, pitch = (np.interp(when, ticks, column) for column in batch.angles.T[:2])
        muzzle = self.mount.muzzles(when, spaces, yaw, pitch, batch.after.fired)[0]
        axes = pointing(spaces, yaw, pitch)[0]
        salvo = actor.settings.salvo
        if not salvo:
            return Discharge(time, muzzle, axes[:, 1], None)
        ammo = salvo.shot
        drift = self.mount.velocities(when)[0]
        velocity = axes[:, 1] * (self.solver.speed if self.solver else 1)
        shot = replace(
            ammo,
            name=shot_name(salvo.stem, batch.after.shots + 1),
            start=time,
            hides=True,
            launcher=actor.settings.rig,
            target=target.node if target else "",
            seed=hash((actor.seed, ammo.seed, batch.after.fired + 1)),
            spawn=Spawn(actor.name, ammo.name, affine(axes @ self._model, muzzle), drift, velocity),
        )
        return Discharge(time, muzzle, axes[:, 1], shot)

    def commit(self, batch: TickBatch, discharge: Discharge, may_spread: bool = True) -> None:
        time, muzzle, aim, shot = discharge
        if shot:
            batch.shots.append(self._with_spread(shot) if may_spread else shot)
        other = shot.name if shot else None
        hold = Attachment(time, self.mount.gun, muzzle, ZERO)
        batch.events.append(
            SimEvent(
                EventKind.FIRE,
                time,
                self.actor.name,
                other,
                muzzle,
                toward=muzzle + aim,
                hold=hold,
                cue=self.actor.cue,
            )
        )
        turret = self.actor.settings
        state = batch.after
        reload_time = turret.reload_time
        # A break as long as that between bursts begins a new burst.
        continues = time - state.loaded_at < turret.rest_time - reload_time + TICK
        in_burst = state.fired_in_burst + 1 if continues else 1
        if in_burst == turret.burst:
            in_burst = 0
            reload_time = turret.rest_time
        loaded_at = time + reload_time
        shots = state.shots + (turret.salvo.count if turret.salvo else 0)
        batch.after = replace(
            state, loaded_at=loaded_at, fired=state.fired + 1, fired_in_burst=in_burst, shots=shots
        )

    def _with_spread(self, shot: AnyActor) -> AnyActor:
        assert shot.spawn and shot.spawn.velocity is not None
        if not (spread := self.actor.settings.spread):
            return shot
        direction = sample_cone(normalize(shot.spawn.velocity), spread, Random(shot.seed))
        return redirected(shot, direction * length(shot.spawn.velocity))

    def salvos(self, fired: list[AnyActor], ticks: Array, angles: Array) -> Work[list[AnyActor]]:
        """Returns the whole salvo of each shot that was `fired`. Later shots leave as the gun then points."""
        salvo = self.actor.settings.salvo
        if not salvo or salvo.count == 1:
            return [as_slid(shot, self.view) for shot in fired]

        def drift(times: Array, _points: Array) -> Array:
            return self.mount.velocities(times)

        shots: list[AnyActor] = []
        for first in fired:
            before = shot_number(first.name) - 1
            number = before // salvo.count
            times = salvo.starts(first.start)
            spaces = self.mount.spaces(times)
            yaw, pitch = (np.interp(times, ticks, column) for column in angles.T[:2])
            guns = affine(pointing(spaces, yaw, pitch), self.mount.muzzles(times, spaces, yaw, pitch, number))
            matrices = compose(guns, compose(inverse(guns[0]), first.start_pose(self.view)[0]))
            shots += yield from release(
                salvo, cast(Shot, first), matrices, drift, self.view, before, (first.launcher,)
            )
        return [as_slid(shot, self.view) for shot in shots if shot.start <= self.stops]
