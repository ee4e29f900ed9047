import json
import os
import subprocess
import sys

import bpy
import pytest

import playbake
from playbake import cli
from support import *


def command(*arguments):
    """The real command: the package's on a wheel, and the extension's in Blender."""
    program = (
        [bpy.app.binary_path, "--command", "playbake"]
        if bpy.app.binary_path
        else [sys.executable, "-m", "playbake"]
    )
    return subprocess.run([*program, *map(str, arguments)], capture_output=True, text=True, env=os.environ)


def test_the_demo_has_every_behavior_baked_whatever_the_users_startup_file(tmp_path, monkeypatch, scene):
    scene.render.fps, scene.frame_end = 60, 20
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "startup.blend"))
    if not bpy.app.binary_path:  # In Blender, other preferences would disable the extension.
        monkeypatch.setenv("BLENDER_USER_CONFIG", str(tmp_path))
    done = command("demo", tmp_path / "demo.blend")
    assert (done.returncode, "Hits Ship on frame 97" in done.stdout, "Warning" in done.stdout) == (
        0,
        True,
        False,
    )
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "demo.blend"))
    assert {obj.playbake.kind for obj in bpy.data.objects if curves(obj)} == {
        "NONE",
        *playbake.behaviors.BEHAVIORS,
    }


def test_bakes_a_file_and_writes_its_events(tmp_path, capsys):
    ball()
    wall()
    reopen(tmp_path)
    assert (
        cli.main(
            [
                "bake",
                str(tmp_path / "saved.blend"),
                "-o",
                str(tmp_path / "out.blend"),
                "--events",
                str(tmp_path / "e.json"),
            ]
        )
        == 0
    )
    assert "Ball: Hits Wall on frame 23.8" in capsys.readouterr().out
    assert json.loads((tmp_path / "e.json").read_text())[0]["other"] == "Wall"
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "out.blend"))
    assert where(bpy.data.objects["Ball"], 50) == near((9.5, 0, 1.823))


FAILURES = {
    "no such file": "bake missing.blend -o out.blend",
    "Cannot read text.blend": "bake text.blend -o out.blend",
    "Cannot read cut.blend": "bake cut.blend -o out.blend",
    "Nothing to bake": "bake empty.blend -o out.blend",
    "no planet": "bake saved.blend -o out.blend",
    "does not exist": "demo nowhere/out.blend",
    ".json or .csv": "demo out.blend --events out.txt",
    "too long": f"demo {'x' * 300}.blend",
    "is a folder": "demo .",
    "required": "bake saved.blend",
}


@pytest.mark.parametrize("cause", FAILURES)
def test_a_failure_is_one_clear_line(cause, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "empty.blend"), compress=False)
    ball(launch="ORBIT")
    reopen(tmp_path)
    (tmp_path / "text.blend").write_text("Not a Blender file")
    (tmp_path / "cut.blend").write_bytes((tmp_path / "empty.blend").read_bytes()[:3000])
    assert cli.main(FAILURES[cause].split()) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not (tmp_path / "out.blend").exists()


def test_the_command_exits_with_its_failure(tmp_path):
    done = command("bake", tmp_path / "missing.blend", "-o", tmp_path / "out.blend")
    assert (done.returncode, "Traceback" in done.stderr) == (1, False)


@pytest.mark.parametrize("trusted", [False, True])
def test_python_drivers_run_only_when_asked_and_are_otherwise_warned_of(trusted, tmp_path):
    wall().driver_add("location", 0).driver.expression = "len(bpy.app.version) + 4.5"
    ball()
    reopen(tmp_path)
    done = command("bake", tmp_path / "saved.blend", "-o", tmp_path / "out.blend", *["-y"] * trusted)
    assert ("frame 16.6" in done.stdout, "-y" in done.stdout) == (trusted, not trusted)


@pytest.mark.skipif(bool(bpy.app.binary_path), reason="Blender sets its own encoding")
def test_a_name_that_the_console_cannot_show_is_escaped(tmp_path, monkeypatch):
    ball(name="球")
    wall()
    reopen(tmp_path)
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    done = command("bake", tmp_path / "saved.blend", "-o", tmp_path / "out.blend")
    assert (done.returncode, r"\u7403: Hits Wall" in done.stdout) == (0, True)


def test_saving_with_another_blender_than_made_the_file_is_warned_of(tmp_path, capsys):
    file = ROOT / "tests" / "files" / "format_1.blend"
    assert cli.main(["bake", str(file), "-o", str(tmp_path / "out.blend")]) == 0
    assert ("is from Blender 4.2" in capsys.readouterr().out) == (bpy.app.version[:2] != (4, 2))
