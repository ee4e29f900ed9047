"""Firing solutions: where a gun must point when that is not at the target itself."""

from dataclasses import replace

import numpy as np

from ..causes import Cause
from ..core.actor import AnyActor
from ..core.view import Target
from ..numeric.quaternions import basis
from ..numeric.vectors import Array, affine, transform_vector
from ..work import Work

ON_AIM = np.radians(0.5)
"""Radians. A shot leaves on the exact solution, so the barrel has to be this near to it."""


class FiringSolver:
    speed = 1.0
    """The speed that the gun gives a shot."""
    may_refuse = False
    """Whether `first_to_hit` can find that no shot hits."""
    off_aim: Cause
    """Why the turret does not fire while its gun is not on the solution."""

    def solutions(self, target: Target, times: Array) -> tuple[Array, Array]:
        """Returns directions in the turret's space, and the speed needed if the ammo is too slow, or 0."""
        raise NotImplementedError

    def flight_times(self, target: Target, times: Array) -> Array:
        """Returns about how long shots that leave at the given times take to the target's center."""
        raise NotImplementedError

    def on_solution(self, target: Target, shots: list[AnyActor]) -> Work[list[AnyActor]]:
        """Returns the shots, each turned onto its exact solution."""
        raise NotImplementedError

    def first_to_hit(self, target: Target, shots: list[AnyActor]) -> Work[AnyActor | Cause | None]:
        """Returns the first shot that hits once it is put on its exact solution, or why the last misses."""
        raise NotImplementedError


def redirected(shot: AnyActor, velocity: Array) -> AnyActor:
    """Returns the shot, turned to leave at another velocity."""
    assert shot.spawn and shot.spawn.velocity is not None
    matrix = shot.spawn.matrix
    top = transform_vector(matrix, shot.top)
    linear = basis(velocity, top) @ basis(shot.spawn.velocity, top).T @ matrix[:, :3]
    return replace(shot, spawn=replace(shot.spawn, matrix=affine(linear, matrix[:, 3]), velocity=velocity))
