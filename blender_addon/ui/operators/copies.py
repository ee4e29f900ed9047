"""A crowd, a wave or a handful of flights, from one object."""

import math
from random import Random
from typing import Any

import bpy
import numpy as np
from bpy.props import FloatProperty, IntProperty
from mathutils import Quaternion, Vector

from ... import simulation
from ...behaviors.clips import Clips
from ...behaviors.settings import ObjectSettings, acting, settings_of
from ...motion.core.actor import AnyActor, Wait
from ...motion.core.gravity import Gravity
from ...motion.core.view import View
from ...motion.errors import PlaybakeError
from ...motion.flight.salvo import SEED_BITS
from ...motion.limits import check_limit
from ...motion.node import ParentSpace
from ...motion.numeric.quaternions import AXES, sample_cone
from ...motion.numeric.rotation_modes import to_quaternions
from ...motion.numeric.vectors import Array, inverse, length, normalize, transform_vector
from ...motion.work import finish
from ...preparation import prepare
from ...scene.animation.actions import play
from ...scene.animation.channels import rotation_path
from ...scene.animation.curves import clip_from
from ...scene.animation.unbake import unbake, with_own_shape_keys
from ...scene.links import redirect
from ...scene.read.checks import check_editable
from ...scene.read.cycles import morphs_of
from ...scene.read.reader import Reader
from ...scene.survey.index import SceneIndex
from ...scene.transaction import Transaction
from ...scene.write.shots import parts_of
from .base import OnActor

_PACES = 0.3  # The fraction by which full variation changes a speed.
_LEVEL = 1e-4  # Radians.


class PLAYBAKE_OT_add_copies(OnActor):
    """Add linked copies of the active object that fan out and start one after another"""

    bl_idname = "playbake.add_copies"
    bl_label = "Add Copies"

    count: IntProperty(name="Count", description="How many more to add", default=7, min=1, soft_max=100)
    spread: FloatProperty(
        name="Spread",
        description="Full angle within which they fan out",
        default=math.radians(60),
        min=0,
        max=math.tau,
        subtype="ANGLE",
    )
    stagger: FloatProperty(
        name="Stagger Frames",
        description="Frames from one's start to the next",
        default=1,
        min=0,
        max=10_000,
        soft_max=24,
        step=100,
        precision=1,
    )
    radius: FloatProperty(
        name="Radius",
        description="How far walkers are scattered over the ground, or 0 to start all in one place",
        min=0,
        max=10_000,
        soft_max=50,
        subtype="DISTANCE",
    )
    variation: FloatProperty(
        name="Variation",
        description="How far they differ in speed, and in the phases of their clips",
        min=0,
        max=1,
        subtype="FACTOR",
    )
    seed: IntProperty(name="Seed", description="Chooses among random fans")

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        layout.use_property_split = True
        queues = (shared := acting(context.object)) and _queues(shared)
        group = shared and shared.group()
        walks = isinstance(group, Clips) and (not queues or group.choice().actions)
        shown = {
            "spread": not queues,
            "radius": walks and not queues,
            "variation": walks,
            "seed": walks or not queues,
        }
        for name in ("count", "spread", "stagger", "radius", "variation", "seed"):
            if shown.get(name, True):
                layout.prop(self, name)

    def invoke(self, context: Any, event: Any) -> Any:
        return context.window_manager.invoke_props_dialog(self)

    def act(self, context: Any) -> None:
        obj = context.object
        check_limit("copies", self.count, obj.name, "lower Count")
        check_editable(obj)
        start = obj.playbake.frame_start
        if (last := start + round(self.count * self.stagger)) > context.scene.frame_end:
            raise PlaybakeError(
                f"The last copy of {obj.name} would start on frame {last}, after the scene's end: "
                "lower Stagger Frames or Count"
            )
        index = simulation.index_scene(context.scene)
        index.check_unlocked(obj)
        moves = self._scatter(obj, index) if self.radius else []
        with Transaction() as transaction:
            parts = parts_of(index, obj.name_full)
            copies = [unbaked_copies(index, parts, [], transaction)[0] for _ in range(self.count)]
            own, path = index.original(obj), rotation_path(obj.rotation_mode)
            rotation = Quaternion(
                to_quaternions(own.values(path, np.array([start]))[0], obj.rotation_mode).tolist()
            )
            for number, copy in enumerate(copies, 1):
                _start_later(copy.playbake, round(number * self.stagger))
                copy.playbake.seed = Random(f"{obj.playbake.seed} {self.seed} {number}").getrandbits(
                    SEED_BITS
                )
                _fan(copy, rotation, self.spread, Random(f"{self.seed} {number}"), own.animates(path))
                if moves:
                    move(copy, moves[number - 1], own.animates("location"), own.animates(path))
                if self.variation:
                    vary(copy.playbake, self.variation, f"{self.seed} {number} pace")
        context.view_layer.update()
        for copy in copies:
            copy.select_set(copy.visible_get())

    def _scatter(self, obj: Any, index: SceneIndex) -> list[tuple[Vector, Quaternion]]:
        """For each copy a shift and a turn, in the space of the original's keys."""
        kind = settings_of(obj).kind
        alike = [name for name, each in index.objects.items() if (own := acting(each)) and own.kind == kind]
        state, _ = finish(prepare(index, [name for name in alike if name in index.in_scene], Reader()))
        others = np.array(
            [state.actors[n].start_pose(state.view)[0][:, 3] for n in alike if n in state.actors]
        )
        actor, group = state.actors[obj.name_full], settings_of(obj).group()
        try:
            origins, ups = group.places(actor, state.view, others, self.count, self.radius, Random(self.seed))
        except PlaybakeError as error:
            raise PlaybakeError(f"{obj.name} {error}") from None
        if len(origins) < self.count:
            raise PlaybakeError(
                f"{obj.name} has room for only {len(origins)} copies: raise Radius, or lower Count"
            )
        return placements(actor, state.view, origins, ups)


