"""Adds a mark by clicking and drags it, and clicks an aim point."""

from window import *

from support import *


def labels():
    return module(".ui.preview").forecast(window().scene).sketches["Rocket"].labels


def steps():
    bpy.data.batch_remove(list(bpy.data.objects))
    select(obj := rocket(target=box("Ship", (0, 30, 5), 4), hit_frame=49, max_acceleration=900))
    look((50, 22, 5), (0, 22, 5))
    go(25)
    yield from open_sidebar()
    yield from open_panel(0)
    yield from click_beside("route")
    added = bpy.context.object
    assert (added.name, added.playbake.mark.frame) == ("Rocket Mark 010", 25)
    start, end = pixel(added.location), pixel((0, 14, 11))
    yield from hover(*start)
    yield from press("G", *start)
    yield from hover(*end)
    yield from settle()
    screenshot("dragging")
    assert window().modal_operators
    assert labels()[0].point == near((0, 14, 11), 0.2)
    yield from press("RET", *end)
    yield from enter("frame", 20)
    yield from settle()
    assert labels()[0].text == "20: Rocket Mark 010"

    select(obj)
    yield from click_beside("target")
    yield from click(*pixel((2, 29, 6)))
    yield from settle()
    screenshot("aimed")
    assert where(obj.playbake.target, 1) == near((2, 29, 6), 0.1)
