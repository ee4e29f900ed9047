"""The phase of a body that falls, tumbles and comes to rest.

It is a rigid body that touches the world with points of its hull. A ray from its center through where each
point is about to be finds a speculative contact, so that no wall is too thin. Impulses with Coulomb friction
resolve those, by Jacobi iteration with mass splitting.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from random import Random
from typing import NamedTuple

import numpy as np

from ..causes.cue import Signal
from ..collision.triangles import carried
from ..collision.world import CollisionFilter
from ..core.actor import Actor, Law, Outcome, Round, Settings, Wait
from ..core.events import EventKind
from ..core.gravity import Gravity
from ..core.output import Output
from ..core.view import View
from ..numeric.quaternions import continuous, from_rotation_vector, multiply, rotate, to_matrix
from ..numeric.spline import interpolate
from ..numeric.vectors import Array, clamp_length, cross, dot, length, normalize, perpendicular, reject
from ..tolerances import INSTANT, TINY
from ..work import Work

_STEP = 1 / 60
_PASSES = 16  # Rounds of the solver in each step.
_FRICTION = 0.8
_BOUNCINESS = 0.2
_SOFT_LANDING = 0.5  # In units of the speed of a fall by the body's size. A slower contact does not bounce.
_SCRAPING = 1.5  # The rate at which the ground slows a spin, so that a round body stops too.
_PUSH_OUT = 0.2  # The share of an overlap that one step undoes.
_MARGIN = 0.1  # How far beyond a point a contact is looked for, as a share of the body's size.
_THINNEST = 0.02  # The least half size of a body, as a share of its size, and in units if it has none.
_AT_REST = 0.01  # In the unit of `_SOFT_LANDING`. A body that stays slower than this has come to rest.
_SETTLING = 15  # A body is at rest after this many slow steps.
_TOPPLE = 0.9  # The first spin of a body that stands, in units of the rate at which gravity would tip it.
_SLENDER = 0.88  # A body topples by itself if its height is this share of its box's diagonal.
_TOSS = 0.9  # The upward speed that a blow gives a squat body, in the unit of `_SOFT_LANDING`.
_SHOVE = 0.7  # A squat body's speed away from the blow, as a share of its upward speed.
_ROLL = 1.2, 2.2  # The range of the first spin of a body in flight, in radians each second.
_DIRECTIONS = normalize(
    np.array([each for each in product(range(-2, 3), repeat=3) if 2 in np.abs(each)], float)
)


@dataclass(frozen=True, eq=False)
class Fall(Settings):
    tumbles: bool = True
    """A body whose clip shows its fall stays upright."""
    shape_of: str = ""
    """The wreck that takes the body's place, if there is one."""


class _Contacts(NamedTuple):
    arm: Array
    """The vector from the body's center to each point that may touch."""
    normal: Array
    gap: Array
    velocity: Array
    """The velocity of the surface."""
    collider: Array


def run(actors: Sequence[Actor[Fall]], view: View, _round: Round) -> Work[list[Outcome]]:
    yield from view.load()
    outcomes = []
    for actor in actors:
        outcomes.append((yield from _Tumbler(actor, view).fall()))
    return outcomes


LAW = Law(
    run,
    Wait.OBSTACLES,
    is_obstacle=False,
    outlives_parent=True,
    signals=frozenset([Signal.LAND, Signal.REST]),
)


