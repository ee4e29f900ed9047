"""The walker's law: steps a crowd to the scene's end, sleeping where it can, and resuming where it can."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..causes.cue import Signal
from ..causes.mover import WalksApart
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

_PASSES = 3  # The most walks with riders.


def run(actors: Sequence[Actor[Walker]], view: View, round_: Round) -> Work[list[Outcome]]:
    """Walks to the end whatever the round's horizon, since what aims at a walker needs its whole future."""
    decks = carriers(actors, view)
    first = [actor for actor in actors if actor.name not in decks]
    if not (decks and first):
        return (yield from _walk(actors, view, round_, {}))
    # Riders need their decks' whole motion, which they can change in turn by stepping off into the traffic.
    outcomes = yield from portion(_walk(first, view, round_, {}), 0, 0.5)
    for _ in range(_PASSES):
        carrying = {each.actor.name: each for each in outcomes if each.actor.name in decks.values()}
        outputs = {node: output for each in carrying.values() for node, output in each.outputs.items()}
        outcomes = yield from portion(_walk(actors, view.following(outputs), round_, decks), 0.5, 1)
        carriers_now = [each for each in outcomes if each.actor.name in decks.values()]
        if all(_moves_alike(carrying.get(each.actor.name), each) for each in carriers_now):
            break
    for outcome in carriers_now:
        outcome.note(LastInfluence(np.inf))
    return outcomes


def _moves_alike(old: Outcome | None, new: Outcome) -> bool:
    name = new.actor.name
    return old is not None and old.outputs[name].same_as(new.outputs[name])


def _walk(
    actors: Sequence[Actor[Walker]], view: View, round_: Round, decks: Mapping[str, str]
) -> Work[list[Outcome]]:
    """`decks` has for each rider the walker that it rides on."""
    yield from view.unturned.load()
    crowd = Crowd(actors, view, decks)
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
    for actor, outcome in zip(actors, outcomes, strict=True):
        if actor.law.is_parted and actor.settings.is_solid:
            outcome.warn(WalksApart())
    for outcome in outcomes if checkpoints else ():
        outcome.note(checkpoints)
    return outcomes


CROWD_LAW = Law(run, Wait.PEERS, takes_cues=True, signals=frozenset([Signal.LAND, Signal.ARRIVE]))
"""The law of walkers that have to know of each other: to keep apart, or as each other's goals."""
LAW = replace(CROWD_LAW, waits_for=Wait.NOBODY, lockstep=CROWD_LAW)
