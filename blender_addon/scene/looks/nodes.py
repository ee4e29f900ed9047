"""Builds node groups from expressions."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple, cast

import bpy

_COLUMN, _ROW = 220, 260  # Room for a node in the editor.


class Wire:
    """A node's output. Arithmetic on it adds Math nodes, or Vector Math ones if either side is a vector."""

    def __init__(self, tree: "Tree", socket: Any) -> None:
        self.tree, self.socket = tree, socket

    def __add__(self, other: Any) -> "Wire":
        return self.tree.math("ADD", self, other)

    def __sub__(self, other: Any) -> "Wire":
        return self.tree.math("SUBTRACT", self, other)

    def __rsub__(self, other: float) -> "Wire":
        return self.tree.math("SUBTRACT", other, self)

    def __mul__(self, other: Any) -> "Wire":
        return self.tree.math("MULTIPLY", self, other)

    def __truediv__(self, other: Any) -> "Wire":
        return self.tree.math("DIVIDE", self, other)

    def __pow__(self, other: float) -> "Wire":
        return self.tree.math("POWER", self, other)

    def ramp(self, start: Any, end: Any, low: Any = 0.0, high: Any = 1.0) -> "Wire":
        """Eases from `low` to `high` as this goes from `start` up to `end`."""
        return self.tree.add(
            "ShaderNodeMapRange", self, start, end, low, high, interpolation_type="SMOOTHSTEP"
        )

    def parts(self) -> list["Wire"]:
        return list(self.tree.outputs("ShaderNodeSeparateXYZ", self).values())


class Input(NamedTuple):
    """Of a material, as its tab shows it. The default is a number or a color."""

    default: Any
    description: str


class Tree:
    """A node group. Each node is placed to the right of all that feed it."""

    def __init__(self, name: str, kind: str) -> None:
        self.group = cast(Any, bpy.data.node_groups.new(name, cast(Any, kind)))
        self._rows: Counter[int] = Counter()

    def _socket(self, name: str, side: str, kind: str) -> Any:
        return self.group.interface.new_socket(name, in_out=side, socket_type=f"NodeSocket{kind}")

    def outputs(self, kind: str, *inputs: Any, **settings: Any) -> dict[str, Wire]:
        """Adds a node. `inputs` are wires or values for its available inputs in turn, or a mapping by name.

        `None` leaves one as it is, and a list goes to one that takes many.
        """
        node = self.group.nodes.new(kind)
        for name, value in settings.items():
            setattr(node, name, value)
        sockets, column = [each for each in node.inputs if each.enabled], 0
        if inputs and isinstance(named := inputs[0], Mapping):
            inputs = tuple(named.get(socket.name) for socket in sockets)
        for socket, given in zip(sockets, inputs, strict=False):
            for value in given if isinstance(given, list) else [given]:
                if isinstance(value, Wire):
                    self.group.links.new(value.socket, socket)
                    column = max(column, round(value.socket.node.location.x / _COLUMN) + 1)
                elif value is not None:
                    is_spread = socket.type == "VECTOR" and not isinstance(value, tuple)
                    socket.default_value = (value,) * 3 if is_spread else value
        node.location = column * _COLUMN, -self._rows[column] * _ROW
        self._rows[column] += 1
        return {socket.name: Wire(self, socket) for socket in node.outputs if socket.enabled}

    def add(self, kind: str, *inputs: Any, **settings: Any) -> Wire:
        """The same, but it gives the node's first output."""
        return next(iter(self.outputs(kind, *inputs, **settings).values()))

    def value(self, name: str, number: float) -> Wire:
        """A Value node, which can be found by its name and set again."""
        wire = self.add("ShaderNodeValue", name=name, label=name)
        wire.socket.default_value = number
        return wire

    def math(self, operation: str, *inputs: Any) -> Wire:
        has_vector = any(isinstance(each, Wire) and each.socket.type in {"VECTOR", "RGBA"} for each in inputs)
        return self.add(
            "ShaderNodeVectorMath" if has_vector else "ShaderNodeMath", *inputs, operation=operation
        )


