"""Picking the models of a zip from a list, and naming the mesh that an export puts into one."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import bpy

from ...files.folders import is_hidden
from ...files.names import safe_file_name
from ...files.suffixes import DOTSCENE, MESH_SUFFIXES, SKELETON_SUFFIXES, stem_of, suffix_of
from ...files.zip_paths import is_zip, through_zips, zip_around
from ...model.choices import Scope, Split
from ...model.errors import OvmeshError, about_file, legible
from ...model.option_fields import described
from ...model.options import ExportOptions, ImportOptions
from ..common import access
from ..common.origins import Origin, scene_of
from ..common.properties import settings_of
from .paths import chosen_files, describe_files

DIALOG_WIDTH = 440
MOST_NAMES_IN_ERROR = 5


def models_in(archive: Path) -> list[Path]:
    """Returns the meshes and scenes of a zip; its skeletons, if it has neither."""
    from ...files.zip_archives import open_archive  # Slow to load.

    with about_file(archive):
        names = [name for name in open_archive(archive).names() if not any(map(is_hidden, name.split("/")))]
    for suffixes in ((*MESH_SUFFIXES, DOTSCENE), SKELETON_SUFFIXES):
        if models := [through_zips(archive / name) for name in names if name.lower().endswith(suffixes)]:
            return models
    raise OvmeshError("this zip holds no mesh, skeleton or scene", archive)


def _labelled(paths: Sequence[Path]) -> dict[str, Path]:
    """Returns the models of the zips among some files, by what the list calls them."""
    archives = list(filter(is_zip, paths))
    tops = {archive: archive if len(archives) == 1 else archive.parent for archive in archives}
    return {legible(m.relative_to(top).as_posix()): m for archive, top in tops.items() for m in models_in(archive)}


def needs_list(paths: Sequence[Path]) -> bool:
    return any(len(models_in(archive)) > 1 for archive in filter(is_zip, paths))


def _has_choice(operator: Any) -> bool:
    """A zip that is refused has none, and the import then says why."""
    with suppress(OvmeshError):
        return not operator.members and needs_list(chosen_files(operator))
    return False


def show_list(operator: Any, context: Any) -> set[str] | None:
    """Opens the list, if an import is invoked with a zip of several models, as by a drop."""
    if not (operator.properties.is_property_set("filepath") and _has_choice(operator)):
        return None
    for label in _labelled(paths := chosen_files(operator)):
        operator.members.add().name = label
    title = legible(describe_files(paths))
    return context.window_manager.invoke_props_dialog(
        operator, width=DIALOG_WIDTH, title=title, confirm_text=operator.bl_label, translate=False
    )


def ask_for_members(operator: Any) -> bool:
    """Starts the import anew with the list, if such a zip was chosen in the file browser."""
    if not (operator.options.is_invoke and _has_choice(operator)):
        return False
    own = operator.properties
    values = {name: getattr(own, name) for name, _, _ in described(ImportOptions) if own.is_property_set(name)}
    files = [{"name": file.name} for file in operator.files]
    values |= {"filepath": own.filepath, "directory": own.directory, "files": files, "game": own.game}
    # The closed browser leaves no region in the context, and without one Blender crashes on a dialog's panels.
    context: Any = bpy.context
    area = max(context.window.screen.areas, key=lambda area: area.width * area.height)
    with context.temp_override(area=area, region=next(r for r in area.regions if r.type == "WINDOW")):
        bpy.ops.import_scene.ogre("INVOKE_DEFAULT", True, **values)  # type: ignore[attr-defined]
    return True


def draw_list(operator: Any) -> None:
    if operator.members:
        operator.layout.label(text="Tick what to import:")
        own = operator.properties
        rows = min(len(operator.members), 10)
        operator.layout.template_list("OVMESH_UL_zip_members", "", own, "members", own, "active_member", rows=rows)


def with_members(operator: Any, paths: Sequence[Path]) -> list[Path]:
    """Replaces each zip by its ticked models; with no tick, by the highlighted one, or by its only one."""
    models = _labelled(paths)
    labels = [member.name for member in operator.members if member.is_chosen]
    labels = labels or [member.name for member in operator.members[operator.active_member :][:1]]
    if not labels and needs_list(paths):
        archive = next(archive for archive in filter(is_zip, paths) if needs_list([archive]))
        names = [model.relative_to(archive).as_posix() for model in models_in(archive)]
        shown = ", ".join(names[:MOST_NAMES_IN_ERROR]) + (" and more" if len(names) > MOST_NAMES_IN_ERROR else "")
        raise OvmeshError(f"this zip holds {shown}; name one, as in {archive.name}/{names[0]}", archive)
    chosen = [models[label] for label in labels or models if label in models]
    return [*(path for path in paths if not is_zip(path)), *chosen]


def scene_in_zip(archive: Path, objects: Sequence[bpy.types.Object], options: ExportOptions) -> Path | None:
    """Returns the zip's own scene, if the objects are that level's and would else be joined into one of its meshes."""
    scene = scene_of(objects) if options.split == Split.NONE and options.scope != Scope.SELECTED else None
    member = scene and (source := zip_around(scene)) and through_zips(archive / scene.relative_to(source))
    return member if member and member.is_file() else None


def mesh_in_zip(archive: Path, objects: Sequence[bpy.types.Object]) -> Path:
    """Returns the file that an export to a zip writes: the one that the first mesh came from, else one of its name."""
    if (first := next((obj for obj in objects if obj.type == "MESH"), None)) is None:
        return through_zips(archive / f"{stem_of(archive)}.mesh")
    mesh = access.mesh_of(first)
    if (origin := Origin.find(mesh)) and (source := zip_around(Path(origin.file))):
        member = through_zips(archive / Path(origin.file).relative_to(source))
        if member.is_file():
            return member
    name = safe_file_name(settings_of(mesh).file_name or first.name)
    return through_zips(
        archive / (name if suffix_of(Path(name)) == ".mesh" else f"{name.removesuffix('.mesh.xml')}.mesh")
    )
