"""What any law can rely on: its outputs are keyed, its capabilities are honored, and its work can pause."""

from dataclasses import replace
from itertools import islice

import bpy
import numpy as np
import pytest

import playbake
from playbake.baking import baking
from playbake.behaviors import BEHAVIORS
from playbake.motion.core.actor import Law, Outcome
from playbake.motion.core.output import Output
from playbake.motion.node import Bone
from playbake.motion.run.runner import Runner
from playbake.motion.work import finish
from playbake.preparation import prepare
from playbake.scene.read.reader import Reader
from playbake.simulation import index_scene
from playbake.ui import preview
from support import *

FRAMES = np.arange(1.0, 50)
SECONDS = (FRAMES[:, None] - 1) / 24


@pytest.fixture
def invent(monkeypatch):
    """Gives grid movers a made-up law, which rises at 1 m/s for two seconds and has some more outputs."""

    def install(more=None, **capabilities):
        def run(actors, view, _round):
            yield None
            return [Outcome(actor, {actor.name: rising(actor, view)} | (more or {})) for actor in actors]

        def rising(actor, view):
            start = actor.start_pose(view)[0][:, 3]
            return Output.pose(FRAMES, start + SECONDS * (0, 0, 1), np.tile([1.0, 0, 0, 0], (len(FRAMES), 1)))

        law = Law(run, **capabilities)
        monkeypatch.setitem(BEHAVIORS, "GRID", replace(BEHAVIORS["GRID"], law=law))

    return install


def test_outputs_reach_any_data_path_of_a_bone_or_another_object_and_clear_takes_them_back(invent):
    arm = behave(rig(), "GRID")
    arm.data.bones["Hand"].name = name = 'Hand "L"'
    lamp, bone = empty("Lamp", parent=arm), arm.pose.bones[name]
    bone.location.x = 0.25
    invent(
        more={
            Bone("Rig", name): Output(FRAMES, {"location": SECONDS * (0, 2, 0), '["heat"]': 3 * SECONDS}),
            "Lamp": Output(FRAMES, {'["thrust"]': 4 * SECONDS, '["tint"]': SECONDS * (1, 2)}),
        }
    )
    before = state()
    playbake.bake()
    assert where(arm, 25) == near((0, 0, 1))
    assert (bone.location[:], bone["heat"], lamp["thrust"]) == (near((0, 2, 0)), near(3), near(4))
    assert lamp["tint"][:] == near((1, 2))
    playbake.clear([arm])
    assert (state(), bone.location[:], "heat" in bone, "thrust" in lamp) == (
        before,
        (0.25, 0, 0),
        False,
        False,
    )


def test_a_bake_is_outdated_by_a_change_to_any_output(invent, scene):
    empty("Lamp", parent=(lift := behave(box("Lift"), "GRID"))), select(lift)
    for thrust in 1, 2:
        invent(more={"Lamp": Output(FRAMES, {'["thrust"]': thrust * SECONDS})})
        if thrust == 1:
            playbake.bake()
        preview.forecast(scene).doubt()
        assert preview.refresh(scene).outdated_bakes == ({"Lift"} if thrust == 2 else set())


def test_every_output_stops_when_its_actor_is_destroyed(invent):
    invent(more={"Lamp": Output(FRAMES, {'["thrust"]': SECONDS})})
    lamp = empty("Lamp", parent=(lift := behave(box("Lift"), "GRID", health=1)))
    behave(empty("Rocket", (0, -20, 0)), "MISSILE", target=lift, hit_frame=25)
    playbake.bake()
    go(40)
    assert lamp["thrust"] == near(1)


@pytest.mark.parametrize("is_obstacle", [False, True])
def test_a_flight_meets_only_what_says_that_it_is_an_obstacle(is_obstacle, invent, scene):
    invent(is_obstacle=is_obstacle)
    behave(box("Lift", (10.5, 0, 0), (1, 1, 9)), "GRID")
    scene.use_gravity = False
    hits = playbake.simulate([ball(velocity=(10, 0, 0))]).events
    assert [(hit.other, hit.frame) for hit in hits] == [("Lift", near(23.8))] * is_obstacle


def lone(kind):
    floor()
    bpy.context.scene.frame_end = 120
    mark = drift(box("Mark", (3, 12, 0.5)), (0.5, 0, 0))
    box("Rock", (1.3, 6, 0.5))
    more = {"MISSILE": {"clearance": 0.3}, "THROW": {"bounces": 5}, "TURRET": {"ammo": empty("Bolt")}}
    return behave(box("Body", (0, 0, 0.6), 0.4), kind, target=mark, **more.get(kind, {}))


@pytest.mark.parametrize("kind", moving_kinds())
def test_reading_and_each_law_pause_many_times(kind):
    lone(kind)
    assert len(list(prepare(index_scene(None), ["Body"], Reader()))) > 10
    prepared, _ = finish(prepare(index_scene(None), ["Body"], Reader()))
    assert len(list(Runner(prepared, ["Body"]).run())) >= 7


@pytest.mark.parametrize("baked", [False, True])
def test_a_bake_that_is_dropped_at_any_pause_leaves_the_file_as_it_was(baked, scene):
    lone("TURRET")
    scene.frame_end = 20
    bones = key(rig(at=(-9, 0, 0)), 'pose.bones["Hand"].location', {1: (0, 0, 0), 21: (0, 0, 2)})
    box("Glove", parent=behave(bones, "WALKER", cycle=bones.animation_data.action))
    pauses = len(list(baking(None, None)))
    if not baked:
        playbake.clear()
    before = state()
    for count in [*range(1, pauses, pauses // 20), *range(pauses - 6, pauses + 1)]:
        work = baking(None, None)
        assert len(list(islice(work, count))) == count
        work.close()
        assert state() == before


def test_a_bake_whose_progress_is_interrupted_leaves_the_file_as_it_was():
    lone("TURRET")
    before = state()

    def progress(fraction):
        if fraction > 0.7:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        playbake.bake(progress=progress)
    assert state() == before


def test_a_result_tells_whose_a_shot_is_and_a_track_can_be_cut():
    behave(lone("TURRET"), fov=math.tau)
    behave(box("Walker", (9, 0, 0.5)), "WALKER")
    result = playbake.simulate()
    walk = result.tracks["Walker"]
    cut = walk.cut(24.5)
    assert [result.owner(name) for name in ("Body Shot 002", "Walker")] == ["Body", "Walker"]
    assert (cut.key_frames[-2:].tolist(), cut.distances[-1]) == ([24.5, 25], near(5 * 23.5 / 24))
    assert (cut.same_as(walk), walk.cut(999).same_as(walk), result.tracks["Body"].turns_only) == (
        False,
        True,
        True,
    )
