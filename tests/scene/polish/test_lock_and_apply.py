"""The lock, and applying a bake."""

import bpy
import pytest
from polishing import *

import playbake
from support import *


def test_a_locked_stone_keeps_its_bake_and_is_still_hit():
    stone = baked(lob(1e-3, trail_time=1, effect=collection("Dust")))
    stone.playbake.use_lock = True
    bpy.data.objects["Wall"].location.x = 9
    before = state()
    playbake.bake()
    playbake.bake([stone])
    assert playbake.clear() == []
    assert state() == before
    rocket(at=(20, 15, 10), target=stone, hit_frame=40)
    hit = one(playbake.bake(), "HIT")
    assert (hit.other, hit.frame) == ("Stone", near(40, 0.01))
    assert np.linalg.norm(hit.point - where(stone, 40)) == near(0.49, 0.03)
    assert keys_of(stone) == before[1]["Stone Playbake"][1]
    stone.playbake.use_lock = False
    assert where(baked(stone), 80)[0] == near(9, 0.5)


@pytest.mark.parametrize("call", ["bake", "clear"])
def test_the_buttons_say_what_they_skip(call, capfd):
    select(behave(baked(lob()), use_lock=True))
    getattr(bpy.ops.playbake, call)()
    assert "Skipped Stone, which is locked" in "".join(capfd.readouterr())


@pytest.mark.parametrize("call", ["remove", "clear_polish", "add_copies"])
def test_a_locked_object_refuses_what_would_change_its_keys(call):
    stone = baked(lob())
    lift(stone)
    select(behave(baked(stone), use_lock=True))
    with pytest.raises(RuntimeError, match="Stone is locked"):
        getattr(bpy.ops.playbake, call)()


def test_edits_to_a_locked_bake_are_polish_once_it_is_unlocked():
    stone = behave(baked(lob()), use_lock=True)
    lift(stone)
    edited = where(baked(stone), 40)
    assert where(baked(behave(stone, use_lock=False)), 40) == near(edited)


def test_a_lock_covers_shots_victims_markers_and_clips():
    busy_scene()
    playbake.bake()
    for name in "Turret", "Ball", "Rig":
        bpy.data.objects[name].playbake.use_lock = True
    ball((50, 0, 5), "Other")
    before = state()
    assert not playbake.bake().warnings
    playbake.clear()
    assert state() == before


def test_guns_on_one_rig_are_locked_together(scene):
    scene.frame_end = 30
    ship = warship([(0, 4, 1), (0, -4, 1)])
    target = box("Jet", (15, 20, 8))
    first, _ = (rigged_gun(ship, number, target=target) for number in range(2))
    behave(baked(first), use_lock=True)
    target.location.x = -15
    before = state()
    playbake.bake()
    assert state() == before


def test_a_locked_object_that_is_destroyed_is_warned_of():
    stone = behave(baked(lob()), use_lock=True, health=1)
    rocket(at=(20, 15, 10), target=stone, hit_frame=40)
    (warning,) = playbake.bake().warnings
    assert "Stone is destroyed on frame 40, but its keys are locked" in warning


def test_the_preview_follows_a_lock():
    stone = baked(lob())
    select(rocket(at=(20, 15, 10), target=stone, hit_frame=40))
    before = forecast().sketches["Rocket"].events[0].point
    stone.playbake.use_lock = True
    bpy.data.objects["Wall"].location.x = 9
    assert forecast().sketches["Rocket"].events[0].point == near(before, 0.01)
    assert forecast().locked == {"Stone"}


@pytest.mark.parametrize("is_baked", [True, False])
@pytest.mark.parametrize("output", ["OBJECTS", "INSTANCES"])
def test_an_applied_salvo_is_the_users_own(output, is_baked, scene):
    scene.frame_end, scene.playbake.use_markers = 60, True
    ship = box("Ship", (0, 40, 5), 4)
    ship.playbake.health = 3
    model = rocket(target=ship, hit_frame=40, count=3, spread=1, trail_time=1, output=output)
    select(behave(model, effect=collection("Dust")))
    if is_baked:
        playbake.bake()
    bpy.ops.playbake.apply_bake()
    assert model.playbake.kind == "NONE"
    assert is_gone(ship, 50)
    assert "Rocket Trail" in scene.objects
    before = state()
    assert playbake.clear() == []
    playbake.bake()
    assert state() == before


def test_all_that_a_bake_makes_can_be_applied(tmp_path):
    busy_scene()
    playbake.bake()
    objects = list(bpy.data.objects)
    poses = [matrices(obj, [5, 25, 39]) for obj in objects]
    swing = hand(bpy.data.objects["Rig"], 33)
    select(*(bpy.data.objects[name] for name in ("Turret", "Ball", "Rig")))
    bpy.ops.playbake.apply_bake()
    before = state()
    assert playbake.clear() == []
    assert state() == before
    assert np.array([matrices(obj, [5, 25, 39]) for obj in objects]) == near(np.array(poses), 1e-6)
    assert hand(reopen(tmp_path)["Rig"], 33) == near(swing)
    assert "BallAction" in bpy.data.actions


def test_applied_keys_can_lead_into_a_new_behavior():
    select(stone := baked(lob(1e-3)))
    lift(stone)
    edited = path(stone, range(1, 90))
    bpy.ops.playbake.apply_bake()
    baked(behave(stone, "THROW", frame_start=90, launch="VELOCITY", velocity=(0, -5, 0)))
    assert path(stone, range(1, 90)) == near(edited)
    playbake.clear()
    assert path(stone, range(1, 90)) == near(edited)


@pytest.mark.parametrize("how", ["lock", "apply"])
def test_a_victim_that_is_kept_is_no_target_once_it_has_gone(how, scene):
    scene.frame_end = 110
    floor()
    man = person((5, 10, 0), speed=1, health=3)
    behave(gun(ammo=box("Bolt", (0, 0, -9), 0.2)), target=man)
    before = playbake.bake()
    select(behave(man, use_lock=how == "lock"))
    if how == "apply":
        bpy.ops.playbake.apply_bake()
    result = playbake.bake()
    assert frames_of(result, "FIRE") == near(frames_of(before, "FIRE"))
    assert frames_of(result, "HIT", "Base Shot 003") == near(frames_of(before, "HIT", "Base Shot 003"), 0.5)
    assert not result.warnings


def test_scenery_that_others_destroy_too_is_not_locked_along():
    stone = lob()
    wall = behave(stone.playbake.target, health=2)
    missile = baked(rocket(at=(20, 15, 10), target=wall, hit_frame=90, damage=2))
    stone.playbake.use_lock = True
    baked(behave(missile, hit_frame=100))
    assert not is_gone(wall, 95)
    assert is_gone(wall, 102)


def test_applying_names_a_victim_that_would_come_back_and_leaves_the_health_of_the_living(capfd):
    floor()
    man = person((0, 20, 0), speed=0, health=1)
    select(
        stone := key(
            lob(target=man, health=5, on_hit="PASS", lifetime=99), "scale", {1: (1, 1, 1), 9: (2, 2, 2)}
        )
    )
    bpy.ops.playbake.apply_bake()
    assert "lock or apply Person" in "".join(capfd.readouterr())
    assert stone.playbake.health == 5


def test_a_locked_object_with_no_bake_cannot_be_applied():
    select(stone := lob(use_lock=True))
    with pytest.raises(RuntimeError, match="Stone is locked"):
        bpy.ops.playbake.apply_bake()
    assert stone.playbake.kind == "THROW"
