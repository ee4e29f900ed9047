"""Arrays of 64-bit vectors (..., 3) and affine matrices (..., 3, 4). mathutils has only 32 bits."""

from collections.abc import Iterator
from itertools import product
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..tolerances import TINY

Array: TypeAlias = NDArray[Any]

IDENTITY = np.eye(3, 4)
ZERO = np.zeros(3)
UP = np.array([0.0, 0.0, 1.0])
SQUARE = np.array([(-1, -1), (-1, 1), (1, -1), (1, 1)])
CUBE = np.array(list(product((-1.0, 1.0), repeat=3)))
ASKEW = np.array([0.5257, 0.6180, 0.5846])
"""A direction along which nobody lines up edges."""
_UNTHREADED = 2**18  # The most multiplications in a matrix product for which NumPy starts no threads.
_FEW_POINTS = 32  # A loop over no more points than this is too short to be NumPy's innermost.
_FLAT = 1e-18  # A volume this small beside a matrix's size cubed is only rounding.
_THINNEST = 1e-7  # The thickness given to a flat matrix, as a fraction of its size: what 32 bits resolve.


def dot(a: Array, b: Array) -> Array:
    return np.einsum("...i,...i->...", a, b)


def length(a: Array) -> Array:
    return np.sqrt(dot(a, a))


def cross(a: Array, b: Array) -> Array:
    """Returns the cross product, several times quicker than `np.cross` on short arrays."""
    ax = a[..., 0]
    ay = a[..., 1]
    az = a[..., 2]
    bx = b[..., 0]
    by = b[..., 1]
    bz = b[..., 2]
    x = ay * bz - az * by
    product = np.empty((*x.shape, 3))
    product[..., 0] = x
    product[..., 1] = az * bx - ax * bz
    product[..., 2] = ax * by - ay * bx
    return product


def normalize(a: Array, otherwise: Array | float = 0.0) -> Array:
    """Returns the direction of `a`, or `otherwise` where it has none."""
    size = length(a)[..., None]
    if size.min(initial=1) > TINY:
        return a / size
    return np.where(size > TINY, a / np.maximum(size, TINY), otherwise)


def reject(a: Array, direction: Array) -> Array:
    """Returns the part of `a` at right angles to a unit `direction`."""
    return a - direction * dot(a, direction)[..., None]


def perpendicular(direction: Array) -> Array:
    """Returns a unit vector at right angles to `direction`, level where that is possible."""
    return normalize(cross(direction, UP), np.array([1.0, 0.0, 0.0]))


def angle(a: Array, b: Array) -> Array:
    return np.arctan2(length(cross(a, b)), dot(a, b))


def clamp_length(a: Array, most: Array) -> Array:
    """Returns `a`, shortened to the length `most` where it is longer."""
    return a * np.minimum(1, most / np.maximum(length(a), TINY))[..., None]


def smoothstep(fraction: Array) -> Array:
    fraction = np.clip(fraction, 0, 1)
    return fraction * fraction * (3 - 2 * fraction)


