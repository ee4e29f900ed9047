"""How a body sits on the ground under its whole footprint. Its solid stays upright, so this only shows."""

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


class Chassis:
    def __init__(self, actor: Actor[Walker], row: int, rest: RestPose, ground: Ground, view: View) -> None:
        self._actor, self._row, self._ground, self._clock = actor, row, ground, view.clock
        self._height, solids = rest.height[row], rest.solids
        self._wheels = Wheels(actor, rest.axes[row], rest.origin[row], self._height, view)
        self.axle, self._belly = self._wheels.axle, max(solids.step[row], solids.middle[row, 2] / 2)
        self._contacts = self._wheels.contacts
        if np.linalg.matrix_rank(np.insert(self._contacts, 2, 1, axis=1), tol=solids.slack[row]) < 3:
            self._contacts = solids.middle[row, :2] + _CORNERS * (
                solids.half_size[row, :2] + solids.radius[row]
            )

    def outputs(self, walk: Walk) -> dict[Posable, Output]:
        walker, output = self._actor.settings, walk.output
        times, up = self._clock.time(output.frames), walk.axes[..., 2]
        if not len(times):
            return {self._actor.name: output}
        # It takes on the slope as fast as it gives up the lean that it started with.
        weights = walker.tilt * damp_fraction(walker.align_rate, times - times[0])
        planes = self._planes(walk, times) * weights[:, None] if walker.tilt else np.zeros((len(times), 3))
        # Over a sharp crest it rests on its belly, and not on its ends.
        planes[:, 2] = np.maximum(planes[:, 2], -self._belly) + walk.climbed
        planes = smoothed(times, planes, walker.smoothing)
        top = normalize(transform_vector(walk.axes, np.column_stack([-planes[:, :2], np.ones(len(times))])))
        lift = planes[:, 2] - walk.climbed + self._height * (1 / dot(top, up) - 1)
        values = {
            LOCATION: output.values[LOCATION] + up * lift[:, None],
            ROTATION: multiply(rotation_between(up, top), output.values[ROTATION]),
        }
        body = replace(output, values={**output.values, **values})
        return dict(
            [(self._actor.name, body), *self._wheels.outputs(body, walk, self._under, weights).items()]
        )

    def _under(self, walk: Walk, points: Array) -> Array:
        """How far above some points (keys, K, 3) the ground is, or NaN."""
        count, solids = points.shape[1], self._ground.solids
        up, times = (
            walk.axes[..., 2].repeat(count, axis=0),
            self._clock.time(walk.output.frames).repeat(count),
        )
        offsets = points.reshape(-1, 3) - walk.feet.repeat(count, axis=0)
        rise, rows = dot(offsets, up), np.full(len(up), self._row)
        within = solids.step[self._row] + length(offsets - up * rise[:, None]) * solids.grade[self._row]
        above = np.minimum(within, solids.reach[self._row, 1])
        _, heights = self._ground.probe(rows, points.reshape(-1, 3), up, above - rise, within + rise, times)
        return np.where(np.isfinite(heights), heights, np.nan).reshape(-1, count)

    def _planes(self, walk: Walk, times: Array) -> Array:
        """On each key, how the ground rises to the right and ahead, and its height over the feet."""
        points = walk.feet[:, None] + self._contacts @ walk.axes[..., :2].swapaxes(1, 2)
        heights = self._under(walk, points)
        planes = np.nan_to_num(heights) @ np.linalg.pinv(np.insert(self._contacts, 2, 1, axis=1)).T
        if len(grounded := np.flatnonzero(~walk.is_aloft)):  # In the air it turns toward how it will land.
            planes = interpolate(times, times[grounded], planes[grounded])
        return planes
