"""The walker's law: steps a crowd to the scene's end, sleeping where it can, and resuming where it can."""

from collections.abc import Sequence

from ..core.actor import Actor, Law, Outcome, Round, Wait
from ..core.view import View
from ..tolerances import INSTANT
from ..work import Work
from .checkpoints import Checkpoints
from .crowd import Crowd
from .settings import TICK, Walker
from .sleep import Sleep


def run(actors: Sequence[Actor[Walker]], view: View, round_: Round) -> Work[list[Outcome]]:
    """Walks to the end whatever the round's horizon, since what aims at a walker needs its whole future."""
    yield from view.unturned.load()
    crowd = Crowd(actors, view)
    sleep = Sleep(crowd, view)
    earliest = crowd.stance.time.argmin()
    seconds = view.clock.end - crowd.stance.time[earliest] + TICK
    checkpoints = Checkpoints(crowd, view, round_) if view.mortals else None
    while (left := view.clock.end - crowd.stance.time[earliest]) > INSTANT:
        yield 1 - left / seconds
        if checkpoints:
            checkpoints.save(crowd)
        if ticks := sleep.ticks_to_skip():
            crowd.skip(ticks)
        else:
            yield from crowd.tick()
    outcomes = crowd.outcomes()
    for outcome in outcomes if checkpoints else ():
        outcome.note(checkpoints)
    return outcomes


CROWD_LAW = Law(run, Wait.PEERS)
"""The law of walkers that have to know of each other: for their Personal Space, or as each other's goals."""
LAW = Law(run, lockstep=CROWD_LAW)
