"""The phases in which the user's own animation moves an object: before any behavior, and after one."""

from collections.abc import Sequence

import numpy as np

from ..core.actor import AnyActor, Law, Outcome, Round
from ..core.output import Output
from ..core.view import View
from ..node import ParentSpace
from ..numeric.quaternions import REVERSE, from_matrix, multiply
from ..numeric.vectors import compose, inverse
from ..work import Work, paced

_STILL = 1e-5  # A pose in the parent's space that changes by less than this shows only 32-bit rounding.


def wait(actors: Sequence[AnyActor], _view: View, _round: Round) -> Work[list[Outcome]]:
    return paced(Outcome, actors)


def resume(actors: Sequence[AnyActor], view: View, _round: Round) -> Work[list[Outcome]]:
    """Has each object go on from where it is, by as much as its own keys would move it from now on."""

    def go_on(actor: AnyActor) -> Outcome:
        state = actor.state
        assert state
        clock = view.clock
        outcome = Outcome(actor, ends=actor.start)
        if actor.spawn:
            return outcome
        frames = np.union1d(clock.frame(actor.start), clock.whole_frames(actor.start, clock.end))
        times = clock.time(frames)
        spaces = view.poses.rest(ParentSpace(actor.name)).at(times)
        own = compose(inverse(spaces), view.poses.rest(actor.name).at(times))
        if len(moving := np.flatnonzero(np.abs(np.diff(own, axis=0)).max(axis=(1, 2)) > _STILL)):
            count = moving[-1] + 2
            keyed = compose(view.poses.at(ParentSpace(actor.name), times[:1])[0], own[:count])
            turns = from_matrix(keyed)
            rotations = multiply(multiply(turns, turns[0] * REVERSE), state.rotation)
            locations = keyed[..., 3] - keyed[0, :, 3] + state.location
            outcome.outputs[actor.name] = Output.pose(frames[:count], locations, rotations)
            outcome.ends = times[count - 1]
        return outcome

    return paced(go_on, actors)


LAW = Law(wait, travels=False)
"""The first phase of an object that has cues, but no behavior."""
RESUME_LAW = Law(resume, is_obstacle=False)
