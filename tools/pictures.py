"""Exports each .blend file of a folder, and compares Cycles' picture of it with Ogre's.

python3 tools/run.py script [--blender new] tools/pictures.py FOLDER [OPTIONS]
"""

import argparse
import math
import sys
import tempfile
from collections import Counter
from pathlib import Path

import bpy

from harness import BUILD
from harness.judge import Judge, find_judge
from harness.pictures import LIMIT, compare, frame_meshes, light_evenly, put_at_rest
from io_ovmesh.blender import registration
from io_ovmesh.blender.exporter.material.steep_normals import BRIGHTER
from io_ovmesh.blender.exporter.scene.dotscene import STARTS_OVER
from io_ovmesh.model.errors import OvmeshError

DEEP = ("far", "from", "other", "files")
"""An export takes the folders around its own for a game's."""


def judge_file(path: Path, judge: Judge, pair: Path, options: argparse.Namespace) -> tuple[str, str]:
    """Returns same, differs, told (which is differs with a note on the look) or blank, and the details."""
    try:
        bpy.ops.wm.open_mainfile(filepath=str(path), load_ui=False, use_scripts=False)
    except RuntimeError as error:
        return "blank", str(error).strip()
    try:
        put_at_rest(options.saved_frame)
        if not frame_meshes():
            return "blank", "it has no faces"
        if not options.own_light:
            light_evenly()
        with tempfile.TemporaryDirectory() as scratch:
            comparison = compare(judge, Path(scratch, *DEEP))
    except (OvmeshError, RuntimeError) as error:
        return "differs", str(error).strip().rpartition("\n")[2]
    comparison.write_pair(pair)
    if math.isnan(difference := comparison.difference):
        return "blank", "nothing opaque is in view"
    if not comparison.blender[..., :3].any():
        return "blank", " | ".join(["Blender shows it black", *comparison.notes])
    if difference <= LIMIT:
        return "same", f"{difference:.1f}"
    notes = [*comparison.notes, *(line for line in comparison.information if line.startswith((BRIGHTER, STARTS_OVER)))]
    return "told" if notes else "differs", " | ".join([f"{difference:.1f}", *notes])


def main() -> None:
    parser = argparse.ArgumentParser(prog="pictures.py", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--own-light", action="store_true", help="keep each file's lights and world")
    parser.add_argument("--saved-frame", action="store_true", help="have Cycles draw it, and not the first frame")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth file")
    parser.add_argument("--output", type=Path, default=BUILD / "pictures", help="for the pairs, Blender's on the left")
    options = parser.parse_args(sys.argv[sys.argv.index("--") + 1 :])
    judge = find_judge() or sys.exit("Ogre 14 is needed: run `python3 tools/run.py setup --blender new` first")
    registration.register()
    folder, output, verdicts = options.folder.resolve(), options.output.resolve(), Counter[str]()
    output.mkdir(parents=True, exist_ok=True)
    for path in sorted(folder.rglob("*.blend"))[:: options.every]:
        name = path.relative_to(folder)
        verdict, details = judge_file(path, judge, output / f"{'-'.join(name.parts)}.png", options)
        verdicts[verdict] += 1
        print(f"{verdict}: {name}: {details}", flush=True)
    print(
        f"{verdicts['same']} of {verdicts.total() - verdicts['blank']} pictures match; "
        f"{verdicts['told']} of the others have a note; {verdicts['blank']} more files show nothing to compare"
    )


if __name__ == "__main__":
    main()
