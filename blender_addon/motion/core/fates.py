"""When objects appear, vanish and are destroyed."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

import numpy as np

from ..node import Node
from .hierarchy import Hierarchy


@dataclass(frozen=True)
class Damage:
    time: float
    victim: str
    dealer: str
    amount: float


@dataclass(eq=False)
class Fates:
    """An object shares the fate of its parents, and of what holds it by a constraint.

    `independent` has the times from which objects outlive those. `remaining` objects still show when dead.
    """

    hierarchy: Hierarchy
    independent: dict[str, float]
    remaining: Collection[str]
    deaths: dict[str, Damage] = field(default_factory=dict)
    presence: dict[str, tuple[float, float]] = field(default_factory=dict)
    """When actors appear and vanish of their own accord."""
    unlaunched: set[str] = field(default_factory=set)
    """The shots whose launcher is destroyed first."""
    pickups: dict[str, list[tuple[float, str]]] = field(default_factory=dict)
    """By object, when a cue has it ride, and which actor then carries it."""
    wrecks: set[str] = field(default_factory=set)
    """The destroyed objects that go on in another phase. They show and block, but are no targets."""

    def _bearers(self, node: Node) -> Iterator[str]:
        """Yields a node's object, and each object whose fate that shares."""
        followers = self.hierarchy.followers
        holders = set()
        lineage = self.hierarchy.lineage(node)
        for name in lineage:
            yield name
            if name in self.independent and not self.is_lost_with_parent(name):
                return
            holder = followers[name].holder if name in followers else ""
            if holder and holder not in holders:
                holders.add(holder)
                lineage += self.hierarchy.lineage(holder)

    def is_lost_with_parent(self, name: str) -> bool:
        """Returns whether a flight's parent is destroyed before the flight leaves."""
        parent = self.hierarchy.parents.get(name)
        return bool(self.deaths and parent and self.death(parent) < self.independent.get(name, -np.inf))

    def death(self, node: Node) -> float:
        """Returns when an object is destroyed, by itself or along with a parent."""
        if not self.deaths:
            return np.inf
        if node in self.unlaunched:
            return -np.inf
        return min(
            (self.deaths[name].time for name in self._bearers(node) if name in self.deaths), default=np.inf
        )

    def lifespan(self, name: str) -> tuple[float, float]:
        """Returns when an object appears, and when it vanishes or is destroyed."""
        return self._present(name, self.death(name))

    def solid_span(self, name: str) -> tuple[float, float]:
        """Returns when an object blocks, which a wreck goes on doing."""
        if not self.wrecks or name in self.unlaunched:
            return self.lifespan(name)
        gone = (
            bearer for bearer in self._bearers(name) if bearer in self.deaths and bearer not in self.wrecks
        )
        return self._present(name, min((self.deaths[bearer].time for bearer in gone), default=np.inf))

    def _present(self, name: str, until: float) -> tuple[float, float]:
        since = -np.inf
        for bearer in self._bearers(name):
            if span := self.presence.get(bearer):
                since = max(since, span[0])
                until = min(until, span[1])
        return since, until

    def last_seen(self, node: Node) -> float:
        """Returns when an object stops showing. Destruction does not hide one that remains."""
        until = np.inf
        for name in self._bearers(node):
            until = min(until, self.presence.get(name, (0, np.inf))[1])
            if name in self.deaths and name not in self.remaining and name not in self.wrecks:
                until = min(until, self.deaths[name].time)
        return until
