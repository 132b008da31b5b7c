"""An imported model or material that was not edited goes out as the reference that it came from."""

from collections.abc import Callable, Iterator

import bpy
import numpy as np

from ...files.digests import digest
from ...files.suffixes import MODEL_SUFFIXES, OVMAT_SUFFIXES
from ...formats.overload.project import EMBEDDED, Assets, is_engine_asset
from ...model.choices import Clips
from ...model.material import Material
from ...model.vertices import Array
from . import access, arrays
from .arrays import checksum
from .clip_sources import gather_clip_sources
from .scene_metadata import AssetMetadata
from .selection import deforming_armature


def unedited_reference(block: bpy.types.ID, present_checksum: Callable[[], str], assets: Assets) -> str:
    """Returns the reference that it came from; empty if it was edited, or lies in another project."""
    metadata = AssetMetadata.of(block)
    if not metadata.reference or metadata.checksum != present_checksum():
        return ""
    if is_engine_asset(metadata.reference) or not metadata.found:
        return metadata.reference
    embedded = EMBEDDED.fullmatch(metadata.reference)
    is_there = assets.find(embedded[1] if embedded else metadata.reference, MODEL_SUFFIXES + OVMAT_SUFFIXES)
    return metadata.reference if metadata.assets == str(assets.folder) and is_there else ""


def model_checksum(obj: bpy.types.Object) -> str:
    """Returns the checksum of a mesh object, with the rig and clips of its armature."""
    mesh = access.mesh_of(obj)
    slots = arrays.read_attribute(mesh, "material_index")
    tables = [
        arrays.positions_of(mesh),
        arrays.corner_vertices_of(mesh),
        arrays.read(mesh.corner_normals, "vector", width=3).round(2) + 0.0,
        np.empty(0) if slots is None else slots,
        *(arrays.read(layer.uv, "vector", width=2) for layer in mesh.uv_layers),
        *(
            arrays.read(key.points, "co", width=3) * key.value
            for key in (mesh.shape_keys.key_blocks if mesh.shape_keys else ())
        ),
    ]
    armature = deforming_armature(obj)
    return checksum(*tables, *(_rig_tables(obj, armature) if armature else ()))


def _rig_tables(obj: bpy.types.Object, armature: bpy.types.Object) -> Iterator[Array]:
    # Weights have no bulk call.
    yield np.array([(entry.group, entry.weight) for vertex in access.mesh_of(obj).vertices for entry in vertex.groups])
    yield arrays.matrices_of(access.armature_data(armature).bones, "matrix_local").round(3) + 0.0
    yield np.array(obj.matrix_basis)
    yield np.array([len(obj.modifiers), *(len(bone.constraints) for bone in access.pose_of(armature).bones)])
    for clip_source in sorted(gather_clip_sources([armature], Clips.ACTIONS), key=lambda clip_source: clip_source.name):
        yield np.array([*clip_source.name.encode(errors="replace"), clip_source.start, clip_source.end])
        yield from (arrays.read(curve.keyframe_points, "co", width=2) for curve in clip_source.playing[armature].curves)


def material_checksum(material: Material) -> str:
    """Returns the checksum of a material with its name, so that a copy does not pass for the original."""
    return digest(ascii(material).encode() + b"".join(one.content or b"" for one in material.textures().values()))
