"""Who takes part in a simulation, and what must be read for them."""

import math
from dataclasses import replace
from typing import Any

from .behaviors import BEHAVIORS
from .behaviors.builder import ActorBuilder
from .behaviors.props import plain
from .motion.core.actor import Actor, Role
from .motion.core.clock import Clock
from .motion.core.hierarchy import space_node, split_node
from .motion.core.state import SimState
from .motion.limits import check_limit
from .motion.run.schedule import movers
from .scene.read.index import SceneIndex
from .scene.read.reader import Reader
from .scene.read.walk_cycle import Cycle

_LOOK_AHEAD = 2.0  # Seconds past the scene's end for which targets are read, so that late flights aim well.


def prepare(index: SceneIndex, names: list[str], reader: Reader) -> tuple[SimState, dict[str, Cycle]]:
    """Reads all that some actors need, and refuses whatever is past a limit before it does."""
    clock = _clock(index)
    builder = ActorBuilder(index, clock, reader.sampler(index, clock))
    roles = {name: BEHAVIORS[kind].law.role for name, kind in index.kinds.items()}
    actors = _cast(index, builder, names, roles)
    _check_size(actors, clock)
    clock = _extended(clock, actors)

    loads = [load for actor in actors for load in actor.settings.loads()]
    moved = [name for actor in actors for name in (actor.name, *actor.settings.pivots())]
    aimed = {
        node for a in (*actors, *loads) for node in (*a.goals(), a.planet, *a.settings.fittings()) if node
    }
    aimed |= index.health.keys()
    present = {actor.name for actor in actors}
    # Flights block nothing, and a turret that is not simulated stands at rest.
    absent = (
        n for n, role in roles.items() if role is Role.FLIES or not (role is Role.WATCHES or n in present)
    )
    # A walk cycle's poses matter only if something can meet them.
    watched = any(actor.law.role is not Role.ROAMS or actor.goals() for actor in actors)
    nodes, solids = [*moved, *map(space_node, moved), *aimed], _solids(index, present, aimed)
    snapshot = reader.read(
        index, clock, nodes, solids, index.blockers(absent), builder.cycles if watched else {}
    )
    return SimState(snapshot, actors), builder.cycles


def _extended(clock: Clock, actors: list[Actor[Any]]) -> Clock:
    """The clock, read on to the last timed hit."""
    for actor in actors:
        if actor.target and (frame := actor.settings.arrival(actor.start) * clock.fps) > clock.beyond:
            check_limit("frames", frame - clock.first, actor.name, "shorten its flight")
            clock = replace(clock, beyond=math.ceil(frame) + 1)
    return clock


def _solids(index: SceneIndex, actors: set[str], aimed: set[str]) -> set[str]:
    """The objects whose surfaces are needed whether or not they block: bodies, targets and carriers."""
    carriers = {name for actor in actors for name in index.hierarchy.ancestors(actor)} - index.hierarchy.roots
    # A child that is never rendered, such as a cutter, is no part of the shape of something that is.
    return carriers | {
        part
        for whole in actors | {split_node(node)[0] for node in aimed}
        for part in index.hierarchy.parts(whole)
        if part == whole or index.is_rendered(part) or not _is_shown(index, whole)
    }


def _is_shown(index: SceneIndex, whole: str) -> bool:
    return any(
        index.may_have_surface(part) and index.is_rendered(part) for part in index.hierarchy.parts(whole)
    )


def _clock(index: SceneIndex) -> Clock:
    scene = index.scene
    fps = scene.render.fps / plain(scene.render.fps_base)
    start, earliest = min((settings.frame_start, name) for name, settings in index.settings.items())
    check_limit("frames", scene.frame_end - start + 1, earliest, "start it later, or shorten the scene")
    units = scene.unit_settings
    meters = plain(units.scale_length) if units.system != "NONE" else 1.0
    return Clock(
        fps,
        min(start, scene.frame_end) - 1,
        scene.frame_end,
        scene.frame_end + math.ceil(_LOOK_AHEAD * fps),
        meters,
    )


def _cast(
    index: SceneIndex, builder: ActorBuilder, names: list[str], roles: dict[str, Role]
) -> list[Actor[Any]]:
    """Some actors and all that can affect them: targets, parents, blockers, and with health anyone."""
    actors: dict[str, Actor[Any]] = {}
    pending, seen = sorted(index.settings if index.health else names, reverse=True), set()
    while pending:
        if (name := pending.pop()) in actors:
            continue
        actors[name] = actor = builder.actor(name)
        pending += sorted(
            movers(actor, index.hierarchy, filter(None, (name, *actor.goals(), actor.planet))) & roles.keys()
        )
        if (role := roles[name]) not in seen:
            seen.add(role)
            met = {Role.ROAMS: (), Role.TAKES_TURNS: (role,)}.get(
                role, (Role.ROAMS, Role.TAKES_TURNS, Role.WATCHES)
            )
            pending += [other for other in roles if roles[other] in met]
    return [actors[name] for name in sorted(actors)]


def _check_size(actors: list[Actor[Any]], clock: Clock) -> None:
    def keys(actor: Actor[Any], start: float) -> float:
        return 7 * (min(actor.settings.end(start), clock.end) - start) * clock.fps

    shots = {actor: actor.settings.most_shots(clock.end - actor.start) for actor in actors}
    busiest = max(actors, key=lambda actor: shots[actor]).name
    check_limit("shots", sum(shots.values()), busiest, "lower its Fire Rate, or shorten the scene")
    total = sum(
        keys(a, a.start) + shots[a] * sum(keys(load, a.start) for load in a.settings.loads()) for a in actors
    )
    check_limit("keys", total, "The bake", "bake fewer objects, or shorten the scene")
