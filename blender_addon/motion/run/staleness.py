"""Decides which actors have to run again, from what has changed since each last ran."""

from collections.abc import Iterable, Sequence

import numpy as np

from ..core.actor import AnyActor, Outcome, Wait
from ..core.cues import PhaseKey
from ..node import object_of
from ..phases.chain import passive_phase
from ..tolerances import INSTANT
from .changes import Changes, affects_obstacles, involves, is_same_shot
from .reach import Reaches, moves_alike
from .state import SimState


class Staleness:
    def __init__(self, state: SimState, has_cues: bool) -> None:
        self._state = state
        self._has_cues = has_cues
        self.reaches = Reaches(state.view)
        self.rounds = 0
        """The number of rounds that are over."""
        self.settled = -np.inf
        """The time up to which nothing can change any more."""
        self.horizon = state.clock.end
        self.changes = Changes()
        """The changes of this round."""
        self.log: list[Changes] = []
        """In a scene with cues, all changes so far. A phase may have run before what it depends on."""
        self._read: dict[PhaseKey, int] = {}
        """How much of the log each phase has taken in."""
        self._to_recheck: set[PhaseKey] = set()
        """Flights that a change has come near, and that have not run again yet."""

    def last_outcome(self, actor: AnyActor) -> Outcome | None:
        timeline = self._state.timelines.get(actor.name)
        return timeline.last_outcome(actor.key) if timeline else self._state.outcomes.get(actor.name)

    def is_current(self, actor: AnyActor) -> bool:
        """Returns whether an actor has run with the cues that it has now."""
        timeline = self._state.timelines.get(actor.name)
        return timeline.is_current(actor) if timeline else actor.name in self._state.outcomes

    def due(self, wave: list[AnyActor], is_catch_up: bool) -> list[AnyActor]:
        """Returns the actors of a wave that have not run yet, or have to run again."""
        law = wave[0].law
        changes = self.changes
        if self._has_cues:
            read = min(self._read.get(actor.key, len(self.log)) for actor in wave)
            changes = Changes.merged([changes, *self.log[read:]])
        if not law.is_obstacle:
            return [actor for actor in wave if self.is_due_flight(actor, changes)]
        if not self.rounds or (law.stops_at_horizon and not is_catch_up):
            return wave
        outdated = [actor for actor in wave if not self.is_current(actor)]
        if (outdated and law.waits_for is Wait.PEERS) or affects_obstacles(changes.names, wave, self._state):
            return wave
        return outdated

    def is_due_flight(self, actor: AnyActor, changes: Changes) -> bool:
        flight = self.last_outcome(actor)
        return not flight or self.is_stale(flight, changes)

    def is_stale(self, flight: Outcome, changes: Changes) -> bool:
        """Returns whether a flight that is not over yet may turn out otherwise now."""
        state = self._state
        actor = flight.actor
        is_destroyed = actor.law.travels and state.fates.death(actor.name) < np.inf
        is_over = flight.ends <= self.settled + INSTANT and not actor.law.is_passive
        if is_over or (is_destroyed and not (actor.cue and actor.name in state.fates.wrecks)):
            return False
        if self._has_cues and changes.names and changes.names <= self._stuck_in(actor.name):
            return False  # A body that dodged or chased what rides on it would chase itself.
        if involves(flight, changes.names, state):
            return True
        if actor.spawn and not actor.cue and not is_same_shot(actor, state.actors.get(actor.name, actor)):
            return True
        if actor.law.waits_for is Wait.OBSTACLES and self.reaches.meets(
            flight, self.settled, changes.regions
        ):
            self._to_recheck.add(actor.key)
        # The first round rechecks every flight, since chasers depend on it. Later ones stop at the horizon.
        return actor.key in self._to_recheck and (not self.rounds or actor.start <= self.horizon)

    def _stuck_in(self, host: str) -> set[str]:
        """Returns the objects that have stuck in a host, and all that those move."""
        state = self._state
        rides = (passive_phase(outcome) for each in state.timelines.values() for outcome in each.outcomes)
        stuck = [ride.actor.name for ride in rides if ride and host in ride.actor.needs.references]
        return {host, *state.hierarchy.moved_by(stuck)} if stuck else set()

    def note_running(self, actors: Iterable[AnyActor]) -> None:
        if self._to_recheck:
            self._to_recheck.difference_update(actor.key for actor in actors)

    def note_caught_up(self, wave: Iterable[AnyActor]) -> None:
        if self._has_cues:
            self._read.update(dict.fromkeys((actor.key for actor in wave), len(self.log)))

    def note_outcomes(self, outcomes: Sequence[Outcome]) -> None:
        """Notes what objects' new outcomes change for other actors. The state must have the old ones."""
        state = self._state
        again, first_time = Changes(), Changes()
        for outcome in outcomes:
            actor = outcome.actor
            old = state.outcomes.get(actor.name)
            if not old:
                if self._has_cues and actor.law.travels:
                    first_time.names |= state.hierarchy.moved_by([actor.name])
            elif not moves_alike(old, outcome):
                if actor.is_obstacle:
                    again.regions += self.reaches.bounds([old, outcome], self.settled)
                moved = state.hierarchy.moved_by([actor.name])
                again.names |= moved if actor.travels else moved - state.hierarchy.descendants(actor.name)
        self.changes = Changes.merged([self.changes, again])
        if self._has_cues and (again.names or first_time.names):
            self.log.append(Changes.merged([again, first_time]))

    def recheck_early_flights(self, obstacles: Sequence[Outcome]) -> None:
        """Marks the flights that have run before some new obstacles, and so have seen those unbaked."""
        state = self._state
        whole = (outcome for name, outcome in state.outcomes.items() if name not in state.timelines)
        phases = (outcome for timeline in state.timelines.values() for outcome in timeline.outcomes)
        early = [outcome for outcome in (*whole, *phases) if not outcome.actor.law.is_obstacle]
        if not early:
            return
        # Unbaked, an obstacle that travels may be anywhere, and so may a follower.
        is_anywhere = obstacles[0].actor.travels or state.hierarchy.followers
        regions = self.reaches.bounds(obstacles, self.settled)
        posed = (object_of(node) for each in obstacles for node in each.outputs)
        moved = state.hierarchy.moved_by(posed)
        for flight in early:
            if (
                is_anywhere
                or involves(flight, moved, state)
                or self.reaches.meets(flight, self.settled, regions)
            ):
                self._to_recheck.add(flight.actor.key)
