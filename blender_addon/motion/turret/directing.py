"""A directed gun: it aims beside its target on purpose, and times one shot to hit on a frame."""

import math
from dataclasses import dataclass, field, replace
from random import Random
from typing import NamedTuple, cast

import numpy as np

from ..causes.turret import HitFrameMissed, TooLateForHit
from ..core.actor import Actor, AnyActor, Round, altered
from ..core.events import EventKind
from ..core.view import Target, View
from ..flight.salvo import Shot
from ..flight.solver import ON_TIME
from ..numeric.vectors import Array, angle, cross, dot, length, normalize, perpendicular, transform_point
from ..work import Work
from .firing import Firing
from .mount import Mount
from .settings import Turret
from .solving import ON_AIM, FiringSolver
from .ticks import TickBatch, TurretState

_SETTLING = 1.0  # Seconds before its timed shot in which a gun fires no other, so as to be on its aim.
_SWING = math.radians(30)  # The turn from a near miss to the target, for which a heavy gun allows time.
_FRESH = 1.0  # Seconds after which a near miss that has not been fired is planned again.
_PATIENCE = 2.0  # Seconds after its Hit Frame for which a gun still tries for that shot.
_RETRY = 0.1  # Seconds from a trial shot that fails to the next.
_VELOCITY_STEP = 0.1  # Seconds over which a target's velocity is measured.
_FLATTEST = 0.1  # The least slope that is trusted, of the time of a hit against that of its shot.
_ROUNDS = 14  # The most trial shots by which the time to fire is found. Three are usual.
_HIGHEST = math.radians(40)  # The steepest side on which a straight shot passes. None goes under its target.
_OFF_AIM = math.radians(2)  # The timed shot does not leave a barrel that is further off its solution.
_RAPID = 0.5  # A gun that reloads in fewer seconds fires as it swings from side to side.


class Order(NamedTuple):
    """What a gun is to do in a batch of ticks."""

    aim: Target
    """The target, or the point beside it at which the next shot is aimed."""
    ticks: int
    """The most ticks for which the order holds."""
    is_timed: bool = False
    """Whether the next shot is the one for the Hit Frame."""
    offset: Array | None = None
    slack: float = 0.0


