"""Vertex groups and bone parents as weights by bone handle."""

import re
from collections.abc import Sequence

import numpy as np

from ....geometry.rows import take
from ....geometry.vertex_layout import warn_of_dropped_weights
from ....geometry.weights import Skin, influence_counts, to_skin
from ....model.errors import OvmeshError
from ....model.report import Report
from ....model.vertices import Weights
from ...common.mesh_metadata import HANDLE_GROUP
from ...common.rig import Rig
from ...common.selection import armature_modifiers, deforming_armature, parent_bone_of
from ..mesh.evaluation import MeshInstance
from ..mesh.merging import MergedVertices
from .skeleton import ExportedSkeleton

FOLLOWING_MODIFIERS = ("HOOK", "SURFACE_DEFORM", "MESH_DEFORM", "CLOTH", "SOFT_BODY", "CORRECTIVE_SMOOTH")
COPYING_MODIFIERS = ("MIRROR", "ARRAY")
HANDLE_IN_NAME = re.compile(HANDLE_GROUP.format(r"(\d{1,4})"))


def build_skins(instances: Sequence[MeshInstance], rig: Rig | None, limit: int, report: Report) -> list[Skin] | None:
    """A row for each GPU vertex of each piece; None if no vertex has a weight."""
    skins = [_build_skin(instance, rig, limit, report) for instance in instances]
    return skins if rig or any(skin.weights.any() for skin in skins) else None


def _handle_of(group: str, instance: MeshInstance, rig: Rig | None) -> int:
    if rig and group in rig.handles:
        bone = rig.bones[rig.handles[group]]
        return rig.handles[group] if bone and bone.use_deform and deforming_armature(instance.owner) else -1
    return int(match[1]) if (match := HANDLE_IN_NAME.fullmatch(group)) else -1


def _build_skin(instance: MeshInstance, rig: Rig | None, limit: int, report: Report) -> Skin:
    count, groups = instance.surface.blender_vertex_count, instance.group_weights
    handles = np.array([*(_handle_of(name, instance, rig) for name in instance.group_names), -1])
    bones = handles[np.minimum(groups.bones, len(handles) - 1)]
    weights = Weights(groups.vertices[bones >= 0], bones[bones >= 0], groups.values[bones >= 0])
    warn_of_dropped_weights(influence_counts(weights, count), limit, instance.name, report)
    skin = to_skin(weights, count, limit)
    if rig and (carrier := parent_bone_of(instance.owner)) in rig.handles:
        carried = skin.weights[:, 0] == 0
        skin.bones[carried, 0], skin.weights[carried, 0] = rig.handles[carrier], 1
    if rig:
        _warn_of_other_deformation(instance, rig, report)
    return Skin(*(take(table, instance.surface.vertices) for table in skin))


def _warn_of_other_deformation(instance: MeshInstance, rig: Rig, report: Report) -> None:
    kind = "The engine only blends bones by their weights, and will not show"
    modifiers = armature_modifiers(instance.owner)
    report.warn(kind, f"the second Armature modifier of {instance.name}", len(modifiers) > 1)
    for modifier in modifiers[:1]:
        report.warn(kind, f"Preserve Volume on {instance.name}", modifier.use_deform_preserve_volume)
        report.warn(kind, f"bone envelopes on {instance.name}", modifier.use_bone_envelopes)
        report.warn(kind, f"the Armature modifier's vertex group on {instance.name}", bool(modifier.vertex_group))
    stack = [modifier for modifier in instance.owner.modifiers if modifier.show_viewport]
    after = stack[stack.index(modifiers[0]) :] if modifiers and modifiers[0] in stack else []
    for modifier in stack:
        follows = modifier.type in FOLLOWING_MODIFIERS or (modifier.type in COPYING_MODIFIERS and modifier in after)
        report.warn(kind, f"how {modifier.name} moves {instance.name} with the pose", follows)
    animation = instance.owner.animation_data
    report.warn(kind, f"the object animation of {instance.name}", bool(animation and animation.action))
    report.warn(kind, f"how {instance.name} follows a vertex", instance.owner.parent_type.startswith("VERTEX"))
    for bone in rig.bones:
        if bone and bone.bbone_segments > 1 and bone.name in instance.group_names:
            report.warn(kind, f"the bend of {bone.name}")


def pin_unweighted(
    merged: MergedVertices, exported: ExportedSkeleton | None, writes_skeleton: bool, report: Report
) -> None:
    """Ogre has an unweighted vertex follow some bone, so those are bound to one that never moves."""
    skin = merged.skin
    if skin is None:
        return
    unweighted = np.zeros(len(merged), bool)
    for group in merged.groups:
        rows = np.concatenate([part.ravel() for level in group.levels for part in level])
        came_unweighted = group.slot.metadata.declaration and not group.slot.metadata.weighted
        linked = any(instance.metadata.skeleton_link for instance, _ in group.members)
        if not (came_unweighted and linked) or skin.weights[rows].any():
            unweighted[rows] = skin.weights[rows, 0] == 0
    if not unweighted.any():
        return
    bone = exported.find_still_bone(may_add=writes_skeleton) if exported else None
    if bone is None:
        report.warn(
            "Unweighted vertices will follow a bone: the skeleton is left as it is, and has none that is known to stay "
            "still. Give them weights",
            count=unweighted.sum(),
        )
        bone = skin.bones[skin.weights > 0].min() if skin.weights.any() else 0
    elif exported:
        name = exported.skeleton.bones[bone].name
        report.inform("Unweighted vertices were bound to a bone that no clip moves", name, unweighted.sum())
    skin.bones[unweighted, 0], skin.weights[unweighted, 0] = bone, 1


def check_against_stock(skin: Skin, rig: Rig, report: Report) -> None:
    """For a mesh that is to run on a skeleton file that is not written."""
    if not rig.known.bones:
        return
    for handle in np.unique(skin.bones[skin.weights > 0]).tolist():
        if handle < len(rig.bones) and rig.known_handles[handle] != handle:
            name = rig.skeleton.bones[handle].name
            raise OvmeshError(
                f"the bone {name!r} has weights but is not in the stock skeleton; move them, or write the skeleton"
            )
    for bone in rig.moved_bones:
        report.warn("The skeleton is only linked, so the engine will not see these bones' new rest pose", bone.name)
