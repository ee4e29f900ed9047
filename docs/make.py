"""Writes the manual as the web pages that the add-on opens. With --pictures, first renders the pictures.

Those need Xvfb, and a Blender on the PATH or in $BLENDER.
"""

import argparse
import os
import re
import shutil
import sys
import tempfile
import zlib
from pathlib import Path

DOCS = Path(__file__).resolve().parent
PICTURES, MANUAL = DOCS / "pictures", DOCS.parent / "blender_addon" / "manual"
sys.path.insert(0, str(DOCS.parent / "tests"))

STILLS = {
    "SALVO": 76,
    "TURRET": 63,
    "THROW": 38,
    "DUNGEON": 101,
    "WARSHIP": 87,
    "CROWD": 84,
    "TAVERN": 108,
    "JEEP": 88,
    "STAIRS": 62,
    "CATAPULT": 55,
    "MOON": 157,
}
FILM, FILM_SIZE = range(8, 140, 2), (1080, 450)
PAGE = """<!doctype html>
<!-- Made by docs/make.py from {name}.md, whose CRC is {crc}. -->
<meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>Playbake: {title}</title>
<style>
body {{ font: 16px/1.5 sans-serif; max-width: 56em; margin: 2em auto; padding: 0 1em }}
:root {{ color-scheme: light dark }} img {{ max-width: 100% }} nav {{ font-size: 14px }}
table {{ border-collapse: collapse }}
td, th {{ border: 1px solid gray; padding: .3em .6em; text-align: left }}
</style>
<nav>{menu}</nav>
{body}"""
PANELS = DOCS.parent / "blender_addon" / "behaviors" / "rows.py"
LEAD = """<!doctype html>
<!-- Made by docs/make.py. -->
<meta http-equiv="refresh" content="0; url={address}"><title>Playbake</title>
<a href="{address}">The manual</a>
"""


def write_manual():
    from markdown_it import MarkdownIt

    def anchored(heading):
        words = re.sub(r"<.*?>|[^\w ]", "", heading[2].lower())
        return f'<h{heading[1]} id="{words.replace(" ", "-")}">{heading[2]}</h'

    listed = re.findall(
        r"^\| \[(.+?)\]\(docs/(\w+)\.md", (DOCS.parent / "README.md").read_text("utf-8"), re.M
    )
    pages = {name: title for title, name in listed if name != "architecture"}
    menu = " · ".join(f'<a href="{name}.html">{title}</a>' for name, title in pages.items())
    shutil.rmtree(MANUAL, ignore_errors=True)
    (MANUAL / "pictures").mkdir(parents=True)
    for name, title in pages.items():
        text = (DOCS / f"{name}.md").read_text("utf-8")
        body = MarkdownIt().enable("table").render(re.sub(r"(\]\(\w+)\.md", r"\1.html", text))
        body, crc = re.sub(r"<h(\d)>(.*?)</h", anchored, body), zlib.crc32(text.encode())
        page = PAGE.format(name=name, crc=crc, title=title, menu=menu, body=body)
        (MANUAL / f"{name}.html").write_text(page, "utf-8")
        for picture in re.findall(r"\((pictures/.+?)\)", text):
            shutil.copy(DOCS / picture, MANUAL / picture)
    (MANUAL / "sections").mkdir()
    for name, section in re.findall(r'"(\w+)#([\w-]+)"', PANELS.read_text("utf-8")):
        lead = LEAD.format(address=f"../{name}.html#{section}")
        (MANUAL / "sections" / f"{name}-{section}.html").write_text(lead, "utf-8")


def steps():
    """Runs in the window."""
    import bpy
    import window

    yield from window.open_sidebar()
    space = window.area().spaces.active
    space.show_region_toolbar = space.overlay.show_floor = space.overlay.show_relationship_lines = False
    space.show_gizmo_navigate, space.lens = False, 38
    space.overlay.show_axis_x = space.overlay.show_axis_y = space.overlay.show_cursor = False
    for name, example, frame in (
        ("viewport", "SALVO", 34),
        ("sidebar", "STAIRS", 62),
        ("warning", "TURRET", 1),
    ):
        bpy.ops.playbake.add_example(name=example)
        yield 1
        (scene := window.window().scene).frame_set(frame)
        if name == "viewport":
            bpy.context.view_layer.objects.active = scene.objects["Missile"]
        elif name == "warning":
            scene.objects["Cannon"].playbake.turret.range = 6
        yield from window.settle()
        window.screenshot(name)


def render(frame, size, folder, samples):
    import bpy
    from PIL import Image

    scene, settings = bpy.context.scene, bpy.context.scene.render
    settings.engine, settings.filepath = "CYCLES", str(folder / "frame.png")
    settings.resolution_x, settings.resolution_y = size
    scene.cycles.samples, scene.cycles.max_bounces = samples, 2
    for each in range(1, frame + 2) if scene.rigidbody_world else ():  # The solver cannot skip ahead.
        scene.frame_set(each)
    scene.frame_set(frame)
    bpy.ops.render.render(write_still=True)
    return Image.open(settings.filepath).convert("RGB")


def open_example(name):
    import bpy

    import playbake

    bpy.ops.wm.read_homefile(use_empty=True)
    playbake.examples.build(name, bpy.context.scene)
    playbake.bake()
    return bpy.context.scene


def stills(folder):
    for name, frame in STILLS.items():
        open_example(name)
        render(frame, (800, 450), folder, 12).save(
            PICTURES / f"{name.lower()}.jpg", quality=80, optimize=True
        )


def film(folder):
    open_example("SALVO").camera.data.lens = 30
    first, *others = (render(frame, FILM_SIZE, folder, 8) for frame in FILM)
    first.save(
        PICTURES / "salvo.webp", save_all=True, append_images=others, duration=83, quality=70, method=6
    )


def screenshots(folder):
    import window
    from PIL import Image

    import support

    os.environ["BLENDER_USER_RESOURCES"] = str(folder)
    window.install(support.BLENDER, folder)
    window.run(support.BLENDER, __file__, folder)
    for name, bottom in ("viewport", 690), ("sidebar", 690), ("warning", 560):
        shot = Image.open(folder / f"{name}.png").convert("RGB").crop((4, 80, 1050, bottom))
        shot.quantize(96, Image.Quantize.FASTOCTREE).save(PICTURES / f"{name}.png", optimize=True)


if __name__ == "__main__":
    kinds = {each.__name__: each for each in (stills, film, screenshots)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pictures", nargs="*", choices=kinds, help="these kinds, or else all")
    if (chosen := parser.parse_args().pictures) is not None:
        import playbake

        playbake.register()
        for kind in chosen or kinds:
            with tempfile.TemporaryDirectory() as temporary:
                kinds[kind](Path(temporary))
    write_manual()
    os._exit(0)
