"""Works out when each cue fires, from the outcomes so far.

A firing changes what happens after it, and so perhaps other firings. All are applied at once all the same,
and then checked: the earliest that has changed is final, and so is all before it. A crowd that reacts to one
blast thus takes one more round, and not one for each walker.
"""

from collections.abc import Iterator, Sequence
from random import Random
from typing import NamedTuple

import numpy as np

from ..causes import Cause, Notice
from ..causes import cue as causes
from ..causes.cue import Signal
from ..core.actor import Cue
from ..core.cues import WRECK, Firing, When
from ..core.notes import Handover
from ..numeric.vectors import length
from ..tolerances import INSTANT
from ..work import Work
from .conditions import EventIndex, Occurrence
from .state import SimState
from .timelines import Timeline, cue_of, in_force

_SAME_POINT = 1e-4
# A Near cue can disturb the very approach that fired it, so its firing is kept within these margins.
_LEEWAY = 1.02  # The source may now come only within this many times the Distance.
_LAG = 1 / 30  # The source may now come near this many seconds earlier.


class Proposal(NamedTuple):
    firings: dict[str, tuple[Firing, ...]]
    """The new firings of each object whose firings differ."""
    time: float
    """The time of the first difference."""


def on_frames(state: SimState) -> Work[dict[str, tuple[Firing, ...]]]:
    """Returns the firings that are known before anything has run: those on frames, up to any other cue."""
    found = {}
    for name, timeline in state.timelines.items():
        if not timeline.first.spawn:
            found[name] = Listener(timeline, EventIndex(state), state).firings(-np.inf, by_frame_only=True)
        yield None
    return found


def propose(state: SimState, settled: float) -> Work[Proposal]:
    """Returns how the firings after a time should change."""
    index = EventIndex(state)
    changed = {}
    added = removed = np.inf
    for name, timeline in state.timelines.items():
        old = timeline.firings
        new = Listener(timeline, index, state).firings(settled)
        same = next(
            (n for n, pair in enumerate(zip(old, new, strict=False)) if pair[0] is not pair[1]),
            min(len(old), len(new)),
        )
        if same < max(len(old), len(new)):
            changed[name] = new
            added = min([added, *(firing.time for firing in new[same:])])
            removed = min([removed, *(firing.time for firing in old[same:])])
        yield None
    if removed < added:
        # A round that makes no firing final adds none either, so the rounds are sure to end.
        for name, new in changed.items():
            changed[name] = tuple(
                new for new, old in zip(new, state.timelines[name].firings, strict=False) if new is old
            )
        return Proposal(changed, removed - 2 * INSTANT)
    return Proposal(changed, added)


def never_fired(timelines: Sequence[Timeline], index: EventIndex, state: SimState) -> Iterator[Notice]:
    """Yields a warning for each cue that fires for none of some objects or shots that share their cues."""
    fired = {firing.cue for timeline in timelines for firing in timeline.firings}
    furthest = max(timelines, key=lambda timeline: len(timeline.firings))
    for cue in furthest.first.cues:
        if cue.number != WRECK and cue.number not in fired:
            yield Notice(furthest.first.model, Listener(furthest, index, state).why_not(cue), cue.number)


