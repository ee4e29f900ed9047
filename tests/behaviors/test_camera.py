"""A camera that chases or watches. What is in the picture is asked of Blender."""

import bpy
import numpy as np
import pytest
from bpy_extras.object_utils import world_to_camera_view

import playbake
from support import *

LOOK, RIGHT = (0, 0, -1), (1, 0, 0)


def camera(at=(0, -20, 5), **settings):
    obj = add("Camera", bpy.data.cameras.new("Camera"), at)
    bpy.context.scene.camera = obj
    return behave(obj, "CAMERA", **settings)


def is_in_sight(eye, obj, frame):
    start, end = Vector(where(eye, frame)), Vector(where(obj, frame))
    depsgraph = bpy.context.evaluated_depsgraph_get()
    is_hit, *_, hit, _ = bpy.context.scene.ray_cast(depsgraph, start, (end - start).normalized())
    return is_hit and hit == obj


def weaver(**settings):
    ship = box("Ship", (30, 150, 10), 4)
    return rocket(target=ship, hit_frame=100, weave=1.5, max_acceleration=400, **settings), ship


def test_a_chase_holds_a_weaving_missile_moves_less_and_still_sees_its_target_after_the_hit():
    missile, ship = weaver()
    alone = playbake.simulate()
    eye = camera(target=missile)
    result = playbake.bake()
    assert not result.warnings and result.tracks["Rocket"].same_as(alone.tracks["Rocket"])
    assert is_in_picture(seen(missile, range(1, 101)))
    assert np.ptp(seen(missile, range(20, 80))[..., 0]) > 0.05  # It is not pinned to the screen.
    own, its = (
        np.linalg.norm(np.diff(path(each, range(1, 80)), 2, axis=0), axis=1) for each in (eye, missile)
    )
    assert own.max() < its.max() * 0.6
    assert is_in_picture(seen(ship, range(100, 251, 10)))
    assert matrices(eye, range(150, 251, 20)) == near(matrices(eye, [150] * 6))
    assert [axis(eye, frame, RIGHT)[2] for frame in range(1, 120, 7)] == near([0] * 17)


def test_it_keeps_its_offset_with_no_lag_and_sets_off_before_its_target():
    cart = key(box("Cart"), "location", {50: (0, 0, 0), 250: (80, 0, 0)})
    eye = camera(target=cart, offset=(1, -6, 2))
    playbake.bake()
    assert where(eye, 150) - where(cart, 150) == near((-6, -1, 2))
    assert where(eye, 1) == near((-6, -1, 2))
    assert where(eye, 49)[0] > -5.9


def test_a_fast_launch_is_not_overtaken():
    missile = rocket(guidance="CRUISE", speed=300, frame_start=50)
    eye = camera(target=missile)
    playbake.bake()
    assert (path(missile, range(1, 100)) - path(eye, range(1, 100)))[:, 1].min() > 3
    assert is_in_picture(seen(missile, range(1, 100)))


@pytest.mark.parametrize(
    ("fit", "size", "shift"),
    [
        ("AUTO", (1920, 1080), 0),
        ("AUTO", (600, 1400), 0),
        ("VERTICAL", (900, 900), 0),
        ("HORIZONTAL", (500, 900), 0.3),
    ],
)
def test_a_watcher_zooms_so_that_two_who_part_fill_their_share(fit, size, shift, scene):
    scene.render.resolution_x, scene.render.resolution_y = size
    pair = [drift(box(f"Cart {side}", (3 * side, 0, 0)), (3 * side, side, 0)) for side in (-1, 1)]
    eye = camera((0, -70, 8), mode="WATCH", subjects=collection("Pair", *pair), fill=0.6)
    eye.data.sensor_fit, eye.data.shift_x = fit, shift
    before = state()
    assert not playbake.bake().warnings
    places = np.hstack([seen(each, range(1, 251, 3), [*map(tuple, each.bound_box)]) for each in pair])
    assert is_in_picture(places)
    assert np.ptp(places[..., :2], axis=1).max(axis=1) == near(0.6, 0.1)
    assert where(eye, 100) == near((0, -70, 8))
    playbake.clear()
    assert (eye.data.lens, state()) == (50, before)


@pytest.mark.parametrize("mode", ["CHASE", "WATCH"])
def test_random_subjects_are_always_in_the_picture(mode, random, scene):
    scene.frame_end = 120
    jumpy = [
        key(box(f"Thing {n}"), "location", {f: random.uniform(-9, 9, 3) for f in range(1, 130, 16)}, "BEZIER")
        for n in range(random.integers(1, 4))
    ]
    fill = random.uniform(0.3, 0.9) if mode == "WATCH" else 0
    camera(
        (0, -40, 9),
        mode=mode,
        target=jumpy[0],
        subjects=collection("All", *jumpy[1:]),
        fill=fill,
        smoothing=random.uniform(0, 2),
        use_clear_view=False,
    )
    assert not playbake.bake().warnings
    assert all(is_in_picture(seen(each, range(1, 121))) for each in jumpy)


