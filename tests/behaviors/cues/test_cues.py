"""When cues fire, and how one behavior hands an object to the next."""

import itertools

import bpy
import numpy as np
import pytest

import playbake
from playbake import PlaybakeError
from support import *


def speeds(obj, frames):
    return np.linalg.norm(np.diff(path(obj, frames), axis=0), axis=1) * 24


def fired(result, name=None):
    return [(event.cue, round(event.frame, 2)) for event in events(result, "CUE", name)]


def pursuer(**settings):
    jet = drift(box("Jet", (0, 90, 5), (3, 3, 1)), (4, 0, 0))
    return rocket(**{"guidance": "PURSUIT", "target": jet, "speed": 25, **settings})


def test_a_flare_draws_a_missile_off():
    missile = pursuer()
    playbake.bake()
    before = path(missile, range(1, 21))
    cue(missile, frame=20, target=box("Flare", (-25, 55, 12)))
    result = playbake.bake()
    assert path(missile, range(1, 21)) == near(before, 1e-5)
    changes = np.diff(path(missile, range(15, 26)), 2, axis=0) * 24**2
    assert np.linalg.norm(changes, axis=1).max() < 101
    assert one(result, "HIT").other == "Flare" and fired(result) == [(0, 20)] and not result.reasons


def test_a_pursuit_eases_into_a_new_speed():
    missile = cue(pursuer(), frame=10, speed=45)
    playbake.bake()
    pace = speeds(missile, range(5, 35))
    assert pace[[0, -1]] == near([25, 45], 0.05) and np.abs(np.diff(pace)).max() * 24 < 60


@pytest.mark.parametrize("kind", ["MISSILE", "THROW", "WALKER", "GRID", "TURRET"])
def test_a_cue_that_changes_nothing_leaves_the_motion_alone(kind):
    floor()
    obj = behave(box("Thing", (0, 0, 0.5)), kind, target=drift(box("Goal", (3, 9, 0.5)), (0.5, 0, 0)))
    playbake.bake()
    before = matrices(obj, range(1, 60))
    cue(obj, frame=7)
    assert fired(playbake.bake()) == [(0, 7)]
    assert matrices(obj, range(1, 60)) == near(before, 1e-5)


def test_a_ball_is_caught_carried_and_thrown_again():
    floor()
    hand = drift(empty("Hand", (10, 0, 2)), (0, 2, 0))
    thrown = behave(sphere("Ball", (0, 0, 2), 0.1), "THROW", launch="TIME", target=hand, hit_frame=30)
    cue(thrown, "RIDE", event="HIT", target=hand)
    cue(thrown, "THROW", 80, target=box("Basket", (0, 20, 1)), hit_frame=120)
    result = playbake.bake()
    assert [(hit.other, hit.frame) for hit in events(result, "HIT")] == [
        ("Hand", near(30)),
        ("Basket", near(120)),
    ]
    assert path(thrown, range(30, 81)) == near(path(hand, range(30, 81)), 2e-3)
    assert np.diff(path(thrown, range(81, 119)), 2, axis=0) * 24**2 == near(
        np.tile([0, 0, -9.81], (36, 1)), 0.02
    )
    assert not result.reasons


def test_an_object_with_no_behavior_is_thrown_with_its_own_velocity():
    crate = cue(drift(box("Crate", (0, 0, 50)), (3, 0, 0)), "THROW", 25)
    result = playbake.bake()
    assert where(crate, 13) == near([1.5, 0, 50]) and where(crate, 49) == near([6, 0, 50 - 4.905])
    assert not result.warnings


def test_a_throw_takes_over_between_frames_on_the_same_parabola():
    stone = cue(ball((0, 0, 100)), frame=10, reaction_time=0.123, lifetime=9)
    playbake.bake()
    assert where(stone, 49) == near([20, 0, 110 - 19.62], 3e-3)


def test_with_none_a_behavior_ends_where_it_is():
    stone = cue(ball((0, 0, 100)), "NONE", 25)
    playbake.bake()
    assert path(stone, [25, 26, 250]) == near(np.tile([10, 0, 105 - 4.905], (3, 1)))


