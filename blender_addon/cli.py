"""`playbake ...` from the Python package, and `blender --command playbake ...` from the extension."""

import argparse
import sys
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

import bpy

from . import examples, export, wording
from .baking import baking
from .motion.errors import PlaybakeError
from .motion.run.result import SimResult
from .motion.work import finish
from .results import Result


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
    for command in demo, bake:
        command.add_argument(
            "--events", type=Path, metavar="FILE", help="also write the events, as .json or .csv"
        )
    return parser


def main(arguments: Sequence[str]) -> int:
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
        if path.is_dir() or not path.absolute().parent.is_dir():
            raise PlaybakeError(
                f"Cannot write {path}: {'it is a folder' if path.is_dir() else 'its folder does not exist'}"
            )
    if options.command == "demo":
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
        examples.demo(bpy.context.scene)
    elif options.input.is_file():
        _attempt(f"read {options.input}", bpy.ops.wm.open_mainfile, options.input)
    else:
        raise PlaybakeError(f"Cannot read {options.input}: there is no such file")
    if not (result := finish(baking(None, None))):
        raise PlaybakeError(f"Nothing to bake: no object in {options.input} has a behavior")
    _attempt(f"write {options.output}", bpy.ops.wm.save_as_mainfile, options.output)
    if options.events:
        export.write_events(Result.of(result).events, options.events)
    _report(result)
    print(f"Baked {wording.counted(len(result.tracks), 'object')} to {options.output}")


def _attempt(what: str, operator: Any, path: Path) -> None:
    try:
        operator(filepath=str(path.absolute()))
    except RuntimeError as error:
        cause = str(error).strip().splitlines()[0].removeprefix("Error: ")
        raise PlaybakeError(f"Cannot {what}: {cause}") from None


def _report(result: SimResult) -> None:
    events, meters = defaultdict(list), result.state.clock.meters
    for event in result.events:
        events[result.owner(event.object)].append(event)
    for name in sorted(events):
        print(f"{name}: {'. '.join(wording.summary(name, events[name], meters))}")
    for notice in result.warnings:
        print(f"Warning: {wording.warning(notice, meters)}")
