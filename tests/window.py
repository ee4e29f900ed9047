"""Drives a real Blender window under Xvfb. `run` is for a test, and the rest for the script that it runs."""

import os
import shutil
import subprocess
import sys
import traceback
from itertools import dropwhile
from pathlib import Path

import bpy
import numpy as np

SIZE = 1280, 900
EXTENSION = "bl_ext.user_default.playbake"


def install(blender, folder):
    """Builds the extension, and installs it in the profile that $BLENDER_USER_RESOURCES names."""
    source, archive = Path(__file__).parent.parent / "blender_addon", Path(folder) / "playbake.zip"
    for command in (
        ["build", "--source-dir", source, "--output-filepath", archive],
        ["install-file", "-r", "user_default", "-e", archive],
    ):
        subprocess.run(
            [blender, "--command", "extension", *command], check=True, env=os.environ, capture_output=True
        )


def run(blender, script, folder):
    """Runs a script's `steps` in a window, with the extension installed. Returns Blender's output."""
    screen = f"-screen 0 {SIZE[0]}x{SIZE[1]}x24 -fbdir {folder}"
    code = f"import sys; sys.path.insert(0, {str(Path(__file__).parent)!r}); import window; "
    code += f"window.play({str(script)!r}, {str(folder)!r})"
    command = [
        shutil.which("xvfb-run"),
        "-a",
        "-s",
        screen,
        blender,
        "--enable-event-simulate",
        "-p",
        "0",
        "0",
        *map(str, SIZE),
    ]
    # Named outright, the environment leaves out the color settings that the bpy wheel has added to it.
    done = subprocess.run(
        [*command, "--python-expr", code], capture_output=True, text=True, timeout=600, env=os.environ
    )
    return done.stdout + done.stderr


def play(script, folder):
    """Advances the script's generator on a timer. It yields the seconds to wait."""
    os.chdir(folder)
    bpy.context.preferences.view.show_splash = False

    def run_script():
        alias()
        sys.path.append(str(Path(script).parent))
        names = {"__file__": script}
        exec(compile(Path(script).read_text(), script, "exec"), names)
        yield from names["steps"]()

    steps = run_script()

    def advance():
        try:
            with bpy.context.temp_override(window=window(), area=area(), region=region("WINDOW")):
                return next(steps) or 0.15
        except StopIteration:
            print("All steps passed")
        except BaseException:
            traceback.print_exc()
            screenshot("failure")
        sys.stdout.flush()
        os._exit(0)

    bpy.app.timers.register(advance, first_interval=1, persistent=True)


def window():
    return bpy.context.window_manager.windows[0]


def area():
    """The 3D view, or what covers it."""
    return max(window().screen.areas, key=lambda each: each.width * each.height)


def region(kind):
    return next(each for each in area().regions if each.type == kind)


def module(name=""):
    return sys.modules[EXTENSION + name]


def alias():
    """Has `import playbake` find the installed extension."""
    for name in [name for name in sys.modules if name.startswith(EXTENSION)]:
        sys.modules[name.replace(EXTENSION, "playbake")] = sys.modules[name]


def screenshot(name):
    """Saves the screen as a PNG, and returns its pixels with the bottom row first, as Blender counts."""
    dump = Path("Xvfb_screen0").read_bytes()[-SIZE[0] * SIZE[1] * 4 :]
    pixels = np.frombuffer(dump, np.uint8).reshape(SIZE[1], SIZE[0], 4)[::-1, :, 2::-1] / 255
    image = bpy.data.images.new(name, *SIZE)
    image.pixels.foreach_set(np.insert(pixels, 3, 1, axis=2).astype(np.float32).ravel())
    image.save(filepath=str(Path(f"{name}.png").absolute()))
    bpy.data.images.remove(image)
    return pixels


