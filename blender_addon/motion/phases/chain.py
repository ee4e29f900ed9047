"""Runs an object's phases one after another, and joins their outcomes into one.

A trigger sets `Outcome.next_phase`. A flight's law does that when it sticks or starts to roll, and
`SimState.ended` does it for a fatal hit. The phases that cues begin are run by the runner.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ..core.actor import AnyActor, Law, Outcome, Round
from ..core.time_map import TimeMap
from ..core.view import View
from ..tolerances import INSTANT
from ..work import Work


class LastPhase(NamedTuple):
    """A note on a joined outcome: its last phase, and the outcome of all the phases before."""

    actor: AnyActor
    earlier: Outcome


def passive_phase(outcome: Outcome) -> LastPhase | None:
    """Returns an outcome's last phase if its law is passive, like that of a flight stuck in a host."""
    last = outcome.get(LastPhase)
    return last if last and last.actor.law.is_passive else None


def run_phases(actors: Sequence[AnyActor], view: View, round_: Round) -> Work[list[Outcome]]:
    """Runs a batch of one law's actors, and then every phase that they trigger."""
    outcomes = yield from actors[0].law.run(actors, view, round_)
    return (yield from continue_phases(outcomes, view, round_))


def continue_phases(outcomes: Sequence[Outcome], view: View, round_: Round) -> Work[list[Outcome]]:
    """Returns the given outcomes, each joined with any phases that it triggers. Each law runs one batch."""
    joined = list(outcomes)
    batches: dict[Law, dict[int, AnyActor]] = defaultdict(dict)
    for row, outcome in enumerate(outcomes):
        if phase := outcome.next_phase:
            batches[phase.law][row] = phase
    for batch in batches.values():
        later = yield from run_phases(list(batch.values()), view, round_)
        for (row, phase), outcome in zip(batch.items(), later, strict=True):
            joined[row] = join(outcomes[row], phase, outcome, view.clock)
    return joined


def join(earlier: Outcome, phase: AnyActor, later: Outcome, clock: TimeMap) -> Outcome:
    """Returns `earlier` up to the start of a phase, followed by that phase's outcome.

    A node that the later phase does not key stops where it is. Warnings, facts and notes add up.
    """
    frame = clock.frame(phase.start)
    until = phase.start + INSTANT
    last = LastPhase(phase, replace(earlier, next_phase=phase))
    outputs = {
        node: output.then(later.outputs[node]) if node in later.outputs else output.cut(frame)
        for node, output in earlier.outputs.items()
    }
    return replace(
        earlier,
        outputs=outputs | {node: keys for node, keys in later.outputs.items() if node not in outputs},
        events=[event for event in earlier.events if event.time <= until] + later.events,
        warnings=list(dict.fromkeys(earlier.warnings + later.warnings)),
        facts=earlier.facts + later.facts,
        damage=[blow for blow in earlier.damage if blow.time <= until] + later.damage,
        shots=[shot for shot in earlier.shots if shot.start <= until] + later.shots,
        vanishes=later.vanishes,
        ends=later.ends,
        next_phase=None,
        cue=later.cue,
        notes={**earlier.notes, LastPhase: last, **later.notes},
    )
