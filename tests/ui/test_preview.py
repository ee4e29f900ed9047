"""What is drawn is data, so it is tested without a window."""

import ctypes
from itertools import combinations, product
from random import Random

import bpy
import numpy as np
import pytest

import playbake
from playbake.behaviors import BEHAVIORS, props
from playbake.behaviors.rows import MAIN
from playbake.ui.sketches import hits
from playbake.ui.sketches.ink import Ink
from playbake.ui.viewport.labels import arrange
from support import *


def contact(name="Ball"):
    return forecast().sketches[name].hits[0].lines[Ink.CONTACT][0][0, 0]


@pytest.fixture
def thrown():
    obj = ball()
    wall()
    select(obj)
    return obj


@pytest.mark.parametrize("kind", ["THROW", "MISSILE", "WALKER", "GRID"])
def test_the_path_that_is_drawn_is_the_one_that_is_baked(kind):
    floor()
    select(obj := behave(box("Body", (0, 0, 2)), kind, target=empty("Mark", (9, 9, 3))))
    before = state()
    (segments,) = forecast().sketches["Body"].lines[Ink.PATH]
    assert state() == before
    playbake.bake()
    assert path(obj, [k.co.x for k in curves(obj)[0].keyframe_points]) == near(
        [*segments[:, 0], segments[-1, 1]]
    )


@pytest.mark.parametrize("aside", [-1, 0, 1])
def test_the_way_that_is_drawn_for_a_vehicle_is_the_one_that_it_takes(aside):
    floor()
    fence((-12, 2), (-12, 12), (12, 12), (12, 2))
    drives = {"use_pathfinding": True, "turn_radius": 3.5, "speed": 7, "turn_rate": 2.3}
    car = box("Car", (0, 0, 0.6), (1.5, 2.7, 1.2), rotation_euler=(0, 0, aside))
    select(behave(car, "WALKER", control="TARGET", target=empty("Goal", (0, 19, 0)), **drives))
    lines = forecast().sketches["Car"].lines
    (way,), (driven,) = lines[Ink.WAY], lines[Ink.PATH]
    assert np.linalg.norm(way[:, None, 0] - driven[:, 0], axis=2).min(axis=1).max() < 2


def test_a_contact_has_its_normal_outline_and_label(thrown):
    sketch = forecast().sketches["Ball"]
    (lines,), labels = hits.drawn(sketch.hits)
    start, tip = lines[Ink.CONTACT][0][0]
    assert (start, degrees_between(tip - start, (-1, 0, 0))) == (near((10, 0, 1.823)), near(0))
    assert np.linalg.norm(np.concatenate(lines[Ink.OUTLINE]) - (9.5, 0, 1.823), axis=2) == near(0.5)
    assert ([label.text for label in labels], sketch.words) == (
        ["23.8: Wall"],
        ["Hits Wall on frame 23.8"],
    )


def test_many_hits_on_one_object_are_dots_under_one_label():
    select(
        rocket(
            count=200,
            interval=0,
            hit_frame=49,
            hit_span=1,
            spread=1,
            scatter=2,
            target=box("Ship", (0, 60, 5), 6),
        )
    )
    (lines,), (label,) = hits.drawn(forecast().sketches["Rocket"].hits)
    ((dots,),) = lines.values()
    assert len(dots) == 200 and np.abs(dots - (0, 60, 5)).max() < 3.1
    assert label.text == "49 to 73: 200 hits on Ship"


@pytest.mark.parametrize("fps", [24, 60])
def test_the_panel_has_every_time_in_frames_and_the_file_keeps_seconds(scene, fps):
    scene.render.fps, missile = fps, rocket().playbake.missile
    missile.flight_time_in_frames = 30
    assert (missile.flight_time, missile.flight_time_in_frames) == near((30 / fps, 30))
    times = [path for path, each in settings() if each.unit == "TIME_ABSOLUTE"]
    holder = cue(missile.id_data).id_data.playbake
    for each in times:
        holder.path_resolve(f"{each}_in_frames".replace("cues.", "cues[0]."))
    assert len(times) > 20


