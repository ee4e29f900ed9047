"""The keyable Time Scale, judged by the baked scene."""

import bpy
import numpy as np
import pytest
from polishing import lift

import playbake
from support import *

RAMP = {10: 1, 16: 0.1, 60: 0.1, 66: 1}
FREEZE = {13: 1, 37: 0}


def jerks(points):
    """The largest change of acceleration from frame to frame, as a share of the largest acceleration."""
    return np.abs(np.diff(points, 3, axis=0)).max() / np.abs(np.diff(points, 2, axis=0)).max()


def test_a_throw_at_a_quarter_takes_four_frames_for_each():
    obj = ball(spin=(1, 2, 3))
    playbake.bake()
    plain = matrices(obj, range(1, 40))
    time_scale(0.25)
    playbake.bake()
    assert matrices(obj, range(1, 157, 4)) == near(plain, 1e-4)


def test_a_throw_hangs_once_the_scale_has_fallen_to_nothing():
    obj = ball(velocity=(60, 0, 9))
    playbake.bake()
    there = where(obj, 25)
    time_scale(FREEZE)
    assert not playbake.bake().warnings
    assert path(obj, [37, 38, 100, 250]) == near([there] * 4, 1e-4)


@pytest.mark.parametrize("interpolation", ["CONSTANT", "LINEAR", "BEZIER", "SINE"])
@pytest.mark.parametrize("stretch", [100, 200])
def test_any_keys_on_the_scale_sum_to_the_time(interpolation, stretch, random, scene):
    scene.render.frame_map_new = stretch
    obj = ball(velocity=(24, 0, 0), lifetime=1000)
    scene.gravity = 0, 0, 0
    frames = np.cumsum(random.integers(1, 30, 6)) + 0.25
    time_scale(
        dict(zip(frames.tolist(), random.choice([0, 0.02, 0.4, 1, 3], 6).tolist(), strict=True)),
        interpolation,
    )
    playbake.bake()
    shown = np.arange(2, 250, 7)
    assert np.diff(path(obj, shown)[:, 0]) == near(np.diff(unscaled(shown * 100 / stretch)), 2e-3)


def test_a_driver_or_a_strip_sets_the_scale_too(scene):
    obj = ball(velocity=(24, 0, 0))
    scene.gravity, scene.frame_end = (0, 0, 0), 30
    scene.driver_add("playbake.time_scale").driver.expression = "0.5 if frame < 11 else 2"
    playbake.bake()
    assert path(obj, [11, 21])[:, 0] == near([5, 25])


@pytest.mark.parametrize("scale", [{20: 1, 26: 0.2, 40: 0.2, 46: 1}, {30: 1, 50: 0.02}, {40: 1, 73: 0}, 3])
@pytest.mark.parametrize("kind", ["MISSILE", "THROW"])
def test_a_timed_flight_touches_a_keyed_target_on_its_hit_frame(scale, kind):
    ship = drift(box("Ship", (30, 60, 5), 4), (-3, 1, 1))
    more = {"launch": "TIME"} if kind == "THROW" else {"max_acceleration": 1e4}
    obj = behave(empty("Dart", (0, 0, 5)), kind, target=ship, hit_frame=73, on_hit="STICK", **more)
    time_scale(scale)
    result = playbake.bake()
    assert (one(result, "HIT").frame, result.warnings) == (near(73, 0.01), [])
    # It rides the ship's own keys, whatever the scale.
    for frame in 73, 74, 120:
        assert np.abs(where(obj, frame) - where(ship, frame)).max() == near(2)
    assert np.abs(where(obj, 72) - where(ship, 72)).max() > 2


def test_a_bounce_at_a_fiftieth_touches_the_floor_and_never_enters_it(scene):
    floor()
    obj = ball((0, 0, 1), velocity=(3, 0, -20), bounces=3, radius=0.5, key_tolerance=0.0005)
    time_scale(0.02)
    bounce = one(playbake.bake(), "BOUNCE")
    assert bounce.frame == near(1 + 24 * 50 * (math.sqrt(400 + G) - 20) / G, 0.01)
    assert where(obj, bounce.frame)[2] == near(0.5)
    assert path(obj, np.arange(1, 100, 0.5))[:, 2].min() > 0.499


