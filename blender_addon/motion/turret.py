"""Turrets: seeing, turning and firing.

Rays are cheap only in bulk. So a turret supposes that nothing changes for a stretch of ticks, looks at
all of them at once, and keeps those up to the first at which something does.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

import numpy as np

from .actor import Actor, Law, Outcome, Role, Settings
from .arena import Arena, Target
from .gunner import ON_AIM, Gunner
from .mount import Mount, bearings, into, swivel
from .orient import closing
from .spline import Spline, Splines
from .tolerances import INSTANT
from .track import Event
from .vectors import Array, angle, length, turn
from .watch import Sight, State, Stretch, Watch, complaints
from .world import Filter

TICK = 1 / 100
_STRETCH = 80  # Ticks.
_RETRY = 5  # Ticks between thrown shots that are tried after one would miss.
AUTO, HOLD, FORCE = range(3)


@dataclass(frozen=True, eq=False)
class Turret(Settings):
    targets: tuple[str, ...]
    range: float
    fov: float
    use_fixed_view: bool
    aim_rate: float
    barrel: str
    muzzle: str
    yaw_min: float
    yaw_max: float
    pitch_min: float
    pitch_max: float
    idle: str
    scan_rate: float
    fire_rate: float
    spread: float
    trigger: Spline
    ammo: Actor[Any] | None
    shot_name: str
    """What its shots are called, before their number."""

    def goals(self) -> tuple[str, ...]:
        return self.targets

    def fittings(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.barrel, self.muzzle, self.ammo.name if self.ammo else "")))

    def pivots(self) -> tuple[str, ...]:
        return (self.barrel,) if self.barrel else ()

    def loads(self) -> tuple[Actor[Any], ...]:
        return (self.ammo,) if self.ammo else ()

    def most_shots(self, seconds: float) -> float:
        return self.fire_rate * seconds

    @property
    def turns_freely(self) -> bool:
        return self.yaw_max - self.yaw_min >= math.tau - 1e-5


def run(actors: Sequence[Actor[Turret]], arena: Arena) -> list[Outcome]:
    return [_Turret(actor, arena).run() for actor in actors]


LAW = Law(Role.WATCHES, run)


class _Turret:
    def __init__(self, actor: Actor[Turret], arena: Arena) -> None:
        self._actor, self._turret, self._arena = actor, actor.settings, arena
        self._mount = Mount(actor, arena)
        self._gunner = Gunner(actor, self._mount, arena)
        self._pitches = bool(self._turret.barrel) or self._gunner.lobs
        self._targets: list[Target] = [arena.target(node, arena.unturned) for node in actor.goals()]
        self._world = arena.world(arena.unturned)
        own = arena.family.parts(actor.name) | actor.ignore
        self._masks = self._world.masks([Filter(own | target.parts) for target in self._targets])
        self._lifespans = np.array([(target.since, target.until) for target in self._targets]).reshape(-1, 2)
        if self._targets:
            self._paths = Splines([target.path for target in self._targets])

    def _time(self, tick: Any) -> Any:
        return self._actor.start + tick * TICK

    def run(self) -> Outcome:
        actor, arena = self._actor, self._arena
        earlier = arena.outcomes[actor.name].state.stretches if actor.name in arena.outcomes else []
        stretches = [stretch for stretch in earlier if self._time(stretch.after.tick) < arena.settled]
        state = stretches[-1].after if stretches else State()
        self._stops = min(arena.clock.end - INSTANT, arena.lifespan(actor.name)[1])
        while not stretches or self._time(state.tick) <= min(arena.horizon, self._stops):
            stretches.append(self._advance(state))
            state = stretches[-1].after

        angles = np.concatenate([stretch.angles[:-1] for stretch in stretches] + [stretches[-1].angles[-1:]])
        ticks = self._time(np.arange(len(angles)))
        frames = arena.clock.whole_frames(actor.start, ticks[-1])
        yaw, pitch, view_yaw, view_pitch = (
            np.interp(frames / arena.clock.fps, ticks, each) for each in angles.T
        )
        outcome = Outcome(actor, self._mount.tracks(frames, yaw, pitch))
        outcome.events = [e for stretch in stretches for e in stretch.events if e.frame <= arena.clock.last]
        outcome.shots = [shot for stretch in stretches for shot in stretch.shots]
        outcome.state = self._watch(stretches, frames, (yaw, pitch), (view_yaw, view_pitch))
        may_fire = bool(self._turret.fire_rate and (self._turret.trigger.pieces[:, 0] == AUTO).any())
        outcome.warnings += complaints(
            actor, [t.name for t in self._targets], stretches, may_fire, arena.clock
        )
        return outcome

    def _advance(self, state: State) -> Stretch:
        times = self._time(state.tick + np.arange(_STRETCH + 1))
        frames = self._mount.frames(times)
        if state.target < 0:
            (angles, sweeps), ready, why = self._idle(state), np.zeros(len(times), bool), ""
            watched = np.arange(len(self._targets))
        else:
            (angles, ready, why), sweeps = (
                self._follow(state, times, frames),
                np.full(len(times), state.sweep),
            )
            watched = np.array([state.target])
        sights, distances, points, screens = self._look(watched, times, frames, angles)
        seen = (sights == Sight.CLEAR).any(axis=0)
        seen[0] |= state.target >= 0  # The stretch before has settled this tick.
        changes = np.flatnonzero(seen != (state.target >= 0))
        count = int(changes[0]) if len(changes) else _STRETCH
        after = replace(state, tick=state.tick + count, angles=tuple(angles[count]), sweep=sweeps[count])
        stretch = Stretch(state, after, angles[: count + 1], held=why)
        self._fire(stretch, times[: count + 1], ready)
        if len(watched):
            best: Any = np.unravel_index((sights - distances / (1 + distances)).argmax(), sights.shape)
            stretch.nearest = (
                Sight(sights[best]),
                -distances[best],
                watched[best[0]],
                self._screen(screens[best]),
            )
        if len(changes):
            row = int(np.where(sights[:, count] == Sight.CLEAR, distances[:, count], np.inf).argmin())
            target, lost = self._targets[watched[row]], state.target >= 0
            reason = self._loss(Sight(sights[row, count]), target, screens[row, count]) if lost else None
            frame = self._arena.clock.frame(times[count])
            stretch.events.append(
                Event(
                    "LOSE" if lost else "SPOT",
                    frame,
                    self._actor.name,
                    target.name,
                    points[row, count],
                    None,
                    reason,
                )
            )
            stretch.after = replace(stretch.after, target=-1 if lost else int(watched[row]))
        return stretch

    def _screen(self, surface: int) -> str:
        return self._arena.whole(self._world.name(surface)) if surface >= 0 else ""

    def _loss(self, sight: Sight, target: Target, screen: int) -> str:
        if sight is Sight.GONE:
            return "destroyed" if self._arena.death(target.name) <= target.until else "vanished"
        if sight is Sight.HIDDEN:
            return f"behind {self._screen(screen)}"
        return "out of range" if sight is Sight.OUT_OF_RANGE else "out of view"

    def _lay(self, frames: Array, points: Array) -> tuple[Array, Array]:
        """The yaw, within one turn up from its least, and the pitch that point the gun at some points."""
        offsets = into(frames, points - frames[..., 3])
        yaw, _ = bearings(offsets)
        pivots = turn(swivel(yaw, np.zeros_like(yaw)), self._mount.pivot)
        flat = np.hypot(offsets[..., 0], offsets[..., 1]) - self._mount.pivot[1]
        return self._wound(yaw), np.arctan2(offsets[..., 2] - pivots[..., 2], np.maximum(flat, 0))

    def _wound(self, yaw: Array) -> Array:
        middle = (self._turret.yaw_min + self._turret.yaw_max) / 2
        return (yaw - middle + math.pi) % math.tau - math.pi + middle

    def _within(self, yaw: Array, pitch: Array, now: float) -> tuple[Array, Array]:
        """The nearest that it can get to some angles, from the yaw it has `now`."""
        turret = self._turret
        if turret.turns_freely:
            yaw = np.unwrap(np.append(now, yaw))[1:]
        else:
            yaw = np.clip(yaw, turret.yaw_min, turret.yaw_max)
        return yaw, np.clip(pitch, turret.pitch_min, turret.pitch_max) * self._pitches

    def _look(
        self, watched: Array, times: Array, frames: Array, angles: Array
    ) -> tuple[Array, Array, Array, Array]:
        """For each target and tick: the sight, the distance, the point, and the surface in between."""
        turret, shape = self._turret, (len(watched), len(times))
        screens = np.full(shape, -1)
        if not len(watched):
            return screens, np.zeros(shape), np.zeros((*shape, 3)), screens
        points = self._paths.at(watched.repeat(len(times)), np.tile(times, len(watched))).reshape(*shape, 3)
        offsets = into(frames, points - frames[..., 3])
        view = angles[:, 2:] * (not turret.use_fixed_view)
        yaw, pitch = self._lay(frames, points)
        turnable = turret.turns_freely | ((yaw >= turret.yaw_min - 1e-6) & (yaw <= turret.yaw_max + 1e-6))
        if turret.barrel and not self._gunner.lobs:
            turnable = turnable & (pitch >= turret.pitch_min - 1e-6) & (pitch <= turret.pitch_max + 1e-6)
        since, until = self._lifespans[watched].T[..., None]
        tests = [
            (since <= times + INSTANT) & (times <= until),
            length(offsets) <= turret.range,
            angle(offsets, swivel(*view.T)[..., 1]) <= turret.fov / 2 + 1e-6,
            turnable,
        ]
        sights = np.logical_and.accumulate(tests).sum(axis=0)
        row, tick = np.nonzero(sights == Sight.HIDDEN)
        if len(row):
            muzzles = self._mount.muzzles(frames, angles[:, 0], angles[:, 1])[tick]
            masks = self._masks.take(watched[row])
            screens[row, tick] = self._world.obstruction(
                muzzles, points[row, tick], frames[tick, :, 2], times[tick], masks
            ).surface
            sights[row, tick] += screens[row, tick] < 0
        return sights, length(offsets), points, screens

    def _ease(self, start: float, wanted: Array) -> Array:
        """An angle that closes on the `wanted` ones at the turret's rate."""
        share = float(closing(self._turret.aim_rate, TICK))
        halfway = ((wanted[1:] + wanted[:-1]) / 2).tolist()
        return np.array(
            list(accumulate(halfway, lambda now, goal: now + (goal - now) * share, initial=start))
        )

    def _follow(self, state: State, times: Array, frames: Array) -> tuple[Array, Array, str]:
        """The angles while it keeps its target, at which ticks it is fit to fire, and if at none, why."""
        target, turret = self._targets[state.target], self._turret
        yaw, pitch = self._lay(frames, target.path.at(times))
        within = self._within(yaw, pitch, state.angles[2])
        view = (
            self._ease(state.angles[2], within[0]),
            self._ease(state.angles[3], pitch if self._gunner.lobs else within[1]),
        )
        if not self._gunner.lobs:
            return np.column_stack([*view, *view]), np.ones(len(times), bool), ""
        # The future is known, so the gun moves with the solution, and only its error has to be closed.
        directions, _, needs = self._gunner.solutions(target, times)
        yaw, pitch = bearings(directions)
        wanted = np.column_stack(self._within(self._wound(yaw), pitch, state.angles[0]))
        laid = (
            wanted
            + (state.angles[:2] - wanted[0])
            * (1 - closing(turret.aim_rate, TICK)) ** np.arange(len(times))[:, None]
        )
        laid = (
            np.column_stack(self._within(laid[:, 0], laid[:, 1], state.angles[0]))
            if turret.aim_rate
            else laid * 0 + state.angles[:2]
        )
        ready = (needs == 0) & (angle(swivel(*laid.T)[..., 1], directions) <= ON_AIM)
        why = "its gun cannot get onto the arc; widen its limits, raise Aim Rate, or use the other arc"
        if needs.all():
            speed = self._arena.clock.at_least(needs.max(), "m/s")
            why = f"{target.name} is out of reach; its ammo needs a Speed of {speed}"
        return np.column_stack([laid, *view]), ready, why

    def _idle(self, state: State) -> tuple[Array, Array]:
        """The angles with nothing in sight, and which way it scans at each."""
        turret, ticks = self._turret, np.arange(_STRETCH + 1)
        angles, sweeps = np.tile(state.angles, (len(ticks), 1)), np.full(len(ticks), state.sweep)
        if turret.idle != "HOLD":
            rest = self._within(np.zeros(len(ticks)), np.zeros(len(ticks)), state.angles[0])
            angles = np.column_stack(
                [self._ease(now, home) for now, home in zip(state.angles, rest * 2, strict=True)]
            )
        if turret.idle == "SCAN":
            yaw, way = state.angles[0], state.sweep
            for tick in ticks:
                if not turret.turns_freely:
                    way = -1.0 if yaw >= turret.yaw_max else 1.0 if yaw <= turret.yaw_min else way
                angles[tick, ::2], sweeps[tick] = yaw, way
                step = turret.scan_rate * TICK
                if not turret.turns_freely:
                    step = min(step, turret.yaw_max - yaw if way > 0 else yaw - turret.yaw_min)
                yaw += way * step
        return angles, sweeps

    def _fire(self, stretch: Stretch, times: Array, ready: Array) -> None:
        """Adds the shots that fall between the first and last of `times`."""
        state, turret, gunner = stretch.before, self._turret, self._gunner
        if not turret.fire_rate or len(times) < 2:
            return
        target = self._targets[state.target] if state.target >= 0 else None
        triggers = np.rint(turret.trigger.at(times))
        allowed = np.flatnonzero(((triggers == FORCE) | ((triggers == AUTO) & ready[: len(times)]))[:-1])
        loaded, number = state.loaded, state.fired

        def load(time: float) -> tuple[Array, Actor[Any] | None]:
            yaw, pitch = (float(np.interp(time, times, stretch.angles[:, index])) for index in (0, 1))
            return gunner.load(number + 1, target, time, yaw, pitch)

        while len(allowed := allowed[times[allowed + 1] > loaded + INSTANT]):
            chances = np.maximum(times[allowed], loaded)
            if not len(chances := chances[chances <= self._stops]):
                break
            time, (muzzle, shot) = chances[0], load(chances[0])
            if target and gunner.lobs and triggers[allowed[0]] == AUTO:
                tries = [tried for chance in chances[::_RETRY] if (tried := load(chance)[1])]
                shot, why = gunner.first_to_hit(target, tries)
                if not (shot and shot.fired):
                    stretch.held = why or stretch.held
                    break
                time, muzzle = shot.start, shot.fired.matrix[:, 3]
            if shot:
                stretch.shots.append(gunner.scattered(shot))
            frame = self._arena.clock.frame(time)
            aim = self._mount.frames(np.array([time]))[0, :, :3] @ swivel(
                *(np.interp(time, times, a) for a in stretch.angles.T[:2])
            )
            stretch.events.append(
                Event(
                    "FIRE",
                    frame,
                    self._actor.name,
                    shot.name if shot else None,
                    muzzle,
                    toward=muzzle + aim[:, 1],
                )
            )
            loaded, number = time + 1 / turret.fire_rate, number + 1
        stretch.after = replace(stretch.after, loaded=loaded, fired=number)

    def _watch(
        self, stretches: list[Stretch], frames: Array, gun: tuple[Array, Array], view: tuple[Array, Array]
    ) -> Watch:
        times = frames / self._arena.clock.fps
        mounts, fixed = self._mount.frames(times), self._turret.use_fixed_view
        which = (
            np.searchsorted([self._time(stretch.before.tick) for stretch in stretches], times + INSTANT) - 1
        )
        held = np.array([stretch.before.target for stretch in stretches])[which]
        sought = np.where(held >= 0, held, np.array([stretch.nearest[2] for stretch in stretches])[which])
        muzzles = self._mount.muzzles(mounts, *gun)
        looks = muzzles
        if self._targets:
            there = (self._lifespans[sought, 0] <= times) & (times <= self._lifespans[sought, 1])
            looks = np.where(there[:, None], self._paths.at(sought, times), muzzles)
        views = mounts[..., :3] @ swivel(view[0] * (not fixed), view[1] * (not fixed))
        return Watch(stretches, frames, mounts[..., 3], views, muzzles, looks, held >= 0)
