"""How a caller lends a reader its cores: lxml holds the GIL, and a process of ours would run the caller again."""

from collections.abc import Callable, Iterable
from typing import Any

ParallelMap = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]
"""Like `map`, over processes. It raises OSError where those fail."""