def test_with_none_hand_animation_goes_on_from_there():
    stone = cue(drift(ball((0, 0, 100), inherit_velocity=0), (0, 1, 0)), "NONE", 25)
    playbake.bake()
    assert where(stone, 49) - where(stone, 25) == near([0, 1, 0])


def test_a_ride_follows_a_bone():
    holder = key(rig(), 'pose.bones["Hand"].location', {1: (0, 0, 0), 41: (2, 0, 0)})
    cup = cue(box("Cup", (0, 1, 1)), "RIDE", 21, target=holder, subtarget="Hand")
    playbake.bake()
    assert path(cup, [10, 21, 41]) == near(np.array([[0, 1, 1], [0, 1, 1], [1, 1, 1]]))


@pytest.mark.parametrize("kind", ["MISSILE", "THROW", "WALKER", "GRID", "TURRET"])
def test_any_behavior_is_picked_up_and_stops_with_its_bearer(kind):
    floor()
    bearer = person((9, 0, 0), "Bearer", speed=2, destroy_frame=60, on_destroy="STAY")
    obj = cue(behave(box("Thing", (0, 0, 0.5), 0.9), kind), "RIDE", 10, target=bearer)
    playbake.bake()
    offsets = path(obj, [10, 40, 200]) - path(bearer, [10, 40, 200])
    assert offsets == near(offsets[[0, 0, 0]]) and where(bearer, 200)[1] > 4


def test_a_dog_fetches_a_ball():
    floor()
    master = empty("Master", (0, -3, 0))
    toy = behave(sphere("Ball", (0, 0, 1), 0.1), "THROW", velocity=(6, 6, 4))
    dog = person((-3, 0, 0), "Dog", control="TARGET", target=toy, speed=4, turn_rate=9, personal_space=1)
    cue(toy, "RIDE", when="NEAR", source=dog, distance=0.8, target=dog)
    cue(dog, event="ARRIVE", target=master)
    result = playbake.bake()
    assert [event.other for event in events(result, "ARRIVE")] == ["Ball", "Master"] and not result.warnings
    assert np.linalg.norm(where(toy, 250) - where(master, 250)) < 1.4


@pytest.mark.parametrize("then", [None, "THROW", "NONE"])
@pytest.mark.parametrize(
    ("kind", "event", "settings"),
    [
        ("WALKER", "ARRIVE", {"control": "TARGET"}),
        ("WALKER", "ARRIVE", {"control": "TARGET", "personal_space": 1}),
        ("WALKER", "LAND", {"jump": True}),
        ("GRID", "ARRIVE", {"moves": "R2"}),
        ("GRID", "ARRIVE", {"control": "CHASE", "pause": 0}),
        ("TURRET", "SPOT", {"range": 4}),
        ("TURRET", "FIRE", {"range": 4}),
    ],
)
def test_an_objects_own_event_stays_when_it_sets_off_a_cue(kind, event, settings, then):
    floor()
    goal = key(empty("Goal"), "location", {1: (0, 9, 0.5), 30: (0, 3, 0.5)})
    obj = behave(box("Thing", (0, 0, 0.5), 0.9), kind, target=goal, **settings)
    (expected, *_) = events(playbake.simulate(), event)
    cue(obj, then, event=event, target=empty("Other", (20, -20, 0)))
    result = playbake.simulate()
    assert events(result, event, "Thing")[0].frame == near(expected.frame)
    assert fired(result) == [(0, round(expected.frame, 2))]


def test_near_fires_as_the_distance_is_crossed():
    bird = drift(box("Bird", (-20, 3, 0)), (10, 0, 0))
    cue(box("Bush"), "KEEP", when="NEAR", source=bird, distance=5, reaction_time=0.5)
    assert fired(playbake.simulate()) == [(0, 51.4)]


def test_cues_listen_in_order_and_each_event_fires_one():
    floor()
    stone = ball(bounces=3, restitution=0.8)
    cue(stone, "KEEP", 40)
    for _ in range(2):
        cue(stone, "KEEP", event="BOUNCE")
    result = playbake.simulate()
    early, *later = frames_of(result, "BOUNCE")
    assert early < 40 and frames_of(result, "CUE") == near([40, *later])


