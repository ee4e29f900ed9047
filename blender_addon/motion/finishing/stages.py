"""The finishing stage, as named steps in order.

The rounds are over, so each step sees the whole future, and none can start another. A step may change the
result's keys, events and warnings, but never an outcome: the preview keeps those for the next edit.
"""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from ..causes import Cause, Notice, commonest, severest
from ..causes.turret import AllShotsMiss
from ..core.actor import Outcome, Round
from ..core.events import EventKind, SimEvent
from ..core.notes import FirstRotation
from ..core.output import LOCATION, ROTATION
from ..node import Posable
from ..phases import wreck
from ..phases.chain import LastPhase, continue_phases, passive_phase
from ..run.conditions import EventIndex
from ..run.cueing import never_fired
from ..run.graph import Edge
from ..run.state import SimState
from ..run.timelines import Timeline
from ..work import Work, paced
from .filming import film
from .offsets import add_offsets
from .partners import partners
from .result import SimResult
from .track import Track

# Among events of one moment, a cause goes before its effect.
_RANK = {EventKind.SPOT: 1, EventKind.FIRE: 2, EventKind.DESTROY: 3, EventKind.CUE: 4}
_FRAME_DIGITS = 4  # Events whose frames agree in this many decimals are of one moment.


def finish_simulation(state: SimState, chosen: Collection[str]) -> Work[SimResult]:
    """Returns the result for the chosen actors, and for all that they depend on or damage."""
    outcomes = state.outcomes | dict(sorted(state.shots.items()))
    for name in state.fates.unlaunched:
        del outcomes[name]
    together = partners(state, outcomes, chosen)
    kept = {name: outcome for name, outcome in outcomes.items() if outcome.actor.owner in together}
    result = SimResult(state, together, kept)
    steps = _stop_the_dead, _collect_keys, _swap_in_wrecks, _make_tracks, add_offsets, _report_deaths
    for step in *steps, film, _act, _sum_up_warnings, _warn_of_cues:
        yield None
        yield from step(result)
    return result


def _passive_phases(result: SimResult) -> list[LastPhase]:
    return [last for outcome in result.outcomes.values() if (last := passive_phase(outcome))]


def _stop_the_dead(result: SimResult) -> Work[None]:
    """Has the dead stop in the scene as their bakes will. Those that something rides play their fall."""
    state = result.state
    if not state.fates.deaths:
        return
    dead = {name: outcome for name, outcome in state.outcomes.items() if state.fates.death(name) < np.inf}
    outputs = {node: keys for outcome in dead.values() for node, keys in state.ended(outcome).outputs.items()}
    outputs = {node: keys for node, keys in outputs.items() if ROTATION in keys.values}
    ridden = (node for last in _passive_phases(result) for node in last.actor.needs.references)
    bearers = dead.keys() & {name for node in ridden for name in state.hierarchy.lineage(node)}
    fallen = (name for name in bearers if state.actors[name].remains)
    yield from state.scene.replay({name: state.performance(name, outputs.get(name)) for name in fallen})
    yield from state.follow(outputs)


def _collect_keys(result: SimResult) -> Work[None]:
    """Adds each actor's keys, events and lifespan, up to any destruction."""
    state = result.state
    outcomes = dict(result.outcomes)
    # What a body rides may have gone another way since.
    if state.fates.deaths or state.hierarchy.followers or state.timelines:
        riding = [outcome for outcome in outcomes.values() if passive_phase(outcome)]
        rejoined = yield from continue_phases(
            [last.earlier for last in _passive_phases(result)], state.view, Round()
        )
        for old, new in zip(riding, rejoined, strict=True):
            own = {node: new.outputs[node] for node in new.outputs.keys() & {old.actor.name}}
            outcomes[old.actor.name] = replace(old, outputs={**old.outputs, **own}, vanishes=new.vanishes)

    def collect(outcome: Outcome) -> None:
        name = outcome.actor.name
        result.outputs.update(outcome.outputs)
        result.events += outcome.events
        if first := outcome.get(FirstRotation):
            result.outputs[name] = outcome.outputs[name].turned_at_once(first.rotation)
        if outcome.shows > -np.inf or outcome.vanishes < np.inf:
            result.lifespans[name] = result.clock.frame(outcome.shows), result.clock.frame(outcome.vanishes)

    yield from paced(collect, map(state.ended, outcomes.values()))


