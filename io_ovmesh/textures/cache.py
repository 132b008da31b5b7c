"""Remembers images and other results that were slow to make, by a digest of all that went into them."""

import hashlib
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar, cast

import numpy as np

from ..model.errors import about_file
from ..model.material import Material, Texture

Result = TypeVar("Result")
MAX_BYTES = 256 << 20


class DigestCache:
    """Forgets what was used longest ago."""

    def __init__(self) -> None:
        self._entries: OrderedDict[str, tuple[object, int]] = OrderedDict()
        self._size = 0

    def get(self, key: object, make: Callable[[], Result], size_of: Callable[[Any], int] = len) -> Result:
        """Returns what `make` gave for a key with the same `digest_key`."""
        name = digest_key(key)
        if name not in self._entries:
            result = make()
            self._size += size_of(result)
            while self._size > MAX_BYTES and self._entries:
                self._size -= self._entries.popitem(last=False)[1][1]
            self._entries[name] = result, size_of(result)
        self._entries.move_to_end(name)
        return cast("Result", self._entries[name][0])

    def clear(self) -> None:
        self._entries.clear()
        self._size = 0


def digest_key(key: object) -> str:
    """Returns a digest in which textures and arrays count by their content."""
    return _digest(ascii(_describe(key)).encode()).hex()[:32]


def _digest(content: Any) -> bytes:
    return hashlib.sha256(content).digest()


def _describe(value: object) -> object:
    if isinstance(value, tuple):
        return tuple(map(_describe, value))
    if isinstance(value, np.ndarray):
        return value.shape, value.dtype, _digest(np.ascontiguousarray(value))
    if isinstance(value, Material):
        return value.with_textures(_with_digest)
    return _with_digest(value) if isinstance(value, Texture) else value


def _with_digest(texture: Texture) -> Texture:
    """Puts a digest of the file into the name, which is what `ascii` shows."""
    content = texture.content or b""
    if texture.path and not content:
        with about_file(texture.path):
            content = texture.path.read_bytes()
    return replace(texture, name=f"{_digest(content).hex()} {texture.name}")


ENCODED = DigestCache()
"""The content of image files."""
