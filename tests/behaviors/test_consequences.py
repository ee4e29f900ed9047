from random import Random

import bpy
import numpy as np

import playbake
from support import *


def gunner(name, at, target=None, **settings):
    bolt = bpy.data.objects.get("Bolt") or empty("Bolt")
    return behave(
        box(name, at), "TURRET", **({"target": target, "fov": 7, "aim_rate": 30, "ammo": bolt} | settings)
    )


def mover(name, x, y=0, **settings):
    return behave(box(name, (x, y, 0.4), 0.8), "GRID", **settings)


def mortal(obj, health):
    obj.playbake.health = health
    return obj


def test_a_duel():
    quick = gunner("Quick", (0, 0, 0), fire_rate=3, health=5)
    slow = gunner("Slow", (0, 10, 0), quick, fire_rate=2, health=5)
    slow.rotation_euler.z, quick.playbake.target = np.pi, slow
    before = state()
    result = playbake.bake([quick])
    death = one(result, "DESTROY")
    assert (death.object, death.other, death.frame) == (
        "Slow",
        "Quick Shot 005",
        near(1 + 24 * (4 / 3 + 9 / 20), 0.01),
    )
    assert frames_of(result, "FIRE").max() < death.frame
    assert one(result, "LOSE", "Quick").reason == "destroyed"
    assert (is_gone(slow, 45), is_gone(slow, 43), is_gone(quick, 250)) == (True, False, False)
    playbake.clear([quick])
    assert state() == before


def test_a_turret_moves_on_to_its_next_target():
    crates = [mortal(box(f"Crate {n}", (n * 3, 5 + n, 0)), 2) for n in range(3)]
    gun = gunner("Gun", (0, 0, 0), target_collection=collection("Crates", *crates))
    before = state()
    assert [event.object for event in events(playbake.bake([gun]), "DESTROY")] == [
        "Crate 0",
        "Crate 1",
        "Crate 2",
    ]
    assert all(is_gone(crate, 250) for crate in crates)
    crates[1].name = "Renamed"
    playbake.clear([gun])
    crates[1].name = "Crate 1"
    assert state() == before


def test_a_broken_wall_opens_a_line_of_sight_and_a_path():
    barrier = mortal(box("Wall", (0, 5, 0), (4, 0.2, 4)), 3)
    behave(empty("Breaker", (1, -15, 0)), "MISSILE", target=barrier, damage=3)
    behave(empty("Second", (0, -15, 1)), "MISSILE", target=empty("Beyond", (0, 20, 1)), frame_start=40)
    gunner("Gun", (0, 0, -1), empty("Mark", (0, 10, 0)), ammo=None)
    result = playbake.bake()
    assert (one(result, "DESTROY").frame, one(result, "SPOT").frame) == (49, near(49, 0.48))
    assert one(result, "HIT", "Second").other == "Beyond"


def test_baking_again_restores_what_is_no_longer_destroyed():
    crate = mortal(box("Crate", (0, 20, 0)), 1)
    rocket = behave(empty("Missile"), "MISSILE", target=crate)
    playbake.bake([rocket])
    assert is_gone(crate, 60)
    behave(rocket, damage=0.5)
    playbake.bake([rocket])
    assert not (is_gone(crate, 60) or crate.animation_data)


def test_point_defense():
    gun = gunner("Gun", (0, 0, 0), range=25, health=1)
    rocket = behave(
        box("Missile", (0, 60, 20), (0.4, 2, 0.4)), "MISSILE", target=gun, flight_time=5, health=1
    )
    gun.playbake.target = rocket
    result = playbake.bake()
    death = one(result, "DESTROY")
    assert (death.object, events(result, "HIT", "Missile")) == ("Missile", [])
    assert is_gone(rocket, death.frame + 1.5)
    assert where(rocket, 200) == near(where(rocket, death.frame))
    behave(gun, fire_rate=0)
    assert (one(playbake.bake(), "DESTROY").object, is_gone(gun, 122)) == ("Gun", True)


def test_a_shot_whose_target_is_gone_flies_on():
    gunner("Gun", (0, 0, 0), mortal(box("Crate", (0, 14, 0)), 1), fire_rate=2)
    result = playbake.simulate()
    assert "gone" in one(result, "MISS").reason
    assert result.tracks["Gun Shot 002"].locations[-1] == near((0, 100.5, 0), 0.01)


