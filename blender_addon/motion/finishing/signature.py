"""A few numbers that stand for a bake, to tell whether it still matches the scene.

A ledger stores two kinds, and a bake is current if both agree with the preview's:

- The signature samples each track at a few keys. It is all that a bake from before format 3 has, so it
  cannot be extended without making those bakes look outdated.
- The fingerprint covers what the signature misses: every key, by a random projection, and the other inputs.

Files store these numbers, so any change to how they are computed is a change of format.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from typing import Any, TypedDict

import numpy as np

from ..core.actor import Outcome
from ..core.events import EventKind
from ..core.notes import Coverage, Handover
from ..core.output import DISTANCE, LOCATION, ROTATION
from ..digests import repr_digest
from ..node import ParentSpace, object_of
from ..numeric.quaternions import to_matrix
from ..numeric.vectors import Array
from .result import SimResult

_LENGTHS_KEPT = 256  # Cached sets of weights: about one for each length of track in ten seconds.
_IN_TRACK = {LOCATION, ROTATION, DISTANCE}
_SAMPLED = 200  # The shots of a salvo of instances whose keys count. Of the rest, only the events do.
_CODES = 100_000  # A digest in a signature is less than this, so that the tolerances never confuse two.
_DIGITS = 4  # The decimals that a ledger stores.
_RELATIVE = 1e-6  # The tolerances allow for rounding that differs between machines and versions of Blender.
_ABSOLUTE = 2e-3
_PROJECTIONS = 3
_DAMPING = 10  # A projection is divided by this, so that the rounding of its many terms stays unnoticed.
_RIDES = np.array([0.1, 0.5, 1.5])  # Seconds after an event at which its effect's bearer is sampled.
_FINE = 100  # A mass is multiplied by this, so that a small change to it is noticed.


class Fingerprint(TypedDict):
    motion: list[float]
    """Projections of the actor's keys."""
    inputs: int
    """A digest of all else that the bake is made from."""
    model: dict[str, int]
    """A digest of the settings that shots and effects copy, by version of Blender."""


def _instancers(result: SimResult) -> list[str]:
    return [
        name for name, outcome in result.outcomes.items() if outcome.shots and outcome.shots[0].is_instance
    ]


def signatures(result: SimResult) -> dict[str, list[float]]:
    """Returns each actor's signature, which covers its own track and those of its barrel and shots."""
    instancers = _instancers(result)
    rows: dict[str, list[list[float]]] = defaultdict(list)
    for outcome in result.thinned(_SAMPLED, instancers):
        for row in _samples(outcome, result):
            rows[outcome.actor.owner].append(row)
    signed = {name: np.add.reduce(samples).round(_DIGITS).tolist() for name, samples in rows.items()}
    frame = result.clock.frame
    for name in instancers:
        shots = result.outcomes[name].shots
        frames = [frame(event.time) for shot in shots for event in result.outcomes[shot.name].events]
        signed[name] += len(shots), round(sum(frames), _DIGITS)
    turned = result.state.hierarchy.bone_actors
    for name in signed if result.dressings or turned else result.clips.keys() & signed.keys():
        rigs = {object_of(bone) for bone, actor in turned.items() if actor == name}
        bones = sorted("\0".join(bone) for bone in turned if bone.rig in rigs)  # Guns share their rig's bake.
        if looks := [*_looks(name, result), *bones, *result.clips.get(name, ())]:
            signed[name].append(repr_digest(looks) % _CODES)
    return defaultdict(list, signed)


def _samples(outcome: Outcome, result: SimResult) -> Iterator[list[float]]:
    """Yields a row of numbers for each of an outcome's tracks."""
    lifespan = [f if math.isfinite(f) else 0 for f in result.lifespans.get(outcome.actor.name, (0, 0))]
    channels = (item for output in outcome.outputs.values() for item in output.values.items())
    others = sum(result.clock.frame(event.time) for event in outcome.events)
    others += sum(float(values.mean()) for path, values in channels if path not in _IN_TRACK)
    for track in filter(None, map(result.tracks.get, outcome.outputs)):
        frames = track.key_frames
        weights = _weights(len(frames))
        places = weights @ track.key_locations
        turns = weights[-1] @ np.abs(track.key_rotations)
        yield [frames[0], frames[-1], *lifespan, others, *places.ravel().tolist(), *turns.tolist()]


def _looks(name: str, result: SimResult) -> list[object]:
    """Returns the trails and effects in an actor's bake. As in format 1, a plain effect is left out."""
    models = {name, *(shot.name for shot in result.outcomes[name].actor.needs.projectiles)}
    looks: list[object] = []
    for dressed in sorted((models | result.partners[name]) & result.dressings.keys()):
        dressing = result.dressings[dressed]
        effect = dressing.effect
        if dressed in models:
            looks.append(dressing.trail)
            if effect and (effect.restarts or effect.attaches or effect.variation):
                looks.append(effect)
        looks.append(dressing.destroy_effect)
    return list(filter(None, looks))


