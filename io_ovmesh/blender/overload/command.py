"""Overload's side of `blender --command ovmesh convert`."""

from argparse import Namespace
from pathlib import Path

from ...cli.flags import options_from
from ...model.overload_options import OverloadExportOptions, OverloadImportOptions
from ...model.report import Report
from .exporting import export_overload
from .importing import import_overload
from .scope import SUFFIXES

__all__ = ["SUFFIXES", "load", "save"]


def load(path: Path, arguments: Namespace, report: Report) -> None:
    """Into the empty file that is open."""
    import_overload([path], options_from(OverloadImportOptions, arguments), report)


def save(path: Path, arguments: Namespace, report: Report) -> None:
    written = export_overload(path, options_from(OverloadExportOptions, arguments), report)[0]
    report.warn("It must lie among the project's assets, so it was written as", str(written), written != path.resolve())
