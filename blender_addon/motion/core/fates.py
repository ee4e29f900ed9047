"""When objects appear, vanish and are destroyed."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .hierarchy import Hierarchy


@dataclass(frozen=True)
class Damage:
    time: float
    victim: str
    dealer: str
    amount: float


class Fates:
    """An object shares the fate of its parents, but for the `independent` ones."""

    def __init__(self, hierarchy: Hierarchy, independent: frozenset[str]) -> None:
        self._hierarchy, self._independent = hierarchy, independent
        self.deaths: dict[str, Damage] = {}
        self.presence: dict[str, tuple[float, float]] = {}
        """When actors appear and vanish of their own accord."""
        self.unlaunched: set[str] = set()
        """Shots whose launcher is destroyed first."""

    def _bearers(self, name: str) -> Iterator[str]:
        for each in self._hierarchy.lineage(name):
            yield each
            if each in self._independent:
                return

    def death(self, name: str) -> float:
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
