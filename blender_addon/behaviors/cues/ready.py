"""The common cues, ready made."""

from collections.abc import Callable
from typing import Any, NamedTuple

import bpy

from ...motion.causes.cue import Signal
from ...motion.core.cues import When
from .. import walker
from .settings import FALL, KEEP, RIDE

_BLAST = 10.0  # The distance within which a blast sends walkers running.
_STARTLED = 0.3  # Seconds that a person takes to react.


class ReadyCue(NamedTuple):
    label: str
    description: str
    icon: str
    number: int
    set_up: Callable[[Any, bpy.types.Object | None], None]
    """Takes a new cue, and the other object that it is to be about, if one is known."""
    is_timed: bool = True


def _change_target(cue: Any, other: bpy.types.Object | None) -> None:
    cue.target, cue.subtarget = other, ""
    if group := cue.group():
        group.aim()


def _flee(cue: Any, other: bpy.types.Object | None) -> None:
    cue.when, cue.event, cue.source, cue.distance = When.EVENT.name, Signal.HIT.name, other, _BLAST
    cue.reaction_time, cue.reaction_variation = _STARTLED, 0.6
    cue.kind, cue.target, cue.subtarget = walker.BEHAVIOR.kind, None, ""
    cue.walker.panic()


def _fall(cue: Any, _other: bpy.types.Object | None) -> None:
    cue.when, cue.event, cue.kind = When.EVENT.name, Signal.STRUCK.name, FALL


def _pick_up(cue: Any, other: bpy.types.Object | None) -> None:
    cue.kind, cue.target, cue.subtarget, cue.trail_time = RIDE, other, "", 0


def _effect(cue: Any, _other: bpy.types.Object | None) -> None:
    cue.kind = KEEP


READY = {
    "TARGET": ReadyCue(
        "Change Target", "From this frame on, aim at or go to another object", "TRACKER", 1, _change_target
    ),
    "FLEE": ReadyCue(
        "Flee from a Blast", "Run from where a shot hits near it", "FORCE_FORCE", 2, _flee, False
    ),
    "FALL": ReadyCue(
        "Fall When Hit", "Fall and tumble once something hits it", "RIGID_BODY", 3, _fall, False
    ),
    "PICK_UP": ReadyCue(
        "Get Picked Up", "From this frame on, be carried by another object", "CON_CHILDOF", 4, _pick_up
    ),
    "EFFECT": ReadyCue(
        "Effect on This Frame", "Show an effect on this frame, and carry on", "SHADERFX", 5, _effect
    ),
}
