"""A trail as one object: a mesh of samples along each path, and nodes that lay tubes over the recent ones.

The samples are evenly spaced on the timeline, so the nodes find one by arithmetic. An edge holds each span.
Under a Time Scale, the first vertices also hold a table of the unscaled frame on each frame.
"""

import math
from functools import partial
from typing import Any, NamedTuple, cast

import bpy
import numpy as np

from ...motion.core.cues import WRECK
from ...motion.core.dressing import Color
from ...motion.core.gravity import Gravity
from ...motion.core.time_map import Clock
from ...motion.finishing.result import SimResult
from ...motion.finishing.trails import TICKS, Tails, TrailSource, tails, trail_sources
from ...motion.numeric.vectors import Array, cross, expand, length, normalize, perpendicular, smoothstep
from ...motion.tolerances import TINY
from ...motion.work import Work, finish
from ..generated import nodes
from ..generated.inventory import Identity, Role, made_with, role_of
from ..looks import smoke
from ..looks.tubes import Tube, nodes_for
from ..records import is_generated, record
from ..survey.index import SceneIndex
from ..transaction import Transaction
from . import players
from .factory import ObjectFactory
from .instances import store

_AT_ONCE = 200  # Paths that are sampled between two pauses.
_EASE = (
    1.5  # Unscaled frames in which smoke thickens at either end of a path, so that it is not cut off square.
)
_CRAWL = 0.25  # Widths a frame. Below this speed smoke thins, or it would pile up as a disk.
_PLUME = 18.0  # Widths by which the smoke of a wreck rises in its life.
_WIND = 0.2  # How far it drifts to one side as it does, by its height.
_SWAY = 0.035  # How far each of two waves takes it aside, likewise.
_SWAYS = np.array([0.11, 0.27, 0.13, 0.23])  # The rates of those waves along two axes, in radians a frame.


class _Block(NamedTuple):
    """The samples of a batch of paths."""

    spans: Array
    """A row for each path: its first and last tick."""
    counts: Array
    attributes: dict[str, Array]


def write(index: SceneIndex, result: SimResult, factory: ObjectFactory) -> Work[None]:
    transaction = factory.transaction
    clock = result.clock
    for source in trail_sources(result):
        owner = index.objects[source.owner]
        trail = source.trail
        settings: Any = record(index.objects[source.model])
        chosen = (
            None
            if source.is_smoke
            else (settings.cues[source.cue - 1] if source.cue else settings).trail_material
        )
        label = _label(source, result)
        name = f"{owner.name} {Role.TRAIL} {label}".strip()
        blocks = []
        for first in range(0, len(source.spans), _AT_ONCE):
            paths = tails(result, source, source.spans[first : first + _AT_ONCE])
            rise = _rise(source, result) if source.is_smoke else None
            blocks.append(_samples(paths, trail.width, rise, clock))
            yield None
        table = _unscaled_frames(clock, trail.seconds)
        obj = factory.obtain(Identity(owner, Role.TRAIL, label), name, partial(_mesh, name, transaction))
        data = obj.data
        if data.library or data.override_library:
            data = _mesh(name, transaction)
        if transaction.is_new(data):
            yield from _fill(data, blocks, table)
        else:
            transaction.on_success(_refill, data, blocks, table)
        material = chosen or _smoke_of(obj) or transaction.once(_smoke, index.scene)
        life = clock.frame_count(trail.seconds)
        first = clock.first if len(table) else 0
        tube = Tube(life, trail.width, material, clock.stretch, source.is_smoke, first, len(table))
        group = transaction.once(nodes_for, (players.group_of(obj), tube))
        players.play(obj, data, group, factory, [] if chosen else [material], nodes.is_stamped(material))
        factory.change(obj, _dress, material, chosen, trail.color)


def _unscaled_frames(clock: Clock, seconds: float) -> Array:
    """Returns a row for each frame until the last smoke has cleared, counted from 0 for 32 bits' sake."""
    if not clock.scale:
        return np.zeros(0)
    last = min(math.ceil(clock.frame(clock.end + seconds)), clock.beyond)
    unscaled = clock.to_unscaled(np.arange(clock.first, last + 2.0))
    return unscaled - unscaled[0]


def _label(source: TrailSource, result: SimResult) -> str:
    """Returns what tells a trail from its owner's others. The first has no label."""
    firsts = {source.owner, *(shot.name for shot in result.outcomes[source.owner].actor.needs.projectiles)}
    is_own = source.model == source.owner and not result.is_model(source.owner)
    words = [source.model] if source.model not in firsts or (source.cue and not is_own) else []
    return " ".join(
        [*words, *(["Smoke"] if source.is_smoke else [f"Cue {source.cue}"] if source.cue else [])]
    )


def _rise(source: TrailSource, result: SimResult) -> Array:
    """Returns how far, and which way, a wreck's smoke has risen by the end of its life."""
    actor, *_ = source.spans[0]
    time = np.array([source.spans[0].until])
    (place,) = tails(result, source, source.spans[:1]).points[-1:]
    planets = next((phase for phase in actor.phases if phase.cue == WRECK), actor)
    (up,) = Gravity([planets], result.state.view).at(place[None], time).ups(place[None], time)
    return up * _PLUME * source.trail.width