@lru_cache(_LENGTHS_KEPT)
def _weights(count: int) -> Array:
    """Returns rows that pick the first of `count` keys, the middle one, the last, and the mean."""
    picks = np.arange(count) == np.array([[0], [count // 2], [count - 1]])
    return np.vstack([picks, np.full(count, 1 / count)])


def fingerprints(result: SimResult, version: str) -> dict[str, Fingerprint]:
    """Returns each actor's fingerprint. `version` is Blender's."""
    sums: dict[str, Array] = defaultdict(lambda: np.zeros(_PROJECTIONS))
    counts: Counter[str] = Counter()
    for outcome in result.thinned(_SAMPLED, _instancers(result)):
        owner = outcome.actor.owner
        counts[owner] += 1
        numbers = np.concatenate([*_numbers(outcome, result)], axis=None)
        # Each shot has a weight of its own, so that two cannot swap or cancel out.
        sums[owner] += _projected(numbers) * math.cos(counts[owner])
    found: dict[str, Fingerprint] = {}
    for name, inputs in result.inputs.items():
        shots = result.outcomes[name].shots
        dressings = [result.dressings.get(model) for model in (name, *(shot.model for shot in shots[:1]))]
        models = {name, *(shot.model for shot in shots)} if result.cue_dressings else set()
        dressings += (dressing for key, dressing in result.cue_dressings.items() if key.name in models)
        found[name] = {
            "motion": sums[name].round(_DIGITS).tolist(),
            "inputs": repr_digest([inputs, dressings, [shot.is_instance for shot in shots[:1]]]),
            "model": {version: repr_digest(result.copied.get(name))},
        }
    return found


def _numbers(outcome: Outcome, result: SimResult) -> Iterator[Array]:
    actor = outcome.actor
    poses = result.state.view.poses
    yield actor.start_pose(result.state.view)[0] if actor.spawn else np.zeros(1)
    for node in outcome.outputs:
        output = result.outputs[node]
        for path, values in output.values.items():
            if path == ROTATION:  # A quaternion and its negative are one rotation, with the same products.
                yield values[:, :, None] * values[:, None, :1] * 4
                yield values * np.roll(values, 1, axis=1) * 4
            else:
                yield values
        if node in result.offset_nodes:
            yield result.tracks[node].key_locations
            yield to_matrix(result.tracks[node].key_rotations)
        if not actor.spawn and ROTATION in output.values:  # The stored keys depend on the parent's space.
            space = ParentSpace(node)
            times = result.clock.time(output.frames)
            yield poses.rest(space).pieces[0, 0] if poses.is_still(space) else poses.at(space, times)
    for event in outcome.events:
        if event.kind is EventKind.CUE:
            yield np.array([result.clock.frame(event.time), event.cue])
        yield from (vector for vector in (event.point, event.normal) if vector is not None)
        if event.hold:
            yield poses.at(event.hold.node, event.time + _RIDES)
    if coverage := outcome.get(Coverage):
        yield from coverage.keys.values()
    if act := result.state.acts.get(actor.name):
        yield np.array(act.hits)
        yield from act.layer.values.values() if act.layer else ()
    if handover := outcome.get(Handover):
        yield np.array([handover.mass * _FINE, handover.is_round])
    if actor.cues or actor.doom < math.inf:  # An actor with no keys of its own has no signature to show this.
        yield np.nan_to_num(result.lifespans.get(actor.name, (0, 0)), posinf=0, neginf=0)
    for name in () if actor.spawn else sorted(result.partners[actor.name] - result.outcomes.keys()):
        yield np.nan_to_num(result.lifespans.get(name, (0, 0)), posinf=0, neginf=0)


def _projected(numbers: Array) -> Array:
    """Returns a random projection: a few weighted sums, which nearly any change to the numbers alters."""
    return _directions(1 << len(numbers).bit_length())[:, : len(numbers)] @ numbers / _DAMPING


@cache
def _directions(count: int) -> Array:
    """A formula gives the directions, since a random generator may change with NumPy's version."""
    return np.cos(np.arange(1, count + 1.0) ** 2 * np.sqrt([[2], [3], [5]]))


def signatures_match(baked: list[float], now: list[float]) -> bool:
    return len(baked) == len(now) and bool(np.allclose(baked, now, _RELATIVE, _ABSOLUTE))


def fingerprints_match(baked: Mapping[str, Any], now: Fingerprint) -> bool:
    """A bake from before format 3 has no fingerprint, and goes by its signature alone."""
    if not baked:
        return True
    has_same_model = all(baked["model"].get(version, code) == code for version, code in now["model"].items())
    return (
        has_same_model
        and baked["inputs"] == now["inputs"]
        and signatures_match(baked["motion"], now["motion"])
    )
