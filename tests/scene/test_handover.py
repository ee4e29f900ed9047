"""Throws that go over to Blender's rigid body solver."""

import bpy
import numpy as np
import pytest

import playbake
from support import *

LAST = 70


def rigid(obj, kind="ACTIVE"):
    select(obj)
    bpy.ops.rigidbody.object_add(type=kind)
    return obj


def stack():
    bpy.context.scene.frame_end = LAST
    rigid(box("Ground", (0, 0, -0.5), (80, 80, 1)), "PASSIVE")
    return [rigid(box(f"Crate {level}", (10, 0, 0.5 + level))) for level in range(4)]


def stone(target, **settings):
    settings = {"launch": "TIME", "hit_frame": 25, "on_hit": "RIGID_BODY", "mass": 8} | settings
    return behave(sphere("Stone", (0, 0, 1), 0.4, 2), "THROW", target=target, **settings)


def played(*objects):
    """Blender's solver runs only from frame to frame."""
    places = []
    for frame in range(1, LAST + 1):
        go(frame)
        places.append([obj.matrix_world.translation[:] for obj in objects])
    return np.array(places).swapaxes(0, 1)


def physics():
    world = bpy.context.scene.rigidbody_world
    bodies = {o.name: (o.rigid_body.mass, o.rigid_body.kinematic) for o in bpy.data.objects if o.rigid_body}
    return state(), bodies, world and (world.substeps_per_frame, sorted(world.collection.objects.keys()))


def test_a_stone_topples_a_stack_on_its_frame_and_the_same_way_at_each_bake(tmp_path):
    crates = stack()
    thrown, before = stone(crates[2]), physics()
    result = playbake.bake()
    first = played(thrown, *crates)
    assert (one(result, "HIT").frame, result.warnings) == (near(25, 0.01), [])
    assert np.abs(np.diff(first[0, :25], 2, axis=0) * 24**2 - (0, 0, -G)).max() < G
    assert first[3, 23] == near(first[3, 0], 0.02) and first[3, 26, 0] > 10.2 and first[4, -1, 2] < 1.5
    playbake.bake()
    assert np.array_equal(played(thrown, *crates), first)
    objects = reopen(tmp_path)
    assert played(objects["Stone"])[0] == near(first[0])
    playbake.clear()
    assert physics() == before


def test_its_velocity_and_spin_carry_on_in_the_air(scene):
    scene.frame_end = LAST
    thrown = stone(empty("Mark", (10, 0, 1)), spin=(0, 3, 0))
    playbake.bake()
    (places,) = played(thrown)
    assert np.diff(places[20:28, 0]) * 24 == near(10, 0.1)
    assert turns(thrown, range(22, 28)) == near(np.degrees(3 / 24), 0.2)


def test_a_scene_with_no_world_gets_one_until_clear(scene):
    scene.frame_end = 400
    stone(empty("Mark", (10, 0, 1)))
    before = physics()
    playbake.bake(), playbake.bake()
    assert (scene.rigidbody_world.point_cache.frame_end, len(bpy.data.collections)) == (400, 1)
    playbake.clear()
    assert physics() == before


def test_that_world_stays_once_the_user_has_bodies_in_it(scene):
    stone(empty("Mark", (10, 0, 1)))
    playbake.bake()
    rigid(box("Crate", (0, 9, 0)))
    playbake.clear()
    assert scene.rigidbody_world.collection.objects.keys() == ["Crate"]


def test_the_users_own_rigid_body_is_used_as_it_is():
    crates = stack()
    thrown = rigid(stone(crates[2]))
    thrown.rigid_body.mass, thrown.rigid_body.collision_shape = 30, "BOX"
    before = physics()
    assert playbake.bake().warnings == playbake.bake().warnings == []
    assert (thrown.rigid_body.mass, thrown.rigid_body.collision_shape) == (30, "BOX")
    assert played(crates[3])[0, -1, 2] < 1.5
    playbake.clear()
    assert physics() == before


def test_edits_to_the_body_that_it_was_given_last_through_a_bake():
    thrown = stone(stack()[2])
    playbake.bake()
    thrown.rigid_body.friction, thrown.rigid_body.mass = 0.25, 5
    playbake.bake()
    assert (thrown.rigid_body.friction, thrown.rigid_body.mass) == (0.25, 5)
    playbake.bake([behave(thrown, mass=12)])
    assert thrown.rigid_body.mass == 12
    assert playbake.bake([behave(thrown, on_hit="STICK")]).warnings == [] and thrown.rigid_body is None


