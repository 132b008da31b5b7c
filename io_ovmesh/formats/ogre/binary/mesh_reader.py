"""Reads a binary mesh of any version."""

import numpy as np

from ....model.mesh import Bounds, Mesh, NextExtras, Operation, Submesh
from ....model.vertices import Geometry, Weights
from ..versions import SHADOW_COPY_LEFT_OUT, V1_100, MeshVersion, version_of_header
from . import next_reader
from .chunk_ids import WEIGHT, MeshChunk
from .chunks import HEADER_SIZE, ChunkReader
from .edge_chunks import read_edge_lists
from .geometry_chunks import read_geometry
from .lod_chunks import read_lods
from .pose_chunks import read_clips, read_poses

COMMON_CHILDREN = (MeshChunk.SUBMESH, MeshChunk.SKELETON_LINK, MeshChunk.LODS, MeshChunk.BOUNDS, MeshChunk.NAME_TABLE)
NEXT_CHILDREN = (*COMMON_CHILDREN, MeshChunk.CACHE_HASH)
OGRE_1_CHILDREN = (
    *COMMON_CHILDREN,
    *(MeshChunk.GEOMETRY, MeshChunk.SHARED_WEIGHT, MeshChunk.OLD_NAME_TABLE, MeshChunk.EDGE_LISTS),
    *(MeshChunk.POSES, MeshChunk.CLIPS, MeshChunk.EXTREMES),
)
MAX_SUBMESHES = 0xFFFF


def read_mesh(reader: ChunkReader) -> Mesh:
    version = version_of_header(reader.header)
    reader.known_ids = frozenset(MeshChunk)
    mesh = Mesh(version=version.name, byte_order=reader.byte_order)
    reader.expect(MeshChunk.MESH, "the mesh")
    mesh_end = last_end = reader.claimed_end
    passes = _read_opening(reader, mesh, version)
    last_chunk = 0
    for last_chunk in reader.children(*(NEXT_CHILDREN if version.next_layout else OGRE_1_CHILDREN)):
        last_end = reader.claimed_end
        _read_child(reader, last_chunk, mesh, version, passes)
    if version.next_layout:
        next_reader.complete(mesh, reader)
    # Old writers overstate the lengths of geometry and submeshes, but not of what follows the bounds.
    ends_inside_chunk = last_chunk > MeshChunk.BOUNDS and len(reader.data) < last_end <= mesh_end
    if ends_inside_chunk or (mesh.bounds is None and (mesh_end > reader.offset or not mesh.submeshes)):
        raise reader.cut_short("the mesh stops before its end")
    if mesh_end > len(reader.data) and last_chunk == MeshChunk.BOUNDS and version.declared_geometry:
        raise reader.cut_short("the mesh stops after its bounds")
    reader.finish()
    if mesh_end > len(reader.data) and version is V1_100:
        reader.report.warn("The file is shorter than it says, so it may be cut short; what is there was read")
    return mesh


def _read_opening(reader: ChunkReader, mesh: Mesh, version: MeshVersion) -> int:
    """Reads the mesh chunk's own fields, and returns how many times the file holds the mesh."""
    if not version.counts_passes:
        reader.field("?")  # Whether there is a skeleton; Ogre goes by the link instead.
    if version.next_layout:
        mesh.lod_strategy = reader.string()
    passes: int = reader.field("B") if version.counts_passes else 1
    if passes not in (1, 2):
        raise reader.error(f"{passes} vertex passes; there can be 1 or 2")
    if version.next_layout:
        mesh.next_extras = NextExtras(Mesh() if passes == 2 else None, stores_lod_values=False)
    elif passes == 2:
        reader.report.warn(SHADOW_COPY_LEFT_OUT)
    return passes


def _read_child(reader: ChunkReader, chunk: int, mesh: Mesh, version: MeshVersion, passes: int) -> None:
    if chunk == MeshChunk.SUBMESH and len(mesh.submeshes) == MAX_SUBMESHES:
        raise reader.error(f"more than {MAX_SUBMESHES:,} submeshes")
    if chunk == MeshChunk.SKELETON_LINK:
        mesh.skeleton_link = reader.string()
    elif chunk in (MeshChunk.NAME_TABLE, MeshChunk.OLD_NAME_TABLE):
        _read_names(reader, mesh)
    elif mesh.next_extras:
        next_reader.read_child(reader, chunk, mesh, mesh.next_extras, version)
    else:
        _read_ogre_1_child(reader, chunk, mesh, version, passes)


