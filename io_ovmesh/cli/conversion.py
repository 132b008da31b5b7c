"""One job of `ovmesh convert`, and how `--update` tells that it need not be done again."""

import os
from argparse import Namespace
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..files.digests import digest
from ..files.game_layout import real_path
from ..files.manifest import Entry, Manifest, Source
from ..files.resource_finder import ResourceFinder
from ..files.staging import Staging
from ..model.report import Report

EDITED_STAYS = "Files that were edited since they were converted stay as they are; --force replaces them"


@dataclass(frozen=True)
class Conversion:
    input: Path
    output: Path
    arguments: Namespace
    settings: str
    """All of the options that decide the output, as text."""
    finder: ResourceFinder
    """For the input's side."""
    report: Report

    def sign(self, path: Path, linked: Iterable[Path | str] = ()) -> Source:
        """Returns a file as a source, whose signature changes with it, with what it links to and with the options."""
        states: list[object] = [self.settings]
        for part in (path, *sorted(linked, key=str)):
            states.append(part.name if isinstance(part, Path) else part)
            with suppress(OSError):
                if isinstance(part, Path):
                    stat = part.stat()
                    states += [stat.st_size, stat.st_mtime_ns]
        takes_over = getattr(self.arguments, "take_over", False)
        return Source(path, takes_over=takes_over, signature=digest(ascii(states).encode()))

    def earlier_entry(self, manifest: Manifest, output: Path) -> Entry | None:
        """Returns, under `--update`, the record of an output that is newer than the input and still complete."""
        if not (self.arguments.update and output.exists() and self.input.exists()):
            return None
        with Staging(output, self.report, Source(self.input), manifest) as staging:
            entry = staging.manifest.get(staging.named)
            if entry is None or not staging.is_own_source(entry.marks):
                return None
        is_complete = all(os.path.exists(manifest.folder / name) for name in entry.outputs)  # noqa: PTH110
        if is_complete and self.arguments.force:
            records = ((manifest.get(path), path) for path in map(manifest.folder.joinpath, entry.outputs))
            is_complete = all(record.matches(path) for record, path in records if record)
        return entry if is_complete and output.stat().st_mtime_ns > self.input.stat().st_mtime_ns else None


def mirrored(path: Path, mirror: Mapping[Path, Path]) -> Path | None:
    """Returns where a file of an input folder goes. `mirror` gives the output folder of each, by its real path."""
    place = real_path(path.parent) / path.name
    return next((target / place.relative_to(top) for top, target in mirror.items() if place.is_relative_to(top)), None)
