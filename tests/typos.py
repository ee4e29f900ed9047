"""Misspells every read of a setting and every choice in a copy of the add-on, and has mypy find each.

It needs no Blender, and `.ci/types` runs it. A value that has lost its type would let its typos through.
"""

import ast
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
SOURCE, WORK = ROOT / "blender_addon", ROOT / "build" / "typos"
CHECKED = "motion", "behaviors", "wording"
TREES = {
    file: ast.parse(file.read_bytes()) for name in CHECKED for file in sorted((SOURCE / name).rglob("*.py"))
}
CLASSES = [node for tree in TREES.values() for node in ast.walk(tree) if isinstance(node, ast.ClassDef)]
# Settings whose names untyped data of Blender and NumPy has too.
FOREIGN = {"name", "format", "shape", "bones", "length", "clip"}


def deriving(*bases):
    return [each for each in CLASSES if any(ast.unparse(base).endswith(bases) for base in each.bases)]


def spots():
    """The file, line and end of each name that is to be misspelled."""
    holders = deriving("Settings", "Group", "Generic[S]")
    fields = {n.target.id for each in holders for n in each.body if isinstance(n, ast.AnnAssign)} - FOREIGN
    enums = {each.name for each in deriving("Enum")}
    for file, tree in TREES.items():
        # mypy does not look into Blender's declarations of properties. A typo there stops the import.
        declared = {
            n for each in ast.walk(tree) if isinstance(each, ast.AnnAssign) for n in ast.walk(each.annotation)
        }
        for node in ast.walk(tree):
            if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load) and node not in declared:
                is_choice = ast.unparse(node.value).rpartition(".")[2] in enums
                if is_choice or node.attr in fields:
                    yield file.relative_to(SOURCE), node.end_lineno, node.end_col_offset


def found(typos):
    """Which of some typos mypy reports. Each is the name with its own number after it."""
    shutil.rmtree(WORK / "playbake", ignore_errors=True)
    shutil.copytree(SOURCE, WORK / "playbake")
    for number, (file, line, end) in sorted(enumerate(typos), key=lambda each: each[1], reverse=True):
        lines = (WORK / "playbake" / file).read_bytes().split(b"\n")
        lines[line - 1] = lines[line - 1][:end] + b"_typo%d" % number + lines[line - 1][end:]
        (WORK / "playbake" / file).write_bytes(b"\n".join(lines))
    command = [sys.executable, "-m", "mypy", "--config-file", ROOT / "pyproject.toml", "-p", "playbake"]
    report = subprocess.run(command, cwd=WORK, capture_output=True, text=True).stdout
    return {typos[int(number)] for number in re.findall(r'has no attribute "\w+_typo(\d+)"', report)}


left = list(spots())
count = len(left)
# One typo hides those in what is read from it, so the rest are tried again without it.
while left and (reported := found(left)):
    left = [typo for typo in left if typo not in reported]
for file, line, _ in left:
    print(f"{file}:{line}: a typo here passes the type check")
print(f"mypy found {count - len(left)} of {count} typos")
sys.exit(1 if left or not count else 0)