def test_lists_offer_only_what_is_the_users():
    select(obj := rocket(target=box("Ship", (0, 30, 5)), count=2, trail_time=1))
    bpy.ops.playbake.add_effect(name="EXPLOSION")
    key(ball(frame_start=9), "location", {1: (0, 0, 9)}).animation_data.action.name = "Mine"
    collection("Route")
    playbake.bake()

    bakes = [bpy.data.objects[name].animation_data.action.name for name in ("Ball", "Rocket Shot 001")]

    def offered(prop, blocks):
        return {each.name for each in blocks if prop.keywords["poll"](obj.playbake, each)}

    assert offered(props.other_object("", ""), bpy.data.objects) == {"Ship", "Ball"}
    assert offered(props.pointer("", "", bpy.types.Action), bpy.data.actions) & {"Mine", *bakes} == {"Mine"}
    assert offered(props.pointer("", "", bpy.types.Collection), bpy.data.collections) == {"Route"}
    assert offered(props.effect("", ""), bpy.data.collections) == {"Route", "Explosion"}


def test_a_hulls_outline_is_its_edges():
    select(behave(box("Ball", (0, 0, 1.5)), "THROW", velocity=(10, 0, 5)))
    wall()
    (edges,) = forecast().sketches["Ball"].hits[0].lines[Ink.OUTLINE]
    assert (len(edges), np.abs(edges - (9.5, 0, 1.823))) == (12, near(0.5))


def test_a_miss_is_drawn_as_its_gap():
    box("Wall", (0, 27, 0), (9, 2, 9))
    select(behave(empty("Missile"), "MISSILE", target=box("Crate", (0, 30, 0), 2)))
    sketch = forecast().sketches["Missile"]
    assert sketch.lines[Ink.MISS][0][0] == near([(0, 26, 0), (0, 29, 0)], 0.01)
    assert sketch.words[1].startswith("Misses by 3.0 m: ")


def test_an_orbit_shows_its_speed_and_period():
    select(ball((0, 0, 16.5), launch="ORBIT", planet=empty("Planet")))
    assert forecast().sketches["Ball"].words[-1] == "Orbits at 12.7 m/s, once in 8.15 s"


def test_a_turret_shows_its_range_cone_and_line_of_sight():
    select(
        behave(
            empty("Turret", (0, 0, 1)),
            "TURRET",
            target=drift(empty("Runner", (-12, 10, 1)), (6, 0, 0)),
            use_fixed_view=True,
        )
    )
    box("Screen", (0, 5, 2), (2.1, 0.001, 4))
    cone = forecast().sketches["Turret"].cone
    lines = cone.lines(31)
    assert np.linalg.norm(np.concatenate(lines[Ink.RANGE]) - (0, 0, 1), axis=2) == near(15)
    assert [degrees_between(point - (0, 0, 1), (0, 1, 0)) for point in lines[Ink.CONE][0][:, 0]] == near(
        [30] * 48
    )
    assert lines[Ink.SEEN][0][0] == near([(0, 0, 1), (-4.5, 10, 1)])
    assert cone.lines(49)[Ink.UNSEEN][0][0, 1] == near((0, 10, 1))


EDITS = {
    "a setting": (lambda obj, obstacle: behave(obj, velocity=(10, 1, 5)), (10, 0.95, 1.823)),
    "the object": (lambda obj, obstacle: setattr(obj, "location", (0, 2, 1.5)), (10, 2, 1.823)),
    "an obstacle": (lambda obj, obstacle: setattr(obstacle, "location", (6, 0, 0)), (5.5, 0, 2.774)),
    "its mesh": (
        lambda obj, obstacle: (
            obstacle.data.transform(Matrix.Translation((-4.5, 0, 0))),
            obstacle.data.update(),
        ),
        (5.5, 0, 2.774),
    ),
    "its keys": (lambda obj, obstacle: drift(obstacle, (-9, 0, 0)), (5.5, 0, 2.774)),
    "a new obstacle": (lambda obj, obstacle: wall(5.5, name="New"), (5.5, 0, 2.774)),
    "gravity": (lambda obj, obstacle: setattr(bpy.context.scene, "use_gravity", False), (10, 0, 6.25)),
}


@pytest.mark.parametrize("what", EDITS)
def test_follows_an_edit_to(what, thrown):
    contact()
    edit, expected = EDITS[what]
    edit(thrown, bpy.data.objects["Wall"])
    assert contact() == near(expected)


def test_follows_a_hidden_wall_that_its_parent_moves(thrown):
    obstacle = bpy.data.objects["Wall"]
    obstacle.parent, obstacle.hide_viewport = empty("Root"), True
    contact()
    obstacle.parent.location.x = -4.5
    assert contact() == near((5.5, 0, 2.774))


def test_playback_and_selection_cost_no_simulation(thrown):
    drift(bpy.data.objects["Wall"], (-1, 0, 0))
    sketch = forecast().sketches["Ball"]
    revision = forecast().revision
    for frame in range(2, 9):
        go(frame)
        assert forecast().revision == revision
    select(bpy.data.objects["Wall"])
    assert (forecast().shown, forecast().sketches["Ball"]) == (["Ball"], sketch)


