"""One measurement in a Blender of its own. It takes a JSON request, and prints a JSON answer."""

import json
import sys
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


def operate(operator: str, options: dict[str, Any], blend: str | None, add_on: str | None) -> dict[str, float]:
    register()
    if blend:
        bpy.ops.wm.open_mainfile(filepath=blend)
        bpy.ops.object.select_all(action="SELECT")
        objects: Any = bpy.context.view_layer and bpy.context.view_layer.objects
        objects.active = objects[0]
    if add_on:
        sys.path.append(str(Path(add_on).parent))
        addon_utils.enable(Path(add_on).name, default_set=True)
    bpy.context.evaluated_depsgraph_get()
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before, start = megabytes("VmRSS"), time.perf_counter()
    call: Any = reduce(getattr, operator.split("."), bpy.ops)
    call(**options)
    return {"seconds": time.perf_counter() - start, "megabytes": megabytes("VmHWM") - before}


def preview() -> dict[str, float]:
    from benchmarks.preview import measure

    register()
    return measure()


if __name__ == "__main__":
    request = json.loads(sys.argv[-1])
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    print(ANSWER_MARK + json.dumps(globals()[request.pop("job")](**request)))
