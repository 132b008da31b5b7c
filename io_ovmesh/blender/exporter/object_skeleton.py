"""Writes the skeleton of a mesh that has no armature, whose bones stand for its moving objects."""

from collections.abc import Collection
from pathlib import Path

from ...formats.ogre.output_folder import OutputFolder, link_name
from ...model.report import Report
from .animation.skeleton import FileSkeleton
from .assembly import MeshExport
from .rig_files import skeleton_options


def stage_object_skeleton(
    model: MeshExport, bones: FileSkeleton, folder: OutputFolder, objects: Collection[str], report: Report
) -> str:
    """Stages the skeleton, and returns its link. A file that another model uses stays as it is."""
    options, link = skeleton_options(model), model.skeleton_link

    def may_replace(there: Path) -> bool:
        is_ours = folder.staging.is_from_source(there, objects)
        return (is_ours or folder.belongs_to_replaced(there)) and not folder.other_users(there)

    content = folder.encode(bones.skeleton, options, link, report)
    return link_name(folder.place(link, content, may_replace, objects=objects))
