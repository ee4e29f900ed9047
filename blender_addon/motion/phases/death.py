"""The phase of an actor that has been destroyed: it stops, and vanishes unless it has a Death Clip."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..core.actor import Actor, AnyActor, Law, Outcome, Round, Settings, altered
from ..core.view import View
from ..work import Work, paced


@dataclass(frozen=True, eq=False)
class Death(Settings):
    if_alive: Outcome
    """What the actor would have done if it had lived."""
    vanishes: bool


def run(actors: Sequence[Actor[Death]], view: View, _round: Round) -> Work[list[Outcome]]:
    def die(actor: Actor[Death]) -> Outcome:
        if_alive = actor.settings.if_alive
        outcome = Outcome(actor, ends=min(if_alive.ends, actor.start), vanishes=if_alive.vanishes)
        if actor.settings.vanishes:
            outcome.vanishes = min(if_alive.vanishes, actor.start)
        frame = view.clock.frame(actor.start)
        # A body that stays in sight must not hang in the air, so it finishes its jump first.
        for leaves, lands in if_alive.outputs[actor.name].aloft if actor.remains else ():
            if leaves < frame < min(lands, if_alive.outputs[actor.name].frames[-1]):
                outcome.outputs = {
                    node: keys.cut(lands).after(frame) for node, keys in if_alive.outputs.items()
                }
        return outcome

    return paced(die, actors)


LAW = Law(run)


def phase(if_alive: Outcome, time: float, vanishes: bool) -> AnyActor:
    """Returns the phase that a destruction at `time` triggers."""
    return altered(if_alive.actor, law=LAW, settings=Death(if_alive, vanishes), start=time)
