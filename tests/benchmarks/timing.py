"""What every row of the benchmark is measured with, in a window or without."""

import gc
import time

import bpy
import numpy as np
import stages

from playbake.scene.animation.actions import Clip, play, writable


def seconds(work):
    bpy.context.view_layer.update()
    gc.collect()
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def best(prepare, repeats):
    """The least time of the work that `prepare` sets up and returns."""
    return min(seconds(prepare()) for _ in range(repeats))


def storing(count, frames):
    """Seven channels for each object, from values that are ready."""
    stages.begin(frames, 0)
    objects = [obj for obj, _ in stages.bodies(count, lambda random: (0, 0, 0))]
    points = np.column_stack([np.arange(frames), np.sin(np.arange(frames) / 9)]).astype(np.float32).ravel()
    model = writable(Clip(bpy.data.actions.new("Model")))
    for path, width in ("location", 3), ("rotation_quaternion", 4):
        for index in range(width):
            model.curves.new(path, index=index)

    def work():
        for obj in objects:
            clip = Clip(model.action.copy(), model.slot)
            for curve in clip.curves:
                curve.keyframe_points.add(frames)
                curve.keyframe_points.foreach_set("co", points)
                curve.update()
            play(obj.animation_data_create(), clip)

    return work


def row(name, time_, unit, unit_name):
    print(f"| {name} | {time_:.3f} s | {time_ / unit:.2f}× {unit_name} |", flush=True)
