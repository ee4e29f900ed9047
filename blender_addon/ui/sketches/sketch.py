"""What the viewport and the panel show of one object, as data."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import bpy
import numpy as np

from ... import wording
from ...motion.causes import Notice, commonest
from ...motion.collision.body import Body
from ...motion.core.actor import Outcome
from ...motion.core.events import EventKind, SimEvent
from ...motion.core.notes import Apex, Coverage, Gaze, Halts, PlannedPaths, Reach, Waypoints
from ...motion.core.output import LOCATION, Output
from ...motion.core.performance import SIGHT
from ...motion.core.time_map import TimeMap
from ...motion.finishing.result import SimResult
from ...motion.finishing.signature import Fingerprint, fingerprints, signatures
from ...motion.finishing.track import Track
from ...motion.numeric.quaternions import basis, rotate, world_axis
from ...motion.numeric.vectors import UP, Array, normalize
from ...motion.run.timelines import PhaseOutcomes, phases_of
from ...motion.tolerances import INSTANT
from ...motion.work import Work
from ...results import Reason
from ...scene.read.hulls import hull_edges
from .dressing import Burst, Streaks, bursts, streaks
from .ghosts import Caster, Ghost
from .hits import Hit
from .ink import Ink, Label, phase_ink

_AROUND = np.linspace(0, math.tau, 49)
_RING = np.column_stack([np.cos(_AROUND), np.zeros_like(_AROUND), np.sin(_AROUND)])
_PICTURE = np.array([(-1, -1, -1), (1, -1, -1), (1, 1, -1), (-1, 1, -1), (-1, -1, -1)])
_MOST_EDGES = 400  # Of one outline. More would hide the contact.
MOST_SHOTS = 500  # The most that are drawn of one salvo or turret. More would be a solid sheet.
_ALL_ROUND = math.tau - 1e-3  # A cone this wide has no rim to draw.
# Arrows are a little longer than their body reaches, to stand out of it, and never too short to see.
_NOSE_REACHES, _SHORTEST_NOSE, _NORMAL_REACHES, _SHORTEST_NORMAL = 1.6, 0.5, 1.5, 0.4
_TICKS_ACROSS, _LONGEST_TICK = 150, 0.25  # So many ticks would span a path, so each reads as a dot.
_BARBS = np.array([(0.1, -0.25, 0), (-0.1, -0.25, 0), (0, -0.25, 0.1), (0, -0.25, -0.1)])
_MINOR, _FEW_LABELS = {EventKind.BOUNCE, EventKind.LAND}, 3  # After so many, these are only arrows.
_UNLABELED = {EventKind.SPOT, EventKind.LOSE, EventKind.FIRE}  # A turret has many, and its cone shows them.


@dataclass(eq=False)
class Sketch:
    """`lines` are arrays of segments (N, 2, 3). `origin` and `nose` are those of the start pose."""

    origin: Array
    nose: Array
    signature: list[float]
    fingerprint: Fingerprint
    meters: float
    clock: TimeMap
    lines: dict[Ink, list[Array]] = field(default_factory=lambda: defaultdict(list))
    labels: list[Label] = field(default_factory=list)
    hits: list[Hit] = field(default_factory=list)
    events: list[SimEvent] = field(default_factory=list)
    words: list[str] = field(default_factory=list)
    warnings: list[Reason] = field(default_factory=list)
    remedy: Reason | None = None
    """The fact or the miss among its `words` that a value may mend: its own, or its shots' commonest."""
    misses: bool = False
    """Whether it misses, or its salvo does."""
    polished: list[str] = field(default_factory=list)
    """The objects among the actor, its parts and its shots that have polish."""
    apex: Apex | None = None
    cone: "Cone | None" = None
    frustum: "Frustum | None" = None
    sight: "SightLine | None" = None
    ghosts: list[Ghost] = field(default_factory=list)
    streaks: list[Streaks] = field(default_factory=list)
    firings: dict[int, list[float]] = field(default_factory=lambda: defaultdict(list))
    """By the number of each cue, the frames on which it fires: one, or one for each shot."""
    bursts: list[Burst] = field(default_factory=list)

    def dressing(self, frame: float) -> dict[Ink, list[Array]]:
        """Its trails and effects on a frame."""
        shown = (burst for burst in self.bursts if burst.since <= frame <= burst.until)
        return {
            Ink.TRAIL: [each.segments(frame) for each in self.streaks],
            Ink.EFFECT: [ring for burst in shown for ring in _globe(burst.center(frame), burst.radius)],
        }


