"""Adding marks and aim points, making a salvo real, and what the preview shows of those."""

import bpy
import pytest

import playbake
from playbake.ui.sketches.ink import Ink
from support import *


@pytest.fixture
def missile(scene):
    scene.frame_end = 90
    select(obj := rocket(target=box("Ship", (20, 50, 5), 4), hit_frame=73, max_acceleration=500))
    return obj


def add_mark(frame):
    go(frame)
    bpy.ops.playbake.add_mark()
    return bpy.context.object


def route():
    return [label.text for label in forecast().sketches["Rocket"].labels if label.ink is Ink.MARK]


def test_marks_are_added_on_the_path_and_in_order(missile):
    places = playbake.simulate().tracks["Rocket"].locations
    for frame in 40, 60, 20, 50, 10:
        added = add_mark(frame)
        assert (bpy.context.selected_objects, added.playbake.mark.frame) == ([added], frame)
        assert added.location[:] == near(places[frame - 1], 0.5)
    assert [text.partition(":")[0] for text in route()] == ["10", "20", "40", "50", "60"]
    assert one(playbake.bake([added]), "HIT").frame == near(73, 0.01)


def test_off_the_way_a_mark_goes_halfway_with_no_frame(missile):
    halfway = playbake.simulate().tracks["Rocket"].locations[36]
    behave(missile, route=collection("Empty"))
    first = add_mark(80)
    assert (first.location[:], first.playbake.mark.frame) == (near(halfway), 0)
    assert (add_mark(1).location - first.location).length > 0.3
    assert len(route()) == 2


@pytest.mark.parametrize("kind", ["MISSILE", "WALKER"])
def test_marks_that_are_added_on_the_first_frame_go_on_from_the_last(kind):
    floor()
    goal = empty("Goal", (0, 16, 0))
    obj = rocket(target=goal, hit_frame=200) if kind == "MISSILE" else person(target=goal, speed=3)
    for frame in 60, 110, 150:
        select(obj)
        add_mark(1).playbake.mark.frame = frame
    playbake.bake()
    assert [each.playbake.mark.frame for each in bpy.data.objects if "Mark" in each.name] == [60, 110, 150]


@pytest.mark.parametrize("names", [("A", "B"), ("gate 1", "Gate 2"), ("1", "2"), ("Zulu", "Zulu 1")])
def test_a_new_mark_sorts_among_any_names(missile, names):
    behave(missile, route=collection("Route", mark(names[0], (2, 14, 5), 25), mark(names[1], (9, 30, 5), 49)))
    for frame in 10, 37, 60:
        add_mark(frame)
    assert [text.partition(":")[0] for text in route()] == ["10", "25", "37", "49", "60"]


@pytest.mark.parametrize(
    ("settings", "words"), [({"target": None}, "choose a Target"), ({"guidance": "PURSUIT"}, "timed")]
)
def test_a_mark_needs_a_timed_flight(missile, settings, words):
    behave(missile, **settings)
    before = state()
    with pytest.raises(RuntimeError, match=words):
        bpy.ops.playbake.add_mark()
    assert state() == before


def test_the_preview_follows_a_mark_and_a_curve(missile):
    added = add_mark(30)
    forecast()
    added.location.z += 5
    (label,) = forecast().sketches["Rocket"].labels
    assert (label.text, label.point) == ("30: Rocket Mark 010", near(added.location))
    added.playbake.mark.frame = 20
    assert route() == ["20: Rocket Mark 010"]
    missile.playbake.missile.route.objects.link(curve := bezier("Z", [(5, 25, 9), (12, 35, 9)]))
    select(curve)
    for mode in "OBJECT", "EDIT":
        bpy.ops.object.mode_set(mode=mode)
        forecast()
        (knot := curve.data.splines[0].bezier_points[1]).co.z += 2
        assert forecast().sketches["Rocket"].labels[2].point == near(knot.co)
        assert not forecast().is_stale


def test_an_aim_point_rides_on_the_nearest_surface_and_is_moved_by_the_next(missile):
    ship = drift(missile.playbake.target, (1, 0, 0))
    ship.scale, ship.playbake.health = (1, 2, 1), 1
    go(25)
    for location, expected in ((21, 0, 6), (21, 46, 6)), ((22, 47, 99), (22, 47, 7)):
        bpy.ops.playbake.add_aim_point(location=location)
        aim = missile.playbake.target
        assert (aim.name, aim.parent, where(aim, 25)) == ("Rocket Aim", ship, near(expected))
    assert where(aim, 49) == near((23, 47, 7))
    behave(missile, clearance=0.5)
    assert one(playbake.simulate(), "DESTROY").frame == near(73, 0.01)


def test_an_aim_point_on_a_rig_follows_its_bone(missile):
    bones = key(rig(at=(0, 30, 0)), 'pose.bones["Hand"].location', {1: (0, 0, 0), 21: (0, 0, 2)})
    skin = box("Skin", (0, 0, 1), parent=bones)
    skin.vertex_groups.new(name="Hand").add(range(8), 1, "REPLACE")
    skin.modifiers.new("Rig", "ARMATURE").object = bones
    select(behave(missile, target=bones))
    go(11)
    bpy.ops.playbake.add_aim_point(location=(0.2, 0, 2))
    aim = missile.playbake.target
    assert (aim.parent, aim.parent_bone, where(aim, 21)) == (bones, "Hand", near((0.2, 29.5, 3)))
    assert one(playbake.bake(), "HIT").frame == near(73, 0.01)


