"""Rigged walkers of several kinds with clips of known shape, and how their soles meet the ground."""

import math

import addon_utils
import bpy
import numpy as np
import pytest
from mathutils import Matrix, Vector
from mathutils.bvhtree import BVHTree

from support import *

STRIDE = 1.2
_STANCE = 0.6  # The part of a cycle for which a foot is down.
_CROUCH = 0.11
_THIGH, _SHIN = Vector((0, 0.03, -0.4)), Vector((0, -0.03, -0.42))
_BIPED = {".L": (-0.1, 0, 0), ".R": (0.1, 0, 0.5)}  # Each leg's place, and its phase.
_QUADRUPED = {
    ".BL": (-0.15, -0.5, 0),
    ".FL": (-0.15, 0.5, 0.25),
    ".BR": (0.15, -0.5, 0.5),
    ".FR": (0.15, 0.5, 0.75),
}


def ankle(phase, stride=STRIDE):
    """How far ahead and up an ankle is. It goes back evenly while it is down."""
    phase %= 1
    half = stride * _STANCE / 2
    if phase <= _STANCE:
        return Vector((0, half - stride * phase, 0))
    swing = (phase - _STANCE) / (1 - _STANCE)
    return Vector((0, -half * math.cos(math.pi * swing), 0.12 * math.sin(math.pi * swing)))


def bends(shift):
    """The turns about X of a thigh, a shin and a foot that stays level, for a shift of the ankle."""
    line = _THIGH + _SHIN + shift
    thigh, shin, span = _THIGH.length, _SHIN.length, line.length
    upper = math.atan2(line.y, -line.z) + math.acos(
        min((thigh**2 + span**2 - shin**2) / (2 * thigh * span), 1)
    )
    lower = math.atan2(line.y - thigh * math.sin(upper), -line.z - thigh * math.cos(upper))
    upper -= math.atan2(_THIGH.y, -_THIGH.z)
    lower -= math.atan2(_SHIN.y, -_SHIN.z)
    return upper, lower - upper, -lower


def clip(obj, name, frames, pose):
    """An action from a function of the phase, which gives by bone a turn about X or a shift."""
    obj.animation_data_create().action = None
    for frame in range(frames + 1):
        for label, value in pose(frame / frames).items():
            bone = obj.pose.bones[label]
            back = bone.bone.matrix_local.to_3x3().inverted()
            if isinstance(value, Vector):
                bone.location = back @ value
                bone.keyframe_insert("location", frame=frame + 1)
                continue
            turn = Matrix.Rotation(value, 3, back @ Vector((1, 0, 0)))
            bone.rotation_quaternion = turn.to_quaternion()
            bone.rotation_euler = turn.to_euler(
                "XYZ" if bone.rotation_mode == "QUATERNION" else bone.rotation_mode
            )
            bone.keyframe_insert(
                f"rotation_{'quaternion' if bone.rotation_mode == 'QUATERNION' else 'euler'}", frame=frame + 1
            )
    for curve in curves(obj):
        for point in curve.keyframe_points:
            point.interpolation = "LINEAR"
    action = obj.animation_data.action
    action.name, action.use_fake_user, obj.animation_data.action = name, True, None
    for bone in obj.pose.bones:
        bone.matrix_basis = Matrix()
    return action


def striding(
    legs=_BIPED, stride=STRIDE, cycles=1, has_targets=False, joints=("Thigh", "Shin", "Foot"), hips="Hips"
):
    """The function for `clip` of a walk, or with no stride of standing."""

    def pose(phase):
        posed = {hips: Vector((0, 0, -_CROUCH))}
        for side, (_, _, lead) in legs.items():
            shift = ankle(phase * cycles + lead, stride) if stride else Vector()
            if has_targets:
                posed[f"{has_targets}{side}"] = shift
            else:
                posed |= {
                    f"{joint}{side}": turn
                    for joint, turn in zip(joints, bends(shift + Vector((0, 0, _CROUCH))), strict=True)
                }
        return posed

    return pose


def figure(kind="plain", name="Figure", **settings):
    """A walker 1.8 tall that faces +Y, with an idle and a walk, and with Foot Planting on.

    It is "plain", has "euler" bones or "ik" targets, is a "quadruped", or is "rigify" or "rigify fk".
    """
    if kind.startswith("rigify"):
        obj, more = _rigify(kind == "rigify fk")
    else:
        obj, more = _built(kind, name)
    clips = {
        "cycle": clip(obj, "Walk", 24, striding(**more)),
        "idle_clip": clip(obj, "Idle", 4, striding(stride=0, **more)),
    }
    usual = {
        "stride": STRIDE,
        "speed": STRIDE,
        "acceleration": 3,
        "smoothing": 0.15,
        "turn_rate": math.radians(270),
    }
    return behave(obj, "WALKER", **usual | {"use_foot_planting": True} | clips | settings)


