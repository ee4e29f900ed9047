"""How near flights that never touch their targets come to them, and the causes that any flight can have."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..causes import Cause
from ..causes.flight import AimedAside, NearMiss, SceneEnds, TargetGone, TargetNotYetThere, TimeStops
from ..collision.sweep import Sweeper
from ..collision.world import CollisionFilter
from ..core.time_map import Clock
from ..core.view import View
from ..numeric.vectors import Array, length
from ..tolerances import NEAR_ENOUGH
from .approach import closest
from .leg import AnyLeg, AnyLegs
from .paths import Paths

_CLOSING = 0.05  # Seconds. A body that was nearest this shortly before its target went was still closing in.
_AT_END = 1e-3  # Seconds. A body that was nearest this shortly before the scene's end was too.


class Miss(NamedTuple):
    """A closest approach. `point` is the body's end of the gap, and `toward` the target's."""

    time: float
    gap: float
    point: Array
    toward: Array


@dataclass
class Score:
    """How a flight has done against its target so far. It is carried over from leg to leg, and to a roll."""

    has_hit: bool = False
    """Whether the flight has reported a hit, on anything."""
    touched: bool = False
    """Whether the flight has touched its target."""
    obstacle: str = ""
    """The first other object that the flight has touched."""
    miss: Miss | None = None
    cause: Cause | None = None
    """Why the flight will miss, where that is known before it ends."""


def can_miss(leg: AnyLeg, view: View) -> bool:
    """A point that a salvo is scattered round is only the middle of an area, unless it is on an object."""
    if not leg.target:
        return False
    if leg.target.solid or not leg.actor.is_scattered:
        return True
    bearers = view.hierarchy.lineage(leg.target.node)
    return bool(view.shapes.colliders(bearers) or view.rigs.intersection(bearers))


def measure(legs: AnyLegs, paths: Paths, ends: Array, view: View) -> list[Miss]:
    """Returns each leg's closest approach to its target, with the gap between their surfaces."""
    rows = np.arange(len(legs))
    until = np.minimum(ends, legs.target_lifespans[1])
    since = np.maximum(legs.time, np.minimum(legs.armed, until))
    times, _ = closest(legs, paths, since, until)
    points = paths.locations(rows, times)
    towards = legs.goals().at(rows, times)
    gaps = length(points - towards)
    targets = [leg.target for leg in legs if leg.target]
    solid = np.flatnonzero([target.solid for target in targets])
    if len(solid):
        masks = view.world.masks([CollisionFilter(meets=target.parts, scenery=False) for target in targets])
        sweeper = Sweeper(view.world, paths, legs.bodies)
        room, nearest = sweeper.distances(solid, times[solid], gaps[solid], masks)
        nearer = room < gaps[solid]
        gaps[solid[nearer]] = room[nearer]
        towards[solid[nearer]] = nearest[nearer]
    return list(map(Miss, times, gaps, points, towards))


def intended_cause(leg: AnyLeg, score: Score) -> Cause | None:
    """Returns how the user has asked for a miss, unless the flight has failed to get even as near as that."""
    assert score.miss
    actor = leg.actor
    offset = float(length(actor.settings.aim_offset))
    if actor.is_near_miss:
        return NearMiss()
    if (
        offset
        and not (actor.is_scattered and actor.spawn)
        and score.miss.gap <= offset + leg.body.reach + NEAR_ENOUGH
    ):
        return AimedAside(score.obstacle)
    return actor.settings.why_unaimed()


def common_cause(leg: AnyLeg, miss: Miss, ends: float, clock: Clock) -> Cause | None:
    """Returns the cause of a miss, if it is one that any kind of flight can have."""
    target = leg.target
    assert target
    if target.until < np.fmin(ends, leg.arrival) and miss.time >= target.until - _CLOSING:
        return TargetGone(target.name, round(max(clock.frame(target.until), clock.first)))
    if target.since > np.fmin(ends, leg.arrival):
        return TargetNotYetThere(target.name, round(min(clock.frame(target.since), clock.last)))
    if ends >= clock.end and (leg.arrival > clock.end or miss.time >= clock.end - _AT_END):
        return TimeStops() if clock.has_stopped else SceneEnds(clock.last)
    return None