class GeometryTree(Tree):
    """From geometry to geometry."""

    def __init__(self, name: str) -> None:
        super().__init__(name, "GeometryNodeTree")
        self.group.is_modifier = True
        for side in "INPUT", "OUTPUT":
            self._socket("Geometry", side, "Geometry")
        self.geometry = self.add("NodeGroupInput")

    def attribute(self, name: str, kind: str) -> Wire:
        return self.add("GeometryNodeInputNamedAttribute", name, data_type=kind)

    def stored(self, name: str, kind: str, index: Wire, domain: str = "POINT") -> Wire:
        """An attribute of one element of the geometry that comes in."""
        field = self.attribute(name, kind)
        return self.add("GeometryNodeSampleIndex", self.geometry, field, index, data_type=kind, domain=domain)

    def store(self, geometry: Wire, name: str, kind: str, field: Wire, domain: str = "POINT") -> Wire:
        return self.add(
            "GeometryNodeStoreNamedAttribute", geometry, None, name, field, data_type=kind, domain=domain
        )

    def now(self) -> Wire:
        return self.outputs("GeometryNodeInputSceneTime")["Frame"]

    def finish(self, geometry: Wire) -> Any:
        self.outputs("NodeGroupOutput", geometry)
        return self.group


class ShaderTree(Tree):
    """All of a material that can be seen through, in one group, so that its tab shows a few plain inputs."""

    def __init__(self, name: str, inputs: Mapping[str, Input]) -> None:
        super().__init__(name, "ShaderNodeTree")
        for label, (default, description) in inputs.items():
            is_color = isinstance(default, tuple)
            socket = self._socket(label, "INPUT", "Color" if is_color else "Float")
            socket.default_value, socket.description = (*default, 1) if is_color else default, description
            if not is_color:
                socket.min_value = 0
        self._socket("Surface", "OUTPUT", "Shader")
        self.inputs = self.outputs("NodeGroupInput")
        self.surface = self.outputs("ShaderNodeNewGeometry")

    def attribute(self, name: str, output: str = "Fac", kind: str = "GEOMETRY") -> Wire:
        """The third output is Fac, or from Blender 5 Factor."""
        wires = self.outputs("ShaderNodeAttribute", attribute_name=name, attribute_type=kind)
        return wires.get(output) or list(wires.values())[2]

    def noise(self, place: Wire, scale: float, detail: float, roughness: float = 0.55) -> list[Wire]:
        """A number and a color, both round a half."""
        given = {"Vector": place, "Scale": scale, "Detail": detail, "Roughness": roughness}
        return list(self.outputs("ShaderNodeTexNoise", given).values())

    def cloud(self, color: Wire, normal: Wire, opacity: Wire, glow: Wire) -> Wire:
        """A shader that light comes through, and that glows however clear it is."""
        lit = (
            self.add(f"ShaderNodeBsdf{kind}", {"Color": color, "Normal": normal})
            for kind in ("Diffuse", "Translucent")
        )
        body = self.add("ShaderNodeMixShader", 0.35, *lit)
        veil = self.add("ShaderNodeMixShader", opacity, self.add("ShaderNodeBsdfTransparent"), body)
        return self.add("ShaderNodeAddShader", veil, self.add("ShaderNodeEmission", glow, 1.0))

    def finish(self, surface: Wire, displacement: Wire | None = None) -> Any:
        """The material, which has the group's name."""
        if displacement:
            self._socket("Displacement", "OUTPUT", "Vector")
        self.outputs("NodeGroupOutput", surface, displacement)
        material: Any = bpy.data.materials.new(self.group.name)
        tree = shader_tree(material)
        tree.nodes.clear()
        own, output = map(tree.nodes.new, ("ShaderNodeGroup", "ShaderNodeOutputMaterial"))
        own.node_tree, output.location.x = self.group, _COLUMN
        for socket in own.outputs:
            tree.links.new(socket, output.inputs[socket.name])
        material.surface_render_method, material.displacement_method = "BLENDED", "DISPLACEMENT"
        if cycles := getattr(material, "cycles", None):  # Else each triangle would count as a lamp.
            cycles.emission_sampling = "NONE"
        return material


def shader_tree(block: Any) -> Any:
    """Of a material or a world. Before Blender 5, it has to be asked for."""
    if not block.node_tree:
        block.use_nodes = True
    return block.node_tree
