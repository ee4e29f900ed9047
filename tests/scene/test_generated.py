"""A bake updates what the last one made, and Clear removes only what the user has no claim on."""

import bpy
import pytest

import playbake
from edits import EDITS, drive, slot
from support import *

ops = bpy.ops.playbake


def named(name):
    return bpy.data.objects[name]


def shots(holder=None):
    every = (holder or bpy.context.scene).objects
    return sorted(obj.name for obj in every if obj.playbake.role.startswith("Shot") and not obj.hide_viewport)


def salvo(**settings):
    """Three rockets with a fin each, trails, effects and markers."""
    scene = bpy.context.scene
    scene.frame_end, scene.playbake.use_markers = 60, True
    puff = key(box("Puff"), "scale", {1: (0, 0, 0), 13: (2, 2, 2)})
    dressing = {
        "trail_time": 1,
        "effect": collection("Burst", puff, linked=False),
        "use_effect_restart": True,
    }
    flight = {"target": box("Ship", (0, 30, 5), 3), "hit_frame": 40, "count": 3, "hit_span": 0.25}
    model = rocket(**flight | dressing | settings)
    model.data.materials.append(bpy.data.materials.new("Paint"))
    box("Fin", (0, -0.4, 0.2), 0.1, parent=model)
    return model


def baked(**settings):
    model = salvo(**settings)
    playbake.bake()
    return model


def camera(**attributes):
    return add("Camera", bpy.data.cameras.new("Camera"), (0, -3, 0.5), **attributes)


def uids():
    kinds = "objects", "collections", "meshes", "node_groups", "materials", "speakers", "lights"
    return {block.session_uid for kind in kinds for block in getattr(bpy.data, kind)}


def test_a_second_bake_makes_nothing_and_moves_all(boom):
    model = baked(sound=boom)
    before, action = uids(), named("Rocket Shot 002").animation_data.action
    playbake.bake([behave(model, hit_frame=30)])
    assert uids() == before and named("Rocket Shot 002").animation_data.action == action
    again = {obj.name: matrices(obj, (20, 32, 35, 45)) for obj in bpy.context.scene.objects}
    starts = sorted(marker.frame for marker in bpy.context.scene.timeline_markers)
    playbake.clear(), playbake.bake()
    assert starts == sorted(marker.frame for marker in bpy.context.scene.timeline_markers) == [30, 33, 36]
    for name, motion in again.items():
        assert matrices(named(name), (20, 32, 35, 45)) == near(motion), name


MADE = "Rocket Shot 002", "Rocket Shot 002 Fin", "Rocket Trail", "Rocket Effect 002", "Rocket Sound 002"
CASES = [
    (name, edit)
    for name in (*MADE, "Rocket Salvo")
    for edit in EDITS
    if not (edit in {"material", "modifier"} and name.split()[1] in {"Effect", "Sound", "Salvo"})
    and (name, edit) != ("Rocket Shot 002 Fin", "material")
]


@pytest.mark.parametrize(("name", "edit"), CASES)
def test_an_edit_outlasts_bakes_clear_and_saving(name, edit, boom, tmp_path):
    model = baked(sound=boom, output="INSTANCES" if name == "Rocket Salvo" else "OBJECTS")
    (change, holds), count = EDITS[edit], len(bpy.data.objects)
    change(obj := named(name))
    name, model.display_type = obj.name, "WIRE"
    playbake.bake([behave(model, hit_frame=35, trail_width=0.5)])
    assert holds(obj)
    playbake.clear()
    assert obj.hide_render and obj.hide_viewport
    assert {each.name for each in bpy.data.objects if each.playbake.is_generated} <= {name, "Rocket Shot 002"}
    reopen(tmp_path)
    playbake.bake()
    go(37)
    assert holds(named(name)) and not named(name).hide_viewport and len(bpy.data.objects) == count
    assert not named(name).hide_render or "Shot" in name


