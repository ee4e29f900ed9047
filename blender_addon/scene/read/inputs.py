"""What goes into a bake beside its motion. If any of it changes, the bake no longer matches the scene."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache, partial
from typing import Any

from ...motion.core.notes import Handover
from ...motion.finishing.result import SimResult
from ...motion.node import bone_of, object_of
from ..animation import curves
from ..animation.cycle import Cycle
from ..animation.original import OriginalAnimation, is_baked
from ..generated import aspects, models
from ..generated.aspects import PINS
from ..records import is_generated, record
from ..structs import by_name, contents
from ..survey.effect_contents import EffectContents
from ..survey.index import SceneIndex
from ..survey.riders import goes_out, riders, ways_up
from .geometry import matrix

_DIGITS = 4  # Of a rider's place.


def note(index: SceneIndex, result: SimResult, cycles: Mapping[str, Cycle]) -> None:
    """Gives a result the `inputs` of its actors, and what is `copied` for their shots."""
    use_markers = bool((entry := record(index.scene)) and entry.use_markers)
    hanging, restarted = _hanging(index), cache(partial(_of_effect, index))
    for name in result.partners.keys() & result.outcomes.keys():
        outcome = result.outcomes[name]
        fired = [shot.name for shot in outcome.actor.needs.projectiles]
        found: list[object] = [index.time_map.stretch, use_markers and bool(fired or outcome.events)]
        for node in outcome.outputs:
            bone = bone_of(node)
            obj: Any = index.objects[object_of(node)]
            found.append((obj.pose.bones[bone] if bone else obj).rotation_mode)
        for each in name, *fired:
            found.append((sound := getattr(record(index.objects[each]), "sound", None)) and sound.name_full)
        for each in name, *sorted(result.partners[name] - result.outcomes.keys()):
            # Its parts get keys, and so do the riders on it, its shots and its effects.
            if each in result.lifespans or each in result.dressings or outcome.shots:
                found += len(index.hierarchy.parts(each)), sorted(hanging.get(each, ()))
        if cycle := cycles.get(name):
            found += _of_cycle(cycle)
            result.clips[name] = cycle.summary
        flown = [result.outcomes[shot.name] for shot in outcome.shots] or [outcome]
        if any(each.get(Handover) for each in flown):  # A bake has the rigid body cache cover the scene.
            found += index.scene.frame_start, index.scene.frame_end
        result.inputs[name] = found
        result.copied[name] = [restarted(each) for each in _restarting(index, result, (name, *fired))]
        if outcome.shots:
            result.copied[name] += _of_model(index, outcome.shots[0].model, outcome.shots[0].is_instance)


def _restarting(index: SceneIndex, result: SimResult, names: Iterable[str]) -> Iterator[Any]:
    """The collections that a bake makes restarted copies of, for some objects."""
    for name in filter(result.dressings.__contains__, names):
        if (settings := record(index.objects[name])) and settings.use_effect_restart:
            yield from filter(None, (settings.effect, settings.destroy_effect))


def _of_effect(index: SceneIndex, collection: Any) -> list[object]:
    objects = (each for each in EffectContents(collection, index.scene).moving if each.id_type == "OBJECT")
    plain = (obj for obj in objects if obj.name_full not in index.settings and not is_baked(obj))
    return [sorted(aspects.describe(obj, by_name).items()) for obj in plain]


def _hanging(index: SceneIndex) -> dict[str, list[list[float]]]:
    """The places of the riders, by what they hang from, or by its owner if that is a shot."""
    found: dict[str, list[list[float]]] = {}
    for obj in map(index.objects.__getitem__, riders(index)):
        own = index.original(obj)
        keys: list[float] = [*_digests(own, only="location")]
        place = keys or [round(each, _DIGITS) for each in own.rest("location") or ()]
        for link in (way[-1] for way in ways_up(obj) if way[-1].takes_scale):
            bearer = link.above.playbake.owner if is_generated(link.above) else link.above
            row = [*place, goes_out(obj), link.inverse is None]
            found.setdefault(bearer.name_full if bearer else "", []).append(row)
    return found


def _digests(own: OriginalAnimation, only: str = "", pins: tuple[str, ...] = ()) -> list[int]:
    """Of the user's curves as an object plays them, with any edits that have not reached their action yet."""
    found = own.active.by_channel() if own.active else {}
    left_out = "hide_render", *own.ledger.paths, *pins
    wanted = (each for each in sorted(found) if each[0].startswith(only) and not each[0].startswith(left_out))
    return [curves.digest(found[channel]) for channel in wanted]


def _of_cycle(cycle: Cycle) -> Iterator[object]:
    """A strip plays the user's clip as it is edited, but a changed copy of one has to be made again."""
    gait = cycle.gait
    yield {role.name: length for role, length in gait.lengths.items()}, gait[1:]
    for fitting in cycle.fittings.values():
        is_copied = fitting.drifts or fitting.flips or fitting.places_rig
        yield fitting.clip.action.name_full, [*map(curves.digest, fitting.clip.curves)] if is_copied else None


def _of_model(index: SceneIndex, name: str, is_instanced: bool) -> Iterator[object]:
    model, names = index.objects[name], models.Names()
    for part in map(index.objects.__getitem__, sorted(index.hierarchy.parts(name))):
        own = index.original(part)
        yield [*map(curves.digest, own.curves.get("hide_render", ()))] or own.rest("hide_render")
        if is_instanced:  # Instances show the parts as they are, but for where those sit.
            yield part != model and not own.animates(*PINS) and matrix(part.matrix_basis).tolist()
            continue
        yield sorted(models.of_model(part, model, names).items())
        yield _digests(own, pins=models.pins_of(part, model))
        yield [contents(system.settings, names) for system in part.particle_systems]
