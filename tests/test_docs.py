"""The manual's code runs, and its tables are those of the product."""

import math
import re
import zlib
from functools import cache
from pathlib import Path

import bpy
import pytest

import playbake
from playbake.behaviors import BEHAVIORS
from playbake.behaviors.rows import PANELS
from support import ROOT, behave, empty, rig, settings

PAGES = sorted([*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")])
SOURCES = {page.stem: page for page in PAGES}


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


@pytest.mark.parametrize("is_empty", [True, False], ids=["empty", "with the default cube"])
def test_the_code_runs(is_empty):
    bpy.ops.wm.read_homefile(use_empty=is_empty, use_factory_startup=True)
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


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return {"", *(re.sub(r"[^\w ]", "", each.lower()).replace(" ", "-") for each in headings)}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link, section in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        assert (target := page.parent / link if link else page).exists()
        assert not section or section in anchors(target), (link, section)


def test_each_panel_opens_a_page_that_is_up_to_date():
    manual = Path(playbake.__file__).with_name("manual")
    for link in {*filter(None, PANELS.values()), *(each.attribute for each in BEHAVIORS.values())}:
        name, _, section = link.partition("#")
        assert (manual / f"{name}.html").exists() and section in anchors(SOURCES[name])
    for page in manual.glob("*.html"):
        text, html = SOURCES[page.stem].read_text("utf-8"), page.read_text("utf-8")
        assert str(zlib.crc32(text.encode())) in html, "run python docs/make.py"
        assert all((manual / each).exists() for each in re.findall(r'(?:src|href)="([^"#]+)', html))
    with pytest.raises(RuntimeError, match="has no page"):
        bpy.ops.playbake.open_manual(page="../nothing")


def test_the_steps_name_settings_in_the_panels_that_have_them():
    known = {
        (title, setting.name) for title in PANELS for name, setting in settings() if name in reached(title)
    }
    for page in PAGES:
        for panel, label in re.findall(
            r"\*\*([\w ]+) > ([\w ]+)\*\*", " ".join(page.read_text("utf-8").split())
        ):
            assert panel not in PANELS or (panel, label) in known, (page.name, panel, label)


@cache
def reached(title):
    """The settings that a panel can show."""
    turret = {"ammo": empty("Bolt"), "barrel": empty("Barrel"), "recoil": 1, "burst": 1}
    uses = [
        ("MISSILE", {"count": 2, "hit_frame": 9}),
        ("THROW", {"on_hit": "RIGID_BODY"}),
        ("TURRET", turret),
        ("WALKER", {"cycle": bpy.data.actions.new("Walk"), "use_solid": True}),
        ("GRID", {}),
        ("CAMERA", {}),
    ]
    return {
        path
        for kind, more in uses
        for path in behave(rig("Thing") if kind == "WALKER" else empty("Thing"), kind, **more)
        .playbake.rows()
        .get(title, ())
    }
