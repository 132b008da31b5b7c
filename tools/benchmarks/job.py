"""One measurement in a Blender of its own. It takes a JSON request, and prints a JSON answer."""

import json
import sys
import tempfile
import time
from functools import reduce
from pathlib import Path
from typing import Any

import addon_utils
import bpy

ANSWER_MARK = "measured "


def megabytes(field: str) -> float:
    """Of this process, on Linux."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def register() -> dict[str, float]:
    start = time.perf_counter()
    from io_ovmesh.blender import registration

    registration.register()
    return {"seconds": time.perf_counter() - start}


def build(model: str, scale: float, path: str) -> dict[str, float]:
    from benchmarks.models import BUILDERS

    BUILDERS[model](scale)
    bpy.ops.wm.save_as_mainfile(filepath=path, compress=False)
    return {}


def write(what: str, counts: list[int], top: str) -> list[dict[str, Any]]:
    """Writes files to import, and returns the operator's options for each count."""
    from benchmarks.import_files import WRITERS

    register()
    answers = []
    for count in counts:
        _empty_file()
        answers.append(WRITERS[what](count, Path(tempfile.mkdtemp(dir=top))))
    return answers


def operate(
    operator: str,
    options: dict[str, Any],
    blend: str | None = None,
    add_on: str | None = None,
    warm_up: dict[str, Any] | None = None,
) -> dict[str, float]:
    register()
    if warm_up:
        _measure(operator, warm_up)
        _empty_file()
    if blend:
        bpy.ops.wm.open_mainfile(filepath=blend)
        bpy.ops.object.select_all(action="SELECT")
        objects: Any = bpy.context.view_layer and bpy.context.view_layer.objects
        objects.active = objects[0]
    if add_on:
        sys.path.append(str(Path(add_on).parent))
        addon_utils.enable(Path(add_on).name, default_set=True)
    return _measure(operator, options)


def export_again(operator: str, blend: str, path: str, top: str) -> dict[str, Any]:
    """Also names the files below `top` that the second export wrote or removed, leaving out our own records."""

    def stamps() -> set[tuple[str, int, int]]:
        files = (file for file in Path(top).rglob("*") if file.is_file() and ".ovmesh" not in file.parts)
        return {(str(file.relative_to(top)), file.stat().st_ino, file.stat().st_mtime_ns) for file in files}

    first = operate(operator, {"filepath": path}, blend)
    before = stamps()
    bpy.data.objects[len(bpy.data.objects) // 2].location.z += 1
    second = _measure(operator, {"filepath": path})
    return {"first": first, "second": second, "changed": sorted({name for name, *_ in before ^ stamps()})}


def _measure(operator: str, options: dict[str, Any]) -> dict[str, float]:
    bpy.context.evaluated_depsgraph_get()
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before, start = megabytes("VmRSS"), time.perf_counter()
    call: Any = reduce(getattr, operator.split("."), bpy.ops)
    if call(**options) != {"FINISHED"}:
        sys.exit(f"{operator} did not finish")
    return {"seconds": time.perf_counter() - start, "megabytes": megabytes("VmHWM") - before}


def _empty_file() -> None:
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)


def preview() -> dict[str, float]:
    from benchmarks.preview import measure

    register()
    return measure()


if __name__ == "__main__":
    request = json.loads(sys.argv[-1])
    _empty_file()
    print(ANSWER_MARK + json.dumps(globals()[request.pop("job")](**request)))
