"""Checks the bones that a turret is to turn. Errors read on from the turret's name."""

from collections.abc import Iterator
from typing import Any

from ..motion.errors import PlaybakeError
from ..motion.node import Bone
from ..scene.animation.channels import bone_path
from ..scene.read.checks import is_active
from ..scene.survey.index import SceneIndex

# These leave a bone's rotation to its keys. A limit on it gets a warning, since it may never be reached.
_PLACING = {"COPY_LOCATION", "LIMIT_LOCATION", "LIMIT_DISTANCE", "FLOOR"}
_HARMLESS = {*_PLACING, "COPY_SCALE", "LIMIT_SCALE", "MAINTAIN_VOLUME", "LIMIT_ROTATION"}


def check(turret: str, rig: Any, names: dict[str, str], index: SceneIndex) -> None:
    """`names` has the bones that are chosen, by their labels, with the one that yaws first."""
    for label, name in names.items():
        if name not in rig.pose.bones:
            raise PlaybakeError(f"has the {label} {name!r}, which {rig.name} does not have: choose another")
    *above, lowest = (rig.pose.bones[name] for name in names.values())
    chain = [lowest, *lowest.parent_recursive]
    if above and above[0] not in chain[1:]:
        raise PlaybakeError(
            f"has the Pitch Bone {lowest.name}, which is not below its Yaw Bone {above[0].name}: "
            "choose a bone that is"
        )
    for label, name in names.items():
        if others := sorted(set(index.turned_bones[Bone(rig.name_full, name)]) - {turret}):
            raise PlaybakeError(f"has the {label} {name}, which {others[0]} turns too: give each its own")
    for bone in chain[: chain.index(above[0]) + 1 if above else 1]:
        if above and bone != above[0] and not bone.bone.use_inherit_rotation:
            raise PlaybakeError(f"cannot turn {bone.name} with its Yaw Bone: turn on its Inherit Rotation")
        for rival in _rivals(rig, bone, index):
            raise PlaybakeError(
                f"cannot turn the bone {bone.name}, since {rival} would override that: remove or disable it"
            )
    if rig.data.pose_position == "REST":
        raise PlaybakeError(
            f"cannot turn the bones of {rig.name}, which is in Rest Position: switch it to Pose"
        )


def _rivals(rig: Any, bone: Any, index: SceneIndex) -> Iterator[str]:
    own = index.original(rig)
    for each in bone.constraints:
        if each.type not in _HARMLESS and is_active(each, own):
            yield f"its constraint {each.name}"
    for tip in bone.children_recursive:
        for each in (c for c in tip.constraints if c.type in {"IK", "SPLINE_IK"} and is_active(c, own)):
            chain = [tip, *tip.parent_recursive][0 if getattr(each, "use_tail", True) else 1 :]
            if bone in chain[: each.chain_count or None]:
                yield f"the constraint {each.name} of {tip.name}"
    if _is_driven(rig, bone, "rotation_"):
        yield "a driver on its rotation"


def _is_driven(rig: Any, bone: Any, path: str) -> bool:
    drivers = rig.animation_data.drivers if rig.animation_data else ()
    return any(each.data_path.startswith(bone_path(bone.name, path)) and not each.mute for each in drivers)


def is_pinned(rig: Any, bone: Any, index: SceneIndex) -> bool:
    is_placed = any(c.type in _PLACING and is_active(c, index.original(rig)) for c in bone.constraints)
    return (
        is_placed
        or bone.bone.use_connect
        or not bone.bone.use_local_location
        or _is_driven(rig, bone, "location")
    )