def test_a_keyed_wall_meets_a_stone_that_hangs_in_the_air():
    obj = ball((0, 0, 5), velocity=(0, 0, 0), on_hit="STICK")
    key(wall(), "location", {1: (10.5, 0, 0), 101: (-9.5, 0, 0)})
    time_scale(0)
    assert one(playbake.bake(), "HIT").frame == near(48.5, 0.1)
    assert where(obj, 101) == near((-10.5, 0, 5), 0.03)


@pytest.mark.parametrize("scale", [0, 0.02, FREEZE])
def test_a_keyed_wall_that_darts_there_and_back_is_met(scale):
    ball((0, 0, 5), velocity=(0, 0, 0))
    bpy.context.scene.gravity = 0, 0, 0
    key(wall(), "location", {100: (10.5, 0, 0), 110: (-9.5, 0, 0), 120: (10.5, 0, 0)})
    time_scale(scale)
    assert one(playbake.simulate(), "HIT").frame == near(104.75, 0.01)


@pytest.mark.parametrize("scale", [0.05, 0.02])
def test_a_walker_on_a_circle_turns_evenly(scale):
    floor()
    obj = person(speed=3, steer=1, acceleration=0)
    time_scale(scale)
    track = playbake.bake().tracks["Person"]
    steps = np.diff(track.locations, axis=0)[50:-50]
    turning = np.diff(np.unwrap(np.arctan2(steps[:, 1], steps[:, 0])))
    assert np.abs(turning).mean() > 1e-3
    assert turning == near(turning.mean(), 0.03 * abs(turning.mean()))
    assert turns(obj, range(50, 150)) == near(np.degrees(abs(turning.mean())), 0.01)


def test_a_slowed_walker_stops_at_a_wall_and_lands_on_the_floor(scene):
    floor()
    box("Wall", (0, 1.83, 1), (40, 1, 9))
    obj = person((0, 0, 0.4), speed=4, acceleration=0)
    obj.rotation_euler.z = 0.5
    scene.frame_end = 700
    playbake.bake()
    along_wall = where(obj, 14)[1]
    time_scale(0.02)
    playbake.bake()
    points = path(obj, range(1, 701))
    assert (points[:, 2].min(), points[:, 1].max()) == (near(0), near(along_wall))


@pytest.mark.parametrize("scale", [0, 0.02])
def test_a_slowed_walker_keeps_to_a_lift_that_goes_on_in_real_time(scale, scene):
    lift = box("Lift", (0, 0, -0.5), (9, 9, 1))
    key(lift, "location", {1: (0, 0, -0.5), 30: (3, 0, 1), 60: (-2, 1, 0), 90: (0, 0, 0)}, "BEZIER")
    key(lift, "rotation_euler", {1: (0, 0, 0), 90: (0, 0, 1)}, "BEZIER")
    obj = person((1, 1, 0), throttle=0)
    scene.frame_end = 90
    time_scale(scale)
    playbake.bake()
    aboard = [np.array(matrix(lift, frame).inverted() @ matrix(obj, frame)) for frame in range(1, 91, 3)]
    assert np.array(aboard) == near([aboard[0]] * 30, 2e-3)


def test_a_turret_swings_and_recoils_as_at_normal_speed_and_without_kinks(scene):
    target = box("Tank", (9, 9, 1))
    behave(target, "THROW", velocity=(-15, 0, 3))
    base = box("Base")
    barrel = box("Barrel", (0, 0, 1), (0.2, 2, 0.2), parent=base)
    behave(
        base, "TURRET", target=target, barrel=barrel, fov=math.tau, range=99, recoil=0.3, ammo=empty("Bolt")
    )
    scene.frame_end = 21
    playbake.bake()
    plain = matrices(barrel, range(1, 21))
    time_scale(0.02)
    scene.frame_end = 1001
    result = playbake.bake()
    assert events(result, "FIRE")
    assert matrices(barrel, range(1, 1000, 50)) == near(plain, 5e-3)
    yaws = 2 * np.arcsin(result.tracks["Base"].rotations[700:900, 3])
    assert jerks(yaws) < 0.5


