"""The scripts and textures of a mesh's materials."""

from pathlib import Path

from ...files.lookup import ResourceFinder
from ...model.mesh import Mesh
from ...model.options import ReadOptions
from ...model.report import Report
from ..materials.catalogue import catalogue_of
from ..materials.references import BUILT_IN


def material_files(mesh: Mesh, finder: ResourceFinder, options: ReadOptions, report: Report) -> list[Path]:
    """With the scripts that those import, and the programs and samplers that the materials name."""
    if mesh.path is None:
        return []
    catalogue = catalogue_of(finder, options.encoding)
    files = {name: finder.find(name, mesh.path) for part in mesh.submeshes for _, name in part.texture_aliases}
    scripts = []
    for name in dict.fromkeys(submesh.material for submesh in mesh.submeshes if submesh.material):
        material = catalogue.find(("material", name), mesh.path, report)
        report.warn("Materials were not found", name, material is None and name not in BUILT_IN)
        for found in catalogue.with_needs(material, mesh.path, report) if material else ():
            scripts.append(found.script)
            files |= catalogue.files_of(found, mesh.path)
    for script in scripts:
        scripts += [imported for imported in script.imports if imported not in scripts]
    for name, path in files.items():
        report.warn("Textures were not found", name, path is None)
    return list(dict.fromkeys([*(script.path for script in scripts), *filter(None, files.values())]))
