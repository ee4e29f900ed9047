"""Poses a body over its walk: on springs or tilted to the ground, and leaning. Its solid stays upright."""

from dataclasses import replace

import numpy as np

from ...core.actor import Actor
from ...core.gravity import Gravity
from ...core.output import DISTANCE, LOCATION, ROTATION, Output
from ...core.view import View
from ...node import Posable
from ...numeric.quaternions import REVERSE, damp_fraction, multiply, rotation_between, to_matrix
from ...numeric.spline import interpolate, smoothed
from ...numeric.vectors import SQUARE, UP, Array, dot, extremes, normalize, transform_vector
from ...tolerances import INSTANT, TINY
from ..controller.ground import Ground
from ..controller.solid import RestPose
from ..settings import TICK, Walker
from . import hubs
from .history import Walk
from .springs import Suspension, Track
from .terrain import Terrain
from .wheels import Wheels

_SINKS = 4  # Slacks by which an underside may be in the ground, so that a track does not rattle on it.
_LEAN_TIME = 0.25  # Seconds over which an acceleration is smoothed, since a walker can start at once.
_CUE_TIME = 0.25  # Seconds to each side of a cue over which its Tilt and Smoothing take over.
_NARROW = 3  # Steps. One riser under a narrower body with no wheels would roll it far over.
_SECTIONS = 7  # The places along such a body at which the slope across it is measured.
_MOST_G = 1.5  # The acceleration beyond which a body leans no further, as when it meets a wall.
_MOST_LEAN = 1.2  # Radians.
_LEAN_TRAVEL = 0.7  # The part of the wheels' travel that a lean may use, as the springs overshoot it.
_DEEP = 4  # Reaches below the feet at which ground that is not found is taken to be.