def _built(kind, name):
    legs = _QUADRUPED if kind == "quadruped" else _BIPED
    bones = {"Root": ((0, 0, 0), (0, 0.2, 0), "", 0)}
    if kind == "quadruped":
        spine = (0, -0.5, 0.95), (0, 0, 0.95), (0, 0.5, 0.95), (0, 0.8, 1.3), (0, 1.1, 1.3)
    else:
        spine = (0, 0, 0.9), (0, 0, 1.1), (0, 0, 1.45), (0, 0, 1.55), (0, 0, 1.8)
    labels = "Root", "Hips", "Spine", "Neck", "Head"
    bones |= {label: (*spine[row : row + 2], labels[row], 0) for row, label in enumerate(labels[1:])}
    boxes = [
        (label, np.mean(spine[row : row + 2], axis=0), size)
        for row, (label, size) in enumerate(zip(labels[1:], (0.24, 0.28, 0.1, 0.24), strict=True))
    ]
    for side, (x, y, _) in legs.items():
        joints = [
            Vector((x, y, 0.9)),
            Vector((x, y, 0.9)) + _THIGH,
            *(Vector((x, y + dy, z)) for dy, z in ((0, 0.08), (0.13, 0.02), (0.2, 0.02))),
        ]
        parent = "Spine" if y > 0 else "Hips"
        for row, joint in enumerate(("Thigh", "Shin", "Foot", "Toe")):
            bones[joint + side] = joints[row], joints[row + 1], parent, 0.3 * row
            parent = joint + side
        boxes += [
            (f"Thigh{side}", (x, y, 0.7), (0.1, 0.1, 0.4)),
            (f"Shin{side}", (x, y, 0.32), (0.08, 0.08, 0.36)),
        ]
        boxes += [
            (f"Foot{side}", (x, y + 0.04, 0.04), (0.09, 0.18, 0.08)),
            (f"Toe{side}", (x, y + 0.165, 0.02), (0.09, 0.07, 0.04)),
        ]
        if legs is _BIPED:
            bones[f"Arm{side}"] = (2 * x, 0, 1.4), (2 * x, 0, 0.8), "Spine", 0
            boxes.append((f"Arm{side}", (2 * x, 0, 1.1), (0.07, 0.07, 0.6)))
        if kind == "ik":
            bones[f"Target{side}"] = joints[2], joints[3], "Root", 0.6
    obj = armature(name, bones)
    skin(obj, boxes, f"{name} Skin")
    for side in legs if kind == "ik" else ():
        solver = obj.pose.bones[f"Shin{side}"].constraints.new("IK")
        solver.chain_count = 2
        for constraint in solver, obj.pose.bones[f"Foot{side}"].constraints.new("COPY_ROTATION"):
            constraint.target, constraint.subtarget = obj, f"Target{side}"
    for bone in obj.pose.bones if kind == "euler" else ():
        bone.rotation_mode = "ZXY"
    return obj, {"legs": legs, "has_targets": kind == "ik" and "Target"}


def _rigify(is_fk):
    """Rigify's basic human, turned to face +Y and given the same legs as the others."""
    addon_utils.enable("rigify", default_set=True)
    bpy.ops.object.armature_basic_human_metarig_add()
    meta = bpy.context.object
    meta.data.transform(Matrix.Rotation(math.pi, 4, "Z") @ Matrix.Scale(0.9 / 1.07, 4))
    bpy.ops.object.mode_set(mode="EDIT")
    for side, (x, _, _) in _BIPED.items():
        thigh, shin = (meta.data.edit_bones[joint + side] for joint in ("thigh", "shin"))
        thigh.head = x, 0, 0.9
        thigh.tail = thigh.head + _THIGH
        shin.tail = thigh.tail + _SHIN
    bpy.ops.object.mode_set(mode="OBJECT")
    # Rigify reads `bpy.context.layer_collection`, which in Blender 4.2 makes the scene its owner for
    # good. Once the scene is freed, the glTF exporter writes to it and may crash. So Rigify gets a copy.
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bpy, "context", type("Context", (bpy.types.Context,), {"__slots__": ()})(bpy.context))
        bpy.ops.pose.rigify_generate()
    assert bpy.context.id_data is None
    obj = bpy.data.objects["rig"]
    bpy.ops.object.mode_set(mode="OBJECT")
    bpy.data.batch_remove([meta, *(each for each in bpy.data.objects if each.name.startswith("WGT"))])
    deforming = (
        bone
        for bone in obj.data.bones
        if bone.use_deform and not any(word in bone.name for word in ("foot", "toe"))
    )
    boxes = [
        (bone.name, (bone.head_local + bone.tail_local) / 2, 0.2 if bone.name == "DEF-spine.006" else 0.06)
        for bone in deforming
    ]
    for side, (x, _, _) in _BIPED.items():
        boxes += [
            (f"DEF-foot{side}", (x, 0.04, 0.04), (0.09, 0.18, 0.08)),
            (f"DEF-toe{side}", (x, 0.165, 0.02), (0.09, 0.07, 0.04)),
        ]
        obj.pose.bones[f"thigh_parent{side}"]["IK_FK"] = float(is_fk)
    skin(obj, boxes, "Figure Skin")
    return obj, {
        "has_targets": not is_fk and "foot_ik",
        "joints": ("thigh_fk", "shin_fk", "foot_fk"),
        "hips": "torso",
    }


