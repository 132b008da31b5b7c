"""The material of each submesh."""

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
        if submesh.material and submesh.material not in self._by_name:
            material = self._by_name[submesh.material] = bpy.data.materials.new(fitted(submesh.material))
            remember_name(material, submesh.material)
        return self._by_name.get(submesh.material)
