"""Measures the ground that a walk cycle covers, by how fast its feet slide when it plays on the spot."""

from typing import Any

import numpy as np

from ..motion.errors import PlaybakeError
from ..motion.orient import pointing
from ..motion.vectors import Array, place
from .actions import frame_range, play
from .cycle import Cycle
from .geometry import matrix
from .influences import Influences
from .stage import stage
from .survey import Survey

_STEPS = 96
_PLANTED = 0.15  # A foot is on the ground in this lowest share of its lift.
_SWINGS = 0.3  # A foot travels at least this share of what the bone that travels furthest does.


def measure(survey: Survey, walker: str, cycle: Cycle, axes: Array) -> float:
    """`axes` are the walker's nose and top. An error's text reads on from its name."""
    ahead, height = _joints(survey, walker, cycle, axes)
    swings = np.ptp(ahead, axis=0)
    foot = np.where(swings >= _SWINGS * swings.max(), height.mean(axis=0), np.inf).argmin()
    slides, lifts = -np.diff(ahead[:, foot]), height[1:, foot] + height[:-1, foot]
    planted = slides[(slides > 1e-5) & (lifts <= lifts.min() + _PLANTED * np.ptp(lifts) + 1e-5)]
    if len(planted) < _STEPS / 20:
        raise PlaybakeError(
            f"has no foot that slides back in {cycle.clip.action.name}: check its Nose, or type the Stride"
        )
    return float(planted.mean()) * _STEPS


def _joints(survey: Survey, walker: str, cycle: Cycle, axes: Array) -> Array:
    """How far along each axis the head of each bone is, at each step through the cycle."""

    def dress(rig: Any, *_: object) -> None:
        data = rig.animation_data_create()
        data.use_nla = False
        play(data, cycle.clip)

    objects, influences = [survey.objects[walker], survey.objects[cycle.rig]], Influences(survey)
    if any(map(influences.needs_scene, objects)):
        raise PlaybakeError("depends on physics or on the scene's properties: type its Stride")
    rows: list[Array] = []
    with stage(survey, influences, objects, {cycle.rig: dress}) as staged:
        for frame in np.linspace(*frame_range(cycle.clip), _STEPS + 1):
            graph = staged.show(frame)
            body, rig = (staged.stand_in(obj).evaluated_get(graph) for obj in objects)
            if not rows:  # Any travel of the objects themselves is no part of the cycle.
                directions, placing = pointing(matrix(body.matrix_world), axes), matrix(rig.matrix_world)
            heads = np.array([bone.head[:] for bone in rig.pose.bones])  # type: ignore[union-attr]
            rows.append(place(placing, heads) @ directions.T)
    return np.moveaxis(np.array(rows), -1, 0)
