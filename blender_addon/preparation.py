"""Who takes part in a simulation, and what must be read for them."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import cast

from .behaviors import BEHAVIORS
from .behaviors.builder import ActorBuilder
from .behaviors.settings import settings_of
from .motion.core.actor import AnyActor, Law, Wait
from .motion.core.state import SimState
from .motion.core.time_map import Clock
from .motion.flight import salvo
from .motion.limits import check_limit
from .motion.node import ParentSpace, Posable, object_of
from .motion.run.schedule import leaders
from .motion.run.trails import TICKS
from .motion.work import Work
from .scene.animation.cycle import Cycle
from .scene.keying.playback import Playback
from .scene.read.geometry import Detail, Extent
from .scene.read.reader import Reader, Wanted
from .scene.read.sampling import Sampler
from .scene.records import record
from .scene.survey import followers
from .scene.survey.index import SceneIndex

_LOOK_AHEAD = 2.0  # Seconds past the scene's end for which targets are read, so that late flights aim well.
_CHANNELS = 7  # Keys for each frame of a pose: a location and a quaternion.


def prepare(
    index: SceneIndex, names: list[str], reader: Reader, scenery: Detail = Detail.WHOLE
) -> Work[tuple[SimState, dict[str, Cycle]]]:
    """Reads all that some actors need, and refuses whatever is past a limit before it does.

    `scenery` is how much to read of what only blocks.
    """
    clock = _clock(index)
    index.hierarchy = index.hierarchy.extended(followers=(yield from followers.find(index)))
    builder = ActorBuilder(index, clock, Sampler(index, clock, {}))
    laws = {
        name: settings_of(index.objects[name]).group().law() or BEHAVIORS[kind].law
        for name, kind in index.kinds.items()
    }
    actors = yield from _gather(index, builder, names, laws)
    _check_size(index, actors, clock)
    clock = _extended(clock, actors)

    watched = builder.references.watched
    shots = [shot for actor in actors for shot in actor.needs.projectiles]
    launchers = {name for actor in actors for name in actor.carriers() if name != actor.name}
    moved = [name for actor in actors for name in (actor.name, *actor.needs.posed)]
    aimed = {
        node
        for a in (*actors, *shots)
        for node in (*a.goals(), *a.planet_names(), *a.needs.references)
        if node
    }
    aimed = (aimed - watched.keys()) | index.health.keys()
    present = {actor.name for actor in actors}
    # An obstacle that is not simulated is nowhere, unless it only turns: then it stands at rest.
    absent = (
        name for name, law in laws.items() if not law.is_obstacle or (law.travels and name not in present)
    )
    blockers = yield from index.blockers(set(absent))
    solids = filter(index.may_have_surface, _solids(index, present, launchers, aimed))
    surfaces: dict[str, Extent] = dict.fromkeys(sorted(blockers), scenery)
    surfaces |= dict.fromkeys(sorted(solids), Detail.WHOLE)
    cycles, unmet = builder.references.cycles, _unmet(index, actors, aimed | launchers)
    starts = _start_frames(index, unmet)
    surfaces |= {name: frame for name, frame in starts.items() if name in surfaces}
    met = {name: cycle for name, cycle in cycles.items() if name not in unmet}
    nodes = [*moved, *map(ParentSpace, moved), *aimed, *sorted(launchers)]
    curves = {name for actor in (*actors, *shots) for name in actor.needs.curves}
    wanted = Wanted(nodes, surfaces, blockers, met, _start_frames(index, met), curves)
    salvos = (cast(salvo.Salvo, actor.settings) for actor in actors if actor.name in set(watched.values()))
    actors += [shot for each in salvos for shot in each.stand_ins()]
    looked_at = {object_of(node) for node in (*aimed, *launchers)} - index.health.keys()
    looked_at |= {object_of(node) for actor in (*actors, *shots) for node in actor.goals()}
    playback = Playback(index, reader, cycles, surfaces, looked_at)
    return SimState((yield from reader.read(index, clock, wanted)), actors, playback), cycles


def _unmet(index: SceneIndex, actors: list[AnyActor], aimed: set[Posable]) -> set[str]:
    """The actors that nothing can touch, see, aim at or ride. Only their shapes at the start matter."""
    looks = any(actor.law.waits_for is Wait.OBSTACLES for actor in actors)
    used = {name for node in aimed for name in index.hierarchy.lineage(node)}
    used.update(name for actor in actors for name in index.hierarchy.ancestors(actor.name))
    used |= index.hierarchy.all_parts(object_of(node) for node in aimed)
    passed = (a.name for a in actors if a.law.travels and not (looks and a.law.is_obstacle))
    return set(passed) - used


def _start_frames(index: SceneIndex, names: Iterable[str]) -> dict[str, int]:
    """By part of some actors."""
    return {part: index.settings[name].frame_start for name in names for part in index.hierarchy.parts(name)}


def _extended(clock: Clock, actors: list[AnyActor]) -> Clock:
    """The clock, read on to the last timed hit."""
    for actor in actors:
        if actor.goals() and (frame := clock.frame(actor.needs.arrival)) > clock.beyond:
            check_limit("frames", frame - clock.first, actor.name, "shorten its flight")
            clock = replace(clock, beyond=math.ceil(frame) + 1)
    return clock


def _solids(index: SceneIndex, actors: set[str], launchers: set[str], aimed: set[Posable]) -> set[str]:
    """The objects whose surfaces are needed whether or not they block: bodies, targets and carriers."""
    above = {name for actor in actors | launchers for name in index.hierarchy.ancestors(actor)}
    carriers = (above | launchers) - index.hierarchy.roots
    # A child that is never rendered, such as a cutter, is no part of the shape of something that is.
    return carriers | {
        part
        for whole in actors | {object_of(node) for node in aimed}
        for part in index.hierarchy.parts(whole)
        if part == whole or index.is_rendered(part) or not _is_shown(index, whole)
    }


def _is_shown(index: SceneIndex, whole: str) -> bool:
    return any(
        index.may_have_surface(part) and index.is_rendered(part) for part in index.hierarchy.parts(whole)
    )


def _clock(index: SceneIndex) -> Clock:
    timing = index.time_map
    last = index.scene.frame_end
    start, earliest = min((settings.frame_start, name) for name, settings in index.settings.items())
    check_limit("frames", last - start + 1, earliest, "start it later, or shorten the scene")
    beyond = math.ceil(timing.frame(timing.time(last) + _LOOK_AHEAD))
    return Clock(timing.fps, timing.stretch, min(start, last) - 1, last, beyond)


def _gather(
    index: SceneIndex, builder: ActorBuilder, names: list[str], laws: dict[str, Law]
) -> Work[list[AnyActor]]:
    """Some actors and all that can affect them: targets, parents, obstacles, and with health anyone."""
    actors: dict[str, AnyActor] = {}
    pending, seen = sorted(index.settings if index.health else names, reverse=True), set()
    while pending:
        if (name := pending.pop()) in actors:
            continue
        actors[name] = actor = builder.actor(name)
        models = map(builder.references.watched.get, map(object_of, actor.goals()))
        fired = (leaders(shot, index.hierarchy) for shot in actor.needs.projectiles)
        pending += sorted(leaders(actor, index.hierarchy).union(filter(None, models), *fired) & laws.keys())
        for rig, sharing in index.rig_actors.items():  # One bake of a rig holds all that is keyed on it.
            pending += sharing if name in sharing or index.hierarchy.root(rig) == name else ()
        if actor.law not in seen:
            seen.add(actor.law)
            pending += [other for other, law in laws.items() if _waits(actor.law, law)]
        yield None
    return [actors[name] for name in sorted(actors)]


def _waits(law: Law, other: Law) -> bool:
    wait = law.waits_for
    return other is law if wait is Wait.PEERS else wait is Wait.OBSTACLES and other.is_obstacle


def _check_size(index: SceneIndex, actors: list[AnyActor], clock: Clock) -> None:
    def frames(actor: AnyActor, start: float) -> float:
        return clock.frame(min(actor.settings.needs(start).end, clock.end)) - clock.frame(start)

    def shot_frames(actor: AnyActor) -> float:
        return shots[actor] * sum(frames(shot, actor.start) for shot in actor.needs.projectiles)

    shots = {actor: actor.needs.most_shots(clock.end - actor.start) for actor in actors}
    instancers = [a for a in actors if any(shot.is_instance for shot in a.needs.projectiles)]
    others = [actor for actor in actors if actor not in instancers]
    for what, some, more in (
        ("shots", others, ", or set its Output to Instances"),
        ("instances", instancers, ""),
    ):
        if busiest := max(some, key=shots.__getitem__, default=None):
            is_model = busiest.law is salvo.LAW
            remedy = f"lower its Count{more}" if is_model else "lower its Fire Rate, or shorten the scene"
            check_limit(what, sum(shots[actor] for actor in some), busiest.name, remedy)
    for actor in (actor for actor in actors if _has(index, actor, "trail_time")):
        points = TICKS * (shot_frames(actor) or frames(actor, actor.start))
        check_limit("trail points", points, actor.name, "lower its Count or Lifetime, or set Trail Time to 0")
    if loud := [actor for actor in instancers if _has(index, actor, "effect", "destroy_effect", "sound")]:
        remedy = "lower a Count, or clear the Effect and Sound of its shots"
        check_limit("effects", sum(shots[actor] for actor in loud), loud[0].name, remedy)
    keys = _CHANNELS * (sum(frames(a, a.start) for a in actors) + sum(map(shot_frames, others)))
    check_limit("keys", keys, "The bake", "bake fewer objects, or shorten the scene")
    samples = sum(map(shot_frames, instancers))
    check_limit("samples", samples, "The bake", "lower a Count or a Lifetime, or shorten the scene")


def _has(index: SceneIndex, actor: AnyActor, *names: str) -> bool:
    """Whether an actor or its ammo has any of some settings."""
    models = (record(index.objects[each.name]) for each in (actor, *actor.needs.projectiles))
    return any(getattr(settings, name) for settings in models if settings for name in names)
