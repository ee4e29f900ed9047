"""Arrays of quaternions (..., 4) with w first, and conversions between those, matrices and axes."""

import math
from random import Random

import numpy as np

from ..tolerances import TINY
from .vectors import (
    Array,
    cross,
    determinant,
    dot,
    inverse,
    length,
    normalize,
    perpendicular,
    transform_vector,
)

NO_TURN = np.array([1.0, 0.0, 0.0, 0.0])
AXES = {
    sign + letter: factor * np.eye(3)[index]
    for sign, factor in (("", 1.0), ("-", -1.0))
    for index, letter in enumerate("XYZ")
}


# Hamilton's table: unit i times unit j is the sum over k of _PRODUCT[i, j, k] times unit k.
_PRODUCT = np.eye(4)[[[0, 1, 2, 3], [1, 0, 3, 2], [2, 3, 0, 1], [3, 2, 1, 0]]]
_PRODUCT *= np.array([[1, 1, 1, 1], [1, -1, 1, -1], [1, -1, -1, 1], [1, 1, -1, -1]])[..., None]
REVERSE = np.array([1.0, -1.0, -1.0, -1.0])
"""Multiplying a rotation by this gives its conjugate, the opposite rotation."""
# The table of q v q*, which gives the nine entries of a rotation's matrix.
_SANDWICH = np.einsum("ick,kjr,j->ijrc", _PRODUCT[:, 1:], _PRODUCT[..., 1:], REVERSE).reshape(16, 9)
_OPPOSED = 1e-14  # One plus the cosine, below which 64 bits no longer tell the axis between two directions.
_BLOCK = 1024  # Rows. On many more, NumPy's matrix product starts threads that cost more than they save.


def damp_fraction(rate: Array | float, seconds: Array | float) -> Array:
    """Returns the fraction of a remaining angle that exponential damping at `rate` closes in `seconds`."""
    return -np.expm1(-rate * seconds)


def _combine(a: Array, b: Array, table: Array) -> Array:
    """Returns a bilinear product: all 16 products of components, summed by the weights in `table` (16, n)."""
    if a.shape != b.shape:
        a, b = np.broadcast_arrays(a, b)
    combined = np.empty((*a.shape[:-1], table.shape[1]))
    a = a.reshape(-1, 4)
    b = b.reshape(-1, 4)
    rows = combined.reshape(-1, table.shape[1])
    for block in (slice(first, first + _BLOCK) for first in range(0, len(a), _BLOCK)):
        products = np.ascontiguousarray(a[block].T)[:, None] * np.ascontiguousarray(b[block].T)
        np.matmul(products.reshape(16, -1).T, table, out=rows[block])
    return combined


def multiply(a: Array, b: Array) -> Array:
    """Returns the rotation `b` followed by `a`."""
    return a @ (b @ _PRODUCT) if b.ndim == 1 else _combine(a, b, _PRODUCT.reshape(16, 4))


def rotate(rotation: Array, vector: Array) -> Array:
    twice = 2 * cross(rotation[..., 1:], vector)
    return vector + rotation[..., :1] * twice + cross(rotation[..., 1:], twice)


def from_rotation_vector(axis: Array) -> Array:
    """Returns the rotation about a vector, by as many radians as the vector is long."""
    half = length(axis)[..., None] / 2
    return np.concatenate([np.cos(half), axis * np.sinc(half / np.pi) / 2], axis=-1)


def rotation_between(start: Array, end: Array) -> Array:
    """Returns the shortest rotation from one direction to another, or none if either has no length."""
    sizes = np.sqrt(dot(start, start) * dot(end, end))
    rotation = np.concatenate([(sizes + dot(start, end))[..., None], cross(start, end)], axis=-1)
    opposed = (rotation[..., 0] < _OPPOSED * sizes) & (sizes > TINY)
    if opposed.any():
        side = perpendicular(np.broadcast_to(start, (*opposed.shape, 3)))
        rotation[opposed] = np.insert(side[opposed], 0, 0, axis=-1)
    return normalize(rotation, NO_TURN)


def to_matrix(rotation: Array) -> Array:
    return _combine(rotation, rotation, _SANDWICH).reshape(*rotation.shape[:-1], 3, 3)


