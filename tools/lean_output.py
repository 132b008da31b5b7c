"""Measures the cache misses of exported meshes beside meshoptimizer's, and the cost and look of generated levels.

python3 tools/run.py script [--blender new] tools/lean_output.py [--meshoptimizer LIBRARY] [--pictures FOLDER] PATH ...

A path is a .mesh or glTF file, or a folder of them. Meshes are imported and scaled, so that they count as edited.
"""

import argparse
import ctypes
import ctypes.util
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import bpy
import numpy as np
from mathutils import Matrix

import io_ovmesh
from harness.judge import Judge, find_judge
from io_ovmesh.blender import registration
from io_ovmesh.blender.common import access
from io_ovmesh.blender.exporter.files import export_file
from io_ovmesh.geometry.cache_order import count_misses
from io_ovmesh.geometry.primitives import primitives
from io_ovmesh.model.mesh import Mesh
from io_ovmesh.model.options import ExportOptions
from io_ovmesh.model.vertices import Array

LEVELS, FEWEST_TRIANGLES = 3, 500


def read_mesh(path: Path) -> Mesh:
    return cast("Mesh", io_ovmesh.read(path, report=io_ovmesh.Report()))


def load_edited(path: Path) -> None:
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True, load_ui=False)
    if path.suffix.lower() != ".mesh":
        bpy.ops.import_scene.gltf(filepath=str(path))
        return
    report = io_ovmesh.Report()
    mesh = replace(read_mesh(path), lods=[], edge_lists=None)
    access.mesh_of(io_ovmesh.to_object(mesh, report=report)).transform(Matrix.Scale(2, 4), shape_keys=True)


def export(path: Path, levels: int) -> Mesh:
    export_file(path, ExportOptions(generated_lods=levels, clips="NONE"), io_ovmesh.Report())  # type: ignore[arg-type]
    return read_mesh(path)


def triangle_lists(mesh: Mesh) -> list[Array]:
    return [primitives(mesh, submesh) for submesh in mesh.submeshes if submesh.operation.corners == 3]


def order_with_peer(library: ctypes.CDLL, triangles: Array) -> Array:
    source = np.ascontiguousarray(triangles, np.uint32)
    ordered, sizes = np.empty_like(source), map(ctypes.c_size_t, (source.size, int(source.max()) + 1))
    library.meshopt_optimizeVertexCache(ordered.ctypes, source.ctypes, *sizes)
    return ordered


def compare_misses(library: ctypes.CDLL, mesh: Mesh) -> float:
    lists = triangle_lists(mesh)
    return sum(map(count_misses, lists)) / sum(count_misses(order_with_peer(library, own)) for own in lists)


def each_level(mesh: Mesh) -> Iterator[Mesh]:
    """Yields the mesh and its levels, each as a mesh of its own."""
    for indices in ([submesh.indices for submesh in mesh.submeshes], *(lod.indices for lod in mesh.lods)):
        submeshes = [replace(submesh, indices=own) for submesh, own in zip(mesh.submeshes, indices, strict=True)]
        yield replace(mesh, submeshes=submeshes, lods=[])


def count_open_edges(mesh: Mesh) -> int:
    drawn = (submesh for submesh in mesh.submeshes if submesh.operation.corners == 3)
    corners = np.concatenate([mesh.geometry_of(submesh).positions[primitives(mesh, submesh)] for submesh in drawn])
    faces = np.unique(corners.reshape(-1, 3) + np.float32(0), axis=0, return_inverse=True)[1].reshape(-1, 3)
    faces = faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]
    edges = np.sort(np.stack([faces, np.roll(faces, 1, axis=1)], axis=2).reshape(-1, 2))
    return int((np.unique(edges, axis=0, return_counts=True)[1] == 1).sum())


def compare_pictures(judge: Judge, mesh: Mesh, folder: Path, stem: Path) -> list[float]:
    """Returns how far Ogre's picture of each level is from the mesh's, in levels of 255 inside either outline."""
    pictures = []
    for number, level in enumerate(each_level(mesh)):
        io_ovmesh.write(level, path := folder / f"level{number}.mesh", report=io_ovmesh.Report())
        judge.render(path, png := stem.with_name(f"{stem.name}_{number}.png"))
        image: Any = bpy.data.images.load(str(png))
        pictures.append(np.array(image.pixels[:]).reshape(-1, 4)[:, :3])
    full, *lower = pictures
    inside = [((full != full[0]) | (picture != full[0])).any(axis=1) for picture in lower]
    return [255 * float(np.abs(picture - full)[mask].mean()) for picture, mask in zip(lower, inside, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--meshoptimizer", default=ctypes.util.find_library("meshoptimizer"), help="its shared library")
    parser.add_argument("--pictures", type=Path, help="draw each level in Ogre, into this folder")
    arguments = parser.parse_args(sys.argv[sys.argv.index("--") + 1 :])
    peer = ctypes.CDLL(arguments.meshoptimizer or sys.exit("meshoptimizer's shared library is needed, as the peer"))
    judge = arguments.pictures and (find_judge() or sys.exit("Ogre 14 is needed for pictures"))
    registration.register()
    found = (one for path in arguments.paths for one in (sorted(path.rglob("*")) if path.is_dir() else [path]))
    for path in (path.resolve() for path in found if path.suffix.lower() in (".mesh", ".glb", ".gltf")):
        with tempfile.TemporaryDirectory() as scratch:
            try:
                load_edited(path)
                lists = triangle_lists(export(plain := Path(scratch, "plain", "a.mesh"), 0))
            except io_ovmesh.OvmeshError as error:
                print(f"{path.name}: {error}")
                continue
            if (count := sum(map(len, lists))) < FEWEST_TRIANGLES:
                continue
            mesh = export(lean := Path(scratch, "levels", "a.mesh"), LEVELS)
            levels = list(each_level(mesh))
            line = (
                f"{path.name}: misses {sum(map(count_misses, lists)) / count:.2f} a triangle; "
                f"over meshoptimizer's {[round(compare_misses(peer, level), 2) for level in levels]}; "
                f"levels add {lean.stat().st_size / plain.stat().st_size - 1:.0%}; "
                f"triangles {[sum(map(len, triangle_lists(level))) for level in levels]}; "
                f"open edges {list(map(count_open_edges, levels))}"
            )
            if judge:
                arguments.pictures.mkdir(parents=True, exist_ok=True)
                gaps = compare_pictures(judge, mesh, lean.parent, arguments.pictures.resolve() / path.stem)
                line += f"; pictures differ by {np.round(gaps, 1).tolist()}"
            print(line, flush=True)


main()