def test_any_time_skips_the_cues_above():
    floor()
    stone = cue(cue(ball(), "KEEP", 100), "KEEP", event="HIT", use_any_time=True)
    result = playbake.simulate()
    assert fired(result) == [(1, round(one(result, "HIT").frame, 2))]
    assert result.warnings == [f"Cue 1 of {stone.name} never fires: cue 2 has Any Time, and fires first"]


def test_a_hit_on_a_part_strikes_the_whole():
    tower = box("Tower", (0, 20, 2))
    box("Flag", (0, 0, 3), parent=tower)
    cue(tower, "THROW", event="STRUCK")
    rocket(target=bpy.data.objects["Flag"], hit_frame=31)
    result = playbake.bake()
    assert fired(result) == [(0, 31)] and where(tower, 55) == near([0, 20, 2 - 4.905])


def test_a_chain_of_cues_in_one_instant_ends():
    floor()
    stone = ball()
    for _ in range(20):
        cue(stone, "THROW", event="HIT", velocity=(0, 0, -1))
    assert len(fired(playbake.simulate())) >= 1


def test_what_aims_at_an_object_sees_its_cues():
    floor()
    runner = person((0, 30, 0), speed=3)
    cue(runner, frame=20, steer=1, speed=6)
    rocket(target=runner, hit_frame=90)
    result = playbake.bake()
    assert (one(result, "HIT").other, one(result, "HIT").frame) == ("Person", near(90))


def test_an_arrow_stays_in_a_walker_who_runs_from_it():
    floor()
    victim = cue(person((0, 10, 0), speed=1), event="STRUCK", speed=6)
    arrow = behave(
        box("Arrow", (8, 10, 1), (0.05, 0.5, 0.05)), "THROW", launch="TIME", target=victim, hit_frame=25
    )
    playbake.bake()
    assert speeds(victim, [10, 11, 40, 41])[::2] == near([1, 6])
    assert where(arrow, 90) - where(victim, 90) == near(where(arrow, 26) - where(victim, 26))


def test_a_walker_flees_from_the_missile_that_homes_on_him():
    floor()
    prey = person((0, 40, 0), throttle=0, turn_rate=9)
    missile = rocket(guidance="PURSUIT", target=prey)
    cue(prey, when="NEAR", source=missile, distance=25, control="FLEE", target=missile, flee_distance=40)
    result = playbake.bake()
    hit = one(result, "HIT")
    assert hit.other == "Person" and where(prey, hit.frame)[1] > 44
    assert np.linalg.norm(hit.point - where(prey, hit.frame)) < 2


def test_a_walker_stands_on_a_crate_that_a_cue_moves():
    floor(z=-50)
    crate = cue(box("Crate", (0, 0, -0.5), (4, 4, 1)), "MISSILE", 10, launch_speed=1, lifetime=60)
    rider = person(throttle=0)
    crate.playbake.ignore = collection("Riders", rider)
    playbake.bake([rider])
    assert where(rider, 58) == near([0, 2, 0], 0.01)


_SETUPS = {
    "NONE": {},
    "MISSILE": {"guidance": "PURSUIT", "speed": 4, "lifetime": 60},
    "THROW": {"velocity": (1, 2, 6)},
    "TURRET": {"range": 100, "fov": 6.28},
    "WALKER": {"steer": 0.3, "speed": 3},
    "GRID": {"moves": "R9 U9", "move_time": 0.3},
    "RIDE": {},
    "FALL": {},
}


@pytest.mark.parametrize("crowded", [False, True])
@pytest.mark.parametrize(("first", "second"), [*itertools.product(list(_SETUPS)[:6], _SETUPS)])
def test_any_behavior_hands_over_to_any_other_and_back_with_no_jump(first, second, crowded):
    floor()
    bpy.context.scene.frame_end = 70
    goal = drift(empty("Goal", (30, 25, 3)), (0, 1, 0))
    obj = behave(box("Thing", (0, 0, 0.6)), first, target=goal, **_SETUPS[first])
    lamp = box("Lamp", (0, 0, 1), parent=obj)
    obj.playbake.walker.personal_space = crowded
    person((9, -9, 0), "Bystander", personal_space=1)
    before = state()
    cue(obj, second, 14, reaction_time=0.01, **_SETUPS[second])
    cue(obj, first, 40, reaction_time=0.02, **_SETUPS[first])
    result = playbake.bake()
    frames = np.arange(1, 70, 0.5)
    places = path(obj, frames)
    assert len(fired(result)) == 2 or is_gone(obj, 45)
    assert np.linalg.norm(np.diff(places, axis=0), axis=1).max() * 48 < 13 and places[:, 2].min() > 0.49
    assert is_gone(obj, 69) or turns(obj, frames).max() < 50
    if track := result.tracks.get(obj.name):
        assert track.locations == near(path(obj, track.frames), 2e-3)
    assert is_gone(obj, 69) or np.linalg.norm(where(lamp, 69) - where(obj, 69)) == near(1)
    keys = keys_of(obj)
    playbake.bake()
    assert keys_of(obj) == keys
    playbake.clear()
    assert state() == before


