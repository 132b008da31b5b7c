"""blender.org's own bpy wheel with Python 3.11 and numpy 1.x. It is for x86-64, so an Arm host emulates it."""

import platform
import shlex
import shutil
from pathlib import Path

from . import debian, packages

EMULATED = platform.machine() != "x86_64"

_PLATFORMS = "manylinux_2_28_x86_64", "manylinux2014_x86_64"
_SYSTEM = debian.Tree(
    debian.CACHE / "amd64",
    "bookworm",
    "python3.11 libstdc++6 libgomp1 libx11-6 libxrender1 libxxf86vm1 libxfixes3 libxi6 libxkbcommon0 libsm6 "
    "libgl1 libegl1",
    ("--arch=amd64", "--variant=extract", "--skip=check/qemu"),
)


def install(version: str) -> tuple[Path, Path]:
    """Returns a Python to run, and the folder of packages that holds this version of bpy."""
    _SYSTEM.build()
    if EMULATED:
        debian.install_program("qemu-x86_64-static", package="qemu-user-static")
    install = "install", "--python-version=3.11", "--only-binary=:all:", *(f"--platform={tag}" for tag in _PLATFORMS)
    site = packages.fill_once(
        debian.CACHE / f"bpy-{version}",
        *install,
        f"bpy=={version}.*",
        "numpy<2",
        *packages.requirements("test"),
        "--target",
    )
    if not (site / "etcpak").exists():  # The folder outlives checkouts, and may be older than that dependency.
        shutil.copytree(packages.compressor_site(*_PLATFORMS), site, dirs_exist_ok=True)
    return _python_wrapper(), site


def _python_wrapper() -> Path:
    """A script that stands in for sys.executable, so that tests can start this Python again."""
    system = _SYSTEM.folder
    wrapper = system / "usr/bin/python"
    libraries = [system / "lib/x86_64-linux-gnu", system / "usr/lib/x86_64-linux-gnu"]
    command = [
        *("env", f"PYTHONHOME={system}/usr", f"PYTHONEXECUTABLE={wrapper}"),
        *(("qemu-x86_64-static", "-cpu", "Nehalem") if EMULATED else ()),
        *(f"{libraries[0]}/ld-linux-x86-64.so.2", "--library-path", ":".join(map(str, libraries))),
        f"{system}/usr/bin/python3.11",
    ]
    wrapper.write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
    wrapper.chmod(0o755)
    return wrapper
