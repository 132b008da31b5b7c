"""Finds or installs the real programs that io_ovmesh is tested against, and runs things in them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TOOLS = ROOT / "tools"
BUILD = ROOT / "build"


class SetupError(Exception):
    """Something that is needed is absent, and cannot be installed."""


@contextmanager
def step(doing: str) -> Iterator[None]:
    """Announces a step of the set-up, and names it if it fails."""
    print(doing[0].upper() + doing[1:], flush=True)
    try:
        yield
    except (SetupError, OSError) as error:
        raise SetupError(f"while {doing}: {error}") from error