def test_wheels_go_along_with_a_car_that_is_thrown_and_drives_on():
    floor()
    car = behave(box("Car", (0, 0, 0.7), (1.6, 3, 0.6)), "WALKER", speed=8, tilt=1)
    wheels = [box("Wheel", (x, y, -0.35), (0.2, 0.7, 0.7), parent=car) for x in (-0.9, 0.9) for y in (-1, 1)]
    car.playbake.walker.wheels = collection("Wheels", *wheels)
    cue(car, "THROW", 20, velocity=(0, 0, 6), spin=(0, 0, 1))
    cue(car, "WALKER", event="HIT")
    playbake.bake()
    for frame in range(15, 70):
        local = matrix(car, frame).inverted() @ matrix(wheels[0], frame).translation
        assert local[:] == near((-0.9, -1, -0.35), 0.03)
    walked = next(curve for curve in curves(car) if "distance_walked" in curve.data_path)
    assert np.diff([walked.evaluate(frame) for frame in range(1, 90)]).min() >= 0


@pytest.mark.parametrize(
    ("change", "last"), [({"smoothing": 0.4}, 1), ({"tilt": 0.5}, 0.5), ({"tilt": 0}, 0)]
)
def test_a_car_on_a_slope_takes_on_a_new_tilt_or_smoothing_without_a_jolt(change, last):
    mesh("Slope", [(-9, -20, -5), (9, -20, -5), (9, 60, 15), (-9, 60, 15)], [(0, 1, 2, 3)])
    car = behave(box("Car", (0, 0, 0.3), (1.6, 3, 0.6)), "WALKER", speed=4, tilt=1)
    cue(car, frame=120, **change)
    playbake.bake()
    grades = np.array([np.tan(matrix(car, frame).to_euler().x) for frame in range(100, 140)])
    assert grades[[0, -1]] == near((0.25, 0.25 * last), 1e-3)
    assert -0.25 / 5 < np.diff(grades).min() <= np.diff(grades).max() < 1e-4


def test_a_route_goes_on_from_its_mark_at_a_new_speed():
    floor()
    route = collection("Route", *(empty(f"Mark {n}", (0, 5 * n, 0)) for n in (1, 2, 3)))
    cue(person(control="ROUTE", route=route, speed=2), frame=80, speed=5)
    result = playbake.simulate()
    assert [event.other for event in events(result, "ARRIVE")] == ["Mark 1", "Mark 2", "Mark 3"]


def test_a_walker_in_a_crowd_keeps_its_pace_as_it_takes_over():
    floor()
    person((20, 0, 0), "Other", personal_space=1)
    walker = drift(person(personal_space=1, speed=3), (0, 3, 0))
    walker.playbake.kind = "NONE"
    cue(walker, "WALKER", 10)
    playbake.bake()
    assert speeds(walker, range(5, 20)) == near(np.full(14, 3), 1e-3)


def test_a_grid_mover_ends_its_step_and_then_takes_its_cue():
    mover = behave(box("Mover"), "GRID", moves="R9", move_time=0.5)
    cue(mover, frame=18, moves="U2")
    cue(mover, event="ARRIVE", moves="L1", reaction_time=1)
    playbake.bake()
    assert path(mover, [25, 49, 73, 85]) == near(np.array([[2, 0, 0], [2, 2, 0], [2, 2, 0], [1, 2, 0]]))


