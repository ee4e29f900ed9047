"""Builds scenes for the tests, and reads answers from Blender's own evaluation."""

import math
import os
import shutil
from itertools import pairwise
from pathlib import Path

import bmesh
import bpy
import numpy as np
import pytest
from bpy_extras.object_utils import world_to_camera_view
from mathutils import Matrix, Vector
from mathutils.bvhtree import BVHTree

ROOT = Path(__file__).parent.parent
MODELS = Path(os.environ.get("PLAYBAKE_MODELS", ROOT.parent / "shared" / "assets"))
BLENDER = os.environ.get("BLENDER") or shutil.which("blender")
G = 9.81
_MADE = "meshes", "curves", "hair_curves", "node_groups", "materials", "lights", "particles", "shape_keys"
SLOTTED = bpy.app.version >= (4, 4)
needs_slots = pytest.mark.skipif(not SLOTTED, reason="actions have slots from Blender 4.4")


def model(name):
    if not (MODELS / name).exists():
        pytest.skip("the optional models are not here")
    return str(MODELS / name)


def near(expected, tolerance=1e-3):
    return pytest.approx(np.array(expected) if np.ndim(expected) else expected, abs=tolerance)


def add(name, data=None, at=(0, 0, 0), **attributes):
    obj = bpy.data.objects.new(name, data)
    bpy.context.scene.collection.objects.link(obj)
    obj.location = at
    for attribute, value in attributes.items():
        setattr(obj, attribute, value)
    return obj


def empty(name, at=(0, 0, 0), **attributes):
    return add(name, None, at, **attributes)


def mesh(name, vertices, faces, at=(0, 0, 0), **attributes):
    data = bpy.data.meshes.new(name)
    data.from_pydata(np.array(vertices).tolist(), [], [list(map(int, face)) for face in faces])
    return add(name, data, at, **attributes)


def primitive(name, make, at, attributes, **arguments):
    shape, data = bmesh.new(), bpy.data.meshes.new(name)
    make(shape, **arguments)
    shape.to_mesh(data)
    shape.free()
    return add(name, data, at, **attributes)


def box(name, at=(0, 0, 0), size=(1, 1, 1), **attributes):
    matrix = Matrix.Diagonal((*np.broadcast_to(size, 3), 1))
    return primitive(name, bmesh.ops.create_cube, at, attributes, size=1, matrix=matrix)


def sphere(name, at=(0, 0, 0), radius=1, subdivisions=3, **attributes):
    return primitive(
        name, bmesh.ops.create_icosphere, at, attributes, subdivisions=subdivisions, radius=radius
    )


def floor(name="Floor", z=0, size=200, cuts=1, **attributes):
    arguments = {"x_segments": cuts, "y_segments": cuts, "size": size / 2}
    return primitive(name, bmesh.ops.create_grid, (0, 0, z), attributes, **arguments)


def wall(x=10, thickness=1, name="Wall", **attributes):
    """A wall whose near face is at `x`."""
    return box(name, (x + thickness / 2, 0, 0), (thickness, 40, 40), **attributes)


def grass(count, size, name="Lawn"):
    """A floor, with about so many cubes scattered on it that sway with the scene's time."""
    obj, tree = floor(name, size=size), bpy.data.node_groups.new(name, "GeometryNodeTree")
    for side in "INPUT", "OUTPUT":
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    kinds = "DistributePointsOnFaces", "InstanceOnPoints", "MeshCube", "InputSceneTime"
    points, scatter, cube, clock = (tree.nodes.new(f"GeometryNode{kind}") for kind in kinds)
    given, sine, made = map(tree.nodes.new, ("NodeGroupInput", "ShaderNodeMath", "NodeGroupOutput"))
    points.inputs["Density"].default_value, sine.operation = count / size**2, "SINE"
    for source, sink, socket in [
        (given, points, 0),
        (points, scatter, 0),
        (cube, scatter, "Instance"),
        (clock, sine, 0),
        (sine, scatter, "Rotation"),
        (scatter, made, 0),
    ]:
        tree.links.new(source.outputs[0], sink.inputs[socket])
    obj.modifiers.new(name, "NODES").node_group = tree
    return obj


