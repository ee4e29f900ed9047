"""A few numbers that stand for what an object does, to tell whether a bake still matches the scene."""

import math
import zlib
from collections import defaultdict
from functools import lru_cache

import numpy as np

from ..core.hierarchy import split_node
from ..core.output import DISTANCE, LOCATION, ROTATION
from ..numeric.vectors import Array
from .result import SimResult

_LENGTHS_KEPT = 256  # About as many as the tracks of a ten-second shot have.
_IN_TRACK = {LOCATION, ROTATION, DISTANCE}
_SAMPLED = 200  # Of a salvo of instances. Only the events of the others count.
_CODES = 100_000  # So few that no two are within the rounding below.
_DIGITS = 4  # Of what a ledger stores.
_RELATIVE, _ABSOLUTE = 1e-6, 2e-3  # The rounding that differs between machines and versions of Blender.


def signatures(result: SimResult) -> dict[str, list[float]]:
    """For each actor, covering its own track and those of its barrel and shots."""
    rows: dict[str, list[list[float]]] = defaultdict(list)
    counts = {
        n: len(each.shots) for n, each in result.outcomes.items() if each.shots and each.shots[0].is_instance
    }
    for outcome in result.some(_SAMPLED, counts):
        name = outcome.actor.name
        lifespan = [frame if math.isfinite(frame) else 0 for frame in result.lifespans.get(name, (0, 0))]
        happenings = sum(event.frame for event in outcome.events) + sum(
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
        signed[name] += count, round(sum(event.frame for each in flown for event in each.events), _DIGITS)
    turned = result.state.hierarchy.bone_actors
    clips = {name: own for name in signed if (own := result.outcomes[name].actor.settings.clips())}
    for name in signed if result.dressings or turned else clips:
        rigs = {split_node(bone)[0] for bone, actor in turned.items() if actor == name}
        # Its rig's bake also holds the keys of the other guns.
        bones = sorted(bone for bone in turned if split_node(bone)[0] in rigs)
        if looks := [*_looks(name, result), *bones, *clips.get(name, ())]:
            signed[name].append(zlib.crc32(repr(looks).encode()) % _CODES)
    return defaultdict(list, signed)


def _looks(name: str, result: SimResult) -> list[object]:
    """The trails and effects in an actor's bake. Signatures of format 1 leave out a plain effect."""
    own = {name, *(shot.name for shot in result.outcomes[name].actor.settings.projectiles())}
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


def matches(baked: list[float], now: list[float]) -> bool:
    return len(baked) == len(now) and bool(np.allclose(baked, now, _RELATIVE, _ABSOLUTE))