class Listener:
    """One object or shot that waits for its cues."""

    def __init__(self, timeline: Timeline, index: EventIndex, state: SimState) -> None:
        self._timeline = timeline
        self._actor = timeline.first
        self._index = index
        self._state = state
        self._death = state.fates.death(self._actor.name)

    def firings(self, settled: float, by_frame_only: bool = False) -> tuple[Firing, ...]:
        """Returns all the object's firings. Those that have not changed are the very ones that it had."""
        old = self._timeline.firings
        fired = [firing for firing in old if firing.time <= settled + INSTANT]
        while True:
            cues = (
                cue for cue in self._listening(fired) if not by_frame_only or cue.condition.when is When.FRAME
            )
            if not (chances := [firing for cue in cues if (firing := self._next_firing(cue, fired))]):
                return tuple(fired)
            # Of one instant, the user's cues go in their order, and On Destroy goes last.
            firing = min(chances, key=lambda each: (each.time, each.cue == WRECK, each.cue))
            is_kept = len(fired) < len(old) and all(new is was for new, was in zip(fired, old, strict=False))
            if is_kept and _is_alike(old[len(fired)], firing):
                fired.append(old[len(fired)])
            else:
                fired.append(
                    firing._replace(time=max(firing.time, settled, *(each.time for each in fired[-1:])))
                )

    def _listening(self, fired: Sequence[Firing]) -> Iterator[Cue]:
        last = max((firing.cue for firing in fired), default=0)
        for cue in self._actor.cues:
            if cue.number == WRECK:
                if not is_wrecked(self._timeline, fired):
                    yield cue
            elif cue.number == max(last, 0) + 1 or (cue.number > last and cue.condition.use_any_time):
                yield cue

    def _since(self, cue: Cue, fired: Sequence[Firing]) -> float:
        """Returns the time from which a cue listens."""
        above = [firing.time for firing in fired if 0 < firing.cue < cue.number]
        return self._actor.start if cue.condition.use_any_time or not above else above[-1]

    def _next_firing(self, cue: Cue, fired: Sequence[Firing]) -> Firing | None:
        firing = self._heard(cue, fired)
        is_in_time = (
            firing and firing.time <= min(self._state.clock.end, self._deadline(cue, fired)) + INSTANT
        )
        if not (firing and is_in_time):
            return None
        is_aimed = cue.repeats and cue.phase and cue.phase.target and cue.phase.law.can_be_fired
        outcome = self._timeline.before(fired) if is_aimed else None
        return firing._replace(relaunches=bool(outcome and outcome.ends <= firing.time + INSTANT))

    def _heard(self, cue: Cue, fired: Sequence[Firing]) -> Firing | None:
        """Returns the firing that a cue's condition calls for, whether or not the object is there by then."""
        condition = cue.condition
        actor = self._actor
        since = self._since(cue, fired)
        if cue.number == WRECK:
            return self._wrecking()
        if condition.when is When.FRAME:
            # A shot that leaves after the frame takes the cue at once.
            time = max(condition.time, actor.start)
            found = Firing(cue.number, time, time) if time >= since - INSTANT else None
        else:
            occurrence = (
                self._approach(cue, since) if condition.when is When.NEAR else self._event(cue, since, fired)
            )
            found = occurrence and Firing(cue.number, occurrence.time, *occurrence)
        if not (found and condition.reaction_time):
            return found
        share = (
            Random(f"{actor.seed} {actor.name} {cue.number}").uniform(-1, 1) * condition.reaction_variation
        )
        return found._replace(time=found.time + condition.reaction_time * (1 + share))

    def _wrecking(self) -> Firing | None:
        """Returns the firing of On Destroy, with the point of the fatal blow. A part goes with its whole."""
        if not (blow := self._state.fates.deaths.get(self._actor.name)):
            return None
        strikes = self._index.events(self._actor.name, Signal.STRUCK)
        point = next((each.point for each in strikes if abs(each.time - blow.time) < INSTANT), None)
        return Firing(WRECK, blow.time, blow.time, None, point)

    def _unused_events(self, cue: Cue, since: float, fired: Sequence[Firing]) -> list[Occurrence]:
        """Returns the events that a cue can hear. One that has fired a cue above is used up."""
        signal = cue.condition.signal
        used = {
            (firing.heard, firing.other)
            for firing in fired
            if firing.cue != WRECK and cue_of(self._actor, firing.cue).condition.signal is signal
        }
        events = self._index.events(cue.condition.source or self._actor.name, signal)
        return [event for event in events if event.time >= since - INSTANT and event[:2] not in used]

    def _distances(self, events: Sequence[Occurrence]) -> list[float]:
        if not events:
            return []
        places = self._index.places(self._actor.name, np.array([event.time for event in events]))
        return length(places - [event.point for event in events]).tolist()

    def _event(self, cue: Cue, since: float, fired: Sequence[Firing]) -> Occurrence | None:
        events = self._unused_events(cue, since, fired)
        if distance := cue.condition.distance:
            events = [
                event for event, gap in zip(events, self._distances(events), strict=True) if gap <= distance
            ]
        return events[0] if events else None

    def _approach(self, cue: Cue, since: float) -> Occurrence | None:
        name = self._actor.name
        source, distance = cue.condition.source, cue.condition.distance
        found = self._index.approach(name, source, distance, since)
        old = next((firing for firing in self._timeline.firings if firing.cue == cue.number), None)
        if (
            old
            and old.point is not None
            and old.heard >= since
            and not (found and found.time < old.heard - _LAG)
        ):
            nearly = self._index.approach(name, source, distance * _LEEWAY, since)
            if nearly and nearly.time <= old.heard + INSTANT:
                return Occurrence(old.heard, old.other, old.point)
        return found

    def _deadline(self, cue: Cue, fired: Sequence[Firing]) -> float:
        """Returns the time after which the object is gone, or beyond any cue's reach."""
        if cue.condition.is_own_destruction:
            return np.inf
        # A wreck of On Destroy's making still has effects. One that a cue has made also takes further cues.
        lives_on = is_wrecked(self._timeline, [each for each in fired if each.cue != WRECK or not cue.phase])
        until = np.inf if lives_on else self._death
        outcome = self._timeline.before(fired)
        if outcome and cue.phase:
            handover = outcome.get(Handover)
            until = min(
                until, outcome.vanishes, self._state.clock.time(float(handover.frame)) if handover else np.inf
            )
        return until

    def why_not(self, cue: Cue) -> Cause:
        """Returns why a cue has not fired."""
        view = self._state.view
        clock = view.clock
        condition = cue.condition
        fired = self._timeline.firings
        if below := next((firing.cue for firing in fired if firing.cue > cue.number), 0):
            return causes.CueSkipped(below)
        if cue not in self._listening(fired):
            return causes.CueWaits(cue.number - 1)
        since = self._since(cue, fired)
        if firing := self._heard(cue, fired):
            if (gone := self._deadline(cue, fired)) < min(firing.time, clock.end):
                return causes.ObjectGone(round(clock.frame(max(gone, clock.begin))))
            return causes.AfterSceneEnd(clock.last)
        if condition.when is When.FRAME:
            return causes.FramePassed(round(clock.frame(since)))
        if condition.when is When.NEAR:
            gap = self._index.least_distance(self._actor.name, condition.source, since)
        else:
            gap = min(self._distances(self._unused_events(cue, since, fired)), default=np.inf)
        source = condition.source or self._actor.model
        if gap < np.inf:
            return causes.TooFarAway(value=view.round_up(gap), source=source)
        return (
            causes.NeverNear(source)
            if condition.when is When.NEAR
            else causes.NoSuchEvent(source, condition.signal)
        )


def is_wrecked(timeline: Timeline, fired: Sequence[Firing]) -> bool:
    """Returns whether a cue has given an object something to do once it is destroyed."""
    cues = (cue_of(timeline.first, firing.cue) for firing in in_force(timeline.first, fired))
    return any(cue.condition.is_own_destruction for cue in cues)


def _is_alike(old: Firing, new: Firing) -> bool:
    if (old.cue, old.other, old.relaunches) != (new.cue, new.other, new.relaunches):
        return False
    if abs(old.time - new.time) > INSTANT:
        return False
    return old.point is None or new.point is None or bool(length(old.point - new.point) < _SAME_POINT)
