"""What an imported material keeps of its script, and how an edit is told."""

from dataclasses import dataclass, field, fields
from typing import Any

import bpy

from ...formats.ogre.material.references import from_plain
from ...model.material import Definition, Material, Texture
from ...model.report import Report
from .metadata import Metadata
from .properties import settings_of

MAX_FINGERPRINTS = 32
Snapshot = dict[str, Any]


@dataclass
class MaterialMetadata(Metadata):
    definitions: list[Any] = field(default_factory=list)
    """In plain form: the material's, then those that it needs. Empty if no script was read."""
    files: list[dict[str, str | None]] = field(default_factory=list)
    """Where the files of each definition were found."""
    references: dict[str, str] = field(default_factory=dict)
    """By role: what the definition calls the texture that is shown."""
    shown: Snapshot = field(default_factory=dict)
    """How the nodes read just after import."""
    source: str = ""
    """Equal for two imports that would give the same material."""
    blended: str = ""
    """The `digest_nodes` just after import, if the nodes blend textures in a way that `shown` cannot describe."""
    digests: dict[str, str] = field(default_factory=dict)
    """Of the files that are shown, as they were at import, by what the definition calls them."""

    def definition(self) -> Definition | None:
        """Returns the material's own, if a script was read."""
        return from_plain(self.definitions[0]) if self.definitions else None

    def changed_fields(self, shown: Snapshot) -> set[str]:
        return {name for name, value in self.shown.items() if shown.get(name, value) != value}


def snapshot_material(material: Material, unread: Report) -> Snapshot:
    """Records what a material shows, to tell an edit later. `unread` is the report of reading it."""

    def plain(value: Any) -> Any:
        if isinstance(value, Texture):
            return {f.name: plain(getattr(value, f.name)) for f in fields(value) if f.name not in ("path", "content")}
        if isinstance(value, tuple):
            return [plain(item) for item in value]
        return round(value, 5) if isinstance(value, float) else value

    return {f.name: plain(getattr(material, f.name)) for f in fields(material) if f.name != "name"} | {
        "unread": len(unread)
    }


def fingerprints_of(material: bpy.types.Material) -> list[str]:
    return settings_of(material).fingerprints.split()


def store_fingerprint(material: bpy.types.Material, fingerprint: str) -> None:
    if not material.library and fingerprint not in (known := fingerprints_of(material)):
        settings_of(material).fingerprints = " ".join([*known, fingerprint][-MAX_FINGERPRINTS:])