def rig(name="Rig", at=(0, 0, 0), head=(0, 0, 1)):
    """An armature with the one bone `Hand`, 0.5 long."""
    obj = add(name, bpy.data.armatures.new(name), at)
    bpy.context.view_layer.objects.active = obj
    bpy.ops.object.mode_set(mode="EDIT")
    bone = obj.data.edit_bones.new("Hand")
    bone.head, bone.tail = head, Vector(head) + Vector((0, 0.5, 0))
    bpy.ops.object.mode_set(mode="OBJECT")
    return obj


def armature(name, bones, **attributes):
    """`bones` has for each name a head, a tail, a parent's name and a roll."""
    obj = add(name, bpy.data.armatures.new(name), **attributes)
    bpy.context.view_layer.objects.active = obj
    bpy.ops.object.mode_set(mode="EDIT")
    for label, (head, tail, parent, roll) in bones.items():
        bone = obj.data.edit_bones.new(label)
        bone.head, bone.tail, bone.roll, bone.parent = head, tail, roll, obj.data.edit_bones.get(parent)
    bpy.ops.object.mode_set(mode="OBJECT")
    return obj


def skin(obj, boxes, name="Skin"):
    """One mesh of some boxes, each a bone's name, a middle and a size, that an armature deforms."""
    corners = np.array([(x, y, z) for x in (-0.5, 0.5) for y in (-0.5, 0.5) for z in (-0.5, 0.5)])
    sides = np.array([(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)])
    vertices = np.concatenate([corners * size + middle for _, middle, size in boxes])
    made = mesh(name, vertices, np.concatenate([sides + 8 * row for row in range(len(boxes))]), parent=obj)
    for row, (bone, _, _) in enumerate(boxes):
        group = made.vertex_groups.get(bone) or made.vertex_groups.new(name=bone)
        group.add(range(8 * row, 8 * row + 8), 1, "REPLACE")
    made.modifiers.new("Armature", "ARMATURE").object = obj
    return made


def warship(places=((0, 0, 1),), skinned=True, **attributes):
    """A rig with a `Hull`, and on that a `Yaw 0` and a `Pitch 0` for a gun along Y at each place."""
    bones, boxes = {"Hull": ((0, 0, 0), (1, 0, 0), "", 0.4)}, [("Hull", (0, 0, 0.25), (6, 14, 0.5))]
    for number, place in enumerate(places):
        bones[f"Yaw {number}"] = place, np.add(place, (0.1, 0.2, 0.5)), "Hull", 1.1
        bones[f"Pitch {number}"] = (
            np.add(place, (0, 0.2, 0.5)),
            np.add(place, (0, 2.2, 0.5)),
            f"Yaw {number}",
            -2.3,
        )
        boxes.append((f"Yaw {number}", np.add(place, (0, -0.3, 0.2)), (1, 1.8, 1)))
        boxes.append((f"Pitch {number}", np.add(place, (0, 1.2, 0.5)), (0.2, 2, 0.2)))
    ship = armature("Ship", bones, **attributes)
    if skinned:
        skin(ship, boxes)
    return ship


def rigged_gun(ship, number=0, **settings):
    """An empty on a `warship` that drives one of its guns."""
    bones = {"rig": ship, "yaw_bone": f"Yaw {number}", "pitch_bone": f"Pitch {number}"}
    return behave(
        empty(f"Gun {number}", parent=ship), "TURRET", **bones | {"range": 99, "fov": math.tau} | settings
    )


def collection(name, *objects, linked=True):
    """A collection that some objects are moved into."""
    made = bpy.data.collections.new(name)
    if linked:
        bpy.context.scene.collection.children.link(made)
    for obj in objects:
        for old in obj.users_collection:
            old.objects.unlink(obj)
        made.objects.link(obj)
    return made


def behave(obj, kind=None, **settings):
    """Gives an object a behavior, and sets each setting in whichever group has it."""
    shared = obj.playbake
    shared.kind = kind or shared.kind
    for name, value in settings.items():
        owner = shared.holder(name)
        assert name in owner.bl_rna.properties
        setattr(owner, name, value)
    return obj


