"""The object that takes the place of one that is destroyed."""

import math

import numpy as np

from ..core.actor import Outcome
from ..core.output import LOCATION, ROTATION, Output, last_shown
from ..core.view import View
from ..numeric.quaternions import continuous, from_matrix


def appears(frame: float) -> int:
    """Returns the first frame on which a wreck shows: the first on which its original no longer does."""
    return math.ceil(last_shown(frame))


def wreck_output(outcome: Outcome, time: float, view: View) -> Output:
    """Returns the keys of an actor's wreck. It leaves its own place while it is still hidden."""
    actor = outcome.actor
    clock = view.clock
    body = outcome.outputs.get(actor.name)
    first = appears(clock.frame(time)) - 2
    frames = np.arange(first, first + 3.0)
    if body:
        frames = np.union1d(frames, body.frames[body.frames > first])
    matrices = view.poses.carried(actor.name, clock.time(frames))
    locations, rotations = matrices[..., 3], from_matrix(matrices)
    if body:
        is_keyed = frames >= body.frames[0]
        rotations[is_keyed] = body.at(ROTATION, frames[is_keyed])
        if LOCATION in body.values:
            locations[is_keyed] = body.at(LOCATION, frames[is_keyed])
    (home,) = view.poses.carried(actor.wreck, clock.time(frames[:1]))
    locations[0], rotations[0] = home[:, 3], from_matrix(home)
    return Output.pose(frames, locations, continuous(rotations))