def placements(actor: AnyActor, view: View, origins: Array, ups: Array) -> list[tuple[Vector, Quaternion]]:
    """For each place a shift and a turn that take an actor there, in the space of its keys."""
    matrix, time = actor.start_pose(view)[0], np.array([actor.start])
    into = inverse(view.poses.at(ParentSpace(actor.name), time)[0])
    (up,) = Gravity([actor], view).at(matrix[None, :, 3], time).ups(matrix[None, :, 3], time)
    top = Vector(transform_vector(into, up).tolist())
    moves = zip(transform_vector(into, origins - matrix[:, 3]), transform_vector(into, ups), strict=True)
    return [(Vector(shift.tolist()), top.rotation_difference(Vector(up.tolist()))) for shift, up in moves]


def move(obj: Any, move: tuple[Vector, Quaternion], is_placed: bool, is_turned: bool) -> None:
    """Keys would undo a plain move, so one that has them gets a delta."""
    path = "delta_location" if is_placed else "location"
    setattr(obj, path, getattr(obj, path) + move[0])
    if move[1].angle > _LEVEL:
        _turn(obj, move[1], Quaternion(obj.rotation_axis_angle[1:], obj.rotation_axis_angle[0]), is_turned)


def _start_later(shared: ObjectSettings, frames: int) -> None:
    """A cue or a Destroy Frame that the later start would pass comes as that does."""
    shared.frame_start += frames
    for cue in shared.cues:
        cue.frame = max(cue.frame, shared.frame_start)
    if shared.destroy_frame:
        shared.destroy_frame = max(shared.destroy_frame, shared.frame_start)


def vary(shared: ObjectSettings, variation: float, seed: str, paces: float = _PACES) -> None:
    """Varies all an object's phases alike, so that its steps go on evenly from one to the next."""
    groups: list[Any] = shared.groups()
    for group in groups:
        random = Random(seed)
        if isinstance(group, Clips):
            group.phase = (group.phase + variation * random.random()) % 1
        if hasattr(group, "speed"):
            group.speed *= 1 + variation * random.uniform(-paces, paces)


def _queues(shared: ObjectSettings) -> bool:
    """Copies that take turns would share one place, so each waits out of sight for its own."""
    return shared.behavior().law.waits_for is Wait.PEERS


