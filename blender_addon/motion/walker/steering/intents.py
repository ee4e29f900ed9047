"""Tells traffic what walkers want to do, and takes its advice."""

from functools import partial

import numpy as np

from ...numeric.vectors import Array
from ..controller.stance import Stance
from ..route.goals import Goal
from ..route.itinerary import Itinerary
from ..traffic.bodies import Intent
from ..traffic.flow import Advice
from .guide import Guide, Heading


def intent_of(
    itinerary: Itinerary,
    guide: Guide,
    stance: Stance,
    goal: Goal,
    heading: Heading,
    *,
    pace: Array,
    keyed_turn: Array,
    is_rooted: Array,
    is_timed: Array,
) -> Intent:
    is_driven = ~np.isnan(keyed_turn)
    place, sought = itinerary.table.place[goal.visit], itinerary.sought(goal.visit)
    halts = itinerary.table.halts[goal.visit] & ~is_driven & ~itinerary.keeps_place

    def seeks(walker: Array, other: Array) -> Array:
        gathers = (itinerary.at[other] == place[walker]) & (place[walker] >= 0) & halts[walker]
        return gathers | (sought[walker] == other)

    return Intent(
        aim=np.where(is_driven[:, None], stance.ahead, heading.aim),
        pace=np.where(heading.gear < 0, -pace, pace),
        left=heading.left,
        halts=halts,
        goal=goal.point,
        keyed_turn=keyed_turn,
        on_path=guide.paths.has_path & heading.on_path,
        on_curve=itinerary.table.on_curve[goal.visit],
        is_rooted=is_rooted | is_driven,
        is_timed=is_timed,
        seeks=seeks,
        path=partial(guide.paths.preview, stance),
    )


def diverted(heading: Heading, advice: Advice) -> Heading:
    return heading._replace(
        aim=np.where(advice.is_diverted[:, None], advice.aim, heading.aim),
        on_path=heading.on_path | advice.is_diverted,
        gear=np.select([advice.backs_off, advice.is_diverted], [-1, 0], heading.gear),
    )
