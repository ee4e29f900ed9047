"""Keeps what hangs from a vanished object in its place, and at its size.

To vanish is to shrink, and children shrink along. So an object with such a rider shrinks only to a speck,
and the rider's delta transform undoes that: it scales the rider up again, about the bearer's origin. Where
that cannot be exact, as under most constraints, the bearer keeps its size and is disabled in viewports.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...motion.finishing.effects import Occasion, occasions, placed
from ...motion.finishing.result import SimResult
from ...motion.flight.salvo import shot_number
from ...motion.numeric.spline import interpolate
from ...motion.numeric.vectors import Array, compose, inverse
from ...motion.tolerances import KEY_GAP
from ..animation.keys import CONSTANT
from ..generated.inventory import Role
from ..read import placement
from ..read.checks import is_editable
from ..read.geometry import matrix
from ..read.sampling import Sampler
from ..records import is_generated
from ..survey.riders import Link, goes_out, riders, ways_up
from . import keying
from .keying import Own, Vanishing, Window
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
    """A bearer has its size within a `span`."""

    span: Window
    factors: Sequence[float]
    """What its scale is multiplied by, before that and after it."""
    center: Array
    """Its origin, in the space of the rider's keys."""


class Riders:
    """`vanishing` has the lifespans of the objects and shots that vanish."""

    def __init__(
        self, sampler: Sampler, result: SimResult, vanishing: Mapping[str, Window], poser: Poser
    ) -> None:
        self._sampler, self._result, self._vanishing, self._poser = sampler, result, vanishing, poser
        self._index = index = sampler.index
        flights = {name for name, settings in index.settings.items() if settings.outlives_parent()}
        flights = {name for name in flights if not result.state.fates.is_lost_with_parent(name)}
        every = riders(index) | (index.hierarchy.parents.keys() & flights)
        self.staying = {name for name in every if not goes_out(index.objects[name])}
        """Those that do not vanish along with anything."""
        self._ways = {name: ways for name in sorted(every) if vanishing and (ways := self._find(name))}
        """By rider, its bearers from the nearest on, each with the links that lead up to it."""
        self._ridden: set[str] = set()
        self._unshrunk: set[str] = set()
        for name in self.staying & self._ways.keys():
            for bearer, way in self._ways[name]:
                (self._ridden if self._is_plain(name, way) else self._unshrunk).add(bearer.name)
        self.borne: dict[str, set[str]] = defaultdict(set)
        """By owner, the objects that are baked and cleared along with it for a rider's sake."""

    def manner(self, name: str) -> Vanishing:
        """How an object or a shot vanishes."""
        if name in self._unshrunk:
            return Vanishing.HIDE
        return Vanishing.SPECK if name in self._ridden else Vanishing.SHRINK

    def manner_of_effect(self, occasion: Occasion) -> Vanishing:
        return self.manner(_effect_name(occasion))

    def _find(self, name: str) -> list[tuple[_Bearer, list[Link]]]:
        found = []
        for way in ways_up(self._index.objects[name], lambda obj: obj.name_full in self.staying):
            above = way[-1].above
            if is_generated(above):
                entry = above.playbake
                bearer = entry.owner and self._generated.get((entry.owner.name_full, entry.role))
            else:
                own, lifespan = (
                    partial(self._poser.own, above.name_full),
                    self._vanishing.get(above.name_full),
                )
                bearer = lifespan and _Bearer(above.name_full, above.name_full, lifespan, own)
            if bearer and way[-1].takes_scale:
                found.append((bearer, way))
        return found

    def _is_plain(self, name: str, way: list[Link]) -> bool:
        """Whether keys on a rider can undo the shrinking: it hangs by links and objects that never change."""
        is_fixed, outputs = self._sampler.dependencies.is_fixed, self._result.outputs
        between = [link.above for link in way[:-1]]
        is_rigid = all(is_fixed(obj) and obj.name_full not in outputs for obj in between)
        return is_rigid and is_editable(self._index.objects[name]) and all(link.inverse for link in way)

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
            bearer = _Bearer(_effect_name(occasion), occasion.owner, occasion.window(state.clock), own)
            found[occasion.owner, f"{Role.EFFECT} {occasion.label}"] = bearer
        return found

    def add_overlays(self, overlays: dict[str, list[Overlay]]) -> None:
        """Adds to those that each object has: for the riders, and for what no longer shrinks along."""
        index, flown = self._index, self._result.outcomes
        for name, ways in self._ways.items():
            if not is_editable(index.objects[name]) or (name in index.settings and name not in flown):
                continue
            own = partial(self._poser.own, name)
            if name not in self.staying:
                appears, vanishes = zip(*(bearer.lifespan for bearer, _ in ways), strict=True)
                more = [keying.rendering((max(appears), min(vanishes)), own, False)]
            elif specks := [way for way in ways if self.manner(way[0].name) is Vanishing.SPECK]:
                flight = next((each for each in overlays.get(name, ()) if each.path == "location"), None)
                shrinkings, values = (
                    [self._shrinking(*way) for way in specks],
                    partial(self._values, name, flight),
                )
                more = list(_counter_scale(shrinkings, own, values, self._moves(name, flight)))
            else:
                continue
            self._add(overlays, name, more, *(bearer.owner for bearer, _ in ways))
        spared = index.hierarchy.all_descendants(self.staying)
        for bearer in sorted(
            self._unshrunk & index.objects.keys(), key=lambda name: self._vanishing[name][1]
        ):
            for name in sorted(index.hierarchy.held_by(bearer) - (spared - index.hierarchy.parts(bearer))):
                is_free = is_editable(index.objects[name]) and (name not in index.settings or name in flown)
                if is_free and index.may_have_surface(name) and (name not in spared or bearer in spared):
                    more = keying.hiding(self._vanishing[bearer], partial(self._poser.own, name))
                    self._add(overlays, name, more, bearer)

    def _add(self, overlays: dict[str, list[Overlay]], name: str, more: list[Overlay], *owners: str) -> None:
        own = overlays.setdefault(name, [])
        own += [each for each in more if all(each.path != other.path for other in own)]
        for owner in owners:
            self.borne[owner].add(name)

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

    def _shrinking(self, bearer: _Bearer, way: list[Link]) -> _Shrinking:
        scales = bearer.own("scale", keying.shrinking(bearer.lifespan, bearer.own).window)[1][[0, -1]]
        space = matrix(way[0].inverse)
        for below, link in pairwise(way):
            space = compose(matrix(link.inverse), compose(placement.at_rest(below.above, self._index), space))
        factors = [keying.speck_factor(scale) for scale in scales]
        return _Shrinking(keying.scaled_span(bearer.lifespan), factors, inverse(space)[:, 3])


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
    for span, factors, center in reversed(shrinkings):
        for is_shrunk, factor in zip((frames < span[0], frames >= span[1]), factors, strict=True):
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
