"""Child Of constraints, which count as a parent.

Keys are in the space that such constraints give. So that a traveler's space lasts, their influence stays as
it was on the frame before its start, when the hand still held it.
"""

from typing import Any

import numpy as np

from ..animation.original import OriginalAnimation

_SETTLED = 1e-3  # An influence this near to 0 or 1 is off or on.


def influence_path(constraint: Any) -> str:
    return constraint.path_from_id("influence")


def influence(own: OriginalAnimation, constraint: Any, frame: int) -> float:
    return float(own.values(influence_path(constraint), np.array([frame]))[0, 0])


def holders(own: OriginalAnimation, frame: int) -> list[Any]:
    """The constraints that act on an object just as a parent would, or not at all, on a frame."""
    return [
        each
        for each in own.obj.constraints
        if each.type == "CHILD_OF"
        and each.target
        and each.enabled
        and (each.use_location_x and each.use_location_y and each.use_location_z)
        and not own.animates(each.path_from_id("enabled"), each.path_from_id("mute"))
        and influence_path(each) not in own.stacked
        and not _SETTLED < influence(own, each, frame) < 1 - _SETTLED
    ]