@pytest.mark.parametrize("side", [-1, 1])
def test_no_wall_comes_between_a_chase_and_a_walker(side, scene):
    floor()
    box("Wall", (side * 3.6, 6, 3), (6, 0.4, 6))
    box("Post", (-side * 2.5, 2, 3), (0.5, 0.5, 6))
    marks = collection(
        "Marks",
        mark("Mark 1", (0, 7.2, 0)),
        mark("Mark 2", (side * 8, 7.2, 0)),
        mark("Mark 3", (side * 8, 0, 0)),
    )
    walker = behave(
        box("Walker", (0, 0, 0.9), (0.5, 0.5, 1.8)), "WALKER", control="ROUTE", route=marks, speed=2.5
    )
    eye = camera(target=walker, use_clear_view=False)
    playbake.bake()
    assert not all(is_in_sight(eye, walker, frame) for frame in range(1, 251))
    behave(eye, use_clear_view=True)
    playbake.bake()
    assert all(is_in_sight(eye, walker, frame) for frame in range(1, 251))
    assert is_in_picture(seen(walker, range(1, 251)))
    assert np.linalg.norm(path(eye, range(1, 251)) - path(walker, range(1, 251)), axis=1).min() > 3
    assert np.linalg.norm(np.diff(path(eye, range(1, 251)), 2, axis=0), axis=1).max() * 24**2 < 25


def test_in_a_closed_room_it_stays_inside():
    box("Room", (0, 0, 1.5), (7, 7, 3))
    cart = follow(box("Cart", size=0.4), lambda t: (2 * math.cos(t), 2 * math.sin(t), 0.5), 260)
    eye = camera(target=cart)
    playbake.bake()
    assert all(is_in_sight(eye, cart, frame) for frame in range(1, 251))


def test_on_a_planet_its_top_is_away_from_the_ground_and_it_does_not_whip():
    planet = sphere("Planet", radius=8, subdivisions=4)
    walker = behave(box("Walker", (0, 0, 8.5)), "WALKER", planet=planet, speed=4)
    eye = camera(target=walker)
    playbake.bake()
    assert is_in_picture(seen(walker, range(1, 251)))
    assert all(axis(eye, f, (0, 1, 0)) @ where(walker, f) / 8.5 > 0.9 for f in range(1, 251, 10))
    assert np.linalg.norm(np.diff(path(eye, range(1, 251)), axis=0), axis=1).max() * 24 < 7


def test_what_flies_straight_overhead_is_followed_without_a_flip():
    jet = drift(box("Jet", (0, -60, 25)), (0, 15, 0))
    eye = camera((0, 0, 0), mode="WATCH", target=jet)
    playbake.bake()
    assert is_in_picture(seen(jet, range(1, 251)))
    assert turns(eye, range(1, 251)).max() < 9


@pytest.mark.parametrize("distance", [10, 40])
def test_a_hit_shakes_it_by_its_distance_and_that_dies_away(distance):
    rocket(target=box("Ship", (0, 30, 5)), hit_frame=50)
    eye = camera((distance, 29.5, 5), mode="WATCH", target=empty("Spot", (0, 29.5, 5)), shake=math.radians(2))
    playbake.bake()
    off = np.array([degrees_between(axis(eye, frame, LOOK), (-1, 0, 0)) for frame in range(1, 200)])
    assert max(off[:49].max(), off[121:].max()) < 0.03
    assert off[50:60].max() == near(16 / distance, 7 / distance)


def test_it_keys_the_focus_over_the_users_keys_and_clear_gives_those_back(tmp_path):
    cart = drift(box("Cart"), (0, 3, 0))
    eye = camera(mode="WATCH", target=cart, fill=0.3)
    eye.data.dof.use_dof = True
    key(eye.data, "lens", {1: 20, 101: 120})
    playbake.bake()
    lenses = [(go(frame), eye.data.lens)[1] for frame in (1, 51, 200)]
    assert eye.data.dof.focus_distance == near(seen(cart, [200])[0, 0, 2])
    assert lenses[0] < lenses[1] < lenses[2] and lenses[1] != near(70, 1)
    eye = reopen(tmp_path)["Camera"]
    playbake.bake()
    assert [(go(frame), eye.data.lens)[1] for frame in (1, 51, 200)] == near(lenses)
    playbake.clear()
    go(51)
    assert (eye.data.lens, eye.data.dof.focus_distance) == (near(70), 10)