def test_what_is_cleared_with_no_edit_leaves_nothing(boom, tmp_path):
    model = salvo(sound=boom)
    before = state()
    playbake.bake()
    model.color, model.name = (0, 1, 0, 1), "Hellfire"
    model.data.name = "Body"
    playbake.bake()
    assert shots() == [f"Hellfire Shot 00{number}" for number in (1, 2, 3)]
    reopen(tmp_path)["Hellfire"].pass_index = 3
    playbake.clear()
    named("Hellfire").name, named("Rocket").data.name = "Rocket", "Rocket"
    assert state() == before


def nodes_modifier(obj):
    tree = grass(1, 1).modifiers[0].node_group
    bpy.data.objects.remove(named("Lawn"))
    obj.modifiers.new("Nodes", "NODES").node_group = tree
    obj.modifiers["Nodes"].show_viewport = False


def hook(obj):
    (made := obj.modifiers.new("Hook", "HOOK")).object = named("Fin")
    made.vertex_indices_set([1, 2])


MODEL_EDITS = {
    "mesh": (lambda obj: setattr(obj, "data", obj.data.copy()), lambda obj: obj.data == named("Rocket").data),
    "bevel": (
        lambda obj: setattr(obj.modifiers.new("Bevel", "BEVEL"), "segments", 4),
        lambda obj: obj.modifiers["Bevel"].segments == 4,
    ),
    "nodes": (nodes_modifier, lambda obj: obj.modifiers["Nodes"].node_group.name == "Lawn"),
    "hook": (
        hook,
        lambda obj: (
            (obj.modifiers["Hook"].object.parent, *obj.modifiers["Hook"].vertex_indices) == (obj, 1, 2)
        ),
    ),
    "track": (
        lambda obj: layer(obj, "color", {1: (0, 0, 0, 1), 21: (1, 1, 1, 1)}),
        lambda obj: (go(11), obj.color[0])[1] == near(0.5),
    ),
    "part": (lambda obj: box("Nose", parent=obj, size=0.1), lambda obj: len(obj.children) == 2),
    "part moved": (
        lambda obj: setattr(named("Fin"), "location", (0, 0, 0.3)),
        lambda obj: obj.children[0].location.z == near(0.3),
    ),
    "part removed": (lambda obj: bpy.data.objects.remove(named("Fin")), lambda obj: not obj.children),
    **{name: EDITS[name] for name in ("material", "shadow", "color", "keys", "driver")},
}


@pytest.mark.parametrize("edit", MODEL_EDITS)
def test_a_change_to_the_model_reaches_every_shot_beside_the_users(edit):
    model = salvo()
    playbake.bake()
    named("Rocket Shot 002").display_type = "WIRE"
    (track := camera().constraints.new("TRACK_TO")).target = named("Rocket Shot 002")
    change, holds = MODEL_EDITS[edit]
    change(model)
    playbake.bake()
    assert all(holds(named(name)) for name in shots()) and len(shots()) == 3
    assert (track.target.name, track.target.display_type) == ("Rocket Shot 002", "WIRE")
    assert where(track.target, 30)[1] > 5
    playbake.clear()
    kept = [obj.name for obj in bpy.data.objects if obj.playbake.is_generated]
    assert kept == ["Rocket Shot 002", *["Rocket Shot 002 Fin"] * (edit == "hook")]


def test_what_is_taken_off_the_model_comes_off_its_shots():
    model = salvo()
    model.modifiers.new("Bevel", "BEVEL"), drive(model), key(model, "color", {1: (0, 0, 0, 1)})
    model["note"] = 1
    playbake.bake(), playbake.clear([model]), playbake.bake()
    (shot := named("Rocket Shot 001")).modifiers.new("Mine", "DISPLACE")
    model.modifiers.clear(), model.driver_remove("pass_index"), model.keyframe_delete("color", frame=1)
    del model["note"]
    playbake.bake()
    assert (shot.modifiers.keys(), len(shot.animation_data.drivers), "note" in shot) == (["Mine"], 0, False)
    assert ("color", 0) not in keys_of(shot)


