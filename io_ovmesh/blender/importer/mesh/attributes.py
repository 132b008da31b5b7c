"""Fills a Blender mesh with faces, loose parts and their attributes."""

import bpy
import numpy as np

from ....geometry.axes import Space, flip_v
from ....geometry.rows import take
from ....geometry.welding import Topology, VertexTable
from ....model.report import Report
from ....model.vertices import BINORMAL, COLOUR, NORMAL, SPECULAR, TANGENT, Array, Channel, Semantic
from ...common import arrays, mesh_metadata
from ...common.mesh_metadata import MeshMetadata
from ...common.progress import advance_if_large
from .normals import set_normals

MAX_UV_MAPS = 8
COLOUR_ATTRIBUTES = {COLOUR: mesh_metadata.COLOUR_ATTRIBUTE, SPECULAR: mesh_metadata.SPECULAR_ATTRIBUTE}


def to_blender_space(channel: Channel, values: Array, space: Space) -> Array:
    if channel[0] is Semantic.UV:
        return flip_v(values)
    if channel in (NORMAL, TANGENT, BINORMAL):
        turned = space.directions_to_blender(np.nan_to_num(values[:, :3], posinf=0, neginf=0))
        return np.column_stack([turned, values[:, 3]]) if channel == TANGENT and values.shape[1] == 4 else turned
    return values


def fill_mesh(
    data: bpy.types.Mesh, table: VertexTable, topology: Topology, space: Space, report: Report
) -> MeshMetadata:
    """Adds the attributes to a mesh that has its geometry."""
    metadata = MeshMetadata()
    has_faces = len(topology.corner_rows) > 0
    for channel in table.channels:
        values = to_blender_space(channel, table.values(channel), space)
        if has_faces and channel == NORMAL:
            metadata.unshown_normals = set_normals(data, topology, values, report)
        elif has_faces:
            _add_corner_channel(data, channel, take(values, topology.corner_rows), metadata)
        if topology.loose_start < len(topology.vertex_rows):
            _add_loose_channel(data, channel, take(values, topology.vertex_rows), metadata)
        advance_if_large(len(topology.corner_rows), 0.7 if channel == NORMAL else 0.3)
    if has_faces:
        arrays.write_attribute(data, mesh_metadata.FILE_VERTICES, "INT", "CORNER", topology.corner_rows)
    if NORMAL not in table.channels:
        data.shade_flat()
    if (colours := mesh_metadata.COLOUR_ATTRIBUTE) in data.color_attributes:
        data.color_attributes.active_color_name = data.color_attributes.default_color_name = colours
    positions, corner_vertices = arrays.positions_of(data), arrays.corner_vertices_of(data)
    metadata.surface_checksum = mesh_metadata.surface_checksum(data, positions, corner_vertices)
    data.update()
    return metadata


def add_geometry(
    data: bpy.types.Mesh, table: VertexTable, topology: Topology, triangles: Array, space: Space, report: Report
) -> None:
    """Adds vertices, faces and loose parts, with their material slots."""
    positions = take(table.positions, topology.vertex_rows)
    if not (finite := np.isfinite(positions)).all():
        report.warn("Coordinates that are not numbers became 0", data.name, (~finite).sum())
        positions[~finite] = 0
    arrays.add_faces(data, space.points_to_blender(positions), triangles, np.full(len(triangles), 3, np.int32))
    advance_if_large(triangles.size, 0.2)
    if topology.triangle_slots.any():
        arrays.write_attribute(data, "material_index", "INT", "FACE", topology.triangle_slots)
    if len(topology.lines):
        # Added after the faces' edges, lines keep their order and direction.
        edges = np.vstack([arrays.read_indices(data.edges, "vertices", 2), topology.lines])
        data.edges.add(len(topology.lines))
        arrays.write_attribute(data, ".edge_verts", "INT32_2D", "EDGE", edges)
        slots = np.pad(topology.line_slots + 1, (len(edges) - len(topology.lines), 0))
        arrays.write_attribute(data, mesh_metadata.LINE_SLOTS, "INT", "EDGE", slots)
    if (topology.point_slots >= 0).any():
        arrays.write_attribute(data, mesh_metadata.POINT_SLOTS, "INT", "POINT", topology.point_slots + 1)


def _add_colours(data: bpy.types.Mesh, channel: Channel, domain: str, values: Array) -> None:
    levels = values * 255
    in_bytes = np.abs(levels - np.clip(np.rint(levels), 0, 255)).max(initial=0) < 0.01
    kind = "BYTE_COLOR" if in_bytes else "FLOAT_COLOR"
    arrays.write_attribute(data, COLOUR_ATTRIBUTES[channel], kind, domain, values)


def _add_corner_channel(data: bpy.types.Mesh, channel: Channel, values: Array, metadata: MeshMetadata) -> None:
    if channel in COLOUR_ATTRIBUTES:
        _add_colours(data, channel, "CORNER", values)
        return
    remembered_channel = (*channel, values.shape[1])
    if channel[0] is Semantic.UV and len(metadata.uv_maps) < MAX_UV_MAPS:
        layer = data.uv_layers.new(name=mesh_metadata.uv_map_name(channel[1]), do_init=False)
        metadata.uv_maps.append((layer.name, channel[1]))
        arrays.write(layer.uv, "vector", values[:, :2])
        values = values[:, 2:]
    if values.shape[1]:
        arrays.write_vectors(data, mesh_metadata.corner_attribute(channel), "CORNER", values)
        metadata.corner_channels.append(remembered_channel)


def _add_loose_channel(data: bpy.types.Mesh, channel: Channel, values: Array, metadata: MeshMetadata) -> None:
    if channel in COLOUR_ATTRIBUTES and not data.polygons:
        _add_colours(data, channel, "POINT", values)
    else:
        arrays.write_vectors(data, mesh_metadata.loose_attribute(channel), "POINT", values)
        metadata.loose_channels.append((*channel, values.shape[1]))
