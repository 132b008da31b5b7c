"""Writes the skeleton of a mesh that has no armature, whose bones stand for its moving objects."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from ...files.staging import Status
from ...formats.ogre.output_folder import OutputFolder, link_name
from ...model.options import VERSIONS
from ...model.report import Report
from .animation.skeleton import FileSkeleton
from .builder import MeshExport


def stage_object_skeleton(
    model: MeshExport, bones: FileSkeleton, folder: OutputFolder, objects: Collection[str], report: Report
) -> str:
    """Stages the skeleton, and returns its link. A file that another model uses stays as it is."""
    options, link = model.options, model.skeleton_link
    if model.mesh and model.mesh.version in VERSIONS and not options.resolved.version:
        options = replace(options, version=model.mesh.version)

    def may_replace(there: Path) -> bool:
        is_ours = folder.staging.status(there, objects) in (Status.OURS, Status.EDITED)
        return (is_ours or folder.belongs_to_replaced(there)) and not folder.other_users(there)

    content = folder.encode(bones.skeleton, options, link, report)
    return link_name(folder.place(link, content, may_replace, objects=objects))
