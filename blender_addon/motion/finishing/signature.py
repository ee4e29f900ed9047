"""A few numbers that stand for what an object does, to tell whether a bake still matches the scene."""

import math
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from typing import Any, TypedDict

import numpy as np

from ..core.actor import Outcome
from ..core.notes import Handover
from ..core.output import DISTANCE, LOCATION, ROTATION
from ..node import ParentSpace, object_of
from ..numeric.vectors import Array
from .result import SimResult

_LENGTHS_KEPT = 256  # About as many as the tracks of a ten-second shot have.
_IN_TRACK = {LOCATION, ROTATION, DISTANCE}
_SAMPLED = 200  # Of a salvo of instances. Only the events of the others count.
_CODES = 100_000  # So few that no two are within the rounding below.
_DIGITS = 4  # Of what a ledger stores.
_RELATIVE, _ABSOLUTE = 1e-6, 2e-3  # The rounding that differs between machines and versions of Blender.
_PROJECTIONS = 3
_DAMPING = 10  # A projection is divided by this, so that the rounding of its many terms stays unnoticed.
_RIDES = np.array([0.1, 0.5, 1.5])  # Seconds after an event at which what its effect rides is looked at.
_FINE = 100  # A mass is multiplied by this, so that a small change to it is noticed.


class Fingerprint(TypedDict):
    """Projections of an actor's keys, and digests of the rest of its bake."""

    motion: list[float]
    inputs: int
    model: dict[str, int]
    """Of what its shots and effects copy, by version of Blender."""


def signatures(result: SimResult) -> dict[str, list[float]]:
    """For each actor, covering its own track and those of its barrel and shots."""
    rows: dict[str, list[list[float]]] = defaultdict(list)
    counts = {
        n: len(each.shots) for n, each in result.outcomes.items() if each.shots and each.shots[0].is_instance
    }
    for outcome in result.some(_SAMPLED, counts):
        name = outcome.actor.name
        lifespan = [frame if math.isfinite(frame) else 0 for frame in result.lifespans.get(name, (0, 0))]
        happenings = sum(result.clock.frame(event.time) for event in outcome.events) + sum(
            float(values.mean())
            for output in outcome.outputs.values()
            for path, values in output.values.items()
            if path not in _IN_TRACK
        )
        for track in filter(None, map(result.tracks.get, outcome.outputs)):
            frames, weights = track.key_frames, _weights(len(track.key_frames))
            places, turns = weights @ track.key_locations, weights[-1] @ np.abs(track.key_rotations)
            rows[result.owner(name)].append(
                [frames[0], frames[-1], *lifespan, happenings, *places.ravel().tolist(), *turns.tolist()]
            )
    signed = {name: np.add.reduce(each).round(_DIGITS).tolist() for name, each in rows.items()}
    for name, count in counts.items():
        flown = (result.outcomes[shot.name] for shot in result.outcomes[name].shots)
        signed[name] += (
            count,
            round(sum(result.clock.frame(event.time) for each in flown for event in each.events), _DIGITS),
        )
    turned = result.state.hierarchy.bone_actors
    clips = result.clips
    for name in signed if result.dressings or turned else clips.keys() & signed.keys():
        rigs = {object_of(bone) for bone, actor in turned.items() if actor == name}
        # Its rig's bake also holds the keys of the other guns.
        bones = sorted("\0".join(bone) for bone in turned if bone.rig in rigs)
        if looks := [*_looks(name, result), *bones, *clips.get(name, ())]:
            signed[name].append(_code(looks) % _CODES)
    return defaultdict(list, signed)


def _looks(name: str, result: SimResult) -> list[object]:
    """The trails and effects in an actor's bake. Signatures of format 1 leave out a plain effect."""
    own = {name, *(shot.name for shot in result.outcomes[name].actor.needs.projectiles)}
    looks: list[object] = []
    for each in sorted((own | result.partners[name]) & result.dressings.keys()):
        dressing = result.dressings[each]
        is_plain = (effect := dressing.effect) and not (
            effect.restarts or effect.attaches or effect.variation
        )
        looks += (dressing.trail, None if is_plain else effect) if each in own else ()
        looks.append(dressing.destroy_effect)
    return list(filter(None, looks))


