"""Puts generated objects in their places, in whatever rotation mode the user has given them."""

from typing import Any

from mathutils import Euler, Matrix, Quaternion, Vector

from ...motion.numeric.vectors import Array
from ..animation.channels import delta_path, rotation_path
from ..generated.claims import is_moved, user_curves
from ..generated.inventory import baseline, update_baseline

ValuesByPath = dict[str, list[float]]


def channels_of(matrix: Array, mode: str) -> ValuesByPath:
    """Returns the location, rotation and scale that make up a matrix, in a rotation mode."""
    location, turn, scale = Matrix([*matrix.tolist(), (0, 0, 0, 1)]).decompose()
    if mode == "AXIS_ANGLE":
        rotation = [turn.angle, *turn.axis[:]]
    else:
        rotation = list((turn if mode == "QUATERNION" else turn.to_euler(mode))[:])  # type: ignore[arg-type]
    return {"location": list(location[:]), rotation_path(mode): rotation, "scale": list(scale[:])}


def put(obj: Any, values: ValuesByPath, is_keyed: bool = False) -> None:
    """Sets an object's channels. Any move or turn that the user has given it goes to its delta transform."""
    if is_moved(obj):
        data = obj.animation_data
        keyed = {curve.data_path for curve in (*user_curves(obj), *(data.drivers if data else ()))}
        placed = baseline(obj)["placed"]
        _keep_offset(obj, {path: placed[path] for path in placed.keys() - keyed})
    for path, value in values.items():
        setattr(obj, path, value)
    still = () if is_keyed else values.keys() - {"scale"}
    update_baseline(obj, placed={path: list(getattr(obj, path)) for path in still})


def _keep_offset(obj: Any, placed: ValuesByPath) -> None:
    obj.delta_location += obj.location - Vector(placed.get("location", obj.location))
    mode = obj.rotation_mode
    path = rotation_path(mode)
    delta = delta_path(mode)
    if not delta or path not in placed:
        return

    def turn(values: Any) -> Quaternion:
        return Quaternion(values) if mode == "QUATERNION" else Euler(values, mode).to_quaternion()

    total = turn(getattr(obj, delta)) @ turn(getattr(obj, path)) @ turn(placed[path]).inverted()
    setattr(obj, delta, total if mode == "QUATERNION" else total.to_euler(mode))
