"""Mends a child that was parented to an object that a bake has shrunk out of sight.

Blender stores the inverse of the parent's matrix, which is then huge, or at a scale of zero does not exist.
"""

from typing import Any

from mathutils import Matrix

from ...motion.tolerances import SPECK
from ..animation import ledger
from ..animation.rests import is_shrunk
from ..generated.inventory import bake_of
from . import unless_newer

_GIANT = 0.1 / SPECK  # The inverse of a parent that is shrunk to a speck has at least this scale.


def mend(child: Any) -> None:
    """Gives a child the parent inverse that it would have got if its ancestors had not been shrunk."""
    if child.parent and _is_broken(child):
        ancestors = [child.parent]
        while ancestors[-1].parent:
            ancestors.append(ancestors[-1].parent)
        with unless_newer:
            if any(map(_true_scale, ancestors)):
                child.matrix_parent_inverse = _parent_matrix(child).inverted_safe()


def _is_broken(child: Any) -> bool:
    """Returns whether a parent inverse comes from a scale of zero or a speck, not a model in millimeters."""
    inverse = child.matrix_parent_inverse
    if inverse.median_scale < _GIANT:
        return not inverse.median_scale
    return (child.parent.matrix_world @ inverse).median_scale > 0.5


def _true_scale(obj: Any) -> list[float] | None:
    """Returns the visible scale of an object that its bake is hiding, or `None` for any other object."""
    bake = bake_of(obj) if is_shrunk(obj) else None
    entry = ledger.load(bake.action, obj.name).paths.get("scale") if bake else None
    if not (bake and entry):
        return None
    since, until = entry["window"]
    frame = until if until < float("inf") else since
    return [curve.evaluate(frame) for curve in bake.curves if curve.data_path == "scale"]


def _parent_matrix(child: Any) -> Matrix:
    """Returns the matrix that an object's parent would give it, if nothing were hidden."""
    parent = child.parent
    world = parent.matrix_basis.copy()
    if scale := _true_scale(parent):
        hidden = parent.scale[:]
        parent.scale = scale
        world = parent.matrix_basis.copy()
        parent.scale = hidden
    if parent.parent:
        world = _parent_matrix(parent) @ parent.matrix_parent_inverse @ world
    if child.parent_type == "BONE" and (bone := parent.pose.bones.get(child.parent_bone)):
        return world @ bone.matrix @ Matrix.Translation((0, bone.bone.length, 0))
    return world
