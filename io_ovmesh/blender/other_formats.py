"""Loads and saves the formats that Blender's own add-ons handle, for the command line."""

import logging
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import addon_utils
import bpy

from ..files.staging import Staging
from ..files.suffixes import suffix_of
from ..model.errors import OvmeshError
from ..model.report import Report
from .exporting.selection import level_of
from .exporting.takes import held_actions

SUFFIXES = (".blend", ".glb", ".gltf", ".fbx", ".obj")
ADD_ONS = {".glb": "io_scene_gltf2", ".gltf": "io_scene_gltf2", ".fbx": "io_scene_fbx"}


def start_empty() -> None:
    """A new file, which also frees all that the last one held."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True, load_ui=False)


@contextmanager
def _operators_for(suffix: str) -> Iterator[Any]:
    if suffix in ADD_ONS and ADD_ONS[suffix] not in bpy.context.preferences.addons:  # type: ignore[union-attr]
        addon_utils.enable(ADD_ONS[suffix], default_set=True)
    logging.disable(logging.INFO)
    try:
        yield bpy.ops
    except RuntimeError as error:
        lines = [line for line in str(error).splitlines() if line.strip() and not line.startswith("Location:")]
        raise OvmeshError(f"Blender says: {lines[-1].removeprefix('Error: ')}") from error
    finally:
        logging.disable(logging.NOTSET)


def _require_finished(result: set[str]) -> None:
    if "FINISHED" not in result:
        raise OvmeshError("Blender gave up on it")


def load(path: Path) -> None:
    """Replaces what is open."""
    suffix, name = suffix_of(path), str(path)
    path.open("rb").close()
    if suffix != ".blend":
        start_empty()
    with _operators_for(suffix) as operators:
        if suffix == ".blend":
            _require_finished(operators.wm.open_mainfile(filepath=name, load_ui=False))
        elif suffix == ".obj":
            _require_finished(operators.wm.obj_import(filepath=name))
        elif suffix == ".fbx":
            _require_finished(operators.import_scene.fbx(filepath=name))
        else:
            _require_finished(operators.import_scene.gltf(filepath=name, disable_bone_shape=True))
    if suffix != ".blend":
        _restore_clip_names()


def _restore_clip_names() -> None:
    """The FBX add-on, and the glTF one before Blender 4.4, add the names of objects to those of their actions."""
    owners = "|".join(re.escape(obj.name) for obj in bpy.data.objects)
    for action in list(bpy.data.actions):
        action.name = re.sub(rf"^(({owners})\|)+", "", action.name)
    for data in filter(None, (obj.animation_data for obj in bpy.data.objects if obj.type == "ARMATURE")):
        for track in data.nla_tracks:
            for strip in (strip for strip in track.strips if strip.action and strip.action.name.startswith(track.name)):
                strip.action.name = track.name  # type: ignore[union-attr]


def save(path: Path, report: Report) -> None:
    """Saves the scene. It is written elsewhere first, so that a failure leaves no partial file."""
    suffix = suffix_of(path)
    if suffix != ".blend":
        for level in [obj for obj in bpy.data.objects if level_of(obj)]:
            report.warn(f"{suffix} holds no levels of detail; they were left out", level.name)
            bpy.data.objects.remove(level)
    if suffix in (".fbx", ".obj"):
        owners = [*bpy.data.shape_keys, *(bpy.data.objects if suffix == ".obj" else ())]
        for action in {action for owner in owners for action, _ in held_actions(owner)}:
            report.warn(f"Blender's {suffix} export leaves out these clips", action.name)
    with tempfile.TemporaryDirectory() as scratch, Staging(report) as staging:
        main_file = Path(scratch, path.name)
        with _operators_for(suffix) as operators:
            _require_finished(_write(operators, suffix, main_file))
        for written in sorted(file for file in Path(scratch).rglob("*") if file.is_file()):
            target = path if written.name.lower() == path.name.lower() else path.parent / written.relative_to(scratch)
            with written.open("rb") as file, staging.open(target) as copy:
                shutil.copyfileobj(file, copy)


def _write(operators: Any, suffix: str, path: Path) -> set[str]:
    name = str(path)
    if suffix == ".blend":
        if bpy.data.filepath:
            operators.file.make_paths_absolute()
        return operators.wm.save_as_mainfile(filepath=name, copy=True, relative_remap=False)
    if suffix == ".obj":
        return operators.wm.obj_export(filepath=name, path_mode="ABSOLUTE", export_colors=True)
    if suffix == ".fbx":
        return operators.export_scene.fbx(
            filepath=name, add_leaf_bones=False, path_mode="COPY", embed_textures=True, bake_anim_use_nla_strips=False
        )
    # Textures go into a folder of their own, since those of two models may share a name.
    separate = {"export_format": "GLTF_SEPARATE", "export_texture_dir": f"{path.stem}_textures"}
    return operators.export_scene.gltf(filepath=name, **(separate if suffix == ".gltf" else {"export_format": "GLB"}))
