"""Runs every law, and feeds destruction and cues back in time order.

This is optimistic simulation with rollback. Laws act as if nothing more will be destroyed, and no more cues
will fire. The earliest such change is then applied, and a new round runs again only what that can affect. A
turret looks only a short way ahead in each round, since the rest would be thrown away.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence

import numpy as np

from ..core.actor import AnyActor, Law, Outcome, Round
from ..core.cues import Firing
from ..phases.chain import continue_phases, passive_phase, run_phases
from ..tolerances import INSTANT
from ..work import Work, portion
from . import cueing, damage
from .changes import Changes, is_same_shot
from .deadlock import check_cues
from .memo import Memo, RunPoint
from .schedule import waves
from .staleness import Staleness
from .state import SimState
from .timelines import Timeline

_LOOK_AHEAD = 1.5  # Seconds from a death to the horizon: about the time between two deaths in a fight.
_BATCH = 2000  # The most flights in memory at once.
_CATCH_UPS = 3  # The most rounds in which phases catch up with each other. Only a mutual chase needs all.
_REACTIONS = 4  # The most times that flinches and hits are fitted to each other.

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
        check_cues(state.actors)
        self._state = state
        self._shooters = shooters
        self._watcher = watcher
        state.timelines = {name: Timeline(a, state.view) for name, a in state.actors.items() if a.cues}
        has_cues = any(each.cues for a in state.actors.values() for each in (a, *a.projectiles))
        self._memo = None if has_cues or state.reactors else memo
        self._waves: list[list[AnyActor]] = []
        self._stale = Staleness(state, has_cues)

    def run(self) -> Work[None]:
        state, stale = self._state, self._stale
        end = state.clock.end
        looks_ahead = (phase.law.stops_at_horizon for a in state.actors.values() for phase in a.phases)
        if state.scene.health and any(looks_ahead):
            stale.horizon = min(state.clock.begin + _LOOK_AHEAD, end)
        yield from self._fire((yield from cueing.on_frames(state)))
        while True:
            yield from self._rounds_until_caught_up()
            yield from self._rounds_until_reacted()
            fatal = damage.next_fatal(state, stale.horizon)
            firings, fires = yield from cueing.propose(state, stale.settled)
            if not (fatal or firings or stale.horizon < end):
                return
            fatal = fatal if fatal and fatal[0].time <= fires + INSTANT else []
            stale.settled = max(stale.settled, fatal[0].time if fatal else min(fires, stale.horizon))
            stale.horizon = min(max(stale.horizon, stale.settled + _LOOK_AHEAD), end)
            stale.changes = Changes(set((yield from state.destroy(fatal))))
            if fatal:
                firings, _ = yield from cueing.propose(state, stale.settled)
            if firings:
                yield from self._fire(firings)

    def _fire(self, firings: Mapping[str, tuple[Firing, ...]]) -> Work[None]:
        """Gives objects and shots their new firings, and puts the phases that those begin in order."""
        state = self._state
        for name, fired in firings.items():
            timeline = state.timelines[name]
            timeline.plan(timeline.first, fired)
            if cueing.is_wrecked(timeline, fired) and name not in state.fates.wrecks:
                state.keep_as_wreck(name)
        yield from self._publish(
            [state.timelines[name].joined() for name in firings.keys() & state.outcomes.keys()]
        )
        stages = {name: [actor] for name, actor in state.actors.items()}
        stages |= {name: state.timelines[name].stages for name in state.timelines.keys() & stages.keys()}
        self._waves = waves(stages, state.graph)
        state.actors.update(
            (a.name, a) for wave in self._waves for a in wave if a.name not in state.timelines
        )

    def _rounds_until_caught_up(self) -> Work[None]:
        for catch_up in range(_CATCH_UPS + 1):
            logged = len(self._stale.log)
            yield from self._round(is_catch_up=bool(catch_up))
            self._stale.rounds += 1
            self._stale.changes = Changes()
            is_complete = all(
                len(each.outcomes) == len(each.stages) for each in self._state.timelines.values()
            )
            if is_complete and len(self._stale.log) == logged:
                return
        yield from self._run_missing_phases()

    def _rounds_until_reacted(self) -> Work[None]:
        """Has rigs look and flinch, and runs again what meets their new poses, which may move its hit."""
        state, stale = self._state, self._stale
        for _ in range(_REACTIONS):
            if not (changed := (yield from state.react())):
                return
            regions = stale.reaches.bounds([state.outcomes[name] for name in changed], stale.settled)
            stale.changes = Changes(set(state.hierarchy.moved_by(changed)), regions)
            yield from self._rounds_until_caught_up()

    def _run_missing_phases(self) -> Work[None]:
        """Completes the timelines of objects that keep changing each other's plans. None runs again."""
        state = self._state
        for _ in range(max((len(each.stages) for each in state.timelines.values()), default=0)):
            for wave in self._waves:
                missing = [self._ready(actor) for actor in wave if not self._stale.last_outcome(actor)]
                outcomes = yield from self._play(list(filter(None, missing)))
                for outcome in outcomes:
                    state.timelines[outcome.actor.name].record(outcome)
                yield from self._publish([state.timelines[each.actor.name].joined() for each in outcomes])
        yield from self._fly_shots()
        self._stale.changes = Changes()

    def _round(self, is_catch_up: bool) -> Work[None]:
        """Runs each wave and then the shots. Progress is the share of the scene's time that is covered."""
        clock = self._state.clock
        since, until = np.interp([self._stale.settled, self._stale.horizon], [clock.begin, clock.end], [0, 1])
        marks = np.linspace(until if is_catch_up else since, until, len(self._waves) + 2).tolist()
        seen: set[str] = set()
        for wave, start, end in zip(self._waves, marks, marks[1:], strict=False):
            due = list(filter(None, map(self._ready, self._stale.due(wave, is_catch_up))))
            outcomes = yield from portion(self._recall_or_play(due, seen), start, end)
            seen.update(actor.name for actor in wave)
            yield from portion(self._accept(outcomes), end, end)
            self._stale.note_caught_up(wave)
            yield end
        yield from portion(self._fly_shots(), *marks[-2:])

    def _ready(self, listed: AnyActor) -> AnyActor | None:
        """Returns the actor to run for one in a wave. A salvo may have replaced its shots since."""
        state = self._state
        if not (timeline := state.timelines.get(listed.name)):
            return state.actors[listed.name]
        if (first := state.actors.get(listed.name, timeline.first)) is not timeline.first:
            timeline.plan(first, timeline.firings)
        return timeline.ready(listed)

    def _fly_shots(self) -> Work[None]:
        """Flies the shots that nothing aims at. The others are actors, and have run in their waves."""
        state = self._state
        fired = [shot for name in sorted(self._shooters) for shot in state.outcomes[name].shots]
        fired = [shot for shot in fired if shot.name not in state.actors]
        earlier = state.shots
        state.shots = {}
        for name in (earlier.keys() & state.timelines.keys()) - {shot.name for shot in fired}:
            del state.timelines[name]
        unflown: dict[Law, list[AnyActor]] = defaultdict(list)
        for shot in (shot for shot in fired if not shot.cues):
            old = earlier.get(shot.name)
            if old and is_same_shot(old.actor, shot) and not self._stale.is_stale(old, self._stale.changes):
                state.shots[shot.name] = old
            else:
                unflown[shot.law].append(shot)
        for shots in unflown.values():
            flown = yield from self._recall_or_play(shots, ())
            state.shots.update((outcome.actor.name, outcome) for outcome in flown)
        yield from self._fly_cued_shots([shot for shot in fired if shot.cues])

    def _fly_cued_shots(self, shots: Sequence[AnyActor]) -> Work[None]:
        """Flies the first stage of each shot, then the second, and so on."""
        state = self._state
        for shot in shots:
            if not (shot.name in state.timelines and is_same_shot(state.timelines[shot.name].first, shot)):
                state.timelines[shot.name] = Timeline(shot, state.view)
        timelines = [state.timelines[shot.name] for shot in shots]
        for number in range(max((len(timeline.stages) for timeline in timelines), default=0)):
            due: dict[Law, list[AnyActor]] = defaultdict(list)
            for timeline in (timeline for timeline in timelines if number < len(timeline.stages)):
                stage = timeline.stages[number]
                if self._stale.is_due_flight(stage, self._stale.changes) and (ready := timeline.ready(stage)):
                    due[stage.law].append(ready)
            for actors in due.values():
                for outcome in (yield from self._recall_or_play(actors, ())):
                    state.timelines[outcome.actor.name].record(outcome)
            yield from self._follow_hosts(timelines)
        state.shots.update((timeline.first.name, timeline.joined()) for timeline in timelines)

    def _recall_or_play(self, actors: list[AnyActor], seen: Collection[str]) -> Work[list[Outcome]]:
        """Returns outcomes for actors of one law. `seen` are those that have run earlier in this round."""
        self._stale.note_running(actors)
        if not (self._memo and actors):
            return (yield from self._play(actors))
        state = self._state
        history = state.clock, self._stale.horizon, *state.fates.deaths.values()
        point = RunPoint(self._stale.rounds, any(actor.name in seen for actor in actors), history)
        found = {old.actor.name: old for old in self._memo.recall(actors, point, state, self._stale.reaches)}
        fresh = yield from self._play([actor for actor in actors if actor.name not in found])
        self._memo.note(fresh, point, state)
        found.update((new.actor.name, new) for new in fresh)
        return [found[actor.name] for actor in actors]

    def _play(self, actors: Sequence[AnyActor]) -> Work[list[Outcome]]:
        """Runs actors of one law. Those that are no obstacle to each other can be split into batches."""
        round_ = Round(self._stale.settled, self._stale.horizon, self._stale.last_outcome)
        size = len(actors) if actors and actors[0].law.is_obstacle else _BATCH
        outcomes: list[Outcome] = []
        for first in range(0, len(actors), size):
            outcomes += yield from run_phases(actors[first : first + size], self._state.view, round_)
            self._watcher(outcomes[first:])
            yield len(outcomes) / len(actors) if len(actors) > size else None
        return outcomes

    def _accept(self, outcomes: Sequence[Outcome]) -> Work[None]:
        """Joins new outcomes with the other phases of their objects, and passes them on."""
        state = self._state
        accepted = {}
        for outcome in outcomes:
            actor = outcome.actor
            is_dead = state.fates.death(actor.name) < np.inf and actor.name not in state.fates.wrecks
            if is_dead and actor.law.travels and self._stale.is_current(actor):
                continue  # Flights toward a dead actor still aim at where it would have gone.
            if timeline := state.timelines.get(actor.name):
                timeline.record(outcome)
            accepted[actor.name] = timeline.joined() if timeline else outcome
        if accepted and not self._stale.rounds and outcomes[0].actor.law.is_obstacle:
            self._stale.recheck_early_flights(list(accepted.values()))
        yield from self._publish(list(accepted.values()))
        cued = (
            [state.timelines[name] for name in state.timelines.keys() & state.actors.keys()]
            if accepted
            else []
        )
        yield from self._publish([timeline.joined() for timeline in (yield from self._follow_hosts(cued))])

    def _follow_hosts(self, timelines: Sequence[Timeline]) -> Work[list[Timeline]]:
        """Has bodies that are stuck when a cue fires ride their hosts again. Returns their timelines."""
        changed = []
        for timeline in timelines:
            for outcome in timeline.stuck_before_cue():
                last = passive_phase(outcome)
                if last and not self._stale.changes.names.isdisjoint(last.actor.needs.references):
                    timeline.record(
                        (yield from continue_phases([last.earlier], self._state.view, Round()))[0]
                    )
                    changed.append(timeline)
        return changed

    def _publish(self, outcomes: Sequence[Outcome]) -> Work[None]:
        """Passes whole objects' outcomes to the state."""
        if outcomes:
            self._stale.note_outcomes(outcomes)
            yield from self._state.accept(outcomes)
