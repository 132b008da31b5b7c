"""Puts imported meshes straight onto a bone."""

from ....model.errors import OvmeshError
from ...common import access
from ...common.attachments import attach_to_bone
from ..run import ImportRun


def attach_imported(run: ImportRun) -> None:
    """Attaches each model that the import made to the active bone of the selected armature."""
    armature = run.selected_armature
    bone = access.armature_data(armature).bones.active if armature else None
    if armature is None or bone is None:
        raise OvmeshError("On Active Bone needs a selected armature with an active bone; click one in Pose Mode")
    for obj in (obj for obj in run.made if obj.parent is None and obj.type in ("MESH", "ARMATURE")):
        attach_to_bone(obj, armature, bone.name)
