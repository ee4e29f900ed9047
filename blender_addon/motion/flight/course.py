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
    """The fraction of the flight time at which the mark is passed, if the user has set one."""
    use_facing: bool = False
    is_curve: bool = False
    seconds: float | None = None
    """The seconds after its start at which a cruise passes the mark, if the user has set a frame."""
    roll: float = 0.0


@dataclass(frozen=True, eq=False, slots=True)
class Course:
    """A route's points: the launch, each one in between, and the arrival, which is yet to be aimed."""

    times: Array
    points: Array
    velocities: Array
    """The velocity at each point, or NaN where it is free."""
    names: tuple[str, ...]
    """The mark that each point belongs to, or is nearest to."""
    gates: Mapping[int, bool]
    """The rows whose points no detour or weave may move, each with whether its heading is fixed too."""

    @property
    def gate_times(self) -> Array:
        return self.times[list(self.gates)]

    def waypoints(self) -> Waypoints:
        return Waypoints(Waypoint(self.names[row], self.times[row], self.points[row]) for row in self.gates)
