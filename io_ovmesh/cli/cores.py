"""Spreads the reading of one large file over the cores."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing.process import BaseProcess
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# A fork has numpy and lxml loaded already, but is safe on Linux alone.
START_METHOD = "fork" if sys.platform == "linux" else "spawn"
MAX_PROCESSES = 61  # Windows can wait for no more.


def _end_with(parent: BaseProcess) -> None:
    parent.join()
    os._exit(1)


def _prepare() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what Ctrl-C stops.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    gc.set_threshold(100_000)  # Each block of XML makes thousands of objects, and frees them all by itself.
    threading.Thread(target=_end_with, args=[multiprocessing.parent_process()], daemon=True).start()


@contextmanager
def _signals_held() -> Iterator[None]:
    """Holds back Ctrl-C, which during a fork would be lost, or leave a process that nothing stops."""
    held: list[int] = []
    handlers = {
        kind: signal.signal(kind, lambda kind, _: held.append(kind)) for kind in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        for kind, handler in handlers.items():
            signal.signal(kind, handler)
        for number in held:
            signal.raise_signal(number)


def map_over(count: int, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Maps in `count` processes. Raises OSError where they cannot start, or one is killed."""
    try:
        pool = ProcessPoolExecutor(min(count, MAX_PROCESSES), multiprocessing.get_context(START_METHOD), _prepare)
        try:
            with _signals_held():
                results = pool.map(work, items)
            yield from results
        finally:
            pool.shutdown(cancel_futures=True)
    except (BrokenExecutor, NotImplementedError) as error:
        raise OSError(str(error)) from error
