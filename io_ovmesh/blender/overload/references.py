"""An imported model or material that was not edited goes out as the reference that it came from."""

from collections.abc import Callable

import bpy
import numpy as np

from ...formats.overload.project import EMBEDDED, Assets, is_engine_asset
from .. import arrays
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
    is_there = assets.find(embedded[1] if embedded else note.reference)
    return note.reference if note.assets == str(assets.folder) and is_there else ""


def mesh_checksum(mesh: bpy.types.Mesh) -> str:
    slots = arrays.read_attribute(mesh, "material_index")
    return checksum(
        arrays.positions_of(mesh),
        arrays.corner_vertices_of(mesh),
        arrays.read(mesh.corner_normals, "vector", width=3).round(2) + 0.0,
        np.empty(0) if slots is None else slots,
        *(arrays.read(layer.uv, "vector", width=2) for layer in mesh.uv_layers),
    )
