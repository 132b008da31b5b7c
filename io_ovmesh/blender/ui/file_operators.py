"""What the Ogre and Overload operators have in common: their paths, formats and menu entries."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import bpy
from bpy.props import CollectionProperty, EnumProperty, StringProperty
from bpy_extras.io_utils import ExportHelper, ImportHelper, poll_file_object_drop

from ...files.suffixes import DOTSCENE, OVSCENE, suffix_of
from ...model.choices import Scope, Split
from ...model.errors import OvmeshError
from ...model.game import GAME_OPTIONS
from ...model.report import Report
from ..common import access
from ..common.compat import PATH_OPTIONS
from ..common.last_export import LastExport, record_collection_export, record_export
from ..common.selection import expand_selection
from .cancellable import Cancellable
from .paths import absolute, file_name_in

FOR_ONE_RUN: Any = {"HIDDEN", "SKIP_SAVE", "SKIP_PRESET"}
LEVELS = (DOTSCENE, OVSCENE)

Formats = Mapping[str, tuple[str, str]]
"""Label and tooltip by suffix."""


class FileImporter(ImportHelper):
    bl_options = {"REGISTER", "UNDO", "PRESET"}
    filepath: StringProperty(name="File Path", subtype="FILE_PATH", options=PATH_OPTIONS)
    directory: StringProperty(subtype="DIR_PATH", options=FOR_ONE_RUN | PATH_OPTIONS)
    files: CollectionProperty(type=bpy.types.OperatorFileListElement, options=FOR_ONE_RUN)

    def invoke(self, context: Any, _event: Any) -> Any:
        return self.invoke_popup(context)


class FileExporter(ExportHelper, Cancellable):
    """A subclass has `formats`, a `file_format` from `format_property`, `options_class`, `choose` and `export`."""

    # An export notes bone handles and its own settings in the .blend. Without an undo step of its own, undoing the
    # next edit would drop them too.
    bl_options = {"UNDO", "PRESET"}

    filepath: StringProperty(name="File Path", subtype="FILE_PATH", options=PATH_OPTIONS)
    collection: StringProperty(options=FOR_ONE_RUN, description="The collection to export")

    @classmethod
    def short_name(cls: Any) -> str:
        """Returns the name below `bpy.ops.export_scene`."""
        return str(cls.bl_idname.partition(".")[2])

    @classmethod
    def last_file(cls) -> str:
        """Returns what this operator last wrote from the scene. Blender remembers one file, and only until it quits."""
        record = LastExport.of(access.scene())
        return str(absolute(record.file)) if record.is_from_open_file and record.operator == cls.short_name() else ""

    def is_file_given(self: Any) -> bool:
        return bool(self.properties.is_property_set("filepath", ghost=False))

    def file_name(self: Any) -> str:
        """Returns the path, with the format's suffix unless it has one of ours."""
        known = suffix_of(file_name_in(self.filepath)) in self.formats
        return self.filepath if known else with_suffix(self.filepath, self.file_format, self.formats)

    def check(self: Any, _context: Any) -> bool:  # type: ignore[override]
        """Keeps name and format in step; ExportHelper's would turn `a.mesh.xml` into `a.mesh.mesh.xml`."""
        before = self.filepath, self.file_format
        self.filepath = self.file_name()
        if (suffix := suffix_of(file_name_in(self.filepath))) in self.formats and suffix != self.file_format:
            self.file_format = suffix
        return before != (self.filepath, self.file_format)

    def collection_objects(self: Any) -> list[bpy.types.Object]:
        """Returns the objects of the collection whose exporter this is."""
        if self.collection not in bpy.data.collections:
            raise OvmeshError(f"there is no collection named {self.collection!r}")
        return expand_selection(bpy.data.collections[self.collection].all_objects)

    @staticmethod
    def in_game(path: Path, options: Any, given: Any, objects: Any, report: Report) -> Any:
        """Returns the options with the values of the game that the file lies in."""
        return options

    def execute(self: Any, context: Any) -> set[Any]:
        def work(report: Report) -> str:
            path, own, given = absolute(self.file_name()), self.options_class.taken_from(self), given_options(self)
            objects = self.collection_objects() if self.collection else self.choose(own.scope, path)
            options = self.in_game(path, own, given, objects, report)
            summary = self.export(path, options, report, objects)
            if self.collection:
                record_collection_export()
            else:
                game = getattr(options, "known_game", None)
                left = game.options().keys() - given if game else ()
                record_export(self.short_name(), path, own, None if _takes_all(options, path) else objects, left)
            return summary

        return self.run_cancellable(context, work)

    def draw_format(self: Any) -> None:
        self.layout.use_property_split, self.layout.use_property_decorate = True, False
        self.layout.prop(self, "file_format")


def _takes_all(options: Any, path: Path) -> bool:
    """Tells whether an export is of whatever is visible, so that repeating it takes objects that were added since."""
    is_split = getattr(options, "split", Split.NONE) != Split.NONE and not any(access.view_layer().objects.selected)
    return options.scope == Scope.VISIBLE or (options.scope == Scope.AUTO and (suffix_of(path) in LEVELS or is_split))


def with_suffix(name: str, suffix: str, formats: Formats) -> str:
    """Replaces another format's suffix; the letter case of one that already fits stays."""
    old = suffix_of(file_name_in(name))
    if not file_name_in(name).name or old == suffix:
        return name
    return (name[: -len(old)] if old in (*formats, ".blend") else name) + suffix


def format_property(formats: Formats) -> Any:
    def rename(operator: Any, context: Any) -> None:
        if browser := getattr(context.space_data, "params", None):
            browser.filename = with_suffix(browser.filename, operator.file_format, formats)
        elif operator.collection:
            operator.filepath = with_suffix(operator.filepath, operator.file_format, formats)

    items = [(suffix, *texts) for suffix, texts in formats.items()]
    words = "The kind of file. A suffix in the file's name overrules it"
    return EnumProperty(name="Format", description=words, items=items, update=rename)


def filter_property(formats: Formats) -> Any:
    return StringProperty(default=";".join(f"*{suffix}" for suffix in formats), options={"HIDDEN"})


def game_property() -> Any:
    words = "The name of a game in the preferences, the path of an ovmesh.toml, or none. Empty: the file's own game"
    return StringProperty(name="Game", description=words, options=FOR_ONE_RUN)


def given_options(operator: Any) -> list[str]:
    """Returns those that were set for this run. What Blender only remembers of the last one yields to a game."""
    names = (name for name in GAME_OPTIONS if hasattr(operator.properties, name))
    return [name for name in names if operator.properties.is_property_set(name)]


def is_in_file_browser(context: Any) -> bool:
    return bool(context.space_data and context.space_data.type == "FILE_BROWSER")


class DropHandler(bpy.types.FileHandler):
    @classmethod
    def poll_drop(cls, context: Any) -> bool:
        return bool(poll_file_object_drop(context))  # type: ignore[func-returns-value]


def menu_entries(classes: Sequence[Any], text: str) -> list[tuple[Any, Any]]:
    """Returns the entries of File > Import and File > Export for an importer and an exporter."""

    def entry_of(operator: Any) -> Callable[[Any, Any], None]:
        return lambda menu, _context: menu.layout.operator(operator.bl_idname, text=text)

    menus = bpy.types.TOPBAR_MT_file_import, bpy.types.TOPBAR_MT_file_export
    return list(zip(menus, map(entry_of, classes), strict=True))
