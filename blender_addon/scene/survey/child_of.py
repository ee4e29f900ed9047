"""Finds the Child Of constraints that count as a parent.

A bake's keys are in the space that such constraints give. So that a traveler keeps that space, their
influence is held as it was on the frame before its start, when a hand still held the prop.
"""

from typing import Any

import numpy as np

from ..animation.original import OriginalAnimation

_SETTLED = 1e-3  # An influence this near to 0 or 1 is off or on.


def influence_path(constraint: Any) -> str:
    return constraint.path_from_id("influence")


def influence(original: OriginalAnimation, constraint: Any, frame: int) -> float:
    return float(original.values(influence_path(constraint), np.array([frame]))[0, 0])


def holders(original: OriginalAnimation, frame: int) -> list[Any]:
    """Returns the constraints that, on a frame, act on an object just as a parent would, or not at all."""
    return [
        constraint
        for constraint in original.obj.constraints
        if constraint.type == "CHILD_OF"
        and constraint.target
        and constraint.enabled
        and (constraint.use_location_x and constraint.use_location_y and constraint.use_location_z)
        and not original.animates(constraint.path_from_id("enabled"), constraint.path_from_id("mute"))
        and influence_path(constraint) not in original.stacked
        and not _SETTLED < influence(original, constraint, frame) < 1 - _SETTLED
    ]
