"""Effects that restart, ride and vary, the ready ones, and particles that outlive their emitters."""

import bpy
import numpy as np
import pytest

import playbake
from support import *

ops = bpy.ops.playbake


def growing(name="Puff"):
    return key(box(name), "scale", {101: (0, 0, 0), 113: (2, 2, 2)})


def strike(effect, frames=(30, 60), **settings):
    ship = bpy.data.objects.get("Ship") or box("Ship", (0, 30, 5), 4)
    settings = {"use_effect_restart": True, "max_acceleration": 999} | settings
    return [
        rocket(f"Rocket {frame}", target=ship, hit_frame=frame, effect=effect, **settings) for frame in frames
    ]


def shown(frame, look=lambda each: each.matrix_world.to_scale().x, kind="MESH"):
    """Something about each object that an effect shows on a frame."""
    go(frame)
    every = bpy.context.evaluated_depsgraph_get().object_instances
    return [
        look(each)
        for each in every
        if each.is_instance and each.object.type == kind and each.parent.original.scale.length
    ]


def effects(owner):
    return sorted(bpy.data.collections[f"{owner} Effects"].objects, key=lambda obj: obj.name)


def test_each_effect_plays_from_its_own_hit_and_clear_leaves_only_the_users(tmp_path):
    strike(collection("Burst", growing(), linked=False))
    before = state()
    for _ in range(2):
        assert not playbake.bake().warnings
    reopen(tmp_path)
    assert [shown(frame) for frame in (29, 33, 36, 59, 66)] == [[], [near(0.5)], [near(1)], [], [near(1)]]
    playbake.clear()
    assert state() == before


def test_an_effect_that_misses_its_event_warns_and_the_offer_mends_it():
    strike(collection("Burst", growing()), (30, 105), use_effect_restart=False)
    (reason,) = playbake.simulate().reasons
    assert (
        reason.text
        == "Rocket 30 shows Burst on frame 30, but that plays from frame 101 to 113: turn on Restart"
    )
    ops.apply_value(object=reason.object, setting=reason.setting, value=reason.value)
    assert not playbake.bake().warnings
    assert (shown(36), shown(107)) == ([near(1)], [near(1)])


def test_lights_materials_shape_keys_strips_and_children_restart_together():
    blob, lamp, root = box("Blob"), add("Lamp", bpy.data.lights.new("Lamp", "POINT")), empty("Root")
    key(lamp.data, "energy", {203: 0, 213: 100})
    blob.data.materials.append(material := bpy.data.materials.new("Fire"))
    key(material, "roughness", {201: 0, 211: 1})
    blob.shape_key_add(), blob.shape_key_add(name="Swell")
    key(blob.data.shape_keys, 'key_blocks["Swell"].value', {201: 0, 221: 1})
    layer(root, "location", {201: (0, 0, 0), 211: (0, 0, 10)})
    blob.parent = root
    strike(collection("Outer", root, lamp))[0].playbake.effect.children.link(
        collection("Inner", blob, linked=False)
    )
    before = state()
    result = playbake.bake()

    def look(each):
        data = each.object.original.data
        return (
            each.matrix_world.translation.y,
            each.object.active_material.roughness,
            data.shape_keys.key_blocks[1].value,
        )

    for hit in events(result, "HIT"):
        assert shown(hit.frame + 5, look) == [near((hit.point[1] - 5, 0.5, 0.25))]
        assert shown(hit.frame + 5, lambda each: each.object.data.energy, "LIGHT") == [near(30)]
    playbake.clear()
    assert state() == before


def test_a_curve_that_repeats_goes_on_repeating():
    curves(puff := growing())[0].modifiers.new("CYCLES")
    strike(collection("Burst", puff), [30], effect_time=2)
    playbake.bake()
    assert shown(60) == [near(1)]


def emitter(name, first, last, life, **attributes):
    obj = box(name, size=0.1, **attributes)
    obj.modifiers.new("Sparks", "PARTICLE_SYSTEM")
    settings = obj.particle_systems[0].settings
    settings.frame_end, settings.frame_start, settings.lifetime, settings.count = last, first, life, 100
    return obj


