"""The project's conventions and its version."""

import re
import tomllib

import bpy
import pytest

import playbake
from support import ROOT, settings

SOURCE = ROOT / "blender_addon"


def test_the_package_and_the_extension_have_one_version():
    manifest, project = (
        tomllib.loads(file.read_text())
        for file in (SOURCE / "blender_manifest.toml", ROOT / "pyproject.toml")
    )
    assert manifest["version"] == project["project"]["version"]


def test_the_extension_carries_the_license():
    assert (SOURCE / "LICENSE").read_bytes() == (ROOT / "LICENSE").read_bytes()


def test_every_setting_follows_blenders_conventions():
    keyable = {
        "turret.trigger",
        "walker.throttle",
        "walker.steer",
        "walker.jump",
        "walker.speed",
        "missile.speed",
        "scene.time_scale",
    }
    for name, each in settings():
        assert re.fullmatch(r"[A-Z].*[^.]", each.description), name
        assert (each.is_overridable, each.is_animatable and each.type != "POINTER") == (
            True,
            name in keyable,
        ), name


def test_unregistering_leaves_nothing_behind():
    playbake.unregister()
    try:
        lists = [getattr(bpy.app.handlers, name) for name in dir(bpy.app.handlers)]
        assert not [f for each in lists if isinstance(each, list) for f in each if "playbake" in f.__module__]
        assert not [name for name in dir(bpy.types) if name.startswith("PLAYBAKE")]
        with pytest.raises(playbake.PlaybakeError, match="not registered"):
            playbake.simulate()
    finally:
        playbake.register()
