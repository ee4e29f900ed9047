"""Shots to polish, and the edits that an animator makes to their keys."""

import bpy
import pytest

import playbake
from support import *

TOLERANCES = pytest.mark.parametrize("tolerance", [0, 1e-3], ids=["dense", "sparse"])
MODES = pytest.mark.parametrize("mode", ["XYZ", "ZXY", "QUATERNION", "AXIS_ANGLE"])


def lob(tolerance=0, **settings):
    """A stone that leaves on frame 20, and hits a wall on frame 80."""
    bpy.context.scene.frame_end = 110
    target = box("Wall", (0, 45, 3), (20, 2, 6))
    aim = {"launch": "TIME", "hit_frame": 80, "frame_start": 20, "target": target, "on_hit": "STICK"}
    return behave(sphere("Stone", (0, 0, 3), 0.5, 2), "THROW", key_tolerance=tolerance, **aim | settings)


def baked(obj):
    go(1)
    playbake.bake()
    return obj


def curve_of(obj, data_path, index=0):
    return next(c for c in all_curves(obj) if (c.data_path, c.array_index) == (data_path, index))


def move(point, frames=0, value=0):
    for place in point.co, point.handle_left, point.handle_right:
        place += Vector((frames, value))


def touch(obj):
    """Has Blender notice a script's edits to an object's curves, as it does those in the Graph Editor."""
    for curve in all_curves(obj):
        curve.id_data.update_tag()
    bpy.context.view_layer.update()


def lift(obj, data_path="location", index=2, by=1, since=30, until=50):
    """Raises the keys of a span. Where keys are few, it first adds some, as an animator would."""
    curve = curve_of(obj, data_path, index)
    if curve.keyframe_points[-2].interpolation == "BEZIER":
        for frame in since - 5, since, until, until + 5:
            curve.keyframe_points.insert(frame, curve.evaluate(frame))
    for point in curve.keyframe_points:
        if since <= point.co.x <= until:
            move(point, value=by)
    curve.update()
    touch(obj)


def slide(obj, frames):
    for curve in curves(obj):
        for point in curve.keyframe_points:
            move(point, frames)
    touch(obj)


def push_down(obj):
    data = obj.animation_data
    strip = data.nla_tracks.new().strips.new(data.action.name, int(data.action.frame_range[0]), data.action)
    data.action = None
    return strip


def strays(obj, before, frames):
    """How far any vertex of an object is from where some matrices had it."""
    points = np.array([(*vertex.co, 1) for vertex in obj.data.vertices])
    return np.linalg.norm((matrices(obj, frames) - before) @ points.T, axis=1).max()


def trail_gap(name, frame, point):
    """How far the nearest vertex of a trail is from a point."""
    go(frame)
    trail = bpy.data.objects[name].evaluated_get(bpy.context.evaluated_depsgraph_get())
    return min((trail.matrix_world @ vertex.co - Vector(point)).length for vertex in trail.data.vertices)


def car(**settings):
    floor()
    body = box("Car", (0, 0, 0.7), (1.6, 4, 0.6))
    corners = [(x, y, -0.35) for x in (-0.9, 0.9) for y in (-1.3, 1.3)]
    wheels = collection("Wheels", *(box("Wheel", at, (0.2, 0.7, 0.7), parent=body) for at in corners))
    return behave(body, "WALKER", **{"wheels": wheels, "speed": 4, "steer": 0.2} | settings)


def gun(**settings):
    base = box("Base", (0, 0, 0.5))
    barrel = box("Barrel", (0, 0, 0.7), (0.2, 2, 0.2), parent=base)
    target = drift(box("Jet", (-15, 20, 8)), (8, 0, 1))
    return behave(base, "TURRET", target=target, barrel=barrel, range=99, fov=math.tau, **settings)
