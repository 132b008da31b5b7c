"""What each material slot of an object is to become."""

from dataclasses import dataclass
from typing import Any

import bpy

from ...formats.ogre.arranging import wanted_sharing, wanted_tangents
from ...model.options import ExportOptions
from ..memory import SubmeshMemory, normal_map_of, records_by_slot
from ..names import name_in_file, unless_edited
from ..properties import settings_of

DEFAULT_MATERIAL = "BaseWhite"


@dataclass(frozen=True)
class Slot:
    material: bpy.types.Material | None
    material_name: str
    submesh_name: str
    memory: SubmeshMemory
    tangents: str
    shares: bool


def slots_of(evaluated: bpy.types.Object, source: bpy.types.Mesh | None, options: ExportOptions) -> list[Slot]:
    """At least one. `source` is the mesh that holds the export settings."""
    materials: list[Any] = [slot.material and slot.material.original for slot in evaluated.material_slots] or [None]
    settings = settings_of(source) if source else None
    sharing = wanted_sharing(options)
    if sharing is None and settings and settings.geometry != "AUTO":
        sharing = settings.geometry == "SHARED"
    slots = []
    for material, record in zip(materials, records_by_slot(source, materials), strict=True):
        memory = SubmeshMemory.of(record)
        came_unnamed = memory.declaration and record.material is None
        slots.append(
            Slot(
                material,
                name_in_file(material) if material else "" if came_unnamed else DEFAULT_MATERIAL,
                unless_edited(record.name, memory.name) if record else "",
                memory,
                wanted_tangents(options) or _usual_tangents(material, memory, settings),
                memory.shares if sharing is None else sharing,
            )
        )
    return slots


def _usual_tangents(material: bpy.types.Material | None, memory: SubmeshMemory, settings: Any) -> str:
    kind: str = settings.tangents if settings and settings.tangents != "AUTO" else memory.tangents or "PARITY"
    gained_normal_map = kind == memory.tangents == "NONE" and not memory.normal_mapped and normal_map_of(material)
    return "PARITY" if gained_normal_map else kind
