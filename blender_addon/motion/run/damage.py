"""Adds up the damage that outcomes deal, and finds who is destroyed next."""

from collections import defaultdict

from ..core.fates import Damage
from ..tolerances import INSTANT, INSTANT_DIGITS
from .state import SimState

_LETHAL = 1 - 1e-6  # The fraction of its health that destroys a victim. Ten times 0.1 is a little under 1.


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
    return list(fatal.values())
