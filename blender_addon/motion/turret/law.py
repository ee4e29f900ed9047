"""How turrets act: what they see decides how they turn and when they fire.

Rays are cheap only in bulk. So a turret assumes that nothing changes for a batch of ticks, casts the rays of
all those ticks at once, and keeps the ticks up to the first at which it finds or loses a target.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..causes import Cause, commonest
from ..causes.cue import Signal
from ..causes.turret import CannotRecoil, HoldsFire, NothingToWatch, UnseenForHit
from ..core.actor import Actor, Law, Outcome, Round, Wait
from ..core.events import EventKind, SimEvent
from ..core.notes import Gaze, Reach
from ..core.view import View
from ..numeric.vectors import Array, groups
from ..tolerances import INSTANT
from ..work import Work
from .aiming import Aiming
from .directing import Director, Order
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


LAW = Law(
    run,
    Wait.OBSTACLES,
    travels=False,
    stops_at_horizon=True,
    takes_cues=True,
    signals=frozenset([Signal.SPOT, Signal.FIRE]),
)


def _solver(actor: Actor[Turret], mount: Mount, view: View) -> FiringSolver | None:
    turret = actor.settings
    if turret.ammo and (arc := turret.ammo.settings.arc()):
        return LobSolver(turret.ammo, arc, actor.start, mount, view)
    return LeadSolver(turret.ammo, mount) if turret.ammo and (turret.use_lead or turret.is_directed) else None


@dataclass(frozen=True)
class _Memory:
    """The note from which a turret resumes in the next round."""

    batches: list[TickBatch]
    mount: Mount


class _Crew(NamedTuple):
    """All that works a turret in one of its phases."""

    actor: Actor[Turret]
    first_tick: int
    sensor: Sensor
    aiming: Aiming
    firing: Firing
    director: Director | None


class _TurretRun:
    def __init__(self, actor: Actor[Turret], view: View, round_: Round) -> None:
        self._actor = actor
        self._clock = view.clock
        memory = round_.recall(actor, _Memory)
        earlier = memory.batches if memory else []
        self._batches = [batch for batch in earlier if self._time(batch.after.tick) < round_.settled]
        redone = earlier[len(self._batches) :]
        proven = {
            shot.start: shot for batch in redone for shot in batch.proven if shot.start <= round_.settled
        }
        timed = {batch.before.phase: batch.timed_shot for batch in redone if batch.timed_shot}
        ends = (view.lifespan(name)[1] for name in (actor.name, actor.settings.rig or actor.name))
        stops = min(view.clock.end - INSTANT, actor.stop + INSTANT, *ends)
        self._horizon = min(round_.horizon, stops)
        mount = memory.mount if memory and memory.mount.is_reusable(view) else Mount(actor, view)
        self._mount = mount
        self._crews = []
        for number, phase in enumerate(actor.with_sequels):
            turret = phase.settings
            solver = _solver(phase, mount, view)
            sensor = Sensor(
                phase, mount, bool(turret.barrel) and not isinstance(solver, LobSolver), view.unturned
            )
            firing = Firing(phase, mount, solver, view, stops, round_.settled, proven)
            shot = timed.get(number)
            shot = shot if shot and shot.start <= round_.settled else None
            director = (
                Director(phase, mount, solver, firing, view, shot) if solver and turret.is_directed else None
            )
            first_tick = math.ceil((phase.takes_over - actor.start) / TICK - INSTANT) if number else 0
            self._crews.append(
                _Crew(phase, first_tick, sensor, Aiming(turret, mount, solver, view), firing, director)
            )

    def _time(self, tick: int) -> float:
        return self._actor.start + tick * TICK

    def run(self) -> Work[Outcome]:
        batches = self._batches
        first = TurretState(self._mount.first * 2, shots=self._actor.settings.shots_before)
        while not batches or self._time(batches[-1].after.tick) <= self._horizon:
            batches.append(
                (yield from self._advance(self._take_cues(batches[-1].after if batches else first)))
            )
            yield None
        return (yield from self._outcome())

    def _take_cues(self, state: TurretState) -> TurretState:
        """Returns a state in the phase of its tick. The target stays if the new phase has it too."""
        phase = sum(crew.first_tick <= state.tick for crew in self._crews) - 1
        if phase == state.phase:
            return state
        old, new = (
            [target.node for target in self._crews[each].sensor.targets] for each in (state.phase, phase)
        )
        target = new.index(old[state.target]) if state.target >= 0 and old[state.target] in new else -1
        return replace(state, phase=phase, target=target, has_timed_shot=False)

    def _advance(self, state: TurretState) -> Work[TickBatch]:
        """Turns, looks and fires, up to the first tick at which the turret finds or loses a target."""
        crew = self._crews[state.phase]
        sensor = crew.sensor
        times = self._actor.start + (state.tick + np.arange(BATCH_TICKS + 1)) * TICK
        spaces = self._mount.spaces(times)
        target = sensor.targets[state.target] if state.target >= 0 else None
        order = Order(target, BATCH_TICKS) if target else None
        if target and crew.director:
            order = crew.director.order(state, target, times)
        plan = (
            crew.aiming.track(state, order.aim, times, spaces, order.slack)
            if order
            else crew.aiming.idle(state)
        )
        watched = np.array([state.target]) if target else np.arange(len(sensor.targets))
        # Among many targets, one is mostly in sight at once, and the other ticks' rays can be spared.
        for ticks in (slice(1), slice(None)) if len(watched) > _FEW_TARGETS else (slice(None),):
            table = sensor.look(watched, times[ticks], spaces[ticks], plan.angles[ticks])
            if (table.sights == Sight.CLEAR).any():
                break

        changes = (table.sights == Sight.CLEAR).any(axis=0) != bool(target)
        changes[0] &= not target  # The batch before has settled this tick.
        change = int(changes.argmax()) if changes.any() else math.inf
        cues = (later.first_tick - state.tick for later in self._crews[state.phase + 1 :])
        count = int(min(change, order.ticks if order else BATCH_TICKS, *cues))
        batch = TickBatch(state, state, plan.angles[: count + 1], sensor.best(table), plan.why_held)
        if (fired := (yield from self._fire(crew, batch, order, times[: count + 1], plan.ready))) is not None:
            count = min(int(times.searchsorted(fired, "right")), count)  # The next shot has another aim.
            batch.angles = batch.angles[: count + 1]
        batch.after = replace(
            batch.after,
            tick=state.tick + count,
            angles=tuple(plan.angles[count]),
            scan_sign=plan.scan_signs[count],
            rates=(0.0, 0.0) if plan.rates is None else tuple(plan.rates[count]),
        )
        if count == change:
            self._change_target(batch, table, count)
        return batch

    def _fire(
        self, crew: _Crew, batch: TickBatch, order: Order | None, ticks: Array, ready: Array
    ) -> Work[float | None]:
        """Adds a batch's shots. A directed shot ends the batch, and its time is returned."""
        if order and crew.director and order.is_timed:
            return (yield from crew.director.fire_timed(batch, order.aim, ticks))
        if order and crew.director and order.offset is not None:
            return (yield from crew.director.fire_miss(batch, order, ticks, ready))
        yield from crew.firing.fire(batch, order and order.aim, ticks, ready)
        return None

    def _change_target(self, batch: TickBatch, table: SightTable, tick: int) -> None:
        """Loses the tracked target, or else takes the nearest one in sight."""
        sensor = self._crews[batch.before.phase].sensor
        row = int(np.where(table.sights[:, tick] == Sight.CLEAR, table.distances[:, tick], np.inf).argmin())
        sighting = sensor.sighting(table, row, tick)
        lost = batch.before.target >= 0
        kind = EventKind.LOSE if lost else EventKind.SPOT
        cause = sensor.why_lost(sighting) if lost else None
        time = self._time(batch.after.tick)
        other = sensor.targets[sighting.target].name
        point = table.points[row, tick]
        batch.events.append(SimEvent(kind, time, self._actor.name, other, point, cause=cause))
        batch.after = replace(batch.after, target=-1 if lost else sighting.target)

    def _outcome(self) -> Work[Outcome]:
        clock = self._clock
        batches = self._batches
        turret = self._actor.settings
        angles = np.concatenate([batch.angles[:-1] for batch in batches] + [batches[-1].angles[-1:]])
        ticks = self._actor.start + np.arange(len(angles)) * TICK
        frames = clock.whole_frames(self._actor.start, ticks[-1])
        times = clock.time(frames)
        gun, cone = np.split(clock.between_ticks(frames, ticks, angles[..., None])[..., 0].T, 2)
        events = [event for batch in batches for event in batch.events]
        events = [event for event in events if clock.frame(event.time) <= clock.last]
        firings = np.array([event.time for event in events if event.kind is EventKind.FIRE])
        outcome = Outcome(self._actor, self._mount.outputs(frames, gun[0], gun[1], firings), events=events)
        outcome.note(self._gaze(times, gun, cone))
        outcome.note(_Memory(batches, self._mount))
        if turret.base:
            outcome.note(Reach(self._mount.reach))
        if turret.recoil and turret.bones and turret.bones.is_pinned:
            outcome.warn(CannotRecoil())
        for number, crew in enumerate(self._crews):
            own = [batch for batch in batches if batch.before.phase == number]
            outcome.cue = crew.actor.cue
            outcome.shots += yield from crew.firing.salvos(
                [shot for b in own for shot in b.shots], ticks, angles
            )
            # A turret that only waits for its next cue is quiet on purpose.
            is_last = crew is self._crews[-1] and self._actor.stop == np.inf
            if own and (
                cause := why_quiet(crew.actor.settings, crew.sensor, own, is_last)
                or self._why_no_hit(crew, own)
            ):
                outcome.warn(cause)
        return outcome

    def _why_no_hit(self, crew: _Crew, batches: list[TickBatch]) -> Cause | None:
        """Returns why no shot has left for a Hit Frame that is within a phase, or comes after the last."""
        due = crew.actor.settings.hit_time
        later = (each.actor.start for each in self._crews if each.first_tick > crew.first_tick)
        if due is None or min([self._actor.stop, *later]) < due:
            return None
        if timed := [batch for batch in batches if batch.timed_shot]:
            return timed[0].why_not_timed
        causes = (batch.why_not_timed for batch in batches if batch.why_not_timed)
        return next(causes, UnseenForHit(round(self._clock.frame(due))))

    def _gaze(self, times: Array, gun: Array, cone: Array) -> Gaze:
        turret = self._actor.settings
        starts = [self._time(batch.before.tick) for batch in self._batches]
        rows = np.searchsorted(starts, times + INSTANT) - 1
        table = [(batch.before.phase, batch.before.target, batch.best.target) for batch in self._batches]
        phases, tracked, best = np.array(table)[rows].T
        spaces = self._mount.spaces(times)
        muzzles = self._mount.muzzles(times, spaces, gun[0], gun[1])
        looks = muzzles.copy()
        for phase, picks in groups(phases):
            watched = np.where(tracked >= 0, tracked, best)[picks]
            looks[picks] = self._crews[phase].sensor.points(watched, times[picks], otherwise=muzzles[picks])
        axes = pointing(spaces, *(np.zeros_like(cone) if turret.use_fixed_view else cone))
        return Gaze(turret.range, turret.fov, times[0], spaces[..., 3], axes, muzzles, looks, tracked >= 0)


def why_quiet(turret: Turret, sensor: Sensor, batches: list[TickBatch], is_last: bool) -> Cause | None:
    """Returns why a turret never sees a target in a phase, or sees one and never fires though it may."""
    kinds = {event.kind for batch in batches for event in batch.events}
    if not sensor.targets:
        return NothingToWatch() if is_last and EventKind.FIRE not in kinds else None
    if EventKind.SPOT not in kinds and batches[0].before.target < 0:
        return sensor.why_never_seen(max(batch.best for batch in batches))
    causes = [batch.why_held for batch in batches if batch.why_held]
    may_fire = turret.fire_rate and (turret.trigger.pieces[:, 0] == Trigger.AUTO).any()
    if turret.ammo and causes and may_fire and EventKind.FIRE not in kinds:
        return HoldsFire(turret.ammo.name, commonest(causes))
    return None