def alive(obj):
    system = obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).particle_systems[0]
    return sum(particle.alive_state == "ALIVE" for particle in system.particles)


def test_particles_in_an_effect_are_born_from_its_hit():
    strike(collection("Burst", source := emitter("Source", 101, 111, 50), linked=False))
    playbake.bake()
    copies = [effects(name)[0].instance_collection.objects[0] for name in ("Rocket 30", "Rocket 60")]
    for frame in range(1, 66):
        go(frame)
    assert [alive(each) for each in copies] == [100, near(50, 1)]
    assert source.particle_systems[0].settings.frame_start == 101


@pytest.mark.parametrize("count", [1, 2])
def test_a_childs_particles_live_out_their_lives(count):
    (obj,) = strike(None, [30], count=count, frame_start=10)
    emitter("Smoke", 1, 201 if count > 1 else 30, 20, parent=obj)
    before = state()
    assert not playbake.bake().warnings
    smoke, counts = bpy.data.objects["Smoke" if count == 1 else "Rocket 30 Shot 001 Smoke"], {}
    for frame in range(1, 56):
        go(frame)
        counts[frame] = 0 if smoke.hide_render else alive(smoke)
    assert counts[30] > counts[40] > counts[46] > counts[51] == 0
    assert is_gone(smoke, 55) and max(matrix(smoke, 31).to_scale()) == 0
    playbake.clear()
    assert state() == before


def test_particles_that_go_on_coming_after_the_hit_get_a_warning():
    emitter("Smoke", 1, 200, 20, parent=strike(None, [30])[0])
    assert playbake.simulate().warnings == [
        "Rocket 30 vanishes, but Smoke goes on emitting there: set the End of its particles to 30"
    ]


@pytest.mark.parametrize("by_bone", [False, True])
def test_an_attached_effect_stays_on_its_spot_of_a_turning_ship(by_bone):
    ship, turns = box("Ship", (0, 30, 5), 4), {1: (0, 0, 0), 100: (0.5, 0, 3)}
    if by_bone:
        ship.location, ship.parent = (0, 0, 0), rig(at=(0, 30, 4))
        ship.parent_type, ship.parent_bone, ship.parent.pose.bones[0].rotation_mode = "BONE", "Hand", "XYZ"
    key(ship.parent or ship, 'pose.bones["Hand"].rotation_euler' if by_bone else "rotation_euler", turns)
    strike(collection("Burst", growing()), [30], use_effect_attach=True)
    playbake.bake()
    (effect,) = effects("Rocket 30")
    spots = [matrix(ship, frame).inverted() @ matrix(effect, frame) for frame in (30, 41, 53)]
    assert np.array(spots) == near([spots[0]] * 3)
    assert np.abs(spots[0].translation).max() == near(2)


def test_an_attached_flash_rides_the_muzzle():
    barrel = box("Barrel", size=(0.2, 2, 0.2), parent=(gun := drift(box("Gun", size=0.5), (2, 0, 0))))
    behave(gun, "TURRET", target=drift(box("Crate", (0, 8, 0)), (-2, 0, 2)), barrel=barrel, fire_rate=0.5)
    behave(gun, effect=collection("Flash", growing()), use_effect_attach=True)
    playbake.bake()
    for frame in 2, 12, 24:
        assert where(effects("Gun")[0], frame) == near(matrix(barrel, frame) @ Vector((0, 1, 0)))


def test_variation_turns_and_sizes_by_the_seed():
    (obj,) = strike(collection("Burst", growing()), [30], count=12, output="INSTANCES", effect_variation=1)

    def poses():
        playbake.bake()
        return np.array([matrix(each, 35).to_3x3() for each in effects("Rocket 30")])

    first = poses()
    sizes = np.linalg.norm(first[..., 2], axis=1)
    assert first[..., 2] / sizes[:, None] == near([(0, -1, 0)] * 12)
    assert 0.5 <= sizes.min() < 0.9 and 1.1 < sizes.max() <= 1.5
    assert np.ptp(first[:, 0, 0] / sizes) > 1
    assert len({each.instance_collection for each in effects("Rocket 30")}) == 1
    assert poses() == near(first, 0)
    obj.playbake.seed = 1
    assert poses() != near(first)


