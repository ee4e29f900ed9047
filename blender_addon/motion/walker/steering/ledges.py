"""Gets walkers off a ledge while their ways, which lead down beside it, are still within a step.

A ledge bears a foot for as long as any part of that is over it. So a walker who cuts the corner onto a stair,
or is pushed there, would go on along the top while the stair drops away, and then fall.
"""

import numpy as np

from ...collision.triangles import nearest_to_origin
from ...numeric.tables import take
from ...numeric.vectors import ZERO, Array, dot, length, normalize, reject, transform_vector
from ...tolerances import TINY
from ..controller.ground import SOLE, Ground
from ..controller.stance import Stance
from ..route.way import Way

_EARLY = 0.3  # Radii beyond the place where the foot would leave a ledge, at which it must still find ground.
_SOLE = np.array([ZERO, *SOLE])
_LEVEL = 0.999  # The least upward part of a tread's normal. Only a tread bears a foot by its edge.
_LONG = 1.5  # Widths. A longer body is borne by its tail on any stair, far from the edge that it steps off.
_DEEPEST = 3.0  # Steps. A walker over a deeper drop than this is not sent off the ledge.
_LOWER = 0.1  # Steps. Ground that is less far down is the ledge itself, or the next plank.
_OUT = 0.3  # How far out a walker that is past its last safe place edges, for each unit that it goes back.
_BACK_ON = -0.5  # The cosine between a step and the way off, below which a walker is getting on.


def step_off(ground: Ground, stance: Stance, steps: Array, way: Way, may: Array) -> Array:
    """Returns the steps, turned off any ledge that would soon be too high to step down from."""
    if not (may := may & stance.is_perched & way.is_planned).any():
        return steps
    climb = dot(way.end - stance.feet, stance.up)
    wide, long = ground.solids.footprint.T
    if not len(rows := np.flatnonzero(may & (climb < 0) & (long < _LONG * wide) & steps.any(axis=1))):
        return steps
    stance = take(stance, rows)
    radius = ground.solids.half_width[rows]
    corners = ground.world.corners(stance.floor, stance.facet, stance.time)
    to_ledge = reject(nearest_to_origin(corners - stance.feet[:, None]), stance.up)
    off = -normalize(to_ledge)

    def is_safe(direction: Array) -> Array:
        to_leave = (radius - length(to_ledge)) / np.maximum(dot(direction, off), TINY)
        further = direction * (to_leave.clip(0, radius) + _EARLY * radius)[:, None]
        return _can_step_down(ground, rows, stance._replace(feet=stance.feet + further))

    onward = normalize(steps[rows])
    must = (dot(onward, off) > _BACK_ON) & (dot(way.start[rows] - stance.feet - to_ledge, off) > 0)
    if not (must.any() and (must := must & ~is_safe(onward)).any()):
        return steps
    step = ground.solids.step[rows]
    _, under = ground.probe_foot(rows, stance.feet, stance.up, step, _DEEPEST * step, stance.time)
    leads_down = climb[rows] < under + _LOWER * step
    picks = np.flatnonzero(must & leads_down & (under < -_LOWER * step))
    back = normalize(_OUT * off - normalize(reject(onward, off)))
    turned = np.where(is_safe(off)[:, None], off, back)
    steps = steps.copy()
    steps[rows[picks]] = turned[picks] * length(steps[rows[picks]])[:, None]
    return steps


def _can_step_down(ground: Ground, rows: Array, stance: Stance) -> Array:
    """Returns whether each foot finds, within a step, ground at its middle or a lower tread at its edge."""
    each = np.arange(len(rows)).repeat(len(_SOLE))
    rows = rows[each]
    stance = take(stance, each)
    sole = np.resize(_SOLE, (len(each), 3))
    points = stance.feet + transform_vector(stance.axes, sole) * ground.solids.half_width[rows, None]
    step = (ground.solids.step + ground.solids.slack)[rows]
    hits, height = ground.probe(rows, points, stance.up, step, step, stance.time)
    is_tread = (height < -_LOWER * step) & (dot(hits.normal, stance.up) > _LEVEL)
    return (np.isfinite(height) & (is_tread | ~sole.any(axis=1))).reshape(-1, len(_SOLE)).any(axis=1)