class _Tumbler:
    """One body, of unit mass."""

    def __init__(self, actor: Actor[Fall], view: View) -> None:
        state = actor.state
        assert state
        self._actor = actor
        self._view = view
        self._outcome = Outcome(actor)
        self._points, self._middle, half_size = _probes(actor, view)
        self._size = float(length(half_size))
        squares = half_size**2
        self._inverse_inertia = 3 / (squares.sum() - squares) if actor.settings.tumbles else np.zeros(3)
        self._gravity = Gravity([actor], view)
        # Walkers pass through all that travels, so none may knock a wreck about either.
        cargo = (name for name, rides in view.pickups.items() if any(host == actor.name for _, host in rides))
        passes = actor.ignore | view.hierarchy.moved_by([actor.name, *cargo]) | view.travelers
        rule = CollisionFilter(passes, view.hierarchy.all_parts(actor.planet_names()))
        self._masks = view.world.masks([rule]).take(np.zeros(len(self._points), int))

        self._time = actor.start
        self._rotation = state.rotation
        self._center = state.location + rotate(state.rotation, self._middle)
        self._velocity = state.velocity * actor.inherit
        self._spin = np.zeros(3)
        pull = self._pull()
        self._unit_speed = float(np.sqrt(2 * length(pull) * self._size))
        if actor.settings.tumbles:
            self._upset(pull)

    def _pull(self) -> Array:
        place, time = self._center[None], np.array([self._time])
        if not self._actor.planets:
            return self._gravity.uniform.at(time)[0]
        return self._gravity.at(place, time).pulls(place, time)[0]

    def _upset(self, pull: Array) -> None:
        """Starts the tumble. What stands is knocked away from the blow, and what flies noses down."""
        actor = self._actor
        random = Random(f"{actor.seed} {actor.name}")
        up = normalize(-pull, rotate(self._rotation, actor.top))
        nose = rotate(self._rotation, actor.nose)
        if (dot(self._contacts(pull * _STEP**2).normal, up) > 0).any():
            blow = actor.firing.point if actor.firing else None
            away = reject(self._center - blow, up) if blow is not None else np.zeros(3)
            away = normalize(away, normalize(reject(nose, up), perpendicular(up)))
            heights = dot(rotate(self._rotation, self._points), up)
            slenderness = np.ptp(heights) / (2 * self._size)
            self._spin = cross(up, away) * _TOPPLE * slenderness * self._unit_speed / self._size
            if blow is not None and slenderness < _SLENDER:  # A squat body would only rock, so it is tossed.
                self._velocity = self._velocity + (up + away * _SHOVE) * _TOSS * self._unit_speed
        else:
            roll = random.choice([-1, 1]) * random.uniform(*_ROLL)
            self._spin = nose * roll + cross(up, nose) * abs(roll) / 4

    def fall(self) -> Work[Outcome]:
        clock = self._view.clock
        rows = [(self._time, *self._center, *self._rotation)]
        calm = 0
        while self._time < clock.end + INSTANT:
            contacts, pushes = self._step()
            rows.append((self._time, *self._center, *self._rotation))
            touching = pushes > 0
            speed = length(self._velocity - contacts.velocity[touching][:1].sum(axis=0))
            is_slow = speed + length(self._spin) * self._size < _AT_REST * self._unit_speed
            calm = calm + 1 if is_slow and touching.any() else 0
            if calm == _SETTLING and not any(event.kind is EventKind.REST for event in self._outcome.events):
                self._report(EventKind.REST, None, self._center)
            if calm >= _SETTLING and not self._may_give_way(contacts.collider[touching]):
                break
            yield None
        table = np.array(rows)
        first = clock.frame(self._actor.start)
        frames = np.union1d(first, clock.whole_frames(self._actor.start, self._time - _STEP))
        frames = np.union1d(frames, [clock.frame(event.time) for event in self._outcome.events])
        times = clock.time(frames)
        rotations = normalize(clock.between_ticks(frames, table[:, 0], continuous(table[:, 4:])))
        locations = _along(times, table[:, 0], table[:, 1:4]) - rotate(rotations, self._middle)
        self._outcome.outputs[self._actor.name] = Output.pose(frames, locations, rotations)
        self._outcome.ends = clock.end
        return self._outcome

    def _may_give_way(self, colliders: Array) -> bool:
        """Returns whether anything that the body lies on can still move or go."""
        world = self._view.world
        return bool(world.moves[colliders].any() or np.isfinite(world.until[colliders]).any())

    def _step(self) -> tuple[_Contacts, Array]:
        """Moves the body through one step. Returns its contacts, and how hard each pushed."""
        gained = self._pull() * _STEP
        before = self._velocity
        contacts = self._contacts((before + gained) * _STEP)
        self._velocity = before + gained
        pushes = self._resolve(contacts) if len(contacts.gap) else np.zeros(0)
        if pushes.any():
            self._spin = self._spin * np.exp(-_SCRAPING * _STEP)
            move = self._velocity * _STEP
        else:
            move = (before + gained / 2) * _STEP  # This is exact for a free fall.
        self._center = self._center + move
        self._rotation = normalize(multiply(from_rotation_vector(self._spin * _STEP), self._rotation))
        self._time += _STEP
        if pushes.any():
            self._land(contacts, pushes, before)
        return contacts, pushes

    def _contacts(self, move: Array) -> _Contacts:
        world = self._view.world
        arms = rotate(self._rotation, self._points)
        reach = rotate(from_rotation_vector(self._spin * _STEP), arms)
        ends = self._center + move + reach + normalize(reach) * _MARGIN * self._size
        starts = np.broadcast_to(self._center, ends.shape)
        times = np.full(len(ends), self._time)
        hits = world.ray_cast(starts, ends, times, self._masks)
        rows = np.flatnonzero(hits.collider >= 0)
        rays = (ends - starts)[rows]
        points = self._center + rays * hits.fraction[rows, None]
        normals = hits.normal[rows] * -np.sign(dot(hits.normal[rows], rays))[:, None]
        colliders = hits.collider[rows]
        velocities = np.zeros_like(points)
        if world.moves[colliders].any():
            now, then = (
                world.corners(colliders, hits.triangle[rows], times[rows] + each) for each in (0, _STEP)
            )
            velocities = (carried(now, then, points) - points) / _STEP
        gaps = dot(self._center + arms[rows] - points, normals)
        return _Contacts(arms[rows], normals, gaps, velocities, colliders)

    def _resolve(self, contacts: _Contacts) -> Array:
        """Changes velocity and spin so that no point closes more than its gap. Returns the impulses."""
        arm, normal, gap, surface, _ = contacts
        axes = to_matrix(self._rotation)
        inverse_inertia = axes * self._inverse_inertia @ axes.T
        least = np.where(gap > 0, -gap / _STEP, np.minimum(-gap * _PUSH_OUT / _STEP, self._unit_speed / 4))
        lever = cross(arm, normal)
        across = 1 + dot(lever, lever @ inverse_inertia)
        along = 1 + dot(arm, arm) * self._inverse_inertia.max()
        pushes = np.zeros(len(gap))
        grips = np.zeros_like(arm)
        for _ in range(_PASSES):
            relative = self._velocity + cross(self._spin, arm) - surface
            shortfall = least - dot(relative, normal)
            sharers = max(np.count_nonzero((shortfall > 0) | (pushes > 0)), 1)
            new_pushes = np.maximum(pushes + shortfall / (across * sharers), 0)
            sliding = reject(relative, normal) / (along * sharers)[:, None]
            new_grips = clamp_length(grips - sliding, _FRICTION * new_pushes + TINY)
            impulses = normal * (new_pushes - pushes)[:, None] + new_grips - grips
            pushes, grips = new_pushes, new_grips
            self._velocity = self._velocity + impulses.sum(axis=0)
            self._spin = self._spin + inverse_inertia @ cross(arm, impulses).sum(axis=0)
        # The rounds may end with a point still too fast, which a shift of the whole body makes up for.
        for _ in range(_PASSES):
            shortfall = least - dot(self._velocity + cross(self._spin, arm) - surface, normal)
            if shortfall[worst := shortfall.argmax()] < INSTANT:
                break
            self._velocity = self._velocity + normal[worst] * shortfall[worst]
        return pushes

    def _land(self, contacts: _Contacts, pushes: Array, before: Array) -> None:
        """Gives a hard contact its rebound, and reports the first."""
        row = pushes.argmax()
        normal = contacts.normal[row]
        if dot(contacts.velocity[row] - before, normal) > _SOFT_LANDING * self._unit_speed:
            self._velocity = self._velocity + normal * _BOUNCINESS * pushes.sum()
            if not self._outcome.events:
                other = self._view.whole(self._view.world.name(contacts.collider[row]))
                self._report(EventKind.LAND, other, self._center + contacts.arm[row], normal)

    def _report(self, kind: EventKind, other: str | None, point: Array, normal: Array | None = None) -> None:
        if self._time <= self._view.clock.end:
            self._outcome.report(kind, self._time, other, point, normal=normal)


