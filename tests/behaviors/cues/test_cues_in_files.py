"""Cues with all else: the list's commands, the preview, dressing, clips, polish and libraries."""

import bpy
import numpy as np
import pytest

import playbake
from playbake.ui.sketches.ink import Ink
from support import *


def add_cue(frame, *objects, **arguments):
    go(frame)
    select(*objects)
    bpy.ops.playbake.add_cue(use_playhead=True, **arguments)
    shared = objects[0].playbake
    return shared.cues[shared.active_cue - 1]


def kicked(**settings):
    """A crate that slides by hand, and is thrown on frame 25."""
    floor(z=-40, size=900)
    return cue(drift(box("Crate"), (2, 0, 0)), "THROW", 25, velocity=(0, 0, 9), **settings)


def test_a_new_cue_copies_the_settings_in_force_but_for_the_launch():
    ship = box("Ship", (0, 50, 0))
    missile = rocket(target=ship, weave=2, hit_frame=60, trail_time=1)
    stone = ball(drag=0.5)
    late = add_cue(70, missile, stone)
    assert (late.frame, late.kind, late.target, late.trail_time) == (70, "MISSILE", ship, 1)
    assert (late.missile.weave, late.missile.launch_speed, late.missile.hit_frame) == (2, 0, 0)
    assert (stone.playbake.cues[0].throw.drag, stone.playbake.cues[0].throw.velocity[:]) == (0.5, (0, 0, 0))
    late.missile.weave = 3
    assert add_cue(80, missile).missile.weave == 3
    assert add_cue(20, missile).missile.hit_frame == 60
    assert [each.frame for each in missile.playbake.cues] == [20, 70, 80]


def test_keys_follow_their_cue_as_it_is_moved_or_another_is_removed():
    floor()
    walker = cue(cue(person(speed=1), "KEEP", event="LAND"), "WALKER", 25, use_any_time=True)
    key(walker, "playbake.cues[1].walker.speed", {25: 3, 250: 3.001})
    playbake.bake()
    expected = where(walker, 100)
    select(walker)
    for edit in (
        lambda: bpy.ops.playbake.move_cue(index=1, to=0),
        lambda: bpy.ops.playbake.remove_cue(index=1),
    ):
        edit()
        playbake.bake()
        assert where(walker, 100) == near(expected)
    bpy.ops.playbake.remove_cue(index=0)
    assert not any("cues" in curve.data_path for curve in all_curves(walker))


def test_an_index_outside_the_list_is_refused():
    select(kicked())
    with pytest.raises(RuntimeError, match="no cue at index 3: use 0 to 0"):
        bpy.ops.playbake.move_cue(index=0, to=3)


def test_removing_the_last_cue_of_a_plain_object_clears_its_bake():
    crate = kicked()
    before = keys_of(crate)
    playbake.bake()
    select(crate)
    bpy.ops.playbake.remove_cue(index=0)
    assert keys_of(crate) == before


def test_the_ready_cues_work_as_they_come():
    floor()
    bird = drift(box("Bird", (0, 30, 20)), (1, 0, 0))
    missile = rocket(target=bird)
    runner = person((2, 30, 0), speed=0.1)
    assert add_cue(1, bird, preset="FALL").line() == "When hit: Fall"
    flee = add_cue(1, runner, preset="FLEE")
    assert flee.line() == "When Rocket hits: Flee"
    flee.distance = 25
    hat = box("Hat", (2, 30, 2), (0.3, 0.3, 0.3))
    add_cue(10, hat, preset="PICK_UP").target = runner
    assert add_cue(5, missile, preset="EFFECT").line() == "On frame 5: Carry On"
    result = playbake.bake()
    assert where(bird, 250)[2] == near(0.5, 0.02) and not result.warnings
    assert np.linalg.norm(where(runner, 250) - where(runner, 49)) > 2
    assert np.linalg.norm(where(hat, 250) - where(runner, 250)) == near(2)


