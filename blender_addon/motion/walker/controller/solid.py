"""Walkers' collision shapes, as measured in their start poses."""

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

_SLACK = 5e-4  # A fraction of a body's size: 1 mm for a person, above a typical scene's float32 error.
_BLUR = 0.01  # Slacks by which rounding may part the width and the length of a square body.
_RIM = 0.01  # The height of a body's rounded rims, in radii. It is low, so that the whole foot is flat.
_LEEWAY = 1 / 8  # Radii by which a corner may be cut. Two such errors at once leave the middle well clear.
_ASTRAY = 3  # An origin that is more half widths than this from the body's middle gets a warning.
_POINT = 0.01  # The radius of a walker that is a point. Walls would have nothing to stop without one.
_SLENDER = 1 / 50  # The least width and height of a body, by its size. A point is at most ten times as wide.
_UPRIGHT = 0.75  # The height over width from which a body is a person's, whose limbs swing out all round.
_STEEPEST = 1.5  # Radians. The tangent of a right angle would have a walker look endlessly far for ground.
_AT_LIMIT = 1e-6  # This is taken off the cosine of Max Slope, so that a slope exactly at it can be walked.


class Solids(NamedTuple):
    """Boxes in the walkers' own right, ahead and up from their feet, each thickened by an ellipsoid.

    A person's box is a line, which makes an upright capsule with flat ends. A cart's makes a rounded box.
    """

    middle: Array
    half_size: Array
    rounding: Array
    """The ellipsoid's three radii."""
    reach: Array
    """How far the solid extends from its feet, however it turns: sideways and up."""
    slack: Array
    """A length too small to see beside the body. The sole is this far up, clear of the seams of a floor."""
    step: Array
    knee: Array
    """A surface that passes under this height is ground, and one that passes over it is an obstacle."""
    steepest: Array
    """The cosine of the steepest slope that the walker can climb."""
    grade: Array
    """The tangent of that slope."""

    def is_ground(self, rows: Array, upness: Array, height: Array) -> Array:
        """Returns which planes are ground, by the cosines of their slopes and their heights over the feet."""
        return (upness >= self.steepest[rows]) & (height <= self.knee[rows] * upness)

    @property
    def radius(self) -> Array:
        return self.rounding[:, 0]

    @property
    def rim(self) -> Array:
        """The height of the rounded edge of the sole."""
        return self.rounding[:, 2]

    @property
    def is_round(self) -> Array:
        """Whether the solid is the same from every side."""
        return self.half_size[:, 0] + self.half_size[:, 1] == 0

    @property
    def footprint(self) -> Array:
        """Half of the width and half of the length."""
        return self.half_size[:, :2] + self.radius[:, None]

    @property
    def half_width(self) -> Array:
        return self.half_size[:, 0] + self.radius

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
    """The height of the origin above the feet."""
    aside: Array
    """How far the body is from its origin, if the origin is more than a width outside it, or else 0."""
    is_point: Array
    solids: Solids

    @property
    def middle(self) -> Array:
        return self.origin + self.axes[..., 2] * (self.solids.middle[:, 2] - self.height)[:, None]

    def gravity(self, actors: Sequence[Actor[Walker]], view: View) -> Gravity:
        """Returns the gravity, with each walker at home on the planet that it starts nearest to."""
        return Gravity(actors, view).at(self.middle, np.array([actor.start for actor in actors]))


def measure(actors: Sequence[Actor[Walker]], view: View) -> RestPose:
    matrices = np.array([actor.start_pose(view)[0] for actor in actors])
    rotation = from_matrix(matrices)
    noses = np.array([actor.nose for actor in actors])
    tops = np.array([actor.top for actor in actors])
    axes = basis(world_axis(matrices, noses), world_axis(matrices, tops))
    upright = zip(actors, scale_shear(matrices), to_matrix(rotation).swapaxes(1, 2) @ axes, strict=True)
    boxes = [
        bounds(actor.body(view, BodyShape.CONVEX_HULL, scale).vertices @ turn)
        for actor, scale, turn in upright
    ]
    middle, half_size = np.array(boxes).swapaxes(0, 1)
    strays = (np.abs(middle[:, :2]) > _ASTRAY * np.maximum(half_size[:, :2], _POINT)).any(axis=1)
    aside = np.where(strays, length(middle[:, :2]), 0)
    height = half_size[:, 2] - middle[:, 2]
    is_point = np.array([*map(_is_point, actors, half_size)])
    solids = _solids(actors, middle, half_size)
    return RestPose(matrices[..., 3], rotation, axes, height, aside, is_point, solids)


def _solids(actors: Sequence[Actor[Walker]], middle: Array, half_size: Array) -> Solids:
    """Returns the solids that fit the models' boxes. With no model, a solid is just taller than a step."""
    step, slope = np.array([(actor.settings.step_height, actor.settings.max_slope) for actor in actors]).T
    size = 2 * half_size.max(axis=1)
    tall = np.where(size > 0, np.maximum(2 * half_size[:, 2], size * _SLENDER), step + _POINT)
    footprint = np.array([*map(_footprint, actors, half_size)])
    short, long = np.sort(footprint).T
    radius = np.clip(2 * short - long, short / 2, short)
    rim = np.minimum(radius, tall) * _RIM
    slack = np.minimum(np.maximum(tall, 2 * short) * _SLACK, tall * _RIM)
    fitted = np.array([[actor.shape is BodyShape.CONVEX_HULL] for actor in actors])
    center = np.where(fitted, middle[:, :2], 0)
    core = footprint - radius[:, None]
    core[core < slack[:, None] * _BLUR] = 0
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


def _is_sphere(actor: Actor[Walker]) -> bool:
    return actor.shape is BodyShape.SPHERE and actor.radius > 0


def _is_point(actor: Actor[Walker], half_size: Array) -> bool:
    return not _is_sphere(actor) and not (actor.shape is BodyShape.CONVEX_HULL and half_size.any())


def _footprint(actor: Actor[Walker], half_size: Array) -> tuple[float, float]:
    """Returns half of a body's width and half of its length."""
    least = 2 * half_size.max() * _SLENDER
    if _is_sphere(actor):
        return actor.radius, actor.radius
    if _is_point(actor, half_size):
        return (min(10 * least, _POINT) or _POINT,) * 2
    wide, long, high = half_size.tolist()
    if high > _UPRIGHT * wide:
        long = max(long, wide)
    return max(wide, least), max(long, least)
