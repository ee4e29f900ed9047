"""Adds up the damage that outcomes deal, and finds who is destroyed next."""

import math
from collections import defaultdict

from ..core.fates import Damage
from ..tolerances import INSTANT, INSTANT_DIGITS
from .state import SimState

_LETHAL = 1 - 1e-6  # The fraction of its health that destroys a victim. Ten times 0.1 is a little under 1.
_ON_FRAME = 4e-4  # Seconds: a hundredth of a frame at 25 fps.


def landed(state: SimState, until: float) -> list[Damage]:
    """Returns the damage that the living deal to the living up to a time, in time order."""
    death = state.fates.death
    found = (
        damage
        for outcome in (*state.outcomes.values(), *state.shots.values())
        for damage in outcome.damage
        if damage.time <= min(until, death(damage.dealer), death(damage.victim)) + INSTANT
    )
    return sorted(found, key=lambda damage: (round(damage.time, INSTANT_DIGITS), damage.dealer))


def next_fatal(state: SimState, until: float) -> list[Damage]:
    """Returns the earliest fatal blow that has not been applied yet, with any others of the same instant."""
    health = state.scene.health
    doomed = _next_doomed(state, until)
    until = min([until, *(blow.time + INSTANT for blow in doomed)])
    taken: dict[str, float] = defaultdict(float)
    fatal: dict[str, Damage] = {}
    for damage in landed(state, until) if health else ():
        if fatal and damage.time > next(iter(fatal.values())).time + INSTANT:
            break
        taken[damage.victim] += damage.amount
        if (
            taken[damage.victim] >= health[damage.victim] * _LETHAL
            and damage.victim not in state.fates.deaths
        ):
            fatal.setdefault(damage.victim, damage)
    blows = [*fatal.values(), *doomed]
    first = min((blow.time for blow in blows), default=until)
    return sorted((blow for blow in blows if blow.time <= first + INSTANT), key=lambda blow: blow.time)


def _next_doomed(state: SimState, until: float) -> list[Damage]:
    """Returns a blow for each living actor or shot whose Destroy Frame comes by a time.

    A hit that is timed for that frame may be a hair late. It is then the blow, or it would find nothing.
    """
    doomed = [
        outcome.actor
        for name, outcome in (*state.outcomes.items(), *state.shots.items())
        if outcome.shows <= outcome.actor.doom <= min(until, outcome.vanishes)
        and state.fates.death(name) == math.inf
    ]
    hits = landed(state, until + _ON_FRAME) if doomed else []
    blows = []
    for actor in doomed:
        timed = [hit for hit in hits if hit.victim == actor.name and abs(hit.time - actor.doom) < _ON_FRAME]
        blows.append(timed[-1] if timed else Damage(actor.doom, actor.name, "", math.inf))
    return blows
