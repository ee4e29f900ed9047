"""A salvo as one object: a curve for each shot with a point for each key, and nodes that play those."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import bpy
import numpy as np
from mathutils import Matrix

from ...motion.core.output import LOCATION, ROTATION, THRUST, Output
from ...motion.core.time_map import TimeMap
from ...motion.numeric.quaternions import continuous, scale_shear
from ...motion.numeric.vectors import Array
from ...motion.work import Work
from ..generated import nodes
from ..generated.inventory import Identity, Role
from ..keying.keying import Window, scaled_span
from ..looks.nodes import GeometryTree, Wire
from ..transaction import Transaction
from . import players
from .generated import ObjectFactory

_FOREVER = 1e9  # Frames. Nodes make nothing of an infinite number.
_PLACE_DIGITS = 5  # Parts whose places agree so far need no other nodes.
_VECTOR, _TIMES = "FLOAT_VECTOR", "FunctionNodeMatrixMultiply"


class Flight(NamedTuple):
    output: Output
    lifespan: Window
    matrix: Array
    """At its launch."""


class Part(NamedTuple):
    obj: Any
    place: Matrix | None
    """In the model's space. Without it, the nodes look where it is on each frame."""
    hidden: Sequence[Sequence[float]] = ()
    """The spans in which it is keyed out of renders, in frames of the nodes' clock."""


def write(
    owner: Any, flights: Sequence[Flight], parts: Sequence[Part], clock: TimeMap, factory: ObjectFactory
) -> Work[None]:
    """Writes a salvo's object. Its nodes play in key time."""
    name, transaction = f"{owner.name} {Role.SALVO}", factory.transaction
    data = yield from _curves(name, flights, clock, transaction)
    obj = factory.obtain(Identity(owner, Role.SALVO), name, lambda: data)
    halvings = max(len(each.output.frames) for each in flights).bit_length()
    places = [
        (part.place and np.round(np.array(part.place), _PLACE_DIGITS).tolist(), part.hidden) for part in parts
    ]
    recipe = repr(["thrust" in data.attributes, places])
    group = players.group_of(obj)
    if not (group and _plays(group, recipe, halvings, parts)):
        group = player(name, data, halvings, parts, transaction)
        group.playbake.recipe = f"{halvings} {recipe}"
        nodes.stamp(group)
    players.play(obj, data, group, factory)


def _plays(group: Any, recipe: str, halvings: int, parts: Sequence[Part]) -> bool:
    """Whether the last bake's nodes, with any edits of the user's, can play this one."""
    steps, _, own = group.playbake.recipe.partition(" ")
    if own != recipe or int(steps) < halvings:
        return False
    shown = {node.inputs[0].default_value for node in group.nodes if node.type == "OBJECT_INFO"}
    return shown.issuperset(part.obj for part in parts)


def _curves(name: str, flights: Sequence[Flight], clock: TimeMap, transaction: Transaction) -> Work[Any]:
    data = transaction.new(bpy.data.hair_curves.new(name), name)
    data.add_curves([len(each.output.frames) for each in flights])
    for attribute, domain, values in _attributes(flights, clock):
        store(data, attribute, domain, values)
        yield None
    return data


def store(data: Any, name: str, domain: str, values: Array) -> None:
    """Fills an attribute with numbers or vectors."""
    kind, field = (_VECTOR, "vector") if values.ndim > 1 else ("FLOAT", "value")
    layer = data.attributes.get(name) or data.attributes.new(name, kind, domain)
    layer.data.foreach_set(field, values.astype(np.float32, copy=False).ravel())


def _attributes(flights: Sequence[Flight], clock: TimeMap) -> Iterator[tuple[str, str, Array]]:
    def joined(path: str) -> Array:
        return np.concatenate([each.output.values[path] for each in flights], dtype=np.float32)

    yield "position", "POINT", joined(LOCATION)
    yield "frame", "POINT", clock.to_key_time(np.concatenate([each.output.frames for each in flights]))
    rotations = continuous(joined(ROTATION))
    yield "rotation_w", "POINT", rotations[:, 0]
    yield "rotation_xyz", "POINT", rotations[:, 1:]
    if THRUST in flights[0].output.values:
        yield "thrust", "POINT", joined(THRUST)[:, 0]
    spans = np.clip(
        clock.to_key_time(np.array([scaled_span(each.lifespan) for each in flights])), -_FOREVER, _FOREVER
    )
    yield "since", "CURVE", spans[:, 0]
    yield "until", "CURVE", spans[:, 1]
    yield "size", "CURVE", np.diagonal(scale_shear(np.array([each.matrix for each in flights])), 0, 1, 2)


