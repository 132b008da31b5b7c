"""Starts a script alike in Blender and under the bpy wheel. Its arguments: -- SITE SCRIPT ARGUMENTS..."""

import os
import runpy
import sys
import traceback
from pathlib import Path

TOOLS = Path(__file__).resolve().parents[1]


def run_and_leave(script: str) -> None:
    """Skips the interpreter's teardown, in which the bpy wheel can crash."""
    import bpy  # noqa: F401  (bmesh, gpu and mathutils exist only afterwards)

    status = 0
    try:
        runpy.run_path(script, run_name="__main__")
    except SystemExit as request:
        if isinstance(request.code, str):
            print(request.code, file=sys.stderr)
        status = request.code if isinstance(request.code, int) else int(request.code is not None)
    except Exception:  # noqa: BLE001
        traceback.print_exc()
        status = 1
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


def main() -> None:
    site, script, *arguments = sys.argv[sys.argv.index("--") + 1 :]
    folders = [folder for folder in (str(TOOLS.parent), str(TOOLS), site) if folder]
    sys.path[:0] = folders
    os.environ["PYTHONPATH"] = os.pathsep.join(folders)  # for the script's own subprocesses
    sys.argv = [script, "--", *arguments]
    if "bpy" in sys.modules:
        runpy.run_path(script, run_name="__main__")
    else:
        run_and_leave(script)


if __name__ == "__main__":
    main()
