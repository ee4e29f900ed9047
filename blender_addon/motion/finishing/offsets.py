"""Adds the user's offsets to the tracks and events, and warns where they spoil a contact."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..causes import Cause, Notice
from ..causes.polish import IntoObstacle, OffItsHit, OffItsShots
from ..collision.body import Body
from ..collision.sweep import Sweeper
from ..collision.world import CollisionFilter
from ..core.actor import Outcome
from ..core.events import EventKind, SimEvent
from ..core.output import ROTATION
from ..core.time_map import Clock
from ..node import Posable
from ..numeric.quaternions import REVERSE, continuous, from_matrix, multiply, rotate
from ..numeric.spline import Spline
from ..numeric.vectors import Array, length
from ..tolerances import NEAR_ENOUGH, TINY
from ..work import Work
from .result import SimResult
from .track import Track

_STILL = 1e-6  # A pose that changes by less than this in a frame shows only rounding.
_SEEN = 0.01  # The gap that gets a warning. A smaller one takes a close-up to see.
_CORE = 0.75  # The share of a body's size that must stay clear. The rest may graze the ground that it is on.


def add_offsets(result: SimResult, only: Collection[Posable] = ()) -> Work[None]:
    state = result.state
    outputs = {node: result.outputs[node] for node in only or result.tracks}
    motions = yield from state.playback.offsets(state, outputs)
    result.offset_nodes.update(motions)
    plans = {node: result.tracks[node] for node in motions}
    shifted: dict[SimEvent, SimEvent] = {}
    events: dict[str, list[SimEvent]] = defaultdict(list)
    for event in result.events if motions else ():
        events[event.object].append(event)
    for outcome in result.outcomes.values() if motions else ():
        if not (nodes := [node for node in outcome.outputs if node in motions]):
            continue
        for node in nodes:
            result.tracks[node] = _track(outcome, node, motions[node], result)
        # A gun's events are at its muzzle, which the last of its nodes carries.
        node = nodes[0 if outcome.actor.travels else -1]
        own = events[outcome.actor.name]
        moved = {event: _moved(event, plans[node], result.tracks[node], result.clock) for event in own}
        shifted |= moved
        causes = [*_gaps(outcome, moved, result)][:1]
        if outcome.actor.travels and node == outcome.actor.name:
            causes += yield from _collisions(outcome, plans[node], result)
        result.warn(*(Notice(outcome.actor.name, cause) for cause in causes))
        yield None
    result.events[:] = [shifted.get(event, event) for event in result.events]


def _track(outcome: Outcome, node: Posable, motion: Spline, result: SimResult) -> Track:
    """Returns the track of a node that has a motion in place of its output, for as long as it moves."""
    clock = result.clock
    actor = outcome.actor
    plan = result.tracks[node]
    output = result.outputs[node]
    frames = np.union1d(plan.key_frames, np.arange(np.ceil(plan.key_frames[0]), clock.last + 1))
    matrices = motion.at(clock.time(frames))
    moves = np.flatnonzero(np.abs(np.diff(matrices, axis=0)).max(axis=(1, 2)) > _STILL)
    count = max(frames.searchsorted(plan.key_frames[-1]) + 1, moves.max(initial=-1) + 2)
    frames = frames[:count]
    if actor.spawn:
        start = actor.spawn.matrix
    else:
        (start,) = result.state.view.poses.as_planned(outcome.outputs).carried(node, clock.time(frames[:1]))
    first = output.values[ROTATION][0] if output.unturned is None else output.unturned
    rotations = multiply(from_matrix(matrices[:count]), multiply(from_matrix(start) * REVERSE, first))
    distances = None if plan.distances is None else np.interp(frames, plan.key_frames, plan.distances)
    return Track(frames, matrices[:count, :, 3], continuous(rotations), plan.turns_only, distances)


def _moved(event: SimEvent, plan: Track, track: Track, clock: Clock) -> SimEvent:
    """Returns an event whose point has gone along with the body."""
    frame = np.array([clock.frame(event.time)])
    (planned,), (turned,) = plan.at(frame)
    (location,), (rotation,) = track.at(frame)
    turn = multiply(rotation, turned * REVERSE)
    point = location + rotate(turn, event.point - planned)
    if event.kind is EventKind.FIRE and event.toward is not None:
        return replace(event, point=point, toward=location + rotate(turn, event.toward - planned))
    return replace(event, point=point) if event.kind not in {EventKind.SPOT, EventKind.LOSE} else event


class _Keyed(NamedTuple):
    """A track, as the trajectory of one body in a sweep."""

    track: Track
    clock: Clock

    def locations(self, rows: Array, times: Array) -> Array:
        return self.track.at(self.clock.frames(times))[0]

    def rotations(self, rows: Array, times: Array) -> Array:
        return self.track.at(self.clock.frames(times))[1]

    def top_speeds(self, rows: Array, since: Array, until: Array) -> Array:
        """Goes by the length of the path, since offsets move at any speed while time stands still."""
        odometer = np.append(0, np.cumsum(length(np.diff(self.track.key_locations, axis=0))))
        frames = self.clock.frames(np.array([since, (since + until) / 2, until]))
        halves = np.diff(np.interp(frames, self.track.key_frames, odometer), axis=0)
        return 2 * halves.max(axis=0) / np.maximum(until - since, TINY)

    def margins(self, rows: Array, times: Array) -> float:
        return 0.0


def _body(outcome: Outcome, result: SimResult) -> Body:
    return outcome.get(Body) or outcome.actor.body(result.state.view)


def _gaps(outcome: Outcome, moved: dict[SimEvent, SimEvent], result: SimResult) -> Iterator[Cause]:
    """Yields the hits that the body no longer makes, and the shots that no longer leave its muzzle."""
    view = result.state.view
    for event, actual in moved.items():
        gap = float(length(actual.point - event.point))
        frame = round(result.clock.frame(event.time), 1)
        if event.kind is EventKind.FIRE and gap > NEAR_ENOUGH:
            yield OffItsShots(frame, gap)
        if event.kind is not EventKind.HIT or not event.other or gap <= _SEEN:
            continue
        parts = view.hierarchy.parts(event.other)
        if view.shapes.colliders(parts):  # The body may touch the same thing elsewhere.
            track = result.tracks[outcome.actor.name]
            sweeper = Sweeper(view.world, _Keyed(track, result.clock), [_body(outcome, result)])
            masks = view.world.masks([CollisionFilter(meets=parts, scenery=False)])
            (gap,), _ = sweeper.distances(np.zeros(1, int), np.array([event.time]), np.array([gap]), masks)
        if gap > _SEEN:
            yield OffItsHit(event.other, frame, float(gap))


def _collisions(outcome: Outcome, plan: Track, result: SimResult) -> Work[list[Cause]]:
    """Returns the first obstacle that the core of a body runs into, and that its plan keeps clear of."""
    view = result.state.view
    clock = result.clock
    actor = outcome.actor
    track = result.tracks[actor.name]
    whole = _body(outcome, result)
    core = replace(whole, half_size=whole.half_size * _CORE, radius=whole.radius * _CORE)
    gone = result.lifespans.get(actor.name, (0, np.inf))[1]
    since, until = clock.time(np.array([track.key_frames[:1], np.minimum(track.key_frames[-1:], gone)]))
    passes = actor.ignore | view.hierarchy.all_descendants([actor.name, actor.model])
    if actor.is_obstacle:  # Walkers pass through each other.
        passes |= view.travelers
        core = replace(core, middle=core.middle + actor.top * _SEEN)  # A point would lie in its ground.
    world = yield from view.load()

    def first_contact(path: Track, rule: CollisionFilter) -> Work[tuple[str, float]]:
        found = yield from Sweeper(world, _Keyed(path, clock), [core]).sweep(
            since, until, world.masks([rule])
        )
        return world.name(found.collider[0]) if np.isfinite(found.time[0]) else "", float(found.time[0])

    while until[0] > since[0]:
        part, time = yield from first_contact(track, CollisionFilter(passes))
        if not part:
            break
        if not (yield from first_contact(plan, CollisionFilter(meets=frozenset([part]), scenery=False)))[0]:
            return [IntoObstacle(view.whole(part), round(clock.frame(time), 1))]
        passes |= {part}
    return []
