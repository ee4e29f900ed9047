"""Why each walker is not at its goal when the scene ends."""

import numpy as np

from ...causes import Cause, Setting
from ...causes.mover import (
    FallsOff,
    HeldUp,
    Jammed,
    StartsInside,
    StillOnWay,
    StopsAtBrink,
    Stuck,
    StuckVehicle,
    Unreached,
)
from ...core.view import View
from ...numeric.vectors import Array
from ..controller.ground import Ground
from ..controller.stance import Stance
from ..settings import Walker
from ..traffic.rules import Traffic
from .headway import STUCK, Headway
from .itinerary import Itinerary

_FALL = 2.0  # Seconds in the air after which a walker has fallen off.
# Warnings with these settings say that a walker is late.
_LATENESS = Setting.SPEED, Setting.ACCELERATION, Setting.ROUTE, Setting.PRIORITY


def stuck(walker: Walker, goal: str, obstacle: str) -> Stuck:
    return (StuckVehicle if walker.turn_radius else Stuck)(goal, walker.use_pathfinding, obstacle)


def note_overlaps(traffic: Traffic, itinerary: Itinerary, starts: Array) -> None:
    """Warns once of each pair of solid walkers that are inside each other as one of them `starts`."""
    for row, other in zip(*traffic.bodies.inside_each_other(), strict=True):
        if starts[row] and (row > other or not starts[other]):
            itinerary.outcomes[row].warn(StartsInside(itinerary.outcomes[other].actor.name))


def explain(
    itinerary: Itinerary,
    headway: Headway,
    traffic: Traffic | None,
    stance: Stance,
    view: View,
    ground: Ground,
) -> None:
    """Warns of each walker that has failed with no warning yet, and notes how far the others have to go."""
    is_under_way = itinerary.is_under_way(stance.time) & itinerary.is_last
    is_queuing = headway.is_jostled & headway.is_among_walking(is_under_way)

    def failure(row: int, goal: str) -> Cause | None:
        walker = itinerary.walkers[row]
        if stance.time[row] - headway.fell[row] > _FALL and headway.last_floor[row] >= 0:
            floor = view.whole(ground.world.name(headway.last_floor[row]))
            return FallsOff(goal, walker.use_pathfinding, floor, round(view.clock.frame(headway.fell[row])))
        if traffic and (blocker := traffic.held_for_good(row)) >= 0:
            return HeldUp(goal, itinerary.outcomes[blocker].actor.name)
        if headway.patience_used[row] < STUCK or is_queuing[row]:
            return None
        obstacle = headway.obstacles.get(row)
        if headway.is_jostled[row] and not (obstacle and obstacle.is_ahead):
            return Jammed(goal)
        if obstacle and obstacle.part:
            return stuck(walker, goal, view.whole(obstacle.part))
        return obstacle and StopsAtBrink(goal, walker.use_pathfinding)

    for row in np.flatnonzero(is_under_way & ~itinerary.flees).tolist():
        outcome = itinerary.outcomes[row]
        said = [notice.cause for notice in outcome.warnings]
        goal = itinerary.visit(row).target.name
        if any(isinstance(cause, Unreached) for cause in said):
            continue
        if cause := failure(row, goal):
            outcome.warn(cause)
        elif itinerary.is_due_by_end(row) and not (
            outcome.facts or any(c.setting in _LATENESS for c in said)
        ):
            outcome.facts.append(StillOnWay(goal, view.round_up(headway.left[row])))
