"""Imports go the way that the architecture page says, and never in a circle."""

import ast
import re
import sys
from collections import Counter
from graphlib import TopologicalSorter

from playbake.behaviors import BEHAVIORS
from support import ROOT

SOURCE = ROOT / "blender_addon"
FILES = {file.relative_to(SOURCE).as_posix(): file for file in sorted(SOURCE.rglob("*.py"))}


def nodes(name, kind):
    return [node for node in ast.walk(ast.parse(FILES[name].read_text("utf-8"))) if isinstance(node, kind)]


def imports(name):
    """The add-on's files that one imports anywhere, even for types alone or inside a function."""
    for node in (node for node in nodes(name, ast.ImportFrom) if node.level):
        base = [*name.split("/")[: -node.level], *(node.module.split(".") if node.module else ())]
        for alias in node.names:
            paths = (
                "/".join([*path, end]).replace("/.py", ".py")
                for path in ([*base, alias.name], base)
                for end in (".py", "__init__.py")
            )
            yield next(path for path in paths if path in FILES)


def layers():
    """Each row of the page's table: a folder or file, with those that it may import."""
    page = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    rows = re.findall(
        r"^\| (`.+?) \|.*\|(.*)\|$", page.partition("## Folders")[2].partition("\n## ")[0], re.M
    )
    return {
        name: set(re.findall("`(.+?)`", below))
        for names, below in rows
        for name in re.findall("`(.+?)`", names)
    }


def test_no_file_is_part_of_an_import_circle():
    assert set(TopologicalSorter({name: set(imports(name)) for name in FILES}).static_order()) == FILES.keys()


def test_each_folder_imports_only_what_the_architecture_page_allows():
    allowed = layers()
    for layer in TopologicalSorter(allowed).static_order():
        allowed[layer] = allowed[layer].union(*(allowed[below] for below in allowed[layer]))

    def layer_of(name):
        return name if name in allowed else f"{name.rpartition('/')[0]}/"

    assert {layer_of(name) for name in FILES} == allowed.keys()
    for name in FILES:
        assert {layer_of(used) for used in imports(name)} <= {layer_of(name), *allowed[layer_of(name)]}, name


def test_nothing_but_a_behaviors_own_file_and_its_recording_knows_its_law():
    laws = tuple(f"motion/{behavior.attribute}/" for behavior in BEHAVIORS.values())
    knowing = {name for name in FILES if any(used.startswith(laws) for used in imports(name))}
    own = {f"behaviors/{behavior.attribute}.py" for behavior in BEHAVIORS.values()}
    assert {name for name in knowing if not name.startswith(laws)} == own | {"ui/operators/takes.py"}


def test_the_mathematics_needs_only_numpy_and_blenders_trees():
    for name in FILES:
        used = {alias.name for node in nodes(name, ast.Import) for alias in node.names}
        used |= {node.module for node in nodes(name, ast.ImportFrom) if not node.level}
        outside = {
            each.partition(".")[0]
            for each in used - {"mathutils.bvhtree", *["mathutils"] * ("/navigation/" in name)}
        } - sys.stdlib_module_names
        assert "playbake" not in outside, name  # As an extension it has another name.
        assert outside <= {"numpy"} or not name.startswith("motion/"), name


def test_no_folder_has_more_than_twenty_files():
    files = [*FILES.values(), *(ROOT / "tests").rglob("*.py"), *(ROOT / "docs").rglob("*.md")]
    assert [folder for folder, count in Counter(file.parent for file in files).items() if count > 20] == []