def from_matrix(matrix: Array) -> Array:
    """Returns the rotation in a matrix that may also scale and mirror, as Blender's `decompose` takes it."""
    columns = normalize(matrix[..., :3].swapaxes(-1, -2), np.eye(3))
    columns = columns * np.where(determinant(columns) < 0, -1, 1)[..., None, None]
    (xx, yx, zx), (xy, yy, zy), (xz, yz, zz) = np.moveaxis(columns, (-2, -1), (0, 1))
    # Every row is a multiple of the answer. The one with the largest diagonal is the most exact.
    rows = np.array(
        [
            [1 + xx + yy + zz, zy - yz, xz - zx, yx - xy],
            [zy - yz, 1 + xx - yy - zz, xy + yx, xz + zx],
            [xz - zx, xy + yx, 1 - xx + yy - zz, yz + zy],
            [yx - xy, xz + zx, yz + zy, 1 - xx - yy + zz],
        ]
    )
    best = np.einsum("ii...->i...", rows).argmax(axis=0)
    return normalize(np.moveaxis(np.take_along_axis(rows, best[None, None], axis=0)[0], 0, -1), NO_TURN)


def scale_shear(matrix: Array) -> Array:
    """Returns what is left (3, 3) of a matrix without its rotation: its scale, and any shear."""
    return to_matrix(from_matrix(matrix)).swapaxes(-1, -2) @ matrix[..., :3]


def world_axis(matrix: Array, axis: Array) -> Array:
    """Returns the direction in the world of a model's axis, even if the matrix flattens that axis."""
    direction = transform_vector(matrix, axis)
    return normalize(direction, rotate(from_matrix(matrix), axis) if length(direction).min() <= TINY else 0.0)


def basis(nose: Array, top: Array) -> Array:
    """Returns the matrix whose columns are right, ahead along `nose`, and up as near to `top` as can be."""
    ahead = normalize(nose, AXES["Y"])
    right = cross(ahead, top)
    right = normalize(right, perpendicular(ahead) if length(right).min(initial=1) <= TINY else 0.0)
    return np.stack([right, ahead, cross(right, ahead)], axis=-1)


def upright(matrix: Array, nose: Array, top: Array) -> Array:
    """Returns what is left (3, 3) of a model's matrix once it is turned to face +Y, with its top to +Z.

    Any shear is left out, since an object without a parent can have none.
    """
    return basis(matrix[:, :3] @ nose, matrix[:, :3] @ top).T @ matrix[:, :3] * np.abs(basis(nose, top).T)


def yaw_matrices(yaw: Array) -> Array:
    """Returns the matrices (N, 3, 3) of turns about z."""
    matrices = np.zeros((len(yaw), 3, 3))
    matrices[:, 0, 0] = matrices[:, 1, 1] = np.cos(yaw)
    matrices[:, 1, 0] = np.sin(yaw)
    matrices[:, 0, 1] = -np.sin(yaw)
    matrices[:, 2, 2] = 1
    return matrices


def local_turns(turns: Array, parents: Array, axes: Array) -> Array:
    """Returns turns in the world as matrices in the spaces of `parents`, each relative to the first.

    Uneven scale distorts a rotation. Only the nose, and its plane with the top, stay true: the two `axes`.
    """
    nose, top = (transform_vector(inverse(parents), rotate(turns, axis)) for axis in axes)
    turned = basis(nose, top)
    return turned @ turned[0].T


def continuous(rotations: Array) -> Array:
    """Returns a track's rotations, each with the sign that is nearer to the rotation before."""
    flips = dot(rotations[1:], rotations[:-1]) < 0
    if not flips.any():
        return rotations
    turned = rotations.copy()
    turned[1:][np.logical_xor.accumulate(flips)] *= -1
    return turned


def sample_cone(direction: Array, cone: float, random: Random) -> Array:
    """Returns a direction drawn uniformly from a cone with the full angle `cone`."""
    height = 1 - random.random() * (1 - math.cos(cone / 2))
    around = random.random() * math.tau
    side = perpendicular(direction)
    outward = side * math.cos(around) + cross(direction, side) * math.sin(around)
    return direction * height + outward * math.sqrt(1 - height * height)
