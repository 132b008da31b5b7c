"""Finds what an export has to bake. What does the baking is loaded only if there is something."""

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import bpy

from ....files.digests import digest
from ....files.manifest import HIDDEN_FOLDER
from ....files.staging import Staging
from ....model.options import ExportOptions
from ....model.report import Report
from ...common.material_reader import Reading, with_uv_sets
from ...common.progress import Progress
from ..mesh.evaluation import MeshInstance
from .abilities import Abilities
from .needs import misfits, samplings_of, suits_every_engine, unread_roles

if TYPE_CHECKING:
    from .mesh_baker import MeshBaker


class MaterialWriter(NamedTuple):
    """What baking asks of the exporter that will write the materials."""

    read: Callable[[bpy.types.Material], Reading | None]
    """Reads each material only once. None if the export does no more than name it."""
    abilities_for: Callable[[bpy.types.Material, bpy.types.Mesh | None], Abilities | None]
    """None if the material is not written from its nodes. The mesh holds the export settings."""
    staging: Staging | None = None
    """Where the files go, and beside them the bakes that a later export may need."""


class Baker:
    """For one export."""

    def __init__(self, options: ExportOptions, writer: MaterialWriter, report: Report, progress: Progress) -> None:
        self.options, self.report, self.progress = options, report, progress
        self._read, self._abilities_for = writer.read, cache(writer.abilities_for)
        self._staging = writer.staging
        self._reading_to_bake = cache(self._read_if_unsuited)
        self._meshes: MeshBaker | None = None
        if writer.staging:
            writer.staging.after_commit.append(partial(self._keep_bakes, writer.staging))

    @property
    def meshes(self) -> "MeshBaker":
        if self._meshes is None:
            from .mesh_baker import MeshBaker

            archive = _archive_path(self._staging) if self._staging else None
            self._meshes = MeshBaker(self.options, self.materials_of, self.report, self.progress, archive)
        return self._meshes

    def _keep_bakes(self, staging: Staging) -> None:
        """Leaves only this export's bakes in its archive."""
        with suppress(OSError):
            if self._meshes and (archive := self._meshes.archive) and archive.used:
                archive.save(staging.scratch)
            else:
                _archive_path(staging).unlink()

    def materials_to_bake(
        self, materials: Iterable[Any], source: bpy.types.Mesh | None, mesh: Any, uv_sets: Mapping[str, int]
    ) -> dict[bpy.types.Material, tuple[Reading, Abilities]]:
        """Finds, quickly, the materials that the engine cannot show on a mesh as they are."""
        found = {}
        for material in filter(None, materials) if self.options.bake else ():
            if (reading := self._reading_to_bake(material, tuple(uv_sets.items()))) is None:
                continue
            if abilities := self._abilities_for(material, source):
                samplings = samplings_of(with_uv_sets(reading.appearance, uv_sets), abilities)
                if unread_roles(reading, abilities, mesh, uv_sets) or (uv_sets and misfits(samplings, abilities, None)):
                    found[material] = reading, abilities
        return found

    def _read_if_unsuited(self, material: bpy.types.Material, uv_sets: tuple[tuple[str, int], ...]) -> Reading | None:
        reading = self._read(material)
        return None if reading is None or suits_every_engine(reading, dict(uv_sets)) else reading

    def materials_of(self, instance: MeshInstance, mesh: Any) -> dict[bpy.types.Material, tuple[Reading, Abilities]]:
        drawn = (instance.slots[slot].material for slot, corners in instance.surface.parts if corners == 3)
        return self.materials_to_bake(drawn, instance.source, mesh, instance.surface.uv_sets)

    def has_baked(self, obj: bpy.types.Object | None) -> bool:
        return self._meshes is not None and obj in self._meshes.done


def _archive_path(staging: Staging) -> Path:
    name = digest(os.fsencode(staging.named.as_posix().removeprefix(staging.folder.as_posix())))[:16]
    return staging.folder / HIDDEN_FOLDER / f"{name}.bakes"
