"""The `KEY=value` files: an asset's `.meta`, and the `.ovproject`."""

from collections.abc import Mapping
from pathlib import Path

from ...files.staging import Staging
from ...model.errors import about_file

# The editor resets a project that lacks any of the keys that its version knows.
NEW_PROJECT = {
    "gravity": "-9.81", "x_resolution": "1280", "y_resolution": "720", "fullscreen": "false",
    "executable_name": "Game", "start_scene": "", "vsync": "true", "multisampling": "false", "samples": "4",
    "build_type": "0", "dev_build": "true", "window_icon": "",
}  # fmt: skip


def meta_path(asset: Path) -> Path:
    return asset.with_name(f"{asset.name}.meta")


def _lines(path: Path) -> list[str]:
    with about_file(path):
        return path.read_text("utf-8-sig", "surrogateescape").splitlines() if path.exists() else []


def read_ini(path: Path) -> dict[str, str]:
    """Reads an INI file. Of a repeated key the first counts."""
    pairs = (line.strip().split("=") for line in reversed(_lines(path)) if line.count("=") == 1)
    return {key: value for key, value in pairs}  # noqa: C416 - They are lists, not pairs.


def stage_ini(staging: Staging, path: Path, values: Mapping[str, str]) -> None:
    """Sets these keys, and keeps every other line."""
    if values.items() <= read_ini(path).items():
        return
    others = [line for line in _lines(path) if line.partition("=")[0].strip() not in values]
    lines = [*others, *(f"{key}={value}" for key, value in values.items())]
    staging.write(path, "".join(f"{line}\n" for line in lines).encode("utf-8", "surrogateescape"))
