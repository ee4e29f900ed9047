"""What holds each walker up, and why it is not at its goal when the scene ends."""

from collections import defaultdict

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
from ...core.notes import Halt, Halts
from ...core.view import View
from ..controller.ground import Ground
from ..controller.stance import Stance
from ..route.itinerary import Itinerary
from ..settings import Walker
from ..traffic.flow import Traffic
from .headway import STUCK, Headway

_FALL = 2.0  # Seconds in the air after which a walker has fallen off.
# Warnings with these settings say that a walker is late.
_LATENESS = Setting.SPEED, Setting.ACCELERATION, Setting.ROUTE, Setting.PRIORITY


def stuck(walker: Walker, goal: str, obstacle: str) -> Stuck:
    return (StuckVehicle if walker.turn_radius else Stuck)(goal, walker.use_pathfinding, obstacle)


def note_overlaps(traffic: Traffic, itinerary: Itinerary, frame: int) -> None:
    for row, other in traffic.bodies.starting_inside().items():
        itinerary.outcomes[row].warn(StartsInside(itinerary.outcomes[other].actor.name, frame))


def note_waits(traffic: Traffic, itinerary: Itinerary) -> None:
    halts: dict[str, Halts] = defaultdict(Halts)
    for row, other, time, place in traffic.waits:
        outcome = itinerary.outcomes[row]
        halts[outcome.actor.name].append(Halt(itinerary.outcomes[other].actor.name, time, np.array(place)))
        outcome.note(halts[outcome.actor.name])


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
