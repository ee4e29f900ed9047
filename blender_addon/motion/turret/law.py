"""Turrets: what they see, which decides how they turn and when they fire.

Rays are cheap only in bulk. So a turret supposes that nothing changes for a stretch of ticks, looks at
all of them at once, and keeps those up to the first at which something does.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..collision.world import CollisionFilter
from ..core.actor import Actor, Law, Outcome, Role, Settings
from ..core.state import SimState, Target
from ..core.track import Event
from ..numeric.spline import Spline, Splines
from ..numeric.vectors import Array, angle, length
from ..tolerances import INSTANT
from .aiming import Aiming
from .firing import Gunner
from .mount import Mount, into, swivel
from .sight import AUTO, STRETCH, TICK, Sight, State, Stretch, Watch, complaints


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


def run(actors: Sequence[Actor[Turret]], arena: SimState) -> list[Outcome]:
    return [_Turret(actor, arena).run() for actor in actors]


LAW = Law(Role.WATCHES, run)


class _Turret:
    def __init__(self, actor: Actor[Turret], arena: SimState) -> None:
        self._actor, self._turret, self._arena = actor, actor.settings, arena
        self._mount = Mount(actor, arena)
        self._gunner = Gunner(actor, self._mount, arena)
        self._turning = Aiming(self._turret, self._mount, self._gunner, arena.clock)
        self._targets: list[Target] = [arena.target(node, arena.unturned) for node in actor.goals()]
        self._world = arena.world(arena.unturned)
        own = arena.hierarchy.parts(actor.name) | actor.ignore
        self._masks = self._world.masks([CollisionFilter(own | target.parts) for target in self._targets])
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
        times = self._time(state.tick + np.arange(STRETCH + 1))
        frames = self._mount.frames(times)
        held = self._targets[state.target] if state.target >= 0 else None
        if held:
            angles, ready, why = self._turning.follow(state, held, times, frames)
            watched, sweeps = np.array([state.target]), np.full(len(times), state.sweep)
        else:
            angles, sweeps = self._turning.idle(state)
            watched, ready, why = np.arange(len(self._targets)), np.zeros(len(times), bool), ""
        sights, distances, points, screens = self._look(watched, times, frames, angles)
        seen = (sights == Sight.CLEAR).any(axis=0)
        seen[0] |= state.target >= 0  # The stretch before has settled this tick.
        changes = np.flatnonzero(seen != (state.target >= 0))
        count = int(changes[0]) if len(changes) else STRETCH
        after = replace(state, tick=state.tick + count, angles=tuple(angles[count]), sweep=sweeps[count])
        stretch = Stretch(state, after, angles[: count + 1], held=why)
        self._gunner.fire(stretch, held, times[: count + 1], ready, self._stops)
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

    def _screen(self, collider: int) -> str:
        return self._arena.whole(self._world.name(collider)) if collider >= 0 else ""

    def _loss(self, sight: Sight, target: Target, screen: int) -> str:
        if sight is Sight.GONE:
            return "destroyed" if self._arena.death(target.name) <= target.until else "vanished"
        if sight is Sight.HIDDEN:
            return f"behind {self._screen(screen)}"
        return "out of range" if sight is Sight.OUT_OF_RANGE else "out of view"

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
        yaw, pitch = self._turning.lay(frames, points)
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
            ).collider
            sights[row, tick] += screens[row, tick] < 0
        return sights, length(offsets), points, screens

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
