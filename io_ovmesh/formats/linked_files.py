"""The other files that an asset needs."""

from pathlib import Path

from ..files.lookup import ResourceFinder
from ..model.mesh import Mesh
from ..model.options import ReadOptions
from ..model.report import Report
from ..model.scene import Scene
from ..model.skeleton import Skeleton
from .files import Asset
from .ogre.material_files import material_files


def linked_files(
    asset: Asset, with_materials: bool, finder: ResourceFinder, options: ReadOptions, report: Report
) -> list[Path]:
    if asset.path is None:
        return []
    if isinstance(asset, Skeleton):
        references = [link.skeleton for link in asset.links]
    elif isinstance(asset, Mesh):
        references = [*filter(None, [asset.skeleton_link, *(lod.mesh_name for lod in asset.lods)])]
    else:
        references = [entity.mesh for entity in asset.entities() if entity.mesh] if isinstance(asset, Scene) else []
    found = {reference: finder.find_ogre_file(reference, asset.path) for reference in references}
    for reference, path in found.items():
        report.warn("Linked files were not found", reference, path is None)
    materials = material_files(asset, finder, options, report) if with_materials and isinstance(asset, Mesh) else []
    return [*filter(None, found.values()), *materials]
