"""Cameras, lights and flights that hang from something which vanishes."""

import bpy
import numpy as np
import pytest

import playbake
from support import *

FRAMES = 1, 4, 4.75, 5, 20, 39.25, 40, 40.25, 40.75, 41, 50, 60


def flown(**settings):
    bpy.context.scene.frame_end = 60
    flight = {"target": box("Ship", (20, 30, 9), 3), "hit_frame": 40, "frame_start": 5}
    obj = rocket(**flight | settings)
    obj.scale = 3, 2, 0.5
    return obj


def instrument(kind="CAMERA", **attributes):
    data = bpy.data.cameras.new("Rider") if kind == "CAMERA" else bpy.data.lights.new("Rider", kind)
    return add("Rider", data, (1, -3, 0.5), rotation_euler=(1.5, 0, 0.2), **attributes)


def on_part(bearer):
    return instrument(parent=box("Fin", (0.2, -0.4, 0.1), 0.1, parent=bearer, rotation_euler=(0, 1, 0)))


def with_inverse(bearer):
    return instrument(
        parent=bearer, matrix_parent_inverse=Matrix.Translation((1, 2, -5)) @ Matrix.Scale(2, 4)
    )


def by_child_of(bearer):
    hold = (rider := instrument()).constraints.new("CHILD_OF")
    hold.target, hold.set_inverse_pending, hold.inverse_matrix = bearer, False, Matrix.Translation((0, 1, -5))
    return rider


def on_bone(bearer):
    bones = key(rig(), 'pose.bones["Hand"].location', {1: (0, 0, 0), 30: (1, 0, 0)})
    bones.parent = bearer
    return instrument(parent=bones, parent_type="BONE", parent_bone="Hand")


def tracking(bearer):
    (rider := instrument(parent=bearer)).constraints.new("TRACK_TO").target = empty(
        "Aim", (0, 4, 0), parent=bearer
    )
    return rider


def constrained(obj, **targets):
    for kind, target in targets.items():
        obj.constraints.new(kind).target = target
    return obj


def mount(bearer):
    return empty("Mount", (0, -3, 1), parent=bearer, rotation_euler=(1.5, 0, 0))


def let_go(bearer):
    rider = constrained(instrument(), CHILD_OF=bearer)
    return key(rider, 'constraints["Child Of"].influence', {45: 1, 55: 0})


def on_a_boom(bearer):
    return instrument(parent=key(mount(bearer), "location", {1: (0, -3, 1), 60: (2, -9, 4)}))


def on_vertices(bearer):
    return instrument(parent=bearer, parent_type="VERTEX_3", parent_vertices=(0, 1, 2))


HANGINGS = {
    "on a held empty": lambda bearer: instrument(parent=constrained(empty("Grip"), CHILD_OF=bearer)),
    "copying a mount": lambda bearer: constrained(instrument(), COPY_TRANSFORMS=mount(bearer)),
    "copying a place": lambda bearer: constrained(instrument(), COPY_LOCATION=mount(bearer)),
    "copying a turn": lambda bearer: constrained(instrument(), COPY_LOCATION=bearer, COPY_ROTATION=bearer),
    **{each.__name__: each for each in (let_go, on_a_boom, on_vertices)},
    "camera": lambda bearer: instrument(parent=bearer),
    "light": lambda bearer: instrument("SPOT", parent=bearer),
    "keyed": lambda bearer: key(instrument(parent=bearer), "location", {1: (0, -3, 0), 60: (2, -9, 1)}),
    "with a delta": lambda bearer: instrument(parent=bearer, delta_location=(0, 0, 2)),
    **{each.__name__: each for each in (on_part, with_inverse, by_child_of, on_bone, tracking)},
}


@pytest.mark.parametrize("how", HANGINGS)
def test_a_rider_plays_as_if_its_bearer_stayed(how, tmp_path):
    bearer = flown(on_hit="STICK")
    rider = HANGINGS[how](bearer)
    before = state()
    playbake.bake()
    expected = matrices(rider, FRAMES)
    behave(bearer, on_hit="VANISH", hide_before_start=True)
    for _ in range(2):
        assert not playbake.bake([bearer]).warnings
    assert matrices(rider, FRAMES) == near(expected, 2e-3) and not rider.hide_render
    assert (max(matrix(bearer, 50).to_scale()) < 2e-4 or bearer.hide_viewport) and bearer.hide_render
    assert (go(20), bearer.hide_viewport, bearer.hide_render)[1:] == (False, False)
    playbake.clear([bearer])
    assert state() == before


def test_a_camera_that_only_watches_changes_nothing_of_how_it_vanishes():
    rider = constrained(instrument(), TRACK_TO=(bearer := flown()), COPY_LOCATION=bearer)
    playbake.bake()
    assert is_gone(bearer, 50) and rider.animation_data is None


def test_all_that_hangs_from_a_jet_that_keeps_its_size_is_hidden_with_it():
    jet = doomed_jet()
    gun = behave(box("Gun", (0, 0, 2), parent=jet), "TURRET", target=empty("Mark", (0, 9, 22)))
    pod, pylon = (
        constrained(box("Pod", (0, 0, -3)), CHILD_OF=jet),
        constrained(empty("Pylon"), COPY_TRANSFORMS=jet),
    )
    child = rocket("Child", (3, 0, 0), frame_start=10, target=box("Tank", (40, 0, 0), 2), hit_frame=50)
    child.parent, child.playbake.missile.max_acceleration = pylon, 1e4
    before, result = state(), playbake.bake([bpy.data.objects["Flak"]])
    assert path(child, result.tracks["Child"].frames[:-1]) == near(
        result.tracks["Child"].locations[:-1], 2e-3
    )
    go(40)
    assert [each.hide_render and each.hide_viewport for each in (jet, gun, pod, child)] == [True] * 3 + [
        False
    ]
    playbake.clear([jet])
    assert state() == before and not any(obj.hide_viewport for obj in bpy.data.objects)


