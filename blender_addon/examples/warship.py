"""Twin guns on the bones of a rolling ship, against a salvo."""

import math
from typing import Any

from mathutils import Vector

from .kit import Kit, behave
from .models import rocket
from .parts import Part, Triple, box, cone, pillar

_GUNS = {"Fore": (0, 5, 1.5), "Aft": (0, -5, 1.5)}
_BARREL, _TWIN = 2.6, 0.22  # A barrel's length, and how far each is from the middle of its pair.


def _ship(kit: Kit) -> Any:
    bones: dict[str, tuple[Triple, Triple, str]] = {"Hull": ((0, 0, 0), (0, 2, 0), "")}
    parts: dict[str, list[Part]] = {
        "Hull": [
            box("Steel", (0, -1, 0.3), (4, 15, 2.4)),
            box("Steel", (0, 6.5, 0.3), (2.83, 2.83, 2.38), (0, 0, 45)),
            box("White", (0, -0.5, 2.3), (2.4, 4, 1.6)),
            box("Dark", (0, 0.3, 3.4), (1.8, 1.6, 0.7)),
            pillar("Red", (0, -1.6, 3.8), 0.9, 1.6, 0.8),
        ]
    }
    for name, (x, y, z) in _GUNS.items():
        bones[f"{name} Yaw"] = (x, y, z), (x, y, z + 0.5), "Hull"
        bones[f"{name} Pitch"] = (x, y, z + 0.6), (x - _BARREL, y, z + 0.6), f"{name} Yaw"
        parts[f"{name} Yaw"] = [pillar("White", (x, y, z + 0.45), 1.9, 0.9, 0.7)]
        tube = (0.2, _BARREL, 0.2), 0.8, (0, 0, 90)
        parts[f"{name} Pitch"] = [
            cone("Dark", (x - _BARREL / 2, y + side, z + 0.6), *tube) for side in (-_TWIN, _TWIN)
        ]
    ship = kit.rig("Warship", bones, parts, at=(0, 0, -0.4))
    kit.key(
        ship, "rotation_euler", {1 + 36 * n: (0.02 * (-1) ** (n // 2), 0.09 * (-1) ** n, 0) for n in range(6)}
    )
    return ship


def _missile(kit: Kit, name: str, ship: Any, side: float) -> Any:
    obj = kit.model(name, *rocket(2), at=(-60, side, 11), degrees=(10, 0, -90))
    return behave(obj, "MISSILE", target=ship, launch_speed=20, weave=0.6, trail_time=1.5, trail_width=0.25)


def warship(kit: Kit) -> list[Any]:
    ship = _ship(kit)
    hero = behave(
        _missile(kit, "Hero", ship, 0), "MISSILE", frame_start=62, hit_frame=120, hide_before_start=True
    )
    kit.effect("EXPLOSION", 2, hero)
    tracer = kit.model("Tracer", cone("Flame", (0, 0, 0), (0.12, 1.4, 0.12), 0.6), at=(0, 0, -2))
    behave(tracer, "MISSILE", guidance="PURSUIT", speed=70, homing=0, foresight=0, lifetime=0.8)
    guns = []
    for name, at in _GUNS.items():
        muzzles = kit.collection(f"{name} Muzzles")
        for side in -_TWIN, _TWIN:
            muzzle = kit.add("Muzzle", None, parent=ship, into=muzzles)
            muzzle.parent_type, muzzle.parent_bone = "BONE", f"{name} Pitch"
            muzzle.location = Vector((0, side, 0)) @ ship.data.bones[f"{name} Pitch"].matrix_local.to_3x3()
        swarm = _missile(kit, "Raider", ship, 5 * at[1])
        behave(swarm, "MISSILE", count=3, interval=0.9, spread=0.7, flight_time=3.3 + at[1] / 30, health=1)
        kit.effect("EXPLOSION", 0.9, swarm, "destroy_effect")
        gun = kit.add(f"{name} Gun", None, at, (0, 0, 90), ship)
        behave(gun, "TURRET", rig=ship, yaw_bone=f"{name} Yaw", pitch_bone=f"{name} Pitch", muzzles=muzzles)
        behave(gun, "TURRET", target=swarm, ammo=tracer, range=24, fov=math.pi, aim_rate=14, use_lead=True)
        guns.append(behave(gun, "TURRET", fire_rate=7, recoil=0.3))
        kit.effect("FLASH", 2, gun)
    return guns
