"""Holds bakes in memory until Blender quits."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ....textures.cache import DigestCache, Result
from .cycles import BakeError


class BakeCache(DigestCache):
    def __init__(self) -> None:
        super().__init__()
        self._makes_new = True
        self.count = 0
        """Of the results that were ever made."""

    @contextmanager
    def only_finished(self) -> Iterator[None]:
        """Makes asking for what the cache lacks raise, within the block."""
        self._makes_new = False
        try:
            yield
        finally:
            self._makes_new = True

    def get(self, key: object, make: Callable[[], Result], size_of: Callable[[Any], int] = len) -> Result:
        def bake() -> Result:
            if not self._makes_new:
                raise BakeError("it has not been baked yet")
            result = make()
            self.count += 1
            return result

        return super().get(key, bake, size_of)


CACHE = BakeCache()
