"""Outcomes that are kept from one simulation to the next, so that an edit runs only what it can affect."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from ..core.actor import AnyActor, Outcome, Wait
from ..core.state import SimState
from ..core.time_map import Clock
from ..numeric.vectors import Array
from .schedule import leaders


class _Entry(NamedTuple):
    """An outcome, and those of others that it was worked out from."""

    outcome: Outcome
    leaders: list[Outcome | None]
    obstacles: Mapping[str, Outcome]


class Memo:
    """Holds first rounds, in which nothing is destroyed yet. Any edit but one to a flight needs a new one."""

    def __init__(self) -> None:
        self._clock: Clock | None = None
        self._entries: dict[tuple[str, bool], _Entry] = {}
        """By actor, and whether it was running for the second time."""

    def forget(self, names: Collection[str]) -> None:
        self._entries = {key: entry for key, entry in self._entries.items() if key[0] not in names}

    def recall(
        self, wave: Sequence[AnyActor], state: SimState, box: Callable[[Outcome], Array]
    ) -> list[Outcome]:
        """The outcomes that some of a wave would have again. `box` is the space that one stays in."""
        if state.clock != self._clock:
            self._clock, self._entries = state.clock, {}
        traits, obstacles, box, kept = wave[0].law, _obstacles(wave, state), cache(box), []
        for actor in wave:
            entry = self._entries.get((actor.name, actor.name in state.outcomes))
            if (
                entry
                and entry.leaders == _leaders(actor, state)
                and entry.obstacles.keys() == obstacles.keys()
            ):
                others = [
                    (old, new) for n, old in entry.obstacles.items() if old is not (new := obstacles[n])
                ]
                boxes = [box(each) for pair in others for each in pair]
                if not (boxes and (traits.is_obstacle or overlaps(box(entry.outcome), boxes))):
                    kept.append(entry.outcome)
        return [] if traits.waits_for is Wait.PEERS and len(kept) < len(wave) else kept

    def note(self, outcomes: Iterable[Outcome], wave: Sequence[AnyActor], state: SimState) -> None:
        """Must be told before the state has accepted them."""
        obstacles = _obstacles(wave, state)
        for outcome in outcomes:
            actor = outcome.actor
            self._entries[actor.name, actor.name in state.outcomes] = _Entry(
                outcome, _leaders(actor, state), obstacles
            )


def overlaps(box: Array, boxes: Sequence[Array]) -> bool:
    """Whether a box meets any of some others. Each is its low and its high corner."""
    lows, highs = np.swapaxes(boxes, 0, 1)
    return bool(((lows <= box[1]) & (highs >= box[0])).all(axis=1).any())


def _leaders(actor: AnyActor, state: SimState) -> list[Outcome | None]:
    return [state.outcomes.get(name) for name in sorted(leaders(actor, state.hierarchy))]


def _obstacles(wave: Sequence[AnyActor], state: SimState) -> dict[str, Outcome]:
    placed = state.outcomes.items() if wave[0].law.waits_for is Wait.OBSTACLES else ()
    return {name: outcome for name, outcome in placed if outcome.actor.law.is_obstacle}
