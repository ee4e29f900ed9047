"""The paths that the tails of bodies take, along which their trails lie."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..core.actor import AnyActor
from ..core.dressing import Trail
from ..core.output import THRUST, Output
from ..numeric.quaternions import rotate, scale_shear
from ..numeric.spline import interpolate
from ..numeric.vectors import Array, dot
from .result import SimResult

TICKS = 4  # How many samples of a path a bake stores for each frame.


class TrailSource(NamedTuple):
    """The trail of one object or of all its shots, by the settings of a `model`."""

    owner: str
    model: str
    trail: Trail
    actors: Sequence[AnyActor]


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
    for name in sorted(result.partners.keys() & result.outcomes.keys()) if result.dressings else ():
        outcome = result.outcomes[name]
        actors = outcome.shots if outcome.actor.needs.projectiles else [outcome.actor]
        if actors := [actor for actor in actors if actor.name in result.tracks]:
            for model in name, actors[0].model:
                if (dressing := result.dressings.get(model)) and dressing.trail:
                    yield TrailSource(name, model, dressing.trail, actors)
                    break


def tails(result: SimResult, actors: Sequence[AnyActor]) -> Tails:
    """Takes actors that share a model. A trail ends at a hit, even if its body sticks and rides on."""
    state = result.state
    tracks = [result.tracks[actor.name] for actor in actors]
    paths = np.repeat(np.arange(len(tracks)), [len(track.key_frames) for track in tracks])
    starts = np.array([actor.start_pose(state.view)[0] for actor in actors])
    offsets = scale_shear(starts) @ _tail(actors[0], result)
    points = np.concatenate([track.key_locations for track in tracks])
    points += rotate(np.concatenate([track.key_rotations for track in tracks]), offsets[paths])
    has_motor = actors[0].law.has_motor
    if THRUST in result.outputs[actors[0].name].values:
        outputs = (result.outputs[actor.name] for actor in actors)
        thrust = np.concatenate([*map(_thrust, outputs, (track.key_frames for track in tracks))])
    else:
        thrust = np.full(len(paths), float(has_motor))
    since, last = np.array([(track.key_frames[0], track.key_frames[-1]) for track in tracks]).T
    ends = [min(result.outcomes[actor.name].ends, state.fates.death(actor.name)) for actor in actors]
    until = np.clip([*map(state.clock.frame, ends)], since, last)
    frames = np.concatenate([track.key_frames for track in tracks])
    return Tails(paths, frames, points, thrust, has_motor, since, until)


def _thrust(output: Output, frames: Array) -> Array:
    return output.values[THRUST][output.frames.searchsorted(frames, "right") - 1, 0]


def _tail(actor: AnyActor, result: SimResult) -> Array:
    """Returns the middle of the back of a model's box, in that model's space."""
    view = result.state.view
    middle, half_size = view.shapes.box(actor.model, view.hierarchy.parts(actor.model), actor.start)
    return middle - actor.nose * dot(half_size, np.abs(actor.nose))
