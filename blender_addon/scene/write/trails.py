"""A trail as one object: a mesh of samples along each path, and nodes that lay tubes over the recent ones.

The samples are evenly spaced on the timeline, so the nodes find one by arithmetic. An edge holds each span.
Under a Time Scale, the first vertices also hold a table of the unscaled frame on each frame.
"""

import math
from collections.abc import Iterator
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
from ..looks.nodes import GeometryTree, Wire
from ..records import is_generated, record
from ..survey.index import SceneIndex
from ..transaction import Transaction
from . import players
from .factory import ObjectFactory
from .instances import store

_VECTOR = "FLOAT_VECTOR"
_RECIPES = "trail", "rising trail"
_SET_MATERIAL = "Set Material"
_ROWS = "Scaled Frames"
_SIDES = 8  # Vertices in each ring of a tube.
_RINGS_A_FRAME = 2
_RING_LIMITS = 16, 256  # Rings in a tube: enough to bend smoothly, and few enough to play quickly.
_AT_ONCE = 200  # Paths that are sampled between two pauses.
_EASE = (
    1.5  # Unscaled frames in which smoke thickens at either end of a path, so that it is not cut off square.
)
_CRAWL = 0.25  # Widths a frame. Below this speed smoke thins, or it would pile up as a disk.
_PLUME = 18.0  # Widths by which the smoke of a wreck rises in its life.
_WIND = 0.2  # How far it drifts to one side as it does, by its height.
_SWAY = 0.035  # How far each of two waves takes it aside, likewise.
_SWAYS = np.array([0.11, 0.27, 0.13, 0.23])  # The rates of those waves along two axes, in radians a frame.
_FAR = 1e3  # Widths. The distance to a body that has stopped, at which no flame is left.


class _Tube(NamedTuple):
    """The settings that the nodes of a trail depend on."""

    frames: float
    """The trail's life, in unscaled frames."""
    width: float
    material: Any
    stretch: float
    rises: bool
    first: int
    rows: int
    """The table of unscaled frames has this many rows from the frame `first`, or none at normal speed."""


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
        tube = _Tube(life, trail.width, material, clock.stretch, source.is_smoke, first, len(table))
        group = transaction.once(_group, (players.group_of(obj), tube))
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


def _group(key: tuple[Any, _Tube], transaction: Transaction) -> Any:
    """Returns the nodes for a tube: the last bake's if they fit, a copy if they are edited, or new ones."""
    old, tube = key
    if not (old and old.playbake.recipe == _RECIPES[tube.rises]):
        return transaction.once(_nodes, tube)
    if tube.rows and _ROWS not in old.nodes:  # Nodes from format 2 know no Time Scale.
        if nodes.is_edited(old):
            transaction.set(old, "use_fake_user", True)
        return transaction.once(_nodes, tube)
    if all(_is_set(socket, value) for socket, value in _inputs(old, tube)):
        return old
    if not nodes.is_edited(old):
        return transaction.once(_nodes, tube)
    group = transaction.copy(old, old.name)
    for socket, value in _inputs(group, tube):
        socket.default_value = value
    transaction.on_success(transaction.release, old)
    return group


def _inputs(group: Any, tube: _Tube) -> Iterator[tuple[Any, Any]]:
    """Yields the sockets of a trail's nodes that follow its settings, each with its value."""
    for name, value in _values(tube).items():
        if node := group.nodes.get(name):
            yield node.outputs[0], value
    if node := group.nodes.get(_SET_MATERIAL):
        yield node.inputs["Material"], tube.material


def _values(tube: _Tube) -> dict[str, float]:
    gaps = int(np.clip(round(tube.frames * _RINGS_A_FRAME), *_RING_LIMITS))
    shape = {"Frames": tube.frames, "Width": tube.width, "Stretch": tube.stretch, "Gaps": gaps}
    return shape | {"First Frame": tube.first, _ROWS: tube.rows}


def _is_set(socket: Any, value: Any) -> bool:
    return bool(socket.default_value == (value if socket.type == "MATERIAL" else np.float32(value)))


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


