"""The walker's law: steps a crowd to the scene's end, sleeping where it can, and resuming where it can."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..causes.cue import Signal
from ..core.actor import Actor, Law, Outcome, Round, Wait
from ..core.notes import LastInfluence
from ..core.view import View
from ..tolerances import INSTANT
from ..work import Work, portion
from .checkpoints import Checkpoints
from .crowd import Crowd
from .settings import TICK, Walker
from .sleep import Sleep
from .traffic.riders import carriers


def run(actors: Sequence[Actor[Walker]], view: View, round_: Round) -> Work[list[Outcome]]:
    """Walks to the end whatever the round's horizon, since what aims at a walker needs its whole future."""
    riders = carriers(actors, view)
    first = [actor for actor in actors if actor.name not in riders]
    if not (riders and first):
        return (yield from _walk(actors, view, round_))
    outcomes = yield from portion(_walk(first, view, round_), 0, 0.5)
    outputs = {node: output for outcome in outcomes for node, output in outcome.outputs.items()}
    decks = {actor.name for actor in first if actor.settings.is_solid and actor.settings.is_vehicle}
    later = view.with_ground(outputs, view.hierarchy.all_parts(decks.union(riders.values()) - riders.keys()))
    outcomes += yield from portion(
        run([actor for actor in actors if actor.name in riders], later, round_), 0.5, 1
    )
    by_name = {outcome.actor.name: outcome for outcome in outcomes}
    for name in decks.union(riders.values()):
        by_name[name].note(LastInfluence(np.inf))
    return [by_name[actor.name] for actor in actors]


def _walk(actors: Sequence[Actor[Walker]], view: View, round_: Round) -> Work[list[Outcome]]:
    yield from view.unturned.load()
    crowd = Crowd(actors, view)
    sleep = Sleep(crowd, view)
    ends = np.minimum(crowd.roster.stops, view.clock.end)
    seconds = (ends - crowd.now).max() + TICK
    checkpoints = Checkpoints(crowd, view, round_) if view.mortals else None
    while (left := (ends - crowd.now).max()) > INSTANT:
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


CROWD_LAW = Law(run, Wait.PEERS, takes_cues=True, signals=frozenset([Signal.LAND, Signal.ARRIVE]))
"""The law of walkers that have to know of each other: to keep apart, or as each other's goals."""
LAW = replace(CROWD_LAW, waits_for=Wait.NOBODY, lockstep=CROWD_LAW)
