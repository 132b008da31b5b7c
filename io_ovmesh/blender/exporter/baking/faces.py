"""The faces of a mesh that have one material, and their UVs."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import bpy
import numpy as np

from ....geometry.rows import group_rows
from ....geometry.uv_layout import can_hold_bake, number_islands, overlaps, surface_areas
from ....model.vertices import Array
from ...common import arrays
from ...common.digests import digest_mesh
from ...common.state import remove_all
from .cache import CACHE
from .cycles import BAKE_UVS, MARGIN, RENDER_UVS, unwrap, write_uv_map

CUTS = (1, 4, 16, 1024)
"""Smart UV Project folds a spiral onto itself. Then the faces are parted by finer and finer grids of these cells."""
MARGINS_SHARE = 0.15
OFF_IMAGE = -2.0


class Faces:
    """Numbers the UV maps of textures by `uv_sets`, in which "" is the one that renders."""

    def __init__(
        self,
        mesh: bpy.types.Mesh,
        slots: Collection[int],
        slot_count: int,
        uv_sets: Mapping[str, int],
        is_imported: bool,
    ) -> None:
        self.mesh, self.uv_sets, self.is_imported = mesh, uv_sets, is_imported
        sizes = np.diff(arrays.read_indices(mesh.polygons, "loop_start"), append=len(mesh.loops))
        chosen = np.isin(arrays.face_slots_of(mesh, slot_count), list(slots))
        of_faces = np.repeat(chosen, sizes)
        self.sizes: Array = sizes[chosen]
        self.corners: Array = np.flatnonzero(of_faces)
        """The mesh's number for each of their corners. All other arrays here count only these."""
        triangles = arrays.read_indices(mesh.loop_triangles, "loops", 3)
        self.triangles: Array = (np.cumsum(of_faces) - 1)[triangles[of_faces[triangles[:, 0]]]]
        self.vertices: Array = arrays.corner_vertices_of(mesh)[self.corners]
        self.positions: Array = np.nan_to_num(arrays.positions_of(mesh)[self.vertices])

    @cached_property
    def digest(self) -> str:
        space = np.array([self.mesh.texspace_location, self.mesh.texspace_size])
        return digest_mesh(self.mesh) + arrays.checksum(self.corners, space)

    def uvs(self, uv_set: int) -> Array:
        name = next((name for name, number in self.uv_sets.items() if name and number == uv_set), "")
        uvs = arrays.read_attribute(self.mesh, name, "FLOAT2", "CORNER")
        return np.zeros((len(self.corners), 2), np.float32) if uvs is None else np.nan_to_num(uvs[self.corners])

    def placed_triangles(self, matrix: Array) -> Array:
        return np.asarray(self.positions[self.triangles] @ matrix[:3, :3].T)

    def area(self, matrix: Array) -> float:
        return float(surface_areas(self.placed_triangles(matrix)).sum())

    @cached_property
    def set_without_overlaps(self) -> int | None:
        """The number of a UV set on which these faces can be baked, the one that renders first."""
        numbers = dict.fromkeys([self.uv_sets[""], *self.uv_sets.values()]) if self.uv_sets else {}
        positions = self.positions[self.triangles]
        return next((n for n in numbers if can_hold_bake(self.uvs(n)[self.triangles], positions)), None)

    @cached_property
    def is_closed(self) -> bool:
        """Whether they enclose a volume, and face outwards."""
        uses = np.bincount(arrays.read_indices(self.mesh.loops, "edge_index")[self.corners])
        return bool((uses != 1).all() and np.linalg.det(self.positions[self.triangles].astype(np.float64)).sum() > 0)

    def unwrap(self, texels: int) -> Array:
        """Makes new UVs without overlaps."""

        def make() -> Array:
            for cells in CUTS:
                if not overlaps((uvs := self._unwrap_parted(cells, MARGIN / texels))[self.triangles]):
                    break
            return uvs

        key = "unwrap", arrays.checksum(self.positions, self.vertices, self.sizes), texels
        return CACHE.get(key, make, lambda uvs: uvs.nbytes)

    def _unwrap_parted(self, cells: int, margin: float) -> Array:
        centres = np.add.reduceat(self.positions, np.cumsum(self.sizes) - self.sizes) / self.sizes[:, None]
        places = (centres - centres.min(axis=0)) / (np.ptp(centres, axis=0).max() * 1.001 or 1) * cells
        firsts, vertices = group_rows(self.vertices[:, None], np.repeat(places.astype(np.int32), self.sizes, axis=0))
        uvs = unwrap(self.positions[firsts], vertices, self.sizes, margin)
        # The margins of many small islands must leave room for the islands.
        widest = MARGINS_SHARE / np.sqrt(len(np.unique(number_islands(uvs[self.triangles]))))
        return uvs if margin <= widest else unwrap(self.positions[firsts], vertices, self.sizes, widest)

    @contextmanager
    def laid_out(self, uvs: Array) -> Iterator[bpy.types.Mesh]:
        """Copies the mesh to bake these faces on. The others stay, for occlusion and smooth normals."""
        mesh: Any = self.mesh.copy()
        try:
            everywhere = np.full((len(mesh.loops), 2), OFF_IMAGE, np.float32)
            everywhere[self.corners] = uvs
            rendered = next((layer.name for layer in mesh.uv_layers if layer.active_render), RENDER_UVS)
            if rendered not in mesh.uv_layers:
                write_uv_map(mesh, rendered, np.zeros_like(everywhere))
            write_uv_map(mesh, BAKE_UVS, everywhere)
            mesh.uv_layers[rendered].active_render = True
            mesh.uv_layers.active = mesh.uv_layers[BAKE_UVS]  # A normal map is baked for the active map's tangents.
            yield mesh
        finally:
            remove_all([mesh])
