"""`blender --command ovmesh`: the command line, with the formats that need Blender."""

import os
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

import bpy

from ...cli.conversion import Conversion
from ...cli.flags import options_from, options_in_game
from ...cli.host import Host
from ...cli.main import main
from ...files.manifest import Manifest, Source
from ...files.suffixes import BLENDER_SUFFIXES, NEED_BLENDER, OVERLOAD_SUFFIXES, suffix_of
from ...formats.overload.destination import destination_of
from ...model.choices import Scope
from ...model.errors import about_file
from ...model.game import Game
from ...model.options import ExportOptions, ImportOptions
from ...model.overload_options import OverloadExportOptions, OverloadImportOptions
from ..common.games import options_for_export
from ..common.kept_games import kept_games
from ..exporter.files import export_file
from ..exporter.overload.actors import export_overload
from ..importer.files import import_files, import_overload
from . import other_formats, preview


@contextmanager
def _quiet() -> Iterator[None]:
    """Keeps the chatter of Blender and its add-ons off standard output, which belongs to our results."""
    sys.stdout.flush()
    kept = os.dup(1)
    try:
        with Path(os.devnull).open("w", encoding="utf-8") as nowhere, redirect_stdout(nowhere):
            os.dup2(nowhere.fileno(), 1)
            yield
    finally:
        sys.stdout.flush()
        os.dup2(kept, 1)
        os.close(kept)


class BlenderHost(Host):
    program = "blender --command ovmesh"
    option_kinds = (ExportOptions, ImportOptions, OverloadImportOptions, OverloadExportOptions)
    other_formats = NEED_BLENDER
    can_fork = False

    def kept_games(self) -> list[Game]:
        return kept_games()

    def add_verbs(self, verbs: Any) -> None:
        preview.add_parser(verbs)

    def worker_command(self, arguments: Sequence[str]) -> tuple[list[str], dict[str, str]] | None:
        starts = [place for place, word in enumerate(sys.argv) if word in ("--command", "-c")]
        if not starts or not bpy.app.binary_path:
            return None
        return [bpy.app.binary_path, *sys.argv[1 : starts[0] + 2], *arguments], dict(os.environ)

    def convert_other(self, conversion: Conversion) -> bool:
        with _quiet():
            with about_file(conversion.input):
                source = _load(conversion)
            with about_file(conversion.output):
                return _save(conversion, source)


def _load(conversion: Conversion) -> Source:
    """Opens the input, and returns it as a source that is signed with every file that was read."""
    path, arguments, finder, report = conversion.input, conversion.arguments, conversion.finder, conversion.report
    if suffix_of(path) in BLENDER_SUFFIXES:
        other_formats.load(path, finder)
    else:
        other_formats.start_empty()
        if suffix_of(path) in OVERLOAD_SUFFIXES:
            import_overload([path], options_from(OverloadImportOptions, arguments), report, finder)
        else:
            import_files([path], options_in_game(ImportOptions, arguments, finder.game), report, finder)
    linked = {Path(name) for name in bpy.utils.blend_paths(absolute=True)}
    return conversion.sign(path, linked | finder.followed)


def _save(conversion: Conversion, source: Source) -> bool:
    """Returns False where `--update` finds nothing to do."""
    output, report = conversion.output, conversion.report
    # A selection that happened to be saved must not decide what a batch job writes.
    arguments = Namespace(**{"scope": Scope.VISIBLE, **vars(conversion.arguments)})
    destination = destination_of(output) if suffix_of(output) in OVERLOAD_SUFFIXES else None
    game = None if suffix_of(output) in BLENDER_SUFFIXES else conversion.output_game
    manifest = Manifest(destination.assets.parent) if destination else conversion.manifest_of(output.parent, game)
    entry = conversion.earlier_entry(manifest, destination.path if destination else output)
    if entry and entry.signature == source.signature:
        return False
    if destination:
        export_overload(output, options_from(OverloadExportOptions, arguments), report, source=source)
        if destination.path != output:
            report.warn(
                "An Overload scene must lie in the project's Assets folder, so it was written as", str(destination.path)
            )
    elif suffix_of(output) in BLENDER_SUFFIXES:
        other_formats.save(output, source, manifest, report)
    else:
        options = options_from(ExportOptions, arguments)
        options = options_for_export(options, game, vars(arguments), bpy.data.objects)
        export_file(output, options, report, source=source, manifest=manifest)
    return True


def run_command(arguments: list[str]) -> int:
    try:
        return main(arguments, BlenderHost())
    except SystemExit as leaving:
        return int(leaving.code or 0)
