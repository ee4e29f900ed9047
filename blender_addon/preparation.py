"""Who takes part in a simulation, and what must be read for them."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import cast

from .behaviors.builder import ActorBuilder
from .behaviors.settings import settings_of
from .motion.core.actor import AnyActor, Law, Wait
from .motion.core.time_map import Clock
from .motion.finishing.trails import TICKS
from .motion.flight import salvo
from .motion.limits import check_limit
from .motion.node import ParentSpace, Posable, object_of
from .motion.run.graph import Edge, Graph
from .motion.run.state import SimState
from .motion.work import Work
from .scene.keying.playback import Playback
from .scene.read import offsets
from .scene.read.geometry import Detail, Extent
from .scene.read.reader import Reader, Wanted
from .scene.read.sampling import Sampler
from .scene.read.scene_values import time_map
from .scene.records import record
from .scene.rigs.acts import ActMaker
from .scene.survey import followers
from .scene.survey.blockers import find_blockers
from .scene.survey.index import SceneIndex

_LOOK_AHEAD = 2.0  # Seconds past the scene's end for which targets are read, so that late flights aim well.
_CHANNELS = 7  # Keys for each frame of a pose: a location and a quaternion.


def prepare(
    index: SceneIndex, names: list[str], reader: Reader, scenery: Detail = Detail.WHOLE
) -> Work[tuple[SimState, Playback]]:
    """Reads all that some actors need, and refuses whatever is past a limit before it does.

    `scenery` is how much to read of what only blocks.
    """
    clock = _clock(index)
    index.hierarchy = index.hierarchy.extended(followers=(yield from followers.find(index)))
    builder = ActorBuilder(index, clock, Sampler(index, clock, {}))
    graph = Graph(index.hierarchy, {name: law_of(index, name) for name in index.kinds}, index.has_feedback)
    actors = yield from _gather(graph, builder, names)
    _check_size(index, actors, clock)
    edited = yield from offsets.edited_shots(index, actors, reader)
    delays = {shot: round(clock.from_key_time(kept.polish.slide)) for shot, kept in edited.items()}
    # An actor or a shot may have been slid to before every Start Frame.
    earliest = min(index.start_frame(actor.name) for actor in actors) + min([0, *delays.values()])
    clock = _extended(replace(clock, first=min(clock.first, earliest - 1)), actors)

    watched = builder.references.watched
    phases = [phase for actor in actors for phase in actor.phases]
    shots = [phase for actor in actors for shot in actor.projectiles for phase in shot.phases]
    launchers = {name for actor in actors for name in actor.carriers() if name != actor.name}
    moved = list(
        dict.fromkeys(filter(None, (name for p in phases for name in (p.name, p.wreck, *p.needs.posed))))
    )
    aimed = {
        node
        for a in (*phases, *shots)
        for node in (*a.goals(), *a.planet_names(), *a.needs.references, *a.sources(), a.wreck)
        if node
    }
    aimed = (aimed - watched.keys()) | index.health.keys()
    present = {actor.name for actor in actors}
    obstacles = {actor.name for actor in actors if actor.is_obstacle}
    # An obstacle that is not simulated is nowhere, unless it only turns: then it stands at rest.
    absent = (
        name
        for name, law in graph.laws.items()
        if not (law.is_obstacle or name in obstacles) or (law.travels and name not in present)
    )
    blockers = yield from find_blockers(index, set(absent))
    solids = filter(index.may_have_surface, _solids(index, present, launchers, aimed))
    surfaces: dict[str, Extent] = dict.fromkeys(sorted(blockers), scenery)
    surfaces |= dict.fromkeys(sorted(solids), Detail.WHOLE)
    cycles, unmet = builder.references.cycles, _unmet(index, actors, aimed | launchers)
    starts = _start_frames(index, unmet)
    surfaces |= {name: frame for name, frame in starts.items() if name in surfaces}
    met = {name: cycle for name, cycle in cycles.items() if name not in unmet}
    nodes = [
        *moved,
        *map(ParentSpace, moved),
        *aimed,
        *sorted(launchers),
        *(each.rig for each in cycles.values()),
    ]
    curves = {name for actor in (*phases, *shots) for name in actor.needs.curves}
    wanted = Wanted(nodes, surfaces, blockers, met, _start_frames(index, met), curves)
    salvos = (cast(salvo.Salvo, actor.settings) for actor in actors if actor.name in set(watched.values()))
    for shot in [shot for each in salvos for shot in each.stand_ins()]:
        actors.append(shot)
        graph.add(shot)
    looked_at = {object_of(node) for node in (*aimed, *launchers)} - index.health.keys()
    looked_at |= {object_of(node) for actor in (*phases, *shots) for node in actor.goals()}
    scene = yield from reader.read(index, clock, wanted)
    reader.watch_clips(index, cycles.values())
    reader.watch_shots(index, [actor.name for actor in actors if actor.projectiles])
    playback = Playback(
        index, reader, cycles, surfaces, looked_at, edited, met, ActMaker(index, clock, cycles)
    )
    return SimState(replace(scene, shot_delays=delays), actors, graph, playback), playback


def _unmet(index: SceneIndex, actors: list[AnyActor], aimed: set[Posable]) -> set[str]:
    """The actors that nothing can touch, see, aim at or ride. Only their shapes at the start matter."""
    looks = any(phase.law.waits_for is Wait.OBSTACLES for actor in actors for phase in actor.phases)
    used = {name for node in aimed for name in index.hierarchy.lineage(node)}
    used.update(name for actor in actors for name in index.hierarchy.ancestors(actor.name))
    used |= index.hierarchy.all_parts(object_of(node) for node in aimed)
    passed = (a.name for a in actors if a.law.travels and not (looks and a.is_obstacle))
    return set(passed) - used


def _start_frames(index: SceneIndex, names: Iterable[str]) -> dict[str, int]:
    """By part of some actors."""
    return {part: index.start_frame(name) for name in names for part in index.hierarchy.parts(name)}


def _extended(clock: Clock, actors: list[AnyActor]) -> Clock:
    """The clock, read on to the last timed hit."""
    for actor in (phase for first in actors for phase in first.phases):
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
    timing = time_map(index)
    last = index.scene.frame_end
    start, earliest = min((index.planned_start(name), name) for name in index.settings)
    check_limit("frames", last - start + 1, earliest, "start it later, or shorten the scene")
    played = timing.to_unscaled(float(last)) - timing.to_unscaled(float(start))
    check_limit("frames", played, earliest, "lower the Time Scale, or shorten the scene")
    # In slow motion the look ahead may at most double what is read.
    latest = last + max(timing.frame_count(_LOOK_AHEAD), last - start)
    beyond = math.ceil(min(timing.frame(timing.time(last) + _LOOK_AHEAD), latest))
    return Clock(**vars(timing), first=min(start, last) - 1, last=last, beyond=beyond)


def law_of(index: SceneIndex, name: str) -> Law:
    return settings_of(index.objects[name]).law()


def _gather(graph: Graph, builder: ActorBuilder, names: Iterable[str]) -> Work[list[AnyActor]]:
    """Builds the named actors and all that can affect them, and adds each to the graph."""
    actors: dict[str, AnyActor] = {}
    salvos = builder.references.watched
    while unbuilt := sorted((graph.upstream(names, ~Edge(0)) & graph.laws.keys()) - actors.keys()):
        for name in unbuilt:
            actors[name] = builder.actor(name)
            graph.add(actors[name])
            graph.link(
                name,
                filter(
                    None,
                    (salvos.get(object_of(goal)) for phase in actors[name].phases for goal in phase.goals()),
                ),
                Edge.FIRES_AT,
            )
            yield None
    return [actors[name] for name in sorted(actors)]


def _check_size(index: SceneIndex, actors: list[AnyActor], clock: Clock) -> None:
    def frames(actor: AnyActor, start: float) -> float:
        end = clock.end if actor.cues else min(actor.settings.needs(start).end, clock.end)
        return clock.frame(end) - clock.frame(start)

    def shot_frames(actor: AnyActor) -> float:
        return shots[actor] * max((frames(shot, actor.start) for shot in actor.projectiles), default=0)

    shots = {
        actor: max(phase.needs.most_shots(clock.end - actor.start) for phase in actor.phases)
        for actor in actors
    }
    instancers = [a for a in actors if any(shot.is_instance for shot in a.projectiles)]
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
    models = (record(index.objects[each.name]) for each in (actor, *actor.projectiles))
    return any(getattr(settings, name) for settings in models if settings for name in names)
