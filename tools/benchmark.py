"""Measures io_ovmesh against its peers in one run, on Linux, and prints ratios and peak memory."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from harness import TOOLS, blenders
from harness.processes import megabytes_with_children

OURS_OUT, OURS_IN, GLTF_OUT, GLTF_IN = (
    "export_scene.ogre",
    "import_scene.ogre",
    "export_scene.gltf",
    "import_scene.gltf",
)


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:6.2f} s {self.megabytes:5.0f} MB"


class Bench:
    """Each figure is the median of fresh processes. In Blender, memory is the peak above that before the call."""

    def __init__(self, blender: blenders.Blender, folder: Path, repeats: int) -> None:
        self.blender, self.folder, self.repeats = blender, folder, repeats
        self.blend = cache(self._blend)

    def job(self, **request: Any) -> dict[str, float]:
        result = self.blender.run_script(
            TOOLS / "benchmarks" / "job.py", json.dumps(request), capture_output=True, text=True
        )
        answers = [
            line.removeprefix("measured ") for line in result.stdout.splitlines() if line.startswith("measured ")
        ]
        return (
            json.loads(answers[0])
            if answers
            else sys.exit(f"{request} failed:\n{result.stdout[-2000:]}{result.stderr[-2000:]}")
        )

    def _blend(self, model: str, scale: float = 1) -> str:
        path = str(self.folder / f"{model}-{scale}.blend")
        self.job(job="build", model=model, scale=scale, path=path)
        return path

    def median(self, measure: Callable[[], Cost]) -> Cost:
        return Cost(*map(statistics.median, zip(*(measure() for _ in range(self.repeats)), strict=True)))

    def once(
        self, operator: str, file: str, blend: str | None = None, add_on: str | None = None, **options: Any
    ) -> Cost:
        (self.folder / file).parent.mkdir(exist_ok=True)
        options["filepath"] = str(self.folder / file)
        return Cost(**self.job(job="operate", operator=operator, options=options, blend=blend, add_on=add_on))

    def operator(self, operator: str, file: str, blend: str | None = None, **options: Any) -> Cost:
        return self.median(lambda: self.once(operator, file, blend, **options))

    def program(self, *words: str) -> Cost:
        """A whole process, beside the chosen Blender. Its memory includes that of the processes that it starts."""
        tree, environment = self.blender.tree, os.environ | {"PYTHONPATH": str(TOOLS.parent)}
        command = tree.command(*words) if tree else words
        start = partial(
            subprocess.Popen, command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )

        def measure() -> Cost:
            began, process = time.perf_counter(), start()
            _, status, usage = os.wait4(process.pid, 0)
            return sys.exit(f"{words} failed") if status else Cost(time.perf_counter() - began, usage.ru_maxrss / 1024)

        # The system keeps only the largest one's peak. Watching all takes a core, so that run is not timed.
        watched, together = start(), 0.0
        while watched.poll() is None:
            together = max(together, megabytes_with_children(watched.pid))
        seconds, largest = self.median(measure)
        return Cost(seconds, max(largest, together))

    def convert(self, source: str, output: str, *flags: str) -> Cost:
        paths = (str(self.folder / name) for name in (source, output))
        return self.program("python3", "-m", "io_ovmesh", "convert", *paths, *flags)

    def ogre_convert(self, source: str, output: str) -> Cost:
        paths = (str(self.folder / name) for name in ("converter.log", source, output))
        return self.program("OgreXMLConverter", "-q", "-log", *paths)


def row(
    work: str, ours: Cost, peer: str, theirs: Cost, aim: float | None = None, memory_aim: float | None = None
) -> None:
    ratio, memory = ours.seconds / theirs.seconds, ours.megabytes / max(theirs.megabytes, 1)
    met = aim is not None and ratio <= aim and memory <= (memory_aim or memory)
    verdict = "" if aim is None else f"aim {aim}: {'met' if met else 'MISSED'}"
    print(f"{work:26} {ours} | {peer:12} {theirs} | time x{ratio:.2f}, memory x{memory:.2f} {verdict}", flush=True)


def meshes(bench: Bench) -> None:
    torus, run = bench.blend("torus"), bench.operator
    row(
        "Export, with tangents",
        run(OURS_OUT, "t.mesh", torus),
        "glTF",
        run(GLTF_OUT, "t.glb", torus, export_tangents=True),
        0.5,
    )
    row(
        "Export, no tangents",
        run(OURS_OUT, "n.mesh", torus, tangents="NONE"),
        "OBJ",
        run("wm.obj_export", "n.obj", torus),
        1,
    )
    bench.once(GLTF_OUT, "n.glb", torus)
    row("Import, welded", run(OURS_IN, "n.mesh"), "glTF", run(GLTF_IN, "n.glb"), 0.8)


def xml(bench: Bench) -> None:
    bench.once(OURS_OUT, "x.mesh", bench.blend("torus"))
    row(
        ".mesh to XML",
        bench.convert("x.mesh", "x.mesh.xml"),
        "converter",
        bench.ogre_convert("x.mesh", "o.mesh.xml"),
        0.75,
        0.2,
    )
    converter = bench.ogre_convert("o.mesh.xml", "o.mesh")
    row("XML to .mesh", bench.convert("o.mesh.xml", "y.mesh"), "converter", converter, 1.75, 0.2)
    row("XML to .mesh, one core", bench.convert("o.mesh.xml", "y.mesh", "--jobs", "1"), "converter", converter)


def rig(bench: Bench) -> None:
    run = bench.operator
    for keys, model in (("Bezier", "rig"), ("linear", "baked rig")):
        ours = run(OURS_OUT, "rig.mesh", bench.blend(model))
        row(
            f"Rig, {keys} keys, out",
            ours,
            "glTF",
            run(GLTF_OUT, "rig.glb", bench.blend(model), export_tangents=True),
            0.5,
        )
    # Both of the last two files have a key on every frame.
    row("Rig, in", run(OURS_IN, "rig.mesh"), "glTF", run(GLTF_IN, "rig.glb"), 0.5)


def scene(bench: Bench) -> None:
    blend, run = bench.blend("crowd"), bench.operator
    row("2,000 objects, out", run(OURS_OUT, "crowd/a.scene", blend), "glTF", run(GLTF_OUT, "crowd.glb", blend), 1)


def growth(bench: Bench) -> None:
    for scale in (0.1, 1, 3, 10):
        costs = {"export": bench.operator(OURS_OUT, "g.mesh", bench.blend("torus", scale))}
        costs["import"] = bench.operator(OURS_IN, "g.mesh")
        if scale <= 3:
            costs |= {
                "to XML": bench.convert("g.mesh", "g.mesh.xml"),
                "from XML": bench.convert("g.mesh.xml", "h.mesh"),
            }
        print(
            f"{scale:4} million triangles: " + " | ".join(f"{work} {cost}" for work, cost in costs.items()), flush=True
        )


def interface(bench: Bench) -> None:
    seconds = statistics.median(bench.job(job="register")["seconds"] for _ in range(bench.repeats))
    print(f"Registering: {seconds * 1000:.0f} ms (aim 30)")
    for name, value in bench.job(job="preview").items():
        print(f"Preview, {name}: {value:.3g}")


def blender2ogre(bench: Bench, folder: Path) -> None:
    add_on = str(next(folder.resolve().glob("**/io_ogre")))
    torus = bench.blend("torus")
    theirs = bench.once("ogre.export", "b2o/a.scene", torus, add_on)
    row("Export, with tangents", bench.operator(OURS_OUT, "t.mesh", torus), "blender2ogre", theirs)
    bench.convert("t.mesh", "t.mesh.xml")
    theirs = bench.once("ogre.import_mesh", "t.mesh.xml", None, add_on)
    row("Import of XML", bench.operator(OURS_IN, "t.mesh.xml"), "blender2ogre", theirs)


PARTS = {part.__name__: part for part in (meshes, xml, rig, scene, growth, interface)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--blender", choices=blenders.NAMES)
    parser.add_argument("--only", nargs="*", choices=PARTS, default=list(PARTS))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--blender2ogre", type=Path, metavar="FOLDER", help="a folder that holds that add-on")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(blenders.choose(arguments.blender), Path(folder), arguments.repeats)
        for name in arguments.only:
            PARTS[name](bench)
        if arguments.blender2ogre:
            blender2ogre(bench, arguments.blender2ogre)


if __name__ == "__main__":
    main()
