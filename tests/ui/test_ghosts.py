"""A ghost is where the bake will put its body."""

import bpy
import numpy as np
import pytest

import playbake
from playbake.motion.numeric.vectors import transform_point
from playbake.ui.sketches.ghosts import Troupe, coarsened
from support import *


def ghostly(name, frame):
    """The corners of each of an object's ghosts."""
    posed = Troupe(forecast().sketches[name].ghosts).at(frame)
    return [transform_point(placed, model.triangles).reshape(-1, 3) for model, placed in posed]


def gap(points, obj, frame):
    """The farthest that any point is from a vertex of an object, or a vertex from the points."""
    vertices = np.array([matrix(obj, frame) @ vertex.co for vertex in obj.data.vertices])
    distances = np.linalg.norm(points[:, None] - vertices, axis=2)
    return max(distances.min(axis=0).max(), distances.min(axis=1).max())


@pytest.mark.parametrize("kind", ["THROW", "MISSILE", "WALKER", "GRID"])
def test_a_ghost_has_its_bodys_shape_and_pose(kind, random):
    floor()
    body = box("Body", (0, 0, 2), (0.3, 0.6, 0.4), scale=random.uniform(0.5, 1.5, 3) * (-1, 1, 1))
    body.rotation_euler.z, body.parent = random.uniform(-3, 3), empty("Root", scale=(0.8, 0.8, 0.8))
    select(behave(body, kind, target=empty("Mark", (9, 9, 3))))
    seen = {frame: ghostly("Body", frame) for frame in (2, 17, 40, 200)}
    playbake.bake()
    for frame, ghosts in seen.items():
        assert [gap(each, body, frame) for each in ghosts] == [near(0, 0.02)] * (not is_gone(body, frame))


def test_a_turret_has_ghosts_of_its_base_its_barrel_and_its_shots():
    gun = box("Gun")
    barrel = box("Barrel", (0, 0.5, 0.8), (0.2, 1, 0.2), parent=gun)
    mark = drift(box("Mark", (-3, 12, 4)), (2, 0, 0))
    select(behave(gun, "TURRET", target=mark, barrel=barrel, ammo=box("Bolt", (0, 0, 50), 0.2)))
    fired = events(playbake.simulate(), "FIRE")[1]
    seen = ghostly("Gun", frame := round(fired.frame) + 5)
    playbake.bake()
    assert len(seen) == 3
    for obj in gun, barrel, bpy.data.objects[fired.other]:
        assert min(gap(each, obj, frame) for each in seen) < 0.02


def test_a_ghost_shows_from_the_start_until_it_vanishes():
    wall()
    select(ball(frame_start=11, on_hit="VANISH"))
    assert [len(ghostly("Ball", frame)) for frame in (5, 11, 12, 33, 36)] == [0, 0, 1, 1, 0]


def test_a_fine_mesh_is_coarsened_and_keeps_its_shape(random):
    data, size = sphere("Fine", subdivisions=6).data, random.uniform(0.1, 9, 3)
    vertices = np.array([vertex.co for vertex in data.vertices]) * size
    corners = coarsened(vertices, np.array([each.vertices for each in data.loop_triangles]))
    assert 100 < len(corners) < len(data.polygons) / 8
    assert np.abs(corners).max(axis=(0, 1)) / size == near([1] * 3, 0.1)
