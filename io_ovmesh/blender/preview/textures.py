"""Loads the files that materials name into the GPU, and leaves no datablock."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from weakref import WeakValueDictionary

import bpy
import gpu

from ...files.digests import digest
from ...model.errors import OvmeshError
from ...model.material import Texture
from ..common.compat import start_gpu
from ..common.images import DATA_SPACE

DDS_HEADER_BYTES = 128


@dataclass(eq=False)
class LoadedTexture:
    on_gpu: Any
    """The stored values, with mipmaps. None where there is no GPU."""
    byte_count: int
    """In an engine: a DDS file's own data, else four bytes a pixel and a third more for mipmaps."""


class TextureLoader:
    """Loads a file once, for as long as anything uses it and it does not change."""

    def __init__(self) -> None:
        self._loaded: WeakValueDictionary[object, LoadedTexture] = WeakValueDictionary()

    def load(self, texture: Texture) -> LoadedTexture | None:
        """Returns None for one that is missing, or that Blender cannot decode."""
        key: object
        if texture.content is not None:
            key, size = digest(texture.content), len(texture.content)
        elif texture.path and texture.path.is_file():
            status = texture.path.stat()
            key, size = (texture.path, status.st_mtime_ns, status.st_size), status.st_size
        else:
            return None
        if (loaded := self._loaded.get(key)) is None and (loaded := _upload(texture, size)):
            self._loaded[key] = loaded
        return loaded


def _upload(texture: Texture, file_size: int) -> LoadedTexture | None:
    """Only an image gives a texture with mipmaps, and the texture outlives it."""
    image: Any = bpy.data.images.new("io_ovmesh preview", 1, 1)
    try:
        if texture.content is not None:
            image.pack(data=texture.content, data_len=len(texture.content))
        image.source, image.alpha_mode = "FILE", "CHANNEL_PACKED"
        if texture.content is None:
            image.filepath_raw = bytes(texture.path or b"")
        image.colorspace_settings.name = DATA_SPACE
        width, height = image.size
        if not width:
            return None
        is_dds = texture.name.lower().endswith(".dds")
        loaded = LoadedTexture(None, file_size - DDS_HEADER_BYTES if is_dds else width * height * 16 // 3)
        with suppress(OvmeshError):
            start_gpu()  # Without a context, `from_image` crashes Blender.
            loaded.on_gpu = gpu.texture.from_image(image)
        return loaded
    finally:
        bpy.data.images.remove(image)