def _swap_in_wrecks(result: SimResult) -> Work[None]:
    """Has each wreck show from when its original is destroyed, and that only until then."""
    for name, outcome in result.outcomes.items():
        if outcome.actor.wreck:
            since, until = result.lifespans.get(name, (-np.inf, np.inf))
            frame = result.clock.frame(result.state.fates.death(name))
            is_wrecked = frame < np.inf
            result.lifespans[outcome.actor.wreck] = (
                (wreck.appears(frame), until) if is_wrecked else (np.inf, np.inf)
            )
            if is_wrecked:
                result.lifespans[name] = since, frame
            yield None


def _make_tracks(result: SimResult) -> Work[None]:
    """A step that changes poses goes before this one."""

    def track(node: Posable) -> None:
        output = result.outputs[node]
        if ROTATION in output.values:
            locations = result.state.view.poses.locations(node, output)
            result.tracks[node] = Track.of(output, locations, LOCATION not in output.values)

    yield from paced(track, result.outputs)


def _report_deaths(result: SimResult) -> Work[None]:
    """Adds an event for each victim, actor or not, and then puts all the events in order."""
    state = result.state
    for name, blow in sorted(state.fates.deaths.items()):
        if result.owner(name) in result.partners:
            if name in state.shots:
                (point,), _ = result.tracks[name].at(np.array([result.clock.frame(blow.time)]))
            else:
                (point,) = state.view.target(name, on_surface=False).path.at(np.array([blow.time]))
            result.events.append(SimEvent(EventKind.DESTROY, blow.time, name, blow.dealer or None, point))
            if name not in result.outcomes:
                result.lifespans[name] = -np.inf, result.clock.frame(blow.time)
            yield None

    def order(event: SimEvent) -> tuple[float, int, str]:
        return round(state.clock.frame(event.time), _FRAME_DIGITS), _RANK.get(event.kind, 0), event.object

    result.events.sort(key=order)


def _act(result: SimResult) -> Work[None]:
    """Works out the acts that no law has waited for. One that looks at a camera is only now complete."""
    state = result.state
    cameras = {name for name, outcome in result.outcomes.items() if outcome.actor.law.afterward}
    performers = state.performers & result.outcomes.keys()
    filmed = {name for name in performers if cameras & state.graph.sources(name, Edge.VIEWS)}
    if filmed:
        yield from state.follow({name: result.outputs[name] for name in cameras & result.outputs.keys()})
    yield from state.act(performers - state.acts.keys() | filmed)
    result.warn(
        *(notice for name in sorted(performers & state.acts.keys()) for notice in state.acts[name].warnings)
    )


def _sum_up_warnings(result: SimResult) -> Work[None]:
    """Says each kind of warning about shots once for their model, and warns of turrets that always miss."""
    alike: dict[tuple[str, int, type], list[Cause]] = defaultdict(list)
    notices = []
    for outcome in result.outcomes.values():
        for notice in outcome.warnings:
            if outcome.actor.spawn:
                alike[notice.subject, notice.cue, type(notice.cause)].append(notice.cause)
            else:
                notices.append(notice)
    notices += (Notice(model, severest(causes), cue) for (model, cue, _), causes in alike.items())
    yield None
    misses: dict[str, list[Cause]] = defaultdict(list)
    for event in result.events:
        if event.is_unmeant_miss and event.cause:
            misses[result.owner(event.object)].append(event.cause)
    for name, causes in misses.items():
        shots = result.outcomes[name].shots
        if len(causes) == len(shots) > 1 and shots[0].is_fired:
            notices.append(Notice(name, AllShotsMiss(shots[0].model, commonest(causes))))
    result.warn(*notices)


def _warn_of_cues(result: SimResult) -> Work[None]:
    """Warns of each cue that never fires. That of a salvo's model has to fire for only one of its shots."""
    state = result.state
    alike: dict[str, list[Timeline]] = defaultdict(list)
    for name in sorted(state.timelines.keys() & result.outcomes.keys()):
        alike[result.model(name)].append(state.timelines[name])
    index = EventIndex(state)
    notices: list[Notice] = []
    for timelines in alike.values():
        notices += never_fired(timelines, index, state)
        yield None
    result.warn(*notices)
