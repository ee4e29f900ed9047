"""Gets walkers off a ledge while their ways, which lead down beside it, are still within a step.

A ledge bears a foot for as long as any part of that is over it. So a walker who cuts the corner onto a stair,
or is pushed there, would go on along the top while the stair drops away, and then fall.
"""

import numpy as np

from ...collision.triangles import nearest_to_origin
from ...numeric.tables import take
from ...numeric.vectors import Array, dot, length, normalize, reject
from ...tolerances import TINY
from ..controller.ground import Ground
from ..controller.stance import Stance
from .brinks import Way

_EARLY = 0.3  # Radii along the ledge, beyond where the foot would leave it, at which the drop is measured.
_BESIDE = 0.1  # Radii out from the ledge at which it is measured.
_DEEPEST = 2.0  # Steps. A walker over a deeper drop than this is not sent off the ledge.
_LOWER = 0.1  # Steps. Over a smaller drop the walker is on a slot between planks, or on level ground.
_BACK_ON = -0.5  # The cosine between a step and the way off, below which a walker is getting on.


def step_off(ground: Ground, stance: Stance, steps: Array, way: Way, may: Array) -> Array:
    """Returns the steps, turned straight off any ledge that would soon be too high to step down from."""
    if not len(rows := np.flatnonzero(may & stance.is_perched & way.is_planned & steps.any(axis=1))):
        return steps
    stance = take(stance, rows)
    radius = ground.solids.half_width[rows]
    corners = ground.world.corners(stance.floor, stance.facet, stance.time)
    to_ledge = reject(nearest_to_origin(corners - stance.feet[:, None]), stance.up)
    ledge = stance.feet + to_ledge
    off = -normalize(to_ledge)
    direction = normalize(steps[rows])
    outward = dot(direction, off)
    leads_off = (outward > _BACK_ON) & (dot(way.start[rows] - ledge, off) > 0)
    if not leads_off.any():
        return steps

    along = reject(direction, off)
    remaining = (radius - length(to_ledge)) * length(along) / np.maximum(outward, TINY)
    further = np.clip(remaining, 0, radius) + _EARLY * radius
    leaves = ledge + normalize(along) * further[:, None] + off * (_BESIDE * radius)[:, None]
    step = (ground.solids.step + ground.solids.slack)[rows]
    _, there = ground.probe(rows, leaves, stance.up, step, step, stance.time)
    if not (leads_off := leads_off & np.isinf(there)).any():
        return steps
    _, here = ground.probe_foot(rows, stance.feet, stance.up, step, _DEEPEST * step, stance.time)
    is_lower = np.isfinite(here) & (here < -_LOWER * step)
    picks = np.flatnonzero(leads_off & is_lower)
    steps = steps.copy()
    steps[rows[picks]] = off[picks] * length(steps[rows[picks]])[:, None]
    return steps
