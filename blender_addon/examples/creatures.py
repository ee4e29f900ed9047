"""A hiker and a wolf, with feet that can be planted, and clips that are worked out from a stride."""

import math
from typing import Any, NamedTuple

from .kit import Kit
from .parts import Part, Triple, ball, box, cone, pillar

Bones = dict[str, tuple[Triple, Triple, str]]
Legs = dict[str, tuple[float, float, float, str]]
"""By the suffix of its bones: where a leg stands, its phase in a cycle, and its parent."""

_ANKLE, _KNEE = 0.08, 0.03  # How high an ankle is, and how far a knee is bent forward at rest.


class Stepping(NamedTuple):
    """All lengths are in heights of the hip."""

    frames: int
    stride: float
    stance: float
    """The share of a cycle for which a foot is down."""
    lift: float
    crouch: float


_IDLE, _WALK, _RUN = (
    Stepping(48, 0, 1, 0, 0.01),
    Stepping(24, 1.3, 0.6, 0.12, 0.1),
    Stepping(16, 2.6, 0.35, 0.3, 0.15),
)


def _legs(legs: Legs, hip: float, color: str, shoe: str) -> tuple[Bones, dict[str, list[Part]]]:
    bones: Bones = {}
    parts, knee, thick = {}, (hip + _ANKLE) / 2, hip / 6
    for side, (x, y, _, parent) in legs.items():
        bones[f"Thigh{side}"] = (x, y, hip), (x, y + _KNEE, knee), parent
        bones[f"Shin{side}"] = (x, y + _KNEE, knee), (x, y, _ANKLE), f"Thigh{side}"
        bones[f"Foot{side}"] = (x, y, _ANKLE), (x, y + thick, _ANKLE), f"Shin{side}"
        parts[f"Thigh{side}"] = [
            box(color, (x, y + _KNEE / 2, (hip + knee) / 2), (thick, thick, hip - knee + 0.04))
        ]
        parts[f"Shin{side}"] = [
            box(color, (x, y + _KNEE / 2, (knee + _ANKLE) / 2), (0.8 * thick, 0.8 * thick, knee - _ANKLE))
        ]
        parts[f"Foot{side}"] = [
            box(shoe, (x, y + thick / 3, _ANKLE / 2), (0.85 * thick, 1.6 * thick, _ANKLE))
        ]
    return bones, parts


def _bends(gait: Stepping, phase: float, hip: float) -> tuple[float, float, float]:
    """Returns the turns of a thigh, a shin and a level foot. A foot goes back evenly while it is down."""
    reach, swing = gait.stride * gait.stance / 2, (phase - gait.stance) / (1 - gait.stance or 1)
    ahead = reach - gait.stride * phase if swing <= 0 else -reach * math.cos(math.pi * swing)
    down = hip - _ANKLE - hip * (gait.crouch + gait.lift * math.sin(math.pi * max(swing, 0)))
    bone, rest = math.hypot((hip - _ANKLE) / 2, _KNEE), math.atan2(_KNEE, (hip - _ANKLE) / 2)
    bend = math.acos(min(math.hypot(ahead * hip, down) / (2 * bone), 1)) - rest
    line = math.atan2(ahead * hip, down)
    return line + bend, -2 * bend, bend - line


def _give_clips(kit: Kit, rig: Any, legs: Legs, hip: float, swinging: dict[str, float]) -> None:
    """`swinging` has the bones that swing with the legs, each with how far for a stride of 1."""
    for setting, name, gait in (
        ("idle_clip", "Idle", _IDLE),
        ("cycle", "Walk", _WALK),
        ("run_cycle", "Run", _RUN),
    ):
        phases = {
            frame + 1: frame / gait.frames for frame in range(0, gait.frames + 1, 1 if gait.stride else 12)
        }
        swings = {
            f"{joint}{side}": {
                frame: _bends(gait, (phase + lead) % 1, hip)[row] for frame, phase in phases.items()
            }
            for side, (_, _, lead, _) in legs.items()
            for row, joint in enumerate(("Thigh", "Shin", "Foot"))
        }
        for bone, far in swinging.items():
            swings[bone] = {
                frame: far * (gait.stride + 0.1) * math.cos(math.tau * phase)
                for frame, phase in phases.items()
            }
        clip = kit.clip(f"{rig.name} {name}", rig, swings, {"Hips": (0, 0, -gait.crouch * hip)})
        setattr(rig.playbake.walker, setting, clip)
    rig.playbake.walker.stride, rig.playbake.walker.run_stride = _WALK.stride * hip, _RUN.stride * hip