def unbaked_copies(
    index: SceneIndex, parts: list[Any], homes: list[Any], transaction: Transaction
) -> list[Any]:
    """Of an object and then its parts, sharing their meshes but not their keys.

    They go into the collections `homes`, or without any into those of their originals.
    """
    shared = settings_of(parts[0])
    wreck = (
        shared.wreck
        if shared.is_mortal() and shared.wreck and shared.wreck.name_full in index.objects
        else None
    )
    wreckage = parts_of(index, wreck.name_full) if wreck and wreck not in parts else []
    copies = {part: transaction.copy(part) for part in (*parts, *wreckage)}
    own = settings_of(copies[parts[0]])
    pointers: list[tuple[Any, str]] = [
        (group, each.identifier)
        for group in own.groups()
        for each in group.bl_rna.properties
        if each.type == "POINTER" and isinstance(getattr(group, each.identifier), bpy.types.ID)
    ]
    pointers += [(own, "wreck")] if wreckage else []
    held_by = [getattr(group, name) for group, name in pointers]
    collections: dict[Any, Any] = {}
    actions = (
        each for group in own.groups() if isinstance(group, Clips) for each in group.choice().actions.values()
    )
    morphed = {morph.part for action in actions for morph in morphs_of(index, parts[0].name_full, action)}
    for part, copy in copies.items():
        active = unbake(index.original(part), copy, transaction)
        if active and active.action.users > 1 + active.action.use_fake_user:
            play(copy.animation_data, clip_from(active.curves, active.action.name, transaction))
        if copy.data == part.data and part.name_full in morphed:
            with_own_shape_keys(copy, transaction)
        redirect(copy, copies)
        for collection in (
            homes
            or [each for each in homes_of(part, index.scene) if each not in held_by]
            or homes_of(parts[0], index.scene)
        ):
            collection.objects.link(copy)
    for (group, name), held in zip(pointers, held_by, strict=True):
        if held in copies:  # Such as a turret's barrel.
            setattr(group, name, copies[held])
        elif (
            isinstance(held, bpy.types.Collection)
            and held.all_objects
            and set(held.all_objects) <= copies.keys()
        ):
            if held not in collections:  # Such as its wheels.
                collections[held] = transaction.new(bpy.data.collections.new(held.name))
                for part in held.all_objects:
                    collections[held].objects.link(copies[part])
            setattr(group, name, collections[held])
    return [copies[part] for part in parts]


def homes_of(obj: Any, scene: bpy.types.Scene) -> list[Any]:
    """An object's collections that can be added to."""
    return [each for each in obj.users_collection if not (each.library or each.override_library)] or [
        scene.collection
    ]


def _fan(obj: Any, rotation: Quaternion, spread: float, random: Random, keyed: bool) -> None:
    """`rotation` is the one at the start."""
    shared = settings_of(obj)
    if _queues(shared):
        shared.hide_before_start = True
        return
    if (launcher := shared.group().launcher()) and np.ndim(push := getattr(shared.group(), launcher.setting)):
        push[:] = sample_cone(normalize(np.array(push)), spread, random) * length(np.array(push))
        return
    nose, top = (rotation @ Vector(AXES[axis].tolist()) for axis in (shared.forward_axis, shared.up_axis))
    if shared.behavior().stands:
        turn = Quaternion(top, random.uniform(-spread, spread) / 2)
    else:
        turn = nose.rotation_difference(Vector(sample_cone(np.array(nose), spread, random).tolist()))
    _turn(obj, turn, rotation, keyed)


def _turn(obj: Any, turn: Quaternion, rotation: Quaternion, keyed: bool) -> None:
    mode, path = obj.rotation_mode, rotation_path(obj.rotation_mode)
    if mode == "AXIS_ANGLE":
        axis, angle = (turn @ rotation).to_axis_angle()
        obj.rotation_axis_angle = angle, *axis[:]
        return
    path = f"delta_{path}" if keyed else path  # Its keys would undo a plain turn.
    now = getattr(obj, path)
    setattr(
        obj, path, turn @ now if mode == "QUATERNION" else (turn @ now.to_quaternion()).to_euler(mode, now)
    )


CLASSES = (PLAYBAKE_OT_add_copies,)
