"""Where an object is in its parent's space, worked out from its own keys with no help from the depsgraph."""

from functools import partial
from typing import Any

import numpy as np

from ...motion.numeric.quaternions import multiply, to_matrix
from ...motion.numeric.rotation_modes import to_quaternions
from ...motion.numeric.vectors import Array, affine
from ..animation import keys, nla
from ..animation.channels import delta_path, rotation_path
from ..animation.original import OriginalAnimation
from ..survey.index import SceneIndex
from .geometry import matrix


def is_plainly_keyed(own: OriginalAnimation) -> bool:
    """Whether nothing but the curves of one action moves an object in its parent's space."""
    obj, data, clip = own.obj, own.obj.animation_data, own.source if own.bake else own.active
    if not clip or obj.constraints or obj.rigid_body or own.mixed or own.animates("rotation_mode"):
        return False
    return not (data.nla_tracks or nla.blends(data) or any(map(keys.is_muted, clip.curves)))


def at_rest(obj: Any, index: SceneIndex) -> Array:
    """The matrix of an object that has no keys of the user's on its location, rotation and scale."""
    is_baked = obj.animation_data and index.original(obj).bake
    return on_frames(index.original(obj), np.zeros(1))[0] if is_baked else matrix(obj.matrix_basis)


def on_frames(own: OriginalAnimation, frames: Array) -> Array:
    values, mode = partial(own.values, frames=frames), own.obj.rotation_mode
    rotation = to_quaternions(values(rotation_path(mode)), mode)
    if (path := delta_path(mode)) and (delta := values(path))[:, -3:].any():
        rotation = multiply(to_quaternions(delta, mode), rotation)
    scale = values("scale") * values("delta_scale")
    return affine(to_matrix(rotation) * scale[:, None], values("location") + values("delta_location"))