def _mesh(name: str, transaction: Transaction) -> Any:
    return transaction.new(bpy.data.meshes.new(name), name)


def _dress(obj: Any, material: Any, chosen: Any, color: Color) -> None:
    """Sets a trail's material and color. One that the user set on it stays until its setting changes."""
    entry = obj.playbake
    if not obj.material_slots:
        obj.data.materials.append(None)
    slot = obj.material_slots[0]
    if entry.trail_material != chosen or not slot.material:
        if slot.material and slot.material.users == 1 and not nodes.is_stamped(slot.material):
            slot.material.use_fake_user = True
        # The object's own slot wins over the nodes', so the Material tab works as on any mesh.
        slot.link = "OBJECT"
        slot.material = material
        entry.trail_material = chosen
    if not entry.is_property_set("trail_color") or entry.trail_color[:] != color:
        obj.color = *color, 1
        entry.trail_color = color


def _smoke_of(obj: Any) -> Any:
    """Returns the smoke material that the last bake gave a trail, or `None`."""
    return next((block for block in made_with(obj) if isinstance(block, bpy.types.Material)), None)


def _smoke(scene: Any, transaction: Transaction) -> Any:
    """Returns the smoke material that all trails share. It lasts from bake to bake, with the user's edits."""
    trails = (obj for obj in scene.objects if is_generated(obj) and role_of(obj) == Role.TRAIL)
    entry = record(scene)
    known = entry and entry.smoke, *map(_smoke_of, trails)
    if material := next(filter(None, known), None) or bpy.data.materials.get(cast(Any, (smoke.NAME, None))):
        return material
    material = transaction.new(smoke.smoke(), smoke.NAME)
    (group,) = (node.node_tree for node in material.node_tree.nodes if node.type == "GROUP")
    material.playbake.group = transaction.new(group)
    nodes.stamp(material)
    return material


def _refill(data: Any, blocks: list[_Block], table: Array) -> None:
    data.clear_geometry()
    finish(_fill(data, blocks, table))
    data.update()


def _samples(paths: Tails, width: float, rise: Array | None, clock: Clock) -> _Block:
    """Samples paths on each tick. Between ticks, a tail is at `position` plus a fraction of `step`."""
    first = np.floor(paths.since * TICKS)
    counts = (np.floor(paths.until * TICKS) - first).astype(int) + 2
    ends = np.cumsum(counts)
    rows, numbers = expand(counts)
    ticks = first[rows] + numbers
    since = paths.since[rows]
    until = paths.until[rows]
    frames = np.clip(ticks / TICKS, since, until)
    points, thrust = paths.at(rows, frames)
    steps = np.zeros_like(points)
    steps[:-1] = np.diff(points, axis=0) / np.maximum(np.diff(frames) * TICKS, TINY)[:, None]
    steps[ends - 1] = 0
    if paths.has_motor:
        since = np.minimum.reduceat(np.where(thrust > 0, frames, np.inf), ends - counts)[rows]
    unscaled = clock.to_unscaled(frames)
    elapsed = unscaled - clock.to_unscaled(since)
    density = smoothstep(np.minimum(elapsed, clock.to_unscaled(until) - unscaled) / _EASE)
    speeds = np.append(length(np.diff(points, axis=0)) / np.maximum(np.diff(unscaled), TINY), 0)
    speeds[ends - 1] = 0
    attributes = {
        "position": points - steps * (frames * TICKS - ticks)[:, None],
        "step": steps,
        "thrust": thrust,
        "density": density * np.minimum(speeds / (_CRAWL * width), 1),
    }
    if rise is not None:
        # Each puff drifts its own way, so that the column is seen to billow upward.
        side = perpendicular(normalize(rise))
        sway = np.sin(elapsed[:, None] * _SWAYS + rows[:, None] + np.arange(4)).reshape(-1, 2, 2).sum(axis=2)
        drift = (sway * _SWAY + (_WIND, 0)) @ np.array([side, cross(normalize(rise), side)])
        attributes |= {"rise": rise + drift * length(rise), "density": smoothstep(elapsed / _EASE)}
    return _Block(np.column_stack([paths.since, paths.until]) * TICKS, counts, attributes)


def _fill(data: Any, blocks: list[_Block], table: Array) -> Work[None]:
    """Fills a mesh. An edge's `span` is a path's first and last tick, and the offset from tick to vertex."""
    spans = np.concatenate([block.spans for block in blocks])
    counts = np.concatenate([block.counts for block in blocks])
    starts = np.cumsum(counts) - counts
    total = max(counts.sum(), len(table))
    data.vertices.add(total)
    data.edges.add(len(counts))
    data.edges.foreach_set("vertices", np.column_stack([starts, starts + 1]).astype(np.int32).ravel())
    store(data, "span", "EDGE", np.column_stack([spans, starts - np.floor(spans[:, 0])]))
    for name in blocks[0].attributes:
        values = np.concatenate([block.attributes[name] for block in blocks], dtype=np.float32)
        store(data, name, "POINT", _padded(values, total))
        yield None
    if len(table):
        store(data, "unscaled", "POINT", _padded(table, total))


def _padded(values: Array, count: int) -> Array:
    return values if len(values) == count else values.take(np.arange(count), axis=0, mode="clip")
