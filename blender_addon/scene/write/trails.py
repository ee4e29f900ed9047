"""A trail as one object: a mesh of samples along each path, and nodes that lay tubes over the recent ones.

The samples are evenly spaced in time, so the nodes find one by arithmetic. An edge holds each span.
"""

from typing import Any, NamedTuple, cast

import bpy
import numpy as np

from ...motion.numeric.vectors import Array, expand, length, smoothstep
from ...motion.run.result import SimResult
from ...motion.run.trails import TICKS, Tails, tails, trail_sources
from ...motion.tolerances import TINY
from ...motion.work import Work
from ..animation.original import stretch
from ..looks import smoke
from ..looks.nodes import GeometryTree, digest
from ..read.index import SceneIndex
from ..records import record
from ..transaction import Transaction
from .generated import ObjectFactory
from .instances import store

_VECTOR = "FLOAT_VECTOR"
_SIDES, _RINGS_A_FRAME, _FEWEST_RINGS, _MOST_RINGS = 8, 2, 16, 256
_AT_ONCE = 200  # Paths that are sampled between two pauses.
_EASE = 1.5  # Frames in which smoke thickens at either end of a path, so that it is not cut off square.
_CRAWL = 0.25  # Widths a frame. Below this speed smoke thins, or it would pile up as a disk.
_FAR = 1e3  # Widths. The distance to a body that has stopped, at which no flame is left.


class _Tube(NamedTuple):
    """All that the nodes of a trail depend on."""

    frames: float
    width: float
    material: Any
    stretch: float


class _Block(NamedTuple):
    """The samples of some paths."""

    spans: Array
    """A row for each path: its first and last tick."""
    counts: Array
    attributes: dict[str, Array]


def write(
    index: SceneIndex, result: SimResult, factory: ObjectFactory, transaction: Transaction
) -> Work[None]:
    for owner_name, model, trail, actors in trail_sources(result):
        owner, own = index.objects[owner_name], cast(Any, record(index.objects[model])).trail_material
        name, material = f"{owner.name} Trail", own or transaction.once(_smoke, smoke.NAME)
        data = transaction.new(bpy.data.meshes.new(name), name)
        blocks = []
        for first in range(0, len(actors), _AT_ONCE):
            blocks.append(_samples(tails(result, actors[first : first + _AT_ONCE]), trail.width))
            yield None
        yield from _fill(data, blocks)
        tube = _Tube(trail.seconds * result.state.clock.fps, trail.width, material, stretch(index.scene))
        obj = factory.player(name, owner, "Effects", data, transaction.once(_nodes, tube))
        # The object's own slot wins over the nodes', so the Material tab works as on any mesh.
        data.materials.append(None)
        obj.material_slots[0].link = "OBJECT"
        obj.material_slots[0].material, obj.color = material, (*trail.color, 1)
        if (entry := record(cast(bpy.types.Material, material))) and entry.digest:
            factory.keep(owner, "Effects", *([] if own else [material]))
            factory.see_through(owner)


def _smoke(name: str, transaction: Transaction) -> Any:
    """All trails share it, and it lasts from bake to bake with whatever the user has done to it."""
    if material := bpy.data.materials.get(cast(Any, (name, None))):
        return material
    material = transaction.new(smoke.smoke(), name)
    (group,) = (node.node_tree for node in material.node_tree.nodes if node.type == "GROUP")
    material.playbake.group, material.playbake.digest = transaction.new(group), digest(material)
    return material


def _samples(paths: Tails, width: float) -> _Block:
    """Within a tick, a tail is at the sample's `position` plus so much of its `step`."""
    first, last = np.floor(paths.since * TICKS), np.floor(paths.until * TICKS) + 1
    rows, numbers = expand(counts := (last - first).astype(int) + 1)
    ticks, since, until = first[rows] + numbers, paths.since[rows], paths.until[rows]
    frames = np.clip(ticks / TICKS, since, until)
    points, thrust = paths.at(rows, frames)
    steps = np.zeros_like(points)
    steps[:-1] = np.diff(points, axis=0) / np.maximum(np.diff(frames) * TICKS, TINY)[:, None]
    steps[(ends := np.cumsum(counts)) - 1] = 0
    if paths.has_motor:
        since = np.minimum.reduceat(np.where(thrust > 0, frames, np.inf), ends - counts)[rows]
    density = smoothstep(np.minimum(frames - since, until - frames) / _EASE)
    attributes = {
        "position": points - steps * (frames * TICKS - ticks)[:, None],
        "step": steps,
        "thrust": thrust,
        "density": density * np.minimum(length(steps) * TICKS / (_CRAWL * width), 1),
    }
    return _Block(np.column_stack([paths.since, paths.until]) * TICKS, counts, attributes)


