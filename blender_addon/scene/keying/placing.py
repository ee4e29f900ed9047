"""Puts generated objects in their places, in whatever rotation mode the user has given them."""

from typing import Any

from mathutils import Euler, Matrix, Quaternion, Vector

from ...motion.numeric.vectors import Array
from ..animation.channels import delta_path, rotation_path
from ..generated.claims import is_moved, user_curves
from ..generated.inventory import baseline, update_baseline

Values = dict[str, list[float]]
"""By data path."""


def channels_of(matrix: Array, mode: str) -> Values:
    """The location, rotation and scale that make up a matrix."""
    location, turn, scale = Matrix([*matrix.tolist(), (0, 0, 0, 1)]).decompose()
    if mode == "AXIS_ANGLE":
        rotation = [turn.angle, *turn.axis[:]]
    else:
        rotation = list((turn if mode == "QUATERNION" else turn.to_euler(mode))[:])  # type: ignore[arg-type]
    return {"location": list(location[:]), rotation_path(mode): rotation, "scale": list(scale[:])}


def put(obj: Any, values: Values, is_keyed: bool = False) -> None:
    """Sets an object's channels. How far the user has moved or turned it goes to its delta transform."""
    if is_moved(obj):
        data = obj.animation_data
        keyed = {curve.data_path for curve in (*user_curves(obj), *(data.drivers if data else ()))}
        _keep_nudge(obj, {path: each for path, each in baseline(obj)["placed"].items() if path not in keyed})
    for path, each in values.items():
        setattr(obj, path, each)
    still = () if is_keyed else values.keys() - {"scale"}
    update_baseline(obj, placed={path: list(getattr(obj, path)) for path in still})


def _keep_nudge(obj: Any, placed: Values) -> None:
    obj.delta_location += obj.location - Vector(placed.get("location", obj.location))
    mode = obj.rotation_mode
    if not (delta := delta_path(mode)) or not (before := placed.get(path := rotation_path(mode))):
        return

    def turn(values: Any) -> Quaternion:
        return Quaternion(values) if mode == "QUATERNION" else Euler(values, mode).to_quaternion()

    total = turn(getattr(obj, delta)) @ turn(getattr(obj, path)) @ turn(before).inverted()
    setattr(obj, delta, total if mode == "QUATERNION" else total.to_euler(mode))
