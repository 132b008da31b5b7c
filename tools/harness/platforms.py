"""Windows, by way of Wine, and Vulkan, drawn in software."""

import platform
from dataclasses import dataclass
from pathlib import Path

from . import debian, packages
from .installs import BOX64, QUIET_BOX64, create_prefix, install_once

WINDOWS_BPY = "4.5"

# The x86-64 Wine is unpacked over this machine's libwine, whose libraries box64 uses.
_UNPACK_WINE = """
dpkg --add-architecture amd64; apt-get update -qq; cd /var/cache/apt
apt-get download -qq -o APT::Sandbox::User=root wine64:amd64 libwine:amd64 libgcc-s1:amd64 libunwind8:amd64
for deb in *.deb; do dpkg -x $deb /; rm $deb; done
ln -sf wineserver64 /usr/lib/wine/wineserver
"""
_WINE_TREE = debian.Tree(
    debian.CACHE / "wine",
    "trixie",
    " ".join(["libwine", *BOX64]),
    ("--variant=apt", f"--customize-hook=chroot \"$1\" sh -ec '{_UNPACK_WINE}'"),
)
_WINE_SETTINGS = (
    *("WINEPREFIX=/prefix", "WINEDEBUG=-all", "PYTHONUNBUFFERED=1", r"PYTHONPYCACHEPREFIX=C:\pycache"),
    # Without a screen, explorer.exe can start copies of itself until memory runs out.
    "WINEDLLOVERRIDES=explorer.exe,winemenubuilder.exe,mscoree,mshtml=",
)
_RUN_WINE = '$0 /usr/lib/wine/wine64 "$@"; status=$?; $0 /usr/lib/wine/wineserver -k; exit $status'
# The package lists are private, so that the tree stays as it is.
_UNPACK_LAVAPIPE = """
mkdir -p "$0/lists/partial"; cd "$0"
apt="apt-get -qq -o Dir::State::lists=$PWD/lists -o Dir::Cache=$PWD -o APT::Sandbox::User=root"
$apt update
$apt download $($apt install -s --no-install-recommends mesa-vulkan-drivers | sed -n 's/^Inst \\(\\S*\\).*/\\1/p')
for deb in *.deb; do dpkg -x $deb .; done; rm -rf lists *.deb *.bin
"""


class Wine:
    """Runs Windows programs, whose drive Z: is this machine's root."""

    def command(self, *program: str | Path) -> list[str]:
        """One runs at a time, and whatever it starts ends with it."""
        wine = _WINE_TREE.command("env", *_WINE_SETTINGS, *QUIET_BOX64, "sh", "-c", _RUN_WINE, " ".join(BOX64))
        alone = ["flock", str(debian.CACHE / "wine.running"), "unshare", "--pid", "--kill-child", "--mount-proc"]
        return [*alone, *wine, *map(str, program)]


@dataclass(frozen=True)
class Lavapipe:
    """Runs programs in a tree, with Mesa's software driver for Vulkan."""

    tree: debian.Tree
    folder: Path

    def command(self, *program: str | Path) -> list[str]:
        driver = next(self.folder.glob("usr/share/vulkan/icd.d/lvp_icd*.json"))
        libraries = self.folder / f"usr/lib/{platform.machine()}-linux-gnu"
        return self.tree.command("env", f"VK_DRIVER_FILES={driver}", f"LD_LIBRARY_PATH={libraries}", *program)


def install_lavapipe(tree: debian.Tree) -> Lavapipe:
    folder = debian.CACHE / "lavapipe"
    install_once(folder, lambda: debian.run(*tree.command("sh", "-ec", _UNPACK_LAVAPIPE, folder)))
    return Lavapipe(tree, folder)


def install_windows_python() -> Path:
    """Returns a python.exe for Wine, which has blender.org's Windows bpy and what the tests need."""
    folder = debian.CACHE / "windows-python"

    def fill() -> None:
        create_prefix(folder, "win-64", "python=3.11")
        packages.pip(
            *("install", "--no-compile", "--python-version=3.11", "--only-binary=:all:", "--platform=win_amd64"),
            # pip reads markers as on this machine, and so misses that pytest needs colorama on Windows.
            *(f"bpy=={WINDOWS_BPY}.*", "numpy<2", "colorama", *packages.requirements("test")),
            *("--target", folder / "Lib/site-packages"),
        )

    install_once(folder, fill)
    _WINE_TREE.build()
    install_once(_WINE_TREE.folder / "prefix", _make_drive_c)
    return folder / "python.exe"


def _make_drive_c() -> None:
    """Wine needs zlib1.dll among its own libraries to make the drive, and on the drive afterwards."""
    root = _WINE_TREE.folder
    own = root / "usr/lib/x86_64-linux-gnu/wine/x86_64-windows/zlib1.dll"
    debian.run("cp", "--remove-destination", root / "usr/x86_64-w64-mingw32/lib/zlib1.dll", own)
    # Its first program may then fail for want of that library, but the drive is made.
    debian.run("sh", "-c", '"$@" >/dev/null 2>&1; true', "first", *Wine().command("cmd", "/c", "exit"))
    debian.run("mv", own, root / "prefix/drive_c/windows/system32")