def downloaded(file, preset="CHARACTER", scale=0.37):
    """One of the optional models in a scene of its own, with a preset."""
    if file.endswith("fbx"):
        bpy.ops.import_scene.fbx(filepath=model(file))
    else:
        # The glTF exporter of the 4.2 wheel has crashed as it set the scene of an old file's window.
        bpy.ops.wm.open_mainfile(filepath=model(file), load_ui=False)
        bpy.data.batch_remove([obj for obj in bpy.data.objects if not obj.parent and obj.type != "ARMATURE"])
    obj = next(obj for obj in bpy.data.objects if obj.type == "ARMATURE")
    play(obj, next(action for action in bpy.data.actions if action.name.endswith("Idle")))
    for curve in [curve for curve in curves(obj) if not curve.data_path.startswith("pose")]:
        curve.mute = True  # Clips from FBX key the object too.
    obj.scale = [scale] * 3
    go(1)
    select(obj)
    bpy.ops.playbake.add(preset=preset)
    return obj


def stairs(first=2, count=10, toward=1):
    """Steps of 20 by 30 cm that rise along Y, to a landing."""
    return [
        box("Step", (0, toward * (first + 4 + 0.3 * step), 0.1 + 0.2 * step), (3, 8, 0.2))
        for step in range(count)
    ]


def slope(degrees, axis="X"):
    return floor(rotation_euler=Matrix.Rotation(math.radians(degrees), 3, axis).to_euler())


def skin_points(obj):
    """The vertices of all of a rig's meshes in the world, as the scene is now."""
    graph = bpy.context.evaluated_depsgraph_get()
    found = []
    for part in (part.evaluated_get(graph) for part in obj.children_recursive if part.type == "MESH"):
        points = np.empty((len(part.data.vertices), 3), np.float32)
        part.data.vertices.foreach_get("co", points.ravel())
        world = np.array(part.matrix_world)
        found.append(points @ world[:3, :3].T + world[:3, 3])
    return np.concatenate(found)


def sole_rows(obj):
    """Which of `skin_points` are on the soles."""
    obj.data.pose_position = "REST"
    bpy.context.view_layer.update()
    heights = skin_points(obj)[:, 2]
    obj.data.pose_position = "POSE"
    return np.flatnonzero(heights < heights.min() + 0.012 * np.ptp(heights))


class Soles:
    """The soles of a rig on some frames, measured against the ground by Blender's own trees.

    `gaps` has each vertex's height over the ground, and `places` its place in the space of the first ground.
    """

    def __init__(self, obj, rows, grounds, frames, up=lambda point: Vector((0, 0, 1))):
        gaps, places = [], []
        for frame in frames:
            go(frame)
            graph = bpy.context.evaluated_depsgraph_get()
            shapes = [(each.evaluated_get(graph).data, each.matrix_world) for each in grounds]
            trees = [
                BVHTree.FromPolygons(
                    [world @ each.co for each in data.vertices], [each.vertices for each in data.polygons]
                )
                for data, world in shapes
            ]
            points = list(map(Vector, skin_points(obj)[rows]))
            hits = (
                [tree.ray_cast(point + up(point) * 0.5, -up(point))[3] or 9 for tree in trees]
                for point in points
            )
            gaps.append([min(each) - 0.5 for each in hits])
            places.append(
                [grounds[0].matrix_world.inverted() @ point * grounds[0].scale.x for point in points]
            )
        self.gaps, self.places = np.array(gaps), np.array(places)

    @property
    def lowest(self):
        return self.gaps.min(axis=1)

    @property
    def steps(self):
        """How far each vertex moves from each frame to the next."""
        return np.linalg.norm(np.diff(self.places, axis=0), axis=2)

    def slide(self, within=0.004):
        """The farthest that any vertex moves in one spell on the ground."""
        farthest = 0
        for places, gaps in zip(self.places.swapaxes(0, 1), self.gaps.T, strict=True):
            spells = np.flatnonzero(np.diff(np.abs(gaps) < within, prepend=False, append=False)).reshape(
                -1, 2
            )
            farthest = max([farthest, *(np.linalg.norm(np.ptp(places[a:b], axis=0)) for a, b in spells)])
        return farthest


def joint(obj, name, frames):
    return np.array([matrix(obj, frame) @ obj.pose.bones[name].head for frame in frames])


def head_yaws(obj, frames, name="Head", nose=(0, 1, 0)):
    """The degrees by which a head faces to the left of its body."""
    ahead = obj.data.bones[name].matrix_local.to_3x3().inverted() @ Vector(nose)
    yaws = []
    for frame in frames:
        go(frame)
        gaze = obj.pose.bones[name].matrix.to_3x3() @ ahead
        yaws.append(math.degrees(gaze.xy.angle_signed(Vector(nose).xy)))
    return np.array(yaws)
