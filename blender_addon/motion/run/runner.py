"""Runs every law, and feeds destruction back in time order.

This is optimistic simulation with rollback. Laws act as if nothing more will be destroyed. The earliest
destruction is then applied, and a new round runs again only what that can affect. A turret looks
only a short way ahead in each round, since the rest would be thrown away.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence

import numpy as np

from ..core.actor import AnyActor, Law, Outcome, Round, Wait
from ..core.notes import LastInfluence
from ..node import object_of
from ..phases.chain import run_phases
from ..tolerances import INSTANT
from ..work import Work, portion
from . import damage
from .graph import Edge
from .memo import Memo, RunPoint
from .reach import Reaches, Region, moves_alike
from .schedule import waves
from .state import SimState

_LOOK_AHEAD = 1.5  # Seconds from a death to the horizon: about the time between two deaths in a fight.
_BATCH = 2000  # The most flights in memory at once.
_SAME_POSE = 1e-9  # Matrices that differ by less than this come from the same sums in another order.

Watcher = Callable[[Sequence[Outcome]], None]
"""A watcher is shown outcomes as soon as they are known, though a later round may still change them."""


class Runner:
    """`shooters` are the actors whose shots are flown."""

    def __init__(
        self,
        state: SimState,
        shooters: Collection[str],
        memo: Memo | None = None,
        watcher: Watcher = lambda outcomes: None,
    ) -> None:
        self._state = state
        self._shooters = shooters
        self._memo = memo
        self._watcher = watcher
        self._waves = waves(state.actors, state.graph)
        state.actors.update((actor.name, actor) for wave in self._waves for actor in wave)
        self._reaches = Reaches(state.view)
        self._rounds = 0
        self._settled = -np.inf
        self._horizon = state.clock.end
        self._changed: set[str] = set()
        """The objects whose motion or fate has changed in this round."""
        self._dirty_regions: list[Region] = []
        """The regions of the obstacles among those."""
        self._to_recheck: set[str] = set()
        """Flights that a change has come near, and that have not run again yet."""

    def run(self) -> Work[None]:
        state = self._state
        end = state.clock.end
        if state.scene.health and any(actor.law.stops_at_horizon for actor in state.actors.values()):
            self._horizon = min(state.clock.begin + _LOOK_AHEAD, end)
        yield from self._round()
        while (fatal := damage.next_fatal(state, self._horizon)) or self._horizon < end:
            self._rounds += 1
            self._settled = fatal[0].time if fatal else self._horizon
            self._horizon = min(max(self._horizon, self._settled + _LOOK_AHEAD), end)
            self._changed = set((yield from state.destroy(fatal)))
            self._dirty_regions = []
            yield from self._round()

    def _round(self) -> Work[None]:
        """Runs each wave and then the shots. Progress is the share of the scene's time that is covered."""
        clock = self._state.clock
        since, until = np.interp([self._settled, self._horizon], [clock.begin, clock.end], [0, 1])
        marks = np.linspace(since, until, len(self._waves) + 2).tolist()
        seen: set[str] = set()
        for listed, start, end in zip(self._waves, marks, marks[1:], strict=False):
            # A salvo may have replaced its shots since the waves were listed.
            wave = [self._state.actors[actor.name] for actor in listed]
            outcomes = yield from portion(self._recall_or_play(self._due(wave), seen), start, end)
            seen.update(actor.name for actor in wave)
            yield from portion(self._accept(outcomes), end, end)
            yield end
        yield from portion(self._fly_shots(), *marks[-2:])

    def _due(self, wave: list[AnyActor]) -> list[AnyActor]:
        """Returns the actors of a wave that have not run yet, or have to run again."""
        law = wave[0].law
        known = self._state.outcomes
        if not law.is_obstacle:
            return [actor for actor in wave if actor.name not in known or self._is_stale(known[actor.name])]
        return wave if law.stops_at_horizon or not self._rounds or self._is_affected(wave) else []

    def _fly_shots(self) -> Work[None]:
        """Flies the shots that nothing aims at. The others are actors, and have run in their waves."""
        state = self._state
        fired = [shot for name in sorted(self._shooters) for shot in state.outcomes[name].shots]
        earlier = state.shots
        state.shots = {}
        unflown: dict[Law, list[AnyActor]] = defaultdict(list)
        for shot in (shot for shot in fired if shot.name not in state.actors):
            old = earlier.get(shot.name)
            if old and _is_same_shot(old.actor, shot) and not self._is_stale(old):
                state.shots[shot.name] = old
            else:
                unflown[shot.law].append(shot)
        for shots in unflown.values():
            flown = yield from self._recall_or_play(shots, ())
            state.shots.update((outcome.actor.name, outcome) for outcome in flown)

    def _recall_or_play(self, actors: list[AnyActor], seen: Collection[str]) -> Work[list[Outcome]]:
        """Returns outcomes for actors of one law. `seen` are those that have run earlier in this round."""
        self._to_recheck.difference_update(actor.name for actor in actors)
        if not (self._memo and actors):
            return (yield from self._play(actors))
        state = self._state
        history = state.clock, self._horizon, *state.fates.deaths.values()
        point = RunPoint(self._rounds, any(actor.name in seen for actor in actors), history)
        found = {old.actor.name: old for old in self._memo.recall(actors, point, state, self._reaches)}
        fresh = yield from self._play([actor for actor in actors if actor.name not in found])
        self._memo.note(fresh, point, state)
        found.update((new.actor.name, new) for new in fresh)
        return [found[actor.name] for actor in actors]

    def _play(self, actors: Sequence[AnyActor]) -> Work[list[Outcome]]:
        """Runs actors of one law. Those that are no obstacle to each other can be split into batches."""
        round_ = Round(self._settled, self._horizon, self._state.outcomes)
        size = len(actors) if actors and actors[0].law.is_obstacle else _BATCH
        outcomes: list[Outcome] = []
        for first in range(0, len(actors), size):
            outcomes += yield from run_phases(actors[first : first + size], self._state.view, round_)
            self._watcher(outcomes[first:])
            yield len(outcomes) / len(actors) if len(actors) > size else None
        return outcomes

    def _accept(self, outcomes: Sequence[Outcome]) -> Work[None]:
        """Passes new outcomes to the state, and notes what they change for the waves that follow."""
        state = self._state
        accepted = []
        for outcome in outcomes:
            name = outcome.actor.name
            law = outcome.actor.law
            old = state.outcomes.get(name)
            if old and law.travels and state.fates.death(name) < np.inf:
                continue  # Flights toward a dead actor still aim at where it would have gone.
            accepted.append(outcome)
            if old and not moves_alike(old, outcome):
                if law.is_obstacle:
                    self._dirty_regions += self._reaches.bounds([old, outcome], self._settled)
                moved = state.hierarchy.moved_by([name])
                self._changed |= moved if law.travels else moved - state.hierarchy.descendants(name)
        if accepted and not self._rounds and accepted[0].actor.law.is_obstacle:
            self._recheck_early_flights(accepted)
        if accepted:
            yield from state.accept(accepted)

    def _recheck_early_flights(self, obstacles: Sequence[Outcome]) -> None:
        """Marks the flights that have run before some new obstacles, and so have seen those unbaked."""
        state = self._state
        early = [outcome for outcome in state.outcomes.values() if not outcome.actor.law.is_obstacle]
        if not early:
            return
        # Unbaked, an obstacle that travels may be anywhere, and so may a follower.
        is_anywhere = obstacles[0].actor.law.travels or state.hierarchy.followers
        regions = self._reaches.bounds(obstacles, self._settled)
        moved = state.hierarchy.moved_by(
            map(object_of, (node for each in obstacles for node in each.outputs))
        )
        for flight in early:
            if (
                is_anywhere
                or self._involves(flight, moved)
                or self._reaches.meets(flight, self._settled, regions)
            ):
                self._to_recheck.add(flight.actor.name)

    def _is_affected(self, wave: Sequence[AnyActor]) -> bool:
        """Returns whether this round's changes can matter to a wave of obstacles."""
        state = self._state
        changed = self._changed
        if wave[0].law.waits_for is not Wait.OBSTACLES:
            # Walkers ignore moving actors, except their own goals, parents and crowd.
            heeded = set().union(*(state.graph.sources(actor.name, Edge.LEADS) for actor in wave))
            if wave[0].law.waits_for is Wait.PEERS:
                heeded.update(actor.name for actor in wave)
            changed = changed & (
                state.view.blockers - state.view.travelers | state.hierarchy.all_parts(heeded)
            )
        # A peer that had stopped affecting the others before it died changes nothing by dying.
        notes = ((actor.name, state.outcomes[actor.name].get(LastInfluence)) for actor in wave)
        unnoticed = (name for name, last in notes if last and last.time <= state.fates.death(name) < np.inf)
        return bool(changed - state.hierarchy.all_parts(unnoticed))

    def _is_stale(self, flight: Outcome) -> bool:
        """Returns whether a flight that is not over yet may turn out otherwise now."""
        state = self._state
        actor = flight.actor
        is_destroyed = actor.law.travels and state.fates.death(actor.name) < np.inf
        if is_destroyed or flight.ends <= self._settled + INSTANT:
            return False
        if self._involves(flight, self._changed):
            return True
        if actor.spawn and not _is_same_shot(actor, state.actors.get(actor.name, actor)):
            return True
        if self._reaches.meets(flight, self._settled, self._dirty_regions):
            self._to_recheck.add(actor.name)
        # Only later rounds put a flight off. One put off in the first would change what has chased it.
        return actor.name in self._to_recheck and (not self._rounds or actor.start <= self._horizon)

    def _involves(self, flight: Outcome, names: Collection[str]) -> bool:
        """Returns whether a flight leaves from, aims at or touches any of the given objects."""
        actor = flight.actor
        involved = {*(event.other for event in flight.events), *map(object_of, actor.goals())}
        involved.update(actor.planet_names())
        if not actor.spawn:
            involved |= {actor.name, *self._state.graph.sources(actor.name, Edge.CARRIES)}
        return not involved.isdisjoint(names)


def _is_same_shot(old: AnyActor, new: AnyActor) -> bool:
    return old is new or bool(
        old.spawn
        and new.spawn
        and (old.start, old.target) == (new.start, new.target)
        and np.abs(old.spawn.matrix - new.spawn.matrix).max() <= _SAME_POSE
    )
