"""Gives a submesh the vertex attributes that its new material needs, and takes away those that would spoil it."""

import numpy as np

from ....geometry.vectors import perpendicular
from ....model.engines import Engine
from ....model.material import Material
from ....model.mesh import Mesh
from ....model.report import Report
from ....model.vertices import COLOUR_SEMANTICS, Element, Geometry, Semantic


def suit_vertices(mesh: Mesh, appearances: list[Material | None], engine: Engine, report: Report) -> None:
    """Changes the mesh's geometries. `appearances` has each submesh's material, or None where we do not write it."""
    for target, geometry in mesh.geometries().items():
        used = [appearance for number, appearance in enumerate(appearances) if mesh.target_of(number) == target]
        written = list(filter(None, used))
        for appearance in written if engine.uses_hlms else ():
            uv_sets = {texture.uv_set for texture in appearance.textures().values()}
            last = max(element.source for element in geometry.elements)
            _add_texture_attributes(geometry, uv_sets, bool(appearance.normal_texture), last)
        if engine.tints_unlit and used == written and geometry.colours is not None:
            is_spoilt = any(one.unlit for one in written) and not any(one.vertex_colour for one in written)
            if is_spoilt:
                report.inform(f"Unused vertex colours were left out, since {engine.name} would tint", written[0].name)
                geometry.elements = [e for e in geometry.elements if e.semantic not in COLOUR_SEMANTICS]


def suit_back_pass(geometry: Geometry) -> None:
    """Adds what the normal map of a pass for back faces needs, in a buffer that no animation writes to."""
    _add_texture_attributes(geometry, {0}, True, max(element.source for element in geometry.elements) + 1)


def _add_texture_attributes(geometry: Geometry, uv_sets: set[int], has_normal_map: bool, source: int) -> None:
    """Adds what textures are looked up by. Blender samples a mesh with no UV map at the image's corner."""
    for index in uv_sets:
        if geometry.element((Semantic.UV, index)) is None:
            corner = np.tile(np.array([0, 1], np.float32), (len(geometry), 1))
            geometry.elements.append(Element(Semantic.UV, corner, index, source=source))
    if has_normal_map and geometry.tangents is None and geometry.normals is not None:
        tangents = np.column_stack([perpendicular(geometry.normals), np.ones(len(geometry))]).astype(np.float32)
        geometry.elements.append(Element(Semantic.TANGENT, tangents, source=source))
