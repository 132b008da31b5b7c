"""The vertices of one model as Overload is to hold them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ....checks.meshes import report_faults
from ....formats.overload.actor_reader import MAX_MATERIALS
from ....geometry.engine import overload_vertices
from ....geometry.primitives import triangles_on
from ....geometry.rows import take
from ....geometry.weights import Skin
from ....model.choices import Tangents
from ....model.errors import OvmeshError
from ....model.mesh import Mesh
from ....model.report import Report
from ....model.vertices import COLOUR, Array, Geometry, Semantic
from ...common.mesh_metadata import SubmeshMetadata
from ..mesh.evaluation import MeshInstance
from ..mesh.merging import MergedVertices
from ..mesh.slots import Slot
from ..mesh.submeshes import build_submeshes


@dataclass
class ModelGeometry:
    vertices: Array
    """(N, 14), as in `geometry.engine`."""
    triangles: Array
    material_indices: Array
    """Of each triangle. They rise, since Assimp numbers materials by their first use."""
    slots: list[tuple[int, int]]
    """The instance and slot of each material index."""
    points: Array
    """For each vertex, a number that it shares with the others of its Blender vertex."""
    skin: Skin | None


def build_model_geometry(
    instances: Sequence[MeshInstance], matrix: Array, skins: Sequence[Skin] | None, name: str, report: Report
) -> ModelGeometry:
    """Builds a model's geometry. `matrix` takes the instances from the world to the model's space."""
    slots = [(n, slot) for n, instance in enumerate(instances) for slot, _ in sorted(instance.surface.parts)]
    if len(slots) > MAX_MATERIALS:
        raise OvmeshError(f"{name!r} has {len(slots)} materials, and Overload allows {MAX_MATERIALS}; split it")
    # Slots of one name would be joined, but actors that share this model may bind another material to each.
    apart = [
        replace(
            instance,
            surface=replace(instance.surface, uv_sets={}),  # Joining would reorder UV maps by their names.
            slots=[
                Slot(None, f"{n} {m}", "", SubmeshMetadata(), Tangents.PARITY, True) for m in range(len(instance.slots))
            ],
        )
        for n, instance in enumerate(instances)
    ]
    merged = MergedVertices([apart], matrix, skins, report)
    mesh, rows = build_submeshes(merged, matrix, report)
    geometry, used = mesh.geometries()[None], rows[None]
    report_faults(Mesh(shared_geometry=Geometry(geometry.elements)), name, report)
    # What a baked material took from them is in its maps.
    unbaked = [instance.surface.channels for instance in instances if not instance.surface.appearances]
    if any(COLOUR in channels for channels in unbaked):
        report.warn("Overload's vertex has no colour, so colours were left out", name)
    if any(semantic is Semantic.UV and index for channels in unbaked for semantic, index in channels):
        report.warn("Overload reads only the first UV map", name)
    triangles = triangles_on(mesh, None)
    starts = np.cumsum([0, *(instance.surface.blender_vertex_count for instance in instances)])
    points = np.concatenate(
        [instance.surface.vertices + start for instance, start in zip(instances, starts, strict=False)]
    )
    return ModelGeometry(
        overload_vertices(geometry, triangles),
        triangles.astype(np.int32),
        np.repeat(np.arange(len(slots)), [len(submesh.indices) // 3 for submesh in mesh.submeshes]),
        slots,
        points[used],
        merged.skin and Skin(*(take(table, used) for table in merged.skin)),
    )
