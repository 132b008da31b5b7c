"""Notes where normals lean so far that Cycles is darker than the engines, which light as EEVEE does."""

from contextlib import suppress

import numpy as np

from ....geometry.facing import mean_lean
from ....model.errors import OvmeshError
from ....model.material import Material, Texture
from ....model.mesh import Mesh, Submesh
from ....model.report import Report
from ....model.vertices import Array
from ....textures.cache import ENCODED
from ....textures.headers import count_png_pixels
from ....textures.pixels import read_bytes
from ...common.images import decode_texture

BRIGHTER = "Cycles dims a surface whose normals lean far from it, so the engine is brighter there, as EEVEE is"
STEEP_MAP, STEEP_NORMALS = 20, 45
"""The mean degrees from which that makes about 5 levels of 255. Cycles also darkens the slopes of a normal map."""
MOST_TEXELS = 2048 * 2048
"""That one export decodes for the sake of this note."""
TEXELS_PER_BYTE = 8
"""A guess for a file that is no PNG."""


class SteepNormals:
    """For one export."""

    def __init__(self, report: Report) -> None:
        self.report, self._texels_left = report, MOST_TEXELS
        self._noted: set[str] = set()

    def check_map(self, material: Material) -> None:
        if material.unlit or (texture := material.normal_texture) is None:
            return
        with suppress(OvmeshError, OSError):  # Writing the texture reports these.
            if (texels := _count_texels(texture)) <= self._texels_left:
                self._texels_left -= texels
                slopes = ENCODED.get(("slopes", texture), lambda: _sample_slopes(texture), lambda kept: kept.nbytes)
                if (lean := np.degrees(np.arctan(slopes * abs(material.normal_strength))).mean()) > STEEP_MAP:
                    self._note(f"the normal map of {material.name}", lean)

    def check_normals(self, lean: float, material_name: str) -> None:
        if lean > STEEP_NORMALS:
            self._note(f"the normals under {material_name}", lean)

    def _note(self, subject: str, lean: float) -> None:
        self.report.inform(BRIGHTER, f"{subject} ({lean:.0f}° on average)", subject not in self._noted)
        self._noted.add(subject)


def measure_lean(mesh: Mesh, submesh: Submesh) -> float:
    geometry = mesh.geometry_of(submesh)
    if geometry.normals is None:
        return 0
    return mean_lean(geometry.positions, geometry.normals[:, :3], submesh.indices.reshape(-1, 3))


def _count_texels(texture: Texture) -> int:
    if texture.path and (size := texture.path.stat().st_size) > 4 * MOST_TEXELS:
        return size
    return count_png_pixels(content := read_bytes(texture)) or len(content) * TEXELS_PER_BYTE


def _sample_slopes(texture: Texture) -> Array:
    texels = decode_texture(texture).reshape(-1, 4)
    x, y, z = (texels[np.random.default_rng(0).integers(len(texels), size=4096), :3] * 2 - 1).T
    return np.asarray(np.hypot(x, y) / np.maximum(z, 1e-3))
