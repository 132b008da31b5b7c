"""Arranges a mesh's vertices as the options and the target ask."""

from dataclasses import replace

import numpy as np

from ..model.choices import Sharing, Tangents, VertexLayout
from ..model.mesh import Mesh
from ..model.options import WriteOptions
from ..model.report import Report
from ..model.vertices import (
    BINORMAL,
    BLEND_SEMANTICS,
    COLOUR_SEMANTICS,
    NORMAL,
    POSITION,
    TANGENT,
    Array,
    Element,
    Geometry,
    Semantic,
    Storage,
    channel_name,
    widened,
)
from .engine import COLUMNS, interleave
from .primitives import triangles_on
from .reindex import share_geometry, split_at_mirrored_uvs, unshare_geometry, with_geometries
from .tangents import bitangents, unit_normals, unit_tangents
from .weights import influence_counts, to_skin, to_weights

POSITION_AND_NORMAL = (Semantic.POSITION, Semantic.NORMAL)


def tangent_kind(geometry: Geometry) -> Tangents:
    if geometry.tangents is None:
        return Tangents.NONE
    if geometry.element(BINORMAL):
        return Tangents.BINORMAL
    return Tangents.PARITY if geometry.tangents.shape[1] == 4 else Tangents.XYZ


def apply_layout(mesh: Mesh, options: WriteOptions, report: Report) -> Mesh:
    """Returns the mesh itself where the options ask for nothing, else a changed copy."""
    target, sharing, tangents = options.resolved, options.resolved.sharing, options.resolved.tangents
    if sharing is not None:
        mesh = share_geometry(mesh) if sharing is Sharing.SHARED else unshare_geometry(mesh)
    if options.qtangents and tangents is None:
        tangents = Tangents.PARITY
    if tangents not in (None, Tangents.NONE):
        mesh = split_at_mirrored_uvs(mesh)
    source = mesh

    def arrange(owner: int | None, geometry: Geometry) -> Geometry:
        if options.vertex_layout == VertexLayout.ENGINE and len(geometry):
            geometry = _in_engine_layout(geometry, triangles_on(source, owner), report)
        elif tangents is not None and tangents != tangent_kind(geometry):
            geometry = _with_tangents(geometry, triangles_on(source, owner), tangents, report)
        if target.colour_storage:
            geometry = _with_colour_storage(geometry, Storage(target.colour_storage))
        if target.split_streams:
            geometry = split_into_two_buffers(geometry)
        if target.weight_limit:
            geometry = limit_weights(geometry, target.weight_limit, report)
        return geometry

    return with_geometries(mesh, arrange)


def split_into_two_buffers(geometry: Geometry, moving: tuple[Semantic, ...] = POSITION_AND_NORMAL) -> Geometry:
    """Puts what animation changes alone in the first buffer, as Ogre's software blending needs."""
    elements = [element for element in geometry.elements if element.semantic not in BLEND_SEMANTICS]
    elements.sort(key=lambda element: (element.semantic, element.index))
    return geometry.with_elements([replace(e, source=int(e.semantic not in moving), offset=None) for e in elements])


def _in_engine_layout(geometry: Geometry, triangles: Array, report: Report) -> Geometry:
    for element in geometry.elements:
        if element.channel not in COLUMNS and element.semantic not in BLEND_SEMANTICS:
            report.warn("Attributes outside the engine layout were left out", channel_name(element.channel))
        elif element.semantic is Semantic.UV and element.values.shape[1] > 2:
            report.warn("Attributes outside the engine layout were left out", "third and fourth UV components")
    vertices = interleave(geometry, triangles)
    elements = [Element(semantic, vertices[:, columns], index) for (semantic, index), columns in COLUMNS.items()]
    return Geometry(elements, geometry.weights)


def _with_tangents(geometry: Geometry, triangles: Array, kind: Tangents, report: Report) -> Geometry:
    elements = [element for element in geometry.elements if element.channel not in (TANGENT, BINORMAL)]
    if kind == Tangents.NONE:
        report.warn("Tangents were left out, as the target or the options ask")
        return geometry.with_elements(elements)
    if geometry.tangents is None and not (geometry.uvs and len(triangles)):
        return geometry
    normals = unit_normals(geometry, triangles)
    tangents = unit_tangents(geometry, normals, triangles)
    if geometry.element(NORMAL) is None:
        position = next(element for element in elements if element.channel == POSITION)
        elements.append(Element(Semantic.NORMAL, normals, source=position.source))
    source = max(element.source for element in elements)
    elements += [
        Element(semantic, values, source=source) for semantic, values in tangent_values(normals, tangents, kind)
    ]
    return geometry.with_elements(elements)


def tangent_values(normals: Array, tangents: Array, kind: Tangents) -> list[tuple[Semantic, Array]]:
    """Tangents with parity, in the form of one kind."""
    values = [(Semantic.TANGENT, tangents if kind == Tangents.PARITY else np.ascontiguousarray(tangents[:, :3]))]
    return [*values, (Semantic.BINORMAL, bitangents(normals, tangents))] if kind == Tangents.BINORMAL else values


def _with_colour_storage(geometry: Geometry, storage: Storage) -> Geometry:
    elements = [
        replace(e, storage=storage, values=widened(e.values, 4, 1)) if e.semantic in COLOUR_SEMANTICS else e
        for e in geometry.elements
    ]
    return geometry.with_elements(elements)


def warn_of_dropped_weights(counts: Array, limit: int, subject: str, report: Report) -> None:
    report.warn(f"Vertices with more than {limit} bones kept their {limit} heaviest", subject, (counts > limit).sum())


def limit_weights(geometry: Geometry, limit: int, report: Report) -> Geometry:
    counts = influence_counts(geometry.weights, len(geometry))
    if counts.max(initial=0) <= limit:
        return geometry
    warn_of_dropped_weights(counts, limit, "", report)
    elements = [element for element in geometry.elements if element.semantic not in BLEND_SEMANTICS]
    return replace(geometry, elements=elements, weights=to_weights(to_skin(geometry.weights, len(geometry), limit)))