def test_every_row_of_a_cue_is_a_setting():
    shared = kicked().playbake
    for kind in (item.identifier for item in shared.cues[0].bl_rna.properties["kind"].enum_items):
        for when in "FRAME", "EVENT", "NEAR":
            shared.cues[0].kind, shared.cues[0].when = kind, when
            shown = shared.in_cue(1)
            rows = [row for panel in shown.rows(has_rig=True).values() for row in panel]
            assert len(rows) == len(set(rows)) > 3
            for row in rows:
                shown.owner_of(row).path_resolve(row)


def test_the_preview_shades_each_phase_and_follows_an_edit():
    floor()
    stone = cue(ball(), "MISSILE", 13, target=box("Kite", (0, 20, 9)))
    select(stone)
    sketch = forecast().sketches["Ball"]
    assert sketch.firings == {1: [13]} and len(sketch.lines[Ink.PATH][0]) == 12
    assert len(sketch.lines[Ink.FIRST_CUE][0]) == 48 and sketch.ghosts
    playbake.bake()
    assert "Ball" not in forecast().outdated_bakes
    stone.playbake.cues[0].frame = 10
    assert forecast().sketches["Ball"].firings == {1: [10]} and "Ball" in forecast().outdated_bakes


def test_the_preview_shows_an_object_with_only_a_cue():
    select(door := cue(box("Door"), "KEEP", 30, cue_effect=collection("Puff", box("Dust"), linked=False)))
    sketch = forecast().sketches["Door"]
    assert len(sketch.bursts) == 1 and sketch.words == ["Moves as it is animated"]
    playbake.bake()
    assert "Door" in forecast().current_bakes
    door.playbake.cues[0].frame = 40
    assert "Door" in forecast().outdated_bakes


def test_a_cue_effect_appears_at_the_object_and_goes_with_clear():
    crate = kicked()
    cue(crate, "KEEP", 49, cue_effect=collection("Puff", box("Dust"), linked=False))
    before = state()
    playbake.bake()
    effect = bpy.data.objects["Crate Effect 001"]
    assert is_gone(effect, 48) and where(effect, 50) == near(where(crate, 49)) and is_gone(effect, 75)
    playbake.clear()
    assert state() == before


def trail_points(name, frame):
    go(frame)
    data = bpy.data.objects[name].evaluated_get(bpy.context.evaluated_depsgraph_get()).data
    return np.reshape(
        [each.vector for each in data.attributes["center"].data] if data.vertices else [], (-1, 3)
    )


def test_a_trail_goes_on_through_a_cue_and_changes_with_one():
    missile = rocket(guidance="PURSUIT", speed=24, trail_time=9, lifetime=9)
    cue(missile, frame=20, lifetime=8)
    cue(missile, "KEEP", 40, trail_width=1)
    cue(missile, "KEEP", 60, trail_time=0)
    playbake.bake()
    assert sorted(obj.name for obj in bpy.data.objects) == ["Rocket", "Rocket Trail", "Rocket Trail Cue 2"]
    for name, ends in ("Rocket Trail", [-0.5, 38.5]), ("Rocket Trail Cue 2", [38.5, 58.5]):
        along = trail_points(name, 100)[:, 1]
        assert [along.min(), along.max()] == near(ends, 0.01)


def test_hand_animation_gets_a_trail_from_a_cue():
    cue(drift(box("Jet"), (0, 24, 0)), "KEEP", 11, trail_time=9)
    playbake.bake()
    along = trail_points("Jet Trail Cue 1", 31)[:, 1]
    assert [along.min(), along.max()] == near([9.5, 29.5], 0.01)


def wave(obj):
    """Returns an action in which the Hand goes out 4 along Y, over 40 frames."""
    kept = obj.animation_data and obj.animation_data.action
    if kept:
        obj.animation_data.action = None
    action = key(obj, 'pose.bones["Hand"].location', {1: (0, 0, 0), 41: (0, 4, 0)}).animation_data.action
    play(obj, kept) if kept else setattr(obj.animation_data, "action", None)
    obj.pose.bones["Hand"].location = 0, 0, 0
    return action


def hand_offsets(obj, frames):
    return np.array([go(frame) or obj.pose.bones["Hand"].location[:] for frame in frames])