def cue(obj, kind=None, frame=1, **settings):
    """Adds a cue at the end of an object's list, as Add Cue does, and sets each setting wherever it is."""
    from playbake.behaviors.cues import editing

    shared = obj.playbake
    made = editing.add(shared, frame, len(shared.cues))
    made.kind = kind or made.kind
    made.when = "EVENT" if "event" in settings else "FRAME"
    for name, value in settings.items():
        owner = shared.in_cue(len(shared.cues)).holder(name)
        assert name in owner.bl_rna.properties
        setattr(owner, name, value)
    shared.active_cue = 0
    return obj


def mark(name, at, frame=0, use_facing=False, **attributes):
    obj = empty(name, at, **attributes)
    obj.playbake.mark.frame, obj.playbake.mark.use_facing = frame, use_facing
    return obj


def rocket(name="Rocket", at=(0, 0, 5), **settings):
    return behave(box(name, at, (0.2, 1, 0.2)), "MISSILE", **settings)


def bezier(name, points, **attributes):
    curve = bpy.data.curves.new(name, "CURVE")
    curve.dimensions, spline = "3D", curve.splines.new("BEZIER")
    spline.bezier_points.add(len(points) - 1)
    for knot, point in zip(spline.bezier_points, points, strict=True):
        knot.co, knot.handle_left_type, knot.handle_right_type = point, "AUTO", "AUTO"
    return add(name, curve, **attributes)


def instances(frame, name="Rocket"):
    """The matrices of all that nodes instance of an object, in order."""
    go(frame)
    every = bpy.context.evaluated_depsgraph_get().object_instances
    return np.array(
        [each.matrix_world.copy() for each in every if each.is_instance and each.object.name == name]
    )


def ball(at=(0, 0, 1.5), name="Ball", **settings):
    return behave(
        empty(name, at), "THROW", **({"collision_shape": "SPHERE", "velocity": (10, 0, 5)} | settings)
    )


def person(at=(0, 0, 0), name="Person", **settings):
    """A walker 0.6 wide and 1.8 tall, whose origin is at its feet."""
    obj = box(name, at, (0.6, 0.6, 1.8))
    obj.data.transform(Matrix.Translation((0, 0, 0.9)))
    return behave(obj, "WALKER", **settings)


def fence(*corners, name="Fence", tall=2.5, thick=0.2):
    """Walls along X or Y, from each corner to the next."""
    for a, b in pairwise(np.array(corners, float)):
        box(name, (*(a + b) / 2, tall / 2), (*np.where(a == b, thick, np.abs(b - a)), tall))


def strider(name="Rig", **settings):
    """A walker on the floor, whose `Hand` rises 2 in 20 frames by its clip, and swings 1 by its cycle."""
    obj, hand = rig(name), 'pose.bones["Hand"].location'
    cycle = key(obj, hand, {1: (0, 0, 0), 11: (1, 0, 0), 21: (0, 0, 0)}).animation_data.action
    cycle.name, obj.animation_data.action = "Walk", None
    key(obj, hand, {1: (0, 0, 0), 21: (0, 0, 2)})
    return behave(obj, "WALKER", **({"speed": 1.5, "cycle": cycle} | settings))


def busy_scene():
    """A bake of this makes shots, effects, markers and an NLA track, and sets keys aside."""
    bpy.context.scene.frame_end, bpy.context.scene.playbake.use_markers = 40, True
    floor()
    crate = key(box("Crate", (0, 6, 1)), "scale", {1: (1, 1, 1), 90: (2, 2, 2)}, "BEZIER")
    crate.playbake.health = 2
    behave(box("Turret", (0, 0, 1)), "TURRET", target=crate, ammo=empty("Bolt"), effect=collection("Flash"))
    key(
        ball((20, 0, 5), frame_start=10, on_hit="VANISH"),
        "location",
        {1: (20, 0, 5), 30: (20, 5, 5)},
        "BEZIER",
    )
    bones = key(rig(at=(-9, 0, 0)), 'pose.bones["Hand"].location', {1: (0, 0, 0), 21: (0, 0, 2)})
    behave(bones, "WALKER", cycle=bones.animation_data.action)


def hand(obj, frame):
    """The pose of a rig's `Hand`."""
    go(frame)
    return np.array(obj.pose.bones["Hand"].matrix_basis)


def play(obj, action):
    data = obj.animation_data_create()
    data.action = action
    if SLOTTED and action:
        data.action_slot = action.slots[0]
    return obj


