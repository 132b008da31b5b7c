"""Loose edges and vertices, as lines and points."""

from typing import NamedTuple

import bpy
import numpy as np

from ....geometry.rows import are_used
from ....model.choices import LooseParts
from ....model.report import Report
from ....model.vertices import Array, Channel, Semantic, widened
from ...common import arrays
from ...common.mesh_metadata import LINE_SLOTS, POINT_SLOTS, MeshMetadata, loose_attribute


class LoosePart(NamedTuple):
    vertices: Array
    """(n, 2) for lines, (n, 1) for points."""
    slots: Array


def read_loose_parts(
    mesh: bpy.types.Mesh, in_faces: Array, choice: LooseParts, name: str, report: Report
) -> list[LoosePart]:
    """Reads loose edges and vertices. `in_faces` are the vertices that faces use; AUTO means those imported."""
    corner_edges = arrays.read_attribute(mesh, ".corner_edge")
    in_a_face = np.zeros(len(mesh.edges), bool) if corner_edges is None else are_used(len(mesh.edges), corner_edges)
    edges, lines = np.flatnonzero(~in_a_face), np.empty((0, 2), np.int32)
    if len(edges) and (ends := arrays.read_attribute(mesh, ".edge_verts")) is not None:
        lines = ends[edges]
    points = np.flatnonzero(~are_used(len(mesh.vertices), in_faces, lines))
    parts = []
    for what, items, vertices, attribute, domain in (
        ("edges", edges, lines, LINE_SLOTS, "EDGE"),
        ("vertices", points, points[:, None], POINT_SLOTS, "POINT"),
    ):
        marks = arrays.read_attribute(mesh, attribute, "INT", domain)
        marks = np.zeros(len(items), np.int32) if marks is None else marks[items]
        kept = marks > 0 if choice == LooseParts.AUTO else np.full(len(items), choice == LooseParts.ALL)
        report.inform(f"Loose {what} were left out (Ogre export has a Loose Parts option)", name, (~kept).sum())
        if kept.any():
            parts.append(LoosePart(vertices[kept], np.maximum(marks[kept] - 1, 0)))
    return parts


def read_loose_channels(mesh: bpy.types.Mesh, metadata: MeshMetadata) -> dict[Channel, Array]:
    """Reads, for every vertex, the attributes that imported lines and points came with."""
    channels = {}
    for semantic, index, width in metadata.loose_channels:
        channel = (Semantic(semantic), index)
        if (values := arrays.read_vectors(mesh, loose_attribute(channel), "POINT")) is not None:
            channels[channel] = widened(values, width)
    return channels
