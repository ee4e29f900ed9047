"""Retime and Shift Time leave a shot with behaviors otherwise the same."""

from contextlib import closing
from itertools import islice

import bpy
import numpy as np
import pytest
from polishing import baked, lift, lob, slide

import playbake
from playbake import moving
from playbake.examples import EXAMPLES, build
from support import *

retime = bpy.ops.playbake.retime
shift = bpy.ops.playbake.shift_time


def later(frames):
    """Where frames go when 60 to 80 play at a quarter."""
    return np.interp(frames, [-1000, 60, 80, 1080], [-1000, 60, 140, 1140])


def slow_down():
    assert retime(start=60, end=80, speed=0.25, ramp=0) == {"FINISHED"}


MOVES = pytest.mark.parametrize(
    ("move", "mapped"),
    [(slow_down, later), (lambda: shift(frames=24), lambda frames: np.add(frames, 24))],
    ids=["retime", "shift"],
)


def jet():
    return key(
        box("Jet", size=2), "location", {1: (30, 40, 5), 70: (10, 60, 12), 140: (-20, 70, 5)}, "BEZIER"
    )


def test_a_hit_in_slow_motion_is_on_its_new_frame_and_on_the_old_paths(scene):
    target = jet()
    missile = rocket(target=target, hit_frame=73, on_hit="STICK")
    playbake.bake()
    frames = np.arange(1, 141)
    before = [path(obj, frames) for obj in (missile, target)]
    slow_down()
    assert (missile.playbake.missile.hit_frame, scene.frame_end) == (112, 310)
    assert one(playbake.simulate(), "HIT").frame == near(112)
    assert np.array([path(obj, later(frames)) for obj in (missile, target)]) == near(before, 2e-3)


def test_with_a_ramp_the_scale_has_four_keys_and_what_follows_stays_on_whole_frames(scene, capfd):
    target = jet()
    rocket(target=target, hit_frame=62)
    retime(start=60, end=80, speed=0.1, ramp=5)
    assert np.array([each.co for each in curves(scene)[0].keyframe_points]) == near(
        [(60, 1), (65, 0.1), (210, 0.1), (215, 1)]
    )
    assert curves(target)[0].keyframe_points[-1].co.x == 275
    assert "rounded the named frames of Rocket" in capfd.readouterr().out
    assert not bpy.data.objects["Rocket"].animation_data


def battle(sound):
    """Marks, a keyed Trigger, keyed targets, cues, clips, a Destroy Frame, trails, effects and markers."""
    scene = bpy.context.scene
    scene.frame_end, scene.playbake.use_markers = 130, True
    floor()
    target = behave(jet(), destroy_frame=100, on_destroy="FALL")
    puff = collection("Puff", key(box("Cloud"), "scale", {1: (1, 1, 1), 25: (3, 3, 3)}), linked=False)
    dressed = {"trail_time": 1, "effect": puff, "use_effect_restart": True, "sound": sound}
    route = collection("Route", mark("Gate", (12, 20, 9), 40))
    rocket(target=target, hit_frame=73, frame_start=5, route=route, weave=1, **dressed)
    gun = behave(box("Gun", (20, 30, 1)), "TURRET", target=target, ammo=empty("Bolt"), range=99, fov=math.tau)
    key(gun, "playbake.turret.trigger", {1: "HOLD", 50: "AUTO", 90: "HOLD"}, "CONSTANT")
    doors = collection("Doors", mark("Door 1", (-9, 4, 0), 70), mark("Door 2", (-12, 4, 0), 120))
    behave(strider(), control="ROUTE", route=doors).location.x = -9
    runner = key(person((9, 0, 0), "Runner"), "playbake.walker.steer", {40: 0, 90: 0.6})
    cue(runner, "THROW", 75, velocity=(0, 2, 5))


@MOVES
def test_every_pose_and_event_of_a_battle_is_the_same_at_the_same_moment(move, mapped, boom, scene):
    battle(boom)
    old = playbake.bake()
    frames = np.arange(1, 130, 3)
    names = [obj.name for obj in scene.objects if obj.type != "SPEAKER"]

    def seen(frames):
        rig = bpy.data.objects["Rig"]
        poses = [
            go(frame) or [bpy.data.objects[name].matrix_world.copy() for name in names] for frame in frames
        ]
        return np.array(poses), np.array([hand(rig, frame) for frame in frames])

    before = seen(frames)
    rings = tube(70)
    move()
    new = playbake.simulate()
    assert [(e.kind, e.object) for e in new.events] == [(e.kind, e.object) for e in old.events]
    assert [e.frame for e in new.events] == near(mapped([e.frame for e in old.events]), 0.05)
    poses, hands = seen(mapped(frames))
    for name, now, then in zip(names, poses.swapaxes(0, 1), before[0].swapaxes(0, 1), strict=True):
        assert now == near(then, 0.02), name
    assert hands == near(before[1], 0.02)
    assert tube(mapped(70))["points"] == near(rings["points"], 0.03)
    hit = mapped(73)
    assert scene.timeline_markers["Rocket hits Jet"].frame == hit
    assert bpy.data.objects["Rocket Sound 001"].animation_data.nla_tracks[0].strips[0].frame_start == hit
    assert not forecast().outdated_bakes


