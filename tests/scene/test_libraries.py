"""Linked objects, and library overrides."""

import bpy
import pytest

import playbake
from support import *


def linked_ball(folder):
    key(ball(frame_start=10, inherit_velocity=0), "location", {1: (0, 0, 0), 10: (0, 0, 1.5), 50: (0, 9, 0)})
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "library.blend"))
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.wm.link(directory=str(folder / "library.blend" / "Object"), filename="Ball")
    return bpy.data.objects["Ball"]


def test_a_linked_object_is_refused_by_name(tmp_path):
    linked_ball(tmp_path)
    with pytest.raises(playbake.PlaybakeError, match="Ball is linked"):
        playbake.bake()


def test_a_library_override_keeps_its_settings_and_bake(tmp_path, scene):
    source = linked_ball(tmp_path)
    own = keys_of(source)
    obj = source.override_hierarchy_create(bpy.context.scene, bpy.context.view_layer, do_fully_editable=True)
    for each in source.users_collection:
        each.objects.unlink(source)
    behave(obj, velocity=(0, 3, 0), lifetime=2)
    playbake.bake()
    obj = reopen(tmp_path)["Ball", None]
    assert (where(obj, 34), obj.playbake.throw.velocity.y, is_gone(obj, 70)) == (
        near((0, 3, 1.5 - G / 2)),
        3,
        True,
    )
    playbake.clear()
    assert (keys_of(obj), is_gone(obj, 70)) == (own, False)


@pytest.mark.parametrize("kind", playbake.behaviors.BEHAVIORS)
def test_an_override_keeps_a_behavior_that_its_library_never_had(tmp_path, kind):
    group = behave(overridden(tmp_path, box("Prop"))["Prop"], kind).playbake.group()
    name = next(
        each.identifier for each in group.bl_rna.properties if each.type == "FLOAT" and not each.is_array
    )
    setattr(group, name, 0.625)
    for _ in range(2):
        prop = reopen(tmp_path)["Prop", None]
    assert (prop.playbake.kind, getattr(prop.playbake.group(), name)) == (kind, 0.625)


def test_a_time_that_is_typed_in_frames_on_an_override_is_kept(tmp_path):
    behave(overridden(tmp_path, box("Prop"))["Prop"], "MISSILE").playbake.missile.flight_time_in_frames = 30
    assert reopen(tmp_path)["Prop", None].playbake.missile.flight_time == near(30 / 24)
    bpy.context.scene.render.fps = 60
    for _ in range(2):
        assert reopen(tmp_path)["Prop", None].playbake.missile.flight_time == near(30 / 24)


def test_a_baked_override_keeps_its_distance_walked(tmp_path):
    behave(overridden(tmp_path, box("Cart"))["Cart"], "WALKER", speed=2)
    playbake.bake()
    cart = reopen(tmp_path)["Cart", None]
    go(49)
    assert cart["distance_walked"] == near(4)
    playbake.clear()
    assert "distance_walked" not in cart


def test_shots_of_overridden_ammo_keep_their_meshes_and_are_cleared(tmp_path):
    bolt = overridden(tmp_path, box("Bolt", (0, 0, -9), 0.2))["Bolt"]
    behave(box("Turret"), "TURRET", ammo=bolt, target=box("Mark", (0, 9, 0)))
    playbake.bake()
    assert len(reopen(tmp_path)["Turret Shot 001"].data.vertices) == 8
    playbake.clear()
    assert sorted(bpy.context.scene.objects.keys()) == ["Bolt", "Mark", "Turret"]


def test_copies_of_an_override_are_whole_after_reopening(tmp_path):
    bones = rig()
    select(behave(overridden(tmp_path, bones, box("Skin", parent=bones))["Rig"], "WALKER"))
    bpy.ops.playbake.add_copies(count=2)
    playbake.bake()
    reopen(tmp_path)
    skins = [obj for obj in bpy.context.scene.objects if obj.type == "MESH"]
    assert sorted(skin.parent.name for skin in skins) == ["Rig", "Rig.001", "Rig.002"]
    assert all(np.linalg.norm(where(skin, 100)) > 10 for skin in skins)


def test_a_key_on_a_baked_override_of_a_linked_action_is_kept(tmp_path):
    obj = overridden(tmp_path, key(ball(frame_start=10), "location", {1: (0, 0, 0), 10: (0, 0, 2)}))["Ball"]
    playbake.bake()
    key(obj, "color", {3: (1, 0, 0, 1)})
    obj = reopen(tmp_path)["Ball", None]
    playbake.clear()
    assert ({path for path, _ in keys_of(obj)}, where(obj, 50)) == ({"location", "color"}, near((0, 0, 2)))


def test_a_rig_that_is_baked_in_its_library_is_refused_by_name(tmp_path):
    obj = strider()
    playbake.bake()
    overridden(tmp_path, obj)
    with pytest.raises(playbake.PlaybakeError, match="Rig is baked in its library"):
        playbake.bake()


def test_guns_on_an_overridden_rig_keep_their_bake_and_clear(tmp_path):
    ship = key(warship(), 'pose.bones["Yaw 0"].rotation_quaternion', {1: (1, 0, 0, 0)})
    ship = overridden(tmp_path, ship, *ship.children)["Ship"]
    rigged_gun(ship, target=empty("Mark", (30, 0, 1.5)), aim_rate=50)
    playbake.bake()

    def tip():
        go(30)
        return bpy.context.scene.objects["Ship"].pose.bones["Pitch 0"].tail[:]

    reopen(tmp_path)
    assert tip() == near((2.2, 0, 1.5))
    playbake.clear()
    reopen(tmp_path)
    assert tip() == near((0, 2.2, 1.5))
