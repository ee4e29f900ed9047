"""Random settings, up to their hard limits. Each is baked or refused: no traceback, no NaN, and an end."""

import signal
from contextlib import contextmanager

import bpy
import numpy as np
import pytest

import playbake
from playbake.scene.structs import plain
from support import *

TRIALS, LAST = 8, 24
PATIENCE = 120  # Seconds of work on a scene of one second. It tells an endless run, and is no test of speed.
KINDS = list(playbake.behaviors.BEHAVIORS)
MOVES = "", "R2 U", "U999999999", ". . L", "R1.5", "x"


@contextmanager
def ending():
    def give_up(*_):
        raise TimeoutError("the run does not end")

    if not hasattr(signal, "setitimer"):
        yield
        return
    before = signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, PATIENCE)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


def build(kind, random):
    """The actor, and what its pointers can be set to, by their type."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.context.scene.frame_end, bpy.context.scene.render.fps = LAST, int(random.choice([12, 24, 60]))
    floor(size=60), box("Wall", (0, 0.5, 1), (3, 0.3, 2))
    goal = drift(box("Goal", (2, 8, 1)), random.choice([0, 1]) * random.uniform(-3, 3, 3))
    obj = strider("Actor") if kind in {"WALKER", "GRID"} and random.random() < 0.3 else box("Actor", size=0.5)
    obj = add("Lens", bpy.data.cameras.new("Lens")) if kind == "CAMERA" else obj
    obj.location = random.choice([(0, -3, 0.25), (0, 0, 0), (2, 8, 1), (0, -3, 4)])
    obj.scale = random.choice([(1, 1, 1)] * 6 + [(0.01, 0.01, 0.01), (-1, 2, 1), (0, 0, 0)])
    behave(obj, kind, target=goal if random.random() < 0.8 else None)
    marks = collection(
        "Marks", mark("Mark 1", (3, -1, 0)), mark("Mark 2", (3, 4, 0), int(random.choice([0, 12])))
    )
    ammo = behave(box("Ammo", (0, 0, -9), 0.1), random.choice(["MISSILE", "THROW"]))
    others = [goal, ammo, sphere("Planet", (0, -3, -9), 6), box("Part", (0, 0.3, 0.3), 0.2, parent=obj), None]
    return obj, {
        "Object": others,
        "Collection": [marks, collection("Things", box("Thing", (-4, 3, 1))), collection("Nothing"), None],
        "Action": [*bpy.data.actions, None],
    }


def number(setting, random):
    low, high = setting.hard_min, setting.hard_max
    soft = random.uniform(max(setting.soft_min, -30), min(setting.soft_max, 30))
    value = random.choice([low, high, soft, soft, soft, 0, 1e-6, min(setting.soft_max, 1e3)])
    value = min(max(value, low), high)
    return int(value) if setting.type == "INT" else value


def value_for(setting, pools, random):
    if setting.type == "POINTER":
        pool = pools.get(setting.fixed_type.identifier, [None])
        return pool[random.integers(len(pool))]
    if setting.type == "ENUM":
        return str(random.choice(setting.enum_items.keys()))
    if setting.type == "STRING":
        return str(random.choice(MOVES if setting.identifier == "moves" else ["", "Hand", 'No "such" bone']))
    if setting.type == "BOOLEAN":
        return bool(random.integers(2))
    return [number(setting, random) for _ in range(setting.array_length)] or number(setting, random)


def scramble(obj, pools, random):
    """Changes a few of the settings that an object's behavior has, and returns where and which."""
    groups, changed = {"", "salvo", obj.playbake.kind.lower()}, []
    every = [
        (name, each) for name, each in settings() if name.rpartition(".")[0] in groups and name != "kind"
    ]
    for row in random.choice(len(every), random.integers(1, 16), replace=False):
        name, setting = every[row]
        holder = obj.playbake.path_resolve(name.partition(".")[0]) if "." in name else obj.playbake
        setattr(holder, setting.identifier, value_for(setting, pools, random))
        changed.append((holder, setting.identifier))
    return changed


def is_baked():
    """False if the bake is refused."""
    try:
        with ending():
            result = playbake.bake()
    except playbake.PlaybakeError:
        return False
    assert all(np.isfinite([event.frame, *event.point]).all() for event in result.events)
    assert not [text for text in result.warnings if " nan " in text or " inf " in text]
    for curve in (curve for action in bpy.data.actions for curve in action_curves(action)):
        curve.keyframe_points.foreach_get("co", keys := np.zeros(2 * len(curve.keyframe_points), "f"))
        assert np.isfinite(keys).all(), curve.data_path
    return True


@pytest.mark.parametrize("kind", KINDS)
def test_any_settings_are_baked_or_refused(kind, random):
    """After a refusal, one setting at a time goes back to its default, so that most trials reach the laws."""
    for _ in range(TRIALS):
        obj, pools = build(kind, random)
        changes = scramble(obj, pools, random)
        if kind == "TURRET" and random.random() < 0.6:
            obj.playbake.turret.ammo = ammo = bpy.data.objects["Ammo"]
            changes += scramble(ammo, pools, random)
        while True:
            values = {
                f"{holder.id_data.name}.{name}": plain(getattr(holder, name), repr)
                for holder, name in changes
            }
            print(kind, obj.type, obj.location[:], obj.scale[:], obj.playbake.target, values)
            if is_baked() or not changes:
                break
            holder, name = changes.pop(random.integers(len(changes)))
            holder.property_unset(name)
        playbake.clear()
