"""How turrets act: what they see decides how they turn and when they fire.

Rays are cheap only in bulk. So a turret assumes that nothing changes for a batch of ticks, casts the rays of
all those ticks at once, and keeps the ticks up to the first at which it finds or loses a target.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..causes import Cause, commonest
from ..causes.turret import CannotRecoil, HoldsFire, NothingToWatch
from ..core.actor import Actor, Law, Outcome, Round, Wait
from ..core.events import EventKind, SimEvent
from ..core.notes import Gaze, Reach
from ..core.view import View
from ..numeric.vectors import Array
from ..tolerances import INSTANT
from ..work import Work
from .aiming import Aiming
from .firing import Firing
from .leading import LeadSolver
from .lobbing import LobSolver
from .mount import Mount, pointing
from .settings import Trigger, Turret
from .sight import Sensor, Sight, SightTable
from .solving import FiringSolver
from .ticks import BATCH_TICKS, TICK, TickBatch, TurretState

_FEW_TARGETS = 4  # With more, a batch's first tick is tested alone before the rest.


def run(actors: Sequence[Actor[Turret]], view: View, round_: Round) -> Work[list[Outcome]]:
    yield from view.unturned.load()
    outcomes = []
    for actor in actors:
        outcomes.append((yield from _TurretRun(actor, view, round_).run()))
    return outcomes


LAW = Law(run, Wait.OBSTACLES, travels=False, stops_at_horizon=True)


def _solver(actor: Actor[Turret], mount: Mount, view: View) -> FiringSolver | None:
    ammo = actor.settings.ammo
    if ammo and (arc := ammo.settings.arc()):
        return LobSolver(ammo, arc, actor.start, mount, view)
    return LeadSolver(ammo, mount) if ammo and actor.settings.use_lead else None


@dataclass(frozen=True)
class _Memory:
    """The note from which a turret resumes in the next round."""

    batches: list[TickBatch]
    mount: Mount


class _TurretRun:
    def __init__(self, actor: Actor[Turret], view: View, round_: Round) -> None:
        self._actor = actor
        self._turret = turret = actor.settings
        self._clock = view.clock
        memory = round_.recall(actor.name, _Memory)
        earlier = memory.batches if memory else []
        self._batches = [batch for batch in earlier if self._time(batch.after.tick) < round_.settled]
        redone = (shot for batch in earlier[len(self._batches) :] for shot in batch.proven)
        proven = {shot.start: shot for shot in redone if shot.start <= round_.settled}
        ends = (view.lifespan(name)[1] for name in (actor.name, turret.rig or actor.name))
        stops = min(view.clock.end - INSTANT, *ends)
        self._horizon = min(round_.horizon, stops)
        mount = memory.mount if memory and memory.mount.is_reusable(view) else Mount(actor, view)
        self._mount = mount
        solver = _solver(actor, mount, view)
        pitch_limits_sight = bool(turret.barrel) and not isinstance(solver, LobSolver)
        self._sensor = Sensor(actor, mount, pitch_limits_sight, view.unturned)
        self._aiming = Aiming(turret, mount, solver, view)
        self._firing = Firing(actor, mount, solver, view, stops, round_.settled, proven)

    def _time(self, tick: int) -> float:
        return self._actor.start + tick * TICK

    def run(self) -> Work[Outcome]:
        batches = self._batches
        while not batches or self._time(batches[-1].after.tick) <= self._horizon:
            state = batches[-1].after if batches else TurretState(self._mount.home * 2)
            batches.append((yield from self._advance(state)))
            yield None
        return (yield from self._outcome())

    def _advance(self, state: TurretState) -> Work[TickBatch]:
        """Turns, looks and fires, up to the first tick at which the turret finds or loses a target."""
        times = self._actor.start + (state.tick + np.arange(BATCH_TICKS + 1)) * TICK
        spaces = self._mount.spaces(times)
        target = self._sensor.targets[state.target] if state.target >= 0 else None
        plan = self._aiming.track(state, target, times, spaces) if target else self._aiming.idle(state)
        watched = np.array([state.target]) if target else np.arange(len(self._sensor.targets))
        # Among many targets, one is mostly in sight at once, and the other ticks' rays can be spared.
        for ticks in (slice(1), slice(None)) if len(watched) > _FEW_TARGETS else (slice(None),):
            table = self._sensor.look(watched, times[ticks], spaces[ticks], plan.angles[ticks])
            if (table.sights == Sight.CLEAR).any():
                break

        changes = (table.sights == Sight.CLEAR).any(axis=0) != bool(target)
        changes[0] &= not target  # The batch before has settled this tick.
        count = int(changes.argmax()) if changes.any() else BATCH_TICKS
        after = replace(
            state, tick=state.tick + count, angles=tuple(plan.angles[count]), scan_sign=plan.scan_signs[count]
        )
        batch = TickBatch(state, after, plan.angles[: count + 1], self._sensor.best(table), plan.why_held)
        yield from self._firing.fire(batch, target, times[: count + 1], plan.ready)
        if changes.any():
            self._change_target(batch, table, count)
        return batch

    def _change_target(self, batch: TickBatch, table: SightTable, tick: int) -> None:
        """Loses the tracked target, or else takes the nearest one in sight."""
        row = int(np.where(table.sights[:, tick] == Sight.CLEAR, table.distances[:, tick], np.inf).argmin())
        sighting = self._sensor.sighting(table, row, tick)
        lost = batch.before.target >= 0
        kind = EventKind.LOSE if lost else EventKind.SPOT
        cause = self._sensor.why_lost(sighting) if lost else None
        time = self._time(batch.after.tick)
        other = self._sensor.targets[sighting.target].name
        point = table.points[row, tick]
        batch.events.append(SimEvent(kind, time, self._actor.name, other, point, cause=cause))
        batch.after = replace(batch.after, target=-1 if lost else sighting.target)

    def _outcome(self) -> Work[Outcome]:
        clock = self._clock
        batches = self._batches
        angles = np.concatenate([batch.angles[:-1] for batch in batches] + [batches[-1].angles[-1:]])
        ticks = self._actor.start + np.arange(len(angles)) * TICK
        frames = clock.whole_frames(self._actor.start, ticks[-1])
        times = clock.time(frames)
        gun, cone = np.split(np.array([np.interp(times, ticks, column) for column in angles.T]), 2)
        events = [event for batch in batches for event in batch.events]
        events = [event for event in events if clock.frame(event.time) <= clock.last]
        firings = np.array([event.time for event in events if event.kind is EventKind.FIRE])
        outputs = self._mount.outputs(frames, gun[0], gun[1], firings)
        fired = [shot for batch in batches for shot in batch.shots]
        shots = yield from self._firing.salvos(fired, ticks, angles)
        outcome = Outcome(self._actor, outputs, events=events, shots=shots)
        outcome.note(self._gaze(times, gun, cone))
        outcome.note(_Memory(batches, self._mount))
        if self._turret.base:
            outcome.note(Reach(self._mount.reach))
        if self._turret.recoil and self._turret.bones and self._turret.bones.is_pinned:
            outcome.warn(CannotRecoil())
        if cause := self._why_quiet():
            outcome.warn(cause)
        return outcome

    def _gaze(self, times: Array, gun: Array, cone: Array) -> Gaze:
        turret = self._turret
        starts = [self._time(batch.before.tick) for batch in self._batches]
        rows = np.searchsorted(starts, times + INSTANT) - 1
        tracked = np.array([batch.before.target for batch in self._batches])[rows]
        best = np.array([batch.best.target for batch in self._batches])[rows]
        spaces = self._mount.spaces(times)
        muzzles = self._mount.muzzles(times, spaces, gun[0], gun[1])
        looks = self._sensor.points(np.where(tracked >= 0, tracked, best), times, otherwise=muzzles)
        axes = pointing(spaces, *(np.zeros_like(cone) if turret.use_fixed_view else cone))
        return Gaze(turret.range, turret.fov, times[0], spaces[..., 3], axes, muzzles, looks, tracked >= 0)

    def _why_quiet(self) -> Cause | None:
        """Returns why the turret never sees a target, or sees one and never fires though it may."""
        turret = self._turret
        kinds = {event.kind for batch in self._batches for event in batch.events}
        if not self._sensor.targets:
            return None if EventKind.FIRE in kinds else NothingToWatch()
        if EventKind.SPOT not in kinds:
            return self._sensor.why_never_seen(max(batch.best for batch in self._batches))
        causes = [batch.why_held for batch in self._batches if batch.why_held]
        may_fire = turret.fire_rate and (turret.trigger.pieces[:, 0] == Trigger.AUTO).any()
        if turret.ammo and causes and may_fire and EventKind.FIRE not in kinds:
            return HoldsFire(turret.ammo.name, commonest(causes))
        return None
