"""The camera's properties and panel rows."""

from collections.abc import Iterator
from typing import Any

import bpy
import numpy as np

from ..motion.camera.law import CHASE_LAW, WATCH_LAW
from ..motion.camera.settings import FOCUS, LENS, Camera, CameraMode, Optics
from ..motion.core.actor import Law
from ..motion.errors import PlaybakeError
from ..motion.flight.salvo import shot_name
from ..motion.node import Bone, Posable
from ..scene.animation import nla
from ..scene.generated.inventory import Role, role_of
from ..scene.records import is_generated, plain
from . import props, rows
from .base import Behavior, Group
from .references import References
from .rows import COLLISION, MAIN, OPERATING, PLANETS, Rows
from .shared import SharedSettings


class CameraSettings(Group):
    mode: props.choice(
        "Mode",
        "How it covers its subjects",
        {
            CameraMode.CHASE: "Travel with the target",
            CameraMode.WATCH: "Keep its own place or keys, and only turn",
        },
        CameraMode.CHASE,
    )
    offset: props.vector(
        "Offset", "Its place along the target's right, heading and up", (0, -6, 2), subtype="TRANSLATION"
    )
    subjects: props.pointer("Subjects", "More objects that it keeps in the picture", bpy.types.Collection)
    smoothing: props.seconds("Smoothing", "Time over which its motion is evened out", 0.5, 3)
    fill: props.fraction("Fill", "Fraction of the picture that its subjects span, or 0 not to zoom", 0)
    use_clear_view: props.switch(
        "Clear View", "Move in or aside ahead of time, so that no wall hides the target", default=True
    )
    shake: props.angle("Shake", "Angle by which a hit or a destruction 10 m off shakes it", 0, 0, 20)

    def _chases(self) -> bool:
        return CameraMode[self.mode] is CameraMode.CHASE

    def rows(self, shared: SharedSettings) -> Rows:
        chasing = ["camera.offset", "camera.use_clear_view"] if self._chases() else []
        return {
            MAIN: [*rows.target(shared), "camera.subjects", "camera.mode"],
            OPERATING: [*chasing, "camera.smoothing", "camera.fill", "camera.shake"],
            PLANETS: [*rows.planets(shared)],
            COLLISION: ["ignore"] if chasing and self.use_clear_view else [],
        }

    def aims(self) -> bool:
        """Its target is no goal to wait for, since it films only once every law has run."""
        return False

    def law(self) -> Law:
        return CHASE_LAW if self._chases() else WATCH_LAW

    def filmed(self) -> list[bpy.types.Object]:
        return list(self.subjects.all_objects) if self.subjects else []

    def freeze(self, shared: SharedSettings, references: References) -> Camera:
        optics = _optics(shared.id_data, bool(self.fill), references)
        if self._chases() and not any(self.offset):
            raise PlaybakeError("would be inside its target, as its Offset is 0: raise that, or use Watch")
        target, mover = _subject(shared.target, "Target", shared, references)
        if target and shared.subtarget and shared.target.type == "ARMATURE" and target == mover:
            bone = references.target(shared)
            target = bone if isinstance(bone, Bone) else target
        others = [_subject(obj, "Subject", shared, references) for obj in self._others(shared, references)]
        actors: dict[str, Any] = references.index.settings if self.shake else {}
        return Camera(
            mode=CameraMode[self.mode],
            offset=props.plain_vector(self.offset),
            target=target,
            subjects=tuple(node for node, _ in others),
            movers=tuple(filter(None, dict.fromkeys([mover, *(name for _, name in others)]))),
            jolters=tuple(name for name, each in actors.items() if each.strikes() or each.is_mortal()),
            smoothing=plain(self.smoothing),
            fill=plain(self.fill),
            use_clear_view=self.use_clear_view,
            shake=plain(self.shake),
            optics=optics,
        )

    def _others(self, shared: SharedSettings, references: References) -> Iterator[bpy.types.Object]:
        """Yields the subjects, without the lights and the cameras that are kept among them."""
        index = references.index
        units = map(index.objects.__getitem__, references.units(self.subjects, shared))
        yield from (obj for obj in units if obj not in index.instruments and not is_generated(obj))
        yield from (obj for obj in self.filmed() if is_generated(obj) and role_of(obj) == Role.SHOT)


