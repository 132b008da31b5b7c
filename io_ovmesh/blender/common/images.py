"""Blender's images as textures, and their pixels. Nothing is decoded where a copy will do."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePath
from typing import Any, Literal

import bpy
import numpy as np

from ...files.names import last_part
from ...files.suffixes import IMAGE_SUFFIXES
from ...files.zip_paths import zip_around
from ...model.errors import OvmeshError
from ...model.material import Texture
from ...model.vertices import Array
from ...textures.cache import ENCODED
from ...textures.pixels import encode_pixels, read_bytes, to_srgb_pixels
from .arrays import pixels_of
from .names import printable

SIGNATURES = {b"\x89PNG": ".png", b"\xff\xd8\xff": ".jpg", b"DDS ": ".dds", b"RIFF": ".webp", b"v/1\x01": ".exr"}
NOT_FOUND = "//not found/"
"""Not the folder of the `.blend` itself, where a name from a download could meet a private file."""
DATA_SPACE = "Non-Color"
# The later names are those of OpenColorIO's ACES configurations. An image that was never loaded may have none.
SRGB_SPACES = ("sRGB", "sRGB - Texture", "sRGB Encoded Rec.709 (sRGB)", "Utility - sRGB - Texture", "")
LINEAR_SPACES = ("Linear Rec.709", "Linear", "Linear Rec.709 (sRGB)", "Utility - Linear - sRGB")


def path_of(image: bpy.types.Image) -> Path:
    return tile_paths_of(image)[0]


def tile_paths_of(image: Any) -> list[Path]:
    """Returns the file of each UDIM tile, or the image's one."""
    path = bpy.path.abspath(image.filepath_raw.replace("\\", "/"), library=image.library)
    numbers = [tile.number for tile in image.tiles] if image.source == "TILED" and image.tiles else [1001]
    spellings = ((str(number), f"u{(number - 1001) % 10 + 1}_v{(number - 1001) // 10 + 1}") for number in numbers)
    return [Path(os.path.normpath(path.replace("<UDIM>", udim).replace("<UVTILE>", uv))) for udim, uv in spellings]


def is_missing(image: bpy.types.Image) -> bool:
    """Tells whether Blender has no pixels for it, and so shows pink. It loads the image."""
    return not all(size_of(image))


def size_of(image: Any) -> tuple[int, ...]:
    """Returns the width and height. A sequence has none of its own, so it is that of the file that it names."""
    if image.source != "SEQUENCE" or all(image.size):
        return tuple(image.size)
    with temp_image() as picture:
        load_into(picture, None, os.fsencode(path_of(image)))
        return tuple(picture.size)


def _is_unsaved(image: bpy.types.Image) -> bool:
    return (image.is_dirty or image.source == "GENERATED") and all(image.size)


def encoding_of(image: Any) -> Literal["sRGB", "linear", "other"]:
    """Tells how the file that `texture_of` gives stores the values that Blender's shaders get."""
    space = image.colorspace_settings
    if space.is_data:
        return "linear"
    if (_is_unsaved(image) and image.is_float) or space.name in SRGB_SPACES:
        return "sRGB"
    return "linear" if space.name in LINEAR_SPACES else "other"


def texture_of(image: bpy.types.Image) -> Texture:
    """Returns the file, the packed bytes, or a PNG of what was painted or generated."""
    name = last_part(path_of(image).name if image.filepath_raw else image.name.replace("/", "_"))
    if _is_unsaved(image):
        encoded = ENCODED.get(pixels := _read_pixels(image), lambda: encode_pixels(pixels))
        return Texture(_with_suffix(name, ".png"), content=encoded, unsaved=True)
    if image.packed_file:
        content: Any = image.packed_file.data
        suffix = _suffix_by_signature(content)
        known = PurePath(name).suffix.lower().replace(".jpeg", ".jpg")
        if suffix is None:
            suffix = known if known in IMAGE_SUFFIXES else ".tga"  # The one usual format with no signature.
        return Texture(name if known == suffix else _with_suffix(name, suffix), content=content)
    path = path_of(image) if image.filepath_raw and os.path.isfile(path_of(image)) else None  # noqa: PTH113
    if path and not name.lower().endswith(IMAGE_SUFFIXES):  # Engines choose their decoder by the suffix.
        with suppress(OSError), path.open("rb") as file:
            name += _suffix_by_signature(file.read(4)) or ""
    return Texture(name, path)


