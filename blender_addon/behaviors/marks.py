"""The settings of a route's marks, and how a route's collection becomes a missile's."""

import math
from itertools import pairwise
from typing import NamedTuple

import bpy

from ..motion.core.time_map import Clock
from ..motion.errors import PlaybakeError
from ..motion.flight.course import Mark
from ..motion.limits import check_limit
from ..scene.records import plain, record
from . import flights, props
from .references import References
from .shared import SharedSettings


class MarkSettings(bpy.types.PropertyGroup):
    frame: props.whole("Frame", "Frame on which the route gets here, or 0 for whenever is smoothest", 0)
    use_facing: props.switch(
        "Use Facing", "Pass along this object's Y axis, or for a walker stop and turn to it"
    )
    roll: props.angle("Roll", "Angle that a missile rolls about its nose on the way here", 0, -3600, 3600)
    wait: props.seconds("Wait", "Time for which a walker stands here", 0, 10)
    use_jump: props.switch("Jump", "Have a walker get here from the last mark by one jump")
    speed: props.speed("Speed", "Speed of a walker on its way here, or 0 for its own", 0)
    clip: props.pointer(
        "Clip", "Action that a walker plays once as it arrives, and waits for", bpy.types.Action
    )
    look_at: props.pointer(
        "Look At", "What a walker looks at on its way here, and while it waits", bpy.types.Object
    )

    def directs_walker(self) -> bool:
        return any(
            (self.frame, self.wait, self.use_facing, self.use_jump, self.speed, self.clip, self.look_at)
        )


def settings_of(obj: bpy.types.Object) -> MarkSettings | None:
    """An object's as a mark, or `None` if it has none yet."""
    return getattr(record(obj), "mark", None)


def rows(obj: bpy.types.Object, is_walked: bool, is_flown: bool) -> list[str]:
    shown = {
        "mark.frame": True,
        "mark.use_facing": obj.type != "CURVE",
        "mark.roll": is_flown,
        "mark.wait": is_walked,
        "mark.use_jump": is_walked,
        "mark.speed": is_walked,
        "mark.clip": is_walked,
        "mark.look_at": is_walked,
    }
    return [path for path, applies in shown.items() if applies]


class Span(NamedTuple):
    """The frames that a flight's marks are measured against. It steers once it `lights`."""

    starts: float
    lights: float
    hits: float


def route(
    collection: bpy.types.Collection | None, span: Span, shared: SharedSettings, references: References
) -> tuple[Mark, ...]:
    names = references.members(collection, "Route", shared, nested=True)
    check_limit("marks", len(names), "", "choose a collection that holds only its marks as its Route")
    marks, frames, targets = [], {}, shared.aimed_at()
    clock = references.clock
    starts, hits = clock.time(span.starts), clock.time(span.hits)
    for name in names:
        if (obj := references.index.objects[name]) in targets:
            continue
        frame, faces = (mark.frame, mark.use_facing) if (mark := settings_of(obj)) else (0, False)
        if shared.number and frame <= span.lights:  # A cue's route may begin with marks that are past.
            frame = 0
        is_curve = obj.type == "CURVE"
        made = Mark(name, None, faces and not is_curve, is_curve, roll=plain(mark.roll) if mark else 0.0)
        if frame:
            seconds = due(name, frame, clock) - starts
            made = (
                made._replace(seconds=seconds)
                if math.isinf(hits)
                else made._replace(fraction=seconds / (hits - starts))
            )
        marks.append(made)
        if frame:
            frames[name] = frame
    _check_frames(frames, span)
    return tuple(marks)


def due(name: str, frame: int, clock: Clock) -> float:
    """Returns the time of a mark's Frame."""
    return flights.due(frame, f"is to pass {name}", "mark's Frame", clock)


def check_order(frames: dict[str, int]) -> None:
    for (first, early), (second, late) in pairwise(frames.items()):
        if late <= early:
            raise PlaybakeError(
                f"is to pass {first} on frame {early} and then {second} on frame {late}: "
                "change a Frame, or rename them, since marks go in name order"
            )


def _check_frames(frames: dict[str, int], span: Span) -> None:
    check_order(frames)
    for name, frame in frames.items():
        if not span.lights < frame < span.hits:
            begins = "lights" if span.lights > span.starts else "starts"
            if math.isinf(span.hits):
                raise PlaybakeError(
                    f"is to pass {name} on frame {frame}, but {begins} on frame {span.lights:g}: "
                    "set the mark's Frame after that, or to 0"
                )
            raise PlaybakeError(
                f"is to pass {name} on frame {frame}, but {begins} on frame {span.lights:g} and hits on "
                f"frame {span.hits:g}: set the mark's Frame between those, or to 0"
            )
