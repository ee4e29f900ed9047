"""Reading takes shortcuts for speed. None of them may change a result."""

import pytest

import playbake
from playbake.motion.work import finish
from playbake.preparation import prepare
from playbake.scene.read import placement
from playbake.scene.read.geometry import MeshCache
from playbake.scene.read.reader import Reader
from playbake.scene.survey.dependencies import Dependencies
from playbake.simulation import index_scene
from support import *


@pytest.mark.parametrize("mode", ["XYZ", "ZXY", "QUATERNION", "AXIS_ANGLE"])
def test_plain_keys_place_an_object_as_blender_does(mode, random):
    obj = empty("Thing", rotation_mode=mode)
    rotation = {"QUATERNION": "rotation_quaternion", "AXIS_ANGLE": "rotation_axis_angle"}.get(
        mode, "rotation_euler"
    )
    deltas = "delta_location", "delta_scale", "delta_rotation_euler", "delta_rotation_quaternion"
    for path_ in "location", "scale", rotation, *deltas:
        values = random.uniform(-2, 2, (3, len(getattr(obj, path_))))
        setattr(obj, path_, values[0])
        if path_ == "location" or random.random() < 0.7:
            key(obj, path_, dict(zip((1, 12.5, 30), values, strict=True)), "BEZIER")
    own, frames = index_scene(None).original(obj), random.uniform(-3, 35, 12)
    assert placement.is_plainly_keyed(own)
    assert placement.on_frames(own, frames) == near(matrices(obj, frames)[:, :3])


@pytest.fixture
def read_whole(monkeypatch):
    """The names of the objects whose surfaces have been read over time."""
    names = set()

    def noting(read):
        return lambda cache, name, *more: names.add(name) or read(cache, name, *more)

    for method in "animated", "deformed":
        monkeypatch.setattr(MeshCache, method, noting(getattr(MeshCache, method)))
    return names


@pytest.mark.parametrize(("height", "expected"), [(5, ({"Mark"}, set())), (0.3, ({"Lawn"}, {"Lawn"}))])
def test_swaying_grass_is_read_only_if_something_comes_near(height, expected, read_whole, scene):
    scene.frame_end = 30
    grass(200, 12)
    mark = empty("Mark", (0, 9, height))
    behave(box("Missile", (0, -9, height), 0.3), "MISSILE", target=mark, flight_time=1, clearance=0)
    struck = {event.other for event in playbake.simulate().events if event.kind == "HIT"}
    assert (struck, read_whole) == expected


@pytest.mark.parametrize("kind", ["TURRET", "GRID", "WALKER", "THROW"])
def test_every_behavior_meets_the_grass_itself_and_not_its_outline(kind, scene, monkeypatch):
    scene.frame_end = 30
    grass(9, 12)
    floor(z=-0.5)
    behave(box("Thing", (0, -3, 0), 0.3), kind, target=box("Mark", (0, 3, 0), 0.3))
    quick = playbake.simulate()
    monkeypatch.setattr(Dependencies, "scatters", lambda *_: False)
    whole = playbake.simulate()
    assert [(e.kind, e.frame) for e in quick.events] == [(e.kind, e.frame) for e in whole.events]
    assert quick.tracks["Thing"].locations.tolist() == whole.tracks["Thing"].locations.tolist()


@pytest.mark.parametrize("is_met", [False, True])
def test_a_skin_is_followed_over_time_only_if_something_can_meet_it(is_met, read_whole, scene):
    scene.frame_end = 30
    floor()
    skin = box("Skin", (0, 0, 0.5), parent=(bones := strider()))
    skin.vertex_groups.new(name="Hand").add(range(8), 1, "REPLACE")
    skin.modifiers.new("Skin", "ARMATURE").object = bones
    if is_met:
        ball((-9, 0, 9))
    assert playbake.simulate().tracks["Rig"].locations[24] == near((0, 1.5, 0), 0.01)
    assert read_whole == ({"Skin"} if is_met else set())


@pytest.mark.parametrize("levels", [{1: 0}, {1: 4}, {1: 1, 9: 2}], ids=["plain", "fine", "remeshed"])
def test_a_deforming_mesh_is_read_as_blender_shows_it(levels, scene, random):
    scene.frame_end = 20
    blob = box("Blob", (0, 9, 0))
    blob.shape_key_add()
    blob.shape_key_add(name="Bent").data.foreach_set("co", random.normal(size=24))
    key(blob.data.shape_keys, 'key_blocks["Bent"].value', {1: 0, 12: 1, 20: 0.3}, "BEZIER")
    blob.modifiers.new("Fine", "SUBSURF").render_levels = levels[1]
    key(blob, 'modifiers["Fine"].levels', levels, "CONSTANT")
    behave(empty("Missile"), "MISSILE", target=blob)
    state, _ = finish(prepare(index_scene(None), ["Missile"], Reader()))
    # A mesh whose faces change is read on whole frames only.
    for frame in random.uniform(1, 20, 9).round(0 if len(levels) > 1 else 3):
        go(frame)
        shown = blob.evaluated_get(bpy.context.evaluated_depsgraph_get()).data.vertices
        time = state.clock.time(frame)
        (collider,) = state.view.shapes.colliders(["Blob"], time)
        assert collider.mesh.vertices(time) == near(np.array([vertex.co[:] for vertex in shown]), 1e-4)


def test_a_changing_center_is_the_middle_of_the_box_on_every_frame(scene):
    scene.frame_end = 20
    group = drift(empty("Group", (0, 9, 0)), (1, 0, 0))
    key(box("Spinner", (2, 0, 0), parent=group), "rotation_euler", {1: (0, 0, 0), 20: (1, 2, 3)})
    key(box("Blinker", (0, 0, 4), parent=group), "hide_render", {1: False, 9: True}, "CONSTANT")
    blob = box("Blob", (-3, 0, 0), parent=group)
    blob.shape_key_add()
    blob.shape_key_add(name="Spike").data[0].co *= 5
    key(blob.data.shape_keys, 'key_blocks["Spike"].value', {1: 0, 15: 1}, "BEZIER")
    behave(empty("Missile"), "MISSILE", target=group)
    state, _ = finish(prepare(index_scene(None), ["Missile"], Reader()))
    shapes = state.view.shapes
    center = shapes.center("Group", False)
    middles = [shapes.box("Group", shapes.core("Group"), time)[0] for time in center.times]
    assert np.ptp(middles, axis=0).min() > 0.1
    assert center.pieces[:, 0] == near(np.array(middles), 1e-9)
