"""Takes a screenshot for the docs on a virtual screen: `python3 tools/screenshot.py docs/images/preview.png`."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import TOOLS, blenders

WIDTH, HEIGHT = 1200, 860


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", type=Path)
    parser.add_argument("--blender", choices=("old", "new"), default="new")
    parser.add_argument("--of", choices=("preview", "clips", "dialog"), default="preview", help="what is shown")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        # Blender's own screenshots are black under Xvfb, so the job reads the file in which Xvfb keeps its screen.
        arguments = (Path(folder, "Xvfb_screen0"), options.picture.resolve(), options.of)
        command = blenders.choose(options.blender).script_command(TOOLS / "screenshot_job.py", *arguments, window=True)
        place = command.index("xvfb-run") + 1
        command[place:place] = ["-s", f"-screen 0 {WIDTH}x{HEIGHT}x24 -fbdir {folder}"]
        return subprocess.call(command, env=blenders.environment())


if __name__ == "__main__":
    sys.exit(main())
