"""Imports a mesh with its rig and levels of detail, or a skeleton alone."""

from pathlib import Path

import bpy
import numpy as np

from ...files.names import fold, last_part
from ...files.suffixes import stem_of
from ...formats.assets import read_as
from ...geometry.bounds import all_positions
from ...geometry.keyframes import without_base_keys
from ...geometry.primitives import primitives
from ...model.budgets import MAX_UNSTORED_INDICES, require_within
from ...model.choices import Binding
from ...model.engines import is_next_version
from ...model.errors import OvmeshError
from ...model.mesh import Mesh
from ...model.skeleton import Skeleton
from ..common import access
from ..common.names import LONGEST_NAME_BYTES, blender_name, printable
from ..common.progress import part_if_large
from ..common.properties import settings_of
from .animation.armature import build_armature
from .animation.clips import add_clips, rig_of
from .mesh.builder import MeshBuilder
from .run import ImportRun

MAX_SLOTS = 20_000
WITHOUT_LEVELS = "Turn off Levels of Detail to import the rest"


def import_mesh(mesh: Mesh, name: str, run: ImportRun) -> bpy.types.Object:
    """Imports a mesh, and returns its object, which is the child of its armature if it has one."""
    require_within(MAX_SLOTS, len(mesh.submeshes), "submeshes")
    with part_if_large(sum(len(submesh.indices) for submesh in mesh.submeshes), 0.4 if mesh.skeleton_link else 0.1):
        armature = _find_or_import_armature(mesh, run)
    names = {handle: bone for bone, handle in rig_of(armature, run).handles.items()} if armature else {}
    if armature:
        counts = (np.bincount(geometry.weights.bones) for geometry in mesh.geometries().values())
        used = {handle for uses in counts for handle in np.flatnonzero(uses).tolist()}
        kind = "Weights of bones that the skeleton lacks are kept in groups named handle_N"
        run.report.warn(kind, name, len(used - names.keys()))
    builder = MeshBuilder(mesh, names, run)
    obj = builder.build(name)
    levels = _import_lods(builder, obj, run) if run.options.import_lods else []
    if armature:
        obj.parent = armature
        for skinned in (obj, *levels):
            modifier = skinned.modifiers.new("Armature", "ARMATURE") if skinned.type == "MESH" else None
            if isinstance(modifier, bpy.types.ArmatureModifier):
                modifier.object = armature
    return obj


def _import_lods(builder: MeshBuilder, base: bpy.types.Object, run: ImportRun) -> list[bpy.types.Object]:
    levels: list[bpy.types.Object] = []
    slots = len(builder.mesh.submeshes) * sum(lod.mesh_name is None for lod in builder.mesh.lods)
    require_within(MAX_SLOTS, slots, "submeshes in levels of detail", WITHOUT_LEVELS)
    manual: dict[Path, MeshBuilder] = {}
    repeated = 0
    for number, lod in enumerate(builder.mesh.lods, 1):
        name = f"{blender_name(base.name, LONGEST_NAME_BYTES - 14)}_LOD_{number}"
        if lod.mesh_name is None:
            level = builder.build(name, lod)
        elif path := builder.path and run.finder.find_ogre_file(lod.mesh_name, builder.path):
            if path in manual:
                repeated += manual[path].table.count + sum(
                    primitives(manual[path].mesh, s).size for s in manual[path].mesh.submeshes
                )
                require_within(
                    MAX_UNSTORED_INDICES, repeated, "vertices and indices in repeated levels", WITHOUT_LEVELS
                )
            else:
                manual[path] = MeshBuilder(read_as(Mesh, path, run.options, run.report), builder.group_names, run)
            slots += len(manual[path].mesh.submeshes)
            require_within(MAX_SLOTS, slots, "submeshes in levels of detail", WITHOUT_LEVELS)
            level = manual[path].build(name)
        else:
            run.report.warn("Meshes of manual levels of detail were not found; their names are kept", lod.mesh_name)
            level = run.new_object(name, None)
        settings_of(level).lod_value, settings_of(level).lod_file = lod.value, printable(lod.mesh_name or "")
        level.parent, level.hide_render = base, True
        levels.append(level)
    run.hidden.update(levels)
    return levels


def _find_or_import_armature(mesh: Mesh, run: ImportRun) -> bpy.types.Object | None:
    choice, selected = run.options.armature, run.selected_armature
    file_name = last_part(mesh.skeleton_link)
    if choice == Binding.NONE or not mesh.skeleton_link:
        return None
    if choice == Binding.SELECTED:
        if selected is None:
            raise OvmeshError("no armature is selected for the mesh to be bound to")
        return selected
    source = mesh.path and run.finder.find_ogre_file(mesh.skeleton_link, mesh.path)
    if choice == Binding.AUTO and selected and _came_from(selected, file_name, source, run):
        return selected
    if source is None:
        run.report.warn("Skeletons were not found; weights and link are kept for export", mesh.skeleton_link)
        return None
    if source not in run.armatures:
        skeleton = run.read_skeleton(source)
        skeleton.scales_by_matrix = is_next_version(mesh.version)
        run.armatures[source] = build_armature(
            skeleton, f"{_rig_name(source)}_rig", file_name, all_positions(mesh), run
        )
    return run.armatures[source]


def _rig_name(path: Path) -> str:
    """Returns `spine` for `spine.mesh.skeleton`."""
    return stem_of(path).removesuffix(".mesh")


def _came_from(armature: bpy.types.Object, file_name: str, source: Path | None, run: ImportRun) -> bool:
    """Tells whether an armature is of this skeleton. Two may have one name, so the bones must agree too."""
    settings = settings_of(access.armature_data(armature))
    if fold(settings.file_name) != fold(printable(file_name)):
        return False
    if settings.axes != run.space.axes or not np.isclose(settings.unit_size, run.space.unit_size):
        return False
    if source is None:
        return True
    ours, theirs = rig_of(armature, run).known.bones, run.read_skeleton(source).bones
    return len(ours) == len(theirs) and all(
        one.name == other.name
        and np.allclose(one.position, other.position)
        and np.allclose(one.rotation, other.rotation)
        for one, other in zip(ours, theirs, strict=True)
    )


def import_skeleton(skeleton: Skeleton, name: str, run: ImportRun) -> bpy.types.Object:
    """Makes a new armature, or adds the skeleton's clips to the selected one."""
    path = skeleton.path
    if path in run.armatures:
        return run.armatures[path]
    candidates = [*filter(None, [run.selected_armature]), *run.armatures.values()]
    if run.options.armature == Binding.SELECTED and not run.selected_armature:
        raise OvmeshError("no armature is selected for the clips to be added to")
    for armature in candidates if run.options.armature in (Binding.AUTO, Binding.SELECTED) else ():
        if armature not in run.bone_names:
            run.bone_names[armature] = {bone.name for bone in rig_of(armature, run).skeleton.bones}
        fits = 2 * sum(bone.name in run.bone_names[armature] for bone in skeleton.bones) > len(skeleton.bones)
        if run.options.armature == Binding.SELECTED or (fits and skeleton.clips):
            add_clips(armature, without_base_keys(skeleton.clips), skeleton, run)
            return armature
    file_name = path.name.removesuffix(".xml") if path else f"{name}.skeleton"
    run.armatures[path] = build_armature(skeleton, name, file_name, np.empty((0, 3)), run)
    return run.armatures[path]
