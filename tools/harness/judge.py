"""The real Ogre 14 as the judge of .mesh files. It runs in a subprocess: see tools/ogre_judge."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import TOOLS, debian

OGRES_OWN_WARNING = re.compile(r"^.*_FS' \d+:\d+\(\d+\): warning: `pixel' used uninitialized.*\n", re.MULTILINE)
"""Mesa gives it for every `metal_roughness` material, whoever wrote it: Ogre's shader declares an output as `inout`."""


@dataclass(frozen=True)
class Judge:
    tree: debian.Tree | None = None
    """Where Ogre's bindings are, if the python3 on PATH lacks them."""

    def same(self, first: Path, second: Path) -> list[str]:
        """What `second` lost or changed of `first`: nothing if they look and move alike."""
        return self._differences([(first, second)])[0]

    def pairs(self, pairs: Iterable[tuple[Path, Path]]) -> dict[Path, str]:
        """The first file of each pair that differs, with its first few differences."""
        listed = list(pairs)
        verdicts = zip(listed, self._differences(listed), strict=True)
        return {Path(first): "; ".join(found[:3]) for (first, _), found in verdicts if found}

    def dump(self, path: Path) -> tuple[dict[str, Any], dict[str, Any]]:
        """Bones and animations, and the triangles as Ogre computes them: see ogre_judge.dump."""
        import numpy as np  # the harness itself runs on a bare Python

        with tempfile.TemporaryDirectory() as scratch:
            output = Path(scratch, "dump.npz")
            self._run("dump", path, output)
            with np.load(output) as stored:
                arrays = dict(stored)
        return json.loads(arrays.pop("meta").item()), arrays

    def attached(self, path: Path, clip: str = "", time: float = 0) -> dict[str, list[list[float]]]:
        """The matrix of a mesh that a game attaches to each bone, at rest or at a time of a clip."""
        with tempfile.TemporaryDirectory() as scratch:
            output = Path(scratch, "frames.json")
            self._run(path, output, clip, str(time), module="ogre_judge.attached")
            return json.loads(output.read_text())

    def render(self, path: Path, png: Path, animation: str | None = None, time: float = 0) -> str:
        """Draws a mesh with the materials beside it, and returns the warnings and errors of Ogre's log."""
        pose = [f"--animation={animation}", f"--time={time}"] if animation else []
        return self._run("render", path, png, *pose, screen=True)

    def picture(self, path: Path, png: Path, size: int, clip: str = "", time: float = 0) -> str:
        """Draws a .scene through its first camera, and returns the warnings and errors of Ogre's log."""
        return self._run(path, png, str(size), clip, str(time), screen=True, module="ogre_judge.picture")

    def load_game(self, configuration: Path) -> dict[str, Any]:
        """Loads every mesh of a resources.cfg's folders and zips: see ogre_judge.game."""
        *log, meshes = self._run(configuration, screen=True, module="ogre_judge.game").splitlines()
        return {"meshes": json.loads(meshes), "log": log}

    def draw_game(self, root: Path, mesh: str, png: Path) -> str:
        """Loads every folder of a game and draws a mesh of it, and returns the warnings and errors of Ogre's log."""
        return self._run(root, mesh, png, screen=True, module="ogre_judge.game_picture")

    def _differences(self, pairs: list[tuple[Path, Path]]) -> list[list[str]]:
        with tempfile.TemporaryDirectory() as scratch:
            listing, verdicts = Path(scratch, "pairs.json"), Path(scratch, "verdicts.json")
            listing.write_text(json.dumps(pairs, default=os.fspath))
            self._run("pairs", listing, verdicts)
            return json.loads(verdicts.read_text())

    def _run(self, *arguments: str | Path, screen: bool = False, module: str = "ogre_judge") -> str:
        command = [*(("xvfb-run", "-a") if screen else ()), "python3", "-B", "-m", module, *map(str, arguments)]
        result = _run_python(self.tree.command(*command) if self.tree else command)
        if result.returncode:
            raise RuntimeError(f"Ogre stopped with status {result.returncode}:\n{result.stdout}")
        return OGRES_OWN_WARNING.sub("", result.stdout)


def find_judge(build: bool = False) -> Judge | None:
    """The judge, if python3 has Ogre's bindings or the `new` tree is there. `build` installs that tree."""
    probe = "import Ogre, scipy, sys; sys.exit(Ogre.OGRE_VERSION_MAJOR < 14)"
    if shutil.which("python3") and not _run_python(["python3", "-c", probe]).returncode:
        return Judge()
    tree = debian.TREES["new"]
    return Judge(tree) if build or (tree.folder.is_dir() and debian.can_enter_trees()) else None


def _run_python(command: list[str]) -> subprocess.CompletedProcess[str]:
    # The caller may be Blender, whose Python's settings do not suit another.
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    return subprocess.run(
        command,
        env=inherited | {"PYTHONPATH": str(TOOLS)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        check=False,
    )