def test_a_clip_plays_once_over_hand_animation():
    actor = key(rig(), 'pose.bones["Hand"].location', {1: (0, 0, 0), 201: (2, 0, 0)})
    cue(actor, "KEEP", 50, clip=wave(actor))
    before = state()
    playbake.bake()
    assert hand_offsets(actor, [41, 70, 101, 201]) == near(
        np.array([[0.4, 0, 0], [0, 2, 0], [1, 0, 0], [2, 0, 0]])
    )
    assert np.abs(np.diff(hand_offsets(actor, range(45, 95)), axis=0)).max() < 1
    playbake.clear()
    assert state() == before


def test_a_cue_changes_a_walkers_cycle_and_plays_a_clip_over_it():
    floor()
    walker = strider()
    other = wave(walker)
    cue(walker, frame=100, cycle=other, stride=40)
    cue(walker, "KEEP", 200, clip=walker.playbake.walker.cycle)
    playbake.bake()
    early, late, clip, after = hand_offsets(walker, [93, 150, 210, 240])
    assert early[0] > 0.3 and early[1] == 0
    assert late == near([0, 4 * 1.5 * 149 / 24 / 40, 0]) and clip == near([1, 0, 0]) and after[1] > late[1]


def test_a_missile_meets_a_bone_that_a_clip_has_moved():
    actor = rig(at=(0, 30, 0))
    cue(actor, "KEEP", 20, clip=wave(actor))
    rocket(target=actor, subtarget="Hand", hit_frame=40)
    assert one(playbake.bake(), "HIT").point == near([0, 32, 1], 0.01)


def test_polish_outlasts_a_change_to_a_cue():
    crate = kicked()
    playbake.bake()
    curve = next(each for each in curves(crate) if (each.data_path, each.array_index) == ("location", 1))
    for point in curve.keyframe_points:
        point.co.y += 40 <= point.co.x <= 50
    crate.playbake.cues[0].throw.velocity = 0, 0, 12
    playbake.bake()
    assert where(crate, 49) == near([4, 1, 12 - 4.905])


def test_a_slide_takes_the_cues_along():
    stone = cue(ball((0, 0, 100)), "NONE", 25)
    playbake.bake()
    for curve in curves(stone):
        for point in curve.keyframe_points:
            point.co.x += 10
        curve.update()
    assert one(playbake.bake(), "CUE").frame == 35


def test_few_keys_keep_to_the_tolerance_through_cues():
    crate = cue(kicked(), "MISSILE", 50, target=box("Kite", (30, 20, 9)))
    playbake.bake()
    dense = path(crate, np.arange(1, 110, 0.5))
    crate.playbake.key_tolerance = 0.002
    playbake.bake()
    assert path(crate, np.arange(1, 110, 0.5)) == near(dense, 0.008)
    assert len(next(each for each in curves(crate) if each.data_path == "location").keyframe_points) < 20


def test_a_source_and_its_listener_are_baked_and_cleared_together():
    floor()
    stone = ball()
    crate = cue(box("Crate", (0, 9, 5)), "THROW", event="HIT", source=stone)
    before = state()
    playbake.bake([stone])
    assert where(crate, 100)[2] == near(0.5)
    playbake.clear([stone])
    assert state() == before


def test_apply_bake_takes_the_cues_away_and_keeps_the_motion():
    crate = kicked()
    select(crate)
    bpy.ops.playbake.apply_bake()
    expected = where(crate, 60)
    assert not crate.playbake.cues and playbake.clear() == [] and where(crate, 60) == near(expected)
    assert expected[2] > 2


def test_a_locked_object_keeps_the_keys_of_its_cues():
    crate = kicked()
    playbake.bake()
    keys = keys_of(crate)
    crate.playbake.use_lock = True
    crate.playbake.cues[0].frame = 60
    rocket(at=(0, -20, 5), target=crate, hit_frame=49)
    assert one(playbake.bake(), "HIT").other == "Crate" and keys_of(crate) == keys


