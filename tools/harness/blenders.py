"""Chooses a Blender, and runs scripts in it."""

import json
import os
import platform
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from . import BUILD, TOOLS, SetupError, debian, official_bpy, packages, platforms

NAMES = ("old", "new", "bpy-4.2", "bpy-4.3", "bpy-4.4", "bpy-4.5", "bpy-5.0", "windows", "vulkan")
OLDEST = (4, 2)

_LAUNCH = TOOLS / "jobs" / "launch.py"
_PROBE = (
    "import sys, json, importlib.util as u; "
    "print('probe', json.dumps([sys.executable, sys.version, "
    "[name for name in ('numpy', 'lxml', 'etcpak', 'pytest', 'hypothesis') if not u.find_spec(name)]]))"
)


@dataclass(frozen=True)
class Blender:
    description: str
    program: str
    """Blender itself, or for a wheel the Python that imports it."""
    is_wheel: bool = False
    emulated: bool = False
    tree: debian.Tree | platforms.Wine | platforms.Lavapipe | None = None
    site: Path | None = None
    """A private folder with the packages that its Python lacks."""
    options: tuple[str, ...] = ()

    @property
    def has_virtual_screen(self) -> bool:
        return not self.is_wheel and bool(self.tree or shutil.which("xvfb-run"))

    def command(self, *arguments: str | Path, window: bool = False) -> list[str]:
        """The command line that starts the program. `window` gives it a virtual screen."""
        command = [*(("xvfb-run", "-a") if window else ()), self.program, *self.options, *map(str, arguments)]
        return self.tree.command(*command) if self.tree else command

    def script_command(self, script: str | Path, *arguments: str | Path, window: bool = False) -> list[str]:
        """The command line that runs a script, which finds its arguments after "--" in sys.argv."""
        if self.is_wheel:
            options = ["-s", "-P"]
        else:
            options = [*(() if window else ("--background",)), "--factory-startup", "--python-exit-code", "1"]
            options.append("--python")
        return self.command(*options, _LAUNCH, "--", self.site or "", script, *arguments, window=window)

    def run_script(
        self, script: str | Path, *arguments: str | Path, window: bool = False, check: bool = False, **options: Any
    ) -> subprocess.CompletedProcess[Any]:
        """Runs a script in a private profile. The options are those of subprocess.run."""
        options.setdefault("env", environment())
        return subprocess.run(self.script_command(script, *arguments, window=window), check=check, **options)


def environment(profile: Path = BUILD / "profile") -> dict[str, str]:
    """The environment that keeps Blender away from the user's own profile."""
    profile.mkdir(parents=True, exist_ok=True)  # Blender ignores a folder that is absent
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("BLENDER_USER_")}
    return inherited | {"BLENDER_USER_RESOURCES": str(profile)}


def choose(name: str | None = None) -> Blender:
    """The Blender of one of NAMES, or else the best at hand. Installs what it needs, and says which it took."""
    blender = _named(name) if name else _best()
    print(f"Using {blender.description}", file=sys.stderr, flush=True)
    return blender


def _best() -> Blender:
    for candidate in (_installed, _wheel, lambda: _named("new"), lambda: _named("old")):
        try:
            return candidate()
        except SetupError as reason:
            print(f"Looking further: {reason}", file=sys.stderr, flush=True)
    raise SetupError("found no Blender: install 4.2 or later, and put it on PATH or name it in BLENDER")


def _named(name: str) -> Blender:
    if name == "windows":
        description = f"the official bpy {platforms.WINDOWS_BPY} wheel for Windows, under Wine"
        return Blender(description, str(platforms.install_windows_python()), is_wheel=True, tree=platforms.Wine())
    if name == "vulkan":
        new, driver = _named("new"), platforms.install_lavapipe(debian.TREES["new"])
        return replace(
            new, description=f"{new.description}, on Vulkan", tree=driver, options=("--gpu-backend", "vulkan")
        )
    if tree := debian.TREES.get(name):
        version = _version(tree.command("blender"))
        return Blender(
            f"Blender {version} of Debian {tree.suite}, in {tree.folder}",
            "blender",
            tree=tree,
            site=packages.compressor_site(),
        )
    python, site = official_bpy.install(name.removeprefix("bpy-"))
    emulated = official_bpy.EMULATED
    description = f"the official {name} wheel{', emulated,' if emulated else ''} in {site}"
    return Blender(description, str(python), is_wheel=True, emulated=emulated, site=site)


def _installed() -> Blender:
    for name in filter(None, (os.environ.get("BLENDER"), "blender")):
        if not (found := shutil.which(name)):
            print(f"There is no program {name}", file=sys.stderr)
            continue
        program = str(Path(found).absolute())
        version = _version([program])
        if tuple(map(int, version.split("."))) >= OLDEST:
            return Blender(f"Blender {version} at {program}", program, site=_missing_packages(program))
        print(f"{program} is Blender {version}, which is too old", file=sys.stderr)
    raise SetupError("no Blender 4.2 or later is in BLENDER or on PATH")


def _wheel() -> Blender:
    if sys.platform == "linux" and platform.machine() != "x86_64":
        raise SetupError(f"there is no bpy wheel for Linux on {platform.machine()}")
    # The wheels for Python 3.11 are built against numpy 1.x, but not all of them say so.
    numpy = ["numpy<2"] if sys.version_info < (3, 12) else []
    site = packages.private_site(sys.executable, sys.version, ["bpy>=4.2", *numpy, *packages.requirements("test")])
    report = f"import os, sys; sys.path.insert(0, {str(site)!r}); import bpy; "
    report += "print('Blender', bpy.app.version_string, flush=True); os._exit(0)"
    version = _version([sys.executable, "-c", report])
    return Blender(f"the bpy {version} wheel in {site}", sys.executable, is_wheel=True, site=site)


def _missing_packages(program: str) -> Path | None:
    probe = [program, "--background", "--factory-startup", "--python-expr", _PROBE]
    python, version, missing = json.loads(_find_in_output(probe, r"^probe (.*)"))
    # The requirement says on which platforms etcpak is to be had.
    wanted = [next((r for r in packages.requirements("test") if r.startswith(name)), name) for name in missing]
    return packages.private_site(python, version, wanted) if wanted else None


def _version(command: list[str]) -> str:
    return _find_in_output([*command, "--version"], r"^Blender (\d+(?:\.\d+)+)")


def _find_in_output(command: list[str], pattern: str) -> str:
    result = subprocess.run(command, env=environment(), capture_output=True, text=True, errors="replace", check=False)
    if found := re.search(pattern, result.stdout, re.MULTILINE):
        return found[1]
    raise SetupError(f"Blender does not start: {result.stderr.strip()[-500:]}")
