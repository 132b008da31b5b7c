"""What each material slot of an object is to become."""

from dataclasses import dataclass
from typing import Any

import bpy

from ....model.choices import Sharing, Tangents
from ....model.material import Material
from ....model.options import ExportOptions
from ...common.blender2ogre import material_name_of
from ...common.mesh_metadata import SubmeshMetadata, normal_map_of, submesh_settings_by_slot
from ...common.names import unless_edited
from ...common.properties import MeshSettings, settings_of

DEFAULT_MATERIAL = "BaseWhite"
"""What an empty slot names where no materials are written."""
EMPTY_SLOT = Material("BlenderDefault", base_colour=(0.8, 0.8, 0.8), two_sided=True)
"""How Blender draws faces that have no material."""


@dataclass(frozen=True)
class Slot:
    material: bpy.types.Material | None
    material_name: str
    submesh_name: str
    metadata: SubmeshMetadata
    tangents: Tangents
    shares: bool


def read_slots(evaluated: bpy.types.Object, source: bpy.types.Mesh | None, options: ExportOptions) -> list[Slot]:
    """Reads the material slots, at least one. `source` is the mesh that holds the export settings."""
    materials: list[Any] = [slot.material and slot.material.original for slot in evaluated.material_slots] or [None]
    settings = settings_of(source) if source else None
    sharing = options.resolved.sharing or (Sharing(settings.geometry) if settings else Sharing.AUTO)
    slots = []
    for material, record in zip(materials, submesh_settings_by_slot(source, materials), strict=True):
        metadata = SubmeshMetadata.of(record)
        came_unnamed = metadata.declaration and record.material is None
        slots.append(
            Slot(
                material,
                material_name_of(material) if material else "" if came_unnamed else DEFAULT_MATERIAL,
                unless_edited(record.name, metadata.name) if record else "",
                metadata,
                options.resolved.tangents or _usual_tangents(material, metadata, settings),
                metadata.shares if sharing is Sharing.AUTO else sharing is Sharing.SHARED,
            )
        )
    return slots


def _usual_tangents(
    material: bpy.types.Material | None, metadata: SubmeshMetadata, settings: MeshSettings | None
) -> Tangents:
    kind = Tangents(
        settings.tangents if settings and settings.tangents != Tangents.AUTO else metadata.tangents or Tangents.PARITY
    )
    gained_normal_map = (
        kind == metadata.tangents == Tangents.NONE and not metadata.normal_mapped and normal_map_of(material)
    )
    return Tangents.PARITY if gained_normal_map else kind
