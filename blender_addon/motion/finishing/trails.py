"""The paths that the tails of bodies take, along which their trails lie."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..core.actor import AnyActor
from ..core.cues import WRECK, PhaseKey
from ..core.dressing import Dressing, Trail
from ..core.output import THRUST
from ..numeric.quaternions import from_matrix, rotate, scale_shear
from ..numeric.spline import interpolate
from ..numeric.vectors import Array, dot
from ..run.timelines import phases_of
from .result import SimResult
from .track import Track

TICKS = 4  # How many samples of a path a bake stores for each frame.
_BARE = Dressing()


class Span(NamedTuple):
    """The time in which one actor leaves one trail."""

    actor: AnyActor
    since: float
    until: float


class TrailSource(NamedTuple):
    """A trail of one object or of all its shots, by the settings of a `model` or of one of its cues."""

    owner: str
    model: str
    cue: int
    trail: Trail
    spans: Sequence[Span]

    @property
    def is_smoke(self) -> bool:
        """Whether it is a wreck's, which rises, and has no flame."""
        return self.cue == WRECK


@dataclass(frozen=True, eq=False)
class Tails:
    """The keys of several paths in one table."""

    paths: Array
    """The number of the path that each key belongs to."""
    frames: Array
    points: Array
    thrust: Array
    has_motor: bool
    since: Array
    until: Array
    """Each path leaves a trail from the frame `since` to the frame `until`."""

    def at(self, paths: Array, frames: Array) -> tuple[Array, Array]:
        """Returns points and thrusts. Each frame must lie between its path's first and last keys."""
        lap = np.ptp(self.frames) + 1  # Laid end to end, all the paths are one table to look up.
        wanted = frames + paths * lap
        keyed = self.frames + self.paths * lap
        return interpolate(wanted, keyed, self.points), self.thrust[keyed.searchsorted(wanted, "right") - 1]


def trail_sources(result: SimResult) -> Iterator[TrailSource]:
    """A turret's own trail goes to its shots, in place of their ammo's."""
    for name in sorted(result.partners.keys() & result.outcomes.keys()) if result.is_dressed else ():
        outcome = result.outcomes[name]
        own = result.dressings.get(name, _BARE).trail
        found: dict[tuple[str, int, Trail], list[Span]] = defaultdict(list)
        for shot in (shot for shot in outcome.shots if shot.name in result.tracks):
            model = name if own else shot.model
            for cue, trail, span in _spans(shot, result.dressings.get(model, _BARE).trail, result):
                found[shot.model if cue else model, cue, trail].append(span)
        if not (result.is_model(name) or outcome.actor.law.afterward):
            first = own if outcome.actor.law.travels else None
            for cue, trail, span in _spans(outcome.actor, first, result):
                found[name, cue, trail].append(span)
        yield from (TrailSource(name, *key, spans) for key, spans in found.items())


def _spans(actor: AnyActor, first: Trail | None, result: SimResult) -> Iterator[tuple[int, Trail, Span]]:
    """Yields an actor's trails with their cues. A trail ends at a hit, even if its body rides on."""
    state = result.state
    outcome = result.outcomes[actor.name]
    death = state.fates.death(actor.name)
    changes = [(actor.start, 0, first)]
    timeline = state.timelines.get(actor.name)
    for firing in timeline.firings if timeline and result.cue_dressings else ():
        trail = result.cue_dressings.get(PhaseKey(actor.model, firing.cue), _BARE).trail
        if firing.cue != WRECK and trail != changes[-1][2]:
            changes.append((firing.time, firing.cue, trail))
    is_wreck = actor.name in state.fates.wrecks
    ends = state.clock.end if timeline and not phases_of(outcome)[-1].law.can_be_fired else outcome.ends
    if not (is_wreck and changes[-1][0] >= death):
        ends = min(ends, death)
    for (since, cue, trail), until in zip(
        changes, [*(change[0] for change in changes[1:]), ends], strict=True
    ):
        if trail and (since < until or not timeline):
            yield cue, trail, Span(actor, since, min(until, outcome.vanishes))
    if is_wreck and (smoke := result.cue_dressings.get(PhaseKey(actor.model, WRECK))) and smoke.trail:
        yield WRECK, smoke.trail, Span(actor, death, min(state.clock.end, outcome.vanishes))


def tails(result: SimResult, source: TrailSource, spans: Sequence[Span]) -> Tails:
    """Takes some of a source's spans."""
    state = result.state
    actors = [span.actor for span in spans]
    tracks = [_track(span, result) for span in spans]
    paths = np.repeat(np.arange(len(tracks)), [len(track.key_frames) for track in tracks])
    starts = np.array([actor.start_pose(state.view)[0] for actor in actors])
    offsets = scale_shear(starts) @ _tail(actors[0], result, source.is_smoke)
    points = np.concatenate([track.key_locations for track in tracks])
    points += rotate(np.concatenate([track.key_rotations for track in tracks]), offsets[paths])
    frames = np.concatenate([track.key_frames for track in tracks])
    if source.is_smoke:
        thrust = np.zeros(len(paths))
    elif actors[0].cues or THRUST in result.outputs[actors[0].name].values:
        thrust = np.concatenate([_thrust(*each, result) for each in zip(actors, tracks, strict=True)])
    else:
        thrust = np.full(len(paths), float(actors[0].law.has_motor))
    first, last = np.array([(track.key_frames[0], track.key_frames[-1]) for track in tracks]).T
    since, until = np.clip(
        [
            [state.clock.frame(span.since) for span in spans],
            [state.clock.frame(span.until) for span in spans],
        ],
        first,
        last,
    )
    has_motor = not source.is_smoke and all(
        phase.law.has_motor for phase in actors[0].phases if phase.cue == source.cue
    )
    return Tails(
        paths, frames, points, thrust, has_motor and (not source.cue or bool(thrust.any())), since, until
    )


def _track(span: Span, result: SimResult) -> Track:
    """Returns a track that covers a span, in which an actor with cues may be hand-animated."""
    actor = span.actor
    track = result.tracks.get(actor.name)
    if track and not actor.cues:
        return track
    clock = result.clock
    frames = np.union1d(clock.frame(span.since), clock.whole_frames(span.since, span.until))
    if track and actor.spawn:
        return Track(frames, *track.at(frames))
    matrices = result.state.view.poses.at(actor.name, clock.time(frames))
    locations, rotations = matrices[..., 3], from_matrix(matrices)
    if track and not track.turns_only:
        is_keyed = frames >= track.key_frames[0]
        locations[is_keyed], rotations[is_keyed] = track.at(frames[is_keyed])
    return Track(frames, locations, rotations)


def _thrust(actor: AnyActor, track: Track, result: SimResult) -> Array:
    output = result.outputs.get(actor.name)
    if output and THRUST in output.values:
        return output.values[THRUST][
            np.maximum(output.frames.searchsorted(track.key_frames, "right") - 1, 0), 0
        ]
    phases = phases_of(result.outcomes[actor.name])
    starts = result.clock.frames(np.array([phase.start for phase in phases]))
    motors = np.array([phase.law.has_motor for phase in phases], float)
    return motors[np.maximum(starts.searchsorted(track.key_frames, "right") - 1, 0)]


def _tail(actor: AnyActor, result: SimResult, is_middle: bool) -> Array:
    """Returns the middle of the back of a model's box, or that of the whole box, in that model's space."""
    view = result.state.view
    middle, half_size = view.shapes.box(actor.model, view.hierarchy.parts(actor.model), actor.start)
    return middle if is_middle else middle - actor.nose * dot(half_size, np.abs(actor.nose))