@pytest.mark.parametrize("clips", [["cycle"], ["cycle", "idle_clip", "jump_clip"]])
def test_clips_play_as_at_normal_speed(clips, scene):
    floor()
    obj = strider(acceleration=3)
    action = obj.animation_data.action
    obj.animation_data.action = None
    behave(obj, **dict.fromkeys(clips[1:], action))
    cue(obj, "KEEP", 30, clip=action)
    scene.frame_end = 60
    playbake.bake()
    plain = [hand(obj, frame) for frame in range(1, 60)]
    obj.playbake.cues[0].frame = 1 + 29 * 8
    scene.frame_end = 480
    time_scale(1 / 8)
    playbake.bake()
    assert np.array([hand(obj, frame) for frame in range(1, 473, 8)]) == near(plain, 0.02)
    assert np.abs(np.diff([hand(obj, frame) for frame in range(1, 473)], axis=0)).max() < 0.08


def test_a_trail_of_a_second_reaches_back_48_frames_at_half_speed():
    obj = ball(trail_time=1)
    time_scale(0.5)
    playbake.bake()
    assert tube(70, "Ball Trail")["points"][[0, -1]] == near(path(obj, [70, 22]))


@pytest.mark.parametrize("scale", [RAMP, FREEZE, {20: 1, 22: 0.02}, 2.5])
def test_a_trail_lies_where_the_body_was_in_the_last_second_of_its_own_time(scale):
    obj = ball(trail_time=0.5, velocity=(10, 0, 15))
    time_scale(scale)
    playbake.bake()
    every = np.arange(1, 120, 0.25)
    for frame in 18, 30.37, 64, 70:
        rings = tube(frame, "Ball Trail")
        then = np.interp(unscaled([frame]) - 12 * rings["age"], unscaled(every), every)
        assert rings["age"] == near(np.linspace(0, 1, len(then)), 2e-3)
        assert rings["points"][0] == near(where(obj, frame))
        assert rings["points"] == near(path(obj, then), 0.03)  # Ages are exact on whole frames.


def test_a_trail_at_a_fiftieth_moves_without_steps():
    ball(trail_time=0.05, velocity=(30, 0, 5))
    time_scale(0.02)
    playbake.bake()
    steps = np.diff([tube(frame, "Ball Trail")["points"] for frame in range(100, 170)], axis=0)
    assert steps[..., 0] == near(30 * 0.02 / 24, 1e-4)


def test_an_edited_trail_keeps_its_edit_when_the_scale_changes():
    ball(trail_time=1)
    playbake.bake()
    bpy.data.objects["Ball Trail"].modifiers[0].node_group.nodes.new("NodeFrame").name = "Mine"
    time_scale(0.5)
    playbake.bake()
    assert "Mine" in bpy.data.objects["Ball Trail"].modifiers[0].node_group.nodes
    assert tube(70, "Ball Trail")["points"][-1] == near(where(bpy.data.objects["Ball"], 22))


def sizes(frames, name="Puff"):
    """The scale of a restarted effect's object on some frames, or 0."""
    found = []
    for frame in frames:
        go(frame)
        shown = bpy.context.evaluated_depsgraph_get().object_instances
        scales = [e.matrix_world.to_scale().x for e in shown if e.is_instance and name in e.object.name]
        found.append(max(scales, default=0))
    return found


