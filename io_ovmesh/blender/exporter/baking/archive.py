"""Keeps the bakes of an export beside its record, so that a newly opened Blender need not make them again."""

import json
from contextlib import suppress
from functools import cache
from pathlib import Path
from zipfile import ZIP_STORED, BadZipFile, ZipFile

import bpy

from ....files.digests import digest, digest_file
from ....textures.cache import digest_key
from .maps import Map

UNREADABLE = (OSError, BadZipFile, EOFError, RuntimeError, KeyError, ValueError, TypeError)


@cache
def _digest_programs() -> str:
    """Changes with Blender and with our own code, since either may then bake otherwise."""
    sources = sorted(Path(__file__).parents[3].rglob("*.py"))
    return digest(ascii([bpy.app.version, *map(digest_file, sources)]).encode())


class BakeArchive:
    """For one export: a zip with a list of maps for each bake, and their images. It only saves time."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.used: dict[str, dict[str, Map]] = {}
        self._has_missed = False

    def find(self, key: object) -> dict[str, Map] | None:
        """Returns the maps that the last export to the same file had for a key."""
        with suppress(*UNREADABLE), ZipFile(self._path) as archive:
            if any(member.compress_type != ZIP_STORED for member in archive.infolist()):
                raise BadZipFile  # It is not ours, and could unpack to any size.
            read = cache(archive.read)  # Two maps may share an image.
            return {
                role: Map((float(red), float(green), float(blue)), read(image) if image else None, *map(bool, flags))
                for role, (red, green, blue), image, *flags in json.loads(read(_name_of(key)))
            }
        self._has_missed = True
        return None

    def add(self, key: object, maps: dict[str, Map]) -> None:
        self.used[_name_of(key)] = maps

    def save(self, scratch: Path) -> None:
        with suppress(*UNREADABLE), ZipFile(self._path) as archive:
            if not self._has_missed and self.used.keys() == {n for n in archive.namelist() if n.endswith(".json")}:
                return
        members: dict[str, bytes] = {}
        for name, maps in self.used.items():
            images = {one.content: f"{digest(one.content)}.png" for one in maps.values() if one.content}
            rows = [
                (r, one.factor, images.get(one.content or b""), one.is_cut_out, one.is_clipped, one.is_packed)
                for r, one in maps.items()
            ]
            members |= {name: json.dumps(rows).encode()} | {image: content for content, image in images.items()}
        with ZipFile(part := scratch / "bakes", "w") as archive:
            for name, content in members.items():
                archive.writestr(name, content)
        part.replace(self._path)


def _name_of(key: object) -> str:
    return f"{digest_key((_digest_programs(), key))}.json"
