"""The phase of a body that has stuck or is picked up: it rides its host, and vanishes along with that."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..core.actor import Actor, Law, Needs, Outcome, Round, Settings, StartState
from ..core.attachment import Attachment
from ..core.output import LOCATION, Output
from ..core.view import View
from ..node import Posable, object_of
from ..numeric.vectors import ZERO, Array
from ..work import Work, paced


@dataclass(frozen=True, eq=False)
class Ride(Settings):
    attachment: Attachment
    sink: Array | None = None
    """The move by which the body sinks into its host, by the next frame."""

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
            frame = clock.frame(actor.start)
            frames = np.array([frame, np.floor(frame) + 1])
            output = output or Output.pose(frames, np.array([place] * 2), np.array([state.rotation] * 2))
            output.values[LOCATION][0] = state.location
        outputs: dict[Posable, Output] = {actor.name: output} if output else {}
        return Outcome(actor, outputs, ends=actor.start, vanishes=view.last_seen(hold.node))

    return paced(ride, actors)


LAW = Law(run, is_obstacle=False, outlives_parent=True, is_passive=True)
