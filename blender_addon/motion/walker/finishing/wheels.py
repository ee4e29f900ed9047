"""Wheels that roll without slipping, steer, and keep to the ground."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...core.actor import Actor
from ...core.output import DISTANCE, LOCATION, ROTATION, Output
from ...core.view import View
from ...node import Posable
from ...numeric.quaternions import REVERSE, from_matrix, from_rotation_vector, multiply, rotate, to_matrix
from ...numeric.spline import interpolate, smoothed
from ...numeric.vectors import Array, bounds, dot, transform_point
from ...tolerances import TINY
from ..settings import Walker
from .history import Walk

_SPARE = 0.5  # Radii off the ground from which a wheel is a spare.
_TRAVEL = 0.6  # Radii by which a wheel moves up or down to meet the ground.
_LOCK = math.radians(45)  # The furthest that a wheel steers.
_STEERING_TIME = 0.2  # Seconds over which a wheel's steering is smoothed.
_MOST_SPIN = math.radians(100)  # The most spin between two keys. Past half a turn a wheel would spin back.
_MOST_KEYS = 16  # The most keys of a wheel in one frame.
_STILL = 1e-5  # A body that moves less than this between two keys keeps its wheels as they are.


class _Hub(NamedTuple):
    """One wheel at the start. Places are in the body's right, nose and top axes."""

    center: Array
    radius: float
    offset: Array
    """The vector from the center to the wheel's origin."""
    rotation: Array


class Wheels:
    def __init__(self, actor: Actor[Walker], axes: Array, origin: Array, height: float, view: View) -> None:
        self._axes = axes
        self._clock = view.clock
        self._hubs: dict[str, _Hub] = {}
        for name in actor.settings.wheels:
            matrix = view.poses.at(name, np.array([actor.start]))[0]
            points = view.shapes.points(name, view.hierarchy.parts(name), actor.start)
            points = transform_point(matrix, points)
            center, half_size = bounds((points - origin) @ axes)
            radius = half_size[2] or center[2] + height  # An empty is the hub of a wheel on the ground.
            if radius > TINY and center[2] + height < (1 + _SPARE) * radius:
                offset = (matrix[:, 3] - origin) @ axes - center
                self._hubs[name] = _Hub(center, radius, offset, from_matrix(matrix))
        self.contacts = np.reshape([hub.center[:2] for hub in self._hubs.values()], (-1, 2))
        self._middle = bounds(self.contacts)[0][1] + 1e-3 if self._hubs else 0.0
        rear = self.contacts[self.contacts[:, 1] <= self._middle, 1]
        self.axle = -float(rear.mean()) if len(rear) else 0.0
        """How far behind the origin the wheels are that do not steer."""

    def outputs(
        self, body: Output, walk: Walk, ground_heights: Callable[[Walk, Array], Array], sprung: Array
    ) -> dict[Posable, Output]:
        """Returns each wheel's output. `sprung` is how fully the wheels keep to the ground on each key."""
        if not self._hubs:
            return {}
        axes = to_matrix(multiply(body.values[ROTATION], body.values[ROTATION][0] * REVERSE)) @ self._axes
        centers = np.array([hub.center for hub in self._hubs.values()])
        radii = np.array([hub.radius for hub in self._hubs.values()])
        heights = ground_heights(walk, body.values[LOCATION][:, None] + centers @ axes.swapaxes(1, 2))
        lifts = np.nan_to_num(heights * dot(axes[..., 2], walk.axes[..., 2])[:, None] + radii)
        lifts = lifts.clip(-_TRAVEL * radii, _TRAVEL * radii) * np.where(walk.is_aloft, 0, sprung)[:, None]
        wheels = zip(self._hubs.items(), lifts.T, strict=True)
        return {name: self._output(hub, body, walk, lift) for (name, hub), lift in wheels}

    def _output(self, hub: _Hub, body: Output, walk: Walk, lift: Array) -> Output:
        frames = body.frames
        yaws = np.diff(walk.turned)
        ahead = np.diff(body.values[DISTANCE][:, 0]) + yaws * hub.center[0]
        aside = yaws * (hub.center[1] + self.axle if hub.center[1] > self._middle else 0)
        rolled = np.append(0, np.cumsum(np.copysign(np.hypot(ahead, aside), ahead))) / hub.radius
        parts = int(np.clip(np.ceil(np.abs(np.diff(rolled)).max(initial=0) / _MOST_SPIN), 1, _MOST_KEYS))
        keys = np.interp(np.arange((len(frames) - 1) * parts + 1) / parts, np.arange(len(frames)), frames)
        channels = np.column_stack([rolled, self._steer(frames, ahead, aside), lift])
        spin, steer, rise = interpolate(keys, frames, channels).T

        right, _, top = self._axes.T
        steering = from_rotation_vector(top * steer[:, None])
        turn = multiply(steering, from_rotation_vector(right * -spin[:, None]))
        carried = multiply(body.at(ROTATION, keys), body.values[ROTATION][0] * REVERSE)
        places = self._axes @ hub.center + top * rise[:, None] + rotate(turn, self._axes @ hub.offset)
        locations = body.at(LOCATION, keys) + rotate(carried, places)
        return Output.pose(keys, locations, multiply(multiply(carried, turn), hub.rotation))

    def _steer(self, frames: Array, ahead: Array, aside: Array) -> Array:
        """Returns a wheel's angle on each key, from how it moves between them. A wheel begins straight."""
        moving = np.flatnonzero(np.abs(ahead) > _STILL)
        if not (aside.any() and len(moving)):
            return np.zeros(len(frames))
        angles = np.arctan(aside[moving] / ahead[moving]).clip(-_LOCK, _LOCK)
        angles = np.interp(frames, np.append(frames[0], frames[moving + 1]), np.append(0, angles))
        clock = self._clock
        return smoothed(clock.time(frames), angles[:, None], _STEERING_TIME, clock.slowness(frames))[:, 0]
