"""The finished account of a simulation."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from statistics import mode

import numpy as np

from ..core.actor import Outcome
from ..core.state import SimState
from ..core.track import Event, Track, cause
from ..errors import Notice
from ..tolerances import INSTANT
from .runner import Runner
from .schedule import movers

_RANK = {"SPOT": 1, "FIRE": 2, "DESTROY": 3}  # Among events of one moment, a cause goes before its effect.


@dataclass(eq=False)
class Result:
    """`tracks` by object name, `events` in time order, and `warnings`. The other fields are not public."""

    tracks: dict[str, Track] = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)
    outcomes: dict[str, Outcome] = field(default_factory=dict, repr=False)
    lifespans: dict[str, tuple[float, float]] = field(default_factory=dict, repr=False)
    """The frames on which objects appear and vanish, for those that do either."""
    partners: dict[str, set[str]] = field(default_factory=dict, repr=False)
    """For each object, those that are baked and cleared along with it."""
    arena: SimState | None = field(default=None, repr=False)

    def owner(self, name: str) -> str:
        """The turret that fired a shot, and for anything else itself."""
        return self.outcomes[name].actor.owner if name in self.outcomes else name

    def warn(self, *notices: Notice) -> None:
        self.warnings[:] = dict.fromkeys([*self.warnings, *notices])


def _partners(arena: SimState, play: Runner, outcomes: dict[str, Outcome]) -> dict[str, set[str]]:
    partners: dict[str, set[str]] = defaultdict(set)
    for outcome in outcomes.values():
        actor = outcome.actor
        touched = [event.other for event in outcome.events if event.other]
        nodes = filter(None, (actor.owner, *actor.goals(), actor.planet, *touched))
        partners[actor.owner] |= movers(actor, arena.hierarchy, nodes) & arena.actors.keys()
        partners[actor.owner] |= set(touched) & arena.deaths.keys()
    for blow in play.blows():
        if blow.victim in arena.deaths:
            dealer = outcomes[blow.dealer].actor.owner
            partners[dealer].add(blow.victim)
            partners[blow.victim].add(dealer)
    return partners


def conclude(arena: SimState, play: Runner, chosen: Collection[str]) -> Result:
    """The result for some actors, and for all that they depend on or damage."""
    clock, outcomes = arena.clock, arena.outcomes | dict(sorted(play.shots.items()))
    partners, names, queue = _partners(arena, play, outcomes), set(chosen), list(chosen)
    while queue:
        queue += (more := partners[queue.pop()] - names)
        names |= more
    result = Result(partners={name: partners[name] - {name} for name in sorted(names)}, arena=arena)
    result.outcomes = {name: outcome for name, outcome in outcomes.items() if outcome.actor.owner in names}

    for name, outcome in result.outcomes.items():
        death, attachment = arena.death(name) if arena.deaths else np.inf, outcome.attachment
        for mover, track in outcome.tracks.items():
            track = attachment.ride(track, arena.poses, clock) if attachment and arena.deaths else track
            result.tracks[mover] = track.cut(death * clock.fps)
        result.events += [event for event in outcome.events if event.frame <= (death + INSTANT) * clock.fps]
        since = max(outcome.actor.start, outcome.appears) if outcome.actor.hides else -np.inf
        until = min(outcome.vanishes, arena.deaths[name].time if name in arena.deaths else np.inf)
        if attachment and attachment.time <= until:  # It goes when what it sticks in goes.
            until = min(until, arena.lifespan(attachment.node)[1])
        if since > -np.inf or until < np.inf:
            result.lifespans[name] = since, until
    for name in sorted(names & arena.deaths.keys()):
        blow = arena.deaths[name]
        point = arena.target(name, arena.poses, collider=False).path.at(np.array([blow.time]))[0]
        result.events.append(Event("DESTROY", clock.frame(blow.time), name, blow.dealer, point))
        result.lifespans.setdefault(name, (-np.inf, blow.time))
    result.lifespans = {
        name: (clock.frame(since), clock.frame(until)) for name, (since, until) in result.lifespans.items()
    }
    result.events.sort(key=lambda event: (round(event.frame, 4), _RANK.get(event.kind, 0), event.object))
    result.warn(*(notice for outcome in result.outcomes.values() for notice in outcome.warnings))
    result.warn(*_futile(result))
    return result


def _futile(result: Result) -> Iterator[Notice]:
    """Warnings for turrets whose shots all miss, with the commonest reason."""
    misses: dict[str, list[str]] = defaultdict(list)
    for event in result.events:
        if event.kind == "MISS" and event.reason:
            misses[result.owner(event.object)].append(cause(event))
    for name, reasons in misses.items():
        if len(reasons) == len(result.outcomes[name].shots) > 1:
            turret = result.outcomes[name]
            yield turret.actor.notice(
                f"misses with every shot of {turret.shots[0].model}: {mode(reasons)}", "ammo"
            )