def test_copies_have_the_cues_and_a_wreck_each():
    floor()
    tank = cue(person(speed=1, destroy_frame=90, wreck=box("Hulk", (0, 0, -9))), frame=30, speed=3)
    select(tank)
    bpy.ops.playbake.add_copies(count=2, radius=5)
    result = playbake.bake()
    assert len(events(result, "CUE")) == 3 and not result.warnings
    assert len({obj.playbake.wreck for obj in bpy.data.objects if obj.playbake.cues}) == 3


def test_a_salvo_that_is_made_real_flies_as_it_did():
    model = cue(
        rocket(count=3, interval=0.5, spread=1, guidance="PURSUIT"), frame=20, target=box("Flare", (9, 40, 9))
    )
    frames = frames_of(playbake.simulate(), "HIT")
    select(model)
    bpy.ops.playbake.make_real()
    assert len(frames) == 3 and frames_of(playbake.bake(), "HIT") == near(frames, 0.02)


def test_instances_take_cues():
    floor(size=900)
    cue(rocket(at=(0, 0, 20), count=50, spread=1, output="INSTANCES"), "THROW", 20)
    result = playbake.bake()
    assert len(events(result, "HIT")) == 50


def test_add_mark_works_on_the_chosen_cue():
    floor()
    stone = cue(ball(), "MISSILE", 13, target=box("Kite", (0, 20, 9)))
    stone.playbake.active_cue = 1
    select(stone)
    go(37)
    bpy.ops.playbake.add_mark()
    bpy.context.object.location = 9, 9, 12
    stone.playbake.cues[0].when, stone.playbake.cues[0].event = "EVENT", "HIT"
    stone.playbake.cues[0].missile.hit_frame = 80
    stone.playbake.cues[0].missile.max_acceleration = 2000
    playbake.bake()
    assert where(stone, 37) == near([9, 9, 12], 0.01) and not stone.playbake.missile.route


def test_an_override_changes_and_adds_cues_and_keeps_them(tmp_path):
    crate = overridden(tmp_path, cue(box("Crate", (0, 0, 500)), "THROW", 25))["Crate"]
    crate.playbake.cues[0].throw.velocity = 3, 0, 0
    add_cue(49, crate).kind = "NONE"
    with pytest.raises(RuntimeError, match="has that cue from its library"):
        bpy.ops.playbake.remove_cue(index=0)
    reopen(tmp_path)
    playbake.bake()
    assert where(bpy.context.scene.objects["Crate"], 200) == near([3, 0, 500 - 4.905])


def test_a_script_adds_a_cue_at_the_end_and_a_click_by_the_playhead():
    floor()
    select(stone := cue(ball(velocity=(0, 0, 12)), "KEEP", event="HIT"))
    go(20)
    bpy.ops.playbake.add_cue()
    assert [each.when for each in stone.playbake.cues] == ["EVENT", "FRAME"]
    bpy.ops.playbake.remove_cue(index=1)
    forecast()
    add_cue(20, stone)
    assert [each.when for each in stone.playbake.cues] == ["FRAME", "EVENT"]


@pytest.mark.parametrize("is_baked", [False, True])
@pytest.mark.parametrize("setting", ["speed", "steer"])
def test_a_new_cue_has_the_keys_and_drivers_of_the_settings_in_force(setting, is_baked):
    floor()
    walker = key(person(), f"playbake.walker.{setting}", {1: 0.1, 200: 1})
    walker.driver_add("playbake.walker.throttle").driver.expression = "frame / 250"
    expected = playbake.simulate().tracks["Person"].locations[-1]
    if is_baked:
        playbake.bake()
    add_cue(30, walker)
    for _ in range(2):
        assert playbake.bake().tracks["Person"].locations[-1] == near(expected)


def test_a_salvo_that_is_made_real_sets_off_the_same_cue():
    ships = collection("Ships", *(box("Ship", (x, 40, 5)) for x in (-20, 20)))
    select(model := rocket(count=2, targets=ships))
    for x in -20, 20:
        cue(empty("Witness", (x, 42, 5)), "KEEP", event="HIT", source=model, distance=5)
    expected = frames_of(playbake.simulate(), "CUE")
    bpy.ops.playbake.make_real()
    assert len(expected) == 2 and frames_of(playbake.simulate(), "CUE") == near(expected)
