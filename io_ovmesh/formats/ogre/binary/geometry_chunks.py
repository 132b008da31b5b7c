"""The geometry chunk of Ogre 1: vertex declaration and buffers."""

from itertools import accumulate
from typing import NamedTuple

import numpy as np

from ....model.vertices import DIRECTION_SEMANTICS, Array, Element, Geometry, Semantic, Storage
from ..element_types import NEXT_TYPES, OGRE_14_TYPES, ElementType, decode, encode_buffer, size_of, type_id, type_of
from ..versions import MeshVersion
from .chunk_ids import MeshChunk
from .chunks import ChunkReader, ChunkWriter

MAX_ELEMENTS = 64
PACKED_OR_HALF_2, HALF_1_OR_4 = 35, 36


class Declared(NamedTuple):
    source: int
    type_id: int
    semantic: int
    offset: int
    set_number: int


def read_geometry(reader: ChunkReader, version: MeshVersion) -> Geometry:
    count = reader.field("I")
    if not version.declared_geometry:
        return _read_undeclared(reader, count, version)
    declaration: list[Declared] = []
    buffers: dict[int, Array] = {}
    for chunk in reader.children(MeshChunk.DECLARATION, MeshChunk.BUFFER):
        if chunk == MeshChunk.DECLARATION:
            declaration += [Declared(*reader.fields("5H")) for _ in reader.children(MeshChunk.ELEMENT)]
        else:
            source, stride = reader.fields("HH")
            reader.expect(MeshChunk.BUFFER_DATA, "vertex data")
            buffers[source] = read_buffer(reader, count, stride)
    types = NEXT_TYPES if version.counts_passes or _has_next_types(declaration, buffers) else OGRE_14_TYPES
    return Geometry(decode_elements(reader, declaration, buffers, types))


def read_buffer(reader: ChunkReader, count: int, stride: int) -> Array:
    start = reader.advance(count * stride, f"{count:,} vertices")
    return np.frombuffer(reader.data, np.uint8, count * stride, start).reshape(count, stride)


def _has_next_types(declaration: list[Declared], buffers: dict[int, Array]) -> bool:
    """Tells whether Ogre-Next wrote this version 1.100, and so means half floats by two of Ogre 14's ids."""
    for element in declaration[:MAX_ELEMENTS]:
        if element.type_id == PACKED_OR_HALF_2 and element.semantic not in DIRECTION_SEMANTICS:
            return True
        if element.type_id == HALF_1_OR_4 and element.source in buffers:
            later = [e.offset for e in declaration if e.source == element.source and e.offset > element.offset]
            if min(later, default=buffers[element.source].shape[1]) - element.offset == size_of((Storage.HALF, 4)):
                return True
    return False


def known_type(reader: ChunkReader, number: int, types: dict[int, ElementType]) -> ElementType:
    if number not in types:
        raise reader.error(f"unknown vertex element type {number}")
    return types[number]


def decode_elements(
    reader: ChunkReader, declaration: list[Declared], buffers: dict[int, Array], types: dict[int, ElementType]
) -> list[Element]:
    if len(declaration) > MAX_ELEMENTS:
        raise reader.error(f"{len(declaration):,} vertex elements; the limit is {MAX_ELEMENTS}")
    elements = []
    for source, number, meaning, offset, index in declaration:
        kind = known_type(reader, number, types)
        semantic = reader.member(Semantic, meaning, "vertex element semantic")
        if source not in buffers or offset + size_of(kind) > buffers[source].shape[1]:
            raise reader.cut_short(f"vertex buffer {source} does not hold its {semantic.name.lower()}")
        values = decode(buffers[source], offset, kind, reader.prefix)
        elements.append(Element(semantic, values, index, kind[0], source, offset))
    return elements


def _read_undeclared(reader: ChunkReader, count: int, version: MeshVersion) -> Geometry:
    elements: list[Element] = []

    def add(semantic: Semantic, kind: ElementType) -> None:
        if len(elements) == MAX_ELEMENTS:
            raise reader.error(f"more than {MAX_ELEMENTS} vertex elements")
        values = decode(read_buffer(reader, count, size_of(kind)), 0, kind, reader.prefix)
        index = sum(element.semantic is semantic for element in elements)
        elements.append(Element(semantic, values, index, kind[0], len(elements), 0))

    add(Semantic.POSITION, (Storage.FLOAT, 3))
    for chunk in reader.children(MeshChunk.OLD_NORMALS, MeshChunk.OLD_COLOURS, MeshChunk.OLD_UVS):
        if chunk == MeshChunk.OLD_NORMALS:
            add(Semantic.NORMAL, (Storage.FLOAT, 3))
        elif chunk == MeshChunk.OLD_COLOURS:
            add(Semantic.COLOUR, (Storage.COLOUR_ABGR, 4))
        else:
            dimensions = reader.field("H")
            if not 1 <= dimensions <= 4:
                raise reader.error(f"texture coordinates of {dimensions} dimensions")
            add(Semantic.UV, (Storage.FLOAT, dimensions))
            if version.v_runs_up and dimensions == 2:
                elements[-1].values[:, 1] = 1 - elements[-1].values[:, 1]
    return Geometry(elements)


def write_geometry(writer: ChunkWriter, geometry: Geometry, version: MeshVersion) -> None:
    buffers = geometry.buffers()
    offsets: dict[Element, int] = {}
    for elements in buffers.values():
        starts = accumulate((size_of(type_of(element)) for element in elements), initial=0)
        offsets.update(zip(elements, starts, strict=False))
    with writer.chunk(MeshChunk.GEOMETRY, "I", len(geometry)):
        with writer.chunk(MeshChunk.DECLARATION):
            for element in geometry.elements:
                number = type_id(element, version.types)
                values = element.source, number, element.semantic, offsets[element], element.index
                writer.short_chunk(MeshChunk.ELEMENT, "5H", *values)
        for source, elements in buffers.items():
            data = encode_buffer(elements, writer.prefix)
            with writer.chunk(MeshChunk.BUFFER, "HH", source, data.shape[1]), writer.chunk(MeshChunk.BUFFER_DATA):
                writer.array(data, np.uint8)
