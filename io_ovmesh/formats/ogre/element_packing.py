"""Stores directions in 32 bits, and positions and UVs as half floats, wherever Ogre 14 can then still use them."""

from dataclasses import replace

import numpy as np

from ...geometry.bounds import all_positions
from ...geometry.reindex import with_geometries
from ...geometry.vectors import diagonal, unit
from ...model.choices import EdgeLists, VertexLayout
from ...model.engines import OGRE_14
from ...model.mesh import Mesh
from ...model.options import WriteOptions
from ...model.report import Report
from ...model.vertices import DIRECTION_SEMANTICS, Array, Element, Geometry, Semantic, Storage, channel_name, widened
from .element_limits import known_types
from .element_types import as_stored
from .versions import MeshVersion

LARGEST_ROUNDING = 1 / 1024
"""Of a texture's width, or of the mesh's size."""
ANIMATED = "Ogre animates no smaller types"
NEEDS = {
    Storage.PACKED: "Packed normals need Ogre 13.4 or later, not on Direct3D, and do not suit StaticGeometry",
    Storage.HALF: "Half floats need Ogre 14.3 or later; as positions, they suit no stencil shadows or StaticGeometry",
}


def find_obstacle(version: MeshVersion | None, byte_order: str, options: WriteOptions) -> str:
    """Returns why a file can have no packed normals or half floats, if so. No version stands for XML."""
    if version is None:
        return "XML holds only full floats"
    if version.next_layout:
        return ""
    engine = options.resolved.engine or OGRE_14
    if engine.uses_hlms:
        return f"{engine.name} has them in version 2.1"
    if (Storage.PACKED, 4) not in known_types(version, engine).values():
        return f"version {version.name} cannot hold them" if engine is OGRE_14 else f"{engine.name} does not know them"
    if byte_order == "big":
        return "Ogre cannot read them from big-endian files"
    return "the engine layout is made of floats" if options.vertex_layout is VertexLayout.ENGINE else ""


def pack_elements(mesh: Mesh, options: WriteOptions, report: Report) -> Mesh:
    """Returns the mesh with the smaller types that the options ask for, except where Ogre would read them as floats."""
    posed = {pose.target for pose in mesh.poses} | {track.target for clip in mesh.clips for track in clip.tracks}
    keeps_edges = options.edge_lists == EdgeLists.AUTO and mesh.edge_lists is not None
    has_edge_lists = keeps_edges or options.edge_lists == EdgeLists.BUILD
    # Submeshes meet at their borders, so either all positions are rounded or none.
    points = all_positions(mesh)
    position_obstacle = (
        ANIMATED if mesh.skeleton_link or posed
        else "stencil shadows need them" if has_edge_lists
        else "" if _survives_halving(points, diagonal(points))
        else "half floats are too coarse so far from the origin"
    )  # fmt: skip

    def pack(element: Element, is_animated: bool) -> Element:
        values = element.values
        if options.qtangents and element.semantic in DIRECTION_SEMANTICS:
            obstacle = ANIMATED if is_animated and element.semantic is Semantic.NORMAL else ""
            parity = np.where(widened(values, 4, 1)[:, 3] < 0, -1, 1)
            storage, values = Storage.PACKED, np.column_stack([unit(widened(values, 3)), parity])
        elif options.half_floats and element.semantic is Semantic.POSITION:
            obstacle, storage, values = position_obstacle, Storage.HALF, widened(widened(values, 3), 4, 1)
        elif options.half_floats and element.semantic is Semantic.UV and element.storage is Storage.FLOAT:
            if values.shape[1] % 2:  # It would leave later elements unaligned, or change the kind of coordinates.
                return element
            obstacle = "" if _survives_halving(values, 1) else "half floats are too coarse for their range"
            storage = Storage.HALF
        else:
            return element
        if obstacle:
            report.inform(f"These stay full floats, since {obstacle}", channel_name(element.channel))
            return element
        used.add(storage)
        return replace(element, values=as_stored(storage, values), storage=storage)

    def pack_all(target: int | None, geometry: Geometry) -> Geometry:
        return geometry.with_elements([pack(e, bool(mesh.skeleton_link) or target in posed) for e in geometry.elements])

    used: set[Storage] = set()
    packed = with_geometries(mesh, pack_all)
    for storage, need in NEEDS.items():
        if storage in used:
            report.inform(need)
    return packed


def _survives_halving(values: Array, size: float) -> bool:
    return bool((np.abs(values.astype(np.float16) - values) <= size * LARGEST_ROUNDING).all())
