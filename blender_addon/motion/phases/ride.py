"""The phase of a body that has stuck: it rides what it hit, and vanishes along with that."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..core.actor import Actor, Law, Needs, Outcome, Round, Settings
from ..core.attachment import Attachment
from ..core.output import Output
from ..core.view import View
from ..node import Posable, object_of
from ..work import Work, paced


@dataclass(frozen=True, eq=False)
class Ride(Settings):
    attachment: Attachment

    def needs(self, start: float) -> Needs:
        return Needs(references=(object_of(self.attachment.node),))


def run(actors: Sequence[Actor[Ride]], view: View, _round: Round) -> Work[list[Outcome]]:
    def ride(actor: Actor[Ride]) -> Outcome:
        assert actor.state
        hold = actor.settings.attachment
        hold = hold.renewed(view.shapes.colliders([object_of(hold.node)]))
        output = hold.ride(actor.state.location, actor.state.rotation, view.poses, view.clock)
        outputs: dict[Posable, Output] = {actor.name: output} if output else {}
        return Outcome(actor, outputs, ends=actor.start, vanishes=view.last_seen(hold.node))

    return paced(ride, actors)


LAW = Law(run, is_passive=True)