class Cone(NamedTuple):
    """A turret's range, cone and line of sight, which follow the playhead."""

    gaze: Gaze
    first_frame: float

    def row(self, frame: float) -> int:
        return int(np.clip(round(frame - self.first_frame), 0, len(self.gaze.origins) - 1))

    def lines(self, frame: float) -> dict[Ink, list[Array]]:
        gaze, row = self.gaze, self.row(frame)
        origin, axes = gaze.origins[row], gaze.axes[row]
        rim = origin + gaze.range * (_RING * math.sin(gaze.fov / 2) + (0, math.cos(gaze.fov / 2), 0)) @ axes.T
        rays = np.stack([np.broadcast_to(origin, (8, 3)), rim[:-1:6]], axis=1)
        sight = np.array([[gaze.muzzles[row], gaze.looks[row]]])
        return {
            Ink.RANGE: _globe(origin, gaze.range),
            Ink.CONE: [segments(rim), rays] if gaze.fov < _ALL_ROUND else [],
            Ink.SEEN if gaze.clear[row] else Ink.UNSEEN: [sight] if self.first_frame <= frame else [],
        }


class Frustum(NamedTuple):
    """What a camera sees at the playhead, out to its subjects."""

    track: Track
    frames: Array
    coverage: Coverage

    def lines(self, frame: float) -> dict[Ink, list[Array]]:
        row = int(self.frames.searchsorted(frame).clip(1, len(self.frames) - 1))
        (eye,), (rotation,) = self.track.at(self.frames[row : row + 1])
        corners = _PICTURE * np.append(self.coverage.slopes[row], 1) * self.coverage.depths[row]
        rim = eye + rotate(rotation, corners)
        return {Ink.CONE: [segments(rim), np.stack([np.broadcast_to(eye, (4, 3)), rim[:4]], axis=1)]}


class SightLine(NamedTuple):
    """The line from a walker's eyes to what it looks at, which follows the playhead."""

    output: Output

    def lines(self, frame: float) -> dict[Ink, list[Array]]:
        looks = self.output.at(SIGHT, np.array([frame]))
        return {Ink.SIGHT: [look.reshape(1, 2, 3) for look in looks if np.isfinite(look).all()]}


def segments(points: Array) -> Array:
    return np.stack([points[:-1], points[1:]], axis=1)


def _globe(center: Array, radius: float) -> list[Array]:
    return [segments(center + radius * np.roll(_RING, shift, axis=1)) for shift in range(3)]


def _arrow(start: Array, direction: Array, size: float) -> Array:
    tip = start + direction * size
    barbs = tip + size * _BARBS @ basis(direction, UP).T
    return np.array([(end, tip) for end in (start, *barbs)])


