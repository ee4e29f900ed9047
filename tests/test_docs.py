"""The manual's code runs, and its tables are those of the product."""

import math
import re

import bpy
import pytest

from support import ROOT, settings

PAGES = sorted([*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md")])


def shown(setting):
    """A setting's default, as the manual writes it."""
    if setting.type == "POINTER":
        return ""
    if setting.type in {"ENUM", "STRING"}:
        return f"`{setting.default}`" if setting.default else ""
    if setting.type == "BOOLEAN":
        return "on" if setting.default else "off"
    if setting.is_array:
        return ", ".join(f"{value:g}" for value in setting.default_array)
    return f"{math.degrees(setting.default):g}°" if setting.unit == "ROTATION" else f"{setting.default:g}"


def test_the_listed_settings_are_the_registered_ones():
    listed = {}
    for page in PAGES:
        for owner, group, table in re.findall(
            r"ettings: `(object|scene)\.playbake\.?(\w*)`\n(.*?)(?=\n#|\Z)", page.read_text("utf-8"), re.S
        ):
            prefix = "scene." if owner == "scene" else group and f"{group}."
            listed |= {
                prefix + name: (label, default.strip())
                for label, name, default in re.findall(r"^\| (.+?) \| `(\w+)` \|(.*?)\|", table, re.M)
            }
    assert listed == {name: (setting.name, shown(setting)) for name, setting in settings()}


def test_the_listed_operators_are_the_registered_ones():
    listed = re.findall(r"`(\w+)\(([\w=, ]*)\)`", (ROOT / "docs" / "scripting.md").read_text("utf-8"))
    assert {name for name, _ in listed} == set(dir(bpy.ops.playbake)) - {"jump"}
    for name, arguments in listed:
        assert set(re.findall(r"\w+", arguments)) <= set(
            getattr(bpy.ops.playbake, name).get_rna_type().properties.keys()
        )


def test_the_code_runs():
    blocks = [
        code for page in PAGES for code in re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.S)
    ]
    assert blocks
    for code in blocks:
        exec(code, {})


def test_the_architecture_page_names_only_code_that_is_there():
    source, page = ROOT / "blender_addon", (ROOT / "docs" / "architecture.md").read_text("utf-8")
    words = set(re.findall(r"\w+", " ".join(file.read_text("utf-8") for file in source.rglob("*.py"))))
    for path in re.findall(r"\w+/[\w/]*(?:\.py|\.md)?", page):
        assert (source / path).exists() or (ROOT / path).exists(), path
    for name in re.findall(r"`([\w.]+)(?<!\.py)`", page):
        assert set(name.split(".")) <= words, name


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\(([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / link).exists()