def test_where_both_have_changed_a_shot_keeps_its_own_even_if_all_were_changed():
    model = baked()
    for name in shots():
        named(name).pass_index = 2
    for index in 5, 6:
        model.pass_index = index
        playbake.bake()
        assert {named(name).pass_index for name in shots()} == {2}


def test_a_mesh_that_is_renamed_and_then_replaced_is_no_edit_of_the_shots():
    model = baked()
    model.data.name, model.data = "Old", model.data.copy()
    playbake.bake()
    assert {named(name).data for name in shots()} == {model.data}


def test_a_shot_in_another_rotation_mode_flies_the_same():
    baked(spread=1, roll_rate=3)
    before = matrices(shot := named("Rocket Shot 002"), range(1, 40, 3))
    shot.rotation_mode = "ZXY"
    playbake.bake()
    assert (shot.rotation_mode, matrices(shot, range(1, 40, 3))) == ("ZXY", near(before))


def test_a_shot_that_a_lower_count_leaves_out_comes_back_as_it_was():
    model = baked()
    named("Rocket Shot 003").color = 1, 0, 0, 1
    playbake.bake([behave(model, count=2)])
    assert shots() == ["Rocket Shot 001", "Rocket Shot 002"] and not curves(named("Rocket Shot 003"))
    playbake.bake([behave(model, count=3)])
    assert len(shots()) == 3 and named("Rocket Shot 003").color[1] == 0


def test_a_setting_overrules_an_edit_to_a_trail_and_keeps_the_material():
    model = baked()
    slot(trail := named("Rocket Trail"))
    trail.color = 1, 0, 0, 1
    playbake.bake([behave(model, trail_material=bpy.data.materials.new("Plasma"), trail_color=(0, 0, 1))])
    assert (trail.active_material.name, trail.color[:]) == ("Plasma", (0, 0, 1, 1))
    assert bpy.data.materials["Mine"].use_fake_user


@pytest.mark.parametrize("clears", [False, True])
def test_renamed_smoke_stays_on_its_trail(clears):
    baked()
    bpy.data.materials["Playbake Smoke"].name = "Exhaust"
    if clears:
        playbake.clear()
    playbake.bake()
    assert (
        named("Rocket Trail").active_material.name == "Exhaust" and "Playbake Smoke" not in bpy.data.materials
    )


def test_edits_to_a_trails_nodes_outlast_a_change_of_its_settings():
    model = baked()
    (modifier := named("Rocket Trail").modifiers[0]).node_group.nodes.new("ShaderNodeMath").name = "Mine"
    playbake.bake([behave(model, trail_width=3)])
    playbake.clear(), playbake.bake()
    nodes = modifier.node_group.nodes
    assert "Mine" in nodes and nodes["Width"].outputs[0].default_value == 3


def test_an_effect_that_was_moved_keeps_that_offset_from_its_hit():
    model = baked()
    (effect := named("Rocket Effect 001")).location.z += 2
    named("Ship").location.x = 5
    hit = events(playbake.bake([model]), "HIT")[0]
    assert where(effect, 41) == near(np.add(hit.point, (0, 0, 2)))


def test_speakers_keep_their_volume_and_slip_through_another_sound(boom):
    model = baked(sound=boom)
    speaker = named("Rocket Sound 001")
    strip, speaker.data.volume = speaker.animation_data.nla_tracks[0].strips[0], 0.25
    strip.frame_start_ui -= 2
    other = bpy.data.sounds.load(boom.filepath)
    playbake.bake([behave(model, sound=other, hit_frame=30, count=4)])
    assert {(data.volume, data.sound) for data in bpy.data.speakers} == {(0.25, other)}
    assert strip.frame_start == near(28, 0.01)
    playbake.clear()
    assert strip.mute


