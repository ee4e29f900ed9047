"""Keeps what hangs from a vanished object in its place, and at its size.

To vanish is to shrink, and children shrink along. So an object with such a rider shrinks only to a speck,
and the rider's delta transform undoes that: it scales the rider up again, about the bearer's origin.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...motion.core.hierarchy import bone_node, space_node
from ...motion.flight.salvo import shot_number
from ...motion.numeric.spline import interpolate
from ...motion.numeric.vectors import Array, compose, inverse
from ...motion.run.effects import Occasion, occasions, placed
from ...motion.run.result import SimResult
from ...motion.tolerances import KEY_GAP
from ..animation.keys import CONSTANT
from ..generated.inventory import Role
from ..read.checks import is_editable
from ..read.geometry import matrix
from ..read.riders import Hold, goes_out, holds, riders
from ..read.sampling import Sampler
from ..records import is_generated
from . import keying
from .keying import Own, Window
from .placing import channels_of
from .posing import Poser
from .splice import Overlay


class _Bearer(NamedTuple):
    """An object, a shot or an effect that vanishes."""

    name: str
    owner: str
    """The object whose bake has it vanish."""
    lifespan: Window
    own: Own


class _Shrinking(NamedTuple):
    """A bearer has its size within a `span`. The pairs are for before that, and for after it."""

    span: Window
    factors: Sequence[float]
    """What its scale is multiplied by."""
    centers: Sequence[Array]
    """Its origin, in the space of the rider's keys."""


class Riders:
    """`vanishing` has the lifespans of the objects and shots that a bake shrinks."""

    def __init__(
        self, sampler: Sampler, result: SimResult, vanishing: Mapping[str, Window], poser: Poser
    ) -> None:
        self._sampler, self._result, self._vanishing, self._poser = sampler, result, vanishing, poser
        self._index = index = sampler.index
        flights = (name for name, each in result.outcomes.items() if each.outlives_parent)
        flights = (name for name in flights if not result.state.fates.is_lost_with_parent(name))
        every = riders(index) | (index.hierarchy.parents.keys() & flights)
        self._ways = {name: ways for name in sorted(every) if (ways := list(self._find(name, every)))}
        """By rider, its bearers from the nearest on, each with the holds that lead up to it."""
        self.staying = {name for name in self._ways if not goes_out(index.objects[name])}
        self._ridden = {bearer.name for name in self.staying for bearer, _ in self._ways[name]}
        self.borne: dict[str, set[str]] = defaultdict(set)
        """By owner, the riders that are baked and cleared along with it."""

    def ride(self, name: str) -> bool:
        """Whether any rides an object or a shot."""
        return name in self._ridden

    def ride_effect(self, occasion: Occasion) -> bool:
        return self.ride(_effect_name(occasion))

    def _find(self, name: str, every: set[str]) -> Iterator[tuple[_Bearer, list[Hold]]]:
        way = []
        for hold in holds(self._index.objects[name]):
            way.append(hold)
            above, entry = hold.bearer.name_full, is_generated(hold.bearer) and hold.bearer.playbake
            if entry and entry.owner and (bearer := self._generated.get((entry.owner.name_full, entry.role))):
                yield bearer, list(way)
            elif not entry and above in self._vanishing:
                yield (
                    _Bearer(above, above, self._vanishing[above], partial(self._poser.own, above)),
                    list(way),
                )
            if above in every and not goes_out(hold.bearer):  # That one is at its size again.
                return

    @cached_property
    def _generated(self) -> dict[tuple[str, str], _Bearer]:
        """The shots and effects, by the owner and the role that their objects have."""
        found, state = {}, self._result.state
        for shot in (shot for outcome in self._result.outcomes.values() for shot in outcome.shots):
            if not shot.is_instance and shot.name in self._vanishing:
                own = keying.constant(channels_of(shot.start_pose(state.view)[0], "QUATERNION"))
                bearer = _Bearer(shot.name, shot.owner, self._vanishing[shot.name], own)
                found[shot.owner, f"{Role.SHOT} {shot_number(shot.name)}"] = bearer
        for occasion, place in placed(occasions(self._result)):
            own = keying.constant(channels_of(place, "QUATERNION"))
            bearer = _Bearer(_effect_name(occasion), occasion.owner, occasion.window(state.clock.fps), own)
            found[occasion.owner, f"{Role.EFFECT} {occasion.label}"] = bearer
        return found

    def add_overlays(self, overlays: dict[str, list[Overlay]]) -> None:
        """Adds each rider's to those that it has."""
        for name, ways in self._ways.items():
            if not is_editable(self._index.objects[name]):
                continue
            own, paths = partial(self._poser.own, name), {each.path: each for each in overlays.get(name, ())}
            if name not in self.staying:
                appears, vanishes = zip(*(bearer.lifespan for bearer, _ in ways), strict=True)
                more = (
                    []
                    if "hide_render" in paths
                    else [keying.rendering((max(appears), min(vanishes)), own, False)]
                )
            elif all(hold.inverse is not None for hold in ways[-1][1]):
                shrinkings = [self._shrinking(name, *way) for way in ways]
                flight = paths.get("location")
                values = partial(self._values, name, flight)
                more = list(_counter_scale(shrinkings, own, values, self._moves(name, flight)))
            else:
                continue
            overlays.setdefault(name, []).extend(more)
            for bearer, _ in ways:
                self.borne[bearer.owner].add(name)

    def _values(self, name: str, flight: Overlay | None, path: str, frames: Array) -> Array:
        """What a rider plays. `flight` has the keys that the bake gives its location, if it does."""
        found = self._sampler.values([(name, path, frames)])[0]
        if flight and path == "location":
            is_flying = frames > flight.window[1]
            found[is_flying] = interpolate(frames[is_flying], flight.frames, flight.values)
        return found

    def _moves(self, name: str, flight: Overlay | None) -> Array:
        """The frames between which a rider goes straight in its parent's space. None if it stays put."""
        scene = self._index.scene
        is_keyed = self._index.original(self._index.objects[name]).animates("location", "delta_")
        frames = np.arange(scene.frame_start - 1.0, scene.frame_end + 2) if is_keyed else np.zeros(0)
        return np.union1d(frames[frames < flight.window[1]], flight.frames) if flight else frames

    def _shrinking(self, rider: str, bearer: _Bearer, way: list[Hold]) -> _Shrinking:
        span = keying.scaled_span(bearer.lifespan)
        scales = bearer.own("scale", keying.shrinking(bearer.lifespan, bearer.own).window)[1][[0, -1]]
        centers = [self._center(rider, bearer, way, frame) for frame in span]
        return _Shrinking(span, [keying.speck_factor(scale) for scale in scales], centers)

    def _center(self, rider: str, bearer: _Bearer, way: list[Hold], frame: float) -> Array:
        first, clock, poses = way[0], self._result.state.clock, self._result.state.view.poses
        if is_generated(way[-1].bearer):  # The parts of a shot are in no simulation.
            space = matrix(first.inverse)
            for below, hold in pairwise(way):
                space = compose(matrix(hold.inverse @ below.bearer.matrix_basis), space)
            return inverse(space)[:, 3]
        time = np.array([np.clip(frame, clock.first, clock.last) / clock.fps])
        if first.is_parent:
            space = poses.at(space_node(rider), time)[0]
        else:
            holder = poses.at(bone_node(first.bearer.name_full, first.bone), time)[0]
            space = compose(holder, matrix(first.inverse))
        return compose(inverse(space), poses.at(bearer.name, time)[0])[:, 3]


