"""Builds small flat-shaded models from primitives."""

from collections.abc import Mapping, Sequence
from random import Random
from typing import Any

import bmesh
import bpy
from mathutils import Matrix, Vector

from ..behaviors import effects
from ..behaviors.cues import editing
from ..scene.animation.actions import clip_of
from ..scene.looks.nodes import shader_tree
from .parts import Part, Triple, box, radians

_STARS = 500

PALETTE = {
    "White": (0.8, 0.8, 0.78),
    "Steel": (0.2, 0.25, 0.32),
    "Dark": (0.03, 0.035, 0.05),
    "Red": (0.75, 0.07, 0.04),
    "Blue": (0.05, 0.25, 0.7),
    "Gold": (0.9, 0.55, 0.06),
    "Grass": (0.16, 0.4, 0.1),
    "Leaf": (0.03, 0.2, 0.08),
    "Sand": (0.55, 0.42, 0.25),
    "Wood": (0.25, 0.11, 0.04),
    "Stone": (0.24, 0.22, 0.22),
    "Rock": (0.45, 0.43, 0.4),
    "Clay": (0.5, 0.3, 0.17),
    "Rust": (0.42, 0.15, 0.07),
    "Sea": (0.02, 0.12, 0.22),
    "Star": (0.6, 0.65, 0.8),
    "Skin": (0.8, 0.5, 0.35),
    "Flame": (1.0, 0.35, 0.03),
}


