"""The material of each submesh."""

from pathlib import Path

import bpy

from ...formats.resources import ResourceFinder
from ...model.mesh import Mesh, Submesh
from ...model.options import ImportOptions
from ...model.report import Report
from ..names import fitted, name_in_file, remember_name


class MaterialImporter:
    def __init__(self, options: ImportOptions, finder: ResourceFinder, report: Report) -> None:
        self._by_name = {name_in_file(material): material for material in bpy.data.materials}

    def material_of(self, submesh: Submesh, mesh: Mesh) -> bpy.types.Material | None:
        return self.material_named(submesh.material, mesh.path)

    def material_named(self, name: str, beside: Path | None) -> bpy.types.Material | None:
        """`beside` is the file that names it."""
        if name and name not in self._by_name:
            material = self._by_name[name] = bpy.data.materials.new(fitted(name))
            remember_name(material, name)
        return self._by_name.get(name)
