"""Makes the object of one mesh: its surface, materials, weights, shape keys and export settings."""

from collections.abc import Mapping
from functools import cached_property

import bpy
import numpy as np

from ....formats.ogre.versions import version_to_write
from ....geometry.derived_data import checksum
from ....geometry.primitives import expand, primitives
from ....geometry.vertex_layout import tangent_kind, warn_of_dropped_weights
from ....geometry.weights import ENGINE_LIMIT, Skin, influence_counts, ogre_skin, to_weights
from ....geometry.welding import Topology, VertexTable, build_topology
from ....model.mesh import Lod, Mesh
from ....model.vertices import Array
from ...common.arrays import corner_vertices_of, write_attribute
from ...common.mesh_metadata import (
    BASE_CORNERS,
    MeshMetadata,
    SubmeshMetadata,
    content_checksum,
    normal_map_of,
    weight_sum,
)
from ...common.names import blender_name, printable
from ...common.progress import advance_if_large
from ...common.properties import settings_of
from ...common.vertex_groups import add_weighted_vertices
from ..run import ImportRun
from .attributes import add_geometry, fill_mesh
from .shape_keys import ShapePlan


class MeshBuilder:
    """Builds a mesh and its generated levels of detail from one table of vertices."""

    def __init__(self, mesh: Mesh, group_names: Mapping[int, str], run: ImportRun) -> None:
        self.mesh, self.path, self.group_names, self.run = mesh, mesh.path, group_names, run
        self.table = VertexTable(mesh)
        self._base: tuple[bpy.types.Mesh, Topology] | None = None
        self.skin = self._build_skin()
        self.shapes = ShapePlan(mesh, self.table, run.report)
        self.materials = [run.materials.material_of(submesh, mesh) for submesh in mesh.submeshes]

    def build(self, name: str, lod: Lod | None = None) -> bpy.types.Object:
        run, mesh = self.run, self.mesh
        topology, triangles = self._build_topology(lod)
        advance_if_large(len(topology.corner_rows), 0.15)
        data = bpy.data.meshes.new(blender_name(name))
        run.report.inform(
            "Triangles and lines that name one vertex twice draw nothing, and were left out", name, topology.degenerate
        )
        obj = run.new_object(blender_name(name), data)
        skin = self.skin and Skin(*(table[topology.vertex_rows] for table in self.skin))
        if skin:
            add_weighted_vertices(obj, skin, self.group_names)
        add_geometry(data, self.table, topology, triangles, run.space, run.report)
        del triangles  # Setting normals takes the most memory.
        metadata = fill_mesh(data, self.table, topology, run.space, run.report)
        for material in self.materials:
            data.materials.append(material)
        self._store_settings(data, metadata, topology)
        if lod is None and (mesh.poses or self.shapes.clips):
            self.shapes.add_to(obj, topology, metadata, run)
        if lod is None:
            metadata.level_count, self._base = len(mesh.lods), (data, topology)
        elif self._base is not None:
            _tie_to_base(data, topology, *self._base, weight_sum(to_weights(skin)) if skin else 0, metadata)
        metadata.store(data)
        return obj

    def _build_skin(self) -> Skin | None:
        geometries = self.mesh.geometries().values()
        if not any(len(geometry.weights) for geometry in geometries):
            return None
        for geometry in geometries:
            counts = influence_counts(geometry.weights, len(geometry))
            subject = self.path.name if self.path else ""
            warn_of_dropped_weights(counts, ENGINE_LIMIT, subject, self.run.report)
            kind = "Unweighted vertices were bound to the bone that Ogre has them follow"
            self.run.report.inform(kind, subject, (counts == 0).sum() if len(geometry.weights) else 0)
        return Skin(*map(np.concatenate, zip(*map(ogre_skin, geometries), strict=True)))

    def _build_topology(self, lod: Lod | None) -> tuple[Topology, Array]:
        mesh, table = self.mesh, self.table
        drawn = [
            (expand(lod.indices[number], submesh.operation) if lod else primitives(mesh, submesh)).astype(np.int32)
            + table.starts[mesh.target_of(number)]
            for number, submesh in enumerate(mesh.submeshes)
        ]
        return build_topology(drawn, table.count, self._identity if self.run.options.weld else None)

    @cached_property
    def _identity(self) -> list[Array]:
        """Vertices in one place are still two if they move apart."""
        return [self.table.positions, *(self.skin or ()), *self.shapes.movement()]

    def _store_settings(self, data: bpy.types.Mesh, metadata: MeshMetadata, topology: Topology) -> None:
        mesh, settings = self.mesh, settings_of(data)
        self.run.store_origin(settings, self.path)
        settings.file_name = printable(self.path.name) if self.path else ""
        settings.version, settings.big_endian = version_to_write(mesh.version), mesh.byte_order == "big"
        settings.edge_lists, settings.lod_strategy = mesh.edge_lists is not None, printable(mesh.lod_strategy)
        settings.skeleton_link, metadata.skeleton_link = printable(mesh.skeleton_link), mesh.skeleton_link
        sharing = {"SHARED" if submesh.geometry is None else "OWN" for submesh in mesh.submeshes}
        settings.geometry = sharing.pop() if len(sharing) == 1 else "AUTO"
        metadata.tangents = sorted({tangent_kind(mesh.geometry_of(submesh)) for submesh in mesh.submeshes})
        settings.tangents = metadata.tangents[0] if len(metadata.tangents) == 1 else "AUTO"
        slots = np.concatenate(
            [topology.triangle_slots, topology.line_slots, topology.point_slots[topology.loose_start :]]
        )
        uses = np.bincount(slots + 1, minlength=len(mesh.submeshes) + 1)[1:]
        for submesh, material, use in zip(mesh.submeshes, self.materials, uses, strict=True):
            geometry, extremes = mesh.geometry_of(submesh), submesh.extremes
            record = settings.submeshes.add()
            record.name, record.material = printable(submesh.name), material
            SubmeshMetadata(
                name=submesh.name,
                shares=submesh.geometry is None,
                operation=submesh.operation,
                unindexed=not len(submesh.indices),
                declaration=[
                    (e.semantic, e.index, e.storage.value, e.values.shape[1], e.source, e.offset)
                    for e in geometry.elements
                ],
                tangents=tangent_kind(geometry),
                normal_mapped=normal_map_of(material) is not None,
                weighted=len(geometry.weights) > 0,
                draws_nothing=not use,
                texture_aliases=submesh.texture_aliases,
                extremes=[] if extremes is None else self.run.space.points_to_blender(extremes).tolist(),
            ).store(record)


def _tie_to_base(
    data: bpy.types.Mesh,
    level: Topology,
    base_data: bpy.types.Mesh,
    base: Topology,
    weights: float,
    metadata: MeshMetadata,
) -> None:
    """Stores which corners of the base a level draws, so that export can have it follow the base's edits."""
    if not (len(level.corner_rows) and len(base.corner_rows)):
        return
    ours, theirs = (t.corner_rows.astype(np.int64) << 16 | np.repeat(t.triangle_slots, 3) for t in (level, base))
    keys, corners = np.unique(theirs, return_index=True)
    places = np.minimum(np.searchsorted(keys, ours), len(keys) - 1)
    write_attribute(data, BASE_CORNERS, "INT", "CORNER", np.where(keys[places] == ours, corners[places], -1))
    share = len(level.corner_rows) / len(base.corner_rows)
    metadata.level = (content_checksum(data), weights, checksum(corner_vertices_of(base_data)), share)
