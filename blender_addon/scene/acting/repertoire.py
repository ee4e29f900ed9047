"""The clips that are chosen for a rig, and which of them play when."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ...motion.acting.gait import ClipRole, Gait, Playing, faded_in, mix
from ...motion.acting.gestures import SNAP, played_at
from ...motion.core.output import DISTANCE
from ...motion.core.performance import Performance
from ...motion.core.time_map import Clock
from ..animation.actions import Channel, Clip
from ..animation.channels import bone_path
from .fitting import Fitting


class Morph(NamedTuple):
    """A clip's curves for the shape keys of one part."""

    part: str
    clip: Clip


@dataclass(frozen=True)
class Cycle:
    """The clips that one phase, cue or mark has. `rig` is their armature, or the object if it has none."""

    rig: str
    fittings: dict[ClipRole, Fitting]
    morphs: dict[ClipRole, list[Morph]]
    travels: dict[ClipRole, float]
    """Each clip's root motion, in the rig's space."""
    means: dict[Channel, float]
    """The mean of each channel that these clips or those beneath them key, in the lowest one that does."""
    moved: dict[Channel, float]
    """The channels that any of those clips takes away from rest, each with its value at rest."""
    gait: Gait
    summary: tuple[object, ...]
    """The values that tell this choice of clips from another, for a bake's signature."""


class Occasion(NamedTuple):
    """What a gesture is played for: a cue itself, or a hit or a mark in the phase that the cue begins."""

    role: ClipRole
    cue: int
    mark: str = ""


class Strip(NamedTuple):
    """One clip as it plays. A clip of shape keys alone has no `fitting`."""

    role: ClipRole
    cue: int
    fitting: Fitting | None
    morphs: list[Morph]
    playing: Playing


@dataclass
class Repertoire:
    """All the clips of one rig. `gaits` are by the number of their cue, which is 0 for the object's own."""

    rig: str
    gaits: dict[int, Cycle] = field(default_factory=dict)
    gestures: dict[Occasion, Cycle] = field(default_factory=dict)

    @property
    def cycles(self) -> list[Cycle]:
        return [*self.gaits.values(), *self.gestures.values()]

    @property
    def has_death_clip(self) -> bool:
        return any(ClipRole.DEATH in cycle.gait.lengths for cycle in self.gaits.values())

    def strips(self, performance: Performance, clock: Clock) -> list[Strip]:
        """Returns the clips that play, from the bottom up."""
        order = list(ClipRole)
        gestures = sorted(self._gesturing(performance, clock), key=lambda strip: order.index(strip.role))
        strips = [*self._walking(performance, clock), *gestures]
        return sorted(strips, key=lambda strip: strip.role is ClipRole.DEATH)

    def _walking(self, performance: Performance, clock: Clock) -> Iterator[Strip]:
        """Yields the strips of each phase whose clips differ from those before, which they cover."""
        walk = performance.output
        last = None
        for cue, time in performance.phases if walk and DISTANCE in walk.values else ():
            cycle = self.gaits.get(cue)
            if walk and cycle and (cycle.fittings, cycle.morphs, cycle.gait) != last:
                last = cycle.fittings, cycle.morphs, cycle.gait
                for role, playing in mix(cycle.gait, walk, performance.death, performance.act, clock).items():
                    shown = faded_in(playing, time, cycle.gait.blend, clock) if cue else playing
                    yield Strip(role, cue, cycle.fittings.get(role), cycle.morphs[role], shown)

    def _gesturing(self, performance: Performance, clock: Clock) -> Iterator[Strip]:
        for occasion, cycle in self.gestures.items():
            role = occasion.role
            fitting = cycle.fittings.get(role)
            blend = clock.duration(cycle.gait.blend)
            blends = min(blend, SNAP) if role is ClipRole.HIT else blend, blend
            if fitting and role is ClipRole.HIT:
                walking = (bone_path(name, "") for name in performance.act.walking_bones)
                fitting = fitting._replace(left_out=(*fitting.left_out, *walking))
            spans = [span for span in _spans(occasion, performance) if span[0] < clock.end]
            for playing in played_at(spans, clock.duration(cycle.gait.lengths[role]), blends, clock):
                yield Strip(role, occasion.cue, fitting, cycle.morphs[role], playing)


def _spans(occasion: Occasion, performance: Performance) -> list[tuple[float, float]]:
    """Returns when each play of a gesture starts, and when something else takes over from it."""
    if occasion.role is ClipRole.CUE:
        return [(time, np.inf) for cue, time in performance.firings if cue == occasion.cue]
    if occasion.role is ClipRole.HIT:
        lived = (time for time in performance.act.hits if time < performance.death)
        return [(time, np.inf) for time in lived if performance.phase_at(time)[0] == occasion.cue]
    times = (each.time for each in performance.arrivals if each[:2] == (occasion.cue, occasion.mark))
    return [(time, performance.phase_at(time)[1]) for time in times if time < performance.death]
