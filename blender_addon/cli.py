"""`playbake ...` from the Python package, and `blender --command playbake ...` from the extension."""

import argparse
import os
import sys
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

import bpy

from . import examples, export, wording
from .baking import baking
from .motion.errors import PlaybakeError
from .motion.finishing.result import SimResult
from .motion.work import finish
from .results import Result

_LONGEST_PATH, _LONGEST_NAME = 1022, 254  # Bytes. One less than Blender and disks allow: it saves as "name@".


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise PlaybakeError(f"{message} (see {self.prog} --help)")


def _parser() -> _Parser:
    parser = _Parser(prog="playbake", description="Bake game behaviors to keyframes.")
    commands = parser.add_subparsers(dest="command", required=True)
    demo = commands.add_parser("demo", help="build and bake a scene with every behavior")
    demo.add_argument("output", type=Path, metavar="OUT.blend")
    bake = commands.add_parser("bake", help="bake every behavior in a file's active scene")
    bake.add_argument("input", type=Path, metavar="IN.blend")
    bake.add_argument("-o", "--output", type=Path, metavar="OUT.blend", required=True)
    bake.add_argument(
        "-y", "--enable-autoexec", action="store_true", help="run the file's Python drivers and scripts"
    )
    for command in demo, bake:
        command.add_argument(
            "--events", type=Path, metavar="FILE", help="also write the events, as .json or .csv"
        )
    return parser


def main(arguments: Sequence[str]) -> int:
    for stream in sys.stdout, sys.stderr:
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        _execute(_parser().parse_args(arguments))
    except PlaybakeError as error:
        print(f"playbake: {error}", file=sys.stderr)
        return 1
    except SystemExit:  # After --help.
        pass
    return 0


def _execute(options: argparse.Namespace) -> None:
    if options.events:
        export.check_suffix(options.events)
    for path in filter(None, (options.output, options.events)):
        _check_output(path)
    if options.command == "demo":
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
        examples.demo(bpy.context.scene)
    else:
        _open(options.input, options.enable_autoexec)
    if not (result := finish(baking(None, None))):
        raise PlaybakeError(f"Nothing to bake: no object in {options.input} has a behavior")
    version: Any = bpy.data.version
    made_by, saving = (f"{each[0]}.{each[1]}" for each in (version, bpy.app.version))
    _attempt(f"write {options.output}", bpy.ops.wm.save_as_mainfile, options.output)
    if options.events:
        export.write_events(Result.of(result).events, options.events)
    _report(result)
    if options.command == "bake" and made_by != saving:
        print(
            f"Warning: {options.input} is from Blender {made_by}, and this is {saving}, so some of "
            f"{options.output} may not open there: bake with that Blender, or with its bpy"
        )
    print(f"Baked {wording.counted(len(result.tracks), 'object')} to {options.output}")


def _check_output(path: Path) -> None:
    if len(os.fsencode(path.absolute())) > _LONGEST_PATH or len(os.fsencode(path.name)) > _LONGEST_NAME:
        raise PlaybakeError(f"Cannot write {path}: its path is too long")
    if os.path.isdir(path):
        raise PlaybakeError(f"Cannot write {path}: it is a folder")
    if not os.path.isdir(path.absolute().parent):
        raise PlaybakeError(f"Cannot write {path}: its folder does not exist")


def _open(path: Path, trusted: bool) -> None:
    if not os.path.isfile(path):
        raise PlaybakeError(f"Cannot read {path}: there is no such file")
    _attempt(f"read {path}", bpy.ops.wm.open_mainfile, path, **({"use_scripts": True} if trusted else {}))


def _attempt(what: str, operator: Any, path: Path, **options: object) -> None:
    try:
        operator(filepath=str(path.absolute()), **options)
    except RuntimeError as error:
        cause = str(error).strip().splitlines()[0].removeprefix("Error: ")
        raise PlaybakeError(f"Cannot {what}: {cause}") from None


def _report(result: SimResult) -> None:
    events, meters = defaultdict(list), result.meters
    for event in result.events:
        events[result.owner(event.object)].append(event)
    for name in sorted(events):
        print(f"{name}: {'. '.join(wording.summary(name, events[name], result))}")
    for notice in result.warnings:
        print(f"Warning: {wording.warning(notice, meters)}")
