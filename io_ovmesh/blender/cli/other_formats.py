"""Loads and saves the formats that Blender's own add-ons handle, for the command line."""

import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import addon_utils
import bpy

from ...files.manifest import Manifest, Source
from ...files.names import FileNames
from ...files.resource_finder import ResourceFinder
from ...files.staging import Staging
from ...files.suffixes import suffix_of
from ...model.budgets import require_within
from ...model.errors import OvmeshError
from ...model.material import Texture
from ...model.report import Report
from ...textures.pixels import read_bytes
from ..common.clip_sources import MAX_FRAMES, held_actions
from ..common.external_files import follow_images, follow_side_files
from ..common.fbx_files import remove_folders
from ..common.images import path_of, texture_of
from ..common.selection import is_solid_only, lod_of

ADD_ONS = {".glb": "io_scene_gltf2", ".gltf": "io_scene_gltf2", ".fbx": "io_scene_fbx"}
TEXTURE_LINE = re.compile(r"^((?:map_\w+|bump|refl)(?: -[a-z]+(?: [-\d.]+)+)* )(.+)$", re.MULTILINE)
ROOM_BYTES = 64 * 1024


def start_empty() -> None:
    """Starts a new file, which also frees all that the last one held."""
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
        raise OvmeshError("Blender's own importer or exporter failed, and gave no reason")


def load(path: Path, finder: ResourceFinder) -> None:
    """Replaces what is open."""
    suffix, name = suffix_of(path), str(path)
    path.open("rb").close()
    follow_side_files(path, finder, path)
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
            _require_finished(
                operators.import_scene.gltf(filepath=name, disable_bone_shape=True, import_pack_images=False)
            )
    if suffix != ".blend":
        follow_images(bpy.data.images, path, finder)
        _restore_clip_names()
    for image in bpy.data.images if suffix in (".glb", ".gltf") else ():
        if not image.packed_file and path_of(image).is_file():
            image.pack()


def _restore_clip_names() -> None:
    """Removes the object names that the FBX add-on, and the glTF one before Blender 4.4, add to actions."""
    owners = "|".join(re.escape(obj.name) for obj in bpy.data.objects)
    for action in list(bpy.data.actions):
        action.name = re.sub(rf"^(({owners})\|)+", "", action.name)
    for data in filter(None, (obj.animation_data for obj in bpy.data.objects if obj.type == "ARMATURE")):
        for track in data.nla_tracks:
            for strip in (strip for strip in track.strips if strip.action and strip.action.name.startswith(track.name)):
                strip.action.name = track.name  # type: ignore[union-attr]


def save(path: Path, source: Source, manifest: Manifest, report: Report) -> None:
    """Saves the scene. It is written elsewhere first, so that a failure leaves no partial file."""
    suffix = suffix_of(path)
    if suffix != ".blend":
        for level in [obj for obj in bpy.data.objects if lod_of(obj)]:
            report.warn(f"{suffix} holds no levels of detail; they were left out", level.name)
            bpy.data.objects.remove(level)
        for collider in [obj for obj in bpy.data.objects if obj.rigid_body]:
            report.warn(f"{suffix} holds no rigid bodies; they were left out", collider.name)
            if is_solid_only(collider):
                collider.data = bpy.data.meshes.new(collider.name)
    if suffix in (".fbx", ".obj"):
        owners = [*bpy.data.shape_keys, *(bpy.data.objects if suffix == ".obj" else ())]
        for action in {action for owner in owners for action, _ in held_actions(owner)}:
            report.warn(f"Blender's {suffix} export leaves out these clips", action.name)
    if suffix not in (".blend", ".obj"):
        frames = sum(action.frame_range[1] - action.frame_range[0] for action in bpy.data.actions)
        require_within(MAX_FRAMES, frames, f"frames need sampling for {suffix}")
    with Staging(path, report, source, manifest) as staging:
        (scratch := staging.scratch / "export").mkdir()
        main_file = scratch / path.name
        with _operators_for(suffix) as operators:
            _require_finished(_write(operators, suffix, main_file))
        files = sorted(file for file in scratch.rglob("*") if file.is_file())
        for file in files:
            _require_room(file)
        for file in files:
            if file.suffix == ".fbx":
                remove_folders(file)
            elif file.suffix == ".mtl":
                _bring_textures(file, path.with_name(f"{path.stem}_textures"), staging)
            is_main = file.name.lower() == path.name.lower()
            file.replace(staging.reserve(path if is_main else path.parent / file.relative_to(scratch)))


def _require_room(file: Path) -> None:
    """Raises if a file cannot grow: Blender's OBJ exporter ignores a full disk, and leaves its file cut short."""
    with file.open("ab") as opened:
        size = opened.tell()
        opened.write(os.urandom(ROOM_BYTES))
    os.truncate(file, size)


def _bring_textures(library: Path, folder: Path, staging: Staging) -> None:
    """Stages the textures of an `.mtl` file, and names them there by their new place and not their path."""
    images, names = {path_of(image): image for image in bpy.data.images if image.filepath_raw}, FileNames()

    @cache
    def bring(reference: str) -> str:
        file = Path(os.path.normpath(Path(reference).absolute()))
        texture = texture_of(images[file]) if file in images else Texture(file.name, file if file.is_file() else None)
        name = names.claim(Path(texture.name).stem, Path(texture.name).suffix)
        if texture.found:
            staging.write(folder / name, read_bytes(texture))
        return f"{folder.name}/{name}"

    text = library.read_text("utf-8", "surrogateescape")
    library.write_text(TEXTURE_LINE.sub(lambda line: line[1] + bring(line[2]), text), "utf-8", "surrogateescape")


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
