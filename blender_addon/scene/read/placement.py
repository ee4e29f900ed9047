"""Works out where an object is in its parent's space from its own keys, without the depsgraph."""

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


def is_plainly_keyed(original: OriginalAnimation) -> bool:
    """Returns whether nothing but the curves of one action moves an object in its parent's space."""
    obj = original.obj
    data = original.obj.animation_data
    clip = original.source if original.bake else original.active
    if (
        not clip
        or obj.constraints
        or obj.rigid_body
        or original.mixed
        or original.layered_paths
        or original.animates("rotation_mode")
    ):
        return False
    return not (data.nla_tracks or nla.blends(data) or any(map(keys.is_muted, clip.curves)))


def at_rest(obj: Any, index: SceneIndex) -> Array:
    """Returns the matrix of an object on whose location, rotation and scale the user has no keys."""
    original = index.original(obj) if obj.animation_data else None
    is_covered = original and (original.bake or original.layered_paths)
    return on_frames(original, np.zeros(1))[0] if original and is_covered else matrix(obj.matrix_basis)


def on_frames(original: OriginalAnimation, frames: Array) -> Array:
    """Returns an object's `matrix_basis` on the given frames."""
    values = partial(original.values, frames=frames)
    mode = original.obj.rotation_mode
    rotation = to_quaternions(values(rotation_path(mode)), mode)
    if path := delta_path(mode):
        delta = values(path)
        if delta[:, -3:].any():
            rotation = multiply(to_quaternions(delta, mode), rotation)
    scale = values("scale") * values("delta_scale")
    return affine(to_matrix(rotation) * scale[:, None], values("location") + values("delta_location"))
