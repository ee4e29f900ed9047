"""The Python package's `playbake` command."""

import os
import sys
from typing import NoReturn

from .cli import main
from .registration import register


def run() -> NoReturn:
    register()
    status = main(sys.argv[1:])
    # With classes registered, the bpy 4.2 wheel crashes at exit and 4.5 hangs.
    sys.stdout.flush()
    os._exit(status)


if __name__ == "__main__":
    run()