def test_a_destroy_effect_plays_at_the_center_of_what_is_destroyed_and_blocks_nothing():
    first, _ = strike(None)
    ship = behave(bpy.data.objects["Ship"], health=2, use_effect_restart=True, effect_time=0.1)
    ship.playbake.destroy_effect = collection("Wreck", growing(), wall(-20))
    ball(velocity=(-30, 0, 0))
    before = state()
    assert len(events(playbake.bake(), "HIT")) == 2
    (effect,) = effects("Ship")
    assert (where(effect, 60), is_gone(effect, 59), sorted(shown(69))) == (
        near((0, 30, 5)),
        True,
        near((1, 1.5)),
    )
    playbake.clear([first]), playbake.clear([bpy.data.objects["Ball"]])
    assert state() == before


@pytest.mark.parametrize(
    ("fill", "words"),
    [
        (lambda obj: [], "which is empty"),
        (lambda obj: [obj, growing()], "which holds Rocket 30 itself"),
        (lambda obj: [grass(1, 1)], "in which Lawn follows the scene's clock"),
        (
            lambda obj: [growing(), key(empty("Old"), "hide_render", {1: False})],
            "which restarts from an early key of Old",
        ),
    ],
)
def test_an_effect_that_cannot_work_says_why(fill, words):
    (obj,) = strike(None, [30])
    obj.playbake.effect = collection("Burst", *fill(obj))
    (reason,) = playbake.bake().reasons
    assert (reason.setting, reason.text.startswith(f"Rocket 30 has the Effect Burst, {words}")) == (
        "effect",
        True,
    )


@pytest.mark.parametrize("name", ["EXPLOSION", "FLASH", "DUST"])
def test_a_ready_effect_is_set_up_to_fit_and_stays_through_clear(name, scene):
    one_, other = strike(None, use_effect_restart=False)
    select(one_, other)
    assert ops.add_effect(name=name) == {"FINISHED"}
    made = one_.playbake.effect
    assert (other.playbake.effect, other.playbake.effect_time) == (made, made.playbake.length)
    assert not any(obj.visible_get() for obj in made.objects)
    before, result = state(), playbake.bake()
    assert (result.warnings, frames_of(result, "HIT").tolist()) == ([], [30, 60])
    ages = [min(shown(frame, lambda each: each.object["age"])) for frame in (31, 61)]
    assert ages == near([1.1 / 24 / made.playbake.length] * 2)
    playbake.clear()
    assert (state(), scene.cycles.transparent_max_bounces) == (before, 8)
    one_.scale = 3, 3, 3
    select(one_)
    ops.add_effect(name=name)
    assert one_.playbake.effect.playbake.size == near(3 * made.playbake.size)


def test_a_ready_effects_size_length_and_color_change_it():
    select(*strike(None, [30]))
    ops.add_effect(name="EXPLOSION")
    playbake.bake()

    def lamp(frame):
        return shown(frame, lambda each: (each.object.data.energy, *each.object.data.color), "LIGHT")[0]

    sizes, watts, inputs = shown(34), lamp(34)[0], bpy.context.object.playbake.effect.playbake
    assert not forecast().outdated_bakes
    inputs.size, inputs.length, inputs.color = inputs.size * 2, inputs.length * 2, (0, 0, 1)
    assert forecast().outdated_bakes == {"Rocket 30"}
    playbake.bake()
    assert shown(38) == pytest.approx(np.array(sizes) * 2, rel=0.02)
    assert lamp(38) == pytest.approx((watts * 4, 0, 0, 1), rel=0.02)
    assert bpy.context.object.playbake.effect_time == near(3)


def test_what_neither_hits_nor_fires_gets_a_ready_effect_for_its_destruction():
    select(crate := behave(box("Crate"), health=1))
    ops.add_effect(name="EXPLOSION")
    assert (crate.playbake.effect, crate.playbake.destroy_effect.name) == (None, "Explosion")
    assert "destroy_effect.playbake.size" in crate.playbake.rows()[""]


