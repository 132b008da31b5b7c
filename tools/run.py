"""Sets up whatever a job needs, then does it. Needs only Python 3.11 or later."""

import argparse
import sys

from harness import BUILD, ROOT, TOOLS, SetupError, blenders
from harness.engines import ENGINES
from harness.lint import run_lint
from harness.suite import run_tests
from harness.zips import PLATFORMS, build_zips, release_notes, write_index


def parse_arguments() -> argparse.Namespace:
    with_blender = argparse.ArgumentParser(add_help=False)
    with_blender.add_argument(
        "--blender", choices=blenders.NAMES, help="a private Blender (Debian, as root) in place of the best at hand"
    )
    parser = argparse.ArgumentParser(description=__doc__)
    jobs = parser.add_subparsers(dest="job", required=True)
    jobs.add_parser("demo", parents=[with_blender], help="export a rigged model, and picture it in the engine")
    jobs.add_parser("test", parents=[with_blender], allow_abbrev=False, help="run the tests; takes pytest's arguments")
    jobs.add_parser("setup", parents=[with_blender], help="only find or install Blender")
    engines = jobs.add_parser("engines", help="install the engines that judge tests/engines (Debian, as root)")
    engines.add_argument("--only", action="append", choices=ENGINES, help="default: all")
    jobs.add_parser("lint", help="check style, types and import rules")
    zips = jobs.add_parser("zips", help="build the zips for users and their index, in dist/")
    zips.add_argument("--platform", action="append", choices=PLATFORMS, help="default: all")
    zips.add_argument("--tag", help="for a release: check this tag against the version, and write dist/notes.md")
    script = jobs.add_parser("script", parents=[with_blender], help="run a Python script in Blender")
    script.add_argument("file")
    script.add_argument("arguments", nargs=argparse.REMAINDER)
    options, unknown = parser.parse_known_args()
    if unknown and options.job != "test":
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    options.pytest_arguments = unknown
    return options


def do_job(options: argparse.Namespace) -> int:
    if options.job == "lint":
        return int(not run_lint())
    if options.job == "engines":
        for name in options.only or ENGINES:
            ENGINES[name].install()
        return 0
    if options.job == "zips":
        notes = options.tag and release_notes(options.tag)
        zips = build_zips(ROOT / "dist", options.platform or PLATFORMS)
        if notes:
            (ROOT / "dist" / "notes.md").write_text(notes, encoding="utf-8")
        print(*zips, write_index(zips), sep="\n")
        return 0
    blender = blenders.choose(options.blender)
    if options.job == "test":
        return int(not run_tests(blender, options.pytest_arguments, options.blender))
    if options.job == "setup":
        return 0
    if options.job == "demo":
        (BUILD / "demo").mkdir(parents=True, exist_ok=True)
        size = ["256"] if blender.emulated else []  # The full picture would take ten minutes.
        return blender.run_script(TOOLS / "demo_job.py", BUILD / "demo", *size).returncode
    return blender.run_script(options.file, *options.arguments).returncode


if __name__ == "__main__":
    try:
        sys.exit(do_job(parse_arguments()))
    except SetupError as error:
        sys.exit(f"Set-up failed: {error}")
