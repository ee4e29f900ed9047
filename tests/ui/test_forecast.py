"""The preview works in slices, and again only as far as an edit reaches."""

from types import SimpleNamespace

import bpy
import pytest

import playbake
from playbake.motion.run.runner import Runner
from playbake.ui import preview, slices
from playbake.ui.sketches.ink import Ink
from support import *


@pytest.fixture
def battle(scene):
    """All five behaviors, which meet each other here and there."""
    scene.frame_end, scene.playbake.preview = 48, "ALL"
    floor()
    box("Rock", (0, 9, 1), 2)
    ship = key(box("Ship", size=2), "location", {1: (-4, 18, 2), 48: (4, 18, 3)}, "BEZIER")
    for number in range(3):
        behave(box(f"Missile {number}", (3 * number - 3, 0, 2), 0.3), "MISSILE", target=ship, flight_time=1.5)
    behave(empty("Chaser", (9, 0, 4)), "MISSILE", target=ball((-9, 4, 2)), flight_time=1)
    cart = behave(box("Cart", (2, 4, 0.5)), "WALKER", speed=3)
    behave(box("Pawn", (-4, 6, 0.5)), "GRID", control="CHASE", target=cart)
    behave(box("Gun", (6, 2, 0.5)), "TURRET", target=cart, ammo=empty("Bolt", (0, 0, 50)), fov=6)
    add("Lamp", bpy.data.lights.new("Lamp", "POINT"))
    empty("Note")
    return bpy.data.objects


@pytest.fixture
def runs(monkeypatch):
    """The names of the actors whose laws have run."""
    names, run = [], Runner._play

    def counting(runner, actors, *more):
        names.extend(actor.name for actor in actors)
        return run(runner, actors, *more)

    monkeypatch.setattr(Runner, "_play", counting)
    return names


def paths():
    found = forecast()
    assert not found.error
    drawn = {name: found.sketches[name].lines for name in found.shown}
    return {name: [each.tolist() for ink in Ink for each in lines[ink]] for name, lines in drawn.items()}


def afresh():
    preview._forecasts.clear()
    return paths()


def edit(objects, random):
    obj = objects[random.choice(sorted(objects.keys()))]
    match random.integers(9):
        case 0 | 1 | 2:
            obj.location += Vector(random.normal(0, 1.5, 3) * (1, 1, 0))
        case 3:
            key(obj, "location", {int(random.integers(1, 40)): obj.location + Vector((1, 0, 0))})
        case 4:
            behave(obj, frame_start=int(random.integers(1, 9)), health=int(random.random() < 0.3))
        case 5:
            obj.hide_render = not obj.hide_render
        case 6 if obj.type == "MESH":
            obj.data.transform(Matrix.Scale(1.3, 4))
            obj.data.update()
        case 7:
            go(int(random.integers(1, 48)))
        case 8:
            select(obj)


def test_after_any_edits_it_equals_one_from_scratch(battle, random):
    for _ in range(6):
        for _ in range(3):
            edit(battle, random)
            forecast(random.choice([0, 0.01, 0.05, 9]))
        assert paths() == afresh()


IDLE = {
    "moving a lamp": lambda objects: setattr(objects["Lamp"], "location", (1, 2, 3)),
    "a lamp's first key": lambda objects: objects["Lamp"].keyframe_insert("location"),
    "dimming a lamp": lambda objects: setattr(objects["Lamp"].data, "energy", 3),
    "an empty's first key": lambda objects: objects["Note"].keyframe_insert("scale"),
    "a render setting": lambda objects: setattr(bpy.context.scene.render, "resolution_x", 99),
    "ghosts": lambda objects: setattr(bpy.context.scene.playbake, "use_ghosts", False),
    "scrubbing": lambda objects: go(30),
}


@pytest.mark.parametrize("what", IDLE)
def test_costs_nothing(what, battle):
    select(battle["Lamp"])
    revision = forecast().revision
    IDLE[what](battle)
    assert forecast().revision == revision


