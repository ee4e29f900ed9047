"""Keeps a rider, such as a camera or a light, in place and at its size when its ancestor vanishes.

To vanish is to shrink, and children shrink along. So the ancestor of a rider shrinks only to a speck, and
the rider's delta transform undoes that: it scales the rider up again, about the ancestor's origin. Where
that cannot be exact, as under most constraints, the ancestor keeps its size and is disabled in viewports.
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
from ..survey.riders import Link, chains_up, goes_out, riders
from .overlay import Overlay, UserKeys, Window, constant_keys
from .placing import channels_of
from .posing import Poser
from .presence import VanishMode, full_size_span, presence_overlays, render_overlay, speck_factors


class _Ancestor(NamedTuple):
    """An object, a shot or an effect that vanishes above a rider."""

    name: str
    owner: str
    """The object whose bake makes the ancestor vanish."""
    lifespan: Window
    user_keys: UserKeys
    chain: Sequence[Link] = ()
    """The links that lead up from the rider."""


class _Shrinking(NamedTuple):
    span: Window
    """The frames between which the ancestor has its full size."""
    factors: Sequence[float]
    """The factors on the ancestor's scale, before the span and after it."""
    center: Array
    """The ancestor's origin, in the space of the rider's keys."""


class Riders:
    """Chooses how each object vanishes, and keys the riders. `lifespans` are those of objects and shots."""

    def __init__(
        self, sampler: Sampler, result: SimResult, lifespans: Mapping[str, Window], poser: Poser
    ) -> None:
        self._sampler = sampler
        self._result = result
        self._lifespans = lifespans
        self._poser = poser
        self._index = index = sampler.index
        flights = {name for name, settings in index.settings.items() if settings.outlives_parent()}
        flights -= result.state.timelines.keys() - result.state.fates.independent.keys()
        flights = {name for name in flights if not result.state.fates.is_lost_with_parent(name)}
        names = riders(index) | (index.hierarchy.parents.keys() & flights)
        self.staying = {name for name in names if not goes_out(index.objects[name])}
        """The riders that do not vanish along with their ancestors."""
        self.partners: dict[str, set[str]] = defaultdict(set)
        """By owner, the objects that are baked and cleared along with it for a rider's sake."""
        self._ancestors = {name: list(self._find_ancestors(name)) for name in sorted(names) if lifespans}
        self._modes: dict[str, VanishMode] = {}
        for name in self.staying & self._ancestors.keys():
            for ancestor in self._ancestors[name]:
                if self._can_counter_scale(name, ancestor.chain):
                    self._modes.setdefault(ancestor.name, VanishMode.SPECK)
                else:
                    self._modes[ancestor.name] = VanishMode.HIDE

    def vanish_mode(self, name: str) -> VanishMode:
        return self._modes.get(name, VanishMode.SHRINK)

    def _find_ancestors(self, rider: str) -> Iterator[_Ancestor]:
        """Yields the vanishing ancestors whose scale a rider takes, nearest first."""
        for chain in chains_up(self._index.objects[rider], lambda obj: obj.name_full in self.staying):
            above = chain[-1].above
            name = above.name_full
            if not chain[-1].takes_scale:
                continue
            if is_generated(above):
                entry = above.playbake
                if entry.owner and (found := self._generated.get((entry.owner.name_full, entry.role))):
                    yield found._replace(chain=chain)
            elif name in self._lifespans:
                yield _Ancestor(name, name, self._lifespans[name], self._poser.user_keys(name), chain)

    def _can_counter_scale(self, name: str, chain: Sequence[Link]) -> bool:
        """Returns whether keys on a rider can undo a shrinking: all between the two must be rigid."""
        is_fixed = self._sampler.dependencies.is_fixed
        between = [link.above for link in chain[:-1]]
        is_rigid = all(is_fixed(obj) and obj.name_full not in self._result.outputs for obj in between)
        return is_rigid and is_editable(self._index.objects[name]) and all(link.inverse for link in chain)

    @cached_property
    def _generated(self) -> dict[tuple[str, str], _Ancestor]:
        """The shots and effects, by the owner and the role that their objects have."""
        found = {}
        state = self._result.state
        for shot in (shot for outcome in self._result.outcomes.values() for shot in outcome.shots):
            if not shot.is_instance and shot.name in self._lifespans:
                still = constant_keys(channels_of(shot.start_pose(state.view)[0], "QUATERNION"))
                ancestor = _Ancestor(shot.name, shot.owner, self._lifespans[shot.name], still)
                found[shot.owner, f"{Role.SHOT} {shot_number(shot.name)}"] = ancestor
        for occasion, place in placed(occasions(self._result)):
            still = constant_keys(channels_of(place, "QUATERNION"))
            ancestor = _Ancestor(effect_name(occasion), occasion.owner, occasion.window(state.clock), still)
            found[occasion.owner, f"{Role.EFFECT} {occasion.label}"] = ancestor
        return found

    def add_overlays(self, overlays: dict[str, list[Overlay]]) -> None:
        """Adds to each object's overlays those that riders need. A path that has an overlay keeps it."""

        def add(name: str, extra: list[Overlay], owners: list[str]) -> None:
            present = overlays.setdefault(name, [])
            paths = {overlay.path for overlay in present}
            present += [overlay for overlay in extra if overlay.path not in paths]
            for owner in owners:
                self.partners[owner].add(name)

        for name, ancestors in self._ancestors.items():
            if ancestors and self._can_key(name):
                flight = next((keys for keys in overlays.get(name, ()) if keys.path == "location"), None)
                if extra := self._rider_overlays(name, ancestors, flight):
                    add(name, extra, [ancestor.owner for ancestor in ancestors])
        for ancestor, name in self._hidden_along():
            user_keys = self._poser.user_keys(name)
            hiding = presence_overlays(self._lifespans[ancestor], user_keys, VanishMode.HIDE, is_lit=False)
            add(name, hiding, [ancestor])

    def _can_key(self, name: str) -> bool:
        """Returns whether an object is editable, and is not an actor that this bake leaves out."""
        is_left_out = name in self._index.settings and name not in self._result.outcomes
        return is_editable(self._index.objects[name]) and not is_left_out

    def _rider_overlays(self, name: str, ancestors: list[_Ancestor], flight: Overlay | None) -> list[Overlay]:
        """Returns a rider's overlays. `flight` is the bake's overlay for its location, if there is one."""
        user_keys = self._poser.user_keys(name)
        if name not in self.staying:  # A light that goes out with the first ancestor to vanish.
            appears, vanishes = zip(*(ancestor.lifespan for ancestor in ancestors), strict=True)
            return [render_overlay((max(appears), min(vanishes)), user_keys)]
        specks = [above for above in ancestors if self.vanish_mode(above.name) is VanishMode.SPECK]
        if not specks:
            return []
        shrinkings = list(map(self._shrinking, specks))
        played = partial(self._played, name, flight)
        return list(_counter_scale(shrinkings, user_keys, played, self._moving_frames(name, flight)))

    def _hidden_along(self) -> Iterator[tuple[str, str]]:
        """Yields each object that hides in place of shrinking, with each mesh that has to hide with it."""
        hierarchy = self._index.hierarchy
        spared = hierarchy.all_descendants(self.staying)
        hidden = (name for name, mode in self._modes.items() if mode is VanishMode.HIDE)
        for ancestor in sorted(self._index.objects.keys() & hidden, key=lambda n: self._lifespans[n][1]):
            # The parts of an ancestor that is itself a rider still vanish with it.
            exempt = spared - hierarchy.parts(ancestor) if ancestor in spared else spared
            for name in sorted(hierarchy.held_by(ancestor) - exempt):
                if self._can_key(name) and self._index.may_have_surface(name):
                    yield ancestor, name

    def _played(self, name: str, flight: Overlay | None, path: str, frames: Array) -> Array:
        """Returns the values that a rider plays: the user's, and after its launch those of its flight."""
        values = self._sampler.values([(name, path, frames)])[0]
        if flight and path == "location":
            is_flying = frames > flight.window[1]
            values[is_flying] = interpolate(frames[is_flying], flight.frames, flight.values)
        return values

    def _moving_frames(self, name: str, flight: Overlay | None) -> Array:
        """Returns the frames between which a rider goes straight in its parent's space, if it moves."""
        scene = self._index.scene
        is_keyed = self._index.original(self._index.objects[name]).animates("location", "delta_")
        frames = np.arange(scene.frame_start - 1.0, scene.frame_end + 2) if is_keyed else np.zeros(0)
        return np.union1d(frames[frames < flight.window[1]], flight.frames) if flight else frames

    def _shrinking(self, ancestor: _Ancestor) -> _Shrinking:
        space = matrix(ancestor.chain[0].inverse)
        for below, link in pairwise(ancestor.chain):
            space = compose(matrix(link.inverse), compose(placement.at_rest(below.above, self._index), space))
        factors = speck_factors(ancestor.lifespan, ancestor.user_keys)
        return _Shrinking(full_size_span(ancestor.lifespan), factors, inverse(space)[:, 3])


