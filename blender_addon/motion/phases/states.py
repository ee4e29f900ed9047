"""The pose and the velocity with which a cue hands an object to its next phase."""

import numpy as np

from ..core.actor import Outcome, StartState
from ..core.output import LOCATION, ROTATION, Output
from ..core.time_map import TimeMap
from ..core.view import View
from ..numeric.quaternions import REVERSE, from_matrix, multiply
from ..numeric.vectors import UP, ZERO, Array
from ..tolerances import INSTANT, KEY_GAP

_GLANCE = 1e-3  # Seconds over which a spin is measured.
_SAME = 1e-6  # States that differ by less than this differ only by rounding.


def state_at(earlier: Outcome, time: float, view: View) -> StartState:
    """Returns how an object is moving at a time, by all its phases so far. A bounce at that time is over."""
    actor = earlier.actor
    clock = view.clock
    output = earlier.outputs.get(actor.name)
    moments = np.array([time - _GLANCE, time])
    frames = clock.frames(moments)
    contacts = [event for event in earlier.events if event.normal is not None]
    normal = next((event.normal for event in contacts if abs(event.time - time) < INSTANT), None)
    if actor.spawn:
        matrix, velocity = actor.start_pose(view)
        rotations = from_matrix(matrix)[None].repeat(2, axis=0)
    else:
        matrix, velocity = view.poses.before(actor.name, time)
        rotations = from_matrix(view.poses.carried(actor.name, moments))
    location = matrix[:, 3]
    if output and frames[1] >= output.frames[0]:
        rotations = output.at(ROTATION, frames)
        if LOCATION in output.values:
            (location,) = output.at(LOCATION, frames[1:])
            corners = clock.frames(np.array([event.time for event in contacts]))
            # A flight that takes a cue as it leaves has been launched all the same.
            is_first = frames[1] == output.frames[0] and not actor.law.can_be_fired
            velocity = velocity if is_first else _velocity(output, frames[1], corners, clock)
    turn = multiply(rotations[1], rotations[0] * REVERSE)
    spin = turn[1:] * np.copysign(2 / _GLANCE, turn[0])
    return StartState(time, location, rotations[1], velocity, spin, UP if normal is None else normal)


def _velocity(output: Output, frame: float, corners: Array, clock: TimeMap) -> Array:
    """Returns the slope of a parabola through the three nearest keys that no contact parts from a frame."""
    keys = output.frames
    if frame > keys[-1]:
        return ZERO
    since = corners[corners <= frame + INSTANT].max(initial=-np.inf)
    until = corners[corners > frame + INSTANT].min(initial=np.inf)
    rows = np.flatnonzero((keys >= since - INSTANT) & (keys <= until + INSTANT))
    rows = rows[np.diff(keys[rows], prepend=-np.inf) > KEY_GAP]
    # The keys before are preferred, since those after may show what the cue itself has brought about.
    rows = rows[max(keys[rows].searchsorted(frame + INSTANT) - 3, 0) :][:3]
    if len(rows) < 2:
        return ZERO
    seconds = clock.time(keys[rows]) - clock.time(frame)
    return np.linalg.solve(np.vander(seconds, increasing=True), output.values[LOCATION][rows])[1]


def is_same_state(first: StartState | None, second: StartState | None) -> bool:
    if first is None or second is None:
        return first is second
    return bool(np.abs(np.hstack(first[:4]) - np.hstack(second[:4])).max() < _SAME)
