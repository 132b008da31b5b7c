"""Loads a model with Blender's own importers, and flattens it as Overload does: one mesh, slots in Assimp's order."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ....model.errors import OvmeshError
from ...common import access, arrays, compat
from ...common.actions import ActionBuilder
from ...common.external_files import follow_images, follow_side_files
from ...common.fbx_files import fbx_module
from ...common.names import NUMBER_AT_END, blender_name
from ...common.properties import settings_of
from ...common.state import frames_per_second, remove_all
from ..run import ImportRun

NEW_MATERIAL = re.compile(r"^\s*newmtl\s+(.+?)\s*$", re.MULTILINE)
LAYER_NAME = re.compile(r"\|(Base ?Layer|Layer ?\d*)$")


@contextmanager
def _keep_frame_rate() -> Iterator[None]:
    render = access.scene().render
    before = render.fps, render.fps_base
    try:
        yield
    finally:
        render.fps, render.fps_base = before


def load_model(path: Path, assets: Path, run: ImportRun, unused: set[bpy.types.ID]) -> bpy.types.Object:
    """Imports a model, which may refer to `assets`, and returns its mesh's object, which is in no collection.

    What is to be removed goes into `unused`, since each removal passes over all of Blender's data.
    """
    libraries, known_images = follow_side_files(path, run.finder, assets / path.name), bpy.data.images[:]
    known_objects, known_actions = set(access.scene().objects), bpy.data.actions[:]
    with _keep_frame_rate(), redirect_stdout(io.StringIO()):
        _import(path)
        file_rate = frames_per_second()
    follow_images(_added(bpy.data.images, known_images), assets / path.name, run.finder)
    objects = sorted(set(access.scene().objects) - known_objects, key=lambda obj: obj.session_uid)
    actions = _added(bpy.data.actions, known_actions)
    meshes = [obj for obj in objects if obj.type == "MESH" and len(access.mesh_of(obj).polygons)]
    if not meshes:
        remove_all([*objects, *actions])
        raise OvmeshError("it holds no faces")
    rigs = list(dict.fromkeys(rig for obj in meshes if (rig := obj.find_armature())))
    run.report.warn("Only the first armature was imported from these models", path.name, len(rigs) > 1)
    for obj in objects:
        obj.animation_data_clear()
    for bone in (bone for rig in rigs for bone in access.pose_of(rig).bones):
        bone.matrix_basis = Matrix()
    access.view_layer().update()
    order = _material_order(path, libraries, meshes)
    for material in filter(None, order):
        # The plain name is left for the material that an actor binds.
        material.name = blender_name(f"{path.stem}:{material.name}")
    leftovers = {block for obj in objects for block in (obj, obj.data) if block}
    rig_matrix = rigs[0].matrix_world.copy() if rigs else Matrix()
    shown = _join(meshes, order, leftovers)
    kept = [shown, *rigs[:1]]
    if rigs:
        _bind_rig(rigs[0], rig_matrix, shown, actions, file_rate, run)
    for block in (*(leftovers - {*kept, *(obj.data for obj in kept)}), *actions):
        block.name = f"~{block.session_uid}"  # Its name is free for what stays.
        unused.add(block)
    for obj in set(access.scene().objects) - known_objects:
        for collection in obj.users_collection:
            collection.objects.unlink(obj)
    for obj in kept:
        obj.name = obj.data.name = blender_name(path.stem)  # type: ignore[union-attr]
    return shown


def _added(blocks: Any, known: list[Any]) -> list[Any]:
    """Returns the datablocks of a kind that were made since `known` was listed, in that order."""
    return (
        sorted(set(blocks).difference(known), key=lambda block: block.session_uid) if len(blocks) > len(known) else []
    )


def _import(path: Path) -> None:
    messages: list[str] = []
    result: Any
    try:
        if path.suffix.lower() == ".obj":
            result = bpy.ops.wm.obj_import(filepath=str(path))
        elif path.suffix.lower() == ".fbx":
            listener = SimpleNamespace(report=lambda _levels, message: messages.append(message))
            result = fbx_module("import_fbx").load(
                listener, bpy.context, str(path), anim_offset=0, use_custom_props=False
            )
        else:
            raise OvmeshError("Overload loads only FBX and OBJ models")
    except (RuntimeError, AssertionError, LookupError, ValueError, TypeError, AttributeError) as error:
        raise OvmeshError(f"Blender cannot import it: {error!r}") from error
    if "FINISHED" not in result:
        cause = " ".join(messages).splitlines()[0] if messages else "it gave up"
        raise OvmeshError(f"Blender cannot import it: {cause}")


def _materials(obj: bpy.types.Object) -> list[bpy.types.Material | None]:
    return [slot.material for slot in obj.material_slots] or [None]


def _material_order(
    path: Path, libraries: list[Path], meshes: list[bpy.types.Object]
) -> list[bpy.types.Material | None]:
    """Orders materials as Overload does. FBX: by first use. OBJ: a default, then all of the MTL files'."""
    used: dict[bpy.types.Material | None, None] = {}
    for obj in meshes:
        materials = _materials(obj)
        numbers = arrays.face_slots_of(access.mesh_of(obj), len(access.mesh_of(obj).materials))
        used |= dict.fromkeys(materials[n] for n in numbers[np.sort(np.unique(numbers, return_index=True)[1])])
    if path.suffix.lower() != ".obj":
        return list(used)
    names = [n for file in libraries for n in NEW_MATERIAL.findall(file.read_text(errors="replace"))]
    by_name = {NUMBER_AT_END.sub("", m.name): m for m in used if m} | {m.name: m for m in used if m and m.name in names}
    listed = [None, *(by_name.get(name) for name in dict.fromkeys(names))]
    return [*listed, *(material for material in used if material not in listed)]


