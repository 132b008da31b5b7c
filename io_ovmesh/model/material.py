"""Materials."""

from dataclasses import dataclass
from pathlib import Path


@dataclass
class MaterialLibrary:
    path: Path | None = None
