"""What a mesh file takes from its objects as a whole: its axes, origin and skeleton link."""

from collections.abc import Sequence

import bpy
import numpy as np

from ...files.names import fold, last_part
from ...geometry.axes import Space
from ...model.choices import Axes
from ...model.options import ExportOptions
from ...model.vertices import Array
from ..common import access
from ..common.mesh_metadata import MeshMetadata
from ..common.names import printable, unless_edited
from ..common.properties import SpaceSettings, data_settings_of, settings_of
from .splitting import origin_of


def leading_settings(objects: Sequence[bpy.types.Object]) -> SpaceSettings | None:
    """Returns the settings of the first mesh, which is the active one; else of the armature; else None."""
    holders = [obj for kind in ("MESH", "ARMATURE") for obj in objects if obj.type == kind]
    return data_settings_of(holders[0]) if holders else None


def space_of(settings: SpaceSettings | None, options: ExportOptions) -> Space:
    kept = Space(settings.axes, settings.unit_size) if settings else Space()
    return Space(kept.axes if options.axes == Axes.AUTO else options.axes, options.unit_size or kept.unit_size)


def matrix_to_origin(objects: list[bpy.types.Object], armatures: list[bpy.types.Object]) -> Array:
    """Returns the matrix that puts one object, or one rig, about its own origin; several stay in the world."""
    matrix = np.eye(4)
    matrix[:3, 3] -= origin_of(objects, armatures)
    return matrix


def find_skeleton_link(objects: list[bpy.types.Object], armature: bpy.types.Object | None) -> str:
    """Returns the link typed on the mesh, else the armature's file as the mesh spelled it."""
    settings = next(
        (
            settings_of(access.mesh_of(obj))
            for obj in objects
            if obj.type == "MESH" and settings_of(access.mesh_of(obj)).skeleton_link
        ),
        None,
    )
    imported = MeshMetadata.of(settings).skeleton_link
    link = unless_edited(settings.skeleton_link, imported) if settings else ""
    if armature is None or link != imported:
        return link
    rig_file: str = settings_of(access.armature_data(armature)).file_name
    if link and fold(rig_file) == fold(printable(last_part(link))):
        return link
    return rig_file
