"""Opens a file with the button beside Sound."""

import wave

from window import *

from support import *


def steps():
    with wave.open("boom.wav", "w") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(bytes(8000))
    bpy.data.batch_remove(list(bpy.data.objects))
    select(obj := ball())
    bpy.context.preferences.view.filebrowser_display_type = "SCREEN"
    yield from open_sidebar()
    rows = yield from buttons()
    yield from click(
        region("UI").x + 80, rows[1][0] - 110
    )  # Consequences, the fourth panel under Add Copies.
    rows = yield from buttons()
    yield from click(region("UI").x + 200, rows[4][0])  # Open, under Health and Damage.
    yield 1
    browser = next(each for each in window().screen.areas if each.type == "FILE_BROWSER")
    browser.spaces.active.params.directory = os.fsencode(os.getcwd())
    browser.spaces.active.params.filename = "boom.wav"
    yield 1
    with bpy.context.temp_override(area=browser):
        bpy.ops.file.execute()
    yield 1
    screenshot("opened")
    assert obj.playbake.sound.name == "boom.wav"