def test_a_bake_that_is_stopped_leaves_no_rigid_body():
    stone(empty("Mark", (10, 0, 1)))
    behave(box("Zeppelin", (0, 9, 9)), "THROW")
    before = physics()

    def stop(_fraction):
        if bpy.context.scene.rigidbody_world:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        playbake.bake(progress=stop)
    assert physics() == before


def test_a_ball_that_starts_on_the_ground_keeps_its_speed():
    crates = stack()
    thrown = stone(None, launch="VELOCITY", velocity=(12, 0, 0), collision_shape="SPHERE", radius=0.4)
    thrown.location.z = 0.4
    playbake.bake()
    assert played(crates[0])[0, -1, 0] > 10.5


def test_each_shot_of_a_salvo_is_handed_over():
    crates = stack()
    stone(crates[2], count=3, interval=0.1, hit_span=0.3)
    before = physics()
    assert playbake.bake().warnings == []
    first = played(*crates, bpy.data.objects["Stone Shot 003"])
    assert first[3, -1, 2] < 1.5 and first[4, -1, 0] > 11
    playbake.bake()
    assert np.array_equal(played(*crates, bpy.data.objects["Stone Shot 003"]), first)
    playbake.clear()
    assert physics() == before


def bake_cache(world):
    with bpy.context.temp_override(point_cache=world.point_cache):
        bpy.ops.ptcache.bake(bake=True)


HITCHES = {
    "cache is baked": lambda world, _: bake_cache(world),
    "World is turned off": lambda world, _: setattr(world, "enabled", False),
    "does not cover frames 23 to": lambda world, _: setattr(world.point_cache, "frame_end", 20),
    "raise Substeps Per Frame to 2": lambda world, _: setattr(world, "substeps_per_frame", 1),
    "make that Active and Dynamic": lambda _, thrown: rigid(thrown, "PASSIVE"),
    "before the scene begins on frame 30": lambda *_: setattr(bpy.context.scene, "frame_start", 30),
    "Wall is no rigid body": lambda *_: wall(5),
}


@pytest.mark.parametrize("words", HITCHES)
def test_what_would_spoil_it_is_told(scene, words):
    thrown = stone(stack()[2])
    scene.rigidbody_world.point_cache.frame_end = LAST
    HITCHES[words](scene.rigidbody_world, thrown)
    assert [words in each for each in playbake.bake().warnings] == [True]


def test_only_a_mesh_with_an_object_of_its_own_can_be_handed_over():
    thrown = ball(on_hit="RIGID_BODY")
    with pytest.raises(playbake.PlaybakeError, match="Ball is no mesh"):
        playbake.simulate([thrown])
    with pytest.raises(playbake.PlaybakeError, match="set Output to Objects"):
        playbake.simulate([stone(thrown, count=2, output="INSTANCES")])


def test_a_bake_aims_at_the_standing_stack_even_if_the_stones_body_was_removed():
    crates = stack()
    thrown = stone(crates[2])
    first = one(playbake.bake(), "HIT").point
    played(thrown), go(1), select(thrown)
    bpy.ops.rigidbody.object_remove()
    assert one(playbake.bake(), "HIT").point == near(first, 0.01)


def test_a_stone_that_grazes_the_next_block_first_is_told_to_aim_at_that():
    crates = stack()
    stone(crates[1], hit_frame=40)
    assert "aim at that, or at a parent of them both" in one(playbake.simulate(), "MISS").reason


def test_clear_takes_the_body_off_an_object_that_is_excluded(scene):
    thrown = stone(empty("Mark", (10, 0, 1)))
    collection("Props", thrown)
    playbake.bake()
    scene.view_layers[0].layer_collection.children["Props"].exclude = True
    playbake.clear()
    assert (thrown.rigid_body, scene.rigidbody_world, bpy.data.collections.keys()) == (None, None, ["Props"])


