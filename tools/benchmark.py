"""Measures io_ovmesh against its peers in one run, on Linux, and prints ratios and peak memory."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from harness import TOOLS, blenders
from harness.processes import megabytes_with_children

OURS_OUT, OURS_IN = "export_scene.ogre", "import_scene.ogre"
OVERLOAD_OUT, OVERLOAD_IN = "export_scene.overload", "import_scene.overload"
GLTF_OUT, GLTF_IN = "export_scene.gltf", "import_scene.gltf"
OVERLOAD_SCENE = "overload/Assets/a.ovscene"
GROWTH_AIM = 12
"""For ten times the work."""


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:6.2f} s {self.megabytes:5.0f} MB"


def median_of(costs: Iterable[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


class Bench:
    """Each figure is the median of fresh processes. In Blender, memory is the peak above that before the call."""

    def __init__(self, blender: blenders.Blender, folder: Path, repeats: int, size: float) -> None:
        self.blender, self.folder, self.repeats, self.size = blender, folder, repeats, size
        self.blend = cache(self._blend)

    def job(self, **request: Any) -> Any:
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
        self.job(job="build", model=model, scale=scale * self.size, path=path)
        return path

    def median(self, measure: Callable[[], Cost]) -> Cost:
        return median_of(measure() for _ in range(self.repeats))

    def fresh_path(self, file: str) -> str:
        """Empties the file's top folder, since an export may skip what it finds there."""
        shutil.rmtree(self.folder / Path(file).parts[0], ignore_errors=True)
        (self.folder / file).parent.mkdir(parents=True)
        return str(self.folder / file)

    def once(
        self, operator: str, file: str, blend: str | None = None, add_on: str | None = None, **options: Any
    ) -> Cost:
        """Exports `blend` to the file, or without one imports the file."""
        options["filepath"] = self.fresh_path(file) if blend else str(self.folder / file)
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
    ratios = f"time x{ratio:.2f}{verdict(ratio, aim)}, memory x{memory:.2f}{verdict(memory, memory_aim)}"
    print(f"{work:30} {ours} | {peer:12} {theirs} | {ratios}", flush=True)


def verdict(value: float, aim: float | None) -> str:
    return "" if aim is None else f" (aim {aim}: {'met' if value <= aim else 'MISSED'})"


def mesh_out(bench: Bench) -> None:
    torus, run = bench.blend("torus"), bench.operator
    gltf = run(GLTF_OUT, "gltf/a.glb", torus, export_tangents=True)
    row("Export, with tangents", run(OURS_OUT, "ogre/a.mesh", torus), "glTF", gltf, 0.5)
    obj = run("wm.obj_export", "obj/a.obj", torus)
    row("Export, no tangents", run(OURS_OUT, "ogre/a.mesh", torus, tangents="NONE"), "OBJ", obj, 1)


def mesh_in(bench: Bench) -> None:
    for work, model in (
        ("Import, welded", "torus"),
        ("Import, with custom normals", "shaded torus"),
        ("Import, with sharp edges", "creased torus"),
        ("Import, with both", "creased, shaded torus"),
    ):
        bench.once(OURS_OUT, "ogre/a.mesh", bench.blend(model), tangents="NONE")
        bench.once(GLTF_OUT, "gltf/a.glb", bench.blend(model))
        row(work, bench.operator(OURS_IN, "ogre/a.mesh"), "glTF", bench.operator(GLTF_IN, "gltf/a.glb"), 0.8, 1)


def xml(bench: Bench) -> None:
    bench.once(OURS_OUT, "ogre/a.mesh", bench.blend("torus"))
    row(
        ".mesh to XML",
        bench.convert("ogre/a.mesh", "x.mesh.xml"),
        "converter",
        bench.ogre_convert("ogre/a.mesh", "o.mesh.xml"),
        0.75,
        0.2,
    )
    converter = bench.ogre_convert("o.mesh.xml", "o.mesh")
    row("XML to .mesh", bench.convert("o.mesh.xml", "y.mesh"), "converter", converter, 1.75, 0.2)
    row("XML to .mesh, one core", bench.convert("o.mesh.xml", "y.mesh", "--jobs", "1"), "converter", converter)


def rig(bench: Bench) -> None:
    run = bench.operator
    for keys, model in (("Bezier", "rig"), ("linear", "baked rig")):
        ours = run(OURS_OUT, "ogre/a.mesh", bench.blend(model))
        row(
            f"Rig, {keys} keys, out",
            ours,
            "glTF",
            run(GLTF_OUT, "gltf/a.glb", bench.blend(model), export_tangents=True),
            0.5,
        )
    # Both of the last two files have a key on every frame.
    row("Rig, in", run(OURS_IN, "ogre/a.mesh"), "glTF", run(GLTF_IN, "gltf/a.glb"), 0.5)


