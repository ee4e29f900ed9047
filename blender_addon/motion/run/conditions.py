"""Finds when the condition of a cue is met: by an event, or by something that comes near."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from ..causes.cue import Signal
from ..core.events import STRIKES
from ..core.output import LOCATION
from ..numeric.vectors import Array, dot, length
from ..tolerances import INSTANT, TINY
from .state import SimState


class Occurrence(NamedTuple):
    """An event or an approach, by the object or shot `other`."""

    time: float
    other: str | None
    point: Array


class EventIndex:
    """An index of the events so far. It has to be built again when an outcome changes."""

    def __init__(self, state: SimState) -> None:
        self._state = state
        self._clock = state.clock

    @cached_property
    def _events(self) -> dict[tuple[str, str], list[Occurrence]]:
        """The events by their source and signal. A shot's count for its owner and its model too."""
        state = self._state
        fates = state.fates
        found: dict[tuple[str, str], list[Occurrence]] = defaultdict(list)
        for name, outcome in (*state.outcomes.items(), *state.shots.items()):
            sources = {name, outcome.actor.owner, outcome.actor.model}
            until = np.inf if name in fates.wrecks else fates.death(name) + INSTANT
            for event in (event for event in outcome.events if event.time <= until):
                occurrence = Occurrence(event.time, name, event.point)
                for source in sources:
                    found[source, event.kind.name].append(occurrence)
                for struck in self._wholes(event.other) if event.other and event.kind in STRIKES else ():
                    found[struck, Signal.STRUCK.name].append(occurrence)
        for victim, blow in fates.deaths.items():
            (point,) = self.places(victim, np.array([blow.time]))
            lost = (name for name in state.hierarchy.descendants(victim) if fates.death(name) == blow.time)
            for source in {*lost, *self._models(victim)}:
                found[source, Signal.DESTROY.name].append(Occurrence(blow.time, victim, point))
        for occurrences in found.values():
            occurrences.sort(key=lambda occurrence: occurrence[:2])
        return found

    def _models(self, name: str) -> set[str]:
        outcome = self._state.shots.get(name) or self._state.outcomes.get(name)
        return {outcome.actor.model} if outcome else set()

    def _wholes(self, part: str) -> set[str]:
        """Returns what a hit on a part counts for: that, and all above it up to an object with a behavior."""
        hierarchy = self._state.hierarchy
        root = hierarchy.root(part)
        return {*takewhile(lambda name: name != root, hierarchy.lineage(part)), root, *self._models(part)}

    def events(self, source: str, signal: Signal) -> list[Occurrence]:
        return self._events.get((source, signal.name), [])

    def places(self, name: str, times: Array) -> Array:
        """Returns where the origin of an object or a shot is."""
        if shot := self._state.shots.get(name):
            return shot.outputs[name].at(LOCATION, self._clock.frames(times))
        return self._state.view.poses.motion(name).at(times)[..., 3]

    def _source_spans(self, source: str) -> Iterator[tuple[str, float, float]]:
        """Yields a source, or each shot that it is the model of, with the times when that is there."""
        state = self._state
        for name in self._shots.get(source, [source]):
            since, until = state.fates.solid_span(name)
            if shot := state.shots.get(name):
                since, until = shot.shows, min(shot.vanishes, until)
            yield name, since, until

    @cached_property
    def _shots(self) -> dict[str, list[str]]:
        state = self._state
        found: dict[str, list[str]] = {
            shot.name: [] for actor in state.actors.values() for shot in actor.projectiles
        }
        for name, outcome in (*state.outcomes.items(), *state.shots.items()):
            if outcome.actor.spawn and name not in state.fates.unlaunched:
                found[outcome.actor.model].append(name)
        return found

    def _gaps(self, name: str, source: str, since: float) -> Iterator[tuple[str, Array, Array]]:
        """Yields a source or each of its shots, with times from `since` on and offsets from an object."""
        clock = self._clock
        for other, appears, vanishes in self._source_spans(source):
            first, last = max(since, appears), min(vanishes, clock.end)
            if first <= last and other != name:
                times = np.clip(np.append(first, clock.time(clock.whole_frames(first, last))), first, last)
                yield other, times, self.places(other, times) - self.places(name, times)

    def approach(self, name: str, source: str, distance: float, since: float) -> Occurrence | None:
        """Returns the first time from `since` on at which a source is within a distance of an object."""
        found = []
        for other, times, gaps in self._gaps(name, source, since):
            # Between two frames the offset changes linearly, so its square is a parabola.
            steps = np.diff(gaps, axis=0)
            speeds = np.maximum(dot(steps, steps), TINY)
            nearest = -dot(gaps[:-1], steps) / speeds
            beyond = dot(gaps[:-1], gaps[:-1]) - distance**2
            spare = nearest**2 - beyond / speeds
            fractions = np.where(beyond <= 0, 0, nearest - np.sqrt(np.maximum(spare, 0)))
            enters = (beyond <= 0) | ((spare >= 0) & (fractions >= 0) & (fractions <= 1))
            if enters.any():
                row = enters.argmax()
                found.append((float(times[row] + (times[row + 1] - times[row]) * fractions[row]), other))
        if not found:
            return None
        time, other = min(found)
        return Occurrence(time, other, self.places(other, np.array([time]))[0])

    def least_distance(self, name: str, source: str, since: float) -> float:
        return min(
            (float(length(gaps).min()) for _, _, gaps in self._gaps(name, source, since)), default=np.inf
        )
