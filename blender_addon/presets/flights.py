"""Salvos, aircraft, balls and arrows. Speeds go by the root of a model's size, as those of a fall do."""

import math
from collections.abc import Iterator

import bpy
import numpy as np

from ..behaviors.references import shortened
from ..behaviors.settings import ObjectSettings
from ..motion.numeric.quaternions import AXES, basis, world_axis
from ..motion.numeric.vectors import ZERO, Array
from ..scene.read.geometry import matrix
from . import clips
from .model import Model
from .noses import by_tip, of_flier
from .preset import Preset, dress

_DIP = 3  # Times the root of its length: how far below its launch a shot of the salvo can swing.
_CRUISE = 16  # Times the root of its length: the speed of an aircraft. Larger things fly faster.
_FIRST_ROUTE = np.array([(0, 2, 0.2), (1.2, 4.4, 0.5), (0, 7.5, 0.6)])  # Seconds to its right, ahead and up.
_AMPLE = 2000  # Acceleration that takes a salvo to a target some kilometers off, which is not chosen yet.


def _axes(model: Model, shared: ObjectSettings) -> Array:
    """Returns a model's right, nose and top in the world, as columns."""
    own = np.array([AXES[shared.forward_axis], AXES[shared.up_axis]])
    return basis(*world_axis(matrix(model.obj.matrix_world), own))


def _salvo(model: Model, shared: ObjectSettings) -> Iterator[str]:
    long, thin = model.longest, max(float(np.median(model.size)), model.longest / 10)
    shared.assign(
        count=12, interval=0.1, spread=math.radians(70), variation=0.4, guidance="TIMED", flight_time=2
    )
    shared.assign(
        launch_speed=12 * math.sqrt(long), max_acceleration=_AMPLE * max(long, 1), clearance=long / 2
    )
    shared.assign(hit_span=0.6, weave=long / 2, trail_time=1.5, trail_width=min(thin, long / 6))
    dress(shared, "EXPLOSION", long, model)
    yield f"{model.said(long)} long"
    pull = model.index.scene.gravity.length * model.index.scene.use_gravity
    if pull and not model.obj.parent and model.is_grounded(room := _DIP * math.sqrt(long) + long):
        # Half of the fan would go into the ground, so they are tossed up before they light.
        axes = _axes(model, shared)
        seconds = math.sqrt(2 * room / pull)
        shared.assign(
            eject_velocity=(axes[2] * pull * seconds).tolist(), ignition=seconds, flight_time=2 + seconds
        )
        yield "tossed up first, as the ground is near"


def _ball(model: Model, shared: ObjectSettings) -> Iterator[str]:
    pace = math.sqrt(model.longest)
    shared.assign(
        launch="AUTO", velocity=(0, 3 * pace, 5 * pace), apex=max(2 * model.longest, 1), on_hit="ROLL"
    )
    shared.assign(bounces=8, restitution=0.6, friction=0.1, rolling_resistance=0.12, facing="FREE")
    yield f"{model.said(model.longest)} across"


def _arrow(model: Model, shared: ObjectSettings) -> Iterator[str]:
    speed = 30 * math.sqrt(max(model.longest, 1))
    shared.assign(launch="SPEED", speed=speed, facing="VELOCITY", on_hit="STICK", bounces=0)
    yield f"{model.said(model.longest)} long"


def _aircraft(model: Model, shared: ObjectSettings) -> Iterator[str]:
    speed = round(_CRUISE * math.sqrt(model.longest), 1)
    shared.assign(guidance="CRUISE", bank=1, speed=speed, count=1)
    yield f"{model.said(model.longest)} across"
    if not shared.missile.cycle and (wingbeat := clips.wingbeat(model)):  # type: ignore[attr-defined]
        shared.assign(cycle=wingbeat.action)
        yield f"cycle {clips.label(wingbeat)}"
    if shared.marks():
        return
    origin, axes = model.world(ZERO), _axes(model, shared)
    route = bpy.data.collections.new(f"{model.obj.name} Route")
    model.index.scene.collection.children.link(route)
    for number, point in enumerate(_FIRST_ROUTE, 1):
        mark = bpy.data.objects.new(f"{shortened(model.obj.name)} Mark {10 * number:03}", None)
        mark.location = (origin + axes @ point * speed).tolist()
        mark.empty_display_type = "SPHERE"
        mark.empty_display_size = model.longest / 4
        route.objects.link(mark)
    shared.assign(route=route)
    yield "a first route of three marks"


SALVO = Preset(
    1, "MISSILE", "A dozen that fan out and weave, with smoke and explosions", "PARTICLES", _salvo, of_flier
)
BALL = Preset(2, "THROW", "Bounces, rolls and comes to rest", "SPHERE", _ball)
ARROW = Preset(3, "THROW", "Flies point first to a target, and sticks in it", "FORWARD", _arrow, by_tip)
AIRCRAFT = Preset(8, "MISSILE", "Flies a route, and banks into its turns", "FORCE_WIND", _aircraft, of_flier)
