"""Writes a binary mesh that `version_limits` has fitted to its version."""

import numpy as np

from ....geometry.bounds import mesh_bounds
from ....model.mesh import Mesh, NextExtras, Submesh
from ....model.vertices import Weights
from ..versions import MeshVersion
from . import next_writer
from .chunk_ids import WEIGHT, MeshChunk
from .chunks import ChunkWriter, is_wide
from .edge_chunks import write_edge_lists
from .geometry_chunks import write_geometry
from .lod_chunks import write_lods
from .pose_chunks import write_clips, write_poses


def write_mesh(writer: ChunkWriter, mesh: Mesh, version: MeshVersion, bounds_first: bool = False) -> None:
    """Writes a mesh. Older Ogre-Next reads nothing after a version 1 file's levels, and so needs `bounds_first`."""
    with writer.chunk(MeshChunk.MESH):
        if version.next_layout:
            _write_next(writer, mesh, mesh.next_extras or NextExtras(stores_lod_values=bool(mesh.lods)))
        else:
            _write_ogre_1(writer, mesh, version, bounds_first)


def _write_ogre_1(writer: ChunkWriter, mesh: Mesh, version: MeshVersion, bounds_first: bool) -> None:
    writer.fields("?", bool(mesh.skeleton_link))
    if mesh.shared_geometry is not None:
        write_geometry(writer, mesh.shared_geometry, version)
    for submesh in mesh.submeshes:
        _write_submesh(writer, submesh, version)
    _write_skeleton_link(writer, mesh)
    if mesh.shared_geometry is not None:
        _write_weights(writer, MeshChunk.SHARED_WEIGHT, mesh.shared_geometry.weights)
    if mesh.lods and not bounds_first:
        write_lods(writer, mesh, version)
    bounds = mesh.bounds or mesh_bounds(mesh)
    writer.short_chunk(MeshChunk.BOUNDS, "7f", *bounds.minimum, *bounds.maximum, bounds.radius)
    _write_names(writer, mesh)
    if mesh.lods and bounds_first:
        write_lods(writer, mesh, version)
    if mesh.edge_lists:
        write_edge_lists(writer, mesh.edge_lists, version)
    if mesh.poses:
        write_poses(writer, mesh.poses, version)
    if mesh.clips:
        write_clips(writer, mesh.clips, version)
    for number, submesh in enumerate(mesh.submeshes):
        if submesh.extremes is not None and len(submesh.extremes):
            with writer.chunk(MeshChunk.EXTREMES, "H", number):
                writer.array(submesh.extremes, np.float32)


def _write_next(writer: ChunkWriter, mesh: Mesh, extras: NextExtras) -> None:
    next_writer.write_submeshes(writer, mesh, extras)
    _write_skeleton_link(writer, mesh)
    if extras.stores_lod_values:
        next_writer.write_lod_values(writer, mesh)
    bounds = mesh.bounds or mesh_bounds(mesh)
    writer.short_chunk(MeshChunk.BOUNDS, "7f", *next_writer.box_of(bounds, extras), bounds.radius)
    _write_names(writer, mesh)
    if extras.cache_hash:
        with writer.chunk(MeshChunk.CACHE_HASH):
            writer.array(np.frombuffer(extras.cache_hash, "<u8"), np.uint64)


def _write_submesh(writer: ChunkWriter, submesh: Submesh, version: MeshVersion) -> None:
    with writer.chunk(MeshChunk.SUBMESH, "s?", submesh.material, submesh.geometry is None):
        writer.fields("I?", len(submesh.indices), is_wide(submesh.indices))
        writer.indices(submesh.indices)
        if submesh.geometry is not None:
            write_geometry(writer, submesh.geometry, version)
        for alias, texture in submesh.texture_aliases:
            writer.short_chunk(MeshChunk.TEXTURE_ALIAS, "ss", alias, texture)
        writer.short_chunk(MeshChunk.OPERATION, "H", submesh.operation)
        if submesh.geometry is not None:
            _write_weights(writer, MeshChunk.WEIGHT, submesh.geometry.weights)


def _write_weights(writer: ChunkWriter, chunk: int, weights: Weights) -> None:
    if len(weights):
        writer.run(chunk, WEIGHT, vertex=weights.vertices, bone=weights.bones, weight=weights.values)


def _write_skeleton_link(writer: ChunkWriter, mesh: Mesh) -> None:
    if mesh.skeleton_link:
        writer.short_chunk(MeshChunk.SKELETON_LINK, "s", mesh.skeleton_link)


def _write_names(writer: ChunkWriter, mesh: Mesh) -> None:
    with writer.chunk(MeshChunk.NAME_TABLE):
        for number in dict.fromkeys([*mesh.name_order, *range(len(mesh.submeshes))]):
            if number < len(mesh.submeshes) and mesh.submeshes[number].name:
                writer.short_chunk(MeshChunk.NAME, "Hs", number, mesh.submeshes[number].name)
