"""Cars and people with the presets' settings, and how their shapes meet the ground and each other."""

import math
from itertools import combinations

import bmesh
import bpy
import numpy as np
from mathutils import Matrix, Vector
from mathutils.bvhtree import BVHTree

from playbake.examples import parts
from support import *

RADIUS = 0.35
HUBS = {"FL": (-0.8, 1.3), "FR": (0.8, 1.3), "BL": (-0.8, -1.3), "BR": (0.8, -1.3)}
CAR, MAN = (0.92, 2), (0.25, 0.25)  # Half of each one's width and length.


def tire(name, at, radius=RADIUS, width=0.24, sides=24, **attributes):
    shape = {"cap_ends": True, "segments": sides, "radius1": radius, "radius2": radius, "depth": width}
    turn = Matrix.Rotation(math.pi / 2, 4, "Y")
    return primitive(name, bmesh.ops.create_cone, at, attributes, matrix=turn, **shape)


def sedan(name="Car", at=(0, 0, 0), heading=0):
    """A car 4 m long that faces +Y, turned left by some degrees, and its wheels."""
    body = box(name, at, (1.6, 4, 0.9), rotation_euler=(0, 0, math.radians(heading)))
    body.data.transform(Matrix.Translation((0, 0, 0.7)))
    return body, [tire(f"{name} {side}", (*hub, RADIUS), parent=body) for side, hub in HUBS.items()]


def with_preset(obj, preset, goal=None, **settings):
    select(obj)
    bpy.ops.playbake.add(preset=preset)
    aim = {"target": empty(f"{obj.name} Goal", goal)} if goal else {}
    return behave(obj, forward_axis="Y", **aim | settings)


def car(name="Car", at=(0, 0, 0), goal=None, heading=0, **settings):
    return with_preset(sedan(name, at, heading)[0], "VEHICLE", goal, **settings)


def on_road(name, road, at, heading=0, **settings):
    route = bpy.data.collections.new(f"{name} Route")
    route.objects.link(road)
    return car(name, at, heading=heading, control="ROUTE", route=route, use_pathfinding=False, **settings)


def man(name, at, goal=None, **settings):
    body = box(name, at, (0.5, 0.5, 1.8))
    body.data.transform(Matrix.Translation((0, 0, 0.9)))
    if goal:
        body.rotation_euler.z = math.atan2(at[0] - goal[0], goal[1] - at[1])
    return with_preset(body, "CHARACTER", goal, **settings)


def ramp(start=40, long=6, high=1.5):
    corners = [(-3, start, 0), (3, start, 0), (3, start + long, high), (-3, start + long, high)]
    return mesh("Ramp", corners, [(0, 1, 2, 3)])


def rough(random, high=0.12):
    ground = floor(size=120, cuts=160)
    waves = random.uniform(-1, 1, (4, 3)) * (0.9, 0.9, math.pi)
    for vertex in ground.data.vertices:
        vertex.co.z = high / 2 * np.sin(waves @ (*vertex.co[:2], 1)).sum()
    return ground


def vertices(obj, frame):
    go(frame)
    shown = obj.evaluated_get(bpy.context.evaluated_depsgraph_get())
    return np.array([shown.matrix_world @ vertex.co for vertex in shown.data.vertices])


def clearance(*grounds):
    """Returns a function that gives how far each of some points is over the highest of some objects."""
    graph = bpy.context.evaluated_depsgraph_get()
    trees = [(BVHTree.FromObject(ground, graph), ground.location.copy()) for ground in grounds]

    def height(point):
        hits = (tree.ray_cast(Vector((*point[:2], 50)) - at, (0, 0, -1))[0] for tree, at in trees)
        return point[2] - max(hit.z + at.z for hit, (_, at) in zip(hits, trees, strict=True) if hit)

    return lambda points: np.array([height(point) for point in points])


def belly(obj, frame, low=0.25):
    """Points all over the bottom of a sedan's body."""
    pose = matrix(obj, frame)
    return [pose @ Vector((x, y, low)) for x in (-0.8, 0, 0.8) for y in np.linspace(-2, 2, 21)]


def _outline(track, half_size, is_round):
    turns = np.linspace(0, math.tau, 96, endpoint=False)
    rim = np.column_stack([np.cos(turns), np.sin(turns)])
    rim = (rim if is_round else rim / np.abs(rim).max(axis=1, keepdims=True)) @ (
        half_size * np.array([1, 1j])
    )
    return _places(track)[:, None] + rim * _headings(track)[:, None]


def _places(track):
    return track.locations[:, :2] @ np.array([1, 1j])


def _headings(track):
    return np.exp(2j * np.arctan2(track.rotations[:, 3], track.rotations[:, 0]))


def touches(result, sizes):
    """The pairs that overlap on any frame, of which one is no person. `sizes` has half sizes by name."""
    found = []
    for pair in combinations(sizes, 2):
        inner, outer = sorted(pair, key=sizes.get)
        if sizes[outer] == MAN:
            continue
        first, second = result.tracks[inner], result.tracks[outer]
        frames, mine, theirs = np.intersect1d(first.frames, second.frames, return_indices=True)
        points = _outline(first, sizes[inner], sizes[inner] == MAN)[mine]
        local = (points - _places(second)[theirs, None]) / _headings(second)[theirs, None]
        inside = (np.abs(local.real) < sizes[outer][0]) & (np.abs(local.imag) < sizes[outer][1])
        found += [(*pair, frame) for frame in frames[inside.any(axis=1)][:1].tolist()]
    return found


def jeep(kit, name, color, at, heading=0):
    """A sedan with colors and spokes, for a picture."""
    shapes = (
        parts.box(color, (0, 0, 0.68), (1.5, 4, 0.6)),
        parts.box("Dark", (0, -0.5, 1.22), (1.35, 1.9, 0.5)),
    )
    body = kit.model(name, *shapes, at=at, degrees=(0, 0, heading))
    for side, hub in HUBS.items():
        wheel = tire(f"{name} {side}", (*hub, RADIUS), parent=body)
        wheel.data.materials.append(body.data.materials[1])
        box(f"{name} {side} Spoke", size=(0.26, 0.1, 0.5), parent=wheel)
    return body