@lru_cache(_LENGTHS_KEPT)
def _weights(count: int) -> Array:
    """Rows that take the first of so many keys, the middle one, the last, and the mean."""
    picks = np.arange(count) == np.array([[0], [count // 2], [count - 1]])
    return np.vstack([picks, np.full(count, 1 / count)])


def fingerprints(result: SimResult, version: str) -> dict[str, Fingerprint]:
    """For each actor, what its signature misses: the whole course of its keys, and all else in its bake.

    `version` is that of Blender.
    """
    sums: dict[str, Array] = defaultdict(lambda: np.zeros(_PROJECTIONS))
    counts: Counter[str] = Counter()
    instancers = [n for n, each in result.outcomes.items() if each.shots and each.shots[0].is_instance]
    for outcome in result.some(_SAMPLED, instancers):
        counts[owner := outcome.actor.owner] += 1
        # Each shot has a weight of its own, so that two cannot swap or cancel out.
        sums[owner] += _projected(np.concatenate([*_numbers(outcome, result)], axis=None)) * math.cos(
            counts[owner]
        )
    found: dict[str, Fingerprint] = {}
    for name, inputs in result.inputs.items():
        shots = result.outcomes[name].shots
        dressings = [result.dressings.get(each) for each in (name, *(shot.model for shot in shots[:1]))]
        found[name] = {
            "motion": sums[name].round(_DIGITS).tolist(),
            "inputs": _code([inputs, dressings, [shot.is_instance for shot in shots[:1]]]),
            "model": {version: _code(result.copied.get(name))},
        }
    return found


def _numbers(outcome: Outcome, result: SimResult) -> Iterator[Array]:
    actor, state = outcome.actor, result.state
    poses = state.view.poses
    yield actor.start_pose(state.view)[0] if actor.spawn else np.zeros(1)
    for node in outcome.outputs:
        output = result.outputs[node]
        for path, values in output.values.items():
            # A quaternion and its negative are one rotation, and have the same products.
            yield values[:, :, None] * values[:, None, :1] * 4 if path == ROTATION else values
            yield values * np.roll(values, 1, axis=1) * 4 if path == ROTATION else np.zeros(0)
        if not actor.spawn and ROTATION in output.values and not poses.is_still(ParentSpace(node)):
            yield poses.at(
                ParentSpace(node), state.clock.time(output.frames)
            )  # Its keys are in its parent's space.
        elif not actor.spawn and ROTATION in output.values:
            yield poses.rest(ParentSpace(node)).pieces[0, 0]
    for event in outcome.events:
        yield from (each for each in (event.point, event.normal) if each is not None)
        if event.hold:
            yield poses.at(event.hold.node, event.time + _RIDES)
    if handover := outcome.get(Handover):
        yield np.array([handover.mass * _FINE, handover.is_round])
    for name in () if actor.spawn else sorted(result.partners[actor.name] - result.outcomes.keys()):
        yield np.nan_to_num(result.lifespans.get(name, (0, 0)), posinf=0, neginf=0)


def _projected(numbers: Array) -> Array:
    """A random projection: a few sums, of which hardly any change to the numbers leaves all the same."""
    return _directions(1 << len(numbers).bit_length())[:, : len(numbers)] @ numbers / _DAMPING


@cache
def _directions(count: int) -> Array:
    """A formula gives the directions, since a random generator may change with NumPy's version."""
    return np.cos(np.arange(1, count + 1.0) ** 2 * np.sqrt([[2], [3], [5]]))


def _code(value: object) -> int:
    return zlib.crc32(repr(value).encode())


def matches(baked: list[float], now: list[float]) -> bool:
    return len(baked) == len(now) and bool(np.allclose(baked, now, _RELATIVE, _ABSOLUTE))


def agree(baked: Mapping[str, Any], now: Fingerprint) -> bool:
    """A bake from before format 3 has no fingerprint, and goes by its signature alone."""
    if not baked:
        return True
    has_same_model = all(baked["model"].get(version, code) == code for version, code in now["model"].items())
    return has_same_model and baked["inputs"] == now["inputs"] and matches(baked["motion"], now["motion"])
