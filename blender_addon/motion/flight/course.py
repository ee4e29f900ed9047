"""The marks of a route, and the points that one flight goes through."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ..core.notes import Waypoint, Waypoints
from ..numeric.vectors import Array


class Mark(NamedTuple):
    """An object in a route."""

    name: str
    fraction: float | None = None
    """Of the flight that is gone as it gets there, if that is named."""
    use_facing: bool = False
    is_curve: bool = False


@dataclass(frozen=True, eq=False, slots=True)
class Course:
    """A row for the launch, each point on the way, and the arrival, whose point is yet to be aimed."""

    times: Array
    points: Array
    velocities: Array
    """NaN where they are free."""
    names: tuple[str, ...]
    """Of the mark that each row belongs to, or that is nearest to it."""
    gates: Mapping[int, bool]
    """The rows that nothing may move it from, each with whether its heading must stay too."""

    @property
    def gate_times(self) -> Array:
        return self.times[list(self.gates)]

    def waypoints(self) -> Waypoints:
        return Waypoints(
            Waypoint(self.names[gate], self.times[gate], self.points[gate]) for gate in self.gates
        )
