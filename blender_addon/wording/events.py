"""Each event as a phrase, and all of an object's events as a summary."""

import math
from collections import Counter
from collections.abc import Sequence
from statistics import mode

import numpy as np

from ..motion.causes import commonest
from ..motion.core.events import EventKind, SimEvent
from ..motion.core.notes import Coverage, Waypoints
from ..motion.finishing.result import SimResult
from ..motion.numeric.vectors import length
from .causes import clause
from .text import amount, counted, frame, listed, named, sentence

_PHRASES = {  # In the order in which a summary gives them.
    EventKind.BOUNCE: "bounces off {}",
    EventKind.HIT: "hits {}",
    EventKind.LAND: "lands on {}",
    EventKind.REST: "",
    EventKind.SPOT: "spots {}",
    EventKind.FIRE: "fires",
    EventKind.LOSE: "loses {}",
    EventKind.BLOCKED: "is blocked by {}",
    EventKind.ARRIVE: "arrives at {}",
    EventKind.DESTROY: "is destroyed by {}",
    EventKind.MISS: "misses {}",
}
_ALONE = {  # For events with no other object.
    EventKind.FIRE: "fires",
    EventKind.BLOCKED: "is blocked",
    EventKind.ARRIVE: "arrives",
    EventKind.REST: "comes to rest",
    EventKind.DESTROY: "is destroyed",
}
_NO_GAP = 1e-3  # A miss by less than the promised accuracy of contacts has no size worth saying.


def gap(event: SimEvent, meters: float) -> str:
    return f"misses by {amount(event.gap, meters)}" if event.gap > _NO_GAP else "misses"


def reason(event: SimEvent, meters: float) -> str | None:
    if not event.cause:
        return None
    why = clause(event.cause, meters)
    return f"{gap(event, meters)}: {why}" if event.kind is EventKind.MISS else why


def miss(event: SimEvent, meters: float) -> str:
    return f"{named(event.object, event.cue)} {reason(event, meters)}"


def phrase(event: SimEvent, meters: float) -> str:
    """Returns what happens, in words that follow the object's name."""
    if event.kind is EventKind.CUE:
        return f"takes cue {event.cue}"
    text = _PHRASES[event.kind].format(event.other) if event.other else _ALONE[event.kind]
    return f"{text}: {reason(event, meters)}" if event.cause and event.kind is not EventKind.MISS else text


def summary(name: str, events: Sequence[SimEvent], result: SimResult) -> list[str]:
    """Returns lines that say what an object does, from its events and those of its shots."""
    meters = result.meters
    outcome = result.outcomes.get(name)
    shots = {shot.name for shot in outcome.shots} if outcome else set()
    if outcome and result.is_model(name):
        return _salvo(shots, events, result)
    counts = Counter(event.kind for event in events if event.object == name)
    firsts = {event.kind: event for event in reversed(events) if event.object == name}
    lines = []
    told = [firsts[kind] for kind in _PHRASES if kind in firsts]
    if outcome and outcome.actor.cues:  # Its phases may come in any order.
        told.sort(key=lambda event: event.time)
    for first in told:
        if first.kind is EventKind.FIRE:
            lines += _shooting(len(shots) or counts[first.kind], shots, events, meters)
        elif first.kind is EventKind.MISS:
            lines.append(sentence(reason(first, meters) or ""))
        elif first.kind is not EventKind.LOSE:
            repeats = f" (first of {counts[first.kind]})" if counts[first.kind] > 1 else ""
            lines.append(f"{sentence(phrase(first, meters))} on frame {_when(first, result)}{repeats}")
    if victims := [event for event in events if event.kind is EventKind.DESTROY and event.other in shots]:
        names = listed([victim.object for victim in victims])
        lines.append(f"Destroys {names} by frame {_when(victims[-1], result)}")
    return lines


def _when(event: SimEvent, result: SimResult) -> str:
    return frame(result.clock.frame(event.time))


def _shooting(count: int, shots: set[str], events: Sequence[SimEvent], meters: float) -> list[str]:
    misses = {e.object: e.cause for e in events if e.kind is EventKind.MISS and e.object in shots and e.cause}
    hits = {event.object for event in events if event.kind is EventKind.HIT} & shots - misses.keys()
    lines = [f"Fires {counted(count, 'shot')}, {f'{len(hits)} on target' if shots else 'with no Ammo'}"]
    unmeant = [cause for cause in misses.values() if not cause.is_intended]
    if unmeant and hits:  # If all miss, a warning says why.
        lines.append(f"Its ammo's commonest miss: {clause(mode(unmeant), meters)}")
    return lines


def _salvo(shots: set[str], events: Sequence[SimEvent], result: SimResult) -> list[str]:
    hits, misses, deaths, rests = (
        {event.object: event for event in events if event.kind is kind and event.object in shots}
        for kind in (EventKind.HIT, EventKind.MISS, EventKind.DESTROY, EventKind.REST)
    )
    lines = [f"Launches {counted(len(shots), 'shot')}"]
    if landed := [hit for name, hit in hits.items() if name not in misses]:
        first, last = (_when(pick(landed, key=lambda hit: hit.time), result) for pick in (min, max))
        when = f"on frame {first}" if first == last else f"on frames {first} to {last}"
        targets = listed(sorted({hit.other for hit in landed if hit.other}))
        lines.append(f"{len(landed):,} {'hits' if len(landed) == 1 else 'hit'} {targets} {when}")
    if rests:
        last = _when(max(rests.values(), key=lambda rest: rest.time), result)
        lines.append(f"{len(rests):,} {'comes' if len(rests) == 1 else 'come'} to rest by frame {last}")
    if deaths:
        lines.append(f"{len(deaths):,} {'is' if len(deaths) == 1 else 'are'} shot down")
    if causes := [event.cause for event in misses.values() if event.cause]:
        lead = "1 misses" if len(causes) == 1 else f"{len(causes):,} miss. The commonest cause"
        lines.append(f"{lead}: {clause(commonest(causes), result.meters)}")
    return lines


def uneventful(name: str, result: SimResult) -> str:
    """Returns the summary of an actor that has no events."""
    outcome = result.outcomes[name]
    law = outcome.actor.law
    if law.afterward:
        return _filming(outcome.get(Coverage), result.meters)
    if not (name in result.tracks and outcome.actor.travels):
        return "Sees nothing" if outcome.outputs else "Moves as it is animated"
    distance = amount(float(length(np.diff(result.tracks[name].key_locations, axis=0)).sum()), result.meters)
    vanishes = result.lifespans.get(name, (0, math.inf))[1]
    ending = f", and vanishes on frame {frame(vanishes)}" if vanishes < math.inf else ""
    if (
        law.is_obstacle
        and not (ending or outcome.actor.cues)
        and outcome.actor.goals()
        and not outcome.warnings
    ):
        ending = ", and has not arrived when the scene ends"
    marks = outcome.get(Waypoints)
    only_travels = outcome.actor.is_obstacle or (marks and not outcome.actor.target)
    return f"{'Covers' if only_travels else 'Hits nothing in'} {distance}{ending}"


def _filming(coverage: Coverage | None, meters: float) -> str:
    if not coverage:
        return "Films nothing"
    near, far = (amount(float(depth), meters) for depth in (coverage.depths.min(), coverage.depths.max()))
    return f"Films from {near}" if near == far else f"Films from {near} to {far}"


def missing(names: list[str]) -> str:
    return f"{listed(names)} {'misses its' if len(names) == 1 else 'miss their'} target"
