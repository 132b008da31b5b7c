"""The list of games in the add-on's preferences.

Blender stores these properties with the user's settings. Keep their names, and give a new one a default that says
nothing. A choice is stored as a number, which is made from its name so that a new target moves no other.
"""

import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import bpy
from bpy.props import CollectionProperty, EnumProperty, FloatProperty, IntProperty, StringProperty

from ...files.zip_paths import is_folder
from ...model.choices import Axes
from ...model.errors import OvmeshError
from ...model.game import GAME_FILE, OUTPUT_FOLDERS
from ...model.options import TARGET_TEXTS
from ...model.report import Report
from ..common.kept_games import ADDON, UNSET, game_of, preferences, store_game
from .paths import absolute
from .reports import run_reported

HIDDEN: Any = {"HIDDEN", "SKIP_SAVE"}


def _choice(name: str, description: str, choices: Mapping[str, tuple[str, str]]) -> Any:
    items = [(key, *texts, zlib.crc32(key.encode()) % 0xFFFFFF + 1) for key, texts in choices.items()]
    unset = (UNSET, "Not Set", "Use what the import or export dialog says", 0)
    return EnumProperty(name=name, description=description, items=[unset, *items], update=_mark_changed)


def _mark_changed(_stored: Any = None, _context: Any = None) -> None:
    bpy.context.preferences.is_dirty = True  # type: ignore[union-attr]


def _make_absolute(stored: Any, _context: Any) -> None:
    """The picker may give a path from the open `.blend`, which would mean another folder in the next."""
    if stored.path.startswith("//") and bpy.data.filepath and (path := str(absolute(stored.path))) != stored.path:
        stored.path = path
    _mark_changed()


def _output_folder(key: str, name: str, description: str) -> Any:
    def shorten(stored: Any, _context: Any) -> None:
        text, folders = getattr(stored, key), game_of(stored).folders
        path = absolute(text) if text.startswith("//") and bpy.data.filepath else Path(text)
        if folders and path.is_absolute() and path.is_relative_to(folders[0]):
            setattr(stored, key, path.relative_to(folders[0]).as_posix())
        _mark_changed()

    return StringProperty(name=name, description=description, subtype="DIR_PATH", update=shorten)


class GameFolder(bpy.types.PropertyGroup):
    path: StringProperty(
        name="Folder",
        description="A folder or zip. Its subfolders are searched too",
        subtype="DIR_PATH",
        update=_make_absolute,
    )


class GameSettings(bpy.types.PropertyGroup):
    folders: CollectionProperty(type=GameFolder)
    target: _choice("Target", "The engine or game that exports are for", TARGET_TEXTS)
    axes: _choice("Axes", "Which way is up and forward in the game's files", Axes.texts(Axes.AUTO))
    unit_size: FloatProperty(
        name="Unit Size", description="The length in Blender of one game unit; 0 is not set", min=0, max=1e6,
        precision=4, update=_mark_changed,
    )  # fmt: skip
    name_encoding: StringProperty(
        name="Name Encoding", description="How names are encoded, such as utf-8, gbk or cp1251", update=_mark_changed
    )
    mesh_folder: _output_folder("mesh_folder", "Meshes", "Where new meshes go, in the game's own folder")
    script_folder: _output_folder("script_folder", "Scripts", "Where new material scripts go. Empty: beside the mesh")
    texture_folder: _output_folder("texture_folder", "Textures", "Where new textures go. Empty: beside the mesh")


def active_game() -> Any:
    stored = preferences()
    return stored.games[stored.active_game] if stored and 0 <= stored.active_game < len(stored.games) else None


def _add_game() -> Any:
    stored = preferences()
    stored.active_game = len(stored.games)
    _mark_changed()
    return stored.games.add()


class GameOperator(bpy.types.Operator):
    bl_options = {"INTERNAL"}
    needs_game = True

    @classmethod
    def poll(cls, _context: Any) -> bool:
        return (active_game() if cls.needs_game else preferences()) is not None

    def invoke(self: Any, context: Any, _event: Any) -> Any:
        if not {"directory", "filepath"}.intersection(self.properties.bl_rna.properties.keys()):
            return self.execute(context)
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}


class AddGame(GameOperator):
    """Pick the folder of a game or mod. Its ovmesh.toml, if it has one, fills in the settings"""

    bl_idname = "preferences.ovmesh_add_game"
    bl_label = "Add Game"
    needs_game = False

    directory: StringProperty(subtype="DIR_PATH", options=HIDDEN)

    def execute(self, _context: Any) -> set[Any]:
        def work(report: Report) -> str:
            if ((folder := absolute(self.directory)) / GAME_FILE).is_file():
                return _load(folder / GAME_FILE, report)
            game = _add_game()
            game.name, game.folders.add().path = folder.name, str(folder)
            return f"Added {game.name}"

        return run_reported(self, work)


class RemoveGame(GameOperator):
    """Remove the game from this list. Its files stay"""

    bl_idname = "preferences.ovmesh_remove_game"
    bl_label = "Remove Game"

    def execute(self, _context: Any) -> set[Any]:
        stored = preferences()
        stored.games.remove(stored.active_game)
        stored.active_game = max(0, stored.active_game - 1)
        _mark_changed()
        return {"FINISHED"}


