"""How a caller lends its cores to a reader. The library itself starts no process."""

from collections.abc import Callable, Iterable
from typing import Any

ParallelMap = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]
"""Like `map`, over processes. It raises OSError where those fail."""
