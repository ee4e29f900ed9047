"""A crowd climbs a tower and crosses a plank bridge. Its goal is then moved, and Bake keys the new way."""

import math

from window import *

from playbake.examples.kit import Kit
from playbake.examples.models import runner
from support import *

TOP = 3.6


def tower():
    def at(radius, step, z):
        return radius * math.cos(step * math.tau / 18), radius * math.sin(step * math.tau / 18), z

    box("Post", (0, 0, 2.4), (0.6, 0.6, 4.8))
    for step in range(18):
        corners = (0.3, step), (1.9, step), (1.9, step + 1.1), (0.3, step + 1.1)
        points = [at(*corner, 0.2 * (step + 1) - down) for down in (0, 0.06) for corner in corners]
        mesh("Tread", points, [(0, 1, 2, 3), (7, 6, 5, 4), (0, 4, 5, 1), (1, 5, 6, 2), (2, 6, 7, 3)])
    for plank in range(24):
        box("Plank", (1.1, 0.15 + 0.28 * plank, TOP - 0.03), (1.3, 0.24, 0.06))
    box("Keep", (1.1, 9.2, TOP / 2), (5, 5, TOP))


def steps():
    bpy.data.batch_remove(list(bpy.data.objects))
    scene = window().scene
    scene.frame_end = 720
    for x in range(-8, 9, 4):
        for y in range(-10, 13, 4):
            box("Tile", (x, y, -0.1), (3.98, 3.98, 0.2))
    tower()
    goal = empty("Goal", (1.1, 9, TOP))
    select(first := runner(Kit(scene, "Crowd"), "Blue", (3, -5, 0)))
    bpy.ops.playbake.add(preset="CHARACTER")
    behave(first, target=goal, speed=1.5)
    bpy.ops.playbake.add_copies(count=9, radius=2.5, variation=0.4, stagger=0)
    crowd = [obj for obj in scene.objects if obj.playbake.kind == "WALKER"]
    select(*crowd)
    look((17, -6, 11), (1, 2, 2))
    bpy.ops.ed.undo_push()
    yield from open_sidebar()
    yield from settle()
    screenshot("ways")
    for place in (1.1, 9, TOP), (2.2, 10.5, TOP):
        goal.location = place
        yield from click_bake()
        assert np.array([where(obj, 720) for obj in crowd])[:, 2] == near(TOP)
        assert min(np.linalg.norm(where(obj, 720) - place) for obj in crowd) < 0.5
    go(260)
    yield from settle()
    screenshot("climbing")
    bpy.ops.wm.save_as_mainfile(filepath=str(Path("tower.blend").absolute()))