@pytest.mark.parametrize(
    "name", [name for name, each in EXAMPLES.items() if each.in_demo and name != "CATAPULT"]
)
def test_an_example_has_the_same_events_after_both_moves(name, scene):
    build(name, scene)
    old = playbake.simulate(scene=scene)
    slow_down()
    shift(frames=7)
    new = playbake.simulate(scene=scene)
    assert [(e.kind, e.object) for e in new.events] == [(e.kind, e.object) for e in old.events]
    assert [e.frame for e in new.events] == near(later([e.frame for e in old.events]) + 7, 0.1)
    for each, track in old.tracks.items():
        assert new.tracks[each].at(later(track.frames) + 7)[0] == near(track.locations, 0.02), each


@MOVES
@pytest.mark.parametrize("tolerance", [0, 1e-3])
@pytest.mark.parametrize("state_", ["new", "stored", "cleared", "locked"])
def test_polish_and_a_slide_move_with_the_shot(move, mapped, tolerance, state_):
    stone = baked(lob(tolerance))
    slide(stone, 4)
    playbake.bake()
    lift(stone, since=50, until=70)
    frames = np.arange(1, 110)
    before = path(stone, frames)
    stone.playbake.use_lock = state_ == "locked"
    if state_ == "stored":
        playbake.bake()
    elif state_ == "cleared":
        playbake.clear()
    move()
    if state_ == "cleared":
        playbake.bake()
    assert path(stone, mapped(frames)) == near(before, 5e-3)
    stone.playbake.use_lock = False
    playbake.bake()
    assert path(stone, mapped(frames)) == near(before, 0.02)


@MOVES
@pytest.mark.parametrize("start", [20, 70])
def test_a_locked_bake_moves_whole_and_is_not_taken_for_polish(move, mapped, start):
    floor()
    walker = key(strider(frame_start=start), "location", {1: (9, 0, 0), 75: (9, 3, 0)}, "BEZIER")
    stone = key(lob(frame_start=start, hit_frame=100), "location", {1: (0, 0, 3), 90: (3, 0, 5)}, "BEZIER")
    frames = np.arange(1, 110)
    unbaked = path(stone, frames)
    playbake.bake()
    before = [path(stone, frames), path(walker, frames)], [hand(walker, frame) for frame in frames]
    stone.playbake.use_lock = walker.playbake.use_lock = True
    move()
    for is_locked in True, False:
        stone.playbake.use_lock = walker.playbake.use_lock = is_locked
        playbake.bake()
        assert np.array([path(obj, mapped(frames)) for obj in (stone, walker)]) == near(before[0], 5e-3)
        assert np.array([hand(walker, frame) for frame in mapped(frames)]) == near(before[1], 5e-3)
    assert not (stone.playbake.polish or walker.playbake.polish)
    playbake.clear()
    assert path(stone, mapped(frames)) == near(unbaked)


@MOVES
def test_the_polish_and_the_keys_of_one_shot_move_with_it(move, mapped):
    rocket(target=box("Ship", (0, 90, 5), 4), count=2, interval=0.5, hit_frame=100)
    playbake.bake()
    shot = bpy.data.objects["Rocket Shot 002"]
    lift(shot, since=50, until=70)
    key(shot, "color", {50: (0, 0, 0, 1), 90: (1, 1, 1, 1)})
    frames = np.arange(20, 99)
    before = [go(frame) or [*shot.location, shot.color[0]] for frame in frames]
    move()
    assert np.array([go(f) or [*shot.location, shot.color[0]] for f in mapped(frames)]) == near(before, 0.01)


@MOVES
def test_clear_gives_back_the_users_keys_on_their_new_frames(move, mapped):
    stone = key(lob(), "location", {1: (0, 0, 3), 70: (3, 0, 5), 100: (0, 0, 0)}, "BEZIER")
    action = stone.animation_data.action
    frames = np.arange(1, 110)
    before = path(stone, frames)
    playbake.bake()
    move()
    playbake.clear()
    assert path(stone, mapped(frames)) == near(before)
    assert (stone.animation_data.action, action.users, len(bpy.data.actions) <= 2) == (action, 1, True)


