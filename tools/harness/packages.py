"""Python packages, installed into the checkout's virtual environment or into private folders."""

import hashlib
import os
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Sequence
from pathlib import Path

from . import BUILD, ROOT, SetupError, step

VENV = ROOT / ".venv"


def requirements(group: str) -> list[str]:
    """The run-time dependencies, and those of one dependency group."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    return project["project"]["dependencies"] + project["dependency-groups"][group]


def venv_program(name: str, venv: Path = VENV) -> Path:
    return venv / "Scripts" / f"{name}.exe" if os.name == "nt" else venv / "bin" / name


def pip(*arguments: str | Path) -> None:
    if not venv_program("pip").exists() and subprocess.call([sys.executable, "-m", "venv", VENV]):
        raise SetupError(f"cannot create {VENV}")
    command = [venv_program("python"), "-m", "pip", "--quiet", "--disable-pip-version-check", *arguments]
    if subprocess.call(command):
        raise SetupError(f"pip failed: {' '.join(map(str, arguments))}")


def install_group(group: str) -> None:
    """Brings the virtual environment up to date with a dependency group."""
    wanted = requirements(group)
    stamp = VENV / f"{group}-{_digest(wanted)}.installed"
    if not stamp.exists():
        with step(f"installing the {group} tools into {VENV}"):
            pip("install", *wanted)
        stamp.touch()


def fill_once(folder: Path, *pip_arguments: str) -> Path:
    """Runs pip with a folder as last argument. The folder appears only when it is complete."""
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with step(f"fetching packages into {folder}"), tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            staged = Path(scratch, folder.name)
            pip(*pip_arguments, staged)
            if not folder.exists():  # a parallel run may have been faster
                staged.rename(folder)
    return folder


def private_site(python: str, version: str, wanted: Sequence[str]) -> Path:
    """A folder of packages for another Python, whose own installation stays as it is."""
    folder = BUILD / "site" / _digest([python, version, *wanted])
    return fill_once(folder, "--python", python, "install", "--only-binary=:all:", *wanted, "--target")


def compressor_site(*platforms: str) -> Path:
    """A folder with etcpak, which Debian lacks. Its wheel serves every Python of this machine, or of the platforms."""
    wanted = [*(f"--platform={tag}" for tag in platforms), *(r for r in requirements("test") if "etcpak" in r)]
    return fill_once(BUILD / "site" / _digest(wanted), "install", "--only-binary=:all:", *wanted, "--target")


def _digest(words: Sequence[str]) -> str:
    return hashlib.sha256("\n".join(words).encode()).hexdigest()[:12]
