"""Writes a model in the format that Overload loads. No other module of the export knows that it is FBX."""

import io
import tempfile
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ....geometry.engine import COLUMNS
from ....geometry.weights import Skin
from ....model.report import Report
from ....model.vertices import FIRST_UV, POSITION
from ...common import access, arrays
from ...common.arrays import checksum
from ...common.fbx_files import fbx_module, patch_fbx
from ...common.temp_scene import TempScene, temp_scene
from ...common.vertex_groups import add_weighted_vertices
from .baked_armature import bake_armature
from .clips import SampledRig, samples_per_second
from .geometry import ModelGeometry

SUFFIX = ".fbx"
# Raising it has every model written anew.
REVISION = 2
# The flags under which Assimp hands the file's vertices over as they are.
META = {
    "GLOBAL_SCALE": "true",
    "FLIP_UVS": "false",
    "FLIP_WINDING_ORDER": "false",
    "MAKE_LEFT_HANDED": "false",
    "DROP_NORMALS": "false",
    "FORCE_GEN_NORMALS": "false",
    # It takes a mesh's tangents for invalid where all are equal, as along a cylinder.
    "FIND_INVALID_DATA": "false",
    # It would change the materials' indices.
    "REMOVE_REDUNDANT_MATERIALS": "false",
}
# Assimp would reorder the triangles, and blended ones are drawn over each other in their order.
BLENDED_META = {"IMPROVE_CACHE_LOCALITY": "false"}
SKINNED_META = {"PRE_TRANSFORM_VERTICES": "false", "DEBONE": "false"}


def signature(geometry: ModelGeometry, material_names: Sequence[str], skeleton: SampledRig | None) -> str:
    """Returns a digest of all that goes into a file, whose own bytes differ each time."""
    tables = [geometry.vertices, geometry.triangles, geometry.material_indices, *(geometry.skin or ())]
    words: list[object] = [REVISION, *material_names]
    if skeleton:
        bones = access.armature_data(skeleton.armature).bones if skeleton.armature else None
        tables += [*skeleton.object_bones.values(), *(clip.deformations for clip in skeleton.clips)]
        tables += [arrays.matrices_of(bones, "matrix_local")] if bones else []
        words += [samples_per_second(), *(clip.name for clip in skeleton.clips), *skeleton.object_bones]
        words += [(bone.name, bone.parent and bone.parent.name, bone.use_deform) for bone in bones or ()]
    return checksum(*tables, np.frombuffer(ascii(words).encode(), np.uint8))


def write_fbx(
    name: str, geometry: ModelGeometry, material_names: Sequence[str], skeleton: SampledRig | None, report: Report
) -> bytes:
    with temp_scene(has_camera=False) as temp, tempfile.TemporaryDirectory() as scratch:
        obj = _build_mesh_object(geometry, skeleton, temp)
        mesh = access.mesh_of(obj)
        names = {obj.name: name, mesh.name: name}
        names |= {slot.name: wanted for slot, wanted in zip(mesh.materials, material_names, strict=True) if slot}
        if skeleton:
            rig = _bind(obj, skeleton, temp, report)
            names[rig.name] = "Armature"
        path = Path(scratch, f"model{SUFFIX}")
        _export(path, temp, bool(skeleton and skeleton.clips), report)
        patch_fbx(path, geometry.vertices, geometry.triangles, names)
        return path.read_bytes()


def _build_mesh_object(geometry: ModelGeometry, skeleton: SampledRig | None, temp: TempScene) -> bpy.types.Object:
    mesh = temp.adopt(bpy.data.meshes.new("io_ovmesh model"))
    obj = temp.new_object(mesh.name, mesh)
    _, firsts, numbers = np.unique(geometry.points, return_index=True, return_inverse=True)
    if skeleton and geometry.skin:
        bones = dict(enumerate(skeleton.bone_names))
        add_weighted_vertices(obj, Skin(*(table[firsts] for table in geometry.skin)), bones)
    corners = geometry.triangles.ravel()
    arrays.add_faces(
        mesh, geometry.vertices[firsts, COLUMNS[POSITION]], numbers[corners], np.full(len(geometry.triangles), 3)
    )
    layer: Any = mesh.uv_layers.new(do_init=False)
    arrays.write(layer.uv, "vector", geometry.vertices[corners, COLUMNS[FIRST_UV]])
    arrays.write_attribute(mesh, "material_index", "INT", "FACE", geometry.material_indices)
    for number in range(len(geometry.slots)):
        mesh.materials.append(temp.adopt(bpy.data.materials.new(f"io_ovmesh material {number}")))
    return obj


def _bind(obj: bpy.types.Object, skeleton: SampledRig, temp: TempScene, report: Report) -> bpy.types.Object:
    weighted = {group.name for group in obj.vertex_groups}
    rig = bake_armature(skeleton, weighted, temp, report)
    modifier: Any = obj.modifiers.new("Armature", "ARMATURE")
    modifier.object, modifier.show_viewport, obj.parent = rig, False, rig
    render = temp.scene.render
    render.fps = round(samples_per_second())
    render.fps_base = render.fps / samples_per_second()
    return rig


def _export(path: Path, temp: TempScene, animated: bool, report: Report) -> None:
    """Calls the FBX exporter with a scene of ours, so that the user's selection and mode are not touched."""
    listener = SimpleNamespace(report=lambda _levels, message: report.warn("Blender's FBX exporter says", message))
    # The exporter reads poses from the objects themselves, where only a graph that was updated this way puts them.
    temp.scene.view_layers[0].update()
    with redirect_stdout(io.StringIO()):
        fbx_module("export_fbx_bin").save_single(
            listener, temp.scene, temp.evaluate(-1), str(path), context_objects=list(temp.scene.objects),
            # The vertices have Overload's axes already, which would apply any node's transform to normals as to points.
            global_matrix=Matrix(), axis_forward="-Z", axis_up="Y",
            apply_unit_scale=False, apply_scale_options="FBX_SCALE_ALL",
            use_mesh_modifiers=False, use_mesh_edges=False, use_tspace=False, mesh_smooth_type="OFF",
            use_armature_deform_only=True, add_leaf_bones=False, use_metadata=False,
            bake_anim=animated, bake_anim_use_all_actions=False, bake_anim_simplify_factor=0.01,
        )  # fmt: skip
