"""What Linux tells of other processes."""

from contextlib import suppress
from pathlib import Path


def field_of(process: int, file: str, name: str) -> str | None:
    """The first word of a line in one of its /proc files; None once it is gone."""
    with suppress(OSError):
        for line in Path(f"/proc/{process}/{file}").read_text(errors="replace").splitlines():
            if line.startswith(f"{name}:"):
                return line.split()[1]
    return None


def children_of(process: int) -> list[int]:
    numbers = (int(path.name) for path in Path("/proc").glob("[0-9]*"))
    return [number for number in numbers if field_of(number, "status", "PPid") == str(process)]


def megabytes_with_children(process: int) -> float:
    """Memory that they share counts once."""
    own = int(field_of(process, "smaps_rollup", "Pss") or 0) / 1024
    return own + sum(map(megabytes_with_children, children_of(process)))