def player(name: str, data: Any, halvings: int, parts: Sequence[Part], transaction: Transaction) -> Any:
    """The node group that puts some `parts`, the first of which is the model, where each curve is now.

    A shot that is not there is scaled to nothing, since motion blur needs the same instances on every frame.
    """
    tree = GeometryTree(name)
    transaction.new(tree.group, name)
    now, shot = tree.now(), tree.attribute("shot", "INT")
    keys = _Keys(tree, now, halvings)

    def of_shot(field: Wire, kind: str) -> Wire:
        return tree.add("GeometryNodeSampleIndex", keys.curves, field, shot, data_type=kind, domain="CURVE")

    begun, ended = (
        tree.add("FunctionNodeCompare", now, tree.attribute(edge, "FLOAT"), operation="GREATER_EQUAL")
        for edge in ("since", "until")
    )
    is_there = tree.math("GREATER_THAN", begun, ended)
    quaternion = keys.blend("rotation_w", "FLOAT"), *keys.blend("rotation_xyz", _VECTOR).xyz()
    rotation = tree.add("FunctionNodeQuaternionToRotation", *quaternion)
    size = tree.attribute("size", _VECTOR) * is_there
    pose = tree.add("FunctionNodeCombineTransform", keys.blend("position", _VECTOR), rotation, size)
    pose = of_shot(pose, "FLOAT4X4")

    count = tree.outputs("GeometryNodeAttributeDomainSize", tree.geometry, component="CURVE")["Spline Count"]
    points = tree.store(
        tree.add("GeometryNodePoints", count), "shot", "INT", tree.add("GeometryNodeInputIndex")
    )
    if "thrust" in data.attributes:
        points = tree.store(points, "thrust", "FLOAT", of_shot(keys.held("thrust", "FLOAT"), "FLOAT"))

    infos = [tree.outputs("GeometryNodeObjectInfo", part.obj, True) for part in parts]
    placed = []
    for part, info in zip(parts, infos, strict=True):
        is_light = part.obj.type == "LIGHT"  # It would shine at any scale.
        chosen = of_shot(is_there, "BOOLEAN") if is_light else None
        for since, until in part.hidden:
            shows = tree.math("LESS_THAN", now, since) + tree.math("GREATER_THAN", now, until)
            chosen = shows * chosen if chosen else shows
        copies = tree.add("GeometryNodeInstanceOnPoints", points, chosen, info["Geometry"])
        matrix = pose if part is parts[0] else tree.add(_TIMES, pose, _place(tree, part, infos[0], info))
        copies = tree.add("GeometryNodeSetInstanceTransform", copies, None, matrix)
        placed.append(tree.add("GeometryNodeGeometryToInstance", copies) if is_light else copies)
    return tree.finish(tree.add("GeometryNodeJoinGeometry", placed))


def _place(tree: GeometryTree, part: Part, model: dict[str, Wire], own: dict[str, Wire]) -> Wire:
    """A fixed place holds even once the model is scaled to nothing, as it is with a destroyed parent."""
    if part.place is None:
        return tree.add(_TIMES, tree.add("FunctionNodeInvertMatrix", model["Transform"]), own["Transform"])
    return tree.add("FunctionNodeCombineMatrix", *np.array(part.place).T.ravel().tolist())


class _Keys:
    """Fields on `curves`, for the keys on either side of a frame. They are found by halving.

    Each step stores its row, since Blender would work a chain of fields out anew for each use of it.
    """

    def __init__(self, tree: GeometryTree, now: Wire, halvings: int) -> None:
        self._tree, self.curves, row = tree, tree.geometry, tree.attribute("row", "FLOAT")
        last = tree.outputs("GeometryNodePointsOfCurve")["Total"] - 1
        for power in reversed(range(halvings)):
            further = tree.math("MINIMUM", row + 2**power, last)
            is_ahead = tree.math("GREATER_THAN", self._at("frame", "FLOAT", further), now)
            found = tree.add("GeometryNodeSwitch", is_ahead, further, row, input_type="FLOAT")
            self.curves = tree.store(self.curves, "row", "FLOAT", found, "CURVE")
        self._rows = row, tree.math("MINIMUM", row + 1, last)
        frames = (self._at("frame", "FLOAT", each) for each in self._rows)
        self._fraction = tree.add("ShaderNodeMapRange", now, *frames)

    def _at(self, name: str, kind: str, row: Wire) -> Wire:
        return self._tree.stored(name, kind, self._tree.add("GeometryNodePointsOfCurve", None, None, row))

    def held(self, name: str, kind: str) -> Wire:
        return self._at(name, kind, self._rows[0])

    def blend(self, name: str, kind: str) -> Wire:
        ends = (self._at(name, kind, row) for row in self._rows)
        return self._tree.add("ShaderNodeMix", self._fraction, *ends, data_type=kind.removeprefix("FLOAT_"))
