"""Scenes."""

from dataclasses import dataclass
from pathlib import Path


@dataclass
class Scene:
    path: Path | None = None
