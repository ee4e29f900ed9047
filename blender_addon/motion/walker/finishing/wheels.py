"""Wheels that roll without slipping, steer, and keep to the ground."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ...core.output import DISTANCE, LOCATION, ROTATION, Output
from ...core.time_map import Clock
from ...node import Posable
from ...numeric.quaternions import REVERSE, from_rotation_vector, multiply, rotate, to_matrix
from ...numeric.spline import interpolate, smoothed
from ...numeric.vectors import Array, bounds, dot, length, reject, smoothstep
from .history import Walk
from .hubs import Hub

_TRAVEL = 0.6  # Radii by which a wheel with no suspension moves up or down to meet the ground.
_DROOP = 50  # The most travels in a second by which a sprung wheel drops, so that it does not pop at a lip.
_LOCK = math.radians(45)  # The furthest that a wheel steers.
_STEERING_TIME = 0.2  # Seconds over which a wheel's steering is smoothed.
_MOST_SPIN = math.radians(100)  # The most spin between two keys. Past half a turn a wheel would spin back.
_WOBBLE = 0.01  # Radii by which a wheel may leave its hub between keys, as its origin circles that.
_MOST_KEYS = 32  # The most keys of a wheel in one frame.
_STILL = 1e-5  # A body that moves less than this between two keys keeps its wheels as they are.


class Wheels:
    def __init__(self, hubs: Sequence[Hub], slide: bool, is_sprung: bool, axes: Array, clock: Clock) -> None:
        self._hubs = hubs
        self._axes = axes
        self._clock = clock
        self._slide = slide
        self._is_sprung = is_sprung
        self._owners = np.arange(len(hubs)).repeat([len(hub.middles) for hub in hubs])
        self._middles = np.reshape([middle for hub in hubs for middle in hub.middles], (-1, 3))
        self._drops = np.array([hub.drop for hub in hubs])[self._owners]
        self.contacts = self._middles - np.outer(self._drops, (0, 0, 1))
        """Where each tire touches the ground at the start."""
        self._middle = bounds(self.contacts)[0][1] + 1e-3 if hubs else 0.0
        rear = self.contacts[self.contacts[:, 1] <= self._middle, 1]
        self.axle = -float(rear.mean()) if len(rear) else 0.0
        """How far behind the origin the wheels are that do not steer."""

    def travels(self, suspension: Array) -> Array:
        """Returns how far each tire can move up or down on each key."""
        radii = np.array([hub.tire.radius for hub in self._hubs])[self._owners]
        travels = np.zeros((len(suspension), len(radii)))
        if self._slide:
            travels += suspension[:, None] if self._is_sprung else _TRAVEL * radii
        return travels

    def outputs(
        self,
        body: Output,
        walk: Walk,
        ground_heights: Callable[[Walk, Array], Array],
        travels: Array,
        weights: Array,
    ) -> dict[Posable, Output]:
        """Returns each part's output. `weights` are how fully the wheels keep to the ground on each key."""
        if not self._hubs:
            return {}
        axes = to_matrix(multiply(body.values[ROTATION], body.values[ROTATION][0] * REVERSE)) @ self._axes
        heights = ground_heights(walk, body.values[LOCATION][:, None] + self._middles @ axes.swapaxes(1, 2))
        upness = dot(axes[..., 2], walk.axes[..., 2])[:, None]
        lifts = (heights * upness + self._drops).clip(-travels, travels)
        if self._is_sprung:
            sunk = np.outer(self._clock.time(body.frames), _DROOP * travels.max(axis=0))
            lifts = np.maximum.accumulate(np.fmax(lifts, -travels) + sunk) - sunk
        else:
            lifts = np.where(walk.is_aloft[:, None], 0, np.nan_to_num(lifts))
        lifts *= weights[:, None]
        return dict(
            each
            for number, hub in enumerate(self._hubs)
            for each in self._outputs(hub, body, walk, lifts[:, self._owners == number])
        )

    def _outputs(self, hub: Hub, body: Output, walk: Walk, lifts: Array) -> Iterator[tuple[Posable, Output]]:
        frames = body.frames
        center, axle, radius, *_ = hub.tire
        if hub.is_mirrored:
            lifts = lifts.max(axis=1, keepdims=True)
        yaws = np.diff(walk.turned)
        ahead = np.diff(body.values[DISTANCE][:, 0]) + yaws * center[0]
        steers = center[1] > self._middle and not hub.tire.is_pair
        aside = yaws * (center[1] + self.axle if steers else 0)
        strides = np.hypot(ahead, aside) / radius
        rolled = np.append(0, np.cumsum(np.copysign(strides, ahead)))
        # A wheel that was saved while steered straightens as it begins to roll.
        saved = math.atan2(axle[1], axle[0]) * smoothstep(np.append(0, np.cumsum(strides)).clip(0, 1))
        sway = np.arctan2(lifts[:, 0] - lifts[:, -1], length(hub.middles[-1] - hub.middles[0]))
        channels = np.column_stack(
            [rolled, self._steer(frames, ahead, aside) - saved, sway, lifts.mean(axis=1)]
        )

        _, nose, top = self._axes.T
        for part in hub.parts:
            orbit = max(float(length(reject(part.offset, axle))) / radius, _WOBBLE)
            most = min(_MOST_SPIN, 2 * math.acos(1 - _WOBBLE / orbit))
            count = int(np.clip(np.ceil(strides.max(initial=0) / most), 1, _MOST_KEYS)) if part.spins else 1
            keys = np.interp(np.arange((len(frames) - 1) * count + 1) / count, np.arange(len(frames)), frames)
            spin, steer, roll, rise = interpolate(keys, frames, channels).T[..., None]
            turn = multiply(from_rotation_vector(nose * roll), from_rotation_vector(top * steer))
            if part.spins:
                turn = multiply(turn, from_rotation_vector(self._axes @ axle * -spin))
            carried = multiply(body.at(ROTATION, keys), body.values[ROTATION][0] * REVERSE)
            places = self._axes @ center + top * rise + rotate(turn, self._axes @ part.offset)
            locations = body.at(LOCATION, keys) + rotate(carried, places)
            yield part.node, Output.pose(keys, locations, multiply(multiply(carried, turn), part.rotation))

    def _steer(self, frames: Array, ahead: Array, aside: Array) -> Array:
        """Returns a wheel's angle on each key, from how it moves between them. A wheel begins straight."""
        moving = np.flatnonzero(np.abs(ahead) > _STILL)
        if not (aside.any() and len(moving)):
            return np.zeros(len(frames))
        angles = np.arctan(aside[moving] / ahead[moving]).clip(-_LOCK, _LOCK)
        angles = np.interp(frames, np.append(frames[0], frames[moving + 1]), np.append(0, angles))
        clock = self._clock
        return smoothed(clock.time(frames), angles[:, None], _STEERING_TIME, clock.slowness(frames))[:, 0]