def hiker(kit: Kit, at: Triple, heading: float = 0) -> Any:
    legs: Legs = {".L": (-0.1, 0, 0, "Hips"), ".R": (0.1, 0, 0.5, "Hips")}
    limbs, parts = _legs(legs, 0.9, "Steel", "Wood")
    bones: Bones = {
        "Hips": ((0, 0, 0.9), (0, 0, 1.05), ""),
        "Spine": ((0, 0, 1.05), (0, 0, 1.45), "Hips"),
        "Neck": ((0, 0, 1.45), (0, 0, 1.53), "Spine"),
        "Head": ((0, 0, 1.53), (0, 0, 1.8), "Neck"),
    }
    parts["Hips"] = [box("Steel", (0, 0, 0.96), (0.36, 0.2, 0.18))]
    parts["Spine"] = [
        box("Red", (0, 0, 1.25), (0.4, 0.23, 0.46)),
        box("Gold", (0, -0.19, 1.27), (0.3, 0.16, 0.36)),
    ]
    parts["Head"] = [
        ball("Skin", (0, 0, 1.62), (0.25, 0.26, 0.29)),
        ball("Dark", (0, -0.04, 1.65), (0.26, 0.24, 0.24)),
        cone("Skin", (0, 0.14, 1.61), (0.05, 0.07, 0.06)),
        *(ball("Dark", (x, 0.11, 1.66), (0.035,) * 3, 1) for x in (-0.05, 0.05)),
        pillar("Wood", (0, 0, 1.77), 0.4, 0.11, 0.35),
    ]
    for side, x in (".L", -0.26), (".R", 0.26):
        bones[f"Arm{side}"] = (x, 0, 1.42), (x, 0, 0.85), "Spine"
        parts[f"Arm{side}"] = [
            box("Red", (x, 0, 1.2), (0.1, 0.11, 0.52)),
            ball("Skin", (x, 0, 0.89), (0.11,) * 3, 1),
        ]
    rig = kit.rig("Hiker", bones | limbs, parts, at=at, degrees=(0, 0, heading))
    _give_clips(kit, rig, legs, 0.9, {"Arm.L": -0.3, "Arm.R": 0.3})
    return rig


def wolf(kit: Kit, at: Triple, heading: float = 0) -> Any:
    legs: Legs = {
        ".BL": (-0.11, -0.35, 0, "Hips"),
        ".BR": (0.11, -0.35, 0.5, "Hips"),
        ".FL": (-0.11, 0.35, 0.5, "Spine"),
        ".FR": (0.11, 0.35, 0, "Spine"),
    }
    limbs, parts = _legs(legs, 0.62, "Stone", "Dark")
    bones: Bones = {
        "Hips": ((0, -0.35, 0.7), (0, 0, 0.7), ""),
        "Spine": ((0, 0, 0.7), (0, 0.4, 0.72), "Hips"),
        "Neck": ((0, 0.4, 0.72), (0, 0.58, 0.88), "Spine"),
        "Head": ((0, 0.58, 0.88), (0, 0.9, 0.88), "Neck"),
        "Tail": ((0, -0.48, 0.76), (0, -0.9, 0.62), "Hips"),
    }
    parts["Hips"] = [ball("Stone", (0, -0.2, 0.7), (0.34, 0.7, 0.32))]
    parts["Spine"] = [ball("Stone", (0, 0.24, 0.7), (0.4, 0.66, 0.42))]
    parts["Neck"] = [ball("Rock", (0, 0.5, 0.8), (0.32, 0.34, 0.36))]
    parts["Head"] = [
        ball("Stone", (0, 0.68, 0.92), (0.26, 0.3, 0.24)),
        cone("Rock", (0, 0.88, 0.89), (0.14, 0.24, 0.13), 0.5),
        *(pillar("Dark", (x, 0.62, 1.08), 0.09, 0.14, 0) for x in (-0.08, 0.08)),
        *(ball("Flame", (x, 0.8, 0.97), (0.03,) * 3, 1) for x in (-0.06, 0.06)),
    ]
    parts["Tail"] = [cone("Stone", (0, -0.7, 0.69), (0.15, 0.5, 0.15), 0.2, (-18, 0, 180))]
    rig = kit.rig("Wolf", bones | limbs, parts, at=at, degrees=(0, 0, heading))
    _give_clips(kit, rig, legs, 0.62, {"Tail": 0.1})
    return rig