def layer(obj, path, values, name="Mine", **attributes):
    """Keys a property in a strip on a new NLA track."""
    donor = key(empty("Donor"), path, values)
    track = obj.animation_data_create().nla_tracks.new()
    track.name, strip = name, track.strips.new(name, min(values), donor.animation_data.action)
    bpy.data.objects.remove(donor)
    for attribute, value in attributes.items():
        setattr(strip, attribute, value)
    return strip


def duplicate(obj, linked=False):
    select(obj)
    bpy.ops.object.duplicate(linked=linked)
    bpy.context.view_layer.update()
    return bpy.context.object


def curves(block):
    data = block.animation_data
    return action_curves(data.action, getattr(data, "action_slot", None)) if data and data.action else []


def all_curves(obj):
    """Those of its strips too."""
    played = (strip.action for track in obj.animation_data.nla_tracks for strip in track.strips)
    return [*curves(obj), *(curve for action in played if action for curve in action_curves(action))]


def action_curves(action, slot=None):
    if not SLOTTED:
        return list(action.fcurves)
    bags = [bag for layer in action.layers for bag in layer.strips[0].channelbags]
    return [curve for bag in bags if slot is None or bag.slot == slot for curve in bag.fcurves]


def key(block, path, values, interpolation="LINEAR"):
    """Keys a property, given as a data path, to `values` by frame."""
    owner, _, name = path.rpartition(".")
    for frame, value in values.items():
        setattr(block.path_resolve(owner) if owner else block, name, value)
        block.keyframe_insert(path, frame=frame)
    for curve in curves(block):
        if curve.data_path == path:
            for point in curve.keyframe_points:
                point.interpolation = interpolation
            curve.update()
    return block


def follow(obj, place, last=130):
    """Keys an object on every frame to `place(seconds)`."""
    scene = bpy.context.scene
    return key(
        obj, "location", {frame: place((frame - 1) / scene.render.fps) for frame in range(1, last + 1)}
    )


def drift(obj, velocity):
    start, fps = Vector(obj.location), bpy.context.scene.render.fps
    return key(obj, "location", {1: start, 1 + 20 * fps: start + Vector(velocity) * 20})


def go(frame):
    bpy.context.scene.frame_set(math.floor(frame), subframe=frame % 1)


def matrix(obj, frame):
    go(frame)
    return obj.matrix_world.copy()


def where(obj, frame):
    return np.array(matrix(obj, frame).translation)


def path(obj, frames):
    return np.array([where(obj, frame) for frame in frames])


def matrices(obj, frames):
    return np.array([matrix(obj, frame) for frame in frames])


def axis(obj, frame, local=(0, 1, 0)):
    return np.array((matrix(obj, frame).to_3x3() @ Vector(local)).normalized())


def degrees_between(a, b):
    return math.degrees(math.atan2(np.linalg.norm(np.cross(a, b)), np.dot(a, b)))


def turns(obj, frames):
    """The degrees by which an object turns from each of some frames to the next."""
    rotations = np.array([matrix(obj, frame).to_quaternion() for frame in frames], float)
    steps = np.minimum(*(np.linalg.norm(rotations[1:] + sign * rotations[:-1], axis=1) for sign in (1, -1)))
    return np.degrees(4 * np.arcsin(steps / 2))


def is_gone(obj, frame):
    """It has no size. It is out of renders too, on this frame or on one beside it that is for USD's sake."""
    if max(matrix(obj, frame).to_scale()) != 0:
        return False
    disabled = next(curve for curve in all_curves(obj) if curve.data_path == "hide_render")
    stretch = bpy.context.scene.render.frame_map_old / bpy.context.scene.render.frame_map_new
    return any(disabled.evaluate((frame + shift) * stretch) for shift in (-1, 0, 1))


def events(result, kind, name=None):
    return [event for event in result.events if event.kind == kind and name in (None, event.object)]


def one(result, kind, name=None):
    (event,) = events(result, kind, name)
    return event


def frames_of(result, kind, name=None):
    return np.array([event.frame for event in events(result, kind, name)])


def accelerations(track, fps=24):
    return np.diff(track.locations, 2, axis=0) * fps**2