@pytest.mark.parametrize("scale", [0.25, RAMP, FREEZE])
@pytest.mark.parametrize("interpolation", ["LINEAR", "BEZIER"])
def test_a_restarted_effect_and_a_speaker_start_on_the_hit_and_the_effect_plays_by_the_scale(
    scale, interpolation, boom
):
    puff = key(box("Puff"), "scale", {101: (1, 1, 1), 125: (25, 25, 25)})
    effect = collection("Effect", puff, linked=False)
    wall(2)
    ball(effect=effect, use_effect_restart=True, sound=boom, on_hit="VANISH", velocity=(20, 0, 0))
    time_scale(scale, interpolation)
    for _ in range(2):
        hit = one(playbake.bake(), "HIT").frame
        frames = np.arange(math.ceil(hit), 120, 3.5)
        ages = unscaled(frames) - unscaled([hit])
        assert sizes(frames) == near(np.where(ages < 24, 1 + ages, 0), 5e-3)
    (speaker,) = (obj for obj in bpy.data.objects if obj.type == "SPEAKER")
    assert speaker.animation_data.nla_tracks[0].strips[0].frame_start == near(hit)


def test_the_particles_of_a_restarted_effect_fly_by_the_scale(scene):
    emitter = box("Puff")
    settings = emitter.modifiers.new("Sparks", "PARTICLE_SYSTEM").particle_system.settings
    settings.frame_start, settings.frame_end, settings.lifetime = 1, 3, 10
    wall(2)
    ball(effect=collection("Effect", emitter, linked=False), use_effect_restart=True, velocity=(20, 0, 0))
    before = state()
    time_scale(0.25)
    hit = one(playbake.bake(), "HIT").frame
    (copy,) = set(bpy.data.particles) - {settings}
    assert (copy.frame_start, copy.frame_end, copy.lifetime) == near([hit, hit + 8, 40])
    assert curves(copy)[0].evaluate(hit + 5) == near(0.25)
    playbake.clear()
    assert state() == before


def test_instances_fly_by_the_scale():
    rocket(target=box("Ship", (0, 40, 5)), count=3, interval=0.25, output="INSTANCES")
    playbake.bake()
    plain = instances(25)
    time_scale(0.25)
    playbake.bake()
    assert instances(97) == near(plain)


@pytest.mark.parametrize("scale", [0.25, RAMP, FREEZE])
def test_a_world_that_a_bake_made_runs_by_the_scale_until_clear(scale, scene):
    floor()
    obj = behave(sphere("Stone", (0, 5, 1), 0.5), "THROW", velocity=(6, 0, -5), on_hit="RIGID_BODY")
    time_scale(scale)
    before = state()
    playbake.bake()
    # The floor is no rigid body, so the stone falls on as it flew.
    frames = np.arange(1, 70)
    seconds = (unscaled(frames) - 1) / 24
    fall = np.column_stack([6 * seconds, 1 - 5 * seconds - G * seconds**2 / 2])
    assert path(obj, frames)[:, ::2] == near(fall, 0.01 + 0.08 * np.abs(fall).max())
    playbake.clear()
    assert (state(), scene.rigidbody_world) == (before, None)


def test_the_users_own_world_keeps_its_speed_and_a_warning_says_so(scene):
    select(floor())
    bpy.ops.rigidbody.object_add(type="PASSIVE")
    behave(sphere("Stone", (0, 0, 2), 0.5), "THROW", on_hit="RIGID_BODY")
    time_scale(0.5)
    (warning,) = playbake.bake().warnings
    assert "runs at another speed than the Time Scale" in warning
    scene.rigidbody_world.time_scale = 0.5
    assert not playbake.bake().warnings


@pytest.mark.parametrize("kind", ["MISSILE", "THROW", "TURRET", "WALKER"])
@pytest.mark.parametrize("scale", [0, FREEZE])
def test_a_named_frame_that_no_time_leads_up_to_is_refused(kind, scale):
    floor()
    more = {
        "THROW": {"launch": "TIME", "hit_frame": 50},
        "TURRET": {"ammo": empty("Bolt"), "hit_frame": 50},
        "WALKER": {"control": "ROUTE", "route": collection("Route", mark("Door", (0, 5, 0), 50))},
    }
    behave(box("Body", (0, 0, 0.5)), kind, target=box("Ship", (0, 9, 1)), **more.get(kind, {"hit_frame": 50}))
    time_scale(scale)
    before = state()
    when = " from frame 37" if scale else ":"
    with pytest.raises(
        playbake.PlaybakeError, match=f"Body is to .* on frame 50, but the Time Scale is 0{when}"
    ):
        playbake.bake()
    assert state() == before