def _effect_name(occasion: Occasion) -> str:
    return f"{occasion.owner} {Role.EFFECT} {occasion.label}"


def _counter_scale(
    shrinkings: Sequence[_Shrinking], own: Own, values: Callable[[str, Array], Array], moves: Array
) -> Iterator[Overlay]:
    """The overlays for a rider's delta transform. They step where a bearer does, and glide in between."""
    since = max(each.span[0] for each in shrinkings)
    until = max(min(each.span[1] for each in shrinkings), since + 2 * KEY_GAP)
    edges = np.array([edge for each in shrinkings for edge in each.span if math.isfinite(edge)])
    earliest = [math.ceil(edges.min() - KEY_GAP) - 1] if since > -np.inf else []
    clear = moves[np.abs(moves[:, None] - edges).min(axis=1, initial=np.inf) > 2 * KEY_GAP]
    frames = np.unique([*earliest, *edges, *(edges - KEY_GAP if len(moves) else ()), *clear])
    frames = frames[(frames < since) | (frames >= until)]
    locations, scales = values("location", frames), values("delta_scale", frames)
    places, states = locations + values("delta_location", frames), []
    for span, factors, centers in reversed(shrinkings):
        for is_shrunk, factor, center in zip(
            (frames < span[0], frames >= span[1]), factors, centers, strict=True
        ):
            places[is_shrunk] = center + (places[is_shrunk] - center) / factor
            scales[is_shrunk] /= factor
            states.append(is_shrunk)
    before, glides = int((frames < since).sum()), np.flatnonzero(~np.diff(states).any(axis=0))
    window = since, max(math.ceil(until) - 1, since) if until < np.inf else until
    for path, keyed in ("delta_location", places - locations), ("delta_scale", scales):
        own_frames, own_values = own(path, window)
        yield Overlay(
            path,
            np.insert(frames, before, own_frames),
            np.insert(keyed, before, own_values, axis=0),
            slice(before, before + len(own_frames)),
            window,
            CONSTANT,
            glides=np.where(glides < before, glides, glides + len(own_frames)).tolist(),
        )
