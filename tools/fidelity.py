"""Sends every mesh of a folder through Blender and back, and asks the real Ogre whether it is the same.

python3 tools/run.py script [--blender new] tools/fidelity.py FOLDER
"""

import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import bpy

import io_ovmesh
from harness.judge import Judge, find_judge
from harness.playback import largest_gap
from io_ovmesh.blender import registration
from io_ovmesh.blender.exporter.files import export_file
from io_ovmesh.model.options import ExportOptions

RIG_TOLERANCE = 1e-3


@dataclass
class Verdicts:
    outputs: dict[Path, Path] = field(default_factory=dict)
    """For each mesh that Ogre can play, where it was exported."""
    differing: dict[Path, str] = field(default_factory=dict)
    gaps: dict[Path, float] = field(default_factory=dict)
    """For each animated rig, how far Blender's playing strays from Ogre's, as a share of its size."""


def measure(folder: Path, judge: Judge, scratch: Path) -> Verdicts:
    found = sorted(path.resolve() for path in folder.rglob("*") if path.suffix.lower() == ".mesh")
    unplayable = judge.pairs((path, path) for path in found)
    verdicts, report = Verdicts(), io_ovmesh.Report()
    for number, path in enumerate(path for path in found if path not in unplayable):
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True, load_ui=False)
        obj = io_ovmesh.to_object(io_ovmesh.read(path, report=report), report=report)
        verdicts.outputs[path] = scratch / str(number) / path.name
        export_file(verdicts.outputs[path], ExportOptions(), report)
        if obj.parent and obj.parent.animation_data:
            verdicts.gaps[path] = largest_gap(obj, *judge.dump(path))
    verdicts.differing = judge.pairs(verdicts.outputs.items())
    return verdicts


def main() -> None:
    judge = find_judge() or sys.exit("Ogre 14 is needed: run `python3 tools/run.py setup --blender new` first")
    registration.register()
    with tempfile.TemporaryDirectory() as scratch:
        verdicts = measure(Path(sys.argv[-1]), judge, Path(scratch))
    for path, reason in verdicts.differing.items():
        print(f"differs: {path}: {reason}")
    for path, gap in verdicts.gaps.items():
        if gap > RIG_TOLERANCE:
            print(f"strays: {path}: by {gap:.2%} of its size")
    count, gaps = len(verdicts.outputs), verdicts.gaps.values()
    print(f"{count - len(verdicts.differing)} of {count} meshes that Ogre plays are the same after import and export")
    within = sum(gap <= RIG_TOLERANCE for gap in gaps)
    print(f"{within} of {len(gaps)} animated rigs lie within 0.1% of Ogre's; the worst, {max(gaps, default=0):.3%}")


if __name__ == "__main__":
    main()
