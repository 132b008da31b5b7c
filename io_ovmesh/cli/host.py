"""What the command line can do where it runs. Under Blender, a subclass adds formats and verbs."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..files.suffixes import NEED_BLENDER, suffix_of
from ..model.errors import OvmeshError
from ..model.game import Game
from ..model.option_fields import Options
from ..model.options import WriteOptions
from .conversion import Conversion


class Host:
    program = "ovmesh"
    option_kinds: tuple[type[Options], ...] = (WriteOptions,)
    other_formats: tuple[str, ...] = ()
    """Suffixes that it converts besides Ogre's."""
    can_fork = True
    """Whether `multiprocessing` can copy or restart this process."""

    def kept_games(self) -> list[Game]:
        """Returns the games of the user's preferences."""
        return []

    def add_verbs(self, verbs: Any) -> None:
        """Adds parsers to argparse's `verbs`, each with a `run` default."""

    def worker_command(self, arguments: Sequence[str]) -> tuple[list[str], dict[str, str]] | None:
        """Returns the command line and environment that start this command again, if that can be done."""
        package = Path(__file__).parents[1]
        paths = os.pathsep.join(filter(None, [str(package.parent), os.environ.get("PYTHONPATH")]))
        python, environment = sys.executable, os.environ | {"PYTHONPATH": paths}
        if sys.platform == "win32" and sys.prefix != sys.base_prefix:
            # A venv's python.exe only starts the real one, which is the process to stop and to wait for.
            python, environment["__PYVENV_LAUNCHER__"] = getattr(sys, "_base_executable", python), python
        return [python, "-P", "-m", package.name, *arguments], environment

    def convert_other(self, conversion: Conversion) -> bool:
        """Converts where the library alone cannot. Returns False where `--update` finds nothing to do."""
        source, output = conversion.input, conversion.output
        if suffix_of(source) in NEED_BLENDER or suffix_of(output) in NEED_BLENDER:
            raise OvmeshError(
                f"this needs Blender: run `blender --command ovmesh convert` to get {output.name}", source
            )
        raise OvmeshError(f"cannot be converted to {output.name}", source)