def test_a_turret_changes_its_target_and_its_ammo():
    first, second = box("First", (-5, 12, 0)), box("Second", (5, 12, 0))
    red, blue = (rocket(name, (0, -50, 0), guidance="PURSUIT", speed=60) for name in ("Red", "Blue"))
    gun = behave(box("Gun"), "TURRET", target=first, ammo=red, fov=3, fire_rate=1)
    cue(gun, frame=100, target=second, ammo=blue)
    result = playbake.bake()
    hits = [
        (hit.frame > 100 + 12, hit.other, bpy.data.objects[hit.object].data == blue.data)
        for hit in events(result, "HIT")
    ]
    assert set(hits) == {(False, "First", False), (True, "Second", True)}
    assert np.diff(frames_of(result, "FIRE")) == near(np.full(10, 24))
    assert turns(gun, range(90, 130)).max() < 10


def test_a_walker_stops_and_aims_from_where_it_has_got_to():
    floor()
    hunter = cue(person(speed=2), "TURRET", 49, target=box("Deer", (10, 4, 1)), fov=6.28)
    playbake.bake()
    assert where(hunter, 200) == near([0, 4, 0]) and axis(hunter, 200) == near([1, 0, 0])


def test_each_shot_of_a_salvo_takes_the_cues_of_its_model():
    floor()
    model = ball(count=4, interval=0.5, spread=0.5, on_hit="VANISH")
    cue(model, "MISSILE", event="HIT", target=box("Kite", (0, 0, 30)), flight_time=1.5)
    result = playbake.bake()
    for number in range(1, 5):
        ground, kite = events(result, "HIT", f"Ball Shot {number:03}")
        assert (ground.other, kite.other, kite.frame - ground.frame) == ("Floor", "Kite", near(36, 0.01))
        assert where(bpy.data.objects[kite.object], kite.frame)[2] > 28
    assert not result.reasons


def test_a_salvos_model_as_source_stands_for_its_shots():
    floor()
    model = ball(count=5, interval=0.3, spread=1.5)
    hits = events(playbake.simulate(), "HIT")
    cue(empty("Witness", hits[3].point), "KEEP", event="HIT", source=model, distance=0.01)
    assert one(playbake.simulate(), "CUE").other == hits[3].object


def test_a_constraint_lets_go_as_a_cue_takes_over():
    guide = key(drift(empty("Guide", (0, 0, 90)), (0, 10, 0)), "rotation_euler", {1: (0, 0, 0.5)})
    jet = box("Jet", (7, 7, 7))
    jet.constraints.new("COPY_TRANSFORMS").target = guide
    before = state()
    result = playbake.bake([cue(jet, "THROW", 25)])
    assert path(jet, [24, 25, 49]) == near(np.array([[0, 230 / 24, 90], [0, 10, 90], [0, 20, 90 - 4.905]]))
    assert axis(jet, 49) == near(axis(guide, 49)) and not result.warnings
    playbake.clear()
    assert state() == before and where(jet, 49) == near([0, 20, 90])


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"kind": "KEEP", "frame": 300}, "the scene ends before it, on frame 250"),
        ({"event": "LAND"}, "Ball does not land while it listens"),
        ({"kind": "MISSILE", "frame": 200}, "its object is gone or left to physics by frame 30"),
        ({"when": "NEAR", "source": "Post", "distance": 1}, "Post is too far away; raise Distance to 7.0 m"),
    ],
)
def test_a_cue_that_never_fires_says_why(settings, words):
    floor()
    post = empty("Post", (-7, 0, 1.5))
    stone = cue(
        ball(on_hit="VANISH"),
        **{name: post if value == "Post" else value for name, value in settings.items()},
    )
    cue(stone, "KEEP", 400)
    first, second = playbake.simulate().warnings
    assert first.startswith("Cue 1 of Ball never fires: ") and words in first and "waits for cue 1" in second


def test_a_reason_names_its_cue_and_its_value_mends_it():
    missile = cue(pursuer(), frame=10, guidance="TIMED", flight_time=0.6)
    reason = playbake.simulate().reasons[0]
    assert reason.cue == 0 and reason.text.startswith("Rocket after cue 1 cannot arrive on time")
    bpy.ops.playbake.apply_value(
        object=reason.object, setting=reason.setting, value=reason.value, cue=reason.cue
    )
    assert not playbake.simulate().reasons and missile.playbake.missile.max_acceleration == 100