def test_moving_one_flight_keeps_the_others_unless_they_aim_at_it(thrown, scene):
    scene.playbake.preview = "ALL"
    other = ball((0, 5, 1.5), "Other")
    behave(empty("Missile", (0, -9, 0)), "MISSILE", target=other)
    first = dict(forecast().sketches)
    thrown.location.y = 1
    assert [forecast().sketches[name] is first[name] for name in ("Ball", "Missile", "Other")] == [
        False,
        True,
        True,
    ]
    other.location.y = 9
    assert contact("Missile")[1] == near(9, 0.01)


def test_a_throw_from_a_walking_hand_follows_each_edit():
    floor()
    walker = key(rig(), 'pose.bones["Hand"].location', {1: (0, 0, 0), 21: (0, 0, 2)})
    behave(walker, "WALKER", cycle=walker.animation_data.action, stride=3)
    obj = ball((0, 0, 1), frame_start=9)
    obj.parent, obj.parent_type, obj.parent_bone = walker, "BONE", "Hand"
    bpy.context.scene.frame_end = 80
    select(obj)
    seen = [contact()]
    for owner, name, value in [
        (obj.playbake.throw, "velocity", (4, 0, 6)),
        (obj, "location", (1, 0, 1)),
        (walker.playbake.walker, "stride", 4),
        (walker.playbake.walker, "speed", 3),
    ]:
        setattr(owner, name, value)
        assert contact() == near(one(playbake.simulate(), "HIT").point)
        assert contact() != near(seen[-1], 0.05)
        seen.append(contact())


