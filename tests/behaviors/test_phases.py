"""An object's phases: one law takes over from another, with no jump."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import playbake
from playbake.behaviors import BEHAVIORS
from playbake.motion.core.actor import Outcome, StartState
from playbake.motion.core.output import Output
from support import *

UPRIGHT = np.array([1.0, 0, 0, 0])


@pytest.fixture
def lift_first(monkeypatch):
    """Has a behavior rise at 2 m/s for a second first, with a property of its own.

    The lift would also strike the Bystander later, if nothing took over from it.
    """

    def run(law, actors, view, _round):
        yield None
        return [rise(law, actor, view) for actor in actors]

    def rise(law, actor, view):
        frames = view.clock.whole_frames(actor.start, actor.start + 1)
        seconds = view.clock.time(frames)[:, None] - actor.start
        places = actor.start_pose(view)[0][:, 3] + seconds * (0, 0, 2)
        output = Output.pose(frames, places, np.tile(UPRIGHT, (len(frames), 1)))
        output = replace(output, values={**output.values, '["lifted"]': seconds})
        state = StartState(actor.start + 1, places[-1], UPRIGHT, np.array([0, 0, 2.0]), *np.zeros((2, 3)))
        outcome = Outcome(actor, {actor.name: output}, next_phase=actor.then(law, actor.settings, state))
        outcome.strike(view, actor.start + 2, "Bystander")
        return outcome

    def install(kind="THROW"):
        law = BEHAVIORS[kind].law
        monkeypatch.setitem(
            BEHAVIORS, kind, replace(BEHAVIORS[kind], law=replace(law, run=partial(run, law)))
        )

    return install


def lifted(**settings):
    obj = box("Crate", (0, 0, 1), 0.5, scale=(2, 2, 2))
    return behave(obj, "THROW", velocity=(3, 0, 0), inherit_velocity=1, **settings)


def test_a_law_goes_on_from_the_pose_velocity_and_size_that_another_leaves(lift_first):
    lift_first()
    floor()
    crate = lifted()
    hit = one(playbake.bake(), "HIT")
    assert where(crate, 13) == near((0, 0, 2))
    assert where(crate, 37) == near((1.5, 0, 3 + 1 - 9.81 / 8))
    assert crate["lifted"] == near(1)
    falls = (2 + math.sqrt(4 + 2 * 9.81 * 2.5)) / 9.81
    assert hit.frame == near(25 + 24 * falls, 0.01)


@pytest.mark.parametrize("kind", ["MISSILE", "THROW", "WALKER", "GRID"])
def test_every_law_that_travels_can_take_over(kind, lift_first):
    lift_first(kind)
    floor()
    behave(box("Bystander", (30, 0, 1)), health=1)
    body = behave(box("Body", (0, 0, 1), 0.5), kind, target=empty("Goal", (0, 9, 1)))
    behave(body, **{"MISSILE": {"ignition": 0.5}, "GRID": {"control": "CHASE"}}.get(kind, {}))
    result = playbake.bake()
    assert where(body, 25) == near((0, 0, 3))
    assert 0.5 < np.linalg.norm(where(body, 45) - (0, 0, 3)) < 10
    assert np.linalg.norm(np.diff(path(body, range(1, 45)), axis=0), axis=1).max() < 0.5
    assert (body.get("thrust", 0), events(result, "DESTROY")) == (kind == "MISSILE", [])


def test_three_phases_follow_each_other_and_a_death_ends_the_last(lift_first):
    lift_first()
    drift(box("Raft", (0, 0, -0.5), (40, 40, 1)), (0, 1, 0))
    crate = lifted(on_hit="STICK", health=1)
    rocket(at=(30, 0, 9), target=crate, hit_frame=73)
    result = playbake.bake()
    landing = one(result, "HIT", "Crate")
    assert where(crate, 70)[1] == near((70 - landing.frame) / 24)
    assert one(result, "DESTROY").frame == near(73, 0.01)
    assert (is_gone(crate, 72), is_gone(crate, 75)) == (False, True)
    assert result.tracks["Crate"].frames[-1] == 73


def test_a_body_that_is_destroyed_before_its_next_phase_never_begins_it():
    floor()
    stone = ball((0, 0, 20), velocity=(1, 0, 0), on_hit="ROLL", health=1)
    rocket(at=(30, 0, 20), target=stone, hit_frame=25)
    result = playbake.simulate()
    assert [event.kind for event in result.events if event.object == "Ball"] == ["DESTROY"]
    assert result.tracks["Ball"].frames[-1] == 25


@pytest.mark.parametrize("is_destroyed", [False, True])
def test_a_turret_loses_an_arrow_when_what_it_sticks_in_goes(is_destroyed):
    floor()
    host = box("Host", (0, 0, 1), 2)
    if is_destroyed:
        rocket(at=(0, 9, 5), target=behave(host, health=2), hit_frame=49)
    else:
        behave(host, "GRID", moves="R2", move_time=1, on_arrive="VANISH")
    arrow = box("Arrow", (0, -4, 1.5), 0.3)
    behave(arrow, "THROW", launch="TIME", target=host, flight_time=0.4, on_hit="STICK")
    behave(box("Gun", (0, -8, 0.5)), "TURRET", target=arrow, fov=6.2)
    result = playbake.simulate()
    assert one(result, "LOSE").frame == near(49, 0.3)
    assert max(frames_of(result, "FIRE")) < 49.3