@pytest.mark.parametrize("speeds", [(5, 400), (400, 5)])
def test_a_world_that_a_bake_makes_has_the_substeps_for_its_fastest_throw(scene, speeds):
    floor(size=400)
    for x, speed in enumerate(speeds):
        thrown = sphere(f"Stone {x}", (5 * x, 0, 1), 0.2, 2)
        behave(thrown, "THROW", velocity=(0, speed, 0), on_hit="RIGID_BODY")
    playbake.bake()
    assert 400 / 24 / scene.rigidbody_world.substeps_per_frame <= 0.2  # No step is longer than its radius.


def lands_beyond(thrown, scene):
    """Whether a stone, played from the scene's first frame, ends on the ground and past its contact."""
    for frame in range(scene.frame_start, scene.frame_end + 1):
        go(frame)
    x, _, z = thrown.matrix_world.translation
    return x > 6 and z < 0.3


def dropped(start):
    settings = {"velocity": (6, 0, 2), "on_hit": "RIGID_BODY", "frame_start": start}
    return box("Ground", (0, 0, -0.5), (100, 100, 1)), behave(
        box("Stone", (0, 0, 3), 0.5), "THROW", **settings
    )


@pytest.mark.parametrize("is_theirs", [False, True])
@pytest.mark.parametrize(("first", "start", "last"), [(1001, 1003, 1080), (1, 217, 400)])
def test_the_cache_covers_a_scene_that_has_moved_or_grown(first, start, last, is_theirs, scene):
    ground, thrown = dropped(3)
    if not is_theirs:
        playbake.bake()
    rigid(ground, "PASSIVE")
    scene.frame_end, scene.frame_start = last, first
    assert not playbake.bake([behave(thrown, frame_start=start)]).warnings
    assert lands_beyond(thrown, scene)
    playbake.clear()
    cache = scene.rigidbody_world.point_cache
    assert (cache.frame_start, cache.frame_end) == ((1, 250) if is_theirs else (first, last))


def test_a_range_that_the_user_chose_is_kept_and_named(scene):
    scene.frame_end, scene.frame_start = 1080, 1001
    rigid(dropped(1003)[0], "PASSIVE")
    (cache := scene.rigidbody_world.point_cache).frame_end = 2000
    (warning,) = playbake.bake().warnings
    assert "set its Start to 1001" in warning and (cache.frame_start, cache.frame_end) == (1, 2000)


def test_time_stretching_is_named(scene):
    scene.render.frame_map_new = 150
    rigid(dropped(3)[0], "PASSIVE")
    assert ["Time Stretching" in each for each in playbake.bake().warnings] == [True]


def test_the_world_of_an_earlier_bake_gets_the_substeps_of_a_faster_throw(scene):
    ground, thrown = dropped(3)
    playbake.bake(), rigid(ground, "PASSIVE")
    assert not playbake.bake([behave(thrown, velocity=(900, 0, -99))]).warnings
    assert 900 / 24 / scene.rigidbody_world.substeps_per_frame <= 0.25


@pytest.mark.parametrize("count", [1, 2])
def test_a_tuned_body_comes_back_after_clear(count):
    ground, thrown = dropped(3)
    rigid(ground, "PASSIVE"), playbake.bake([behave(thrown, count=count)])
    body = bpy.data.objects["Stone" if count == 1 else "Stone Shot 002"]
    body.rigid_body.friction, body.rigid_body.mass = 0.25, 5
    playbake.clear()
    assert body.rigid_body is None
    playbake.bake()
    assert (body.rigid_body.friction, body.rigid_body.mass) == (0.25, 5)


def test_a_stone_that_was_baked_alone_can_become_a_salvo(scene):
    ground, thrown = dropped(3)
    rigid(ground, "PASSIVE")
    before = physics()
    playbake.bake(), playbake.bake([behave(thrown, count=3, launch_radius=3)])
    assert thrown.rigid_body is None and lands_beyond(bpy.data.objects["Stone Shot 003"], scene)
    playbake.clear()
    assert physics() == before


def test_a_world_that_the_user_has_tuned_outlasts_clear(scene):
    dropped(3), playbake.bake()
    scene.rigidbody_world.substeps_per_frame, scene.rigidbody_world.time_scale = 40, 0.5
    playbake.clear(), playbake.bake()
    assert (scene.rigidbody_world.substeps_per_frame, scene.rigidbody_world.time_scale) == (40, 0.5)