def _fill(data: Any, blocks: list[_Block]) -> Work[None]:
    """An edge's `span` also has what to add to a tick to get its sample's row."""
    spans, counts = np.concatenate([b.spans for b in blocks]), np.concatenate([b.counts for b in blocks])
    starts = np.cumsum(counts) - counts
    data.vertices.add(counts.sum())
    data.edges.add(len(counts))
    data.edges.foreach_set("vertices", np.column_stack([starts, starts + 1]).astype(np.int32).ravel())
    store(data, "span", "EDGE", np.column_stack([spans, starts - np.floor(spans[:, 0])]))
    for name in blocks[0].attributes:
        store(
            data, name, "POINT", np.concatenate([each.attributes[name] for each in blocks], dtype=np.float32)
        )
        yield None


def _nodes(tube: _Tube, transaction: Transaction) -> Any:
    """A tube keeps its rings, and comes and goes between frames, since motion blur needs the same points."""
    tree = GeometryTree("Playbake Trail")
    transaction.new(tree.group, "Playbake Trail")
    gaps = int(np.clip(round(tube.frames * _RINGS_A_FRAME), _FEWEST_RINGS, _MOST_RINGS))
    frame, life, index = tree.now() / tube.stretch, tube.frames * TICKS, tree.add("GeometryNodeInputIndex")
    now, opens = frame * TICKS, (tree.math("FLOOR", frame + 0.499) - 0.5) * TICKS

    count = tree.outputs("GeometryNodeAttributeDomainSize", tree.geometry)["Edge Count"]
    points = tree.add("GeometryNodePoints", count, tree.stored("span", _VECTOR, index, "EDGE"), 1.0)
    since, until, offset = (place := tree.add("GeometryNodeInputPosition")).parts()
    shows = tree.math("LESS_THAN", since, opens + TICKS) * tree.math("GREATER_THAN", until, opens - life)
    points, ring = tree.outputs("GeometryNodeDuplicateElements", points, shows, gaps + 1).values()

    then = tree.add("ShaderNodeClamp", now - ring * (life / gaps), since, until)
    row = tree.math("FLOOR", then) + offset
    center = tree.stored("position", _VECTOR, row) + tree.stored("step", _VECTOR, row) * tree.math(
        "FRACT", then
    )
    beyond = tree.math("GREATER_THAN", now, until + TICKS / 2) * _FAR
    plume = tree.add("ShaderNodeCombineXYZ", tree.stored("density", "FLOAT", row), beyond, tube.width)
    for name, kind, field in (
        ("age", "FLOAT", tree.add("ShaderNodeMapRange", then, now, now - life)),
        ("thrust", "FLOAT", tree.stored("thrust", "FLOAT", row)),
        ("plume", _VECTOR, plume),
    ):
        points = tree.store(points, name, kind, field)
    points = tree.add("GeometryNodeSetPosition", points, None, center)
    curves = tree.add("GeometryNodePointsToCurves", points, tree.math("FLOOR", (index + 0.5) / (gaps + 1)))

    distance = tree.outputs("GeometryNodeSplineParameter")["Length"]
    further = tree.math(
        "MULTIPLY_ADD",
        tree.add("ShaderNodeCombineXYZ", 0, distance, 0),
        1 / tube.width,
        tree.attribute("plume", _VECTOR),
    )
    for name, field in (
        ("plume", further),
        ("center", place),
        ("tangent", tree.add("GeometryNodeInputTangent")),
    ):
        curves = tree.store(curves, name, _VECTOR, field)
    profile = tree.add("GeometryNodeCurvePrimitiveCircle", _SIDES, tube.width / 2)
    mesh = tree.add("GeometryNodeCurveToMesh", curves, profile)
    return tree.finish(tree.add("GeometryNodeSetMaterial", mesh, None, tube.material))
