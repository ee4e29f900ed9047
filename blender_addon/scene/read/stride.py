"""Measures the ground that a walk cycle covers, by how fast its feet slide when it plays on the spot."""

import math
from typing import Any

import numpy as np

from ...motion.core.gait import ClipRole
from ...motion.errors import PlaybakeError
from ...motion.numeric.quaternions import world_axis
from ...motion.numeric.vectors import Array, transform_point
from ..animation.actions import Clip, frame_range, play
from ..animation.clip_fitting import Fitting
from ..animation.cycle import Cycle
from ..survey.dependencies import Dependencies
from ..survey.index import SceneIndex
from ..transaction import Transaction
from .geometry import matrix
from .stage import stage

_STEPS = 96  # Samples of one cycle.
_FEWEST = _STEPS / 20  # The fewest steps for which a foot must be planted. Fewer are a twitch.
_STILL = 1e-5  # A foot's move in one step that is shorter than this is only rounding.
_PLANTED = 0.15  # A foot is on the ground in this lowest fraction of its lift.
_FEET = 6  # This many of the lowest bones are tried.
_SWINGS = 0.3  # A foot travels at least this fraction of the travel of the busiest bone.


def measure(index: SceneIndex, walker: str, cycle: Cycle, role: ClipRole, axes: Array) -> float:
    """Returns the distance that one cycle of a clip covers. `axes` are the walker's nose and top.

    An error's text is worded to follow the walker's name.
    """
    fitting = cycle.fittings[role]
    (ahead, height), scale = joints(index, walker, cycle.rig, fitting, axes)
    if cycle.travels[role]:
        return abs(cycle.travels[role]) * scale
    swings = np.ptp(ahead, axis=0)
    feet = np.flatnonzero(swings >= _SWINGS * swings.max())
    lowest = feet[height.mean(axis=0)[feet].argsort(kind="stable")]
    for foot in lowest[:_FEET]:  # A toe may trail as it swings.
        slides = -np.diff(ahead[:, foot])
        lifts = height[1:, foot] + height[:-1, foot]
        planted = slides[(slides > _STILL) & (lifts <= lifts.min() + _PLANTED * np.ptp(lifts) + _STILL)]
        if len(planted) >= _FEWEST:
            return float(planted.mean()) * _STEPS
    first, last = frame_range(fitting.clip)
    keyed = (curve for curve in fitting.clip.curves if curve.data_path == "location")
    far = math.hypot(*(curve.evaluate(last) - curve.evaluate(first) for curve in keyed))
    if far > _STILL:  # The clip moves the rig itself.
        return far
    raise PlaybakeError(
        f"has no foot that slides back in {fitting.clip.action.name}: check its Nose, or type the Stride"
    )


def joints(index: SceneIndex, walker: str, name: str, fitting: Fitting, axes: Array) -> tuple[Array, float]:
    """Returns how far along each axis each bone's head is at each step of a cycle, and the rig's scale."""

    def animate(rig: Any, _: Clip | None, transaction: Transaction) -> None:
        data = rig.animation_data_create()
        data.use_nla = False
        play(data, fitting.played(transaction))

    objects = [index.objects[walker], index.objects[name]]
    dependencies = Dependencies(index)
    if any(map(dependencies.needs_scene, objects)):
        raise PlaybakeError("depends on physics or on the scene's properties: type its Stride")
    rows: list[Array] = []
    with stage(index, dependencies, objects, {name: animate}) as staged:
        for frame in np.linspace(*frame_range(fitting.clip), _STEPS + 1):
            graph = staged.show(index.frame_rate.from_key_time(frame))
            body, rig = (staged.stand_in(obj).evaluated_get(graph) for obj in objects)
            if not rows:  # Any travel of the objects themselves is no part of the cycle.
                directions = world_axis(matrix(body.matrix_world), axes)
                placing = matrix(rig.matrix_world)
            heads = np.array([bone.head[:] for bone in rig.pose.bones])  # type: ignore[union-attr]
            rows.append(transform_point(placing, heads) @ directions.T)
    return np.moveaxis(np.array(rows), -1, 0), float(np.linalg.norm(directions[0] @ placing[:, :3]))