def test_bounces_deal_no_damage_and_a_part_passes_it_on():
    tower = mortal(empty("Tower"), 1.5)
    floor("Roof", parent=tower)
    ball(bounces=3)
    assert not events(playbake.simulate(), "DESTROY")
    ball((0, 5, 20), "Second")
    assert one(playbake.simulate(), "DESTROY").object == "Tower"


def test_an_arrow_goes_with_what_it_sticks_in():
    crate = mortal(box("Crate", (0, 20, 0)), 2)
    arrow = behave(empty("Arrow"), "MISSILE", target=crate, on_hit="STICK")
    behave(empty("Missile"), "MISSILE", target=crate, hit_frame=80)
    playbake.bake()
    assert (is_gone(arrow, 80), is_gone(arrow, 81)) == (False, True)


def test_a_mover_breaks_a_wall():
    obj = mover("Mover", 0, moves="R4")
    barrier = mortal(box("Wall", (1, 0, 0.5)), 2)
    assert one(playbake.bake(), "DESTROY").frame == near(3.4)
    assert (where(obj, 99)[0], is_gone(barrier, 5)) == (near(2), True)


def test_a_chaser_breaks_through_when_there_is_no_other_way():
    box("Road", (3, 0, -0.5), (9, 1, 1))
    mortal(box("Gate", (3, 0, 0.5)), 3)
    mover("Mover", 0, control="CHASE", target=empty("Goal", (6, 0, 0)))
    assert one(playbake.simulate(), "ARRIVE").frame == near(1 + 2.4 * 8)


def test_a_queue_at_a_gate_hurts_nobody():
    box("Road", (3, 0, -0.5), (13, 1, 1))
    goal = empty("Goal", (6, 0, 0))
    for n in range(3):
        mover(f"M{n}", -n, control="CHASE", target=goal, health=1)
    result = playbake.simulate()
    assert events(result, "BLOCKED")
    assert not events(result, "DESTROY")
    assert [track.locations[-1, 0] for track in result.tracks.values()] == near([5, 4, 3], 0.21)


def test_attacks_its_target_each_turn():
    prey = mover("Prey", 4, moves="", health=3)
    mover("Hunter", 0, control="CHASE", target=prey, on_arrive="ATTACK")
    result = playbake.simulate()
    assert (one(result, "DESTROY").frame, len(events(result, "BLOCKED"))) == (near(1 + 2.4 * 5), 3)


def test_two_that_strike_at_once_both_fall():
    a, b = (mover(name, x, control="CHASE", on_arrive="ATTACK", health=2) for name, x in (("A", 0), ("B", 1)))
    a.playbake.target, b.playbake.target = b, a
    assert len(events(playbake.simulate(), "DESTROY")) == 2


def battle(order):
    bpy.ops.wm.read_homefile(use_empty=True)
    floor(size=21)
    creeps, goal = collection("Creeps"), empty("Goal", (8, 0, 0))

    def creep(n):
        creeps.objects.link(
            mover(
                f"Creep {n}",
                -8,
                n - 2,
                control="CHASE",
                target=goal,
                health=2,
                move_time=0.3,
                on_arrive="VANISH",
            )
        )

    makers = [lambda n=n: creep(n) for n in range(5)]
    makers += [
        lambda y=y: gunner(f"Gun {y}", (0, y, 1.5), target_collection=creeps, range=7) for y in (-4, 4)
    ]
    makers.append(lambda: mortal(box("Wall", (2, 0, 0.5), (1, 5, 1)), 2))
    Random(order).shuffle(makers)
    for make in makers:
        make()
    actors = [obj for obj in bpy.data.objects if obj.playbake.kind != "NONE"]
    Random(order).shuffle(actors)
    return [(e.kind, e.frame, e.object, e.other) for e in playbake.simulate(actors).events]


def test_the_outcome_does_not_depend_on_the_order_of_making_or_selecting():
    first = battle(0)
    assert sum(kind == "DESTROY" for kind, *_ in first) >= 3
    assert battle(1) == first == battle(2)