def multiply_matrices(a: Array, b: Array) -> Array:
    """Returns `a @ b` for 2D arrays, in blocks too small for NumPy to start threads, which only spin."""
    if (size := a.size * b.shape[1]) <= _UNTHREADED:
        return a @ b
    result = np.empty((len(a), b.shape[1]))
    is_tall = len(a) > b.shape[1]
    count = max(result.shape)
    step = max(count * _UNTHREADED // size, 1)
    for block in (slice(first, first + step) for first in range(0, count, step)):
        rows, columns = (block, slice(None)) if is_tall else (slice(None), block)
        np.matmul(a[rows], b[:, columns], out=result[rows, columns])
    return result


def solve_positive(matrices: Array, values: Array) -> Array:
    """Solves many small positive definite systems, by Gauss-Jordan elimination with no pivoting.

    NumPy's own solver would start threads for each system.
    """
    rows = np.concatenate([matrices, values], axis=-1)
    count = matrices.shape[-1]
    for step in range(count):
        pivot = rows[..., step, :] / rows[..., step, step, None]
        rows -= rows[..., step, None] * pivot[..., None, :]
        rows[..., step, :] = pivot
    return rows[..., count:]


def transform_vector(matrix: Array, vector: Array) -> Array:
    """Returns a vector through a matrix, without the matrix's translation."""
    return np.einsum("...ij,...j->...i", matrix[..., :3], vector)


def transform_point(matrix: Array, point: Array) -> Array:
    return transform_vector(matrix, point) + matrix[..., 3]


def affine(linear: Array, location: Array) -> Array:
    return np.concatenate([linear, location[..., None]], axis=-1)


def compose(outer: Array, inner: Array) -> Array:
    """Returns the affine matrix that applies `inner`, and then `outer`."""
    product = outer[..., :3] @ inner
    product[..., 3] += outer[..., 3]
    return product


def determinant(matrix: Array) -> Array:
    return dot(matrix[..., 0], cross(matrix[..., 1], matrix[..., 2]))


def inverse(matrix: Array) -> Array:
    """Returns the inverse of an affine matrix. One that flattens space is taken to be a hair thick."""
    linear = matrix[..., :3]
    columns = linear.swapaxes(-1, -2)
    rows = cross(columns[..., [1, 2, 0], :], columns[..., [2, 0, 1], :])
    volume = dot(rows[..., 0, :], columns[..., 0, :])
    size = np.sqrt(np.einsum("...ij,...ij->...", linear, linear))
    flat = np.abs(volume) <= _FLAT * size**3
    inverted = rows / np.where(flat, 1, volume)[..., None, None]
    if flat.any():
        left, sizes, right = np.linalg.svd(linear)
        thick = left * np.maximum(sizes, _THINNEST * size[..., None] + TINY)[..., None, :] @ right
        inverted = np.where(flat[..., None, None], np.linalg.inv(thick), inverted)
    return affine(inverted, -transform_vector(inverted, matrix[..., 3]))


def max_scale(matrix: Array) -> Array:
    """Returns a bound on how much a matrix lengthens any vector, exact for a rotation times a scale.

    The squared answer is the largest eigenvalue of both M^T M and M M^T, which no largest row sum is below.
    """
    linear = matrix[..., :3]
    turned = np.ascontiguousarray(linear.swapaxes(-1, -2))
    inner = turned @ linear
    outer = linear @ turned
    sums = np.einsum("k...ij->ki...", np.abs([inner, outer]), order="C")
    return np.sqrt(sums.max(axis=1).min(axis=0))


def extremes(points: Array) -> tuple[Array, Array]:
    """Returns the low and the high corner of the box around points (..., N, 3)."""
    # NumPy is many times quicker when its innermost loop is the long one.
    if points.shape[-2] > _FEW_POINTS:
        columns = np.ascontiguousarray(points.swapaxes(-1, -2))
        return columns.min(axis=-1), columns.max(axis=-1)
    if points.ndim == 3:
        points = np.ascontiguousarray(points.swapaxes(0, 1))
        return points.min(axis=0), points.max(axis=0)
    return points.min(axis=-2), points.max(axis=-2)


def bounds(points: Array) -> tuple[Array, Array]:
    """Returns the middle and the half size of the box around points (..., N, 3)."""
    low, high = extremes(points)
    return (low + high) / 2, (high - low) / 2


def groups(labels: Array) -> Iterator[tuple[int, Array]]:
    """Yields each distinct label, with the indices at which it stands."""
    if len(labels) and labels.min() == labels.max():
        yield int(labels[0]), np.arange(len(labels))
    elif len(labels):
        order = np.argsort(labels, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(labels[order])) + 1):
            yield int(labels[rows[0]]), rows


def argmin_by(labels: Array, values: Array) -> Array:
    """Returns, for each distinct label, the index of its least value."""
    if (labels[1:] > labels[:-1]).all():
        return np.arange(len(labels))
    order = np.lexsort((values, labels))
    return order[np.diff(labels[order], prepend=-1) != 0]


def expand(counts: Array) -> tuple[Array, Array]:
    """Returns each index `i` repeated `counts[i]` times, and beside those 0, 1, 2... for each `i`."""
    rows = np.repeat(np.arange(len(counts)), counts)
    return rows, np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]
