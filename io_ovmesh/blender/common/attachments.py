"""Shows a model on a bone as Ogre's `Entity::attachObjectToBone` does, while it stays a model of its own."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

import bpy
import numpy as np
from mathutils import Matrix

from ...geometry.axes import Space
from ...geometry.placement import compose, is_flat
from ...model.choices import Split
from ...model.errors import OvmeshError
from ...model.vertices import Array
from . import access
from .properties import data_settings_of, settings_of
from .rig import Rig, assign_handles, known_skeleton
from .selection import ATTACHMENT, armature_of, attached_model_of, attachment_of, carriers_of, empties_on_bones
from .state import override_attributes

CHANNELS = ("location", "rotation_euler", "rotation_quaternion", "rotation_axis_angle", "scale")


def _space_of(obj: bpy.types.Object) -> Space:
    settings = data_settings_of(obj) if obj.type in ("MESH", "ARMATURE") else None
    return Space(settings.axes, settings.unit_size) if settings else Space()


def _frame_on_bone(armature: bpy.types.Object, name: str) -> Array:
    """Returns the matrix from the file's space of an attached mesh to the space of a Blender bone."""
    data, placement = access.armature_data(armature), _space_of(armature).to_file
    if not settings_of(data).imported:
        # Export applies this rig's scale, whereas an imported one is scaled as by its node, with what it holds.
        placement = placement @ np.array(armature.matrix_world, np.float64)
    if is_flat(placement):
        raise OvmeshError(f"{armature.name!r} has a scale of 0")
    known = known_skeleton(data)
    rig = Rig(armature, assign_handles(data, {name}, known), placement, known)
    handle = rig.handles[name]
    bind = compose(rig.bind.take([handle]))[0]
    return np.asarray(np.linalg.inv(placement @ rig.rest_matrices[handle]) @ bind)


def _frame_on_empty(armature: bpy.types.Object, empty: bpy.types.Object) -> Array:
    """Returns the matrix from the file's space of an attached mesh to an Empty's. Its bone has no scale."""
    scale = np.array(empty.matrix_world.to_scale())
    if not scale.all():
        raise OvmeshError(f"{empty.name!r} has a scale of 0")
    return np.asarray(np.diag([*(1 / scale), 1]) @ np.linalg.inv(_space_of(armature).to_file))


def attach_to_bone(obj: bpy.types.Object, armature: bpy.types.Object, name: str) -> None:
    """Attaches a mesh, or the armature of a skinned one, to a bone or to an Empty that goes out as a bone."""
    if name in access.armature_data(armature).bones:
        target, bone, frame = armature, name, _frame_on_bone(armature, name)
    elif empty := next((empty for empty in empties_on_bones(armature) if empty.name == name), None):
        target, bone, frame = empty, "", _frame_on_empty(armature, empty)
    else:
        raise OvmeshError(f"{armature.name!r} has no bone {name!r}")
    if obj in (target, *carriers_of(target)):
        raise OvmeshError(f"{obj.name!r} cannot hang on a bone that it moves itself; choose another rig")
    if (constraint := attachment_of(obj)) is None:
        constraint = obj.constraints.new("CHILD_OF")
        constraint.name = ATTACHMENT
        # Export writes a model about its own origin, so that is what the engine puts on the bone.
        obj.parent, obj.location = None, (0, 0, 0)
    constraint.target, constraint.subtarget = target, bone
    constraint.inverse_matrix = Matrix((frame @ _space_of(obj).to_file).tolist())
    constraint.set_inverse_pending = False


@contextmanager
def detach_for_export(objects: Sequence[bpy.types.Object], split: Split | None = None) -> Iterator[None]:
    """Takes attached models off their bones for the block, unless they go into one file with the rig that has them.

    Without `split`, the file is a scene, in which they stay where they are shown.
    """

    def shares_file(model: bpy.types.Object) -> bool:
        rig = armature_of(attachment_of(model).target)
        holders = (obj for obj in objects if armature_of(obj) == rig and attached_model_of(obj) is None)
        if split is None:
            return any(holders)
        if split == Split.COLLECTION:
            return any(obj.type != "ARMATURE" and obj.users_collection[0] in model.users_collection for obj in holders)
        return split == Split.NONE and any(obj.type != "ARMATURE" for obj in holders)

    may_hang = (obj for obj in objects if obj.constraints or obj.parent or obj.modifiers)
    models = dict.fromkeys(filter(None, map(attached_model_of, may_hang)))
    with ExitStack() as stack:
        if alone := [model for model in models if attachment_of(model).target and not shares_file(model)]:
            stack.callback(access.view_layer().update)
            for model in alone:
                stack.enter_context(override_attributes(attachment_of(model), target=None))
                if split is None:
                    for name in CHANNELS:
                        stack.callback(setattr, model, name, getattr(model, name)[:])
                    model.matrix_world = model.matrix_world.copy()
            access.view_layer().update()
        yield