def key_data(curve):
    names = ("handle_left_type", "handle_right_type", "interpolation", "easing", "type")
    points = [
        (k.co[:], k.handle_left[:], k.handle_right[:], *(getattr(k, name) for name in names))
        for k in curve.keyframe_points
    ]
    return curve.extrapolation, curve.mute, [(m.type, m.mute) for m in curve.modifiers], points


def keys_of(obj):
    return {(curve.data_path, curve.array_index): key_data(curve) for curve in curves(obj)}


def state():
    """All that a bake may touch, at the scene's first frame."""
    scene = bpy.context.scene
    go(scene.frame_start)
    objects = {}
    for obj in bpy.data.objects:
        data = obj.animation_data
        tracks = data and [
            (t.name, [(s.action and s.action.name, s.mute) for s in t.strips]) for t in data.nla_tracks
        ]
        pose = np.round(obj.matrix_basis, 5).tolist()
        objects[obj.name] = (
            pose,
            obj.hide_render,
            {"distance_walked", "thrust"} & set(obj.keys()),
            tracks,
            data and data.action and data.action.name,
        )
    actions = {
        action.name: (
            action.users,
            {(c.data_path, c.array_index): key_data(c) for c in action_curves(action)},
        )
        for action in bpy.data.actions
    }
    blocks = [
        sorted(each.keys())
        for each in map(bpy.data.path_resolve, ("collections", "scenes", "speakers", *_MADE))
    ]
    return objects, actions, blocks, [(marker.name, marker.frame) for marker in scene.timeline_markers]


def render(frame, eye, subject, folder, size):
    """A small picture in Cycles, under an even sky, with its bottom row first."""
    scene, data = bpy.context.scene, bpy.data.cameras.new("Camera")
    turn = (Vector(subject) - Vector(eye)).to_track_quat("-Z", "Y").to_euler()
    scene.camera, data.lens = add("Camera", data, eye, rotation_euler=turn), 36
    scene.world, settings = bpy.data.worlds.new("Sky"), scene.render
    settings.engine, settings.film_transparent, settings.use_motion_blur = "CYCLES", True, True
    settings.resolution_x, settings.resolution_y = size
    settings.image_settings.file_format, settings.filepath = "OPEN_EXR", str(folder / f"{frame}.exr")
    scene.cycles.samples, scene.cycles.use_denoising = 16, False
    go(frame)
    bpy.ops.render.render(write_still=True)
    return np.reshape(bpy.data.images.load(settings.filepath).pixels[:], (*size[::-1], 4))


def reopen(folder):
    file = str(folder / "saved.blend")
    bpy.ops.wm.save_as_mainfile(filepath=file)
    bpy.ops.wm.open_mainfile(filepath=file)
    return bpy.data.objects


def select(*objects):
    bpy.context.view_layer.update()
    for obj in bpy.context.view_layer.objects:
        obj.select_set(obj in objects)
    bpy.context.view_layer.objects.active = objects[0] if objects else None


def forecast(seconds=math.inf):
    """The preview's data, after at most some seconds of work on it."""
    from playbake.ui import preview

    return preview.refresh(bpy.context.scene, seconds)


_IN_CUES_TOO = {
    "target",
    "subtarget",
    "inherit_velocity",
    "trail_time",
    "trail_width",
    "trail_color",
    "trail_material",
}


def settings():
    """Each registered setting, after its path from `playbake`. Those that a cue repeats count once."""
    from playbake.behaviors import BEHAVIORS

    shared = bpy.types.Object.bl_rna.properties["playbake"].fixed_type
    groups = {"": shared, "scene.": bpy.types.Scene.bl_rna.properties["playbake"].fixed_type}
    names = "salvo", "mark", *(behavior.attribute for behavior in BEHAVIORS.values())
    groups |= {f"{name}.": shared.properties[name].fixed_type for name in names}
    groups["cues."] = shared.properties["cues"].fixed_type
    for prefix, group in groups.items():
        for each in group.properties:
            is_part = each.identifier in {"rna_type", "name"} or f"{each.identifier}." in groups
            if not (each.is_hidden or is_part or (prefix == "cues." and each.identifier in _IN_CUES_TOO)):
                yield prefix + each.identifier, each


