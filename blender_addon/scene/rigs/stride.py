"""Measures the ground that a walk cycle covers, by how fast its feet slide when it plays on the spot."""

import math
from typing import Any

import numpy as np

from ...motion.acting.gait import ClipRole
from ...motion.errors import PlaybakeError
from ...motion.numeric.quaternions import world_axis
from ...motion.numeric.vectors import Array, transform_point
from ..acting.fitting import Fitting
from ..acting.repertoire import Cycle, Morph
from ..animation.actions import Clip, frame_range, play
from ..read.geometry import matrix
from ..read.stage import stage
from ..survey.dependencies import Dependencies
from ..survey.index import SceneIndex
from ..transaction import Transaction

_STEPS = 96, 960  # The fewest and the most samples of a clip. Between those it has two on each frame.
_FEWEST = 0.05  # The least part of a clip for which a foot must be planted. Less is a twitch.
_STILL = 1e-5  # A foot's move in one step that is shorter than this is only rounding.
_PLANTED = 0.15  # A foot is on the ground in this lowest fraction of its lift.
_FEET = 6  # This many of the lowest bones are tried.
_SWINGS = 0.3  # A foot travels at least this fraction of the travel of the busiest bone.


def measure(index: SceneIndex, walker: str, cycle: Cycle, role: ClipRole, axes: Array) -> float:
    """Returns the distance that a clip covers. `axes` are the walker's nose and top.

    An error's text is worded to follow the walker's name.
    """
    if fitting := cycle.fittings.get(role):
        clip = fitting.clip
        (ahead, height), scale = joints(index, walker, cycle.rig, fitting, axes)
        if cycle.travels[role]:
            return cycle.travels[role] * scale
    else:
        clip = cycle.morphs[role][0].clip
        ahead, height = np.concatenate(
            [_vertices(index, walker, each, axes) for each in cycle.morphs[role]], 2
        )
    swings = np.ptp(ahead, axis=0)
    feet = np.flatnonzero(swings >= _SWINGS * swings.max())
    lowest = feet[height.mean(axis=0)[feet].argsort(kind="stable")]
    for foot in lowest[:_FEET]:  # A toe may trail as it swings.
        slides = -np.diff(ahead[:, foot])
        lifts = height[1:, foot] + height[:-1, foot]
        planted = slides[(slides > _STILL) & (lifts <= lifts.min() + _PLANTED * np.ptp(lifts) + _STILL)]
        if len(planted) >= _FEWEST * len(slides):
            return float(planted.mean()) * len(slides)
    first, last = frame_range(clip)
    keyed = (curve for curve in clip.curves if curve.data_path == "location")
    far = math.hypot(*(curve.evaluate(last) - curve.evaluate(first) for curve in keyed))
    if far > _STILL:  # The clip moves the rig itself.
        return far
    raise PlaybakeError(
        f"has no foot that slides back in {clip.action.name}: check its Nose, or type the Stride"
    )


def _frames(clip: Clip) -> Array:
    first, last = frame_range(clip)
    return np.linspace(first, last, np.clip(2 * math.ceil(last - first), *_STEPS) + 1)


def _vertices(index: SceneIndex, walker: str, morph: Morph, axes: Array) -> Array:
    """Returns how far along each axis each vertex is at each step of a clip of shape keys."""
    part: Any = index.objects[morph.part]
    blocks = part.data.shape_keys.key_blocks

    def places(block: Any) -> Array:
        found = np.empty((len(block.data), 3), np.float32)
        block.data.foreach_get("co", found.ravel())
        return found

    frames = _frames(morph.clip).tolist()
    points = np.tile(places(blocks[0]).astype(float), (len(frames), 1, 1))
    for block in blocks:
        if curve := morph.clip.curves.find(block.path_from_id("value")):
            points += np.multiply.outer(
                [*map(curve.evaluate, frames)], places(block) - places(block.relative_key)
            )
    directions = world_axis(matrix(index.objects[walker].matrix_world), axes)
    return np.moveaxis(transform_point(matrix(part.matrix_world), points) @ directions.T, -1, 0)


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
        for frame in _frames(fitting.clip):
            graph = staged.show(index.frame_rate.from_key_time(frame))
            body, rig = (staged.stand_in(obj).evaluated_get(graph) for obj in objects)
            if not rows:  # Any travel of the objects themselves is no part of the cycle.
                directions = world_axis(matrix(body.matrix_world), axes)
                placing = matrix(rig.matrix_world)
            heads = np.array([bone.head[:] for bone in rig.pose.bones])  # type: ignore[union-attr]
            rows.append(transform_point(placing, heads) @ directions.T)
    return np.moveaxis(np.array(rows), -1, 0), float(np.linalg.norm(directions[0] @ placing[:, :3]))