@pytest.mark.parametrize(
    ("edited", "again"), [("Missile 1", {"Missile 1"}), ("Ball", {"Ball", "Chaser"}), ("Chaser", {"Chaser"})]
)
def test_an_edit_to_a_flight_runs_only_it_and_what_follows_it(edited, again, battle, runs):
    behave(battle["Gun"], ammo=None)
    forecast()
    runs.clear()
    battle[edited].location.z += 0.5
    forecast()
    assert set(runs) == again


@pytest.fixture
def two_fights(battle):
    """The gun destroys the cart. Far from that, one rocket destroys a crate, and a salvo hits a wall."""
    behave(battle["Cart"], health=2)
    behave(battle["Gun"], fire_rate=4)
    crate = behave(box("Crate", (60, 20, 0.5)), health=1)
    rocket(at=(60, 0, 3), target=crate, hit_frame=30)
    rocket("Late", (66, 0, 3), target=crate, hit_frame=40)
    rocket("Salvo", (-60, 0, 3), target=box("Wall", (-60, 20, 2), 4), count=3, flight_time=1)
    behave(box("Stroller", (30, -30, 0.5)), "WALKER")
    return battle


@pytest.mark.parametrize("edited", ["Missile 1", "Rocket"])
def test_with_health_an_edit_that_changes_no_death_works_out_only_itself(edited, two_fights, runs):
    before = dict(forecast().sketches)
    assert sorted(event.object for event in events(playbake.simulate(), "DESTROY")) == ["Cart", "Crate"]
    runs.clear()
    two_fights[edited].location.z += 0.5
    redrawn = {name for name, sketch in forecast().sketches.items() if sketch is not before[name]}
    assert set(runs) == redrawn == {edited}
    assert paths() == afresh()


@pytest.mark.parametrize("is_mortal", [False, True])
def test_after_edits_to_flights_and_walkers_alone_it_equals_one_from_scratch(is_mortal, two_fights, random):
    """Any other edit drops all that the preview has kept, which would hide a mistake in what it keeps."""
    for name in "Cart", "Crate":
        two_fights[name].playbake.health *= is_mortal
    travelers = [obj for obj in two_fights if obj.playbake.kind in {"MISSILE", "THROW", "WALKER"}]
    forecast()
    for _ in range(6):
        obj = travelers[random.integers(len(travelers))]
        obj.location += Vector(random.normal(0, 1.5, 3) * (1, 1, 0))
        behave(obj, frame_start=int(random.integers(1, 9)))
        forecast(random.choice([0.02, 9, 9]))
    assert paths() == afresh()


def test_an_edit_to_a_killer_that_is_not_shown_reaches_what_is(two_fights, scene):
    scene.playbake.preview = "SELECTED"
    select(two_fights["Late"])
    assert forecast().sketches["Late"].misses
    behave(two_fights["Rocket"], hit_frame=45)
    assert not forecast().sketches["Late"].misses


def test_a_rigged_gun_follows_an_edit_that_was_made_while_others_were_shown():
    floor()
    quarry, other = person((0, 15, 0), "Quarry", speed=1), person((30, 0, 0), "Other")
    gun = rigged_gun(warship(), target=quarry, ammo=empty("Bolt", (0, 0, 50)))
    for obj in gun, other, quarry:
        select(obj)
        forecast()
    quarry.location.x += 8
    forecast()
    select(gun)
    assert paths() == afresh()


def test_a_walker_never_resumes_from_what_it_did_before_an_edit(two_fights):
    two_fights["Cart"].playbake.health = 0
    forecast()
    behave(two_fights["Stroller"], speed=1)
    behave(two_fights["Rocket"], hit_frame=20, max_acceleration=1000)
    assert paths() == afresh()


