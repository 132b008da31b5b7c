"""`blender --command ovmesh`: the command line, with the formats that need Blender."""

import os
import sys
import time
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

import bpy

from ..cli.flags import options_from
from ..cli.host import Host
from ..cli.main import main
from ..files.staging import WrittenMeanwhileError
from ..files.suffixes import suffix_of
from ..model.errors import about_file
from ..model.options import ExportOptions, ImportOptions
from ..model.overload_options import OverloadExportOptions, OverloadImportOptions
from ..model.report import Report
from . import other_formats
from .exporting.files import export_file
from .importing.files import import_files
from .overload import command as overload
from .preview import command as preview

BATCH_START = "OVMESH_BATCH_START"


@contextmanager
def _quiet() -> Iterator[None]:
    """Blender and its add-ons chatter on standard output, which belongs to our results."""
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
    other_formats = (*other_formats.SUFFIXES, *overload.SUFFIXES)
    can_fork = False

    def __init__(self) -> None:
        self.start = float(os.environ.get(BATCH_START, time.time()))

    def add_verbs(self, verbs: Any) -> None:
        preview.add_parser(verbs)

    def worker_command(self, arguments: Sequence[str]) -> tuple[list[str], dict[str, str]] | None:
        starts = [place for place, word in enumerate(sys.argv) if word in ("--command", "-c")]
        if not starts or not bpy.app.binary_path:
            return None
        return [bpy.app.binary_path, *sys.argv[1 : starts[0] + 2], *arguments], os.environ | {
            BATCH_START: str(self.start)
        }

    def convert_other(self, source: Path, output: Path, arguments: Namespace, report: Report) -> None:
        source, output = source.absolute(), output.absolute()
        with _quiet():
            with about_file(source):
                self._load(source, arguments, report)
            with about_file(output):
                try:
                    self._save(output, arguments, report)
                except WrittenMeanwhileError:
                    # Another worker has just taken a texture's name; a second go sees that, and picks another.
                    self._save(output, arguments, report)

    def _load(self, source: Path, arguments: Namespace, report: Report) -> None:
        if suffix_of(source) in other_formats.SUFFIXES:
            other_formats.load(source)
            return
        other_formats.start_empty()
        if suffix_of(source) in overload.SUFFIXES:
            overload.load(source, arguments, report)
        else:
            import_files([source], options_from(ImportOptions, arguments), report)

    def _save(self, output: Path, arguments: Namespace, report: Report) -> None:
        # A selection that happened to be saved must not decide what a batch job writes.
        arguments = Namespace(**{"scope": "VISIBLE", **vars(arguments)})
        if suffix_of(output) in other_formats.SUFFIXES:
            other_formats.save(output, report)
        elif suffix_of(output) in overload.SUFFIXES:
            overload.save(output, arguments, report)
        else:
            export_file(output, options_from(ExportOptions, arguments), report, batch_start=self.start)


def run_command(arguments: list[str]) -> int:
    try:
        return main(arguments, BlenderHost())
    except SystemExit as leaving:
        return int(leaving.code or 0)
