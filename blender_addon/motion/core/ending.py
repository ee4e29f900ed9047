"""What a law that runs after all others is given: the shot as it ends up."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..node import Posable
from ..numeric.vectors import Array
from .events import SimEvent
from .planets import Planet
from .view import View


class Figure(NamedTuple):
    """An object, a bone or a shot on some frames. Before and after its time it stays where it is then."""

    corners: Array
    """The corners (N, 8, 3) of its box."""
    noses: Array
    goes_nose_first: bool
    """Whether its nose tells its heading, as a walker's does. Any other heads the way that it moves."""
    since: float
    until: float
    """The frames on which it appears and vanishes."""
    planets: tuple[Planet, ...]
    passes: frozenset[str]
    """Its own parts, and whatever it goes through."""

    @property
    def centers(self) -> Array:
        return self.corners.mean(axis=1)


class Ending(NamedTuple):
    view: View
    events: Sequence[SimEvent]
    figures: Callable[[Posable, Array], list[Figure]]
    """Returns a node on some frames. For a salvo's model it returns the shots, the first one first."""
    meters: float
