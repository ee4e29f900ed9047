"""A warning or a miss names the setting that mends it, and the value that it names does."""

import dataclasses
import json
import re
from enum import Enum

import bpy
import pytest

import playbake
from playbake import wording
from playbake.motion import causes
from playbake.motion.causes.cue import NeverFires
from playbake.motion.causes.effect import EffectFault
from playbake.motion.causes.file import AlsoBaked
from playbake.motion.causes.missile import Outrun
from playbake.motion.causes.mover import NoGround, Stopped, Unreached
from playbake.motion.causes.throw import ApexFails, HandsOver, LapFails, Mistimed, Orbit, WrongLapTime
from playbake.motion.causes.turret import Lost, LostBehind, NeverSeen
from playbake.ui import preview
from support import *


def weak_missile():
    behave(empty("Rocket"), "MISSILE", target=empty("Mark", (90, 20, 0)), max_acceleration=20)


def slow_throw():
    ball(launch="SPEED", speed=5, target=box("Crate", (40, 0, 1.5)))


def short_sighted_turret():
    behave(empty("Turret"), "TURRET", target=empty("Enemy: tank", (0, 22.22, 0)))


def slow_shells():
    shell = ball((0, 0, -50), "Shell", speed=5, radius=0.1)
    behave(empty("Turret", (0, 0, 1)), "TURRET", target=box("Enemy: tank", (0, 14, 1)), ammo=shell)


def weak_ammo():
    rocket = behave(empty("Rocket"), "MISSILE", max_acceleration=1, launch_speed=0, flight_time=1)
    gun = behave(empty("Turret"), "TURRET", target=empty("Mark", (0, 14, 0)), ammo=rocket)
    key(gun, "playbake.turret.trigger", {1: "AUTO", 30: "HOLD"}, "CONSTANT")


def narrow_pass():
    for x in -1, 1:
        box("Cliff", (x * 101.5, 30, 0), (200, 4, 400))
    behave(empty("Rocket"), "MISSILE", target=empty("Mark", (0, 60, 0)), clearance=2)


def cut_weave(**settings):
    behave(empty("Rocket"), "MISSILE", target=empty("Mark", (0, 150, 0)), weave=30, **settings)


def shared_cell():
    for name in "A", "B":
        behave(empty(name), "GRID")


def hasty_lap(**timing):
    planet, mark = sphere("Planet", radius=15, subdivisions=4), empty("Hand", (0, 3, 16.5))
    bpy.context.scene.frame_end = 400
    ball((0, 0, 16.5), launch="TIME", planet=planet, target=mark, laps=1, collision_shape="POINT", **timing)


FIXABLE = {
    weak_missile: ("Rocket", "max_acceleration"),
    slow_throw: ("Ball", "speed"),
    short_sighted_turret: ("Turret", "range"),
    slow_shells: ("Shell", "speed"),
    weak_ammo: ("Rocket", "max_acceleration"),
    narrow_pass: ("Rocket", "clearance"),
    cut_weave: ("Rocket", "max_acceleration"),
    lambda: cut_weave(clearance=2): ("Rocket", "max_acceleration"),
    lambda: cut_weave(guidance="PURSUIT", speed=50): ("Rocket", "max_acceleration"),
    shared_cell: ("B", "hide_before_start"),
    hasty_lap: ("Ball", "flight_time"),
    lambda: hasty_lap(hit_frame=49): ("Ball", "hit_frame"),
}


def apply(reason):
    bpy.ops.playbake.apply_value(
        "EXEC_DEFAULT", True, object=reason.object, setting=reason.setting, value=reason.value
    )


@pytest.mark.parametrize("build", FIXABLE, ids=lambda build: " ".join(FIXABLE[build]))
def test_the_value_that_is_offered_mends_it(build):
    build()
    result = playbake.simulate()
    reason = result.reasons[0]
    assert ((reason.object, reason.setting), [reason.text]) == (FIXABLE[build], result.warnings)
    apply(reason)
    assert playbake.simulate().reasons == []


@pytest.mark.parametrize(
    ("meters", "shown", "value"), [(1, "22.3 m", 22.3), (0.01, "0.3 m", 30), (3, "66.7 m", 22.233)]
)
def test_the_value_is_in_blender_units_and_the_text_in_the_scenes(meters, shown, value, scene):
    scene.unit_settings.scale_length = meters
    short_sighted_turret()
    (reason,) = playbake.simulate().reasons
    assert reason.text == f"Turret never sees Enemy: tank, which is out of range; raise Range to {shown}"
    assert reason.value == near(value)


def test_the_value_for_ammo_is_enough_for_its_hardest_shot():
    weak_ammo()
    drift(bpy.data.objects["Mark"], (0, 2, 0)), behave(bpy.data.objects["Turret"], fire_rate=5)
    first, *misses = playbake.simulate().reasons
    assert first.value == max(miss.value for miss in misses) > min(miss.value for miss in misses)
    apply(first)
    assert playbake.simulate().reasons == []


