"""Finds and checks the skeleton that a mesh links to where the export writes none."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from ...files.suffixes import SKELETON_SUFFIXES
from ...formats.ogre.output_folder import OutputFolder, link_name
from ...geometry.bones import SAME_PLACE, bind_pose
from ...model.errors import OvmeshError
from ...model.mesh import Mesh
from ...model.skeleton import MAX_BONES, Skeleton
from ..common import access
from ..common.foreign_rigs import is_foreign, skeletons_named_after
from ..common.properties import settings_of
from ..common.rig import Rig
from .assembly import MeshExport

AFTER_DEFAULT_NAME = "Armature.skeleton"
"""Blender gave this name, so it says nothing of the game's file."""


def link_to_existing_skeleton(model: MeshExport, meshes: Sequence[Mesh], folder: OutputFolder) -> None:
    """Gives meshes whose armature names no file the skeleton that it stands for, and refuses one that lacks bones."""
    rig = model.skeleton.rig if model.skeleton else None
    used = {int(bone) for mesh in meshes for g in mesh.geometries().values() for bone in np.unique(g.weights.bones)}
    # A handle beyond the armature came with the mesh.
    handles = sorted(handle for handle in used if handle < (len(rig.bones) if rig else MAX_BONES))
    if rig and not model.is_link_given:
        link = _find_link(rig, meshes[0].skeleton_link, handles, folder)
        for mesh in (mesh for mesh in meshes if mesh.skeleton_link):
            mesh.skeleton_link = link
    link = meshes[0].skeleton_link
    there = next(folder.candidates(link))[1]
    is_made_here = rig and not settings_of(access.armature_data(rig.object)).imported
    if there is None or not isinstance(skeleton := folder.read(there), Skeleton):
        kind = "The linked skeleton is not near the mesh, so it was not checked; the game must have one of this name"
        folder.report.warn(kind, link, bool(is_made_here))
    elif missing := [handle for handle in handles if handle >= len(skeleton.bones)]:
        raise OvmeshError(
            f"this skeleton has {len(skeleton.bones)} bones, and the mesh that is to link to it needs bone "
            f"{missing[0]}; export the mesh with its armature and Skeleton on Write, or into another folder",
            there,
        )
    elif rig and is_made_here:
        for name in _find_misplaced(rig, skeleton, handles):
            kind = "The linked skeleton has these bones elsewhere; import it, and bind the mesh to that armature"
            folder.report.warn(kind, f"{name} in {there.name}")


def _find_misplaced(rig: Rig, skeleton: Skeleton, handles: Sequence[int]) -> list[str]:
    """Returns the names of the bones whose handles a skeleton lacks, or has in another place."""
    theirs, near = bind_pose(skeleton).positions, SAME_PLACE * rig.size
    return [
        rig.skeleton.bones[handle].name
        for handle in handles
        if handle >= len(theirs) or np.abs(theirs[handle] - rig.bind.positions[handle]).max() > near
    ]


def _find_link(rig: Rig, after_mesh: str, handles: Sequence[int], folder: OutputFolder) -> str:
    """Returns the name of the skeleton that an armature was imported from by another add-on, or was exported as.

    Only a name that such an import gave is taken without its file, which the game then has.
    """

    def fits(path: Path) -> bool:
        skeleton = folder.read(path)
        return (
            isinstance(skeleton, Skeleton)
            and not _find_misplaced(rig, skeleton, handles)
            and all(skeleton.bones[handle].name == rig.skeleton.bones[handle].name for handle in handles)
        )

    def find_beside() -> Iterator[Path]:
        # Files of one clip have the same bones, but no mesh links to them.
        beside = list(filter(fits, folder.finder.folders.files(folder.path, SKELETON_SUFFIXES)))
        yield from beside if len(beside) == 1 else filter(folder.users_of, beside)

    after_rig, was_imported = skeletons_named_after(rig.object), is_foreign(access.armature_data(rig.object))
    links = after_rig if was_imported else [after_mesh, *after_rig]
    named = [there for link in links if (there := next(folder.candidates(link))[1])]
    if found := next(chain(filter(fits, named), named if was_imported else (), find_beside(), named), None):
        return link_name(found)
    if was_imported and (given := [link for link in after_rig if link != AFTER_DEFAULT_NAME]):
        return given[0]
    raise OvmeshError(
        f"Link Only needs a skeleton that exists, and none here has the bones of {rig.object.name!r}. "
        "Set Skeleton to Write, or type the name of the game's skeleton under Armature Properties > Ogre"
    )