def torus(name="Torus", major=6, minor=2.5, at=(0, 0, 0)):
    around, across = np.meshgrid(np.arange(48) * math.tau / 48, np.arange(24) * math.tau / 24, indexing="ij")
    ring = major + minor * np.cos(across)
    vertices = np.stack([ring * np.cos(around), ring * np.sin(around), minor * np.sin(across)], axis=-1)
    steps = (0, 0), (1, 0), (1, 1), (0, 1)
    faces = [[(i + a) % 48 * 24 + (j + b) % 24 for a, b in steps] for i in range(48) for j in range(24)]
    return mesh(name, vertices.reshape(-1, 3), faces, at)


def gaps(obj, points):
    """How far some points are from an object's surface, by Blender's own search."""
    vertices = [obj.matrix_world @ vertex.co for vertex in obj.data.vertices]
    tree = BVHTree.FromPolygons(vertices, [each.vertices for each in obj.data.loop_triangles])
    return np.array([tree.find_nearest(Vector(point))[3] for point in points])


def round_trip(kind, folder, **options):
    file = str(folder / f"shot.{kind}")
    if kind == "glb":
        bpy.ops.export_scene.gltf(filepath=file, **{"export_animation_mode": "ACTIVE_ACTIONS"} | options)
    else:
        bpy.ops.export_scene.fbx(
            filepath=file,
            bake_anim_use_all_actions=False,
            bake_anim_use_nla_strips=False,
            bake_anim_simplify_factor=0,
        )
    bpy.ops.wm.read_homefile(use_empty=True)
    if kind == "glb":
        bpy.ops.import_scene.gltf(filepath=file)
    else:
        bpy.ops.import_scene.fbx(filepath=file, anim_offset=0)


def overridden(folder, *objects):
    """Moves some objects to a library, and opens a new file with editable overrides of them."""
    collection("Asset", *objects)
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "library.blend"))
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(folder / "library.blend"), link=True) as (_, loaded):
        loaded.collections = ["Asset"]
    select(empty("Instance", instance_type="COLLECTION", instance_collection=loaded.collections[0]))
    bpy.ops.object.make_override_library()
    for obj in bpy.context.scene.objects:
        obj.override_library.is_system_override = False
    return bpy.context.scene.objects


def tube(frame, name="Rocket Trail"):
    """The middle of each ring of a trail, with its attributes and its radius."""
    go(frame)
    data = bpy.data.objects[name].evaluated_get(bpy.context.evaluated_depsgraph_get()).data
    corners = np.array([vertex.co[:] for vertex in data.vertices]).reshape(-1, 8, 3)
    found = {
        "points": corners.mean(axis=1),
        "radius": np.linalg.norm(corners[:, 0] - corners[:, 4], axis=1) / 2,
    }
    for each in ("age", "thrust") if len(corners) else ():
        found[each] = np.array([item.value for item in data.attributes[each].data])[::8]
    return found


def time_scale(values, interpolation="LINEAR"):
    """Sets the scene's Time Scale to a number, or keys it to `values` by frame."""
    scene = bpy.context.scene
    if isinstance(values, dict):
        key(scene, "playbake.time_scale", values, interpolation)
    else:
        scene.playbake.time_scale = values


def unscaled(frames):
    """The frames of normal speed that some frames stand for, by summing the Time Scale from frame 1."""
    scene = bpy.context.scene
    curve = next((each for each in curves(scene) if each.data_path == "playbake.time_scale"), None)
    edges = np.arange(1, np.max(frames) + 1, 1 / 16)
    scales = [curve.evaluate(edge + 1 / 32) if curve else scene.playbake.time_scale for edge in edges[:-1]]
    return np.interp(frames, edges, 1 + np.append(0, np.cumsum(scales)) / 16)


def seen(obj, frames, points=((0, 0, 0),)):
    """The places in the picture, and the depths, of some of an object's points on each frame."""
    scene, found = bpy.context.scene, []
    for frame in frames:
        placed = matrix(obj, frame)
        found.append([world_to_camera_view(scene, scene.camera, placed @ Vector(each))[:] for each in points])
    return np.array(found)


def is_in_picture(places):
    return bool((places > 0).all() and (places[..., :2] < 1).all())


def moving_kinds():
    """The behaviors that any object can have, which are all but the camera's."""
    from playbake.behaviors import BEHAVIORS

    return [kind for kind, each in BEHAVIORS.items() if not each.law.afterward]
