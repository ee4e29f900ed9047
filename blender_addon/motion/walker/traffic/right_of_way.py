"""The rules of the road: how far each walker may go for each other, and who steps out of a lane.

Each walker brakes for any body in its lane. Where two lanes cross, the one of lower rank stops short of the
other's claim: the part of its lane that it can use. Ranks are a strict order, so somebody can always go.
"""

from typing import NamedTuple

import numpy as np

from ...numeric.vectors import Array, argmin_by, dot, length
from ..controller.stateful import Stateful
from .bodies import Bodies, Roles
from .conflicts import ALIKE, Conflicts, Overlap

HARD = 2.5
"""How many times its Acceleration a walker can brake if it has to."""
_WARNING = 3.5  # Seconds before a liner comes from which those on foot keep out of its lane.
_SHY = 5  # Berths of their own that they keep from that lane.
_BOX = 3  # Half lengths before a liner's stop within which it would stand in a lane that crosses its own.
_CROSSES = 0.4  # The least sine between a lane and the way of a person who is crossing it.
_HASTE = 0.8  # The part of the time until a liner comes in which a person must be across.


class Ruling(NamedTuple):
    """A row for each pair of some conflicts."""

    is_outranked: Array
    body: Overlap
    claim: Overlap
    to_body: Array
    """How far the walker may go for the other's body."""
    to_claim: Array


