"""Makes the manual's pictures from the examples. Needs Pillow, and for the sidebar's, Xvfb and a Blender
that has the extension installed.

    python docs/pictures/make.py
"""

import os
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent.parent / "tests"))

STILLS = {
    "SALVO": 76,
    "PLANET": 26,
    "TURRET": 63,
    "THROW": 38,
    "DUNGEON": 101,
    "STAIRS": 62,
    "CATAPULT": 54,
    "MOON": 148,
}


def steps():
    """Runs in the window."""
    import bpy
    import window

    yield from window.open_sidebar()
    bpy.ops.playbake.add_example(name="THROW")
    yield from window.settle()
    window.screenshot("sidebar")


def render(scene, frame, width, folder, samples=12):
    import bpy
    from PIL import Image

    settings = scene.render
    settings.engine, settings.filepath = "CYCLES", str(folder / "frame.png")
    settings.resolution_x, settings.resolution_y = width, width * 9 // 16
    scene.cycles.samples, scene.cycles.max_bounces, settings.use_motion_blur = samples, 2, True
    scene.view_settings.view_transform = "Standard"
    scene.frame_set(frame)
    bpy.ops.render.render(write_still=True, scene=scene.name)
    return Image.open(settings.filepath).convert("RGB")


def main(folder):
    import bpy
    import window
    from PIL import Image

    import playbake
    import support

    playbake.register()
    for name, frame in STILLS.items():
        bpy.ops.wm.read_homefile(use_empty=True)
        playbake.examples.build(name, scene := bpy.context.scene)
        playbake.bake()
        still = (
            render(scene, frame, 1280, folder, 32) if name == "SALVO" else render(scene, frame, 640, folder)
        )
        still.save(HERE / f"{name.lower()}.jpg", quality=85)
        if name == "SALVO":
            first, *others = (render(scene, frame, 480, folder, 4) for frame in range(6, 140, 4))
            palette = others[17].quantize(96, Image.Quantize.MAXCOVERAGE)
            first, *others = (
                each.quantize(palette=palette, dither=Image.Dither.NONE) for each in (first, *others)
            )
            first.save(HERE / "salvo.gif", save_all=True, append_images=others, duration=160, loop=0)
    window.run(support.BLENDER, __file__, folder)
    Image.open(folder / "sidebar.png").crop((50, 80, 1060, 730)).quantize(128).save(HERE / "sidebar.png")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
    os._exit(0)
