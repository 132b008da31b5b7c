"""Makes the armature of a skeleton."""

import io
from functools import partial
from pathlib import Path

import bpy
import numpy as np
from mathutils import Matrix

from ....files.resource_finder import folder_of
from ....formats.ogre.codec import read_ogre_file, write_ogre
from ....formats.ogre.skeleton_limits import find_scale_rule, read_links
from ....geometry import quaternions
from ....geometry.bone_layout import lay_out
from ....geometry.bones import bind_pose
from ....geometry.keyframes import playable_clips
from ....geometry.scale_rules import depends_on_scale_rule
from ....geometry.stretching import stretched_bones
from ....geometry.vectors import diagonal
from ....model.errors import OvmeshError, about_file
from ....model.options import WriteOptions
from ....model.report import Report
from ....model.skeleton import MAX_BONES, Skeleton
from ....model.vertices import Array
from ...common import access
from ...common.arrays import matrices_of
from ...common.clip_files import CLIP_LIST_SUFFIX
from ...common.names import blender_name, distinct_blender_names, printable, store_name
from ...common.properties import settings_of
from ...common.rig import store_file
from ...common.state import edit_in
from ..run import ImportRun
from .clips import add_clips


def build_armature(skeleton: Skeleton, name: str, file_name: str, points: Array, run: ImportRun) -> bpy.types.Object:
    """Builds an armature. `points`, the vertices that it moves, give bones without children a size."""
    data = bpy.data.armatures.new(blender_name(name))
    obj = run.new_object(blender_name(name), data)
    obj.show_in_front, run.known[obj] = True, skeleton
    settings = settings_of(data)
    run.store_origin(settings, skeleton.path)
    settings.file_name, settings.imported, settings.clips_loaded = printable(file_name), True, run.options.import_clips
    if depends_on_scale_rule(skeleton):
        skeleton.scales_by_matrix = find_scale_rule(skeleton, partial(read_ogre_file, encoding=run.options.encoding))
    settings.scales_by_matrix = bool(skeleton.scales_by_matrix)
    borrowed = read_links(skeleton, run.finder, run.read_skeleton, run.report)
    clips = playable_clips(skeleton, borrowed)
    _add_bones(obj, skeleton, stretched_bones(skeleton, clips), points, run)
    if len(skeleton.bones) <= MAX_BONES:
        for link, stored in [(file_name, skeleton), *borrowed.items()]:
            entry = settings.files.add()
            entry.name = printable(link)
            store_file(entry, _encode(stored, run))
    clips = clips if run.options.import_clips else []
    lists, may_have_files = _find_clip_lists(skeleton.path, run), _may_have_clip_files(skeleton, run)
    if skeleton.path and (lists or may_have_files):
        from .clip_files import add_listed_clips, read_listed_clips  # Only Torchlight has them.

        add_listed_clips(obj, clips, read_listed_clips(obj, skeleton.path, lists, may_have_files, run), run)
    else:
        add_clips(obj, clips, None, run)
    return obj


def _may_have_clip_files(skeleton: Skeleton, run: ImportRun) -> bool:
    """Tells whether a mesh's skeleton looks like Torchlight's: of its version, and with no clip but a bind pose."""
    mesh = run.finder.named_by.get(skeleton.path) if skeleton.path else None
    if mesh is None or skeleton.version != "1.10" or skeleton.links:
        return False
    return len(skeleton.clips) <= (1 if mesh.suffix.isupper() else 0)


def _find_clip_lists(skeleton: Path | None, run: ImportRun) -> list[Path]:
    """Returns the `.ANIMATION` files beside a skeleton, and first those beside the mesh that links to it."""
    folders = dict.fromkeys(map(folder_of, (run.finder.named_by.get(skeleton, skeleton), skeleton) if skeleton else ()))
    return [path for folder in folders for path in run.finder.folders.files(folder, CLIP_LIST_SUFFIX)]


def _encode(skeleton: Skeleton, run: ImportRun) -> bytes:
    """Returns the very bytes of the skeleton's file, unless that is XML or the skeleton came from a script."""
    if skeleton.path and skeleton.version and run.skeleton_files.get(skeleton.path) is skeleton:
        with about_file(skeleton.path):
            return skeleton.path.read_bytes()
    file = io.BytesIO()
    write_ogre(file, skeleton, False, WriteOptions(name_encoding=run.options.encoding), Report())
    return file.getvalue()


def _add_bones(obj: bpy.types.Object, skeleton: Skeleton, stretched: set[int], points: Array, run: ImportRun) -> None:
    data, space = access.armature_data(obj), run.space
    with np.errstate(all="ignore"):
        bind = bind_pose(skeleton)
    if len(broken := np.flatnonzero(~(np.abs(bind.positions) < 1e30).all(axis=1))):
        raise OvmeshError("its position is not a number", place=f"bone {skeleton.bones[broken[0]].name!r}")
    rotations, lengths = lay_out(skeleton, bind, stretched, diagonal(np.vstack([bind.positions, points])))
    rests = np.tile(np.eye(4), (len(skeleton.bones), 1, 1))
    rests[:, :3, :3] = space.rotation.T @ quaternions.to_matrices(rotations)
    rests[:, :3, 3] = bind.positions @ space.rotation * space.unit_size
    names = distinct_blender_names(bone.name for bone in skeleton.bones)

    run.editing_scene.collection.objects.link(obj)
    with edit_in(run.editing_scene, obj):
        edit_bones = [data.edit_bones.new(name) for name in names]
        for edit_bone, bone, rest, length in zip(edit_bones, skeleton.bones, rests, lengths, strict=True):
            edit_bone.tail = (0, max(length * space.unit_size, 1e-4), 0)
            edit_bone.matrix = Matrix(rest.tolist())
            edit_bone.inherit_scale = "FULL" if skeleton.scales_by_matrix else "ALIGNED"
            edit_bone.parent = None if bone.parent is None else edit_bones[bone.parent]
    run.editing_scene.collection.objects.unlink(obj)

    actual = matrices_of(data.bones, "matrix_local")[[data.bones.find(name) for name in names]]
    rotations = quaternions.from_matrices(space.rotation @ actual[:, :3, :3])
    corrections = quaternions.multiply(quaternions.inverse(bind.rotations), rotations)
    for handle, (name, bone) in enumerate(zip(names, skeleton.bones, strict=True)):
        store_name(data.bones[name], bone.name)
        settings_of(data.bones[name]).handle = handle
        settings_of(data.bones[name]).correction = corrections[handle]
