"""Arrays of quaternions, as w, x, y, z along the last axis."""

import numpy as np

from ..model.vertices import Array
from .vectors import dot, lengths, unit

IDENTITY = (1.0, 0.0, 0.0, 0.0)


def normalise(rotations: Array) -> Array:
    return unit(np.asarray(rotations, np.float64), IDENTITY)


def inverse(rotations: Array) -> Array:
    """Inverts unit quaternions."""
    return rotations * np.array([1.0, -1.0, -1.0, -1.0])


def multiply(first: Array, second: Array) -> Array:
    a, b, c, d = (first[..., part] for part in range(4))
    w, x, y, z = (second[..., part] for part in range(4))
    parts = (
        a * w - b * x - c * y - d * z,
        a * x + b * w + c * z - d * y,
        a * y - b * z + c * w + d * x,
        a * z + b * y - c * x + d * w,
    )
    return np.stack(parts, axis=-1)


def to_matrices(rotations: Array) -> Array:
    """Converts unit quaternions to 3x3 matrices."""
    w, x, y, z = (rotations[..., part] for part in range(4))
    entries = (
        *(1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)),
        *(2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)),
        *(2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)),
    )
    return np.stack(entries, axis=-1).reshape(*rotations.shape[:-1], 3, 3)


def rotate(rotations: Array, vectors: Array) -> Array:
    return np.asarray(np.einsum("...ij,...j->...i", to_matrices(rotations), vectors))


def from_matrices(m: Array) -> Array:
    """Converts 3x3 rotation matrices to unit quaternions with w >= 0."""
    xx, yy, zz = m[..., 0, 0], m[..., 1, 1], m[..., 2, 2]
    wx, wy, wz = m[..., 2, 1] - m[..., 1, 2], m[..., 0, 2] - m[..., 2, 0], m[..., 1, 0] - m[..., 0, 1]
    xy, xz, yz = m[..., 0, 1] + m[..., 1, 0], m[..., 0, 2] + m[..., 2, 0], m[..., 1, 2] + m[..., 2, 1]
    squares = (1 + xx + yy + zz, 1 + xx - yy - zz, 1 - xx + yy - zz, 1 - xx - yy + zz)
    rows = ((squares[0], wx, wy, wz), (wx, squares[1], xy, xz), (wy, xy, squares[2], yz), (wz, xz, yz, squares[3]))
    # Each row is the quaternion times one of its components; the largest loses the least precision.
    largest = np.argmax(squares, axis=0)
    rotations = normalise(np.stack([np.choose(largest, column) for column in rows], axis=-1))
    return np.where(rotations[..., :1] < 0, -rotations, rotations)


def without_flips(rotations: Array) -> Array:
    """Returns the same rotations, signed so that each lies the short way from the one before (along axis 0)."""
    steps = np.where(dot(rotations[1:], rotations[:-1]) < 0, -1, 1)
    result = rotations.copy()
    result[1:] *= np.cumprod(steps, axis=0)[..., None]
    return result


def angles_between(first: Array, second: Array) -> Array:
    """Returns the radians between unit quaternions; precise for small angles."""
    chord = np.minimum(lengths(first - second), lengths(first + second))
    return 4 * np.arcsin(np.minimum(chord / 2, 1))
