"""Outcomes that are kept from one simulation to the next, so that an edit runs only what it can affect."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from ..core.actor import AnyActor, Outcome, Wait
from .graph import Edge
from .reach import Reaches, Region, moves_alike
from .state import SimState


class RunPoint(NamedTuple):
    """The point in a simulation at which some actors run."""

    round: int
    is_second_pass: bool
    """Whether the actors already ran in this round, which they do if an obstacle waits for them."""
    history: Hashable
    """The clock, the horizon and the deaths so far. An outcome is of no use under another history."""


class _Entry(NamedTuple):
    """An outcome, and what it was worked out from."""

    outcome: Outcome
    history: Hashable
    leaders: list[Outcome | None]
    obstacles: Mapping[str, Outcome]


class Memo:
    """Reuses an outcome if its leaders' outcomes are unchanged, and no obstacle near it moves differently."""

    def __init__(self) -> None:
        self._entries: dict[tuple[str, int, bool], _Entry] = {}

    def forget(self, names: Collection[str]) -> None:
        """Drops the outcomes of actors whose own settings have changed, and those of their shots."""
        kept = self._entries.items()
        self._entries = {key: entry for key, entry in kept if entry.outcome.actor.owner not in names}

    def recall(
        self, actors: Sequence[AnyActor], point: RunPoint, state: SimState, reaches: Reaches
    ) -> list[Outcome]:
        """Returns the outcomes that any of the given actors would have again."""
        law = actors[0].law
        obstacles = _obstacles(actors[0], state)
        leaders = cache(lambda name: _leaders(name, state))
        regions: dict[int, list[Region]] = {}

        def holds(entry: _Entry, actor: AnyActor) -> bool:
            if entry.history != point.history or entry.obstacles.keys() != obstacles.keys():
                return False
            if entry.leaders != leaders(_key(actor, state)) or (
                actor.spawn and actor is not entry.outcome.actor
            ):
                return False
            if id(entry.obstacles) not in regions:
                pairs = ((old, obstacles[name]) for name, old in entry.obstacles.items())
                changed = [
                    outcome for old, new in pairs if not moves_alike(old, new) for outcome in (old, new)
                ]
                regions[id(entry.obstacles)] = reaches.bounds(changed, state.clock.begin)
            dirty = regions[id(entry.obstacles)]
            return not (dirty and (law.is_obstacle or reaches.meets(entry.outcome, state.clock.begin, dirty)))

        entries = (
            (self._entries.get((actor.name, point.round, point.is_second_pass)), actor) for actor in actors
        )
        kept = [entry.outcome for entry, actor in entries if entry and holds(entry, actor)]
        return [] if law.waits_for is Wait.PEERS and len(kept) < len(actors) else kept

    def note(self, outcomes: Iterable[Outcome], point: RunPoint, state: SimState) -> None:
        """Keeps new outcomes. The state must not have accepted them yet."""
        obstacles = None
        leaders = cache(lambda name: _leaders(name, state))
        for outcome in outcomes:
            actor = outcome.actor
            obstacles = _obstacles(actor, state) if obstacles is None else obstacles
            entry = _Entry(outcome, point.history, leaders(_key(actor, state)), obstacles)
            self._entries[actor.name, point.round, point.is_second_pass] = entry


def _key(actor: AnyActor, state: SimState) -> str:
    """A shot is not in the graph, and depends on whatever its owner does."""
    return actor.name if actor.name in state.actors else actor.owner


def _leaders(name: str, state: SimState) -> list[Outcome | None]:
    """Returns the outcomes of the actors that this one depends on.

    An obstacle counts among its own leaders, since its law may resume from its last outcome.
    """
    names = sorted(state.graph.sources(name, Edge.LEADS | Edge.FIRES_AT) & state.actors.keys())
    return [
        state.outcomes.get(each) for each in ([name] if state.actors[name].law.is_obstacle else []) + names
    ]


def _obstacles(actor: AnyActor, state: SimState) -> dict[str, Outcome]:
    placed = state.outcomes.items() if actor.law.waits_for is Wait.OBSTACLES else ()
    return {name: outcome for name, outcome in placed if outcome.actor.law.is_obstacle}
