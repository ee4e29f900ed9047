"""Works out one rig's act: its stride, its feet, its head and its flinches."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..causes import Notice
from ..causes.acting import OutOfReach
from ..collision.world import CollisionFilter, World
from ..core.gravity import Gravity
from ..core.output import DISTANCE, LOCATION, ROTATION, Output
from ..core.performance import SIGHT, Act, Performance
from ..numeric.quaternions import scale_shear, to_matrix
from ..numeric.vectors import (
    UP,
    Array,
    affine,
    compose,
    dot,
    inverse,
    length,
    normalize,
    smoothstep,
    transform_point,
    transform_vector,
)
from ..run.state import SimState
from ..tolerances import TINY
from . import layer
from .contacts import STANDING, Travel
from .direction import Direction
from .feet import BodySpace
from .footholds import Terrain
from .gait import leaps
from .gaze import look
from .grades import GroundTrack, survey
from .head import Head
from .legs import Legs
from .planting import Heights, plant
from .skeleton import Pose, Skeleton

_ONSET = 0.25  # Seconds in which feet find the ground, if the walker is seen before its start.
_LIFTED = 0.05  # A body that polish raises by this fraction of a leg takes its feet along.


class Anatomy(NamedTuple):
    """What is known of a rig. `axes` are the walker's right, nose and top in the rig's space, as columns."""

    skeleton: Skeleton
    axes: Array
    legs: Legs | None
    head: Head | None


class Performer:
    """`act` is what decides how the clips play. Once their pose is known, `finished` adds to that."""

    def __init__(
        self,
        state: SimState,
        direction: Direction,
        performance: Performance,
        rig: str,
        anatomy: Anatomy,
        world: World,
    ) -> None:
        self.direction = direction
        self.anatomy = anatomy
        self._state = state
        self._actor = actor = direction.walks[0].actor
        assert performance.output
        self._walk = performance.output
        times = direction.times
        self._ups = self._find_ups()
        self._body = BodySpace.of(self._rig_matrices(rig), anatomy.axes, self._ups)
        planets = state.hierarchy.all_parts(
            name for walk in direction.walks for name in walk.actor.planet_names()
        )
        ignored = actor.ignore.union(state.view.travelers, *(walk.actor.ignore for walk in direction.walks))
        self._terrain = Terrain(world, world.masks([CollisionFilter(ignored, planets)]))
        self._distances = self._walk.at(DISTANCE, direction.frames)[:, 0]
        self._plants = direction.plants() & bool(anatomy.legs)

        self._size = 1.0
        if legs := anatomy.legs:
            leg, rest = legs.legs[0], anatomy.skeleton.rest
            span = rest[leg.upper[0], :, 3] - transform_point(rest[leg.last], leg.ankle)
            self._size = float(length(transform_vector(self._body.space, span)))
        self._is_aloft = np.zeros(len(times), bool)
        unscaled = state.clock.to_unscaled(direction.frames)
        for leaves, lands in leaps(self._walk, state.clock):
            self._is_aloft |= (leaves < unscaled) & (unscaled < lands)
        self._planned = self._walk.at(LOCATION, direction.frames)
        self._glide = np.zeros(len(times))
        strides = None
        if legs and self._plants.any():
            self._glide, values = survey(self._track(legs), self._terrain, self._size)
            strides = Output(direction.frames, values) if values else None
        hits = direction.hits(performance.act.hits)
        self.act = Act(hits, self._walking_bones(hits), strides)

    def _rig_matrices(self, rig: str) -> Array:
        """Returns the rig's matrices with any scale that the user has keyed, which the laws do not see."""
        poses = self._state.view.poses
        name, times = self.direction.name, self.direction.times
        if name in poses.actual or not poses.rest(name).moves:
            return poses.at(rig, times)
        keyed = poses.rest(name).at(times)
        turned = to_matrix(self._walk.at(ROTATION, self.direction.frames)) @ scale_shear(keyed)
        walker = affine(turned, self._walk.at(LOCATION, self.direction.frames))
        return walker if rig == name else compose(walker, compose(inverse(keyed), poses.rest(rig).at(times)))

    def _find_ups(self) -> Array:
        times = self.direction.times
        places = self._walk.at(LOCATION, self.direction.frames)
        walks = self.direction.walks
        rows = np.array([walk.until for walk in walks[:-1]]).searchsorted(times)
        gravity = Gravity([walk.actor for walk in walks], self._state.view).take(rows)
        if not gravity.is_irregular.any():
            return gravity.ups(places, times)
        # Among planets of any shape, a walker rounds its turns in its own way, and its top is the best guide.
        return normalize(
            transform_vector(self._state.view.poses.at(self._actor.name, times), self._actor.top)
        )

    def _walking_bones(self, hits: tuple[float, ...]) -> tuple[str, ...]:
        """Returns the bones that carry the walker, if it is under way at any hit."""
        skeleton, _, legs, _ = self.anatomy
        covered = (np.interp(np.add(hits, lapse), self.direction.times, self._distances) for lapse in (0, 1))
        if not (legs and (np.abs(np.subtract(*covered)) > STANDING * self._size).any()):
            return ()
        moving = (bone for leg in legs.legs for each in leg.bones for bone in skeleton.families[each])
        return tuple(skeleton.names[bone] for bone in sorted({*moving, *skeleton.with_ancestors(legs.bones)}))

    def _track(self, legs: Legs) -> GroundTrack:
        body, ups = self._body, self._ups
        floor = transform_point(body.space, legs.legs[0].sole[0]) * UP
        rises = dot(np.diff(self._planned, axis=0), ups[1:] + ups[:-1]) / 2
        return GroundTrack(
            self.direction.times,
            transform_point(body.matrices, floor),
            body.matrices[..., 1],
            ups,
            np.append(0, rises),
            self._distances,
            self._plants & ~self._is_aloft,
        )

    @property
    def bones(self) -> set[int]:
        """The bones whose pose `finished` needs, beside their parents'."""
        _, _, legs, head = self.anatomy
        return {*(legs.bones if legs and self._plants.any() else ()), *(head.chain if head else ())}

    def finished(self, pose: Pose, opens: float) -> Act:
        """Returns the whole act, given the clips' pose in the rig's space. The scene `opens` on a frame."""
        skeleton, _, legs, head = self.anatomy
        body = self._body
        direction = self.direction
        times = direction.times
        pose = {bone: compose(body.space, matrices) for bone, matrices in pose.items()}
        act = self.act
        moves: dict[int, layer.RigidMove] = {}
        if legs and self._plants.any():
            is_seen = direction.frames[0] > opens and not self._actor.hides
            shown = smoothstep((times - times[0]) / _ONSET) if is_seen else np.ones(len(times))
            offsets = dot(self._state.view.poses.at(direction.name, times)[..., 3] - self._planned, self._ups)
            if direction.name not in self._state.view.poses.actual:
                offsets[:] = 0
            speeds = np.gradient(self._distances) / np.maximum(np.gradient(times), TINY)
            gears = np.where(np.abs(speeds) > STANDING * self._size, np.sign(speeds), 0)
            travel = Travel(times, gears, ~self._plants | self._is_aloft | (offsets > _LIFTED * self._size))
            moves, footprints, unreached = plant(
                legs,
                pose,
                body,
                travel,
                Heights(self._glide * body.units, offsets * body.units),
                shown,
                self._terrain,
            )
            late = (
                Notice(direction.name, OutOfReach(bone, int(direction.frames[row])))
                for row, bone in sorted(unreached)[:1]
            )
            act = replace(act, footprints=np.concatenate(footprints), warnings=tuple(late))
        if head:
            eyes = transform_point(body.matrices, transform_point(pose[head.chain[-1]], head.eyes))
            points = direction.sights(eyes, self._ups)
            turns, eyes = look(skeleton, head, pose, moves, transform_point(body.inverses, points), times)
            moves = moves | turns
            sights = np.hstack([transform_point(body.matrices, eyes), points])
            act = replace(act, sights=Output(direction.frames, {SIGHT: sights}))
        values = layer.channels(skeleton, pose, body.space, moves)
        return replace(act, layer=Output(direction.frames, values)) if values else act
