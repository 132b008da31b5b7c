"""The zips for users: one per platform, with lxml and etcpak inside, since blender.org's builds have neither."""

import hashlib
import json
import re
import tomllib
import zipfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from . import BUILD, ROOT, SetupError, packages

# By Python: Blender refuses to enable an extension that has no wheel for its own.
# Blender 4.2.0 ignores which Python a wheel is for, and takes the highest version; so that must be the one for 3.11.
LXML = {"3.11": "lxml==6.2.1", "3.13": "lxml==6.2.0", "3.14": "lxml==6.2.0"}
# It also skips universal2 wheels, and lxml has no other for this platform. This release is known to take them.
OLDEST_BLENDER = {"macos-arm64": "4.2.13"}
# One wheel of each serves every Python. archspec is what etcpak depends on.
ETCPAK = ("etcpak==0.9.15", "archspec==0.2.7")
WITHOUT_ETCPAK = ("windows-arm64",)
# Blender's name of each platform, and the newest wheel tags that Blender 4.2's oldest system accepts.
PLATFORMS = {
    "linux-x64": ("manylinux2014_x86_64", "manylinux_2_28_x86_64"),
    "linux-arm64": ("manylinux2014_aarch64", "manylinux_2_28_aarch64"),
    "macos-x64": ("macosx_11_0_x86_64",),
    "macos-arm64": ("macosx_11_0_arm64",),
    "windows-x64": ("win_amd64",),
    "windows-arm64": ("win_arm64",),
}


def build_zips(folder: Path, platforms: Iterable[str] = PLATFORMS) -> list[Path]:
    """Needs no Blender, since the bpy wheel has no `extension build`."""
    folder.mkdir(parents=True, exist_ok=True)
    return [_build_zip(folder, platform) for platform in platforms]


def write_index(zips: Sequence[Path]) -> Path:
    """Writes the listing that makes the zips' folder a repository of extensions, from which Blender updates."""
    entries = []
    for path in zips:
        fields = tomllib.loads(zipfile.Path(path, "blender_manifest.toml").read_text(encoding="utf-8"))
        entries.append({name: value for name, value in fields.items() if name not in ("wheels", "build")})
        entries[-1] |= {
            "python_versions": list(LXML),
            "archive_url": f"./{path.name}",
            "archive_size": path.stat().st_size,
            "archive_hash": f"sha256:{hashlib.sha256(path.read_bytes()).hexdigest()}",
        }
    index = zips[0].with_name("index.json")
    index.write_text(json.dumps({"version": "v1", "blocklist": [], "data": entries}, indent=2), encoding="utf-8")
    return index


def release_notes(tag: str) -> str:
    """Returns the changelog's section for a tag, which must name the extension's version."""
    version = tomllib.loads((ROOT / "blender_manifest.toml").read_text(encoding="utf-8"))["version"]
    sections = re.split(r"(?m)^## (.*)\n", (ROOT / "CHANGELOG.md").read_text(encoding="utf-8"))
    if tag != f"v{version}" or sections[1] != version:
        raise SetupError(f"the tag is {tag}, the manifest has {version}, and the changelog starts with {sections[1]}")
    return sections[2].strip() + "\n"


def _build_zip(folder: Path, platform: str) -> Path:
    manifest = (ROOT / "blender_manifest.toml").read_text(encoding="utf-8")
    fields = tomllib.loads(manifest)
    wanted = [(package, python) for python, package in LXML.items()]
    wanted += [(package, min(LXML)) for package in ETCPAK if platform not in WITHOUT_ETCPAK]
    wheels = {
        f"wheels/{wheel.name}": wheel for package, python in wanted for wheel in _wheels(package, platform, python)
    }
    if oldest := OLDEST_BLENDER.get(platform):
        manifest = re.sub("(?m)^(blender_version_min = ).*", rf'\1"{oldest}"', manifest)
    # Top-level keys must come before the manifest's tables.
    added = f"platforms = {json.dumps([platform])}\nwheels = {json.dumps([f'./{name}' for name in wheels])}\n"
    path = folder / f"{fields['id']}-{fields['version']}-{platform.replace('-', '_')}.zip"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        archive.writestr("blender_manifest.toml", added + manifest)
        for source in _sources():
            archive.write(source, source.relative_to(ROOT))
        for name, wheel in wheels.items():
            archive.write(wheel, name, zipfile.ZIP_STORED)
    return path


def _sources() -> list[Path]:
    package = [path for path in (ROOT / "io_ovmesh").rglob("[!.]*") if "__pycache__" not in path.parts]
    return sorted(filter(Path.is_file, [ROOT / "__init__.py", ROOT / "LICENSE", *ROOT.glob("*.md"), *package]))


def _wheels(package: str, platform: str, python: str) -> list[Path]:
    folder = packages.fill_once(
        BUILD / "wheels" / f"{package.replace('==', '-')}-{platform}-{python}",
        *("download", package, "--no-deps", "--only-binary=:all:", f"--python-version={python}"),
        *(f"--platform={tag}" for tag in PLATFORMS[platform]),
        "--dest",
    )
    return list(folder.glob("*.whl"))
