"""When objects appear, vanish and are destroyed."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from ..node import Node
from .hierarchy import Hierarchy


@dataclass(frozen=True)
class Damage:
    time: float
    victim: str
    dealer: str
    amount: float


class Fates:
    """An object shares the fate of its parents, and of what holds it by a constraint.

    The `independent` ones outlive those, from the times that are given. The `remaining` are seen when dead.
    """

    def __init__(
        self, hierarchy: Hierarchy, independent: Mapping[str, float], remaining: Collection[str]
    ) -> None:
        self._hierarchy, self._independent, self._remaining = hierarchy, independent, remaining
        self.deaths: dict[str, Damage] = {}
        self.presence: dict[str, tuple[float, float]] = {}
        """When actors appear and vanish of their own accord."""
        self.unlaunched: set[str] = set()
        """Shots whose launcher is destroyed first."""

    def _bearers(self, name: Node) -> Iterator[str]:
        followers, seen = self._hierarchy.followers, set()
        lineage = self._hierarchy.lineage(name)
        for each in lineage:
            yield each
            if each in self._independent and not self.is_lost_with_parent(each):
                return
            if each in followers and (holder := followers[each].holder) and holder not in seen:
                seen.add(holder)
                lineage += self._hierarchy.lineage(holder)

    def is_lost_with_parent(self, name: str) -> bool:
        """Whether a flight's parent is destroyed before it leaves."""
        parent = self._hierarchy.parents.get(name)
        return bool(self.deaths and parent and self.death(parent) < self._independent.get(name, -np.inf))

    def death(self, name: Node) -> float:
        """When an object is destroyed, by itself or along with a parent."""
        if not self.deaths:
            return np.inf
        if name in self.unlaunched:
            return -np.inf
        fatal = (self.deaths[each] for each in self._bearers(name) if each in self.deaths)
        return min((damage.time for damage in fatal), default=np.inf)

    def lifespan(self, name: str) -> tuple[float, float]:
        """When an object appears, and when it vanishes or is destroyed."""
        since, until = -np.inf, self.death(name)
        for each in self._bearers(name):
            if own := self.presence.get(each):
                since, until = max(since, own[0]), min(until, own[1])
        return since, until

    def last_seen(self, name: Node) -> float:
        """When an object vanishes. One that remains once it is destroyed does not vanish for that."""
        until = np.inf
        for each in self._bearers(name):
            until = min(until, self.presence.get(each, (0, np.inf))[1])
            if each in self.deaths and each not in self._remaining:
                until = min(until, self.deaths[each].time)
        return until