@pytest.mark.parametrize(("hit_frame", "label"), [(0, "Flight Time"), (30, "Hit Frame")])
def test_a_blocked_throw_is_told_of_the_timing_that_the_panel_shows(hit_frame, label):
    wall(), ball(launch="TIME", target=empty("Mark", (20, 0, 0)), hit_frame=hit_frame)
    (reason,) = playbake.simulate().reasons
    assert reason.setting == label.lower().replace(" ", "_")
    assert f"Wall is in the way; try another {label}" in reason.text


def test_a_name_with_a_colon_is_said_whole():
    slow_shells()
    (warning,) = playbake.simulate().warnings
    assert warning.startswith("Turret holds its fire: Enemy: tank is out of reach")


def test_the_reasons_are_the_warnings_and_then_the_misses_that_are_not_asked_for():
    weak_missile()
    behave(empty("Decoy"), "MISSILE", target=box("Crate", (4, 30, 0), 2), aim_offset=(-4, 0, 0))
    behave(empty("Stray", (0, 0, 50)), "MISSILE")
    result = playbake.simulate()
    misses = [f"{event.object} {event.reason}" for event in events(result, "MISS", "Rocket")]
    assert [reason.text for reason in result.reasons] == [*result.warnings, *misses]
    assert {(reason.object, reason.setting, reason.value) for reason in result.reasons} == {
        ("Rocket", "max_acceleration", 45),
        ("Stray", "target", None),
    }
    assert {type(each) for each in (*result.warnings, result.events[0].kind, result.reasons[0].setting)} == {
        str
    }
    assert json.dumps([reason.value for reason in result.reasons])


def test_the_panel_of_a_turret_offers_its_ammos_value_and_undo_takes_it_back():
    slow_shells()
    select(bpy.data.objects["Turret"])
    bpy.ops.ed.undo_push()
    (reason,) = preview.refresh(bpy.context.scene).sketches["Turret"].warnings
    assert reason.action == f"Use {math.ceil(math.sqrt(G * 14) * 10) / 10} m/s"
    apply(reason)
    bpy.context.view_layer.update()
    assert preview.refresh(bpy.context.scene).sketches["Turret"].warnings == []
    bpy.ops.ed.undo()
    assert bpy.data.objects["Shell"].playbake.throw.speed == 5


@pytest.mark.parametrize(
    ("name", "setting", "cause"),
    [
        ("Gone", "speed", "no object Gone"),
        ("Ball", "range", "no setting range"),
        ("Ball", "target", "a number"),
        ("Ball", "format", "no setting format"),
    ],
)
def test_a_value_for_nothing_is_refused(name, setting, cause):
    ball()
    with pytest.raises(RuntimeError, match=cause):
        bpy.ops.playbake.apply_value(object=name, setting=setting, value=1)


def kinds(base=causes.Cause):
    """The classes of causes, less those that only gather others."""
    gathering = causes.Fixable, Mistimed, LapFails, NeverSeen, causes.AmmoFails
    below = {each for kind in base.__subclasses__() for each in {kind} | kinds(kind)}
    return below.difference(gathering, [EffectFault, ApexFails, Stopped, Unreached, NeverFires])


def samples(kind):
    """Causes of a kind with each value of each flag and choice."""
    plain = {str: ["Thing"], int: [7], float: [7], bool: [False, True], causes.Cause: [Outrun()]}
    plain |= {tuple[str, ...]: [("A", "B")], tuple[tuple[float, float], ...]: [((1, 2), (3, 3))]}
    plain[WrongLapTime] = [WrongLapTime(value=7, planet="Thing", works=((1, 2),))]
    made = [{}]
    for field in dataclasses.fields(kind):
        values = list(field.type) if isinstance(field.type, type(Enum)) else plain[field.type]
        made = [fields | {field.name: value} for fields in made for value in values]
    return [kind(**fields) for fields in made]


def test_every_cause_has_its_own_words_and_they_name_no_identifier():
    texts = [wording.warning(causes.Notice("It", cause), 1) for kind in kinds() for cause in samples(kind)]
    assert len(texts) == len(set(texts)) > 50
    assert not [text for text in texts if re.search(r"[_{}]|None", text)]


def test_a_cause_points_at_a_real_setting_and_a_fixable_one_says_its_label():
    labels = {name.rpartition(".")[2]: setting.name for name, setting in settings()}
    assert set(causes.Setting) <= labels.keys()
    for cause in (cause for kind in kinds(causes.Fixable) for cause in samples(kind)):
        assert labels[cause.setting] in wording.clause(cause, 1)
        assert wording.action(cause, 1)


def test_the_manual_lists_every_message_and_quotes_none_that_is_not_said():
    page = (ROOT / "docs" / "messages.md").read_text("utf-8")
    quoted = [each.lower() for each in re.findall(r'"(.+?)"', page[page.index("## Missiles") :])]
    facts = Orbit, HandsOver, Lost, LostBehind, NoGround, AlsoBaked
    said = (cause for kind in kinds().difference(facts) for cause in samples(kind))
    texts = [wording.warning(causes.Notice("It", cause), 1).lower() for cause in said]
    assert [text for text in texts if not any(each in text for each in quoted)] == []
    assert [each for each in quoted if not any(each in text for text in texts)] == []
