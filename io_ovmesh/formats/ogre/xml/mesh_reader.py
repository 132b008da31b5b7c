"""Reads mesh XML. Stated counts are ignored: the elements that are there decide."""

import math
from contextlib import suppress
from typing import BinaryIO

import numpy as np

from ....model.animation import BaseKey, MorphKey, MorphTrack, Pose, PoseKey, PoseTrack, VertexClip
from ....model.errors import OvmeshError
from ....model.mesh import MAX_LOD_LEVELS, Lod, Mesh, Operation, Submesh
from ....model.report import Report
from ....model.vertices import COLOUR_SEMANTICS, Array, Element, Geometry, Semantic, Storage, Weights
from ...common.parallel_map import ParallelMap
from ...common.xml_input import Node, fault, read_bool, read_float, read_int, read_text
from ..binary.lod_chunks import OLD_STRATEGY_NAMES
from .lists import GAP_FLAG, UV_SCALES, declared_channels, uv_type
from .pieces import tables_in_pieces
from .tables import Tables

MESH_CHILDREN = {
    *("sharedgeometry", "submeshes", "skeletonlink", "boneassignments", "levelofdetail"),
    *("submeshnames", "poses", "animations", "extremes"),
}
SUBMESH_CHILDREN = {"faces", "geometry", "boneassignments", "textures"}
UV_STORAGES = {"half": Storage.HALF, "short": Storage.SHORT, "ubyte": Storage.UBYTE, "colour": Storage.COLOUR_ABGR}


def warn_of_unknown_children(node: Node, known: set[str], report: Report) -> None:
    for child in node:
        if child.tag not in known:
            report.warn("Unknown XML elements were left out", f"<{child.tag!s}>")


def read_base_key(clip: Node) -> BaseKey | None:
    node = clip.find("baseinfo")
    return None if node is None else BaseKey(node.get("baseanimationname", ""), read_float(node, "basekeyframetime", 0))


def read_mesh_xml(file: BinaryIO, encoding: str, report: Report, parallel_map: ParallelMap | None) -> Mesh:
    with suppress(OvmeshError, OSError):  # Reading in one go then succeeds, or names the fault and its line.
        if parallel_map and (tables := tables_in_pieces(file, encoding, parallel_map)):
            return _read_mesh(tables.root, tables, report)
    tables = Tables(file, encoding)
    with tables.naming_lines():
        return _read_mesh(tables.root, tables, report)


def _read_mesh(root: Node, tables: Tables, report: Report) -> Mesh:
    warn_of_unknown_children(root, MESH_CHILDREN, report)
    shared = _read_geometry(root.find("sharedgeometry"), tables)
    mesh = Mesh(shared_geometry=shared if len(shared) else None)
    _add_weights(mesh.shared_geometry, root, tables, report)
    mesh.submeshes = [_read_submesh(node, mesh, tables, report) for node in root.iterfind("submeshes/submesh")]
    if root.find("submeshes") is None:
        raise fault(root, "<mesh> has no <submeshes>, so this is not an Ogre mesh")
    for node in root.iterfind("skeletonlink"):
        mesh.skeleton_link = read_text(node, "name")
    for node in root.iterfind("submeshnames/submeshname"):
        if read_int(node, "index") < len(mesh.submeshes):
            mesh.submeshes[read_int(node, "index")].name = read_text(node, "name")
        else:
            report.warn("Names of submeshes that do not exist were left out", read_text(node, "name"))
    for node in root.iterfind("extremes/submesh_extremes"):
        if points := tables.take(node, "position"):
            mesh.submeshes[_submesh_number(node, "index", mesh)].extremes = points[0]
    for node in root.iterfind("levelofdetail"):
        strategy = node.get("strategy", mesh.lod_strategy)
        mesh.lod_strategy = OLD_STRATEGY_NAMES.get(strategy, strategy)
        if len(node) > MAX_LOD_LEVELS:
            raise fault(node, f"{len(node):,} levels of detail; the limit is {MAX_LOD_LEVELS}")
        mesh.lods = [_read_lod(level, mesh, tables) for level in node.iterchildren("lodmanual", "lodgenerated")]
    mesh.poses = [_read_pose(node, tables) for node in root.iterfind("poses/pose")]
    mesh.clips = [_read_clip(node, tables) for node in root.iterfind("animations/animation")]
    return mesh


def _submesh_number(node: Node, name: str, mesh: Mesh) -> int:
    if read_int(node, name) >= len(mesh.submeshes):
        raise fault(node, f"<{node.tag!s}> names submesh {read_int(node, name)}, which does not exist")
    return read_int(node, name)


def _read_geometry(node: Node | None, tables: Tables) -> Geometry:
    geometry, gaps = Geometry([]), []
    for source, buffer in enumerate([] if node is None else node.iterfind("vertexbuffer")):
        channels = [channel for channel, _ in declared_channels(buffer)]
        arrays = tables.take(buffer, "vertex") or []
        if channels and geometry.elements and len(arrays[0] if arrays else ()) != len(geometry):
            raise fault(buffer, f"this <vertexbuffer> does not have the {len(geometry):,} vertices of the first")
        for (semantic, local_index), values in zip(channels, arrays, strict=False):
            index = sum(element.semantic is semantic for element in geometry.elements)
            element = Element(semantic, values, index, source=source)
            if semantic in COLOUR_SEMANTICS:
                element.storage = Storage.COLOUR_ABGR
            elif semantic is Semantic.UV and (family := uv_type(buffer, local_index)[0]) in UV_STORAGES:
                element.storage, element.values = UV_STORAGES[family], values * UV_SCALES.get(family, 1)
            geometry.elements.append(element)
            if semantic is Semantic.UV and read_bool(buffer, GAP_FLAG.format(local_index)) and not values.any():
                gaps.append(element)
    return geometry.with_elements([element for element in geometry.elements if element not in gaps])


