"""A cannon, with a shell to fire."""

import math
from collections.abc import Iterator
from typing import Any

import bmesh
import bpy
import numpy as np
from mathutils import Matrix, Vector

from ..behaviors import gun_bones
from ..behaviors.references import shortened
from ..behaviors.settings import ObjectSettings, acting, settings_of
from ..motion.numeric.vectors import Array, bounds, length, reject
from ..scene.looks.nodes import shader_tree
from . import barrels, noses
from .assembly import attach
from .model import Model
from .preset import Preset, dress

_RANGE, _LEAST_RANGE = 60, 100  # In its own sizes, and in units. Its target is not chosen yet.
_OFF_CENTER = 0.06  # Of a tank's length: how far from its turret's middle that may have its origin.
_TRUNNIONS = 0.35  # Of a barrel's length: how far behind its middle it tilts.
_SPARE = 1.15  # Of the speed that just reaches that far on the level.


def _cannon(model: Model, shared: ObjectSettings) -> Iterator[str]:
    far, gun = max(_RANGE * model.longest, _LEAST_RANGE), barrels.gun(model)
    shared.assign(range=far, fov=math.tau, fire_rate=1, aim_rate=6)
    yield f"{model.said(model.longest)} across"
    long, bore = (gun.length, gun.width) if gun else (model.longest, model.longest / 6)
    if gun and gun.barrel:
        shared.assign(barrel=_hinged(model, gun), recoil=long / 5, recoil_time=0.4)
        yield f"barrel {gun.barrel.name}"
    elif gun:
        is_pinned = gun_bones.is_pinned(model.rig, model.rig.pose.bones[gun.pitch_bone], model.index)
        shared.assign(
            rig=None if model.rig == model.obj else model.rig,
            yaw_bone=gun.yaw_bone,
            pitch_bone=gun.pitch_bone,
        )
        shared.assign(recoil=0 if is_pinned else long / 5, recoil_time=0.4)
        yield f"bones {gun.yaw_bone} and {gun.pitch_bone}"
    else:
        yield "no barrel that is a part of its own"
    dress(shared, "FLASH", 1.5 * long, model)
    if not shared.ammo():
        shared.assign(ammo=(shell := _shell(model, 0.6 * bore, far)))
        yield f"ammo {shell.name}"


def _turret(model: Model) -> Any:
    """Returns the part of a tank that swivels, with all that rides on it, or else the whole model."""
    armed = (
        obj
        for obj in (model.obj, *model.obj.children_recursive)
        if (shared := acting(obj)) and shared.kind == "TURRET"
    )
    if actor := next(armed, None):
        return actor
    found = barrels.turret(model)
    fittings = [(part, found.obj) for part in found.fittings] if found else []
    for part, parent in (*fittings, *barrels.on_barrel(model)):
        attach(part, parent)
    if not found:
        return model.obj
    origin = model.local(np.array(found.obj.matrix_world.translation))
    is_centered = length(reject(origin - found.pivot, model.up)) < _OFF_CENTER * model.longest
    return found.obj if is_centered else _pivot(model, found.obj, found.pivot)


def _hinged(model: Model, gun: barrels.Gun) -> Any:
    """Returns the barrel, or a pivot for one whose origin is not on its axis."""
    center, origin = (
        bounds(model.cloud(gun.barrel.name_full))[0],
        np.array(gun.barrel.matrix_world.translation),
    )
    offset = model.local(origin) - center
    if length(reject(offset, gun.way)) < gun.width and abs(offset @ gun.way) < gun.length:
        return gun.barrel
    return _pivot(model, gun.barrel, center - gun.way * _TRUNNIONS * gun.length)


def _pivot(model: Model, part: Any, point: Array) -> Any:
    """Puts an empty between a part and its parent. Many files have every part's origin at the model's."""
    if part.parent_type != "OBJECT" or part.library or part.override_library:
        return part
    pivot: Any = bpy.data.objects.new(f"{shortened(part.name)} Pivot", None)
    part.users_collection[0].objects.link(pivot)
    pivot.empty_display_size = model.longest / 8
    turn = model.obj.matrix_world.to_quaternion()
    pivot.matrix_world = Matrix.LocRotScale(model.world(point).tolist(), turn, None)
    attach(pivot, part.parent)
    attach(part, pivot)
    return pivot


def _shell(model: Model, width: float, far: float) -> Any:
    """It lies beside the gun, and only its copies are rendered."""
    name, shape, scene = f"{model.obj.name} Shell", bmesh.new(), model.index.scene
    bmesh.ops.create_icosphere(shape, subdivisions=2, radius=width / 2)
    shape.to_mesh(mesh := bpy.data.meshes.new(name))
    shape.free()
    mesh.materials.append(iron := bpy.data.materials.new(name))
    color: Any = 0.03, 0.03, 0.035, 1
    iron.diffuse_color = color
    for node in (node for node in shader_tree(iron).nodes if node.type == "BSDF_PRINCIPLED"):
        node.inputs["Base Color"].default_value = color
    shell: Any = bpy.data.objects.new(name, mesh)
    scene.collection.objects.link(shell)
    shell.location, shell.hide_render = (
        model.obj.matrix_world.translation + Vector((model.longest, 0, width / 2)),
        True,
    )
    shared, pull = settings_of(shell), scene.gravity.length * scene.use_gravity or 9.81
    shared.assign(
        kind="THROW",
        speed=_SPARE * math.sqrt(pull * far),
        on_hit="VANISH",
        trail_time=0.3,
        trail_width=width / 2,
    )
    dress(shared, "EXPLOSION", 2 * width, model)
    return shell


CANNON = Preset(
    4,
    "TURRET",
    "Turns its barrel to a target all round, and shells it",
    "LIGHT_SPOT",
    _cannon,
    noses.of_cannon,
    _turret,
)