def test_the_misses_of_a_salvo_are_named_whichever_is_active():
    crate = box("Crate", (0, 30, 0))
    box("Wall", (10, 15, 0), 4)
    select(*(behave(empty(f"M{n}", (n // 2 * 20, 0, 0)), "MISSILE", target=crate) for n in range(4)))
    assert forecast().missing == ["M2", "M3"]


def test_a_turret_says_why_some_shots_miss():
    behave(box("Turret"), "TURRET", target=behave(box("Crate", (0, 14, 0)), health=2), ammo=empty("Bolt"))
    select(bpy.data.objects["Turret"])
    assert forecast().sketches["Turret"].words[1:] == [
        "Fires 3 shots, 2 on target",
        "Its ammo's commonest miss: Crate is gone by frame 29",
        "Destroys Crate by frame 28.6",
    ]


@pytest.mark.parametrize(("kind", "setting"), [("MISSILE", "missile.flight_time"), ("THROW", "throw.speed")])
def test_ammo_shows_only_what_a_shot_uses(kind, setting):
    rows = behave(empty("Bolt"), kind, hit_frame=9).playbake.rows(as_ammo=True)
    shown = {path.rpartition(".")[2] for paths in rows.values() for path in paths}
    assert (setting in rows[MAIN], shown & {"target", "hit_frame", "frame_start", "health"}) == (True, set())


def test_a_bake_costs_the_preview_no_simulation_and_later_edits_still_show(thrown):
    behave(box("Turret", (-9, 0, 0)), "TURRET", target=box("Mark", (-9, 9, 0)), ammo=empty("Bolt"))
    for speed in 10, 20:
        behave(thrown, velocity=(speed, 0, 5))
        sketch = forecast().sketches["Ball"]
        assert forecast().outdated_bakes == ({"Ball"} if speed == 20 else set())
        bpy.ops.playbake.bake(scope="SCENE")
        assert (forecast().sketches["Ball"], forecast().outdated_bakes) == (sketch, set())
    bpy.data.objects["Wall"].location.x += 1
    bpy.ops.playbake.bake(scope="SCENE")
    assert contact()[0] == near(11)


@pytest.mark.parametrize("launch", ["VELOCITY", "FORCE", "TIME", "SPEED", "ORBIT"])
def test_thrown_ammo_shows_the_same_whatever_its_own_launch(launch):
    shown = [path for paths in ball(launch=launch).playbake.rows(as_ammo=True).values() for path in paths]
    assert ("planet" in shown, "inherit_velocity" in shown, "target" in shown) == (True, False, False)


def test_bake_names_those_that_miss(capfd):
    crate = box("Crate", (0, 30, 0))
    box("Wall", (10, 15, 0), 4)
    select(*(behave(empty(f"M{n}", (20 * n, 0, 0)), "MISSILE", target=crate) for n in range(2)))
    bpy.ops.playbake.bake()
    ctypes.CDLL(None).fflush(None)  # Blender prints its reports through C's own buffer.
    assert "Warning: M1 misses its target" in capfd.readouterr().out


def test_preview_modes(thrown, scene):
    ball(name="Other")
    for mode, shown in ("SELECTED", ["Ball"]), ("ALL", ["Ball", "Other"]), ("OFF", []):
        scene.playbake.preview = mode
        assert forecast().shown == shown


def test_a_bake_that_no_longer_matches_is_flagged(thrown):
    playbake.bake()
    go(40)
    assert not forecast().outdated_bakes
    bpy.data.objects["Wall"].location.x -= 0.01
    assert forecast().outdated_bakes == {"Ball"}
    playbake.bake()
    assert not forecast().outdated_bakes


def test_a_drag_on_the_start_frame_shows_until_the_frame_changes(thrown):
    playbake.bake()
    contact()
    thrown.location.y = 3
    assert contact()[1] == near(3)
    go(2)
    assert contact()[1] == near(0)


def test_survives_renaming_deleting_undo_and_loading(thrown, tmp_path, capfd):
    behave(thrown, target=bpy.data.objects["Wall"])
    bpy.ops.ed.undo_push()
    contact()
    bpy.data.objects["Wall"].name = "Barrier"
    assert forecast().sketches["Ball"].words == ["Hits Barrier on frame 23.8"]
    select(bpy.data.objects["Barrier"])
    bpy.ops.object.delete("EXEC_DEFAULT", True)
    assert "Barrier, which is not in this scene" in forecast().error
    bpy.ops.ed.undo()
    assert contact() == near((10, 0, 1.823))
    reopen(tmp_path)
    assert contact() == near((10, 0, 1.823))
    assert "Traceback" not in capfd.readouterr().err


def test_an_error_is_worked_out_once(thrown):
    behave(thrown, launch="ORBIT")
    assert "no planet" in forecast().error
    assert forecast().revision == forecast().revision
    behave(thrown, launch="VELOCITY")
    assert (forecast().error, contact()) == ("", near((10, 0, 1.823)))


def test_labels_never_overlap_and_a_salvo_gets_one():
    random = Random(0)
    labels = [((random.uniform(0, 300), random.uniform(0, 200)), str(number)) for number in range(80)]
    placed = arrange(
        [((500 + n, 500), "73: Jet") for n in range(13)] + labels, lambda text: (8 * len(text), 12), 4
    )
    assert placed[0][2] == "73: Jet (\N{MULTIPLICATION SIGN}13)"
    assert len(placed) > 30
    assert all(
        abs(a[1] - b[1]) >= 12 or a[0] + 8 * len(a[2]) <= b[0] or b[0] + 8 * len(b[2]) <= a[0]
        for a, b in combinations(placed, 2)
    )


@pytest.mark.parametrize("kind", BEHAVIORS)
def test_the_panel_leads_with_a_few_settings_and_reaches_them_all(kind):
    shared, reached = behave(rig("Thing") if kind == "WALKER" else empty("Thing"), kind).playbake, set()
    group = shared.group()
    assert 2 <= len(shared.rows()[MAIN]) <= 5
    settings = [each for each in group.bl_rna.properties if each.identifier != "name" and not each.is_hidden]
    reached.update(*shared.rows().values())  # Some make way for others that are set.
    behave(shared.id_data, target=rig(), planet=empty("Planet"))
    for each in sorted(settings, key=lambda each: each.type != "POINTER"):
        reached.update(*shared.rows().values())
        if each.type == "POINTER":
            made = {"Object": empty, "Collection": collection, "Action": bpy.data.actions.new}[
                each.fixed_type.identifier
            ]
            setattr(group, each.identifier, made("Filler"))
        elif (
            each.type in {"FLOAT", "INT"}
            and not each.is_array
            and not each.default
            and each.identifier != "hit_frame"
        ):
            setattr(group, each.identifier, 1)
        elif each.identifier in {"use_foot_planting", "use_solid"}:
            setattr(group, each.identifier, True)
    choices = [each for each in settings if each.type == "ENUM"]
    for values in product(*(each.enum_items.keys() for each in choices)):
        for each, value in zip(choices, values, strict=True):
            setattr(group, each.identifier, value)
        paths = [each for section in shared.rows().values() for each in section]
        assert len(paths) == len(set(paths))
        for path_ in paths:
            shared.path_resolve(path_)
        reached.update(paths)
    assert {f"{kind.lower()}.{each.identifier}" for each in settings} <= reached
