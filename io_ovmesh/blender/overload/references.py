"""An imported model or material that was not edited goes out as the reference that it came from."""

from collections.abc import Callable, Iterator

import bpy
import numpy as np

from ...formats.overload.project import EMBEDDED, MODEL_SUFFIXES, OVMAT_SUFFIXES, Assets, is_engine_asset
from ...model.vertices import Array
from .. import access, arrays
from ..exporting.selection import deforming_armature
from ..exporting.takes import gather_takes
from ..scenes.notes import AssetNote
from ..scenes.showing import checksum


def kept_reference(block: bpy.types.ID, present_checksum: Callable[[], str], assets: Assets) -> str:
    """Empty if it was edited, or lies in another project than `assets`."""
    note = AssetNote.of(block)
    if not note.reference or note.checksum != present_checksum():
        return ""
    if is_engine_asset(note.reference) or not note.found:
        return note.reference
    embedded = EMBEDDED.fullmatch(note.reference)
    is_there = assets.find(embedded[1] if embedded else note.reference, MODEL_SUFFIXES + OVMAT_SUFFIXES)
    return note.reference if note.assets == str(assets.folder) and is_there else ""


def model_checksum(obj: bpy.types.Object) -> str:
    """Of a mesh object, with the rig and clips of its armature."""
    mesh = access.mesh_of(obj)
    slots = arrays.read_attribute(mesh, "material_index")
    tables = [
        arrays.positions_of(mesh),
        arrays.corner_vertices_of(mesh),
        arrays.read(mesh.corner_normals, "vector", width=3).round(2) + 0.0,
        np.empty(0) if slots is None else slots,
        *(arrays.read(layer.uv, "vector", width=2) for layer in mesh.uv_layers),
        *(arrays.read(key.points, "co", width=3) * key.value for key in _shape_keys(mesh)),
    ]
    armature = deforming_armature(obj)
    return checksum(*tables, *(_rig_tables(obj, armature) if armature else ()))


def _shape_keys(mesh: bpy.types.Mesh) -> list[bpy.types.ShapeKey]:
    return list(mesh.shape_keys.key_blocks) if mesh.shape_keys else []


def _rig_tables(obj: bpy.types.Object, armature: bpy.types.Object) -> Iterator[Array]:
    # Weights have no bulk call.
    yield np.array([(entry.group, entry.weight) for vertex in access.mesh_of(obj).vertices for entry in vertex.groups])
    yield arrays.matrices_of(access.armature_data(armature).bones, "matrix_local").round(3) + 0.0
    yield np.array(obj.matrix_basis)
    yield np.array([len(obj.modifiers), *(len(bone.constraints) for bone in access.pose_of(armature).bones)])
    for take in sorted(gather_takes([armature], "ACTIONS"), key=lambda take: take.name):
        yield np.array([*take.name.encode(errors="replace"), take.start, take.end])
        yield from (arrays.read(curve.keyframe_points, "co", width=2) for curve in take.playing[armature].curves)