def _suffix_by_signature(content: bytes) -> str | None:
    return next((suffix for start, suffix in SIGNATURES.items() if content.startswith(start)), None)


def _with_suffix(name: str, suffix: str) -> str:
    return (PurePath(name).stem if PurePath(name).suffix.lower() in IMAGE_SUFFIXES else name) + suffix


def _read_pixels(image: Any) -> Array:
    width, height = image.size
    pixels = np.ones((height, width, 4), np.float32)
    pixels[..., : max(image.channels, 3)] = pixels_of(image).reshape(height, width, -1)[::-1]
    if image.is_float and not image.colorspace_settings.is_data:
        pixels[..., :3] = to_srgb_pixels(pixels[..., :3])
    return pixels


@contextmanager
def temp_image(width: int = 1, height: int = 1, alpha: bool = False) -> Iterator[Any]:
    image = bpy.data.images.new("io_ovmesh image", width, height, alpha=alpha)
    try:
        yield image
    finally:
        bpy.data.images.remove(image)


def load_into(image: Any, content: bytes | None, path: bytes | str = "", is_data: bool = True) -> None:
    """Has a new image show a file's content, or without that the file at `path`."""
    if content is not None:
        image.pack(data=content, data_len=len(content))
    image.source = "FILE"
    if path:
        image.filepath_raw = path
    # An engine does not multiply colour by alpha.
    image.alpha_mode = "CHANNEL_PACKED"
    image.colorspace_settings.name = DATA_SPACE if is_data else "sRGB"


def decode_texture(texture: Texture) -> Array:
    """Decodes to (height, width, 4) float32, top row first, as the file stores them."""
    with temp_image() as image:
        load_into(image, read_bytes(texture))
        if is_missing(image):
            raise OvmeshError(f"Blender cannot decode the texture {texture.name!r}", texture.path)
        return _read_pixels(image)


def packed_content(texture: Texture) -> bytes | None:
    """Returns the bytes of a texture that Blender cannot read from a file, as it has none or that is in a zip."""
    return read_bytes(texture) if texture.path and zip_around(texture.path) else texture.content


def _packed_image(path: Path, content: bytes, is_data: bool) -> bpy.types.Image | None:
    """Finds the image that an earlier import packed from a zip, if it is still as it came."""
    images: Any = bpy.data.images
    same = (image for image in images if image.packed_file and not image.is_dirty and path_of(image) == path)
    return next((i for i in same if i.colorspace_settings.is_data == is_data and i.packed_file.data == content), None)


class ImageLoader:
    """Gives each file one image, or two if it is used both as colour and as data."""

    def __init__(self) -> None:
        self._images: dict[tuple[object, bool], bpy.types.Image] = {
            (path_of(image), image.colorspace_settings.is_data): image
            for image in bpy.data.images
            if image.source == "FILE" and image.colorspace_settings and not (image.packed_file or image.is_dirty)
        }

    def image_of(self, texture: Texture, is_data: bool) -> bpy.types.Image:
        """Loads a texture. A missing one keeps its name, for File > External Data > Find Missing Files."""
        key = texture.source, is_data
        if key not in self._images:
            name, content = printable(last_part(texture.name)), packed_content(texture)
            path = texture.path
            if path and content and not path.name.isascii():  # The zip may spell it in another encoding.
                path = path.with_name(PurePath(name).stem + path.suffix)
            if path and content and (packed := _packed_image(path, content, is_data)):
                return self._images.setdefault(key, packed)
            image = self._images[key] = bpy.data.images.new(name, 1, 1)
            load_into(image, content or None, os.fsencode(path) if path else f"{NOT_FOUND}{name}", is_data)
        return self._images[key]
