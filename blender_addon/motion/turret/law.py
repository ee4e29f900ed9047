"""How turrets act: what they see decides how they turn and when they fire.

Rays are cheap only in bulk. So a turret supposes that nothing changes for a stretch of ticks, looks at
all of them at once, and keeps those up to the first at which something does.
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
from .sight import Looks, Sensor, Sight
from .solving import Solver
from .stretch import STRETCH, TICK, State, Stretch

_FEW = 4  # Targets.


def run(actors: Sequence[Actor[Turret]], view: View, round_: Round) -> Work[list[Outcome]]:
    yield from view.at_rest.load()
    outcomes = []
    for actor in actors:
        outcomes.append((yield from _Gun(actor, view, round_).run()))
    return outcomes


LAW = Law(run, Wait.OBSTACLES, travels=False, resumes=True)


def _solver(actor: Actor[Turret], mount: Mount, view: View) -> Solver | None:
    if (ammo := actor.settings.ammo) and (arc := ammo.settings.arc()):
        return LobSolver(ammo, arc, actor.start, mount, view)
    return LeadSolver(ammo, mount) if ammo and actor.settings.use_lead else None


@dataclass(frozen=True)
class _Memory:
    stretches: list[Stretch]
    mount: Mount


class _Gun:
    def __init__(self, actor: Actor[Turret], view: View, round_: Round) -> None:
        earlier = round_.recall(actor.name, _Memory)
        self._round, self._earlier = round_, earlier.stretches if earlier else []
        self._actor, self._turret, self._clock = actor, actor.settings, view.clock
        ends = (view.lifespan(name)[1] for name in (actor.name, self._turret.rig or actor.name))
        self._stops = min(view.clock.end - INSTANT, *ends)
        self._mount = mount = (
            earlier.mount if earlier and earlier.mount.is_reusable(view) else Mount(actor, view)
        )
        solver = _solver(actor, mount, view)
        self._sensor = Sensor(
            actor, mount, bool(self._turret.barrel) and not isinstance(solver, LobSolver), view.at_rest
        )
        self._aiming = Aiming(self._turret, mount, solver, view)
        self._firing = Firing(actor, mount, solver, view)

    def _time(self, tick: int) -> float:
        return self._actor.start + tick * TICK

    def run(self) -> Work[Outcome]:
        round_, earlier = self._round, self._earlier
        stretches = [stretch for stretch in earlier if self._time(stretch.after.tick) < round_.settled]
        self._firing.recall(earlier[len(stretches) :], round_.settled)
        while not stretches or self._time(stretches[-1].after.tick) <= min(round_.horizon, self._stops):
            stretches.append(
                (yield from self._advance(stretches[-1].after if stretches else State(self._mount.home * 2)))
            )
            yield None
        return (yield from self._outcome(stretches))

    def _advance(self, state: State) -> Work[Stretch]:
        """Turns, looks and fires, up to the first tick at which it finds or loses a target."""
        times = self._actor.start + (state.tick + np.arange(STRETCH + 1)) * TICK
        frames = self._mount.frames(times)
        target = self._sensor.targets[state.target] if state.target >= 0 else None
        turn = self._aiming.follow(state, target, times, frames) if target else self._aiming.idle(state)
        watched = np.array([state.target]) if target else np.arange(len(self._sensor.targets))
        # Among many, the next target is mostly there at once, and the other rays can be spared.
        for ticks in (slice(1), slice(None)) if len(watched) > _FEW else (slice(None),):
            looks = self._sensor.look(watched, times[ticks], frames[ticks], turn.angles[ticks])
            if (looks.sights == Sight.CLEAR).any():
                break

        changes = (looks.sights == Sight.CLEAR).any(axis=0) != bool(target)
        changes[0] &= not target  # The stretch before has settled this tick.
        count = int(changes.argmax()) if changes.any() else STRETCH
        after = replace(
            state, tick=state.tick + count, angles=tuple(turn.angles[count]), sweep=turn.sweeps[count]
        )
        stretch = Stretch(state, after, turn.angles[: count + 1], self._sensor.best(looks), turn.held)
        yield from self._firing.fire(stretch, target, times[: count + 1], turn.ready, self._stops)
        if changes.any():
            self._change_target(stretch, looks, count)
        return stretch

    def _change_target(self, stretch: Stretch, looks: Looks, tick: int) -> None:
        """It loses the one that it has, or else takes the nearest that it sees."""
        row = int(np.where(looks.sights[:, tick] == Sight.CLEAR, looks.distances[:, tick], np.inf).argmin())
        glimpse, lost = self._sensor.glimpse(looks, row, tick), stretch.before.target >= 0
        kind, cause = (EventKind.LOSE, self._sensor.why_lost(glimpse)) if lost else (EventKind.SPOT, None)
        time = self._time(stretch.after.tick)
        other = self._sensor.targets[glimpse.target].name
        stretch.events.append(
            SimEvent(kind, time, self._actor.name, other, looks.points[row, tick], cause=cause)
        )
        stretch.after = replace(stretch.after, target=-1 if lost else glimpse.target)

    def _outcome(self, stretches: list[Stretch]) -> Work[Outcome]:
        clock = self._clock
        angles = np.concatenate([stretch.angles[:-1] for stretch in stretches] + [stretches[-1].angles[-1:]])
        ticks = self._actor.start + np.arange(len(angles)) * TICK
        frames = clock.whole_frames(self._actor.start, ticks[-1])
        gun, cone = np.split(np.array([np.interp(clock.time(frames), ticks, each) for each in angles.T]), 2)
        fired = [shot for stretch in stretches for shot in stretch.shots]
        events = [
            event
            for stretch in stretches
            for event in stretch.events
            if clock.frame(event.time) <= clock.last
        ]
        firings = np.array([event.time for event in events if event.kind is EventKind.FIRE])
        outcome = Outcome(
            self._actor,
            self._mount.outputs(frames, gun[0], gun[1], firings),
            events=events,
            shots=(yield from self._firing.released(fired, ticks, angles, self._stops)),
        )
        outcome.note(self._gaze(stretches, frames, gun, cone))
        outcome.note(_Memory(stretches, self._mount))
        if self._turret.base:
            outcome.note(Reach(self._mount.reach))
        if self._turret.recoil and self._turret.bones and self._turret.bones.is_pinned:
            outcome.warn(CannotRecoil())
        if cause := self._why_quiet(stretches):
            outcome.warn(cause)
        return outcome

    def _gaze(self, stretches: list[Stretch], frames: Array, gun: Array, cone: Array) -> Gaze:
        turret, times = self._turret, self._clock.time(frames)
        which = (
            np.searchsorted([self._time(stretch.before.tick) for stretch in stretches], times + INSTANT) - 1
        )
        held = np.array([stretch.before.target for stretch in stretches])[which]
        best = np.array([stretch.best.target for stretch in stretches])[which]
        mounts = self._mount.frames(times)
        muzzles = self._mount.muzzles(times, mounts, gun[0], gun[1])
        looks = self._sensor.points(np.where(held >= 0, held, best), times, otherwise=muzzles)
        axes = pointing(mounts, *cone * (not turret.use_fixed_view))
        return Gaze(turret.range, turret.fov, times[0], mounts[..., 3], axes, muzzles, looks, held >= 0)

    def _why_quiet(self, stretches: list[Stretch]) -> Cause | None:
        """Why it never sees a target, or sees one and never fires though it may."""
        turret, kinds = self._turret, {event.kind for stretch in stretches for event in stretch.events}
        if not self._sensor.targets:
            return None if EventKind.FIRE in kinds else NothingToWatch()
        if EventKind.SPOT not in kinds:
            return self._sensor.why_never_seen(max(stretch.best for stretch in stretches))
        held = [stretch.held for stretch in stretches if stretch.held]
        may_fire = turret.fire_rate and (turret.trigger.pieces[:, 0] == Trigger.AUTO).any()
        if turret.ammo and held and may_fire and EventKind.FIRE not in kinds:
            return HoldsFire(turret.ammo.name, commonest(held))
        return None
