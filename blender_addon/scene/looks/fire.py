"""The materials of the ready effects. Each is animated by its object's custom property `age`, from 0 to 1."""

from typing import Any

from .nodes import Input, ShaderTree, Wire

ORANGE = 1.0, 0.22, 0.025
_COLOR = {"Color": Input(ORANGE, "Its main color")}


def fire(tree: ShaderTree, color: Wire, heat: Wire) -> Wire:
    """Returns a flame's emission: a dim, deep color where `heat` is low, and nearly white where it is 1."""
    return color * (heat**2 * 0.4) + tree.math("MINIMUM", color * 2.6, 1) * heat**6 + heat**16 * 0.25


class _Effect(ShaderTree):
    """A shader tree with the inputs and the nodes that all ready effects share."""

    def __init__(self, name: str, inputs: dict[str, Input]) -> None:
        super().__init__(name, _COLOR | inputs)
        self.age = self.attribute("age", kind="OBJECT")
        self.position = self.outputs("ShaderNodeTexCoord")["Object"]
        facing = self.math("DOT_PRODUCT", self.surface["Normal"], self.surface["Incoming"])
        self.facing = self.math("ABSOLUTE", facing)

    def churn(self, scale: float) -> list[Wire]:
        """Returns noise that rolls outward, and differs from one copy of the effect to the next."""
        seed = self.outputs("ShaderNodeObjectInfo")["Random"]
        return self.noise(self.position * (1 - self.age * 0.3) + (seed * 9 + self.age * 0.12), scale, 5, 0.6)

    def billow(self, color: Wire, density: Any, glow: Wire | None, churn: list[Wire]) -> Any:
        """Returns a cloud material that is soft at its rim, and erodes as it ages."""
        body = (self.facing + (churn[0] - 0.5) * self.age.ramp(-0.5, 1, 0, 4) - self.age**3).ramp(0.05, 0.9)
        opacity = body * self.facing.ramp(0, 0.4) * self.age.ramp(0.45, 1, density, 0)
        opacity *= 1 - self.surface["Backfacing"]
        normal = self.math("NORMALIZE", self.surface["Normal"] + (churn[1] - 0.5) * 2.5)
        # The effect's light is inside the cloud, so a young cloud casts no shadow.
        shadowing = 1 - self.outputs("ShaderNodeLightPath")["Is Shadow Ray"] * self.age.ramp(0.4, 0.6, 1, 0)
        if glow:
            return self.finish(self.cloud(color, normal, opacity * shadowing, glow * opacity))
        return self.finish(self.cloud(color, normal, opacity, color * 0))

    def fire(self, heat: Wire) -> Wire:
        return fire(self, self.inputs["Color"], heat) * self.inputs["Strength"]

    def glowing(self, glow: Wire) -> Any:
        """Returns an additive material, which only emits."""
        shaders = self.add("ShaderNodeBsdfTransparent"), self.add("ShaderNodeEmission", glow, 1.0)
        return self.finish(self.add("ShaderNodeAddShader", *shaders))


def _strength(default: float) -> dict[str, Input]:
    return {"Strength": Input(default, "How bright it is")}


def fireball(name: str) -> Any:
    """Returns a fireball's material. The bulges cool first, and the creases between them glow longest."""
    tree = _Effect(name, _strength(5) | {"Smoke": Input((0.13, 0.12, 0.11), "Color that it cools to")})
    churn = tree.churn(7)
    depth = 0.4 - tree.math("LENGTH", tree.position)
    heat = (churn[0] - 0.5) * 2.3 + depth.ramp(-0.2, 0.15, -0.3, 0.25) + tree.facing * 0.45 + 0.75
    heat = (heat - tree.age**0.7 * 2).ramp(-0.25, 1.25)
    # Young smoke is black, or the light inside would wash it out.
    return tree.billow(tree.inputs["Smoke"] * tree.age.ramp(0.1, 0.5, 0.03), 1, tree.fire(heat), churn)


def sparks(name: str) -> Any:
    tree = _Effect(name, _strength(7))
    life = tree.surface["Random Per Island"] * 0.3 + 0.2
    return tree.glowing(tree.fire((tree.age / life).ramp(0.2, 1, 0.9, 0)))


def flash(name: str) -> Any:
    tree = _Effect(name, _strength(5))
    radius = tree.math("LENGTH", tree.position)
    heat = (
        tree.facing**2
        + (tree.churn(7)[0] - 0.5) * radius.ramp(-0.5, 1, 0, 3)
        - radius * 0.35
        - tree.age * 0.5
    )
    heat = heat.ramp(-0.1, 1) * tree.facing.ramp(0, 0.5) * tree.age.ramp(0.6, 1, 1, 0)
    return tree.glowing(tree.fire(heat))


def dust(name: str) -> Any:
    tree = _Effect(name, {"Density": Input(0.65, "How thick it is")})
    return tree.billow(tree.inputs["Color"], tree.inputs["Density"], None, tree.churn(7))


def grit(name: str) -> Any:
    tree = _Effect(name, {})
    color = tree.inputs["Color"]
    opacity = tree.age.ramp(0.15, 0.45, 1, 0)
    return tree.finish(tree.cloud(color * 0.4, tree.surface["Normal"], opacity, color * 0))
