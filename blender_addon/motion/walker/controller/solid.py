"""Walkers' bodies, as measured in their start poses."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...core.actor import Actor
from ...core.gravity import Gravity
from ...core.shapes import BodyShape
from ...core.view import View
from ...numeric.quaternions import basis, from_matrix, scale_shear, to_matrix, world_axis
from ...numeric.vectors import Array, bounds, length
from ..settings import Walker

_SLACK = 5e-4  # Of a body's size: a millimeter for a person, which is more than 32 bits blur in a set.
_RIM = 0.01  # Of its radius: the height of a body's rounded rims. It is low, so that the whole foot is flat.
_LEEWAY = 1 / 8  # Of its radius. Two such errors at once leave its middle well clear.
_ASTRAY = 3  # Half widths from its origin to its middle, beyond which a body is its width away.
_POINT = 0.01  # The radius of a point. Walls would have nothing to stop without one.
_SLENDER = 1 / 50  # Of its size. No body is narrower or lower, nor a point wider than ten times this.
_UPRIGHT = 0.75  # Height over width from which a body is a person's, whose limbs swing out all round.
_STEEPEST = 1.5  # Radians. The tangent of a right angle would have a walker look endlessly far for ground.
_AT_LIMIT = 1e-6  # Of a cosine. A slope that is exactly at the limit can be walked.


class Solids(NamedTuple):
    """Boxes in the walkers' own right, ahead and up from their feet, each thickened by an ellipsoid.

    A person's box is a line, which makes an upright capsule with flat ends. A cart's makes a rounded box.
    """

    middle: Array
    half_size: Array
    rounding: Array
    """The ellipsoid's three radii."""
    reach: Array
    """How far it extends from its feet, whichever way it turns: sideways and up."""
    slack: Array
    """A length too small to see beside the body. Its sole is so far up, clear of the seams of a floor."""
    step: Array
    knee: Array
    """A surface that passes under this height is ground, and one that passes over it is in the way."""
    steepest: Array
    """The cosine of the steepest slope that each can walk."""
    grade: Array
    """Its tangent."""

    def is_ground(self, rows: Array, upness: Array, height: Array) -> Array:
        """For some planes, given the cosines of their slopes and how far they are above the feet."""
        return (upness >= self.steepest[rows]) & (height <= self.knee[rows] * upness)

    @property
    def radius(self) -> Array:
        return self.rounding[:, 0]

    @property
    def leeway(self) -> Array:
        """How far a straight move or a pair of keys may cut a corner beside an obstacle."""
        return self.radius * _LEEWAY


class RestPose(NamedTuple):
    origin: Array
    rotation: Array
    axes: Array
    """Matrices whose columns are right, the nose and the top."""
    height: Array
    """Of the origin above the feet."""
    aside: Array
    """How far the body is from an origin that is more than its width outside it, and else 0."""
    is_point: Array
    solids: Solids

    @property
    def middle(self) -> Array:
        return self.origin + self.axes[..., 2] * (self.solids.middle[:, 2] - self.height)[:, None]

    def gravity(self, actors: Sequence[Actor[Walker]], view: View) -> Gravity:
        """With each at home on the planet that it starts nearest to."""
        return Gravity(actors, view).at(self.middle, np.array([actor.start for actor in actors]))


def measure(actors: Sequence[Actor[Walker]], view: View) -> RestPose:
    matrices = np.array([actor.start_pose(view)[0] for actor in actors])
    rotation = from_matrix(matrices)
    noses, tops = np.array([actor.nose for actor in actors]), np.array([actor.top for actor in actors])
    axes = basis(world_axis(matrices, noses), world_axis(matrices, tops))
    upright = zip(actors, scale_shear(matrices), to_matrix(rotation).swapaxes(1, 2) @ axes, strict=True)
    boxes = [
        bounds(actor.body(view, BodyShape.CONVEX_HULL, scale).vertices @ turn)
        for actor, scale, turn in upright
    ]
    middle, half_size = np.array(boxes).swapaxes(0, 1)
    strays = (np.abs(middle[:, :2]) > _ASTRAY * np.maximum(half_size[:, :2], _POINT)).any(axis=1)
    aside, height = length(middle[:, :2]) * strays, half_size[:, 2] - middle[:, 2]
    is_point = np.array(
        [not _is_round(a) and not _is_fitted(a, size) for a, size in zip(actors, half_size, strict=True)]
    )
    solids = _solids(actors, middle, half_size)
    return RestPose(matrices[..., 3], rotation, axes, height, aside, is_point, solids)


def _solids(actors: Sequence[Actor[Walker]], middle: Array, half_size: Array) -> Solids:
    """From the boxes of the models. One without a model is just taller than its step."""
    step, slope = np.array([(actor.settings.step_height, actor.settings.max_slope) for actor in actors]).T
    size = 2 * half_size.max(axis=1)
    tall = np.where(size > 0, np.maximum(2 * half_size[:, 2], size * _SLENDER), step + _POINT)
    footprint = np.array([_footprint(*each) for each in zip(actors, half_size, strict=True)])
    short, long = footprint.min(axis=1), footprint.max(axis=1)
    radius = np.clip(2 * short - long, short / 2, short)
    rim, slack = np.minimum(radius, tall) * _RIM, np.maximum(tall, 2 * short) * _SLACK
    slack = np.minimum(slack, tall * _RIM)
    fitted = np.array([[actor.shape is BodyShape.CONVEX_HULL] for actor in actors])
    center, core = middle[:, :2] * fitted, footprint - radius[:, None]
    return Solids(
        middle=np.column_stack([center, (tall + slack) / 2]),
        half_size=np.column_stack([core, (tall - slack) / 2 - rim]),
        reach=np.column_stack([length(np.abs(center) + core) + radius, tall]),
        rounding=np.column_stack([radius, radius, rim]),
        slack=slack,
        step=step,
        knee=np.clip(step, 2 * slack, tall / 2),
        steepest=np.cos(slope) - _AT_LIMIT,
        grade=np.tan(np.minimum(slope, _STEEPEST)),
    )


def _is_round(actor: Actor[Walker]) -> bool:
    return actor.shape is BodyShape.SPHERE and actor.radius > 0


def _is_fitted(actor: Actor[Walker], half_size: Array) -> bool:
    return actor.shape is BodyShape.CONVEX_HULL and bool(half_size.any())


def _footprint(actor: Actor[Walker], half_size: Array) -> tuple[float, float]:
    """Half of a body's width and of its length."""
    (wide, long, high), least = half_size.tolist(), 2 * half_size.max() * _SLENDER
    if _is_round(actor):
        return actor.radius, actor.radius
    if not _is_fitted(actor, half_size):
        return (min(10 * least, _POINT) or _POINT,) * 2
    return max(wide, least), max(long, least, wide * (high > _UPRIGHT * wide))
