"""Trails and salvos of instances: objects whose node group plays the samples in their data."""

from collections.abc import Sequence
from typing import Any

import bpy

from ..generated.claims import MODIFIER
from ..generated.inventory import made_with
from .factory import ObjectFactory


def group_of(obj: Any) -> Any:
    """Returns the node group that the last bake gave an object, or `None`."""
    made = (block for block in made_with(obj) if isinstance(block, bpy.types.NodeTree))
    return next(made, None)


def play(
    obj: Any,
    data: Any,
    group: Any,
    factory: ObjectFactory,
    extra: Sequence[Any] = (),
    has_smoke: bool = False,
) -> None:
    """Gives an object its data and nodes. `extra` are other data-blocks that were made for it."""
    factory.change(obj, _set_up, data, group_of(obj), group)
    factory.keep(obj, [data, group, *extra], has_smoke)


def _set_up(obj: Any, data: Any, old: Any, group: Any) -> None:
    if obj.data != data:
        for material in obj.data.materials:
            data.materials.append(material)
        for name in obj.data.keys():  # noqa: SIM118
            data[name] = obj.data[name]
        obj.data = data
    playing = (modifier for modifier in obj.modifiers if modifier.type == "NODES")
    modifier = next((modifier for modifier in playing if old and modifier.node_group == old), None)
    # Other nodes that the user has put in the bake's modifier stay there.
    if not (modifier or MODIFIER in obj.modifiers):
        modifier = obj.modifiers.new(MODIFIER, "NODES")
        obj.modifiers.move(len(obj.modifiers) - 1, 0)
    if modifier and modifier.node_group != group:
        modifier.node_group = group
