"""The installed zip in a real window. These need `xvfb-run` and a Blender, and run with `-m window`."""

from pathlib import Path

import pytest
import window

from support import BLENDER

pytestmark = pytest.mark.window


@pytest.fixture(scope="module")
def blender(tmp_path_factory):
    """A Blender with a fresh profile, into which the extension has been built and installed."""
    assert BLENDER, "put blender on the PATH, or name it in $BLENDER"
    folder = tmp_path_factory.mktemp("profile")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BLENDER_USER_RESOURCES", str(folder))
        window.install(BLENDER, folder)
        yield BLENDER


@pytest.mark.parametrize(
    "script", sorted(Path(__file__).with_name("scripts").rglob("*.py")), ids=lambda file: file.stem
)
def test_in_a_window(blender, script, tmp_path):
    output = window.run(blender, script, tmp_path)
    assert "All steps passed" in output
    assert "Traceback" not in output
    assert "Error:" not in output


@pytest.mark.parametrize(
    "script", sorted(Path(__file__).with_name("long").glob("*.py")), ids=lambda file: file.stem
)
def test_a_long_shot_in_a_window(request, script, tmp_path):
    if not request.config.getoption("--long"):
        pytest.skip("runs with --long")
    test_in_a_window(request.getfixturevalue("blender"), script, tmp_path)
