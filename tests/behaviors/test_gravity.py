"""The scene's gravity, when it is animated."""

import bpy
import numpy as np
import pytest

import playbake
from support import *


def stepped(position, velocity, frames, drag=0.0, parts=16):
    """Places on some frames from 1 on, by small steps through the gravity that Blender plays."""
    scene, step, found = bpy.context.scene, 1 / 24 / parts, []
    position, velocity = np.array(position, float), np.array(velocity, float)
    for frame in frames:
        found.append(position)
        for part in range(parts):
            go(frame + (part + 0.5) / parts)
            pull = np.array(scene.gravity) * scene.use_gravity
            half = velocity + (pull - drag * velocity) * step / 2
            position, velocity = position + half * step, velocity + (pull - drag * half) * step
    return np.array(found)


def driven(scene):
    scene.driver_add("gravity", 2).driver.expression = "-10 + frame / 4"


def in_nla(scene):
    data = key(scene, "gravity", {1: (0, 0, -G), 20: (3, 0, 2)}).animation_data
    strip = data.nla_tracks.new().strips.new("Gravity", 10, data.action)
    data.action, strip.extrapolation = None, "HOLD"


CHANGES = {
    "step": lambda scene: key(scene, "gravity", {1: (0, 0, -G), 13: (0, 0, 0)}, "CONSTANT"),
    "curve": lambda scene: key(scene, "gravity", {5: (0, 0, -G), 30: (4, 0, 3)}, "BEZIER"),
    "switch": lambda scene: key(scene, "use_gravity", {1: False, 20: True}, "CONSTANT"),
    "driver": driven,
    "nla": in_nla,
}


@pytest.mark.parametrize("drag", [0, 0.7])
@pytest.mark.parametrize("how", CHANGES)
def test_a_throw_falls_as_blender_plays_the_gravity(how, drag, scene):
    scene.frame_end = 40
    CHANGES[how](scene)
    thrown, frames = ball(drag=drag), range(1, 41)
    go(33)
    assert not playbake.bake().warnings and scene.frame_current == 33
    assert path(thrown, frames) == near(stepped((0, 0, 1.5), (10, 0, 5), frames, drag), 2e-3)


def test_random_gravity_leaves_a_timed_throw_on_time(random, scene):
    scene.frame_end = 60
    pulls = {int(frame): random.uniform(-9, 9, 3) for frame in random.choice(60, 4, replace=False)}
    key(scene, "gravity", pulls, random.choice(["CONSTANT", "LINEAR"]))
    ball(
        launch="TIME", hit_frame=50, target=box("Crate", random.uniform(8, 20, 3)), drag=random.choice([0, 1])
    )
    assert one(playbake.simulate(), "HIT").frame == near(50, 0.01)


@pytest.mark.parametrize("launch", ["APEX", "SPEED"])
def test_an_aimed_throw_allows_for_what_gravity_will_be(launch, scene):
    key(scene, "gravity", {1: (0, 0, -G), 12: (0, 1, -4)}, "CONSTANT")
    ball((0, 0, 0), launch=launch, apex=5, speed=14, target=empty("Mark", (16, 0, 0)))
    result = playbake.simulate()
    assert one(result, "HIT").other == "Mark"
    assert launch == "SPEED" or result.tracks["Ball"].locations[:, 2].max() == near(5, 0.02)


def test_a_missile_drops_by_it_until_it_lights(scene):
    CHANGES["step"](scene)
    missile = rocket(target=empty("Mark", (0, 90, 0)), ignition=1, eject_velocity=(0, 0, 0), hit_frame=90)
    playbake.bake()
    assert path(missile, range(1, 25)) == near(stepped((0, 0, 5), (0, 0, 0), range(1, 25)))


def test_a_ball_at_rest_rolls_off_when_gravity_tilts(scene):
    key(scene, "gravity", {1: (0, 0, -G), 49: (3, 0, -G)}, "CONSTANT")
    floor()
    thrown = ball((0, 0, 0.5), velocity=(0, 0, 0), on_hit="ROLL", rolling_resistance=0)
    playbake.bake()
    assert path(thrown, (48, 73))[:, 0] == near((0, 5 / 7 * 3 / 2), 0.06)


def test_a_walker_jumps_by_the_gravity_of_the_moment(scene):
    key(scene, "gravity", {1: (0, 0, -G), 49: (0, 0, -2)}, "CONSTANT")
    floor()
    key(
        person(jump_height=1),
        "playbake.walker.jump",
        {1: False, 5: True, 6: False, 60: True, 61: False},
        "CONSTANT",
    )
    aloft = (frames_of(playbake.simulate(), "LAND") - (5, 60)) / 24
    assert aloft == near([2 * (2 / G) ** 0.5, 2], 0.05)


def test_a_walker_falls_to_the_ceiling_and_walks_on_there(scene):
    key(scene, "gravity", {1: (0, 0, -G), 25: (0, 0, G)}, "CONSTANT")
    floor(), floor("Ceiling", 5)
    walker = person(speed=2)
    assert one(playbake.bake(), "LAND").other == "Ceiling"
    assert (where(walker, 97), axis(walker, 97, (0, 0, 1))) == (near((0, 8, 5), 0.05), near((0, 0, -1), 0.01))


def test_a_walker_keeps_its_feet_as_gravity_leans(scene):
    key(scene, "gravity", {1: (0, 0, -G), 49: (3, 0, -G)})
    floor()
    walker = person(speed=2)
    assert not playbake.bake().warnings
    assert degrees_between(axis(walker, 99, (0, 0, 1)), (-3, 0, G)) < 1 and abs(where(walker, 99)[2]) < 0.15
