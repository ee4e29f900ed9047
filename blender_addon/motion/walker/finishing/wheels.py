"""Wheels that roll without slipping, steer, and keep to the ground."""

import math
from collections.abc import Callable

import numpy as np

from ...core.actor import Actor
from ...core.output import DISTANCE, LOCATION, ROTATION, Output
from ...core.view import View
from ...numeric.quaternions import REVERSE, from_matrix, from_rotation_vector, multiply, rotate, to_matrix
from ...numeric.spline import interpolate, smoothed
from ...numeric.vectors import Array, bounds, dot, transform_point
from ...tolerances import TINY
from ..settings import Walker
from .history import Walk

_SPARE = 0.5  # Radii off the ground from which a wheel is a spare.
_TRAVEL = 0.6  # Radii by which a wheel moves up or down to meet the ground.
_LOCK = math.radians(45)
_STEERING_TIME = 0.2  # Seconds.
_MOST_SPIN = math.radians(100)  # Between two keys. Past half a turn it would spin back.
_MOST_KEYS = 16  # In a frame.
_STILL = 1e-5  # A body that moves less between two keys keeps its wheels as they are.


class Wheels:
    """Places are in the body's right, nose and top `axes` at its start, from its `origin`."""

    def __init__(self, actor: Actor[Walker], axes: Array, origin: Array, height: float, view: View) -> None:
        self._axes, self._clock, self._wheels = axes, view.clock, {}
        for name in actor.settings.wheels:
            matrix = view.poses.at(name, np.array([actor.start]))[0]
            points = transform_point(
                matrix, view.shapes.points(name, view.hierarchy.parts(name), actor.start)
            )
            hub, half_size = bounds((points - origin) @ axes)
            radius = half_size[2] or hub[2] + height  # An empty is the hub of a wheel that meets the ground.
            if radius > TINY and hub[2] + height < (1 + _SPARE) * radius:
                self._wheels[name] = hub, radius, (matrix[:, 3] - origin) @ axes - hub, from_matrix(matrix)
        self.contacts = np.reshape([hub[:2] for hub, *_ in self._wheels.values()], (-1, 2))
        self._middle = bounds(self.contacts)[0][1] + 1e-3 if self._wheels else 0.0
        rear = self.contacts[self.contacts[:, 1] <= self._middle, 1]
        self.axle = -float(rear.mean()) if len(rear) else 0.0
        """How far behind the origin the wheels are that do not steer."""

    def outputs(
        self, body: Output, walk: Walk, under: Callable[[Walk, Array], Array], sprung: Array
    ) -> dict[str, Output]:
        """`under` gives the ground's height over some points, and `sprung` how fully they keep to that."""
        if not self._wheels:
            return {}
        frames, turns = body.frames, multiply(body.values[ROTATION], body.values[ROTATION][0] * REVERSE)
        axes, hubs = to_matrix(turns) @ self._axes, np.array([hub for hub, *_ in self._wheels.values()])
        radii = np.array([radius for _, radius, *_ in self._wheels.values()])
        heights = under(walk, body.values[LOCATION][:, None] + hubs @ axes.swapaxes(1, 2))
        lifts = heights * dot(axes[..., 2], walk.axes[..., 2])[:, None] + radii
        lifts = (
            np.nan_to_num(lifts).clip(-_TRAVEL * radii, _TRAVEL * radii) * (sprung * ~walk.is_aloft)[:, None]
        )
        strides, yaws = np.diff(body.values[DISTANCE][:, 0]), np.diff(walk.turned)
        outputs = {}
        for (name, (hub, radius, offset, rotation)), lift in zip(self._wheels.items(), lifts.T, strict=True):
            ahead, aside = strides + yaws * hub[0], yaws * (hub[1] + self.axle) * (hub[1] > self._middle)
            rolled = np.append(0, np.cumsum(np.copysign(np.hypot(ahead, aside), ahead))) / radius
            parts = int(np.clip(np.ceil(np.abs(np.diff(rolled)).max(initial=0) / _MOST_SPIN), 1, _MOST_KEYS))
            keys = np.interp(np.arange((len(frames) - 1) * parts + 1) / parts, np.arange(len(frames)), frames)
            spin, steer, rise = interpolate(
                keys, frames, np.column_stack([rolled, self._steer(frames, ahead, aside), lift])
            ).T
            right, _, top = self._axes.T
            own = multiply(
                from_rotation_vector(top * steer[:, None]), from_rotation_vector(right * -spin[:, None])
            )
            carried = multiply(body.at(ROTATION, keys), body.values[ROTATION][0] * REVERSE)
            places = self._axes @ hub + top * rise[:, None] + rotate(own, self._axes @ offset)
            locations = body.at(LOCATION, keys) + rotate(carried, places)
            outputs[name] = Output.pose(keys, locations, multiply(multiply(carried, own), rotation))
        return outputs

    def _steer(self, frames: Array, ahead: Array, aside: Array) -> Array:
        """On each key, from how a wheel moves between them. It begins straight."""
        if not (aside.any() and len(moving := np.flatnonzero(np.abs(ahead) > _STILL))):
            return np.zeros(len(frames))
        angles = np.arctan(aside[moving] / ahead[moving]).clip(-_LOCK, _LOCK)
        angles = np.interp(frames, np.append(frames[0], frames[moving + 1]), np.append(0, angles))
        return smoothed(self._clock.time(frames), angles[:, None], _STEERING_TIME)[:, 0]
