"""What each engine's material can do with textures. What it cannot is baked, or moved into the mesh's UVs."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ....formats.ogre.material.dialects import LABELS, UNSUPPORTED_ROLES
from ....model.choices import Dialect
from ....model.material import TEXTURE_ROLES, Texture
from ....model.vertices import Array

UNWRAPPED = -1
"""In place of a UV set's number, for UVs that are still to be made."""


class Sampling(NamedTuple):
    """Where a texture is looked up: the fields of `Texture` that a UV Map and a Mapping node decide."""

    uv_set: int = 0
    scale: tuple[float, float] = (1.0, 1.0)
    rotation: float = 0.0
    offset: tuple[float, float] = (0.0, 0.0)

    @classmethod
    def of(cls, texture: Texture) -> "Sampling":
        return cls(texture.uv_set, texture.scale, texture.rotation, texture.offset)

    @property
    def is_transformed(self) -> bool:
        return self != Sampling(self.uv_set)

    @property
    def _turn(self) -> Array:
        cos, sin = np.cos(self.rotation), np.sin(self.rotation)
        return np.array([(cos, sin), (-sin, cos)])

    def apply(self, uvs: Array) -> Array:
        return np.asarray(uvs * self.scale @ self._turn + self.offset, np.float32)

    def undo(self, uvs: Array) -> Array:
        return np.asarray((uvs - self.offset) @ self._turn.T / self.scale)


@dataclass(frozen=True)
class Abilities:
    label: str
    unsupported: tuple[str, ...] = ()
    """The roles that can have no texture."""
    unmapped: tuple[str, ...] = ()
    """The roles whose textures cannot be scaled, turned or moved."""
    first_set_only: tuple[str, ...] = ()
    packed: tuple[tuple[str, str], ...] = (("base", "alpha"),)
    """The roles that share one image."""
    lit_vertex_colours: bool = True
    is_single_lookup: bool = False
    """Whether a vertex has one UV set and no colour, and all textures one scale and offset."""

    def can_sample(self, role: str, sampling: Sampling) -> bool:
        return not (
            sampling.uv_set == UNWRAPPED
            or (sampling.uv_set and role in self.first_set_only)
            or (sampling.is_transformed and role in self.unmapped)
            or (sampling.rotation and self.is_single_lookup)
        )


METAL_ROUGHNESS = ("metallic", "roughness")
OGRE = {
    Dialect.RTSS: Abilities(
        LABELS[Dialect.RTSS], UNSUPPORTED_ROLES[Dialect.RTSS], (*METAL_ROUGHNESS, "normal"), METAL_ROUGHNESS,
        packed=(("base", "alpha"), METAL_ROUGHNESS),
    ),
    Dialect.FIXED_FUNCTION: Abilities(LABELS[Dialect.FIXED_FUNCTION], UNSUPPORTED_ROLES[Dialect.FIXED_FUNCTION]),
    Dialect.NEXT: Abilities(
        LABELS[Dialect.NEXT], UNSUPPORTED_ROLES[Dialect.NEXT], TEXTURE_ROLES, lit_vertex_colours=False
    ),
}  # fmt: skip
OVERLOAD = Abilities(
    "Overload's materials", first_set_only=TEXTURE_ROLES, packed=(), lit_vertex_colours=False, is_single_lookup=True
)
