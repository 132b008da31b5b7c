"""Keeps a mesh's Generated texture coordinates, which a copy of its evaluated form has lost."""

from typing import Any

import bpy
import numpy as np

from ...common import arrays
from ...common.temp_scene import temp_scene

GENERATED = "io_ovmesh generated"
"""The attribute that holds them, where they do not follow from the positions."""
DEFORMING = {
    *("ARMATURE", "CAST", "CLOTH", "CORRECTIVE_SMOOTH", "CURVE", "DISPLACE", "HOOK", "LAPLACIANDEFORM", "LATTICE"),
    *("LAPLACIANSMOOTH", "MESH_CACHE", "MESH_DEFORM", "SHRINKWRAP", "SIMPLE_DEFORM", "SMOOTH", "SOFT_BODY"),
    *("SURFACE_DEFORM", "WARP", "WAVE"),
}


def copy_texture_space(mesh: Any, evaluated: Any) -> None:
    """Copies the texture space. It spans the mesh before the modifiers, or one that Geometry Nodes made anew."""
    location, size = evaluated.texspace_location[:], evaluated.texspace_size[:]
    mesh.use_auto_texspace, mesh.texspace_location, mesh.texspace_size = False, location, size


def store_undeformed(mesh: Any, original: bpy.types.Object) -> None:
    """Stores Generated coordinates, which follow modifiers that make faces, but not those that move vertices."""
    is_deformed = any(modifier.show_viewport and modifier.type in DEFORMING for modifier in original.modifiers)
    if original.type != "MESH" or not (is_deformed or getattr(original.data, "shape_keys", None)):
        return
    with temp_scene() as temp:
        copy = temp.temp_copy(original)
        copy.show_only_shape_key, copy.active_shape_key_index = True, 0
        for modifier in copy.modifiers:
            modifier.show_viewport &= modifier.type not in DEFORMING
        undeformed: Any = copy.evaluated_get(temp.evaluate()).data
        positions = arrays.positions_of(undeformed)
    if len(positions) == len(mesh.vertices):
        generated = (positions - np.array(mesh.texspace_location)) / np.array(mesh.texspace_size) / 2 + 0.5
        arrays.write_attribute(mesh, GENERATED, "FLOAT_VECTOR", "POINT", generated)