class AddFolder(GameOperator):
    """Pick a folder that the game or mod builds on, such as its base game's. It is searched after those above it"""

    bl_idname = "preferences.ovmesh_add_game_folder"
    bl_label = "Add Base Folder"

    directory: StringProperty(subtype="DIR_PATH", options=HIDDEN)

    def execute(self, _context: Any) -> set[Any]:
        active_game().folders.add().path = self.directory
        return {"FINISHED"}


class RemoveFolder(GameOperator):
    """Remove the folder from this list. Its files stay"""

    bl_idname = "preferences.ovmesh_remove_game_folder"
    bl_label = "Remove Folder"

    index: IntProperty(options=HIDDEN)

    def execute(self, _context: Any) -> set[Any]:
        active_game().folders.remove(self.index)
        _mark_changed()
        return {"FINISHED"}


def _load(path: Path, report: Report) -> str:
    """Reads a game's file into the entry of the same folder, or into a new one."""
    from ...files.game_file import read_game

    game = read_game(path, report)
    same = (stored for stored in preferences().games if game_of(stored).folders[:1] == game.folders[:1])
    store_game(game, next(same, None) or _add_game())
    return f"Loaded {game.name}"


class LoadGame(GameOperator):
    """Add the game that an ovmesh.toml describes, or update it. All folders that the file names will be searched"""

    bl_idname = "preferences.ovmesh_load_game"
    bl_label = "Load Game File"
    needs_game = False

    filepath: StringProperty(subtype="FILE_PATH", options=HIDDEN)
    filter_glob: StringProperty(default="*.toml", options=HIDDEN)

    def execute(self, _context: Any) -> set[Any]:
        return run_reported(self, lambda report: _load(absolute(self.filepath), report))


class SaveGame(GameOperator):
    """Write ovmesh.toml into the game's own folder, for your team, the command line and Python"""

    bl_idname = "preferences.ovmesh_save_game"
    bl_label = "Save Game File"

    def execute(self, _context: Any) -> set[Any]:
        from ...files.game_file import check_game, format_game
        from ...files.staging import Staging

        def work(report: Report) -> str:
            game = check_game(game_of(active_game()))
            if not (game.folders and is_folder(game.folders[0])):
                raise OvmeshError("the game's own folder does not exist; pick it first")
            with Staging(path := game.folders[0] / GAME_FILE, report) as staging:
                staging.write(path, format_game(game, path))
            return f"Saved {path}"

        return run_reported(self, work)


class OVMESH_UL_games(bpy.types.UIList):
    def draw_item(
        self, _context: Any, layout: Any, _data: Any, item: Any, _icon: Any, _owner: Any, _name: Any, *_: Any
    ) -> None:
        layout.prop(item, "name", text="", emboss=False, icon="FILE_FOLDER")


class Preferences(bpy.types.AddonPreferences):
    bl_idname = ADDON

    games: CollectionProperty(type=GameSettings)
    active_game: IntProperty(name="Game")

    def draw(self, _context: Any) -> None:
        layout: Any = self.layout
        layout.label(text="Games: a file in a game's folders is imported and exported with that game's settings.")
        row = layout.row()
        row.template_list("OVMESH_UL_games", "", self, "games", self, "active_game", rows=3)
        buttons = row.column(align=True)
        buttons.operator(AddGame.bl_idname, text="", icon="ADD")
        buttons.operator(RemoveGame.bl_idname, text="", icon="REMOVE")
        row = layout.row()
        row.operator(LoadGame.bl_idname, icon="IMPORT")
        row.operator(SaveGame.bl_idname, icon="EXPORT")
        if stored := active_game():
            _draw_game(layout.column(), stored)


def _draw_game(layout: Any, stored: Any) -> None:
    from ...files.games import is_inside

    game = game_of(stored)
    layout.use_property_split, layout.use_property_decorate = True, False
    for index, folder in enumerate(stored.folders):
        row = layout.row(align=True)
        row.alert = not (Path(folder.path).expanduser().is_absolute() and is_folder(Path(folder.path).expanduser()))
        row.prop(folder, "path", text="Builds On" if index else "Own Folder")
        row.operator(RemoveFolder.bl_idname, text="", icon="X").index = index
    split = layout.split(factor=0.4)
    split.label()
    split.operator(AddFolder.bl_idname, icon="ADD")
    layout.separator()
    for name in ("target", "axes", "unit_size"):
        layout.prop(stored, name)
    layout.prop(stored, "name_encoding", placeholder="Not Set")
    layout.separator()
    for key, text in zip(OUTPUT_FOLDERS, ("New Meshes Go To", "Scripts", "Textures"), strict=True):
        row = layout.row()
        row.alert = bool(getattr(game, key)) and not is_inside(getattr(game, key), game.folders[0])
        row.prop(stored, key, text=text, placeholder="Where you export" if key == "mesh_folder" else "Beside the mesh")