def _read_ogre_1_child(reader: ChunkReader, chunk: int, mesh: Mesh, version: MeshVersion, passes: int) -> None:
    match chunk:
        case MeshChunk.SUBMESH:
            mesh.submeshes.append(_read_submesh(reader, version, passes))
        case MeshChunk.GEOMETRY:
            geometry = read_geometry(reader, version)
            mesh.shared_geometry = geometry if mesh.shared_geometry is None else mesh.shared_geometry
        case MeshChunk.SHARED_WEIGHT:
            _read_weights(reader, mesh.shared_geometry)
        case MeshChunk.LODS:
            read_lods(reader, mesh, version, passes)
        case MeshChunk.BOUNDS:
            mesh.bounds = Bounds(reader.fields("3f"), reader.fields("3f"), reader.field("f"))
        case MeshChunk.EDGE_LISTS:
            mesh.edge_lists = read_edge_lists(reader, version) or None
        case MeshChunk.POSES:
            mesh.poses += read_poses(reader, version)
        case MeshChunk.CLIPS:
            mesh.clips += read_clips(reader, mesh, version)
        case MeshChunk.EXTREMES:
            _read_extremes(reader, mesh)


def _read_submesh(reader: ChunkReader, version: MeshVersion, passes: int) -> Submesh:
    material, shares = reader.string(), reader.field("?")
    index_lists = [reader.indices(*reader.fields("I?")) for _ in range(passes)]
    geometries = []
    for _ in range(0 if shares else passes):
        reader.expect(MeshChunk.GEOMETRY, "the submesh's vertices")
        geometries.append(read_geometry(reader, version))
    submesh = Submesh(material, index_lists[0], geometries[0] if geometries else None)
    for chunk in reader.children(MeshChunk.OPERATION, MeshChunk.WEIGHT, MeshChunk.TEXTURE_ALIAS):
        if chunk == MeshChunk.OPERATION:
            submesh.operation = reader.member(Operation, reader.field("H"), "kind of primitive")
        elif chunk == MeshChunk.WEIGHT:
            _read_weights(reader, submesh.geometry)
        else:
            submesh.texture_aliases.append((reader.string(), reader.string()))
    return submesh


def _read_weights(reader: ChunkReader, geometry: Geometry | None) -> None:
    rows = reader.run(WEIGHT, "bone weights")
    if geometry is None:
        reader.report.warn("Bone weights that belong to no vertices were left out", count=len(rows))
        return
    before = geometry.weights
    geometry.weights = Weights(
        np.concatenate([before.vertices, rows["vertex"]], dtype=np.uint32),
        np.concatenate([before.bones, rows["bone"]], dtype=np.uint16),
        np.concatenate([before.values, rows["weight"]], dtype=np.float32),
    )


def _read_names(reader: ChunkReader, mesh: Mesh) -> None:
    for _ in reader.children(MeshChunk.NAME, MeshChunk.OLD_NAME):
        number, name = reader.field("H"), reader.string()
        if number >= len(mesh.submeshes):
            reader.report.warn("Names of submeshes that do not exist were left out", name)
        elif mesh.submeshes[number].name:
            reader.report.warn("A submesh had several names; Ogre too keeps only the last", name)
            mesh.submeshes[number].name = name
        else:
            mesh.submeshes[number].name = name
            mesh.name_order.append(number)


def _read_extremes(reader: ChunkReader, mesh: Mesh) -> None:
    count = max(reader.length - HEADER_SIZE - 2, 0) // 12
    number = reader.field("H")
    if number >= len(mesh.submeshes):
        raise reader.error(f"extreme points of submesh {number}, which does not exist")
    mesh.submeshes[number].extremes = reader.array(np.float32, count * 3, "extreme coordinates").reshape(-1, 3)
