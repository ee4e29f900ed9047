"""Scrubs through a shot that is not baked, and sees each body where it will be."""

from window import *

from support import *


def is_ghostly(point, name):
    """Whether a ghost's blue fills the place round a point of the scene."""
    x, y = pixel(point).astype(int)
    red, _, blue = screenshot(name)[y - 9 : y + 10, x - 9 : x + 10].reshape(-1, 3).T
    return np.mean(blue - red > 0.1) > 0.8


def steps():
    bpy.data.batch_remove(list(bpy.data.objects))
    scene = window().scene
    scene.playbake.preview = "ALL"
    floor(size=40)
    bpy.ops.mesh.primitive_monkey_add(location=(-8, 0, 2))
    thrown = behave(bpy.context.object, "THROW", velocity=(8, 0, 8))
    cart = behave(box("Cart", (-9, 6, 0.5), (2, 1, 1)), "WALKER", forward_axis="X", speed=5)
    gun = box("Gun", (6, -3, 0.5))
    barrel = box("Barrel", (0, 1.2, 0.8), (0.3, 2.4, 0.3), parent=gun)
    behave(gun, "TURRET", target=cart, barrel=barrel, ammo=sphere("Bolt", (0, 0, 40), 0.2), fov=5, range=30)
    for number in range(4):
        behave(
            empty(f"Dart {number}", (-10, -6, 1 + number)),
            "MISSILE",
            target=gun,
            flight_time=1.5,
            weave=1,
            seed=number,
        )
    select(thrown)
    look((0, -24, 11), (1, 0, 2))
    yield from open_sidebar()
    yield from settle()
    found = module(".ui.preview").forecast(scene)
    revision, aloft = found.revision, (0, 0, 10 - G / 2)
    assert not is_ghostly(aloft, "start")
    go(25)
    yield from settle()
    assert is_ghostly(aloft, "ghosts")
    assert is_ghostly((-4, 6, 0.5), "ghosts")
    bpy.ops.screen.animation_play()
    yield 2
    bpy.ops.screen.animation_cancel()
    yield from settle()
    assert found.revision == revision

    scene.playbake.use_ghosts = False
    yield from settle()
    assert not is_ghostly(aloft, "off")
    scene.playbake.use_ghosts = True
    yield from click_bake()
    assert (where(thrown, 25), is_ghostly(aloft, "baked")) == (near(aloft), False)
