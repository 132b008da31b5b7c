"""Scene files, by suffix."""

from pathlib import Path

from ..model.options import ReadOptions, WriteOptions
from ..model.report import Report
from ..model.scene import Scene
from .staging import Staging

SUFFIXES = (".scene",)


def read_scene(path: Path, options: ReadOptions, report: Report) -> Scene:
    raise NotImplementedError


def stage_scene(staging: Staging, asset: Scene, path: Path, options: WriteOptions, report: Report) -> None:
    raise NotImplementedError
