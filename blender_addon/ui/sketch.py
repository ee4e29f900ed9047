"""What the viewport and the panel show of one object, as data."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from .. import wording
from ..motion.collision.body import Body
from ..motion.core.actor import Role
from ..motion.core.track import Event, Track
from ..motion.errors import Notice
from ..motion.numeric.quaternions import basis, rotate, world_axis
from ..motion.numeric.vectors import UP, Array, length, normalize
from ..motion.run.result import Result
from ..motion.run.signature import signatures
from ..motion.turret.sight import Watch
from ..scene.read.geometry import hull

_AROUND = np.linspace(0, math.tau, 49)
_RING = np.column_stack([np.cos(_AROUND), np.zeros_like(_AROUND), np.sin(_AROUND)])
_MOST_EDGES = 400  # Of one outline. More would hide the contact.


class Ink(Enum):
    """A kind of line: its color, and its width in pixels at an interface scale of 1."""

    PATH = (0.2, 0.8, 1.0), 2.0
    SHOT = (0.5, 0.7, 1.0), 1.0
    TICK = (0.8, 0.95, 1.0), 4.5
    NOSE = (1.0, 1.0, 1.0), 2.0
    CONTACT = (1.0, 0.55, 0.1), 2.5
    OUTLINE = (1.0, 0.7, 0.35), 1.2
    MISS = (1.0, 0.3, 0.75), 2.5
    RANGE = (1.0, 0.15, 0.1), 1.5
    CONE = (1.0, 0.9, 0.1), 1.5
    SEEN = (0.2, 1.0, 0.3), 2.5
    UNSEEN = (1.0, 0.3, 0.25), 2.0


class Label(NamedTuple):
    point: Array
    text: str
    ink: Ink


@dataclass(eq=False)
class Sketch:
    """`lines` are arrays of segments (N, 2, 3). `origin` and `nose` are those of the start pose."""

    origin: Array
    nose: Array
    signature: list[float]
    lines: dict[Ink, list[Array]] = field(default_factory=lambda: defaultdict(list))
    labels: list[Label] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)
    words: list[str] = field(default_factory=list)
    view: "View | None" = None
    misses: bool = False


@dataclass(frozen=True, eq=False)
class View:
    """A turret's range, cone and line of sight, which follow the playhead."""

    watch: Watch
    range: float
    fov: float

    def row(self, frame: float) -> int:
        return int(np.clip(round(frame - self.watch.frames[0]), 0, len(self.watch.frames) - 1))

    def lines(self, frame: float) -> dict[Ink, list[Array]]:
        watch, row = self.watch, self.row(frame)
        origin, axes = watch.origins[row], watch.views[row]
        rim = origin + self.range * (_RING * math.sin(self.fov / 2) + (0, math.cos(self.fov / 2), 0)) @ axes.T
        rays = np.stack([np.broadcast_to(origin, (8, 3)), rim[:-1:6]], axis=1)
        sight = np.array([[watch.muzzles[row], watch.looks[row]]])
        return {
            Ink.RANGE: _globe(origin, self.range),
            Ink.CONE: [_joined(rim), rays] if self.fov < math.tau - 1e-3 else [],
            Ink.SEEN if watch.clear[row] else Ink.UNSEEN: [sight] if watch.frames[0] <= frame else [],
        }


def _joined(points: Array) -> Array:
    return np.stack([points[:-1], points[1:]], axis=1)


def _globe(center: Array, radius: float) -> list[Array]:
    return [_joined(center + radius * np.roll(_RING, shift, axis=1)) for shift in range(3)]


def _arrow(start: Array, direction: Array, size: float) -> Array:
    tip = start + direction * size
    barbs = (
        tip
        + size
        * np.array([(0.1, -0.25, 0), (-0.1, -0.25, 0), (0, -0.25, 0.1), (0, -0.25, -0.1)])
        @ basis(direction, UP).T
    )
    return np.array([(end, tip) for end in (start, *barbs)])