def test_effects_sounds_and_markers_come_with_the_bake_and_go_with_clear(scene, boom):
    scene.playbake.use_markers = True
    scene.timeline_markers.new("Mine", frame=24)
    bpy.ops.object.speaker_add()
    mine = bpy.context.object
    thrown = ball(effect=collection("Sparks", box("Spark", (5, 0, 2), 3)), effect_time=0.5, sound=boom)
    wall()
    before = state()
    for _ in range(2):
        assert not playbake.bake().warnings
    effect, speaker = sorted(bpy.data.collections["Ball Effects"].objects, key=lambda obj: obj.name)
    assert effect.instance_collection.name == "Sparks"
    assert (where(effect, 24), axis(effect, 24, (0, 0, 1))) == (near((10, 0, 1.823)), near((-1, 0, 0)))
    assert [is_gone(effect, frame) for frame in (23, 24, 35, 36)] == [True, False, False, True]
    assert (speaker.data.sound, speaker.animation_data.nla_tracks[0].strips[0].frame_start) == (
        boom,
        near(23.8, 0.01),
    )
    assert sorted((marker.name, marker.frame) for marker in scene.timeline_markers) == [
        ("Ball hits Wall", 24),
        ("Mine", 24),
    ]
    assert (bpy.context.object, bpy.context.selected_objects) == (mine, [mine])
    playbake.clear([thrown])
    assert state() == before


def test_a_turret_marks_each_shot_along_its_aim_and_its_ammo_each_hit(scene):
    scene.frame_end = 24
    gunner("Gun", (0, 0, 0), box("Crate", (0, 4, 0)), effect=collection("Flash"))
    bpy.data.objects["Bolt"].playbake.effect = collection("Burst")
    playbake.bake()
    effects = sorted(bpy.data.collections["Gun Effects"].objects, key=lambda obj: obj.name)
    assert [effect.instance_collection.name for effect in effects] == ["Flash", "Burst"] * 2
    assert (where(effects[0], 1), axis(effects[0], 1, (0, 0, 1))) == (near((0, 0.5, 0)), near((0, 1, 0)))


def test_a_missing_sound_file_is_a_warning(boom):
    boom.filepath = "//gone.wav"
    ball(sound=boom)
    wall()
    (warning,) = playbake.bake().warnings
    assert "gone.wav" in warning


@pytest.mark.parametrize("is_skinned", [False, True])
def test_an_arrow_stays_in_a_body_that_falls_and_lies_there(is_skinned, scene):
    scene.frame_end = 70
    floor()
    victim = strider(speed=1, health=1)
    own, victim.animation_data.action = victim.animation_data.action, None
    key(victim, 'pose.bones["Hand"].location', {1: (0, 0, 0), 13: (0, 2, -0.5)})
    behave(victim, death_clip=victim.animation_data.action), play(victim, own)
    if is_skinned:
        body = skin(victim, [("Hand", (0, 0, 1), (1, 1, 1))])
    else:
        body = box("Body", parent=victim, parent_type="BONE", parent_bone="Hand")
    arrow = behave(
        empty("Arrow", (9, 0, 1)), "THROW", launch="TIME", hit_frame=20, target=victim, on_hit="STICK"
    )
    one(playbake.bake(), "DESTROY")

    def from_corner(frame):
        tip = where(arrow, frame)
        played = body.evaluated_get(bpy.context.evaluated_depsgraph_get())
        return tip - played.matrix_world @ played.data.vertices[0].co

    assert [from_corner(frame) for frame in (25, 40, 70)] == [near(from_corner(20), 5e-3)] * 3
    assert not is_gone(arrow, 70) and np.linalg.norm(where(arrow, 70) - where(arrow, 20)) > 1


def test_a_fight_far_away_does_not_change_a_walker_who_chases_a_late_throw(scene):
    scene.frame_end = 120
    floor()
    thrown = ball((-6, 0, 1.5), velocity=(14, 0, 2), frame_start=60, on_hit="STICK")
    person(name="Dog", control="TARGET", target=thrown, speed=4)
    alone = playbake.simulate().tracks
    behave(box("Gun", (80, 0, 0.5)), "TURRET", target=behave(box("Crate", (80, 5, 0.5)), health=9))
    for name, track in alone.items():
        assert playbake.simulate().tracks[name].locations == near(track.locations)
