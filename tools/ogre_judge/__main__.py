import argparse
import json
import os
import tempfile
import traceback
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from .compare import differences
from .dump import dump
from .engine import Engine, leave


def judge_pair(first: Path, second: Path, verdict: Path) -> NoReturn:
    engine = Engine()  # must outlive the verdict: see leave()
    try:
        found = list(differences(dump(engine, first), dump(engine, second)))
    except RuntimeError as error:
        found = [f"Ogre refuses a file: {error}".replace("\n", " ")]
    except Exception:  # noqa: BLE001  (a forked child must not return to its parent's code)
        found = [f"the judge failed: {traceback.format_exc()}"]
    verdict.write_text(json.dumps(found))
    leave(0)


def judge_in_child(first: str, second: str) -> list[str]:
    """Ogre aborts on some bad files, so each pair gets a process of its own."""
    with tempfile.TemporaryDirectory() as scratch:
        verdict = Path(scratch, "verdict.json")
        if (child := os.fork()) == 0:
            judge_pair(Path(first), Path(second), verdict)
        if status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
            return [f"Ogre stopped with status {status}"]
        return json.loads(verdict.read_text())


def write_dump(mesh: Path, output: Path) -> NoReturn:
    engine = Engine()
    meta, arrays = dump(engine, mesh)
    contents: dict[str, Any] = {"meta": json.dumps(meta), **arrays}
    np.savez(output, **contents)
    leave(0)


def main() -> None:
    parser = argparse.ArgumentParser(prog="ogre_judge")
    parser.add_argument("verb", choices=("dump", "pairs", "render"))
    parser.add_argument("input", type=Path, help="a mesh, or for pairs a JSON list of [first, second]")
    parser.add_argument("output", type=Path, help="an .npz, a JSON list of each pair's differences, or a .png")
    parser.add_argument("--animation", help="with render: the animation to pose")
    parser.add_argument("--time", type=float, default=0, help="with --animation: seconds")
    options = parser.parse_args()
    if options.verb == "pairs":
        verdicts = [judge_in_child(*pair) for pair in json.loads(options.input.read_text())]
        options.output.write_text(json.dumps(verdicts))
    elif options.verb == "dump":
        write_dump(options.input, options.output)
    else:
        from .render import render  # loads the GL libraries

        render(options.input, options.output, options.animation, options.time)


if __name__ == "__main__":
    main()
