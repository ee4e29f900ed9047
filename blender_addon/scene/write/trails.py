"""A trail as one object: a mesh of samples along each path, and nodes that lay tubes over the recent ones.

The samples are evenly spaced in time, so the nodes find one by arithmetic. An edge holds each span.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple, cast

import bpy
import numpy as np

from ...motion.numeric.vectors import Array, expand, length, smoothstep
from ...motion.run.result import SimResult
from ...motion.run.trails import TICKS, Tails, tails, wakes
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
_EASE = 1.5  # Frames in which smoke thickens at either end of a path, so that it is not cut off square.
_CRAWL = 0.25  # Widths a frame. Below this speed smoke thins, or it would pile up as a disk.
_FAR = 1e3  # Widths. The distance to a body that has stopped, at which no flame is left.


class _Tube(NamedTuple):
    """All that the nodes of a trail depend on."""

    frames: float
    width: float
    material: Any
    stretch: float


def write(
    index: SceneIndex, result: SimResult, factory: ObjectFactory, transaction: Transaction
) -> Work[None]:
    for owner, model, trail, actors in wakes(result):
        name, own = (
            f"{index.objects[owner].name} Trail",
            cast(Any, record(index.objects[model])).trail_material,
        )
        material = own or transaction.once(_smoke, smoke.NAME)
        data = transaction.new(bpy.data.meshes.new(name), name)
        for attribute, domain, values in _samples(data, tails(result, actors), trail.width):
            store(data, attribute, domain, values)
            yield None
        tube = _Tube(trail.seconds * result.state.clock.fps, trail.width, material, stretch(index.scene))
        obj = factory.player(name, index.objects[owner], "Effects", data, transaction.once(_nodes, tube))
        # The object's own slot wins over the nodes', so the Material tab works as on any mesh.
        data.materials.append(None)
        obj.material_slots[0].link = "OBJECT"
        obj.material_slots[0].material, obj.color = material, (*trail.color, 1)
        if not own:
            factory.keep(index.objects[owner], "Effects", material)
            factory.see_through()


def _smoke(name: str, transaction: Transaction) -> Any:
    """All trails share it, and it lasts from bake to bake with whatever the user has done to it."""
    if material := bpy.data.materials.get(cast(Any, (name, None))):
        return material
    material = transaction.new(smoke.smoke(), name)
    for node in material.node_tree.nodes:
        if node.type == "GROUP":
            transaction.new(node.node_tree)
            material.playbake.made.add().block = node.node_tree
    material.playbake.digest = digest(material)
    return material


def _samples(data: Any, paths: Tails, width: float) -> Iterator[tuple[str, str, Array]]:
    """Within a tick, a tail is at the sample's `position` plus so much of its `step`."""
    first, last = np.floor(paths.since * TICKS), np.ceil(paths.until * TICKS)
    rows, numbers = expand(counts := (last - first).astype(int) + 1)
    starts, ticks = np.cumsum(counts) - counts, first[rows] + numbers
    data.vertices.add(len(rows) + 1)  # One to spare, so that the last edge has two ends.
    data.edges.add(len(counts))
    data.edges.foreach_set("vertices", np.column_stack([starts, starts + 1]).astype(np.int32).ravel())
    yield "span", "EDGE", np.column_stack([paths.since * TICKS, paths.until * TICKS, starts - first])

    rows, ticks = np.append(rows, rows[-1]), np.append(ticks, ticks[-1])
    since, until = paths.since[rows], paths.until[rows]
    frames = np.clip(ticks / TICKS, since, until)
    points, thrust = paths.at(rows, frames)
    steps = np.zeros_like(points)
    steps[:-1] = np.diff(points, axis=0) / np.maximum(np.diff(frames) * TICKS, TINY)[:, None]
    steps[starts + counts - 1] = 0
    yield "position", "POINT", points - steps * (frames * TICKS - ticks)[:, None]
    yield "step", "POINT", steps
    yield "thrust", "POINT", thrust

    if paths.has_motor:
        lit = np.minimum.reduceat(np.where(thrust > 0, frames, np.inf), starts)
        since = lit[rows]
    density = smoothstep(np.minimum(frames - since, until - frames) / _EASE)
    yield "density", "POINT", density * np.minimum(length(steps) * TICKS / (_CRAWL * width), 1)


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
