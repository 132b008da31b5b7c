"""Compares, for every mesh of a folder that has its script, the colours that Blender shows with those Ogre draws.

python3 tools/run.py script [--blender new] tools/imported_colours.py FOLDER PICTURES

Textures that the folder lacks are made up, so that their blending counts too.
Ogre's pictures are kept in PICTURES and used again, beside a row for each mesh and way of drawing: Ogre's with
`diffuse`, Blender's, and Ogre's with `ambient`.
"""

import shutil
import sys
import zlib
from pathlib import Path
from typing import Any

import bpy
import numpy as np

import io_ovmesh
from harness.judge import Judge, find_judge
from harness.unshaded import TOLERANCE, difference, draw_in_blender, draw_in_engine_view, draw_in_ogre, read_pictures
from io_ovmesh.blender import registration
from io_ovmesh.blender.common.compat import start_gpu
from io_ovmesh.files.names import last_part
from io_ovmesh.files.resource_finder import ResourceFinder
from io_ovmesh.files.suffixes import IMAGE_SUFFIXES, MESH_SUFFIXES, suffix_of
from io_ovmesh.formats.assets import read_as
from io_ovmesh.formats.ogre.material.references import file_references
from io_ovmesh.formats.ogre.material.script_index import script_index_of
from io_ovmesh.model.material import MaterialLibrary, Statement
from io_ovmesh.model.options import ReadOptions
from io_ovmesh.textures.dds import encode_dds
from io_ovmesh.textures.pixels import encode_pixels
from io_ovmesh.textures.resize import Usage, resize

# What Ogre logs where it draws a stand-in, which says nothing of the script.
LACKS = ("Can't assign material", "Texture layer will be blank", "has no supportable Techniques")


def has_its_script(path: Path, finder: ResourceFinder) -> bool:
    """Tells whether scripts beside a mesh define all of its materials."""
    report, index = io_ovmesh.Report(), script_index_of(finder, "utf-8")
    try:
        mesh = io_ovmesh.read(path, report=report)
    except io_ovmesh.OvmeshError:
        return False
    assert isinstance(mesh, io_ovmesh.Mesh)
    found = [index.find(("material", submesh.material), path, report) for submesh in mesh.submeshes]
    return bool(found) and all(one and one.script.path.parent == path.parent for one in found)


def stand_in(name: str, brightness: float) -> bytes:
    """Makes an image of soft patches of colour and alpha, which differs by name."""
    patches = np.random.default_rng(zlib.crc32(name.encode(errors="replace"))).random((4, 4, 4), np.float32)
    patches[..., 3] = patches[..., 3] * 2
    pixels = resize(patches * brightness, (64, 64), Usage())
    return encode_dds([pixels], "NONE") if name.lower().endswith(".dds") else encode_pixels(pixels)


def copy_with_textures(source: Path, target: Path) -> None:
    """Copies a folder's files, and makes up the textures that its scripts name and it lacks."""
    target.mkdir(parents=True)
    for path in filter(Path.is_file, source.iterdir()):
        shutil.copyfile(path, target / path.name)
    libraries = (
        read_as(MaterialLibrary, path, ReadOptions(), io_ovmesh.Report()) for path in source.glob("*.material")
    )
    definitions = [one for library in libraries for one in library.definitions if isinstance(one, Statement)]
    # A probe would light the mesh, so its stand-in is black.
    probes = {
        name for one in definitions for s in one.walk() if s.keyword == "image_based_lighting" for name in s.values
    }
    for reference, (names, *_) in (item for one in definitions for item in file_references(one).items()):
        for name in (name for name in names if name.lower().endswith(IMAGE_SUFFIXES)):
            if last_part(name) == name and not (target / name).exists():
                (target / name).write_bytes(stand_in(name, reference not in probes))


def copy_for_ogre(path: Path, folder: Path) -> Path:
    """Returns a copy of a mesh among its scripts and textures, in a version that Ogre 14 loads."""
    if not folder.exists():
        copy_with_textures(path.parent, folder)
    mesh, copy = io_ovmesh.read(path, report=io_ovmesh.Report()), folder / f"{path.name}.converted.mesh"
    assert isinstance(mesh, io_ovmesh.Mesh)
    if mesh.version in ("1.100", "1.8", "1.41", "1.40") and suffix_of(path) == ".mesh":
        return folder / path.name
    if not copy.exists():
        io_ovmesh.write(mesh, copy, version="1.100", report=io_ovmesh.Report())
    return copy


def measure(
    folder: Path, judge: Judge, pictures: Path, draw: Any = draw_in_blender
) -> dict[Path, tuple[float, ...] | str]:
    """Returns how far each mesh is from Ogre's `diffuse` and `ambient` picture, or why it is left out."""
    finder = ResourceFinder(io_ovmesh.Report())
    found = sorted(path for path in folder.rglob("*") if suffix_of(path) in MESH_SUFFIXES)
    places = {path: pictures / path.relative_to(folder) for path in found if has_its_script(path, finder)}
    copies = {path: copy_for_ogre(path, place.parent / "media") for path, place in places.items()}
    draw_in_ogre(judge, {copies[path]: place for path, place in places.items() if not place.exists()}, pictures)
    results: dict[Path, tuple[float, ...] | str] = {}
    for path, place in places.items():
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True, load_ui=False)
        ogre = read_pictures(place)
        if ogre is None or any(lack in ogre.log for lack in LACKS):
            results[path] = next(lack for lack in LACKS if lack in ogre.log) if ogre else "Ogre does not load it"
            continue
        bpy.ops.import_scene.ogre(filepath=str(copies[path]), import_clips=False, import_lods=False)  # type: ignore[attr-defined]
        shown = draw(ogre, pictures)
        (place / f"{draw.__name__}.png").write_bytes(encode_pixels(np.hstack([ogre.diffuse, shown, ogre.ambient])))
        results[path] = difference(shown, ogre.diffuse), difference(shown, ogre.ambient)
    return results


def main() -> None:
    judge = find_judge() or sys.exit("Ogre 14 is needed: run `python3 tools/run.py setup --blender new` first")
    registration.register()
    start_gpu()
    folder, pictures = (Path(argument).resolve() for argument in sys.argv[-2:])
    pictures.mkdir(parents=True, exist_ok=True)
    for way, draw in (("the nodes", draw_in_blender), ("the Engine view", draw_in_engine_view)):
        results = measure(folder, judge, pictures, draw)
        for path, result in results.items():
            if isinstance(result, str):
                print(f"left out: {path.relative_to(folder)}: {result}")
            elif min(result) > TOLERANCE:
                print(
                    f"differs: {path.relative_to(folder)}: {result[0]:.0f} from diffuse, {result[1]:.0f} from ambient"
                )
        measured = np.array([result for result in results.values() if not isinstance(result, str)]).reshape(-1, 2)
        diffuse, ambient = (measured <= TOLERANCE).sum(axis=0)
        print(f"Of {len(measured)} meshes in {way}, {diffuse} match Ogre's diffuse colours and {ambient} its ambient")


if __name__ == "__main__":
    main()