def event(kind, value, x=None, y=None, **more):
    view = region("WINDOW")
    window().event_simulate(
        kind, value, x=int(x or view.x + view.width // 3), y=int(y or view.y + view.height // 2), **more
    )


def press(kind, x=None, y=None, **more):
    event(kind, "PRESS", x, y, **more)
    event(kind, "RELEASE", x, y, **more)
    yield


def hover(x, y):
    for nudge in 2, 0:
        event("MOUSEMOVE", "NOTHING", x + nudge, y)
        yield


def click(x, y):
    yield from hover(x, y)
    yield from press("LEFTMOUSE", x, y)
    yield 0.5


def open_sidebar():
    area().spaces.active.show_region_ui = True
    yield 0.6
    region("UI").active_panel_category = "Playbake"
    area().tag_redraw()
    yield 0.6


def pixel(point):
    """Where a point of the scene is in the window."""
    from bpy_extras.view3d_utils import location_3d_to_region_2d

    view = region("WINDOW")
    return np.array(location_3d_to_region_2d(view, area().spaces.active.region_3d, point)) + np.array(
        [view.x, view.y]
    )


def look(eye, subject):
    from mathutils import Vector

    view = area().spaces.active.region_3d
    view.view_location, view.view_distance = subject, (Vector(subject) - Vector(eye)).length
    view.view_rotation, view.view_perspective = (
        (Vector(subject) - Vector(eye)).to_track_quat("-Z", "Y"),
        "PERSP",
    )


def settle():
    """Waits until any bake is done, and the preview is up to date and drawn."""
    yield 0.4
    while module(".ui.operators.jobs").running() or module(".ui.preview").forecast(window().scene).is_stale:
        yield
    yield 0.8


def click_behavior_menu(letter):
    """Opens the menu at the top of the sidebar, and picks an item by its letter."""
    sidebar = region("UI")
    x, y = sidebar.x + 100, sidebar.y + sidebar.height - 45
    yield from click(x, y)
    yield from press(letter, x, y)
    yield from settle()


def widgets(colors, x):
    """The middle and height of each widget of some theme colors, from the top, in a column of the sidebar."""
    sidebar = region("UI")
    column = screenshot("sidebar")[sidebar.y : sidebar.y + sidebar.height, sidebar.x + x]
    is_widget = np.abs(column - colors.inner[:3]).max(axis=1) < 0.01
    edges = np.flatnonzero(np.diff(is_widget, prepend=False, append=False)).reshape(-1, 2)
    return [(sidebar.y + (low + high) // 2, high - low) for low, high in edges[::-1] if high - low > 12]


def buttons():
    """The middle and height of each button in the sidebar, from Bake down. That is the only tall one."""
    sidebar = region("UI")
    yield from hover(sidebar.x - 40, sidebar.y + 40)
    yield from settle()
    # Number fields have the same color, but do not reach so far to the left.
    found = widgets(bpy.context.preferences.themes[0].user_interface.wcol_tool, 45)
    return list(dropwhile(lambda button: button[1] < 24, found))


def last_menu():
    """The height of the row with Add Cue and More, which is the last before the subpanels."""
    tools = [y for y, _ in (yield from buttons())]
    menus = [y for y, _ in widgets(bpy.context.preferences.themes[0].user_interface.wcol_menu, 100)]
    # Open Example, and the Add Cue of a list of cues, each lie right under a button.
    return min(y for y in menus if not any(0 < tool - y < 24 for tool in tools))


def add_cue(number):
    yield from choose(region("UI").x + 100, (yield from last_menu()), number)


def more(number):
    """Takes an item of the More menu."""
    yield from choose(region("UI").x + 200, (yield from last_menu()), number)


def click_bake():
    rows = yield from buttons()
    yield from click(region("UI").x + 80, rows[0][0])
    yield from settle()


def drag(start, end):
    yield from hover(*start)
    event("LEFTMOUSE", "PRESS", *start)
    for fraction in 0.3, 0.6, 1:
        yield 0.3
        event("MOUSEMOVE", "NOTHING", *(np.array(start) + np.subtract(end, start) * fraction))
    yield 0.3
    event("LEFTMOUSE", "RELEASE", *end)
    yield from settle()


def find(name, index=-1):
    """The height of a setting's field in the sidebar."""
    sidebar = region("UI")
    yield from settle()
    for y in range(sidebar.y + sidebar.height - 40, sidebar.y, -14):
        for x in 120, 121:
            event("MOUSEMOVE", "NOTHING", sidebar.x + x, y)
            yield 0.01
        with bpy.context.temp_override(region=sidebar):
            if (bpy.context.property or ())[1:] == (name, index):
                return y
    raise LookupError(f"the sidebar does not show {name}")


def enter(name, text, index=-1):
    """Types a value into a setting's field."""
    at = region("UI").x + 160, (yield from find(name, index))
    yield from click(*at)
    yield from press("A", *at, ctrl=True)
    for letter in str(text):
        event("A", "PRESS", *at, unicode=letter)
    yield 0.3
    yield from press("RET", *at)


def click_beside(name):
    """Clicks the button at the end of a setting's row."""
    yield from click(region("UI").x + 242, (yield from find(name)))
    yield from settle()


def open_panel(number):
    """Clicks the header of a subpanel, counted from the first. Those above it must be closed."""
    yield from click(region("UI").x + 100, (yield from last_menu()) - 34 - 25 * number)
    yield from settle()


def pick(name, text):
    """Searches a setting's list for some text, and takes the first match."""
    at = region("UI").x + 160, (yield from find(name))
    yield from click(*at)
    for letter in text:
        event("A", "PRESS", *at, unicode=letter)
    yield 0.4
    yield from press("DOWN_ARROW", *at)
    yield from press("RET", *at)
    yield from settle()


def click_clear():
    rows = yield from buttons()
    yield from click(region("UI").x + 200, rows[0][0])
    yield from settle()


def scroll_to(name, steps):
    """Steps through a setting's choices with the wheel."""
    at = region("UI").x + 160, (yield from find(name))
    for _ in range(abs(steps)):
        yield from hover(*at)
        event("WHEELDOWNMOUSE" if steps > 0 else "WHEELUPMOUSE", "PRESS", *at, ctrl=True)
        yield from settle()


def tick(name):
    yield from click(region("UI").x + 135, (yield from find(name)))


def choose(x, y, number):
    """Opens a menu, and takes an item, counted from 0."""
    yield from click(x, y)
    for _ in range(number + 1):
        yield from press("DOWN_ARROW", x, y)
    yield from press("RET", x, y)
    yield from settle()


def close_scene_panel():
    """With that closed, the last menu in the sidebar is the one above the subpanels."""
    yield from click(region("UI").x + 100, (yield from find("preview")) + 32)


def under(title, *steps):
    """Opens a subpanel, takes some steps, and closes it. The Scene panel must be closed."""
    shown = module(".ui.sidebar.fields").rows_of(bpy.context)
    titles = [each for each in module(".behaviors.rows").PANELS if shown.get(each)]
    for each in steps, ():
        yield from open_panel(titles.index(title))
        for step in each:
            yield from step
