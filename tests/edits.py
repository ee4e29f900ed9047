"""What a user may do to an object that a bake made, each with how to tell that it is still so."""

import bpy

from support import *


def slot(obj):
    obj.material_slots[0].link = "OBJECT"
    obj.material_slots[0].material = bpy.data.materials.new("Mine")


def drive(obj):
    obj.driver_add("pass_index").driver.expression = "7"


def rename(obj):
    obj.name, obj["note"] = "Hero", "mine"


EDITS = {
    "material": (slot, lambda obj: obj.material_slots[0].material.name.startswith("Mine")),
    "modifier": (lambda obj: obj.modifiers.new("Mine", "DISPLACE"), lambda obj: "Mine" in obj.modifiers),
    "shadow": (lambda obj: setattr(obj, "visible_shadow", False), lambda obj: not obj.visible_shadow),
    "color": (lambda obj: setattr(obj, "color", (1, 0, 0, 1)), lambda obj: obj.color[1] == 0),
    "delta": (lambda obj: setattr(obj, "delta_scale", (2, 2, 2)), lambda obj: obj.delta_scale.x == 2),
    "constraint": (lambda obj: obj.constraints.new("LIMIT_SCALE"), lambda obj: len(obj.constraints) > 0),
    "property": (rename, lambda obj: (obj.name[:4], obj["note"]) == ("Hero", "mine")),
    "keys": (lambda obj: key(obj, "pass_index", {1: 0, 9: 5}), lambda obj: ("pass_index", 0) in keys_of(obj)),
    "driver": (drive, lambda obj: len(obj.animation_data.drivers) == 1),
    "filing": (lambda obj: collection("FX", obj), lambda obj: obj.users_collection[0].name.startswith("FX")),
    "hiding": (lambda obj: setattr(obj, "hide_select", True), lambda obj: obj.hide_select),
}
