"""Fits vertex elements to the types that a target's engine knows."""

from dataclasses import replace

import numpy as np

from ...geometry.tangents import parities
from ...model.engines import Engine
from ...model.errors import OvmeshError
from ...model.mesh import Mesh
from ...model.options import WriteOptions
from ...model.report import Report
from ...model.vertices import (
    BINORMAL,
    BLEND_SEMANTICS,
    COLOUR_SEMANTICS,
    MAX_UV_SETS,
    NORMAL,
    TANGENT,
    Element,
    Geometry,
    Semantic,
    Storage,
    channel_name,
    widened,
)
from .element_types import CLASSIC_TYPES, NEXT_TYPES, WORD_COLOURS, ElementType, as_stored, holds, type_of
from .versions import VERSIONS, MeshVersion

THREE_COMPONENTS = (Semantic.POSITION, Semantic.NORMAL, Semantic.BINORMAL)
# Ogre 14 cannot swap these to or from big-endian.
UNSWAPPABLE = (Storage.HALF, Storage.PACKED, Storage.SHORT_NORM, Storage.USHORT_NORM)


def as_floats(element: Element, report: Report) -> Element:
    values = element.values[:, :3] if element.semantic in THREE_COMPONENTS else element.values
    with np.errstate(over="ignore"):
        floats = values.astype(np.float32, copy=False)
    if element.storage in (Storage.DOUBLE, Storage.INT, Storage.UINT) and not np.array_equal(floats, values):
        report.warn("Values were rounded to the 32-bit floats that the target knows", channel_name(element.channel))
    return replace(element, values=floats, storage=Storage.FLOAT)


class GapFiller(Element):
    """An empty UV set that keeps the numbers of later ones, in formats that number them by their order."""


def _without_uv_gaps(geometry: Geometry) -> Geometry:
    sets = {element.index: element for element in geometry.elements if element.semantic is Semantic.UV}
    if max(sets, default=0) >= MAX_UV_SETS:
        raise OvmeshError(f"there is a UV set number {max(sets)}, and Ogre allows {MAX_UV_SETS} sets")
    zeros = np.zeros((len(geometry), 1), np.float32)
    gaps = [index for index in range(max(sets, default=0)) if index not in sets]
    fillers = [GapFiller(Semantic.UV, zeros, index, source=sets[min(sets)].source) for index in gaps]
    return geometry.with_elements(geometry.elements + fillers)


def limit_elements_to_xml(geometry: Geometry, report: Report) -> Geometry:
    """Keeps what XML holds: floats and colours, one of each semantic but UVs, which go by their order."""
    geometry = _without_uv_gaps(geometry)
    elements: list[Element] = []
    uv_source = 0
    for element in sorted(geometry.elements, key=lambda e: (e.semantic, e.index)):
        if element.semantic in BLEND_SEMANTICS:
            continue
        if element.semantic is Semantic.UV:
            uv_source = max(uv_source, element.source)
            elements.append(replace(as_floats(element, report), source=uv_source))
        elif elements and elements[-1].semantic is element.semantic:
            report.warn("XML holds only the first attribute of these kinds", element.semantic.name.lower())
        else:
            elements.append(as_floats(element, report))
        if element.storage is not Storage.FLOAT and element.semantic not in COLOUR_SEMANTICS:
            report.warn("XML stores these as plain floats", channel_name(element.channel))
    return geometry.with_elements(elements)


def known_types(version: MeshVersion, engine: Engine | None) -> dict[int, ElementType]:
    """Returns the types that a version holds and an engine knows. Ogre-Next gives the ids above 34 other meanings."""
    if engine is None:
        return version.types
    same = NEXT_TYPES.items() if engine.uses_hlms else version.types.items()
    return {n: kind for n, kind in version.types.items() if n <= engine.last_element_type and (n, kind) in same}


