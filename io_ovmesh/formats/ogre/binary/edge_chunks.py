"""The edge-list chunks of Ogre 1."""

from ....model.mesh import EDGE, EDGE_TRIANGLE, EdgeGroup, EdgeList
from ..versions import MeshVersion
from .chunk_ids import MeshChunk
from .chunks import ChunkReader, ChunkWriter


def read_edge_lists(reader: ChunkReader, version: MeshVersion) -> list[EdgeList]:
    return [_read_edge_list(reader, version.full_edge_lists) for _ in reader.children(MeshChunk.EDGE_LIST)]


def _read_edge_list(reader: ChunkReader, full: bool) -> EdgeList:
    level, manual = reader.fields("H?")
    if manual:
        return EdgeList(level)
    closed = full and reader.field("?")
    triangle_count, group_count = reader.fields("II")
    triangles = reader.array(EDGE_TRIANGLE, triangle_count, "edge-list triangles")
    groups = []
    for _ in range(group_count):
        reader.expect(MeshChunk.EDGE_GROUP, "a group of edges")
        vertex_set = reader.field("I")
        triangle_range = reader.fields("II") if full else None
        groups.append(EdgeGroup(vertex_set, reader.array(EDGE, reader.field("I"), "edges"), triangle_range))
    return EdgeList(level, triangles, groups, closed if full else not any(g.edges["open"].any() for g in groups))


def write_edge_lists(writer: ChunkWriter, edge_lists: list[EdgeList], version: MeshVersion) -> None:
    with writer.chunk(MeshChunk.EDGE_LISTS):
        for edge_list in edge_lists:
            with writer.chunk(MeshChunk.EDGE_LIST):
                _write_edge_list(writer, edge_list, version.full_edge_lists)


def _write_edge_list(writer: ChunkWriter, edge_list: EdgeList, full: bool) -> None:
    writer.fields("H?", edge_list.level, edge_list.triangles is None)
    if edge_list.triangles is None:
        return
    if full:
        writer.fields("?", edge_list.closed)
    writer.fields("II", len(edge_list.triangles), len(edge_list.groups))
    writer.array(edge_list.triangles, EDGE_TRIANGLE)
    for group in edge_list.groups:
        with writer.chunk(MeshChunk.EDGE_GROUP, "I", group.vertex_set):
            if full and group.triangle_range:
                writer.fields("II", *group.triangle_range)
            writer.fields("I", len(group.edges))
            writer.array(group.edges, EDGE)
