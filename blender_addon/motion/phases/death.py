"""The phase of an actor that has been destroyed: it stops, and vanishes unless it has a Death Clip."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..core.actor import Actor, AnyActor, Law, Outcome, Round, Settings, altered
from ..core.view import View
from ..work import Work, paced


@dataclass(frozen=True, eq=False)
class Death(Settings):
    course: Outcome
    """What the actor would have done if it had lived."""
    vanishes: bool


def run(actors: Sequence[Actor[Death]], view: View, _round: Round) -> Work[list[Outcome]]:
    def die(actor: Actor[Death]) -> Outcome:
        course = actor.settings.course
        outcome = Outcome(actor, ends=min(course.ends, actor.start), vanishes=course.vanishes)
        if actor.settings.vanishes:
            outcome.vanishes = min(course.vanishes, actor.start)
        frame = view.clock.frame(actor.start)
        # A body that stays in sight must not hang in the air, so it finishes its jump first.
        for leaves, lands in course.outputs[actor.name].aloft if actor.remains else ():
            if leaves < frame < min(lands, course.outputs[actor.name].frames[-1]):
                outcome.outputs = {
                    node: keys.cut(lands).after(frame) for node, keys in course.outputs.items()
                }
        return outcome

    return paced(die, actors)


LAW = Law(run)


def phase(course: Outcome, time: float, vanishes: bool) -> AnyActor:
    """Returns the phase that a destruction at `time` triggers."""
    return altered(course.actor, law=LAW, settings=Death(course, vanishes), start=time)
