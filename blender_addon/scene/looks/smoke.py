"""The material of a trail that has none. It swells the tube into smoke, and lights a flame at its head."""

from typing import Any

from .fire import ORANGE, fire
from .nodes import Input, ShaderTree, Wire

NAME = "Playbake Smoke"
_RIM = 0.15  # The `core` that the outline of an eight-sided tube can have.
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
    age, given = tree.attribute("age"), tree.inputs
    center, along = (tree.attribute(name, "Vector") for name in ("center", "tangent"))
    density, distance, width = tree.attribute("plume", "Vector").parts()
    place, view = tree.surface["Position"], tree.surface["Incoming"]
    arm, size = place - center, width * (given["Spread"] + 1)

    lumps, drift = tree.noise(center / size, 0.35, 1)
    growth = given["Spread"] * age**0.6 * density.ramp(0, 1, 0.3) * lumps.ramp(0.2, 0.8, 0.6, 1.4)
    reach, thrust = distance / given["Flame Length"], tree.attribute("thrust")
    bulge = thrust * reach.ramp(0, 0.2, 0.2, 1.2) * reach.ramp(0.3, 1, 1, 0)
    aside = (drift - 0.5) * (size * age * 1.2)
    swell = arm * tree.math("MAXIMUM", growth, bulge) + aside

    # How near its axis the line of sight passes, from 0 at the rim to 1, however slantwise it is seen.
    outward = _across(tree, arm - aside, along)
    core = tree.math("ABSOLUTE", tree.math("DOT_PRODUCT", outward, _across(tree, view, along))) ** 2

    billows, tilt = tree.noise(place / size, 1.9, 4, 0.6)
    ragged = (billows - 0.56) * given["Breakup"] * age.ramp(-0.4, 0.7, 0, 3.6)
    body = (core + ragged - age * 0.35).ramp(0, 0.9) * core.ramp(_RIM, 0.45)
    opacity = body * (1 - age) ** 1.1 * density * given["Density"] * 0.75

    glow = _flame(tree, reach, core, place / width) * thrust
    # Real smoke scatters light many times, and so is far brighter than its shadows would leave this.
    opacity *= 1 - tree.outputs("ShaderNodeLightPath")["Is Shadow Ray"] * 0.6
    color = tree.outputs("ShaderNodeObjectInfo")["Color"]
    normal = tree.math("NORMALIZE", outward + (tilt - 0.5) * 3.5)
    return tree.finish(
        tree.cloud(color, normal, opacity * (1 - thrust * reach.ramp(0.3, 1, 1, 0)), glow), swell
    )


def _across(tree: ShaderTree, vector: Wire, axis: Wire) -> Wire:
    return tree.math("NORMALIZE", vector - axis * tree.math("DOT_PRODUCT", vector, axis))


def _flame(tree: ShaderTree, reach: Wire, core: Wire, place: Wire) -> Wire:
    """It tapers to a flickering point, and is white where it is hottest."""
    flicker, _ = tree.noise(place, 0.6, 2)
    heat = (core - reach * flicker.ramp(0.2, 0.8, 0.8, 1.4)).ramp(-0.15, 1) * core.ramp(0, 0.3)
    return fire(tree, tree.inputs["Flame Color"], heat) * tree.inputs["Flame Strength"]
