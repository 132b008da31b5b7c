"""One job of `ovmesh convert`, and how `--update` tells that it need not be done again."""

from argparse import Namespace
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ..files.digests import digest
from ..files.game_layout import real_path
from ..files.games import with_game
from ..files.manifest import Entry, Manifest, Source
from ..files.resource_finder import ResourceFinder
from ..files.staging import Staging
from ..files.zip_paths import is_file, through_zips
from ..model.game import Game
from ..model.options import WriteOptions
from ..model.report import Report
from .flags import options_from, options_in_game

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
    manifest_of: Callable[[Path, Game | None], Manifest]
    """Gives the jobs of one process the same record of a folder, so that each reads only the lines added since."""
    output_game: Game | None = None
    """The input's is the finder's."""

    def ogre_options(self) -> tuple[WriteOptions, WriteOptions]:
        """Returns those for reading and for writing. Names keep their encoding, unless the output's game has one."""
        reading = options_in_game(WriteOptions, self.arguments, self.finder.game)
        writing = replace(options_from(WriteOptions, self.arguments), name_encoding=reading.name_encoding)
        # What a skeleton links to is looked for on the input's side.
        return reading, replace(with_game(writing, self.output_game, vars(self.arguments)), known_game=self.finder.game)

    def sign(self, path: Path, linked: Iterable[Path | str] = ()) -> Source:
        """Returns a file as a source, whose signature changes with it, with what it links to and with the options."""
        states: list[object] = [self.settings, *filter(None, (self.finder.game, self.output_game))]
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
        is_complete = all(is_file(manifest.folder / name) for name in entry.outputs)
        if is_complete and self.arguments.force:
            records = (
                (manifest.get(path), path) for path in (through_zips(manifest.folder / n) for n in entry.outputs)
            )
            is_complete = all(record.matches(path) for record, path in records if record)
        return entry if is_complete and output.stat().st_mtime_ns > self.input.stat().st_mtime_ns else None


def mirrored(path: Path, mirror: Mapping[Path, Path]) -> Path | None:
    """Returns where a file of an input folder goes. `mirror` gives the output folder of each, by its real path."""
    place = real_path(path.parent) / path.name
    return next((target / place.relative_to(top) for top, target in mirror.items() if place.is_relative_to(top)), None)
