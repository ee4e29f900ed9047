"""The finished account of a simulation, which the bake, the preview and scripts all start from."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from ..causes import Cause, Notice, commonest, severest
from ..causes.turret import AllShotsMiss
from ..core.actor import Outcome
from ..core.dressing import Dressing
from ..core.events import EventKind, SimEvent
from ..core.notes import FirstRotation
from ..core.output import LOCATION, ROTATION, Output
from ..core.state import SimState
from ..core.time_map import Clock
from ..core.track import Track
from ..node import Posable, object_of
from ..tolerances import INSTANT
from ..work import Work, paced
from .runner import Runner
from .schedule import movers

# Among events of one moment, a cause goes before its effect.
_RANK = {EventKind.SPOT: 1, EventKind.FIRE: 2, EventKind.DESTROY: 3}
_FRAME_DIGITS = 4  # Events whose frames agree in this many decimals are of one moment.


@dataclass(eq=False)
class SimResult:
    state: SimState
    partners: dict[str, set[str]]
    """For each object, those that are baked and cleared along with it."""
    outcomes: dict[str, Outcome]
    outputs: dict[Posable, Output] = field(default_factory=dict)
    """What is to be keyed, by node, up to any destruction."""
    tracks: dict[Posable, Track] = field(default_factory=dict)
    """The poses in those."""
    events: list[SimEvent] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)
    lifespans: dict[str, tuple[float, float]] = field(default_factory=dict)
    """The frames on which objects appear and vanish, for those that do either."""
    dressings: dict[str, Dressing] = field(default_factory=dict)
    """By object, for those that have a trail or an effect."""
    inputs: dict[str, list[object]] = field(default_factory=dict)
    """By actor, all else in the file that its bake is made from."""
    clips: dict[str, tuple[object, ...]] = field(default_factory=dict)
    """By actor, what tells its choice of clips from another."""
    copied: dict[str, list[object]] = field(default_factory=dict)
    """By actor, what its shots and effects copy. Each version of Blender has other settings for that."""

    @property
    def clock(self) -> Clock:
        return self.state.clock

    @property
    def meters(self) -> float:
        return self.state.scene.meters

    def owner(self, name: str) -> str:
        """The turret or the salvo that a shot is of, and for anything else itself."""
        return self.outcomes[name].actor.owner if name in self.outcomes else name

    def model(self, name: str) -> str:
        """What a shot is a copy of, and for anything else itself."""
        return self.outcomes[name].actor.model if name in self.outcomes else name

    def is_model(self, name: str) -> bool:
        """Whether an actor only stands for the shots of its salvo."""
        return not self.outcomes[name].outputs

    def some(self, most: int, owners: Iterable[str]) -> Iterator[Outcome]:
        """The outcomes, but of the shots of each of some `owners` at most so many, evenly picked."""
        left_out: set[str] = set()
        for shots in (self.outcomes[name].shots for name in owners if len(self.outcomes[name].shots) > most):
            left_out.update(shot.name for shot in shots)
            left_out -= {shots[row].name for row in np.linspace(0, len(shots) - 1, most, dtype=int)}
        return (outcome for name, outcome in self.outcomes.items() if name not in left_out)

    def warn(self, *notices: Notice) -> None:
        self.warnings[:] = dict.fromkeys([*self.warnings, *notices])


def conclude(state: SimState, runner: Runner, chosen: Collection[str]) -> Work[SimResult]:
    """The result for some actors, and for all that they depend on or damage."""
    outcomes = state.outcomes | dict(sorted(runner.shots.items()))
    for name in state.fates.unlaunched:
        del outcomes[name]
    partners, names, queue = _partners(state, runner, outcomes), set(chosen), list(chosen)
    yield None
    while queue:
        queue += (more := partners[queue.pop()] - names)
        names |= more
    result = SimResult(
        state,
        {name: partners[name] - {name} for name in sorted(names)},
        {name: outcome for name, outcome in outcomes.items() if outcome.actor.owner in names},
    )
    if state.fates.deaths:
        yield from state.settle(
            [each.attachment.node for each in result.outcomes.values() if each.attachment]
        )
    yield from paced(partial(_add_outcome, result), result.outcomes.values())
    for name in sorted(name for name in state.fates.deaths if result.owner(name) in names):
        _add_death(result, name)
    result.events.sort(
        key=lambda e: (round(state.clock.frame(e.time), _FRAME_DIGITS), _RANK.get(e.kind, 0), e.object)
    )
    yield None
    result.warn(*_warnings(result), *_futile(result))
    return result


def _partners(state: SimState, runner: Runner, outcomes: dict[str, Outcome]) -> dict[str, set[str]]:
    partners: dict[str, set[str]] = defaultdict(set)
    touched: dict[str, set[str | None]] = defaultdict(set)
    for outcome in outcomes.values():
        touched[outcome.actor.owner].update([event.other for event in outcome.events])

    def owner(name: str) -> str:
        return state.actors[name].owner if name in state.actors else name

    for name, others in touched.items():
        actor = state.actors[name]
        goals = (
            goal
            for each in (actor, *actor.needs.projectiles)
            for goal in (*each.goals(), *each.planet_names())
        )
        nodes = filter(None, (*actor.carriers(), *goals, *others))
        found = (movers(actor, state.hierarchy, nodes) & state.actors.keys()) | (
            state.fates.deaths.keys() & others
        )
        partners[name].update(map(owner, found))
    for bone, name in state.hierarchy.bone_actors.items():  # One bake of a rig holds all that is keyed on it.
        for bearer in state.hierarchy.lineage(rig := object_of(bone)) if name in outcomes else ():
            is_baked = bearer == rig or bearer in state.actors or bearer in state.fates.deaths
            if is_baked and rig in state.hierarchy.parts(bearer):
                partners[name].add(bearer)
                partners[bearer].add(name)
    for victim in state.fates.deaths:  # How it vanishes bears on the keys of the actors that hang from it.
        for name in state.hierarchy.held_by(victim) & outcomes.keys() - {victim}:
            partners[name].add(victim)
            partners[victim].add(name)
    for damage in runner.damage():
        if damage.victim in state.fates.deaths:
            dealer, victim = outcomes[damage.dealer].actor.owner, owner(damage.victim)
            partners[dealer].add(victim)
            partners[victim].add(dealer)
    return partners


def _add_outcome(result: SimResult, outcome: Outcome) -> None:
    """Adds what an actor does, up to its destruction."""
    clock, fates, poses = result.clock, result.state.fates, result.state.view.poses
    name, attachment = outcome.actor.name, outcome.attachment
    death, remains, ends = fates.death(name), outcome.actor.remains, result.state.stops(name)
    may_differ = fates.deaths or result.state.hierarchy.followers
    for node, output in outcome.outputs.items():
        if node == name and attachment and may_differ:  # What it rides may have gone another way since.
            output = attachment.renewed(result.state.scene.colliders).ride(output, poses, clock)
        output = output.cut(ends)
        if node == name and (first := outcome.get(FirstRotation)):
            output = output.turned_at_once(first.rotation)
        result.outputs[node] = output
        if ROTATION in output.values:
            result.tracks[node] = Track.of(
                output, poses.locations(node, output), LOCATION not in output.values
            )
    result.events += [event for event in outcome.events if event.time <= death + INSTANT]
    is_gone = (name in fates.deaths and not remains) or fates.is_lost_with_parent(name)
    until = min(outcome.vanishes, death if is_gone else np.inf)
    if attachment and attachment.time <= until:  # It goes when what it sticks in goes.
        until = min(until, fates.last_seen(attachment.node))
    if outcome.shows > -np.inf or until < np.inf:
        result.lifespans[name] = clock.frame(outcome.shows), clock.frame(until)


def _add_death(result: SimResult, name: str) -> None:
    state = result.state
    damage = state.fates.deaths[name]
    point = state.view.target(name, on_surface=False).path.at(np.array([damage.time]))[0]
    frame = state.clock.frame(damage.time)
    result.events.append(SimEvent(EventKind.DESTROY, damage.time, name, damage.dealer, point))
    if not (name in state.actors and state.actors[name].remains):
        result.lifespans.setdefault(name, (-np.inf, frame))


def _warnings(result: SimResult) -> Iterator[Notice]:
    """Those of shots are said once for all that have one model."""
    alike: dict[tuple[str, type], list[Cause]] = defaultdict(list)
    for outcome in result.outcomes.values():
        for notice in outcome.warnings:
            if outcome.actor.spawn:
                alike[notice.subject, type(notice.cause)].append(notice.cause)
            else:
                yield notice
    yield from (Notice(model, severest(causes)) for (model, _), causes in alike.items())


def _futile(result: SimResult) -> Iterator[Notice]:
    """Warnings for turrets whose shots all miss, with the commonest cause."""
    misses: dict[str, list[Cause]] = defaultdict(list)
    for event in result.events:
        if event.kind is EventKind.MISS and event.cause:
            misses[result.owner(event.object)].append(event.cause)
    for name, causes in misses.items():
        if len(causes) == len(shots := result.outcomes[name].shots) > 1 and shots[0].is_fired:
            yield Notice(name, AllShotsMiss(shots[0].model, commonest(causes)))
