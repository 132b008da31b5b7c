"""The chunks that Ogre-Next has to itself, read."""

import numpy as np

from ....geometry.tangents import from_qtangents
from ....model.mesh import Bounds, Lod, Mesh, NextExtras, Operation, Submesh
from ....model.vertices import NORMAL, Array, Element, Geometry, Semantic, Storage, Weights
from ..element_types import NEXT_TYPES, size_of, type_of
from ..versions import MeshVersion
from .chunk_ids import MeshChunk
from .chunks import ChunkReader
from .geometry_chunks import Declared, decode_elements, known_type, read_buffer
from .lod_chunks import OLD_STRATEGY_NAMES, is_by_distance

HASH_SIZE = 16
RADII_PER_LEVEL = 10
BLEND_PAIRS = (
    (Semantic.BLEND_INDICES, Semantic.BLEND_WEIGHTS),
    (Semantic.BLEND_INDICES_2, Semantic.BLEND_WEIGHTS_2),
)


def read_child(reader: ChunkReader, chunk: int, mesh: Mesh, extras: NextExtras, version: MeshVersion) -> None:
    match chunk:
        case MeshChunk.SUBMESH:
            _read_submesh(reader, [mesh, *filter(None, [extras.shadow_mesh])], version)
        case MeshChunk.LODS:
            mesh.lod_strategy = reader.string()
            values = reader.array(np.float32, reader.field("H"), "LOD values").tolist()
            extras.stores_lod_values = len(values) > len(mesh.lods)
            for lod, value in zip(mesh.lods, values[1:], strict=False):
                lod.value = abs(value)  # The engine negates pixel counts, so that they ascend.
        case MeshChunk.BOUNDS:
            extras.centre_and_half_size = reader.fields("6f")
            mesh.bounds = bounds_of_box(extras.centre_and_half_size, reader.field("f"))
        case MeshChunk.CACHE_HASH:
            extras.cache_hash = reader.array(np.uint64, HASH_SIZE // 8, "hash words").astype("<u8").tobytes()


def bounds_of_box(centre_and_half_size: tuple[float, ...], radius: float) -> Bounds:
    pairs = list(zip(centre_and_half_size[:3], centre_and_half_size[3:], strict=True))
    return Bounds(tuple(c - half for c, half in pairs), tuple(c + half for c, half in pairs), radius)


def complete(mesh: Mesh, reader: ChunkReader) -> None:
    """Gives distances to levels of detail whose file has none."""
    if mesh.lods and mesh.next_extras and not mesh.next_extras.stores_lod_values and mesh.bounds:
        reader.report.warn(f"The file gives its levels of detail no distances; they are {RADII_PER_LEVEL} radii apart")
        if not is_by_distance(OLD_STRATEGY_NAMES.get(mesh.lod_strategy, mesh.lod_strategy)):
            mesh.lod_strategy = "distance_sphere"
        for level, lod in enumerate(mesh.lods, 1):
            lod.value = mesh.bounds.radius * RADII_PER_LEVEL * level


def _read_submesh(reader: ChunkReader, passes: list[Mesh], version: MeshVersion) -> None:
    material = reader.string()
    bone_map = reader.array(np.uint16, reader.field("B"), "bone handles") if version.bone_maps else None
    level_count = reader.field("B")
    if level_count == 0:
        raise reader.error("a submesh has no vertices at any level of detail")
    for mesh in passes:
        indices = _read_indices(reader)
        reader.expect(MeshChunk.NEXT_GEOMETRY, "the submesh's vertices")
        geometry = _read_geometry(reader)
        geometry.bone_map = bone_map
        if mesh is passes[0]:
            _decode_weights(reader, geometry)
        submesh = Submesh(material, indices, geometry, _read_operation(reader))
        levels = [indices, *(_read_lower_level(reader, submesh) for _ in range(level_count - 1))]
        # A submesh with fewer levels than the others keeps drawing its last.
        while len(mesh.lods) < level_count - 1:
            last = mesh.lods[-1].indices if mesh.lods else [earlier.indices for earlier in mesh.submeshes]
            mesh.lods.append(Lod(0.0, list(last)))
        for level, lod in enumerate(mesh.lods, 1):
            lod.indices.append(levels[min(level, level_count - 1)])
        mesh.submeshes.append(submesh)


def _read_indices(reader: ChunkReader) -> Array:
    reader.expect(MeshChunk.NEXT_LEVEL, "a level of detail")
    count = reader.field("I")
    return reader.indices(count, count > 0 and reader.field("?"))


def _read_operation(reader: ChunkReader) -> Operation:
    if reader.enter(MeshChunk.NEXT_OPERATION):
        return reader.member(Operation, reader.field("H"), "kind of primitive")
    return Operation.TRIANGLE_LIST


def _read_lower_level(reader: ChunkReader, submesh: Submesh) -> Array:
    indices = _read_indices(reader)
    reader.expect(MeshChunk.NEXT_REUSED_GEOMETRY, "a reference to the first level's vertices")
    reader.field("B")
    if _read_operation(reader) is not submesh.operation:
        raise reader.error("a level of detail draws another kind of primitive than its submesh")
    return indices


def _read_geometry(reader: ChunkReader) -> Geometry:
    count, source_count = reader.fields("IB")
    reader.expect(MeshChunk.NEXT_DECLARATION, "the vertex declaration")
    declaration: list[Declared] = []
    seen: dict[int, int] = {}
    for source in range(source_count):
        offset = 0
        for _ in range(reader.field("B")):
            number, semantic = reader.fields("BB")
            seen[semantic] = seen.get(semantic, -1) + 1
            declaration.append(Declared(source, number, semantic, offset, seen[semantic]))
            offset += size_of(known_type(reader, number, NEXT_TYPES))
    buffers = {}
    for _ in reader.children(MeshChunk.NEXT_BUFFER):
        source, stride = reader.fields("BB")
        buffers[source] = read_buffer(reader, count, stride)
    geometry = Geometry(decode_elements(reader, declaration, buffers, NEXT_TYPES))
    unpack_qtangents(geometry)
    return geometry


def unpack_qtangents(geometry: Geometry) -> None:
    normal = geometry.element(NORMAL)
    if normal is None or type_of(normal) != (Storage.SHORT_NORM, 4) or geometry.tangents is not None:
        return
    geometry.qtangents = normal.values
    normal.values, tangents = from_qtangents(normal.values)
    normal.storage = Storage.QTANGENT
    tangent = Element(Semantic.TANGENT, tangents, 0, Storage.QTANGENT, normal.source, normal.offset)
    geometry.elements.insert(geometry.elements.index(normal) + 1, tangent)


def _decode_weights(reader: ChunkReader, geometry: Geometry) -> None:
    weights = blend_weights(geometry)
    if weights is None:
        raise reader.error("a vertex's blend index lies outside the submesh's map of bones")
    if len(weights) and geometry.bone_map is None:
        reader.report.warn("This version stores no map of bones, so blend indices were taken as bone handles")
    geometry.weights = weights


def blend_weights(geometry: Geometry) -> Weights | None:
    """Returns the weights that the blend elements hold, or None if they name a bone that the map lacks."""
    index_columns, weight_columns = [], []
    for index_semantic, weight_semantic in BLEND_PAIRS:
        indices, values = geometry.values((index_semantic, 0)), geometry.values((weight_semantic, 0))
        if indices is not None and values is not None:
            # Indices past the weights' width are often junk.
            index_columns.append(indices[:, : values.shape[1]])
            weight_columns.append(values[:, : indices.shape[1]])
    if not index_columns:
        return Weights()
    table = np.hstack(weight_columns)
    vertices, places = np.nonzero(table > 0)
    bones = np.hstack(index_columns)[vertices, places]
    handles = np.arange(256, dtype=np.uint16) if geometry.bone_map is None else geometry.bone_map
    if not ((bones >= 0) & (bones < len(handles))).all():
        return None
    values = table[vertices, places].astype(np.float32)
    return Weights(vertices.astype(np.uint32), handles[bones.astype(np.intp)], values)
