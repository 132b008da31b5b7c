"""The other files that an asset needs."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from .mesh import Mesh
from .scene import Scene
from .skeleton import Skeleton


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
    return Links([*dict.fromkeys([*asset.mesh_uses(), *asset.collision_meshes()])] if isinstance(asset, Scene) else [])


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
        for collider in asset.colliders():
            collider.file = names.get(collider.file, collider.file)
