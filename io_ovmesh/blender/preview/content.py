"""What the preview holds of one object or file. It refers to no datablock, so undo cannot leave it dangling."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ...geometry.axes import Space
from ...geometry.bounds import mesh_bounds, model_sphere
from ...geometry.engine import engine_meshes
from ...geometry.primitives import primitives
from ...geometry.reindex import split_at_mirrored_uvs
from ...geometry.rows import compact, take
from ...model.material import Wrap
from ...model.mesh import Mesh
from ...model.vertices import Array, widened
from .batches import LATER_ATTRIBUTES, surface_batch, vertex_buffer
from .engine_materials import EngineMaterial
from .volumes import Volumes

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
    """The key of an image, or a `LoadedTexture`."""
    strength: float = 1.0
    uv_transform: tuple[float, ...] = (1, 0, 0, 0, 1, 0)
    """Two rows that take (u, v, 1) to the normal map's coordinates."""
    wrap: Wrap = "wrap"


class PreviewMesh:
    """The engine's buffers of a mesh, in the file's space, with their bounds and figures."""

    def __init__(self, name: str, mesh: Mesh, space: Space, blender_vertices: int | None = None) -> None:
        self.name, self.blender_vertices = name, blender_vertices
        self.space, self.to_blender = space, np.linalg.inv(space.to_file)
        self.mesh = mesh = split_at_mirrored_uvs(mesh)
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
        self.engine_materials: list[EngineMaterial] = []
        self.copies = [1] * len(self.parts)
        """How many instances each part is made of."""
        self.level, self.level_value = 0, 0.0
        """Which level of detail it is, and where that takes over."""
        self.warnings: list[str] = []

    @property
    def draw_calls(self) -> int:
        return sum(n * len(material.passes) for n, material in zip(self.copies, self.engine_materials, strict=True))

    @property
    def stored_volumes(self) -> Volumes:
        """Those of the buffers as they are."""
        spheres = {part.material_index: part.bounding_sphere for part in self.parts}
        return Volumes(self.sphere, spheres, self.box, self.to_blender)

    @cached_property
    def batches(self) -> list[Any]:
        """Uploaded at the first drawing, so that all else works without a GPU."""
        return [surface_batch(part) for part in self.parts]

    @cached_property
    def engine_batches(self) -> list[Any]:
        """`batches`, once they also have the attributes that only the Engine view reads."""
        for part, batch in zip(self.parts, self.batches, strict=True):
            submesh = self.mesh.submeshes[part.material_index]
            geometry = self.mesh.geometry_of(submesh)
            used, values = compact(len(geometry), primitives(self.mesh, submesh))[0], np.ones((len(part.vertices), 8))
            for number, uvs in enumerate(geometry.uvs[1:3]):
                values[:, 2 * number : 2 * number + 2] = take(widened(uvs, 2), used) * (1, -1) + (0, 1)
            if geometry.colours is not None:
                values[:, LATER_ATTRIBUTES["colour"]] = take(widened(geometry.colours, 4, 1), used)
            batch.vertbuf_add(vertex_buffer(values.astype(np.float32), LATER_ATTRIBUTES))
        return self.batches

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
    base: PreviewMesh | None = None
    """The full mesh that Blender draws, where the content is a lower level of detail."""
    volumes: Volumes | None = None
    origin: Array | None = None
    """Where in the world the exported file's origin lies, if not where the object's does."""

    @property
    def covered(self) -> PreviewMesh:
        return self.base or self.content

    @property
    def volumes_to_world(self) -> Array:
        """Export applies rotation and scale, so volumes only follow the position."""
        assert self.volumes is not None
        matrix = self.volumes.to_blender.copy()
        matrix[:3, 3] = self.matrix[:3, 3] if self.origin is None else self.origin
        return matrix

    @property
    def to_world(self) -> Array:
        """From the buffers' space."""
        return self.matrix @ self.content.to_blender