def _join(
    meshes: list[bpy.types.Object], order: list[bpy.types.Material | None], leftovers: set[Any]
) -> bpy.types.Object:
    for obj, matrix in [(obj, obj.matrix_world.copy()) for obj in meshes]:
        places = np.array([order.index(material) if material in order else 0 for material in _materials(obj)])
        mesh = obj.data = access.mesh_of(obj).copy()
        leftovers.add(mesh)
        mesh.transform(matrix, shape_keys=True)
        # Joining would merge equal materials and move the slots, so the order travels apart from them.
        arrays.write_attribute(
            mesh, "ovmesh_slot", "INT", "FACE", places[arrays.face_slots_of(mesh, len(mesh.materials))]
        )
        if mesh.uv_layers:
            mesh.uv_layers[0].name = "UVMap"
        obj.parent, obj.matrix_basis = None, Matrix()
    first = meshes[0]
    if len(meshes) > 1:
        access.view_layer().update()
        leftovers.difference_update(meshes[1:])
        with bpy.context.temp_override(active_object=first, object=first, selected_editable_objects=meshes):
            bpy.ops.object.join()
    mesh = access.mesh_of(first)
    slots: Any = arrays.read_attribute(mesh, "ovmesh_slot")
    mesh.attributes.remove(mesh.attributes["ovmesh_slot"])
    mesh.materials.clear()
    for material in order:
        mesh.materials.append(material)
    arrays.write_attribute(mesh, "material_index", "INT", "FACE", slots)
    first.modifiers.clear()
    return first


def _bind_rig(
    rig: bpy.types.Object,
    matrix: Matrix,
    shown: bpy.types.Object,
    actions: list[bpy.types.Action],
    file_rate: float,
    run: ImportRun,
) -> None:
    """Applies the armature's transform, and gives it its clips at the scene's frame rate."""
    data = access.armature_data(rig)
    data.transform(matrix)
    rig.parent, rig.matrix_basis = None, Matrix()
    shown.parent, shown.parent_type, shown.matrix_parent_inverse = rig, "OBJECT", Matrix()
    modifier: Any = shown.modifiers.new("Armature", "ARMATURE")
    modifier.object = rig
    run.store_origin(settings_of(data))
    for action in actions:
        keys: dict[str, list[np.ndarray]] = {}
        for curve in (curve for slot in compat.slots_for(action, rig) for curve in compat.curves_of(action, slot)):
            keys.setdefault(curve.data_path, []).append(arrays.read(curve.keyframe_points, "co", width=2))
        of_bones = {path: tables for path, tables in keys.items() if path.startswith("pose.bones")}
        name = LAYER_NAME.sub("", action.name.removeprefix(f"{rig.name}|"))
        moves = any(np.ptp(table[:, 1]) > 1e-4 for path in keys.keys() - of_bones.keys() for table in keys[path])
        run.report.warn("Only the animation of bones was imported from these models", name, moves)
        if of_bones:
            end = max(float(tables[0][-1, 0]) for tables in of_bones.values())
            builder = ActionBuilder(name, end / file_rate, rig, settings_of(data).identity)
            for path, tables in of_bones.items():
                values = np.column_stack([np.interp(tables[0][:, 0], *table.T) for table in tables])
                scale = matrix.median_scale if path.endswith("location") else 1
                builder.add(path, tables[0][:, 0] / file_rate, values * scale)
            builder.stash()