def check_fall(obj, before, frames, steady):
    """Checks that a rigid body falls over some frames as it did `before`. `steady` has spans by their speed.

    On a frame where the world's keyed Speed changes, Blender's solver now and then reads the last frame's.
    So the keys must add up to the same time, and the body must keep its pace wherever they are steady.
    """
    world = bpy.context.scene.rigidbody_world
    played = np.array([(*where(obj, frame), world.time_scale) for frame in range(1, frames.stop)])
    places, speeds = played[frames.start - 1 :, :3], played[frames.start :, 3]
    assert (places[:15], speeds.sum()) == (near(before[:15], 0.01), near(len(before) - 1))
    depths, old_depths = (-(each[1:, 2] + each[:-1, 2]) / 2 for each in (places, before))
    steps = np.interp(depths, old_depths, np.diff(before[:, 2]))
    for speed, span in steady.items():
        assert np.diff(places[:, 2])[span] == pytest.approx(speed * steps[span], rel=0.01)


def test_the_users_rigid_bodies_wait_for_a_shifted_shot_and_slow_with_a_retimed_one(scene, capfd):
    select(crate := box("Crate", (0, 0, 90)))
    bpy.ops.rigidbody.object_add()
    before = path(crate, range(1, 100))
    shift(frames=10)
    assert path(crate, range(1, 110))[10:] == near(before)
    assert capfd.readouterr().out.strip() == "Info: Moved the shot 10 frames later"
    retime(start=30, end=50, speed=0.25)
    assert "Blender simulates the rigid bodies anew" in capfd.readouterr().out
    check_fall(crate, before, range(11, 170), {0.25: slice(30, 90), 1: slice(110, 150)})


def everything():
    scene = bpy.context.scene
    settings = bpy.data.objects["Rocket"].playbake
    strips = [
        (s.frame_start, s.frame_end, s.use_animated_time)
        for s in bpy.data.objects["Prop"].animation_data.nla_tracks[0].strips
    ]
    return (
        state(),
        strips,
        scene.frame_end,
        scene.playbake.time_scale,
        settings.frame_start,
        settings.missile.hit_frame,
    )


@pytest.mark.parametrize(
    ("operator", "arguments", "words"),
    [
        ("retime", {"start": 80, "end": 60}, "The End, frame 60, must come after the Start"),
        ("retime", {"start": 60, "end": 60}, "must come after the Start"),
        ("retime", {"start": 60, "end": 80, "ramp": 21}, "A Ramp of 21 frames is longer than the 20"),
        ("retime", {"start": 60, "end": 80, "speed": 0}, "key the Time Scale to 0"),
        ("retime", {"start": 60, "speed": math.nan}, "The Speed must be above 0"),
        ("retime", {"start": 60, "end": 80, "speed": 1e-5}, "the limit is 100,000: raise the Speed"),
        ("retime", {"start": 1, "end": 200, "speed": 100}, "Hit Frame would go from 73 to 2, and no longer"),
        ("retime", {"start": 38, "end": 72, "speed": 30}, "Rocket is to pass Gate"),
        ("shift_time", {"frames": -73}, "Rocket's Hit Frame would go from 73 to 0, which means none"),
        ("shift_time", {"frames": -71}, "Gate's Frame would go from 71 to 0"),
        ("shift_time", {"frames": -300}, "The scene would end on frame -50"),
        ("shift_time", {"frames": 1_048_000}, "past the end of Blender's timeline"),
        ("shift_time", {"frames": -75, "start": 100}, "Jet has keys that would land on or pass earlier ones"),
        ("shift_time", {"frames": -5, "start": 72}, "Rocket is to pass Gate on frame 71"),
    ],
)
def test_bad_input_is_explained_and_changes_nothing(operator, arguments, words):
    route = collection("Route", mark("Gate", (10, 55, 12), 71))
    layer(empty("Prop"), "location", {30: (0, 0, 0), 90: (1, 0, 0)})
    start = 60 if arguments.get("speed") == 100 else 1
    rocket(target=jet(), hit_frame=73, route=route, frame_start=start)
    if arguments.get("speed") == 30:
        bpy.data.objects["Gate"].playbake.mark.frame = 39
        bpy.data.objects["Rocket"].playbake.frame_start = 38
    playbake.bake()
    before = everything()
    with pytest.raises(RuntimeError, match=words):
        getattr(bpy.ops.playbake, operator)(**arguments)
    assert everything() == before


def test_a_ramp_that_does_not_fit_twice_is_shortened(scene, capfd):
    retime(start=60, end=80, speed=0.5, ramp=18)
    assert "with a Ramp of 13, the longest that fits" in capfd.readouterr().out
    assert unscaled([scene.frame_end]) == near([250])


def test_a_driven_scale_is_not_keyed(scene):
    scene.driver_add("playbake.time_scale").driver.expression = "1"
    with pytest.raises(RuntimeError, match="The Time Scale has a driver"):
        slow_down()


