"""Clear Polish and Apply Bake. Each happens altogether or not at all."""

from collections.abc import Iterable

import bpy

from . import simulation
from .baking import baking_actors
from .motion.errors import PlaybakeError
from .motion.work import Work
from .scene.animation.original import OriginalAnimation, is_baked
from .scene.animation.polish import store
from .scene.read.checks import check_editable
from .scene.records import is_generated, record
from .scene.survey.index import SceneIndex
from .scene.survey.locks import belongings, has_vanishing, inseparable
from .scene.transaction import Transaction
from .scene.write.applying import apply


def with_polish(index: SceneIndex, objects: Iterable[bpy.types.Object]) -> list[OriginalAnimation]:
    """Returns what has polish among some objects, and among their parts, rigs and shots."""
    found = []
    for obj in objects:
        if is_generated(obj):
            found.append(index.shot(obj))
        elif obj.name_full in index.objects:
            rigs = (rig for rig, guns in index.rig_actors.items() if obj.name_full in guns)
            names = {*index.hierarchy.parts(obj.name_full), *rigs}
            found += (index.original(index.objects[name]) for name in sorted(index.objects.keys() & names))
            found += map(index.shot, index.shots.get(obj.name_full, {}).values())
    return [
        animation
        for animation in dict.fromkeys(found)
        if animation.polish or ((settings := record(animation.obj)) and settings.polish)
    ]


def clearing_polish(objects: list[bpy.types.Object], scene: bpy.types.Scene) -> Work[list[str]]:
    """Removes the polish of some objects, and bakes again those that showed it. Returns their names."""
    index = yield from simulation.indexing(scene)
    animations = with_polish(index, objects)
    baked: set[str] = set()
    for animation in animations:
        obj = animation.obj
        owner = (obj.playbake.owner or obj) if is_generated(obj) else obj
        index.check_unlocked(owner)
        check_editable(obj)
        animation.drop_polish()
        if animation.ledger.paths and owner.name_full in index.objects:
            # Scenery is keyed by the bake of what destroys it.
            attackers = index.settings.keys() & animation.ledger.partners
            baked.update(simulation.owners(index, owner.name_full) or attackers)
    names = [animation.obj.name for animation in animations]
    with Transaction() as transaction:
        for animation in animations:
            store(animation.polish, animation.obj, transaction)
        if baked:
            yield from baking_actors(index, sorted(baked), is_whole=False)
    return names


def applying(objects: list[bpy.types.Object], scene: bpy.types.Scene) -> Work[tuple[list[str], list[str]]]:
    """Makes the bakes of some objects the user's own, and first bakes any that has none.

    Returns their names, and those of their victims that the next bake may bring back to life.
    """
    index = yield from simulation.indexing(scene)
    given = index.objects.keys() & simulation.names_of(objects)
    actors = index.settings | index.locked
    names = {owner for name in given for owner in simulation.owners(index, name)}
    names |= actors.keys() & map(index.hierarchy.root, given)
    if not names:
        raise PlaybakeError("No selected object has a behavior")
    names = inseparable(names, index.objects, actors)
    for name in names:
        check_editable(index.objects[name])
        if not any(
            is_baked(index.objects[part]) for part in belongings([name], index.objects, index.hierarchy)
        ):
            index.check_unlocked(index.objects[name])
    if unbaked := sorted(name for name in names - index.frozen if not is_baked(index.objects[name])):
        yield from baking_actors(index, unbaked, is_whole=False)
        index = simulation.index_scene(scene)
    partners = {partner for name in names for partner in index.original(index.objects[name]).ledger.partners}
    mortals = (
        (partners & index.health.keys()) - belongings(names, index.objects, index.hierarchy) - index.frozen
    )
    revived = sorted(name for name in mortals if has_vanishing(index.objects[name]))
    apply(index, names)
    return sorted(names), revived