def test_a_hit_frame_that_has_passed_gives_way_to_the_flight_time():
    floor()
    cue(ball(), "THROW", event="HIT", launch="TIME", target=box("Bin", (0, 9, 1)), hit_frame=10)
    result = playbake.simulate()
    first, second = frames_of(result, "HIT")
    assert second - first == near(48, 0.01) and "too late for its Hit Frame" in result.warnings[0]


def unlinked(name):
    return bpy.data.objects.new(name, None)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (
            lambda a, b: cue(a, when="NEAR", distance=2),
            "cue 1, which waits for something to come near, but has no Source",
        ),
        (lambda a, b: cue(a, when="NEAR", source=b), "its Distance is 0"),
        (lambda a, b: cue(a, event="HIT", source=unlinked("Lost")), "Lost, which is not in this scene"),
        (lambda a, b: cue(cue(a, frame=50), frame=20), "cue 1 on frame 50 and then cue 2 on frame 20"),
        (lambda a, b: cue(behave(a, frame_start=30), frame=20), "cue 1 on frame 20, but starts on frame 30"),
        (lambda a, b: cue(a, "RIDE"), "A after cue 1 is to ride, but has no Target"),
        (lambda a, b: cue(a, "MISSILE", 50, hit_frame=40), "A after cue 1 is to hit on frame 40"),
        (lambda a, b: cue(behave(a, "MISSILE", count=3), "WALKER"), "which a shot cannot be"),
        (
            lambda a, b: (cue(a, "THROW", event="HIT", source=b), cue(b, "THROW", event="HIT", source=a)),
            "Cue 1 of A and cue 1 of B wait for each other",
        ),
        (lambda a, b: cue(a, "THROW", event="HIT"), "Cue 1 of A waits for itself"),
        (
            lambda a, b: (cue(a, "MISSILE", 5, target=b), cue(b, "MISSILE", 9, target=a)),
            "A and B each need the other's future",
        ),
        (lambda a, b: (cue(a, "RIDE", 5, target=b), cue(b, "RIDE", 9, target=a)), "A and B each need"),
        (lambda a, b: [a.playbake.cues.add() for _ in range(101)], "101 cues, and the limit is 100"),
    ],
)
def test_bad_cues_are_refused_and_nothing_changes(spoil, words):
    floor()
    spoil(person(name="A"), person((5, 0, 0), "B"))
    before = state()
    with pytest.raises(PlaybakeError, match=words):
        playbake.bake()
    assert state() == before


@pytest.mark.parametrize("frame", [0, 25])
def test_a_missile_that_changes_its_target_leaves_the_marks_that_it_has_passed(frame):
    route = collection("Route", mark("Mark 1", (6, 10, 5), frame), mark("Mark 2", (-6, 40, 5), 70))
    missile = rocket(target=box("Ship", (0, 60, 5)), route=route, hit_frame=90, max_acceleration=900)
    for later in 45, 55:
        cue(missile, frame=later, target=box("Flare", (later / 5, 60, 5)))
    assert one(playbake.bake(), "HIT").frame == near(90, 0.01)
    assert where(missile, 70) == near([-6, 40, 5]) and (np.diff(path(missile, range(1, 90))[:, 1]) > 0).all()


def test_a_shot_that_leaves_after_its_cue_is_launched_all_the_same():
    model = pursuer(count=3, interval=0.5)
    cue(model, frame=5, target=box("Flare", (9, 60, 5)))
    track = playbake.simulate().tracks["Rocket Shot 003"]
    assert np.linalg.norm(track.locations[2] - track.locations[1]) * 24 == near(25, 0.1)


def test_a_copy_of_a_throw_that_is_over_throws_again():
    hand = drift(empty("Hand", (0, 0, 1)), (1, 0, 0))
    toy = ball((0, -3, 1), launch="TIME", flight_time=1, target=hand)
    for frame in 13, 40, 80:
        cue(toy, frame=frame)
    assert frames_of(playbake.simulate(), "HIT") == near([25, 64, 104], 0.01)
