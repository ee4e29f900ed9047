"""What a walker's settings ask of its rig over time, given how the simulation has turned out so far."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..core.actor import Actor
from ..core.events import STRIKES
from ..core.gait import Performance
from ..numeric.vectors import Array, dot, transform_vector
from ..run.state import SimState
from ..run.timelines import phases_of
from ..tolerances import INSTANT
from ..walker.settings import Acting, Walker

_SAME_HIT = (
    0.25  # Frames. A hit that a flinch moves by less than this keeps its time, so that the two settle.
)
_FACE = 0.8  # How far up the upper half of a rigged figure its face is.


class Walk(NamedTuple):
    """One phase in which an object is a walker."""

    actor: Actor[Walker]
    until: float


class Direction:
    def __init__(self, state: SimState, name: str, performance: Performance) -> None:
        self._state = state
        self._performance = performance
        self.name = name
        phases = phases_of(state.outcomes[name])
        ends = [*(phase.start for phase in phases[1:]), np.inf]
        self.walks = [
            Walk(phase, until)  # type: ignore[arg-type]
            for phase, until in zip(phases, ends, strict=True)
            if isinstance(phase.settings, Walker)
        ]
        first = np.floor(state.clock.frame(phases[0].start))
        self.frames = np.arange(first, max(state.clock.last, first + 1) + 2)
        self.times = state.clock.time(self.frames)

    def first(self, setting: str) -> tuple[Acting, int] | None:
        """Returns the acting and the cue of the first phase that has some setting."""
        having = (walk.actor for walk in self.walks if getattr(walk.actor.settings.acting, setting))
        return next(((actor.settings.acting, actor.cue) for actor in having), None)

    def _during(self, since: float, until: float) -> Array:
        return (self.times >= since - INSTANT) & (self.times < until - INSTANT)

    def plants(self) -> Array:
        """Returns a mask of the frames on which the feet are planted."""
        spans = (
            self._during(actor.start, until) for actor, until in self.walks if actor.settings.acting.plants
        )
        return np.any([np.zeros(len(self.times), bool), *spans], axis=0)

    def hits(self, known: tuple[float, ...]) -> tuple[float, ...]:
        """Returns the times at which something strikes the walker. Each is one of the `known`, if it is near."""
        state = self._state
        if not self.first("flinches"):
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

    def looks(self) -> Iterator[tuple[str, float, float]]:
        """Yields each object that is looked at, with the times from and until which. Later ones overrule."""
        for actor, until in self.walks:
            walker = actor.settings
            if walker.acting.look_at:
                yield walker.acting.look_at, actor.start, until
            names = [stop.name for stop in walker.route]
            arrivals = [
                each for each in self._performance.arrivals if each.cue == actor.cue and each.mark in names
            ]
            since, row = actor.start, -1
            for arrival in arrivals:
                row = names.index(arrival.mark)
                stop = walker.route[row]
                is_last = row == len(names) - 1 and not (walker.use_loop and row)
                leaves = until if is_last else np.fmax(arrival.time, stop.time) + stop.wait
                yield stop.look_at, since, min(leaves, until)
                since = leaves
            if names and (walker.use_loop or row < len(names) - 1):
                yield walker.route[(row + 1) % len(names)].look_at, since, until

    def sights(self, eyes: Array, ups: Array) -> Array:
        """Returns the point that eyes at some places look at on each frame, or NaN."""
        view = self._state.view
        points = np.full(eyes.shape, np.nan)
        for name, since, until in (look for look in self.looks() if look[0]):
            rows = self._during(max(since, view.lifespan(name)[0]), min(until, view.last_seen(name)))
            times = np.minimum(self.times[rows], view.death(name))
            target = view.target(name, on_surface=False)
            points[rows] = target.path.at(times)
            if (
                target.solid and len(times) and not view.rigs.isdisjoint(target.parts)
            ):  # A figure is looked in the face.
                half_size = view.shapes.box(name, target.parts, float(times[0]))[1]
                sides = view.poses.motion(name).at(times)[..., :3] * half_size
                tall = _FACE * np.abs(transform_vector(sides.swapaxes(1, 2), ups[rows])).sum(axis=1)
                points[rows] += ups[rows] * dot(eyes[rows] - points[rows], ups[rows]).clip(0, tall)[:, None]
        return points