def _subject(obj: Any, label: str, shared: SharedSettings, references: References) -> tuple[Posable, str]:
    """Returns the name of an object or a shot, and that of the object whose bake moves it."""
    index = references.index
    owner = obj.playbake.owner if obj and is_generated(obj) and role_of(obj) == Role.SHOT else None
    source = owner or obj
    if source and source.name_full in index.frozen and (owner or source.playbake.shot_count() > 1):
        raise PlaybakeError(
            f"films the shots of {source.name}, which is locked: lock this too, or unlock that"
        )
    if (
        obj
        and (settings := index.settings.get(obj.name_full))
        and obj != shared.id_data
        and settings.filmed()
    ):
        raise PlaybakeError(f"has the camera {obj.name} as its {label}: choose what that films")
    if owner:
        mover = references.name(owner, label, shared)
        return shot_name(references.shot_stem(mover), int(obj.playbake.role.split()[-1])), mover
    name = references.name(obj, label, shared)
    if name in index.hierarchy.descendants(shared.id_data.name_full):
        raise PlaybakeError(f"has its own child {name} as its {label}: choose another, or clear that parent")
    if turrets := index.ammo.get(name):  # Ammo stands for the first shot that is fired of it.
        return shot_name(references.shot_stem(turrets[0]), 1), turrets[0]
    return name, name


def _optics(obj: Any, zooms: bool, references: References) -> Optics:
    if obj.type != "CAMERA":
        raise PlaybakeError("is no camera: give this behavior to one, and make this object its Target")
    data = obj.data
    if data.type != "PERSP":
        kind = "an orthographic" if data.type == "ORTHO" else "a panoramic"
        raise PlaybakeError(f"is {kind} camera, which cannot be aimed: set its Type to Perspective")
    index, clock = references.index, references.clock
    has_focus = data.dof.use_dof and not data.dof.focus_object
    _check_keyable(obj, [path for path, is_keyed in {LENS: zooms, FOCUS: has_focus}.items() if is_keyed])

    render = index.scene.render
    size = np.array(
        [render.resolution_x * render.pixel_aspect_x, render.resolution_y * render.pixel_aspect_y]
    )
    fitted = {"HORIZONTAL": size[0], "VERTICAL": size[1]}.get(data.sensor_fit, size.max())
    sensor = data.sensor_height if data.sensor_fit == "VERTICAL" else data.sensor_width

    original = index.original(obj)
    frames = np.arange(clock.first, clock.last + 2.0)
    lenses = original.values(LENS, frames)[:, 0]
    for _, curve in nla.data_curves(data, [LENS]):
        if not curve.mute or LENS in original.ledger.muted:
            lenses = np.array([curve.evaluate(time) for time in clock.to_key_time(frames).tolist()])
    focus = float(original.values(FOCUS, frames[:1])[0, 0]) if has_focus else None
    shift = np.array([data.shift_x, data.shift_y]) * sensor
    return Optics(size / fitted * sensor / 2, shift, frames, lenses.clip(1), focus, data.clip_start)


def _check_keyable(obj: Any, paths: list[str]) -> None:
    data = obj.data
    if paths and (data.library or data.users - data.use_fake_user > 1):
        raise PlaybakeError(
            f"would key the lens or the focus of {data.name}, which is shared or linked: make that its own"
        )
    own = {curve for _, curve in nla.data_curves(data, paths)}
    for other in (other for other in bpy.data.cameras if other != data) if own else ():
        if any(curve in own for _, curve in nla.data_curves(other, paths)):
            raise PlaybakeError(
                f"would key its lens or its focus, whose action {other.name} plays too: make that its own"
            )
    for curve in data.animation_data.drivers if data.animation_data else ():
        if f"data.{curve.data_path}" in paths and not curve.mute:
            raise PlaybakeError("would key its lens or its focus, which has a driver: remove that")


BEHAVIOR = Behavior(
    "CAMERA",
    6,
    "Camera",
    "Chase or watch the action, and keep it in the picture",
    "CAMERA_DATA",
    CameraSettings,
    CHASE_LAW,
    falls=True,
    stands=False,
)
