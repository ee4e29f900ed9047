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
from ..keying.overlay import Window
from ..keying.presence import full_size_span
from ..looks.nodes import GeometryTree, Wire
from ..transaction import Transaction
from . import players
from .factory import ObjectFactory

_FOREVER = 1e9  # Frames. Stands for infinity, which nodes cannot compute with.
_PLACE_DIGITS = 5  # Decimals. A smaller change to a part's place does not rebuild the nodes.
_VECTOR = "FLOAT_VECTOR"
_TIMES = "FunctionNodeMatrixMultiply"


class ShotKeys(NamedTuple):
    """A salvo, with an item for each shot in each field."""

    outputs: Sequence[Output]
    lifespans: Sequence[Window]
    launch_matrices: Array


class ModelPart(NamedTuple):
    obj: Any
    place: Matrix | None
    """The part's matrix in the model's space, or `None` if the nodes must look it up on each frame."""
    hidden: Sequence[Sequence[float]] = ()
    """The spans of key time in which the part is keyed out of renders."""


def write(
    owner: Any, flights: ShotKeys, parts: Sequence[ModelPart], clock: TimeMap, factory: ObjectFactory
) -> Work[None]:
    """Writes a salvo's object. Its nodes play in key time."""
    name = f"{owner.name} {Role.SALVO}"
    transaction = factory.transaction
    key_counts = [len(output.frames) for output in flights.outputs]
    data = transaction.new(bpy.data.hair_curves.new(name), name)
    data.add_curves(key_counts)
    for attribute, domain, values in _attributes(flights, clock):
        store(data, attribute, domain, values)
        yield None
    obj = factory.obtain(Identity(owner, Role.SALVO), name, lambda: data)
    halvings = max(key_counts).bit_length()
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


def _plays(group: Any, recipe: str, halvings: int, parts: Sequence[ModelPart]) -> bool:
    """Returns whether the last bake's nodes, with any edits of the user's, can play this bake."""
    steps, _, old_recipe = group.playbake.recipe.partition(" ")
    if old_recipe != recipe or int(steps) < halvings:
        return False
    shown = {node.inputs[0].default_value for node in group.nodes if node.type == "OBJECT_INFO"}
    return shown.issuperset(part.obj for part in parts)


def store(data: Any, name: str, domain: str, values: Array) -> None:
    """Fills an attribute with numbers or vectors."""
    kind, field = (_VECTOR, "vector") if values.ndim > 1 else ("FLOAT", "value")
    layer = data.attributes.get(name) or data.attributes.new(name, kind, domain)
    layer.data.foreach_set(field, values.astype(np.float32, copy=False).ravel())


def _attributes(flights: ShotKeys, clock: TimeMap) -> Iterator[tuple[str, str, Array]]:
    """Yields the name, the domain and the values of each attribute."""

    def joined(path: str) -> Array:
        return np.concatenate([output.values[path] for output in flights.outputs], dtype=np.float32)

    yield "position", "POINT", joined(LOCATION)
    yield "frame", "POINT", clock.to_key_time(np.concatenate([output.frames for output in flights.outputs]))
    rotations = continuous(joined(ROTATION))
    yield "rotation_w", "POINT", rotations[:, 0]
    yield "rotation_xyz", "POINT", rotations[:, 1:]
    if THRUST in flights.outputs[0].values:
        yield "thrust", "POINT", joined(THRUST)[:, 0]
    spans = clock.to_key_time(np.array(list(map(full_size_span, flights.lifespans)))).clip(
        -_FOREVER, _FOREVER
    )
    yield "since", "CURVE", spans[:, 0]
    yield "until", "CURVE", spans[:, 1]
    yield "size", "CURVE", np.diagonal(scale_shear(flights.launch_matrices), 0, 1, 2)


def player(name: str, data: Any, halvings: int, parts: Sequence[ModelPart], transaction: Transaction) -> Any:
    """Builds the node group that instances the `parts`, model first, where each curve is on the frame.

    An absent shot is scaled to nothing, since motion blur needs the same instances on every frame.
    """
    tree = GeometryTree(name)
    transaction.new(tree.group, name)
    now = tree.now()
    shot = tree.attribute("shot", "INT")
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
        is_light = part.obj.type == "LIGHT"  # A light would shine at any scale.
        chosen = of_shot(is_there, "BOOLEAN") if is_light else None
        for since, until in part.hidden:
            shows = tree.math("LESS_THAN", now, since) + tree.math("GREATER_THAN", now, until)
            chosen = shows * chosen if chosen else shows
        copies = tree.add("GeometryNodeInstanceOnPoints", points, chosen, info["Geometry"])
        matrix = pose if part is parts[0] else tree.add(_TIMES, pose, _place(tree, part, infos[0], info))
        copies = tree.add("GeometryNodeSetInstanceTransform", copies, None, matrix)
        placed.append(tree.add("GeometryNodeGeometryToInstance", copies) if is_light else copies)
    return tree.finish(tree.add("GeometryNodeJoinGeometry", placed))


def _place(tree: GeometryTree, part: ModelPart, model: dict[str, Wire], info: dict[str, Wire]) -> Wire:
    """Returns a part's place. A fixed one holds even if a destroyed parent scales the model to nothing."""
    if part.place is None:
        return tree.add(_TIMES, tree.add("FunctionNodeInvertMatrix", model["Transform"]), info["Transform"])
    return tree.add("FunctionNodeCombineMatrix", *np.array(part.place).T.ravel().tolist())


class _Keys:
    """Fields on `curves` for the keys on either side of a frame, which a binary search finds.

    Each step stores its row, since Blender would work a chain of fields out anew for each use of it.
    """

    def __init__(self, tree: GeometryTree, now: Wire, halvings: int) -> None:
        self._tree = tree
        self.curves = tree.geometry
        row = tree.attribute("row", "FLOAT")
        last = tree.outputs("GeometryNodePointsOfCurve")["Total"] - 1
        for power in reversed(range(halvings)):
            further = tree.math("MINIMUM", row + 2**power, last)
            is_ahead = tree.math("GREATER_THAN", tree.stored("frame", "FLOAT", self._point(further)), now)
            found = tree.add("GeometryNodeSwitch", is_ahead, further, row, input_type="FLOAT")
            self.curves = tree.store(self.curves, "row", "FLOAT", found, "CURVE")
        self._points = self._point(row), self._point(tree.math("MINIMUM", row + 1, last))
        frames = (tree.stored("frame", "FLOAT", point) for point in self._points)
        self._fraction = tree.add("ShaderNodeMapRange", now, *frames)

    def _point(self, row: Wire) -> Wire:
        """Returns the index, among all points, of a curve's key."""
        return self._tree.add("GeometryNodePointsOfCurve", None, None, row)

    def held(self, name: str, kind: str) -> Wire:
        return self._tree.stored(name, kind, self._points[0])

    def blend(self, name: str, kind: str) -> Wire:
        ends = (self._tree.stored(name, kind, point) for point in self._points)
        return self._tree.add("ShaderNodeMix", self._fraction, *ends, data_type=kind.removeprefix("FLOAT_"))
