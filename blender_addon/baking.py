"""Bake and Clear. Each happens altogether or not at all."""

from collections.abc import Iterable, Iterator
from functools import cache

import bpy

from . import simulation
from .motion.causes import Notice
from .motion.causes.file import AlsoBaked
from .motion.finishing.result import SimResult
from .motion.run.graph import reachable
from .motion.work import Progress, Work, finish, portion
from .results import Result
from .scene.animation.actions import Clip
from .scene.animation.unbake import hold_beneath_layers, unbake
from .scene.read.checks import check_editable
from .scene.read.reader import Reader
from .scene.read.sampling import Sampler
from .scene.read.unkeyed import unkeyed_kept
from .scene.survey.index import SceneIndex
from .scene.transaction import Transaction
from .scene.write import cleanup
from .scene.write.factory import ObjectFactory
from .scene.write.writer import Writer
from .simulation import Objects


def bake(
    objects: Objects = None,
    *,
    scene: bpy.types.Scene | None = None,
    progress: Progress = lambda fraction: None,
) -> Result:
    """Simulates some objects, or all in the scene, and writes their keys. `progress` is told 0 to 1."""
    return Result.of(finish(baking(objects, scene), progress))


def baking(objects: Objects, scene: bpy.types.Scene | None) -> Work[SimResult | None]:
    """The work of a bake. There is no result if nothing has a behavior that is not locked."""
    index = yield from simulation.indexing(scene)
    if names := simulation.chosen(index, objects):
        return (
            yield from baking_actors(
                index, sorted(simulation.with_cameras(index, names)), is_whole=objects is None
            )
        )
    if objects is None:
        clear(scene=scene)
    return None


def baking_actors(index: SceneIndex, names: list[str], is_whole: bool) -> Work[SimResult]:
    """Bakes some actors. A bake of the whole scene also takes away what is left of any other."""
    result, cycles = yield from portion(simulation.run(index, names, Reader()), 0, 0.5)
    writer = Writer(index, result, cycles, Sampler(index, result.clock, {}))
    yield None
    stale = index.objects.keys() if is_whole else _stale(index, result)
    touched = stale | writer.overlays.keys()
    with unkeyed_kept(index, touched), Transaction() as transaction:
        factory = ObjectFactory(index.scene, transaction)
        actives = yield from unbake_all(index, touched, transaction)
        yield from portion(writer.write(actives, factory), 0.5, 1)
        cleanup.remove(index, factory, {index.objects[name] for name in actives}, with_orphans=is_whole)
    expected = {
        *names,
        *(index.health if is_whole else ()),
        *index.wrecks,
        *(index.rig_actors.keys() - index.settings.keys()),
    }
    if extra := result.partners.keys() - expected:
        result.warn(Notice("", AlsoBaked(tuple(sorted(extra)))))
    return result


def clear(objects: Objects = None, *, scene: bpy.types.Scene | None = None) -> list[str]:
    """Puts back what was there before the bake. Returns the names of the objects that had one."""
    index = simulation.index_scene(scene)
    names = set(index.objects)
    if objects is not None:
        given = names.intersection(simulation.names_of(objects))
        given.update(*[simulation.owners(index, name) for name in given])
        names = _covered(index, given) | simulation.with_cameras(index, given)
    baked = [name for name in sorted(names) if index.original(index.objects[name]).is_baked]
    with unkeyed_kept(index, baked), Transaction() as transaction:
        factory = ObjectFactory(index.scene, transaction)
        for name in baked:
            hold_beneath_layers(index.original(index.objects[name]), transaction)
        finish(unbake_all(index, baked, transaction))
        cleanup.remove(index, factory, {index.objects[name] for name in names}, with_orphans=objects is None)
    return baked


def _stale(index: SceneIndex, result: SimResult) -> set[str]:
    """The objects whose earlier bake a result replaces, or has made needless."""
    baked = result.partners.keys()
    ammo = [name for name, turrets in index.ammo.items() if baked & turrets]
    # What the last bake took in goes too, unless it acts or is destroyed on its own account.
    others = (index.settings.keys() | index.rig_actors.keys() | result.state.fates.deaths.keys()) - baked
    leftovers = {name for name in _covered(index, baked) if others.isdisjoint(index.hierarchy.lineage(name))}
    # Of the rest, only bones are keyed.
    posed = baked - index.settings.keys() - result.state.fates.deaths.keys() - index.wrecks.keys()
    return leftovers | posed | index.hierarchy.all_parts((*baked - posed, *ammo))


def _covered(index: SceneIndex, names: Iterable[str]) -> set[str]:
    """Returns the given objects, with all that their last bakes took in: the graph as it was then."""

    @cache
    def by_baked_name() -> dict[str, list[str]]:
        """A ledger knows its partners by the names that they had when they were baked."""
        found: dict[str, list[str]] = {}
        for name, obj in index.objects.items():
            if index.original(obj).bake:
                found.setdefault(index.original(obj).ledger.name, []).append(name)
        return found

    def partners(name: str) -> Iterator[str]:
        for partner in index.original(index.objects[name]).ledger.partners:
            found = by_baked_name().get(partner, [])
            yield from [partner] if partner in found else found

    wholes = reachable(names, partners)
    parts = {part: index.original(index.objects[part]) for part in index.hierarchy.all_parts(wholes)}
    return wholes | {
        part for part, animation in parts.items() if animation.ledger.is_part or not animation.bake
    }


def unbake_all(
    index: SceneIndex, names: Iterable[str], transaction: Transaction
) -> Work[dict[str, Clip | None]]:
    """Takes any bake off some objects, and returns the active clips that they are left with."""
    actives = {}
    for name in sorted(names):
        own = index.original(index.objects[name])
        if own.is_baked and not own.obj.library:
            check_editable(own.obj)
        is_left = own.obj.library or name in index.frozen
        actives[name] = own.active if is_left else unbake(own, own.obj, transaction)
        yield None
    return actives
