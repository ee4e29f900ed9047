"""The finished account of a simulation, which the bake, the preview and scripts all start from."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

import numpy as np

from ..causes import AllShotsMiss, Cause, Notice, commonest
from ..core.actor import Outcome
from ..core.events import EventKind, SimEvent
from ..core.output import LOCATION, ROTATION, Output
from ..core.state import SimState
from ..core.track import Track
from ..tolerances import INSTANT
from .runner import Runner
from .schedule import movers

# Among events of one moment, a cause goes before its effect.
_RANK = {EventKind.SPOT: 1, EventKind.FIRE: 2, EventKind.DESTROY: 3}
_FRAME_DIGITS = 4  # Events that agree in so many decimals of their frame are of one moment.


@dataclass(eq=False)
class SimResult:
    state: SimState
    partners: dict[str, set[str]]
    """For each object, those that are baked and cleared along with it."""
    outcomes: dict[str, Outcome]
    outputs: dict[str, Output] = field(default_factory=dict)
    """What is to be keyed, by node, up to any destruction."""
    tracks: dict[str, Track] = field(default_factory=dict)
    """The poses in those, by object."""
    events: list[SimEvent] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)
    lifespans: dict[str, tuple[float, float]] = field(default_factory=dict)
    """The frames on which objects appear and vanish, for those that do either."""

    def owner(self, name: str) -> str:
        """The turret that fired a shot, and for anything else itself."""
        return self.outcomes[name].actor.owner if name in self.outcomes else name

    def warn(self, *notices: Notice) -> None:
        self.warnings[:] = dict.fromkeys([*self.warnings, *notices])


def conclude(state: SimState, runner: Runner, chosen: Collection[str]) -> SimResult:
    """The result for some actors, and for all that they depend on or damage."""
    outcomes = state.outcomes | dict(sorted(runner.shots.items()))
    partners, names, queue = _partners(state, runner, outcomes), set(chosen), list(chosen)
    while queue:
        queue += (more := partners[queue.pop()] - names)
        names |= more
    result = SimResult(
        state,
        {name: partners[name] - {name} for name in sorted(names)},
        {name: outcome for name, outcome in outcomes.items() if outcome.actor.owner in names},
    )
    for outcome in result.outcomes.values():
        _add_outcome(result, outcome)
    for name in sorted(names & state.fates.deaths.keys()):
        _add_death(result, name)
    result.events.sort(key=lambda e: (round(e.frame, _FRAME_DIGITS), _RANK.get(e.kind, 0), e.object))
    result.warn(*(notice for outcome in result.outcomes.values() for notice in outcome.warnings))
    result.warn(*_futile(result))
    return result


def _partners(state: SimState, runner: Runner, outcomes: dict[str, Outcome]) -> dict[str, set[str]]:
    partners: dict[str, set[str]] = defaultdict(set)
    for outcome in outcomes.values():
        actor = outcome.actor
        touched = [event.other for event in outcome.events if event.other]
        nodes = filter(None, (actor.owner, *actor.goals(), actor.planet, *touched))
        partners[actor.owner] |= movers(actor, state.hierarchy, nodes) & state.actors.keys()
        partners[actor.owner] |= set(touched) & state.fates.deaths.keys()
    for damage in runner.damage():
        if damage.victim in state.fates.deaths:
            dealer = outcomes[damage.dealer].actor.owner
            partners[dealer].add(damage.victim)
            partners[damage.victim].add(dealer)
    return partners


def _add_outcome(result: SimResult, outcome: Outcome) -> None:
    """Adds what an actor does, up to its destruction."""
    clock, fates, poses = result.state.clock, result.state.fates, result.state.view.poses
    name, attachment = outcome.actor.name, outcome.attachment
    death = fates.death(name)
    for node, output in outcome.outputs.items():
        if node == name and attachment and fates.deaths:  # What it rides may have gone another way since.
            output = attachment.ride(output, poses, clock)
        result.outputs[node] = output = output.cut(death * clock.fps)
        if ROTATION in output.values:
            result.tracks[node] = Track.of(
                output, poses.locations(node, output), LOCATION not in output.values
            )
    result.events += [event for event in outcome.events if event.frame <= (death + INSTANT) * clock.fps]
    until = min(outcome.vanishes, fates.deaths[name].time if name in fates.deaths else np.inf)
    if attachment and attachment.time <= until:  # It goes when what it sticks in goes.
        until = min(until, fates.lifespan(attachment.node)[1])
    if outcome.shows > -np.inf or until < np.inf:
        result.lifespans[name] = clock.frame(outcome.shows), clock.frame(until)


def _add_death(result: SimResult, name: str) -> None:
    state = result.state
    damage = state.fates.deaths[name]
    point = state.view.target(name, on_surface=False).path.at(np.array([damage.time]))[0]
    frame = state.clock.frame(damage.time)
    result.events.append(SimEvent(EventKind.DESTROY, frame, name, damage.dealer, point))
    result.lifespans.setdefault(name, (-np.inf, frame))


def _futile(result: SimResult) -> Iterator[Notice]:
    """Warnings for turrets whose shots all miss, with the commonest cause."""
    misses: dict[str, list[Cause]] = defaultdict(list)
    for event in result.events:
        if event.kind is EventKind.MISS and event.cause:
            misses[result.owner(event.object)].append(event.cause)
    for name, causes in misses.items():
        if len(causes) == len(shots := result.outcomes[name].shots) > 1:
            yield Notice(name, AllShotsMiss(shots[0].model, commonest(causes)))
