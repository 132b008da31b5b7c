"""The chunks that Ogre-Next has to itself, written as version 2.1 R2."""

from dataclasses import replace

import numpy as np

from ....geometry.tangents import from_qtangents, to_qtangents
from ....geometry.weights import ogre_skin
from ....model.errors import OvmeshError
from ....model.mesh import Bounds, Mesh, NextExtras, Operation
from ....model.vertices import (
    BLEND_SEMANTICS,
    LARGEST_FLOAT,
    NORMAL,
    TANGENT,
    Array,
    Element,
    Geometry,
    Semantic,
    Storage,
)
from ..element_types import NEXT_TYPES, encode_buffer, type_id
from .chunk_ids import MeshChunk
from .chunks import ChunkWriter, is_wide
from .lod_chunks import is_by_distance
from .next_reader import blend_weights, bounds_of_box

MAX_BONES_PER_SUBMESH = 255


def write_submeshes(writer: ChunkWriter, mesh: Mesh, extras: NextExtras) -> None:
    passes = [mesh, *filter(None, [extras.shadow_mesh])]
    writer.fields("sB", mesh.lod_strategy, len(passes))
    for number, submesh in enumerate(mesh.submeshes):
        geometry = _with_blend_elements(mesh.geometry_of(submesh))
        bone_map = np.empty(0) if geometry.bone_map is None else geometry.bone_map
        with writer.chunk(MeshChunk.SUBMESH, "sB", submesh.material, len(bone_map)):
            writer.array(bone_map, np.uint16)
            writer.fields("B", len(mesh.lods) + 1)
            for copy in passes:
                part = copy.submeshes[number]
                _write_level(writer, part.indices, geometry if copy is mesh else part.geometry, part.operation)
                for lod in copy.lods:
                    _write_level(writer, lod.indices[number], None, part.operation)


def write_lod_values(writer: ChunkWriter, mesh: Mesh) -> None:
    values = [lod.value for lod in mesh.lods]
    with writer.chunk(MeshChunk.LODS, "sH", mesh.lod_strategy, len(values) + 1):
        stored = [0, *values] if is_by_distance(mesh.lod_strategy) else [-LARGEST_FLOAT, *(-value for value in values)]
        writer.fields(f"{len(stored)}f", *stored)


def box_of(bounds: Bounds, extras: NextExtras) -> tuple[float, ...]:
    """Returns centre and half size: the stored ones, to the bit, while they still give the bounds."""
    if extras.centre_and_half_size and bounds_of_box(extras.centre_and_half_size, bounds.radius) == bounds:
        return extras.centre_and_half_size
    pairs = list(zip(bounds.minimum, bounds.maximum, strict=True))
    return (*((low + high) / 2 for low, high in pairs), *((high - low) / 2 for low, high in pairs))


def _write_level(writer: ChunkWriter, indices: Array, geometry: Geometry | None, operation: Operation) -> None:
    with writer.chunk(MeshChunk.NEXT_LEVEL, "I", len(indices)):
        if len(indices):
            writer.fields("?", is_wide(indices))
            writer.indices(indices)
        if geometry is None:
            writer.short_chunk(MeshChunk.NEXT_REUSED_GEOMETRY, "B", 0)
        else:
            _write_geometry(writer, geometry)
        if operation is not Operation.TRIANGLE_LIST:
            writer.short_chunk(MeshChunk.NEXT_OPERATION, "H", operation)


def _write_geometry(writer: ChunkWriter, geometry: Geometry) -> None:
    # The engine loads one buffer only, and numbers UV sets by their order.
    elements = [element for buffer in _with_qtangents_packed(geometry).buffers().values() for element in buffer]
    uvs = iter(sorted((e for e in elements if e.semantic is Semantic.UV), key=lambda e: e.index))
    elements = [next(uvs) if element.semantic is Semantic.UV else element for element in elements]
    data = encode_buffer(elements, writer.prefix) if elements else np.empty((0, 0), np.uint8)
    with writer.chunk(MeshChunk.NEXT_GEOMETRY, "IB", len(geometry), 1):
        with writer.chunk(MeshChunk.NEXT_DECLARATION, "B", len(elements)):
            for element in elements:
                writer.fields("BB", type_id(element, NEXT_TYPES), element.semantic)
        with writer.chunk(MeshChunk.NEXT_BUFFER, "BB", 0, data.shape[1]):
            writer.array(data, np.uint8)


def _with_qtangents_packed(geometry: Geometry) -> Geometry:
    normal, tangent = geometry.element(NORMAL), geometry.element(TANGENT)
    if normal is None or tangent is None or normal.storage is not Storage.QTANGENT:
        return geometry
    stored = geometry.qtangents
    if stored is None or not all(map(np.array_equal, from_qtangents(stored), (normal.values, tangent.values))):
        stored = to_qtangents(normal.values, tangent.values)
    packed = replace(normal, values=stored, storage=Storage.SHORT_NORM)
    return geometry.with_elements([packed if e is normal else e for e in geometry.elements if e is not tangent])


def _with_blend_elements(geometry: Geometry) -> Geometry:
    """Returns the geometry with its weights in the vertex buffer, where Ogre-Next keeps them."""
    held, weights = blend_weights(geometry), geometry.weights
    is_held = held is not None and all(map(np.array_equal, vars(held).values(), vars(weights).values()))
    if is_held and geometry.bone_map is not None:
        return geometry
    elements = [element for element in geometry.elements if element.semantic not in BLEND_SEMANTICS]
    if not len(weights):
        return replace(geometry, elements=elements, bone_map=None)
    skin = ogre_skin(geometry)
    bone_map = np.unique(skin.bones[skin.weights > 0])
    if len(bone_map) > MAX_BONES_PER_SUBMESH:
        raise OvmeshError(f"{len(bone_map)} bones move one submesh; Ogre-Next allows {MAX_BONES_PER_SUBMESH}")
    source = max(element.source for element in elements)
    width = int(skin.weights.any(axis=0).sum())
    elements += [
        Element(Semantic.BLEND_INDICES, np.searchsorted(bone_map, skin.bones), 0, Storage.UBYTE, source),
        Element(Semantic.BLEND_WEIGHTS, skin.weights[:, :width], source=source),
    ]
    return replace(geometry, elements=elements, bone_map=bone_map)
