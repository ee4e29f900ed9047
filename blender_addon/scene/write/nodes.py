"""Builds Geometry Nodes groups in a few words."""

from collections import Counter
from typing import Any, cast

import bpy

_COLUMN, _ROW = 220, 260  # Room for a node in the editor.


class Tree:
    """A group from geometry to geometry. Each node is placed to the right of all that feed it."""

    def __init__(self, name: str) -> None:
        self.group = cast(Any, bpy.data.node_groups.new(name, "GeometryNodeTree"))
        self.group.is_modifier = True
        for side in "INPUT", "OUTPUT":
            self.group.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
        self._rows: Counter[int] = Counter()
        self.geometry = self.add("NodeGroupInput")

    def node(self, kind: str, *inputs: Any, **settings: Any) -> Any:
        """`inputs` are sockets or values for its available inputs in turn. `None` leaves one as it is."""
        node = self.group.nodes.new(kind)
        for name, value in settings.items():
            setattr(node, name, value)
        column = 0
        for socket, given in zip([each for each in node.inputs if each.enabled], inputs, strict=False):
            for value in given if isinstance(given, list) else [given]:
                if isinstance(value, bpy.types.NodeSocket):
                    self.group.links.new(value, socket)
                    column = max(column, round(value.node.location.x / _COLUMN) + 1)  # type: ignore[union-attr]
                elif value is not None:
                    socket.default_value = value
        node.location = column * _COLUMN, -self._rows[column] * _ROW
        self._rows[column] += 1
        return node

    def add(self, kind: str, *inputs: Any, **settings: Any) -> Any:
        """The same, but it gives the node's first output."""
        return next(socket for socket in self.node(kind, *inputs, **settings).outputs if socket.enabled)

    def math(self, operation: str, *inputs: Any) -> Any:
        return self.add("ShaderNodeMath", *inputs, operation=operation)

    def attribute(self, name: str, kind: str) -> Any:
        return self.add("GeometryNodeInputNamedAttribute", name, data_type=kind)
