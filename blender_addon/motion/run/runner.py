"""Runs every behavior, and feeds destruction back in time order.

Laws act as if nothing more will be destroyed. The earliest destruction is then applied, and only what it
can touch is run again. Laws that resume look a short way ahead each time, since the rest would be thrown
away.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import groupby

import numpy as np

from ..core.actor import AnyActor, Law, Outcome, Round, Wait
from ..core.fates import Damage
from ..core.notes import LastInfluence, Reach
from ..core.state import SimState
from ..node import object_of
from ..numeric.vectors import Array
from ..tolerances import INSTANT, INSTANT_DIGITS
from ..work import Work, portion
from .memo import Memo, overlaps
from .schedule import leaders, waves

_STRIDE = 1.5  # Seconds that a law that resumes runs ahead: about the time between two deaths in a fight.
_BATCH = 2000  # Flights in memory at once.
_LETHAL = 1 - 1e-6  # Of its health. Ten hits of 0.1 add up to a little less than 1.
_SAME_POSE = 1e-9  # Matrices that differ by less come from the same sums in another order.


class Runner:
    """`shooters` are the actors whose shots are flown."""

    def __init__(self, state: SimState, shooters: Collection[str], memo: Memo | None = None) -> None:
        self._state, self._shooters, self._memo = state, shooters, memo
        self._waves = waves(state.actors, state.hierarchy)
        self.shots: dict[str, Outcome] = {}
        self._settled, self._horizon = -np.inf, state.clock.end
        self._changed: set[str] = set()
        self._dirty_boxes: list[Array] = []
        """Boxes round the obstacles whose outputs have changed in this round."""
        self._reaches: dict[AnyActor, float] = {}

    def run(self) -> Work[None]:
        state, clock = self._state, self._state.clock
        if state.scene.health and any(actor.law.resumes for actor in state.actors.values()):
            self._horizon = min(clock.begin + _STRIDE, clock.end)
        yield from self._round()
        while (fatal := self._next_deaths()) or self._horizon < clock.end:
            self._settled = fatal[0].time if fatal else self._horizon
            self._horizon = min(max(self._horizon, self._settled + _STRIDE), clock.end)
            yield from state.destroy(fatal)
            self._changed = set(state.hierarchy.moved_by(damage.victim for damage in fatal))
            self._dirty_boxes = []
            yield from self._round()

    def _round(self) -> Work[None]:
        clock, first = self._state.clock, self._settled == -np.inf
        span, parts = clock.end - clock.begin, len(self._waves) + 1
        since, until = (
            (max(time, clock.begin) - clock.begin) / span for time in (self._settled, self._horizon)
        )
        marks = np.linspace(since, until, parts + 1).tolist()
        for listed, start, end in zip(self._waves, marks, marks[1:], strict=False):
            wave = [self._state.actors[actor.name] for actor in listed]  # A salvo has recast its shots.
            work = self._first(wave) if first else self._play(self._due(wave))
            outcomes = yield from portion(work, start, end)
            yield from portion(self._accept(outcomes, wave[0].law), end, end)
            yield end
        yield from portion(self._fly_shots(), *marks[-2:])

    def _first(self, wave: list[AnyActor]) -> Work[list[Outcome]]:
        if not self._memo:
            return (yield from self._play(wave))
        found = {each.actor.name: each for each in self._memo.recall(wave, self._state, self._box)}
        fresh = yield from self._play([actor for actor in wave if actor.name not in found])
        self._memo.note(fresh, wave, self._state)
        found.update((each.actor.name, each) for each in fresh)
        return [found[actor.name] for actor in wave]

    def _due(self, wave: list[AnyActor]) -> list[AnyActor]:
        """Those of a wave that have to run again."""
        traits = wave[0].law
        if not traits.is_obstacle:
            return [actor for actor in wave if self._stale(self._state.outcomes[actor.name])]
        return wave if traits.resumes or self._matters(wave) else []

    def _fly_shots(self) -> Work[None]:
        outcomes, actors = self._state.outcomes, self._state.actors
        fired = [
            shot
            for name in sorted(self._shooters)
            for shot in outcomes[name].shots
            if shot.name not in actors
        ]
        self.shots = {
            shot.name: old
            for shot in fired
            if (old := self.shots.get(shot.name)) and _same(old.actor, shot) and not self._stale(old)
        }
        fresh = [shot for shot in fired if shot.name not in self.shots]
        fresh.sort(key=lambda shot: type(shot.settings).__name__)
        for _, alike in groupby(fresh, lambda shot: shot.law):
            flown = yield from self._play(list(alike))
            self.shots.update((outcome.actor.name, outcome) for outcome in flown)

    def _play(self, actors: Sequence[AnyActor]) -> Work[list[Outcome]]:
        """Runs some actors of one law. Those that are no obstacle to each other can be taken in batches."""
        if not actors:
            return []
        state, law, outcomes = self._state, actors[0].law, []
        memories = state.outcomes
        size = len(actors) if law.is_obstacle else _BATCH
        for first in range(0, len(actors), size):
            batch = actors[first : first + size]
            outcomes += yield from law.run(batch, state.view, Round(self._settled, self._horizon, memories))
            yield len(outcomes) / len(actors) if len(actors) > size else None
        return outcomes

    def _accept(self, outcomes: Iterable[Outcome], traits: Law) -> Work[None]:
        state, news = self._state, []
        for outcome in outcomes:
            name, old = outcome.actor.name, state.outcomes.get(outcome.actor.name)
            if old and traits.travels and state.fates.death(name) < np.inf:
                continue  # What is in flight toward it still aims at where it would have gone.
            news.append(outcome)
            if old and not all(each.same_as(old.outputs[node]) for node, each in outcome.outputs.items()):
                if traits.is_obstacle:
                    self._dirty_boxes += self._box(old), self._box(outcome)
                moved = state.hierarchy.moved_by([name])
                self._changed |= moved if traits.travels else moved - state.hierarchy.descendants(name)
        if news:
            yield from state.accept(news)

    def _matters(self, wave: Sequence[AnyActor]) -> bool:
        """Whether what has changed can matter to some obstacles."""
        state, changed, wait = self._state, self._changed, wave[0].law.waits_for
        if wait is not Wait.OBSTACLES:
            # They pass all that travels or flies, but for their goals, parents and peers.
            heeded = {actor.name for actor in wave if wait is Wait.PEERS}
            heeded.update(*(leaders(actor, state.hierarchy) for actor in wave))
            heeded.update(object_of(n) for a in wave for n in (*a.goals(), *a.planet_names()))
            changed = changed & (
                state.view.blockers - state.view.travelers | state.hierarchy.all_parts(heeded)
            )
        unnoticed = (
            a.name
            for a in wave
            if (state.outcomes[a.name].get(LastInfluence) or (np.inf,))[0]
            <= state.fates.death(a.name)
            < np.inf
        )
        return bool(changed - state.hierarchy.all_parts(unnoticed))

    def _stale(self, flight: Outcome) -> bool:
        """Whether a flight that is not over yet may turn out otherwise now."""
        state, actor = self._state, flight.actor
        destroyed = actor.law.travels and state.fates.death(actor.name) < np.inf
        if destroyed or flight.ends <= self._settled + INSTANT:
            return False
        involved = {event.other for event in flight.events} | set(actor.needs.goals)
        if not actor.spawn:
            involved.update(*map(state.hierarchy.lineage, actor.carriers()))
        if not (involved.isdisjoint(self._changed) and _same(actor, state.actors.get(actor.name, actor))):
            return True
        if not self._dirty_boxes or actor.start > self._horizon:
            return False
        return overlaps(self._box(flight), self._dirty_boxes)

    def _box(self, outcome: Outcome) -> Array:
        """The low and high corner of a box that an actor stays well inside from now on."""
        view, actor = self._state.view, outcome.actor
        if not outcome.outputs:  # A salvo's model is nowhere.
            return np.repeat([[np.inf], [-np.inf]], 3, axis=1)
        node, output = next(iter(outcome.outputs.items()))
        settled = output.frames.searchsorted(view.clock.frame(self._settled))
        points = view.poses.locations(node, output)[max(settled - 1, 0) :]
        if actor not in self._reaches:
            self._reaches[actor] = (outcome.get(Reach) or (actor.body(view).reach,))[0]
        size = 2 * self._reaches[actor] + actor.radius + actor.needs.margin
        return np.array([points.min(axis=0) - size, points.max(axis=0) + size])

    def damage(self) -> list[Damage]:
        """That dealt by the living to the living, in time order."""
        death = self._state.fates.death
        landed = (
            damage
            for outcome in (*self._state.outcomes.values(), *self.shots.values())
            for damage in outcome.damage
            if damage.time <= min(self._horizon, death(damage.dealer), death(damage.victim)) + INSTANT
        )
        return sorted(landed, key=lambda damage: (round(damage.time, INSTANT_DIGITS), damage.dealer))

    def _next_deaths(self) -> list[Damage]:
        """The earliest fatal damage not yet applied. All that falls at the same moment lands."""
        health, deaths = self._state.scene.health, self._state.fates.deaths
        taken: dict[str, float] = defaultdict(float)
        fatal: dict[str, Damage] = {}
        for damage in self.damage() if health else ():
            if fatal and damage.time > next(iter(fatal.values())).time + INSTANT:
                break
            taken[damage.victim] += damage.amount
            if taken[damage.victim] >= health[damage.victim] * _LETHAL and damage.victim not in deaths:
                fatal.setdefault(damage.victim, damage)
        return list(fatal.values())


def _same(old: AnyActor, new: AnyActor) -> bool:
    return old is new or bool(
        old.spawn
        and new.spawn
        and (old.start, old.target) == (new.start, new.target)
        and np.abs(old.spawn.matrix - new.spawn.matrix).max() <= _SAME_POSE
    )