class _Aging:
    """Nodes that tell on which tick the smoke of some age was laid."""

    def __init__(self, tree: GeometryTree, first: Wire, rows: Wire) -> None:
        self._tree = tree
        self._first = first
        self._rows = rows
        # The length along this curve is the unscaled frame, so sampling it by length reverses the table.
        self._row = tree.add("GeometryNodeInputIndex")
        place = tree.add("ShaderNodeCombineXYZ", tree.stored("unscaled", "FLOAT", self._row), 0, 0)
        self._ruler = tree.add("GeometryNodePointsToCurves", tree.add("GeometryNodePoints", rows, place))

    def unscaled(self, tick: Wire) -> Wire:
        tree = self._tree
        place = tick / TICKS - self._first
        row = tree.add("ShaderNodeClamp", tree.math("FLOOR", place), 0, self._rows - 2)
        before, after = (tree.stored("unscaled", "FLOAT", each) for each in (row, row + 1))
        return self._if_scaled(before + (after - before) * (place - row), tick / TICKS)

    def before(self, tick: Wire, age: Wire) -> Wire:
        """Returns the tick that is some unscaled frames before another."""
        tree = self._tree
        inputs = {"Curves": self._ruler, "Value": self._row + 0.0, "Length": self.unscaled(tick) - age}
        row = tree.add("GeometryNodeSampleCurve", inputs, mode="LENGTH", data_type="FLOAT")
        # Where time stands still, the ruler cannot tell the present from any other frame.
        scaled = tree.add("GeometryNodeSwitch", age, tick, (row + self._first) * TICKS, input_type="FLOAT")
        return self._if_scaled(scaled, tick - age * TICKS)

    def _if_scaled(self, scaled: Wire, plain: Wire) -> Wire:
        return self._tree.add("GeometryNodeSwitch", self._rows, plain, scaled, input_type="FLOAT")


def _nodes(tube: _Tube, transaction: Transaction) -> Any:
    """Builds a trail's node group.

    A tube keeps its rings, and comes and goes between frames, since motion blur needs the same points.
    """
    tree = GeometryTree("Playbake Trail")
    transaction.new(tree.group, "Playbake Trail")
    life, width, stretch, gaps, *table = (tree.value(name, value) for name, value in _values(tube).items())
    aging = _Aging(tree, *table)
    frame = tree.now() / stretch
    index = tree.add("GeometryNodeInputIndex")
    now = frame * TICKS
    opens = (tree.math("FLOOR", frame + 0.499) - 0.5) * TICKS  # The earliest tick that a shutter sees.

    # Make a point for each ring of each path that shows.
    count = tree.outputs("GeometryNodeAttributeDomainSize", tree.geometry)["Edge Count"]
    points = tree.add("GeometryNodePoints", count, tree.stored("span", _VECTOR, index, "EDGE"), 1.0)
    place = tree.add("GeometryNodeInputPosition")
    since, until, offset = place.xyz()
    oldest = aging.before(opens, life)
    shows = tree.math("LESS_THAN", since, opens + TICKS) * tree.math("GREATER_THAN", until, oldest)
    points, ring = tree.outputs("GeometryNodeDuplicateElements", points, shows, gaps + 1).values()

    # Put each ring where the tail was at an earlier tick.
    then = tree.add("ShaderNodeClamp", aging.before(now, ring * (life / gaps)), since, until)
    row = tree.math("FLOOR", then) + offset
    center = tree.stored("position", _VECTOR, row) + tree.stored("step", _VECTOR, row) * tree.math(
        "FRACT", then
    )
    age = tree.add("ShaderNodeMapRange", aging.unscaled(now) - aging.unscaled(then), 0, life)
    if tube.rises:
        center += tree.stored("rise", _VECTOR, row) * age
    beyond = tree.math("GREATER_THAN", now, until + TICKS / 2) * _FAR
    plume = tree.add("ShaderNodeCombineXYZ", tree.stored("density", "FLOAT", row), beyond, width)
    for name, kind, field in (
        ("age", "FLOAT", age),
        ("thrust", "FLOAT", tree.stored("thrust", "FLOAT", row)),
        ("plume", _VECTOR, plume),
    ):
        points = tree.store(points, name, kind, field)
    points = tree.add("GeometryNodeSetPosition", points, None, center)
    curves = tree.add("GeometryNodePointsToCurves", points, tree.math("FLOOR", (index + 0.5) / (gaps + 1)))

    # Store what the material needs, and sweep a circle along each curve.
    distance = tree.outputs("GeometryNodeSplineParameter")["Length"]
    further = tree.math(
        "MULTIPLY_ADD",
        tree.add("ShaderNodeCombineXYZ", 0, distance, 0),
        tree.math("DIVIDE", 1, width),
        tree.attribute("plume", _VECTOR),
    )
    for name, field in (
        ("plume", further),
        ("center", place),
        ("tangent", tree.add("GeometryNodeInputTangent")),
    ):
        curves = tree.store(curves, name, _VECTOR, field)
    profile = tree.add("GeometryNodeCurvePrimitiveCircle", _SIDES, width / 2)
    mesh = tree.add("GeometryNodeCurveToMesh", curves, profile)
    group = tree.finish(tree.add("GeometryNodeSetMaterial", mesh, None, tube.material, name=_SET_MATERIAL))
    group.playbake.recipe = _RECIPES[tube.rises]
    nodes.stamp(group)
    return group
