"""The finished account of a simulation, which the bake, the preview and scripts all start from."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from ..causes import Notice
from ..core.actor import Outcome
from ..core.cues import PhaseKey
from ..core.dressing import Dressing
from ..core.events import SimEvent
from ..core.output import Output
from ..core.time_map import Clock
from ..node import Posable
from ..run.state import SimState
from .track import Track


@dataclass(eq=False)
class SimResult:
    state: SimState
    partners: dict[str, set[str]]
    """For each object, those that are baked and cleared along with it."""
    outcomes: dict[str, Outcome]
    """What each actor and shot would do if it were not destroyed."""
    outputs: dict[Posable, Output] = field(default_factory=dict)
    """The keys that each node gets, up to any destruction."""
    tracks: dict[Posable, Track] = field(default_factory=dict)
    """The poses among those keys, with the user's offsets on top."""
    offset_nodes: set[Posable] = field(default_factory=set)
    """The nodes whose tracks have such offsets."""
    events: list[SimEvent] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)
    lifespans: dict[str, tuple[float, float]] = field(default_factory=dict)
    """The frames on which objects appear and vanish, for those that do either."""
    dressings: dict[str, Dressing] = field(default_factory=dict)
    """The trail and effects of each object that has any."""
    cue_dressings: dict[PhaseKey, Dressing] = field(default_factory=dict)
    """The trail and effect of each cue of an object that has any, and the smoke of each wreck."""
    polish: dict[str, list[str]] = field(default_factory=dict)
    """By actor, the objects among it, its parts and its shots that have polish."""
    inputs: dict[str, list[object]] = field(default_factory=dict)
    """By actor, all else in the file that its bake is made from."""
    clips: dict[str, tuple[object, ...]] = field(default_factory=dict)
    """By actor, the values that identify its choice of clips."""
    copied: dict[str, list[object]] = field(default_factory=dict)
    """By actor, the settings that its shots and effects copy, which differ between versions of Blender."""

    @property
    def clock(self) -> Clock:
        return self.state.clock

    @property
    def meters(self) -> float:
        return self.state.scene.meters

    @property
    def is_dressed(self) -> bool:
        return bool(self.dressings or self.cue_dressings)

    def owner(self, name: str) -> str:
        """Returns the turret or the salvo that a shot belongs to, and any other name as it is."""
        return self.outcomes[name].actor.owner if name in self.outcomes else name

    def model(self, name: str) -> str:
        """Returns the object that a shot is a copy of, and any other name as it is."""
        return self.outcomes[name].actor.model if name in self.outcomes else name

    def is_model(self, name: str) -> bool:
        """Returns whether an actor only stands for the shots of its salvo."""
        outcome = self.outcomes[name]
        return not outcome.outputs and bool(outcome.actor.needs.projectiles)

    def thinned(self, most: int, owners: Iterable[str]) -> Iterator[Outcome]:
        """Yields the outcomes, with the shots of each of the `owners` thinned evenly to at most `most`."""
        left_out: set[str] = set()
        for shots in (self.outcomes[name].shots for name in owners if len(self.outcomes[name].shots) > most):
            left_out.update(shot.name for shot in shots)
            left_out -= {shots[row].name for row in np.linspace(0, len(shots) - 1, most, dtype=int)}
        return (outcome for name, outcome in self.outcomes.items() if name not in left_out)

    def warn(self, *notices: Notice) -> None:
        self.warnings[:] = dict.fromkeys([*self.warnings, *notices])
