"""The last export of a scene, stored in it so that it can be repeated."""

import os
from collections.abc import Callable, Collection, Sequence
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
from .selection import visible_objects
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
    active: tuple[str, int] | None = None
    """Of all that are visible, the one that came first, and whose settings the file got."""
    session: str = ""
    """The numbers of the objects hold while this is `id_until_next_load`."""
    source: str = ""
    """What the `.blend` was known by."""

    @property
    def is_from_open_file(self) -> bool:
        """Whether the export was made here. A copy's would replace the original's files, and a download's any."""
        return bool(self.source) and self.source in (unsaved_id(), mark_of(bpy.data.filepath))

    def find_objects(self, report: Report) -> list[bpy.types.Object]:
        """Returns the objects in the order that they had, whatever is selected or active now."""
        if self.objects is None:
            active = self._match_objects([self.active])[0] if self.active else None
            return sorted(visible_objects(), key=lambda obj: obj != active)
        found = self._match_objects(self.objects)
        if not any(found):
            raise OvmeshError("the objects of the last export are no longer in the scene")
        for (name, _), obj in zip(self.objects, found, strict=True):
            report.warn("Objects of the last export are no longer in the scene", name, obj is None)
        return list(filter(None, found))

    def _match_objects(self, wanted: Sequence[tuple[str, int]]) -> list[bpy.types.Object | None]:
        present = [obj for obj in access.view_layer().objects if obj]
        by_number = {obj.session_uid: obj for obj in present} if self.session == id_until_next_load() else {}
        by_name = {} if all(number in by_number for _, number in wanted) else {obj.name_full: obj for obj in present}
        return [by_number.get(number) or by_name.get(name) for name, number in wanted]

    def relabel(self, label: Callable[[str, int], tuple[str, int]]) -> None:
        """Changes the name and number of each object."""
        self.objects = self.objects and [label(*one) for one in self.objects]
        self.active = self.active and label(*self.active)


def record_export(
    operator: str,
    path: Path,
    options: Options,
    objects: Sequence[bpy.types.Object] | None = None,
    left_to_game: Collection[str] = (),
) -> None:
    """Stores the options as the user gave them. Those that are `left_to_game` follow its settings at each export."""
    file = str(path)
    with suppress(ValueError):  # On another drive.
        file = bpy.path.relpath(file).replace(os.sep, "/") if bpy.data.filepath else file
    lasting = {name: getattr(options, name) for name, _, about in described(type(options)) if about.remembered}
    lasting = {name: value for name, value in lasting.items() if name not in left_to_game}
    lasting |= {"game": game} if (game := getattr(options, "game", "")) else {}
    named = None if objects is None else [(obj.name_full, obj.session_uid) for obj in objects]
    active = access.view_layer().objects.active if objects is None else None
    _store(LastExport(operator, file, lasting, named, (active.name_full, active.session_uid) if active else None))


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
        record.relabel(lambda name, number, names=names: (names.get(number, name), number))  # type: ignore[misc]
        record.store(scene)


def update_numbers() -> None:
    """Finds the objects in a file that was just opened."""
    for scene, record in _records_with_objects():
        numbers = {obj.name_full: obj.session_uid for obj in scene.objects}
        record.relabel(lambda name, _, numbers=numbers: (name, numbers.get(name, 0)))  # type: ignore[misc]
        record.session = id_until_next_load()
        record.store(scene)


def _records_with_objects() -> list[tuple[bpy.types.Scene, LastExport]]:
    records = ((scene, LastExport.of(scene)) for scene in bpy.data.scenes if not scene.library)
    return [(scene, record) for scene, record in records if record.objects or record.active]