@lru_cache(32)
def _edges(body: Body) -> Array:
    edges = hull_edges(body.vertices) if len(body.hull) > 2 else np.zeros((0, 2, 3))
    return edges[:: len(edges) // _MOST_EDGES + 1]


def sketches(result: SimResult) -> Work[dict[str, Sketch]]:
    """One for each actor. That of a turret or a salvo includes its shots."""
    made: dict[str, Sketch] = {}
    signed, caster, bodies = signatures(result), Caster(result), {}
    printed = fingerprints(result, bpy.app.version_string)
    drawn = result.thinned(MOST_SHOTS, result.partners.keys() & result.outcomes.keys())
    for outcome in sorted(drawn, key=lambda outcome: outcome.actor.spawn is not None):
        yield None
        name, owner = outcome.actor.name, outcome.actor.owner
        bodies[name] = outcome.get(Body) or outcome.actor.body(result.state.view)
        if name == owner:
            made[name] = _begin(outcome, result, bodies[name], signed[name], printed[name])
        else:
            _trace_phases(made[owner], outcome, result, Ink.SHOT)
        made[owner].ghosts += caster.ghosts(outcome)
    for event in result.events:
        yield None
        owner = result.owner(event.object)
        dealer = result.owner(event.other) if event.kind is EventKind.DESTROY and event.other else owner
        for name in {owner, dealer} & made.keys():
            made[name].events.append(event)
        if owner in made and event.kind is EventKind.CUE and result.model(event.object) == owner:
            made[owner].firings[event.cue].append(result.clock.frame(event.time))
        if owner in made and event.object in bodies:
            _mark(made[owner], event, result, bodies[event.object])
    _hand_out_warnings(made, result)
    trails, effects = (yield from streaks(result, MOST_SHOTS)), (yield from bursts(result, MOST_SHOTS))
    for name, sketch in made.items():
        sketch.streaks, sketch.bursts = trails[name], effects[name]
        sketch.polished = result.polish.get(name, [])
        _describe(sketch, name, result)
        yield None
    return made


def _begin(
    outcome: Outcome, result: SimResult, body: Body, signature: list[float], fingerprint: Fingerprint
) -> Sketch:
    """A salvo is led by its first shot."""
    first = result.outcomes[outcome.shots[0].name] if outcome.shots else outcome
    actor = (outcome if first.actor.is_fired else first).actor
    matrix, _ = actor.start_pose(result.state.view)
    sketch = Sketch(
        matrix[:, 3], world_axis(matrix, actor.nose), signature, fingerprint, result.meters, result.clock
    )
    origin, nose, reach = sketch.origin, sketch.nose, body.reach
    gaze = outcome.get(Gaze)
    if gaze and (gun := outcome.get(Reach)):  # A gun on bones may be far from its object.
        origin, nose, reach = gaze.origins[0], gaze.axes[0, :, 1], gun.distance
    if coverage := outcome.get(Coverage):
        sketch.frustum = Frustum(result.tracks[actor.name], result.outputs[actor.name].frames, coverage)
    if not actor.law.afterward:
        sketch.lines[Ink.NOSE].append(_arrow(origin, nose, max(_NOSE_REACHES * reach, _SHORTEST_NOSE)))
    stages = first.get(PhaseOutcomes) or [first]
    sketch.apex = None if first.actor.is_fired else stages[0].get(Apex)
    sketch.cone = Cone(gaze, result.clock.frame(gaze.since)) if gaze else None
    has_path = actor.name in result.tracks and not result.tracks[actor.name].turns_only
    if has_path:
        _trace_phases(sketch, result.outcomes[actor.name], result, Ink.PATH)
        _tick(sketch, result.tracks[actor.name], result.clock)
    if act := result.state.acts.get(actor.name):
        sketch.sight = SightLine(act.sights) if act.sights else None
        if act.footprints is not None:
            outlines = np.stack([act.footprints, np.roll(act.footprints, 1, axis=1)], axis=2)
            sketch.lines[Ink.FOOTPRINT].append(outlines.reshape(-1, 2, 3))
    if has_path and actor.name in result.offset_nodes:
        sketch.lines[Ink.PLAN].append(segments(result.outputs[actor.name].values[LOCATION])[::2])
    for stage in stages:
        sketch.lines[Ink.WAY] += map(segments, stage.get(PlannedPaths) or ())
        for mark, time, point in stage.get(Waypoints) or ():
            sketch.labels.append(Label(point, f"{wording.frame(result.clock.frame(time))}: {mark}", Ink.MARK))
    for other, time, point in next(filter(None, (stage.get(Halts) for stage in stages)), ()):
        frame = round(result.clock.frame(time))
        sketch.labels.append(Label(point, f"{frame}: waits for {other}", Ink.OUTLINE))
    return sketch


def _hand_out_warnings(made: dict[str, Sketch], result: SimResult) -> None:
    """One about a turret's barrel or ammo goes to the turret, and one about a victim to what destroys it."""
    for notice in result.warnings:
        users = (
            name
            for name in made
            if notice.subject in result.partners[name]
            or any(notice.subject in phase.needs.references for phase in result.state.actors[name].phases)
        )
        for name in [notice.subject] if notice.subject in made else users:
            made[name].warnings.append(Reason.of_warning(notice, result.meters))


def _describe(sketch: Sketch, name: str, result: SimResult) -> None:
    meters = result.meters
    sketch.words += wording.summary(name, sketch.events, result) or [wording.uneventful(name, result)]
    for fact in result.outcomes[name].facts:
        sketch.remedy = Reason.of_fact(Notice(name, fact, result.outcomes[name].cue), meters)
        sketch.words.append(sketch.remedy.text)
    if misses := [event for event in sketch.events if event.is_unmeant_miss]:
        cause = commonest([event.cause for event in misses if event.cause])
        event = next(event for event in misses if event.cause == cause)
        sketch.remedy, sketch.misses = Reason.of_miss(event, result), result.model(event.object) == name


def _trace_phases(sketch: Sketch, outcome: Outcome, result: SimResult, first: Ink) -> None:
    """An actor's path, with each phase in its own shade."""
    track = result.tracks[outcome.actor.name]
    if outcome.get(Coverage):  # A camera leaves the user's place by a cut, which is no part of its path.
        track = Track(track.key_frames[1:], track.key_locations[1:], track.key_rotations[1:])
    phases = phases_of(outcome)
    starts = result.clock.frames(np.array([phase.start for phase in phases[1:]]))
    middles = (track.key_frames[1:] + track.key_frames[:-1]) / 2
    for phase, part in zip(
        phases, np.split(segments(track.key_locations), middles.searchsorted(starts)), strict=True
    ):
        sketch.lines[phase_ink(phase.cue, first)].append(part)


def _tick(sketch: Sketch, track: Track, clock: TimeMap) -> None:
    """A tick on the path for each quarter of a second."""
    path = segments(track.key_locations)
    unscaled = clock.to_unscaled(track.key_frames)
    due = np.arange(math.ceil(unscaled[0]), unscaled[-1], max(round(clock.fps / 4), 1))
    ticks = path[np.unique(unscaled.searchsorted(due + INSTANT) - 1).clip(max=len(path) - 1)]
    size = min(np.ptp(track.key_locations, axis=0).max() / _TICKS_ACROSS, _LONGEST_TICK)
    sketch.lines[Ink.TICK].append(
        np.stack([ticks[:, 0], ticks[:, 0] + normalize(ticks[:, 1] - ticks[:, 0]) * size], axis=1)
    )


def _mark(sketch: Sketch, event: SimEvent, result: SimResult, body: Body) -> None:
    frame = result.clock.frame(event.time)
    when, lines = wording.frame(frame), sketch.lines
    is_minor = event.kind in _MINOR and len(sketch.labels) >= _FEW_LABELS
    if event.kind is EventKind.MISS:
        is_shot = result.owner(event.object) != event.object
        ink = Ink.MISS if event.is_unmeant_miss else Ink.PLAN
        if not (is_shot and frame >= result.clock.last):  # Such a shot is only still on its way.
            sketch.lines[ink].append(np.array([[event.point, event.toward]]))
        if not is_shot:
            sketch.labels.append(Label(event.point, f"{when}: {wording.gap(event, result.meters)}", ink))
    elif event.kind is EventKind.CUE:
        if result.owner(event.object) == event.object:
            sketch.labels.append(Label(event.point, f"{when}: cue {event.cue}", phase_ink(event.cue)))
    elif event.kind is EventKind.HIT:
        lines = defaultdict(list)
        sketch.hits.append(Hit(event.other or "", frame, event.point, lines))
    elif event.kind not in _UNLABELED and not is_minor:
        sketch.labels.append(
            Label(event.point, f"{when}: {wording.phrase(event, result.meters)}", Ink.CONTACT)
        )
    if event.kind is EventKind.BLOCKED and event.toward is not None:
        sketch.lines[Ink.MISS].append(np.array([[event.point, event.toward]]))
    if event.normal is not None:
        lines[Ink.CONTACT].append(
            _arrow(event.point, event.normal, max(_NORMAL_REACHES * body.reach, _SHORTEST_NORMAL))
        )
    if (event.normal is not None or event.kind is EventKind.REST) and not is_minor:
        (location,), (rotation,) = result.tracks[event.object].at(np.array([frame]))
        lines[Ink.OUTLINE] += (
            _globe(location + rotate(rotation, body.middle), body.radius)
            if body.radius
            else [location + rotate(rotation, _edges(body))]
        )
