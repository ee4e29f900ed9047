"""Runs the tests on the Python package, or inside Blender on the installed extension."""

import os
import sys
import wave

import bpy
import numpy as np
import pytest
import window

if window.EXTENSION in sys.modules:
    window.alias()
else:
    import playbake

    playbake.register()


@pytest.fixture(autouse=True)
def scene():
    """An empty scene at 24 fps, from frame 1 to 250."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    return bpy.context.scene


@pytest.fixture
def boom(tmp_path):
    with wave.open(str(tmp_path / "boom.wav"), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(bytes(8000))
    return bpy.data.sounds.load(str(tmp_path / "boom.wav"))


def pytest_addoption(parser):
    parser.addoption(
        "--seeds", type=int, default=1, help="how many seeds each test of random input runs with"
    )
    parser.addoption("--long", action="store_true", help="also make the long shots in a window")


def pytest_generate_tests(metafunc):
    if "random" in metafunc.fixturenames:
        metafunc.parametrize("random", range(metafunc.config.getoption("seeds")), indirect=True)


@pytest.fixture
def random(request):
    return np.random.default_rng(request.param)


def pytest_sessionfinish(session, exitstatus):
    session.config.status = int(exitstatus)


@pytest.hookimpl(trylast=True)
def pytest_unconfigure(config):
    """With classes registered, the bpy 4.2 wheel crashes at exit and 4.5 hangs."""
    if hasattr(config, "status") and not bpy.app.binary_path:
        sys.stdout.flush()
        os._exit(config.status)
