"""How walkers move: on each tick they steer, are carried, move their solids, and note where they are."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..collision.neighborhood import Neighborhood
from ..collision.triangles import carried, gradient
from ..core.actor import Actor, Law, Outcome, Round, Wait
from ..core.gravity import Gravity
from ..core.view import View
from ..numeric.quaternions import (
    damp_fraction,
    from_rotation_vector,
    rotate,
    rotation_between,
    yaw_matrices,
)
from ..numeric.tables import merged, take, take_or_all
from ..numeric.vectors import UP, Array, angle, dot, length, normalize, reject, transform_vector
from ..tolerances import INSTANT, TINY
from ..work import Work
from .controller.ground import Ground
from .controller.move import Move, advance
from .controller.open_ground import cross_open_ground
from .controller.slide import Wish
from .controller.solid import measure
from .controller.stance import Stance
from .controller.surroundings import Frame, Support, survey
from .controller.upright import Upright, upright
from .finishing.chassis import Chassis
from .finishing.history import History
from .reports import Reports
from .settings import TICK, Walker
from .steering.inputs import Inputs, Steering

_BRIEFEST = 1 / 64  # Of a tick. Keys can be no closer.


def run(actors: Sequence[Actor[Walker]], view: View, _round: Round) -> Work[list[Outcome]]:
    yield from view.at_rest.load()
    crowd = Crowd(actors, view)
    seconds = view.clock.end - crowd.times[first := crowd.times.argmin()] + TICK
    while crowd.times[first] < view.clock.end - INSTANT:
        yield from crowd.step()
        yield 1 - (view.clock.end - crowd.times[first]) / seconds
    return crowd.outcomes()


LAW = Law(run)
CROWD_LAW = Law(run, Wait.PEERS)
"""That of all walkers with a personal space, which have to know of each other."""


class _Span(NamedTuple):
    """Some walkers in a tick or a part of one: where they would be carried, and what they would do."""

    rows: Array
    stance: Stance
    end: Frame
    wish: Wish
    stride: Array
    rise: Array
    """The speed upward at the start, after any leap."""

    @property
    def seconds(self) -> Array:
        return self.end.time - self.stance.time


class Crowd:
    """Walkers stepped together, each on a clock that begins at its own start, or in a crowd all on one."""

    def __init__(self, actors: Sequence[Actor[Walker]], view: View) -> None:
        self._view, self._world, self._rest = view, view.at_rest.world, measure(actors, view)
        self._gravity = self._rest.gravity(actors, view)
        self._upright = Upright(self._gravity, self._rest.solids)
        self._ground = Ground(actors, view, self._rest.solids)
        self._neighborhood = Neighborhood(self._world, self._ground.masks)
        self._outcomes = [Outcome(actor) for actor in actors]
        self._chassis = {
            row: Chassis(actor, row, self._rest, self._ground, view)
            for row, actor in enumerate(actors)
            if actor.settings.tilt or actor.settings.smoothing or actor.settings.wheels
        }
        axles = np.array(
            [self._chassis[row].axle if row in self._chassis else 0 for row in range(len(actors))]
        )
        self.steering = Steering(actors, view, self._gravity, self._ground, axles, self._outcomes)
        self._reports = Reports(view, self._outcomes, self._rest, self._ground, self.steering)
        self._speed = np.array([actor.settings.speed for actor in actors])
        self._jump = np.array([actor.settings.jump_height for actor in actors])
        self._align = np.array([actor.settings.align_rate for actor in actors])

        self._start, self._ticks = np.array([actor.start for actor in actors]), 0
        self._stance = Stance.at_rest(self._rest, self._gravity, self._start)
        self._first_tick = np.zeros(len(actors), int)
        if actors[0].settings.personal_space:
            self._first_tick = np.ceil((self._start - self._start.min()) / TICK - INSTANT).astype(int)
            self._start = np.full(len(actors), self._start.min())
        self._at_ease = np.zeros(len(actors), bool)
        self._history = History(self._stance)
        self._ground.stand(self._stance, self._gravity)

    @property
    def times(self) -> Array:
        return self._stance.time

    def step(self) -> Work[None]:
        """One tick. A walker takes it in parts where a straight move would be too coarse."""
        begun = self._first_tick <= self._ticks
        inputs = yield from self.steering.inputs(self._stance, self._reports.take_obstacles(), begun)
        done, part = 1.0 - begun, np.ones(len(self._start))
        done[self._stroll(inputs)] = 1
        while len(rows := np.flatnonzero(done < 1)):
            until = self._start[rows] + (self._ticks + done[rows] + part[rows]) * TICK
            span = self._intend(rows, take_or_all(inputs, rows), part[rows], done[rows] == 0, until)
            kept = self._attempt(span, part[rows] > _BRIEFEST)
            done[rows] += part[rows] * kept
            doubles = done[rows] % (2 * part[rows]) == 0  # Twice the part would still end with the tick.
            part[rows] *= np.where(kept, 1 + doubles, 0.5)
            yield None
        self._reports.began(self._stance, self._first_tick == self._ticks)
        self._ticks += 1

    def _stroll(self, inputs: Inputs) -> Array:
        """Moves those that have only open ground before them, and returns who they are."""
        if not len(rows := np.flatnonzero(self._at_ease & ~inputs.jump)):
            return rows
        was, until = take_or_all(self._stance, rows), self._start[rows] + (self._ticks + 1) * TICK
        stride = inputs.throttle[rows] * self._speed[rows] * TICK
        wish = _walk(was, was.axes, stride, inputs.turn[rows], inputs.aside[rows])
        solids = take_or_all(self._upright.solids, rows)
        ground = cross_open_ground(self._neighborhood, rows, solids, was.frame, until, wish)
        if not len(picks := np.flatnonzero(ground.collider >= 0)):
            return picks
        rows, was, ground = rows[picks], take_or_all(was, picks), take_or_all(ground, picks)
        made, end = take_or_all(wish, picks), was.frame._replace(time=until[picks])
        made.move[:, 2] = ground.height
        stance = self._moved(rows, was, end, made, stride[picks], ground)
        self._keep(rows, stance, np.ones(len(rows), bool), np.zeros(len(rows), bool))
        return rows

    def _intend(self, rows: Array, inputs: Inputs, part: Array, may_leap: Array, until: Array) -> _Span:
        stance, gravity, seconds = take_or_all(self._stance, rows), self._gravity.take(rows), part * TICK
        end, standing = self._ride(stance, gravity, until), stance.floor >= 0
        stride = inputs.throttle * self._speed[rows] * seconds
        wish = _walk(stance, end.axes, stride, inputs.turn * part, inputs.aside * part)

        strength = gravity.strength(stance.time)
        # Whoever leaves the ground keeps the speed with which that lifted it.
        lift = dot(end.feet - stance.feet, end.axes[..., 2]) / seconds * standing
        push = np.where(inputs.rise > 0, inputs.rise, np.sqrt(2 * strength * self._jump[rows]))
        leaps = inputs.jump & may_leap & standing & (self._jump[rows] + inputs.rise > 0)
        rise = np.where(standing, lift + push * leaps, np.where(inputs.rise != 0, inputs.rise, stance.rise))
        if (aloft := leaps | ~standing).any():
            fall = (rise - lift - strength * seconds / 2) * seconds * ~stance.floats
            wish.move[aloft] = _round_planet(np.column_stack([wish.move[:, :2], fall]), gravity, end)[aloft]
            wish.grounded[aloft], wish.slope[aloft] = False, 0
        return _Span(rows, stance, end, wish, stride, rise)

    def _ride(self, stance: Stance, gravity: Gravity, until: Array) -> Frame:
        """Where the ground that each stands on takes it. In the air it drifts on as that last moved."""
        standing = stance.floor >= 0
        feet = stance.feet + stance.drift * ((until - stance.time) * ~standing)[:, None]
        ahead, rows = stance.axes[..., 1].copy(), np.flatnonzero(standing)
        rows = rows[self._world.moves[stance.floor[rows]]]
        if len(rows):
            facet = stance.floor[rows], stance.facet[rows]
            before, after = (self._world.corners(*facet, time[rows]) for time in (stance.time, until))
            feet[rows], nose = (carried(before, after, at) for at in (feet[rows], feet[rows] + ahead[rows]))
            ahead[rows] = nose - feet[rows]
        elif not gravity.planetary.any():
            return Frame(feet, stance.axes, until)
        ups = np.where(gravity.by_center[:, None], gravity.ups(feet, until), stance.up)
        return Frame(feet, upright(ahead, ups), until)

    def _attempt(self, span: _Span, may_refuse: Array) -> Array:
        """Moves those for whom the span is short enough, and returns who they are."""
        solids = take_or_all(self._upright.solids, span.rows)
        around = survey(self._neighborhood, span.rows, solids, span.stance.frame, span.end, span.wish.move)
        kept = (around.bend <= solids.leeway) | ~may_refuse
        if len(picks := np.flatnonzero(kept)):
            span = take_or_all(span, picks)
            move = advance(around.take(picks), span.wish)
            kept[picks] = fine = ~(move.slide.hasty & may_refuse[picks])
            if len(picks := np.flatnonzero(fine)):
                self._arrive(take_or_all(span, picks), take(move, picks))
        return kept

    def _arrive(self, span: _Span, move: Move) -> None:
        rows, was, end, slid, support = span.rows, span.stance, span.end, move.slide, move.footing.support
        standing = support.collider >= 0
        offset = np.column_stack([slid.move[:, :2], np.where(standing, support.height, slid.move[:, 2])])
        stance = self._moved(
            rows, was, end, span.wish._replace(move=offset, turn=slid.turn), span.stride, support
        )
        drift = np.where((was.floor >= 0)[:, None], (end.feet - was.feet) / span.seconds[:, None], was.drift)
        rise = span.rise - self._gravity.take(rows).strength(was.time) * span.seconds * ~span.wish.grounded
        stance = stance._replace(
            rise=np.where(slid.ducked, np.minimum(rise, 0), rise) * ~slid.stalled,
            drift=_level(drift, end.axes[..., 2], stance.up),
            floats=was.floats & ~standing,
        )
        self._land(span, move, stance, offset)
        stance = self._upright.cross_over(rows, stance)
        self._keep(rows, stance, move.footing.plumb & (stance.floor >= 0), move.tight)
        self._reports.moved(rows, was, end, span.wish, move)

    def _moved(
        self, rows: Array, was: Stance, end: Frame, made: Wish, stride: Array, support: Support
    ) -> Stance:
        """After a move that has been `made` from the `end` of a ride."""
        feet, axes = end.world(made.move), end.axes @ yaw_matrices(made.turn)
        if self._gravity.planetary.any():
            axes = self._upright.axes(rows, feet, axes, end.time)
        walked = np.hypot(length(made.move[:, :2]), made.move[:, 2] * made.grounded)
        return was._replace(
            time=end.time,
            feet=feet,
            axes=axes,
            top=_lean(was.top, axes[..., 2], self._align[rows], end.time - was.time),
            distance=was.distance + np.sign(stride) * np.minimum(walked, np.abs(stride)),
            turned=was.turned + made.turn,
            climbed=was.climbed + made.move[:, 2] * (made.grounded & (support.collider >= 0)),
            floor=support.collider,
            facet=support.triangle,
            normal=transform_vector(end.axes, support.normal),
        )

    def _keep(self, rows: Array, stance: Stance, plumb: Array, tight: Array) -> None:
        """Makes a stance the present one. `plumb` is who stands on what is under its feet."""
        self._stance, still = merged(self._stance, rows, stance), plumb.copy()
        still[plumb] = ~self._world.moves[stance.floor[plumb]]
        self._at_ease[rows] = (
            still & ~tight & ~self._gravity.is_irregular[rows] & (not self._gravity.even.turns)
        )
        # A point has no foot to rest on an edge, so it is shown on whatever is just under it.
        self._history.add(
            rows, stance, plumb | (self._rest.is_point[rows] & (stance.floor >= 0)), still, tight
        )

    def _land(self, span: _Span, move: Move, stance: Stance, offset: Array) -> None:
        """Finds the moment within the span at which each that was falling meets the ground."""
        was = span.stance
        if not len(picks := np.flatnonzero((stance.floor >= 0) & (was.floor < 0) & ~was.floats)):
            return
        rows, rise, whole = span.rows[picks], span.rise[picks], span.seconds[picks]
        strength = np.maximum(self._gravity.take(rows).strength(was.time[picks]), TINY)
        speed = np.sqrt(rise * rise - 2 * strength * np.minimum(offset[picks, 2], 0))
        seconds = np.minimum((rise + speed) / strength, whole)
        landed = take(was, picks).toward(take(stance, picks), seconds / whole)
        up = stance.axes[picks, :, 2]
        landed.feet[:] += up * dot(stance.feet[picks] - landed.feet, up)[:, None]
        # Beside an obstacle, only the straight way to the end of the span is known to be free.
        keyed = np.flatnonzero((seconds > INSTANT) & (seconds < whole - INSTANT) & ~move.tight[picks])
        self._history.land(rows[keyed], take(landed, keyed))
        fell = (
            (was.rise[picks] != 0)
            | (offset[picks, 2] < -self._rest.solids.slack[rows])
            | (self._ticks > self._first_tick[rows])
        )
        self._reports.landed(rows[fell], take(landed, np.flatnonzero(fell)))

    def outcomes(self) -> list[Outcome]:
        """What has happened so far."""
        self.steering.conclude()
        walks = self._history.walks(self._rest, self._view.clock, self._ground, self._gravity.is_irregular)
        for row, walk in enumerate(walks):
            outcome, chassis = self._outcomes[row], self._chassis.get(row)
            outcome.outputs = chassis.outputs(walk) if chassis else {outcome.actor.name: walk.output}
        return self._outcomes


def _walk(stance: Stance, axes: Array, stride: Array, turn: Array, aside: Array) -> Wish:
    """The chord of an arc that is `stride` long on the ground that each stands on."""
    standing = stance.floor >= 0
    slope = gradient(np.einsum("ni,nij->nj", stance.normal, axes)) * standing[:, None]
    sine, cosine = np.sin(turn / 2), np.cos(turn / 2)
    climb = cosine * slope[:, 1] - sine * slope[:, 0]
    chord = stride * np.sinc(turn / 2 / np.pi) / np.hypot(1, climb)
    move = np.column_stack([-sine, cosine, climb]) * chord[:, None]
    move[:, 0] += aside
    move[:, 2] += aside * slope[:, 0]
    return Wish(move, turn, standing, slope)


def _round_planet(move: Array, gravity: Gravity, frame: Frame) -> Array:
    """Moves through the air. On a planet, to go level is to go round it."""
    if not gravity.by_center.any():
        return move
    to_feet = UP * length(frame.feet - gravity.centers(frame.time))[:, None]
    rounded = normalize(to_feet + move * (1 - UP)) * (to_feet + move)[:, 2:] - to_feet
    return np.where(gravity.by_center[:, None], rounded, move)


def _level(drift: Array, was_up: Array, up: Array) -> Array:
    """The level part of a velocity, taken round a planet to where up is another way."""
    drift = reject(drift, was_up)
    return normalize(reject(drift, up)) * length(drift)[:, None] if drift.any() else drift


def _lean(top: Array, up: Array, rate: Array, seconds: Array) -> Array:
    """`top`, turned toward `up` at some rate."""
    if np.abs(top - up).max() < TINY:
        return top
    fraction = damp_fraction(rate, seconds)
    axis = normalize(rotation_between(top, up)[:, 1:])
    return normalize(rotate(from_rotation_vector(axis * (angle(top, up) * fraction)[:, None]), top))