class RightOfWay(Stateful):
    STATE = "_ticket", "escape"

    def __init__(self, bodies: Bodies) -> None:
        self._bodies = bodies
        self._ticket = np.full(len(bodies.gap), np.inf)
        """When each liner came to the crossing that it is at."""
        self.escape = np.zeros((len(bodies.gap), 3))
        """The way out of a lane, for each walker that steps aside."""

    def rule(
        self, conflicts: Conflicts, roles: Roles, pace: Array, held_at: Array, is_timed: Array, now: Array
    ) -> Ruling:
        """`held_at` is how far each walker can go before it waits for one that will not step aside."""
        order = -np.arange(len(pace)), -self._ticket, roles.is_liner, is_timed, self._bodies.priority
        ranks = np.argsort(np.lexsort(order))
        is_outranked = ranks[conflicts.other] > ranks[conflicts.walker]
        body = conflicts.with_bodies()
        to_body = self._to_bodies(conflicts, roles, body)
        if not conflicts.is_apart.all():
            to_body[self._lets_go(conflicts, pace, is_outranked)] = 0
        claim = self._claims(conflicts, roles, body, to_body, pace, held_at)
        to_claim = self._to_claims(conflicts, roles, body, claim, is_outranked, now)
        return Ruling(is_outranked, body, claim, to_body, to_claim)

    def _to_bodies(self, conflicts: Conflicts, roles: Roles, body: Overlap) -> Array:
        """Returns the room before each body, once that has braked too. Two on foot slide past each other."""
        bodies = self._bodies
        walker, other = conflicts.walker, conflicts.other
        speed = bodies.speed[other] * body.along
        braking = np.maximum(bodies.braking[other], np.where(speed > 0, bodies.braking[walker], 0))
        room = body.distance - bodies.gap[walker] + speed * np.abs(speed) / (2 * braking)
        return np.where(roles.is_liner[walker] | roles.is_liner[other], np.maximum(room, 0), np.inf)

    def _lets_go(self, conflicts: Conflicts, pace: Array, is_outranked: Array) -> Array:
        """Returns the pairs inside each other in which the walker waits for the other to leave first."""
        walker, other = conflicts.walker, conflicts.other
        center, ahead = self._bodies.footprints.center, self._bodies.footprints.ahead
        lead = dot(center[other] - center[walker], ahead[walker] + ahead[other])
        is_clear = np.abs(lead) > self._bodies.berth[walker] + self._bodies.berth[other]
        return ~conflicts.is_apart & (pace[other] > 0) & np.where(is_clear, lead > 0, is_outranked)

    def _claims(
        self, conflicts: Conflicts, roles: Roles, body: Overlap, to_body: Array, pace: Array, held_at: Array
    ) -> Overlap:
        """Returns where each walker would enter the other's claim."""
        bodies = self._bodies
        walker, other = conflicts.walker, conflicts.other
        usable = np.where(pace > 0, np.inf, 0)
        queues = roles.is_liner[other] & (roles.is_parked[other] | (body.along > ALIKE))
        np.minimum.at(usable, walker[queues], to_body[queues])
        # Those on foot go while a liner waits for another, but not while it waits for them.
        soon = np.minimum(np.minimum(held_at, usable), _WARNING * pace + bodies.gap)
        on_foot = ~roles.is_liner[walker]
        claimed = np.where(on_foot, soon[other], usable[other])
        are_equals = on_foot & ~roles.is_liner[other] & (bodies.priority[walker] == bodies.priority[other])
        claimed[are_equals | (claimed < bodies.gap[other] / 2)] = 0
        return conflicts.with_claims(
            claimed, bodies.berth[other] + bodies.berth[walker] * np.where(on_foot, _SHY, 1)
        )

    def _to_claims(
        self,
        conflicts: Conflicts,
        roles: Roles,
        body: Overlap,
        claim: Overlap,
        is_outranked: Array,
        now: Array,
    ) -> Array:
        """Returns how far each walker may go before it has to give way to the other."""
        bodies = self._bodies
        walker, other, reverse = conflicts.walker, conflicts.other, conflicts.reverse
        are_liners = roles.is_liner[walker] & roles.is_liner[other]
        # A liner that is behind another, or meets it head on, goes by the body instead.
        goes_by_body = (
            np.isfinite(body.distance) | np.isfinite(body.distance[reverse]) | (claim.along < -ALIKE)
        )
        crosses = np.isfinite(claim.distance) & ~(are_liners & goes_by_body)
        self._ticket = np.where(conflicts.any(crosses & are_liners), np.minimum(self._ticket, now), np.inf)

        is_in = claim.distance <= bodies.braking_distance(bodies.speed)[walker] / HARD
        # One on foot who is in a lane does not stop there for the next, or two could hold up two cars.
        is_in |= (conflicts.any(claim.distance == 0) & roles.can_step)[walker]
        gives_way = crosses & ~is_in & (is_outranked | (are_liners & is_in[reverse]))
        stop = np.full(len(now), np.inf)
        np.minimum.at(stop, walker[gives_way], claim.distance[gives_way])
        is_boxed = claim.distance > (stop - _BOX * bodies.half_size[:, 1])[walker]
        gives_way |= crosses & are_liners & ~is_in & is_boxed
        return np.where(gives_way, np.maximum(claim.distance - bodies.gap[walker], 0), np.inf)

    def step_aside(self, conflicts: Conflicts, roles: Roles, ruling: Ruling, velocity: Array) -> None:
        """Sends those on foot out of a liner's lane by the nearer side, unless they get across in time."""
        bodies = self._bodies
        is_in_way = (ruling.claim.distance == 0) & ruling.is_outranked
        pairs = np.flatnonzero(is_in_way & roles.can_step[conflicts.walker] & roles.is_liner[conflicts.other])
        walker, other, gaps = conflicts.walker[pairs], conflicts.other[pairs], conflicts.gaps[pairs]
        legs, leg = conflicts.lanes.footprint, ruling.claim.leg[pairs]
        right = legs.axes[leg, 0]
        aside = dot(bodies.footprints.center[walker] - legs.center[leg], right)
        across = dot(velocity[walker], right)
        to_go = bodies.half_size[other, 0] + bodies.half_size[walker, 0] - aside * np.sign(across)
        is_in_time = to_go * np.abs(bodies.speed[other]) < _HASTE * gaps * np.abs(across)
        picks = np.flatnonzero(~(is_in_time & (np.abs(across) > _CROSSES * length(velocity[walker]))))
        picks = picks[argmin_by(walker[picks], gaps[picks])]
        self.escape = np.zeros(self.escape.shape)
        self.escape[walker[picks]] = right[picks] * np.copysign(1, aside[picks])[:, None]
