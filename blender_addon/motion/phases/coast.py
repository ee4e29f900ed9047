"""The phase of a wreck that stays: it keeps to the path that it would have taken, and brakes evenly."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from ..causes.cue import Signal
from ..core.actor import Actor, Law, Outcome, Round, Settings, StartState
from ..core.events import EventKind
from ..core.output import LOCATION, ROTATION, Output
from ..core.view import View
from ..node import ParentSpace
from ..numeric.quaternions import from_matrix, multiply
from ..numeric.vectors import compose, inverse, transform_point
from ..work import Work, paced

COAST_TIME = 1.0
"""Seconds in which a wreck comes to a stop."""


@dataclass(frozen=True, eq=False)
class Coast(Settings):
    if_alive: Outcome | None = None

    def after(self, earlier: Outcome, state: StartState) -> Self:
        return replace(self, if_alive=earlier)


def run(actors: Sequence[Actor[Coast]], view: View, _round: Round) -> Work[list[Outcome]]:
    return paced(lambda actor: _coast(actor, view), actors)


LAW = Law(run, is_obstacle=False, signals=frozenset([Signal.REST]))


def _carrier(name: str, view: View) -> ParentSpace | None:
    """Returns the space that goes on carrying a wreck, as a ship does its gun. A bare root empty does not."""
    hierarchy = view.hierarchy
    own = hierarchy.descendants(name)
    for child, parent in pairwise(hierarchy.lineage(name)):
        if parent in hierarchy.roots or view.shapes.colliders(hierarchy.parts(parent) - own):
            return ParentSpace(child)
    return None


def _coast(actor: Actor[Coast], view: View) -> Outcome:
    if_alive = actor.settings.if_alive
    assert if_alive
    clock = view.clock
    stops = actor.start + COAST_TIME
    path = if_alive.outputs.get(actor.name)
    has_left = bool(path and LOCATION in path.values)
    carrier = None if has_left else _carrier(actor.name, view)
    is_carried = carrier and view.poses.motion(carrier).moves
    frames = np.union1d(
        clock.frame(actor.start), clock.whole_frames(actor.start, np.inf if is_carried else stops)
    )
    times = clock.time(frames)
    seconds = np.minimum(times - actor.start, COAST_TIME)
    slowed = actor.start + seconds - seconds**2 / (2 * COAST_TIME)
    if path and has_left:
        locations, rotations = (path.at(each, clock.frames(slowed)) for each in (LOCATION, ROTATION))
    else:
        matrices = view.poses.carried(actor.name, slowed)
        rotations = path.at(ROTATION, clock.frames(slowed)) if path else from_matrix(matrices)
        locations = matrices[..., 3]
        if carrier:
            now, then = (view.poses.at(carrier, each) for each in (times, slowed))
            shifts = compose(now, inverse(then))
            locations = transform_point(shifts, locations)
            rotations = multiply(from_matrix(shifts), rotations)
    outcome = Outcome(actor, {actor.name: Output.pose(frames, locations, rotations)}, ends=stops)
    if stops <= clock.end:
        outcome.report(
            EventKind.REST, stops, None, locations[times.searchsorted(stops).clip(max=len(times) - 1)]
        )
    return outcome