@MOVES
def test_one_undo_takes_a_move_back(move, mapped, boom):
    battle(boom)
    playbake.bake()
    before = state(), bpy.context.scene.frame_end
    bpy.ops.ed.undo_push(message="Before")
    move()
    bpy.ops.ed.undo_push(message="Moved")
    bpy.ops.ed.undo()
    assert (state(), bpy.context.scene.frame_end) == before


@pytest.mark.parametrize("is_polished", [False, True])
def test_a_move_that_fails_late_restores_every_range_and_stores_no_polish(is_polished, scene):
    stone = baked(lob())
    if is_polished:
        lift(stone)
    scene.use_preview_range, scene.frame_preview_end, scene.frame_preview_start = True, 80, 60
    prop = drift(empty("Prop"), (1, 0, 0))
    noise = curves(prop)[0].modifiers.new("NOISE")
    noise.use_restricted_range, noise.frame_end, noise.frame_start = True, 80, 60
    strip = layer(empty("Other"), "location", {30: (0, 0, 0), 99: (1, 0, 0)}, use_animated_influence=True)
    strip.use_animated_influence, strip.blend_in = False, 40
    stone.playbake.target = stone
    before = state(), key_data(strip.fcurves[0])
    for move in slow_down, lambda: shift(frames=100):
        with pytest.raises(RuntimeError, match="has itself as"):
            move()
        assert (state(), key_data(strip.fcurves.find("influence"))) == before
        assert (
            (scene.frame_preview_start, scene.frame_preview_end)
            == (noise.frame_start, noise.frame_end)
            == (60, 80)
        )


def test_the_polish_of_a_copy_in_another_scene_stays():
    stone = baked(lob())
    slide(stone, 5)
    playbake.bake()
    polish = stone.playbake.polish
    other = bpy.data.objects.new("Other", None)
    bpy.data.scenes.new("Other").collection.objects.link(other)
    other.playbake.polish = polish
    retime(start=10, end=40, speed=0.25)
    assert (polish.playbake.slide, stone.playbake.polish.playbake.slide) == (5, 20)


@pytest.mark.parametrize("keeping", ["lock", "apply"])
def test_a_kept_handover_goes_on_in_a_world_that_keeps_step(keeping, scene):
    floor()
    stone = behave(sphere("Stone", (0, 0, 2), 0.5), "THROW", velocity=(6, 0, 0), on_hit="RIGID_BODY")
    playbake.bake()
    before = path(stone, range(1, 91))[29:]
    select(stone)
    stone.playbake.use_lock = keeping == "lock"
    if keeping == "apply":
        bpy.ops.playbake.apply_bake()
    slow_down()
    shift(frames=200)
    check_fall(stone, before, range(230, 351), {0.25: slice(33, 107), 1: slice(113, 118)})


def test_a_camera_that_rides_a_locked_missile_is_retimed_and_named(capfd):
    missile = rocket(target=jet(), hit_frame=73, trail_time=1)
    camera = add("Camera", bpy.data.cameras.new("Camera"), (0, -3, 1), parent=missile)
    playbake.bake()
    before = path(camera, range(1, 100))
    missile.playbake.use_lock = True
    retime(start=60, end=80, speed=0.25, use_cameras=False)
    assert path(camera, later(range(1, 100))) == near(before, 0.01)
    said = capfd.readouterr().out
    assert "Retimed Camera all the same" in said
    assert "Could not move Rocket Trail: turn off the Lock and bake" in said


def test_a_dressed_file_of_format_2_is_slowed_with_its_trails():
    bpy.ops.wm.open_mainfile(filepath=str(ROOT / "tests" / "files" / "dressed_2.blend"))
    names = [obj.name for obj in bpy.context.scene.objects if "Trail" in obj.name]
    playbake.bake()
    before = [tube(15, name)["points"] for name in names]
    assert sum(map(len, before))
    retime(start=10, end=20, speed=0.25)
    for name, points in zip(names, before, strict=True):
        assert tube(30, name)["points"] == near(points, 0.03)


def test_a_move_that_is_stopped_at_any_step_leaves_nothing_behind(random, boom, scene):
    battle(boom)
    layer(empty("Prop"), "location", {30: (0, 0, 0), 90: (1, 0, 0)})
    playbake.bake()

    def work():
        return moving.retiming(scene, moving.Span.fitted(60, 80, 0.1, 4), True, lambda: None)

    def seen():
        return state(), scene.frame_end, path(bpy.data.objects["Prop"], [70, 100]).tolist()

    before = seen()
    for steps in random.integers(1, 60), random.integers(60, 200), random.integers(200, 900):
        with closing(work()) as stopped:
            assert len(list(islice(stopped, steps))) == steps
        assert seen() == before
        assert one(playbake.simulate(), "HIT", "Rocket").frame == near(73)
