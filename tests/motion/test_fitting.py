"""Curve fitting, judged on the curves that Blender makes of its keys."""

import numpy as np
import pytest

from playbake.motion.numeric.fitting import Samples, fit
from playbake.scene.animation import keys
from playbake.scene.animation.curves import evaluator
from playbake.scene.transaction import Transaction
from support import *


def played(bezier, frames):
    with Transaction(trial=True) as transaction:
        evaluate = evaluator(transaction)
        return np.column_stack(
            [evaluate(keys.curved(bezier, i), frames) for i in range(bezier.values.shape[1])]
        )


def test_a_cubic_needs_two_keys():
    frames = np.arange(200.0)
    (bezier,) = fit([Samples(frames, np.column_stack([(frames / 50) ** 3, frames / 9]), 1e-4)])
    assert bezier.frames.tolist() == [0, 199]


@pytest.mark.parametrize("tolerance", [1e-3, 1e-2])
def test_smooth_tracks_are_kept_between_their_samples_too(random, tolerance):
    def wave(frames, rates, sizes):
        return np.sin(frames[:, None, None] * rates + 1).sum(axis=1) * sizes

    shapes = [(random.uniform(0.01, 0.25, (3, 3)), random.uniform(0.1, 1, 3)) for _ in range(8)]
    spans = [np.arange(float(random.integers(8, 200))) for _ in shapes]
    fitted = fit([Samples(f, wave(f, *shape), tolerance) for f, shape in zip(spans, shapes, strict=True)])
    for frames, shape, bezier in zip(spans, shapes, fitted, strict=True):
        fine = np.arange(0, frames[-1], 0.125)
        assert np.linalg.norm(played(bezier, fine) - wave(fine, *shape), axis=1).max() < tolerance
    assert sum(len(bezier.frames) for bezier in fitted) < sum(map(len, spans)) / 2


def test_any_samples_are_met_however_rough_or_few(random):
    spans = [np.unique(random.integers(0, 2000, count)) / 20 for count in (1, 2, 3, 5, 40, 300)]
    tracks = [Samples(f, random.normal(size=(len(f), 2)).cumsum(axis=0), 1e-3, f[1:2]) for f in spans]
    for track, bezier in zip(tracks, fit(tracks), strict=True):
        assert played(bezier, track.frames) == near(track.values)
        assert set(track.corners) <= set(bezier.frames)


def test_a_stop_between_two_samples_is_not_overshot(random):
    frames = np.arange(60.0)
    stop = random.uniform(10, 50)
    (bezier,) = fit([Samples(frames, np.minimum(frames - stop, 0)[:, None], 1e-3)])
    assert played(bezier, np.arange(0, 59, 0.05)).max() < 1e-3
    assert len(bezier.frames) <= 4
