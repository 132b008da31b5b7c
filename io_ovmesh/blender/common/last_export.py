"""The last export of a scene, stored in it so that it can be repeated."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import bpy

from ...model.errors import OvmeshError
from ...model.option_fields import Options, described
from ...model.report import Report
from . import access
from .metadata import Metadata
from .unsaved_files import id_until_next_load, mark_of, unsaved_id


@dataclass
class LastExport(Metadata):
    PROPERTY: ClassVar[str] = "last_export"

    operator: str = ""
    """Its name below `bpy.ops.export_scene`; empty for the exporters of collections."""
    file: str = ""
    options: dict[str, Any] = field(default_factory=dict)
    objects: list[tuple[str, int]] | None = None
    """The name and `session_uid` of each; None for all that are visible."""
    session: str = ""
    """The numbers of the objects hold while this is `id_until_next_load`."""
    source: str = ""
    """What the `.blend` was known by."""

    @property
    def is_from_open_file(self) -> bool:
        """Whether the export was made here. A copy's would replace the original's files, and a download's any."""
        return bool(self.source) and self.source in (unsaved_id(), mark_of(bpy.data.filepath))

    def find_objects(self, report: Report) -> list[bpy.types.Object] | None:
        if self.objects is None:
            return None
        found = self._match_objects()
        if not any(found):
            raise OvmeshError("the objects of the last export are no longer in the scene")
        for (name, _), obj in zip(self.objects, found, strict=True):
            report.warn("Objects of the last export are no longer in the scene", name, obj is None)
        return list(filter(None, found))

    def _match_objects(self) -> list[bpy.types.Object | None]:
        present = [obj for obj in access.view_layer().objects if obj]
        by_number = {obj.session_uid: obj for obj in present} if self.session == id_until_next_load() else {}
        by_name = {obj.name_full: obj for obj in present}
        return [by_number.get(number) or by_name.get(name) for name, number in self.objects or ()]


def record_export(
    operator: str, path: Path, options: Options, objects: Sequence[bpy.types.Object] | None = None
) -> None:
    file = str(path)
    with suppress(ValueError):  # On another drive.
        file = bpy.path.relpath(file).replace(os.sep, "/") if bpy.data.filepath else file
    lasting = {name: getattr(options, name) for name, _, about in described(type(options)) if about.metadata}
    lasting |= {"game": game} if (game := getattr(options, "game", "")) else {}
    named = None if objects is None else [(obj.name_full, obj.session_uid) for obj in objects]
    _store(LastExport(operator, file, lasting, named))


def record_collection_export() -> None:
    _store(LastExport())


def _store(record: LastExport) -> None:
    record.session, record.source = (
        id_until_next_load(),
        mark_of(bpy.data.filepath) if bpy.data.filepath else unsaved_id(),
    )
    if not access.scene().library:
        record.store(access.scene())


def update_names() -> None:
    """Follows the objects that were renamed, since only their names last once the file is closed."""
    for scene, record in _records_with_objects():
        names = {obj.session_uid: obj.name_full for obj in scene.objects if record.session == id_until_next_load()}
        record.objects = [(names.get(number, name), number) for name, number in record.objects or ()]
        record.store(scene)


def update_numbers() -> None:
    """Finds the objects in a file that was just opened."""
    for scene, record in _records_with_objects():
        numbers = {obj.name_full: obj.session_uid for obj in scene.objects}
        record.objects = [(name, numbers.get(name, 0)) for name, _ in record.objects or ()]
        record.session = id_until_next_load()
        record.store(scene)


def _records_with_objects() -> list[tuple[bpy.types.Scene, LastExport]]:
    records = ((scene, LastExport.of(scene)) for scene in bpy.data.scenes if not scene.library)
    return [(scene, record) for scene, record in records if record.objects]
