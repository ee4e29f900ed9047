"""Adds a mark to a missile's or a walker's route, where its path is now."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, pairwise
from typing import Any, NamedTuple, cast

import bpy
import numpy as np
from mathutils import Vector

from ... import simulation
from ...behaviors.references import natural, shortened
from ...behaviors.settings import ObjectSettings, acting, chosen, directed
from ...motion.core.actor import Outcome
from ...motion.core.events import EventKind
from ...motion.core.notes import Waypoints
from ...motion.core.time_map import Clock
from ...motion.errors import PlaybakeError
from ...motion.finishing.result import SimResult
from ...motion.flight.salvo import Shot
from ...motion.flight.settings import OnHit
from ...motion.limits import check_limit
from ...motion.node import object_of
from ...motion.numeric.quaternions import AXES, rotate
from ...motion.run.timelines import PhaseOutcomes
from ...motion.work import Work
from ...scene.read.checks import check_editable
from ...scene.read.reader import Reader
from ...scene.transaction import Transaction
from .. import preview
from ..forecast import Forecast
from .base import select_only
from .jobs import Sliced

_ROOM = 0.5  # Frames that a new mark must be from the launch, the hit and the other marks.
_ACROSS = 40  # So many marks would span the path.
_NUMBERS = sorted(range(1000), key=lambda n: (n == 0, n % 10 > 0, n % 5 > 0))  # Round ones leave most room.


class _Gap(NamedTuple):
    """The frames between two marks, which go by name. The launch and the hit have none."""

    before: str
    since: float
    until: float
    after: str


def _flier(context: Any) -> ObjectSettings | None:
    """The settings of the active object if that can have a route, or else of one whose route it is in."""
    if (shared := chosen(obj := context.object)) and shared.group().takes_marks():
        return shared
    every = filter(None, map(directed, context.scene.objects if obj else ()))
    phases: Any = (phase for each in every for phase in (acting(each.id_data), *each.in_cues()) if phase)
    routes = ((each, each.marks()) for each in phases)
    return next((each for each, route in routes if route and obj.name in route.all_objects), None)


def _phase(outcome: Outcome, shared: ObjectSettings) -> Outcome:
    """The part of an outcome that some settings bring about, whether they are the object's or a cue's."""
    for stage in outcome.get(PhaseOutcomes) or [outcome]:
        for phase in stage.actor.with_sequels:
            if phase.cue == shared.number:
                return replace(
                    stage, actor=phase, events=[event for event in stage.events if event.cue == phase.cue]
                )
    raise PlaybakeError(
        f"Cue {shared.number} of {shared.id_data.name} never fires, or changes nothing: mend that first"
    )


class PLAYBAKE_OT_add_mark(Sliced):
    """Put a mark on the active missile's or walker's path, at the playhead or else after its last mark"""

    bl_idname = "playbake.add_mark"
    bl_label = "Add Mark"
    verb = "Finding the path"
    noun = "Add Mark"

    @classmethod
    def lacks(cls, context: Any) -> str:
        return "" if context.object else "Select a timed missile or a walker first"

    def work(self, context: Any, is_interactive: bool) -> Work[SimResult]:
        if not (shared := _flier(context)):
            raise PlaybakeError(
                f"{context.object.name} is neither a timed or cruising missile nor a walker, "
                "nor one of their marks"
            )
        check_editable(obj := shared.id_data)
        if (route := shared.marks()) and (route.library or route.override_library):
            raise PlaybakeError(f"{obj.name} has the Route {route.name}, which is linked: choose another")
        if not route and (unused := getattr(shared.group(), "route", None)):
            raise PlaybakeError(f"{obj.name} does not follow its Route, {unused.name}: set Control to Route")
        if shared.flies():
            return _unstopped_flight(shared, context.scene)
        # A script's edits may not all have been reported, so it cannot go by the preview.
        forecast = preview.forecast(context.scene) if is_interactive else Forecast()
        return forecast.simulate(context.scene, preview.view_layer_of(context.scene), obj.name_full)

    def conclude(self, context: Any, result: SimResult) -> None:
        shared = _flier(context)
        assert shared
        obj = shared.id_data
        outcome = result.outcomes[obj.name_full]
        if shared.flies():  # A salvo is led by its first shot.
            outcome = result.outcomes[outcome.shots[0].name] if outcome.shots else outcome
        outcome = _phase(outcome, shared)
        if shared.flies() and not ((outcome.actor.target or not shared.group().aims()) and outcome.outputs):
            raise PlaybakeError(f"{obj.name_full} has no way to put a mark on: choose a Target first")
        gaps = list((_gaps if shared.flies() else _legs)(outcome, clock := result.clock))
        check_limit("marks", len(gaps), obj.name, "take one out of its Route first")
        frame, gap, named = _moment(context, shared, gaps, clock.frame(outcome.actor.start), clock.last)
        track, name = result.tracks[outcome.actor.name], _name_within(gap, f"{shortened(obj.name)} Mark")
        (early, here, late), (_, turn, _) = track.at(frame + np.array([-_ROOM, 0, _ROOM]))
        if np.allclose(early, late) and not (gap.after or shared.flies()):  # It stands at its end.
            late = here = here + rotate(turn, AXES[shared.forward_axis]) * cast(Any, shared.group()).speed / 2

        mark: Any = bpy.data.objects.new(name, None)
        mark.location = here.tolist()
        way = Vector((late - early).tolist())
        mark.rotation_euler = (way if way.length else Vector((0, 1, 0))).to_track_quat("Y", "Z").to_euler()
        mark.empty_display_type = "CIRCLE"
        mark.empty_display_size = np.ptp(track.key_locations, axis=0).max() / _ACROSS or 1
        mark.playbake.mark.frame = named
        (route := _own_route(shared, context.scene)).objects.link(mark)
        if not shared.marks():  # A walker that had no route goes on to its target.
            if shared.group().aims() and shared.target:
                route.objects.link(shared.target)
            shared.group().control = "ROUTE"  # type: ignore[attr-defined]
        select_only(context, [mark])


def _moment(
    context: Any, shared: ObjectSettings, gaps: list[_Gap], start: float, end: float
) -> tuple[float, _Gap, int]:
    """Returns the frame and the gap that a new mark is put in, and the Frame that it gets, or 0.

    It goes at the playhead. If there is no room there, it goes after the active mark, or else after the last.
    """
    # The frames of a shot that was made real are those of its salvo's first.
    own_span = start, gaps[-1].until
    named_span = shared.route_frames[:] if any(shared.route_frames) else own_span
    named = round(np.interp(context.scene.frame_current, own_span, named_span))
    playhead = np.interp(named, named_span, own_span)
    ends_at_target = shared.flies() or gaps[-1].after == (shared.target and shared.target.name_full)
    last_mark = gaps[-1].before if ends_at_target else gaps[-1].after
    if shared.marks() and not shared.flies():  # A walker can go on from its last mark.
        gaps = [*gaps, _Gap(gaps[-1].after, gaps[-1].until, end, "")] if gaps[-1].after else gaps
        playhead = named = context.scene.frame_current
    following = (gap for name in (context.object.name, last_mark) for gap in gaps if gap.before == name)
    frame, gap = _place(gaps, [playhead, *((gap.since + gap.until) / 2 for gap in following)])
    return frame, gap, named if frame == playhead else 0


def _own_route(shared: ObjectSettings, scene: bpy.types.Scene) -> Any:
    """Its route, in the scene. A shot that was made real stops sharing that of the others."""
    old, top = shared.marks(), scene.collection
    route = old
    if not route or (any(shared.route_frames) and route.users > 1 + (route in top.children_recursive)):
        route = bpy.data.collections.new(f"{shared.id_data.name} Route")
        for mark in old.all_objects if old else ():
            route.objects.link(mark)
        shared.group().route = route  # type: ignore[attr-defined]
    if route not in top.children_recursive:
        top.children.link(route)
    return route


def _unstopped_flight(shared: ObjectSettings, scene: bpy.types.Scene) -> Work[SimResult]:
    """Simulates a missile, or the first shots of its salvo, as if nothing stopped it."""
    name = shared.id_data.name_full
    with Transaction(trial=True) as transaction:
        if (route := shared.marks()) and not route.all_objects:  # An empty route would be refused.
            transaction.set(shared.group(), "route", None)
        transaction.set(shared.group(), "on_hit", OnHit.PASS.name)
        transaction.set(shared.salvo, "count", min(shared.salvo.count, 2))
        index = yield from simulation.indexing(scene)
        if name in index.ammo:
            raise PlaybakeError(f"{name} is ammo, and has no path of its own: put any object in its Route")
        return (yield from simulation.run(index, [name], Reader())).result


def _legs(outcome: Outcome, clock: Clock) -> Iterator[_Gap]:
    """A walker's, up to its last goal or the scene's end."""
    goals, since, before = outcome.actor.goals(), clock.frame(outcome.actor.start), ""
    arrivals = {e.other: clock.frame(e.time) for e in reversed(outcome.events) if e.kind is EventKind.ARRIVE}
    for goal in (object_of(node) for node in goals or [""]):
        yield _Gap(before, since, until := arrivals.get(goal, clock.last), goal)
        if goal not in arrivals:
            return
        since, before = until, goal


def _gaps(outcome: Outcome, clock: Clock) -> Iterator[_Gap]:
    actor = cast(Shot, outcome.actor)
    arrival = actor.settings.arrival(actor.start)
    ends = actor.start + actor.settings.drop_time(), clock.end if np.isnan(arrival) else arrival
    passed = groupby(outcome.get(Waypoints) or (), lambda waypoint: waypoint.mark)
    marks = [(mark, [clock.frame(waypoint.time) for waypoint in waypoints]) for mark, waypoints in passed]
    stops = ("", [clock.frame(ends[0])]), *marks, ("", [clock.frame(ends[1])])
    for (before, earlier), (after, later) in pairwise(stops):
        yield _Gap(before, earlier[-1], later[0], after)


def _place(gaps: list[_Gap], frames: list[float]) -> tuple[float, _Gap]:
    """The first of some frames that has room, or else the middle of the longest gap."""
    for frame in frames:
        for gap in gaps:
            if gap.since + _ROOM <= frame <= gap.until - _ROOM:
                return frame, gap
    longest = max(gaps, key=lambda gap: gap.until - gap.since)
    return (longest.since + longest.until) / 2, longest


def _name_within(gap: _Gap, stem: str) -> str:
    """A free name that sorts between those of two marks."""
    for name in (f"{start} {number:03}" for start in (stem, gap.before, "0", "!") for number in _NUMBERS):
        is_ordered = natural(gap.before) < natural(name) and (
            not gap.after or natural(name) < natural(gap.after)
        )
        if is_ordered and name not in bpy.data.objects and name[0] != " ":
            return name
    raise PlaybakeError(f"No name sorts between {gap.before} and {gap.after}: rename one of them")


CLASSES = (PLAYBAKE_OT_add_mark,)
