"""A dogfight, a duel of tanks, and a strike in slow motion."""

import math
from typing import Any

from .kit import Kit, behave
from .models import rocket, tree
from .parts import Triple, ball, box, cone, land, pillar


def _river(y: float) -> float:
    return 38 * math.sin(y / 70)


def _canyon(x: float, y: float) -> float:
    aside = abs(x - _river(y)) + 4 * math.sin(y / 9) * math.cos(x / 7)
    wall = min(max((aside - 20) / 42, 0), 1)
    ledges = wall + 0.045 * math.sin(3 * math.tau * wall)
    return 62 * ledges + 1.2 * math.sin(x / 5 + y / 11) + min(aside, 20) / 4 - 3


def _fighter(kit: Kit, color: str, y: float) -> Any:
    shapes = [
        cone("White", (0, -0.6, 0), (1.4, 5.6, 1.1), 0.7),
        cone("White", (0, 3.4, 0), (0.98, 2.4, 0.77)),
        ball("Dark", (0, 1.7, 0.4), (0.6, 2, 0.6)),
        cone("Flame", (0, -4, 0), (0.7, 1.3, 0.6), 0, (0, 0, 180)),
        cone(color, (0, -0.6, 0), (7.4, 3.8, 0.2), 0.12),
        cone(color, (0, -2.8, 0), (3.4, 1.3, 0.12), 0.25),
        *(box(color, (x, -2.7, 0.85), (0.08, 1, 1.4), (25, 40 * x, 0)) for x in (-0.55, 0.55)),
    ]
    heading = -math.degrees(math.atan(_river(y + 0.5) - _river(y - 0.5)))
    return kit.model(f"{color} Jet", *shapes, at=(_river(y), y, 24), degrees=(0, 0, heading))


def dogfight(kit: Kit) -> list[Any]:
    canyon = kit.model("Canyon", land("Sand", (300, 900, 1), 150, _canyon))
    kit.stripe(canyon, ("Sand", "Clay", "Rust", "Clay", "Sand", "Rust", "Clay"), 10)
    prey, chaser = _fighter(kit, "Red", -200), _fighter(kit, "Blue", -226)
    route = kit.collection("Route")
    for number, y in enumerate(range(-160, 240, 55), 1):
        kit.add(f"Mark {number}", None, (_river(y), y, 24), into=route)
    behave(prey, "MISSILE", guidance="CRUISE", route=route, speed=46, bank=1, max_acceleration=400)
    behave(prey, "MISSILE", destroy_frame=124, on_destroy="FALL", use_wreck_smoke=True)
    behave(chaser, "MISSILE", guidance="FOLLOW", target=prey, follow_time=0.62, bank=1, max_acceleration=400)
    flare = kit.model("Flare", ball("Flame", (0, 0, 0), (0.8,) * 3), at=(0, -2, 1.2), parent=prey)
    behave(
        flare, "THROW", frame_start=40, hide_before_start=True, velocity=(-4, 0, 9), trail_time=0.6, health=1
    )
    missiles = []
    for x, target, leaves, hits in (-2, flare, 38, 66), (2, prey, 92, 124):
        missile = kit.model("Missile", *rocket(2), at=(x, -0.6, -0.5), parent=chaser)
        behave(missile, "MISSILE", target=target, frame_start=leaves, hit_frame=hits, max_acceleration=600)
        missiles.append(behave(missile, "MISSILE", weave=0.5, trail_time=1, trail_width=0.25))
        kit.effect("EXPLOSION", 3 if target == prey else 1, missile)
    operating = {"offset": (3, -13, 4), "smoothing": 0.4, "shake": math.radians(1.5)}
    behave(kit.scene.camera, "CAMERA", target=chaser, subjects=kit.group("Subjects", prey), **operating)
    return [prey, chaser, *missiles]


