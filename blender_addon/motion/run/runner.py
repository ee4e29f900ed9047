"""Runs every behavior, and feeds destruction back in time order.

Laws act as if nothing more will be destroyed. The earliest destruction is then applied, and only what it
can touch is run again. Turrets look a short way ahead each time, since the rest would be thrown away.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from ..core.actor import Actor, Damage, Outcome, Role
from ..core.state import SimState
from ..numeric.vectors import Array
from ..tolerances import INSTANT
from .schedule import waves

_STRIDE = 1.5  # Seconds that turrets run ahead.
_BATCH = 2000  # Flights in memory at once.


class Runner:
    """`shooters` are the turrets whose shots are flown."""

    def __init__(
        self,
        arena: SimState,
        shooters: Collection[str],
        progress: Callable[[float], None] = lambda fraction: None,
    ) -> None:
        self._arena, self._shooters, self._progress = arena, shooters, progress
        self._waves = waves(arena.actors, arena.hierarchy)
        self.shots: dict[str, Outcome] = {}
        self._changed: set[str] = set()
        self._stirred: list[Array] = []
        """Boxes round the blockers whose tracks have changed in this round."""

    def run(self) -> None:
        arena = self._arena
        if arena.snapshot.health and any(actor.law.role is Role.WATCHES for actor in arena.actors.values()):
            arena.horizon = min(arena.clock.begin + _STRIDE, arena.clock.end)
        self._round()
        while (fatal := self._next_deaths()) or arena.horizon < arena.clock.end:
            arena.settled = fatal[0].time if fatal else arena.horizon
            for blow in fatal:
                arena.destroy(blow)
            if arena.horizon < arena.clock.end:
                arena.horizon = min(max(arena.horizon, arena.settled + _STRIDE), arena.clock.end)
            self._changed = set(arena.hierarchy.all_descendants(blow.victim for blow in fatal))
            self._stirred = []
            self._round()

    def _round(self) -> None:
        arena, first = self._arena, self._arena.settled == -np.inf
        for number, wave in enumerate(self._waves):
            role = wave[0].law.role
            if role is Role.FLIES:
                wave = [actor for actor in wave if first or self._stale(arena.outcomes[actor.name])]
            elif not (first or role is Role.WATCHES or self._felt(wave)):
                continue
            self._accept(self._play(wave), role)
            fraction = (arena.horizon - arena.clock.begin) / (arena.clock.end - arena.clock.begin)
            self._progress(fraction * (number + 1) / (len(self._waves) + 1) if first else fraction)
        spawn = [shot for name in sorted(self._shooters) for shot in arena.outcomes[name].shots]
        kept = {
            shot.name: old
            for shot in spawn
            if (old := self.shots.get(shot.name)) and _same(old.actor, shot) and not self._stale(old)
        }
        fresh = sorted(
            (shot for shot in spawn if shot.name not in kept), key=lambda shot: type(shot.settings).__name__
        )
        self.shots = kept | {
            o.actor.name: o
            for _, some in groupby(fresh, lambda shot: shot.law)
            for o in self._play(list(some))
        }

    def _play(self, actors: Sequence[Actor[Any]]) -> list[Outcome]:
        size = _BATCH if actors and actors[0].law.role is Role.FLIES else len(actors) + 1
        batches = (actors[first : first + size] for first in range(0, len(actors), size))
        return [outcome for batch in batches for outcome in batch[0].law.run(batch, self._arena)]

    def _accept(self, outcomes: Iterable[Outcome], role: Role) -> None:
        arena, news = self._arena, []
        for outcome in outcomes:
            name, old = outcome.actor.name, arena.outcomes.get(outcome.actor.name)
            if old and role is not Role.WATCHES and arena.death(name) < np.inf:
                continue  # What is in flight toward it still aims at where it would have gone.
            news.append(outcome)
            if old and not outcome.tracks[name].same_as(old.tracks[name]):
                if role is not Role.FLIES:
                    self._stirred += self._box(old), self._box(outcome)
                if role is not Role.WATCHES:
                    self._changed |= arena.hierarchy.descendants(name)
        arena.accept(news)

    def _felt(self, wave: Sequence[Actor[Any]]) -> bool:
        """Whether what has changed can matter to some walkers or grid movers."""
        arena = self._arena
        unfelt = (a.name for a in wave if arena.outcomes[a.name].felt <= arena.death(a.name) < np.inf)
        return bool(self._changed - arena.hierarchy.all_parts(unfelt))

    def _stale(self, flight: Outcome) -> bool:
        """Whether a flight that is not over yet may turn out otherwise now."""
        arena, actor = self._arena, flight.actor
        if flight.ends <= arena.settled + INSTANT or (not actor.spawn and arena.death(actor.name) < np.inf):
            return False
        involved = {event.other for event in flight.events} | set(arena.hierarchy.lineage(actor.name))
        if not involved.isdisjoint(self._changed):
            return True
        if not self._stirred or actor.start > arena.horizon:
            return False
        (low, high), stirred = self._box(flight), np.array(self._stirred)
        return bool(((stirred[:, 0] <= high) & (stirred[:, 1] >= low)).all(axis=1).any())

    def _box(self, outcome: Outcome) -> Array:
        """The low and high corner of a box that an actor stays well inside from now on."""
        actor = outcome.actor
        track = outcome.tracks[actor.name]
        settled = track.key_frames.searchsorted(self._arena.settled * self._arena.clock.fps)
        points = track.key_locations[max(settled - 1, 0) :]
        size = 2 * self._arena.body(actor, "CONVEX_HULL").reach + actor.radius + actor.settings.berth()
        return np.array([points.min(axis=0) - size, points.max(axis=0) + size])

    def blows(self) -> list[Damage]:
        """Those dealt by the living to the living, in time order."""
        arena, outcomes = self._arena, [*self._arena.outcomes.values(), *self.shots.values()]
        blows = (
            blow for outcome in outcomes for blow in outcome.blows if blow.time <= arena.horizon + INSTANT
        )
        landed = (b for b in blows if b.time <= min(arena.death(b.dealer), arena.death(b.victim)) + INSTANT)
        return sorted(landed, key=lambda blow: (round(blow.time, 6), blow.dealer))

    def _next_deaths(self) -> list[Damage]:
        """The earliest fatal blows not yet applied. Those that fall at the same moment all land."""
        taken: dict[str, float] = defaultdict(float)
        fatal: dict[str, Damage] = {}
        for blow in self.blows() if self._arena.snapshot.health else ():
            if fatal and blow.time > next(iter(fatal.values())).time + INSTANT:
                break
            taken[blow.victim] += blow.damage
            if (
                taken[blow.victim] >= self._arena.snapshot.health[blow.victim] * (1 - 1e-6)
                and blow.victim not in self._arena.deaths
            ):
                fatal.setdefault(blow.victim, blow)
        return list(fatal.values())


def _same(old: Actor[Any], new: Actor[Any]) -> bool:
    return old is new or bool(
        old.spawn
        and new.spawn
        and (old.start, old.target) == (new.start, new.target)
        and np.allclose(old.spawn.matrix, new.spawn.matrix, 0, 1e-9)
    )