def test_an_aim_point_needs_a_surface(missile):
    behave(missile, target=empty("Spot"))
    with pytest.raises(RuntimeError, match="Spot has no surface"):
        bpy.ops.playbake.add_aim_point(location=(0, 0, 0))


@pytest.mark.parametrize("output", ["OBJECTS", "INSTANCES"])
def test_the_preview_of_a_salvo_is_live_and_knows_its_bake(missile, output):
    behave(missile, count=5, hit_span=0.5, spread=0.4, output=output)
    sketch = forecast().sketches["Rocket"]
    assert sketch.words == ["Launches 5 shots", "5 hit Ship on frames 73 to 85"]
    assert (len(sketch.lines[Ink.SHOT]), len(sketch.ghosts)) == (5, 5)
    other = "OBJECTS" if output == "INSTANCES" else "INSTANCES"
    for change in {"count": 6}, {"spread": 0.5}, {"output": other}:
        playbake.bake()
        assert forecast().current_bakes == {"Rocket"}
        behave(missile, **change)
        assert forecast().outdated_bakes == {"Rocket"}
    behave(missile, scatter=30)
    assert forecast().sketches["Rocket"].words[-1].endswith("it is aimed aside by the Scatter")


def test_a_large_salvo_is_drawn_in_part_and_counted_in_full(missile):
    behave(missile, count=600, target=None, lifetime=0.2, output="INSTANCES")
    sketch = forecast().sketches["Rocket"]
    assert (sketch.words, len(sketch.lines[Ink.SHOT])) == (["Launches 600 shots"], 500)


def test_a_real_shot_is_directed_alone(missile):
    behave(missile, count=3, interval=0.1, spread=1)
    before = playbake.simulate().tracks
    bpy.ops.playbake.make_real()
    behave(bpy.data.objects["Rocket Shot 002"], hit_frame=50)
    result = playbake.bake()
    assert frames_of(result, "HIT") == near([50, 73, 73], 0.01)
    assert result.tracks["Rocket Shot 003"].locations == near(before["Rocket Shot 003"].locations)
    assert (missile.playbake.kind, missile.hide_render) == ("NONE", True)


def test_a_mark_on_a_real_shot_is_its_own(missile):
    behave(missile, count=2, interval=1, hit_frame=0, route=collection("Route", mark("A", (3, 12, 6), 20)))
    bpy.ops.playbake.make_real()
    select(second := bpy.data.objects["Rocket Shot 002"])
    before, added = playbake.simulate().tracks, add_mark(60)
    added.location.z += 2
    assert playbake.bake().tracks["Rocket Shot 001"].locations == near(before["Rocket Shot 001"].locations)
    assert path(second, (44, 60)) == near([(3, 12, 6), added.location], 0.01)


def test_making_real_leaves_other_bakes_and_no_hidden_targets(missile):
    floor()
    walker = behave(missile.playbake.target, "WALKER", speed=1)
    wave = collection("Wave", behave(missile, count=2), box("Fin", parent=missile))
    playbake.bake()
    keys = keys_of(walker)
    bpy.ops.playbake.make_real()
    assert keys_of(walker) == keys
    assert sorted(wave.all_objects.keys()) == [
        f"Rocket Shot 00{n}{end}" for n in "12" for end in ("", " Fin")
    ]
    assert (wave.children.keys(), missile.animation_data) == (["Rocket Shots"], None)


def test_a_salvo_that_aims_at_a_salvo_is_made_real_after_it(missile):
    hunter = rocket(
        "Hunter", (30, 20, 5), target=behave(missile, count=2, spread=1), count=2, max_acceleration=900
    )
    select(hunter)
    assert not bpy.ops.playbake.add_aim_point.poll()
    with pytest.raises(RuntimeError, match="make that real first"):
        bpy.ops.playbake.make_real()
    for model in missile, hunter:
        select(model)
        bpy.ops.playbake.make_real()
    assert [hit.other for hit in events(playbake.simulate(), "HIT")[:2]] == [
        "Rocket Shot 001",
        "Rocket Shot 002",
    ]


def test_a_target_is_never_taken_for_an_aim_point(missile):
    missile.playbake.target.name = "Rocket Aiming Dummy"
    bpy.ops.playbake.add_aim_point(location=(0, 0, 0))
    assert missile.playbake.target.parent.name == "Rocket Aiming Dummy"


def test_an_aim_point_moves_from_part_to_part(missile):
    ship = missile.playbake.target
    engine = box("Engine", (3, 0, 0), 2, parent=ship)
    for x, part in (30, engine), (10, ship):
        bpy.ops.playbake.add_aim_point(location=(x, 50, 5))
        assert missile.playbake.target.parent == part


def test_a_mark_is_put_on_the_way_beyond_a_crash(missile):
    places = playbake.simulate().tracks["Rocket"].locations
    box("Rock", places[20], 3)
    assert add_mark(50).location[:] == near(places[49])


def test_a_camera_on_a_shot_stays_on_it_as_it_is_made_real(missile):
    playbake.bake([behave(missile, count=2)])
    camera = empty("Camera", parent=bpy.data.objects["Rocket Shot 002"])
    bpy.ops.playbake.make_real()
    assert (camera.parent.name, camera.parent.playbake.kind) == ("Rocket Shot 002", "MISSILE")
