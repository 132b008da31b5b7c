"""Between Blender's space and a file's."""

from dataclasses import dataclass

import numpy as np

from ..model.vertices import Array

ROTATIONS = {
    "Y_UP": ((1, 0, 0), (0, 0, 1), (0, -1, 0)),
    "Y_UP_TURNED": ((-1, 0, 0), (0, 0, 1), (0, 1, 0)),
    "Y_UP_FACING_X": ((0, -1, 0), (0, 0, 1), (-1, 0, 0)),
    "Z_UP": ((1, 0, 0), (0, 1, 0), (0, 0, 1)),
}


@dataclass(frozen=True)
class Space:
    """A file's axes, and the length in Blender of its unit."""

    axes: str = "Y_UP"
    unit_size: float = 1.0

    @property
    def rotation(self) -> Array:
        """3x3, from Blender to the file."""
        return np.array(ROTATIONS[self.axes], np.float64)

    @property
    def to_file(self) -> Array:
        """4x4, from Blender to the file."""
        matrix = np.eye(4)
        matrix[:3, :3] = self.rotation / self.unit_size
        return matrix

    def directions_to_blender(self, vectors: Array) -> Array:
        return transform(self.rotation.T, vectors)

    def points_to_blender(self, points: Array) -> Array:
        return transform(self.rotation.T * self.unit_size, points)


def transform(matrix: Array, vectors: Array) -> Array:
    """Multiplies float32 rows by a 3x3 matrix, or points by a 4x4 one."""
    result: Array = vectors.astype(np.float32, copy=False) @ matrix[:3, :3].T.astype(np.float32)
    if len(matrix) == 4 and matrix[:3, 3].any():
        result += matrix[:3, 3].astype(np.float32)
    return result


def normal_matrix(matrix: Array) -> Array:
    """Carries normals under `matrix`, even one that flattens; the results need normalising."""
    x, y, z = matrix[:3, :3].T
    cofactors = np.stack([np.cross(y, z), np.cross(z, x), np.cross(x, y)], axis=1)
    return np.asarray(cofactors / (np.abs(cofactors).max() or 1) * (-1 if mirrors(matrix) else 1))


def mirrors(matrix: Array) -> bool:
    return determinant(matrix) < 0


def determinant(matrix: Array) -> float:
    """Of one matrix's 3x3 part, for which numpy's takes ten times as long."""
    (a, b, c), (d, e, f), (g, h, i) = matrix[:3, :3].tolist()
    return float(a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g))


def keeps_angles(matrix: Array) -> bool:
    """Tells whether the matrix only rotates, mirrors and scales uniformly."""
    (xx, xy, xz), (_, yy, yz), (_, _, zz) = (matrix[:3, :3].T @ matrix[:3, :3]).tolist()
    return all(abs(gap) < 1e-5 * xx for gap in (xy, xz, yz, yy - xx, zz - xx))


def flip_v(uvs: Array) -> Array:
    """Turns Blender's V, which runs up the image, into Ogre's, which runs down, or back."""
    result = uvs.astype(np.float32)
    if result.shape[1] > 1:
        result[:, 1] = 1 - result[:, 1]
    return result
