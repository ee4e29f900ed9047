"""What a walker's settings ask of its rig over time, given how the simulation has turned out so far."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ..core.actor import AnyActor
from ..core.events import STRIKES
from ..core.performance import Acting, Performance
from ..numeric.vectors import Array, dot, transform_vector
from ..run.state import SimState
from ..run.timelines import phases_of
from ..tolerances import INSTANT

# A hit that a flinch moves by less than this many frames keeps its time, so that the two settle.
_SAME_HIT = 0.25
_FACE = 0.8  # How far up the upper half of a rigged figure its face is.


class ActingPhase(NamedTuple):
    """One phase in which an object is on its feet."""

    actor: AnyActor
    acting: Acting
    until: float


class Direction:
    """One object's phases and events, on each whole frame from its start."""

    def __init__(self, state: SimState, name: str, performance: Performance) -> None:
        self._state = state
        self._performance = performance
        self.name = name
        phases = phases_of(state.outcomes[name])
        ends = [*(phase.start for phase in phases[1:]), np.inf]
        self.walks = [
            ActingPhase(phase, acting, until)
            for phase, until in zip(phases, ends, strict=True)
            if (acting := phase.needs.acting)
        ]
        first = np.floor(state.clock.frame(phases[0].start))
        self.frames = np.arange(first, max(state.clock.last, first + 1) + 2)
        self.times = state.clock.time(self.frames)

    def first(self, has: Callable[[Acting], object]) -> ActingPhase | None:
        """Returns the first phase whose acting has something."""
        return next((walk for walk in self.walks if has(walk.acting)), None)

    def _during(self, since: float, until: float) -> Array:
        return (self.times >= since - INSTANT) & (self.times < until - INSTANT)

    def plants(self) -> Array:
        """Returns a mask of the frames on which the feet are planted."""
        mask = np.zeros(len(self.times), bool)
        for actor, acting, until in self.walks:
            mask |= self._during(actor.start, until) & acting.plants
        return mask

    def hits(self, known: tuple[float, ...]) -> tuple[float, ...]:
        """Returns the times at which the walker is struck. One that is near a `known` time is that time."""
        state = self._state
        if not self.first(lambda acting: acting.flinches):
            return ()
        frame = state.clock.frame
        times = (
            event.time
            for outcome in (*state.outcomes.values(), *state.shots.values())
            for event in outcome.events
            if event.kind in STRIKES and event.other and state.view.victim(event.other) == self.name
            if event.time <= state.fates.death(event.object) + INSTANT
        )
        settled = (
            next((old for old in known if abs(frame(old) - frame(time)) < _SAME_HIT), time) for time in times
        )
        return tuple(sorted(set(settled)))

    def _looks(self) -> Iterator[tuple[str, float, float]]:
        """Yields each object that is looked at, or "", with a span of time. A later one overrules."""
        for actor, acting, until in self.walks:
            yield acting.look_at, actor.start, until
            names = [mark.mark for mark in acting.marks]
            since, row = actor.start, -1
            for cue, name, time in self._performance.arrivals:
                if cue == actor.cue and name in names:
                    row = names.index(name)
                    mark = acting.marks[row]
                    stays = row == len(names) - 1 and not (acting.loops and row)
                    leaves = until if stays else min(np.fmax(time, mark.time) + mark.wait, until)
                    yield mark.look_at, since, leaves
                    since = leaves
            if names and (acting.loops or row < len(names) - 1):
                yield acting.marks[(row + 1) % len(names)].look_at, since, until

    def sights(self, eyes: Array, ups: Array) -> Array:
        """Returns the point that eyes at some places look at on each frame, or NaN."""
        view = self._state.view
        points = np.full(eyes.shape, np.nan)
        for name, since, until in (look for look in self._looks() if look[0]):
            rows = self._during(max(since, view.lifespan(name)[0]), min(until, view.last_seen(name)))
            times = np.minimum(self.times[rows], view.death(name))
            target = view.target(name, on_surface=False)
            points[rows] = target.path.at(times)
            # A figure is looked in the face.
            if target.solid and len(times) and not view.rigs.isdisjoint(target.parts):
                half_size = view.shapes.box(name, target.parts, float(times[0]))[1]
                sides = view.poses.motion(name).at(times)[..., :3] * half_size
                tall = _FACE * np.abs(transform_vector(sides.swapaxes(1, 2), ups[rows])).sum(axis=1)
                points[rows] += ups[rows] * dot(eyes[rows] - points[rows], ups[rows]).clip(0, tall)[:, None]
        return points
