"""Sends every mesh of a folder through Blender and back, and asks the real Ogre whether it is the same.

python3 tools/run.py script [--blender new] tools/fidelity.py FOLDER [NAME_PART]
"""

import sys
import tempfile
from pathlib import Path

import bpy

import io_ovmesh
from harness.judge import Judge, find_judge
from harness.playback import largest_gap
from io_ovmesh.blender import registration

RIG_TOLERANCE = 1e-3


def fresh_import(path: Path) -> bpy.types.Object:
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True, load_ui=False)
    return io_ovmesh.to_object(io_ovmesh.read(path, report=io_ovmesh.Report()), report=io_ovmesh.Report())


def round_trips(meshes: list[Path], judge: Judge, scratch: Path) -> None:
    from io_ovmesh.blender.exporting.files import export_file
    from io_ovmesh.model.options import ExportOptions

    pairs = [(path, scratch / str(number) / path.name) for number, path in enumerate(meshes)]
    for path, output in pairs:
        fresh_import(path)
        export_file(output, ExportOptions(), io_ovmesh.Report())
    differing = judge.pairs(pairs)
    for path, reason in differing.items():
        print(f"differs: {path}: {reason}")
    print(f"{len(pairs) - len(differing)} of {len(pairs)} meshes that Ogre plays are the same after import and export")


def rigs(meshes: list[Path], judge: Judge) -> None:
    gaps = {}
    for path in meshes:
        obj = fresh_import(path)
        if obj.parent and obj.parent.animation_data:
            gaps[path] = largest_gap(obj, *judge.dump(path))
    for path, gap in gaps.items():
        if gap > RIG_TOLERANCE:
            print(f"strays: {path}: by {gap:.2%} of its size")
    within = [gap for gap in gaps.values() if gap <= RIG_TOLERANCE]
    print(
        f"{len(within)} of {len(gaps)} animated rigs lie within 0.1% of Ogre's, at worst {max(within, default=0):.4%}"
    )


def main() -> None:
    folder, *part = sys.argv[sys.argv.index("--") + 1 :]
    judge = find_judge() or sys.exit("Ogre 14 is needed: run `python3 tools/run.py setup --blender new` first")
    found = sorted(
        p.resolve() for p in Path(folder).rglob("*") if p.suffix.lower() == ".mesh" and "".join(part) in str(p)
    )
    unplayable = judge.pairs((path, path) for path in found)
    meshes = [path for path in found if path not in unplayable]
    print(f"Blender {bpy.app.version_string}; Ogre cannot play {len(unplayable)} of {len(found)} meshes")
    registration.register()
    with tempfile.TemporaryDirectory() as scratch:
        round_trips(meshes, judge, Path(scratch))
    rigs(meshes, judge)


main()
