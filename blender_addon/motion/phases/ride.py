"""The phase of a body that has stuck or is picked up: it rides its host, and vanishes along with that."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..core.actor import Actor, Law, Needs, Outcome, Round, Settings, StartState
from ..core.attachment import Attachment
from ..core.output import LOCATION, ROTATION, Output
from ..core.view import View
from ..node import Posable, object_of
from ..numeric.vectors import ZERO, Array, length
from ..work import Work, paced

_LONGEST_SINKING = 0.2  # Seconds.


@dataclass(frozen=True, eq=False)
class Ride(Settings):
    attachment: Attachment
    sink: Array | None = None
    """The move by which the body sinks into its host."""

    @classmethod
    def on(cls, host: Posable) -> Self:
        """Returns a cue's ride, which takes hold wherever the body is as the cue fires."""
        return cls(Attachment(np.nan, host, ZERO, ZERO))

    def after(self, earlier: Outcome, state: StartState) -> Self:
        return replace(self, attachment=replace(self.attachment, time=state.time, point=state.location))

    def needs(self, start: float) -> Needs:
        return Needs(references=(object_of(self.attachment.node),))


def run(actors: Sequence[Actor[Ride]], view: View, _round: Round) -> Work[list[Outcome]]:
    def ride(actor: Actor[Ride]) -> Outcome:
        state = actor.state
        assert state
        clock = view.clock
        hold = actor.settings.attachment
        hold = hold.renewed(view.shapes.colliders([object_of(hold.node)]))
        sink = actor.settings.sink
        place = state.location if sink is None else state.location + sink
        output = hold.ride(place, state.rotation, view.poses, clock)
        if sink is not None:
            output = _sinking(output, state, sink, view)
        outputs: dict[Posable, Output] = {actor.name: output} if output else {}
        return Outcome(actor, outputs, ends=actor.start, vanishes=view.last_seen(hold.node))

    return paced(ride, actors)


def _sinking(sunk: Output | None, state: StartState, sink: Array, view: View) -> Output:
    """Returns the keys of a body that gets to its depth no faster than it came."""
    clock = view.clock
    seconds = float(length(sink) / max(length(state.velocity), length(sink) / _LONGEST_SINKING))
    first, last = clock.frame(state.time), np.floor(clock.frame(min(state.time + seconds, clock.end))) + 1
    frames = np.union1d([first, *np.arange(np.floor(first) + 1, last + 1)], sunk.frames if sunk else [])
    if sunk:
        locations, rotations = (sunk.at(path, frames) for path in (LOCATION, ROTATION))
    else:
        locations, rotations = (
            np.tile(each, (len(frames), 1)) for each in (state.location + sink, state.rotation)
        )
    left = np.maximum(1 - (clock.time(frames) - state.time) / seconds, 0)
    return Output.pose(frames, locations - sink * left[:, None], rotations)


LAW = Law(run, is_obstacle=False, outlives_parent=True, is_passive=True)
