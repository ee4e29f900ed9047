"""Tilts a body to a least-squares plane under its footprint. This is for show, as its solid stays upright."""

from dataclasses import replace

import numpy as np

from ...core.actor import Actor
from ...core.output import LOCATION, ROTATION, Output
from ...core.view import View
from ...node import Posable
from ...numeric.quaternions import damp_fraction, multiply, rotation_between
from ...numeric.spline import interpolate, smoothed
from ...numeric.vectors import Array, dot, length, normalize, transform_vector
from ..controller.ground import Ground
from ..controller.solid import RestPose
from ..settings import Walker
from .history import Walk
from .wheels import Wheels

_CORNERS = np.array([(-1, -1), (-1, 1), (1, -1), (1, 1)])
_CONTACT = np.array([0.08, 0.2, 0])  # From the middle of a wheel's contact patch to its corner, in radii.


class Chassis:
    def __init__(self, actor: Actor[Walker], row: int, rest: RestPose, ground: Ground, view: View) -> None:
        solids = rest.solids
        self._actor = actor
        self._row = row
        self._ground = ground
        self._clock = view.clock
        self._height = rest.height[row]
        self._belly = max(solids.step[row], solids.middle[row, 2] / 2)
        self._wheels = Wheels(actor, rest.axes[row], rest.origin[row], self._height, view)
        self.axle = self._wheels.axle
        self._contacts = self._wheels.contacts
        # Wheels that are all in one line give no plane, so the footprint's corners stand in for them.
        if np.linalg.matrix_rank(np.insert(self._contacts, 2, 1, axis=1), tol=solids.slack[row]) < 3:
            half_size = solids.half_size[row, :2] + solids.radius[row]
            self._contacts = solids.middle[row, :2] + _CORNERS * half_size

    def outputs(self, walk: Walk) -> dict[Posable, Output]:
        """Returns the outputs of the body, tilted and smoothed, and of its wheels."""
        walker = self._actor.settings
        output = walk.output
        times = self._clock.time(output.frames)
        if not len(times):
            return {self._actor.name: output}
        # The body takes on the slope as fast as it gives up the lean that it started with.
        weights = walker.tilt * damp_fraction(walker.align_rate, times - times[0])
        planes = self._planes(walk, times) * weights[:, None] if walker.tilt else np.zeros((len(times), 3))
        # Over a sharp crest the body rests on its belly, and not on its ends.
        planes[:, 2] = np.maximum(planes[:, 2], -self._belly) + walk.climbed
        planes = smoothed(times, planes, walker.smoothing, self._clock.slowness(output.frames))
        up = walk.axes[..., 2]
        top = normalize(transform_vector(walk.axes, np.column_stack([-planes[:, :2], np.ones(len(times))])))
        lift = planes[:, 2] - walk.climbed + self._height * (1 / dot(top, up) - 1)
        values = {
            LOCATION: output.values[LOCATION] + up * lift[:, None],
            ROTATION: multiply(rotation_between(up, top), output.values[ROTATION]),
        }
        body = replace(output, values={**output.values, **values})
        return {self._actor.name: body, **self._wheels.outputs(body, walk, self._ground_heights, weights)}

    def _ground_heights(self, walk: Walk, points: Array) -> Array:
        """Returns how far above the given points (keys, K, 3) the ground is, or NaN. A wheel spans a seam."""
        across = transform_vector(walk.axes, _CONTACT * self._ground.solids.radius[self._row])[:, None]
        under, ahead, behind = (self._plumb_heights(walk, points + side * across) for side in (0, 1, -1))
        return np.fmax(under, np.minimum(ahead, behind))

    def _plumb_heights(self, walk: Walk, points: Array) -> Array:
        solids = self._ground.solids
        count = points.shape[1]
        points = points.reshape(-1, 3)
        up = walk.axes[..., 2].repeat(count, axis=0)
        times = self._clock.time(walk.output.frames).repeat(count)
        offsets = points - walk.feet.repeat(count, axis=0)
        rise = dot(offsets, up)
        within = solids.step[self._row] + length(offsets - up * rise[:, None]) * solids.grade[self._row]
        above = np.minimum(within, solids.reach[self._row, 1])
        rows = np.full(len(up), self._row)
        _, heights = self._ground.probe(rows, points, up, above - rise, within + rise, times)
        return np.where(np.isfinite(heights), heights, np.nan).reshape(-1, count)

    def _planes(self, walk: Walk, times: Array) -> Array:
        """Returns how the ground rises to the right and ahead on each key, and its height over the feet."""
        points = walk.feet[:, None] + self._contacts @ walk.axes[..., :2].swapaxes(1, 2)
        heights = self._ground_heights(walk, points)
        planes = np.nan_to_num(heights) @ np.linalg.pinv(np.insert(self._contacts, 2, 1, axis=1)).T
        grounded = np.flatnonzero(~walk.is_aloft)
        if len(grounded):  # In the air the body turns toward how it will land.
            planes = interpolate(times, times[grounded], planes[grounded])
        return planes