class Chassis:
    def __init__(
        self, actor: Actor[Walker], row: int, rest: RestPose, ground: Ground, gravity: Gravity, view: View
    ) -> None:
        solids = rest.solids
        walker = actor.settings
        self._actor = actor
        self._clock = view.clock
        self._gravity = gravity
        self._row = row
        self._axes = axes = rest.axes[row]
        self._height = rest.height[row]
        self._terrain = Terrain(ground, row, view.clock)
        self._belly = max(solids.step[row], solids.middle[row, 2] / 2)
        self._deep = _DEEP * solids.reach[row].max()
        found = [*hubs.hubs(actor, axes, rest.origin[row], self._height, view)]
        is_sprung = any(phase.settings.springs.travel for phase in actor.with_sequels)
        self._wheels = wheels = Wheels(found, walker.wheels_slide, is_sprung, axes, view.clock)
        self.axle = wheels.axle
        self._places = _on_plane(wheels.contacts)
        # Wheels that are all in one line give no plane, so the footprint's corners stand in for them.
        if np.linalg.matrix_rank(self._places, tol=solids.slack[row]) < 3:
            self._places = _on_plane(solids.middle[row, :2] + SQUARE * solids.footprint[row])
        self._is_narrow = not found and 2 * solids.half_width[row] < _NARROW * solids.step[row]
        self._suspension = None
        if is_sprung:
            turned = [part.node for hub in found for part in hub.parts]
            underside = hubs.underside(actor, turned, axes, rest.origin[row], view)
            self._stops = np.concatenate([wheels.contacts, underside + UP * _SINKS * solids.slack[row]])
            travel = max(phase.settings.springs.travel for phase in actor.with_sequels)
            tether = 2 * (solids.step[row] + travel) + solids.middle[row, 2]
            self._suspension = Suspension(self._places, _on_plane(self._stops), tether)

    def outputs(self, walk: Walk) -> dict[Posable, Output]:
        """Returns the outputs of the body and of its wheels."""
        walker = self._actor.settings
        times = self._clock.time(walk.output.frames)
        if not len(times):
            return {self._actor.name: walk.output}
        phases = self._actor.with_sequels
        in_force = np.searchsorted([phase.start for phase in phases[1:]], times)
        angles, *springs = np.array([(each.settings.lean, *each.settings.springs) for each in phases])[
            in_force
        ].T
        travels = self._wheels.travels(springs[0])
        strength = self._gravity.take(np.full(len(times), self._row)).strength(times)
        lean = self._lean(walk, times, angles, strength, travels)
        # The body takes on the slope as fast as it gives up the lean that it started with, tick by tick.
        ticks = np.arange(0, times[-1] - times[0] + 2 * TICK, TICK)
        weights = np.interp(times - times[0], ticks, damp_fraction(walker.align_rate, ticks))
        if self._suspension:
            stops = np.tile(self._stops, (len(times), 1, 1))
            stops[:, : travels.shape[1], 2] += travels
            sways = np.where(angles[:, None] > 0, lean, 0)
            feet, ground, floor = self._heights(walk, stops)
            planes = self._suspension.ride(
                Track(times, feet, strength, walk.is_aloft, ground, floor, sways, *springs)
            )
            planes[:, 2] -= feet
            body = self._posed(walk, planes * weights[:, None], (lean - sways) * weights[:, None])
            body = self._cleared(walk, body, stops, weights)
        else:
            tilts = _eased(times, np.array([each.settings.tilt for each in phases])[in_force])
            smoothings = np.array([each.settings.smoothing for each in phases])[in_force]
            planes = self._tilted(walk, times, weights * tilts, smoothings)
            body = self._posed(walk, planes, lean * weights[:, None])
            weights *= 1 if angles.any() else tilts
        wheels = self._wheels.outputs(body, walk, self._terrain.under_wheels, travels, weights)
        return {self._actor.name: body, **wheels}

    def _ground(self, walk: Walk) -> Array:
        """Returns the height of the ground over the feet, under each wheel of the upright body."""
        return self._terrain.under_wheels(walk, _level_points(walk, self._places))

    def _tilted(self, walk: Walk, times: Array, weights: Array, smoothings: Array) -> Array:
        """Returns planes over the feet: least-squares fits to the ground under the footprint, smoothed."""
        planes = np.zeros((len(times), 3))
        if weights.any():
            planes = np.nan_to_num(self._ground(walk)) @ np.linalg.pinv(self._places).T
            if self._is_narrow:
                planes[:, 0] = self._cross_slope(walk)
            grounded = np.flatnonzero(~walk.is_aloft)
            if len(grounded):  # In the air the body turns toward how it will land.
                planes = interpolate(times, times[grounded], planes[grounded])
            planes *= weights[:, None]
        # Over a sharp crest the body rests on its belly, and not on its ends.
        planes[:, 2] = np.maximum(planes[:, 2], -self._belly) + walk.climbed
        slowness = self._clock.slowness(walk.output.frames)
        mixed = np.zeros(planes.shape)
        for seconds in np.unique(smoothings).tolist():
            share = _eased(times, np.where(smoothings == seconds, 1.0, 0.0))
            mixed += smoothed(times, planes, seconds, slowness) * share[:, None]
        mixed[:, 2] -= walk.climbed
        return mixed

    def _cross_slope(self, walk: Walk) -> Array:
        """Returns the ground's gradient to the right. The median leaves out a riser under the body."""
        (left, back, _), (right, front, _) = extremes(self._places)
        sections = np.linspace(back, front, _SECTIONS)
        places = np.array([(side, along) for along in sections for side in (left, right)])
        heights = np.nan_to_num(self._terrain.under_wheels(walk, _level_points(walk, places)))
        return np.median(heights[:, 1::2] - heights[:, ::2], axis=1) / (right - left)

    def _heights(self, walk: Walk, stops: Array) -> tuple[Array, Array, Array]:
        """Returns a track's `feet`, `ground` and `floor`."""
        up = walk.axes[..., 2]
        feet = np.append(0, np.cumsum(dot(np.diff(walk.feet, axis=0), normalize(up[1:] + up[:-1]))))
        under = self._terrain.under_body(walk, _level_points(walk, self._stops), self._stops)
        ground, floor = (
            np.nan_to_num(heights, nan=-self._deep) + feet[:, None]
            for heights in (self._ground(walk), under - stops[..., 2] - self._height)
        )
        return feet, ground, floor

    def _lean(self, walk: Walk, times: Array, angles: Array, strength: Array, travels: Array) -> Array:
        """Returns the planes by which the body's acceleration leans it. `angles` are those for each g."""
        planes = np.zeros((len(times), 3))
        # The last key may be after the walk's end, and would then tell of a stop that is none.
        keys = np.flatnonzero(np.diff(times, prepend=-np.inf) > INSTANT)[:-1]
        if not angles.any() or len(keys) < 3:
            return planes
        moments = times[keys]
        amounts = np.column_stack([walk.output.values[DISTANCE][:, 0], walk.turned])[keys]
        speed, yaw_rate = np.gradient(amounts, moments, axis=0).T
        pulls = np.column_stack([-speed * yaw_rate, np.gradient(speed, moments)])
        pulls = interpolate(times, moments, smoothed(moments, pulls, _LEAN_TIME))
        pulls = np.where(strength[:, None] > 0, pulls / np.maximum(strength, TINY)[:, None], 0)
        planes[:, :2] = np.tan(
            (angles[:, None] * pulls.clip(-_MOST_G, _MOST_G)).clip(-_MOST_LEAN, _MOST_LEAN)
        )
        if travels.size:
            # On wheels a body always squats and dives, and leans no further than those can follow.
            planes[:, 1] *= np.sign(angles)
            arms = np.maximum(np.ptp(self._wheels.contacts[:, :2], axis=0) / 2, TINY)
            most = _LEAN_TRAVEL * travels.min(axis=1, keepdims=True) / arms
            planes[:, :2] = planes[:, :2].clip(-most, most)
        return planes

    def _posed(self, walk: Walk, planes: Array, lean: Array) -> Output:
        """Returns the body standing on planes over its feet, and leaning from there about its feet."""
        output = walk.output
        up = walk.axes[..., 2]
        top, leaning = (_top(walk, each) for each in (planes, planes + lean))
        lift = planes[:, 2] + self._height * (1 / dot(top, up) - 1)
        values = {
            LOCATION: output.values[LOCATION] + up * lift[:, None] + (leaning - top) * self._height,
            ROTATION: multiply(rotation_between(up, leaning), output.values[ROTATION]),
        }
        return replace(output, values={**output.values, **values})

    def _cleared(self, walk: Walk, body: Output, stops: Array, weights: Array) -> Output:
        """Returns the body raised out of the ground. The springs' plane is only exact where it is level."""
        locations, rotations = body.values[LOCATION], body.values[ROTATION]
        axes = to_matrix(multiply(rotations, rotations[0] * REVERSE)) @ self._axes
        points = locations[:, None] + stops @ axes.swapaxes(1, 2)
        depths = np.nan_to_num(self._terrain.under_body(walk, points, self._stops)).max(axis=1).clip(0)
        raised = locations + walk.axes[..., 2] * (depths * weights)[:, None]
        return replace(body, values={**body.values, LOCATION: raised})


def _eased(times: Array, values: Array) -> Array:
    """Returns a setting's value on each key, with no jump where a cue changes it."""
    return smoothed(times, values[:, None], _CUE_TIME)[:, 0] if np.ptp(values) else values


def _on_plane(points: Array) -> Array:
    """Returns the rows whose products with a plane are its heights at some points."""
    return np.insert(points[:, :2], 2, 1, axis=1)


def _level_points(walk: Walk, places: Array) -> Array:
    """Returns where places of the upright body are on each key, level with its feet."""
    return walk.feet[:, None] + places[:, :2] @ walk.axes[..., :2].swapaxes(1, 2)


def _top(walk: Walk, planes: Array) -> Array:
    return normalize(transform_vector(walk.axes, np.column_stack([-planes[:, :2], np.ones(len(planes))])))
