"""Each object's phases in time order, as its cues have fired so far, and their outcomes joined into one."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from ..causes import Notice
from ..causes.cue import HitFramePassed
from ..core.actor import AnyActor, Cue, Outcome, altered
from ..core.cues import Firing, PhaseKey
from ..core.events import EventKind, SimEvent
from ..core.view import View
from ..node import object_of
from ..phases import coast
from ..phases.chain import passive_phase
from ..phases.handover import hand_over
from ..phases.states import is_same_state, state_at
from ..phases.wreck import wreck_output
from ..tolerances import INSTANT


class Phases(tuple[AnyActor, ...]):
    """A note on a joined outcome: each phase that has begun, the sequels too, in time order."""


class PhaseOutcomes(tuple[Outcome, ...]):
    """A note on a joined outcome: the outcomes that it is joined from."""


def phases_of(outcome: Outcome) -> tuple[AnyActor, ...]:
    return outcome.get(Phases) or (outcome.actor,)


def cue_of(actor: AnyActor, number: int) -> Cue:
    return next(cue for cue in actor.cues if cue.number == number)


def in_force(first: AnyActor, firings: Iterable[Firing]) -> list[Firing]:
    """Returns the firings that change what an object does."""
    changing: list[Firing] = []
    for firing in firings:
        cue = cue_of(first, firing.cue)
        if cue.phase and (firing.relaunches or (changing[-1].cue if changing else 0) not in cue.repeats):
            changing.append(firing)
    return changing


@dataclass
class Timeline:
    """A stage is a phase together with its sequels, which is what a law runs as one actor."""

    first: AnyActor
    view: View
    firings: tuple[Firing, ...] = ()
    stages: list[AnyActor] = field(default_factory=list)
    """The stages that the firings call for. The later ones have no state yet."""
    outcomes: list[Outcome] = field(default_factory=list)
    """The outcomes of the first stages, as far as each still starts where the one before leaves it."""
    _joined: list[Outcome] = field(default_factory=list)
    """For each of those, the object's outcome up to the end of it."""

    def __post_init__(self) -> None:
        self.plan(self.first, self.firings)

    def plan(self, first: AnyActor, firings: tuple[Firing, ...]) -> None:
        """Lays out the stages anew, and drops the outcomes of any that no longer begin as they did."""
        self.first = first
        self.firings = firings
        self.stages = stages = [first]
        last = first
        for firing in in_force(first, firings):
            last = self._phase(last, firing)
            stage = stages[-1]
            law = stage.law
            if law.takes_cues and law.run is last.law.run and last.settings.continues(stage.settings):
                law = max(law, last.law, key=lambda each: each.waits_for)
                stages[-1] = altered(stage, law=law, sequels=(*stage.sequels, last))
            else:
                stages[-1] = altered(stage, stop=firing.time) if law.takes_cues else stage
                stages.append(last)
        pairs = zip(stages[1:], self.outcomes[1:], strict=False)
        self._keep(
            next(
                (n for n, (new, old) in enumerate(pairs, 1) if new.firing is not old.actor.firing),
                len(stages),
            )
        )

    def _phase(self, before: AnyActor, firing: Firing) -> AnyActor:
        """Returns the phase that a firing begins. A shot has its model's cues, but its own name."""
        first = self.first
        wanted = cue_of(first, firing.cue).phase
        assert wanted
        if wanted.law is coast.LAW and (braking := before.settings.braking(coast.COAST_TIME)):
            wanted = altered(before, settings=braking, target="")
        # A body that is thrown from a ride passes through its host, as through a launcher.
        launcher = object_of(before.target) if before.law.is_passive else before.launcher
        return altered(
            first,
            **{name: getattr(wanted, name) for name in ("law", "settings", "target", "planets", "inherit")},
            ignore=first.ignore | wanted.ignore,
            start=firing.time,
            firing=firing,
            launcher=launcher,
            spawn=first.spawn and replace(first.spawn, velocity=None, body=None),
            hides=False,
            is_scattered=False,
            is_near_miss=False,
            cues=(),
        )

    def _keep(self, count: int) -> None:
        del self.outcomes[count:], self._joined[count:]

    def _number(self, key: PhaseKey) -> int:
        return next(number for number, stage in enumerate(self.stages) if stage.cue == key.cue)

    def last_outcome(self, key: PhaseKey) -> Outcome | None:
        return next((outcome for outcome in self.outcomes if outcome.actor.cue == key.cue), None)

    def is_current(self, listed: AnyActor) -> bool:
        """Returns whether a stage has run as it is planned now."""
        if not (outcome := self.last_outcome(listed.key)):
            return False
        ran = outcome.actor
        stage = self.stages[self._number(listed.key)]
        firings = ([id(sequel.firing) for sequel in each.sequels] for each in (ran, stage))
        return (ran.stop, ran.law.waits_for, next(firings)) == (
            stage.stop,
            listed.law.waits_for,
            next(firings),
        )

    def ready(self, listed: AnyActor) -> AnyActor | None:
        """Returns a stage with the law that it is `listed` with, once its start state is known."""
        number = self._number(listed.key)
        if number > len(self.outcomes):
            return None
        stage = altered(self.stages[number], law=listed.law)
        if not number:
            # A law may resume from a note only for the very same actor.
            is_same = (
                self.outcomes and self.outcomes[0].actor.spawn is stage.spawn and self.is_current(listed)
            )
            return self.outcomes[0].actor if is_same else stage
        earlier = self._joined[number - 1]
        state = state_at(earlier, stage.start, self.view)
        return altered(stage, state=state, settings=stage.settings.after(earlier, state))

    def record(self, outcome: Outcome) -> None:
        """Takes in a stage's outcome. Those of later stages stay only if they still start where they did."""
        number = self._number(outcome.actor.key)
        if number > len(self.outcomes):
            return
        outcomes = [outcome, *self.outcomes[number + 1 :]]
        self._keep(number)
        for each in outcomes:
            if self._joined:
                earlier = self._joined[-1]
                if not is_same_state(each.actor.state, state_at(earlier, each.actor.start, self.view)):
                    return
                before = self.outcomes[-1].actor
                self._joined.append(hand_over(earlier, before.with_sequels[-1], each, self.view))
            else:
                self._joined.append(each)
            self.outcomes.append(each)

    def stuck_before_cue(self) -> list[Outcome]:
        """Returns the outcomes that end in a ride of their own, and that a later stage starts from."""
        return [outcome for outcome in self.outcomes[: len(self.stages) - 1] if passive_phase(outcome)]

    def before(self, firings: Iterable[Firing]) -> Outcome | None:
        """Returns the object's outcome if only the given ones of its firings took place, if that is known."""
        changing = in_force(self.first, firings)
        for joined, outcome in zip(self._joined, self.outcomes, strict=True):
            phases = outcome.actor.with_sequels
            if any(phase.firing is (changing[-1] if changing else None) for phase in phases):
                return joined
        return None

    def joined(self) -> Outcome:
        """Returns all that the object does, as far as its stages have run, with an event for each firing."""
        whole = self._joined[-1]
        clock = self.view.clock
        events = list(whole.events)
        warnings = list(whole.warnings)
        for firing in self.firings:
            if firing.cue > 0:
                point = state_at(whole, firing.time, self.view).location
                events.append(
                    SimEvent(EventKind.CUE, firing.time, self.first.name, firing.other, point, cue=firing.cue)
                )
        phases = [phase for stage in self.stages[: len(self.outcomes)] for phase in stage.with_sequels]
        for phase in phases[1:]:
            if phase.needs.arrival <= phase.start + INSTANT:
                cause = HitFramePassed(round(clock.frame(phase.start)))
                warnings.append(Notice(phase.model, cause, phase.cue))
        events.sort(key=lambda event: event.time)
        notes = {**whole.notes, Phases: Phases(phases), PhaseOutcomes: PhaseOutcomes(self.outcomes)}
        outputs = whole.outputs
        if self.first.wreck and (death := self.view.death(self.first.name)) < math.inf:
            outputs = {**outputs, self.first.wreck: wreck_output(whole, death, self.view)}
        return replace(
            whole, actor=self.first, outputs=outputs, events=events, warnings=warnings, notes=notes
        )