def test_in_cycles_a_fireball_lights_the_ground_and_cools(scene, tmp_path):
    floor()
    select(behave(box("Bomb", (0, 0, 3)), "THROW", velocity=(0, 0, -20), on_hit="VANISH"))
    ops.add_effect(name="EXPLOSION")
    playbake.bake()
    before, hot, cool = (render(frame, (14, 0, 4), (0, 0, 1), tmp_path, (32, 24)) for frame in (2, 8, 28))
    assert hot[:4, 12:20, 0].mean() > 1.5 * before[:4, 12:20, 0].mean()
    assert hot[12, 15:17, 0].mean() > 4 * cool[12, 15:17, 0].mean()


def test_the_preview_rings_an_effect_while_it_shows():
    select(*strike(collection("Burst", box("Puff", size=3)), [30]))
    sketch = forecast().sketches["Rocket 30"]
    counts = [sum(map(len, sketch.dressing(frame).values())) for frame in (29, 30, 53, 54)]
    assert (counts, sketch.bursts[0].radius) == ([0, 3, 3, 0], 1.5)


def test_scrubbing_does_not_outdate_a_bake_with_a_restarted_effect():
    lamp = add("Lamp", key(bpy.data.lights.new("Lamp", "POINT"), "color", {101: (1, 0, 0), 113: (0, 1, 0)}))
    (obj,) = strike(collection("Burst", growing(), lamp), [30])
    playbake.bake()
    go(107), select(obj)
    assert (forecast().outdated_bakes, forecast().sketches[obj.name].bursts[0].radius) == (set(), 1)


def test_an_effect_of_baked_debris_restarts_from_the_first_bake_on():
    shard = behave(box("Shard"), "THROW", velocity=(24, 0, 0), frame_start=100, collision_shape="POINT")
    strike(collection("Debris", shard), [30])
    for _ in range(2):
        playbake.bake()
        assert shown(33, lambda each: abs(each.matrix_world.translation.x)) == [near(3)]


def test_what_particles_show_restarts_with_them():
    settings = emitter("Source", 101, 101, 50).particle_systems[0].settings
    settings.render_type, settings.instance_object = "OBJECT", growing()
    strike(collection("Burst", bpy.data.objects["Source"]), [30])
    playbake.bake()
    copy = effects("Rocket 30")[0].instance_collection.objects[0].particle_systems[0].settings.instance_object
    go(36)
    assert copy.evaluated_get(bpy.context.evaluated_depsgraph_get()).scale.x == near(1)


@pytest.mark.parametrize("how", ["driver", "hook", "parent"])
def test_what_follows_a_keyed_control_restarts_with_it(how):
    control, blob = key(empty("Control"), "location", {101: (0, 0, 0), 113: (4, 0, 0)}), box("Blob")
    if how == "driver":
        blob.shape_key_add()
        blob.shape_key_add().data[7].co.x += 4
        driver = blob.data.shape_keys.key_blocks[1].driver_add("value").driver
        target, driver.expression = driver.variables.new().targets[0], "var / 4"
        target.id, target.data_path = control, "location.x"
    elif how == "hook":
        (hook := blob.modifiers.new("Hook", "HOOK")).object = control
        hook.vertex_indices_set([7])
    else:
        blob.parent = control
    strike(collection("Burst", blob, *[control] * (how != "parent")), [30])
    go(113)
    playbake.bake()
    assert shown(36, lambda each: (each.object.matrix_world @ each.object.data.vertices[7].co).x) == [
        near(2.5)
    ]


@pytest.mark.parametrize("fps", [12, 60])
def test_a_ready_effect_takes_as_many_seconds_at_another_frame_rate(fps, scene):
    select(*strike(None, [30]))
    ops.add_effect(name="EXPLOSION")
    playbake.bake()
    scene.render.fps = fps
    assert forecast().outdated_bakes
    playbake.bake()
    assert min(shown(30 + fps, lambda each: each.object["age"])) == near(1 / 1.5, 0.01)