def _tank(kit: Kit, color: str, start: Triple, end: Triple) -> tuple[Any, Any]:
    tracks = (box("Dark", (side * 0.8, 0, 0.3), (0.45, 2.8, 0.6)) for side in (-1, 1))
    hull = kit.model(f"{color} Tank", *tracks, box(color, (0, 0, 0.65), (1.5, 2.5, 0.55)))
    kit.animate(hull, {1: start, 170: end}, "LINEAR")
    top = kit.model(
        f"{color} Turret", pillar(color, (0, 0, 0.25), 1.2, 0.5, 0.8), at=(0, 0, 0.93), parent=hull
    )
    barrel = kit.model(
        "Barrel", cone("Steel", (0, 0.9, 0), (0.16, 1.8, 0.16), 1), at=(0, 0.3, 0.28), parent=top
    )
    shell = kit.model(f"{color} Shell", ball("Dark", (0, 0, 0), (0.2,) * 3), at=(0, 0, -2))
    behave(shell, "THROW", speed=17, on_hit="VANISH", trail_time=0.3, trail_width=0.1)
    kit.effect("DUST", 0.9, shell)
    kit.effect("FLASH", 2, top)
    return hull, behave(
        top, "TURRET", barrel=barrel, ammo=shell, range=40, fov=math.tau, recoil=0.35, recoil_time=0.4
    )


def duel(kit: Kit) -> list[Any]:
    kit.model("Field", pillar("Sand", (0, 0, -0.25), 70, 0.5))
    kit.model("Trees", *(part for x in range(-20, 21, 5) for part in tree((x, 16 + x % 3 * 2, 0), 2)))
    blue, blue_turret = _tank(kit, "Blue", (-6, -5, 0), (-6, 4, 0))
    red, red_turret = _tank(kit, "Red", (6, -3, 0), (6, 7, 0))
    behave(red_turret, "TURRET", target=blue, miss_distance=1, fire_rate=1.1, aim_rate=6, seed=1)
    behave(blue_turret, "TURRET", target=red, miss_distance=1, fire_rate=1, aim_rate=6, hit_frame=110)
    red.playbake.destroy_frame, red.playbake.on_destroy, red.playbake.use_wreck_smoke = 110, "STAY", True
    kit.effect("EXPLOSION", 1.2, red, "destroy_effect")
    return [blue_turret, red_turret]


def slow_motion(kit: Kit) -> list[Any]:
    kit.model("Island", ball("Rock", (0, 0, -0.6), (16, 16, 4), 3, 0.05))
    bands = (pillar("Red" if n % 2 else "White", (0, 0, 1 + 2 * n), 3 - 0.3 * n, 2, 0.9) for n in range(4))
    lamp = pillar("Gold", (0, 0, 8.5), 1.3, 1), pillar("Dark", (0, 0, 9.4), 2, 0.8, 0)
    lighthouse = kit.model("Lighthouse", *bands, *lamp, at=(0, 0, 1))
    salvo = kit.model("Rocket", *rocket(1.6), at=(-46, 14, 9), degrees=(12, 0, -105))
    behave(
        salvo,
        "MISSILE",
        target=lighthouse,
        hit_frame=78,
        hit_span=0.25,
        launch_speed=24,
        max_acceleration=900,
    )
    behave(salvo, "MISSILE", count=5, interval=0.05, spread=0.9, scatter=0.7, weave=0.4, trail_time=1.5)
    kit.effect("EXPLOSION", 1, salvo)
    for frame, scale in (34, 1), (44, 0.1), (130, 0.1), (142, 1):
        kit.scene.playbake.time_scale = scale
        kit.scene.playbake.keyframe_insert("time_scale", frame=frame)
    # The camera's own keys play in real time.
    crane = kit.add("Crane", None, (0, 0, 0))
    kit.key(crane, "rotation_euler", {1: (0, 0, 0.5), 170: (0, 0, -0.9)}, "LINEAR")
    kit.scene.camera.parent = crane
    return [salvo]
