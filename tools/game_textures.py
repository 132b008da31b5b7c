"""Measures how many meshes of a game, imported where they lie with no options, get the textures that the game has.

    python3 tools/run.py script --blender new tools/game_textures.py FOLDER...

What the game has is judged without the product's lookup: every script and image below the folder is read, zips
included, by the few patterns here. A mesh passes if Blender has every such texture of its materials, byte for byte.
"""

import hashlib
import os
import re
import sys
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

import bpy

import io_ovmesh
from io_ovmesh.blender import registration

COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
NAME = r'("[^"]*"|[^\s{]*[^\s{:])'
MATERIAL = re.compile(rf"^\s*(?:abstract\s+)?material\s+{NAME}(?:\s*:\s*{NAME})?", re.MULTILINE)
TEXTURE = re.compile(r'\b(?:texture|set_texture_alias\s+\S+|set\s+\$\S+)[ \t]+("[^"]*"|\S+\.\w+)')

Reader = Callable[[], bytes]


def files_below(folder: Path) -> Iterator[tuple[Path, Reader]]:
    for path in sorted(path for path in folder.rglob("*") if path.is_file()):
        if path.suffix.lower() == ".zip" and zipfile.is_zipfile(path):
            archive = zipfile.ZipFile(path)
            yield from ((path / name, partial(archive.read, name)) for name in archive.namelist() if name[-1] != "/")
        else:
            yield path, path.read_bytes


class Game:
    def __init__(self, folder: Path) -> None:
        self.files: dict[str, list[Reader]] = {}
        self.meshes: list[Path] = []
        self.materials: dict[str, list[tuple[str, set[str]]]] = {}
        """The base and the textures of each definition of a name."""
        for path, read in files_below(folder):
            self.files.setdefault(path.name.lower(), []).append(read)
            if path.suffix.lower() == ".mesh":
                self.meshes.append(path)
            elif path.suffix.lower() == ".material":
                _, *parts = MATERIAL.split(COMMENT.sub("", read().decode(errors="surrogateescape")))
                for name, base, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
                    names = {PureWindowsPath(found.strip('"')).name.lower() for found in TEXTURE.findall(body)}
                    self.materials.setdefault(name.strip('"'), []).append(((base or "").strip('"'), names))

    def choices(self, material: str, depth: int = 0) -> list[set[str]]:
        """Returns the textures that the game has for each definition; its base's, if it names none."""
        found = []
        for base, names in self.materials.get(material, ()) if depth < 10 else ():
            found += (not names and self.choices(base, depth + 1)) or [names & self.files.keys()]
        return found

    def digests(self, name: str) -> set[bytes]:
        return {hashlib.sha256(read()).digest() for read in self.files[name]}


def digests_in_blender() -> set[bytes]:
    images: Any = bpy.data.images
    paths = (Path(bpy.path.abspath(image.filepath_raw)) for image in images if not image.packed_file)
    contents = [path.read_bytes() for path in paths if path.is_file()]
    contents += [image.packed_file.data for image in images if image.packed_file]
    return {hashlib.sha256(content).digest() for content in contents}


def lacking(game: Game, mesh: Path) -> set[str] | None:
    """Imports a mesh, and returns the textures that it should have and lacks; None if the game has none for it."""
    asset: Any = io_ovmesh.read(mesh, skip_bad_indices=True)
    wanted = [game.choices(submesh.material) for submesh in asset.submeshes]
    if not any(map(any, wanted)):
        return None
    bpy.data.batch_remove([*bpy.data.objects, *bpy.data.meshes, *bpy.data.materials, *bpy.data.images])
    bpy.ops.import_scene.ogre(filepath=os.fspath(mesh), import_clips=False)  # type: ignore[attr-defined]
    arrived, missing = digests_in_blender(), set[str]()
    for choices in filter(None, wanted):
        missing |= min(({name for name in names if not game.digests(name) & arrived} for names in choices), key=len)
    return missing


def measure(folder: Path) -> None:
    game, judged, passed = Game(folder), 0, 0
    for mesh in game.meshes:
        try:
            missing = lacking(game, mesh)
        except (io_ovmesh.OvmeshError, RuntimeError) as error:
            missing = {str(error).strip()}
        judged, passed = judged + (missing is not None), passed + (missing == set())
        if missing:
            print(f"LACKS {mesh.relative_to(folder)}: {', '.join(sorted(missing))}")
    share = f"{passed / max(judged, 1):.1%}"
    print(f"GAME {folder.name}: {len(game.meshes)} meshes, {judged} with textures, {passed} get them all ({share})")


if __name__ == "__main__":
    registration.register()
    for argument in sys.argv[sys.argv.index("--") + 1 :]:
        measure(Path(argument).absolute())
