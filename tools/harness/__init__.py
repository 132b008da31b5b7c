"""Finds or installs the real programs that io_ovmesh is tested against, and runs things in them."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TOOLS = ROOT / "tools"
BUILD = ROOT / "build"


class SetupError(Exception):
    """Something that is needed is absent, and cannot be installed."""