def limit_elements_to_version(
    geometry: Geometry, mesh: Mesh, version: MeshVersion, byte_order: str, options: WriteOptions, report: Report
) -> Geometry:
    if version.next_layout:
        return _limit_to_next(geometry, version, options, report)
    version = replace(version, types=known_types(version, options.resolved.engine))
    # Ogre rebuilds the buffer of the blend elements, and loses whatever else is in it.
    kept = {element.source for element in geometry.elements if element.semantic not in BLEND_SEMANTICS}
    rebuilt = {element.source for element in geometry.elements if element.semantic in BLEND_SEMANTICS}
    is_mixed = len(geometry.weights) and not kept.isdisjoint(rebuilt)
    source = VERSIONS.get(mesh.version or "")
    from_next = source is not None and (source.next_layout or source.counts_passes)
    swapped = byte_order == "big" and mesh.byte_order != "big"
    elements = []
    for element in geometry.elements:
        # Ogre 1 builds its blend elements from the weights; Ogre-Next's would only mislead it.
        is_known = type_of(element) in version.types.values()
        if element.semantic in BLEND_SEMANTICS and (from_next or is_mixed or not is_known):
            continue
        portable = type_of(element) in CLASSIC_TYPES.values() or element.storage is Storage.UBYTE_NORM
        if (from_next and not portable) or (swapped and element.storage in UNSWAPPABLE):
            element = as_floats(element, report)  # noqa: PLW2901
        elements.append(_with_known_type(element, version, swapped, report))
    return geometry.with_elements(elements)


def _with_known_type(element: Element, version: MeshVersion, swapped: bool, report: Report) -> Element:
    known = version.types.values()
    if type_of(element) == (Storage.UBYTE_NORM, 4) and type_of(element) not in known:
        element = replace(element, storage=Storage.COLOUR_ABGR)
    if swapped and element.storage in WORD_COLOURS:
        # Ogre 1.12 swaps a big-endian colour as one word and Ogre 14 does not; both agree on these types.
        return replace(element, storage=Storage.UBYTE_NORM if (Storage.UBYTE_NORM, 4) in known else Storage.FLOAT)
    if type_of(element) in known:
        return element
    if element.storage is not Storage.QTANGENT:
        kind = f"Stored as floats, since version {version.name} or its engine lacks their type"
        report.warn(kind, channel_name(element.channel))
    return as_floats(element, report)


def _limit_to_next(geometry: Geometry, version: MeshVersion, options: WriteOptions, report: Report) -> Geometry:
    normal, tangent, binormal = (geometry.element(channel) for channel in (NORMAL, TANGENT, BINORMAL))
    packs = normal is not None and (options.qtangents or normal.storage is Storage.QTANGENT)
    elements = []
    for element in _without_uv_gaps(geometry).elements:
        if isinstance(element, GapFiller):
            report.warn("Empty UV sets were added, so that later ones keep their numbers")
        if packs and normal and tangent and element in (normal, tangent, binormal):
            if element is normal:
                elements.append(replace(normal, values=widened(normal.values, 3), storage=Storage.QTANGENT))
            elif element is tangent:
                signs = parities(widened(normal.values, 3), tangent.values, geometry.values(BINORMAL))
                values = np.column_stack([widened(tangent.values, 3), signs])
                elements.append(replace(tangent, values=values, storage=Storage.QTANGENT))
        elif options.half_floats and element.semantic in (Semantic.POSITION, Semantic.UV):
            position = element.semantic is Semantic.POSITION
            width = 4 if element.values.shape[1] > 2 else 2
            values = as_stored(Storage.HALF, widened(element.values, width, position))
            elements.append(replace(element, values=values, storage=Storage.HALF))
        elif element.storage is Storage.COLOUR_ARGB and options.resolved.engine:
            elements.append(replace(element, storage=Storage.COLOUR_ABGR))  # The GPU gets the bytes in their order.
        elif element.channel == NORMAL and element.values.shape[1] == 4:
            elements.append(as_floats(element, report))  # The engine would take it for a QTangent.
        elif element.storage is Storage.HALF and not holds(Storage.HALF, element.values):
            report.warn(
                "Stored as full floats, since half floats would round their new values", channel_name(element.channel)
            )
            elements.append(as_floats(element, report))
        else:
            elements.append(_with_known_type(element, version, False, report))
    return geometry.with_elements(elements)