def test_a_mark_is_passed_on_its_frame_whatever_the_scale():
    gate = mark("Gate", (10, 15, 9), 40)
    obj = rocket(target=box("Ship", (0, 60, 5)), hit_frame=90, route=collection("Route", gate))
    behave(obj, ignition=0.1, max_acceleration=1e4)
    time_scale(RAMP)
    assert not playbake.bake().warnings
    assert where(obj, 40) == near((10, 15, 9), 0.01)


def test_a_huge_scale_is_refused_before_any_work(scene):
    person()
    scene.frame_end = 5000
    time_scale(100)
    with pytest.raises(playbake.PlaybakeError, match="lower the Time Scale"):
        playbake.simulate()


def test_keys_that_are_all_1_change_no_baked_key():
    busy_scene()
    playbake.bake()
    before = {obj.name: keys_of(obj) for obj in bpy.data.objects}
    time_scale({1: 1, 30: 1}, "BEZIER")
    playbake.bake()
    assert {obj.name: keys_of(obj) for obj in bpy.data.objects} == before


def test_the_preview_follows_the_scale_and_its_keys(scene):
    wall()
    select(ball(trail_time=0.5, velocity=(10, 0, 5)))
    playbake.bake()

    def hit():
        bpy.context.view_layer.update()
        sketch = forecast().sketches["Ball"]
        return sketch.clock.frame(sketch.events[0].time) - 1

    plain = hit()
    time_scale(0.5)
    assert (hit(), forecast().outdated_bakes) == (near(2 * plain), {"Ball"})
    time_scale({1: 0.25})
    assert hit() == near(4 * plain)
    (streaks,) = forecast().sketches["Ball"].streaks
    assert np.ptp(streaks.segments(70)[..., 0]) == near(5)
    scene.animation_data.action = None
    time_scale(1)
    assert (hit(), forecast().outdated_bakes) == (near(plain), set())


def test_a_nose_that_turns_as_it_leaves_does_not_pop_in_slow_motion():
    obj = rocket(target=box("Ship", (0, 60, 5)), launch_speed=20, frame_start=10)
    obj.parent = drift(empty("Jet"), (0.1, 0, 0))
    time_scale(0.02)
    playbake.bake()
    steps = turns(obj, range(9, 80))
    assert steps.max() < 0.05 * steps.sum()


def test_what_never_happens_once_time_has_stopped_blames_the_scale():
    obj = rocket(target=box("Ship", (0, 60, 5)), flight_time=3)
    time_scale(FREEZE)
    (reason,) = playbake.simulate().reasons
    assert "raise the Time Scale" in reason.text
    behave(obj, count=9, interval=0.5)
    with pytest.raises(playbake.PlaybakeError, match="before time stops: raise the Time Scale"):
        playbake.simulate()


def test_polish_goes_on_while_time_stands_still_and_its_wall_is_noticed():
    box("Roof", (0, 0, 5), (99, 99, 0.2))
    obj = ball(velocity=(10, 0, 5))
    time_scale(FREEZE)
    playbake.bake()
    hanging = where(obj, 60)
    lift(obj, by=8, since=50, until=70)
    (warning,) = playbake.bake().warnings
    assert "Roof" in warning
    assert where(obj, 60) - hanging == near((0, 0, 8))


def test_a_fast_hit_at_a_fiftieth_is_right_to_a_millimeter(random):
    ship = drift(sphere("Ship", (30, 60, 5), 2), random.uniform(-9, 9, 3))
    dart = behave(empty("Dart", (0, 0, 5)), "MISSILE", target=ship, hit_frame=13, on_hit="STICK")
    behave(dart, weave=1, max_acceleration=1e4)
    bpy.ops.playbake.retime(start=11, end=15, speed=0.02)
    assert one(playbake.bake(), "HIT").frame == near(111, 0.01)
    assert gaps(ship, [where(dart, 111)]) == near([0])