def test_moving_one_of_a_turrets_targets_leaves_the_others_alone(battle, runs):
    missiles = [behave(battle[f"Missile {number}"], health=9) for number in range(3)]
    behave(battle["Gun"], target=None, target_collection=collection("Salvo", *missiles))
    forecast()
    runs.clear()
    missiles[0].location.z += 0.5
    forecast()
    assert [name for name in sorted(set(runs)) if name.startswith("Missile")] == ["Missile 0"]
    assert paths() == afresh()


def test_an_edit_that_changes_a_death_reaches_what_that_touches(two_fights):
    before = dict(forecast().sketches)
    assert before["Late"].misses
    behave(two_fights["Rocket"], hit_frame=45)
    after = forecast().sketches
    assert (after["Late"].misses, after["Rocket"].misses) == (False, True)
    assert after["Salvo"] is before["Salvo"]
    assert paths() == afresh()


def test_an_edit_to_a_walker_leaves_other_walkers_alone(battle, runs):
    stroller = behave(box("Stroller", (30, -30, 0.5)), "WALKER")
    forecast()
    runs.clear()
    stroller.location.x += 1
    forecast()
    assert "Stroller" in runs
    assert {"Cart", "Pawn"}.isdisjoint(runs)
    assert paths() == afresh()


def test_a_path_shows_as_soon_as_it_is_known_and_the_viewport_says_that_more_is_coming(
    two_fights, monkeypatch
):
    monkeypatch.setattr("playbake.ui.forecast.QUICK", 0)
    while "Stroller" not in (found := forecast(0)).drafts:
        assert found.is_stale
    assert (found.sketches, "Rocket" in found.drafts) == ({}, False)
    assert found.status.startswith("Playbake: updating")
    draft = found.drafts["Stroller"]
    found = forecast()
    assert (found.drafts, found.status) == ({}, "")
    assert draft == near(found.sketches["Stroller"].lines[Ink.PATH][0])


def test_a_slice_lasts_as_long_as_the_redraw_before_it(monkeypatch):
    now = iter([0, 0.005, 1, 1.2, 2, 9])
    monkeypatch.setattr(slices, "time", SimpleNamespace(perf_counter=lambda: next(now)))
    slicer, lengths = slices.Slicer(0.025), []
    for goes_on in False, True, True, True, False:
        slicer.end(goes_on)
        lengths.append(slicer.begin())
    assert lengths == near([0.025, 0.025, 0.2, slices.LONGEST, 0.025])


def test_the_active_object_comes_first_and_the_rest_fade_meanwhile(battle, monkeypatch):
    monkeypatch.setattr("playbake.ui.forecast.QUICK", 0)
    select(battle["Missile 2"])
    before = dict(forecast().sketches)
    battle["Ship"].scale.x = 2
    while forecast(0).is_faded("Missile 2"):
        assert forecast(0).shown == sorted(before)
    found = preview.forecast(bpy.context.scene)
    assert (found.is_faded("Missile 0"), found.sketches["Missile 0"]) == (True, before["Missile 0"])
    assert not any(map(forecast().is_faded, before))


def disable():
    playbake.unregister()
    playbake.register()


INTERRUPTIONS = {
    "undo": bpy.ops.ed.undo,
    "load": bpy.ops.wm.revert_mainfile,
    "save": bpy.ops.wm.save_mainfile,
    "delete": lambda: bpy.data.batch_remove([bpy.data.objects["Rock"], bpy.data.objects["Missile 0"]]),
    "bake": lambda: bpy.ops.playbake.bake(scope="SCENE"),
    "disable": disable,
}


@pytest.mark.parametrize("what", INTERRUPTIONS)
def test_anything_may_happen_between_two_slices(what, battle, random, tmp_path, capfd):
    bpy.data.objects["Ship"].constraints.new("LIMIT_SCALE")
    reopen(tmp_path)
    for _ in range(2):
        bpy.ops.ed.undo_push()
    for _ in range(random.integers(1, 400)):
        assert (forecast(0).is_stale, len(bpy.data.scenes)) == (True, 1)
    INTERRUPTIONS[what]()
    assert paths() == afresh()
    assert "Traceback" not in capfd.readouterr().err
