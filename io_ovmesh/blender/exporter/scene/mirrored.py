"""Keeps normal maps right on mirrored nodes. Ogre derives the bitangent after the mirror, which reverses it."""

from collections.abc import Callable
from dataclasses import replace

import bpy
import numpy as np

from ....geometry.axes import mirrors
from ....model.vertices import TANGENT
from ...common.material_reader import Reading
from ...common.scene_metadata import ObjectMetadata
from ..assembly import MeshExport
from .instances import EntityGeometry

MIRRORED = "_mirrored"


def needs_other_parity(shown: EntityGeometry, read: Callable[[bpy.types.Material], Reading | None]) -> bool:
    """Tells whether an entity shows a normal map on a mirrored node. An imported scene's meshes stay as they came."""
    if not mirrors(shown.matrix):
        return False
    if ObjectMetadata.of(shown.holder).engine and all(one.surface.as_imported for one in shown.instances):
        return False
    appearances = (
        one.surface.appearances.get(number) or (reading.appearance if (reading := read(slot.material)) else None)
        for one in shown.instances
        for number, slot in enumerate(one.slots)
        if slot.material
    )
    return any(appearance and appearance.normal_texture for appearance in appearances)


def reverse_parity(model: MeshExport) -> None:
    """Reverses the bitangents of a mesh and its levels. Their arrays are shared with other exports, and stay."""
    for mesh in filter(None, (model.mesh, *model.level_files.values())):
        for geometry in mesh.geometries().values():
            geometry.elements = [
                replace(element, values=element.values * np.array([1, 1, 1, -1], np.float32))
                if element.channel == TANGENT and element.values.shape[1] == 4
                else element
                for element in geometry.elements
            ]
