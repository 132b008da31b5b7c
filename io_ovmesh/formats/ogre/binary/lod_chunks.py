"""The level-of-detail chunks of Ogre 1."""

import math

from ....model.mesh import MAX_LOD_LEVELS, Lod, Mesh
from ....model.vertices import Array
from ..versions import LodLayout, MeshVersion
from .chunk_ids import OWN_LOD_BUFFER, MeshChunk
from .chunks import ChunkReader, ChunkWriter, is_wide

OLD_STRATEGY_NAMES = {"Distance": "distance_box", "PixelCount": "pixel_count"}


def is_by_distance(strategy: str) -> bool:
    return "pixel" not in strategy


def read_lods(reader: ChunkReader, mesh: Mesh, version: MeshVersion, passes: int) -> None:
    if version.lod_layout is not LodLayout.SQUARED_DISTANCES:
        strategy = reader.string()
        mesh.lod_strategy = OLD_STRATEGY_NAMES.get(strategy, strategy)
    count = reader.field("H") - 1
    if count > MAX_LOD_LEVELS:
        raise reader.error(f"{count:,} levels of detail; the limit is {MAX_LOD_LEVELS}")
    if version.lod_layout is LodLayout.MIXED:
        mesh.lods = _read_mixed(reader, count, len(mesh.submeshes))
        if passes > 1:
            _read_mixed(reader, count, len(mesh.submeshes))
        return
    manual = reader.field("?")
    mesh.lods = [_read_usage(reader, manual, len(mesh.submeshes)) for _ in range(count)]
    if version.lod_layout is LodLayout.SQUARED_DISTANCES:
        for lod in mesh.lods:
            lod.value = math.sqrt(abs(lod.value))


def _read_usage(reader: ChunkReader, manual: bool, submesh_count: int) -> Lod:
    reader.expect(MeshChunk.LOD_USAGE, "a level of detail")
    lod = Lod(reader.field("f"))
    if manual:
        reader.expect(MeshChunk.LOD_MANUAL, "the name of a level's mesh")
        lod.mesh_name = reader.string()
    else:
        for _ in range(submesh_count):
            reader.expect(MeshChunk.LOD_GENERATED, "the indices of a level")
            lod.indices.append(reader.indices(*reader.fields("I?")))
    return lod


def _read_mixed(reader: ChunkReader, count: int, submesh_count: int) -> list[Lod]:
    lods: list[Lod] = []
    buffers: dict[tuple[int, int], Array] = {}
    for level in range(1, count + 1):
        if reader.enter(MeshChunk.LOD_MANUAL):
            lods.append(Lod(reader.field("f"), mesh_name=reader.string()))
            continue
        reader.expect(MeshChunk.LOD_GENERATED, "a level of detail")
        lods.append(Lod(reader.field("f")))
        for number in range(submesh_count):
            used, start, owner = reader.fields("III")
            if owner == OWN_LOD_BUFFER:
                wide, stored = reader.fields("?I")
                buffers[level, number] = reader.indices(stored, wide)
            elif (owner, number) in buffers:
                buffers[level, number] = buffers[owner, number]
            else:
                raise reader.error(f"LOD {level} borrows the indices of level {owner}, which has none")
            if used and start + used > len(buffers[level, number]):
                raise reader.error(f"LOD {level} draws more indices than its buffer holds")
            lods[-1].indices.append(buffers[level, number][start : start + used])
    return lods


def write_lods(writer: ChunkWriter, mesh: Mesh, version: MeshVersion) -> None:
    with writer.chunk(MeshChunk.LODS):
        if version.lod_layout is LodLayout.MIXED:
            writer.fields("sH", mesh.lod_strategy, len(mesh.lods) + 1)
            for lod in mesh.lods:
                _write_mixed(writer, lod)
            return
        squared = version.lod_layout is LodLayout.SQUARED_DISTANCES
        if not squared:
            writer.fields("s", "Distance" if is_by_distance(mesh.lod_strategy) else "PixelCount")
        writer.fields("H?", len(mesh.lods) + 1, mesh.lods[0].mesh_name is not None)
        for lod in mesh.lods:
            _write_usage(writer, lod, lod.value * lod.value if squared else lod.value)


def _write_usage(writer: ChunkWriter, lod: Lod, value: float) -> None:
    with writer.chunk(MeshChunk.LOD_USAGE, "f", value):
        if lod.mesh_name is not None:
            writer.short_chunk(MeshChunk.LOD_MANUAL, "s", lod.mesh_name)
        for indices in lod.indices:
            with writer.chunk(MeshChunk.LOD_GENERATED, "I?", len(indices), is_wide(indices)):
                writer.indices(indices)


def _write_mixed(writer: ChunkWriter, lod: Lod) -> None:
    with writer.chunk(MeshChunk.LOD_GENERATED if lod.mesh_name is None else MeshChunk.LOD_MANUAL, "f", lod.value):
        if lod.mesh_name is not None:
            writer.fields("s", lod.mesh_name)
        for indices in lod.indices:
            writer.fields("III?I", len(indices), 0, OWN_LOD_BUFFER, is_wide(indices), len(indices))
            writer.indices(indices)
