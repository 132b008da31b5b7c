"""What the preview holds of one object or file. It refers to no datablock, so undo cannot leave it dangling."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ...geometry.axes import Space
from ...geometry.bounds import mesh_bounds, model_sphere
from ...geometry.engine import engine_meshes
from ...model.material import Wrap
from ...model.mesh import Mesh
from ...model.vertices import Array
from .batches import surface_batch

MAX_FRAMES = 1500

Key = tuple[str, str | None]
"""A datablock's name and library, by which its collection finds it."""


def key_of(block: Any) -> Key:
    return block.name, block.library.filepath if block.library else None


@dataclass(frozen=True)
class PreviewMaterial:
    """What the lit view takes from a material."""

    colour: tuple[float, ...] = (0.6, 0.6, 0.6)
    """Linear."""
    normal_map: Any = None
    """The key of an image, or a texture of our own."""
    strength: float = 1.0
    uv_transform: tuple[float, ...] = (1, 0, 0, 0, 1, 0)
    """Two rows that take (u, v, 1) to the normal map's coordinates."""
    wrap: Wrap = "wrap"


class PreviewMesh:
    """The engine's buffers of a mesh, in the file's space, with their bounds and figures."""

    def __init__(self, name: str, mesh: Mesh, space: Space, blender_vertices: int | None = None) -> None:
        self.name, self.blender_vertices = name, blender_vertices
        self.to_blender = np.linalg.inv(space.to_file)
        self.parts = [part for part in engine_meshes(mesh) if len(part.indices)]
        submeshes = [mesh.submeshes[part.material_index] for part in self.parts]
        self.material_names = [submesh.material for submesh in submeshes]
        self.index_bits = sorted({8 * submesh.indices.itemsize for submesh in submeshes if len(submesh.indices)})
        self.sphere = model_sphere([part.bounding_sphere for part in self.parts])
        self.box = mesh.bounds or mesh_bounds(mesh)
        self.vertex_count = sum(len(part.vertices) for part in self.parts)
        self.triangle_count = sum(len(part.indices) for part in self.parts) // 3
        self.byte_count = sum(part.vertices.nbytes + part.indices.nbytes for part in self.parts)
        self.materials = [PreviewMaterial()] * len(self.parts)
        self.warnings: list[str] = []

    @cached_property
    def batches(self) -> list[Any]:
        """Uploaded at the first drawing, so that all else works without a GPU."""
        return [surface_batch(part) for part in self.parts]

    @cached_property
    def frame_vertices(self) -> Array:
        """The vertices that show their tangent frame. They go by lot, since a stride makes stripes on a grid."""
        share = min(1, MAX_FRAMES / self.vertex_count)
        lots = np.random.default_rng(0)
        return np.concatenate(
            [
                part.vertices[lots.choice(len(part.vertices), max(1, int(share * len(part.vertices))), replace=False)]
                for part in self.parts
            ]
        )


@dataclass
class PlacedMesh:
    content: PreviewMesh
    matrix: Array = field(default_factory=lambda: np.eye(4))
    """The object's, in the world."""
    most_opacity: float = 1.0

    @property
    def to_world(self) -> Array:
        """From the buffers' space."""
        return self.matrix @ self.content.to_blender