def _probes(actor: Actor[Fall], view: View) -> tuple[Array, Array, Array]:
    """Returns a body's contact points, from the middle of its box; that middle; and its half size."""
    if wreck := actor.settings.shape_of:
        matrix = view.poses.rest(wreck).at(np.array([actor.start]))[0, :, :3]
        parts = view.hierarchy.parts(wreck)
        vertices = view.shapes.points(wreck, parts, actor.start) * np.linalg.norm(matrix, axis=0)
        radius = 0.0
    else:
        body = actor.body(view, actor.shape)
        vertices, radius = body.vertices, body.radius
    middle = (vertices.min(axis=0) + vertices.max(axis=0)) / 2
    half_size = np.ptp(vertices, axis=0) / 2 + radius
    least = _THINNEST * (half_size.max() or 1)
    radius = radius or (least if half_size.min() < least else 0.0)
    half_size = np.maximum(half_size, least)
    # The furthest vertex in each direction, were the body stretched to a cube. A face's middle is the mean.
    reach = ((vertices - middle) / half_size) @ _DIRECTIONS.T
    is_furthest = reach > reach.max(axis=0) - INSTANT
    points = is_furthest.T @ vertices / is_furthest.sum(axis=0)[:, None] - middle + _DIRECTIONS * radius
    return np.unique(points.round(9), axis=0), middle, half_size


def _along(wanted: Array, times: Array, points: Array) -> Array:
    """Interpolates evenly timed points by parabolas, which is exact for a free fall."""
    if len(times) < 3:
        return interpolate(wanted, times, points)
    bends = np.diff(points, 2, axis=0)
    bends = np.concatenate([bends[:1], bends, bends[-1:]])
    rows = np.clip(times.searchsorted(wanted, "right") - 1, 0, len(times) - 2)
    fraction = np.clip((wanted - times[rows]) / _STEP, 0, 1)[:, None]
    # The gentler of the two bends is taken, so that a landing does not show before it happens.
    bend = np.where((length(bends[rows]) < length(bends[rows + 1]))[:, None], bends[rows], bends[rows + 1])
    return interpolate(wanted, times, points) - bend * fraction * (1 - fraction) / 2