@dataclass
class Director:
    actor: Actor[Turret]
    mount: Mount
    solver: FiringSolver
    firing: Firing
    view: View
    timed_shot: AnyActor | None
    """The shot for the Hit Frame, if that left before the time that is settled."""
    _misses: dict[tuple[Target, int, int], Order] = field(default_factory=dict)

    def order(self, state: TurretState, target: Target, times: Array) -> Order:
        turret = self.actor.settings
        ticks = len(times) - 1
        if (
            turret.hit_time is not None
            and not state.has_timed_shot
            and times[0] < turret.hit_time + _PATIENCE
        ):
            lead = max(_SETTLING + turret.turning_time(_SWING), turret.reload_time)
            is_due = times + self.solver.flight_times(target, times) + lead >= turret.hit_time
            if is_due[0]:
                return Order(target, ticks, is_timed=True)
            ticks = int(is_due.argmax()) if is_due.any() else ticks
        if not turret.miss_distance:
            return Order(target, ticks)
        time = max(times[0], state.loaded_at)
        if (key := (target, state.fired, int(time // _FRESH))) not in self._misses:
            self._misses = {key: self._miss(target, state.fired, time)}
        return self._misses[key]._replace(ticks=ticks)

    def _miss(self, target: Target, number: int, time: float) -> Order:
        """Returns the order for a shot that passes the target by the Miss Distance, on a seeded side."""
        view = self.view
        turret = self.actor.settings
        assert turret.ammo
        random = Random(f"{self.actor.seed} {self.actor.name} {number}")
        times = np.array([time])
        (space,) = self.mount.spaces(times)
        arrival = times + self.solver.flight_times(target, times)
        center, before = target.path.at(np.append(arrival, arrival - _VELOCITY_STEP))
        # The line is taken relative to the target, or one that crosses would run into the shot.
        drift = (center - before) / _VELOCITY_STEP * (arrival - times)
        line = normalize(center - drift - space[:, 3], space[:, 1])
        right = normalize(cross(line, space[:, 2]), perpendicular(line))
        # A lob comes down steeply, so only to either side is clear of its line.
        tilt = 0.0 if self.solver.may_refuse else random.uniform(0, _HIGHEST)
        side = right * random.choice([-1, 1]) * math.cos(tilt) + cross(right, line) * math.sin(tilt)
        extent = 0.0
        if target.solid:
            (matrix,) = view.poses.at(target.node, arrival)
            points = transform_point(matrix, view.shapes.points(target.name, target.parts, arrival[0]))
            extent = float(dot(points - center, side).max())
        body = turret.ammo.body(view, turret.ammo.shape)
        offset = side * (extent + turret.miss_distance + (body.radius or np.median(body.half_size)))
        swing = 2 * float(length(offset) / length(center - space[:, 3])) if turret.reload_time < _RAPID else 0
        return Order(
            replace(target, path=target.path.shifted(offset)), 0, offset=offset, slack=ON_AIM + swing
        )

    def fire_miss(self, batch: TickBatch, order: Order, ticks: Array, ready: Array) -> Work[float | None]:
        """Fires the first shot that can leave in a batch, and returns when."""
        if (time := self.firing.first_chance(batch, ticks, ready)) is None:
            return None
        discharge = self.firing.prepare(batch, order.aim, ticks, time)
        assert discharge.shot and order.offset is not None
        (shot,) = yield from self.solver.on_solution(order.aim, [discharge.shot])
        flight = altered(shot.settings, aim_offset=cast(Shot, shot).settings.aim_offset + order.offset)
        self.firing.commit(batch, discharge._replace(shot=altered(shot, settings=flight, is_near_miss=True)))
        return time

    def fire_timed(self, batch: TickBatch, target: Target, ticks: Array) -> Work[float | None]:
        """Fires the shot for the Hit Frame if it has to leave in a batch, and returns when."""
        found = self.timed_shot or (yield from self._solve(batch, target, ticks))
        if not found or found.start > ticks[-1]:
            return None
        discharge = self.firing.prepare(batch, target, ticks, found.start)
        self.firing.commit(batch, discharge._replace(shot=found), may_spread=False)
        batch.timed_shot = found
        batch.after = replace(batch.after, has_timed_shot=True)
        return found.start

    def _solve(self, batch: TickBatch, target: Target, ticks: Array) -> Work[AnyActor | None]:
        """Returns the shot that hits on time, by the secant method, or else the least late one."""
        due = self.actor.settings.hit_time
        assert due is not None
        clock = self.view.clock
        frame = round(clock.frame(due))
        earliest = ticks[0]
        time = float(np.interp(due, ticks + self.solver.flight_times(target, ticks), ticks))
        last = None
        for _ in range(_ROUNDS):
            shot, hits = yield from self._trial(batch, target, ticks, time)
            if not shot:
                batch.why_not_timed = HitFrameMissed(frame)
                if time == ticks[-1]:
                    return None
                time = earliest = min(time + _RETRY, ticks[-1])
                continue
            if abs(hits - due) < ON_TIME:
                batch.why_not_timed = None
                return shot
            if hits > due and time == earliest:
                later = TooLateForHit(value=math.ceil(clock.frame(hits + _RETRY)), frame=frame)
                is_heavy = self.actor.settings.turning_time(_SWING)  # A slow gun may miss later frames too.
                batch.why_not_timed = HitFrameMissed(frame) if is_heavy else later
                return shot
            if hits < due and time == ticks[-1]:
                return None
            slope = (hits - last[1]) / (time - last[0]) if last and time != last[0] else 1.0
            last = time, hits
            time = float(np.clip(time + (due - hits) / max(slope, _FLATTEST), earliest, ticks[-1]))
        return None

    def _trial(
        self, batch: TickBatch, target: Target, ticks: Array, time: float
    ) -> Work[tuple[AnyActor | None, float]]:
        """Returns a shot that leaves at a time and when it hits, or no shot if it would not hit."""
        discharge = self.firing.prepare(batch, target, ticks, time)
        assert discharge.shot
        (shot,) = yield from self.solver.on_solution(target, [discharge.shot])
        assert shot.spawn and shot.spawn.velocity is not None
        (outcome,) = yield from shot.law.run([shot], self.view, Round())
        hits = (
            event for event in outcome.events if event.kind is EventKind.HIT and event.other == target.name
        )
        is_aimed = angle(shot.spawn.velocity, discharge.aim) < _OFF_AIM
        return next(((shot, event.time) for event in hits if is_aimed), (None, math.nan))