def test_a_cue_pans_to_another_subject():
    left, right = box("Left", (-15, 0, 0)), box("Right", (15, 0, 0))
    eye = camera(mode="WATCH", target=left)
    cue(eye, "CAMERA", 100, mode="WATCH", target=right)
    playbake.bake()
    assert is_in_picture(seen(left, range(1, 101))) and is_in_picture(seen(right, range(125, 251)))
    assert turns(eye, range(1, 251)).max() < 6
    cue(eye, "FALL", 150)
    with pytest.raises(playbake.PlaybakeError, match="stop being a Camera"):
        playbake.bake()


@pytest.mark.parametrize("by", ["model", "shot", "subjects"])
def test_it_films_shots_and_is_baked_and_cleared_with_them(by):
    missile, _ = weaver(count=4, interval=0.3, spread=1)
    playbake.bake()
    shots = [bpy.data.objects[f"Rocket Shot {number:03}"] for number in range(1, 5)]
    before = [keys_of(shot) for shot in shots]
    eye = camera(target=shots[2] if by == "shot" else missile)
    behave(eye, subjects=collection("All", missile) if by == "subjects" else None)
    assert not playbake.bake([missile]).warnings
    assert [keys_of(shot) for shot in shots] == before
    for shot in {"model": shots[:1], "shot": shots[2:3], "subjects": shots}[by]:
        assert is_in_picture(seen(shot, range(25, 99)))
    assert "Camera" in playbake.clear([missile])


def test_slow_motion_is_the_same_shot_slowed():
    eye = camera(target=weaver()[0], fill=0.2, shake=0.02)
    playbake.bake()
    before = path(eye, range(1, 200))
    bpy.ops.playbake.retime(start=60, end=80, speed=0.25)
    assert path(eye, np.interp(range(1, 200), [1, 60, 80, 200], [1, 60, 140, 260])) == near(before, 0.4)
    assert is_in_picture(seen(bpy.data.objects["Rocket"], range(1, 160)))


def test_while_time_stands_still_it_follows_keys():
    time_scale({40: 1, 41: 0})
    cart = drift(box("Cart"), (9, 0, 0))
    camera(mode="WATCH", target=cart)
    playbake.bake()
    assert is_in_picture(seen(cart, range(1, 251)))


def test_its_keys_take_a_tolerance_and_keep_their_polish():
    missile, _ = weaver()
    eye = camera(target=missile, fill=0.2)
    playbake.bake()
    dense = seen(missile, range(1, 100))
    behave(eye, key_tolerance=0.02)
    playbake.bake()
    assert max(len(curve.keyframe_points) for curve in curves(eye)) < 90
    assert seen(missile, range(1, 100))[..., :2] == near(dense[..., :2], 0.02)
    for curve in curves(eye):
        if (curve.data_path, curve.array_index) in {("location", 2), ("data.lens", 0)}:
            for point in (point for point in curve.keyframe_points if point.co.x > 30):
                point.co_ui.y += 1
    polished = where(eye, 80), eye.data.lens
    playbake.bake()
    assert (where(eye, 80), eye.data.lens) == (near(polished[0], 0.05), near(polished[1], 0.3))


def test_the_preview_has_its_ghost_and_its_view_and_notices_a_new_lens():
    eye = camera(target=drift(box("Cart"), (0, 3, 0)))
    select(eye)
    playbake.bake()
    for lens in 50, 25:
        eye.data.lens = lens
        bpy.context.view_layer.update()
        sketch = forecast().sketches["Camera"]
        playbake.bake()
        go(80)
        (rim, _), *_ = sketch.frustum.lines(80).values()
        places = [world_to_camera_view(bpy.context.scene, eye, Vector(corner))[:2] for corner in rim[:, 0]]
        assert places == near(np.array([(0, 0), (1, 0), (1, 1), (0, 1)]))
    assert len(sketch.ghosts) == 1


def test_bad_input_is_named():
    eye = camera(mode="WATCH")
    assert "has nothing to film" in playbake.bake().warnings[0]
    pair = box("Left", (-15, 0, 0)), box("Right", (15, 0, 0))
    behave(eye, subjects=collection("Pair", *pair))
    (warning,) = playbake.simulate().warnings
    eye.data.lens = float(warning.split()[-2])
    assert not playbake.bake().warnings and all(is_in_picture(seen(each, [9])) for each in pair)
    playbake.clear()
    behave(eye, fill=0.8).location = 0, 0, 0
    assert "no lens can hold on frame 1" in playbake.simulate().warnings[0]
    other = add("Other", eye.data)
    with pytest.raises(playbake.PlaybakeError, match="shared or linked"):
        playbake.simulate()
    bpy.data.objects.remove(other)
    for eye.data.type, words in ("ORTHO", "an orthographic"), ("PANO", "a panoramic"):
        with pytest.raises(playbake.PlaybakeError, match=f"Camera is {words} camera"):
            playbake.simulate()
    with pytest.raises(playbake.PlaybakeError, match="Left is no camera"):
        playbake.simulate([behave(pair[0], "CAMERA")])


