"""Joins the phase that a cue begins to those before it, whatever their laws.

Laws key different nodes, paths and frames. So both sides are first completed to meet at the cue.
"""

from dataclasses import replace

import numpy as np

from ..core.actor import AnyActor, Outcome
from ..core.notes import Handover
from ..core.output import ANIMATED, DISTANCE, LOCATION, ROTATION, THRUST, Output
from ..core.view import View
from ..node import Posable
from ..numeric.quaternions import REVERSE, continuous, from_matrix, multiply, rotate
from ..numeric.vectors import Array, smoothstep
from ..tolerances import INSTANT
from .chain import LastPhase, join

_SWING = 0.3  # Seconds in which a body swings round to how its new law would have it face at once.
_SUDDEN = np.cos(np.radians(8) / 2)  # A turn of more than this between two keys is such a swing.


def hand_over(earlier: Outcome, before: AnyActor, later: Outcome, view: View) -> Outcome:
    """Returns `earlier`, whose last phase is `before`, up to the start of a later phase, and then that."""
    if last := later.get(LastPhase):  # The later law has gone on to a phase of its own, such as a ride.
        unjoined = replace(hand_over(earlier, before, last.earlier, view), next_phase=last.actor)
        later = replace(later, notes={**later.notes, LastPhase: LastPhase(last.actor, unjoined)})
    phase = later.actor
    frame = view.clock.frame(phase.start)
    earlier = _interrupted(earlier, before, phase.start)
    heads = {node: _until(output, frame) for node, output in earlier.outputs.items()}
    tails = {
        node: _from(node, output, heads.get(node), phase, view) for node, output in later.outputs.items()
    }
    body = tails.get(phase.name)
    for node, head in heads.items():
        if body and node != phase.name and node not in tails:
            tails[node] = _carried(head, body)
        if node in tails:
            heads[node], tails[node] = _alike(node, head, tails[node], (before, phase), view)
    return join(replace(earlier, outputs=heads), phase, replace(later, outputs=tails), view.clock)


def _interrupted(outcome: Outcome, last: AnyActor, time: float) -> Outcome:
    """Returns an outcome without what it says of the future that a cue has taken from it."""
    is_cut = outcome.ends > time + INSTANT and not last.law.takes_cues
    warnings = [w for w in outcome.warnings if not is_cut or w.cue != last.cue or w.cause.outlasts_cue]
    outputs = {
        node: replace(
            output, values={path: keyed for path, keyed in output.values.items() if path != ANIMATED}
        )
        for node, output in outcome.outputs.items()
    }
    notes = {kind: note for kind, note in outcome.notes.items() if kind is not Handover}
    return replace(outcome, outputs=outputs, warnings=warnings, facts=[], notes=notes)


def _until(output: Output, frame: float) -> Output:
    """Returns an output that ends with a key on a frame. One that ends sooner is held until then."""
    keys = output.frames
    frames = np.concatenate([keys[keys < frame], np.arange(np.floor(keys[-1]) + 1, frame), [frame]])
    values = {path: output.at(path, frames) for path in output.values}
    if THRUST in values:
        values[THRUST] = np.floor(values[THRUST])
    aloft = tuple((leaves, min(lands, frame)) for leaves, lands in output.aloft if leaves < frame)
    return Output(frames, values, output.axes, aloft)


def _from(node: Posable, output: Output, head: Output | None, phase: AnyActor, view: View) -> Output:
    """Returns a later output that begins on the cue's frame, in the pose that its node has there."""
    assert phase.state
    frame = view.clock.frame(phase.start)
    if node == phase.name:
        pose = {LOCATION: phase.state.location[None], ROTATION: phase.state.rotation[None]}
    else:
        matrices = view.poses.at(node, np.array([phase.start]))
        pose = {LOCATION: matrices[..., 3], ROTATION: from_matrix(matrices)}
    rest = output.after(frame)
    values = {
        path: np.concatenate([pose.get(path, keyed[:1]), rest.values[path]])
        for path, keyed in output.values.items()
    }
    frames = np.append(frame, rest.frames)
    values[ROTATION] = continuous(values[ROTATION])
    if phase.law.can_be_fired:
        values[ROTATION] = _eased(values[ROTATION], view.clock.time(frames) - phase.start)
    if DISTANCE in values:
        values[DISTANCE][0] = 0
        values[DISTANCE] += head.values[DISTANCE][-1] if head and DISTANCE in head.values else 0
    return replace(output, frames=frames, values=values)


def _eased(rotations: Array, seconds: Array) -> Array:
    """Returns rotations in which a sudden first turn, as of a nose onto the velocity, is spread over time."""
    if len(rotations) < 3:
        return rotations
    step = multiply(rotations[2], rotations[1] * REVERSE)
    jump = multiply(rotations[0], rotations[1] * REVERSE)
    if abs(jump[0]) > _SUDDEN or np.arccos(min(abs(jump[0]), 1)) < 3 * np.arccos(min(abs(step[0]), 1)):
        return rotations
    jump *= np.copysign(1, jump[0])
    left = 1 - smoothstep(seconds[1:] / min(_SWING, seconds[-1]))
    half_angles = np.arccos(jump[0]) * left[:, None]
    offsets = np.hstack([np.cos(half_angles), np.sin(half_angles) * jump[1:] / np.linalg.norm(jump[1:])])
    return np.vstack([rotations[:1], multiply(offsets, rotations[1:])])


def _carried(head: Output, body: Output) -> Output:
    """Returns the output of a part that no law poses any more, so that it goes along with its body."""
    turns = multiply(body.values[ROTATION], body.values[ROTATION][0] * REVERSE)
    values = {ROTATION: multiply(turns, head.values[ROTATION][-1])}
    if LOCATION in head.values and LOCATION in body.values:
        origins = body.values[LOCATION]
        values[LOCATION] = origins + rotate(turns, head.values[LOCATION][-1] - origins[0])
    return Output(body.frames, values)


def _alike(
    node: Posable, head: Output, tail: Output, phases: tuple[AnyActor, AnyActor], view: View
) -> tuple[Output, Output]:
    """Returns two outputs of one node, each with any path of the other's that it cannot simply hold."""
    early, late = dict(head.values), dict(tail.values)
    if LOCATION in late and LOCATION not in early:
        early[LOCATION] = view.poses.locations(node, head)
    if THRUST in early or THRUST in late:
        for values, output, phase in zip((early, late), (head, tail), phases, strict=True):
            values.setdefault(THRUST, np.full((len(output.frames), 1), float(phase.law.has_motor)))
    axes = None if LOCATION in late else head.axes
    return replace(head, values=early, axes=axes), replace(tail, values=late)
