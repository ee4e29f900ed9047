"""Finds cues that can never fire, since each waits for what another would bring about."""

from collections.abc import Iterator, Mapping
from graphlib import CycleError, TopologicalSorter

from ..causes.cue import Signal
from ..core.actor import AnyActor, Cue
from ..core.cues import WRECK, PhaseKey, When
from ..errors import PlaybakeError


def check_cues(actors: Mapping[str, AnyActor]) -> None:
    """Refuses cues that wait for each other."""
    cues = {PhaseKey(name, cue.number): cue for name, actor in actors.items() for cue in actor.cues}
    waiting = {key: list(_needs(key, cue, actors)) for key, cue in cues.items() if key.cue != WRECK}
    # A cue can fire if, for each thing that it needs, one of the cues that would provide it can.
    while free := [key for key, needs in waiting.items() if all(each - waiting.keys() for each in needs)]:
        for key in free:
            del waiting[key]
    try:
        TopologicalSorter(
            {key: set().union(*needs) & waiting.keys() for key, needs in waiting.items()}
        ).prepare()
    except CycleError as error:
        cycle = sorted(set(error.args[1]))
        *others, last = (f"cue {key.cue} of {key.name}" for key in cycle)
        what = f"{', '.join(others)} and {last} wait for each other" if others else f"{last} waits for itself"
        raise PlaybakeError(
            f"{what[0].upper()}{what[1:]}, since only what a cue begins can bring about that event: "
            "give one a frame, or another event"
        ) from None


def _needs(key: PhaseKey, cue: Cue, actors: Mapping[str, AnyActor]) -> Iterator[set[PhaseKey]]:
    """Yields groups of cues. One cue of each group must fire before this one can."""
    condition = cue.condition
    if key.cue > 1 and not condition.use_any_time:
        yield {PhaseKey(key.name, key.cue - 1)}
    source = actors.get(condition.source or key.name)
    if condition.when is When.EVENT and source and not _can_report(source, condition.signal):
        able = (
            each.number for each in source.cues if each.phase and _can_report(each.phase, condition.signal)
        )
        if providers := {PhaseKey(source.name, number) for number in able}:
            yield providers


def _can_report(phase: AnyActor, signal: Signal) -> bool:
    shots = (each for shot in phase.needs.projectiles for each in shot.phases)
    return any(signal in each.law.signals for each in (phase, *shots))
