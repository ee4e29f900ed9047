"""Walkers' bodies, as measured in their start poses."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core.actor import Actor
from ..core.shapes import BodyShape
from ..core.view import View
from ..numeric.quaternions import basis, from_matrix, to_matrix, world_axis
from ..numeric.vectors import Array, bounds, length
from .settings import Walker

SLACK = 1e-3
"""A length that is added to a reach, so that what is exactly at its end counts despite 32-bit meshes."""
FLATTENING = 200.0
"""A capsule's rounding is squashed upright by this, which gives it a flat top and bottom."""
THINNEST = 0.01
"""No body is narrower or lower, or walls would have nothing to stop."""
_STEEPEST = 1.5  # Radians. The tangent of a right angle would have a walker look endlessly far for ground.
_AT_LIMIT = 1e-6  # Of a cosine. A slope that is exactly at the limit can be walked.


class Capsules(NamedTuple):
    """Upright slabs in the walkers' own right, ahead and up, thickened sideways by `radius`."""

    middle: Array
    half_size: Array
    radius: Array
    step: Array
    steepest: Array
    """The cosine of the steepest slope that each can walk."""
    grade: Array
    """Its tangent."""

    def can_walk(self, upness: Array, rows: Array | slice = slice(None)) -> Array:
        """Given the cosines of some slopes."""
        return upness >= self.steepest[rows] - _AT_LIMIT


class RestPose(NamedTuple):
    origin: Array
    rotation: Array
    axes: Array
    """Matrices whose columns are right, the nose and the top."""
    height: Array
    """Of the origin above the feet."""
    tall: Array
    aside: Array
    """How far the body is from an origin that is more than its width outside it, and else 0."""
    capsules: Capsules


def measure(actors: Sequence[Actor[Walker]], view: View) -> RestPose:
    matrices = np.array([actor.start_pose(view)[0] for actor in actors])
    rotation = from_matrix(matrices)
    noses, tops = np.array([actor.nose for actor in actors]), np.array([actor.top for actor in actors])
    axes = basis(world_axis(matrices, noses), world_axis(matrices, tops))
    upright = zip(actors, to_matrix(rotation).swapaxes(1, 2) @ axes, strict=True)
    boxes = [bounds(actor.body(view, BodyShape.CONVEX_HULL).vertices @ matrix) for actor, matrix in upright]
    middle, half_size = np.array(boxes).swapaxes(0, 1)
    height, tall = half_size[:, 2] - middle[:, 2], 2 * half_size[:, 2]
    strays = (np.abs(middle[:, :2]) > 3 * np.maximum(half_size[:, :2], THINNEST)).any(axis=1)
    aside = length(middle * (1, 1, 0)) * strays
    return RestPose(
        matrices[..., 3], rotation, axes, height, tall, aside, _capsules(actors, middle, half_size)
    )


def _capsules(actors: Sequence[Actor[Walker]], middle: Array, half_size: Array) -> Capsules:
    """From the boxes of the models."""
    hull = np.array([[actor.shape is BodyShape.CONVEX_HULL] for actor in actors])
    sphere = np.array([[actor.radius * (actor.shape is BodyShape.SPHERE)] for actor in actors])
    step, slope = np.array([(actor.settings.step_height, actor.settings.max_slope) for actor in actors]).T
    wide, long = np.where(hull, half_size[:, :2], sphere).T
    radius = np.maximum(wide, THINNEST)
    bottom = step + SLACK + radius / FLATTENING  # Walls meet only what is above its step.
    top = np.maximum(2 * half_size[:, 2], bottom + THINNEST)
    return Capsules(
        middle=np.column_stack([middle[:, :2] * hull, (top + bottom) / 2]),
        half_size=np.column_stack([np.zeros(len(radius)), np.maximum(long - radius, 0), (top - bottom) / 2]),
        radius=radius,
        step=step,
        steepest=np.cos(slope),
        grade=np.tan(np.minimum(slope, _STEEPEST)),
    )
