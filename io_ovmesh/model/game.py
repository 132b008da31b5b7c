"""What the user has said of a game: where it lies, how its files are made, and where new ones go."""

from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

GAME_OPTIONS = ("target", "axes", "unit_size", "name_encoding")
GAME_FILE = "ovmesh.toml"
OUTPUT_FOLDERS = ("mesh_folder", "script_folder", "texture_folder")


@dataclass(frozen=True, kw_only=True)
class Game:
    """A field that is empty or 0 says nothing, and so must any that a later release adds."""

    name: str = ""
    folders: tuple[Path, ...] = ()
    """The mod's own first, then those that it builds on."""
    target: str = ""
    axes: str = ""
    unit_size: float = 0.0
    name_encoding: str = ""
    mesh_folder: Path | None = None
    script_folder: Path | None = None
    texture_folder: Path | None = None

    def options(self) -> dict[str, object]:
        """Returns the values that it gives to options of import and export."""
        return {name: getattr(self, name) for name in GAME_OPTIONS if getattr(self, name)}

    def over(self, base: "Game") -> "Game":
        """Returns this mod with what it leaves unsaid taken from its base game, but for where files go."""
        names = (item.name for item in fields(self) if item.name not in OUTPUT_FOLDERS)
        values: dict[str, Any] = {name: getattr(self, name) or getattr(base, name) for name in names}
        values["folders"] = tuple(dict.fromkeys(self.folders + base.folders))
        return replace(self, **values)

    def without_output_folders(self) -> "Game":
        return replace(self, mesh_folder=None, script_folder=None, texture_folder=None)
