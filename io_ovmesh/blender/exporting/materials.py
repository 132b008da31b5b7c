"""The material scripts and textures of an export."""

from pathlib import Path

from ...formats.staging import Staging
from ...model.options import ExportOptions
from ...model.report import Report
from .models import Model


class MaterialExporter:
    """For the files of one export. `path` is the file that the user named."""

    def __init__(self, path: Path, options: ExportOptions, staging: Staging, report: Report) -> None:
        self.path = path

    def add(self, model: Model) -> None:
        """Called before the model's mesh is written, so it may change the submeshes' material names."""

    def finish(self) -> None:
        """Stages the scripts and textures."""