@pytest.mark.parametrize("is_baked", [False, True])
def test_a_follow_camera_follows_whether_it_is_added_before_the_bake_or_after(is_baked, scene):
    floor()
    select(walker := person(steer=0.3))
    if is_baked:
        playbake.bake()
    bpy.ops.playbake.add_follow_camera()
    assert is_in_picture(seen(walker, [1]))
    if not is_baked:
        playbake.bake([walker])
    assert is_in_picture(seen(walker, range(1, 251)))
    assert (scene.camera.parent, scene.camera.playbake.kind) == (None, "CAMERA")


def test_the_preview_follows_its_subject_and_it_is_cleared_alone():
    missile, _ = weaver()
    rocket("Other", target=box("Rock", (9, 20, 5)), hit_frame=30)
    select(eye := camera(target=missile, shake=0.05))
    playbake.bake()
    assert forecast().current_bakes >= {"Camera"}
    behave(missile, hit_frame=80)
    assert "Camera" in forecast().outdated_bakes
    assert playbake.clear([eye]) == ["Camera"]


def test_the_preview_settles_as_objects_that_share_nothing_are_selected_in_turn():
    eye = camera(target=behave(box("Jet", (0, 0, 50)), "MISSILE", guidance="CRUISE"))
    other = behave(box("Crate", (50, 0, 9)), destroy_frame=9, on_destroy="STAY")
    for chosen in [eye], [eye, other]:
        select(*chosen)
        assert not forecast(60).is_stale


def test_a_chase_falls_back_and_does_not_whip_round_as_its_target_passes_another_subject():
    cart, post = drift(box("Cart"), (0, 8, 0)), box("Post", (2, 30, 0))
    eye = camera(target=cart, subjects=collection("More", post))
    assert not playbake.bake().warnings
    assert all(is_in_picture(seen(each, range(1, 251))) for each in (cart, post))
    assert turns(eye, range(1, 251)).max() < 1


def test_data_that_was_swapped_out_gets_its_lens_and_its_curve_back():
    eye = camera(target=drift(box("Cart"), (0, 3, 0)), fill=0.3)
    old = key(eye.data, "lens", {1: 20, 101: 120})
    go(1)
    playbake.bake()
    eye.data = bpy.data.cameras.new("New")
    playbake.clear()
    assert (old.lens, [curve.mute for curve in curves(old)]) == (20, [False])


def test_locked_shots_another_camera_and_no_offset_are_refused():
    missile, _ = weaver(count=2)
    eye = camera(target=missile)
    playbake.bake()
    missile.playbake.use_lock = True
    with pytest.raises(playbake.PlaybakeError, match="shots of Rocket, which is locked"):
        playbake.bake()
    missile.playbake.use_lock = False
    second = camera(target=eye)
    with pytest.raises(playbake.PlaybakeError, match="choose what that films"):
        playbake.bake()
    behave(second, target=missile, offset=(0, 0, 0))
    with pytest.raises(playbake.PlaybakeError, match="its Offset is 0"):
        playbake.bake()


def test_a_lens_action_that_another_camera_plays_is_not_muted():
    eye = camera(target=box("Cart"), fill=0.3, trail_time=1)
    play(other := bpy.data.cameras.new("Other"), key(eye.data, "lens", {1: 20}).animation_data.action)
    with pytest.raises(playbake.PlaybakeError, match="whose action Other plays too"):
        playbake.bake()
    bpy.data.cameras.remove(other)
    assert "has nothing to film" in playbake.bake([behave(eye, target=None)]).warnings[0]


def test_a_wall_that_it_ignores_does_not_move_it():
    screen = box("Screen", (0, -3, 0), (40, 0.2, 20))
    eye = camera(target=box("Cart"))
    playbake.bake()
    assert where(eye, 50)[1] > -3
    behave(eye, ignore=collection("Ignored", screen))
    playbake.bake()
    assert where(eye, 50) == near((0, -6, 2))


def test_its_own_planet_tells_up_for_a_target_that_has_none():
    eye = camera(target=box("Cart", (9, 0, 0)), planet=sphere("Planet", radius=8))
    playbake.bake()
    assert where(eye, 50) == near((11, -6, 0), 0.01)


def test_it_watches_a_bone():
    bones = key(rig(), 'pose.bones["Hand"].location', {1: (0, 0, 0), 101: (30, 0, 0)})
    eye = camera(mode="WATCH", target=bones, subtarget="Hand")
    playbake.bake()
    head = np.array(matrix(bones, 200) @ bones.pose.bones["Hand"].head)
    assert degrees_between(axis(eye, 200, LOOK), head - where(eye, 200)) < 0.1