def _add_weights(geometry: Geometry | None, owner: Node, tables: Tables, report: Report) -> None:
    node = owner.find("boneassignments")
    rows = tables.take(node, "vertexboneassignment")
    if node is None or rows is None:
        return
    (vertices, bones), values = rows[0].T, rows[1][:, 0]
    if bones.max() > np.iinfo(np.uint16).max:
        raise fault(node, f"bone index {bones.max()} is out of range")
    if geometry is None:
        report.warn("Bone weights that belong to no vertices were left out", count=len(values))
    else:
        geometry.weights = Weights(vertices.astype(np.uint32), bones.astype(np.uint16), values)


def _read_indices(node: Node | None, operation: Operation, wide: bool, tables: Tables) -> Array:
    rows = tables.take(node, "face")
    indices = np.empty(0, np.int64)
    if node is not None and rows is not None:
        (faces,) = rows
        # In a strip or fan, each face after the first adds one index.
        listed = operation.name.endswith("_LIST")
        indices = faces[:, : operation.corners].ravel() if listed else np.append(faces[0][faces[0] >= 0], faces[1:, 0])
        if (indices < 0).any():
            raise fault(node, f"face {int(indices.argmin()) // operation.corners} lacks one of its indices")
    return indices.astype(np.uint32 if wide or indices.max(initial=0) > np.iinfo(np.uint16).max else np.uint16)


def _read_submesh(node: Node, mesh: Mesh, tables: Tables, report: Report) -> Submesh:
    warn_of_unknown_children(node, SUBMESH_CHILDREN, report)
    operation = Operation.__members__.get(node.get("operationtype", "triangle_list").strip().upper())
    if operation is None:
        raise fault(node, f"unknown operationtype {node.get('operationtype')!r}")
    geometry = node.find("geometry")
    shares = read_bool(node, "usesharedvertices", default=geometry is None and mesh.shared_geometry is not None)
    submesh = Submesh(
        node.get("material", ""),
        _read_indices(node.find("faces"), operation, read_bool(node, "use32bitindexes"), tables),
        None if shares else _read_geometry(geometry, tables),
        operation,
        texture_aliases=[(read_text(n, "alias"), read_text(n, "name")) for n in node.iterfind("textures/texture")],
    )
    _add_weights(submesh.geometry, node, tables, report)
    return submesh


def _read_lod(node: Node, mesh: Mesh, tables: Tables) -> Lod:
    is_squared = "value" not in node.attrib
    value = math.sqrt(abs(read_float(node, "fromdepthsquared"))) if is_squared else read_float(node, "value")
    if node.tag == "lodmanual":
        return Lod(value, mesh_name=read_text(node, "meshname"))
    lod = Lod(value, [submesh.indices[:0] for submesh in mesh.submeshes])
    for faces in node.iterfind("lodfacelist"):
        number = _submesh_number(faces, "submeshindex", mesh)
        submesh = mesh.submeshes[number]
        lod.indices[number] = _read_indices(faces, submesh.operation, submesh.indices.dtype == np.uint32, tables)
    return lod


def _read_target(node: Node) -> int | None:
    return None if read_text(node, "target") == "mesh" else read_int(node, "index")


def _read_pose(node: Node, tables: Tables) -> Pose:
    vertices, offsets, normals = tables.take(node, "poseoffset") or np.empty((3, 0, 3), np.float32)
    name = node.get("name", "")
    return Pose(name, _read_target(node), vertices[:, 0].astype(np.uint32), offsets, normals if normals.any() else None)


def _read_clip(node: Node, tables: Tables) -> VertexClip:
    clip = VertexClip(read_text(node, "name"), read_float(node, "length"), base_key=read_base_key(node))
    for track in node.iterfind("tracks/track"):
        keys = track.findall("keyframes/keyframe")
        if read_text(track, "type") == "morph":
            clip.tracks.append(MorphTrack(_read_target(track), [_read_morph_key(key, tables) for key in keys]))
        elif read_text(track, "type") == "pose":
            clip.tracks.append(PoseTrack(_read_target(track), [_read_pose_key(key) for key in keys]))
        else:
            raise fault(track, f"unknown type of track, {track.get('type')!r}")
    return clip


def _read_pose_key(key: Node) -> PoseKey:
    influences = [(read_int(node, "poseindex"), read_float(node, "influence", 1)) for node in key.iterfind("poseref")]
    return PoseKey(read_float(key, "time"), influences)


def _read_morph_key(key: Node, tables: Tables) -> MorphKey:
    (positions,) = tables.take(key, "position") or [np.empty((0, 3), np.float32)]
    normals = tables.take(key, "normal")
    return MorphKey(read_float(key, "time"), positions, normals[0] if normals else None)