def test_a_shot_shrinks_again_once_nothing_copies_it():
    model = flown(count=2)
    playbake.bake(), go(20)
    shot = bpy.data.objects["Rocket Shot 002"]
    at_hit = matrix(rider := constrained(instrument(), COPY_TRANSFORMS=shot), 40)
    playbake.bake()
    assert matrices(rider, [55]) == near([at_hit], 2e-3) and shot.hide_viewport
    bpy.data.objects.remove(rider), playbake.bake()
    assert is_gone(shot, 55) and not shot.hide_viewport
    playbake.clear([model])
    assert "Rocket Shot 002" not in bpy.data.objects


def test_a_light_can_be_told_to_go_out():
    (rider := instrument("POINT", parent=(bearer := flown()))).playbake.use_vanish = True
    playbake.bake()
    assert [(go(frame), rider.hide_render)[1] for frame in (40, 41)] == [False, True] and is_gone(bearer, 41)
    assert "use_vanish" in rider.playbake.rows()[""]


def test_a_camera_that_is_moved_after_the_bake_is_right_after_the_next():
    rider = instrument(parent=(bearer := flown()))
    playbake.bake(), go(50)
    rider.location.y = -6
    select(bearer)
    assert forecast().outdated_bakes == {"Rocket"}
    playbake.bake()
    assert where(rider, 50) == near(where(rider, 40), 2e-3)


@pytest.mark.parametrize("name", ["Rocket Shot 002", "Rocket Shot 002 Fin"])
def test_a_camera_on_a_shot_stays_where_that_hits(name):
    box("Fin", (0.2, -0.4, 0.1), 0.1, parent=(model := flown(count=2)))
    playbake.bake(), go(20)
    rider = instrument(parent=bpy.data.objects[name])
    at_hit = matrix(rider, 40)
    playbake.bake([model])
    assert matrices(rider, (40, 41, 60)) == near([at_hit] * 3, 2e-3)
    playbake.clear([model])
    assert rider.animation_data is None and rider.delta_scale[:] == (1, 1, 1)


def doomed_jet():
    bpy.context.scene.frame_end = 60
    jet = behave(drift(box("Jet", (0, 0, 20), 2), (6, 0, 0)), health=1)
    rocket("Flak", (0, 30, 0), target=jet, hit_frame=25, max_acceleration=1e4)
    return jet


def test_a_camera_goes_on_with_what_is_destroyed():
    rider = instrument(parent=doomed_jet())
    expected = matrices(rider, FRAMES)
    one(playbake.bake(), "DESTROY")
    assert matrices(rider, FRAMES) == near(expected, 2e-3)


@pytest.mark.parametrize("walks", [False, True])
def test_a_missile_flies_on_when_its_jet_is_destroyed(walks):
    jet = doomed_jet()
    if walks:
        behave(jet, "WALKER", speed=4)
    child = rocket("Child", (0, 0, -2), frame_start=10, target=box("Tank", (40, 0, 0), 2), hit_frame=50)
    child.parent, child.playbake.missile.max_acceleration = jet, 1e4
    result = playbake.bake([child])
    track = result.tracks["Child"]
    assert path(child, track.frames[:-1]) == near(track.locations[:-1], 2e-3) and one(result, "HIT", "Child")
    assert matrix(child, 40).to_scale()[:] == near((1, 1, 1)) and max(matrix(jet, 40).to_scale()) < 2e-4


def test_a_missile_that_has_not_left_goes_with_its_jet():
    child = rocket("Child", (0, 0, -2), frame_start=40, target=box("Tank", (40, 0, 0), 2), hit_frame=55)
    child.parent = doomed_jet()
    assert not events(playbake.bake(), "HIT", "Child") and is_gone(child, 45)


def test_in_cycles_the_camera_still_sees_the_ship(scene, tmp_path):
    bearer = flown()
    bearer.scale = 1, 1, 1
    rider = instrument(parent=bearer)
    playbake.bake()
    render(1, (0, 0, 0), (0, 1, 0), tmp_path, (16, 12))
    scene.camera, scene.render.filepath = rider, str(tmp_path / "after.exr")
    go(50), bpy.ops.render.render(write_still=True)
    assert np.mean(bpy.data.images.load(scene.render.filepath).pixels[:][3::4]) > 0.3


@pytest.mark.parametrize("name", ["Rocket Shot 002", "Rocket Effect 001"])
def test_a_light_on_what_a_bake_made_keeps_its_place_or_goes_out(name):
    model = flown(count=2, effect=collection("Burst", box("Puff"), linked=False), effect_time=0.25)
    playbake.bake(), go(40)
    rider = instrument("POINT", parent=bpy.data.objects[name])
    at_hit = matrix(rider, 40)
    playbake.bake()
    assert matrices(rider, [55]) == near([at_hit], 2e-3) and not rider.hide_render
    rider.playbake.use_vanish = True
    playbake.bake()
    assert [(go(frame), rider.hide_render)[1] for frame in (2, 40, 55)] == [True, False, True]
    playbake.clear([model])
    assert rider.animation_data is None and not rider.hide_render
