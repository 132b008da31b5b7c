"""Private Debian trees that hold a real Blender and a real Ogre, on x86-64 or Arm. They need root."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from textwrap import shorten

from . import ROOT, SetupError, step

CACHE = Path(os.environ.get("RIG_HOME", "/var/cache/ovmesh-rig")).absolute()
APT = ("sh", Path(__file__).with_name("apt.sh"))

_SYSTEM_FOLDERS = {"bin", "etc", "lib", "sbin", "usr", "var"}
# The mounts live in a private namespace, so they end with the command.
# The tree is made a mount point itself, or no other tree could be entered from inside it.
_ENTER = """
tree=$1; shift
mount --bind "$tree" "$tree"
while [ "$1" != -- ]; do mkdir -p "$tree$1"; mount --rbind "$1" "$tree$1"; shift; done; shift
exec chroot "$tree" env -C "$PWD" -u PYTHONHOME PATH=/usr/sbin:/usr/bin:/bin LANG=C.UTF-8 "$@"
"""


@dataclass(frozen=True)
class Tree:
    folder: Path
    suite: str
    packages: str
    options: tuple[str, ...] = ("--variant=apt",)

    def build(self) -> None:
        """Installs the tree unless it is there, which takes about a minute."""
        if self.folder.is_dir():
            return
        install_program("mmdebstrap", package="mmdebstrap")
        with locked(self.folder.name):
            if self.folder.is_dir():
                return
            with step(f"installing Debian {self.suite} into {self.folder}"):
                self._install()

    def _install(self) -> None:
        staged = self.folder.with_suffix(".part")
        run("rm", "-rf", "--one-file-system", staged)
        run(
            *("unshare", "--mount", "mmdebstrap", "--quiet", *self.options),
            f"--include={','.join(self.packages.split())}",
            # A caching mirror's release files may be past their date.
            '--aptopt=Acquire::Check-Valid-Until "false"',
            '--aptopt=Acquire::Check-Date "false"',
            *(self.suite, staged, _mirror()),
        )
        staged.rename(self.folder)

    def command(self, *program: str | Path) -> list[str]:
        """The command line that runs a program in the tree, which is built if need be."""
        self.build()
        _require_root()
        enter = ["unshare", "--mount", "sh", "-ec", _ENTER, "tree", str(self.folder)]
        return [*enter, *_visible_folders(), "--", *map(str, program)]


_COMMON = (
    "blender python3-numpy python3-lxml python3-pytest python3-hypothesis "
    "libgl1-mesa-dri libegl1 libegl-mesa0 libglx-mesa0 xvfb xauth mount"
)
# Without these, Blender 5 prints a traceback at each start.
_HTTP = "python3-cattr python3-requests"
TREES = {
    "old": Tree(CACHE / "trixie", "trixie", f"{_COMMON} ogre-1.12-tools libassimp5"),
    "new": Tree(CACHE / "sid", "sid", f"{_COMMON} {_HTTP} ogre-14-tools python3-ogre-14 python3-scipy assimp-utils"),
}


def can_enter_trees() -> bool:
    is_debian = sys.platform == "linux" and Path("/etc/debian_version").exists()  # Wine sees that file too
    return is_debian and os.geteuid() == 0 and bool(shutil.which("mount"))


def install_program(program: str, package: str) -> None:
    """Installs one of Debian's packages on the host, unless its program is on PATH."""
    _require_root()
    with locked("apt"):
        if not shutil.which(program):
            with step(f"installing the package {package}"):
                run(*APT, "update")
                run(*APT, "install", package)


def _require_root() -> None:
    if not can_enter_trees():
        raise SetupError("a private Debian tree needs root on a Debian host")


def _mirror() -> str:
    with locked("apt"):
        run(*APT, "update")
        query = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Identifier: Packages", "Label: Debian"]
        mirrors = subprocess.check_output(query, text=True).split()
    if not mirrors:
        raise SetupError("apt knows no Debian mirror")
    return mirrors[0]


def _visible_folders() -> list[str]:
    """The whole top-level folder of each place in use, unless that would hide part of the tree."""
    places = ["/proc", "/dev", "/sys", "/tmp", tempfile.gettempdir(), Path.cwd(), ROOT, CACHE]
    if corpus := os.environ.get("OVMESH_CORPUS"):
        places.append(corpus)
    visible = set()
    for place in (Path(str(place)).resolve() for place in places):
        if place.is_dir() and place != place.parent:
            top = place.parts[1]
            visible.add(str(place) if top in _SYSTEM_FOLDERS else f"/{top}")
    return sorted(visible - {f"/{name}" for name in _SYSTEM_FOLDERS})


@contextmanager
def locked(name: str) -> Iterator[None]:
    import fcntl  # Windows has none

    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def run(*command: str | Path) -> None:
    if status := subprocess.call(command, stdin=subprocess.DEVNULL):
        raise SetupError(f"status {status} from {shorten(' '.join(map(str, command)), 200)}")