def effect_name(occasion: Occasion) -> str:
    """Returns the name by which `Riders` knows an effect."""
    return f"{occasion.owner} {Role.EFFECT} {occasion.label}"


def _counter_scale(
    shrinkings: Sequence[_Shrinking], user_keys: UserKeys, played: Callable[[str, Array], Array], moves: Array
) -> Iterator[Overlay]:
    """Yields the overlays for a rider's delta transform. They step where an ancestor's size does."""
    # Between these two frames, all ancestors have their full size.
    since = max(shrinking.span[0] for shrinking in shrinkings)
    until = max(min(shrinking.span[1] for shrinking in shrinkings), since + 2 * KEY_GAP)
    steps = np.array([frame for shrinking in shrinkings for frame in shrinking.span if math.isfinite(frame)])
    earliest = [math.ceil(steps.min() - KEY_GAP) - 1] if since > -np.inf else []
    clear_of_steps = moves[np.abs(moves[:, None] - steps).min(axis=1, initial=np.inf) > 2 * KEY_GAP]
    frames = np.unique([*earliest, *steps, *(steps - KEY_GAP if len(moves) else ()), *clear_of_steps])
    frames = frames[(frames < since) | (frames >= until)]

    locations = played("location", frames)
    places = locations + played("delta_location", frames)
    scales = played("delta_scale", frames)
    masks = []
    for span, factors, center in reversed(shrinkings):
        for is_shrunk, factor in zip((frames < span[0], frames >= span[1]), factors, strict=True):
            places[is_shrunk] = center + (places[is_shrunk] - center) / factor
            scales[is_shrunk] /= factor
            masks.append(is_shrunk)

    split = int(frames.searchsorted(since))  # The row at which the user's keys go in.
    smooth = np.flatnonzero(~np.diff(masks).any(axis=0))  # The rows that no step follows.
    window = since, max(math.ceil(until) - 1, since) if until < np.inf else until
    for path, values in ("delta_location", places - locations), ("delta_scale", scales):
        user_frames, user_values = user_keys(path, window)
        yield Overlay(
            path,
            np.insert(frames, split, user_frames),
            np.insert(values, split, user_values, axis=0),
            slice(split, split + len(user_frames)),
            window,
            CONSTANT,
            linear_rows=np.where(smooth < split, smooth, smooth + len(user_frames)).tolist(),
        )
