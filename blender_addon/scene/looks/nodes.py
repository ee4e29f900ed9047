"""Builds node groups from expressions."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import bpy

# The width and height that a node needs in the editor, in its units.
_COLUMN = 220
_ROW = 260


@dataclass(eq=False)
class Wire:
    """A node's output. Arithmetic on it adds Math nodes, or Vector Math ones if either side is a vector."""

    tree: "Tree"
    socket: Any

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
        """Returns a smoothstep from `low` to `high`, as this value goes from `start` up to `end`."""
        return self.tree.add(
            "ShaderNodeMapRange", self, start, end, low, high, interpolation_type="SMOOTHSTEP"
        )

    def xyz(self) -> list["Wire"]:
        return list(self.tree.outputs("ShaderNodeSeparateXYZ", self).values())


class Input(NamedTuple):
    """An input in a material's tab. The default is a number or a color."""

    default: Any
    description: str


class Tree:
    """Builds a node group. Each node is placed to the right of all that feed it."""

    def __init__(self, name: str, kind: str) -> None:
        self.group = cast(Any, bpy.data.node_groups.new(name, cast(Any, kind)))
        self._rows: Counter[int] = Counter()

    def _socket(self, name: str, side: str, kind: str) -> Any:
        return self.group.interface.new_socket(name, in_out=side, socket_type=f"NodeSocket{kind}")

    def outputs(self, kind: str, *inputs: Any, **settings: Any) -> dict[str, Wire]:
        """Adds a node, and returns its outputs by name.

        `inputs` are wires or values for its enabled inputs in order, or one mapping by name. `None` leaves an
        input as it is, and a list goes to a multi-input socket.
        """
        node = self.group.nodes.new(kind)
        for name, value in settings.items():
            setattr(node, name, value)
        sockets = [socket for socket in node.inputs if socket.enabled]
        column = 0
        if inputs and isinstance(inputs[0], Mapping):
            inputs = tuple(inputs[0].get(socket.name) for socket in sockets)
        for socket, feed in zip(sockets, inputs, strict=False):
            for value in feed if isinstance(feed, list) else [feed]:
                if isinstance(value, Wire):
                    self.group.links.new(value.socket, socket)
                    column = max(column, round(value.socket.node.location.x / _COLUMN) + 1)
                elif value is not None:
                    is_scalar = socket.type == "VECTOR" and not isinstance(value, tuple)
                    socket.default_value = (value,) * 3 if is_scalar else value
        node.location = column * _COLUMN, -self._rows[column] * _ROW
        self._rows[column] += 1
        return {socket.name: Wire(self, socket) for socket in node.outputs if socket.enabled}

    def add(self, kind: str, *inputs: Any, **settings: Any) -> Wire:
        """Adds a node as `outputs` does, and returns its first output."""
        return next(iter(self.outputs(kind, *inputs, **settings).values()))

    def value(self, name: str, number: float) -> Wire:
        """Adds a Value node, which can be found by its name and set again."""
        wire = self.add("ShaderNodeValue", name=name, label=name)
        wire.socket.default_value = number
        return wire

    def math(self, operation: str, *inputs: Any) -> Wire:
        has_vector = any(isinstance(term, Wire) and term.socket.type in {"VECTOR", "RGBA"} for term in inputs)
        kind = "ShaderNodeVectorMath" if has_vector else "ShaderNodeMath"
        return self.add(kind, *inputs, operation=operation)


class GeometryTree(Tree):
    """Builds the node group of a Geometry Nodes modifier."""

    def __init__(self, name: str) -> None:
        super().__init__(name, "GeometryNodeTree")
        self.group.is_modifier = True
        for side in "INPUT", "OUTPUT":
            self._socket("Geometry", side, "Geometry")
        self.geometry = self.add("NodeGroupInput")
        self._attributes: dict[tuple[str, str], Wire] = {}

    def attribute(self, name: str, kind: str) -> Wire:
        # Nodes are shared, since each one makes every later edit to the tree slower.
        if (name, kind) not in self._attributes:
            self._attributes[name, kind] = self.add("GeometryNodeInputNamedAttribute", name, data_type=kind)
        return self._attributes[name, kind]

    def stored(self, name: str, kind: str, index: Wire, domain: str = "POINT") -> Wire:
        """Returns an attribute of the input geometry, sampled at one index."""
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
    """Builds a transparent material in one node group, so that its tab shows only a few plain inputs."""

    def __init__(self, name: str, inputs: Mapping[str, Input]) -> None:
        super().__init__(name, "ShaderNodeTree")
        for label, (default, description) in inputs.items():
            is_color = isinstance(default, tuple)
            socket = self._socket(label, "INPUT", "Color" if is_color else "Float")
            socket.default_value = (*default, 1) if is_color else default
            socket.description = description
            if not is_color:
                socket.min_value = 0
        self._socket("Surface", "OUTPUT", "Shader")
        self.inputs = self.outputs("NodeGroupInput")
        self.surface = self.outputs("ShaderNodeNewGeometry")

    def attribute(self, name: str, output: str = "Fac", kind: str = "GEOMETRY") -> Wire:
        """Returns an attribute. The default output, the third, is called Factor from Blender 5 on."""
        wires = self.outputs("ShaderNodeAttribute", attribute_name=name, attribute_type=kind)
        return wires.get(output) or list(wires.values())[2]

    def noise(self, position: Wire, scale: float, detail: float, roughness: float = 0.55) -> list[Wire]:
        """Returns a Noise Texture's value and color, both of which average a half."""
        inputs = {"Vector": position, "Scale": scale, "Detail": detail, "Roughness": roughness}
        return list(self.outputs("ShaderNodeTexNoise", inputs).values())

    def cloud(self, color: Wire, normal: Wire, opacity: Wire, glow: Wire) -> Wire:
        """Returns a translucent shader, whose `glow` does not fade with its opacity."""
        lit = (
            self.add(f"ShaderNodeBsdf{kind}", {"Color": color, "Normal": normal})
            for kind in ("Diffuse", "Translucent")
        )
        body = self.add("ShaderNodeMixShader", 0.35, *lit)
        veil = self.add("ShaderNodeMixShader", opacity, self.add("ShaderNodeBsdfTransparent"), body)
        return self.add("ShaderNodeAddShader", veil, self.add("ShaderNodeEmission", glow, 1.0))

    def finish(self, surface: Wire, displacement: Wire | None = None) -> Any:
        """Returns a new material that uses the group, and has its name."""
        if displacement:
            self._socket("Displacement", "OUTPUT", "Vector")
        self.outputs("NodeGroupOutput", surface, displacement)
        material: Any = bpy.data.materials.new(self.group.name)
        tree = shader_tree(material)
        tree.nodes.clear()
        group_node, output = map(tree.nodes.new, ("ShaderNodeGroup", "ShaderNodeOutputMaterial"))
        group_node.node_tree = self.group
        output.location.x = _COLUMN
        for socket in group_node.outputs:
            tree.links.new(socket, output.inputs[socket.name])
        material.surface_render_method = "BLENDED"
        material.displacement_method = "DISPLACEMENT"
        if cycles := getattr(material, "cycles", None):  # Otherwise Cycles samples each triangle as a light.
            cycles.emission_sampling = "NONE"
        return material


def shader_tree(block: Any) -> Any:
    """Returns the node tree of a material or a world. Before Blender 5, it has to be turned on."""
    if not block.node_tree:
        block.use_nodes = True
    return block.node_tree
