"""What is installed beside the Debian trees, and cannot be moved into place: conda-forge's packages, above all."""

import shutil
from collections.abc import Callable
from pathlib import Path

from . import SetupError, debian, step
from .official_bpy import EMULATED

BOX64 = ("box64",) if EMULATED else ()
"""The package, and the program, that runs x86-64 programs on Arm with Arm's own graphics libraries."""
QUIET_BOX64 = ("BOX64_NOBANNER=1", "BOX64_LOG=0")


def is_installed(folder: Path) -> bool:
    return _mark_of(folder).exists()


def install_once(folder: Path, fill: Callable[[], None]) -> Path:
    """Calls `fill` to make the folder, unless that has succeeded before."""
    with debian.locked(folder.name):
        if not is_installed(folder):
            with step(f"installing {folder.name} into {folder.parent}"):
                debian.run("rm", "-rf", "--one-file-system", folder)
                fill()
            _mark_of(folder).touch()
    return folder


def create_prefix(folder: Path, platform: str, *packages: str) -> None:
    """Installs packages of conda-forge, for a platform that need not be this machine's."""
    if not shutil.which("micromamba"):
        raise SetupError("micromamba is not on PATH, and Debian has no package of it")
    with debian.locked("mamba"):
        debian.run(
            *("env", "CONDA_OVERRIDE_GLIBC=2.36", "micromamba", "create", "--quiet", "--yes"),
            *("--root-prefix", debian.CACHE / "mamba", "--prefix", folder, "--platform", platform),
            *("--override-channels", "--channel", "conda-forge", *packages),
        )


def _mark_of(folder: Path) -> Path:
    return folder.with_name(f"{folder.name}.done")
