"""What the files of one export share."""

from pathlib import Path

from ...files.staging import Staging
from ...files.suffixes import suffix_of
from ...formats.files import stage_file
from ...model.options import ExportOptions
from ...model.report import Report
from ..progress import Progress
from .companions import Companions
from .materials import MaterialExporter
from .models import Model, ModelBuilder


class ExportRun:
    """`path` is the file that the user named."""

    def __init__(self, path: Path, options: ExportOptions, staging: Staging, report: Report) -> None:
        self.path, self.options, self.staging, self.report = path, options, staging, report
        self.progress = Progress()
        self.builder = ModelBuilder(options, report, self.progress)
        self.companions = Companions(path.parent, suffix_of(path).endswith(".xml"), staging, report)
        self.materials = MaterialExporter(path, options, staging, report)

    def stage(self, model: Model, path: Path) -> None:
        """Stages a mesh file with all that goes beside it."""
        if model.mesh:
            self.materials.add(model)
            stage_file(self.staging, model.mesh, path, model.options, self.report)
        self.companions.add(model)