class Kit:
    """Adds to a scene, in a collection of its own, with everything shifted by `origin`."""

    def __init__(self, scene: Any, name: str, origin: Triple = (0, 0, 0)) -> None:
        self.scene, self._origin = scene, Vector(origin)
        self._home = bpy.data.collections.new(name)
        scene.collection.children.link(self._home)
        self._materials: dict[str, Any] = {}

    def collection(self, name: str, shown: bool = True) -> Any:
        collection = bpy.data.collections.new(name)
        if shown:
            self._home.children.link(collection)
        return collection

    def group(self, name: str, *objects: Any) -> Any:
        """A collection that only lists some objects."""
        collection = self.collection(name, shown=False)
        for obj in objects:
            collection.objects.link(obj)
        return collection

    def add(
        self,
        name: str,
        data: Any,
        at: Triple = (0, 0, 0),
        degrees: Triple = (0, 0, 0),
        parent: Any = None,
        into: Any = None,
    ) -> Any:
        obj = bpy.data.objects.new(name, data)
        (into or self._home).objects.link(obj)
        obj.parent, obj.rotation_euler = parent, radians(degrees)
        obj.location = Vector(at) if parent else Vector(at) + self._origin
        return obj

    def mesh(self, name: str, *parts: Part) -> Any:
        data, mesh = bpy.data.meshes.new(name), bmesh.new()
        colors = list(dict.fromkeys(part.color for part in parts))
        for part in parts:
            # A mesh for each part keeps the vertices in order. One BMesh would reuse the slots a ball frees.
            piece = bmesh.new()
            part.make(piece, Matrix.LocRotScale(part.at, radians(part.degrees), part.size))
            for face in piece.faces:
                face.material_index = colors.index(part.color)
            piece.to_mesh(data)
            piece.free()
            mesh.from_mesh(data)
        mesh.to_mesh(data)
        mesh.free()
        for color in colors:
            data.materials.append(self._material(color))
        return data

    def model(self, name: str, *parts: Part, **placing: Any) -> Any:
        return self.add(name, self.mesh(name, *parts), **placing)

    def stripe(self, obj: Any, colors: Sequence[str], height: float) -> None:
        """Colors a mesh in level bands, as the layers of a cliff."""
        (mesh := bmesh.new()).from_mesh(obj.data)
        for band in range(1, len(colors)):
            every = [*mesh.verts, *mesh.edges, *mesh.faces]
            bmesh.ops.bisect_plane(mesh, geom=every, plane_co=(0, 0, band * height), plane_no=(0, 0, 1))
        mesh.to_mesh(obj.data)
        mesh.free()
        obj.data.materials.clear()
        for color in colors:
            obj.data.materials.append(self._material(color))
        for face in obj.data.polygons:
            face.material_index = min(max(int(face.center.z / height), 0), len(colors) - 1)

    def curve(self, name: str, points: Sequence[Triple], into: Any) -> Any:
        data: Any = bpy.data.curves.new(name, "CURVE")
        data.dimensions, knots = "3D", data.splines.new("BEZIER").bezier_points
        knots.add(len(points) - 1)
        for knot, point in zip(knots, points, strict=True):
            knot.co, knot.handle_left_type, knot.handle_right_type = point, "AUTO", "AUTO"
        return self.add(name, data, into=into)

    def _material(self, color: str) -> Any:
        if color not in self._materials:
            material: Any = bpy.data.materials.new(color)
            self._materials[color] = material
            inputs = _shader(material, "BSDF_PRINCIPLED").inputs
            material.diffuse_color = inputs["Base Color"].default_value = (*PALETTE[color], 1)
            inputs["Emission Color"].default_value = (*PALETTE[color], 1)
            inputs["Emission Strength"].default_value = 6 * (color in {"Flame", "Star"})
            inputs["Roughness"].default_value = 0.6
        return self._materials[color]

    def effect(self, name: str, length: float, obj: Any, setting: str = "effect") -> None:
        """Has an object play a ready effect, made for a body of some length."""
        effects.set_up(obj.playbake, setting, effects.build(name, length, self.scene))

    def animate(self, obj: Any, places: dict[int, Triple], interpolation: str = "BEZIER") -> None:
        self.key(
            obj,
            "location",
            {frame: (Vector(at) + self._origin)[:] for frame, at in places.items()},
            interpolation,
        )

    def key(self, obj: Any, path: str, values: Mapping[int, Triple], interpolation: str = "BEZIER") -> None:
        for frame, value in values.items():
            setattr(obj, path, value)
            obj.keyframe_insert(path, frame=frame)
        for curve in clip.curves if (clip := clip_of(obj.animation_data)) else ():
            for key in curve.keyframe_points if curve.data_path == path else ():
                key.interpolation = interpolation

    def rig(
        self,
        name: str,
        bones: Mapping[str, tuple[Triple, Triple, str]],
        parts: Mapping[str, list[Part]],
        **placing: Any,
    ) -> Any:
        """`bones` each have a head, a tail and a parent, and carry some `parts` of one skinned mesh."""
        rig, view_layer = self.add(name, bpy.data.armatures.new(name), **placing), self.scene.view_layers[0]
        view_layer.update()
        view_layer.objects.active = rig
        with bpy.context.temp_override(
            scene=self.scene, view_layer=view_layer, active_object=rig, object=rig
        ):
            bpy.ops.object.mode_set(mode="EDIT")
            for label, (head, tail, parent) in bones.items():
                bone = rig.data.edit_bones.new(label)
                bone.head, bone.tail, bone.parent = head, tail, rig.data.edit_bones.get(parent)
            bpy.ops.object.mode_set(mode="OBJECT")
        for bone in rig.pose.bones:
            bone.rotation_mode = "XYZ"
        skin = self.model(f"{name} Skin", *(part for each in parts.values() for part in each), parent=rig)
        first = 0
        for label, each in parts.items():
            count = sum(len(part.make(bmesh.new(), Matrix())["verts"]) for part in each)
            skin.vertex_groups.new(name=label).add(range(first, first := first + count), 1, "REPLACE")
        skin.modifiers.new("Armature", "ARMATURE").object = rig
        return rig

    def clip(
        self,
        name: str,
        rig: Any,
        swings: Mapping[str, Mapping[int, float]],
        shifts: Mapping[str, Triple] = {},
    ) -> Any:
        """An action that turns some bones about their X axes, and shifts some. Nothing plays it yet."""
        for label, shift in shifts.items():
            bone = rig.pose.bones[label]
            bone.location = Vector(shift) @ bone.bone.matrix_local.to_3x3()
            bone.keyframe_insert("location", frame=1)
            bone.location = 0, 0, 0
        for label, angles in swings.items():
            bone = rig.pose.bones[label]
            for frame, angle in angles.items():
                bone.rotation_euler.x = angle
                bone.keyframe_insert("rotation_euler", index=0, frame=frame)
            bone.rotation_euler.x = 0
        action = rig.animation_data.action
        action.name = name
        rig.animation_data_clear()
        return action

    def rigid(self, obj: Any, kind: str = "ACTIVE", shape: str = "BOX") -> None:
        """Makes an object a rigid body of Blender's, which sleeps until it is touched."""
        if not self.scene.rigidbody_world:
            with bpy.context.temp_override(scene=self.scene):
                bpy.ops.rigidbody.world_add()
            self.scene.rigidbody_world.collection = bpy.data.collections.new("RigidBodyWorld")
        self.scene.rigidbody_world.collection.objects.link(obj)
        body = obj.rigid_body
        body.type, body.collision_shape, body.use_deactivation, body.use_start_deactivated = (
            kind,
            shape,
            True,
            True,
        )

    def surround(self, ground: str) -> None:
        """Adds a plain out to the horizon, just under the set, or with no `ground` the stars."""
        if ground:
            self.model("Plain", box(ground, (0, 0, -1), (3000, 3000, 1.2)))
            return
        random = Random(1)
        ways = (Vector([random.gauss(0, 1) for _ in "xyz"]).normalized() for _ in range(_STARS))
        stars = (box("Star", (way * 900)[:], (random.uniform(0.3, 1),) * 3) for way in ways)
        self.model("Stars", *stars)

    def film(self, eye: Triple, subject: Triple, sky: Triple, lens: float = 35) -> None:
        """Adds a camera, a sun, a light from below for what floats, and a sky."""
        camera = self.scene.camera = self.add("Camera", bpy.data.cameras.new("Camera"), eye)
        camera.rotation_euler = (Vector(subject) - Vector(eye)).to_track_quat("-Z", "Y").to_euler()
        camera.data.lens, camera.data.clip_end = lens, 2000
        sun = self.add("Sun", bpy.data.lights.new("Sun", "SUN"), (0, 0, 30), (48, 0, 50))
        sun.data.energy, sun.data.angle = 3, 0.1
        fill = self.add("Fill", bpy.data.lights.new("Fill", "SUN"), (0, 0, 28), (115, 0, -40))
        fill.data.energy, fill.data.angle, fill.data.color = 1, 1, (0.6, 0.75, 1)
        self.scene.render.use_motion_blur, self.scene.view_settings.view_transform = True, "Standard"
        world = self.scene.world = bpy.data.worlds.new("Sky")
        world.color, _shader(world, "BACKGROUND").inputs["Color"].default_value = sky, (*sky, 1)


def _shader(block: Any, kind: str) -> Any:
    return next(node for node in shader_tree(block).nodes if node.type == kind)


def behave(obj: Any, kind: str, **settings: Any) -> Any:
    """Gives an object a behavior, and sets each setting in whichever group has it."""
    obj.playbake.assign(kind=kind, key_tolerance=1e-3, **settings)
    return obj


def cue(obj: Any, frame: int = 1, **settings: Any) -> None:
    """Adds a cue that has the settings in force, but for those that are given."""
    shared = obj.playbake
    editing.add(shared, frame, len(shared.cues))
    for name, value in settings.items():
        setattr(shared.in_cue(len(shared.cues)).holder(name), name, value)
    shared.active_cue = 0