def test_a_camera_cut_follows_its_hit_and_outlasts_clear(scene):
    model = baked()
    cut = next(marker for marker in scene.timeline_markers if "002" in marker.name)
    cut.camera, cut.name, cut.frame = camera(), "Cut", cut.frame - 5
    playbake.clear()
    assert scene.timeline_markers.keys() == ["Cut"]
    playbake.bake([behave(model, hit_frame=30)])
    assert (len(scene.timeline_markers), cut.name, cut.frame, cut.camera.name) == (3, "Cut", 28, "Camera")


def by_driver(block, shot):
    target = block.driver_add("energy" if hasattr(block, "energy") else "audio_volume").driver.variables.new()
    target.targets[0].id, target.targets[0].data_path = shot, '["thrust"]'
    return lambda: target.targets[0].id


def by_setting(holder, name, shot):
    setattr(holder, name, shot)
    return lambda: getattr(holder, name)


def by_node(shot):
    tree = grass(1, 1).modifiers[0].node_group
    return by_setting(tree.nodes.new("GeometryNodeObjectInfo").inputs[0], "default_value", shot)


POINTERS = {
    "parent": lambda shot: by_setting(camera(), "parent", shot),
    "constraint": lambda shot: by_setting(camera().constraints.new("TRACK_TO"), "target", shot),
    "focus": lambda shot: by_setting(camera().data.dof, "focus_object", shot),
    "driver": lambda shot: by_driver(add("Lamp", bpy.data.lights.new("Lamp", "POINT")).data, shot),
    "scene's driver": lambda shot: by_driver(bpy.context.scene, shot),
    "node": by_node,
}


@pytest.mark.parametrize("how", POINTERS)
def test_what_points_at_a_shot_has_it_back_after_clear_and_bake(how):
    model = baked()
    pointed = POINTERS[how](shot := named("Rocket Shot 002"))
    flight, model.name = path(shot, range(1, 40, 4)), "Hellfire"
    playbake.clear()
    assert not shots()
    playbake.bake()
    assert (pointed().name, path(pointed(), range(1, 40, 4))) == ("Hellfire Shot 002", near(flight))


def test_a_mesh_that_rides_a_shot_does_not_block_it():
    baked()
    box("Decal", size=2, parent=named("Rocket Shot 002"))
    box("Glow", size=2).constraints.new("COPY_LOCATION").target = named("Rocket Shot 001")
    assert [hit.other for hit in events(playbake.bake(), "HIT")] == ["Ship"] * 3


def test_the_collection_of_shots_stays_where_it_is_filed(scene):
    model, made, mine = baked(), bpy.data.collections["Rocket Shots"], collection("FX")
    scene.collection.children.unlink(made), mine.children.link(made)
    made.name = "Volley"
    (other := scene.view_layers.new("Background")).layer_collection.children["FX"].exclude = True
    playbake.clear(), playbake.bake([behave(model, count=4)]), other.update()
    assert (len(mine.all_objects), shots(other), mine.children.keys()) == (8, [], ["Volley"])


@pytest.mark.parametrize("linked", [False, True])
@pytest.mark.parametrize("name", ["Rocket Shot 002", "Rocket Trail", "Rocket Effect 002"])
def test_a_duplicate_is_the_users_even_once_its_original_is_deleted(name, linked):
    model = baked()
    go(44 if "Effect" in name else 20)
    (hero := duplicate(named(name), linked)).name = "Hero"

    def looks():
        go(44)
        shown = bpy.context.evaluated_depsgraph_get().object_instances
        sizes = [
            each.matrix_world.to_scale().x for each in shown if each.parent and each.parent.name == "Hero"
        ]
        return matrices(hero, (20, 30)).tolist(), sizes, len(hero.data.vertices) if hero.data else 0

    before = looks()
    playbake.bake([behave(model, hit_frame=25)])
    bpy.data.objects.remove(named(name))
    assert len(events(playbake.bake([behave(model, hit_frame=30)]), "HIT")) == 3 and name in bpy.data.objects
    playbake.clear()
    assert looks() == before


