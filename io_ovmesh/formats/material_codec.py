"""MaterialLibrary files, by suffix."""

from pathlib import Path

from ..model.material import MaterialLibrary
from ..model.options import ReadOptions, WriteOptions
from ..model.report import Report
from .staging import Staging

SUFFIXES = (".material", ".material.json")


def read_materials(path: Path, options: ReadOptions, report: Report) -> MaterialLibrary:
    raise NotImplementedError


def stage_materials(
    staging: Staging, asset: MaterialLibrary, path: Path, options: WriteOptions, report: Report
) -> None:
    raise NotImplementedError
