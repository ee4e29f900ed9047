"""The shape of the project: its layers, its conventions and its version."""

import ast
import re
import tomllib

import bpy
import pytest

import playbake
from support import ROOT, settings

SOURCE = ROOT / "blender_addon"
LAYERS = [
    "motion",
    "scene",
    "behaviors",
    "preparation",
    "wording",
    "results",
    "simulation",
    "baking",
    "export",
    "examples",
    "ui",
    "cli",
    "registration",
    "__init__",
    "__main__",
]


def imports(file):
    """The top-level module of the package, or the outside package, that each import reaches."""
    depth = len(file.relative_to(SOURCE).parts)
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level in {0, depth}:
            yield from [node.module.split(".")[0]] if node.module else (alias.name for alias in node.names)


def test_imports_go_one_way_and_the_mathematics_is_free_of_bpy():
    for file in SOURCE.rglob("*.py"):
        layer, used = file.relative_to(SOURCE).parts[0].removesuffix(".py"), set(imports(file))
        assert not used & {"playbake", *LAYERS[LAYERS.index(layer) + 1 :]}, file
        assert layer != "motion" or not used & {"bpy", "bmesh"}, file


def test_the_package_and_the_extension_have_one_version():
    manifest, project = (
        tomllib.loads(file.read_text())
        for file in (SOURCE / "blender_manifest.toml", ROOT / "pyproject.toml")
    )
    assert manifest["version"] == project["project"]["version"]


def test_the_extension_carries_the_license():
    assert (SOURCE / "LICENSE").read_bytes() == (ROOT / "LICENSE").read_bytes()


def test_every_setting_follows_blenders_conventions():
    keyable = {"turret.trigger", "walker.throttle", "walker.steer", "walker.jump"}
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
