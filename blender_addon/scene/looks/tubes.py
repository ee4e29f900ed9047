"""The nodes of a trail, which lay a tube over the recent samples of each path."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...motion.finishing.trails import TICKS
from ..generated import nodes
from ..transaction import Transaction
from .nodes import GeometryTree, Wire

VECTOR = "FLOAT_VECTOR"
_RECIPES = "trail", "rising trail"
_SET_MATERIAL = "Set Material"
_ROWS = "Scaled Frames"
_SIDES = 8  # Vertices in each ring of a tube.
_RINGS_A_FRAME = 2
_RING_LIMITS = 16, 256  # Rings in a tube: enough to bend smoothly, and few enough to play quickly.
_FAR = 1e3  # Widths. The distance to a body that has stopped, at which no flame is left.


class Tube(NamedTuple):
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


def nodes_for(key: tuple[Any, Tube], transaction: Transaction) -> Any:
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


def _inputs(group: Any, tube: Tube) -> Iterator[tuple[Any, Any]]:
    """Yields the sockets of a trail's nodes that follow its settings, each with its value."""
    for name, value in _values(tube).items():
        if node := group.nodes.get(name):
            yield node.outputs[0], value
    if node := group.nodes.get(_SET_MATERIAL):
        yield node.inputs["Material"], tube.material


def _values(tube: Tube) -> dict[str, float]:
    gaps = int(np.clip(round(tube.frames * _RINGS_A_FRAME), *_RING_LIMITS))
    shape = {"Frames": tube.frames, "Width": tube.width, "Stretch": tube.stretch, "Gaps": gaps}
    return shape | {"First Frame": tube.first, _ROWS: tube.rows}


def _is_set(socket: Any, value: Any) -> bool:
    return bool(socket.default_value == (value if socket.type == "MATERIAL" else np.float32(value)))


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


def _nodes(tube: Tube, transaction: Transaction) -> Any:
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
    points = tree.add("GeometryNodePoints", count, tree.stored("span", VECTOR, index, "EDGE"), 1.0)
    place = tree.add("GeometryNodeInputPosition")
    since, until, offset = place.xyz()
    oldest = aging.before(opens, life)
    shows = tree.math("LESS_THAN", since, opens + TICKS) * tree.math("GREATER_THAN", until, oldest)
    points, ring = tree.outputs("GeometryNodeDuplicateElements", points, shows, gaps + 1).values()

    # Put each ring where the tail was at an earlier tick.
    then = tree.add("ShaderNodeClamp", aging.before(now, ring * (life / gaps)), since, until)
    row = tree.math("FLOOR", then) + offset
    center = tree.stored("position", VECTOR, row) + tree.stored("step", VECTOR, row) * tree.math(
        "FRACT", then
    )
    age = tree.add("ShaderNodeMapRange", aging.unscaled(now) - aging.unscaled(then), 0, life)
    if tube.rises:
        center += tree.stored("rise", VECTOR, row) * age
    beyond = tree.math("GREATER_THAN", now, until + TICKS / 2) * _FAR
    plume = tree.add("ShaderNodeCombineXYZ", tree.stored("density", "FLOAT", row), beyond, width)
    for name, kind, field in (
        ("age", "FLOAT", age),
        ("thrust", "FLOAT", tree.stored("thrust", "FLOAT", row)),
        ("plume", VECTOR, plume),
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
        tree.attribute("plume", VECTOR),
    )
    for name, field in (
        ("plume", further),
        ("center", place),
        ("tangent", tree.add("GeometryNodeInputTangent")),
    ):
        curves = tree.store(curves, name, VECTOR, field)
    profile = tree.add("GeometryNodeCurvePrimitiveCircle", _SIDES, width / 2)
    mesh = tree.add("GeometryNodeCurveToMesh", curves, profile)
    group = tree.finish(tree.add("GeometryNodeSetMaterial", mesh, None, tube.material, name=_SET_MATERIAL))
    group.playbake.recipe = _RECIPES[tube.rises]
    nodes.stamp(group)
    return group
