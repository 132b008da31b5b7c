"""The other files that an asset needs."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..files.lookup import ResourceFinder
from ..files.suffixes import IMAGE_SUFFIXES
from ..model.mesh import Mesh
from ..model.report import Report
from ..model.scene import Scene
from ..model.skeleton import Skeleton


@dataclass
class Links:
    """As the asset names them."""

    files: list[str] = field(default_factory=list)
    """Meshes and skeletons."""
    materials: list[str] = field(default_factory=list)
    textures: list[str] = field(default_factory=list)

    def extend(self, other: "Links") -> None:
        for name, own in vars(self).items():
            own[:] = dict.fromkeys([*own, *getattr(other, name)])


def links_of(asset: object) -> Links:
    if isinstance(asset, Skeleton):
        return Links([link.skeleton for link in asset.links])
    if isinstance(asset, Mesh):
        return Links(
            [*filter(None, [asset.skeleton_link, *(lod.mesh_name for lod in asset.lods)])],
            [*dict.fromkeys(submesh.material for submesh in asset.submeshes if submesh.material)],
            [name for submesh in asset.submeshes for _, name in submesh.texture_aliases],
        )
    return Links([*dict.fromkeys(e.mesh for e in asset.entities() if e.mesh)] if isinstance(asset, Scene) else [])


def rename_links(asset: object, names: Mapping[str, str]) -> None:
    """Gives the `files` of an asset's links other names."""
    if isinstance(asset, Skeleton):
        asset.links = [replace(link, skeleton=names.get(link.skeleton, link.skeleton)) for link in asset.links]
    elif isinstance(asset, Mesh):
        asset.skeleton_link = names.get(asset.skeleton_link, asset.skeleton_link)
        for lod in asset.lods:
            lod.mesh_name = lod.mesh_name and names.get(lod.mesh_name, lod.mesh_name)
    elif isinstance(asset, Scene):
        for entity in asset.entities():
            entity.mesh = names.get(entity.mesh, entity.mesh)


def find_material_files(
    links: Links, beside: Path, finder: ResourceFinder, encoding: str, report: Report
) -> list[Path]:
    """Finds scripts and textures, with the scripts that those import and the programs and samplers that they name."""
    from .materials.catalogue import catalogue_of  # Slow to load.
    from .materials.references import BUILT_IN

    catalogue = catalogue_of(finder, encoding)
    files = {name: finder.find(name, IMAGE_SUFFIXES, beside) for name in links.textures}
    scripts = []
    for name in links.materials:
        material = catalogue.find(("material", name), beside, report)
        if material is None and name not in BUILT_IN:
            report.warn("Materials were not found", name)
        for found in catalogue.with_needs(material, beside, report) if material else ():
            scripts.append(found.script)
            files |= catalogue.files_of(found, beside)
    for script in scripts:
        scripts += [imported for imported in script.imports if imported not in scripts]
    for name in (name for name, path in files.items() if path is None):
        report.warn("Textures were not found", name)
    return list(dict.fromkeys([*(script.path for script in scripts), *filter(None, files.values())]))