def test_a_duplicate_shot_can_be_given_a_behavior_and_be_aimed_at():
    baked()
    go(10)
    hero = duplicate(named("Rocket Shot 001"))
    own = path(hero, range(1, 50, 3))
    assert ops.add(kind="THROW") == {"FINISHED"}
    behave(hero, frame_start=20), rocket("Chaser", (9, 9, 9), target=hero, hit_frame=25, max_acceleration=1e4)
    assert one(playbake.bake(), "HIT", "Chaser").other == hero.name
    playbake.clear()
    assert path(hero, range(1, 50, 3)) == near(own)


def test_the_shots_of_a_deleted_model_stay_until_the_whole_scene_is_cleared():
    select(baked()), bpy.ops.object.delete()
    playbake.bake([thrown := ball()]), playbake.clear([thrown])
    assert len(shots()) == 3
    playbake.clear()
    assert not any(obj.playbake.is_generated for obj in bpy.data.objects)


def test_a_shot_that_was_deleted_comes_back():
    baked()
    camera().data.dof.focus_object = named("Rocket Shot 001")
    select(named("Rocket Shot 001"), named("Rocket Shot 002")), bpy.ops.object.delete()
    playbake.bake()
    assert len(shots()) == 3 and named("Rocket Shot 002 Fin").parent == named("Rocket Shot 002")


@pytest.mark.parametrize("kind", ["LINK_COPY", "FULL_COPY"])
def test_a_copy_of_the_scene_keeps_its_shots(kind, scene):
    model = baked()
    bpy.ops.scene.new(type=kind)
    (second,) = set(bpy.data.scenes) - {scene}
    count = len(second.objects)
    playbake.bake([behave(model, hit_frame=30)], scene=scene)
    playbake.bake(scene=second)
    assert (len(scene.objects), len(second.objects), len(shots(second))) == (count, count, 3)
    playbake.clear(scene=scene)
    assert len(shots(second)) == (3 if kind == "FULL_COPY" else 0)
    playbake.bake(scene=scene)
    assert (len(scene.objects), len(second.objects), len(second.timeline_markers)) == (count, count, 3)


def overridden(folder, model):
    kit, scene = collection("Kit", model, named("Fin"), named("Ship")), bpy.context.scene
    for name in "Rocket Shots", "Rocket Effects":
        scene.collection.children.unlink(made := bpy.data.collections[name]), kit.children.link(made)
    bpy.ops.wm.save_as_mainfile(filepath=(file := str(folder / "kit.blend")), copy=True)
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.context.scene.frame_end = 60
    bpy.ops.wm.link(directory=f"{file}/Collection/", filename="Kit", instance_collections=True)
    select(named("Kit")), bpy.ops.object.make_override_library()
    for name in "Rocket", "Fin", "Ship":
        bpy.data.objects[name, None].override_library.is_system_override = False


@pytest.mark.parametrize("count", [2, 3, 4])
def test_an_overridden_salvo_bakes_into_its_own_shots(count, tmp_path):
    overridden(tmp_path, baked())
    for frame in 30, 25:
        objects = reopen(tmp_path)
        playbake.bake([behave(objects["Rocket", None], count=count, hit_frame=frame)])
    objects = reopen(tmp_path)
    assert len(shots()) == count and where(objects["Rocket Shot 001", None], 25)[1] == near(28, 0.01)
    go(24)
    trail = objects["Rocket Trail", None].evaluated_get(bpy.context.evaluated_depsgraph_get())
    assert max(vertex.co.y for vertex in trail.data.vertices) > 24 and trail.active_material
    playbake.clear(), reopen(tmp_path)
    assert not shots()
    playbake.bake()
    assert len(shots()) == count


