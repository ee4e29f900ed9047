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
    yield from open_panel(4)
    yield from click(region("UI").x + 200, (yield from find("effect")) - 23)  # Open, in the next row.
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
