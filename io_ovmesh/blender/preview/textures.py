"""Loads the files that materials name into the GPU, and leaves no datablock."""

from contextlib import suppress
from dataclasses import dataclass
from math import prod
from typing import Any
from weakref import WeakValueDictionary

import gpu

from ...files.digests import digest
from ...model.choices import TextureFormat
from ...model.errors import OvmeshError
from ...model.material import Texture
from ...model.options import ExportOptions
from ...textures.dds import power_of_two_size
from ...textures.resize import Size, capped_size
from ..common.compat import start_gpu
from ..common.images import load_into, packed_content, temp_image

DDS_HEADER_BYTES = 128
ALPHA_DEPTHS = (16, 32, 64, 128)


@dataclass(eq=False)
class LoadedTexture:
    on_gpu: Any
    """The stored values, with mipmaps. None where there is no GPU."""
    size: Size
    has_alpha: bool
    compressed_bytes: int | None
    """Of a DDS file."""

    def estimate_memory(self, options: ExportOptions) -> int:
        """Returns the bytes that an engine holds after such an export, with a third more for mipmaps."""
        size, target = capped_size(self.size, options.max_texture_size), options.resolved
        if self.compressed_bytes is not None:
            return self.compressed_bytes * prod(size) // prod(self.size)
        if target.texture_format != TextureFormat.DDS:
            return prod(size) * 16 // 3
        pixels = prod(power_of_two_size(size, options.max_texture_size)) * 4 // 3
        return pixels if self.has_alpha or target.always_bc3 else pixels // 2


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
    """Uploads a texture through an image, which alone gives mipmaps."""
    with temp_image() as image:
        content = packed_content(texture)
        load_into(image, content, bytes(texture.path or b"") if content is None else "")
        width, height = image.size
        if not width:
            return None
        is_dds = texture.name.lower().endswith(".dds")
        loaded = LoadedTexture(
            None, (height, width), image.depth in ALPHA_DEPTHS, file_size - DDS_HEADER_BYTES if is_dds else None
        )
        with suppress(OvmeshError):
            start_gpu()  # Without a context, `from_image` crashes Blender.
            loaded.on_gpu = gpu.texture.from_image(image)
        return loaded