@lru_cache(32)
def _edges(body: Body) -> Array:
    edges = hull(body.vertices)[1] if len(body.hull) > 2 else np.zeros((0, 2, 3))
    return edges[:: len(edges) // _MOST_EDGES + 1]


def sketches(result: Result) -> dict[str, Sketch]:
    """One for each actor. A turret's includes its shots."""
    arena, marks = result.arena, signatures(result)
    made: dict[str, Sketch] = {}
    assert arena
    bodies = {}
    for name, outcome in result.outcomes.items():
        actor, track = outcome.actor, result.tracks[name]
        matrix, _ = arena.start(actor)
        body = bodies[name] = arena.body(
            actor, actor.shape if actor.law.role is Role.FLIES else "CONVEX_HULL"
        )
        if actor.spawn:
            made[actor.spawn.turret].lines[Ink.SHOT].append(_joined(track.key_locations))
            continue
        sketch = made[name] = Sketch(matrix[:, 3], world_axis(matrix, actor.nose), marks[name])
        sketch.lines[Ink.NOSE].append(_arrow(sketch.origin, sketch.nose, max(1.6 * body.reach, 0.5)))
        if isinstance(outcome.state, Watch):
            sketch.view = View(outcome.state, actor.settings.range, actor.settings.fov)
        else:
            _trace(sketch, track, arena.clock.fps)

    for event in result.events:
        for name in {
            result.owner(event.object),
            result.owner(event.other) if event.kind == "DESTROY" and event.other else "",
        } & made.keys():
            made[name].events.append(event)
        if sketch_ := made.get(result.owner(event.object)):
            _mark(sketch_, event, result, bodies[event.object])
    for notice in result.warnings:
        loaders = (n for n in made if notice.object in (n, *arena.actors[n].settings.fittings()))
        for name in [notice.object] if notice.object in made else loaders:
            made[name].warnings.append(notice)
    for name, sketch in made.items():
        sketch.words += wording.summary(name, sketch.events) or [_uneventful(name, result)]
        sketch.words += result.outcomes[name].facts
    return made


def _trace(sketch: Sketch, track: Track, fps: float) -> None:
    """The path, with a tick each quarter of a second."""
    segments = _joined(track.key_locations)
    sketch.lines[Ink.PATH].append(segments)
    ticks = segments[(track.key_frames[:-1] - track.key_frames[0]) % max(round(fps / 4), 1) == 0]
    size = min(np.ptp(track.key_locations, axis=0).max() / 150, 0.25)
    sketch.lines[Ink.TICK].append(
        np.stack([ticks[:, 0], ticks[:, 0] + normalize(ticks[:, 1] - ticks[:, 0]) * size], axis=1)
    )


def _mark(sketch: Sketch, event: Event, result: Result, body: Body) -> None:
    assert event.point is not None
    when = wording.frame(event.frame)
    is_shot = result.owner(event.object) != event.object
    if event.kind == "MISS" and event.toward is not None and event.reason:
        assert result.arena
        if not (is_shot and event.frame >= result.arena.clock.last):  # Such a shot is only still on its way.
            sketch.lines[Ink.MISS].append(np.array([[event.point, event.toward]]))
        if not is_shot:
            sketch.misses = True
            sketch.labels.append(Label(event.point, f"{when}: {event.reason.split(':')[0]}", Ink.MISS))
    elif event.kind in {"HIT", "BOUNCE", "LAND", "BLOCKED", "ARRIVE", "DESTROY"}:
        sketch.labels.append(
            Label(
                event.point,
                f"{when}: {event.other if event.kind == 'HIT' else wording.phrase(event)}",
                Ink.CONTACT,
            )
        )
    if event.normal is not None:
        sketch.lines[Ink.CONTACT].append(_arrow(event.point, event.normal, max(1.5 * body.reach, 0.4)))
        (location,), (rotation,) = result.tracks[event.object].at(np.array([event.frame]))
        sketch.lines[Ink.OUTLINE] += (
            _globe(location, body.radius) if body.radius else [location + rotate(rotation, _edges(body))]
        )


def _uneventful(name: str, result: Result) -> str:
    assert result.arena
    track, role = result.tracks[name], result.outcomes[name].actor.law.role
    if role is Role.WATCHES:
        return "Sees nothing"
    far = result.arena.clock.about(float(length(np.diff(track.key_locations, axis=0)).sum()))
    vanishes = result.lifespans.get(name, (0, math.inf))[1]
    ending = f", and vanishes on frame {wording.frame(vanishes)}" if vanishes < math.inf else ""
    return f"Hits nothing in {far}{ending}" if role is Role.FLIES else f"Covers {far}{ending}"


def arrange(
    labels: Iterable[tuple[Sequence[float], str]], size: Callable[[str], Sequence[float]], gap: float
) -> list[tuple[float, float, str]]:
    """Where to write labels whose points are given in pixels, so that none overlap.

    Equal ones that are close together become one with a count, and one that has no room is left out.
    """
    clusters: dict[str, list[list[float]]] = defaultdict(list)
    for (x, y), text in labels:
        near = next(
            (c for c in clusters[text] if abs(c[0] - x) < 12 * gap and abs(c[1] - y) < 12 * gap), None
        )
        if near:
            near[2] += 1
        else:
            clusters[text].append([x, y, 1])
    placed, boxes = [], list[tuple[float, ...]]()
    for text, (x, y, count) in ((text, cluster) for text, each in clusters.items() for cluster in each):
        text = f"{text} (\N{MULTIPLICATION SIGN}{count})" if count > 1 else text
        width, height = size(text)
        left, bottom, right, top = x + gap, y + gap, x + 2 * gap + width, y + 2 * gap + height
        if not any(left < r and l < right and bottom < t and b < top for l, b, r, t in boxes):  # noqa: E741
            boxes.append((left, bottom, right, top))
            placed.append((left, bottom, text))
    return placed
