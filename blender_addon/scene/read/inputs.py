"""Collects what goes into a bake beside its motion. If any of that changes, the bake is out of date.

Files store digests of the `repr` of these lists, so their order and their types are part of the format.
"""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache, partial
from typing import Any

import numpy as np

from ...motion.core.notes import Handover
from ...motion.core.output import Output
from ...motion.digests import repr_digest
from ...motion.finishing.result import SimResult
from ...motion.node import bone_of, object_of
from ..acting.repertoire import Cycle, Repertoire
from ..animation import curves
from ..animation.original import OriginalAnimation, is_baked
from ..generated import aspects, models
from ..generated.aspects import PINS
from ..records import is_generated, record
from ..structs import by_name, contents
from ..survey.effect_contents import EffectContents
from ..survey.index import SceneIndex
from ..survey.riders import chains_up, goes_out, riders
from .cycles import shape_outputs
from .geometry import matrix
from .loops import loop_of

_DIGITS = 4  # Decimals of a rider's location that count.


def note(index: SceneIndex, result: SimResult, cycles: Mapping[str, Repertoire]) -> None:
    """Gives a result the `inputs` of its actors, and what is `copied` for their shots and effects."""
    entry = record(index.scene)
    use_markers = bool(entry and entry.use_markers)
    scale = result.clock.scale  # Trails and effects play by it, even where no key does.
    timing = [repr_digest(np.round(scale.pieces, _DIGITS).tolist())] if scale else []
    hanging = _hanging(index)
    restarted = cache(partial(_of_effect, index))
    for name in result.partners.keys() & result.outcomes.keys():
        outcome = result.outcomes[name]
        fired = [shot.name for shot in outcome.actor.projectiles]
        found: list[object] = [index.frame_rate.stretch, use_markers and bool(fired or outcome.events)]
        for node in outcome.outputs:
            bone = bone_of(node)
            obj: Any = index.objects[object_of(node)]
            found.append((obj.pose.bones[bone] if bone else obj).rotation_mode)
        for source in name, *fired:
            sound = getattr(record(index.objects[source]), "sound", None)
            found.append(sound and sound.name_full)
        for bearer in name, *sorted(result.partners[name] - result.outcomes.keys()):
            # A bake keys the object's parts, and the riders on the object, its shots and its effects.
            if bearer in result.lifespans or bearer in result.dressings or outcome.shots:
                found += len(index.hierarchy.parts(bearer)), sorted(hanging.get(bearer, ()))
        if repertoire := cycles.get(name):
            found += (each for cycle in repertoire.cycles for each in _of_cycle(cycle))
            performance = result.state.performance(name, result.outputs.get(name))
            for output in shape_outputs(index, repertoire, performance, result.clock).values():
                found.append(_rounded(output))
            result.clips[name] = tuple(each for cycle in repertoire.cycles for each in cycle.summary)
        for loop in filter(None, (loop_of(index, source) for source in (name, *fired))):
            found.append(_rounded(loop.output(outcome.actor.seed, result.clock)))
        flown = [result.outcomes[shot.name] for shot in outcome.shots] or [outcome]
        if any(flight.get(Handover) for flight in flown):  # A bake fits the rigid body cache to the scene.
            found += index.scene.frame_start, index.scene.frame_end
        if any(tolerances := [outcome.actor.tolerance, flown[0].actor.tolerance]):
            found.append(tolerances)
        found += timing
        result.inputs[name] = found
        result.copied[name] = list(map(restarted, _restarting(index, result, (name, *fired))))
        for model, is_instanced in {shot.model: shot.is_instance for shot in outcome.shots}.items():
            result.copied[name] += _of_model(index, model, is_instanced)


def _rounded(output: Output) -> object:
    return {path: values.round(_DIGITS).tolist() for path, values in output.values.items()}


def _restarting(index: SceneIndex, result: SimResult, names: Iterable[str]) -> Iterator[Any]:
    """Yields the effect collections that a bake makes restarted copies of, for the given objects."""
    for name in names if result.is_dressed else ():
        if (settings := record(index.objects[name])) and settings.use_effect_restart:
            yield from filter(
                None, (settings.effect, settings.destroy_effect, *(c.cue_effect for c in settings.cues))
            )


def _of_effect(index: SceneIndex, collection: Any) -> list[object]:
    """Returns the aspects of the objects in an effect that a restart copies."""
    objects = (block for block in EffectContents(collection, index.scene).moving if block.id_type == "OBJECT")
    plain = (obj for obj in objects if obj.name_full not in index.settings and not is_baked(obj))
    return [sorted(aspects.describe(obj, by_name).items()) for obj in plain]


def _hanging(index: SceneIndex) -> dict[str, list[list[float]]]:
    """Returns the places of the riders, by the object that each hangs from, or its owner for a shot."""
    found: dict[str, list[list[float]]] = {}
    for obj in map(index.objects.__getitem__, riders(index)):
        original = index.original(obj)
        keys: list[float] = [*_digests(original, only="location")]
        place = keys or [round(value, _DIGITS) for value in original.rest("location") or ()]
        for link in (chain[-1] for chain in chains_up(obj) if chain[-1].takes_scale):
            bearer = link.above.playbake.owner if is_generated(link.above) else link.above
            row = [*place, goes_out(obj), link.inverse is None]
            found.setdefault(bearer.name_full if bearer else "", []).append(row)
    return found


def _digests(original: OriginalAnimation, only: str = "", pins: tuple[str, ...] = ()) -> list[int]:
    """Returns digests of the user's curves, including any edits that have not reached their action yet."""
    found = original.active.by_channel() if original.active else {}
    left_out = "hide_render", *original.ledger.paths, *pins
    return [
        curves.digest(found[path, axis])
        for path, axis in sorted(found)
        if path.startswith(only) and not path.startswith(left_out)
    ]


def _of_cycle(cycle: Cycle) -> Iterator[object]:
    """Yields a cycle's inputs. A strip plays the user's clip live, but a changed copy must be made again."""
    gait = cycle.gait
    yield (
        {role.name: length for role, length in gait.lengths.items()},
        gait[1:-1],
        *(gait.counts if max(gait.counts) > 1 else ()),
    )
    for fitting in cycle.fittings.values():
        digests = fitting.is_changed and [
            *map(curves.digest, fitting.clip.curves),
            *fitting.modes,
            *fitting.rests,
        ]
        yield fitting.clip.action.name_full, digests or None


def _of_model(index: SceneIndex, name: str, is_instanced: bool) -> Iterator[object]:
    """Yields all that shots copy from the parts of their model."""
    model = index.objects[name]
    names = models.Names()
    for part in map(index.objects.__getitem__, sorted(index.hierarchy.parts(name))):
        original = index.original(part)
        yield [*map(curves.digest, original.curves.get("hide_render", ()))] or original.rest("hide_render")
        if is_instanced:  # Instances show the parts as they are, but for where those sit.
            yield part != model and not original.animates(*PINS) and matrix(part.matrix_basis).tolist()
            continue
        yield sorted(models.of_model(part, model, names).items())
        yield _digests(original, pins=models.pins_of(part, model))
        yield [contents(system.settings, names) for system in part.particle_systems]
