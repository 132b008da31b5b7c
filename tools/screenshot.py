"""Takes the manual's screenshots again, into docs/images: `python3 tools/screenshot.py [SUBJECT...]`.

It builds the zip, installs it in a clean profile of Blender 5.2, and follows the guides on a virtual screen.
"""

import argparse
import platform
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from harness import ROOT, TOOLS, blenders
from harness.zips import build_zips

WIDTH, HEIGHT = 1200, 860
SUBJECTS = ("first-model", "character", "overload", "kenshi", "preview", "clips")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("subjects", nargs="*", metavar="SUBJECT", help=f"of {', '.join(SUBJECTS)}; default: all")
    parser.add_argument("--into", type=Path, default=ROOT / "docs" / "images", help="the folder for the pictures")
    options = parser.parse_args()
    if unknown := set(options.subjects) - set(SUBJECTS):
        parser.error(f"no such subject: {', '.join(unknown)}")
    blender = replace(blenders.choose("new"), options=("--enable-event-simulate",))
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        (archive,) = build_zips(home, ["linux-x64" if platform.machine() == "x86_64" else "linux-arm64"])
        arguments = (archive, options.into.resolve(), *(options.subjects or SUBJECTS))
        command = blender.script_command(TOOLS / "screenshot_job.py", *arguments, window=True)
        # Blender's own screenshots are black under Xvfb, so the job reads the file in which Xvfb keeps its screen.
        place = command.index("xvfb-run") + 1
        command[place:place] = ["-s", f"-screen 0 {WIDTH}x{HEIGHT}x24 -nocursor -fbdir {home}"]
        return subprocess.call(command, env=blenders.environment(home / "profile") | {"HOME": str(home)})


if __name__ == "__main__":
    sys.exit(main())