def test_make_real_keeps_what_was_done_to_the_shots():
    model = baked()
    shot = named("Rocket Shot 002")
    shot.visible_shadow, lamp = False, add("Lamp", bpy.data.lights.new("Lamp", "POINT"))
    key(shot, "pass_index", {1: 0, 9: 5})
    pointed = by_driver(lamp.data, shot)
    select(model), ops.make_real()
    real = pointed()
    assert (real.name, real.playbake.kind, real.visible_shadow) == ("Rocket Shot 002", "MISSILE", False)
    assert ("pass_index", 0) in keys_of(real) and not any(
        obj.playbake.is_generated for obj in bpy.data.objects
    )


def test_a_bake_that_is_stopped_changes_nothing_that_the_last_one_made(boom):
    model = baked(sound=boom)
    behave(model, hit_frame=30, count=2), model.modifiers.new("Bevel", "BEVEL")
    before, flight = state(), path(named("Rocket Shot 001"), (10, 20))

    def stop(fraction):
        if fraction > 0.85:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        playbake.bake(progress=stop)
    assert state() == before and path(named("Rocket Shot 001"), (10, 20)) == near(flight, 0)
    assert not named("Rocket Shot 001").modifiers


def test_clear_says_what_it_has_kept(capfd):
    baked()
    slot(named("Rocket Trail"))
    ops.clear(scope="SCENE")
    assert "Kept Rocket Trail" in capfd.readouterr().out


def test_a_changed_effect_is_restarted_anew():
    baked()
    named("Puff").color = 1, 0, 0, 1
    playbake.bake()
    assert named("Rocket Effect 001").instance_collection.objects[0].color[1] == 0
    assert sum(each.name.startswith("Burst") for each in bpy.data.collections) == 4


def sparks(obj, name="Sparks"):
    obj.modifiers.new(name, "PARTICLE_SYSTEM")
    return obj.particle_systems[-1].settings


def test_a_shot_that_has_to_be_copied_anew_keeps_all_that_was_done_to_it():
    model = baked()
    planned = where(named("Rocket Shot 002"), 20)
    key(shot := named("Rocket Shot 002"), "delta_location", {1: (0, 0, 0), 9: (0, 0, 2)})
    sparks(shot, "Mine").count, shot.name = 77, "Hero"
    collection("FX", shot)
    for change in hook, sparks:
        change(model), playbake.bake()
        hero = named("Hero")
        assert where(hero, 20) == near(np.add(planned, (0, 0, 2)))
        assert where(hero, 20) == near(playbake.simulate().tracks["Rocket Shot 002"].locations[19])
        assert 77 in [each.settings.count for each in hero.particle_systems] and "Hook" in hero.modifiers
        assert ([each.name for each in hero.users_collection], len(shots())) == (["FX"], 3)


def test_particle_settings_that_were_tuned_or_chosen_on_a_shot_stay():
    own = sparks(model := salvo())
    playbake.bake()
    tuned, chosen, shared = (named(name).particle_systems[0] for name in shots())
    tuned.settings.lifetime, chosen.settings, shared.settings = 7, own.copy(), own
    playbake.bake([behave(model, hit_frame=30)])
    assert (tuned.settings.frame_end, chosen.settings.frame_end, own.frame_end) == (30, 200, 200)
    playbake.clear(), playbake.bake()
    assert named("Rocket Shot 001").particle_systems[0].settings.lifetime == 7


def test_an_effect_whose_place_is_keyed_does_not_drift():
    baked()
    key(effect := named("Rocket Effect 001"), "location", {41: (0, 28, 6)})
    for _ in range(2):
        playbake.bake()
        assert where(effect, 42) == near((0, 28, 6))


