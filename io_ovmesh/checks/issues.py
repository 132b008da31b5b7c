"""What a check finds, and what it needs to find the files that an asset names."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ..files.resource_finder import ResourceFinder
from ..model.options import CheckOptions


class Issue(NamedTuple):
    problem: str
    remedy: str
    is_fault: bool = True


@dataclass(frozen=True, eq=False)
class CheckContext:
    """The file under check, and the means to find those that it names."""

    path: Path
    finder: ResourceFinder
    options: CheckOptions
    folders: Sequence[Path] = ()
    """Those that are checked as a whole."""
