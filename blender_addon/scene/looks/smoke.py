"""The default material of a trail, which displaces the tube into smoke and lights a flame at its head."""

from typing import Any

from .fire import ORANGE, fire
from .nodes import Input, ShaderTree, Wire

NAME = "Playbake Smoke"
_RIM = 0.15  # The highest `core` on the outline of an eight-sided tube. Smoke is clear below it.
_INPUTS = {
    "Density": Input(1.0, "How thick the smoke is"),
    "Spread": Input(6.0, "How many Trail Widths it widens by as it ages"),
    "Breakup": Input(1.0, "How ragged it gets"),
    "Flame Color": Input(ORANGE, "Color of the flame's edge"),
    "Flame Length": Input(14.0, "Length of the flame, in Trail Widths"),
    "Flame Strength": Input(10.0, "Brightness of the flame"),
}


def smoke() -> Any:
    tree = ShaderTree(NAME, _INPUTS)
    age = tree.attribute("age")
    inputs = tree.inputs
    center, tangent = (tree.attribute(name, "Vector") for name in ("center", "tangent"))
    density, distance, width = tree.attribute("plume", "Vector").xyz()
    position = tree.surface["Position"]
    view = tree.surface["Incoming"]
    radial = position - center
    size = width * (inputs["Spread"] + 1)

    lumps, drift = tree.noise(center / size, 0.35, 1)
    growth = inputs["Spread"] * age**0.6 * density.ramp(0, 1, 0.3) * lumps.ramp(0.2, 0.8, 0.6, 1.4)
    along_flame = distance / inputs["Flame Length"]
    thrust = tree.attribute("thrust")
    bulge = thrust * along_flame.ramp(0, 0.2, 0.2, 1.2) * along_flame.ramp(0.3, 1, 1, 0)
    sideways = (drift - 0.5) * (size * age * 1.2)
    displacement = radial * tree.math("MAXIMUM", growth, bulge) + sideways

    # `core` is how near the line of sight passes to the tube's axis: 0 at the rim and 1 through the middle.
    outward = _across(tree, radial - sideways, tangent)
    core = tree.math("ABSOLUTE", tree.math("DOT_PRODUCT", outward, _across(tree, view, tangent))) ** 2

    billows, tilt = tree.noise(position / size, 1.9, 4, 0.6)
    ragged = (billows - 0.56) * inputs["Breakup"] * age.ramp(-0.4, 0.7, 0, 3.6)
    body = (core + ragged - age * 0.35).ramp(0, 0.9) * core.ramp(_RIM, 0.45)
    opacity = body * (1 - age) ** 1.1 * density * inputs["Density"] * 0.75

    glow = _flame(tree, along_flame, core, position / width) * thrust
    # Real smoke scatters light many times, and so is far brighter than its shadows would leave this.
    opacity *= 1 - tree.outputs("ShaderNodeLightPath")["Is Shadow Ray"] * 0.6
    color = tree.outputs("ShaderNodeObjectInfo")["Color"]
    normal = tree.math("NORMALIZE", outward + (tilt - 0.5) * 3.5)
    opacity *= 1 - thrust * along_flame.ramp(0.3, 1, 1, 0)  # The flame has no smoke.
    return tree.finish(tree.cloud(color, normal, opacity, glow), displacement)


def _across(tree: ShaderTree, vector: Wire, axis: Wire) -> Wire:
    """Returns the unit vector along the part of `vector` that is perpendicular to `axis`."""
    return tree.math("NORMALIZE", vector - axis * tree.math("DOT_PRODUCT", vector, axis))


def _flame(tree: ShaderTree, along_flame: Wire, core: Wire, position: Wire) -> Wire:
    """Returns the flame's emission, which tapers to a flickering point and is white where it is hottest."""
    flicker, _ = tree.noise(position, 0.6, 2)
    heat = (core - along_flame * flicker.ramp(0.2, 0.8, 0.8, 1.4)).ramp(-0.15, 1) * core.ramp(0, 0.3)
    return fire(tree, tree.inputs["Flame Color"], heat) * tree.inputs["Flame Strength"]