def test_strips_that_meet_between_frames_reach_the_shots():
    baked()
    strip = layer(fin := named("Fin"), "color", {1: (0, 0, 0, 1), 9: (1, 1, 1, 1)}, frame_start_ui=2.5)
    fin.animation_data.nla_tracks[0].strips.new("Next", 11, strip.action).frame_start_ui = 10.5
    playbake.bake()
    (track,) = named("Rocket Shot 001 Fin").animation_data.nla_tracks
    assert [(each.frame_start, each.frame_end) for each in track.strips] == [(2.5, 10.5), (10.5, 18.5)]


def test_a_modifier_that_can_be_there_only_once_can_be_renamed():
    (model := salvo()).modifiers.new("Wall", "COLLISION")
    playbake.bake()
    model.modifiers[0].name = "Bumper"
    playbake.bake()
    assert named("Rocket Shot 001").modifiers.keys() == ["Bumper"]


@pytest.mark.parametrize("call", [playbake.bake, playbake.clear])
def test_a_trail_that_was_converted_is_the_users(call):
    baked(), go(30), select(trail := named("Rocket Trail"))
    bpy.ops.object.convert(target="MESH")
    faces = len(trail.data.polygons)
    call()
    assert len(trail.data.polygons) == faces > 0 and not (trail.hide_render or trail.playbake.is_generated)


def test_a_trail_in_edit_mode_is_refused_by_name():
    baked(), select(named("Rocket Trail")), bpy.ops.object.mode_set(mode="EDIT")
    with pytest.raises(playbake.PlaybakeError, match="Rocket Trail is in Edit Mode"):
        playbake.bake()


def test_a_trail_that_was_switched_off_stays_off():
    baked()
    named("Rocket Trail").hide_render = True
    playbake.clear(), playbake.bake()
    assert named("Rocket Trail").hide_render and not named("Rocket Trail").hide_viewport


def test_what_a_newer_format_has_made_is_refused_by_name():
    baked()
    entry = named("Rocket Trail").playbake
    entry.role, entry.format = "Decal 1", 99
    duplicate(named("Rocket Shot 001"))
    with pytest.raises(playbake.PlaybakeError, match="Rocket Trail was saved by a newer Playbake"):
        playbake.bake()


def test_make_real_passes_on_what_was_done_to_trails_effects_speakers_and_markers(boom, scene):
    model = baked(sound=boom)
    slot(named("Rocket Trail"))
    effect, named("Rocket Sound 001").data.volume = named("Rocket Effect 002"), 0.25
    cut = next(marker for marker in scene.timeline_markers if "002" in marker.name)
    effect.delta_scale, cut.camera = (3, 3, 3), camera(parent=named("Rocket Shot 002"))
    playbake.bake(), select(model), ops.make_real()
    assert matrix(cut.camera, 55).to_scale()[:] == near((1, 1, 1))
    playbake.bake(), behave(named("Rocket Shot 002"), hit_frame=50), playbake.bake()
    assert (cut.frame, len(scene.timeline_markers), matrix(effect, 51).to_scale().x) == (50, 3, near(3))
    assert {obj.active_material.name for obj in scene.objects if "Trail" in obj.name} == {"Mine"}
    assert [obj.data.volume for obj in scene.objects if obj.type == "SPEAKER"] == [0.25] * 3


def test_a_camera_cut_outlasts_a_salvo_becoming_one_missile(scene):
    model = baked()
    (cut := min(scene.timeline_markers, key=lambda marker: marker.frame)).camera = camera()
    playbake.bake([behave(model, count=1, hit_frame=30)])
    assert (scene.timeline_markers.keys(), cut.frame) == (["Rocket hits Ship"], 30)


def test_a_muted_sound_and_a_particle_seed_outlast_clear(boom):
    sparks(salvo(sound=boom)), playbake.bake()
    track, system = (
        named("Rocket Sound 001").animation_data.nla_tracks[0],
        named("Rocket Shot 001").particle_systems[0],
    )
    track.mute, system.seed = True, 5
    playbake.clear(), playbake.bake()
    assert (track.mute, system.seed) == (True, 5)
