"""The lie of the ground along a walk: a smooth line over it, and the steps that suit it."""

from typing import NamedTuple

import numpy as np

from ..core.performance import STRIDE, TREAD
from ..numeric.filters import runs
from ..numeric.spline import smoothed
from ..numeric.vectors import Array, normalize, reject
from .contacts import STANDING
from .footholds import Terrain

_GLIDE = 0.4  # Seconds to each side over which the ground is evened out.
_GENTLE = 0.15  # The grade up to which a walker takes its usual steps.
_SHORTENING = 5.0  # This shortens the steps on a stair of 20 by 30 cm to two thirds.
_SUDDEN = 4  # The ground rises at a step by this many times what it does on the frames beside.
# The rest are fractions of the leg's length.
_RISER = 0.06  # The lowest step of a stair.
_TREAD = 0.8  # The deepest.


class GroundTrack(NamedTuple):
    """A walker's way, on each frame."""

    times: Array
    feet: Array
    """The point of the world that its soles are level with."""
    aheads: Array
    ups: Array
    rises: Array
    """How far its walk has raised it since the frame before. Polish does not count."""
    distances: Array
    is_borne: Array
    """Whether it stands on planted feet."""


class Grades(NamedTuple):
    glide: Array
    """The height of a smooth line over the ground, from the walker's own. Its solid rides a stair's edges."""
    strides: dict[str, Array]
    """The values for `Act.strides`, or none if the ground is gentle throughout."""


def survey(track: GroundTrack, terrain: Terrain, size: float) -> Grades:
    """Returns the grades along the track of a walker whose legs are of some size."""
    times, feet, _, ups, _, distances, is_borne = track
    depths = terrain.sound(feet[:, None] - ups[:, None] * size / 3, ups, times, size).heights[:, 0] - size / 3
    is_found = np.isfinite(depths) & is_borne
    depths = np.interp(times, times[is_found], depths[is_found]) if is_found.any() else np.zeros(len(times))
    rises = np.where(is_borne & np.roll(is_borne, 1), track.rises + np.diff(depths, prepend=depths[0]), 0)
    ground = np.cumsum(rises)
    progress = smoothed(times, np.column_stack([ground, distances]), _GLIDE)
    glide = depths + progress[:, 0] - ground

    climbs, advances = np.abs(np.gradient(progress, axis=0)).T
    rows = np.flatnonzero(climbs > _GENTLE * (advances + STANDING * size * np.gradient(times)))
    if not len(rows):
        return Grades(glide, {})
    # A lift raises a walker too, so the ground has to bear the grade out.
    step = normalize(reject(track.aheads[rows], ups[rows])) * size / 2
    points = (feet + ups * depths[:, None])[rows, None] + np.stack([step, -step], axis=1)
    ahead, behind = terrain.sound(points, ups[rows], times[rows], size).heights.clip(-size).T
    grades = np.zeros((len(times), 1))
    grades[rows, 0] = np.minimum(np.abs(ahead - behind) / size, 1)
    grades = np.maximum(smoothed(times, grades, _GLIDE) - _GENTLE, 0)
    return Grades(
        glide, {STRIDE: 1 / np.sqrt(1 + _SHORTENING * grades**2), TREAD: _treads(rises, distances, size)}
    )


def _treads(rises: Array, distances: Array, size: float) -> Array:
    """Returns the depth of a tread on each frame that is spent on a flight of stairs, and else 0."""
    heights = np.abs(rises)
    beside = np.maximum(np.roll(heights, 1), np.roll(heights, -1))
    steps = np.flatnonzero((heights > _RISER * size) & (heights > _SUDDEN * beside))
    depths = np.abs(np.diff(distances[steps]))
    treads = np.zeros((len(rises), 1))
    for first, stop in runs((depths < _TREAD * size) & (rises[steps[1:]] * rises[steps[:-1]] > 0)):
        treads[steps[first] : steps[stop]] = depths[first:stop].mean()
    return treads
