"""Makes tests/fixtures/ogre again: our samples as Ogre 14's tools write them, and as Ogre plays them.

Run it beside those tools: python3 tools/run.py script --blender new tools/make_fixtures.py
"""

import json
import shutil
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

import numpy as np

from harness import ROOT
from harness.judge import Judge

FOLDER = ROOT / "tests" / "fixtures" / "ogre"


def run_tool(program: str, source: Path, target: Path, *options: str) -> None:
    target.unlink(missing_ok=True)
    with tempfile.TemporaryDirectory() as for_log:
        subprocess.run([program, *options, source, target], cwd=for_log, check=True, stdout=subprocess.DEVNULL)
    # The tools report some failures only by writing nothing.
    if not target.exists():
        sys.exit(f"{program} did not write {target.name}")


def store_poses(path: Path) -> None:
    meta, arrays = Judge().dump(path)
    positions = {key: values for key, values in arrays.items() if "/anim/" in key or key.endswith("/position")}
    # One stack packs much smaller than an array for each key.
    np.savez_compressed(
        path.with_suffix(".npz"), meta=json.dumps(meta), keys=list(positions), positions=list(positions.values())
    )


def main(scratch: Path) -> None:
    sys.path.append(str(ROOT / "tests"))
    samples, fixtures = import_module("support.samples"), import_module("support.ogre_fixtures")
    FOLDER.mkdir(exist_ok=True)
    # The converter reads XML, so no byte of a fixture comes from our binary writer.
    for name, make in fixtures.MODELS.items():
        samples.write(make(), scratch / f"{name}.xml")
        run_tool("OgreXMLConverter", scratch / f"{name}.xml", FOLDER / name, "-o")
        if name == "flag.mesh":
            # Ogre morphs only positions that have a buffer of their own, which the upgrader gives them.
            run_tool("OgreMeshUpgrader", Path(shutil.move(FOLDER / name, scratch)), FOLDER / name)
        run_tool("OgreXMLConverter", FOLDER / name, FOLDER / f"{name}.xml", "-o")
        if name in fixtures.PLAYED:
            store_poses(FOLDER / name)
    run_tool("OgreXMLConverter", scratch / "leg.skeleton.xml", FOLDER / "leg-big.skeleton", "-o", "-E", "big")
    for name, (source, version, order) in fixtures.UPGRADED.items():
        options = ["-V", fixtures.UPGRADER_VERSIONS[version], "-E", order, "-r"]
        run_tool("OgreMeshUpgrader", FOLDER / source, FOLDER / name, *options, *["-el"] * (source == "rock.mesh"))


with tempfile.TemporaryDirectory() as folder:
    main(Path(folder))
