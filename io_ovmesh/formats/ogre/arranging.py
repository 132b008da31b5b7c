"""Arranges a mesh's vertices as the options and the target ask."""

from dataclasses import replace

import numpy as np

from ...geometry import frames
from ...geometry.engine import COLUMNS, interleaved
from ...geometry.primitives import triangles_on
from ...geometry.regrouping import shared, split_at_mirrored_uvs, unshared, with_geometries
from ...geometry.weights import influence_counts, to_skin, to_weights
from ...model.mesh import Mesh
from ...model.options import WriteOptions
from ...model.report import Report
from ...model.targets import TARGETS
from ...model.vertices import (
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

POSITION_AND_NORMAL = (Semantic.POSITION, Semantic.NORMAL)


def wanted_tangents(options: WriteOptions) -> str | None:
    """The kind of tangents that the options ask for; None keeps what the mesh has."""
    if options.vertex_layout == "ENGINE":
        return "BINORMAL"
    return TARGETS[options.target].tangents if options.tangents == "AUTO" else options.tangents


def wanted_sharing(options: WriteOptions) -> bool | None:
    return TARGETS[options.target].shared_geometry if options.geometry == "AUTO" else options.geometry == "SHARED"


def weight_limit(options: WriteOptions) -> int:
    return options.weight_limit or TARGETS[options.target].weight_limit


def tangent_kind(geometry: Geometry) -> str:
    if geometry.tangents is None:
        return "NONE"
    if geometry.element(BINORMAL):
        return "BINORMAL"
    return "PARITY" if geometry.tangents.shape[1] == 4 else "XYZ"


def arranged(mesh: Mesh, options: WriteOptions, report: Report) -> Mesh:
    """The mesh itself where the options ask for nothing, else a changed copy."""
    target, sharing, tangents = TARGETS[options.target], wanted_sharing(options), wanted_tangents(options)
    if sharing is not None:
        mesh = shared(mesh) if sharing else unshared(mesh)
    if options.qtangents and tangents is None:
        tangents = "PARITY"
    if tangents not in (None, "NONE"):
        mesh = split_at_mirrored_uvs(mesh)
    source = mesh

    def arrange(owner: int | None, geometry: Geometry) -> Geometry:
        if options.vertex_layout == "ENGINE" and len(geometry):
            geometry = _in_engine_layout(geometry, triangles_on(source, owner), report)
        elif tangents is not None and tangents != tangent_kind(geometry):
            geometry = _with_tangents(geometry, triangles_on(source, owner), tangents, report)
        if target.colour_storage:
            geometry = _with_colour_storage(geometry, Storage(target.colour_storage))
        if target.split_streams and options.vertex_layout != "ENGINE":
            geometry = in_two_buffers(geometry)
        if options.weight_limit or options.target != "AS_IMPORTED":
            geometry = _with_weights_limited(geometry, weight_limit(options), report)
        return geometry

    return with_geometries(mesh, arrange)


def in_two_buffers(geometry: Geometry, moving: tuple[Semantic, ...] = POSITION_AND_NORMAL) -> Geometry:
    """The geometry with what animation changes alone in the first buffer, as Ogre's software blending needs."""
    elements = [element for element in geometry.elements if element.semantic not in BLEND_SEMANTICS]
    elements.sort(key=lambda element: (element.semantic, element.index))
    return geometry.with_elements([replace(e, source=int(e.semantic not in moving), offset=None) for e in elements])


def _in_engine_layout(geometry: Geometry, triangles: Array, report: Report) -> Geometry:
    for element in geometry.elements:
        if element.channel not in COLUMNS and element.semantic not in BLEND_SEMANTICS:
            report.warn("Attributes outside the engine layout were left out", channel_name(element.channel))
        elif element.semantic is Semantic.UV and element.values.shape[1] > 2:
            report.warn("Attributes outside the engine layout were left out", "third and fourth UV components")
    vertices = interleaved(geometry, triangles)
    elements = [Element(semantic, vertices[:, columns], index) for (semantic, index), columns in COLUMNS.items()]
    return Geometry(elements, geometry.weights)


def _with_tangents(geometry: Geometry, triangles: Array, kind: str, report: Report) -> Geometry:
    elements = [element for element in geometry.elements if element.channel not in (TANGENT, BINORMAL)]
    if kind == "NONE":
        report.warn("Tangents were left out, as the target or the options ask")
        return geometry.with_elements(elements)
    if geometry.tangents is None and not (geometry.uvs and len(triangles)):
        return geometry
    normals = frames.unit_normals(geometry, triangles)
    tangents = frames.unit_tangents(geometry, normals, triangles)
    if geometry.element(NORMAL) is None:
        position = next(element for element in elements if element.channel == POSITION)
        elements.append(Element(Semantic.NORMAL, normals, source=position.source))
    source = max(element.source for element in elements)
    elements += [
        Element(semantic, values, source=source) for semantic, values in tangent_values(normals, tangents, kind)
    ]
    return geometry.with_elements(elements)


def tangent_values(normals: Array, tangents: Array, kind: str) -> list[tuple[Semantic, Array]]:
    """Tangents with parity, in the form of one kind."""
    values = [(Semantic.TANGENT, tangents if kind == "PARITY" else np.ascontiguousarray(tangents[:, :3]))]
    return [*values, (Semantic.BINORMAL, frames.bitangents(normals, tangents))] if kind == "BINORMAL" else values


def _with_colour_storage(geometry: Geometry, storage: Storage) -> Geometry:
    return geometry.with_elements(
        [
            replace(e, storage=storage, values=widened(e.values, 4, 1)) if e.semantic in COLOUR_SEMANTICS else e
            for e in geometry.elements
        ]
    )


def warn_of_dropped_weights(counts: Array, limit: int, subject: str, report: Report) -> None:
    report.warn(f"Vertices with more than {limit} bones kept their {limit} heaviest", subject, (counts > limit).sum())


def _with_weights_limited(geometry: Geometry, limit: int, report: Report) -> Geometry:
    counts = influence_counts(geometry.weights, len(geometry))
    if counts.max(initial=0) <= limit:
        return geometry
    warn_of_dropped_weights(counts, limit, "", report)
    elements = [element for element in geometry.elements if element.semantic not in BLEND_SEMANTICS]
    return replace(geometry, elements=elements, weights=to_weights(to_skin(geometry.weights, len(geometry), limit)))
