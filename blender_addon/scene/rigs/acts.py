"""Works out the acts of a simulation's rigs. A crowd's rigs are alike, so one study serves them all."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple, TypeVar

import numpy as np

from ...motion.acting.direction import Direction
from ...motion.acting.gait import ClipRole
from ...motion.acting.head import find_head
from ...motion.acting.legs import LegFinder, Legs, named_feet
from ...motion.acting.performer import Anatomy, Performer
from ...motion.acting.skeleton import Pose, Skeleton, Study, Trait
from ...motion.causes import Cause, Notice, Setting
from ...motion.causes.acting import NoLegs, NoRig, OtherBones
from ...motion.core.performance import Act, Performance
from ...motion.core.poses import Poses
from ...motion.core.time_map import Clock
from ...motion.errors import Unfit
from ...motion.numeric.quaternions import basis
from ...motion.numeric.vectors import IDENTITY, Array, compose, inverse, transform_vector
from ...motion.run.state import SimState
from ...motion.work import Work
from ..acting.fitting import Fitting
from ..acting.repertoire import Repertoire
from ..survey.index import SceneIndex
from .clip_poses import ClipPoses, Request
from .skeletons import build_of, read_skeleton, study

T = TypeVar("T")


class _Posed(NamedTuple):
    """A rig's pose by its clips, and the performance that it was worked out for."""

    performance: Performance
    pose: Pose


class ActMaker:
    """Keeps what it has read of each rig for the length of one simulation."""

    def __init__(self, index: SceneIndex, clock: Clock, cycles: Mapping[str, Repertoire]) -> None:
        self._index = index
        self._cycles = cycles
        self._clips = ClipPoses(index, clock)
        self._skeleton = cache(lambda rig: read_skeleton(index.objects[rig]))
        self._studies: dict[Hashable, Study] = {}
        self._legs = cache(partial(_found_or_cause, _find_legs))
        self._head = cache(partial(_found_or_cause, find_head))
        self._posed: dict[str, _Posed] = {}

    def acts(self, state: SimState, performances: Mapping[str, Performance]) -> Work[dict[str, Act]]:
        """Returns the acts of some walkers, as the simulation stands."""
        planets = (
            each
            for name in performances
            for phase in state.actors[name].phases
            for each in phase.planet_names()
        )
        passed = state.view.travelers - state.hierarchy.all_parts(planets)
        world = yield from state.view.unturned.without(passed).load()
        acts = {}
        performers = {}
        warnings = {}
        requests = {}
        for name, performance in performances.items():
            direction = Direction(state, name, performance)
            repertoire = self._cycles.get(name)
            if not (direction.walks and performance.output):
                continue
            if not (repertoire and repertoire.rig in self._index.rigs):
                looks = direction.first(lambda acting: acting.seen)
                notices = (Notice(name, NoRig()),) if looks else ()
                acts[name] = Act(direction.hits(performance.act.hits), warnings=notices)
                continue
            anatomy, warnings[name] = self._anatomy(direction, repertoire, state.view.poses)
            performers[name] = performer = Performer(
                state, direction, performance, repertoire.rig, anatomy, world
            )
            clips = performance._replace(act=performer.act, death=np.inf)
            if performer.bones and not (name in self._posed and clips.same_as(self._posed[name].performance)):
                bones = anatomy.skeleton.with_ancestors(performer.bones)
                requests[name] = Request(
                    repertoire, clips, direction.frames, anatomy.skeleton, bones, _solved(anatomy)
                )
            yield None
        poses = yield from self._clips.poses(list(requests.values()))
        self._posed |= {
            name: _Posed(each.performance, poses[each.repertoire.rig]) for name, each in requests.items()
        }
        for name, performer in performers.items():
            pose = self._posed[name].pose if performer.bones else {}
            act = performer.finished(pose, self._index.scene.frame_start)
            acts[name] = replace(act, warnings=(*warnings[name], *act.warnings))
            yield None
        return acts

    def _anatomy(
        self, direction: Direction, repertoire: Repertoire, poses: Poses
    ) -> tuple[Anatomy, list[Notice]]:
        """Returns as much of a rig's anatomy as its direction needs, and why any of that is missing."""
        actor = direction.walks[0].actor
        skeleton = self._skeleton(repertoire.rig)
        start = np.array([actor.start])
        (walker,), (rig,) = (poses.rest(name).at(start) for name in (direction.name, repertoire.rig))
        local = IDENTITY if direction.name == repertoire.rig else compose(inverse(rig), walker)
        axes = basis(transform_vector(local, actor.nose), transform_vector(local, actor.top))
        cycles = (
            each.fittings.get(role)
            for each in repertoire.gaits.values()
            for role in (ClipRole.WALK, ClipRole.RUN)
        )
        walk = next(filter(None, cycles), None)
        studied = partial(self._study, direction.name, repertoire.rig, skeleton, axes, walk)
        legs = head = None
        warnings: list[Notice] = []
        planting = direction.first(lambda acting: acting.plants)
        if walk and (planting or direction.first(lambda acting: acting.flinches)):
            feet, cue = _named(direction, Setting.FEET, warnings)
            legs = self._legs(studied(), feet) or NoLegs(walk.clip.action.name)
            if isinstance(legs, Cause) and planting:
                warnings.append(Notice(direction.name, legs, cue))
        if direction.first(lambda acting: acting.seen):
            bone, cue = _named(direction, Setting.HEAD_BONE, warnings)
            if isinstance(head := self._head(studied(), bone), Cause):
                warnings.append(Notice(direction.name, head, cue))
        return Anatomy(skeleton, axes, _unless_cause(legs), _unless_cause(head)), warnings

    def _study(self, walker: str, rig: str, skeleton: Skeleton, axes: Array, walk: Fitting | None) -> Study:
        walk = walk and walk._replace(rests=())
        key = skeleton.kind, axes.round(4).tobytes(), walk, build_of(self._index, walker, rig)
        if key not in self._studies:
            self._studies[key] = study(self._index, rig, skeleton, axes, walk)
        return self._studies[key]


def _named(direction: Direction, setting: Setting, warnings: list[Notice]) -> tuple[str, int]:
    """Returns the first bones that any phase names in a setting, and its cue. Other names get a warning."""
    named = [(text, walk.actor.cue) for walk in direction.walks if (text := getattr(walk.acting, setting))]
    others = (cue for text, cue in named if text != named[0][0])
    warnings += [Notice(direction.name, OtherBones(named[0][0]), cue) for cue in others]
    return named[0] if named else ("", direction.walks[0].actor.cue)


def _find_legs(studied: Study, feet: str) -> Legs | None:
    named = named_feet(studied.skeleton, feet)
    return LegFinder(studied).find(named) if studied.shown else None


def _found_or_cause(find: Callable[[Study, str], T], studied: Study, names: str) -> T | Cause:
    try:
        return find(studied, names)
    except Unfit as unfit:
        return unfit.cause


def _unless_cause(found: T | Cause | None) -> T | None:
    return None if isinstance(found, Cause) else found


def _solved(anatomy: Anatomy) -> frozenset[int]:
    """Returns the bones of the legs that IK bends toward feet that are no children of theirs."""
    skeleton = anatomy.skeleton
    legs = anatomy.legs.legs if anatomy.legs else ()
    loose = (leg for leg in legs if leg.foot is not None and leg.foot not in skeleton.families[leg.upper[0]])
    chains = [leg.upper + leg.lower for leg in loose]
    return frozenset(
        bone for chain in chains if all(skeleton.has(each, Trait.SOLVED) for each in chain) for bone in chain
    )