def scene(bench: Bench) -> None:
    blend, run = bench.blend("crowd"), bench.operator
    ours = run(OURS_OUT, "ogre/a.scene", blend)
    row("2,000 objects, out", ours, "glTF", run(GLTF_OUT, "gltf/a.glb", blend), 1)
    row("The same, both with tangents", ours, "glTF", run(GLTF_OUT, "gltf/a.glb", blend, export_tangents=True))


def again(bench: Bench) -> None:
    """Exports the crowd, and a level, twice in one Blender, with one object moved in between."""
    engines = ("Ogre", OURS_OUT, "ogre/a.scene"), ("Overload", OVERLOAD_OUT, OVERLOAD_SCENE)
    for model, (engine, operator, file) in product(("crowd", "level"), engines):
        request = {"operator": operator, "blend": bench.blend(model), "top": str(bench.folder / Path(file).parts[0])}
        runs = [bench.job(job="export_again", path=bench.fresh_path(file), **request) for _ in range(bench.repeats)]
        first, second = (median_of(Cost(**run[name]) for run in runs) for name in ("first", "second"))
        row(f"{model.title()} again, {engine}", second, "first export", first, 0.25)
        changed = max((run["changed"] for run in runs), key=len)
        print(f"    files changed: {len(changed)}{verdict(len(changed), 1)}: {', '.join(changed[:3])}", flush=True)


def rigs_out(bench: Bench) -> None:
    for model in ("rigs", "rigs on tracks"):
        many, few = (bench.operator(OURS_OUT, "ogre/a.scene", bench.blend(model, scale)) for scale in (1, 0.1))
        row(f"200 {model}, out", many, "20", few)
        row("The same", many, "glTF", bench.operator(GLTF_OUT, "gltf/a.glb", bench.blend(model)))


def shape_keys(bench: Bench) -> None:
    """The glTF add-on drops shape keys where it applies modifiers, so it gets the mesh without Mirror in each row."""
    blend, run = bench.blend("shape keys"), bench.operator
    gltf = run(GLTF_OUT, "gltf/a.glb", blend)
    row("500 shape keys, out", run(OURS_OUT, "ogre/a.mesh", blend), "glTF", gltf, 0.5)
    row("The same, with Mirror", run(OURS_OUT, "ogre/a.mesh", bench.blend("mirrored shape keys")), "glTF", gltf)
    row("A tenth of the vertices moved", run(OURS_OUT, "ogre/a.mesh", bench.blend("small shape keys")), "glTF", gltf)


def import_growth(bench: Bench, what: str, most: int, operator: str) -> None:
    """Imports ten times as much. An import of two comes first, or loading modules would flatter the ratio."""

    def measure(options: dict[str, Any]) -> Cost:
        return Cost(**bench.job(job="operate", operator=operator, options=options, warm_up=warm_up))

    few = max(round(most * bench.size / 10), 1)
    warm_up, small, large = bench.job(job="write", what=what, counts=[2, few, 10 * few], top=str(bench.folder))
    costs = [bench.median(partial(measure, options)) for options in (large, small)]
    row(f"Import {10 * few:,} {what}", costs[0], f"{few:,}", costs[1], GROWTH_AIM)


def rigs_in(bench: Bench) -> None:
    import_growth(bench, "rigged files", 200, OURS_IN)


def nodes_in(bench: Bench) -> None:
    import_growth(bench, "scene nodes", 20_000, OURS_IN)


def models_in(bench: Bench) -> None:
    import_growth(bench, "Overload models", 500, OVERLOAD_IN)


def growth(bench: Bench) -> None:
    for scale in (0.1, 1, 3, 10):
        costs = {"export": bench.operator(OURS_OUT, "ogre/a.mesh", bench.blend("torus", scale))}
        costs["import"] = bench.operator(OURS_IN, "ogre/a.mesh")
        if scale <= 3:
            costs |= {
                "to XML": bench.convert("ogre/a.mesh", "g.mesh.xml"),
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
    row("Export, with tangents", bench.operator(OURS_OUT, "ogre/a.mesh", torus), "blender2ogre", theirs)
    bench.convert("ogre/a.mesh", "t.mesh.xml")
    theirs = bench.once("ogre.import_mesh", "t.mesh.xml", None, add_on)
    row("Import of XML", bench.operator(OURS_IN, "t.mesh.xml"), "blender2ogre", theirs)


PARTS = {
    part.__name__: part
    for part in (
        *(mesh_out, mesh_in, xml, rig, scene, again, rigs_out, shape_keys),
        *(rigs_in, nodes_in, models_in, growth, interface),
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--blender", choices=blenders.NAMES)
    parser.add_argument("--only", nargs="*", choices=PARTS, default=list(PARTS))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--size", type=float, default=1, help="a factor on every model, for a quick trial")
    parser.add_argument("--blender2ogre", type=Path, metavar="FOLDER", help="a folder that holds that add-on")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(blenders.choose(arguments.blender), Path(folder), arguments.repeats, arguments.size)
        for name in arguments.only:
            PARTS[name](bench)
        if arguments.blender2ogre:
            blender2ogre(bench, arguments.blender2ogre)


if __name__ == "__main__":
    main()
